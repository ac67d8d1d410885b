"""Transposing between records in memory and vectors that hold one field of each.

The records of a group are taken as a matrix with one column for each lane, so that lowering's loads, stores
and shuffle network serve here too. There are several ways to cut it, and the meter chooses.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from matrixopt.ir.constants import number
from matrixopt.ir.ops import Operation
from matrixopt.ir.types import PTR, Shape, Type, vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.addressing import Addressing
from matrixopt.lower.matrix.loads import load_vectors
from matrixopt.lower.matrix.permute import Lane, permute, power_of_two
from matrixopt.lower.matrix.runs import Location
from matrixopt.lower.matrix.stores import store_vectors
from matrixopt.lower.search.meter import Meter
from matrixopt.lower.search.work import Work
from matrixopt.target.isa import SEGMENT_BITS

Pointers = Callable[[int], Value]  # to the first field, for each lane


class Fields(NamedTuple):
    """Consecutive elements of a record, all of which the source accesses."""

    element: Type
    length: int
    width: int  # lanes
    are_dense: bool  # each lane's follow those of the lane before


class Cut(NamedTuple):
    """How many fields are transposed at a time. None takes dense records as one long run."""

    size: int | None
    work: Work


@dataclass(eq=False)
class _Records(Addressing):
    """A line is a lane's record."""

    pointers: Pointers = field(kw_only=True)

    def address(self, b: Emitter, location: Location) -> tuple[Value, int]:
        lane, offset = location
        return b.address(self.element, self.pointers(lane), number(b.index_type, offset), inbounds=False), 1


def _separate(fields: Fields, pointers: Pointers) -> _Records:
    shape = Shape(fields.length, fields.width)
    return _Records(shape, fields.element, Value(PTR), 1, 0, True, fields.length, pointers=pointers)


def _joined(fields: Fields, pointers: Pointers, stride: int) -> _Records:
    """Dense records as one line, in which a load may run on into the next lane's."""
    shape = Shape(fields.length, fields.width)
    return _Records(shape, fields.element, Value(PTR), 1, stride, False, shape.size, pointers=pointers)


def windows(fields: Fields, cut: int | None, wanted: Sequence[int]) -> list[range]:
    """Runs of fields that cover the wanted ones. The last may overlap the one before, to be as long."""
    size, found = min(cut or fields.length, fields.length), list[range]()
    for position in sorted(wanted):
        if not found or position not in found[-1]:
            start = min(position, fields.length - size)
            found.append(range(start, start + size))
    return found


def load_window(
    b: Emitter, fields: Fields, cut: int | None, pointers: Pointers, window: range
) -> list[Value]:
    """One vector for each field of the window."""
    lanes = range(fields.width)
    if not fields.are_dense:
        return list(load_vectors(b, _separate(fields, pointers), [[(n, at) for n in lanes] for at in window]))
    memory = _joined(fields, pointers, stride=fields.length if cut else fields.length * fields.width)
    return list(load_vectors(b, memory, [[(0, n * fields.length + at) for n in lanes] for at in window]))


def store_fields(
    b: Emitter, fields: Fields, cut: int | None, pointers: Pointers, vectors: Sequence[Value]
) -> None:
    if cut is None:
        places = [[(0, n * fields.length + at) for n in range(fields.width)] for at in range(fields.length)]
        store_vectors(b, _joined(fields, pointers, fields.length), places, vectors)
        return
    for window in windows(fields, cut, range(fields.length)):
        for lane, row in enumerate(rows_of(b, [vectors[at] for at in window])):
            store_row(b, fields, pointers, lane, window, row)


def rows_of(b: Emitter, vectors: Sequence[Value]) -> Iterator[Value]:
    """For each lane, a vector that starts with that lane of each of these.

    Short rows are first transposed within the segments that they lie in, and then only need extracting.
    """
    element, width, length = vectors[0].type.element, vectors[0].type.lanes, power_of_two(len(vectors))

    def row(lane: int) -> list[Lane | None]:
        return [*((vector, lane) for vector in vectors), *[None] * (length - len(vectors))]

    if length >= width or length == 1:
        return permute(b, element, [row(lane) for lane in range(width)])
    squares = [
        [each for lane in range(first, width, length) for each in row(lane)] for first in range(length)
    ]
    transposed = list(permute(b, element, squares))
    parts = ((transposed[lane % length], lane - lane % length) for lane in range(width))
    return (b.shuffle(vector, None, range(start, start + length)) for vector, start in parts)


def store_row(
    b: Emitter,
    fields: Fields,
    pointers: Pointers,
    lane: int,
    window: range,
    row: Value,
    update: Operation | None = None,
) -> None:
    """Store one lane's fields, or with `update` combine them with what is there."""
    memory = _separate(fields, pointers)
    places = [
        [(lane, at) if at in window else None for at in range(window.start, window.start + row.type.lanes)]
    ]
    if update is not None:
        row = b.apply(update, *load_vectors(b, memory, places), row)
    store_vectors(b, memory, places, [row])


def _any_pointer(lane: int) -> Value:
    return Value(PTR)


class Cutter:
    """Finds the cheapest cuts, and remembers them."""

    def __init__(self, b: Emitter) -> None:
        self._b = b
        self._known: dict[object, Cut] = {}

    def for_loading(self, fields: Fields, wanted: Sequence[int]) -> Cut:
        def load(meter: Meter, size: int | None) -> None:
            for window in windows(fields, size, wanted):
                load_window(meter, fields, size, _any_pointer, window)

        return self._cheapest((fields, tuple(wanted)), fields, load)

    def for_storing(self, fields: Fields) -> Cut:
        def store(meter: Meter, size: int | None) -> None:
            vectors = [Value(vector_of(fields.width, fields.element)) for _ in range(fields.length)]
            store_fields(meter, fields, size, _any_pointer, vectors)

        return self._cheapest(fields, fields, store)

    def _cheapest(self, key: object, fields: Fields, emit: Callable[[Meter, int | None], None]) -> Cut:
        if key not in self._known:
            segment = SEGMENT_BITS // fields.element.bits
            sizes = (min(size, fields.length) for size in (segment, 2 * segment, fields.width))
            options = [*([None] if fields.are_dense else []), *dict.fromkeys(sizes)]
            cuts = (self._metered(emit, size) for size in options)
            self._known[key] = min(cuts, key=lambda cut: cut.work.cycles(self._b.target.costs))
        return self._known[key]

    def _metered(self, emit: Callable[[Meter, int | None], None], size: int | None) -> Cut:
        emit(meter := Meter(self._b), size)
        return Cut(size, meter.finish())
