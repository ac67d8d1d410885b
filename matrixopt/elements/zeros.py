"""Products that leave out the terms with a zero factor, and the checks that make this exact.

A term 0·x is ±0 if x is finite, and adding ±0 changes a sum only from -0 to +0. So a shortened sum is the
full one if the factors that it left out are finite, and it is not -0. Where one of those terms is known
to be +0, adding +0 at the end settles the sign with no check. `nnan` removes the first check, `nsz` the
second, and integers need neither.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from matrixopt.elements.terms import Apply, SumOfProducts, Term, Terms, needed_for, opcode_of
from matrixopt.ir.ops import Flags, Operation

# Makes the sum of the products of two lines' terms, for the steps whose bits are set.
Summer = Callable[[tuple[Term, ...], tuple[Term, ...], int], Term]

_KEEPS_NON_FINITE = frozenset({"fadd", "fsub", "fmul", "fneg", "llvm.fmuladd", "llvm.fma", "fpext"})
_IGNORES_SIGN = frozenset({"fcmp", "llvm.fabs"})
_MAY_IGNORE_NON_FINITE = frozenset({"nnan", "ninf"})


class Checks(NamedTuple):
    finite: list[Term]
    not_negative_zero: list[Term]


class _Line(NamedTuple):
    """A row of the left factor or a column of the right one. Bit k of each mask is for step k."""

    terms: tuple[Term, ...]
    nonzero: int
    positive: int  # finite literals, by their sign bit
    negative: int

    @staticmethod
    def of(terms: Sequence[Term]) -> "_Line":
        nonzero = positive = negative = 0
        for k, term in enumerate(terms):
            nonzero |= (not term.is_zero) << k
            if term.literal is not None and math.isfinite(term.literal):
                is_negative = math.copysign(1, term.literal) < 0
                positive |= (not is_negative) << k
                negative |= is_negative << k
        return _Line(tuple(terms), nonzero, positive, negative)


class Zeros:
    def __init__(self, terms: Terms, is_forced: bool) -> None:
        """With `is_forced`, terms are left out even where the checks cost more."""
        self._is_forced = is_forced
        self.terms = terms
        self.may_assume = True  # that the checks pass
        self._finite: dict[Term, None] = {}
        self._not_negative_zero: dict[Term, None] = {}
        self._has_settled_sign: set[Term] = set()  # it cannot be -0, once the checks have passed

    @property
    def has_assumed(self) -> bool:
        return bool(self._finite or self._not_negative_zero)

    def multiply(
        self, rows: Sequence[Sequence[Term]], columns: Sequence[Sequence[Term]], flags: Flags, summer: Summer
    ) -> tuple[list[Term], int]:
        """The product's elements, column by column, and the number of terms left out."""
        left, right = list(map(_Line.of, rows)), list(map(_Line.of, columns))
        depth = len(rows[0])
        every_step = (1 << depth) - 1
        skipped = [depth - (row.nonzero & column.nonzero).bit_count() for column in right for row in left]
        is_float = rows[0][0].type.is_float
        finite = _finite_sources(_left_out(left, right)) if is_float and "nnan" not in flags else []
        signs_matter = is_float and "nsz" not in flags
        checks = len(set(finite) - self._finite.keys())
        if signs_matter:
            checks += sum(0 < each < depth for each in skipped)
        saved = sum(skipped)
        pays = saved > (0 if self._is_forced else checks)
        must_assume = bool(finite) or signs_matter
        if not pays or (must_assume and not self.may_assume):
            return [summer(row.terms, column.terms, every_step) for column in right for row in left], 0
        self._finite.update(dict.fromkeys(finite))
        results = [self._shortened(row, column, signs_matter, summer) for column in right for row in left]
        return results, saved

    def _shortened(self, row: _Line, column: _Line, signs_matter: bool, summer: Summer) -> Term:
        type = row.terms[0].type
        every_step = (1 << len(row.terms)) - 1
        kept = row.nonzero & column.nonzero
        skips_positive_zero = (row.positive & column.positive | row.negative & column.negative) & ~kept
        if not kept:
            if skips_positive_zero or not signs_matter:
                return self.terms.literal(type, 0)
            return summer(row.terms, column.terms, every_step)
        total = summer(row.terms, column.terms, kept)
        if kept == every_step or not signs_matter:
            return total
        last = kept.bit_length() - 1
        if not self._is_never_negative_zero(row.terms[last], column.terms[last]):
            if skips_positive_zero:
                total = self.terms.apply(Operation("fadd", type), total, self.terms.literal(type, 0))
            else:
                self._not_negative_zero[total] = None
        self._has_settled_sign.add(total)
        return total

    def _is_never_negative_zero(self, first: Term, second: Term) -> bool:
        """Whether that holds of their product, and so of a sum that ends with it."""
        if 1 not in (first.literal, second.literal):
            return False
        other = first if second.literal == 1 else second
        return other in self._has_settled_sign or bool(other.literal)

    def without_zero(self, operation: Operation, operands: Sequence[Term]) -> Term | None:
        """For `c ± z`, where z is a zero that would have to be computed, the literal c. Otherwise None."""
        if operation.opcode not in ("fadd", "fsub") or not self.may_assume:
            return None
        kept, zero = operands if operation.opcode == "fsub" or operands[1].is_zero else operands[::-1]
        if kept.literal is None or zero.literal is not None or not zero.is_zero:
            return None
        if _is_negative_zero(kept):
            return None
        self.require_finite([zero])
        return kept

    def require_finite(self, terms: Iterable[Term]) -> None:
        self._finite.update(dict.fromkeys(_finite_sources(terms)))

    def checks(self, results: Collection[Term]) -> Checks:
        """The fewest that make these results right."""
        needed = needed_for([*results, *self._finite])
        return Checks(self._checked_finite(needed), self._checked_signs(needed, results))

    def _checked_finite(self, needed: list[Term]) -> list[Term]:
        """A term needs no check if one that is computed from it has one."""
        checked = []
        implied: set[Term] = set()
        for term in reversed(needed):
            if term in self._finite and term not in implied:
                checked.append(term)
            if (term in self._finite or term in implied) and _keeps_non_finite(term):
                implied.update(term.operands)
        return checked[::-1]

    def _checked_signs(self, needed: list[Term], results: Collection[Term]) -> list[Term]:
        """The sign of a zero is lost in a sum with anything but -0. So in F·P·Fᵀ + Q only Q is checked."""
        if not self._not_negative_zero:
            return []
        doubtful: set[Term] = set()
        for term in needed:
            if term in self._not_negative_zero or not doubtful.isdisjoint(term.operands):
                doubtful.add(term)
        sign_matters = set(results)
        checked: set[Term] = set()
        for term in (each for each in reversed(needed) if each in doubtful):
            if term not in sign_matters:
                sign_matters.update(_sensitive_operands(term))
                continue
            if term in self._not_negative_zero:
                checked.add(term)
            addend = _exact_addend(term, doubtful, sign_matters)
            if addend is None:
                sign_matters.update(() if opcode_of(term) in _IGNORES_SIGN else term.operands)
            elif addend.literal is None or _is_negative_zero(addend):
                checked.add(addend)
        return [each for each in needed if each in checked]


