"""The layout of a matrix that a loop carries in registers.

Every operation on the cycle waits for the one before, so a shuffle there costs its whole latency on each
trip. All matrices of the cycle therefore share one layout, which is found by lowering the cycle in each
candidate and pricing the result. Conversions then fall outside the loop, or on operands from off the cycle.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from matrixopt.ir.ops import Elementwise, Multiply, Phi, Shuffle, Transpose
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Instruction, Value
from matrixopt.lower.kernel.tiling import Layout
from matrixopt.lower.plan.homes import Homes
from matrixopt.lower.search.product_candidates import vector_shapes
from matrixopt.target.costs import Costs
from matrixopt.target.isa import Target

_LONGEST_CYCLE = 24  # instructions: each is lowered once for every candidate


class Trial(NamedTuple):
    """A cycle, lowered to code that is thrown away."""

    starts: list[Value]  # the vectors of the phi
    code: list[Instruction]
    ends: list[Value]  # those for the next trip
    cycles: float  # by the cost model, which counts throughput


def find_cycle(phi: Phi, homes: Homes) -> list[Instruction]:
    """The phi and all on the paths from it back to it, in order. Empty if no layout is to be chosen."""
    loop = homes.flow.loop_of.get(phi.block)
    if loop is None or loop.header is not phi.block:
        return []

    def within_loop(values: Iterable[Value]) -> Iterator[Instruction]:
        shaped = (each for each in values if isinstance(each, Instruction) and each in homes.shapes)
        return (each for each in shaped if homes.flow.contains(loop, each.block))

    later = _closure(phi, lambda each: within_loop(each.users))
    earlier = _closure(
        phi, lambda each: (operand for operand in within_loop(each.operands) if operand in later)
    )
    is_simple = all(isinstance(each, Phi | Multiply | Transpose | Elementwise) for each in earlier)
    if not is_simple or not 1 < len(earlier) <= _LONGEST_CYCLE or earlier & homes.in_memory:
        return []
    blocks = sorted({each.block for each in earlier}, key=homes.flow.rank)
    return [
        phi,
        *(each for block in blocks for each in block if each in earlier and each is not phi),
    ]


def _closure(
    start: Instruction, neighbours: Callable[[Instruction], Iterable[Instruction]]
) -> set[Instruction]:
    found, pending = {start}, [start]
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found


def choose_layout(shape: Shape, element: Type, target: Target, attempt: Callable[[Layout], Trial]) -> Layout:
    layouts = [
        each for each in _layouts(shape, element, target) if len(each.cells(shape)) <= target.matrix_registers
    ]
    if len(layouts) == 1:
        return layouts[0]
    return min(layouts, key=lambda layout: _cycles(attempt(layout), target.costs))


def _layouts(shape: Shape, element: Type, target: Target) -> Iterator[Layout]:
    lanes = target.lanes(element)
    if shape.is_vector:
        yield Layout(Shape(lanes, 1), is_transposed=shape.rows == 1)
        return
    yield from (Layout(vector) for vector in vector_shapes(shape, lanes, element)[:3])
    yield Layout(Shape(lanes, 1), is_transposed=True)
    yield Layout(Shape(lanes, 1), is_flat=True)


def _cycles(trial: Trial, costs: Costs) -> float:
    ready: dict[Value, float] = dict.fromkeys(trial.starts, 0)
    for instruction in trial.code:
        if times := [ready[each] for each in instruction.operands if each in ready]:
            ready[instruction] = max(times) + _latency(instruction, costs)
    # What has no time came through memory.
    latency = max(ready.get(each, trial.cycles + costs.forwarding_cycles) for each in trial.ends)
    return max(latency, trial.cycles) + costs.exposed_wait_share * min(latency, trial.cycles)


def _latency(instruction: Instruction, costs: Costs) -> float:
    if isinstance(instruction, Shuffle):
        moves_lanes = any(index not in (None, lane) for lane, index in enumerate(instruction.mask))
        return costs.shuffle_latency if moves_lanes else 0
    if isinstance(instruction, Elementwise):
        return costs.add_latency if instruction.opcode in ("fadd", "fsub") else costs.latency
    return costs.shuffle_latency if instruction.opcode.endswith("element") else 0
