"""The search for the cheapest schedule: rank the candidates, price the likely ones, refine the winner."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from matrixopt.ir.types import Shape
from matrixopt.ir.values import identity
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.kernel.expression import Expression
from matrixopt.lower.kernel.loop_nest import Assign
from matrixopt.lower.kernel.tiling import Layout
from matrixopt.lower.matrix.base import Destination
from matrixopt.lower.matrix.registers import Registers, RegisterWriter
from matrixopt.lower.matrix.view import View
from matrixopt.lower.search import candidates
from matrixopt.lower.search.estimate import estimate
from matrixopt.lower.search.meter import Meter
from matrixopt.lower.search.schedule import Band, Schedule, flattened, rows_of
from matrixopt.lower.search.work import Bill

# How far the estimate is trusted. A candidate is priced if it is within a factor and a margin of the best.
_TRUSTED_FACTOR, _DOUBTED_FACTOR, _MARGIN_CYCLES = 1.17, 1.5, 12
_MOST_PRICED = 4  # where it is trusted
_TINY_CYCLES, _SHALLOW_DEPTH = 40, 4  # it is doubted for these, in which the stores count most
_RIVAL_FACTOR, _RIVAL_MARGIN_CYCLES = 1.04, 3  # a runner-up this close is refined too

_by_cycles = attrgetter("cycles")


class Scheduler:
    """It remembers each answer, for all the functions of a module."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Schedule] = {}

    def choose(self, b: Emitter, destination: Destination, source: Expression, may_overlap: bool) -> Schedule:
        """With `may_overlap`, a schedule of several tiles is charged for the check that it needs."""
        is_update = _is_update(destination, source)
        key = b.policy, destination.signature(), source.signature(), may_overlap, is_update
        if key not in self._known:
            self._known[key] = Search(b, destination, source, may_overlap, self.assign).best()
        return self._known[key]

    def assign(self, b: Emitter, destination: Destination, source: Expression) -> Schedule:
        """The two must not overlap, unless each element is made only from the one that it replaces."""
        schedule = self.choose(b, destination, source, may_overlap=False)
        schedule.run(b, destination, source, self.assign)
        return schedule

    def assign_in_layout(
        self, b: Emitter, writer: RegisterWriter, source: Expression, layout: Layout
    ) -> Schedule:
        """Compute the source into registers, and in this layout if any tiling gives it."""
        key = b.policy, writer.signature(), source.signature(), layout
        if key not in self._known:
            self._known[key] = Search(b, writer, source, False, self.assign).best_in_layout(layout)
        self._known[key].run(b, writer, source, self.assign)
        return self._known[key]


class _Candidate(NamedTuple):
    cycles: float  # by the estimate
    band: Band


