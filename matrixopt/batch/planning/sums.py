"""What a loop may carry from trip to trip: sums, minima and maxima, whose terms are computed in lanes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from matrixopt.elements.terms import Apply, Carried, ObstacleError, Term, Terms
from matrixopt.ir.constants import additive_identity
from matrixopt.ir.ops import FAST_MATH, Operation
from matrixopt.ir.values import Constant

_ADDITIONS = ("add", "fadd", "llvm.fmuladd", "llvm.fma")
_EXTREMES = tuple(f"llvm.{name}" for name in ("minnum", "maxnum", "smin", "smax", "umin", "umax"))
_FLAGS_THAT_ADD_NO_POISON = FAST_MATH - {"nnan", "ninf"}


class Addend(NamedTuple):
    """The total becomes `operation(*operands, total)`."""

    operation: Operation
    operands: tuple[Term, ...]


class Sum(NamedTuple):
    total: Carried
    result: Term  # the total at the end of the trip
    addends: list[Addend]

    @property
    def may_reorder(self) -> bool:
        """Then each lane keeps a total of its own."""
        return all(
            each.operation.opcode in _ADDITIONS
            and (not self.total.type.is_float or "reassoc" in each.operation.flags)
            for each in self.addends
        )


def find_sum(terms: Terms, total: Carried, result: Term) -> Sum:
    return Sum(total, result, _addends(terms, total, result))


def _addends(terms: Terms, total: Carried, term: Term) -> list[Addend]:
    """The steps, in order, that make the term from the total."""
    later: list[Addend] = []
    while term is not total:
        if not isinstance(term, Apply) or not term.is_carried:
            raise _not_a_sum()
        if term.operation.opcode == "select" and not term.operands[0].is_carried:
            return [*_either_addends(terms, total, *term.operands), *reversed(later)]
        term, addend = _last_addend(terms, term)
        later.append(addend)
    return later[::-1]


def _last_addend(terms: Terms, term: Apply) -> tuple[Term, Addend]:
    """The total before this operation, and what the operation adds."""
    operation = replace(term.operation, flags=term.operation.flags & _FLAGS_THAT_ADD_NO_POISON)
    carried = [n for n, each in enumerate(term.operands) if each.is_carried]
    before, others = term.operands[carried[0]], tuple(each for each in term.operands if not each.is_carried)
    if operation.opcode == "fsub" and carried == [0]:
        negated = terms.apply(Operation("fneg", term.type), *others)
        return before, Addend(replace(operation, opcode="fadd"), (negated,))
    if operation.opcode == "sub" and carried == [0]:
        negated = terms.binary("sub", terms.integer(term.type, 0), *others)
        return before, Addend(replace(operation, opcode="add"), (negated,))
    is_multiply_add = len(term.operands) == 3  # whose last operand is the one that is added
    is_added = carried == [2] if is_multiply_add else len(carried) == 1
    if operation.opcode not in _ADDITIONS + _EXTREMES or not is_added:
        raise _not_a_sum()
    return before, Addend(operation, others)


def _either_addends(
    terms: Terms, total: Carried, condition: Term, if_true: Term, if_false: Term
) -> list[Addend]:
    """What was added before an `if`, and then each side's own, as nothing where that side is not taken."""
    first, second = _addends(terms, total, if_true), _addends(terms, total, if_false)
    shared = 0
    while shared < min(len(first), len(second)) and first[shared] == second[shared]:
        shared += 1
    return [
        *first[:shared],
        *_on_condition(terms, first[shared:], condition),
        *_on_condition(terms, second[shared:], terms.negation(condition)),
    ]


def _on_condition(terms: Terms, addends: Sequence[Addend], condition: Term) -> list[Addend]:
    results = []
    for operation, operands in addends:
        if operation.opcode not in _ADDITIONS:
            raise _not_a_sum()
        nothing = additive_identity(operation.element), "0.0"  # as a product, -0.0 times 0.0
        neutral = (terms.known(Constant(operation.element, text)) for text in nothing)
        guarded = (terms.select(condition, *pair) for pair in zip(operands, neutral, strict=False))
        results.append(Addend(operation, tuple(guarded)))
    return results


def _not_a_sum() -> ObstacleError:
    return ObstacleError("each trip needs a result of the one before, and it is not a sum")
