"""Emitting one group of trips: first its checks, then all its work, and its stores last."""

from collections.abc import Callable, Iterable
from functools import cache, reduce

from matrixopt.batch.emit.lanes import Lanes, is_taken_from_vector
from matrixopt.batch.emit.records import Cutter, rows_of, store_fields, store_row
from matrixopt.batch.planning.dependences import Footprint, Hull, Range, Stop
from matrixopt.batch.planning.plan import Plan, Store
from matrixopt.batch.tracing.accesses import Kind
from matrixopt.batch.tracing.trace import InnerLoop
from matrixopt.elements.terms import Apply, Called, InnerPhi, Term, Variance
from matrixopt.ir.constants import lane_mask, number, uniform
from matrixopt.ir.ops import Operation, branch
from matrixopt.ir.types import I1, vector_of
from matrixopt.ir.values import Block, Constant, Value
from matrixopt.target.costs import CACHE_LINE_BYTES

_FALSE = Constant(I1, "false")
_PREFETCH_BYTES = 2048  # ahead of the group, at least


def vector_terms(plan: Plan) -> list[Term]:
    """Those that a group needs as vectors, in order."""
    found: set[tuple[Term, bool]] = set()
    pending = [(each, True) for each in plan.work()]
    pending += ((each, False) for store in plan.stores for each in (store.record.address, store.condition))
    pending += (
        (term, True) for each in plan.compared_footprints() for term in (each.record.address, each.condition)
    )
    while pending:
        term, is_wanted_as_vector = pending.pop()
        state = term, is_wanted_as_vector or is_taken_from_vector(term)
        if state not in found and term.variance is Variance.VARYING:
            found.add(state)
            passes_vectors_on = state[1] and isinstance(term, Apply | Called | InnerPhi)
            following = [term.next] if isinstance(term, InnerPhi) and term.next else []
            pending += ((each, passes_vectors_on) for each in (*term.operands, *following))
    return sorted((term for term, is_vector in found if is_vector), key=lambda each: each.position)


