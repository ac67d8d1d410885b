"""The one interface to a matrix, wherever it lives and whether or not it has been computed yet."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from matrixopt.ir.constants import lane_mask, uniform
from matrixopt.ir.ops import INTEGER_DIVISIONS, Operation
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Value
from matrixopt.lower.emitter import Emitter

Cell = tuple[int, int]  # row, column
Piece = tuple[Cell | None, ...]  # what each lane of one vector holds; None is padding, with any value


class Span(NamedTuple):
    """`length` rows or columns from `start`, plus a loop's index if there is one."""

    start: int
    length: int
    variable: Value | None = None
    step: int = 0
    last_value: int = 0


class Matrix(ABC):
    shape: Shape
    element: Type

    @abstractmethod
    def read(self, b: Emitter, pieces: Sequence[Piece]) -> Iterator[Value]:
        """One vector for each piece. Code is emitted as the vectors are asked for."""

    @abstractmethod
    def window(self, b: Emitter, rows: Span, columns: Span) -> "Matrix": ...

    @abstractmethod
    def transposed(self) -> "Matrix": ...

    @abstractmethod
    def reshaped(self, shape: Shape) -> "Matrix | None":
        """The same flat lanes cut another way, where that costs nothing."""

    @abstractmethod
    def signature(self) -> Hashable:
        """Equal for matrices that cost the same to read and write."""

    @property
    def operands(self) -> Sequence["Matrix"]:
        return ()

    @property
    def runs_across(self) -> bool:
        """Its vectors run along the rows, so reading columns means transposing."""
        return any(operand.runs_across for operand in self.operands)

    def walk(self) -> Iterator["Matrix"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()


class Storage(Matrix):
    """One of the two homes."""

    @abstractmethod
    def write(self, b: Emitter, pieces: Sequence[Piece], vectors: Sequence[Value]) -> None: ...

    @abstractmethod
    def window(self, b: Emitter, rows: Span, columns: Span) -> "Storage": ...

    @abstractmethod
    def transposed(self) -> "Storage": ...

    @abstractmethod
    def reshaped(self, shape: Shape) -> "Storage | None": ...


@dataclass(eq=False)
class Uniform(Matrix):
    """Every element is the same scalar."""

    shape: Shape
    element: Type
    scalar: Value

    def read(self, b: Emitter, pieces: Sequence[Piece]) -> Iterator[Value]:
        splats: dict[int, Value] = {}
        for width in map(len, pieces):
            if width not in splats:
                splats[width] = b.splat(self.scalar, width)
            yield splats[width]

    def window(self, b: Emitter, rows: Span, columns: Span) -> Matrix:
        return self.reshaped(Shape(rows.length, columns.length))

    def transposed(self) -> Matrix:
        return self.reshaped(self.shape.transposed)

    def reshaped(self, shape: Shape) -> Matrix:
        return replace(self, shape=shape)

    def signature(self) -> Hashable:
        return self.shape, self.element


class Mapped(Matrix):
    """An element-wise operation, done to each vector as it is read."""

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

    def read(self, b: Emitter, pieces: Sequence[Piece]) -> Iterator[Value]:
        readers = [each.read(b, pieces) if isinstance(each, Matrix) else each for each in self.arguments]
        for piece in pieces:
            values = [each if isinstance(each, Value) else next(each) for each in readers]
            if self.operation.opcode in INTEGER_DIVISIONS and None in piece:
                is_real = lane_mask([cell is not None for cell in piece])
                values[1] = b.select(is_real, values[1], uniform(values[1].type, "1"))
            yield b.apply(self.operation, *values)

    def window(self, b: Emitter, rows: Span, columns: Span) -> Matrix:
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

    def __init__(self, source: Matrix, copy: Storage) -> None:
        self.source, self.copy = source, copy
        self.shape, self.element = source.shape, source.element

    def read(self, b: Emitter, pieces: Sequence[Piece]) -> Iterator[Value]:
        for piece, vector in zip(pieces, self.source.read(b, pieces), strict=True):
            self.copy.write(b, [piece], [vector])
            yield vector

    def window(self, b: Emitter, rows: Span, columns: Span) -> Matrix:
        return Copying(self.source.window(b, rows, columns), self.copy.window(b, rows, columns))

    def transposed(self) -> Matrix:
        return Copying(self.source.transposed(), self.copy.transposed())

    def reshaped(self, shape: Shape) -> Matrix | None:
        return None

    def signature(self) -> Hashable:
        return self.source.signature(), self.copy.signature()


def read_in_batches(
    b: Emitter, matrix: Matrix, pieces: Sequence[Piece], batch: int | None, axis: int
) -> Iterator[Value]:
    """Read together the pieces that start in the same few rows (axis 0) or columns (axis 1).

    Small batches gather with narrow loads, which can be joined on their way in and hold few registers.
    """
    for _, group in groupby(pieces, lambda piece: batch and next(filter(None, piece))[axis] // batch):
        yield from matrix.read(b, list(group))


def flat_cell(shape: Shape, lane: int) -> Cell:
    return lane % shape.rows, lane // shape.rows
