"""The tiler: the loop nest that computes a matrix into its home, one tile of vectors at a time."""

from collections.abc import Callable
from dataclasses import replace

from matrixopt.ir.values import Value
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.matrix import Copying, Mapped, Matrix, Piece, Span, Storage, read_in_batches
from matrixopt.lower.product import DotProducts, Product, product_in
from matrixopt.lower.registers import Registers
from matrixopt.lower.tiling import Tiling, cut
from matrixopt.lower.view import View, padded_rows

Assign = Callable[[Emitter, Storage, Matrix], object]


def _with_product(matrix: Matrix, change: Callable[[Product], Matrix]) -> Matrix:
    if isinstance(matrix, Mapped):
        return matrix.with_operands([_with_product(operand, change) for operand in matrix.operands])
    return change(matrix) if isinstance(matrix, Product) else matrix


def _with_left(matrix: Matrix, left: Matrix) -> Matrix:
    return _with_product(matrix, lambda product: replace(product, left=left))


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
                self._panel(destination.window(self.b, rows, columns), source.window(self.b, rows, columns))

        self._repeat("rows", self.tiling.rows(source.shape.rows), panel)

    def _panel(self, destination: Storage, source: Matrix) -> None:
        runs, product = self.tiling.columns(source.shape.columns), product_in(source)
        if product and self.tiling.packs_left:
            left = product.left
            if isinstance(left, View) and not left.runs_across and self.tiling.vector.columns == 1:
                # The last tile, which has code of its own anyway, goes first and packs what it reads.
                packed, (count, width) = self._room_for(left), runs.pop()
                runs.append((count - 1, width))
                last = Span(0, source.shape.rows), Span(source.shape.columns - width, width)
                packing = _with_left(source, Copying(left, packed.hidden(self.b)))
                self._tile(destination.window(self.b, *last), packing.window(self.b, *last))
            else:
                packed = self._pack(left)
            source = _with_left(source, packed)
        self._across("cols", runs, destination, source, self._tile)

    def _tile(self, destination: Storage, source: Matrix) -> None:
        """All of a tile is read before any is written, so it may replace what it was made from."""
        pieces, product = self.tiling.pieces(source.shape), product_in(source)
        if product and self.tiling.regroup:
            sums = Registers.empty(product.shape, product.element)
            sums.write(self.b, pieces, list(product.read(self.b, self._to_compute(pieces))))
            source = _with_product(source, lambda _: sums)
            if isinstance(destination, View) and destination.runs_across:
                destination, source = destination.transposed(), source.transposed()
            pieces = self.tiling.regroup.pieces(source.shape)
        if product:
            vectors = list(source.read(self.b, self._to_compute(pieces)))
        else:
            vectors = list(
                read_in_batches(self.b, source, self._to_compute(pieces), self.tiling.batch, axis=1)
            )
        destination.write(self.b, pieces, vectors)

    def _to_compute(self, pieces: list[Piece]) -> list[Piece]:
        """Where exceptions count, a spare lane repeats the work of a real one, and so raises no others."""
        if not self.b.policy.is_strict:
            return pieces
        return [tuple(cell or next(filter(None, piece)) for cell in piece) for piece in pieces]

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
        tiling = self.tiling
        right = self._pack(product.right) if tiling.packs_right else product.right
        kind = DotProducts if tiling.uses_dot_products else Product
        return kind(
            product.left,
            right,
            product.flags,
            tiling.unroll,
            tiling.ways,
            tiling.batch,
            tiling.mixes_broadcasts,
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
        packed = self._room_for(matrix)
        self.assign(self.b, packed, matrix)
        return packed

    def _room_for(self, matrix: Matrix) -> View:
        stride = padded_rows(matrix.shape.rows, self.b.target.lanes(matrix.element))
        return View.scratch(self.b, matrix.shape, matrix.element, stride)
