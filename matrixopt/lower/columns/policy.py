"""The choices that opt makes differently."""

from collections.abc import Sequence
from dataclasses import replace

from matrixopt.ir import ops
from matrixopt.ir.module import Definition
from matrixopt.ir.ops import Multiply
from matrixopt.ir.types import Type
from matrixopt.ir.values import Instruction, Value
from matrixopt.policy import Policy
from matrixopt.target.isa import Target

_MOST_ELEMENTS = 256  # column form unrolls everything, so larger matrices become loops
_TILE_SIZE = 4
_SHAPE_CARRIERS = ops.BINARY | ops.CASTS | {"fneg", "select", "llvm.abs", "llvm.fabs"}


def is_imitated(*values: Value) -> bool:
    """Values this small are lowered to the very instructions that opt gives."""
    return all(each.type.lanes <= _MOST_ELEMENTS for each in values)


def block_lanes(target: Target, element: Type) -> int:
    """The rows of a product that opt computes at a time."""
    return 1 if element.is_float and target.flushes_denormals else max(1, target.column_bits // element.bits)


def is_dot_product(product: Multiply, policy: Policy) -> bool:
    """opt makes it one vector multiply and a reduction."""
    element, target = product.type.element, policy.target
    if element.is_float:
        multiplies_well = not policy.is_strict and not target.flushes_denormals
    else:
        multiplies_well = element.bits <= target.widest_multiply
    is_eligible = product.shape.size == 1 and product.depth > 1 and product.may_reorder
    return is_eligible and multiplies_well and is_imitated(product.left)


class ColumnPolicy(Policy):
    treats_vectors_as_matrices = False
    unrolls_square_tiles = True

    @classmethod
    def usable_target(cls, target: Target, definition: Definition) -> Target:
        """No barriers, and no vectors wider than the function says are legal."""
        return replace(cls.held_to_legal_width(target, definition), has_free_barriers=False)

    @property
    def operation_bits(self) -> int:
        return self.target.column_bits

    def fits_registers(self, type: Type) -> bool:
        return type.lanes <= _MOST_ELEMENTS

    def subscripts_in_memory(self, type: Type) -> bool:
        return type.is_numeric_vector and not self.fits_registers(type)

    def carries_shape(self, instruction: Instruction) -> bool:
        return instruction.opcode in _SHAPE_CARRIERS or not is_imitated(instruction)

    def shape_operands(self, instruction: Instruction) -> Sequence[Value]:
        """opt leaves a select's condition out."""
        is_select = instruction.opcode == "select" and is_imitated(instruction)
        return instruction.operands[1:] if is_select else instruction.operands

    def square_tile_size(self, largest_matrix: int) -> int:
        if self.options.fuse_matrix_tile_size is None and largest_matrix <= _MOST_ELEMENTS:
            return _TILE_SIZE
        return super().square_tile_size(largest_matrix)
