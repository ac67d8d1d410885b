"""A matrix of narrow integers, seen as one of 32-bit elements that each hold several neighbours."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from matrixopt.ir.constants import number, uniform
from matrixopt.ir.types import I32, Shape
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.base import Cell, Cells, Indices, Matrix
from matrixopt.lower.matrix.view import View


def grouped(source: Matrix, group: Shape) -> Matrix:
    """Each element is a `group` of the source's. Where those lie together in memory, it is read as it is."""
    size = group.rows
    if isinstance(source, View) and isinstance(source.stride, int) and group.columns == 1:
        is_whole = source.shape.rows % size == 0 and source.stride % size == 0
        if is_whole and source.origin == (0, 0) and not source.is_flipped:
            return replace(
                source,
                shape=source.shape.tiles(group),
                element=I32,
                stride=source.stride // size,
                readable=source.readable // size,
                real_rows=source.real_rows and source.real_rows // size,
            )
    return Grouped(source, group)


@dataclass(eq=False)
class Grouped(Matrix):
    """Zeros fill the last group, if it is short. No loop may run over that one and others: see `parts`."""

    source: Matrix
    group: Shape  # a piece of a column or of a row

    def __post_init__(self) -> None:
        self.shape, self.element = self.source.shape.tiles(self.group), I32

    @property
    def operands(self) -> list[Matrix]:
        return [self.source]

    def with_operands(self, operands: Sequence[Matrix]) -> "Grouped":
        return Grouped(operands[0], self.group)

    def parts(self) -> list[tuple[Indices, Indices]]:
        """The rows and columns of the full groups, and those of the short ones."""
        down, across = map(_full_and_short, self.source.shape, self.group)
        return [(rows, columns) for rows in down for columns in across]

    def read(self, b: Emitter, wanted: Sequence[Cells]) -> Iterator[Value]:
        members = [tuple(each for cell in cells for each in self._members(cell)) for cells in wanted]
        for cells, narrow, vector in zip(wanted, members, self.source.read(b, members), strict=True):
            is_zero = [bool(cells[n // self.group.size]) and not each for n, each in enumerate(narrow)]
            if any(is_zero):
                mask = [n + len(narrow) if zero else n for n, zero in enumerate(is_zero)]
                yield b.cast(b.shuffle(vector, uniform(vector.type, "0"), mask), I32)
            else:
                yield b.cast(vector, I32)

    def _members(self, cell: Cell | None) -> list[Cell | None]:
        if cell is None:
            return [None] * self.group.size
        (height, span), (rows, columns) = self.group, self.source.shape
        cells = ((cell[0] * height + i, cell[1] * span + j) for j in range(span) for i in range(height))
        return [(i, j) if i < rows and j < columns else None for i, j in cells]

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> Matrix:
        down = _ungrouped(b, rows, self.group.rows, self.source.shape.rows)
        across = _ungrouped(b, columns, self.group.columns, self.source.shape.columns)
        return Grouped(self.source.window(b, down, across), self.group)

    def transposed(self) -> Matrix:
        return Grouped(self.source.transposed(), self.group.transposed)

    def reshaped(self, shape: Shape) -> Matrix | None:
        if shape == self.shape:
            return self
        if self.group.columns > 1 or self.source.shape.rows % self.group.rows:
            return None
        source = self.source.reshaped(Shape(shape.rows * self.group.rows, shape.columns))
        return source and Grouped(source, self.group)

    def signature(self) -> Hashable:
        return self.group, self.source.signature()


def _full_and_short(extent: int, size: int) -> list[Indices]:
    full, rest = divmod(extent, size)
    return [each for each in (Indices(0, full), Indices(full, min(rest, 1))) if each.length]


def _ungrouped(b: Emitter, groups: Indices, size: int, extent: int) -> Indices:
    """The rows or columns of the source that these groups hold."""
    start, length, counter, step, last_count = groups
    assert counter is None or (start + last_count + length) * size <= extent
    if counter is not None and size > 1:
        counter = b.binary("mul", counter, number(counter.type, size), "nsw")
    return Indices(
        start * size, min(length * size, extent - start * size), counter, step * size, last_count * size
    )
