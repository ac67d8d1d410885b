"""The home of a large matrix: a pointer and a stride, on the user's memory or on a temporary.

A vector may be read past the end of its column where that stays inside the matrix, and written
past it only into a temporary's padding. Anywhere else a ragged edge is masked or cut in two.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import gcd

from matrixopt.ir.constants import lane_mask, number
from matrixopt.ir.types import Shape, Type, vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.frame import ALIGNMENT
from matrixopt.lower.matrix import Cell, Piece, Span, Storage
from matrixopt.lower.permute import SEGMENT_BITS, Lane, permute, power_of_two
from matrixopt.lower.runs import Run, Spot, cut_at_columns, cut_run, find_runs, two_runs


def padded_rows(rows: int, lanes: int) -> int:
    """The stride that starts every column of a temporary on a vector's boundary."""
    return power_of_two(rows) if rows < lanes else -(-rows // lanes) * lanes


@dataclass(eq=False)
class View(Storage):
    shape: Shape
    element: Type
    pointer: Value
    align: int  # of the pointer
    stride: int | Value  # a run-time stride has the pointer's index type
    has_gaps: bool
    readable: int  # elements from the start of a line that are there on every trip of every loop
    real_rows: int | None = None  # of a padded temporary: the rest of each column is ours to overwrite
    volatile: bool = False
    nontemporal: str | None = None  # the metadata of the user's access
    is_reread: bool = False  # a temporary whose readers count on it being in memory
    origin: Cell = (0, 0)  # as stored
    is_flipped: bool = False  # this matrix is the transpose of what is stored

    @staticmethod
    def of(shape: Shape, element: Type, pointer: Value, align: int, stride: int | Value) -> "View":
        if shape.columns == 1 or stride == shape.rows:
            return View(shape, element, pointer, align, shape.rows, False, shape.size)
        return View(shape, element, pointer, align, stride, True, shape.rows)

    @staticmethod
    def temporary(shape: Shape, element: Type, pointer: Value, stride: int) -> "View":
        real_rows = shape.rows if stride > shape.rows else None
        return View(shape, element, pointer, ALIGNMENT, stride, False, stride * shape.columns, real_rows)

    @staticmethod
    def scratch(b: Emitter, shape: Shape, element: Type, stride: int) -> "View":
        size = stride * shape.columns * b.module.layout.size(element)
        return replace(View.temporary(shape, element, b.scratch(size), stride), is_reread=True)

    @property
    def stored_shape(self) -> Shape:
        return self.shape.transposed if self.is_flipped else self.shape

    @property
    def runs_across(self) -> bool:
        if self.shape.is_vector and (self.stride == 1 or self.stored_shape.columns == 1):
            return False
        return self.is_flipped and self.shape.rows > 1

    @property
    def is_dense(self) -> bool:
        """The flat lanes lie in order from the pointer."""
        rows, columns = self.stored_shape
        is_in_order = not self.is_flipped or self.shape.is_vector
        return self.origin == (0, 0) and is_in_order and (columns == 1 or self.stride == rows)

    def is_same(self, other: "View") -> bool:
        """Each cell of the two is at the same offset from the pointer."""
        layouts = [(each.shape, each.stride, each.origin, each.is_flipped) for each in (self, other)]
        return self.element.bits == other.element.bits and (
            layouts[0] == layouts[1] or (self.is_dense and other.is_dense and self.shape == other.shape)
        )

    def transposed(self) -> "View":
        return replace(self, shape=self.shape.transposed, is_flipped=not self.is_flipped)

    def reshaped(self, shape: Shape) -> "View | None":
        if shape == self.shape:
            return self
        if not self.is_dense:
            return None
        return replace(self, shape=shape, stride=shape.rows, has_gaps=False, real_rows=None, is_flipped=False)

    def signature(self) -> Hashable:
        stride = self.stride if isinstance(self.stride, int) else None
        layout = stride, self.has_gaps, self.readable, self.real_rows, self.origin, self.is_flipped
        return self.shape, self.element, min(self.align, ALIGNMENT), self.volatile, layout

    def window(self, b: Emitter, rows: Span, columns: Span) -> "View":
        down, across = (columns, rows) if self.is_flipped else (rows, columns)
        origin = self.origin[0] + down.start, self.origin[1] + across.start
        view = replace(self, shape=Shape(rows.length, columns.length), origin=origin)
        if down.variable is not None:
            view._advance(b, down, 1)
            view.readable -= down.last_value
            view.real_rows = None
        if across.variable is not None:
            view._advance(b, across, self.stride)
            if isinstance(self.stride, int) and not self.has_gaps:
                view.readable -= across.last_value * self.stride
        return view

    def _advance(self, b: Emitter, span: Span, scale: int | Value) -> None:
        assert span.variable is not None
        index = b.resize(span.variable, b.module.layout.index_type(self.pointer.type))
        if scale != 1:
            index = b.binary(
                "mul", index, number(index.type, scale) if isinstance(scale, int) else scale, "nsw"
            )
        self.pointer = b.address(self.element, self.pointer, index)
        step = span.step * (scale if isinstance(scale, int) else 1)
        self.align = gcd(self.align, step * b.module.layout.size(self.element))

    def spot(self, cell: Cell) -> Spot:
        row, column = self.origin[0] + cell[self.is_flipped], self.origin[1] + cell[not self.is_flipped]
        if isinstance(self.stride, int) and not self.has_gaps:
            return 0, column * self.stride + row
        return column, row

    def address(self, b: Emitter, spot: Spot) -> tuple[Value, int]:
        """The pointer to an element, and its alignment."""
        (line, offset), pointer = spot, self.pointer
        type, size = b.module.layout.index_type(pointer.type), b.module.layout.size(self.element)
        align = self.align
        if isinstance(self.stride, int):
            offset += line * self.stride
        elif line:
            pointer = b.address(
                self.element, pointer, b.binary("mul", number(type, line), self.stride, "nsw")
            )
            align = gcd(align, line * size)
        return b.address(self.element, pointer, number(type, offset)), gcd(align, offset * size)

    def _longest_run(self, b: Emitter) -> int:
        return 1 if self.element.is_bit_packed else b.target.lanes(self.element)

    def read(self, b: Emitter, pieces: Sequence[Piece]) -> Iterator[Value]:
        layouts = [[cell and self.spot(cell) for cell in piece] for piece in pieces]
        runs = [self._repeated_run(spots) for spots in layouts]
        gathered = self._gather(b, [spots for spots, run in zip(layouts, runs, strict=True) if run is None])
        for spots, run in zip(layouts, runs, strict=True):
            if run is None:
                yield next(gathered)
            elif run[2] == 1:
                yield b.splat(self._plain_load(b, self.element, run[0]), len(spots))
            else:
                vector = self._load(b, *run)
                period = vector.type.lanes
                yield (
                    vector
                    if period == len(spots)
                    else b.shuffle(vector, None, [n % period for n in range(len(spots))])
                )

    def _repeated_run(self, spots: Sequence[Spot | None]) -> tuple[Spot, int, int] | None:
        """The start, length and period of a run that fills the vector, once or over and over."""
        first, period = spots[0], 1
        while first is not None:
            period = min(period, len(spots))
            if all(spot is None or spot == (first[0], first[1] + n % period) for n, spot in enumerate(spots)):
                return first, max(spot[1] for spot in spots if spot) - first[1] + 1, period
            if period == len(spots) or self.element.is_bit_packed:
                break
            period *= 2
        return None

    def _gather(self, b: Emitter, layouts: list[list[Spot | None]]) -> Iterator[Value]:
        lanes: dict[Spot | None, Lane | None] = {None: None}
        needed = {spot for spots in layouts for spot in spots if spot}
        widest = max(power_of_two(max(map(len, layouts))), SEGMENT_BITS // self.element.bits)
        for (line, start), count in self._cover(b, needed, min(widest, self._longest_run(b))):
            vector = self._load(b, (line, start), count, power_of_two(count))
            lanes.update(((line, start + n), (vector, n)) for n in range(count))
        yield from permute(b, self.element, [[lanes[spot] for spot in spots] for spots in layouts])

    def _cover(self, b: Emitter, spots: Iterable[Spot], longest: int) -> list[Run]:
        """Loads that take in all these spots. Columns are kept apart where that makes regular shuffles."""
        runs = find_runs(spots)
        is_tiny = b.target.permutes_freely and sum(count for _, count in runs) <= 2 * longest
        if isinstance(self.stride, int) and not self.has_gaps and not is_tiny:
            runs = [part for run in runs for part in cut_at_columns(run, self.stride)]
        joined: list[Run] = []
        for (line, start), count in runs:
            if joined and joined[-1][0][0] == line:
                span = start + count - joined[-1][0][1]
                is_regular = span * self.element.bits <= SEGMENT_BITS or self.stride == count == power_of_two(
                    count
                )
                is_worth_mixing = span == joined[-1][1] + count or count * self.element.bits < SEGMENT_BITS
                if span <= longest and (is_regular or (b.target.permutes_freely and is_worth_mixing)):
                    joined[-1] = joined[-1][0], span
                    continue
            joined += cut_run(((line, start), count), longest)
        return joined

    def _load(self, b: Emitter, spot: Spot, count: int, width: int) -> Value:
        """A vector that starts with `count` elements from the spot."""
        (line, start), type = spot, vector_of(width, self.element)
        if self.volatile:
            # Unfenced, a shuffle of two volatile loads can hang LLVM 22's AVX back end.
            return b.fence(b.fit(self._plain_load(b, vector_of(count, self.element), spot), width))
        if (narrow := power_of_two(count)) < width:
            return b.fit(self._load(b, spot, count, narrow), width)
        if count == width or start + width <= self.readable:
            return self._plain_load(b, type, spot)
        if b.target.masks(self.element):
            return b.masked_load(type, *self.address(b, spot), lane_mask([n < count for n in range(width)]))
        if (back := width - count) <= start:
            earlier = self._plain_load(b, type, (line, start - back))
            return b.shuffle(earlier, None, [n + back if n < count else None for n in range(width)])
        lanes: dict[int, Lane] = {}
        for offset, length in two_runs(count):
            vector = self._load(b, (line, start + offset), length, length)
            lanes = {offset + n: (vector, n) for n in range(length)} | lanes
        return next(permute(b, self.element, [[lanes.get(n) for n in range(width)]]))

    def write(self, b: Emitter, pieces: Sequence[Piece], vectors: Sequence[Value]) -> None:
        stores: list[tuple[Run, Value, range]] = []
        scattered: dict[Spot, Lane] = {}
        for piece, vector in zip(pieces, vectors, strict=True):
            spots = [cell and self.spot(cell) for cell in piece]
            if segments := self._as_segments(spots):
                stores += ((run, vector, lanes) for run, lanes in segments)
            else:
                scattered.update((spot, (vector, n)) for n, spot in enumerate(spots) if spot)
        runs = [part for run in find_runs(scattered) for part in cut_run(run, self._longest_run(b))]
        wanted = [
            [scattered[line, start + n] if n < count else None for n in range(power_of_two(count))]
            for (line, start), count in runs
        ]
        for run, vector in zip(runs, permute(b, self.element, wanted), strict=True):
            stores.append((run, vector, range(vector.type.lanes)))
        # In order of address: see `hidden`.
        for run, vector, lanes in sorted(stores, key=lambda store: store[0]):
            self._store(b, *run, b.shuffle(vector, None, lanes) if lanes.start else b.fit(vector, len(lanes)))

    def hidden(self, b: Emitter) -> "View":
        """The same memory, through a pointer that costs nothing and that SROA does not follow.

        LLVM 22's SROA makes invalid IR of vector stores that come out of address order. It also moves a
        temporary to registers, where the next product needs a shuffle for each free broadcast.
        """
        return replace(self, pointer=b.hide(self.pointer))

    def _as_segments(self, spots: Sequence[Spot | None]) -> list[tuple[Run, range]] | None:
        """Where a vector goes if it can be stored whole, or segment by segment, with no shuffle."""
        width = len(spots)
        while width == len(spots) or (width > 1 and width * self.element.bits >= SEGMENT_BITS):
            parts = [
                range(at, at + width) for at in range(0, len(spots), width) if any(spots[at : at + width])
            ]
            runs = [(run, part) for part in parts if (run := self._whole_run(spots[part.start : part.stop]))]
            if len(runs) == len(parts):
                return runs
            width //= 2
        return None

    def _whole_run(self, spots: Sequence[Spot | None]) -> Run | None:
        """Where a vector goes, and how many of its lanes, if they can be stored as they stand."""
        first, count = spots[0], max(n for n, spot in enumerate(spots) if spot) + 1
        if first is None or (count > 1 and self.element.is_bit_packed):
            return None
        for n, spot in enumerate(spots[:count]):
            if spot != (first[0], first[1] + n) and not (spot is None and self._is_padding(first[1] + n)):
                return None
        return first, count

    def _is_padding(self, offset: int) -> bool:
        return (
            self.real_rows is not None
            and isinstance(self.stride, int)
            and offset % self.stride >= self.real_rows
        )

    def _store(self, b: Emitter, spot: Spot, count: int, vector: Value) -> None:
        (line, start), width = spot, vector.type.lanes
        if not self.element.is_bit_packed and all(self._is_padding(start + n) for n in range(count, width)):
            count = width
        if count in (width, power_of_two(count)) or self.volatile:
            self._plain_store(b, b.fit(vector, count), spot)
        elif power_of_two(count) < width:
            self._store(b, spot, count, b.fit(vector, power_of_two(count)))
        elif b.target.masks(self.element):
            b.masked_store(vector, *self.address(b, spot), lane_mask([n < count for n in range(width)]))
        else:
            for offset, length in two_runs(count):
                part = b.shuffle(vector, None, range(offset, offset + length))
                self._plain_store(b, part, (line, start + offset))

    def _plain_load(self, b: Emitter, type: Type, spot: Spot) -> Value:
        return b.load(type, *self.address(b, spot), self.volatile, self.nontemporal)

    def _plain_store(self, b: Emitter, value: Value, spot: Spot) -> None:
        b.store(value, *self.address(b, spot), self.volatile, self.nontemporal)
