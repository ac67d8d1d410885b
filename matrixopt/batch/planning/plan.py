"""Whether the trips of a traced loop can run in groups, and all that must be emitted if so."""

from collections import Counter
from typing import NamedTuple

from matrixopt.analysis.aliasing import Aliasing
from matrixopt.batch.planning.dependences import Dependences, Footprint, Hull, Range, Stop
from matrixopt.batch.planning.local_arrays import require_private_locals
from matrixopt.batch.planning.sums import Sum, find_sum
from matrixopt.batch.tracing.accesses import Kind, Record
from matrixopt.batch.tracing.trace import Exit, InnerLoop, Trace
from matrixopt.batch.tracing.trips import is_counted, trips_before
from matrixopt.elements.terms import (
    Apply,
    Called,
    Carried,
    InnerPhi,
    ObstacleError,
    Read,
    Term,
    Variance,
    needed_for,
    opcode_of,
    unsigned_literal,
)
from matrixopt.ir.ops import Alloca, Operation
from matrixopt.ir.types import I32, Type
from matrixopt.ir.values import Constant, Value

_TRIPS_BETWEEN_CHECKS = 4096  # in a loop that has no count
_UPDATES = ("fadd", "fsub", "add", "sub")


class Store(NamedTuple):
    """Elements of one record that are stored together."""

    record: Record
    condition: Term
    values: dict[int, Term]  # by offset
    # Memory becomes `update(memory, value)`, and is read at the last moment.
    update: Operation | None = None


def main_element(trace: Trace) -> Type:
    """The type in which the trip does most of its work."""
    varying = (
        each for elements in trace.interpreter.values.values() if len(elements) > 1 for each in elements
    )
    types = Counter(each.type for each in varying if each.variance is Variance.VARYING and each.type.bits > 1)
    if not types:
        raise ObstacleError("its matrices are the same on every trip")
    return max(types, key=types.__getitem__)


def _may_be_errno(record: Record) -> bool:
    values = [*record.reads.values(), *(write.value for write in record.writes.values())]
    is_anonymous = not isinstance(record.pointer, Constant | Alloca)
    return record.kind is Kind.FIXED and is_anonymous and [each.type for each in values[:1]] == [I32]


def _needs_inner_loop(term: Term) -> bool:
    return any(each.variance is Variance.UNIFORM for each in needed_for([term]))


