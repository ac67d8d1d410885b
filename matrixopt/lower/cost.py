"""The cost model: a builder that prices what it is asked to emit, and emits nothing.

A tiling is priced by running the real tiler on it, so the model cannot drift from the code. A
stretch of code takes as long as its busiest port, or as its longest chain of dependent sums.
"""

from dataclasses import dataclass

from matrixopt.ir.builder import LoopBody, Mask
from matrixopt.ir.types import Type, vector_of
from matrixopt.ir.values import Block, Constant, Instruction, Value
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.permute import SEGMENT_BITS

_ISSUE_WIDTH = 4
_CACHE_LINE = 64
_CROWDING = 0.06  # cycles that any instruction costs, even on an idle port
_LOOP_ENTRY = 3
_CHAIN_OVERLAP = 0.3  # the part of a chain outside any loop that neighbouring code fails to hide
_SLOW = {"fdiv": 16, "llvm.sqrt": 24, "frem": 64, "sdiv": 64, "udiv": 64, "srem": 64, "urem": 64}
_SUMS = frozenset({"fadd", "llvm.fmuladd"})


@dataclass
class _Work:
    """The work that one stretch of code gives to each kind of port."""

    arithmetic: float = 0
    shuffles: float = 0
    loads: float = 0
    stores: float = 0
    moves: float = 0
    chain: float = 0
    widest: int = 0
    inner_cycles: float = 0


