"""Running a loop at compile time, with numbers for its counters and formulas for its data.

The result does not depend on how the loop was nested or unrolled. It is a `Term` for each lane that the loop
inserts, and for each element that it stores.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from matrixopt.ir.constants import UNSIGNED_FOLDS, integer_value, number, signed_value
from matrixopt.ir.ops import (
    FAST_MATH,
    Access,
    Address,
    Call,
    Elementwise,
    Extract,
    Insert,
    Load,
    Operation,
    Phi,
    Store,
)
from matrixopt.ir.types import Type
from matrixopt.ir.values import Block, Constant, DebugRecord, Instruction, Value, identity

_MOST_STEPS = 1 << 19  # instructions to run, which bounds the compile time
_LARGEST_FORMULA = 100  # operations and leaves
_COMMUTATIVE = ("add", "mul", "and", "or", "xor", "fadd", "fmul")
_ON_UNSIGNED: dict[str, Callable[..., int]] = {
    **UNSIGNED_FOLDS,
    "shl": lambda value, count: value << count % 128,  # a longer shift gives poison
    "zext": int,
    "trunc": int,
    "freeze": int,
    "eq": operator.eq,
    "ne": operator.ne,
    "ult": operator.lt,
    "ugt": operator.gt,
}
_ON_SIGNED: dict[str, Callable[..., int]] = {"sext": int, "slt": operator.lt, "sgt": operator.gt}


class UntraceableError(Exception):
    """The loop does something that no formula describes."""


@dataclass(frozen=True, eq=False)
class Formula:
    """Interned, so `is` compares. A leaf is a scalar, a lane of a vector or an element behind a pointer."""

    type: Type
    head: Operation | Value
    operands: tuple["Formula", ...]
    size: int
    number: int  # in order of making

    @property
    def leaves(self) -> int:
        return sum(each.leaves for each in self.operands) or 1


class Term(NamedTuple):
    formula: Formula
    positions: tuple[int, ...]  # for each leaf in order: a lane, an offset in bytes, or 0 for a scalar


class Pointer(NamedTuple):
    base: Value  # from outside the loop
    offset: int


@dataclass
class Vector:
    """A vector from outside the loop or in memory, after the first `count` insertions."""

    original: Value | Pointer
    inserted: dict[int, tuple[int, Term]] = field(default_factory=dict)  # by lane, with each one's turn
    count: int = 0


Known = int | Term | Pointer | Vector  # an integer is held unsigned


def can_trace(instruction: Instruction) -> bool:
    match instruction:
        case Access():
            type = instruction.accessed_type
            is_aligned = 0 < type.element.bits <= 8 * instruction.align
            return instruction.is_plain and is_aligned and not (isinstance(instruction, Store) and type.lanes)
        case Elementwise():
            return not instruction.type.lanes
        case Address():
            return instruction.displacement is not None
    is_pure = isinstance(instruction, Phi | Extract | Insert)
    return is_pure or instruction.opcode == "br" or _is_hint(instruction)


def _is_hint(instruction: Instruction) -> bool:
    is_assumption = isinstance(instruction, Call) and instruction.callee == "@llvm.assume"
    return is_assumption or isinstance(instruction, DebugRecord)


class Trace:
    """Of a loop in which `can_trace` holds throughout. Its loads are taken not to see its stores."""

    def __init__(self, entry: Block, header: Block, blocks: set[Block]) -> None:
        self.values: dict[Value, Known] = {}  # as the loop leaves them
        self.stores: list[tuple[Pointer, Term]] = []
        self._formulas: dict[object, Formula] = {}
        phis = {block: [each for each in block if isinstance(each, Phi)] for block in blocks}
        bodies = {
            block: [each for each in list(block)[len(phis[block]) : -1] if not _is_hint(each)]
            for block in blocks
        }
        previous, block, steps = entry, header, 0
        while block in blocks:
            incoming = (
                next(value for value, source in phi.incoming if source is previous) for phi in phis[block]
            )
            self.values.update(zip(phis[block], list(map(self._known, incoming)), strict=True))
            for instruction in bodies[block]:
                self._run(instruction)
            steps += len(bodies[block]) + 1
            _require(steps <= _MOST_STEPS)
            previous, block = block, self._successor(block.terminator)

    def _successor(self, branch: Instruction) -> Block:
        if len(branch.operands) == 1:
            successor = branch.operands[0]
        else:
            condition, if_true, if_false = branch.operands
            successor = if_true if self._number(condition) else if_false
        assert isinstance(successor, Block)
        return successor

    def _known(self, value: Value) -> Known:
        if value.type.lanes and value not in self.values:
            return Vector(value)
        if value not in self.values:
            if value.type.is_pointer:
                self.values[value] = Pointer(value, 0)
            elif not value.type.is_float and (literal := integer_value(value)) is not None:
                self.values[value] = literal
            else:
                self.values[value] = self._leaf(value.type, value, 0)
        return self.values[value]

    def _number(self, value: Value, is_signed: bool = False) -> int:
        if not isinstance(known := self._known(value), int):
            raise UntraceableError
        return signed_value(number(value.type, known)) or 0 if is_signed else known

    def _term(self, value: Value) -> Term:
        if isinstance(known := self._known(value), int):
            return self._leaf(value.type, number(value.type, known), 0)
        if not isinstance(known, Term):
            raise UntraceableError
        return known

    def _pointer(self, value: Value) -> Pointer:
        if not isinstance(known := self._known(value), Pointer):
            raise UntraceableError
        return known

    def _run(self, instruction: Instruction) -> None:
        result: Known
        match instruction:
            case Elementwise():
                result = self._elementwise(instruction)
            case Extract() | Insert():
                result = self._subscript(instruction)
            case Address(displacement=displacement, operands=[base, *indices]) if displacement:
                scaled = (self._number(indices[n], True) * scale for n, scale in displacement.scales.items())
                base, offset = self._pointer(base)
                result = Pointer(base, offset + displacement.offset + sum(scaled))
            case Load():
                pointer = self._pointer(instruction.pointer)
                result = Vector(pointer) if instruction.type.lanes else self._leaf(instruction.type, *pointer)
            case _:
                assert isinstance(instruction, Store)
                self.stores.append((self._pointer(instruction.pointer), self._term(instruction.value)))
                return
        self.values[instruction] = result

    def _elementwise(self, instruction: Elementwise) -> Known:
        operation, operands = instruction.operation, instruction.operands
        name = operation.predicate or operation.opcode
        function = _ON_UNSIGNED.get(name) or _ON_SIGNED.get(name)
        if all(isinstance(self._known(each), int) for each in operands) and function:
            numbers = (self._number(each, name in _ON_SIGNED) for each in operands)
            return function(*numbers) % (1 << instruction.type.bits)
        terms = list(map(self._term, operands))
        if name in _COMMUTATIVE:
            terms.sort(key=lambda term: term.formula.number)
        if operation.flags - FAST_MATH:  # which LLVM proves for some unrolled copies and not for others
            operation = replace(operation, flags=operation.flags & FAST_MATH)
        formula = self._formula(instruction.type, operation, tuple(each.formula for each in terms))
        return Term(formula, sum((each.positions for each in terms), ()))

    def _subscript(self, access: Instruction) -> Known:
        source, lane = access.operands[0], self._number(access.operands[-1])
        vector, element = self._known(source), source.type.element
        if not isinstance(vector, Vector) or lane >= source.type.lanes or not element.bits:
            raise UntraceableError
        if isinstance(access, Insert):
            _require(vector.count == len(vector.inserted) and lane not in vector.inserted)
            vector.inserted[lane] = vector.count, self._term(access.operands[1])
            return Vector(vector.original, vector.inserted, vector.count + 1)
        if lane in vector.inserted and vector.inserted[lane][0] < vector.count:
            return vector.inserted[lane][1]
        if isinstance(vector.original, Pointer):
            base, offset = vector.original
            return self._leaf(element, base, offset + lane * element.bits // 8)
        return self._leaf(element, vector.original, lane)

    def _leaf(self, type: Type, source: Value, position: int) -> Term:
        return Term(self._formula(type, source, ()), (position,))

    def _formula(self, type: Type, head: Operation | Value, operands: tuple[Formula, ...]) -> Formula:
        key = type, identity(head) if isinstance(head, Constant) else head, operands
        if key not in self._formulas:
            size = 1 + sum(each.size for each in operands)
            _require(size <= _LARGEST_FORMULA)
            self._formulas[key] = Formula(type, head, operands, size, len(self._formulas))
        return self._formulas[key]


def _require(condition: bool) -> None:
    if not condition:
        raise UntraceableError
