"""Storing any set of vectors to a matrix in memory.

A store may run past the end of its column only into a temporary's padding. Anywhere else a ragged edge is
masked or cut in two.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matrixopt.ir.constants import lane_mask
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.addressing import Addressing, Locations
from matrixopt.lower.matrix.permute import Lane, permute, power_of_two
from matrixopt.lower.matrix.runs import Location, Run, find_runs
from matrixopt.target.isa import SEGMENT_BITS


class _Store(NamedTuple):
    """These lanes of the vector start with the run's elements."""

    run: Run
    vector: Value
    lanes: range


def store_vectors(
    b: Emitter, memory: Addressing, places: Sequence[Locations], vectors: Sequence[Value]
) -> None:
    """A vector that is whole runs is stored as it stands. The others are first shuffled into runs."""
    stores: list[_Store] = []
    scattered: dict[Location, Lane] = {}
    for locations, vector in zip(places, vectors, strict=True):
        if direct := _without_shuffles(memory, locations, vector):
            stores += direct
        else:
            scattered.update((each, (vector, n)) for n, each in enumerate(locations) if each)
    stores += _shuffled_into_runs(b, memory, scattered)
    # In order of address: see `BarrierBuilder.hide`.
    for run, vector, lanes in sorted(stores, key=lambda store: store.run):
        part = b.shuffle(vector, None, lanes) if lanes.start else b.fit(vector, len(lanes))
        _store_run(b, memory, run, part)


def _without_shuffles(memory: Addressing, locations: Locations, vector: Value) -> list[_Store] | None:
    """The stores of a vector that can go whole, or else in halves, quarters and so on down to segments."""
    width = len(locations)
    while True:
        parts = (range(start, start + width) for start in range(0, len(locations), width))
        used = [part for part in parts if any(locations[part.start : part.stop])]
        runs = [_as_one_run(memory, locations[part.start : part.stop]) for part in used]
        if all(runs):
            return [_Store(run, vector, part) for run, part in zip(runs, used, strict=True) if run]
        width //= 2
        if width <= 1 or width * memory.element.bits < SEGMENT_BITS:
            return None


def _as_one_run(memory: Addressing, locations: Locations) -> Run | None:
    """The run that the lanes fill in order, if they do. Spare lanes inside it must fall on padding."""
    length = max(n for n, each in enumerate(locations) if each) + 1
    if locations[0] is None or (length > 1 and memory.element.is_bit_packed):
        return None
    line, start = locations[0]
    for offset, each in enumerate(locations[:length], start):
        if each != (line, offset) and not (each is None and memory.is_padding(offset)):
            return None
    return Run(line, start, length)


def _shuffled_into_runs(b: Emitter, memory: Addressing, lanes: dict[Location, Lane]) -> Iterator[_Store]:
    runs = [part for run in find_runs(lanes) for part in run.cut(memory.longest_run(b))]
    wanted = [
        [*(lanes[each] for each in run.locations()), *[None] * (power_of_two(run.length) - run.length)]
        for run in runs
    ]
    for run, vector in zip(runs, permute(b, memory.element, wanted), strict=True):
        yield _Store(run, vector, range(vector.type.lanes))


def _store_run(b: Emitter, memory: Addressing, run: Run, vector: Value) -> None:
    """Store the run, with which the vector starts."""
    width = vector.type.lanes
    if not memory.element.is_bit_packed and all(map(memory.is_padding, range(run.end, run.start + width))):
        run = run._replace(length=width)
    if run.length in (width, power_of_two(run.length)) or memory.volatile:
        memory.store(b, b.fit(vector, run.length), run.location)
    elif power_of_two(run.length) < width:
        _store_run(b, memory, run, b.fit(vector, power_of_two(run.length)))
    elif b.target.masks(memory.element):
        mask = lane_mask([n < run.length for n in range(width)])
        b.masked_store(vector, *memory.address(b, run.location), mask)
    else:
        for half in run.as_powers_of_two():
            part = b.shuffle(vector, None, range(half.start - run.start, half.end - run.start))
            memory.store(b, part, half.location)
