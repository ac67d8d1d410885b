"""One way to cut a matrix into tiles, and each tile into vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matrixopt.ir.types import Shape
from matrixopt.lower.matrix.base import Cell, Cells, flat_cell
from matrixopt.lower.matrix.permute import power_of_two

_MOST_BALANCED_TILES = 8  # with more, one short tile costs less than the code for a second size


class Repeat(NamedTuple):
    """`times` tiles in a row, each of `size` rows or columns."""

    times: int
    size: int


@dataclass(frozen=True)
class Tiling:
    """From the outside in: blocks of columns, tiles down, tiles across, then the tile's vectors."""

    tile: Shape
    vector: Shape  # the rows and columns that one vector holds
    block: int | None = None
    is_looped: bool = True  # otherwise the tiles are unrolled
    is_flat: bool = False  # vectors take consecutive lanes of the tile, wherever its columns end
    is_balanced: bool = True  # tiles shrink to share the matrix evenly
    whole_remainder: int | None = None  # a longer ragged strip is cut into powers of two
    batch: int | None = None  # columns, or steps of k, whose scattered elements are gathered together
    # The rest is for the product, if the matrix has one.
    unroll: int | None = None  # steps of k in one trip of its loop; None for no loop
    ways: int = 1  # partial sums that take turns, to hide latency: only where the order is free
    uses_dot_products: bool = False
    mixes_broadcasts: bool = False  # some are loads and some are shuffles
    packs_left: bool = False  # each panel of rows is first copied to aligned, padded scratch
    packs_right: bool = False
    depth_block: int | None = None  # the most steps of k in one packed panel
    regroup: "Tiling | None" = None  # cut the sums this way, as memory runs, for what follows the product

    def down(self, rows: int) -> list[Repeat]:
        if self.is_balanced:
            return cut_evenly(rows, self.tile.rows, self.vector.rows)
        return cut(rows, self.tile.rows)

    def across(self, columns: int) -> list[Repeat]:
        if self.is_balanced:
            return cut_evenly(columns, self.tile.columns, self.vector.columns)
        return cut(columns, self.tile.columns)

    def vectors_of(self, tile: Shape) -> list[Cells]:
        """The cells of each vector of a tile of this shape."""
        if self.is_flat:
            chunks = row_blocks(tile.size, self.vector.rows, self.whole_remainder)
            return [_padded([flat_cell(tile, lane) for lane in chunk]) for chunk in chunks]
        return self._strips_of(tile) if self.vector.columns == 1 else self._blocks_of(tile)

    def _strips_of(self, tile: Shape) -> list[Cells]:
        """Each vector holds some rows of one column."""
        strips = list(row_blocks(tile.rows, self.vector.rows, self.whole_remainder))
        # Given strips of two widths, LLVM makes the wide broadcast from the narrow one, with a shuffle.
        width = len(strips[0]) if self.whole_remainder is None else 1
        return [_padded([(i, j) for i in rows], width) for j in range(tile.columns) for rows in strips]

    def _blocks_of(self, tile: Shape) -> list[Cells]:
        """Each vector holds the same rows of several columns."""
        height, span = self.vector
        width = height * min(span, tile.columns) if tile.rows > height else 1
        vectors = []
        for left in range(0, tile.columns, span):
            columns = range(left, min(left + span, tile.columns))
            for top in range(0, tile.rows, height):
                rows = range(top, top + height)
                cells = [(i, j) if i < tile.rows else None for j in columns for i in rows]
                vectors.append(_padded(cells, width))
        return vectors


class Layout(NamedTuple):
    """Which cells share a vector, in a matrix that lives in registers."""

    vector: Shape
    is_transposed: bool = False  # `vector` is that of the transpose
    is_flat: bool = False

    def cells(self, shape: Shape) -> list[Cells]:
        if not self.is_transposed:
            return Tiling(shape, self.vector, is_flat=self.is_flat).vectors_of(shape)
        flipped = Layout(self.vector).cells(shape.transposed)
        return [tuple(cell and (cell[1], cell[0]) for cell in cells) for cells in flipped]


def _padded(cells: Sequence[Cell | None], least_width: int = 1) -> Cells:
    padding = power_of_two(max(len(cells), least_width)) - len(cells)
    return (*cells, *[None] * padding)


def row_blocks(rows: int, width: int, whole_remainder: int | None) -> Iterator[range]:
    """Blocks of `width` rows. A remainder longer than `whole_remainder` is cut by halving the width."""
    start = 0
    while start < rows:
        remainder = rows - start
        if remainder < width and (whole_remainder is None or remainder <= whole_remainder):
            width = remainder
        while width > remainder:
            width //= 2
        yield range(start, start + width)
        start += width


def cut(extent: int, size: int) -> list[Repeat]:
    """Tiles of this size, and then a shorter one for what is left."""
    return _without_empty([Repeat(extent // size, size), Repeat(1, extent % size)])


def cut_evenly(extent: int, size: int, unit: int) -> list[Repeat]:
    """As few tiles as `cut` gives, whose sizes are multiples of the unit and differ by at most one of it.

    The very last is shorter if the unit does not divide the extent.
    """
    tiles = -(-extent // size)
    if tiles > _MOST_BALANCED_TILES:
        return cut(extent, size)
    units, larger_tiles = divmod(-(-extent // unit), tiles)
    *repeats, last = _without_empty(
        [Repeat(tiles - larger_tiles, units * unit), Repeat(larger_tiles, (units + 1) * unit)]
    )
    if excess := -extent % unit:
        return _without_empty([*repeats, Repeat(last.times - 1, last.size), Repeat(1, last.size - excess)])
    return [*repeats, last]


def _without_empty(repeats: list[Repeat]) -> list[Repeat]:
    return [each for each in repeats if each.times and each.size]