def _exact_addend(term: Term, doubtful: set[Term], sign_matters: set[Term]) -> Term | None:
    """The q of `q + r` or `q - r`, where only r is in doubt, and would be checked for nothing else."""
    opcode = opcode_of(term)
    orders = {"fadd": (term.operands, term.operands[::-1]), "fsub": (term.operands,)}.get(opcode, ())
    exact = (q for q, r in orders if q not in doubtful and r in doubtful and r not in sign_matters)
    return next((q for q in exact if not q.is_carried), None)  # a running total is in no lane


def _sensitive_operands(term: Term) -> Sequence[Term]:
    """Those whose zero's sign can change more than the sign of a zero."""
    if _is_arithmetic(term) or opcode_of(term) in _IGNORES_SIGN:
        return ()
    return term.operands[1:] if opcode_of(term) == "fdiv" else term.operands


def _is_negative_zero(term: Term) -> bool:
    return term.literal == 0 and math.copysign(1, term.literal) < 0


def _left_out(left: list[_Line], right: list[_Line]) -> Iterable[Term]:
    """The factors of the terms that have a zero."""
    for lines, others in (left, right), (right, left):
        always_kept = -1  # every bit set
        for other in others:
            always_kept &= other.nonzero
        for line in lines:
            kept = line.nonzero & always_kept
            yield from (term for k, term in enumerate(line.terms) if not kept & (1 << k))


def _finite_sources(terms: Iterable[Term]) -> list[Term]:
    """Terms that make all of these finite, if they are. It spares computing the zeros."""
    sources = []
    pending = list(dict.fromkeys(terms))
    seen = set(pending)
    while pending:
        term = pending.pop()
        if term.literal is not None and math.isfinite(term.literal):
            continue
        if term.is_zero and _is_arithmetic(term):
            unseen = [each for each in dict.fromkeys(term.operands) if each not in seen]
            seen.update(unseen)
            pending += unseen
        else:
            sources.append(term)
    return sources


def _is_arithmetic(term: Term) -> bool:
    return isinstance(term, SumOfProducts) or (
        isinstance(term, Apply) and term.operation.opcode in _KEEPS_NON_FINITE
    )


def _keeps_non_finite(term: Term) -> bool:
    """It is infinite or NaN if any operand is."""
    if not isinstance(term, Apply | SumOfProducts):
        return False
    return _is_arithmetic(term) and not term.operation.flags & _MAY_IGNORE_NON_FINITE
