"""The walk over a function, with small matrices cut into columns as opt cuts them."""

from dataclasses import replace

from matrixopt.analysis.shapes import matrix_type
from matrixopt.ir.ops import Elementwise, Load, Multiply, Phi, Store, Transpose
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Instruction, Value
from matrixopt.lower.columns import instructions
from matrixopt.lower.columns.policy import is_dot_product, is_imitated
from matrixopt.lower.function import Lowered, Lowering, Outcome
from matrixopt.lower.kernel.expression import Expression
from matrixopt.lower.matrix.base import Cells, whole_columns
from matrixopt.lower.matrix.registers import Registers
from matrixopt.lower.operands import Operands


class _ColumnOperands(Operands):
    def columns(self, value: Value, shape: Shape) -> list[Value]:
        """A value that was not cut this way is flattened and then split, at each use."""
        if self.shapes.get(value) == shape or not is_imitated(value):
            return super().columns(value, shape)
        return instructions.split(self.b, self.flatten(value) if value in self.lowered else value, shape)

    def phi_cells(self, phi: Phi) -> list[Cells]:
        return whole_columns(self.shapes[phi])

    def cut_for_phi(self, value: Value, phi: Phi) -> list[Value]:
        return self.columns(value, self.shapes[phi])

    def flat_layout(self, shape: Shape, type: Type) -> list[Cells]:
        return (
            whole_columns(shape) if self.b.policy.fits_registers(type) else super().flat_layout(shape, type)
        )


class ColumnLowering(Lowering):
    operands_class = _ColumnOperands

    def run(self) -> dict[Instruction, Outcome]:
        """opt estimates no cycles, and counts two operations for each element of a transpose."""
        outcomes = super().run()
        for instruction, outcome in outcomes.items():
            if isinstance(instruction, Transpose) and instruction not in self.homes.deferred:
                outcome.executed["arithmetic"] += 2 * instruction.shape.size
        return {instruction: replace(outcome, cycles=0) for instruction, outcome in outcomes.items()}

    def lay_out_cycle(self, phi: Phi) -> None:
        """Every layout is columns."""

    def reads_element(self, instruction: Instruction) -> bool:
        """opt takes a subscript from the flat vector."""
        return super().reads_element(instruction) and self.is_in_memory(instruction.operands[0])

    def lower(self, instruction: Instruction, shape: Shape) -> Lowered:
        if self._is_imitated(instruction):
            match instruction:
                case Load() | Store():
                    return self.access_by_columns(instruction, shape)
                case Transpose(source):
                    columns = self.operands.columns(source, instruction.source_shape)
                    return self.settle(instruction, instructions.transpose(self.b, columns))
                case Multiply():
                    return self.settle(instruction, self._multiply(instruction))
                case Elementwise():
                    return self.settle(instruction, self._apply(instruction, shape))
        return super().lower(instruction, shape)

    def _is_imitated(self, instruction: Instruction) -> bool:
        deferred = self.homes.deferred
        if isinstance(instruction, Load | Store) and matrix_type(instruction).is_bit_packed:
            return False
        has_fused_work = any(
            isinstance(each, Multiply | Elementwise) for each in deferred.intersection(instruction.operands)
        )
        return (
            instruction not in deferred
            and not has_fused_work
            and is_imitated(instruction, *instruction.operands)
        )

    def expression(self, instruction: Instruction, shape: Shape) -> Expression:
        """A transpose that is folded into a product is cut into columns where it stands."""
        if isinstance(instruction, Transpose) and is_imitated(instruction):
            return Expression(self._in_columns(instruction.source, instruction.source_shape).transposed())
        return super().expression(instruction, shape)

    def _in_columns(self, value: Value, shape: Shape) -> Registers:
        return Registers.of_vectors(shape, self.operands.columns(value, shape))

    def _multiply(self, product: Multiply) -> list[Value]:
        flags = self.policy.float_flags(product.type, product.flags)
        if is_dot_product(product, self.policy):
            row = product.left
            while isinstance(row, Transpose) and row.shape.is_vector:
                row = row.source
            factors = self.operands.flat(row), self.operands.flat(product.right)
            return instructions.dot_product(self.b, *factors, flags)
        left_shape, right_shape = product.operand_shapes
        if self.policy.is_row_major:  # split them in the order that the user wrote
            right, left = self._factor(product.right, right_shape), self._factor(product.left, left_shape)
        else:
            left, right = self._factor(product.left, left_shape), self._factor(product.right, right_shape)
        return instructions.multiply(self.b, left, right, flags)

    def _factor(self, value: Value, shape: Shape) -> Registers:
        folded = self.operands.matrix(value, shape) if value in self.homes.deferred else None
        return folded if isinstance(folded, Registers) else self._in_columns(value, shape)

    def _apply(self, instruction: Elementwise, shape: Shape) -> list[Value]:
        operands = instruction.operands
        order = [1, 2, 0] if instruction.opcode == "select" else range(len(operands))  # the condition last
        split = {n: self.operands.columns(operands[n], shape) for n in order if operands[n].type.lanes}
        arguments = [split.get(n, each) for n, each in enumerate(operands)]
        return instructions.apply(self.b, self.operation(instruction), arguments)
