"""The values of one trip as a graph of scalars, in which equal terms are the same object.

A pointer is an integer here, so that addresses are ordinary arithmetic.
"""

import operator
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, TypeVar

from matrixopt.ir.constants import UNSIGNED_FOLDS, float_value, integer_value, number, signed_value
from matrixopt.ir.ops import Call, Flags, Operation
from matrixopt.ir.types import I1, Type
from matrixopt.ir.values import Constant, Value, identity

_MOST_TERMS = 8000  # each may become an instruction, so this bounds the code and the time to build it
_COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor", "fadd", "fmul", "llvm.fmuladd", "llvm.fma"})
_FOLDS: dict[str, Callable[[int, int], int]] = {
    **UNSIGNED_FOLDS,
    "shl": lambda value, bits: value << min(bits, 128),
    "udiv": lambda value, divisor: value // max(divisor, 1),
    "urem": lambda value, divisor: value % max(divisor, 1),
    "llvm.umax": max,
}
_RIGHT_IDENTITIES = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "mul": 1, "udiv": 1}


class ObstacleError(Exception):
    """What stops a loop from being batched, in words for a remark."""


class Variance(IntEnum):
    CONSTANT = 0
    INVARIANT = 1  # known before the first group
    UNIFORM = 2  # the same in every lane, but it changes in an inner loop
    VARYING = 3


@dataclass(eq=False)
class Term:
    type: Type
    operands: tuple["Term", ...]
    variance: Variance
    position: int = field(default=0, init=False)  # in the order of making, so after its operands
    is_carried: bool = field(default=False, init=False)  # it depends on an earlier trip
    location: str | None = field(default=None, init=False)  # for debug info


@dataclass(eq=False)
class Known(Term):
    """A constant or a value from before the loop, or one lane of it."""

    value: Value
    lane: int | None = None


@dataclass(eq=False)
class Apply(Term):
    operation: Operation


@dataclass(eq=False)
class Counter(Term):
    """The number of trips so far: of the batched loop, or of an inner one."""


@dataclass(eq=False)
class Progression(Term):
    """Operands: a start and a `Counter`. It is `start + step * counter`."""

    step: int
    no_wrap: Flags


@dataclass(eq=False)
class Carried(Term):
    """An element that the previous trip made. The operand is its value before the first group."""


@dataclass(eq=False)
class InnerPhi(Term):
    """An element that an inner loop carries. The operand is its value on entry."""

    next: Term | None = None


@dataclass(eq=False)
class Read(Term):
    """Operands: the address of a record, and the condition on which it is read."""

    offset: int
    last_position: int = 0  # among the terms, of the last load that it stands for


@dataclass(eq=False)
class Called(Term):
    """The result of a function of scalars, such as `sin`. The operands are its arguments."""

    call: Call


AnyTerm = TypeVar("AnyTerm", bound=Term)


