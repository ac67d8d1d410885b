"""A loop that is worth batching, swept over every way in which one trip may read what another writes."""

import pytest
from harness.arrays import DISTANCES, LANE_COUNTS
from harness.builder import Builder
from harness.check import check
from harness.control import Repeat
from harness.elements import FLOAT, I32, I64
from harness.settings import HOST_CPUS, Settings

RECORD = 9  # a 3×3 matrix
TRIPS = 2 * max(LANE_COUNTS) + 1
on_narrowest_and_widest = pytest.mark.parametrize("cpu", dict.fromkeys([HOST_CPUS[0], "native"]))


def transform_loop(b, places, repeats=1):
    """`to = R·origin·Rᵀ` on each trip, `repeats` times, where `places(counter)` gives the two pointers."""
    rotation = b.load(b.buffer(FLOAT, RECORD), RECORD, align=4)
    loop, count = Repeat(next(b.numbers), leaves_if=True), b.run_time(TRIPS)
    b.block.append(loop)
    counter = b.phi(loop, b.scalar(0))
    with b.inside(loop.blocks[2]):
        to, origin = places(counter.result)
        for _ in range(repeats):
            turned = b.multiply(rotation, b.load(origin, RECORD, align=4), 3, 3, 3)
            b.store(b.multiply(turned, b.transpose(rotation, 3, 3), 3, 3, 3), to, align=4)
        counter.operands[1] = b.apply("add", counter.result, b.scalar(1), flags="nuw nsw")
        loop.test = b.compare("eq", counter.operands[1], count)
    return b.program


def record(b, array, index):
    return b.advance(array, b.apply("mul", index, b.scalar(RECORD), flags="nuw nsw"), largest=0)


def overlapping_arrays(distance, repeats=1):
    b = Builder()
    origin = b.buffer(FLOAT, TRIPS * RECORD + abs(distance), max(0, -distance))
    to = b.alias(origin.address.buffer, max(0, distance))
    return transform_loop(b, lambda i: (record(b, to, i), record(b, origin, i)), repeats)


@on_narrowest_and_widest
def test_arrays_that_overlap_by_each_distance(cpu):
    whole_records = [each * RECORD + skew for each in (*DISTANCES, TRIPS) for skew in (-1, 0, 1)]
    for distance in sorted({*range(2 * RECORD), *whole_records}):
        check(overlapping_arrays(distance), Settings(cpu))
        check(overlapping_arrays(-distance), Settings(cpu))


@on_narrowest_and_widest
@pytest.mark.parametrize("distance", [-1, 0, 1, RECORD - 1])
def test_record_that_is_read_again_after_a_store_that_overlaps_it(distance, cpu):
    check(overlapping_arrays(distance, repeats=2), Settings(cpu))


@on_narrowest_and_widest
def test_indexed_record_that_is_read_again_after_a_store_to_it(cpu):
    b = Builder()
    array = b.buffer(FLOAT, TRIPS * RECORD)
    index_arrays = [b.buffer(I32, list(range(TRIPS))) for _ in ("to", "origin")]

    def places(i):
        indices = [b.load(b.advance(each, i, largest=0), None, align=4) for each in index_arrays]
        return [record(b, array, b.cast("zext", each, I64)) for each in indices]

    check(transform_loop(b, places, repeats=2), Settings(cpu))


@on_narrowest_and_widest
@pytest.mark.parametrize("distance", [-RECORD, 1, *(lanes * RECORD - 1 for lanes in (1, *LANE_COUNTS))])
def test_dependence_at_a_known_distance(distance, cpu):
    b = Builder()
    array = b.buffer(FLOAT, TRIPS * RECORD + abs(distance))

    def places(i):
        first = record(b, array, i)
        second = b.advance(first, b.scalar(abs(distance)))
        return (second, first) if distance > 0 else (first, second)

    check(transform_loop(b, places), Settings(cpu))


def update_through(numbers):
    b = Builder()
    array, indices = b.buffer(FLOAT, TRIPS * RECORD), b.buffer(I32, numbers)

    def places(i):
        index = b.load(b.advance(indices, i, largest=0), None, align=4)
        return [record(b, array, b.cast("zext", index, I64))] * 2

    return transform_loop(b, places)


@on_narrowest_and_widest
def test_one_index_that_is_repeated(cpu):
    for later in range(1, max(LANE_COUNTS) + 2):
        for earlier in {0, later // 2, later - 1}:
            check(update_through([earlier if n == later else n for n in range(TRIPS)]), Settings(cpu))