class Plan:
    def __init__(self, trace: Trace, aliasing: Aliasing, width: int, results: list[Value] | None) -> None:
        """`results` are the values used after the loop, or None if only the original can supply them."""
        interpreter = trace.interpreter
        self.trace, self.terms, self.width = trace, trace.terms, width
        self.records = [each for each in interpreter.accesses.records.values() if not each.is_private]
        self.results = results
        self.sums = self._find_sums()
        self.final_totals = {each.result: each for each in self.sums}
        self.stores = self._find_stores()
        self.final_stores = self._find_final_stores()

        counted = [each for each in trace.exits if is_counted(each.condition, interpreter.linearizer)]
        self.stops = [Stop(each.condition, each.position) for each in trace.exits if each not in counted]
        if self.stops and self.final_stores:
            raise ObstacleError("it sums into memory, and may be left early")
        self.last_exit = self._exit_after_last_group(counted, results)
        self.trip_limits = [self._trips_allowed_by(each) for each in counted]
        self.trips = self._trips_in_whole_groups()

        self.hulls: list[tuple[Hull, Hull | Range]] = []
        needed = needed_for(self._roots())
        dependences = Dependences(interpreter.linearizer, aliasing, width, self.trips)
        checks = dependences.check(self.records, set(needed), self._steering(needed))
        self.conflicts = [*self._changed_reloads(), *checks.conflicts]
        self.hulls, self.pairs = list(checks.hulls), checks.pairs
        self._late_stops = {
            each for each in checks.stops if each.guards_one_read and _needs_inner_loop(each.condition)
        }
        self.stops = sorted([*self.stops, *checks.stops], key=lambda stop: stop.position)
        self.needed = needed_for(self._roots())
        self._require_sound_order(checks.indexed_reads)

    @property
    def may_hand_back(self) -> bool:
        """Whether a group may fail a check of its own, after which batching should be tried again."""
        return bool(self.stops or self.hulls or self.pairs or self.trace.interpreter.failures)

    def _find_sums(self) -> list[Sum]:
        trace, sums = self.trace, []
        for phi, results in trace.next_values.items():
            for total, result in zip(trace.interpreter.values[phi], results, strict=True):
                if isinstance(total, Carried):
                    sums.append(find_sum(self.terms, total, result))
        for record in self.records:
            for offset, total in record.carried.items():
                write = record.writes.get(offset)
                sums.append(find_sum(self.terms, total, write.value if write else total))
        return sums

    def _find_stores(self) -> list[Store]:
        stores: list[Store] = []
        for record in (each for each in self.records if each.kind is Kind.AFFINE):
            for condition in dict.fromkeys(write.condition for write in record.writes.values()):
                values = {
                    at: write.value for at, write in record.writes.items() if write.condition is condition
                }
                stores.append(Store(record, condition, values))
        return [*stores, *self._indexed_stores()]

    def _indexed_stores(self) -> list[Store]:
        """In the order of the source, since any two may be to the same place."""
        indexed = (each for each in self.records if each.kind is Kind.INDEXED)
        writes = [(record, *each) for record in indexed for each in record.write_order]
        stores: list[Store] = []
        for record, offset, write in sorted(writes, key=lambda each: each[2].position):
            if not stores or stores[-1][:2] != (record, write.condition):
                stores.append(Store(record, write.condition, {}))
            stores[-1].values[offset] = write.value
        return [self._as_update(each, stores) or each for each in stores]

    def _as_update(self, store: Store, stores: list[Store]) -> Store | None:
        """`p[index] += x` needs no check for repeated indices, if each lane loads just before it stores."""
        operations, values, loads = set(), {}, []
        for offset, term in store.values.items():
            load = store.record.reads.get((offset, store.condition))
            if not isinstance(term, Apply) or opcode_of(term) not in _UPDATES or load not in term.operands:
                return None
            if term.operands[0] is not load and opcode_of(term).endswith("sub"):
                return None
            operations.add(term.operation)
            values[offset] = term.operands[1] if term.operands[0] is load else term.operands[0]
            loads.append(load)
        first_load = min(each.position for each in loads)
        others = (write for each in stores if each is not store for _, write in each.record.write_order)
        last_write = max(write.position for _, write in store.record.write_order)
        if len(operations) > 1 or any(first_load <= write.position <= last_write for write in others):
            return None
        return store._replace(values=values, update=operations.pop())

    def _find_final_stores(self) -> list[Store]:
        """Those to a fixed place, which are made once, after the last group."""
        stores = []
        for record in (each for each in self.records if each.kind is Kind.FIXED and each.writes):
            if any(write.condition is not self.terms.true for write in record.writes.values()):
                raise ObstacleError("it writes to the same place on some trips only")
            values = {offset: write.value for offset, write in record.writes.items()}
            if not all(map(self.is_known_afterwards, values.values())):
                raise ObstacleError("each trip writes to the same place, and it is not a sum")
            stores.append(Store(record, self.terms.true, values))
        return stores

    def is_known_afterwards(self, term: Term) -> bool:
        """Whether its value on the last trip follows from the totals, or from the count of trips."""
        if term in self.final_totals:
            return True
        varying = (each for each in needed_for([term]) if each.variance > Variance.INVARIANT)
        return not any(
            isinstance(each, Read | Called | Carried | InnerPhi) or each.variance is Variance.UNIFORM
            for each in varying
        )

    def _exit_after_last_group(self, counted: list[Exit], results: list[Value] | None) -> Exit | None:
        """The exit at the end of the trip, if a group can take it without a trip of the original loop."""
        if results is None or not counted or counted[-1].source is not self.trace.latch:
            return None
        values = self.trace.interpreter.values
        is_known = all(
            each in values and all(map(self.is_known_afterwards, values[each])) for each in results
        )
        return counted[-1] if is_known else None

    def _trips_allowed_by(self, exit: Exit) -> Term:
        terms, linearizer = self.terms, self.trace.interpreter.linearizer
        trips = trips_before(exit.condition, linearizer)
        if trips.type.bits > terms.index_type.bits:
            trips = terms.binary("llvm.umin", trips, terms.integer(trips.type, self._most_trips()))
        trips = terms.resize(trips, terms.index_type, "zext")
        return terms.binary("add", trips, terms.index(1)) if exit is self.last_exit else trips

    def _most_trips(self) -> int:
        """Few enough that no record's range wraps round."""
        longest_stride = max([1, *(abs(each.form.stride) for each in self.records)])
        quarter_of_addresses = 1 << (self.terms.index_type.bits - 2)
        return quarter_of_addresses // longest_stride

    def _trips_in_whole_groups(self) -> Term:
        terms = self.terms
        trips = terms.index(self._most_trips() if self.trip_limits else _TRIPS_BETWEEN_CHECKS)
        for limit in self.trip_limits:
            trips = terms.binary("llvm.umin", limit, trips)
        return terms.binary("and", trips, terms.index(-self.width))

    @property
    def constant_trips(self) -> int | None:
        return unsigned_literal(self.trips)

    def _changed_reloads(self) -> list[Term]:
        """A phi that holds a reloaded value must hold that value already."""
        changes = []
        for phi in self.trace.reloaded:
            [now], [later] = self.trace.interpreter.values[phi], self.trace.next_values[phi]
            if later.variance > Variance.INVARIANT:
                raise ObstacleError("each trip loads a value for the next one")
            changes.append(self.terms.compare("ne", now, later))
        return changes

    def work(self) -> list[Term]:
        """The terms whose values in each lane are the point of the loop."""
        interpreter = self.trace.interpreter
        return [
            *(value for store in self.stores for value in store.values.values()),
            *(operand for each in self.sums for addend in each.addends for operand in addend.operands),
            *interpreter.failures,
            *interpreter.errno_calls,
        ]

    def _control(self) -> list[Term]:
        """The terms that decide which lanes are real, and where they store."""
        return [
            *(stop.condition for stop in self.stops),
            *(term for store in self.stores for term in (store.record.address, store.condition)),
            *(term for inner in self.trace.inner_loops for term in (inner.is_entered, inner.repeats)),
        ]

    def _steering(self, needed: list[Term]) -> set[Term]:
        """The terms that decide what is loaded before the hulls are compared, and what inner loops load.

        The former are the exits, the addresses of affine records, and indices of indices.
        """
        reads = [each for each in needed if isinstance(each, Read)]
        indexed = {read for each in self.records if each.kind is Kind.INDEXED for read in each.reads.values()}
        places = [*(term for each in reads for term in each.operands), *self._control()]
        early_reads = indexed.intersection(needed_for(places))
        early_reads.update(
            each
            for each in indexed.intersection(reads)
            if self._is_in_inner_loop(each.position) or _needs_inner_loop(each)
        )
        affine_places = (term for each in reads if each not in indexed for term in each.operands)
        exits = (stop.condition for stop in self.stops)
        return set(needed_for([*exits, *self.trip_limits, *affine_places, *early_reads]))

    def compared_footprints(self) -> list[Footprint]:
        """Those whose addresses each group needs as vectors, for its checks."""
        hulls = dict.fromkeys(each for pair in self.hulls for each in pair if isinstance(each, Hull))
        return [
            *(each for hull in hulls for each in hull.footprints),
            *(each for pair in self.pairs for each in pair),
        ]

    def _roots(self) -> list[Term]:
        reloads = (self.trace.next_values[phi][0] for phi in self.trace.reloaded)
        finals = (
            term for store in self.final_stores for term in (store.record.address, *store.values.values())
        )
        ranges = (term for _, other in self.hulls if isinstance(other, Range) for term in other)
        totals = (each.total.operands[0] for each in self.sums)
        afterwards = [each for each in (*finals, *self._results()) if each not in self.final_totals]
        return [*self.work(), *self._control(), *self.trip_limits, *ranges, *reloads, *totals, *afterwards]

    def _results(self) -> list[Term]:
        values = self.trace.interpreter.values
        return [term for value in self.results or () for term in values[value]] if self.last_exit else []

    def _require_sound_order(self, indexed_reads: list[Footprint]) -> None:
        """No address or condition may depend on a value that a group could read before it is stored."""
        if any(each.is_carried for each in self.needed):
            raise ObstacleError("a trip uses the running total of a sum")
        require_private_locals(self.trace, self.needed)
        addressing = (operand for each in self.needed if isinstance(each, Read) for operand in each.operands)
        steering = set(needed_for([*addressing, *self._control()]))
        for read in indexed_reads:
            if steering.intersection(read.record.reads.values()):
                raise ObstacleError("an indexed store may change an address or a condition of a later trip")
        checked = [
            term for each in self.compared_footprints() for term in (each.record.address, each.condition)
        ]
        stops = [stop.condition for stop in self.first_stops()]
        for term in needed_for([*stops, *checked]):
            if isinstance(term, InnerPhi | Called) or term.variance is Variance.UNIFORM:
                raise ObstacleError("an exit or an index depends on a call, or on an inner loop")
        if self.trace.interpreter.errno_calls and any(map(_may_be_errno, self.records)):
            raise ObstacleError("it may use errno, which its calls set")

    def first_stops(self) -> list[Stop]:
        """Those that are tested before a group computes anything."""
        outside = (each for each in self.stops if not self._is_in_inner_loop(each.position))
        return [each for each in outside if each not in self._late_stops]

    def stops_after(self, inner: InnerLoop) -> list[Stop]:
        """The checks that need this inner loop's last counter, as in the remainder of an unrolled one."""
        starts = (each.counter.position for each in self.trace.inner_loops)
        end = min((each for each in starts if each > inner.end), default=self.terms.count + 1)
        return [each for each in self.stops if each in self._late_stops and inner.end < each.position < end]

    def _is_in_inner_loop(self, position: int) -> bool:
        return any(each.counter.position <= position <= each.end for each in self.trace.inner_loops)
