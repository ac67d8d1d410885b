"""The interfaces to a matrix, wherever it lives and whether or not it has been computed yet."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter

Cell = tuple[int, int]  # row, column
Cells = tuple[Cell | None, ...]  # what each lane of one vector holds; None is padding, with any value


class Indices(NamedTuple):
    """`length` consecutive rows or columns from `start`, plus a loop's counter if there is one."""

    start: int
    length: int
    counter: Value | None = None
    step: int = 0  # of the counter
    last_count: int = 0


class Matrix(ABC):
    shape: Shape
    element: Type

    @abstractmethod
    def read(self, b: Emitter, wanted: Sequence[Cells]) -> Iterator[Value]:
        """One vector for each entry of `wanted`. Code is emitted as the vectors are asked for."""

    @abstractmethod
    def window(self, b: Emitter, rows: Indices, columns: Indices) -> "Matrix":
        """The submatrix of these rows and columns."""

    @abstractmethod
    def transposed(self) -> "Matrix": ...

    @abstractmethod
    def reshaped(self, shape: Shape) -> "Matrix | None":
        """The same flat lanes in another shape, or None if that would take code."""

    @abstractmethod
    def signature(self) -> Hashable:
        """A key that is equal for matrices that cost the same to read."""

    @property
    def operands(self) -> Sequence["Matrix"]:
        return ()

    def with_operands(self, operands: Sequence["Matrix"]) -> "Matrix":
        """The same computation on other matrices."""
        return self

    @property
    def is_row_major(self) -> bool:
        """Its vectors run along the rows, so reading columns means transposing."""
        return any(operand.is_row_major for operand in self.operands)

    def walk(self) -> Iterator["Matrix"]:
        """This matrix and all that it is computed from."""
        yield self
        for operand in self.operands:
            yield from operand.walk()


class Destination(ABC):
    """Where a computed matrix goes. The methods mirror those of `Matrix`."""

    shape: Shape
    element: Type

    @abstractmethod
    def write(self, b: Emitter, cells: Sequence[Cells], vectors: Sequence[Value]) -> None: ...

    @abstractmethod
    def window(self, b: Emitter, rows: Indices, columns: Indices) -> "Destination": ...

    @abstractmethod
    def transposed(self) -> "Destination": ...

    @abstractmethod
    def reshaped(self, shape: Shape) -> "Destination | None": ...

    @abstractmethod
    def signature(self) -> Hashable: ...

    @property
    def is_row_major(self) -> bool:
        return False


def first_cell(cells: Cells) -> Cell:
    """That of the first lane that is not padding."""
    return next(filter(None, cells))


def flat_cell(shape: Shape, lane: int) -> Cell:
    """The cell that this lane of the flat vector holds."""
    return lane % shape.rows, lane // shape.rows


def whole_columns(shape: Shape) -> list[Cells]:
    return [tuple((i, j) for i in range(shape.rows)) for j in range(shape.columns)]


def read_in_batches(
    b: Emitter, matrix: Matrix, wanted: Sequence[Cells], batch: int | None, axis: int
) -> Iterator[Value]:
    """Read together the vectors that start in the same `batch` rows (axis 0) or columns (axis 1).

    Small batches gather with narrow loads, which can be joined on their way in and hold few registers.
    """
    if batch is None:
        yield from matrix.read(b, wanted)
        return
    for _, group in groupby(wanted, lambda cells: first_cell(cells)[axis] // batch):
        yield from matrix.read(b, list(group))
