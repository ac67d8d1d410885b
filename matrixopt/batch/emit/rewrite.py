"""The control flow of a batched loop.

    batch:          count the trips, and check that no records overlap; or go to batch.resume
    batch.group:    a group of trips, again and again; if one fails a check, go on at its first trip
    batch.done:     work out the header's phis; leave, if the last trip has been made
    batch.resume:   enter the original loop

If a group can fail, the original loop comes back to `batch` after some trips: the more, the less that
batching achieved the last time.
"""

from functools import cached_property

from matrixopt.batch.emit.group import Group
from matrixopt.batch.emit.lanes import Lanes
from matrixopt.batch.emit.records import Cutter
from matrixopt.batch.emit.totals import accumulators
from matrixopt.batch.planning.plan import Plan
from matrixopt.batch.tracing.accesses import LONGEST_ELEMENT, Record
from matrixopt.elements.terms import Term, Variance
from matrixopt.ir.builder import Builder
from matrixopt.ir.constants import number, poison
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Operation, Phi, branch
from matrixopt.ir.types import I8, PTR
from matrixopt.ir.values import Block, Instruction, Value
from matrixopt.lower.emit.emitter import Emitter

_WORTHWHILE_GROUPS = 2  # in a row, after which a failed one is taken to be the exception
_LONGEST_PAUSE = 4096  # trips of the original loop between two attempts
_ORIGINAL_LOOP_HINTS = ("isvectorized", 1), ("unroll.runtime.disable", None)
_GROUP_LOOP_HINTS = ("isvectorized", 1), ("unroll.disable", None)


