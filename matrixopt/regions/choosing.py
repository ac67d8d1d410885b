"""The search for a region's cheapest code: the direction in which each sheet is packed, and the order."""

from collections import defaultdict
from typing import NamedTuple

from matrixopt.regions.emit.code import Code
from matrixopt.regions.packing.order import frugal_order, urgent_order
from matrixopt.regions.packing.packer import Graph, pack
from matrixopt.regions.packing.packs import Direction, Pack
from matrixopt.regions.price import Price, price
from matrixopt.regions.tracing.region import Region
from matrixopt.regions.tracing.sheets import Sheet

_MOST_SCALAR_OPERATIONS = 1500  # past which no chain is long enough for scalar code to win
_WAITING_FACTOR = 1.4  # of its time over its work, from which code may gain by scalars or by another order

Directions = dict[Sheet, Direction]


class Candidate(NamedTuple):
    directions: Directions
    packs: list[Pack]
    code: Code
    price: Price


def cheapest_code(region: Region) -> Candidate:
    search = _Search(region)
    for direction in Direction:
        search.try_directions(
            {sheet: search.if_it_suits(direction, sheet) for sheet in search.graph.elements}
        )
    search.try_directions(search.best_for_each_sheet())
    if (best := search.best).price.cycles > _WAITING_FACTOR * best.price.busy:
        if sum(max(1, len(each.operands) // 2) for each in search.graph.nodes) <= _MOST_SCALAR_OPERATIONS:
            search.try_directions({})
        best = search.best
        search.try_packs(best.directions, urgent_order(best.packs, region.setting.policy.target.costs))
    return search.finish()


class _Search:
    def __init__(self, region: Region) -> None:
        self.graph = Graph(region)
        self._region, self._target = region, region.setting.policy.target
        self._tried: list[Candidate] = []

    @property
    def best(self) -> Candidate:
        return min(self._tried, key=lambda each: each.price.cycles)

    def try_directions(self, directions: Directions) -> None:
        if all(directions != each.directions for each in self._tried):
            self.try_packs(directions, frugal_order(pack(self.graph, directions, self._target), self._target))

    def try_packs(self, directions: Directions, packs: list[Pack]) -> None:
        code = Code(self._region, packs)
        self._tried.append(Candidate(directions, packs, code, price(code.instructions, self._target)))

    def finish(self) -> Candidate:
        best = self.best
        for each in self._tried:
            if each is not best:
                each.code.discard()
        return best

    def if_it_suits(self, direction: Direction, sheet: Sheet) -> Direction:
        """This direction if it could fill more lanes than going down columns does, or else that."""
        cells = [sheet.cell(each) for each in self.graph.elements[sheet]]
        rows, columns = (len({cell[axis] for cell in cells}) for axis in (0, 1))
        if direction is Direction.FLAT:
            suits = columns > 1 and 2 * len(cells) <= self._target.lanes(sheet.element) * columns
        else:
            suits = rows < len(cells)
        return direction if suits else Direction.DOWN

    def best_for_each_sheet(self) -> Directions:
        shares = [(self._cycles_by_sheet(each), each.directions) for each in self._tried]
        return {
            sheet: min(shares, key=lambda pair: pair[0][sheet])[1][sheet] for sheet in self.graph.elements
        }

    def _cycles_by_sheet(self, candidate: Candidate) -> dict[Sheet | None, float]:
        """Each pack is charged for the time by which it puts off the end, and a little for its size."""
        cycles: dict[Sheet | None, float] = defaultdict(float)
        finished = [0, *candidate.price.finished]
        for sheet, start, end in candidate.code.spans:
            cycles[sheet] += finished[end] - finished[start] + (end - start) / self._target.costs.issue_width
        return cycles
