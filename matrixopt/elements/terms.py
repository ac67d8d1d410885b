"""Values as a graph of scalars, in which equal terms are the same object.

A pointer is an integer here, so that addresses are ordinary arithmetic.
"""

import math
import struct
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from itertools import chain
from typing import Any, TypeVar

from matrixopt.elements.folding import Literal, as_signed, fold
from matrixopt.ir.constants import float_value, integer_value, number
from matrixopt.ir.ops import Call, Flags, Operation
from matrixopt.ir.types import I1, Type
from matrixopt.ir.values import Constant, Value, identity

COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor", "fadd", "fmul", "llvm.fmuladd", "llvm.fma"})
_RIGHT_IDENTITIES = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "mul": 1, "udiv": 1}
_ELEMENT_BITS = (1, 8, 16, 32, 64)
_ZERO_IF_ALL_ARE = frozenset({"fadd", "fsub", "fneg", "fpext", "fptrunc"})


class ObstacleError(Exception):
    """What stops code from being followed or rewritten, in words for a remark."""


class Variance(IntEnum):
    """How a term changes in a loop that is batched."""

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
    literal: Literal | None = field(default=None, init=False)
    is_zero: bool = field(default=False, init=False)  # ±0, unless it is NaN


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


Line = tuple[Term, ...]


@dataclass(eq=False)
class SumOfProducts(Term):
    """An element of a product. Operands: the two factors of each of its terms, in order."""

    operation: Operation  # the addition
    steps: tuple[int, ...]  # the k of each term
    lines: tuple[Line, Line] | None  # the row and the column that it comes from; None if there are several


@dataclass(eq=False)
class Pick(Term):
    """Operands: a selector, and a candidate for each of its values."""

    values: tuple[int, ...]


@cache
def _plain_operation(opcode: str, element: Type, predicate: str = "") -> Operation:
    return Operation(opcode, element, predicate=predicate)


AnyTerm = TypeVar("AnyTerm", bound=Term)


