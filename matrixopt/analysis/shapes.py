"""Shape propagation: which instructions hold matrices, and how each is cut.

Shapes start at the intrinsics and spread forward and backward to a fixed point. The first shape
that reaches an instruction is final. Both pipelines visit in opt's order, which column form needs.
A shape never changes a value: a user that wants another one reads the same lanes in its own way.
"""

from collections.abc import Iterator
from itertools import islice

from matrixopt.ir import ops
from matrixopt.ir.function import Function, meets_dispatch
from matrixopt.ir.ops import (
    Access,
    Elementwise,
    Extract,
    Insert,
    Multiply,
    Phi,
    Rearrangement,
    Repeat,
    Shuffle,
    Store,
    Transpose,
)
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Instruction, Value
from matrixopt.policy import Policy

Shapes = dict[Value, Shape]

_LONG_STORE_REGISTERS = 16  # a longer store is better as a loop
_HUGE_LANES = 1024  # no vectoriser makes a vector this long, and LLVM's back end chokes on it


def propagate_shapes(function: Function, policy: Policy) -> Shapes:
    propagation = _Propagation(function, policy, refuses_conflicts=False)
    propagation.from_intrinsics()
    propagation.adopt_strays()
    return propagation.shapes


def verify_shapes(function: Function, policy: Policy) -> None:
    """Refuse a value that is read with two shapes."""
    _Propagation(function, policy, refuses_conflicts=True).from_intrinsics()


def matrix_type(instruction: Instruction) -> Type:
    return instruction.accessed_type if isinstance(instruction, Access) else instruction.type


def operand_shapes(instruction: Instruction, shape: Shape) -> Iterator[tuple[Value, Shape]]:
    """Each matrix operand of an instruction with this shape, and the shape that it is read with."""
    match instruction:
        case Multiply():
            yield from zip(instruction.operands, instruction.operand_shapes, strict=True)
        case Transpose() | Rearrangement():
            yield instruction.source, instruction.source_shape
        case Shuffle():
            yield from ((each, Shape(each.type.lanes, 1)) for each in instruction.operands[:2])
        case _:
            yield from ((each, shape) for each in instruction.operands if each.type.lanes)


def is_read_flat(value: Value, shapes: Shapes) -> bool:
    """Some user needs its lanes in their plain order: it has no shape or another, or a run-time index."""

    def reads_flat(user: Instruction) -> bool:
        if ops.has_runtime_index(user):
            return True
        if isinstance(user, Extract):
            return False
        if user not in shapes:
            return True
        return any(
            each is value and shape != shapes[value] for each, shape in operand_shapes(user, shapes[user])
        )

    return any(map(reads_flat, value.users))


def is_splat_part(instruction: Value) -> bool:
    """A splat, or the `insertelement` that feeds one. It is a scalar in all but name."""
    if isinstance(instruction, Insert) and instruction.users:
        return all(ops.is_uniform(user) for user in instruction.users)
    return ops.is_uniform(instruction)


