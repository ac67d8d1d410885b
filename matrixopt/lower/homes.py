"""Where each matrix lives: in registers, in a temporary, or nowhere.

A deferred value lives nowhere. Its users compute it as they need it, or, if it is a load, read the
user's memory in place. So it keeps its own operands alive until its last user runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from matrixopt.analysis.clobbers import Clobbers
from matrixopt.analysis.flow import Flow
from matrixopt.analysis.shapes import Shapes, operand_shapes, propagate_shapes
from matrixopt.ir.function import Function
from matrixopt.ir.ops import (
    FUSED,
    Access,
    Elementwise,
    Extract,
    Insert,
    Load,
    Multiply,
    Phi,
    Store,
    Transpose,
    has_runtime_index,
)
from matrixopt.ir.types import I1, Shape
from matrixopt.ir.values import Instruction, Value
from matrixopt.lower.prepare import Copier, simplify_shuffles, subscripted_vectors
from matrixopt.policy import Policy
from matrixopt.transforms.rewriter import erase_unused


@dataclass
class Homes:
    flow: Flow
    clobbers: Clobbers
    shapes: Shapes
    in_memory: set[Value]
    deferred: set[Value] = field(default_factory=set)

    def leaves(self, instruction: Instruction, is_in_step: bool = True) -> Iterator[tuple[Value, bool]]:
        """The operands, looking through deferred work, and whether each lane reads only the same lane."""
        is_in_step &= isinstance(instruction, Elementwise | Insert | Store)
        for operand in instruction.operands:
            if operand in self.deferred and isinstance(operand, Elementwise | Multiply | Transpose):
                yield from self.leaves(operand, is_in_step)
            else:
                yield operand, is_in_step

    def is_read_flat(self, value: Value) -> bool:
        """Some user needs its lanes in their plain order: it has no shape or another, or a run-time index."""
        for user in value.users:
            if has_runtime_index(user):
                return True
            if not isinstance(user, Extract) and (
                user not in self.shapes
                or any(
                    each is value and shape != self.shapes[value]
                    for each, shape in operand_shapes(user, self.shapes[user])
                )
            ):
                return True
        return False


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
    Copier(function, policy, shapes, in_memory).run()
    flow = Flow(function)
    homes = Homes(flow, Clobbers(function, flow), shapes, in_memory)
    advised = [each for each in function.instructions() if each in shapes and FUSED in each.metadata]
    homes.deferred.update(each for each in advised if _may_defer_work(each, homes))
    homes.deferred.update(
        [each for each in advised if isinstance(each, Load) and _may_read_in_place(each, homes)]
    )
    in_memory -= homes.deferred
    return homes


def is_as_written(access: Access) -> bool:
    """It happens exactly once, in its place: it is volatile, or each of its columns is packed bits."""
    return access.volatile or access.accessed_type.element is I1


def _stand_upright(row: Value, shapes: Shapes) -> None:
    """Make one column of a row that only a dot product reads, rather than a vector of each element."""
    pending = [row]
    while pending:
        value = pending.pop()
        is_whole = isinstance(value, Elementwise) or (
            isinstance(value, Load) and value.is_dense and not is_as_written(value)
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


def _may_defer_work(instruction: Instruction, homes: Homes) -> bool:
    if not isinstance(instruction, Elementwise | Multiply | Transpose) or homes.is_read_flat(instruction):
        return False
    return all(
        isinstance(user, Elementwise | Multiply | Transpose)
        or (isinstance(user, Store) and not is_as_written(user))
        for user in instruction.users
    )


def _may_read_in_place(load: Load, homes: Homes) -> bool:
    if is_as_written(load) or (not load.is_dense and homes.is_read_flat(load)):
        return False
    reads: list[Instruction] = []
    pending: list[Instruction] = [load]
    seen = set(pending)
    while pending:
        value = pending.pop()
        for user in value.users:
            if isinstance(user, Phi):
                reads += (block.terminator for each, block in user.incoming if each is value)
            elif isinstance(user, Store) and is_as_written(user):
                return False
            elif user not in homes.deferred:
                reads.append(user)
            elif user not in seen:
                seen.add(user)
                pending.append(user)
    return not homes.clobbers.intervene(homes.clobbers.aliasing.region(load), load, reads)
