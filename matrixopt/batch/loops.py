"""The pass: each loop with matrix work is batched if it can be, and if that pays."""

from typing import NamedTuple

from matrixopt.analysis.flow import Flow, Loop
from matrixopt.analysis.loops import Hints, blocks_of, entry_of, hints
from matrixopt.analysis.shapes import matrix_type, propagate_shapes
from matrixopt.elements.terms import ObstacleError
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Elementwise, Multiply, Store, is_intrinsic, phis
from matrixopt.ir.types import PTR
from matrixopt.ir.values import Block, Instruction
from matrixopt.policy import Policy

_LARGEST_MATRIX = 12 * 12  # elements: a larger one fills vectors by itself
_FULL_PRODUCT = 8 * 8 * 8  # multiply-adds


class Verdict(NamedTuple):
    is_batched: bool
    message: str
    locations: list[str | None]  # the debug locations of its matrix operations, best first
    latch: str | None  # that of its back edge


def batch_loops(function: Function, policy: Policy) -> list[Verdict]:
    """Inner loops go first. An outer loop is tried if none inside it was batched."""
    flow = Flow(function)
    blocks = blocks_of(flow)
    if not blocks:
        return []
    shapes, verdicts = propagate_shapes(function, policy), []
    batched: set[Block] = set()
    for header in [each.header for each in sorted(blocks, key=lambda each: -each.depth)]:
        loop = flow.loop_of[header]
        matrices = [each for block in blocks[loop] for each in block if each in shapes]
        if not matrices or batched.intersection(blocks[loop]):
            continue
        locations = [each.metadata.get("dbg") for each in (*filter(is_intrinsic, matrices), *matrices)]
        latch = loop.latches[0].terminator.metadata.get("dbg")
        try:
            entry, asked = _require_simple_loop(function, policy, flow, loop, blocks[loop], matrices)
            from matrixopt.batch.attempt import Batching  # slow to load, and most loops never get here

            message = Batching(function, policy, flow, blocks, loop).run(entry, asked)
        except ObstacleError as obstacle:
            verdicts.append(Verdict(False, f"loop not batched: {obstacle}", locations, latch))
            continue
        verdicts.append(Verdict(True, message, locations, latch))
        batched.add(header)
        flow = Flow(function)
        blocks = blocks_of(flow)
    return verdicts


def _require_simple_loop(
    function: Function, policy: Policy, flow: Flow, loop: Loop, body: list[Block], matrices: list[Instruction]
) -> tuple[Block, Hints]:
    """Gives the block that enters it, and the user's hints."""
    attributes, layout = function.definition.attributes, function.module.layout
    entry, latches = entry_of(flow, loop), loop.latches
    asked = hints(function.module, latches[0])
    if asked.vectorize is False:
        raise ObstacleError("it is vectorised already, or a pragma forbids it")
    if "optnone" in attributes or (attributes.keys() & {"optsize", "minsize"} and not asked.vectorize):
        raise ObstacleError("the function is optimised for size, or not at all")
    if policy.is_strict or any(each.startswith("sanitize_") for each in attributes):
        raise ObstacleError("the function is strictfp or sanitized")
    if not policy.target.has_free_barriers or layout.stack_pointer is not PTR:
        raise ObstacleError("only x86 and AArch64 are supported")
    if max(matrix_type(each).lanes for each in matrices) > _LARGEST_MATRIX:
        raise ObstacleError(f"it has a matrix of more than {_LARGEST_MATRIX} elements")
    if not asked.vectorize:
        _require_hope_of_gain(body, matrices)
    if entry is None or len(latches) > 1 or len(loop.header.predecessors) > 2:
        raise ObstacleError("it has several ways in, or several back edges")
    is_defined_by_edge = any(phi.value_from(entry) is entry.last for phi in phis(loop.header))
    if is_defined_by_edge or entry.terminator.opcode not in ("br", "switch", "invoke"):
        raise ObstacleError("no code can go before it")
    return entry, asked


def _require_hope_of_gain(body: list[Block], matrices: list[Instruction]) -> None:
    """Tracing and pricing a loop takes long, so plain losers are turned away first."""
    products = [each for each in matrices if isinstance(each, Multiply)]
    if any(each.shape.size * each.depth >= _FULL_PRODUCT for each in products):
        raise ObstacleError("it would not pay: a product of this size fills vectors by itself")
    stores = any(isinstance(each, Store) for block in body for each in block)
    if not (stores or products or any(isinstance(each, Elementwise) for each in matrices)):
        raise ObstacleError("it would not pay: it only reads elements of matrices")
