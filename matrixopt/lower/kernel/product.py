"""The product kernel: a tile of accumulators, summed in order of k.

Each step of k reads *strips* of the left factor's column and *broadcasts* of the right factor's row, and
adds the product of one of each to every accumulator.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from matrixopt.ir.constants import additive_identity, lane_mask, uniform
from matrixopt.ir.types import Shape, Type, vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.kernel.broadcasts import read_mixed
from matrixopt.lower.kernel.step import Step
from matrixopt.lower.kernel.tiling import Tiling
from matrixopt.lower.matrix.base import Cells, Indices, Matrix, read_in_batches
from matrixopt.lower.matrix.permute import permute, power_of_two

Pattern = tuple[int | None, ...]  # the row, or the column, of each lane
Sums = list[Value | None]  # None for an accumulator that its first product will start


@dataclass(frozen=True, eq=False)
class Product:
    """It is no `Matrix`, so it cannot be a factor of another."""

    left: Matrix
    right: Matrix
    step: Step
    start: Matrix | None = None  # of the sums; only the loop nest gives one

    @property
    def shape(self) -> Shape:
        return Shape(self.left.shape.rows, self.right.shape.columns)

    @property
    def element(self) -> Type:
        return self.step.sum

    @property
    def depth(self) -> int:
        return self.left.shape.columns

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> "Product":
        depth = Indices(0, self.depth)
        left, right = self.left.window(b, rows, depth), self.right.window(b, depth, columns)
        return Product(left, right, self.step, self.start and self.start.window(b, rows, columns))

    def over(self, b: Emitter, depth: Indices) -> "Product":
        """The terms for this range of k."""
        rows, columns = Indices(0, self.shape.rows), Indices(0, self.shape.columns)
        return Product(self.left.window(b, rows, depth), self.right.window(b, depth, columns), self.step)

    def transposed(self) -> "Product":
        return Product(self.right.transposed(), self.left.transposed(), self.step.swapped())

    def with_left(self, left: Matrix) -> "Product":
        return replace(self, left=left)

    def signature(self) -> Hashable:
        return self.step, self.left.signature(), self.right.signature()


def multiply_tile(b: Emitter, product: Product, tiling: Tiling, wanted: Sequence[Cells]) -> Iterator[Value]:
    """These vectors of the product. The code is emitted when the first is asked for."""
    kernel = _DotProducts if tiling.uses_dot_products else _Kernel
    return kernel(b, product, tiling, wanted).results()


class _Kernel:
    """There are `tiling.ways` accumulators for each wanted vector, which take turns."""

    def __init__(self, b: Emitter, product: Product, tiling: Tiling, wanted: Sequence[Cells]) -> None:
        self.b = b
        self.product = product
        self.step = product.step
        self.tiling = tiling
        self.wanted = wanted

    def results(self) -> Iterator[Value]:
        widths = [len(cells) for cells in self.wanted] * self.tiling.ways
        # Only the last step can read past the matrix, so outside the loop the others need no mask.
        is_ragged = any(None in cells for cells in self.wanted)
        starts: Sums = list(self.product.start.read(self.b, self.wanted)) if self.product.start else []
        sums = self.sum_over_depth(
            widths, starts + [None] * (len(widths) - len(starts)), peels_last=is_ragged
        )
        for n, cells in enumerate(self.wanted):
            total = self.add_up(sums[n :: len(self.wanted)])
            is_half_empty = not any(cells[len(cells) // 2 :])
            may_be_rearranged = self.product.depth > 1 and (is_half_empty or len(self.wanted) > 1)
            yield self.b.fence(total) if may_be_rearranged else total

    def sum_over_depth(self, widths: list[int], sums: Sums, peels_last: bool) -> Sums:
        """Add the terms for all of k to the initial sums, in a loop if the tiling has one."""
        b, product = self.b, self.product
        # When rounding down, -0.0 is no identity, so the first product must start the sum.
        first = 1 if b.policy.is_strict and product.element.is_float else 0
        last = product.depth - 1 if peels_last else product.depth
        unroll = self.tiling.unroll or product.depth
        trips = (last - first) // unroll
        if trips < 2:
            if product.depth * (product.shape.columns + 1) > b.target.registers:
                b.forget_loads()
            return self.accumulate(product, sums)

        def trip(counter: Value, carried: list[Value]) -> list[Value]:
            depth = Indices(first, unroll, counter, unroll, (trips - 1) * unroll)
            return [each for each in self.accumulate(product.over(b, depth), list(carried)) if each]

        if first:
            sums = self.accumulate(product.over(b, Indices(0, first)), sums)
        starts = [each or self.zeros(width) for each, width in zip(sums, widths, strict=True)]
        sums = list(b.loop("inner", trips, unroll, starts, trip))
        if (done := first + trips * unroll) < product.depth:
            sums = self.accumulate(product.over(b, Indices(done, product.depth - done)), sums)
        return sums

    def accumulate(self, terms: Product, sums: Sums) -> Sums:
        """Add all of these terms to the sums, in straight-line code."""
        b, wanted, steps = self.b, self.wanted, range(terms.depth)
        rows, row_of = _share([tuple(cell and cell[0] for cell in cells) for cells in wanted])
        columns, column_of = _share([tuple(cell and cell[1] for cell in cells) for cells in wanted])
        in_left = [tuple(None if i is None else (i, k) for i in each) for k in steps for each in rows]
        in_right = [tuple(None if j is None else (k, j) for j in each) for k in steps for each in columns]
        all_strips = read_in_batches(b, terms.left, in_left, self.tiling.batch, axis=1)
        if self.tiling.mixes_broadcasts:
            all_broadcasts = read_mixed(b, terms.right, in_right)
        else:
            all_broadcasts = read_in_batches(b, terms.right, in_right, self.tiling.batch, axis=0)
        # LLVM would reorder sums that it is free to, with every multiply ahead of the first add.
        would_spill = len(steps) * len(wanted) > b.target.registers // 2
        is_pinned = self.step.may_reorder and not self.step.may_contract and would_spill
        for k in steps:
            strips: list[Value] = []
            broadcasts: list[Value] = []
            for n, cells in enumerate(wanted):
                # Each factor is read just before its first use, so that few are live at once.
                if row_of[n] == len(strips):
                    strips.append(next(all_strips))
                if column_of[n] == len(broadcasts):
                    broadcasts.append(next(all_broadcasts))
                left, right = (
                    b.fit(strips[row_of[n]], len(cells)),
                    b.fit(broadcasts[column_of[n]], len(cells)),
                )
                slot = k % self.tiling.ways * len(wanted) + n
                total = self.step.accumulate(b, left, right, sums[slot])
                sums[slot] = b.fence(total) if is_pinned else total
        return sums

    def zeros(self, width: int) -> Value:
        return uniform(vector_of(width, self.step.sum), additive_identity(self.step.sum))

    def add_up(self, sums: Sums) -> Value:
        """Pair by pair, to keep the chain short."""
        values = [each for each in sums if each is not None]
        while len(values) > 1:
            values = [*values[2:], self.b.add(values[0], values[1], self.step.flags)]
        return values[0]


class _DotProducts(_Kernel):
    """Lanes run along k and are added up at the end. For a thin result, where the order is free."""

    def __init__(self, b: Emitter, product: Product, tiling: Tiling, wanted: Sequence[Cells]) -> None:
        super().__init__(b, product, tiling, wanted)
        self.cells = [cell for cells in wanted for cell in cells if cell]
        self.width = min(b.target.lanes(product.element), power_of_two(product.depth))

    def results(self) -> Iterator[Value]:
        count = len(self.cells) * self.tiling.ways
        sums = self.sum_over_depth([self.width] * count, [None] * count, peels_last=False)
        totals = {
            cell: self.b.sum_lanes(self.add_up(sums[n :: len(self.cells)]), self.step.flags)
            for n, cell in enumerate(self.cells)
        }
        lanes = [[cell and (totals[cell], 0) for cell in cells] for cells in self.wanted]
        return permute(self.b, self.product.element, lanes)

    def accumulate(self, terms: Product, sums: Sums) -> Sums:
        b = self.b
        rows, columns = sorted({i for i, _ in self.cells}), sorted({j for _, j in self.cells})
        for turn, start in enumerate(range(0, terms.depth, self.width)):
            steps = [k if k < terms.depth else None for k in range(start, start + self.width)]
            in_left = [tuple(None if k is None else (i, k) for k in steps) for i in rows]
            in_right = [tuple(None if k is None else (k, j) for k in steps) for j in columns]
            row = dict(zip(rows, terms.left.read(b, in_left), strict=True))
            column = dict(zip(columns, terms.right.read(b, in_right), strict=True))
            for n, (i, j) in enumerate(self.cells):
                slot = turn % self.tiling.ways * len(self.cells) + n
                total = self.step.accumulate(b, row[i], column[j], sums[slot])
                if None in steps:
                    is_real = lane_mask([k is not None for k in steps])
                    total = b.select(is_real, total, sums[slot] or self.zeros(self.width))
                sums[slot] = total
        return sums


def _share(patterns: list[Pattern]) -> tuple[list[Pattern], list[int]]:
    """The patterns that must be read, in order of first use, and which one serves each of the given ones."""
    distinct: list[Pattern] = []
    serving: dict[Pattern, int] = {}
    for pattern in dict.fromkeys(patterns):
        matches = (n for n, other in enumerate(distinct) if _serves(other, pattern))
        serving[pattern] = next(matches, len(distinct))
        if serving[pattern] == len(distinct):
            distinct.append(pattern)
    return distinct, [serving[pattern] for pattern in patterns]


def _serves(read: Pattern, wanted: Pattern) -> bool:
    return len(read) >= len(wanted) and all(w is None or w == r for w, r in zip(wanted, read, strict=False))
