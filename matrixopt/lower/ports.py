"""How long a stretch of straight-line vector code takes, given what it asks of the CPU."""

from dataclasses import dataclass, field
from itertools import accumulate

from matrixopt.ir.values import Value
from matrixopt.target import Target

# Fitted to timings of every candidate tiling of random products and transposes, on Ice Lake.
_ISSUE_WIDTH = 4.5
_CONTENTION = 6  # the exponent of a norm: ports that are nearly as busy as the busiest add to the time
_SPILL_CYCLES = 1.0
_TRIP_CYCLES = 0.25
_LOOP_CYCLES = 3
_CHAIN_OVERLAP = 0.3  # the part of a chain of sums that neighbouring code fails to hide, outside its own loop


@dataclass
class Work:
    """In slots of each kind of port."""

    arithmetic: float = 0
    shuffles: float = 0
    loads: float = 0
    stores: float = 0
    instructions: int = 0
    constants: int = 0  # masks and index vectors to set up
    chain: float = 0  # cycles along the longest chain of dependent sums
    widest: int = 0  # bits
    loops: list[tuple[int, bool, "Work"]] = field(
        default_factory=list
    )  # trips, whether it sums, and the body
    lifetimes: dict[Value, list[int]] = field(
        default_factory=dict
    )  # first and last instruction to touch each

    def touch(self, *values: Value) -> None:
        for value in values:
            self.lifetimes.setdefault(value, [self.instructions, 0])[1] = self.instructions

    @property
    def most_live(self) -> int:
        changes = [0] * (self.instructions + 2)
        for first, last in self.lifetimes.values():
            changes[first] += 1
            changes[last] -= 1
        return max(accumulate(changes))

    def cycles(self, target: Target, is_summing_loop: bool = False) -> float:
        # While 512-bit work is in flight, a third vector port stands idle.
        vector_ports = target.arithmetic_ports if self.widest > 256 else target.vector_ports
        bounds = (
            max(self.arithmetic / target.arithmetic_ports, (self.arithmetic + self.shuffles) / vector_ports),
            self.shuffles / target.shuffle_ports,
            self.loads / target.load_ports,
            self.stores / 2,
            self.instructions / _ISSUE_WIDTH,
            self.chain * (1 if is_summing_loop else _CHAIN_OVERLAP),
        )
        own: float = sum(max(0, each) ** _CONTENTION for each in bounds) ** (1 / _CONTENTION)
        inner = (
            _LOOP_CYCLES + trips * (body.cycles(target, sums) + _TRIP_CYCLES)
            for trips, sums, body in self.loops
        )
        return own + _SPILL_CYCLES * max(0, self.most_live - target.registers) + sum(inner)
