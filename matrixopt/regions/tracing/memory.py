"""The memory that a region touches, as *areas*: the bytes at constant offsets from one address.

Areas are taken not to overlap, which is checked at run time where it must be. Writes stay here until the
region ends, so only the last to each element is made.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from matrixopt.analysis.aliasing import dereferenceable_bytes
from matrixopt.elements.choices import ChoosingTerms
from matrixopt.elements.folding import as_signed
from matrixopt.elements.interpreter import LONGEST_ELEMENT
from matrixopt.elements.linear import Linear, Linearizer
from matrixopt.elements.terms import Known, ObstacleError, Term, Variance, opcode_of
from matrixopt.ir.module import Module
from matrixopt.ir.ops import Call, Operation
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Value
from matrixopt.regions.tracing.sheets import Place, Sheet

_MOST_AREAS = 256


class Write(NamedTuple):
    value: Term
    condition: Term


@dataclass(eq=False)
class Area:
    pointer: Value | None  # from before the region; None if the address is made of other things
    displacement: Term  # in bytes from the pointer, or else the whole address
    writes: dict[int, Write] = field(default_factory=dict)  # the last at each offset
    loads: dict[tuple[int, Type], Term] = field(default_factory=dict)
    sizes: dict[int, int] = field(default_factory=dict)  # of the element at each offset that is touched
    # The bytes that are surely there, by the number of guards passed: the source accesses both ends.
    readable: dict[int, range] = field(default_factory=dict)
    shapes: dict[int, Shape] = field(default_factory=dict)  # of whole matrices, by their offsets
    sheets: dict[Type, Sheet] = field(default_factory=dict)
    # Counted in accesses from the region's start. Each is 0 if there has been none.
    first_write: int = 0
    last_write: int = 0
    last_read: int = 0
    has_held_constants: bool = False  # among those that were written
    is_undefined: bool = False  # when the region starts
    is_dead: bool = False  # when it ends
    birth: tuple[Call, Term] | None = None  # the marker that starts its lifetime, and its condition

    @property
    def extent(self) -> range:
        return range(min(self.sizes), max(offset + size for offset, size in self.sizes.items()))

    def may_see_writes_of(self, other: "Area") -> bool:
        """If the two overlapped, would a read of this one have to see a write to the other?"""
        return 0 < other.first_write < self.last_read

    def place(self, offset: int, type: Type) -> Place:
        if type not in self.sheets:
            self.sheets[type] = Sheet(type)
        return Place(self.sheets[type], offset // (type.bits // 8))

    def readable_after(self, guards: int) -> range:
        return self.readable[max(each for each in self.readable if each <= guards)]

    def note_readable(self, bytes: range, guards: int) -> None:
        known = self.readable.get(guards) or self.readable_after(guards) or bytes
        self.readable[guards] = range(min(known.start, bytes.start), max(known.stop, bytes.stop))


@dataclass(eq=False)
class Loaded(Term):
    """An element as the region finds it. An operand is the guard before which it may not be read."""

    area: Area
    offset: int


def waited_for(term: Term) -> Term:
    """What must be computed before the term can be used: a load's guard, or else the term itself."""
    return term.operands[0] if isinstance(term, Loaded) and term.operands else term


