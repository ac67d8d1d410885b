"""The product kernel: a tile of accumulators, summed in order of k, starting from the first product."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from matrixopt.ir.constants import additive_identity, lane_mask, uniform
from matrixopt.ir.ops import Flags
from matrixopt.ir.types import Shape, vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.broadcasts import read_mixed
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.matrix import Matrix, Piece, Span, read_in_batches
from matrixopt.lower.permute import permute, power_of_two

Pattern = tuple[int | None, ...]  # the row, or the column, of each lane
Sums = list[Value | None]


@dataclass(eq=False)
class Product(Matrix):
    left: Matrix
    right: Matrix
    flags: Flags
    unroll: int | None = None  # steps of k in one trip of the loop; None for no loop
    ways: int = 1  # partial sums that take turns, to hide latency: only where the order is free
    batch: int | None = None  # steps of k whose factors are gathered together
    mixes_broadcasts: bool = False

    def __post_init__(self) -> None:
        self.shape = Shape(self.left.shape.rows, self.right.shape.columns)
        self.element = self.left.element
        self.depth = self.left.shape.columns

    @property
    def may_reorder(self) -> bool:
        return not self.element.is_float or "reassoc" in self.flags

    @property
    def operands(self) -> Sequence[Matrix]:
        return self.left, self.right

    @property
    def runs_across(self) -> bool:
        return False

    def window(self, b: Emitter, rows: Span, columns: Span) -> Matrix:
        depth = Span(0, self.depth)
        return replace(
            self, left=self.left.window(b, rows, depth), right=self.right.window(b, depth, columns)
        )

    def transposed(self) -> Matrix:
        return replace(self, left=self.right.transposed(), right=self.left.transposed())

    def reshaped(self, shape: Shape) -> Matrix | None:
        return self if shape == self.shape else None

    def signature(self) -> Hashable:
        return "multiply", self.flags, self.left.signature(), self.right.signature()

    def read(self, b: Emitter, pieces: Sequence[Piece]) -> Iterator[Value]:
        is_ragged = any(None in piece for piece in pieces)
        sums = self._over_depth(b, pieces, [len(piece) for piece in pieces] * self.ways, is_ragged)
        for n, piece in enumerate(pieces):
            total = _total(b, sums[n :: len(pieces)], self.flags)
            is_half_empty = not any(piece[len(piece) // 2 :])
            yield b.fence(total) if self.depth > 1 and (is_half_empty or len(pieces) > 1) else total

    def _over_depth(self, b: Emitter, pieces: Sequence[Piece], widths: list[int], peels: bool) -> Sums:
        """Run `_accumulate` over all of k. Only peeled last steps need fear reading past the matrix."""
        rows, columns = Span(0, self.shape.rows), Span(0, self.shape.columns)

        def over(depth: Span, sums: Sums) -> Sums:
            left, right = self.left.window(b, rows, depth), self.right.window(b, depth, columns)
            return self._accumulate(b, left, right, pieces, sums)

        def trip(index: Value, sums: list[Value]) -> list[Value]:
            depth = Span(first, unroll, index, unroll, (trips - 1) * unroll)
            return [each for each in over(depth, list(sums)) if each is not None]

        # When rounding down, -0.0 is no identity, so the first product must start the sum.
        first = 1 if b.policy.is_strict and self.element.is_float else 0
        unroll = self.unroll or self.depth
        trips = (self.depth - first - peels) // unroll
        if trips < 2:
            if self.depth * (self.shape.columns + 1) > b.target.registers:
                b.forget_loads()
            return self._accumulate(b, self.left, self.right, pieces, [None] * len(widths))
        zero = additive_identity(self.element)
        starts: list[Value] = [uniform(vector_of(width, self.element), zero) for width in widths]
        if first:
            starts = [each for each in over(Span(0, first), [None] * len(widths)) if each is not None]
        sums: Sums = list(b.loop("inner", trips, unroll, starts, trip))
        done = first + trips * unroll
        return over(Span(done, self.depth - done), sums) if done < self.depth else sums

    def _accumulate(
        self, b: Emitter, left: Matrix, right: Matrix, pieces: Sequence[Piece], sums: Sums
    ) -> Sums:
        steps = range(left.shape.columns)
        rows, row_of = _share([tuple(cell and cell[0] for cell in piece) for piece in pieces])
        columns, column_of = _share([tuple(cell and cell[1] for cell in piece) for piece in pieces])
        in_left = [tuple(None if i is None else (i, k) for i in each) for k in steps for each in rows]
        in_right = [tuple(None if j is None else (k, j) for j in each) for k in steps for each in columns]
        strips = read_in_batches(b, left, in_left, self.batch, axis=1)
        if self.mixes_broadcasts:
            scales = read_mixed(b, right, in_right)
        else:
            scales = read_in_batches(b, right, in_right, self.batch, axis=0)
        # LLVM would reorder sums that it is free to, with every multiply ahead of the first add.
        is_pinned = (
            self.may_reorder
            and "contract" not in self.flags
            and len(steps) * len(pieces) > b.target.registers // 2
        )
        for k in steps:
            strip: list[Value] = []
            scale: list[Value] = []
            for n, piece in enumerate(pieces):
                # Each factor is read just before its first use, so that few are live at once.
                if row_of[n] == len(strip):
                    strip.append(next(strips))
                if column_of[n] == len(scale):
                    scale.append(next(scales))
                factors = b.fit(strip[row_of[n]], len(piece)), b.fit(scale[column_of[n]], len(piece))
                slot = k % self.ways * len(pieces) + n
                total = b.multiply_add(*factors, sums[slot], self.flags)
                sums[slot] = b.fence(total) if is_pinned else total
        return sums


class DotProducts(Product):
    """Lanes run along k and are added up at the end. For a thin result, where the order is free."""

    def read(self, b: Emitter, pieces: Sequence[Piece]) -> Iterator[Value]:
        cells = [cell for piece in pieces for cell in piece if cell]
        widths = [self._width(b)] * len(cells) * self.ways
        sums = self._over_depth(b, [(cell,) for cell in cells], widths, peels=False)
        totals = {
            cell: b.sum_lanes(_total(b, sums[n :: len(cells)], self.flags), self.flags)
            for n, cell in enumerate(cells)
        }
        return permute(b, self.element, [[cell and (totals[cell], 0) for cell in piece] for piece in pieces])

    def _width(self, b: Emitter) -> int:
        return min(b.target.lanes(self.element), power_of_two(self.depth))

    def _accumulate(
        self, b: Emitter, left: Matrix, right: Matrix, pieces: Sequence[Piece], sums: Sums
    ) -> Sums:
        depth, width = left.shape.columns, self._width(b)
        cells = [cell for piece in pieces for cell in piece if cell]
        rows, columns = sorted({i for i, _ in cells}), sorted({j for _, j in cells})
        for turn, start in enumerate(range(0, depth, width)):
            steps = [k if k < depth else None for k in range(start, start + width)]
            row_pieces = [tuple(None if k is None else (i, k) for k in steps) for i in rows]
            column_pieces = [tuple(None if k is None else (k, j) for k in steps) for j in columns]
            row = dict(zip(rows, left.read(b, row_pieces), strict=True))
            column = dict(zip(columns, right.read(b, column_pieces), strict=True))
            for n, (i, j) in enumerate(cells):
                slot = turn % self.ways * len(cells) + n
                total = b.multiply_add(row[i], column[j], sums[slot], self.flags)
                if None in steps:
                    before = sums[slot] or uniform(total.type, additive_identity(self.element))
                    total = b.select(lane_mask([k is not None for k in steps]), total, before)
                sums[slot] = total
        return sums


def product_in(matrix: Matrix) -> Product | None:
    return next((each for each in matrix.walk() if isinstance(each, Product)), None)


def _total(b: Emitter, sums: Sums, flags: Flags) -> Value:
    values = [each for each in sums if each is not None]
    while len(values) > 1:
        values = [*values[2:], b.add(values[0], values[1], flags)]
    return values[0]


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
