"""Where each matrix lives: in registers, in a temporary, or nowhere.

A deferred value lives nowhere. Its users compute it as they need it, or, if it is a load, read the
user's memory in place. So it keeps its own operands alive until its last user runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from matrixopt.analysis.aliasing import Aliasing
from matrixopt.analysis.flow import Flow
from matrixopt.analysis.shapes import Shapes, propagate_shapes, subscripted_vectors
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Elementwise, Insert, Multiply, Phi, Rearrangement, Shuffle, Store, Transpose
from matrixopt.ir.values import Instruction, Value
from matrixopt.lower.plan.copies import Copier, Copy
from matrixopt.lower.plan.epilogues import raise_epilogues
from matrixopt.lower.plan.fusion import Judge
from matrixopt.lower.plan.shuffles import simplify_shuffles, simplify_subscripts
from matrixopt.lower.plan.widening import is_broadcast_from_memory, widen_products
from matrixopt.policy import Policy
from matrixopt.transforms.rewriter import erase_unused


@dataclass(frozen=True)
class Homes:
    """A shaped value that is neither in memory nor deferred lives in registers."""

    flow: Flow
    aliasing: Aliasing
    shapes: Shapes
    in_memory: set[Value]
    deferred: set[Value]
    copied_loads: set[Value]  # those that could not be read in place

    def leaves(self, instruction: Instruction, is_lane_for_lane: bool = True) -> Iterator[tuple[Value, bool]]:
        """The operands, looking through deferred work, and whether each lane reads only the same lane."""
        is_lane_for_lane &= isinstance(instruction, Elementwise | Copy | Insert | Store)
        for operand in instruction.operands:
            if operand in self.deferred and isinstance(
                operand, Elementwise | Multiply | Transpose | Rearrangement
            ):
                yield from self.leaves(operand, is_lane_for_lane)
            else:
                yield operand, is_lane_for_lane


class Planner:
    judge = Judge

    def __init__(self, function: Function, policy: Policy) -> None:
        self.function = function
        self.policy = policy

    def plan(self) -> Homes:
        """It also adds to the function the copies and edges that the plan needs."""
        function, policy = self.function, self.policy
        simplify_subscripts(function, policy)
        shapes = self.prepare()
        in_memory = {each for each in shapes if each.type.lanes and not policy.fits_registers(each.type)}
        subscripted = [each for each in subscripted_vectors(function, policy) if each in shapes]
        in_memory |= _linked_by_updates(subscripted, shapes)
        in_memory |= {each for each in shapes if is_broadcast_from_memory(each, policy)}
        fusion = self.judge(function, policy, shapes).decide()
        Copier(function, policy, shapes, in_memory).run()
        in_memory -= fusion.deferred
        return Homes(
            Flow(function), Aliasing(function), shapes, in_memory, fusion.deferred, fusion.copied_loads
        )

    def prepare(self) -> Shapes:
        """Tidy the function, and give the shapes of what is left."""
        shuffles = [each for each in self.function.instructions() if isinstance(each, Shuffle)]
        simplify_shuffles(shuffles, self.policy)
        raise_epilogues(self.function)
        widen_products(self.function, self.policy)
        erase_unused(list(propagate_shapes(self.function, self.policy)))
        return propagate_shapes(self.function, self.policy)


def _linked_by_updates(values: list[Value], shapes: Shapes) -> set[Value]:
    """These values, with all the insertions and phis that a chain of insertions and phis joins to them.

    They are states of one variable of the source, so they should share its home.
    """
    found, pending = set(values), list(values)
    while pending:
        value = pending.pop()
        sources = value.operands if isinstance(value, Insert | Phi) else []
        for each in (*value.users, *sources):
            if isinstance(each, Insert | Phi) and each in shapes and each not in found:
                found.add(each)
                pending.append(each)
    return found
