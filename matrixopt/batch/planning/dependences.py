"""When a group's trips may run together: it does all its loads first, and then stores record by record.

- Affine and fixed records are compared once, before the first group.
- An indexed record is compared in each group, by the lowest and the highest byte that its lanes touch.
- If the other is an indexed record in the same array, that would always fail, so all pairs of lanes are.
- If a stale read could lead to an access that the source never makes, the lanes are compared one by one,
  each before the next loads anything.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from matrixopt.analysis.aliasing import Aliasing, Region
from matrixopt.batch.tracing.accesses import Kind, Record, size_of
from matrixopt.elements.linear import Linearizer
from matrixopt.elements.terms import ObstacleError, Read, Term, Variance


class Footprint(NamedTuple):
    """The bytes of one record that a trip reads, or those that it writes."""

    record: Record
    sizes: dict[int, int]  # by offset
    condition: Term  # that holds for any access to them
    first: int  # the positions of the first access and the last, among the terms
    last: int

    @property
    def low(self) -> int:
        return min(self.sizes)

    @property
    def extent(self) -> int:
        return max(offset + size for offset, size in self.sizes.items()) - self.low


class Stop(NamedTuple):
    """A condition that is tested in order of the lanes. If it holds, the original loop takes the group."""

    condition: Term
    position: int  # among the terms
    guards_one_read: bool = False  # so it need only come before that read


@dataclass(eq=False)
class Hull:
    """Indexed footprints in one array, taken as the one range that covers them in a group."""

    footprints: list[Footprint] = field(default_factory=list)


class Range(NamedTuple):
    start: Term
    size: Term


@dataclass
class Checks:
    conflicts: list[Term] = field(default_factory=list)  # for all the trips that are to be batched
    stops: list[Stop] = field(default_factory=list)
    hulls: dict[tuple[Hull, Hull | Range], None] = field(default_factory=dict)  # that must not meet
    pairs: list[tuple[Footprint, Footprint]] = field(default_factory=list)  # a write and a read
    indexed_reads: list[Footprint] = field(default_factory=list)  # that an indexed write may reach


def _array_of(record: Record) -> frozenset[Term]:
    """The part of its address that never changes."""
    return frozenset(atom for atom, _ in record.form.atoms if atom.variance <= Variance.INVARIANT)


class Dependences:
    def __init__(self, linearizer: Linearizer, aliasing: Aliasing, width: int, trips: Term) -> None:
        self.linearizer, self.terms, self.aliasing = linearizer, linearizer.terms, aliasing
        self.width, self.trips = width, trips
        self.checks = Checks()
        self._hulls: dict[object, Hull] = {}
        self._steering: set[Term] = set()

    def check(self, records: Iterable[Record], needed: set[Term], steering: set[Term]) -> Checks:
        """`needed` holds the reads that a group makes ahead of its stores.

        `steering` holds those that decide, before any hull is compared, what else is loaded.
        """
        self._steering = steering
        reads = [each for record in records for each in self._read_footprints(record, needed)]
        writes = [self._write_footprint(record) for record in records if record.writes]
        for write in writes:
            if write.record.kind is Kind.AFFINE and self._meets_other_trip(write, write):
                raise ObstacleError("two trips write to the same memory")
            for read in reads:
                self._compare(write, read, is_read=True)
        for first, second in combinations(writes, 2):
            if not first.record.kind is second.record.kind is Kind.INDEXED:  # those are stored in order
                self._compare(first, second, is_read=False)
        return self.checks

    def _read_footprints(self, record: Record, needed: set[Term]) -> Iterable[Footprint]:
        by_condition: dict[Term, list[Read]] = {}
        for (_, condition), read in record.reads.items():
            if read in needed:
                by_condition.setdefault(condition, []).append(read)
        for condition, reads in by_condition.items():
            sizes = {each.offset: size_of(each) for each in reads}
            first, last = min(each.position for each in reads), max(each.last_position for each in reads)
            yield Footprint(record, sizes, condition, first, last)

    def _write_footprint(self, record: Record) -> Footprint:
        writes = [write for _, write in record.write_order]
        condition = self.terms.false
        for each in dict.fromkeys(write.condition for write in writes):
            condition = self.terms.either(each, condition)
        sizes = {offset: size_of(write.value) for offset, write in record.writes.items()}
        return Footprint(record, sizes, condition, writes[0].position, writes[-1].position)

    def _compare(self, write: Footprint, other: Footprint, is_read: bool) -> None:
        kinds = write.record.kind, other.record.kind
        if not self._may_alias(write.record, other.record):
            return
        if Kind.INDEXED not in kinds:
            self._compare_affine(write, other, is_read)
        elif kinds == (Kind.INDEXED, Kind.INDEXED):
            self.checks.indexed_reads.append(other)
            if _array_of(write.record) == _array_of(other.record):
                self.checks.pairs.append((write, other))
            else:
                self.checks.hulls[self._hull(write, is_read=False), self._hull(other, is_read=True)] = None
        else:
            indexed, affine = (write, other) if kinds[0] is Kind.INDEXED else (other, write)
            whole = self._whole_range(affine)
            if is_read and self._steering.intersection(other.record.reads.values()):
                meets = self._meet(self._start(indexed), self.terms.index(indexed.extent), *whole)
                position = indexed.last if indexed is write else indexed.first - 1
                condition = self.terms.both(indexed.condition, meets)
                self.checks.stops.append(Stop(condition, position, guards_one_read=indexed is other))
            else:
                self.checks.hulls[self._hull(indexed, is_read and indexed is other), whole] = None

    def _hull(self, footprint: Footprint, is_read: bool) -> Hull:
        hull = self._hulls.setdefault((_array_of(footprint.record), is_read), Hull())
        if footprint not in hull.footprints:
            hull.footprints.append(footprint)
        return hull

    def _may_alias(self, first: Record, second: Record) -> bool:
        if first.pointer is None or second.pointer is None:
            return True
        regions = (
            Region(self.aliasing.origin(each)[0], None, None) for each in (first.pointer, second.pointer)
        )
        return self.aliasing.may_overlap(*regions)

    def _compare_affine(self, write: Footprint, other: Footprint, is_read: bool) -> None:
        terms, stride = self.terms, write.record.form.stride
        if write.record is other.record:
            if stride and self._meets_other_trip(write, other):
                raise ObstacleError("a trip reads what an earlier one has written")
        elif stride and stride == other.record.form.stride:
            # Their distance never changes, so only the lanes of one group count. A read may lie on its own
            # lane's write, or on a later lane's, as long as it comes first.
            nearest = (1 if other.last <= write.first else 0) if is_read else 1 - self.width
            low, high = sorted((nearest * stride, (self.width - 1) * stride))
            reach = self._first_start(other, low), terms.index(high - low + other.extent)
            conflict = self._meet(self._first_start(write), terms.index(write.extent), *reach)
            if is_read and self._may_be_one_record(write, other):
                are_apart = terms.compare(
                    "ne", self._first_start(write, -write.low), self._first_start(other, -other.low)
                )
                conflict = terms.both(are_apart, conflict)
            self.checks.conflicts.append(conflict)
        else:
            self.checks.conflicts.append(self._meet(*self._whole_range(write), *self._whole_range(other)))

    def _may_be_one_record(self, write: Footprint, read: Footprint) -> bool:
        """Whether an update in place is sound: no byte is read after it has been written."""
        reads = [each for each in read.record.reads.values() if each.offset in read.sizes]
        for offset, each in write.record.write_order:
            end = offset + size_of(each.value)
            if any(
                later.last_position > each.position and offset - size_of(later) < later.offset < end
                for later in reads
            ):
                return False
        return not self._meets_other_trip(write, read)

    def _meets_other_trip(self, write: Footprint, other: Footprint) -> bool:
        """Whether a later trip of the group touches bytes of the same record that this one writes."""
        written = {offset + n for offset, size in write.sizes.items() for n in range(size)}
        touched = [offset + n for offset, size in other.sizes.items() for n in range(size)]
        distances = (trips * write.record.form.stride for trips in range(1, self.width))
        return any(offset + distance in written for distance in distances for offset in touched)

    def _start(self, footprint: Footprint) -> Term:
        return self.terms.binary("add", footprint.record.address, self.terms.index(footprint.low))

    def _first_start(self, footprint: Footprint, shift: int = 0) -> Term:
        form = footprint.record.form._replace(constant=footprint.low + shift, stride=0)
        return self.linearizer.as_term(form, self.terms.index_type)

    def _whole_range(self, footprint: Footprint) -> Range:
        """The lowest address of an affine footprint over all the trips, and the bytes from there."""
        terms, stride, start = self.terms, footprint.record.form.stride, self._first_start(footprint)
        if not stride:
            return Range(start, terms.index(footprint.extent))
        reach = terms.binary("mul", terms.binary("sub", self.trips, terms.index(1)), terms.index(abs(stride)))
        size = terms.binary("add", reach, terms.index(footprint.extent))
        return Range(start if stride > 0 else terms.binary("sub", start, reach), size)

    def _meet(self, start: Term, size: Term, other_start: Term, other_size: Term) -> Term:
        """Two ranges meet when the start of one lies in a window as long as both."""
        terms, one = self.terms, self.terms.index(1)
        window_start = terms.binary("sub", other_start, terms.binary("sub", size, one))
        window = terms.binary("sub", terms.binary("add", size, other_size), one)
        return terms.compare("ult", terms.binary("sub", start, window_start), window)
