"""Any term as a scalar, and any terms as a vector, from wherever they are by now."""

from collections import defaultdict
from collections.abc import Sequence

from matrixopt.elements.terms import Apply, Known, SumOfProducts, Term
from matrixopt.ir.constants import number
from matrixopt.ir.ops import Alloca, Operation
from matrixopt.ir.types import I8, PTR, vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.permute import Lane, permute, power_of_two
from matrixopt.policy import Policy
from matrixopt.regions.emit.reading import Reader, loads_for
from matrixopt.regions.packing.packs import Lanes, Pack, first_of, is_uniform
from matrixopt.regions.tracing.memory import Area, Loaded

_LOADED_SHARE = 0.75  # of the registers, that may hold vectors which could be loaded again
_MANY_BROADCASTS = 16  # of computed factors, past which they go through memory


def is_kept_in_memory(area: Area, policy: Policy) -> bool:
    """It is a large variable. SROA would make one vector of it, which the back end can get wrong."""
    is_variable = isinstance(area.pointer, Alloca) or type(area.pointer) is Value
    return is_variable and not (area.sizes and policy.fits_registers(vector_of(len(area.extent), I8)))


class Gatherer:
    def __init__(self, b: Emitter, packs: Sequence[Pack], stored: Sequence[Lanes]) -> None:
        self._b = b
        vectors = [each for each in packs if len(each.terms) > 1]
        planned = dict.fromkeys([*(operand for each in vectors for operand in each.operands), *stored])
        self.reader = Reader(b, self.base, planned)
        self._lanes: dict[Term, Lane] = {}  # where each term was computed
        self._scalars: dict[Term, Value] = {}
        self._vectors: dict[Lanes, Value] = {}
        # The vectors gathered so far that have a given term in a given lane.
        self._copies: dict[tuple[Term, int], list[Lanes]] = defaultdict(list)
        self._fresh: list[Lanes] = []  # those that may have taken just a load
        self._fenced: dict[Value, Value] = {}
        self._bases: dict[Area, Value] = {}
        self._chunks: dict[tuple[Value, int], Value] = {}
        self._spilled: dict[Value, Value] = {}
        self._pack_of = {term: n for n, each in enumerate(vectors) for term in each.terms if term}
        self._with_sources: dict[frozenset[int], list[Lanes]] = defaultdict(list)
        for wanted in planned:
            self._with_sources[self._sources(wanted)].append(wanted)
        factors = {
            term
            for each in packs
            if isinstance(each.first, SumOfProducts)
            for operand in each.operands
            if is_uniform(operand) and (term := first_of(operand)) in self._pack_of
        }
        target = b.target
        is_cheaper = target.broadcasts_loads and not target.multiplies_by_lane
        self._broadcast_from_memory = factors if is_cheaper and len(factors) > _MANY_BROADCASTS else set()

    def define(self, terms: Lanes, value: Value) -> None:
        self._lanes.update((term, (value, lane)) for lane, term in enumerate(terms) if term)

    def forget_loads(self) -> None:
        """Once more is loaded than registers can hold, it is cheaper to load it again than to spill it."""
        loaded = [
            wanted
            for wanted in self._fresh
            if all(each is None or self._is_in_memory(each) for each in wanted)
        ]
        self._fresh = loaded
        if len(loaded) > _LOADED_SHARE * self._b.target.registers:
            for wanted in loaded:
                del self._vectors[wanted]
                self._scalars.pop(first_of(wanted), None)
            self._fresh = []
            self.reader.forget()
            self._b.forget_loads()

    def _is_in_memory(self, term: Term) -> bool:
        return isinstance(term, Loaded) or term in self._broadcast_from_memory

    def base(self, area: Area) -> Value:
        if area not in self._bases:
            b, displacement = self._b, self.scalar(area.displacement)
            if area.pointer is None:
                self._bases[area] = b.apply(Operation("inttoptr", PTR), displacement)
            else:
                pointer = b.hide(area.pointer) if is_kept_in_memory(area, b.policy) else area.pointer
                self._bases[area] = b.address(I8, pointer, displacement, inbounds=False)
        return self._bases[area]

    def lane(self, term: Term) -> Lane:
        """A lane of a vector if it is in one, and otherwise a scalar."""
        if term in self._lanes:
            return self._lanes[term]
        if isinstance(term, Known) and term.lane is not None:
            width = min(self._b.target.lanes(term.type), power_of_two(term.value.type.lanes))
            return self._chunk(term.value, term.lane - term.lane % width, width), term.lane % width
        return self.scalar(term), 0

    def _chunk(self, vector: Value, start: int, width: int) -> Value:
        if (vector, start) not in self._chunks:
            mask = [n if n < vector.type.lanes else None for n in range(start, start + width)]
            self._chunks[vector, start] = self._b.shuffle(vector, None, mask)
        return self._chunks[vector, start]

    def scalar(self, term: Term) -> Value:
        if term not in self._scalars:
            self._scalars[term] = self._new_scalar(term)
        return self._scalars[term]

    def _new_scalar(self, term: Term) -> Value:
        b = self._b
        if isinstance(term, Loaded):
            return self.reader.scalar(term)
        if isinstance(term, Known):
            value = term.value if term.lane is None else b.extract(term.value, term.lane)
            return b.apply(Operation("ptrtoint", term.type), value) if value.type is PTR else value
        value, lane = self._lanes[term]
        if term not in self._broadcast_from_memory:
            return b.extract(value, lane) if value.type.lanes else value
        if value not in self._spilled:
            self._spilled[value] = b.scratch(term.type, value.type.lanes)
            b.store(value, b.hide(self._spilled[value]), 1)
        return b.load(term.type, b.address(term.type, self._spilled[value], number(b.index_type, lane)), 1)

    def operand(self, wanted: Lanes) -> Value:
        """A scalar, if there is just one lane."""
        return self.vector(wanted) if len(wanted) > 1 else self.scalar(first_of(wanted))

    def is_available(self, term: Term) -> bool:
        if isinstance(term, Loaded):
            return term.offset in term.area.readable_after(self.reader.guards)
        return isinstance(term, Known) or term in self._lanes

    def vector(self, wanted: Lanes) -> Value:
        if wanted not in self._vectors:
            if (ready := self._at_hand(wanted)) is not None:
                self._vectors[wanted] = self._b.fit(ready, len(wanted))
            elif is_uniform(wanted):
                return self._broadcast(first_of(wanted), len(wanted))
            else:
                self._gather(wanted)
        return self._vectors[wanted]

    def _at_hand(self, wanted: Lanes) -> Value | None:
        """A vector that already has these terms in these lanes."""
        present = [(term, lane) for lane, term in enumerate(wanted) if term]
        source, _ = self._lanes.get(present[0][0], (None, 0))
        if (
            source
            and source.type.lanes
            and all(self._lanes.get(term) == (source, lane) for term, lane in present)
        ):
            return source
        for copy in self._copies.get(present[0], ()):
            if all(lane < len(copy) and copy[lane] is term for term, lane in present):
                return self._vectors[copy]
        return None

    def _broadcast(self, term: Term, width: int) -> Value:
        b, whole = self._b, (term,) * width
        if whole not in self._vectors and isinstance(term, Apply) and term.operation.opcode == "icmp":
            # Comparing in lanes is quicker than spreading a condition. The fence keeps LLVM from undoing it.
            first, second = (self._broadcast(each, width) for each in term.operands)
            if first not in self._fenced:
                self._fenced[first] = b.fence(first)
            self._remember(whole, b.apply(term.operation, self._fenced[first], second))
        elif whole not in self._vectors:
            source, lane = (self.scalar(term), 0) if term in self._broadcast_from_memory else self.lane(term)
            vector = b.shuffle(source, None, [lane] * width) if source.type.lanes else b.splat(source, width)
            self._remember(whole, vector)
        return self._vectors[whole]

    def _gather(self, wanted: Lanes) -> None:
        """Vectors that draw on the same packs are made together, as in a transpose."""
        sources = self._sources(wanted)
        others = self._with_sources[sources] if len(sources) > 2 else []
        ready = [
            each
            for each in others
            if all(term is None or term in self._lanes or term.literal is not None for term in each)
        ]
        batch = [each for each in dict.fromkeys([wanted, *ready]) if each not in self._vectors]
        element = first_of(wanted).type
        vectors = list(permute(self._b, element, [self._parts(each) for each in batch]))
        for each, vector in zip(batch, vectors, strict=True):
            self._remember(each, vector)

    def _parts(self, wanted: Lanes) -> list[Lane | None]:
        parts: dict[int, Lane] = {}
        for load in loads_for(wanted):
            vector = self.reader.vector(load)
            _, _, offsets = load
            parts.update((lane, (vector, lane)) for lane, offset in enumerate(offsets) if offset is not None)
        return [
            None if term is None else parts.get(lane) or self.lane(term) for lane, term in enumerate(wanted)
        ]

    def _remember(self, wanted: Lanes, vector: Value) -> None:
        self._vectors[wanted] = vector
        if is_uniform(wanted) or self.reader.is_plain_load(vector):
            self._fresh.append(wanted)
            return
        for lane, term in enumerate(wanted):
            if term and term.literal is None:
                self._copies[term, lane].append(wanted)

    def _sources(self, wanted: Lanes) -> frozenset[int]:
        return frozenset(self._pack_of[term] for term in wanted if term in self._pack_of)

    def is_scalar(self, term: Term) -> bool:
        """Whether it is computed or given alone, and would have to be inserted into a vector."""
        is_given = isinstance(term, Known) and term.literal is None and term.lane is None
        return is_given or (
            bool(term.operands) and not isinstance(term, Loaded) and term not in self._pack_of
        )