class Rewrite:
    def __init__(
        self, function: Function, b: Emitter, cutter: Cutter, plan: Plan, starts: dict[Phi, Value]
    ) -> None:
        """`starts` are the values that the trace took for the header's phis: new phis, if groups can fail."""
        self.function, self.b, self.plan, self.starts = function, b, plan, starts
        self.lanes = Lanes(b, plan, cutter, lambda: self._nowhere)
        self._cutter = cutter
        self._head, self._resume = Block("batch"), Block("batch.resume")
        # The blocks that go to `batch.resume`, each with the trips made and the values of the phis.
        self._arrivals: list[tuple[Block, list[Value]]] = []

    def run(self, entry: Block, header: Block, outside_users: dict[Value, list[Instruction]]) -> None:
        b = self.b
        b.new_blocks, b.location = [], self.plan.trace.latch.terminator.metadata.get("dbg")
        b.start_block(self._head)
        pause = Phi(b.index_type, "pause")
        if self.plan.may_hand_back:
            for phi in (pause, *self.starts.values()):
                assert isinstance(phi, Phi)
                b.insert(phi)
        self._check()
        trips, totals = self._groups()
        self._finish(trips, totals, outside_users)
        trips = self._enter_original(entry, header)
        back_edge = self.plan.trace.latch.terminator
        back_edge.metadata["llvm.loop"] = b.module.add_loop_metadata(*_ORIGINAL_LOOP_HINTS)
        if self.plan.may_hand_back:
            self._come_back(entry, header, pause, trips)
        b.insert(branch(header))
        position = self.function.blocks.index(header)
        self.function.blocks[position:position] = b.new_blocks

    @cached_property
    def _nowhere(self) -> Value:
        """Scratch memory as long as any record, for the accesses of lanes whose condition is false."""
        extents = [max(each) - min(each) for record in self.plan.records if (each := _offsets(record))]
        first = self.function.blocks[0].first
        assert first is not None
        template = f"alloca [{max(extents) + LONGEST_ELEMENT} x i8], align 16"
        return Builder.before_instruction(self.b.module, first).emit(PTR, template, [], "nowhere")

    def _check(self) -> None:
        b, plan, lanes = self.b, self.plan, self.lanes
        for limit in plan.trip_limits:  # one at a time, since a later bound may be read only if it is reached
            self._resume_if(b.compare("ult", lanes.scalar(limit), number(b.index_type, plan.width)))
        for conflict in plan.conflicts:
            self._resume_if(lanes.scalar(conflict))

    def _resume_if(self, condition: Value) -> None:
        self._arrivals.append((self.b.block, [number(self.b.index_type, 0), *self.starts.values()]))
        self.b.insert(branch(condition, self._resume, passed := Block("batch.check")))
        self.b.start_block(passed)

    def _groups(self) -> tuple[Value, dict[Term, Value]]:
        """Emit the loop over groups. Gives the trips that it made, and the results of the sums."""
        b, plan, lanes, sums = self.b, self.plan, self.lanes, accumulators(self.plan)
        for term in (plan.trips, *plan.needed):
            if term.variance is Variance.INVARIANT:
                lanes.scalar(term)
        initial = [number(b.index_type, 0), *(each.start(lanes) for each in sums)]
        header, done = Block("batch.group"), Block("batch.done")
        trip, *vectors = state = b.enter_loop(header, initial)
        arrivals: list[tuple[Block, list[Value]]] = []

        def give_up_if(condition: Value) -> None:
            arrivals.append((b.block, list(state)))
            b.leave_if(condition, done, "batch.sound")

        lanes.start_group(trip)
        group = Group(lanes, self._cutter, give_up_if)
        group.compute()
        following = [b.binary("add", trip, number(b.index_type, plan.width), "nuw")]
        following += (each.after_group(lanes, vector) for each, vector in zip(sums, vectors, strict=True))
        group.store()
        latch = branch(b.compare("ne", following[0], lanes.scalar(plan.trips)), header, done)
        latch.metadata["llvm.loop"] = b.module.add_loop_metadata(*_GROUP_LOOP_HINTS)
        b.insert(latch)
        b.carry_round(state, following)

        trips, *finals = b.merge(done, [*arrivals, (b.block, following)])
        totals = [each.totals(lanes, vector) for each, vector in zip(sums, finals, strict=True)]
        return trips, {term: value for each in totals for term, value in each.items()}

    def _finish(
        self, trips: Value, totals: dict[Term, Value], outside_users: dict[Value, list[Instruction]]
    ) -> None:
        b, plan, lanes = self.b, self.plan, self.lanes
        last_trip = b.binary("sub", trips, number(b.index_type, 1))
        lanes.start_group(last_trip)
        for term, value in totals.items():
            lanes.define(term, value)
        for store in plan.final_stores:
            for offset, term in store.values.items():
                value = lanes.scalar(term)
                pointers = lanes.pointers(store.record.address, store.condition, offset)
                b.store(value, pointers(0), 1)
        state = [trips, *(self._after(phi, start, trips) for phi, start in self.starts.items())]
        if plan.last_exit is None:
            self._arrivals.append((b.block, state))
            b.insert(branch(self._resume))
        else:
            self._leave_or_resume(trips, state, outside_users)

    def _leave_or_resume(
        self, trips: Value, state: list[Value], outside_users: dict[Value, list[Instruction]]
    ) -> None:
        """Take the loop's exit if the groups have made its last trip, with the values that are used there."""
        b, plan, lanes = self.b, self.plan, self.lanes
        assert plan.last_exit is not None
        assert plan.last_exit.target is not None
        leaves = b.select(
            b.compare("ne", trips, number(b.index_type, 0)),
            lanes.scalar(plan.last_exit.condition),
            lanes.scalar(plan.terms.false),
        )
        results = {
            value: self._assembled(value, plan.trace.interpreter.values[value]) for value in outside_users
        }
        edge = self.function.split_edge(plan.trace.latch, plan.last_exit.target)
        for value, users in outside_users.items():
            merged = Phi(value.type)
            merged.add_incoming(value, plan.trace.latch)
            merged.add_incoming(results[value], b.block)
            edge.insert(merged, edge.first)
            for user in users:
                _replace_use(user, value, merged, plan.trace.inside)
        self._arrivals.append((b.block, state))
        b.insert(branch(leaves, edge, self._resume))

    def _after(self, phi: Phi, start: Value, trips: Value) -> Value:
        """The value of one of the header's phis, after these trips."""
        b, trace = self.b, self.plan.trace
        if phi in trace.reloaded:
            return start
        if phi not in trace.steps:
            return self._assembled(phi, trace.next_values[phi])
        if phi.type is PTR:
            offset = b.binary("mul", trips, number(trips.type, trace.steps[phi]))
            return b.address(I8, start, offset, inbounds=False)
        advance = b.binary("mul", b.resize(trips, phi.type), number(phi.type, trace.steps[phi]))
        return b.binary("add", start, advance)

    def _assembled(self, like: Value, elements: list[Term]) -> Value:
        scalars = [self.lanes.scalar(each) for each in elements]
        if like.type is PTR:
            return self.b.apply(Operation("inttoptr", PTR), *scalars)
        if not like.type.lanes:
            return scalars[0]
        vector: Value = poison(like.type)
        for lane, scalar in enumerate(scalars):
            vector = self.b.insert_lane(vector, scalar, lane)
        return vector

    def _enter_original(self, entry: Block, header: Block) -> Value:
        """Start `batch.resume`, and put it all between the entry and the header. Gives the trips made."""
        trips, *values = self.b.merge(self._resume, self._arrivals)
        entry.terminator.replace_operand(header, self._head)
        for (phi, start), value in zip(self.starts.items(), values, strict=True):
            if self.plan.may_hand_back and isinstance(start, Phi):
                start.add_incoming(phi.value_from(entry), entry)
            latch = self.plan.trace.latch
            phi.set_incoming([(value, self._resume), (phi.value_from(latch), latch)])
        return trips

    def _come_back(self, entry: Block, header: Block, pause: Phi, trips: Value) -> None:
        """Make the original loop count down a pause, and then try batching again."""
        b, latch, width = self.b, self.plan.trace.latch, number(self.b.index_type, self.plan.width)
        longer = b.apply(
            Operation("llvm.umin", pause.type),
            b.binary("add", pause, pause),
            number(pause.type, _LONGEST_PAUSE),
        )
        was_worthwhile = b.compare("uge", trips, number(trips.type, _WORTHWHILE_GROUPS * self.plan.width))
        length = b.select(was_worthwhile, width, longer)
        countdown, left = self.function.split_edge(latch, header), Phi(pause.type, "trips.left")
        inside = Builder.before_instruction(b.module, countdown.terminator)
        fewer = inside.binary("sub", left, number(pause.type, 1))
        jump = branch(inside.compare("eq", fewer, number(pause.type, 0)), self._head, header)
        jump.metadata["llvm.loop"] = latch.terminator.metadata.pop("llvm.loop")
        countdown.terminator.erase()
        countdown.insert(jump)
        for phi, start in self.starts.items():
            assert isinstance(start, Phi)
            start.add_incoming(phi.value_from(countdown), countdown)
        pause.add_incoming(number(pause.type, self.plan.width // 2), entry)
        pause.add_incoming(length, countdown)
        left.add_incoming(length, self._resume)
        left.add_incoming(fewer, countdown)
        header.insert(left, header.first)


def _offsets(record: Record) -> list[int]:
    return [*record.writes, *(offset for offset, _ in record.reads)]


def _replace_use(user: Instruction, old: Value, new: Value, loop_blocks: set[Block]) -> None:
    """A phi keeps the old value on an edge that still comes straight from the loop."""
    for position, operand in enumerate(user.operands):
        if operand is old and not (isinstance(user, Phi) and user.operands[position + 1] in loop_blocks):
            user.set_operand(position, new)
