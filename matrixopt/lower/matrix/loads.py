"""Loading any set of vectors from a matrix in memory.

A load may run past the end of its column where that stays inside the matrix. Anywhere else a ragged edge
is masked, loaded from further back, or cut in two.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from matrixopt.ir.constants import lane_mask
from matrixopt.ir.types import vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.addressing import Addressing, Locations
from matrixopt.lower.matrix.permute import Lane, permute, power_of_two
from matrixopt.lower.matrix.runs import Location, Run, find_runs
from matrixopt.target.isa import SEGMENT_BITS


class _Repetition(NamedTuple):
    """A run that fills a vector, once or over and over."""

    run: Run
    period: int  # in lanes


def load_vectors(b: Emitter, memory: Addressing, wanted: Sequence[Locations]) -> Iterator[Value]:
    """A vector that is one run, or repeats one, is loaded directly. The others are gathered together."""
    repetitions = [_find_repetition(tuple(each), memory.element.is_bit_packed) for each in wanted]
    scattered = [each for each, repetition in zip(wanted, repetitions, strict=True) if repetition is None]
    gathered = _gather(b, memory, scattered)
    for locations, repetition in zip(wanted, repetitions, strict=True):
        yield _load_repeated(b, memory, repetition, len(locations)) if repetition else next(gathered)


@lru_cache(maxsize=4096)
def _find_repetition(locations: tuple[Location | None, ...], is_bit_packed: bool) -> _Repetition | None:
    if locations[0] is None:
        return None
    line, start = locations[0]
    period = 1
    while True:
        period = min(period, len(locations))
        if all(each is None or each == (line, start + n % period) for n, each in enumerate(locations)):
            _, last = max(filter(None, locations))
            return _Repetition(Run(line, start, last - start + 1), period)
        if period == len(locations) or is_bit_packed:
            return None
        period *= 2


def _load_repeated(b: Emitter, memory: Addressing, repetition: _Repetition, width: int) -> Value:
    run, period = repetition
    if period == 1:
        return b.splat(memory.load(b, memory.element, run.location), width)
    vector = _load_run(b, memory, run, period)
    return vector if period == width else b.shuffle(vector, None, [n % period for n in range(width)])


def _gather(b: Emitter, memory: Addressing, wanted: list[Locations]) -> Iterator[Value]:
    """Load runs that cover all the locations, and shuffle their lanes into place."""
    needed = {each for locations in wanted for each in locations if each}
    widest = max(power_of_two(max(map(len, wanted))), SEGMENT_BITS // memory.element.bits)
    lanes: dict[Location | None, Lane | None] = {None: None}
    for run in _cover(b, memory, needed, longest=min(widest, memory.longest_run(b))):
        vector = _load_run(b, memory, run, power_of_two(run.length))
        lanes.update((location, (vector, n)) for n, location in enumerate(run.locations()))
    yield from permute(b, memory.element, [[lanes[each] for each in locations] for locations in wanted])


def _cover(b: Emitter, memory: Addressing, needed: Iterable[Location], longest: int) -> list[Run]:
    """The loads that take in these locations. Columns are kept apart where that makes regular shuffles."""
    runs = find_runs(needed)
    fits_one_shuffle = b.target.permutes_freely and sum(run.length for run in runs) <= 2 * longest
    if (stride := memory.gapless_stride) is not None and not fits_one_shuffle:
        runs = [column for run in runs for column in run.cut_at_columns(stride)]
    loads: list[Run] = []
    for run in runs:
        if loads and _should_share_load(b, memory, loads[-1], run, longest):
            previous = loads.pop()
            loads.append(previous._replace(length=run.end - previous.start))
        else:
            loads += run.cut(longest)
    return loads


def _should_share_load(b: Emitter, memory: Addressing, first: Run, second: Run, longest: int) -> bool:
    """Whether one load should take both runs, and whatever lies between them."""
    length, bits = second.end - first.start, memory.element.bits
    if first.line != second.line or length > longest:
        return False
    fits_segment = length * bits <= SEGMENT_BITS
    is_regular_column = memory.stride == second.length and second.length == power_of_two(second.length)
    if fits_segment or is_regular_column:
        return True
    is_short = second.length * bits < SEGMENT_BITS
    return b.target.permutes_freely and (first.end == second.start or is_short)


def _load_run(b: Emitter, memory: Addressing, run: Run, width: int) -> Value:
    """A vector of `width` lanes that starts with the run."""
    type = vector_of(width, memory.element)
    if memory.volatile:
        exact = memory.load(b, vector_of(run.length, memory.element), run.location)
        return b.fence(b.fit(exact, width))
    if (narrow := power_of_two(run.length)) < width:
        return b.fit(_load_run(b, memory, run, narrow), width)
    if run.length == width or run.start + width <= memory.readable:
        return memory.load(b, type, run.location)
    if b.target.masks(memory.element):
        mask = lane_mask([n < run.length for n in range(width)])
        return b.masked_load(type, *memory.address(b, run.location), mask)
    if (back := width - run.length) <= run.start:
        earlier = memory.load(b, type, (run.line, run.start - back))
        return b.shuffle(earlier, None, [n + back if n < run.length else None for n in range(width)])
    lanes: dict[int, Lane] = {}
    for half in run.as_powers_of_two():
        vector = _load_run(b, memory, half, half.length)
        for n in range(half.length):
            lanes.setdefault(half.start - run.start + n, (vector, n))
    return next(permute(b, memory.element, [[lanes.get(n) for n in range(width)]]))