class _Propagation:
    def __init__(self, function: Function, policy: Policy, refuses_conflicts: bool) -> None:
        self.function = function
        self.policy = policy
        self.refuses_conflicts = refuses_conflicts
        self.shapes: Shapes = {}

    def from_intrinsics(self) -> None:
        instructions = self.function.instructions()
        self._spread([each for each in instructions if ops.is_intrinsic(each) or isinstance(each, Repeat)])

    def _spread(self, seeds: list[Instruction]) -> None:
        while seeds:
            seeds = self._backward(self._forward(seeds))

    def _forward(self, pending: list[Instruction]) -> list[Instruction]:
        shaped = []
        while pending:
            instruction = pending.pop()
            shape = self._from_operands(instruction)
            if shape is not None and self._assign(instruction, shape):
                shaped.append(instruction)
                pending += (user for user in reversed(instruction.users) if user not in self.shapes)
        return shaped

    def _backward(self, pending: list[Instruction]) -> list[Instruction]:
        seeds: list[Instruction] = []
        while pending:
            instruction = pending.pop()
            for operand, shape in self._constraints(instruction):
                if isinstance(operand, Instruction) and self._assign(operand, shape):
                    pending.append(operand)
                    seeds += (user for user in reversed(operand.users) if user is not instruction)
        return seeds

    def _constraints(self, instruction: Instruction) -> list[tuple[Value, Shape]]:
        if isinstance(instruction, Shuffle):
            return []
        pairs = operand_shapes(instruction, self.shapes[instruction])
        linked = self.policy.shape_operands(instruction)
        return [(operand, shape) for operand, shape in pairs if operand in linked]

    def _from_operands(self, instruction: Instruction) -> Shape | None:
        if (
            isinstance(instruction, Multiply | Transpose | Rearrangement | Access)
            and instruction.shape is not None
        ):
            return instruction.shape
        if isinstance(instruction, Shuffle):
            return None
        operands = self.policy.shape_operands(instruction)
        return next((self.shapes[each] for each in operands if each in self.shapes), None)

    def _assign(self, instruction: Instruction, shape: Shape) -> bool:
        if instruction not in self.shapes:
            if not self._carries_shape(instruction):
                return False
            self.shapes[instruction] = shape
            return True
        if self.refuses_conflicts and self.shapes[instruction] != shape:
            first, second = (self.policy.user_shape(each) for each in (self.shapes[instruction], shape))
            raise self.function.error(instruction, f"conflicting shapes ({first} vs {second})")
        return False

    def _carries_shape(self, instruction: Instruction) -> bool:
        type = matrix_type(instruction)
        if not type.is_numeric_vector or is_splat_part(instruction):
            return False
        if isinstance(instruction, Access):
            return instruction.shape is not None or not type.is_bit_packed
        if isinstance(instruction, Shuffle):
            return not all(self.policy.fits_registers(each) for each in (type, instruction.operands[0].type))
        if ops.has_runtime_index(instruction):
            return self.policy.subscripts_in_memory(type)
        if isinstance(instruction, Insert | Elementwise):
            return self.policy.carries_shape(instruction)
        if isinstance(instruction, Phi):
            return not meets_dispatch(instruction)
        return isinstance(instruction, Multiply | Transpose | Rearrangement)

    def _needs_home(self, instruction: Instruction) -> bool:
        """A vector that meets no intrinsic is still a matrix if it is subscripted or far too wide."""
        type = matrix_type(instruction)
        if type.lanes > _HUGE_LANES:
            return True
        if not self.policy.treats_vectors_as_matrices:
            return False
        if self.policy.would_flush_denormals(instruction):
            return True
        if isinstance(instruction, Store):
            is_long = type.bits > _LONG_STORE_REGISTERS * self.policy.register_bits
            return is_long and not isinstance(instruction.value, Shuffle)
        if not self.policy.subscripts_in_memory(type):
            return False
        subscripts = [instruction, *(user for user in instruction.users if isinstance(user, Extract))]
        return any(map(ops.has_runtime_index, subscripts))

    def adopt_strays(self) -> None:
        """Make one column of each vector that needs a home, and of what a wide shuffle joins to a matrix."""
        pending = [each for each in self.function.instructions() if self._needs_home(each)]
        visited = 0
        while True:
            for instruction in pending:
                shape = Shape(matrix_type(instruction).lanes, 1)
                if instruction not in self.shapes and self._assign(instruction, shape):
                    self._spread([*self._backward([instruction]), *instruction.users])
            recent = list(islice(reversed(self.shapes), len(self.shapes) - visited))
            visited = len(self.shapes)
            pending = [user for value in recent for user in value.users if isinstance(user, Shuffle)]
            for value in recent:
                if isinstance(value, Shuffle):
                    pending += (each for each in value.operands if isinstance(each, Instruction))
            if not pending:
                return


def subscripted_vectors(function: Function, policy: Policy) -> list[Value]:
    """The vectors that a run-time index reads or makes, and that are better off in memory for it."""
    accesses = (each for each in function.instructions() if ops.has_runtime_index(each))
    vectors = (each if isinstance(each, Insert) else each.operands[0] for each in accesses)
    return [each for each in vectors if policy.subscripts_in_memory(each.type) and not ops.is_uniform(each)]
