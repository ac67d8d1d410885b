"""The instructions of one trip. Its accesses go to records, and it may not trap or set errno early."""

from matrixopt.batch.tracing.accesses import Accesses
from matrixopt.batch.tracing.trips import is_counted
from matrixopt.elements.interpreter import (
    SETS_EDOM,
    SETS_ERANGE,
    Elements,
    Interpreter,
    commonest_float,
)
from matrixopt.elements.linear import Linearizer
from matrixopt.elements.terms import Called, ObstacleError, Term, Terms, Variance
from matrixopt.ir.calls import library_name
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Call, Operation
from matrixopt.ir.types import I1, Type, integer
from matrixopt.ir.values import Block, Instruction, Value
from matrixopt.policy import Policy

_MOST_TERMS = 8000  # each may become an instruction, so this bounds the code and the time to build it


class TripInterpreter(Interpreter):
    longest_copy = 1024

    def __init__(
        self, function: Function, policy: Policy, blocks: list[Block], accumulated: set[int]
    ) -> None:
        terms = Terms(function.module.layout.index_type(), _MOST_TERMS)
        super().__init__(function, policy, terms, commonest_float(each for block in blocks for each in block))
        self.linearizer = Linearizer(self.terms)
        self.accesses = Accesses(self.module, self.terms, self.linearizer, accumulated)
        self.failures: list[Term] = []  # conditions on which a lane's values or errno would be wrong
        self.errno_calls: list[Called] = []
        self._is_in_inner_loop = False
        self._may_have_left = False
        self._inside = set(blocks)

    @property
    def is_in_inner_loop(self) -> bool:
        """One that is not unrolled, in which nothing can be checked."""
        return self._is_in_inner_loop

    @is_in_inner_loop.setter
    def is_in_inner_loop(self, is_inside: bool) -> None:
        self._is_in_inner_loop, self.zeros.may_assume = is_inside, not is_inside

    def note_exit(self, condition: Term) -> None:
        self._may_have_left |= not is_counted(condition, self.linearizer)

    def check_skipped_zeros(self, results: list[Term]) -> None:
        """Add the failures on which the results would have needed the terms that products left out."""
        terms, checks = self.terms, self.zeros.checks(results)
        for type in dict.fromkeys(each.type for each in checks.finite):
            # The invariant ones go first, so that their sum is made once.
            total, *others = sorted(
                (each for each in checks.finite if each.type is type), key=lambda each: each.variance
            )
            for each in others:
                total = terms.binary("fadd", total, each)
            difference = terms.binary("fsub", total, total)
            self.failures.append(terms.apply(Operation("fcmp", I1, predicate="uno"), difference, difference))
        for term in checks.not_negative_zero:
            bits = terms.apply(Operation("bitcast", integer(term.type.bits)), term)
            self.failures.append(terms.compare("eq", bits, terms.integer(bits.type, 1 << bits.type.bits - 1)))

    def _outside(self, value: Value) -> Elements:
        if isinstance(value, Instruction) and value.parent in self._inside:
            raise ObstacleError("it uses the result of code that cannot run in lanes")
        return super()._outside(value)

    def _read(self, address: Term, type: Type, count: int, condition: Term) -> Elements:
        record, start = self.accesses.locate(address)
        offsets = (start + n * type.bits // 8 for n in range(count))
        return [self.accesses.read(record, each, type, condition, self._may_have_left) for each in offsets]

    def _write(self, address: Term, values: Elements, condition: Term) -> None:
        if self.is_in_inner_loop:
            raise ObstacleError("an inner loop with run-time bounds writes to memory")
        record, start = self.accesses.locate(address)
        for n, value in enumerate(values):
            self.accesses.write(record, start + n * value.type.bits // 8, value, condition)

    def _mark_lifetime(self, marker: Call, address: Term) -> None:
        self.accesses.mark_lifetime(self.accesses.locate(address)[0], starts=".start" in marker.callee)

    def _safe_divisor(self, arguments: Elements, condition: Term) -> Term:
        """A lane that would not run the division must not trap in it."""
        divisor = arguments[1]
        if self._may_have_left and all(each.variance <= Variance.INVARIANT for each in arguments):
            raise ObstacleError("it may leave the loop before a division that all trips share")
        return self.terms.select(condition, divisor, self.terms.integer(divisor.type, 1))

    def _note_square_root(self, root: Term, is_negative: Term) -> None:
        if self.is_in_inner_loop:
            raise ObstacleError("an inner loop with run-time bounds may set errno (try -fno-math-errno)")
        self.failures.append(is_negative)

    def _note_errno_call(self, called: Called) -> None:
        """The calls of a group run in another order, so all must leave the same value in errno."""
        names = {library_name(each.call) for each in (called, *self.errno_calls)}
        is_alone = not self.errno_calls and not self.is_in_inner_loop
        if not (is_alone or names <= SETS_EDOM or names <= SETS_ERANGE):
            raise ObstacleError("its calls may set errno to different values (try -fno-math-errno)")
        self.errno_calls.append(called)
