"""Storing a region's results."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from matrixopt.elements.terms import Term
from matrixopt.ir.ops import Alloca
from matrixopt.ir.types import Shape
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.permute import power_of_two
from matrixopt.lower.matrix.view import View
from matrixopt.regions.emit.gathering import Gatherer, is_kept_in_memory
from matrixopt.regions.packing.packs import Lanes, Pack
from matrixopt.regions.tracing.memory import Area, Write
from matrixopt.regions.tracing.region import Region
from matrixopt.target.isa import Target


class Run(NamedTuple):
    """Consecutive elements, that one vector holds and that are stored on one condition."""

    area: Area
    offset: int
    terms: list[Term]
    condition: Term

    @property
    def size(self) -> int:
        """Of an element, in bytes."""
        return self.terms[0].type.bits // 8

    @property
    def lanes(self) -> Lanes:
        return (*self.terms, *[None] * (power_of_two(len(self.terms)) - len(self.terms)))


def runs_of(area: Area, writes: Mapping[int, Write], target: Target) -> Iterator[Run]:
    """Cut as packs that run down columns are, so that those need no shuffle."""
    run = None
    for offset, (value, condition) in sorted(writes.items(), key=lambda pair: pair[0]):
        width = target.lanes(value.type)
        continues = (
            run is not None
            and (run.condition, run.terms[0].type) == (condition, value.type)
            and offset == run.offset + len(run.terms) * run.size
            and len(run.terms) < width
            and not _starts_vector(area, offset, value, width)
        )
        if run and continues:
            run.terms.append(value)
            continue
        if run:
            yield run
        run = Run(area, offset, [value], condition)
    if run:
        yield run


def _starts_vector(area: Area, offset: int, value: Term, width: int) -> bool:
    """Short columns share a vector."""
    size = value.type.bits // 8
    for start, shape in area.shapes.items():
        if start <= offset < start + shape.size * size:
            index = (offset - start) // size
            return index == 0 or (2 * shape.rows > width and index % shape.rows % width == 0)
    sheet, element = area.place(offset, value.type)
    return sheet.rows is not None and 2 * sheet.rows > width and sheet.cell(element)[0] % width == 0


class StoreSchedule:
    """A run is stored as soon as it is computed, to free its register, unless that could do harm.

    It could if the region reads that memory, or if the original might take over and not write it again.
    """

    def __init__(self, region: Region, runs: list[Run], packs: Sequence[Pack]) -> None:
        self.last: list[Run] = []
        self._after: dict[Term, list[Run]] = defaultdict(list)
        maker = {term: n for n, each in enumerate(packs) for term in each.terms}
        unchecked = {area for pair in region.may_overlap if pair not in region.overlaps for area in pair}
        read = {(area, offset) for area in region.address_terms for offset, _ in area.loads}
        for run in runs:
            offsets = range(run.offset, run.offset + len(run.terms) * run.size, run.size)
            is_harmless = run.area not in unchecked and all((run.area, each) not in read for each in offsets)
            if isinstance(run.area.pointer, Alloca):  # SROA needs a small one's stores in order of address
                is_harmless &= is_kept_in_memory(run.area, region.setting.policy)
            makers = [maker[term] for term in run.terms if term in maker]
            if makers and is_harmless and run.condition.literal and not region.interpreter.guards:
                self._after[packs[max(makers)].first].append(run)
            else:
                self.last.append(run)

    def after(self, pack: Pack) -> list[Run]:
        return self._after.get(pack.first, [])


def store_runs(b: Emitter, gatherer: Gatherer, runs: list[Run]) -> None:
    stores: list[tuple[Run, Value]] = []
    for run in runs:
        if len(run.terms) > 1 and 2 * len(set(filter(gatherer.is_scalar, run.terms))) <= len(run.terms):
            stores.append((run, gatherer.vector(run.lanes)))
            continue
        for n, term in enumerate(run.terms):
            single = run._replace(offset=run.offset + n * run.size, terms=[term])
            stores.append((single, gatherer.scalar(term)))
    pointers = [_destination(b, gatherer, run) for run, _ in stores]
    for (run, value), pointer in zip(stores, pointers, strict=True):
        if value.type.lanes:
            count = len(run.terms)
            cells = tuple((n, 0) if n < count else None for n in range(value.type.lanes))
            View.of(Shape(count, 1), value.type.element, pointer, 1, count).write(b, [cells], [value])
        else:
            b.store(value, pointer, 1)


def _destination(b: Emitter, gatherer: Gatherer, run: Run) -> Value:
    """A store that the source would not make goes to scratch."""
    pointer = gatherer.reader.pointer(run.area, run.offset)
    if run.condition.literal is not None:
        return pointer
    with b.scratch_scope():
        return b.select(gatherer.scalar(run.condition), pointer, b.scratch(run.terms[0].type, len(run.terms)))
