"""Following one trip of a loop, an element at a time.

An inner loop with constant bounds is unrolled, which also makes its subscripts constant. One whose bounds
are the same in every lane stays a loop.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from matrixopt.analysis.flow import Flow, Loop
from matrixopt.analysis.loops import induction, used_outside
from matrixopt.batch.tracing.accesses import Kind
from matrixopt.batch.tracing.lanewise import TripInterpreter
from matrixopt.elements.interpreter import Elements
from matrixopt.elements.terms import Carried, Counter, InnerPhi, ObstacleError, Term, Variance
from matrixopt.elements.walk import Edge, Walk
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Load, Phi, phis
from matrixopt.ir.values import Block, Value
from matrixopt.policy import Policy

_MOST_UNROLLED_BLOCKS = 2000


class Exit(NamedTuple):
    """A condition on which the trip leaves the loop, or does something that only the original loop can."""

    condition: Term
    position: int  # among the terms
    source: Block
    target: Block | None


class InnerLoop(NamedTuple):
    """The terms from `counter` to the position `end` are computed on each of its trips."""

    counter: Term
    phis: list[InnerPhi]
    end: int
    is_entered: Term
    repeats: Term


@dataclass
class _Lessons:
    """What a failed attempt has shown, for the next to know from the start."""

    rolled: set[Loop] = field(default_factory=set)  # inner loops whose bounds are not constant
    accumulated: set[int] = field(default_factory=set)  # fixed records that are read and then written


class _RetryError(Exception):
    pass


def trace_loop(
    function: Function,
    policy: Policy,
    flow: Flow,
    blocks: dict[Loop, list[Block]],
    loop: Loop,
    starts: dict[Phi, Value],
) -> "Trace":
    """`starts` has the value of each of the header's phis before the first group."""
    lessons = _Lessons()
    while True:
        try:
            interpreter = TripInterpreter(function, policy, blocks[loop], lessons.accumulated)
            return Trace(interpreter, flow, blocks, lessons).run(loop, starts)
        except _RetryError:
            continue


