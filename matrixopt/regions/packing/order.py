"""Other orders for a region's packs than the source's. A core looks only so far ahead, so order matters."""

import heapq
from collections.abc import Callable, Sequence

from matrixopt.elements.terms import SumOfProducts
from matrixopt.regions.packing.packs import Pack
from matrixopt.regions.tracing.instructions import Guard
from matrixopt.regions.tracing.memory import waited_for
from matrixopt.target.costs import Costs
from matrixopt.target.isa import Target

_TILE_SHARE = 3 / 8  # of the registers, for sums


class _Dependences:
    """Between packs, by their positions."""

    def __init__(self, packs: Sequence[Pack]) -> None:
        self.packs = packs
        maker = {term: n for n, each in enumerate(packs) for term in each.terms if term}
        self.inputs = [
            {
                maker[term]
                for lanes in each.operands
                for term in map(waited_for, filter(None, lanes))
                if term in maker
            }
            for each in packs
        ]
        self.users: list[list[int]] = [[] for _ in packs]
        for n, inputs in enumerate(self.inputs):
            for each in inputs:
                self.users[each].append(n)

    def sorted(self, priority: Callable[[int], float]) -> list[Pack]:
        """Of the packs that are ready, the one with the least priority goes first."""
        waiting = list(map(len, self.inputs))
        ready = sorted((priority(n), n) for n, count in enumerate(waiting) if not count)
        found = []
        while ready:
            _, n = heapq.heappop(ready)
            found.append(self.packs[n])
            for user in self.users[n]:
                waiting[user] -= 1
                if not waiting[user]:
                    heapq.heappush(ready, (priority(user), user))
        return found


def in_tiles(packs: Sequence[Pack], target: Target) -> list[list[Pack]]:
    """Neighbouring sums of one product go together, a step at a time, so that they share their factors."""
    tiles: list[list[Pack]] = []
    for each in packs:
        last = tiles[-1] if tiles else []
        are_sums = last and isinstance(each.first, SumOfProducts) and isinstance(last[0].first, SumOfProducts)
        if (
            are_sums
            and each.sheet
            and each.sheet is last[0].sheet
            and len(last) < target.registers * _TILE_SHARE
            and not _uses(each, last)
        ):
            last.append(each)
        else:
            tiles.append([each])
    return tiles


def _uses(pack: Pack, others: list[Pack]) -> bool:
    made = {term for each in others for term in each.terms if term}
    return any(not made.isdisjoint(lanes) for lanes in pack.operands)


def frugal_order(packs: Sequence[Pack], target: Target) -> list[Pack]:
    """The source's, except that work on a tile of sums follows it at once, which frees its registers."""
    graph = _Dependences(packs)
    moved: dict[int, float] = {}  # the new position of a pack
    end = 0
    for tile in in_tiles(packs, target):
        start, end = end, end + len(tile)
        if isinstance(tile[0].first, SumOfProducts):
            moved.update(dict.fromkeys(range(start, end), end - 1))
        elif tile[0].form and (inputs := graph.inputs[start] & moved.keys()):
            moved[start] = max(moved[each] for each in inputs)
    return graph.sorted(lambda n: moved.get(n, n))


def urgent_order(packs: Sequence[Pack], costs: Costs) -> list[Pack]:
    """Those with the longest chain of work after them go first, which interleaves independent chains."""
    graph = _Dependences(packs)
    remaining = [0.0] * len(packs)
    for n in reversed(range(len(packs))):
        longest_after = max((remaining[each] for each in graph.users[n]), default=0)
        remaining[n] = _latency(packs[n], costs) + longest_after
    return graph.sorted(lambda n: -float("inf") if isinstance(packs[n].first, Guard) else -remaining[n])


def _latency(pack: Pack, costs: Costs) -> float:
    if isinstance(pack.first, SumOfProducts):
        return costs.latency * len(pack.operands) / 2
    if pack.form is None:
        return costs.forwarding_cycles
    opcode = pack.form.operation.opcode
    if opcode in ("fdiv", "llvm.sqrt"):
        return costs.divide_latency
    return costs.latency if opcode.startswith("f") or opcode == "llvm.fmuladd" else 1
