"""How many trips a loop is sure to make, from an exit that compares a counter with a bound."""

from typing import NamedTuple

from matrixopt.elements.linear import Linear, Linearizer
from matrixopt.elements.terms import Apply, Term, Variance, negated

_INVERSE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


class _Test(NamedTuple):
    """The loop goes on while `counter relation bound`."""

    counter: Linear
    relation: str
    bound: Term
    sign: str  # "s", "u", or empty for equality


def is_counted(exit_condition: Term, linearizer: Linearizer) -> bool:
    return _as_test(exit_condition, linearizer) is not None


def trips_before(exit_condition: Term, linearizer: Linearizer) -> Term:
    """A number of trips on none of which a counted exit is taken. It is as wide as the counter."""
    test, terms = _as_test(exit_condition, linearizer), linearizer.terms
    assert test is not None
    type, stride = test.bound.type, test.counter.stride
    first = linearizer.as_term(test.counter._replace(stride=0), type)
    distance = (
        terms.binary("sub", test.bound, first) if stride > 0 else terms.binary("sub", first, test.bound)
    )
    step, one = terms.integer(type, abs(stride)), terms.integer(type, 1)
    if test.relation == "ne":
        return terms.binary("udiv", distance, step)
    if test.relation in ("lt", "gt"):
        distance = terms.binary("sub", distance, one)
    trips = terms.binary("add", terms.binary("udiv", distance, step), one)
    starts = terms.compare(test.sign + test.relation, first, test.bound)
    return terms.select(starts, trips, terms.integer(type, 0))


def _as_test(exit_condition: Term, linearizer: Linearizer) -> _Test | None:
    comparison = negated(exit_condition) or exit_condition
    if not isinstance(comparison, Apply) or comparison.operation.opcode != "icmp":
        return None
    sign, relation = comparison.operation.predicate[:-2], comparison.operation.predicate[-2:]
    if comparison is exit_condition:
        relation = _INVERSE[relation]
    counter, bound = comparison.operands
    if bound.variance > Variance.INVARIANT:
        counter, bound, relation = bound, counter, _MIRRORED[relation]
    form = linearizer.of(counter)
    is_short_step = 0 < abs(form.stride) < 1 << counter.type.bits - 1
    if bound.variance > Variance.INVARIANT or not form.is_affine or not is_short_step:
        return None
    approaches = relation in (("ne", "lt", "le") if form.stride > 0 else ("ne", "gt", "ge"))
    return _Test(form, relation, bound, sign) if approaches else None