class Group:
    def __init__(self, lanes: Lanes, cutter: Cutter, give_up_if: Callable[[Value], None]) -> None:
        """`give_up_if` leaves the group to the original loop, on a condition."""
        self.b, self.plan, self.lanes = lanes.b, lanes.plan, lanes
        self._cutter, self._give_up_if = cutter, give_up_if

    def _prefetch(self) -> None:
        """Long records are read out of order and in a burst, which the CPU's prefetchers follow badly."""
        b, plan = self.b, self.plan
        for record in plan.records:
            stride = record.form.stride
            if record.kind is not Kind.AFFINE or abs(stride) < CACHE_LINE_BYTES:
                continue
            offsets = {*(offset for offset, _ in record.reads), *record.writes}
            lines = {(lane * stride + at) // CACHE_LINE_BYTES for lane in range(plan.width) for at in offsets}
            groups_ahead = -(-_PREFETCH_BYTES // (abs(stride) * plan.width))
            for line in sorted(lines):
                ahead = line * CACHE_LINE_BYTES + groups_ahead * plan.width * stride
                b.prefetch(self.lanes.pointers(record.address, plan.terms.true, ahead)(0))

    def compute(self) -> None:
        """All that comes before the first store."""
        plan, lanes = self.plan, self.lanes
        self._test_in_order(plan.first_stops())
        self._prefetch()
        lanes.has_vectors = True
        ranges = cache(self._range)
        for hull, other in plan.hulls:
            self._give_up_if(self.b.ranges_meet(*ranges(hull), *ranges(other)))
        for write, read in plan.pairs:
            self._give_up_if(self._any_pair_meets(write, read))
        terms, done = vector_terms(plan), 0
        for inner in plan.trace.inner_loops:
            self._emit(each for each in terms if done < each.position < inner.counter.position)
            self._inner_loop(
                inner, [each for each in terms if inner.counter.position < each.position <= inner.end]
            )
            self._test_in_order(plan.stops_after(inner))
            done = inner.end
        self._emit(each for each in terms if each.position > done)
        if errors := [lanes.vector(each) for each in plan.trace.interpreter.failures]:
            self._give_up_if(self._any(errors))

    def _emit(self, terms: Iterable[Term]) -> None:
        """A load waits for its first user, so that few are live at once."""
        for term in terms:
            if isinstance(term, Apply | Called):
                self.lanes.vector(term)

    def _test_in_order(self, stops: list[Stop]) -> None:
        for lane in range(self.plan.width):
            for stop in stops:
                if lane == 0 or stop.condition.variance is Variance.VARYING:
                    self._give_up_if(self.lanes.scalar(stop.condition, lane))

    def _any(self, conditions: list[Value]) -> Value:
        b, (combined, *others) = self.b, conditions
        for each in others:
            combined = b.binary("or", combined, each)
        return b.call(I1, f"@llvm.vector.reduce.or.{combined.type.mangled}", [combined])

    def _range(self, bytes: Hull | Range) -> tuple[Value, Value]:
        """The lowest address, and the size. If no lane makes an access, that is the very last byte."""
        b, lanes = self.b, self.lanes
        if isinstance(bytes, Range):
            return lanes.scalar(bytes.start), lanes.scalar(bytes.size)
        low = self._extreme("umin", [(each, each.low) for each in bytes.footprints], otherwise=-1)
        high = self._extreme(
            "umax", [(each, each.low + each.extent) for each in bytes.footprints], otherwise=0
        )
        return low, b.binary("sub", high, low)

    def _extreme(self, kind: str, offsets: list[tuple[Footprint, int]], otherwise: int) -> Value:
        """The least or greatest address at these offsets, over all lanes that make the access."""
        b, lanes, type = self.b, self.lanes, vector_of(self.plan.width, self.b.index_type)
        addresses = []
        for footprint, offset in offsets:
            address = b.binary("add", lanes.vector(footprint.record.address), uniform(type, str(offset)))
            addresses.append(
                b.select(lanes.vector(footprint.condition), address, uniform(type, str(otherwise)))
            )
        combined = reduce(lambda *pair: b.apply(Operation(f"llvm.{kind}", b.index_type), *pair), addresses)
        return b.call(b.index_type, f"@llvm.vector.reduce.{kind}.{type.mangled}", [combined])

    def _any_pair_meets(self, write: Footprint, read: Footprint) -> Value:
        """Whether a lane reads bytes that an earlier one writes, or that it has written itself."""
        b, lanes, width = self.b, self.lanes, self.plan.width
        type = vector_of(width, b.index_type)
        window_starts = b.binary(
            "add", lanes.vector(read.record.address), uniform(type, str(read.low - write.extent + 1))
        )
        window = uniform(type, str(read.extent + write.extent - 1))
        is_read_first = write.record is read.record or read.last <= write.first
        meetings = []
        for lane in range(width - 1 if is_read_first else width):
            start = b.binary("add", lanes.scalar(write.record.address, lane), number(b.index_type, write.low))
            meets = b.compare("ult", b.binary("sub", b.splat(start, width), window_starts), window)
            later = lane_mask([n > lane or (n == lane and not is_read_first) for n in range(width)])
            never = uniform(meets.type, "false")
            counts = b.select(
                lanes.scalar(write.condition, lane),
                b.binary("and", later, lanes.vector(read.condition)),
                never,
            )
            meetings.append(b.select(counts, meets, never))
        return self._any(meetings)

    def _inner_loop(self, inner: InnerLoop, terms: list[Term]) -> None:
        b, lanes, needed = self.b, self.lanes, set(self.plan.needed)
        carried = [each for each in inner.phis if each in needed and each.next]
        starts = [number(b.index_type, 0), *(lanes.vector(each.operands[0]) for each in carried)]
        is_varying = inner.is_entered.variance is Variance.VARYING
        is_entered = (
            self._any([lanes.vector(inner.is_entered)]) if is_varying else lanes.scalar(inner.is_entered)
        )
        header, after = Block("batch.inner"), Block("batch.inner.done")
        counter, *vectors = merged = b.enter_loop(header, starts)
        lanes.define(inner.counter, counter)
        lanes.vectors.update(zip(carried, vectors, strict=True))

        self._test_in_order(
            [each for each in self.plan.stops if inner.counter.position <= each.position <= inner.end]
        )
        self._emit(terms)

        following = [b.binary("add", counter, number(b.index_type, 1))]
        following += (lanes.vector(each.next) for each in carried if each.next)
        b.insert(branch(b.select(is_entered, lanes.scalar(inner.repeats), _FALSE), header, after))
        b.carry_round(merged, following)
        b.start_block(after)

    def store(self) -> None:
        """Every load of the group comes first, even one whose value is only copied."""
        stores, lanes = self.plan.stores, self.lanes
        for store in stores:
            for value in store.values.values():
                lanes.vector(value)
            if store.record.kind is Kind.INDEXED or store.condition is not self.plan.terms.true:
                for lane in range(self.plan.width):
                    lanes.scalar(store.record.address, lane)
                    lanes.scalar(store.condition, lane)
        for store in stores:
            if store.record.kind is Kind.AFFINE:
                self._store_at_once(store)
        self._store_lane_by_lane([each for each in stores if each.record.kind is Kind.INDEXED])

    def _store_at_once(self, store: Store) -> None:
        for run in self.lanes.runs.of_store(store):
            pointers = self.lanes.pointers_to(run)
            vectors = [self.lanes.vector(each) for each in run.terms.values()]
            store_fields(self.b, run.fields, self._cutter.for_storing(run.fields).size, pointers, vectors)

    def _store_lane_by_lane(self, stores: list[Store]) -> None:
        parts = []
        for store in stores:
            for run in self.lanes.runs.of_store(store):
                pointers = self.lanes.pointers_to(run)
                size = self._cutter.for_storing(run.fields).size or 1
                for first in range(0, run.fields.length, size):
                    window = range(first, min(first + size, run.fields.length))
                    rows = rows_of(self.b, [self.lanes.vector(run.terms[at]) for at in window])
                    parts.append((run.fields, pointers, window, rows, store.update))
        for lane in range(self.plan.width):
            for fields, pointers, window, rows, update in parts:
                store_row(self.b, fields, pointers, lane, window, next(rows), update)
