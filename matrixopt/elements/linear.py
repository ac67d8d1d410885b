"""Integers and addresses as sums: a constant, a multiple of the trip, and multiples of opaque terms."""

from typing import NamedTuple

from matrixopt.elements.terms import (
    Apply,
    Progression,
    Term,
    Terms,
    Variance,
    signed_literal,
    unsigned_literal,
)
from matrixopt.ir.types import Type

_FLAG_THAT_DISTRIBUTES = {"sext": "nsw", "zext": "nuw"}


class Linear(NamedTuple):
    """The arithmetic wraps round, as that of the terms does."""

    constant: int = 0
    stride: int = 0  # for each trip
    atoms: frozenset[tuple[Term, int]] = frozenset()  # each with its factor

    @staticmethod
    def of_atom(term: Term) -> "Linear":
        return Linear(atoms=frozenset({(term, 1)}))

    @property
    def is_affine(self) -> bool:
        """Nothing in it changes but the trip."""
        return all(atom.variance <= Variance.INVARIANT for atom, _ in self.atoms)

    def times(self, factor: int) -> "Linear":
        atoms = frozenset((atom, own * factor) for atom, own in self.atoms if factor)
        return Linear(self.constant * factor, self.stride * factor, atoms)

    def plus(self, other: "Linear") -> "Linear":
        factors = dict(self.atoms)
        for atom, factor in other.atoms:
            factors[atom] = factors.get(atom, 0) + factor
        atoms = frozenset(pair for pair in factors.items() if pair[1])
        return Linear(self.constant + other.constant, self.stride + other.stride, atoms)


class Linearizer:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._known: dict[tuple[Term, Type, str], Linear] = {}

    def of(self, term: Term) -> Linear:
        return self._resized(term, term.type, "")

    def as_term(self, linear: Linear, type: Type) -> Term:
        terms = self.terms
        total = terms.integer(type, linear.constant)
        for atom, factor in sorted(linear.atoms, key=lambda pair: (pair[0].variance, pair[0].position)):
            scaled = terms.binary("mul", atom, terms.integer(type, factor))
            total = terms.binary("add", scaled, total)
        return self.progression(total, linear.stride, terms.trip) if linear.stride else total

    def progression(
        self, start: Term, step: int, counter: Term, no_wrap: frozenset[str] = frozenset()
    ) -> Term:
        variance = max(start.variance, counter.variance)
        term = Progression(start.type, (start, counter), variance, step, no_wrap)
        return self.terms.add(term, (start, step, counter, no_wrap))

    def _resized(self, term: Term, type: Type, extension: str) -> Linear:
        """The form of the term once it is brought to `type`, by `extension` if that is wider."""
        key = term, type, extension
        if key not in self._known:
            opened = self._opened(term, type, extension)
            self._known[key] = opened or Linear.of_atom(self.terms.resize(term, type, extension))
        return self._known[key]

    def _opened(self, term: Term, type: Type, extension: str) -> Linear | None:
        """The form of the resized term in its operands, or None if it must stay an atom."""
        is_extended = term.type.bits < type.bits
        literal = unsigned_literal(term) if is_extended and extension == "zext" else signed_literal(term)
        if literal is not None:
            return Linear(constant=literal)
        needed = {_FLAG_THAT_DISTRIBUTES[extension]} if is_extended else set()
        if isinstance(term, Progression) and needed <= term.no_wrap:
            start, counter = term.operands
            if extension == "zext" and is_extended and term.step < 0:
                return None
            trips = Linear(stride=1) if counter is self.terms.trip else self._resized(counter, type, "zext")
            return self._resized(start, type, extension).plus(trips.times(term.step))
        if not isinstance(term, Apply):
            return None
        opcode, flags, first = term.operation.opcode, term.operation.flags, term.operands[0]
        if opcode == "trunc" and not is_extended:
            return self._resized(first, type, "")
        if opcode in ("sext", "zext") and (not is_extended or opcode == extension or opcode == "zext"):
            return self._resized(first, type, "sext" if "nneg" in flags else opcode)
        is_sum_of_bits = opcode == "or" and "disjoint" in flags  # which cannot wrap
        if not is_sum_of_bits and (opcode not in ("add", "sub", "mul", "shl") or not needed <= flags):
            return None
        left = self._resized(first, type, extension)
        if opcode == "shl":
            bits = unsigned_literal(term.operands[1])
            return None if bits is None or bits >= term.type.bits - 1 else left.times(1 << bits)
        right = self._resized(term.operands[1], type, extension)
        if opcode == "mul":
            return None if right.atoms or right.stride else left.times(right.constant)
        return left.plus(right.times(-1) if opcode == "sub" else right)
