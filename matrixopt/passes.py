"""Our passes by name. Each is a list of steps that run on every function with matrix work."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace

from matrixopt.analysis.shapes import matrix_type, propagate_shapes, verify_shapes
from matrixopt.analysis.work import calls_matrix_intrinsic, may_hold_matrices
from matrixopt.ir.function import Function
from matrixopt.ir.module import Definition, Module
from matrixopt.ir.ops import Access, is_intrinsic
from matrixopt.ir.reader import read_function, write_function
from matrixopt.lower.function import lower_function
from matrixopt.lower.fusion import Judge
from matrixopt.lower.homes import plan_homes
from matrixopt.lower.prepare import subscripted_vectors
from matrixopt.options import Options
from matrixopt.policy import MAX_ELEMENTS, Policy, policy_for
from matrixopt.report.graph import Graph
from matrixopt.report.picture import write_picture
from matrixopt.transforms.chains import order_chains
from matrixopt.transforms.coroutines import align_coroutine_frames
from matrixopt.transforms.hazards import avoid_hazards
from matrixopt.transforms.layout import swap_layout
from matrixopt.transforms.races import announce_accesses
from matrixopt.transforms.reuse import reuse_results
from matrixopt.transforms.subscripts import narrow_stores
from matrixopt.transforms.transposes import optimize_transposes
from matrixopt.transforms.unreachable import clear_unreachable

_INTRINSIC = re.compile(r"@llvm\.matrix\.(?:multiply|transpose|column\.major\.(?:load|store))\.v\d")
_DECLARATION = re.compile(r"\n(?:; Function Attrs:.*\n)?declare [^@\n]*@llvm\.matrix\..*")


class Observer:
    """Hears what the passes do. Every method does nothing until it is overridden."""

    wants_graphs = False  # noting down each expression takes time, so `lowered` is called only on request

    def show(self, text: str) -> None:
        """Output of a printer, for standard error."""

    def step(self, name: str) -> AbstractContextManager[object]:
        """Entered round each step on each function."""
        return nullcontext()

    def after_step(self, name: str, function: Function) -> None:
        """`str(function)` prints it."""

    def lowered(self, graph: Graph) -> None:
        """What became of the function's matrix expressions."""


@dataclass
class _Run:
    """One pass over one module."""

    observer: Observer
    schedules: dict[Policy, dict[Hashable, object]] = field(default_factory=lambda: defaultdict(dict))


Step = Callable[[Function, Policy, _Run], None]


def _transform(transform: Callable[[Function, Policy], None]) -> Step:
    return lambda function, policy, _: transform(function, policy)


def _print_shapes(function: Function, policy: Policy, run: _Run) -> None:
    shapes = propagate_shapes(function, policy)
    lines = [f"Shapes in @{function.name}:"]
    for instruction, text in function.describe(each for each in function.instructions() if each in shapes):
        lines.append(f"  {policy.as_written(shapes[instruction])}: {text}")
    run.observer.show("\n".join([*lines, ""]))


def _optimize_transposes(function: Function, policy: Policy, run: _Run) -> None:
    optimize_transposes(function, policy)
    if policy.options.matrix_print_after_transpose_opt:
        run.observer.show(f"Dump after matrix transpose optimization:\n{function}")


def _mark_fused(function: Function, policy: Policy, run: _Run) -> None:
    """The marks are for people and tests to read. Lowering asks the judge again."""
    deferred = Judge(function, policy, propagate_shapes(function, policy)).decide().deferred
    for instruction in function.instructions():
        instruction.metadata.pop("matrixopt.fused", None)
        if instruction in deferred:
            instruction.metadata["matrixopt.fused"] = "!{}"


def _lower(function: Function, policy: Policy, run: _Run) -> None:
    announce_accesses(function)
    homes = plan_homes(function, policy)
    graph = Graph(function, policy, homes) if run.observer.wants_graphs else None
    outcomes = lower_function(function, policy, homes, run.schedules[policy])
    avoid_hazards(function, policy)
    if graph is not None:
        graph.record(outcomes)
        run.observer.lowered(graph)


def _draw(function: Function, policy: Policy, run: _Run) -> None:
    """Plan the function as the default pipeline would, and draw the plan."""
    for step in (_TUNED if policy.tuned else _COLUMN_FORM)[:-1]:
        _STEPS[step][0](function, policy, run)
    path = write_picture(Graph(function, policy, plan_homes(function, policy)))
    run.observer.show(f"Writing '{path}'...\n")


