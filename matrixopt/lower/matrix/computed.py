"""Matrices that live nowhere: each vector is made as it is read."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from matrixopt.ir.constants import lane_mask, uniform
from matrixopt.ir.ops import INTEGER_DIVISIONS, Operation
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.base import Cells, Destination, Indices, Matrix


@dataclass(eq=False)
class Uniform(Matrix):
    """Every element is the same scalar."""

    shape: Shape
    element: Type
    scalar: Value

    def read(self, b: Emitter, wanted: Sequence[Cells]) -> Iterator[Value]:
        splats: dict[int, Value] = {}
        for width in map(len, wanted):
            if width not in splats:
                splats[width] = b.splat(self.scalar, width)
            yield splats[width]

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> Matrix:
        return self.reshaped(Shape(rows.length, columns.length))

    def transposed(self) -> Matrix:
        return self.reshaped(self.shape.transposed)

    def reshaped(self, shape: Shape) -> Matrix:
        return replace(self, shape=shape)

    def signature(self) -> Hashable:
        return self.shape, self.element


class Spread(Matrix):
    """One column or one row, repeated to fill a shape."""

    def __init__(self, source: Matrix, shape: Shape) -> None:
        self.source, self.shape, self.element = source, shape, source.element

    @property
    def operands(self) -> list[Matrix]:
        return [self.source]

    @property
    def is_row_major(self) -> bool:
        return False

    def with_operands(self, operands: Sequence[Matrix]) -> "Spread":
        return Spread(operands[0], self.shape)

    def read(self, b: Emitter, wanted: Sequence[Cells]) -> Iterator[Value]:
        rows, columns = self.source.shape
        in_source = [tuple(cell and (cell[0] % rows, cell[1] % columns) for cell in each) for each in wanted]
        distinct = list(dict.fromkeys(in_source))
        vectors = dict(zip(distinct, self.source.read(b, distinct), strict=True))
        yield from (vectors[cells] for cells in in_source)

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> Matrix:
        down = rows if self.source.shape.rows > 1 else Indices(0, 1)
        across = columns if self.source.shape.columns > 1 else Indices(0, 1)
        return Spread(self.source.window(b, down, across), Shape(rows.length, columns.length))

    def transposed(self) -> Matrix:
        return Spread(self.source.transposed(), self.shape.transposed)

    def reshaped(self, shape: Shape) -> Matrix | None:
        return self if shape == self.shape else None

    def signature(self) -> Hashable:
        return self.shape, self.source.signature()


class Mapped(Matrix):
    """An element-wise operation on matrices and scalars."""

    def __init__(self, operation: Operation, arguments: Sequence[Matrix | Value]) -> None:
        self.operation = operation
        self.arguments = arguments
        self.shape = self.operands[0].shape
        self.element = operation.element

    @property
    def operands(self) -> list[Matrix]:
        return [argument for argument in self.arguments if isinstance(argument, Matrix)]

    def with_operands(self, operands: Sequence[Matrix]) -> "Mapped":
        new = iter(operands)
        return Mapped(
            self.operation, [next(new) if isinstance(old, Matrix) else old for old in self.arguments]
        )

    def read(self, b: Emitter, wanted: Sequence[Cells]) -> Iterator[Value]:
        readers = [each.read(b, wanted) if isinstance(each, Matrix) else each for each in self.arguments]
        for cells in wanted:
            values = [each if isinstance(each, Value) else next(each) for each in readers]
            if self.operation.opcode in INTEGER_DIVISIONS and None in cells:  # padding must not trap
                is_real = lane_mask([cell is not None for cell in cells])
                values[1] = b.select(is_real, values[1], uniform(values[1].type, "1"))
            yield b.apply(self.operation, *values)

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> Matrix:
        return self.with_operands([operand.window(b, rows, columns) for operand in self.operands])

    def transposed(self) -> Matrix:
        return self.with_operands([operand.transposed() for operand in self.operands])

    def reshaped(self, shape: Shape) -> Matrix | None:
        operands = [each for operand in self.operands if (each := operand.reshaped(shape))]
        return self.with_operands(operands) if len(operands) == len(self.operands) else None

    def signature(self) -> Hashable:
        return self.operation.opcode, self.element, *(operand.signature() for operand in self.operands)


class Copying(Matrix):
    """Whatever is read of the source is also written to the copy."""

    def __init__(self, source: Matrix, copy: Destination) -> None:
        self.source, self.copy = source, copy
        self.shape, self.element = source.shape, source.element

    def read(self, b: Emitter, wanted: Sequence[Cells]) -> Iterator[Value]:
        for cells, vector in zip(wanted, self.source.read(b, wanted), strict=True):
            self.copy.write(b, [cells], [vector])
            yield vector

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> Matrix:
        return Copying(self.source.window(b, rows, columns), self.copy.window(b, rows, columns))

    def transposed(self) -> Matrix:
        return Copying(self.source.transposed(), self.copy.transposed())

    def reshaped(self, shape: Shape) -> Matrix | None:
        return None

    def signature(self) -> Hashable:
        return self.source.signature(), self.copy.signature()