class Memory:
    def __init__(
        self,
        module: Module,
        terms: ChoosingTerms,
        places: dict[Term, Place],
        fact_at: Callable[[Area, int], Term | None],
    ) -> None:
        """`fact_at` gives what an earlier region is known to have left in an element."""
        self.areas: list[Area] = []
        self.guards = 0  # passed so far
        self.linearizer = Linearizer(terms)
        self._module, self._terms, self._places, self._fact_at = module, terms, places, fact_at
        self._clock = itertools.count(1)
        self._by_form: dict[Linear, Area] = {}
        self._located: dict[Term, tuple[Area, Term | None, dict[int, int]]] = {}

    def new_area(self, pointer: Value | None, displacement: Term) -> Area:
        if len(self.areas) == _MOST_AREAS:
            raise ObstacleError("it accesses memory through too many pointers")
        self.areas.append(area := Area(pointer, displacement))
        is_at_start = pointer is not None and displacement.literal == 0
        area.readable[0] = range(dereferenceable_bytes(self._module, pointer) if is_at_start else 0)
        return area

    def locate(self, address: Term) -> tuple[Area, Term | None, dict[int, int]]:
        """The area, the selector that the offset depends on if any, and the offset for each of its values."""
        if address not in self._located:
            self._located[address] = self._take_apart(address)
        area, selector, offsets = self._located[address]
        cases = selector and self._terms.cases(selector)
        return area, selector, {each: offsets[each] for each in cases.values} if cases else offsets

    def _take_apart(self, address: Term) -> tuple[Area, Term | None, dict[int, int]]:
        form, terms = self.linearizer.of(address), self._terms
        chosen = [(cases, atom, factor) for atom, factor in form.atoms if (cases := terms.cases(atom))]
        if len({cases.selector for cases, _, _ in chosen}) > 1:
            raise ObstacleError("both subscripts of an element are chosen at run time")
        base = Linear(atoms=form.atoms - {(atom, factor) for _, atom, factor in chosen})
        if base not in self._by_form:
            pointers = [atom for atom, factor in base.atoms if factor == 1 and _pointer_in(atom)]
            rest = base.plus(Linear.of_atom(pointers[0]).times(-1)) if len(pointers) == 1 else base
            pointer = _pointer_in(pointers[0]) if len(pointers) == 1 else None
            self._by_form[base] = self.new_area(pointer, self.linearizer.as_term(rest, address.type))
        if not chosen:
            return self._by_form[base], None, {0: form.constant}
        (selector, values), _, _ = chosen[0]
        bits = address.type.bits
        offsets = {}
        for value in values:
            offset = form.constant + sum(cases.values[value] * factor for cases, _, factor in chosen)
            offsets[value] = as_signed(offset % (1 << bits), bits)
        return self._by_form[base], selector, offsets

    def read(self, address: Term, type: Type, count: int, condition: Term) -> list[Term]:
        area, selector, starts = self.locate(address)
        area.last_read = next(self._clock)
        size = type.bits // 8
        steps = range(0, count * size, size)
        if selector is None:
            self._note_access(area, starts[0], count * size, condition)
            return [self.element(area, starts[0] + step, type, condition) for step in steps]
        tables = (
            {value: self.element(area, start + step, type, condition) for value, start in starts.items()}
            for step in steps
        )
        return [self._terms.pick(selector, candidates) for candidates in tables]

    def write(self, address: Term, values: list[Term], condition: Term) -> None:
        area, selector, starts = self.locate(address)
        terms = self._terms
        size = values[0].type.bits // 8
        area.last_write = next(self._clock)
        area.first_write = area.first_write or area.last_write
        if selector is None:
            self._note_access(area, starts[0], len(values) * size, condition)
        for case, start in starts.items():
            is_made = terms.both(condition, terms.is_equal(selector, case)) if selector else condition
            if is_made is not terms.false:
                for n, value in enumerate(values):
                    self.set_element(area, start + n * size, value, is_made)

    def mark_lifetime(self, marker: Call, address: Term, condition: Term) -> None:
        area, _, _ = self.locate(address)
        is_sure = condition is self._terms.true
        if ".start" not in marker.callee:
            area.is_dead |= is_sure or (area.birth is not None and area.birth[1] is condition)
            return
        area.birth = marker, condition
        area.is_dead = False
        if is_sure:
            area.writes.clear()
            area.is_undefined = True

    def element(self, area: Area, offset: int, type: Type, condition: Term) -> Term:
        """What it holds by now, on this condition."""
        terms, write = self._terms, area.writes.get(offset)
        if area.sizes.get(offset) != type.bits // 8:
            self._claim(area, offset, type)
        if write and (write.condition is terms.true or terms.implies(condition, write.condition)):
            return self._as_type(write.value, type)
        old = area.loads.get((offset, type)) or self._first_load(area, offset, type)
        if write is None:
            return old
        merged = terms.select(write.condition, self._as_type(write.value, type), old)
        self._places.setdefault(merged, area.place(offset, type))
        return merged

    def set_element(self, area: Area, offset: int, value: Term, condition: Term) -> None:
        terms, earlier = self._terms, area.writes.get(offset)
        if opcode_of(value) == "bitcast":
            [value] = value.operands
        if area.sizes.get(offset) != value.type.bits // 8:
            self._claim(area, offset, value.type)
        place = area.place(offset, value.type)
        self._places.setdefault(value, place)
        if earlier and condition is not terms.true:
            value = terms.select(condition, value, self._as_type(earlier.value, value.type))
            is_covered = terms.implies(condition, earlier.condition)
            condition = earlier.condition if is_covered else terms.either(condition, earlier.condition)
            self._places.setdefault(value, place)
        area.writes[offset] = Write(value, terms.true if area.is_undefined else condition)
        area.has_held_constants |= value.is_zero or value.literal is not None

    def _first_load(self, area: Area, offset: int, type: Type) -> Term:
        if area.is_undefined:
            return self._terms.literal(type, 0)  # any value will do
        fact = self._fact_at(area, offset)
        if fact and fact.type is type and fact.literal is not None:
            load = self._terms.literal(type, fact.literal)
        else:
            load = self._terms.add(Loaded(type, (), Variance.VARYING, area, offset))
            load.is_zero = fact is not None and fact.type is type and fact.is_zero
        area.loads[offset, type] = load
        return load

    def _as_type(self, value: Term, type: Type) -> Term:
        """Copies are often made as integers, or as the wrong kind of number."""
        if value.type is type:
            return value
        if isinstance(value, Loaded):
            area, offset = value.area, value.offset
            load = self._terms.add(Loaded(type, (), value.variance, area, offset))
            return area.loads.setdefault((offset, type), load)
        return self._terms.apply(Operation("bitcast", type), value)

    def _claim(self, area: Area, offset: int, type: Type) -> None:
        size = type.bits // 8
        neighbours = range(offset - LONGEST_ELEMENT + 1, offset + size)
        if any(start + area.sizes[start] > offset for start in area.sizes.keys() & neighbours):
            raise ObstacleError("it accesses the same memory in elements of two sizes")
        area.sizes[offset] = size

    def _note_access(self, area: Area, start: int, size: int, condition: Term) -> None:
        if condition is self._terms.true and size:
            area.note_readable(range(start, start + size), self.guards)


def _pointer_in(term: Term) -> Value | None:
    return (
        term.value if isinstance(term, Known) and term.value.type.is_pointer and term.lane is None else None
    )
