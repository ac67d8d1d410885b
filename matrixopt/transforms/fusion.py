"""Choose what is computed inside its user, instead of being given a home first.

The choice is left on each instruction as `!matrixopt.fused`. It is only advice: lowering checks that
a fused load's memory is still intact where it is read, and that the shapes agree.
"""

from matrixopt.analysis.clobbers import Clobbers
from matrixopt.analysis.flow import Flow
from matrixopt.analysis.shapes import Shapes, propagate_shapes
from matrixopt.ir.function import Function
from matrixopt.ir.ops import (
    FUSED,
    Access,
    Elementwise,
    Load,
    Multiply,
    Store,
    Transpose,
)
from matrixopt.ir.values import Instruction, Value
from matrixopt.policy import Policy

_Computation = Elementwise | Transpose | Multiply
_MAX_GROUP = 24  # instructions in one loop body; more would run out of registers


def fuse(function: Function, policy: Policy) -> None:
    if not policy.options.fuse_matrix or policy.options.fuse_matrix_tile_size == 0:
        return
    flow = Flow(function)
    fusion = _Fusion(policy, propagate_shapes(function, policy), Clobbers(function, flow))
    for block in flow.order:
        for instruction in block:
            if instruction in fusion.shapes:
                fusion.visit(instruction)


def _mark(*instructions: Value) -> None:
    for instruction in instructions:
        assert isinstance(instruction, Instruction)
        instruction.metadata[FUSED] = "!{}"


class _Fusion:
    def __init__(self, policy: Policy, shapes: Shapes, clobbers: Clobbers) -> None:
        self.policy = policy
        self.shapes = shapes
        self.clobbers = clobbers
        self.groups: dict[Value, list[Instruction]] = {}  # each instruction, with all that is fused into it

    def visit(self, instruction: Instruction) -> None:
        types = [each.type for each in (instruction, *instruction.operands)]
        if self.policy.follows_opt(*types):
            if isinstance(instruction, Multiply):
                self._fuse_as_opt_does(instruction)
            return
        if isinstance(instruction, Load):
            _mark(instruction)
        group = [instruction]
        for operand in dict.fromkeys(instruction.operands):
            if operand in self.groups and self._joins(self.groups[operand], instruction, group):
                _mark(operand)
                group += self.groups[operand]
        self.groups[instruction] = group

    def _joins(self, members: list[Instruction], user: Instruction, group: list[Instruction]) -> bool:
        producer = members[0]
        if isinstance(producer, Load):
            return True
        if len(group) + len(members) > _MAX_GROUP or not isinstance(user, _Computation | Store):
            return False
        if _is_free(members):
            return True
        if (
            not isinstance(producer, _Computation)
            or not producer.only_user
            or producer.block is not user.block
        ):
            return False
        # One product to a loop: a second would halve its registers, or be computed over and over.
        if _has_product(members) and _has_product(group):
            return False
        loads = (each for each in members if isinstance(each, Load))
        return not any(
            self.clobbers.intervene(self.clobbers.aliasing.region(each), producer, [user]) for each in loads
        )

    def _fuse_as_opt_does(self, product: Multiply) -> None:
        """Fold a transposed right factor; or else tile load, load, multiply, store."""
        if isinstance(product.right, Transpose):
            if all(_is_right_factor(product.right, user) for user in product.right.users):
                _mark(product.right)
        elif isinstance(product.only_user, Store) and self._is_worth_tiling(product):
            accesses = [*product.operands, product.only_user]
            if all(isinstance(each, Access) and each.is_plain for each in accesses):
                _mark(product, *product.operands)

    def _is_worth_tiling(self, product: Multiply) -> bool:
        """The two factors would not fit the registers."""
        if self.policy.options.force_fuse_matrix:
            return True
        lanes, (rows, columns) = self.policy.column_lanes(product.type.element), product.shape
        if rows <= lanes and columns == 1:
            return False
        vectors = -(-rows // lanes) * product.depth + -(-product.depth // lanes) * columns
        return vectors > self.policy.target.column_registers


def _is_free(members: list[Instruction]) -> bool:
    """A transpose that costs nothing, however often and wherever it is read."""
    first = members[0]
    if not isinstance(first, Transpose) or not all(isinstance(each, Load | Transpose) for each in members):
        return False
    return first.shape.is_vector or all(_is_right_factor(first, each) for each in first.users)


def _has_product(group: list[Instruction]) -> bool:
    return any(isinstance(each, Multiply) for each in group)


def _is_right_factor(value: Value, user: Instruction) -> bool:
    """A product reads that factor an element at a time, so its orientation does not matter."""
    return isinstance(user, Multiply) and user.left is not value
