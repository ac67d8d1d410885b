"""Emitting terms: as one scalar for all lanes, as a scalar for one lane, or as a vector of all of them."""

from collections.abc import Callable, Iterable
from functools import cache

from matrixopt.batch.emit.records import Cutter, Pointers, load_window, windows
from matrixopt.batch.emit.runs import Run, Runs
from matrixopt.batch.planning.plan import Plan
from matrixopt.elements.terms import Apply, Called, InnerPhi, Known, Progression, Read, Term, Variance
from matrixopt.ir.constants import number, poison, uniform
from matrixopt.ir.ops import Call, Operation
from matrixopt.ir.types import I1, I8, PTR, vector_of
from matrixopt.ir.values import Constant, Value
from matrixopt.lower.emit.emitter import Emitter


def is_taken_from_vector(term: Term) -> bool:
    """Addresses are cheaper to compute lane by lane, but not the data and conditions that they depend on."""
    is_data = term.type.is_float or term.type is I1 or isinstance(term, InnerPhi | Called)
    return is_data and term.variance is Variance.VARYING


class Lanes:
    """The terms of the group whose first trip is `trip`. All the code is one chain, so it can be reused."""

    def __init__(self, b: Emitter, plan: Plan, cutter: Cutter, nowhere: Callable[[], Value]) -> None:
        """`nowhere` gives the memory that a lane accesses when its condition is false."""
        self.b, self.plan, self.width = b, plan, plan.width
        self.vectors: dict[Term, Value] = {}
        self.has_vectors = False  # until the stops are past, a lane's loads may not be real
        self._scalars: dict[tuple[Term, int], Value] = {}
        self._cutter, self._nowhere = cutter, nowhere
        self.runs = Runs(plan)
        self._places = {read: (run, n) for run in self.runs.loads for n, read in run.terms.items()}

    def start_group(self, trip: Value) -> None:
        """Forget all that is not invariant."""
        self._scalars = {
            key: value for key, value in self._scalars.items() if key[0].variance <= Variance.INVARIANT
        }
        self.vectors = {
            term: value for term, value in self.vectors.items() if term.variance <= Variance.INVARIANT
        }
        self.define(self.plan.terms.trip, trip)
        self.has_vectors = False

    def define(self, term: Term, value: Value) -> None:
        self._scalars[term, 0] = value

    def scalar(self, term: Term, lane: int = 0) -> Value:
        def key(each: Term) -> tuple[Term, int]:
            return each, lane if each.variance is Variance.VARYING else 0

        def inputs(each: Term) -> Iterable[Term]:
            if self.has_vectors and is_taken_from_vector(each):
                return ()
            return each.operands[:1] if isinstance(each, Progression) else each.operands

        for each in _in_order(term, lambda each: key(each) in self._scalars, inputs):
            self._scalars[key(each)] = self._emit_scalar(*key(each))
        return self._scalars[key(term)]

    def _emit_scalar(self, term: Term, lane: int) -> Value:
        b = self.b
        if self.has_vectors and is_taken_from_vector(term):
            return b.extract(self.vector(term), lane)
        b.location = term.location or b.location
        match term:
            case Known(value=value, lane=position):
                scalar = value if position is None else b.extract(value, position)
                return b.apply(Operation("ptrtoint", term.type), scalar) if scalar.type is PTR else scalar
            case Apply(operation=operation):
                return b.apply(operation, *(self.scalar(each, lane) for each in term.operands))
            case Progression(operands=(start, _)):
                ahead = number(term.type, lane * self._step_between_lanes(term))
                if lane and start.variance is not Variance.VARYING:
                    return b.binary("add", self.scalar(term), ahead)
                return b.binary("add", b.binary("add", self.scalar(start, lane), self._advance(term)), ahead)
            case Read(operands=(address, condition)):
                return b.load(term.type, self.pointers(address, condition, term.offset)(lane), 1)
        raise AssertionError(f"{term} has no scalar form")

    def _advance(self, term: Progression) -> Value:
        """How far it has come from its start, in the first lane."""
        counter = self._scalars[term.operands[1], 0]
        return self.b.binary("mul", self.b.resize(counter, term.type), number(term.type, term.step))

    def _step_between_lanes(self, term: Progression) -> int:
        return term.step if term.operands[1] is self.plan.terms.trip else 0

    def pointers_to(self, run: Run) -> Pointers:
        """Dense fields follow one another, also where an unrolled trip holds those of several lanes."""
        if not run.fields.are_dense:
            return self.pointers(run.record.address, run.condition, run.offset)
        size = run.fields.length * run.fields.element.bits // 8
        return cache(
            lambda lane: self.pointers(run.record.address, run.condition, run.offset + lane * size)(0)
        )

    def pointers(self, address: Term, condition: Term, offset: int) -> Pointers:
        b = self.b

        @cache
        def pointer(lane: int) -> Value:
            base = b.apply(Operation("inttoptr", PTR), self.scalar(address, lane))
            found = b.address(I8, base, number(b.index_type, offset), inbounds=False)
            if condition is self.plan.terms.true:
                return found
            return b.select(self.scalar(condition, lane), found, self._nowhere())

        return pointer

    def vector(self, term: Term) -> Value:
        def inputs(each: Term) -> Iterable[Term]:
            is_computed_in_lanes = isinstance(each, Apply | Called) and each.variance is Variance.VARYING
            return each.operands if is_computed_in_lanes else ()

        for each in _in_order(term, self.vectors.__contains__, inputs):
            if each not in self.vectors:  # a load brings in its neighbours too
                self.vectors[each] = self._emit_vector(each)
        return self.vectors[term]

    def _emit_vector(self, term: Term) -> Value:
        b, type = self.b, vector_of(self.width, term.type)
        if term.variance is not Variance.VARYING:
            scalar = self.scalar(term)
            return uniform(type, scalar.text) if isinstance(scalar, Constant) else b.splat(scalar, self.width)
        b.location = term.location or b.location
        match term:
            case Apply(operation=operation):
                operands = [self.vectors[each] for each in term.operands]
                if operation.opcode == "llvm.abs":  # whose second operand is a flag
                    operands[1] = self.scalar(term.operands[1])
                return b.apply(operation, *operands)
            case Progression(operands=(start, _)):
                step = self._step_between_lanes(term)
                offsets = (number(term.type, lane * step).text for lane in range(self.width))
                starts = b.binary("add", self.vector(start), Constant.vector(term.type, offsets))
                return b.binary("add", starts, b.splat(self._advance(term), self.width))
            case Read():
                return self._load(term)
        assert isinstance(term, Called)
        return self._call_each_lane(term)

    def _load(self, read: Read) -> Value:
        run, position = self._places[read]
        cut = self._cutter.for_loading(run.fields, list(run.terms)).size
        window = next(each for each in windows(run.fields, cut, list(run.terms)) if position in each)
        pointers = self.pointers_to(run)
        for at, vector in zip(window, load_window(self.b, run.fields, cut, pointers, window), strict=True):
            if at in run.terms:
                self.vectors.setdefault(run.terms[at], vector)
        return self.vectors[read]

    def _call_each_lane(self, called: Called) -> Value:
        b, original = self.b, called.call
        result: Value = poison(vector_of(self.width, called.type))
        for lane in range(self.width):
            arguments = [b.extract(self.vectors[each], lane) for each in called.operands]
            call = Call("call", original.type, original.template, arguments)
            call.callee, call.attributes = original.callee, original.attributes
            result = b.insert_lane(result, b.insert(call), lane)
        return result


def _in_order(
    root: Term, is_done: Callable[[Term], bool], inputs: Callable[[Term], Iterable[Term]]
) -> list[Term]:
    """The terms that must be emitted for the root, each after its inputs."""
    found, pending = set[Term](), [root]
    while pending:
        if (term := pending.pop()) not in found and not is_done(term):
            found.add(term)
            pending += inputs(term)
    return sorted(found, key=lambda each: each.position)