class Trace(Walk):
    def __init__(
        self, interpreter: TripInterpreter, flow: Flow, blocks: dict[Loop, list[Block]], lessons: _Lessons
    ) -> None:
        super().__init__(interpreter, flow, blocks)
        self.interpreter = interpreter
        self.exits: list[Exit] = []
        self.inner_loops: list[InnerLoop] = []
        self.next_values: dict[Phi, Elements] = {}  # of the header's phis
        self.steps: dict[Phi, int] = {}  # of those that are inductions
        self.reloaded: list[Phi] = []  # those that hold a value that each trip loads again
        self._lessons = lessons
        self._blocks_run = 0

    def run(self, loop: Loop, starts: dict[Phi, Value]) -> "Trace":
        [self.latch], self.inside = loop.latches, set(self._blocks[loop])
        values: dict[Value, Elements] = {phi: self._on_this_trip(phi, start) for phi, start in starts.items()}
        self._edges[loop.header] = [Edge(self.terms.true, values)]
        self._run_body(loop)
        if loop.header not in self._edges:
            raise ObstacleError("it never makes a second trip")
        following = self._merged(loop.header).values
        self.next_values = {phi: following[phi] for phi in starts}
        records = enumerate(self.interpreter.accesses.records.values())
        updated = {
            number
            for number, record in records
            if record.kind is Kind.FIXED and any(offset in record.writes for offset, _ in record.reads)
        }
        if not updated <= self._lessons.accumulated:
            self._lessons.accumulated |= updated
            raise _RetryError
        self.interpreter.check_skipped_zeros(self._results())
        return self

    def _results(self) -> list[Term]:
        """All that a trip may leave behind, or decide by."""
        records = [each for each in self.interpreter.accesses.records.values() if not each.is_private]
        writes = [write for record in records for _, write in record.write_order]
        kept = [self.interpreter.values.get(each, []) for each in used_outside(list(self.inside))]
        return [
            *(term for write in writes for term in (write.value, write.condition)),
            *(term for elements in (*self.next_values.values(), *kept) for term in elements),
            *(each.condition for each in self.exits),
            *self.interpreter.failures,
            *self.interpreter.errno_calls,
        ]

    def _on_this_trip(self, phi: Phi, start: Value) -> Elements:
        latch, before = self.latch, self.interpreter.elements(start)
        if not phi.type.lanes and (found := induction(phi, latch)):
            self.steps[phi] = found.step
            return [
                self.interpreter.linearizer.progression(before[0], found.step, self.terms.trip, found.no_wrap)
            ]
        if not phi.type.lanes and not phi.type.is_float and isinstance(phi.value_from(latch), Load):
            self.reloaded.append(phi)
            return before
        return [self.terms.add(Carried(each.type, (each,), Variance.VARYING)) for each in before]

    def _run_block(self, block: Block) -> None:
        self._blocks_run += 1
        if self._blocks_run > _MOST_UNROLLED_BLOCKS:
            raise ObstacleError("its inner loops are too long to unroll")
        condition, values = self._merged(block)
        self.interpreter.values.update(values.items())
        try:
            if block.terminator.opcode not in ("br", "switch"):
                raise ObstacleError(f"it has an `{block.terminator.opcode}`")
            for instruction in block:
                if not isinstance(instruction, Phi) and instruction is not block.last:
                    self.interpreter.execute(instruction, condition)
        except ObstacleError:
            if condition is self.terms.true or self.terms.is_full:
                raise
            self._leave(condition, block, None)  # it may be seldom run, as a report of an error is
            return
        self._branch(block, condition)

    def _branch(self, block: Block, condition: Term) -> None:
        terms, staying = self.terms, []
        for target, is_taken in self._targets(block.terminator).items():
            if is_taken is terms.false:
                continue
            if target in self.inside:
                staying.append((target, is_taken))
            else:
                self._leave(terms.both(condition, is_taken), block, target)
        for target, is_taken in staying:
            # No lane of a group takes an exit, so a branch with one other target always goes there.
            reaches = condition if len(staying) == 1 else terms.both(condition, is_taken)
            self._follow(block, target, reaches)

    def _leave(self, condition: Term, source: Block, target: Block | None) -> None:
        self.exits.append(Exit(condition, self.terms.count, source, target))
        self.interpreter.note_exit(condition)

    def _run_inner_loop(self, loop: Loop) -> None:
        if loop in self._lessons.rolled:
            self._run_rolled(loop)
            return
        entered, _ = entry = self._merged(loop.header)
        self._edges[loop.header] = [entry]
        while loop.header in self._edges:
            again = self._merged(loop.header)
            if again.condition is not entered:
                self._lessons.rolled.add(loop)
                raise _RetryError
            self._edges[loop.header] = [again]
            self._run_body(loop)

    def _run_rolled(self, loop: Loop) -> None:
        terms, interpreter = self.terms, self.interpreter
        leaving = [each for each in self._blocks[loop] if not set(each.successors) <= set(self._blocks[loop])]
        if leaving != loop.latches or len(leaving) != 1 or interpreter.is_in_inner_loop:
            raise ObstacleError("an inner loop with run-time bounds has several exits, or lies in another")
        [latch] = leaving
        entered, starts = self._merged(loop.header)
        exits_before = len(self.exits)
        counter = terms.add(Counter(terms.index_type, (), Variance.UNIFORM))
        values: dict[Value, Elements] = {}
        for phi in phis(loop.header):
            before = starts[phi]
            if not phi.type.lanes and (found := induction(phi, latch)):
                values[phi] = [
                    interpreter.linearizer.progression(before[0], found.step, counter, found.no_wrap)
                ]
            else:
                values[phi] = [terms.add(InnerPhi(each.type, (each,), Variance.VARYING)) for each in before]
        self._edges[loop.header] = [Edge(entered, values)]
        interpreter.is_in_inner_loop = True
        self._run_body(loop)
        interpreter.is_in_inner_loop = False
        targets = self._targets(latch.terminator)
        if len(self.exits) > exits_before or targets[loop.header].variance is Variance.VARYING:
            raise ObstacleError("the bounds of an inner loop differ from trip to trip")
        _, next_values = self._merged(loop.header)
        carried = []
        for value, elements in values.items():
            for element, following in zip(elements, next_values[value], strict=True):
                if isinstance(element, InnerPhi):
                    element.next = following
                    carried.append(element)
        self.inner_loops.append(InnerLoop(counter, carried, terms.count, entered, targets[loop.header]))
        for target in targets.keys() - {loop.header}:  # every lane that enters comes out in the end
            self._edges[target].append(self._edges[target].pop()._replace(condition=entered))
