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
# Code that takes this many times as long as its work mostly waits, and may gain by scalars or another order.
_WAITING_FACTOR = 1.4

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
            {sheet: search.suitable_direction(direction, sheet) for sheet in search.graph.elements}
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
        self._region = region
        self._target = region.setting.policy.target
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

    def suitable_direction(self, direction: Direction, sheet: Sheet) -> Direction:
        """The given direction if it could fill more lanes than `DOWN`, and otherwise `DOWN`."""
        cells = [sheet.cell(each) for each in self.graph.elements[sheet]]
        rows, columns = (len({cell[axis] for cell in cells}) for axis in (0, 1))
        if direction is Direction.FLAT:
            suits = columns > 1 and 2 * len(cells) <= self._target.lanes(sheet.element) * columns
        else:
            suits = rows < len(cells)
        return direction if suits else Direction.DOWN

    def best_for_each_sheet(self) -> Directions:
        """For each sheet, the direction of the candidate that spent the least time on it."""
        cycles = [self._cycles_by_sheet(each) for each in self._tried]
        directions = {}
        for sheet in self.graph.elements:
            times = [each[sheet] for each in cycles]
            directions[sheet] = self._tried[times.index(min(times))].directions[sheet]
        return directions

    def _cycles_by_sheet(self, candidate: Candidate) -> dict[Sheet | None, float]:
        """Each pack is charged for the time by which it puts off the end, and a little for its size."""
        cycles: dict[Sheet | None, float] = defaultdict(float)
        finished = [0, *candidate.price.finished]
        for sheet, start, end in candidate.code.spans:
            cycles[sheet] += finished[end] - finished[start] + (end - start) / self._target.costs.issue_width
        return cycles
