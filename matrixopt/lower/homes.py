"""Where each matrix lives: in registers, in a temporary, or nowhere.

A deferred value lives nowhere. Its users compute it as they need it, or, if it is a load, read the
user's memory in place. So it keeps its own operands alive until its last user runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from matrixopt.analysis.aliasing import Aliasing
from matrixopt.analysis.flow import Flow
from matrixopt.analysis.shapes import Shapes, propagate_shapes
from matrixopt.ir.function import Function
from matrixopt.ir.ops import (
    Elementwise,
    Insert,
    Load,
    Multiply,
    Phi,
    Store,
    Transpose,
)
from matrixopt.ir.types import Shape
from matrixopt.ir.values import Instruction, Value
from matrixopt.lower.fusion import Judge
from matrixopt.lower.prepare import Copier, simplify_shuffles, subscripted_vectors
from matrixopt.policy import Policy
from matrixopt.transforms.rewriter import erase_unused


@dataclass
class Homes:
    flow: Flow
    aliasing: Aliasing
    shapes: Shapes
    in_memory: set[Value]
    deferred: set[Value]
    copied_loads: set[Value]

    def leaves(self, instruction: Instruction, is_in_step: bool = True) -> Iterator[tuple[Value, bool]]:
        """The operands, looking through deferred work, and whether each lane reads only the same lane."""
        is_in_step &= isinstance(instruction, Elementwise | Insert | Store)
        for operand in instruction.operands:
            if operand in self.deferred and isinstance(operand, Elementwise | Multiply | Transpose):
                yield from self.leaves(operand, is_in_step)
            else:
                yield operand, is_in_step


def plan_homes(function: Function, policy: Policy) -> Homes:
    """Also adds the copies and edges that the plan needs."""
    simplify_shuffles(function, policy)
    if policy.tuned:
        erase_unused(list(propagate_shapes(function, policy)))
    shapes = propagate_shapes(function, policy)
    for product in [each for each in shapes if isinstance(each, Multiply) and policy.is_dot_product(each)]:
        _stand_upright(product.left, shapes)
    in_memory = {each for each in shapes if each.type.lanes and not policy.fits_registers(each.type)}
    in_memory |= _updated_together(
        [each for each in subscripted_vectors(function, policy) if each in shapes], shapes
    )
    fusion = Judge(function, policy, shapes).decide()
    Copier(function, policy, shapes, in_memory).run()
    in_memory -= fusion.deferred
    return Homes(Flow(function), Aliasing(function), shapes, in_memory, fusion.deferred, fusion.copied_loads)


def _stand_upright(row: Value, shapes: Shapes) -> None:
    """Make one column of a row that only a dot product reads, rather than a vector of each element."""
    pending = [row]
    while pending:
        value = pending.pop()
        is_whole = isinstance(value, Elementwise) or (
            isinstance(value, Load) and value.is_dense and not value.must_happen_once
        )
        if is_whole and isinstance(value, Instruction) and value in shapes and value.only_user:
            shapes[value] = Shape(value.type.lanes, 1)
            pending += value.operands


def _updated_together(subscripted: list[Value], shapes: Shapes) -> set[Value]:
    """These, and every version of them that insertions and phis make or take."""
    found, pending = set(subscripted), list(subscripted)
    while pending:
        value = pending.pop()
        sources = value.operands if isinstance(value, Insert | Phi) else []
        for each in (*value.users, *sources):
            if isinstance(each, Insert | Phi) and each in shapes and each not in found:
                found.add(each)
                pending.append(each)
    return found
