"""The search for the cheapest code for a region: the direction in which each sheet is packed."""

from collections import defaultdict
from typing import NamedTuple

from matrixopt.ir.values import Instruction
from matrixopt.regions.emit.code import Code
from matrixopt.regions.packing.packer import Graph, pack
from matrixopt.regions.packing.packs import Direction, Pack
from matrixopt.regions.price import Price, busy_cycles, price
from matrixopt.regions.tracing.region import Region
from matrixopt.regions.tracing.sheets import Sheet

_MOST_SCALAR_OPERATIONS = 1500  # past which no chain is long enough for scalar code to win

Directions = dict[Sheet, Direction]


class Candidate(NamedTuple):
    graph: Graph
    directions: Directions
    packs: list[Pack]
    code: Code
    price: Price


def cheapest_code(region: Region) -> Candidate:
    graph, target = Graph(region), region.setting.policy.target
    tried: list[Candidate] = []

    def attempt(directions: Directions) -> None:
        if all(directions != each.directions for each in tried):
            code = Code(region, packs := pack(graph, directions, target))
            tried.append(Candidate(graph, directions, packs, code, price(code.instructions, target)))

    for direction in Direction:
        attempt(
            {
                sheet: direction
                if _may_suit(direction, sheet, graph, target.lanes(sheet.element))
                else Direction.DOWN
                for sheet in graph.elements
            }
        )
    if len(tried) > 1:
        shares = [_cycles_by_sheet(each, graph) for each in tried]
        best = {
            sheet: min(zip(shares, tried, strict=True), key=lambda pair: pair[0][sheet])[1]
            for sheet in graph.elements
        }
        attempt({sheet: candidate.directions[sheet] for sheet, candidate in best.items()})
    if sum(max(1, len(each.operands) // 2) for each in graph.nodes) <= _MOST_SCALAR_OPERATIONS:
        attempt({})
    winner = min(tried, key=lambda each: each.price.cycles)
    for each in tried:
        if each is not winner:
            each.code.discard()
    return winner


def _may_suit(direction: Direction, sheet: Sheet, graph: Graph, width: int) -> bool:
    cells = [sheet.cell(each) for each in graph.elements[sheet]]
    columns = len({column for _, column in cells})
    if direction is Direction.FLAT:
        return columns > 1 and 2 * len(cells) <= width * columns
    return columns > 1 and len({row for row, _ in cells}) < len(cells)


def _cycles_by_sheet(candidate: Candidate, graph: Graph) -> dict[Sheet, float]:
    """Each pack is charged for gathering its operands."""
    instructions, target = candidate.code.instructions, candidate.code.b.target
    by_sheet: dict[Sheet, list[Instruction]] = defaultdict(list)
    for terms, start, end in candidate.code.spans:
        if place := graph.places.get(next(filter(None, terms))):
            by_sheet[place.sheet] += instructions[start:end]
    return defaultdict(float, {sheet: busy_cycles(each, target) for sheet, each in by_sheet.items()})