_STEPS: dict[str, tuple[Step, str]] = {
    "print<matrix-shapes>": (_print_shapes, "print the shape that propagation gives each instruction"),
    "matrix-transposes": (_optimize_transposes, "cancel, sink and hoist transposes"),
    "matrix-reuse": (_transform(reuse_results), "compute repeated and loop-invariant operations once"),
    "matrix-chains": (_transform(order_chains), "multiply chains in their cheapest order, where flags allow"),
    "matrix-subscripts": (_transform(narrow_stores), "store only the elements that changed"),
    "matrix-fuse": (_mark_fused, "mark what lowering would compute inside its user"),
    "matrix-lower": (_lower, "replace matrix operations with vector code"),
    "dot-matrix": (_draw, "draw each function's matrix expressions in matrix.FUNCTION.dot"),
}
_READ_ONLY = ("print<matrix-shapes>", "dot-matrix")
_COLUMN_FORM = ("matrix-transposes", "matrix-lower")
_TUNED = (
    "matrix-subscripts",
    "matrix-transposes",
    "matrix-reuse",
    "matrix-chains",
    "matrix-lower",
)


@dataclass(frozen=True)
class Pass:
    summary: str
    steps: tuple[str, ...]
    tuned: bool | None = None  # None: tuned if the module names a target


PASSES = {
    "matrix-tuned": Pass("every step, for the fastest code on each function's CPU", _TUNED, tuned=True),
    "lower-matrix-intrinsics": Pass(
        "transposes, fusion and lowering, as opt does them", _COLUMN_FORM, tuned=False
    ),
    "lower-matrix-intrinsics<minimal>": Pass(
        "lowering to columns and nothing else", ("matrix-lower",), tuned=False
    ),
    **{name: Pass(summary, (name,)) for name, (_, summary) in _STEPS.items()},
}


def run_pass(name: str, text: str, options: Options, observer: Observer) -> str:
    """From LLVM's canonical print of a verified module to valid text: the same object if nothing changed."""
    chosen, module, run = PASSES[name], Module(text), _Run(observer)
    tuned = bool(module.triple) if chosen.tuned is None else chosen.tuned
    lowers = "matrix-lower" in chosen.steps
    changed = lowers and align_coroutine_frames(module)
    if name.endswith("<minimal>"):
        options = replace(options, fuse_matrix=False)
    for function, policy in _matrix_functions(module, options, tuned):
        if policy.is_row_major:
            swap_layout(function)
        if options.verify_matrix_shapes:
            verify_shapes(function, policy)
        for step in chosen.steps:
            with observer.step(step):
                _STEPS[step][0](function, policy, run)
            observer.after_step(step, function)
        if policy.is_row_major and not lowers:
            swap_layout(function)
        if name not in _READ_ONLY:
            write_function(function)
            changed = True
    if not changed:
        return text
    return _DECLARATION.sub("", str(module)) if lowers else str(module)


def _matrix_functions(module: Module, options: Options, tuned: bool) -> Iterator[tuple[Function, Policy]]:
    for definition in module.definitions:
        if may_hold_matrices(definition) if tuned else calls_matrix_intrinsic(definition):
            function = read_function(definition)
            policy = policy_for(function, options, tuned)
            _check(function)
            is_sanitized = "sanitize_thread" in definition.attributes
            if is_sanitized or propagate_shapes(function, policy) or subscripted_vectors(function, policy):
                clear_unreachable(function)
                yield function, policy


def _check(function: Function) -> None:
    """Refuse what LLVM's verifier lets through but has no meaning, or is past our limit."""
    for instruction in function.instructions():
        if is_intrinsic(instruction):
            types = [matrix_type(instruction), *(each.type for each in instruction.operands)]
            if (lanes := max(each.lanes for each in types)) > MAX_ELEMENTS:
                raise function.error(
                    instruction, f"a matrix of {lanes} elements is past the limit of {MAX_ELEMENTS}"
                )
            if isinstance(instruction, Access) and instruction.stride and instruction.stride.type.lanes:
                raise function.error(instruction, "the stride must be one integer, not a vector")
        elif callee := re.search(r"^[^(\"]*(@llvm\.matrix\.[\w.]*)\(", instruction.template):
            problem = (
                "can only be called, on fixed vectors"
                if _INTRINSIC.match(callee[1])
                else "is not a matrix intrinsic"
            )
            raise function.error(instruction, f"{callee[1]} {problem}")


def set_cpu(text: str, cpu: str | None, features: str | None) -> str:
    """As in opt, a function keeps a CPU that it names, and the features are added to its own."""
    module = Module(text)
    for definition in module.definitions:
        _set_cpu(definition, cpu, features)
    return str(module)


def _set_cpu(definition: Definition, cpu: str | None, features: str | None) -> None:
    attributes = definition.attributes
    if cpu and '"target-cpu"' not in attributes:
        definition.update_attributes({'"target-cpu"': cpu})
    if features:
        own = attributes.get('"target-features"')
        definition.update_attributes({'"target-features"': f"{own},{features}" if own else features})
