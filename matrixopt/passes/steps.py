"""The steps that passes are made of. Each takes a function of valid IR, and leaves one.

What only some runs need, such as remarks, is imported where it is used, so that the others start up sooner.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from matrixopt.analysis.shapes import propagate_shapes
from matrixopt.ir.function import Function
from matrixopt.ir.module import Definition
from matrixopt.lower.function import Lowering
from matrixopt.lower.plan.homes import Planner
from matrixopt.lower.search.scheduler import Scheduler
from matrixopt.passes.observer import Observer
from matrixopt.policy import Policy
from matrixopt.report.remarks import Remark
from matrixopt.transforms.chains import order_chains
from matrixopt.transforms.races import announce_accesses
from matrixopt.transforms.reuse import reuse_results
from matrixopt.transforms.subscripts import simplify_updates
from matrixopt.transforms.transposes import optimize_transposes

_FUSED = "matrixopt.fused"


class Pipeline(NamedTuple):
    """One of the two ways to lower: tuned, or in column form."""

    policy: type[Policy]
    planner: type[Planner]
    lowering: type[Lowering]
    rewrites: tuple[str, ...]  # the steps that come before lowering
    reads: Callable[[Definition], bool]  # whether a function may have work for it


@dataclass
class Context:
    """What the steps share, in one pass over one module."""

    pipeline: Pipeline
    observer: Observer
    scheduler: Scheduler = field(default_factory=Scheduler)


class PassStep(NamedTuple):
    run: Callable[[Function, Policy, Context], None]
    summary: str
    only_reports: bool = False  # the module is left as it was


def _rewrite(transform: Callable[[Function, Policy], None], summary: str) -> PassStep:
    return PassStep(lambda function, policy, _: transform(function, policy), summary)


def _print_shapes(function: Function, policy: Policy, context: Context) -> None:
    shapes = propagate_shapes(function, policy)
    lines = [f"Shapes in @{function.name}:"]
    for instruction, text in function.describe(each for each in function.instructions() if each in shapes):
        lines.append(f"  {policy.user_shape(shapes[instruction])}: {text}")
    context.observer.show("\n".join([*lines, ""]))


def _optimize_transposes(function: Function, policy: Policy, context: Context) -> None:
    optimize_transposes(function, policy)
    if policy.options.matrix_print_after_transpose_opt:
        context.observer.show(f"Dump after matrix transpose optimization:\n{function}")


def _batch(function: Function, policy: Policy, context: Context) -> None:
    if len(function.blocks) < 2:
        return
    from matrixopt.batch.loops import batch_loops

    verdicts = batch_loops(function, policy)
    if not context.observer.wants_remarks:
        return
    from matrixopt.source.places import places_in

    places = places_in(function.definition)
    for verdict in verdicts:
        location = places.loop_location(verdict.locations, verdict.latch)
        name = "batched" if verdict.is_batched else "not-batched"
        arguments: list[tuple[str, object]] = [("String", verdict.message)]
        context.observer.remark(
            Remark(not verdict.is_batched, name, function.plain_name, location, arguments)
        )


def _rewrite_regions(function: Function, policy: Policy, context: Context) -> None:
    from matrixopt.regions.rewrite import rewrite_regions

    for remark in rewrite_regions(function, policy, context.observer.wants_remarks):
        context.observer.remark(remark)


def _mark_fused(function: Function, policy: Policy, context: Context) -> None:
    """The marks are for people and tests to read. Lowering asks the judge again."""
    judge = context.pipeline.planner.judge(function, policy, propagate_shapes(function, policy))
    deferred = judge.decide().deferred
    for instruction in function.instructions():
        instruction.metadata.pop(_FUSED, None)
        if instruction in deferred:
            instruction.metadata[_FUSED] = "!{}"


def _lower(function: Function, policy: Policy, context: Context) -> None:
    announce_accesses(function)
    homes = context.pipeline.planner(function, policy).plan()
    lowering = context.pipeline.lowering(function, policy, homes, context.scheduler)
    if not context.observer.wants_remarks:
        lowering.run()
        return
    from matrixopt.report.expressions import remarks_for
    from matrixopt.report.graph import Graph

    graph = Graph(function, policy, homes)
    graph.record(lowering.run())
    for remark in remarks_for(graph):
        context.observer.remark(remark)


def _draw(function: Function, policy: Policy, context: Context) -> None:
    """Plan the function as the pipeline would, without batching or element-wise rewrites, and draw it."""
    from matrixopt.report.graph import Graph
    from matrixopt.report.picture import write_picture

    for name in context.pipeline.rewrites:
        if name not in ("matrix-batch", "matrix-elements"):
            STEPS[name].run(function, policy, context)
    path = write_picture(Graph(function, policy, context.pipeline.planner(function, policy).plan()))
    context.observer.show(f"Writing '{path}'...\n")


STEPS = {
    "print<matrix-shapes>": PassStep(
        _print_shapes, "print the shape that propagation gives each instruction", only_reports=True
    ),
    "matrix-transposes": PassStep(_optimize_transposes, "cancel, sink and hoist transposes"),
    "matrix-reuse": _rewrite(reuse_results, "compute repeated and loop-invariant operations once"),
    "matrix-chains": _rewrite(order_chains, "multiply chains in their cheapest order, where flags allow"),
    "matrix-subscripts": _rewrite(simplify_updates, "store only the elements that changed"),
    "matrix-batch": PassStep(_batch, "vectorise loops of small matrices across their trips"),
    "matrix-elements": PassStep(
        _rewrite_regions, "skip zeros and unused elements, and vectorise subscript loops"
    ),
    "matrix-fuse": PassStep(_mark_fused, "mark what lowering would compute inside its user"),
    "matrix-lower": PassStep(_lower, "replace matrix operations with vector code"),
    "dot-matrix": PassStep(
        _draw, "draw each function's matrix expressions in matrix.FUNCTION.dot", only_reports=True
    ),
}