class Terms:
    """Makes terms, and folds those on literals."""

    def __init__(self, index_type: Type, most_terms: int) -> None:
        self.index_type = index_type
        self._most_terms = most_terms
        self.location: str | None = None
        self.count = 0
        self._known: dict[Hashable, Any] = {}
        self.true, self.false = self.integer(I1, 1), self.integer(I1, 0)
        self.trip = self.add(Counter(index_type, (), Variance.VARYING))

    @property
    def is_full(self) -> bool:
        return self.count > self._most_terms

    def add(self, term: AnyTerm, key: Hashable = None) -> AnyTerm:
        """The term, or an earlier one with the same key."""
        earlier: AnyTerm = term if key is None else self._known.setdefault(key, term)
        if earlier is not term:
            return earlier
        self.count += 1
        if self.is_full:
            raise ObstacleError(f"it has more than {self._most_terms} scalar operations")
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
        is_regular = element.bits in _ELEMENT_BITS and element.text not in ("half", "bfloat")
        if not is_regular:
            raise ObstacleError(f"it works on values of type {value.type}")
        return element

    def known(self, value: Value, lane: int | None = None) -> Term:
        type = self.type_of(value)
        if isinstance(value, Constant) and lane is not None and value.elements:
            value, lane = Constant(value.type.element, value.elements[lane]), None
        if isinstance(value, Constant) and value.text in ("zeroinitializer", "null", "poison", "undef"):
            return self.literal(type, 0)  # any value will do for the last two
        literal = float_value(value) if type.is_float else integer_value(value)
        if literal is not None and not math.isnan(literal):
            return self.literal(type, literal)
        return self.add(Known(type, (), Variance.INVARIANT, value, lane), (identity(value), lane))

    def literal(self, type: Type, value: Literal) -> Term:
        if not type.is_float:
            return self.integer(type, int(value))
        text = f"0x{struct.pack('>d', value).hex().upper()}"
        key = type, text
        return self._known.get(key) or self._new_literal(Constant(type, text), float(value), key)

    def integer(self, type: Type, value: int) -> Term:
        unsigned = value % (1 << type.bits)
        key = type, unsigned
        return self._known.get(key) or self._new_literal(number(type, value), unsigned, key)

    def _new_literal(self, constant: Constant, value: Literal, key: Hashable) -> Term:
        term = self.add(Known(constant.type, (), Variance.CONSTANT, constant), key)
        term.literal, term.is_zero = value, value == 0
        return term

    def index(self, value: int) -> Term:
        return self.integer(self.index_type, value)

    def apply(self, operation: Operation, *operands: Term) -> Term:
        if (simpler := self._simplified(operation, operands)) is not None:
            return simpler
        operands = _in_one_order(operation, operands)
        key = operation, operands
        if (term := self._known.get(key)) is None:
            variance = max(Variance.INVARIANT, *(each.variance for each in operands))
            term = self.add(Apply(operation.element, operands, variance, operation), key)
            term.is_zero = term.type.is_float and _is_zero(operation.opcode, operands)
        return term

    def sum_of_products(self, addition: Operation, row: Line, column: Line, steps: tuple[int, ...]) -> Term:
        """The two factors of a term may change places, so the elements of A·Aᵀ come in equal pairs."""
        lefts, rights = (
            each if len(steps) == len(each) else tuple(each[k] for k in steps) for each in (row, column)
        )
        key, swapped_key = (addition, lefts, rights), (addition, rights, lefts)
        earlier: SumOfProducts | None = self._known.get(key) or self._known.get(swapped_key)
        if earlier is not None:
            if earlier.lines not in ((row, column), (column, row)):
                earlier.lines = None
            return earlier
        factors = tuple(chain.from_iterable(zip(lefts, rights, strict=True)))
        term = SumOfProducts(addition.element, factors, Variance.VARYING, addition, steps, (row, column))
        term.is_zero = all(left.is_zero or right.is_zero for left, right in zip(lefts, rights, strict=True))
        return self.add(term, key)

    def find(self, operation: Operation, *operands: Term) -> Term | None:
        """The term for this operation, if it has been made."""
        found: Term | None = self._known.get((operation, _in_one_order(operation, operands)))
        return found

    def remember(self, operation: Operation, operands: tuple[Term, ...], term: Term) -> Term:
        """Let `find` give this term for the operation."""
        self._known[operation, operands] = term
        return term

    def offset(self, address: Term, bytes: int) -> Term:
        """All the offsets from one address have it as their operand, however they were reached."""
        base, earlier = split_offset(address)
        return self.binary("add", base, self.index(earlier + bytes))

    def binary(self, opcode: str, left: Term, right: Term) -> Term:
        return self.apply(_plain_operation(opcode, left.type), left, right)

    def compare(self, predicate: str, left: Term, right: Term) -> Term:
        return self.apply(_plain_operation("icmp", I1, predicate), left, right)

    def select(self, condition: Term, if_true: Term, if_false: Term) -> Term:
        return self.apply(_plain_operation("select", if_true.type), condition, if_true, if_false)

    def resize(self, value: Term, type: Type, extension: str) -> Term:
        """An integer at another width, by `sext` or `zext`."""
        if value.type is type:
            return value
        return self.apply(Operation(extension if value.type.bits < type.bits else "trunc", type), value)

    def negation(self, condition: Term) -> Term:
        return negated(condition) or self.binary("xor", condition, self.true)

    def both(self, first: Term, second: Term) -> Term:
        """The second may be poison where the first is false."""
        if second is self.true:
            return first
        if second is self.false:
            return second
        return self.select(first, second, self.false)

    def either(self, first: Term, second: Term) -> Term:
        """It sees that the two sides of a branch add up to the condition of the branch's block."""
        outer, inner = self._conjuncts(first)
        other_outer, other_inner = self._conjuncts(second)
        if outer is other_outer and self._are_opposite(inner, other_inner):
            return outer
        return first if second is self.false else self.select(first, self.true, second)

    def _are_opposite(self, first: Term, second: Term) -> bool:
        return negated(first) is second or negated(second) is first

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
        literals = [each.literal for each in operands]
        known = [each for each in literals if each is not None]
        if len(known) == len(operands) and (folded := fold(operation, first.type, known)) is not None:
            return self.literal(type, folded)
        if opcode == "bitcast" and (first.type is type or opcode_of(first) == opcode):
            return first if first.type is type else self.apply(operation, *first.operands)
        if opcode in ("fmul", "mul") and 1 in literals:
            return operands[1] if literals[0] == 1 else first
        if opcode in ("mul", "and") and 0 in literals:
            return self.integer(type, 0)
        if opcode in ("and", "or") and type is I1 and known:
            constant, other = operands if literals[0] is not None else operands[::-1]
            identity_element = 1 if opcode == "and" else 0
            return other if constant.literal == identity_element else constant
        if len(operands) == 2 and literals[1] is not None and literals[1] == _RIGHT_IDENTITIES.get(opcode):
            return first
        return None


def _is_zero(opcode: str, operands: tuple[Term, ...]) -> bool:
    if opcode in ("fmul", "llvm.fmuladd", "llvm.fma"):
        return any(each.is_zero for each in operands[:2]) and all(each.is_zero for each in operands[2:])
    if opcode in _ZERO_IF_ALL_ARE or opcode == "select":
        return all(each.is_zero for each in operands if each.type.is_float)
    return opcode == "fdiv" and operands[0].is_zero


def _in_one_order(operation: Operation, operands: tuple[Term, ...]) -> tuple[Term, ...]:
    """Operands that may change places go with a constant last, and otherwise the older first."""
    if operation.opcode not in COMMUTATIVE:
        return operands
    first, second = sorted(operands[:2], key=lambda each: (each.variance is Variance.CONSTANT, each.position))
    return first, second, *operands[2:]


def unsigned_literal(term: Term) -> int | None:
    return term.literal if isinstance(term.literal, int) else None


def signed_literal(term: Term) -> int | None:
    return as_signed(term.literal, term.type.bits) if isinstance(term.literal, int) else None


def opcode_of(term: Term) -> str:
    return term.operation.opcode if isinstance(term, Apply) else ""


def split_offset(address: Term) -> tuple[Term, int]:
    """A base, and the constant number of bytes that is added to it."""
    if opcode_of(address) == "add" and (offset := signed_literal(address.operands[1])) is not None:
        return address.operands[0], offset
    return address, 0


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
