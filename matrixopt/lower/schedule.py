"""Assigning a matrix to its home in the cheapest way that the cost model knows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from matrixopt.ir.types import Shape
from matrixopt.ir.values import identity
from matrixopt.lower.candidates import (
    is_prescribed,
    lanes_for,
    other_batches,
    other_stores,
    tilings,
)
from matrixopt.lower.cost import Meter
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.matrix import Matrix, Span, Storage
from matrixopt.lower.product import product_in
from matrixopt.lower.register_tiles import estimate
from matrixopt.lower.registers import Registers
from matrixopt.lower.tiler import Tiler
from matrixopt.lower.tiling import Tiling
from matrixopt.lower.view import View

_OVERLAP_CHECK_CYCLES = 2
_UNPACKING_CYCLES = 0.8
_STALL_CYCLES, _FORWARD_CYCLES = 26, 9  # the second grows with the width, and with any shuffle on the way
_MOST_PRICED = 4  # tilings of one product, unless it is tiny and so quick to price
_TINY_CYCLES = 40
_SHALLOW = 4
_SLACK_CYCLES = 3


@dataclass(frozen=True)
class Part:
    """One tiling, for some rows of the problem as it is or transposed."""

    tiling: Tiling
    rows: range
    is_transposed: bool = False
    is_flattened: bool = False  # all operands are dense, so the shape is taken to be one long column

    def of(self, b: Emitter, destination: Storage, source: Matrix) -> tuple[Storage, Matrix]:
        if self.is_flattened:
            flat = _flattened(destination, source)
            assert flat is not None
            return flat
        destination, source = _rows_of(b, self.rows, destination, source)
        return (
            (destination.transposed(), source.transposed()) if self.is_transposed else (destination, source)
        )

    def shape(self, whole: Shape) -> Shape:
        if self.is_flattened:
            return Shape(whole.size, 1)
        shape = Shape(len(self.rows), whole.columns)
        return shape.transposed if self.is_transposed else shape


@dataclass(frozen=True)
class Schedule:
    parts: tuple[Part, ...]
    cycles: float

    def reads_before_writing(self, shape: Shape) -> bool:
        """There is one tile, so the result may overlap the operands."""
        part = self.parts[0]
        tile, extent = part.tiling.tile, part.shape(shape)
        return len(self.parts) == 1 and tile.rows >= extent.rows and tile.columns >= extent.columns

    def run(self, b: Emitter, destination: Storage, source: Matrix) -> None:
        if isinstance(destination, View) and (
            destination.is_reread or not self.reads_before_writing(source.shape)
        ):
            destination = destination.hidden(b)
        for part in self.parts:
            Tiler(b, part.tiling, assign).run(*part.of(b, destination, source))


def assign(b: Emitter, destination: Storage, source: Matrix) -> Schedule:
    """The two must not overlap, unless each element is made only from the one that it replaces."""
    schedule = choose(b, destination, source, may_overlap=False)
    schedule.run(b, destination, source)
    return schedule


def choose(b: Emitter, destination: Storage, source: Matrix, may_overlap: bool) -> Schedule:
    key = destination.signature(), source.signature(), may_overlap, _is_update(destination, source)
    if key not in b.schedules:
        b.schedules[key] = _Search(b, destination, source, may_overlap).best()
    schedule = b.schedules[key]
    assert isinstance(schedule, Schedule)
    return schedule


def _is_within_reach(estimated: float, least: float, is_unsure: bool) -> bool:
    return estimated <= least * (1.5 if is_unsure else 1.17) + 4 * _SLACK_CYCLES


def _cycles(schedule: Schedule) -> float:
    return schedule.cycles


def _shared_vectors(part: Part, whole: Shape) -> int:
    """Columns that do not start a vector of their own. The next operation will have to shuffle them out."""
    (rows, columns), (strip, span) = part.shape(whole), part.tiling.vector
    if part.is_transposed:
        return 0 if whole.is_vector else whole.columns
    if part.tiling.is_flat or part.tiling.regroup:
        return columns * part.tiling.is_flat
    return -(-rows // strip) * (columns - -(-columns // span))


def _is_update(destination: Storage, source: Matrix) -> bool:
    """As in `C += A·B`."""
    if not isinstance(destination, View):
        return False
    views = (each for each in source.walk() if isinstance(each, View))
    return any(identity(each.pointer) == identity(destination.pointer) for each in views)


def _rows_of(b: Emitter, rows: range, destination: Storage, source: Matrix) -> tuple[Storage, Matrix]:
    spans = Span(rows.start, len(rows)), Span(0, source.shape.columns)
    return destination.window(b, *spans), source.window(b, *spans)


def _flattened(destination: Storage, source: Matrix) -> tuple[Storage, Matrix] | None:
    column = Shape(source.shape.size, 1)
    flat_destination, flat_source = destination.reshaped(column), source.reshaped(column)
    return (flat_destination, flat_source) if flat_destination and flat_source else None


class _Search:
    def __init__(self, b: Emitter, destination: Storage, source: Matrix, may_overlap: bool) -> None:
        self.b = b
        if isinstance(destination, Registers):  # pricing writes to it, and it would remember that
            destination = replace(destination, lanes=list(destination.lanes))
        self.destination = destination
        self.source = source
        self.may_overlap = may_overlap
        self.is_update = _is_update(destination, source)
        self.product = product_in(source)
        self.lanes = lanes_for(source, b.target)

    def best(self) -> Schedule:
        rows = range(self.source.shape.rows)
        if is_prescribed(self.destination, self.source, self.b.policy):
            return Schedule((Part(next(tilings(self.destination, self.source, self.b.policy)), rows),), 0)
        plans = [[self._ranked(rows)]]
        # A few rows past the last full vector may fill lanes better as a problem of their own.
        ragged = len(rows) % self.lanes
        if self.product and len(rows) > self.lanes >= 2 * ragged > 0 and self.source.shape.columns > 1:
            plans.append([self._ranked(rows[:-ragged]), self._ranked(rows[-ragged:])])
        estimates = [sum(ranked[0][0] for ranked in plan) for plan in plans]
        schedules = []
        for plan, estimated in zip(plans, estimates, strict=True):
            if _is_within_reach(estimated, min(estimates), is_unsure=False):
                chosen = [self._cheapest(ranked) for ranked in plan]
                schedules.append(Schedule(tuple(each.parts[0] for each in chosen), sum(map(_cycles, chosen))))
        return min(schedules, key=_cycles)

    def _ranked(self, rows: range) -> list[tuple[float, Part]]:
        def estimated(part: Part) -> float:
            product = product_in(part.of(self.b, self.destination, self.source)[1])
            return estimate(product, part.tiling, self.b.target) if product else 0

        return sorted(((estimated(part), part) for part in self._parts(rows)), key=lambda pair: pair[0])

    def _cheapest(self, ranked: list[tuple[float, Part]]) -> Schedule:
        """Price those that the estimate cannot tell apart, and refine the winner."""
        least = next((estimated for estimated, _ in ranked if estimated), 0)
        # In a shallow product the stores count most, and the estimate knows least about those.
        is_unsure = least < _TINY_CYCLES or (self.product is not None and self.product.depth <= _SHALLOW)
        likely = [part for estimated, part in ranked if _is_within_reach(estimated, least, is_unsure)]
        most = len(likely) if is_unsure else _MOST_PRICED
        best, *others = sorted(map(self._priced, likely[:most]), key=_cycles)
        rivals = [each for each in others[:1] if each.cycles < best.cycles * 1.04 + _SLACK_CYCLES]
        return min(map(self._refined, (best, *rivals)), key=_cycles)

    def _refined(self, schedule: Schedule) -> Schedule:
        problem = schedule.parts[0].of(self.b, self.destination, self.source)
        for alternatives in (other_batches, other_stores):
            [part] = schedule.parts
            others = alternatives(part.tiling, *problem, self.b.target)
            schedule = min(
                [schedule, *(self._priced(replace(part, tiling=each)) for each in others)], key=_cycles
            )
        return schedule

    def _parts(self, rows: range) -> Iterator[Part]:
        policy = self.b.policy
        destination, source = _rows_of(self.b, rows, self.destination, self.source)
        if not self.product and source.shape.columns > 1 and (flat := _flattened(destination, source)):
            yield from (Part(each, rows, is_flattened=True) for each in tilings(*flat, policy))
            if not any(isinstance(each, Registers) for each in source.walk()):
                return
        yield from (Part(each, rows) for each in tilings(destination, source, policy))
        if self.product:
            may_flip = source.shape.columns > 1 or self.product.may_reorder
        else:
            may_flip = source.shape.columns > 1 and (len(rows) == 1 or source.runs_across)
        if may_flip:
            flipped = tilings(destination.transposed(), source.transposed(), policy)
            yield from (Part(each, rows, is_transposed=True) for each in flipped)

    def _priced(self, part: Part) -> Schedule:
        meter = Meter(self.b)
        schedule = Schedule((part,), 0)
        schedule.run(meter, self.destination, self.source)
        is_whole = len(part.rows) == self.source.shape.rows
        is_safe = is_whole and schedule.reads_before_writing(self.source.shape)
        needs_check = self.may_overlap and not is_safe and part.rows.start == 0
        cycles = meter.work.cost(self.b.target) + _OVERLAP_CHECK_CYCLES * needs_check
        if self.product and isinstance(self.destination, Registers):
            cycles += _UNPACKING_CYCLES * _shared_vectors(part, self.source.shape)
        if self.is_update:
            # The next update of the same matrix cannot start until this one's stores reach its loads.
            stores = part.tiling.regroup or part.tiling
            is_exact = stores.whole_remainder == 0
            bits = stores.vector.rows * self.source.element.bits if is_exact else 1024
            wait = _STALL_CYCLES if meter.stalls_loads else _FORWARD_CYCLES + bits // 256
            cycles = max(cycles, wait) + 0.3 * min(cycles, wait)
        return replace(schedule, cycles=cycles)
