"""The instructions for a region's packs, in blocks that belong to no function yet."""

from collections.abc import Sequence

from matrixopt.elements.terms import Called, Pick, SumOfProducts, Term
from matrixopt.ir.constants import additive_identity, lane_mask, number, uniform
from matrixopt.ir.ops import Call, Operation
from matrixopt.ir.types import I1, PTR, Type, vector_of
from matrixopt.ir.values import Block, Instruction, Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.emit.frame import Frame
from matrixopt.lower.matrix.permute import power_of_two
from matrixopt.regions.emit.checks import ValueChecks, areas_meet
from matrixopt.regions.emit.gathering import Gatherer
from matrixopt.regions.emit.writing import StoreSchedule, runs_of, store_runs
from matrixopt.regions.packing.order import in_tiles
from matrixopt.regions.packing.packs import Form, Lanes, Pack
from matrixopt.regions.tracing.instructions import Guard
from matrixopt.regions.tracing.memory import Area, Write
from matrixopt.regions.tracing.region import Region
from matrixopt.regions.tracing.sheets import Sheet


class Code:
    def __init__(self, region: Region, packs: Sequence[Pack]) -> None:
        setting = region.setting
        self.region = region
        self.entry, self.original = Block("region"), Block("region.original")
        self.b = b = Emitter(Frame(setting.function, setting.policy.target), setting.policy, self.entry)
        self.exports: dict[Instruction, Area] = {}  # large results, which it leaves in memory
        # The sheet of each tile, and where its part of `instructions` starts and ends.
        self.spans: list[tuple[Sheet | None, int, int]] = []
        stores = region.stores | dict(map(self._export, filter(self._is_large, region.results)))
        runs = [run for area, writes in stores.items() for run in runs_of(area, writes, b.target)]
        self._gatherer = gatherer = Gatherer(b, packs, [run.lanes for run in runs])
        self._checks = ValueChecks(b, gatherer, region.checks)

        b.location = region.start.metadata.get("dbg")
        packs = self._after_overlap_checks(packs)
        for area in region.interpreter.memory.areas:
            if area.birth and not area.is_dead:
                marker, _ = area.birth
                b.insert(_copy_of(marker, marker.operands))
        self._checks.include_inputs()
        schedule = StoreSchedule(region, runs, packs)
        for tile in in_tiles(packs, b.target):
            start = b.inserted
            self._emit(tile)
            store_runs(b, gatherer, [run for each in tile for run in schedule.after(each)])
            self.spans.append((tile[0].sheet, start, b.inserted))
        self._hand_over_if(*self._checks.have_failed())
        self.results = {each: self._whole(each) for each in region.results if each not in self.exports}
        store_runs(b, gatherer, schedule.last)

    @property
    def blocks(self) -> list[Block]:
        return [self.entry, *self.b.new_blocks]

    @property
    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks for each in block]

    def discard(self) -> None:
        for each in self.instructions:
            each.erase()

    def _is_large(self, result: Instruction) -> bool:
        return bool(result.type.lanes) and not (
            result.type.is_bit_packed or self.b.policy.fits_registers(result.type)
        )

    def _export(self, result: Instruction) -> tuple[Area, dict[int, Write]]:
        terms, size = self.region.terms, result.type.element.bits // 8
        area = self.exports[result] = Area(Value(PTR), terms.index(0))
        if shape := self.region.setting.shapes.get(result):
            area.shapes[0] = shape
        return area, {n * size: Write(each, terms.true) for n, each in enumerate(self.region.results[result])}

    def _after_overlap_checks(self, packs: Sequence[Pack]) -> list[Pack]:
        """Emit the addresses and their checks, and give the other packs.

        An address may be read from memory, and is good only if no write of the region could have changed it.
        """
        region = self.region
        by_term = {each.terms[0]: each for each in packs if len(each.terms) == 1}
        for area, terms in region.address_terms.items():
            for term in terms:
                if term in by_term:
                    self._emit([by_term.pop(term)])
            pairs = (pair for pair in region.overlaps if pair[1] is area)
            self._hand_over_if(*(areas_meet(self.b, self._gatherer, *pair) for pair in pairs))
        return [each for each in packs if len(each.terms) > 1 or each.terms[0] in by_term]

    def _hand_over_if(self, *conditions: Value) -> None:
        """A condition may be poison, where the source would not have come this far."""
        b = self.b
        frozen = [b.apply(Operation("freeze", I1), each) for each in conditions]
        while len(frozen) > 1:
            frozen = [*frozen[2:], b.binary("or", frozen[0], frozen[1])]
        if frozen:
            b.leave_if(frozen[0], self.original, "region")

    def _emit(self, tile: list[Pack]) -> None:
        b, gatherer, first = self.b, self._gatherer, tile[0].first
        b.location = first.location or b.location
        if isinstance(first, Guard):
            self._hand_over_if(gatherer.scalar(first.operands[0]))
            gatherer.reader.guards += 1
            return
        gatherer.forget_loads()
        values = self._sums(tile) if isinstance(first, SumOfProducts) else [self._single(tile[0])]
        for each, value in zip(tile, values, strict=True):
            gatherer.define(each.terms, value)
            self._checks.include(each.terms, value)

    def _single(self, pack: Pack) -> Value:
        if isinstance(pack.first, Pick):
            return self._pick(pack.first, pack.operands[1:])
        operands = list(map(self._gatherer.operand, pack.operands))
        if isinstance(pack.first, Called):
            return self.b.insert(_copy_of(pack.first.call, operands))
        assert pack.form is not None
        return self._apply(pack.form, operands)

    def _apply(self, form: Form, operands: list[Value]) -> Value:
        if form.multiply:
            product = self.b.apply(form.multiply, *operands[:2])
            operands = [product, operands[2]] if form.is_product_first else [operands[2], product]
        return self.b.apply(form.operation, *operands)

    def _sums(self, tile: list[Pack]) -> list[Value]:
        totals: dict[int, Value] = {}
        for step in range(0, max(len(each.operands) for each in tile), 2):
            for n, each in enumerate(tile):
                if step < len(each.operands):
                    lefts, rights = each.operands[step : step + 2]
                    totals[n] = self._add_step(each, lefts, rights, totals.get(n))
        return [totals[n] for n in range(len(tile))]

    def _add_step(self, pack: Pack, lefts: Lanes, rights: Lanes, total: Value | None) -> Value:
        """A lane that sits the step out keeps its sum. One that has not begun holds -0, the identity."""
        assert pack.form is not None
        b, addition = self.b, pack.form.operation
        operand = self._gatherer.operand
        if _are_ones(lefts) or _are_ones(rights):
            addend = operand(rights if _are_ones(lefts) else lefts)
            following = addend if total is None else b.add(total, addend, addition.flags)
        else:
            following = b.multiply_add(operand(lefts), operand(rights), total, addition.flags)
        if all(factor or not term for factor, term in zip(lefts, pack.terms, strict=True)):
            return following
        kept = total or uniform(following.type, additive_identity(addition.element))
        return b.select(lane_mask([each is not None for each in lefts]), following, kept)

    def _pick(self, pick: Pick, candidates: Sequence[Lanes]) -> Value:
        """Through a table in scratch, with an entry for each value that the index might have."""
        b, lanes = self.b, len(candidates[0])
        entry = vector_of(lanes, pick.type) if lanes > 1 else pick.type
        length = max(b.target.lanes(pick.type), power_of_two(max(pick.values) + 1))
        with b.scratch_scope():
            table = b.scratch(pick.type, length * lanes)
        by_value = dict(zip(pick.values, candidates, strict=True))
        parts = (
            [(value, self._gatherer.operand(each)) for value, each in by_value.items()]
            if lanes > 1
            else self._column(by_value, pick.type)
        )
        for position, value in parts:
            b.store(value, b.address(entry, table, number(b.index_type, position)), 1)
        selector = b.resize(self._gatherer.scalar(pick.operands[0]), b.index_type)
        frozen = b.apply(Operation("freeze", b.index_type), selector)
        index = b.binary("and", frozen, number(b.index_type, length - 1))
        return b.load(entry, b.address(entry, table, index), 1)

    def _column(self, candidates: dict[int, Lanes], element: Type) -> list[tuple[int, Value]]:
        """What to store, and where, for a table of scalars. A column's vectors go there as they are."""
        gatherer, width = self._gatherer, self.b.target.lanes(element)
        scalars = {value: term for value, (term,) in candidates.items() if term and gatherer.is_scalar(term)}
        starts = dict.fromkeys(value - value % width for value in candidates if value not in scalars)
        in_vectors = {value: lanes[0] for value, lanes in candidates.items() if value not in scalars}
        vectors = {
            start: gatherer.vector(tuple(map(in_vectors.get, range(start, start + width))))
            for start in starts
        }
        return [*vectors.items(), *((value, gatherer.scalar(term)) for value, term in scalars.items())]

    def _whole(self, result: Instruction) -> Value:
        b, terms = self.b, self.region.results[result]
        if not result.type.lanes:
            scalar = self._gatherer.scalar(terms[0])
            return b.apply(Operation("inttoptr", PTR), scalar) if result.type is PTR else scalar
        width = min(b.target.lanes(result.type.element), power_of_two(len(terms)))
        padded: list[Term | None] = [*terms, *[None] * (-len(terms) % width)]
        chunks = [self._gatherer.vector(tuple(padded[n : n + width])) for n in range(0, len(padded), width)]
        return b.fit(b.concatenate(chunks), len(terms))


def _are_ones(lanes: Lanes) -> bool:
    return all(each is None or each.literal == 1 for each in lanes)


def _copy_of(call: Call, operands: Sequence[Value]) -> Call:
    copy = Call("call", call.type, call.template, operands)
    copy.callee = call.callee
    copy.attributes = call.attributes
    copy.reads, copy.writes = call.reads, call.writes
    return copy