class Meter(Emitter):
    def __init__(self, b: Emitter) -> None:
        super().__init__(b.frame, b.policy, Block(), b.schedules)
        self._work = _Work()
        self._loaded: set[Value] = set()
        self._ready: dict[Value, float] = {}
        self._constants: set[object] = set()

    @property
    def cycles(self) -> float:
        return self._cycles(_CHAIN_OVERLAP)

    def _cycles(self, chain_share: float) -> float:
        work, target = self._work, self.target
        vector_ports = target.arithmetic_ports if work.widest > 256 else target.vector_ports
        total = work.arithmetic + work.shuffles + work.loads + work.stores + work.moves
        busiest = max(
            work.arithmetic / target.arithmetic_ports,
            work.shuffles / target.shuffle_ports,
            (work.arithmetic + work.shuffles) / vector_ports,
            work.loads / target.load_ports,
            work.stores,
            total / _ISSUE_WIDTH,
            work.chain * chain_share,
        )
        return work.inner_cycles + busiest + _CROWDING * total

    def loop(self, name: str, trips: int, step: int, carried: list[Value], body: LoopBody) -> list[Value]:
        outer, self._work = self._work, _Work()
        results = body(Value(self.module.layout.index_type()), [Value(each.type) for each in carried])
        outer.inner_cycles += _LOOP_ENTRY + trips * (self._cycles(1 if carried else _CHAIN_OVERLAP) + 0.25)
        self._work = outer
        return [Value(each.type) for each in results]

    def scratch(self, size: int) -> Value:
        self._work.inner_cycles += _LOOP_ENTRY  # the wait for the stores to reach the loads
        return Value(self.module.layout.stack_pointer)

    def insert(self, instruction: Instruction) -> Value:
        type, opcode = instruction.type, instruction.opcode
        if opcode in ("insertelement", "extractelement"):
            self._work.shuffles += 1
        elif opcode == "call":  # a reduction
            steps = instruction.operands[-1].type.lanes.bit_length() - 1
            self._work.shuffles += steps
            self._work.arithmetic += steps
        elif type.lanes:
            self._note_width(type)
            registers = -(-type.lanes // self.target.lanes(type.element))
            self._work.arithmetic += registers * self._price(opcode, type)
            if opcode in _SUMS:
                ready = max(self._ready.get(each, 0) for each in instruction.operands) + self.target.latency
                self._ready[instruction] = ready
                self._work.chain = max(self._work.chain, ready)
        return instruction

    def _price(self, opcode: str, type: Type) -> float:
        if opcode == "llvm.fmuladd":
            return 1 if self.target.has_fma else 2
        if opcode == "mul":
            return {16: 1, 32: 2}.get(type.element.bits, 4)
        return _SLOW.get(opcode, 1)

    def _note_width(self, type: Type) -> None:
        self._work.widest = max(self._work.widest, type.bits)

    def _accesses(self, type: Type, align: int) -> float:
        """An access that crosses a cache line is two."""
        size = type.bits // 8
        return max(1, type.bits / self.policy.register_bits) * (1 + max(0, size - align) / _CACHE_LINE)

    def _slots(self, loaded: Type) -> float:
        return self.target.wide_load_slots if loaded.bits > 256 else 1

    def load(self, type: Type, pointer: Value, align: int, volatile: bool = False) -> Value:
        self._work.loads += self._accesses(type, align) * self._slots(type)
        self._loaded.add(value := Value(type))
        return value

    def store(self, value: Value, pointer: Value, align: int, volatile: bool = False) -> None:
        self._work.stores += self._accesses(value.type, align)

    def masked_load(self, type: Type, pointer: Value, align: int, mask: Constant) -> Value:
        self._set_up(mask.text)
        self._work.arithmetic += 1
        self._work.loads += self._accesses(type, align) * self._slots(type)
        return Value(type)

    def masked_store(self, value: Value, pointer: Value, align: int, mask: Constant) -> None:
        self._set_up(mask.text)
        self.store(value, pointer, align)

    def _set_up(self, mask: str) -> None:
        self._work.shuffles += mask not in self._constants
        self._constants.add(mask)

    def splat(self, scalar: Value, lanes: int) -> Value:
        result = Value(vector_of(lanes, scalar.type))
        if lanes > 1 and not isinstance(scalar, Constant) and not self._broadcast(scalar, result.type):
            self._work.shuffles += 1
        return result

    def _broadcast(self, value: Value, result: Type) -> bool:
        """Fold a repetition into the load that it repeats, if the CPU can."""
        can = self.target.broadcasts_loads and value in self._loaded and value.type.bits >= 32
        self._work.loads += (self._slots(result) - 1) * can
        return can

    def shuffle(self, first: Value, second: Value | None, mask: Mask, name: str | None = None) -> Value:
        result = Value(vector_of(len(mask), first.type.element))
        lanes = [(n, index) for n, index in enumerate(mask) if index is not None]
        width = first.type.lanes
        if isinstance(first, Constant) or all(n == index < width for n, index in lanes):
            return result
        if all(n % width == index for n, index in lanes) and self._broadcast(first, result.type):
            return result
        if self.target.multiplies_by_lane and len({index for _, index in lanes}) == 1:
            return result
        self._note_width(result.type)
        if second in self._loaded and len(mask) > width and all(n == index for n, index in lanes):
            self._work.arithmetic += 1  # an insertion from memory is a blend
        else:
            self._work.shuffles += self._shuffle_price(first.type, second is not None, lanes, result.type)
        return result

    def _shuffle_price(
        self, source: Type, has_two: bool, lanes: list[tuple[int, int]], result: Type
    ) -> float:
        """One instruction makes a regular pattern. Others load an index vector, and may need a blend."""
        width, segment = source.lanes, max(1, SEGMENT_BITS // source.element.bits)
        moves_segments = all(n % segment == index % segment for n, index in lanes)
        stays_in_segment = all(n // segment == index % width // segment for n, index in lanes)
        if moves_segments or (stays_in_segment and not has_two):
            return 1
        if stays_in_segment and _is_interleave(lanes, width, segment):
            return 1
        key = tuple(lanes)
        self._work.loads += self._slots(result) * (key not in self._constants and result.lanes > 4)
        self._work.moves += has_two and self.target.permutes_freely  # it overwrites one of its operands
        self._constants.add(key)
        if self.target.permutes_freely:
            return 1 if source.element.bits > 16 else 2
        if stays_in_segment:
            return 2
        crossing = 1 if self.target.has_fma and source.element.bits > 16 else 3
        return 2 * crossing + 0.5 if has_two else crossing


def _is_interleave(lanes: list[tuple[int, int]], width: int, segment: int) -> bool:
    """The two sources alternate lane by lane, or half a segment at a time."""
    return any(
        all((index >= width) == n // run % 2 for n, index in lanes) for run in (1, max(1, segment // 2))
    )
