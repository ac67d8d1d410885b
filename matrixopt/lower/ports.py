"""How long a stretch of straight-line vector code takes, given what it asks of the CPU."""

from dataclasses import dataclass, field
from itertools import accumulate

from matrixopt.ir.values import Value
from matrixopt.target.isa import Target

# From a fit to timings of the likely tilings of random products and transposes, on Ice Lake. A slot costs
# under a cycle because the norm and the charge for each instruction add the rest back.
_ISSUE_WIDTH = 5
_CONTENTION = 5  # the exponent of a norm: ports that are nearly as busy as the busiest add to the time
_ARITHMETIC, _LOAD, _STORE = 0.8, 0.82, 0.3
_WIDE_SHUFFLE, _SHUFFLE = 0.75, 0.6
_INSTRUCTION_CYCLES, _INDEX_CYCLES, _STORE_CYCLES, _SPILL_CYCLES, _LOOP_CYCLES = 0.04, 0.2, 0.3, 2.5, 2
_CHAIN_OVERLAP = 0.3  # the part of a chain of sums that neighbouring code fails to hide, outside its own loop
_WIDE_CYCLES = 0.9  # to clear the upper halves afterwards
_CODE_CYCLES = 0.015  # for each instruction in the binary, which other code must share the caches with


@dataclass
class Work:
    """In slots of each kind of port."""

    arithmetic: float = 0
    shuffles: float = 0
    loads: float = 0
    stores: float = 0
    instructions: int = 0
    folded_loads: int = 0  # those of the instructions that issue as part of another
    chain: float = 0  # cycles along the longest chain of dependent sums
    widest: int = 0  # bits
    loops: list[tuple[int, bool, "Work"]] = field(
        default_factory=list
    )  # trips, whether it sums, and the body
    indices: set[object] = field(default_factory=set)  # the patterns of shuffles that need an index vector
    lifetimes: dict[Value, list[int]] = field(
        default_factory=dict
    )  # first and last instruction to touch each

    def define(self, value: Value) -> None:
        self.lifetimes[value] = [self.instructions, self.instructions]

    def use(self, value: Value) -> None:
        """What was made before this stretch has held a register since its start."""
        self.lifetimes.setdefault(value, [0, 0])[1] = self.instructions

    @property
    def most_live(self) -> int:
        changes = [0] * (self.instructions + 2)
        for first, last in self.lifetimes.values():
            changes[first] += 1
            changes[last] -= 1
        return max(accumulate(changes))

    @property
    def code_size(self) -> int:
        return self.instructions + sum(body.code_size for _, _, body in self.loops)

    def cost(self, target: Target) -> float:
        set_up = _INDEX_CYCLES * len(self.indices) + _WIDE_CYCLES * (self.widest > 128)
        return self._cycles(target, _CHAIN_OVERLAP) + set_up + _CODE_CYCLES * self.code_size

    def _cycles(self, target: Target, chain_share: float) -> float:
        # While 512-bit work is in flight, a third vector port stands idle.
        vector_ports = target.costs.arithmetic_ports if self.widest > 256 else target.costs.vector_ports
        vector = max(
            self.arithmetic / target.costs.arithmetic_ports, (self.arithmetic + self.shuffles) / vector_ports
        )
        issued = self.instructions - self.folded_loads
        bounds = (
            _ARITHMETIC * vector,
            (_WIDE_SHUFFLE if self.widest > 256 else _SHUFFLE) * self.shuffles / target.costs.shuffle_ports,
            (_LOAD * self.loads + _STORE * self.stores) / target.costs.load_ports,
            issued / _ISSUE_WIDTH,
            self.chain * chain_share,
        )
        cycles: float = sum(max(0, each) ** _CONTENTION for each in bounds) ** (1 / _CONTENTION)
        cycles += _INSTRUCTION_CYCLES * issued
        cycles += _STORE_CYCLES * self.stores + _SPILL_CYCLES * max(0, self.most_live - target.registers)
        for trips, is_summing, body in self.loops:
            cycles += _LOOP_CYCLES + trips * body._cycles(target, 1 if is_summing else _CHAIN_OVERLAP)
        return cycles
