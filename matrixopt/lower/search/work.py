"""How long a stretch of vector code takes, given what it asks of the CPU."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from matrixopt.target.costs import Costs


class Loop(NamedTuple):
    trips: int
    carries_sums: bool
    body: "Work"


@dataclass
class Work:
    """Straight-line code, and the loops within it."""

    # Slots on each kind of port.
    arithmetic: float = 0
    shuffles: float = 0
    loads: float = 0
    stores: float = 0
    adds: float = 0  # those of the arithmetic that need no multiplier
    permutes: float = 0  # those of the shuffles that cross segments

    instructions: int = 0
    folded_loads: int = 0  # those of the instructions that issue as part of another
    chain: float = 0  # cycles along the longest chain of dependent sums
    widest: int = 0  # bits
    index_vectors: int = 0  # that its shuffles need
    spills: int = 0  # values that are live beyond the number of registers
    loops: list[Loop] = field(default_factory=list)

    def include(self, other: "Work") -> None:
        """Add the slots and instructions of other straight-line code, which runs alongside."""
        self.arithmetic += other.arithmetic
        self.shuffles += other.shuffles
        self.loads += other.loads
        self.stores += other.stores
        self.instructions += other.instructions - other.folded_loads

    @property
    def code_size(self) -> int:
        return self.instructions + sum(loop.body.code_size for loop in self.loops)

    def cycles(self, costs: Costs) -> float:
        """For one run of the whole, with what it takes to set up and a charge for its size."""
        set_up = costs.index_vector_cycles * self.index_vectors
        if self.widest > 128:
            set_up += costs.upper_halves_cycles
        return self._running(costs, costs.exposed_chain_share) + set_up + costs.code_cycles * self.code_size

    def _running(self, costs: Costs, chain_share: float) -> float:
        cycles = self._bottleneck(costs, chain_share)
        cycles += costs.instruction_cycles * (self.instructions - self.folded_loads)
        cycles += costs.store_cycles * self.stores + costs.spill_cycles * self.spills
        cycles += costs.shuffle_cycles * self.shuffles
        for trips, carries_sums, body in self.loops:
            its_share = 1 if carries_sums else costs.exposed_chain_share
            cycles += costs.loop_cycles + trips * body._running(costs, its_share)
        return cycles

    def _bottleneck(self, costs: Costs, chain_share: float) -> float:
        """The time of the busiest resource, and a little more if others are nearly as busy."""
        is_wide = self.widest > 256
        vector_ports = costs.wide_vector_ports if is_wide else costs.vector_ports
        shuffle_weight = costs.wide_shuffle_weight if is_wide else costs.shuffle_weight
        shuffles = self.shuffles + (costs.permute_slots - 1) * self.permutes
        vector = max(
            (self.arithmetic - self.adds) / costs.arithmetic_ports,
            self.arithmetic / (costs.arithmetic_ports + costs.add_ports),
            (self.arithmetic + shuffles) / vector_ports,
        )
        bounds = (
            costs.arithmetic_weight * vector,
            shuffle_weight * shuffles / costs.shuffle_ports,
            (costs.load_weight * self.loads + costs.store_weight * self.stores) / costs.load_ports,
            costs.store_port_weight * self.stores,
            (self.instructions - self.folded_loads) / costs.issue_width,
            self.chain * chain_share,
        )
        norm: float = sum(max(0, each) ** costs.contention for each in bounds) ** (1 / costs.contention)
        return norm


class Bill(NamedTuple):
    """All that a tiling is charged for, in counts, so that it can be priced with any weights."""

    work: Work
    checks_overlap: bool
    columns_to_unpack: int
    wait: float  # cycles until its stores reach the loads that follow at once, or 0

    def cycles(self, costs: Costs) -> float:
        cycles = self.work.cycles(costs) + costs.overlap_check_cycles * self.checks_overlap
        cycles += costs.unpacking_cycles * self.columns_to_unpack
        return max(cycles, self.wait) + costs.exposed_wait_share * min(cycles, self.wait)


class Lifetimes:
    """When each value of one stretch of code is live, counted in instructions."""

    def __init__(self) -> None:
        self._first: dict[object, int] = {}
        self._last: dict[object, int] = {}

    def define(self, value: object, time: int) -> None:
        self._first[value] = self._last[value] = time

    def use(self, value: object, time: int) -> None:
        """What was made before this stretch has held a register since its start."""
        self._last[value] = time

    def most_live(self) -> int:
        changes = [0] * (max(self._last.values(), default=0) + 1)
        for value, last in self._last.items():
            changes[self._first.get(value, 0)] += 1
            changes[last] -= 1
        return max(accumulate(changes))