class Search:
    def __init__(
        self, b: Emitter, destination: Destination, source: Expression, may_overlap: bool, assign: Assign
    ) -> None:
        self.b = b
        self.destination = destination
        self.source = source
        self.may_overlap = may_overlap
        self.assign = assign

    def best(self) -> Schedule:
        if candidates.is_prescribed(self.destination, self.source, self.b.policy):
            tiling = next(candidates.tilings(self.destination, self.source, self.b.policy))
            return Schedule((Band(tiling, range(self.source.shape.rows)),))
        splits = [[self.ranked(rows) for rows in split] for split in self.row_splits()]
        estimates = [sum(ranked[0].cycles for ranked in split) for split in splits]
        schedules = [
            _joined([self._cheapest(ranked) for ranked in split])
            for split, estimated in zip(splits, estimates, strict=True)
            if estimated <= min(estimates) * _TRUSTED_FACTOR + _MARGIN_CYCLES
        ]
        return min(schedules, key=_by_cycles)

    def best_in_layout(self, layout: Layout) -> Schedule:
        ranked = [each for each in self.ranked(range(self.source.shape.rows)) if each.band.layout == layout]
        return self._cheapest(ranked) if ranked else self.best()

    def row_splits(self) -> Iterator[list[range]]:
        """All rows together; and a few past the last full vector apart, where they may fill lanes better."""
        rows, lanes = range(self.source.shape.rows), candidates.lanes_for(self.source, self.b.target)
        yield [rows]
        full_vectors, ragged_rows = divmod(len(rows), lanes)
        wastes_half_a_vector = full_vectors > 0 and 0 < ragged_rows <= lanes // 2
        if wastes_half_a_vector and self.source.product and self.source.shape.columns > 1:
            yield [rows[:-ragged_rows], rows[-ragged_rows:]]

    def bands(self, rows: range) -> Iterator[Band]:
        """Every candidate for these rows: flattened, as they stand, and transposed."""
        policy = self.b.policy
        destination, source = rows_of(self.b, rows, self.destination, self.source)
        has_columns = source.shape.columns > 1
        if not source.product and has_columns and (flat := flattened(destination, source)):
            yield from (Band(each, rows, is_flattened=True) for each in candidates.tilings(*flat, policy))
            if not any(isinstance(each, Registers) for each in source.walk()):
                return  # in memory, nothing beats one long column
        yield from (Band(each, rows) for each in candidates.tilings(destination, source, policy))
        if source.product:
            may_transpose = has_columns or source.product.step.may_reorder
        else:
            may_transpose = has_columns and (len(rows) == 1 or source.matrix.is_row_major)
        if may_transpose:
            tilings = candidates.tilings(destination.transposed(), source.transposed(), policy)
            yield from (Band(each, rows, is_transposed=True) for each in tilings)

    def ranked(self, rows: range) -> list[_Candidate]:
        return sorted((_Candidate(self._estimate(band), band) for band in self.bands(rows)), key=_by_cycles)

    def _estimate(self, band: Band) -> float:
        _, source = band.problem(self.b, self.destination, self.source)
        return estimate(source.product, band.tiling, self.b.target) if source.product else 0

    def _cheapest(self, ranked: list[_Candidate]) -> Schedule:
        best, *others = sorted(map(self.priced, self._likely(ranked)), key=_by_cycles)
        limit = best.cycles * _RIVAL_FACTOR + _RIVAL_MARGIN_CYCLES
        rivals = [each for each in others[:1] if each.cycles < limit]
        return min(map(self.refined, (best, *rivals)), key=_by_cycles)

    def _likely(self, ranked: list[_Candidate]) -> list[Band]:
        """The candidates whose estimates are so near the best that only the meter can rank them."""
        least = next((each.cycles for each in ranked if each.cycles), 0)
        product = self.source.product
        is_doubted = least < _TINY_CYCLES or (product is not None and product.depth <= _SHALLOW_DEPTH)
        limit = least * (_DOUBTED_FACTOR if is_doubted else _TRUSTED_FACTOR) + _MARGIN_CYCLES
        likely = [each.band for each in ranked if each.cycles <= limit]
        return likely if is_doubted else likely[:_MOST_PRICED]

    def refined(self, schedule: Schedule) -> Schedule:
        """The best way to gather its operands, and then the best way to store its result."""
        problem = schedule.bands[0].problem(self.b, self.destination, self.source)
        for alternatives in candidates.other_batches, candidates.other_stores:
            [band] = schedule.bands
            others = [
                replace(band, tiling=each) for each in alternatives(band.tiling, *problem, self.b.target)
            ]
            schedule = min([schedule, *map(self.priced, others)], key=_by_cycles)
        return schedule

    def metered(self, band: Band) -> Meter:
        meter = Meter(self.b)
        Schedule((band,)).run(meter, self.destination, self.source, self.assign)
        return meter

    def bill(self, band: Band) -> Bill:
        meter = self.metered(band)
        is_unpacked = self.source.product and isinstance(self.destination, RegisterWriter)
        return Bill(
            meter.finish(),
            self._needs_overlap_check(band),
            _columns_to_unpack(band, self.source.shape) if is_unpacked else 0,
            self._wait_for_stores(band, meter),
        )

    def priced(self, band: Band) -> Schedule:
        return Schedule((band,), self.bill(band).cycles(self.b.target.costs))

    def _needs_overlap_check(self, band: Band) -> bool:
        """One check serves all the bands, so the first is charged for it."""
        shape = self.source.shape
        is_one_tile = len(band.rows) == shape.rows and Schedule((band,)).is_one_tile(shape)
        return self.may_overlap and not is_one_tile and band.rows.start == 0

    def _reloads_elements_of_wide_store(self, band: Band) -> bool:
        """A packed right factor goes to scratch several columns at a time, and comes back by element."""
        product = band.problem(self.b, self.destination, self.source)[1].product
        if not (product and band.tiling.packs_right and band.tiling.vector.columns == 1):
            return False
        lanes = self.b.target.lanes(product.element)
        return product.depth < lanes and lanes % product.depth == 0 and product.right.shape.size >= lanes

    def _wait_for_stores(self, band: Band, meter: Meter) -> float:
        """The cycles until stores reach the loads that need them: of a packed factor, or the next update."""
        costs, stores = self.b.target.costs, band.tiling.regroup or band.tiling
        if self._reloads_elements_of_wide_store(band):
            return costs.stall_cycles
        if not _is_update(self.destination, self.source):
            return 0
        if meter.has_masked_store:
            return costs.stall_cycles
        if stores.whole_remainder != 0:
            return costs.joining_cycles
        bits = stores.vector.rows * self.source.element.bits
        return costs.forwarding_cycles + costs.forwarding_width_cycles * (bits // 256)


def _joined(schedules: list[Schedule]) -> Schedule:
    return Schedule(tuple(band for each in schedules for band in each.bands), sum(map(_by_cycles, schedules)))


def _is_update(destination: Destination, source: Expression) -> bool:
    """The source reads the destination, as in `C += A·B`."""
    if not isinstance(destination, View):
        return False
    views = (each for each in source.walk() if isinstance(each, View))
    return any(identity(each.pointer) == identity(destination.pointer) for each in views)


def _columns_to_unpack(band: Band, whole: Shape) -> int:
    """How many columns of the result share a vector, so that the next operation must shuffle them out."""
    tiling, shape = band.tiling, band.shape(whole)
    if band.is_transposed:
        return 0 if whole.is_vector else whole.columns
    if tiling.is_flat:
        return shape.columns
    if tiling.regroup:
        return 0
    vectors = shape.tiles(tiling.vector)
    return vectors.rows * (shape.columns - vectors.columns)
