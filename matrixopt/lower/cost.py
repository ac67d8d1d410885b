"""The cost model: a builder that prices what it is asked to emit, and emits nothing.

A tiling is priced by running the real tiler on it, so the model cannot drift from the code.
"""

from math import gcd, prod

from matrixopt.ir.builder import LoopBody, Mask
from matrixopt.ir.constants import integer_value
from matrixopt.ir.types import Type, vector_of
from matrixopt.ir.values import Block, Constant, Instruction, Value
from matrixopt.lower.broadcasts import STEPS
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.permute import SEGMENT_BITS
from matrixopt.lower.ports import Work

_CACHE_LINE = 64
_SHARED_STEP_SLOTS = 2
_SLOW = {"fdiv": 16, "llvm.sqrt": 24, "frem": 64, "sdiv": 64, "udiv": 64, "srem": 64, "urem": 64}
_SUMS = frozenset({"fadd", "llvm.fmuladd"})


class Meter(Emitter):
    def __init__(self, b: Emitter) -> None:
        super().__init__(b.frame, b.policy, Block(), b.schedules)
        self.work = Work()
        self.stalls_loads = False  # there is a store that no load can be forwarded from
        self._is_in_loop = False
        self._loaded: set[Value] = set()
        self._foldable: set[Value] = set()  # loaded, and not used yet
        self._folded: set[Value] = set()
        self._segments: set[Value] = set()  # aligned parts of wider vectors
        self._same: dict[Value, Value] = {}  # values that share another's register
        self._ready: dict[Value, float] = {}
        self._multiples: dict[Value, int] = {}  # what divides an index, or a pointer's offset in bytes
        self._first_steps: set[object] = set()
        self._masks: set[str] = set()

    def _step(self, result: Value | None, *operands: Value | None) -> None:
        """Count one instruction, and the registers that it touches."""
        self.work.instructions += 1
        for value in operands:
            if value is not None and value.type.lanes and not isinstance(value, Constant):
                self.work.use(self._same.get(value, value))
        if result is not None:
            self.work.define(result)

    def _alias(self, value: Value, type: Type) -> Value:
        result = Value(type)
        self._same[result] = self._same.get(value, value)
        return result

    def loop(self, name: str, trips: int, step: int, carried: list[Value], body: LoopBody) -> list[Value]:
        outer, self.work = self.work, Work()
        sums = [Value(each.type) for each in carried]
        self._step(None, *sums)
        self._multiples[index := Value(self.module.layout.index_type())] = step
        was_in_loop, self._is_in_loop = self._is_in_loop, True
        results = body(index, sums)
        self._is_in_loop = was_in_loop
        self._step(None, *results)
        outer.loops.append((trips, bool(carried), self.work))
        self.work = outer
        results = [Value(each.type) for each in results]
        for each in results:
            self.work.define(each)
        return results

    def fence(self, vector: Value) -> Value:
        return vector

    def hide(self, pointer: Value) -> Value:
        return pointer

    def cast(self, vector: Value, element: Type) -> Value:
        return self._alias(vector, vector_of(vector.type.bits // element.bits, element))

    def scratch(self, size: int) -> Value:
        return Value(self.module.layout.stack_pointer)

    def insert(self, instruction: Instruction) -> Value:
        type, opcode = instruction.type, instruction.opcode
        if opcode in ("insertelement", "extractelement"):
            self.work.shuffles += 1
        elif opcode == "call":  # a reduction
            steps = instruction.operands[-1].type.lanes.bit_length() - 1
            self.work.shuffles += steps
            self.work.arithmetic += steps
        elif type.lanes:
            self.work.widest = max(self.work.widest, type.bits)
            self.work.arithmetic += -(-type.lanes // self.target.lanes(type.element)) * self._price(
                opcode, type
            )
            if opcode in _SUMS:
                ready = (
                    max(self._ready.get(each, 0) for each in instruction.operands) + self.target.costs.latency
                )
                self._ready[instruction] = ready
                self.work.chain = max(self.work.chain, ready)
        else:  # addressing, which folds away
            self._multiples[instruction] = prod(map(self._multiple, instruction.operands))
            return instruction
        self._fold_a_load(instruction)
        self._step(instruction, *instruction.operands)
        return instruction

    def _fold_a_load(self, user: Instruction) -> None:
        """On x86, a load with one user issues as part of it, if that has no other such operand."""
        for operand in user.operands:
            if operand in self._folded:
                self._folded.remove(operand)
                self.work.folded_loads -= 1
        if foldable := [each for each in user.operands if each in self._foldable]:
            self._foldable.difference_update(foldable)
            self._folded.add(foldable[-1])
            self.work.folded_loads += 1

    def _price(self, opcode: str, type: Type) -> float:
        if opcode == "mul":
            return self.target.multiply_slots(type.element)
        steps = 2 if opcode == "llvm.fmuladd" and not self.target.has_fma else _SLOW.get(opcode, 1)
        is_promoted = (
            type.is_float and self.target.lanes(type.element) * type.element.bits < self.target.vector_bits
        )
        return steps * (4 if is_promoted else 1)

    def _multiple(self, index: Value) -> int:
        literal = integer_value(index)
        return self._multiples.get(index, 1) if literal is None else literal

    def address(self, element: Type, base: Value, index: Value, inbounds: bool = True) -> Value:
        offset = self._multiple(index) * element.bits // 8
        self._multiples[pointer := Value(base.type)] = gcd(self._multiples.get(base, _CACHE_LINE), offset)
        return pointer

    def _accesses(self, type: Type, pointer: Value, align: int) -> float:
        """One that crosses a cache line is two. Matrices often start on a line without promising to."""
        size, likely = type.bits // 8, self._multiples.get(pointer, _CACHE_LINE)
        crossing = (
            max(0, size - align) + 2 * max(0, size - likely) * _CACHE_LINE / (_CACHE_LINE - likely or 1)
        ) / 3
        return max(1, type.bits / self.policy.register_bits) * (1 + crossing / _CACHE_LINE)

    def _slots(self, loaded: Type) -> float:
        return self.target.costs.wide_load_slots if loaded.bits > 256 else 1

    def load(
        self, type: Type, pointer: Value, align: int, volatile: bool = False, nontemporal: str | None = None
    ) -> Value:
        self.work.loads += self._accesses(type, pointer, align) * self._slots(type)
        self._loaded.add(value := Value(type))
        self.work.widest = max(self.work.widest, type.bits)
        if not self.target.multiplies_by_lane:
            self._foldable.add(value)
        self._step(value)
        return value

    def store(
        self, value: Value, pointer: Value, align: int, volatile: bool = False, nontemporal: str | None = None
    ) -> None:
        self.work.shuffles -= value in self._segments  # the store extracts it
        accesses = self._accesses(value.type, pointer, align)
        self.work.stores += accesses * (2 if value.type.bits > 256 else 1)
        self.work.loads += accesses * (self._slots(value.type) - 1)  # wide loads and stores take turns
        self._step(None, value)

    def masked_load(self, type: Type, pointer: Value, align: int, mask: Constant) -> Value:
        self._set_up(mask)
        self.work.arithmetic += 1
        return self._alias(self.load(type, pointer, align), type)

    def masked_store(self, value: Value, pointer: Value, align: int, mask: Constant) -> None:
        self._set_up(mask)
        self._segments.discard(value)
        self.store(value, pointer, align)
        self.stalls_loads = True

    def _set_up(self, mask: Constant) -> None:
        if mask.text not in self._masks:
            self._masks.add(mask.text)
            self.work.shuffles += 1
            self.work.instructions += 2

    def splat(self, scalar: Value, lanes: int) -> Value:
        result = Value(vector_of(lanes, scalar.type))
        if lanes > 1 and not isinstance(scalar, Constant) and not self._broadcast(scalar, result.type):
            self.work.shuffles += 1
            self._step(result)
        elif self.target.permutes_freely:  # the same extension lets a memory operand broadcast
            self._foldable.add(result)
        self.work.define(result)
        return result

    def _broadcast(self, value: Value, result: Type) -> bool:
        """Fold a repetition into the load that it repeats, if the CPU can."""
        can = self.target.broadcasts_loads and value in self._loaded and value.type.bits >= 32
        self.work.loads += (self._slots(result) - 1) * can
        self.work.arithmetic += can and self.target.multiplies_by_lane and not result.is_float  # NEON's ld1r
        return can

    def shuffle(self, first: Value, second: Value | None, mask: Mask, name: str | None = None) -> Value:
        type, width = vector_of(len(mask), first.type.element), first.type.lanes
        lanes = [(n, index) for n, index in enumerate(mask) if index is not None]
        is_in_order = all(n == index for n, index in lanes)
        if (
            isinstance(first, Constant)
            or (second is None and is_in_order)
            or (all(n % width == index for n, index in lanes) and self._broadcast(first, type))
            or (self.target.multiplies_by_lane and len({index for _, index in lanes}) == 1)
        ):
            return self._alias(first, type)
        result = Value(type)
        self.work.widest = max(self.work.widest, type.bits)
        if second is None and type.bits >= SEGMENT_BITS and _is_segment(mask):
            self._segments.add(result)
        if second in self._loaded and len(mask) > width and is_in_order:
            self.work.arithmetic += 1  # an insertion from memory is a blend
        else:
            self.work.shuffles += self._shuffle_price(first.type, second is not None, lanes, type)
            self.work.shuffles += _SHARED_STEP_SLOTS * (second is None and self._shares_step(first, lanes))
        self._step(result, first, second)
        return result

    def _shares_step(self, source: Value, lanes: list[tuple[int, int]]) -> bool:
        """LLVM cuts a shuffle in two, within segments and then across them, and joins the steps again
        unless another shuffle has the same first one. That then stays live, and is often spilled."""
        segment = max(1, SEGMENT_BITS // source.type.element.bits)
        within = frozenset((n % segment, index % segment) for n, index in lanes)
        stays = all(n // STEPS == index // STEPS for n, index in lanes)
        if (
            source.type.bits <= 256
            or stays
            or len(within) > segment
            or all(n == index for n, index in within)
        ):
            return False
        is_shared = (source, within) in self._first_steps
        self._first_steps.add((source, within))
        return is_shared

    def _use_index(self, pattern: object, type: Type) -> None:
        """An index vector is loaded once, and then holds a register if there is one."""
        if pattern not in self.work.indices and not self._is_in_loop:
            self.work.loads += self._slots(type)
            self.work.instructions += 1
        self.work.indices.add(pattern)

    def _shuffle_price(
        self, source: Type, has_two: bool, lanes: list[tuple[int, int]], result: Type
    ) -> float:
        """One instruction makes a regular pattern. Others load an index vector, and may need a blend."""
        width, segment = source.lanes, max(1, SEGMENT_BITS // source.element.bits)
        moves_segments = all(n % segment == index % segment for n, index in lanes)
        stays_in_segment = all(n // segment == index % width // segment for n, index in lanes)
        is_by_halves = not has_two and segment == 2 and all(n // 4 == index // 4 for n, index in lanes)
        if (
            moves_segments
            or (is_by_halves and self.target.permutes_freely)
            or (stays_in_segment and (not has_two or _is_interleave(lanes, width, segment)))
        ):
            return 1
        if result.bits > SEGMENT_BITS:
            self._use_index(tuple(lanes), result)
        if self.target.permutes_freely:
            self.work.instructions += has_two  # it overwrites an operand, which must be copied first
            return 1 if source.element.bits > 16 else 2
        crossing = 1 if self.target.has_fma and source.element.bits > 16 else 3
        price = 2 if stays_in_segment else 2 * crossing + 0.5 if has_two else crossing
        self.work.instructions += int(price) - 1
        return price


def _is_segment(mask: Mask) -> bool:
    start = mask[0]
    return start is not None and start % len(mask) == 0 and list(mask) == [*range(start, start + len(mask))]


def _is_interleave(lanes: list[tuple[int, int]], width: int, segment: int) -> bool:
    """The two sources alternate lane by lane, or half a segment at a time."""
    return any(
        all((index >= width) == n // run % 2 for n, index in lanes) for run in (1, max(1, segment // 2))
    )
