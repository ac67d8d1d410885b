"""The loop nest that computes an expression into its destination, one tile of vectors at a time.

It goes over blocks of columns, whose part of the right factor stays in cache; within each over panels of
rows, whose part of the left factor may be packed; and within each of those over the tiles.

A long k is cut into blocks too, so that a packed panel stays in cache. The sums of one block go to memory and
start the next, so their order is unchanged. If they can wait in the destination, the loop over k stands
outside the panels, as in BLIS, and also keeps the right factor's part small. Otherwise it stands inside
each panel, whose sums wait in scratch.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.kernel.expression import Expression, ProductResult
from matrixopt.lower.kernel.product import Product, multiply_tile
from matrixopt.lower.kernel.tiling import Repeat, Tiling, cut
from matrixopt.lower.matrix.base import Cells, Destination, Indices, Matrix, first_cell, read_in_batches
from matrixopt.lower.matrix.computed import Copying
from matrixopt.lower.matrix.registers import Registers
from matrixopt.lower.matrix.view import View, padded_rows

Assign = Callable[[Emitter, Destination, Expression], object]
_Body = Callable[[Destination, Expression], None]


class LoopNest:
    def __init__(self, b: Emitter, tiling: Tiling, assign: Assign) -> None:
        """`assign` makes the copies that packing needs."""
        self.b = b
        self.tiling = tiling
        self.assign = assign

    def run(self, destination: Destination, source: Expression) -> None:
        rows, columns = source.shape
        blocks = cut(columns, min(self.tiling.block or columns, columns))
        tiles_across = [each for block in blocks for each in self.tiling.across(block.size)]
        with self.b.scratch_scope():
            source = self._prepared(
                source,
                rows_move=self._has_loop(self.tiling.down(rows)),
                columns_move=self._has_loop(blocks + tiles_across),
            )
            self._across("block", blocks, destination, source, self._block)

    def _block(self, destination: Destination, source: Expression) -> None:
        if self.tiling.depth_block is None:
            self._down(destination, source, self._panel)
        elif isinstance(destination, View) and self._can_hold_sums(destination, source):
            self._by_depth(destination, destination, source, partial(self._down, body=self._panel))
        else:
            self._down(destination, source, self._deep_panel)

    def _can_hold_sums(self, destination: View, source: Expression) -> bool:
        """Nothing follows the product, so nothing can read what the sums overwrite."""
        if self.tiling.regroup or destination.is_row_major or destination.nontemporal:
            return False
        return isinstance(source.starting_from_addend().epilogue, ProductResult)

    def _down(self, destination: Destination, source: Expression, body: _Body) -> None:
        b, columns = self.b, Indices(0, source.shape.columns)

        def panel(rows: Indices) -> None:
            with b.scratch_scope():
                body(destination.window(b, rows, columns), source.window(b, rows, columns))

        self._repeat("rows", self.tiling.down(source.shape.rows), panel)

    def _deep_panel(self, destination: Destination, source: Expression) -> None:
        assert source.product is not None
        sums = self._room_for(ProductResult(source.shape, source.product.element)).hidden(self.b)
        self._by_depth(destination, sums, source, self._panel)

    def _by_depth(self, destination: Destination, sums: View, source: Expression, body: _Body) -> None:
        """The first block of k starts the sums, and the last goes on to the epilogue."""
        b, source = self.b, source if self.tiling.regroup else source.starting_from_addend()
        product, size = source.product, self.tiling.depth_block
        assert product is not None and size is not None

        def add(depth: Indices, start: Matrix | None = sums) -> None:
            with b.scratch_scope():
                body(sums, Expression.of_product(replace(product.over(b, depth), start=start)))

        done = (product.depth - 1) // size * size
        add(Indices(0, size), product.start)
        if done > size:
            self._loop("depth", size, Repeat(done // size - 1, size), add)
        last = replace(product.over(b, Indices(done, product.depth - done)), start=sums)
        body(destination, source.with_product(last))

    def _panel(self, destination: Destination, source: Expression) -> None:
        tiles, product = self.tiling.across(source.shape.columns), source.product
        if product and self.tiling.packs_left:
            left = product.left
            if isinstance(left, View) and not left.is_row_major and self.tiling.vector.columns == 1:
                # The last tile, which has code of its own anyway, goes first and packs what it reads.
                packed, last = self._room_for(left), tiles.pop()
                tiles.append(Repeat(last.times - 1, last.size))
                packing = source.with_product(product.with_left(Copying(left, packed.hidden(self.b))))
                window = Indices(0, source.shape.rows), Indices(source.shape.columns - last.size, last.size)
                self._tile(destination.window(self.b, *window), packing.window(self.b, *window))
            else:
                packed = self._pack(left)
            source = source.with_product(product.with_left(packed))
        self._across("cols", tiles, destination, source, self._tile)

    def _tile(self, destination: Destination, source: Expression) -> None:
        """All of a tile is read before any is written, so it may replace what it was made from."""
        b, tiling = self.b, self.tiling
        cells = tiling.vectors_of(source.shape)
        if source.product and self._gains_by_addend(source.product, len(cells)):
            source = source.starting_from_addend()
        product = source.product
        if product is None:
            vectors = read_in_batches(b, source.matrix, self._computed(cells), tiling.batch, axis=1)
        elif tiling.regroup is None:
            result = ProductResult(product.shape, product.element, self._multiply(product, cells))
            vectors = source.epilogue_on(result).read(b, self._computed(cells))
        else:
            sums = Registers.of_cells(b, product.shape, cells, list(self._multiply(product, cells)))
            epilogue = source.epilogue_on(sums)
            if destination.is_row_major:
                destination, epilogue = destination.transposed(), epilogue.transposed()
            cells = tiling.regroup.vectors_of(epilogue.shape)
            vectors = epilogue.read(b, self._computed(cells))
        destination.write(b, cells, list(vectors))

    def _gains_by_addend(self, product: Product, sums: int) -> bool:
        """Starting from C saves an addition, but with few sums a repeated C += A·B would wait on all of k."""
        if self.tiling.regroup or self.tiling.uses_dot_products:
            return False
        costs = self.b.target.costs
        return not product.step.is_slow_to_add or sums >= costs.arithmetic_ports * costs.latency

    def _multiply(self, product: Product, cells: list[Cells]) -> Iterator[Value]:
        yield from multiply_tile(self.b, product, self.tiling, self._computed(cells))

    def _computed(self, vectors: list[Cells]) -> list[Cells]:
        """Where exceptions count, a spare lane repeats the work of a real one, and so raises no others."""
        if not self.b.policy.is_strict:
            return vectors
        return [tuple(cell or first_cell(cells) for cell in cells) for cells in vectors]

    def _across(
        self, name: str, repeats: list[Repeat], destination: Destination, source: Expression, body: _Body
    ) -> None:
        b, rows = self.b, Indices(0, source.shape.rows)

        def windowed(columns: Indices) -> None:
            body(destination.window(b, rows, columns), source.window(b, rows, columns))

        self._repeat(name, repeats, windowed)

    def _has_loop(self, repeats: list[Repeat]) -> bool:
        return self.tiling.is_looped and any(each.times > 1 for each in repeats)

    def _repeat(self, name: str, repeats: list[Repeat], body: Callable[[Indices], None]) -> None:
        start = 0
        for repeat in repeats:
            if self._has_loop([repeat]):
                self._loop(name, start, repeat, body)
            else:
                for n in range(repeat.times):
                    body(Indices(start + n * repeat.size, repeat.size))
            start += repeat.times * repeat.size

    def _loop(self, name: str, start: int, repeat: Repeat, body: Callable[[Indices], None]) -> None:
        times, size = repeat

        def trip(counter: Value, _: list[Value]) -> list[Value]:
            body(Indices(start, size, counter, size, (times - 1) * size))
            return []

        self.b.loop(name, times, size, [], trip)

    def _prepared(self, source: Expression, rows_move: bool, columns_move: bool) -> Expression:
        """With its right factor packed if the tiling says so, and no registers that a loop would index."""
        product, tiling = source.product, self.tiling
        if product is not None:
            right = self._pack(product.right) if tiling.packs_right else product.right
            is_blocked = tiling.depth_block is not None
            depth_moves = is_blocked or tiling.unroll is not None
            left_moves = rows_move or is_blocked or (depth_moves and not tiling.packs_left)
            left = self._indexable(product.left, left_moves)
            product = replace(product, left=left, right=self._indexable(right, depth_moves or columns_move))
        return Expression(self._indexable(source.epilogue, rows_move or columns_move), product)

    def _indexable(self, matrix: Matrix, is_indexed: bool) -> Matrix:
        if is_indexed and matrix.operands:
            return matrix.with_operands([self._indexable(each, is_indexed) for each in matrix.operands])
        return self._pack(matrix) if is_indexed and isinstance(matrix, Registers) else matrix

    def _pack(self, matrix: Matrix) -> View:
        packed = self._room_for(matrix)
        self.assign(self.b, packed, Expression(matrix))
        return packed

    def _room_for(self, matrix: Matrix) -> View:
        stride = padded_rows(matrix.shape.rows, self.b.target.lanes(matrix.element))
        return View.scratch(self.b, matrix.shape, matrix.element, stride)
