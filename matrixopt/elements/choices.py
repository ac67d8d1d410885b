"""Subscripts that take one of a few values at run time, as the row of a pivot does.

Such a *selector* starts as a select between literals. Whatever integer is computed from it has a table
of *cases*, so a read at that subscript picks among a few elements, and a write changes only those.
"""

from collections.abc import Mapping
from typing import NamedTuple

from matrixopt.elements.folding import fold
from matrixopt.elements.terms import ObstacleError, Pick, Term, Terms, Variance, opcode_of
from matrixopt.ir.ops import Operation
from matrixopt.ir.types import I1, Type

_MOST_CASES = 64
_MOST_SELECTED = 3  # candidates; more go through a table
_SELECTOR_LIMIT = 1024  # its values index a table


_Table = tuple[tuple[int, Term | None], ...]  # the candidate for each value of a selector


class Cases(NamedTuple):
    selector: Term
    values: Mapping[int, int]  # by the value of the selector


class ChoosingTerms(Terms):
    """Terms that also know the cases of integers."""

    def __init__(self, index_type: Type, most_terms: int) -> None:
        super().__init__(index_type, most_terms)
        self._cases: dict[Term, Cases] = {}
        self._possible: dict[Term, list[int]] = {}  # the values of each selector
        self._picks: dict[tuple[Term, _Table], Term] = {}

    def cases(self, term: Term) -> Cases | None:
        if (known := self._cases.get(term)) is None:
            return None
        return Cases(known.selector, {each: known.values[each] for each in self._possible[known.selector]})

    def rule_out(self, condition: Term) -> None:
        """From here on, the condition is known not to hold."""
        if (cases := self.cases(condition)) and not all(cases.values.values()):
            self._possible[cases.selector] = [each for each, holds in cases.values.items() if not holds]

    def is_equal(self, selector: Term, value: int) -> Term:
        return self._with_cases(selector, {each: each == value for each in self._possible[selector]})

    def apply(self, operation: Operation, *operands: Term) -> Term:
        if operation.opcode == "select":
            return self._select(operation, *operands)
        if operation.opcode == "llvm.fabs" and (simpler := self._of_each_side(operation, operands[0])):
            return simpler
        if self._cases and (cases := self._combined(operation, operands)):
            return self._with_cases(*cases, operation, operands)
        return super().apply(operation, *operands)

    def pick(self, selector: Term, candidates: Mapping[int, Term]) -> Term:
        """The candidate for the selector's value."""
        table = tuple(
            (value, self._given(each, selector, value)) for value, each in sorted(candidates.items())
        )
        if len({each for _, each in table}) == 1:
            return table[0][1]
        if (selector, table) not in self._picks:
            as_select = self._by_earlier_picks(selector, dict(table))
            self._picks[selector, table] = as_select or self._new_pick(selector, table)
        return self._picks[selector, table]

    def _new_pick(self, selector: Term, table: tuple[tuple[int, Term], ...]) -> Term:
        values, candidates = zip(*table, strict=True)
        if len(table) <= _MOST_SELECTED:
            chosen: Term = candidates[0]
            for value, candidate in table[1:]:
                chosen = self.select(self.is_equal(selector, value), candidate, chosen)
            return chosen
        if max(values) >= _SELECTOR_LIMIT:
            raise ObstacleError("a subscript may be negative or very large")
        pick = self.add(Pick(candidates[0].type, (selector, *candidates), Variance.VARYING, values))
        self._note_selector(pick, candidates)
        return pick

    def _by_earlier_picks(self, selector: Term, candidates: dict[int, Term]) -> Term | None:
        """A search for a pivot reads the best so far on each trip. That is a select, and needs no table."""
        if opcode_of(selector) != "select":
            return None
        sides = []
        for side in selector.operands[1:]:
            if cases := self.cases(side):
                table = tuple((each, candidates.get(value)) for each, value in cases.values.items())
                sides.append(self._picks.get((cases.selector, table)))
            else:
                sides.append(candidates.get(int(side.literal or 0)))
        if_true, if_false = sides
        return self.select(selector.operands[0], if_true, if_false) if if_true and if_false else None

    def _of_each_side(self, operation: Operation, operand: Term) -> Term | None:
        """f(c ? a : b) is c ? f(a) : f(b). Where both are at hand, that takes f off a search's long chain."""
        if opcode_of(operand) != "select":
            return None
        condition, *sides = operand.operands
        if_true, if_false = (self.find(operation, each) for each in sides)
        if not (if_true and if_false):
            return None
        return self.remember(operation, (operand,), self.select(condition, if_true, if_false))

    def _select(self, operation: Operation, condition: Term, if_true: Term, if_false: Term) -> Term:
        if condition.literal is not None or if_true is if_false:
            return if_false if condition.literal == 0 else if_true
        if cases := self.cases(condition):
            if combined := self._combined(operation, (condition, if_true, if_false)):
                return self._with_cases(*combined, operation, (condition, if_true, if_false))
            for side, other, is_taken in (if_true, if_false, 1), (if_false, if_true, 0):
                elsewhere = (each for each, holds in cases.values.items() if holds != is_taken)
                if all(self._agree(side, other, cases.selector, each) for each in elsewhere):
                    return side
        result = super().apply(operation, condition, if_true, if_false)
        self._note_selector(result, (if_true, if_false))
        return result

    def _are_opposite(self, first: Term, second: Term) -> bool:
        if super()._are_opposite(first, second):
            return True
        return first in self._cases and self.negation(first) is second

    def _agree(self, first: Term, second: Term, selector: Term, value: int) -> bool:
        return self._given(first, selector, value) is self._given(second, selector, value)

    def _given(self, term: Term, selector: Term, value: int) -> Term:
        """What the term is when the selector has this value."""
        while True:
            if isinstance(term, Pick) and term.operands[0] is selector:
                term = term.operands[1 + term.values.index(value)]
                continue
            cases = self._cases.get(term.operands[0]) if opcode_of(term) == "select" else None
            if cases is None or cases.selector is not selector:
                return term
            term = term.operands[1 if cases.values[value] else 2]

    def _note_selector(self, term: Term, sides: tuple[Term, ...]) -> None:
        """It is one of these, so it is a selector if each has a few values."""
        if term.type.is_float or term.type is I1 or term in self._cases or term.literal is not None:
            return
        possible: set[int] = set()
        for side in sides:
            if isinstance(side.literal, int):
                possible.add(side.literal)
            elif cases := self.cases(side):
                possible.update(cases.values.values())
            else:
                return
        if len(possible) <= _MOST_CASES:
            self._possible[term] = sorted(possible)
            self._cases[term] = Cases(term, {each: each for each in possible})

    def _combined(self, operation: Operation, operands: tuple[Term, ...]) -> Cases | None:
        """The cases of an operation on literals and on the cases of one selector."""
        known = [self._cases.get(each) for each in operands]
        selectors = {each.selector for each in known if each}
        if len(selectors) != 1 or operation.element.is_float:
            return None
        if any(cases is None and each.literal is None for cases, each in zip(known, operands, strict=True)):
            return None
        [selector] = selectors
        values = {}
        for value in self._possible[selector]:
            literals = [
                cases.values[value] if cases else each.literal or 0
                for cases, each in zip(known, operands, strict=True)
            ]
            if operation.opcode == "select":
                result: float | None = literals[1 if literals[0] else 2]
            elif (result := fold(operation, operands[0].type, literals)) is None:
                return None
            values[value] = int(result or 0) % (1 << operation.element.bits)
        return Cases(selector, values)

    def _with_cases(
        self,
        selector: Term,
        values: Mapping[int, int],
        operation: Operation | None = None,
        operands: tuple[Term, ...] = (),
    ) -> Term:
        """The term for an operation that has these cases. A test for one value is always the same term."""
        type = operation.element if operation else I1
        if len(set(values.values())) == 1:
            return self.integer(type, next(iter(values.values())))
        holding = [each for each, holds in values.items() if holds]
        if type is I1 and len(holding) == 1:
            equality = Operation("icmp", I1, predicate="eq")
            result = super().apply(equality, selector, self.integer(selector.type, holding[0]))
        elif type is I1 and len(holding) == len(values) - 1:
            [excepted] = values.keys() - holding
            result = super().apply(Operation("xor", I1), self.is_equal(selector, excepted), self.true)
        else:
            assert operation is not None
            result = super().apply(operation, *operands)
        self._cases.setdefault(result, Cases(selector, values))
        return result
