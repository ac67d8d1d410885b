"""Cutting a function into regions. Each is as long as it can be, but leaves large dense products out."""

from collections.abc import Iterator

from matrixopt.elements.terms import Term
from matrixopt.ir.ops import Address, Load, Multiply, Phi, Transpose
from matrixopt.ir.values import DebugRecord, Instruction, Value
from matrixopt.regions.interest import Interest, is_large
from matrixopt.regions.tracing.instructions import Setting
from matrixopt.regions.tracing.path import Structure
from matrixopt.regions.tracing.region import Region, trace_region

_DENSE_SHARE = 0.7  # of a product's terms; with more left to do, the product kernel is as fast
_MOST_STEPS = 1_000_000  # instructions to run in one function


class Finder:
    def __init__(self, interest: Interest) -> None:
        self._interest = interest
        self._setting = Setting(
            interest.function, interest.policy, interest.shapes, interest.traceable.callee
        )
        self._structure = Structure(interest.function)
        self._passed: set[Instruction] = set()  # at which no region is to start

    def regions(self) -> Iterator[Region]:
        """Each comes after those that dominate it."""
        for start in [each for block in self._structure.flow.order for each in block]:
            if self._setting.steps > _MOST_STEPS:
                return
            if self._may_start_at(start):
                region = self._longest_region(start)
                self._passed.update(region.instructions)
                if region.instructions:
                    yield region

    def note_change(self, merged: dict[Instruction, Value]) -> None:
        """A region has been rewritten, and these values stand for its results."""
        shapes = self._setting.shapes
        shapes.update((new, shapes[old]) for old, new in merged.items() if old in shapes)
        self._structure = Structure(self._setting.function)
        self._setting.facts.note_change()

    def _may_start_at(self, start: Instruction) -> bool:
        interest = self._interest
        if start.parent is None or start in self._passed or start in interest.stops:
            return False
        if isinstance(start, Phi | DebugRecord):
            return False
        stretch = []
        current = start
        while current.next is not None and current not in interest.stops:
            stretch.append(current)
            current = current.next
        goes_on = current not in interest.stops and bool(start.block.successors)
        if goes_on or any(each in interest.products or each in interest.builders for each in stretch):
            return True
        self._passed.update(stretch)
        return False

    def _trace(self, start: Instruction, may_assume: bool = True) -> Region:
        stops, may_unroll = self._interest.stops, self._interest.may_unroll
        return trace_region(self._setting, self._structure, start, stops, may_unroll, may_assume)

    def _longest_region(self, start: Instruction) -> Region:
        stops = self._interest.stops
        while True:
            region = self._trace(start)
            dense = [
                each
                for each in region.interpreter.skipped.keys() - thin_products(region)
                if is_large(each) and each not in self._interest.assembled
            ]
            if dense:
                stops.update(dense)
            elif (end := _ahead_of_operands(region)) is not region.end:
                stops.add(end)
            else:
                return region

    def learn_from(self, region: Region) -> dict[Instruction, list[Term]]:
        """Note the zeros that it leaves in memory, and give those in its results. None rests on a check."""
        if region.end.opcode == "ret" or region.interpreter.guards or not _leaves_zeros(region):
            return {}
        if region.interpreter.zeros.has_assumed:
            region = self._trace(region.start, may_assume=False)
        overwritten = {
            area for pair in region.may_overlap if all(each.first_write for each in pair) for area in pair
        }
        if any(area.has_held_constants for area in overwritten):
            return {}
        for area, writes in region.stores.items():
            sure = {
                offset: each.value for offset, each in writes.items() if each.condition is region.terms.true
            }
            if (
                area.pointer
                and area.displacement.literal == 0
                and any(each.is_zero for each in sure.values())
            ):
                self._setting.facts.add_memory(area.pointer, region.end, sure)
        return {value: elements for value, elements in region.results.items() if value.type.lanes}


def terms_left(region: Region, product: Multiply) -> int:
    """The multiply-adds of the product that the region needs."""
    sums = region.needed_set.intersection(region.interpreter.sums[product])
    return sum(len(each.operands) // 2 for each in sums)


def thin_products(region: Region) -> list[Multiply]:
    """Those of which much is zero, repeated or unused."""
    products = region.interpreter.skipped
    return [
        each for each in products if terms_left(region, each) <= _DENSE_SHARE * each.shape.size * each.depth
    ]


def _ahead_of_operands(region: Region) -> Instruction:
    """Where to end so that the product that follows still reads its factors in place."""
    end = current = region.end
    while isinstance(region.end, Multiply) and current is not region.start:
        if not isinstance(current.previous, Load | Transpose | Address | DebugRecord):
            break
        current = current.previous
        if not isinstance(current, DebugRecord):
            end = current
    return end


def _leaves_zeros(region: Region) -> bool:
    stored = (write.value for writes in region.stores.values() for write in writes.values())
    given = (term for elements in region.results.values() for term in elements)
    return any(each.is_zero for each in (*stored, *given))
