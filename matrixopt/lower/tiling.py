"""One way to cut a matrix into tiles, and each tile into vectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from matrixopt.ir.types import Shape, Type
from matrixopt.lower.matrix import (
    Cell,
    Piece,
    flat_cell,
)
from matrixopt.lower.permute import SEGMENT_BITS, power_of_two

_MOST_BALANCED_TILES = 8  # with more, one short tile costs less than the code for a second size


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
    unroll: int | None = None
    ways: int = 1
    uses_dot_products: bool = False
    mixes_broadcasts: bool = False  # some are loads and some are shuffles
    packs_left: bool = False  # each panel of rows is first copied to aligned, padded scratch
    packs_right: bool = False
    regroup: "Tiling | None" = None  # cut the sums this way, as memory runs, for what follows the product

    def rows(self, extent: int) -> list[tuple[int, int]]:
        return cut(extent, self.tile.rows, self.vector.rows if self.is_balanced else None)

    def columns(self, extent: int) -> list[tuple[int, int]]:
        return cut(extent, self.tile.columns, self.vector.columns if self.is_balanced else None)

    def pieces(self, tile: Shape) -> list[Piece]:
        strip, span = self.vector
        if self.is_flat:
            chunks = row_blocks(tile.size, strip, self._stays_whole)
            return [_piece([flat_cell(tile, lane) for lane in chunk]) for chunk in chunks]
        if span == 1:
            strips = list(row_blocks(tile.rows, strip, self._stays_whole))
            # Given strips of two widths, LLVM makes the wide broadcast from the narrow one, with a shuffle.
            width = len(strips[0]) if self.whole_remainder is None else 1
            return [_piece([(i, j) for i in rows], width) for j in range(tile.columns) for rows in strips]
        width = strip * min(span, tile.columns) if tile.rows > strip else 1
        return [
            _piece(
                [(i, j) if i < tile.rows else None for j in columns for i in range(top, top + strip)], width
            )
            for columns in (range(tile.columns)[at : at + span] for at in range(0, tile.columns, span))
            for top in range(0, tile.rows, strip)
        ]

    def _stays_whole(self, rows: int) -> bool:
        return self.whole_remainder is None or rows <= self.whole_remainder


def _piece(cells: list[Cell | None], least_width: int = 1) -> Piece:
    return (*cells, *[None] * (power_of_two(max(len(cells), least_width)) - len(cells)))


def vector_shapes(shape: Shape, lanes: int, element: Type) -> list[Shape]:
    """One strip of a column, or several whole columns where rows are few."""
    shapes, width = [Shape(lanes, 1)], lanes
    while width * element.bits >= SEGMENT_BITS and width >= 2 * shape.rows and shape.columns > 1:
        strips = dict.fromkeys([shape.rows, power_of_two(shape.rows)])
        shapes += (Shape(rows, min(width // rows, shape.columns)) for rows in strips if width >= 2 * rows)
        width //= 2
    return list(dict.fromkeys(shapes))


def row_blocks(rows: int, width: int, stays_whole: Callable[[int], bool]) -> Iterator[range]:
    """Blocks of `width` rows. The remainder is one block if it may be; else the width halves to fit."""
    start = 0
    while start < rows:
        if start + width > rows and stays_whole(rows - start):
            width = rows - start
        while start + width > rows:
            width //= 2
        yield range(start, start + width)
        start += width


def cut(extent: int, size: int, unit: int | None) -> list[tuple[int, int]]:
    """How many tiles there are of each size, in order. Given a unit, sizes differ by at most one of it."""
    count = -(-extent // size)
    if unit is None or count > _MOST_BALANCED_TILES:
        runs = [(extent // size, size), (1, extent % size)]
    else:
        units, larger = divmod(-(-extent // unit), count)
        runs = [(count - larger, units * unit), (larger, (units + 1) * unit)][: 1 + bool(larger)]
        if excess := -extent % unit:
            runs[-1:] = [(runs[-1][0] - 1, runs[-1][1]), (1, runs[-1][1] - excess)]
    return [(count, size) for count, size in runs if count and size]
