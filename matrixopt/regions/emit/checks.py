"""The tests on which a region's new code hands over to the original. Each gives true if it must."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce

from matrixopt.elements.terms import Term
from matrixopt.elements.zeros import Checks
from matrixopt.ir.constants import number, uniform
from matrixopt.ir.ops import Operation
from matrixopt.ir.types import I1, Type, integer, vector_of
from matrixopt.ir.values import Constant, Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.permute import power_of_two
from matrixopt.regions.emit.gathering import Gatherer
from matrixopt.regions.packing.packs import Lanes
from matrixopt.regions.tracing.memory import Area, Loaded
from matrixopt.target.isa import SEGMENT_BITS

_ANY_ORDER = frozenset({"reassoc", "nsz"})
_Used = tuple[bool, ...]  # the lanes of a vector that count


def areas_meet(b: Emitter, gatherer: Gatherer, first: Area, second: Area) -> Value:
    def bytes_of(area: Area) -> tuple[Value, Value]:
        start = gatherer.reader.pointer(area, area.extent.start)
        return b.apply(Operation("ptrtoint", b.index_type), start), number(b.index_type, len(area.extent))

    return b.ranges_meet(*bytes_of(first), *bytes_of(second))


class ValueChecks:
    """Each value is folded into a running total as soon as it is made, with one instruction.

    A sum is finite only if all its terms are. And -0 is the least of all values, when read as an integer.
    """

    def __init__(self, b: Emitter, gatherer: Gatherer, checks: Checks) -> None:
        self._b, self._gatherer = b, gatherer
        self._finite = _Total(checks.finite, lambda first, second: b.add(first, second, _ANY_ORDER))
        self._signs = _Total(checks.not_negative_zero, self._least)

    def include(self, terms: Lanes, value: Value) -> None:
        """These terms have just been computed."""
        for total in self._finite, self._signs:
            total.include(terms, value)

    def include_inputs(self) -> None:
        """Best done first, while the core waits for other things."""
        gatherer = self._gatherer
        for total in self._finite, self._signs:
            inputs = [each for each in total.pending if gatherer.is_available(each)]
            for wanted in _in_vectors(inputs, self._b):
                total.include(wanted, gatherer.operand(wanted))

    def have_failed(self) -> list[Value]:
        b, failures = self._b, []
        self.include_inputs()
        for sums in self._finite.finish(b):
            difference = b.binary("fsub", sums, sums)
            failures.append(b.apply(Operation("fcmp", I1, predicate="uno"), difference, difference))
        for least in self._signs.finish(b):
            bits = b.apply(Operation("bitcast", integer(least.type.element.bits)), least)
            failures.append(self._has_only_sign_bit(bits))
        return [
            b.call(I1, f"@llvm.vector.reduce.or.{each.type.mangled}", [each]) if each.type.lanes else each
            for each in failures
        ]

    @property
    def _compared_bits(self) -> int:
        """The high bits of a number that are compared with -0: a width at which the target has `smin`."""
        return 32 if self._b.target.vector_bits > SEGMENT_BITS else 16

    def _least(self, first: Value, second: Value) -> Value:
        b, type = self._b, first.type
        part = integer(self._compared_bits if type.lanes else type.bits)

        def as_parts(value: Value) -> Value:
            return b.cast(value, part) if type.lanes else b.apply(Operation("bitcast", part), value)

        least = b.apply(Operation("llvm.smin", part), as_parts(first), as_parts(second))
        return b.cast(least, type.element) if type.lanes else b.apply(Operation("bitcast", type), least)

    def _has_only_sign_bit(self, bits: Value) -> Value:
        """Judged by the high bits. A negative denormal passes for -0 too, which only costs time."""
        b, element = self._b, bits.type.element

        def literal(value: int) -> Constant:
            scalar = number(element, value)
            return uniform(bits.type, scalar.text) if bits.type.lanes else scalar

        high_bits = b.binary("and", bits, literal(-1 << (element.bits - self._compared_bits)))
        return b.compare("eq", high_bits, literal(1 << (element.bits - 1)))


class _Total:
    def __init__(self, terms: Sequence[Term], combine: Callable[[Value, Value], Value]) -> None:
        self.pending: dict[Term, None] = dict.fromkeys(terms)
        self._combine = combine
        self._totals: dict[tuple[Type, _Used], Value] = {}

    def include(self, terms: Lanes, value: Value) -> None:
        used = tuple(each in self.pending for each in terms)
        if any(used):
            earlier = self._totals.get((value.type, used))
            self._totals[value.type, used] = value if earlier is None else self._combine(earlier, value)
            for each in filter(None, terms):
                self.pending.pop(each, None)

    def finish(self, b: Emitter) -> list[Value]:
        """One value for each type of element, with +0 in the lanes that do not count."""
        by_element: dict[Type, list[tuple[Value, _Used]]] = defaultdict(list)
        for (type, used), total in self._totals.items():
            by_element[type.element].append((total, used))
        results = []
        for totals in by_element.values():
            width = max(total.type.lanes for total, _ in totals)
            results.append(reduce(self._combine, (_blanked(b, total, used, width) for total, used in totals)))
        return results


def _blanked(b: Emitter, total: Value, used: _Used, width: int) -> Value:
    """The total with +0 in its unused lanes, widened to `width` lanes. A width of 0 means a scalar."""
    if not width or (len(used) == width and all(used)):
        return total
    if not total.type.lanes:
        return b.insert_lane(Constant(vector_of(width, total.type), "zeroinitializer"), total, 0)
    mask = [n if n < len(used) and used[n] else len(used) for n in range(width)]
    return b.shuffle(total, Constant(total.type, "zeroinitializer"), mask)


def _in_vectors(terms: list[Term], b: Emitter) -> list[Lanes]:
    """Inputs, in groups that one load or one register holds."""
    found: list[Lanes] = []
    loads: dict[tuple[Area, Type], dict[int, Term]] = defaultdict(dict)
    others: dict[Type, list[Term]] = defaultdict(list)
    for term in terms:
        if isinstance(term, Loaded):
            loads[term.area, term.type][term.offset] = term
        else:
            others[term.type].append(term)
    for (_, type), by_offset in loads.items():
        size = type.bits // 8
        for start in sorted(by_offset):
            if start in by_offset:
                offsets = range(start, start + b.target.lanes(type) * size, size)
                found.append(_trimmed([by_offset.pop(each, None) for each in offsets]))
    for type, group in others.items():
        width = b.target.lanes(type)
        found += (_trimmed([*group[start : start + width]]) for start in range(0, len(group), width))
    return found


def _trimmed(lanes: list[Term | None]) -> Lanes:
    width = power_of_two(max(n for n, each in enumerate(lanes) if each) + 1)
    return tuple([*lanes, *[None] * width][:width])