class Terms:
    """Makes terms, and folds those on constant integers."""

    def __init__(self, index_type: Type) -> None:
        self.index_type = index_type
        self.location: str | None = None
        self.count = 0
        self._known: dict[Hashable, Any] = {}
        self.true, self.false = self.integer(I1, 1), self.integer(I1, 0)
        self.trip = self.add(Counter(index_type, (), Variance.VARYING))

    @property
    def is_full(self) -> bool:
        return self.count > _MOST_TERMS

    def add(self, term: AnyTerm, key: Hashable = None) -> AnyTerm:
        """The term, or an earlier one with the same key."""
        if key is not None and (earlier := self._known.setdefault(key, term)) is not term:
            return earlier  # type: ignore[no-any-return]
        self.count += 1
        if self.is_full:
            raise ObstacleError(f"one trip has more than {_MOST_TERMS} scalar operations")
        term.position, term.location = self.count, self.location
        term.is_carried = isinstance(term, Carried) or any(each.is_carried for each in term.operands)
        return term

    def take_position(self) -> int:
        """For an event that makes no term. All that follows it has a greater position."""
        self.count += 1
        return self.count - 1

    def type_of(self, value: Value) -> Type:
        """That of the terms for its elements."""
        element = value.type.element
        if element.text == "ptr":
            return self.index_type
        is_regular = element.bits in (1, 8, 16, 32, 64) and element.text not in ("half", "bfloat")
        if not is_regular:
            raise ObstacleError(f"it works on values of type {value.type}")
        return element

    def known(self, value: Value, lane: int | None = None) -> Term:
        type = self.type_of(value)
        if isinstance(value, Constant) and lane is not None and value.elements:
            value, lane = Constant(value.type.element, value.elements[lane]), None
        if isinstance(value, Constant) and value.text in ("zeroinitializer", "null", "poison", "undef"):
            value = Constant(type, "0.0" if type.is_float else "0")  # any value will do for the last two
        if (literal := integer_value(value)) is not None and not type.is_float:
            value = number(type, literal)
        is_literal = literal is not None or float_value(value) is not None
        variance = Variance.CONSTANT if is_literal else Variance.INVARIANT
        return self.add(Known(type, (), variance, value, lane), (identity(value), lane))

    def integer(self, type: Type, value: int) -> Term:
        return self.known(number(type, value))

    def index(self, value: int) -> Term:
        return self.integer(self.index_type, value)

    def apply(self, operation: Operation, *operands: Term) -> Term:
        if (simpler := self._simplified(operation, operands)) is not None:
            return simpler
        operands = _in_one_order(operation, operands)
        variance = max(Variance.INVARIANT, *(each.variance for each in operands))
        return self.add(Apply(operation.element, operands, variance, operation), (operation, operands))

    def find(self, operation: Operation, *operands: Term) -> Term | None:
        """The term for this operation, if it has been made."""
        found: Term | None = self._known.get((operation, _in_one_order(operation, operands)))
        return found

    def binary(self, opcode: str, left: Term, right: Term) -> Term:
        return self.apply(Operation(opcode, left.type), left, right)

    def compare(self, predicate: str, left: Term, right: Term) -> Term:
        return self.apply(Operation("icmp", I1, predicate=predicate), left, right)

    def select(self, condition: Term, if_true: Term, if_false: Term) -> Term:
        return self.apply(Operation("select", if_true.type), condition, if_true, if_false)

    def resize(self, value: Term, type: Type, extension: str) -> Term:
        """An integer at another width, by `sext` or `zext`."""
        if value.type is type:
            return value
        return self.apply(Operation(extension if value.type.bits < type.bits else "trunc", type), value)

    def negation(self, condition: Term) -> Term:
        return negated(condition) or self.binary("xor", condition, self.true)

    def both(self, first: Term, second: Term) -> Term:
        """The second may be poison where the first is false."""
        if second is self.true or second is self.false:
            return first if second is self.true else second
        return self.select(first, second, self.false)

    def either(self, first: Term, second: Term) -> Term:
        """It sees that the two sides of a branch add up to the condition of the branch's block."""
        (outer, inner), (other_outer, other_inner) = self._conjuncts(first), self._conjuncts(second)
        if outer is other_outer and (negated(inner) is other_inner or negated(other_inner) is inner):
            return outer
        return first if second is self.false else self.select(first, self.true, second)

    def implies(self, condition: Term, other: Term) -> bool:
        while condition is not other and condition is not self.true:
            condition, _ = self._conjuncts(condition)
        return condition is other

    def _conjuncts(self, condition: Term) -> tuple[Term, Term]:
        if opcode_of(condition) == "select" and condition.operands[2] is self.false:
            return condition.operands[0], condition.operands[1]
        return self.true, condition

    def _simplified(self, operation: Operation, operands: tuple[Term, ...]) -> Term | None:
        opcode, type, first = operation.opcode, operation.element, operands[0]
        if opcode == "select":
            if first.variance is Variance.CONSTANT or operands[1] is operands[2]:
                return operands[2] if first is self.false else operands[1]
            return None
        if opcode == "fmul" and any(map(_is_one, operands)):
            return operands[1] if _is_one(first) else first
        if type.is_float or first.type.is_float:
            return None
        literals = [unsigned_literal(each) for each in operands]
        if len(operands) == 2 and literals[1] is not None and literals[1] == _RIGHT_IDENTITIES.get(opcode):
            return first
        numbers = [each for each in literals if each is not None]
        if len(numbers) < len(operands):
            return None
        signed = [signed_literal(each) or 0 for each in operands]
        if opcode == "icmp":
            holds = getattr(operator, operation.predicate[-2:])
            return self.integer(I1, holds(*(signed if operation.predicate.startswith("s") else numbers)))
        if opcode in ("zext", "trunc", "freeze", "sext"):
            return self.integer(type, signed[0] if opcode == "sext" else numbers[0])
        is_alike_unsigned = opcode in ("sdiv", "srem", "ashr", "llvm.smin", "llvm.smax") and numbers == signed
        fold = _FOLDS.get(_as_unsigned(opcode) if is_alike_unsigned else opcode)
        return self.integer(type, fold(*numbers)) if fold else None


def _in_one_order(operation: Operation, operands: tuple[Term, ...]) -> tuple[Term, ...]:
    """Operands that may change places go with a constant last, and otherwise the older first."""
    if operation.opcode not in _COMMUTATIVE:
        return operands
    first, second = sorted(operands[:2], key=lambda each: (each.variance is Variance.CONSTANT, each.position))
    return first, second, *operands[2:]


def _as_unsigned(opcode: str) -> str:
    return "lshr" if opcode == "ashr" else opcode.replace("s", "u", 1)


def _is_one(term: Term) -> bool:
    return isinstance(term, Known) and float_value(term.value) == 1


def unsigned_literal(term: Term) -> int | None:
    return integer_value(term.value) if isinstance(term, Known) and not term.type.is_float else None


def signed_literal(term: Term) -> int | None:
    return signed_value(term.value) if isinstance(term, Known) and not term.type.is_float else None


def opcode_of(term: Term) -> str:
    return term.operation.opcode if isinstance(term, Apply) else ""


def negated(condition: Term) -> Term | None:
    """The condition of which this one is the negation, if it is one."""
    is_negation = opcode_of(condition) == "xor" and condition.type is I1
    return condition.operands[0] if is_negation and unsigned_literal(condition.operands[1]) == 1 else None


def needed_for(roots: Iterable[Term]) -> list[Term]:
    """These terms and all that they are made from, in order."""
    found: set[Term] = set()
    pending = list(roots)
    while pending:
        if (term := pending.pop()) not in found:
            found.add(term)
            pending += term.operands
            if isinstance(term, InnerPhi) and term.next is not None:
                pending.append(term.next)
    return sorted(found, key=lambda each: each.position)
