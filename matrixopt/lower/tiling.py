"""The tiler: the loop nest that computes a matrix into its home, one tile of vectors at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Value
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.matrix import (
    Cell,
    Mapped,
    Matrix,
    Piece,
    Span,
    Storage,
    flat_cell,
    read_in_batches,
)
from matrixopt.lower.permute import SEGMENT_BITS, power_of_two
from matrixopt.lower.product import DotProducts, Product
from matrixopt.lower.registers import Registers
from matrixopt.lower.view import View, padded_rows

Assign = Callable[[Emitter, Storage, Matrix], object]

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


def product_in(matrix: Matrix) -> Product | None:
    return next((each for each in matrix.walk() if isinstance(each, Product)), None)


def _with_product(matrix: Matrix, change: Callable[[Product], Matrix]) -> Matrix:
    if isinstance(matrix, Mapped):
        return matrix.with_operands([_with_product(operand, change) for operand in matrix.operands])
    return change(matrix) if isinstance(matrix, Product) else matrix


class Tiler:
    def __init__(self, b: Emitter, tiling: Tiling, assign: Assign) -> None:
        self.b = b
        self.tiling = tiling
        self.assign = assign  # for the copies that packing makes

    def run(self, destination: Storage, source: Matrix) -> None:
        rows, columns = source.shape
        block = min(self.tiling.block or columns, columns)
        blocks = cut(columns, block, None)
        across = [run for _, width in blocks for run in self.tiling.columns(width)]
        rows_move, columns_move = self._loops(self.tiling.rows(rows)), self._loops(blocks + across)
        with self.b.scratch_scope():
            source = self._addressable(_with_product(source, self._configure), rows_move, columns_move)
            self._across("block", blocks, destination, source, self._block)

    def _block(self, destination: Storage, source: Matrix) -> None:
        columns = Span(0, source.shape.columns)

        def panel(rows: Span) -> None:
            with self.b.scratch_scope():
                part = source.window(self.b, rows, columns)
                if self.tiling.packs_left:
                    part = _with_product(
                        part, lambda product: replace(product, left=self._pack(product.left))
                    )
                runs = self.tiling.columns(columns.length)
                self._across("cols", runs, destination.window(self.b, rows, columns), part, self._tile)

        self._repeat("rows", self.tiling.rows(source.shape.rows), panel)

    def _tile(self, destination: Storage, source: Matrix) -> None:
        """All of a tile is read before any is written, so it may replace what it was made from."""
        pieces, product = self.tiling.pieces(source.shape), product_in(source)
        if product and self.tiling.regroup:
            sums = Registers.empty(product.shape, product.element)
            sums.write(self.b, pieces, list(product.read(self.b, pieces)))
            source = _with_product(source, lambda _: sums)
            if destination.runs_across:
                destination, source = destination.transposed(), source.transposed()
            pieces = self.tiling.regroup.pieces(source.shape)
        if product:
            vectors = list(source.read(self.b, pieces))
        else:
            vectors = list(read_in_batches(self.b, source, pieces, self.tiling.batch, axis=1))
        destination.write(self.b, pieces, vectors)

    def _across(
        self,
        name: str,
        runs: list[tuple[int, int]],
        destination: Storage,
        source: Matrix,
        body: Callable[[Storage, Matrix], None],
    ) -> None:
        b, rows = self.b, Span(0, source.shape.rows)
        self._repeat(
            name, runs, lambda span: body(destination.window(b, rows, span), source.window(b, rows, span))
        )

    def _loops(self, runs: list[tuple[int, int]]) -> bool:
        return self.tiling.is_looped and any(count > 1 for count, _ in runs)

    def _repeat(self, name: str, runs: list[tuple[int, int]], body: Callable[[Span], None]) -> None:
        start = 0
        for count, size in runs:
            if self._loops([(count, size)]):
                self._loop(name, Span(start, size, None, size, (count - 1) * size), body)
            else:
                for n in range(count):
                    body(Span(start + n * size, size))
            start += count * size

    def _loop(self, name: str, span: Span, body: Callable[[Span], None]) -> None:
        def trip(index: Value, _: list[Value]) -> list[Value]:
            body(span._replace(variable=index))
            return []

        self.b.loop(name, span.last_value // span.step + 1, span.step, [], trip)

    def _configure(self, product: Product) -> Product:
        right = self._pack(product.right) if self.tiling.packs_right else product.right
        kind = DotProducts if self.tiling.uses_dot_products else Product
        return kind(
            product.left, right, product.flags, self.tiling.unroll, self.tiling.ways, self.tiling.batch
        )

    def _addressable(self, matrix: Matrix, rows_move: bool, columns_move: bool) -> Matrix:
        """Move to memory whatever is in registers but would be indexed by a loop."""
        if isinstance(matrix, Product):
            depth_moves = matrix.unroll is not None
            left = self._addressable(matrix.left, rows_move, depth_moves and not self.tiling.packs_left)
            return replace(
                matrix, left=left, right=self._addressable(matrix.right, depth_moves, columns_move)
            )
        if isinstance(matrix, Mapped):
            return matrix.with_operands(
                [self._addressable(each, rows_move, columns_move) for each in matrix.operands]
            )
        return self._pack(matrix) if isinstance(matrix, Registers) and (rows_move or columns_move) else matrix

    def _pack(self, matrix: Matrix) -> View:
        stride = padded_rows(matrix.shape.rows, self.b.target.lanes(matrix.element))
        packed = View.scratch(self.b, matrix.shape, matrix.element, stride)
        self.assign(self.b, packed, matrix)
        return packed
