"""Storing a region's results, once all that it reads has been read."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from matrixopt.elements.terms import Term
from matrixopt.ir.types import Shape
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.permute import power_of_two
from matrixopt.lower.matrix.view import View
from matrixopt.regions.emit.gathering import Gatherer
from matrixopt.regions.packing.packs import Lanes
from matrixopt.regions.tracing.memory import Area, Write
from matrixopt.target.isa import Target


class Run(NamedTuple):
    """Consecutive elements, that one vector holds and that are stored on one condition."""

    area: Area
    offset: int
    terms: list[Term]
    condition: Term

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
            and offset == run.offset + len(run.terms) * value.type.bits // 8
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


def store_runs(b: Emitter, gatherer: Gatherer, runs: list[Run]) -> None:
    stores: list[tuple[Run, Value]] = []
    for run in runs:
        if len(run.terms) > 1 and 2 * len(set(filter(gatherer.is_scalar, run.terms))) <= len(run.terms):
            stores.append((run, gatherer.vector(run.lanes)))
            continue
        for n, term in enumerate(run.terms):
            stores.append(
                (
                    run._replace(offset=run.offset + n * term.type.bits // 8, terms=[term]),
                    gatherer.scalar(term),
                )
            )
    pointers = [_destination(b, gatherer, run) for run, _ in stores]
    for (run, value), pointer in zip(stores, pointers, strict=True):
        if count := value.type.lanes and len(run.terms):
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
