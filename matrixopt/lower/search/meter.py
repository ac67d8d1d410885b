"""A builder that counts what it is asked to emit, and emits nothing.

A tiling is priced by running the real loop nest on it, so the counts are those of the code that it would
give. What LLVM's back end then makes of that code is modelled here, and only roughly.
"""

from collections.abc import Sequence
from itertools import repeat
from math import gcd, prod
from typing import NamedTuple

from matrixopt.ir.builder import LoopBody, Mask
from matrixopt.ir.constants import integer_value
from matrixopt.ir.ops import INTEGER_DIVISIONS, Flags, Operation
from matrixopt.ir.types import Type, vector_of
from matrixopt.ir.values import Block, Constant, Instruction, Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.search.shuffle_prices import Pattern, pattern_of
from matrixopt.lower.search.work import Lifetimes, Loop, Work
from matrixopt.target.costs import CACHE_LINE_BYTES
from matrixopt.target.dots import Dot
from matrixopt.target.isa import SEGMENT_BITS

_SUMS = frozenset({"fadd", "llvm.fmuladd", "dot"})
_UNSPELT = frozenset({"fadd", "fmul", "llvm.fmuladd", "add", "mul"})
_ADDS = frozenset({"fadd", "fsub", "fneg", "add", "sub", "and", "or", "xor", "select"})


class _Arithmetic(NamedTuple):
    slots: float
    add_slots: float  # those that need no multiplier
    latency: float


class Meter(Emitter):
    def __init__(self, b: Emitter) -> None:
        super().__init__(b.frame, b.policy, Block())
        self.costs = self.target.costs
        self.has_masked_store = False  # from which no load can be forwarded
        self._load_slots: dict[object, float] = {}
        self._prices: dict[tuple[str, Type], _Arithmetic] = {}

        # Of the stretch of code that is being counted: the whole, or the body of a loop.
        self._work = Work()
        self._lifetimes = Lifetimes()
        self._index_vectors: set[object] = set()
        self._is_in_loop = False

        # What is known of the values so far.
        self._loaded: set[Value] = set()
        self._unused_loads: set[Value] = set()  # which their first user may take as a memory operand
        self._folded_loads: set[Value] = set()
        self._aligned_parts: set[Value] = set()  # of wider vectors
        self._register_of: dict[Value, Value] = {}  # for values that share another's
        self._ready_at: dict[Value, float] = {}  # cycles
        self._divisors: dict[Value, int] = {}  # of an index, or of a pointer's offset in bytes
        self._first_steps: set[object] = set()
        self._masks: set[str] = set()

    def finish(self) -> Work:
        """The work of the present stretch of code."""
        self._work.index_vectors = len(self._index_vectors)
        self._work.spills = max(0, self._lifetimes.most_live() - self.target.registers)
        return self._work

    def loop(self, name: str, trips: int, step: int, carried: list[Value], body: LoopBody) -> list[Value]:
        outer = self._work, self._lifetimes, self._index_vectors, self._is_in_loop
        self._work, self._lifetimes, self._index_vectors, self._is_in_loop = Work(), Lifetimes(), set(), True
        sums, counter = [Value(each.type) for each in carried], Value(self.index_type)
        self._divisors[counter] = step
        self._count(None, *sums)
        results = body(counter, sums)
        self._count(None, *results)
        loop = Loop(trips, bool(carried), self.finish())
        self._work, self._lifetimes, self._index_vectors, self._is_in_loop = outer
        self._work.loops.append(loop)
        return [self._defined(each.type) for each in results]

    # Instructions and registers

    def _count(self, result: Value | None, *operands: Value | None) -> None:
        """Count one instruction, and the registers that it touches."""
        now = self._work.instructions = self._work.instructions + 1
        use, register_of = self._lifetimes.use, self._register_of.get
        for value in operands:
            if value is not None and value.type.lanes and type(value) is not Constant:
                use(register_of(value, value), now)
        if result is not None:
            self._lifetimes.define(result, now)

    def _defined(self, type: Type) -> Value:
        """A new value that takes a register, but no instruction of its own."""
        self._lifetimes.define(value := Value(type), self._work.instructions)
        return value

    def _renamed(self, value: Value, type: Type) -> Value:
        """A new value in the same register."""
        result = Value(type)
        self._register_of[result] = self._register_of.get(value, value)
        return result

    def _note_width(self, type: Type) -> None:
        if type.bits > self._work.widest:
            self._work.widest = type.bits

    # What takes no instruction

    def fence(self, vector: Value) -> Value:
        return vector

    def forget_loads(self) -> None:
        pass

    def hide(self, pointer: Value) -> Value:
        return pointer

    def cast(self, vector: Value, element: Type) -> Value:
        return self._renamed(vector, vector_of(vector.type.bits // element.bits, element))

    def scratch(self, element: Type, count: int) -> Value:
        return Value(self.module.layout.stack_pointer)

    def address(self, element: Type, base: Value, index: Value, inbounds: bool = True) -> Value:
        return self.address_at(element, base, self._divisor(index))

    def address_at(self, element: Type, base: Value, index: int) -> Value:
        pointer = Value(base.type)
        self._divisors[pointer] = gcd(self._divisors.get(base, CACHE_LINE_BYTES), index * element.bits // 8)
        return pointer

    def _divisor(self, index: Value) -> int:
        literal = integer_value(index)
        return self._divisors.get(index, 1) if literal is None else literal

    # Arithmetic

    def multiply_add(self, left: Value, right: Value, total: Value | None, flags: Flags) -> Value:
        """Fused ones are most of the code, and building their `Operation` would be much of their time."""
        if total is not None and "contract" in flags and left.type.is_float and left.type.lanes:
            return self._compute("llvm.fmuladd", left.type, (left, right, total))
        return super().multiply_add(left, right, total, flags)

    def apply(self, operation: Operation, *operands: Value) -> Value:
        if operation.opcode in _UNSPELT:
            return self._compute(operation.opcode, operands[0].type, operands)
        return super().apply(operation, *operands)

    def insert(self, instruction: Instruction) -> Value:
        if instruction.opcode in ("insertelement", "extractelement"):
            self._work.shuffles += 1
        elif instruction.opcode == "call":  # a reduction, which halves the vector until one lane is left
            halvings = instruction.operands[-1].type.lanes.bit_length() - 1
            self._work.shuffles += halvings
            self._work.arithmetic += halvings
        else:
            return self._compute(instruction.opcode, instruction.type, instruction.operands)
        self._fold_a_load(instruction.operands)
        self._count(instruction, *instruction.operands)
        return instruction

    def dot(self, dot: Dot, first: Value, second: Value, total: Value | None) -> Value:
        """It is counted as a multiply-add or, if it does not accumulate, as two additions."""
        operands = [first, second, total] if total and dot.accumulates else [first, second]
        result = self._compute("dot", vector_of(first.type.lanes, dot.sum), operands)
        return result if dot.accumulates or total is None else self.add(total, result, frozenset())

    def _compute(self, opcode: str, type: Type, operands: Sequence[Value]) -> Value:
        """Count one arithmetic instruction, and give its result."""
        result, work = Value(type), self._work
        if not type.lanes:  # an index, which folds into the addresses
            self._divisors[result] = prod(map(self._divisor, operands))
            return result
        if (price := self._prices.get((opcode, type))) is None:
            price = self._prices[opcode, type] = self._price(opcode, type)
        self._note_width(type)
        work.arithmetic += price.slots
        work.adds += price.add_slots
        if opcode in _SUMS:
            ready = self._ready_at[result] = max(map(self._ready_at.get, operands, repeat(0))) + price.latency
            work.chain = max(work.chain, ready)
        self._fold_a_load(operands)
        self._count(result, *operands)
        return result

    def _price(self, opcode: str, type: Type) -> _Arithmetic:
        registers = -(-type.lanes // self.target.lanes(type.element))
        slots = registers * self._slots(opcode, type.element)
        slots *= self.costs.arithmetic_slots(min(type.bits, self.target.vector_bits))
        if opcode == "dot" or (opcode == "llvm.fmuladd" and self.target.has_fma):
            return _Arithmetic(slots, 0, self.costs.latency)
        add_slots = slots / 2 if opcode == "llvm.fmuladd" else slots if opcode in _ADDS else 0
        return _Arithmetic(slots, add_slots, self.costs.add_latency)

    def _count_blend(self, type: Type) -> None:
        slots = self.costs.arithmetic_slots(type.bits)
        self._work.arithmetic += slots
        self._work.adds += slots

    def _slots(self, opcode: str, element: Type) -> float:
        costs, target = self.costs, self.target
        if opcode == "mul":
            return costs.integer_multiply_slots(element.bits)
        slots: float = 1
        if opcode == "llvm.fmuladd" and not target.has_fma:
            slots = 2
        elif opcode == "fdiv":
            slots = costs.divide_slots
        elif opcode == "llvm.sqrt":
            slots = costs.square_root_slots
        elif opcode == "frem" or opcode in INTEGER_DIVISIONS:
            slots = costs.lane_by_lane_slots
        is_promoted = element.is_float and target.lanes(element) * element.bits < target.vector_bits
        return slots * costs.promoted_slots if is_promoted else slots

    def _fold_a_load(self, operands: Sequence[Value]) -> None:
        """On x86, a load with one user issues as part of it, if that has no other such operand."""
        folded = None
        for operand in operands:
            if operand in self._folded_loads:  # it has a second user after all
                self._folded_loads.remove(operand)
                self._work.folded_loads -= 1
            elif operand in self._unused_loads:
                folded = operand
        if folded is not None:
            self._unused_loads.difference_update(operands)
            self._folded_loads.add(folded)
            self._work.folded_loads += 1

    # Memory

    def _accesses(self, type: Type, pointer: Value, align: int, crossing_slots: float = 1) -> float:
        """How many the cache sees, on average: one that crosses a line is two.

        Matrices often start on a line without promising to, and then the offset decides.
        """
        size, divisor = type.bits // 8, self._divisors.get(pointer, CACHE_LINE_BYTES)
        crossing_if_unaligned = max(0, size - align) / CACHE_LINE_BYTES
        crossing_if_aligned = (size - divisor) / (CACHE_LINE_BYTES - divisor or 1) if size > divisor else 0
        share = self.costs.unaligned_share
        crossing = share * crossing_if_unaligned + (1 - share) * crossing_if_aligned
        return max(1, type.bits / self.policy.register_bits) * (1 + crossing_slots * crossing)

    def load(
        self, type: Type, pointer: Value, align: int, volatile: bool = False, nontemporal: str | None = None
    ) -> Value:
        key = type, self._divisors.get(pointer), align
        if key not in self._load_slots:
            self._load_slots[key] = self._accesses(type, pointer, align) * self.costs.load_slots(type.bits)
        self._work.loads += self._load_slots[key]
        self._note_width(type)
        self._loaded.add(value := Value(type))
        if not self.target.multiplies_by_lane:
            self._unused_loads.add(value)
        self._count(value)
        return value

    def store(
        self, value: Value, pointer: Value, align: int, volatile: bool = False, nontemporal: str | None = None
    ) -> None:
        if value in self._aligned_parts:  # the store extracts it
            self._count_shuffle(-1, value.type, crosses_segments=True)
        bits = value.type.bits
        accesses = self._accesses(value.type, pointer, align, self.costs.crossing_store_slots)
        self._work.stores += accesses * self.costs.store_slots(bits)
        self._work.loads += accesses * (self.costs.load_slots(bits) - 1)  # wide loads and stores take turns
        self._count(None, value)

    def masked_load(self, type: Type, pointer: Value, align: int, mask: Constant) -> Value:
        self._set_up_mask(mask)
        self._count_blend(type)
        return self._renamed(self.load(type, pointer, align), type)

    def masked_store(self, value: Value, pointer: Value, align: int, mask: Constant) -> None:
        self._set_up_mask(mask)
        self._aligned_parts.discard(value)
        self.store(value, pointer, align)
        self.has_masked_store = True

    def _set_up_mask(self, mask: Constant) -> None:
        """A constant goes to a mask register by way of a scalar one."""
        if mask.text not in self._masks:
            self._masks.add(mask.text)
            self._work.shuffles += 1
            self._work.instructions += 2

    # Shuffles

    def splat(self, scalar: Value, lanes: int) -> Value:
        type = vector_of(lanes, scalar.type)
        if lanes > 1 and not isinstance(scalar, Constant) and not self._load_repeats(scalar, type):
            self._count_shuffle(1, type, crosses_segments=type.bits > SEGMENT_BITS)
            self._count(result := Value(type))
            return result
        result = self._defined(type)
        if self.target.permutes_freely:  # the same extension lets a memory operand broadcast
            self._unused_loads.add(result)
        return result

    def _load_repeats(self, value: Value, result: Type) -> bool:
        """Whether the load of this value can fill the result by itself. If so, it is charged for that."""
        if not (self.target.broadcasts_loads and value in self._loaded and value.type.bits >= 32):
            return False
        self._work.loads += self.costs.load_slots(result.bits) - 1
        if self.target.multiplies_by_lane and not result.is_float:  # NEON's ld1r
            self._work.arithmetic += 1
        return True

    def shuffle(self, first: Value, second: Value | None, mask: Mask, name: str | None = None) -> Value:
        type = vector_of(len(mask), first.type.element)
        pattern = pattern_of(first.type, second is not None, tuple(mask))
        if self._is_free(first, pattern, type):
            return self._renamed(first, type)
        result = Value(type)
        self._note_width(type)
        if second is None and type.bits >= SEGMENT_BITS and pattern.extracts_aligned_part:
            self._aligned_parts.add(result)
        if second in self._loaded and len(mask) > first.type.lanes and pattern.is_identity:
            self._count_blend(type)  # an insertion from memory is a blend
        else:
            self._charge_shuffle(first, pattern, type)
        self._count(result, first, second)
        return result

    def _is_free(self, source: Value, pattern: Pattern, result: Type) -> bool:
        if isinstance(source, Constant) or (not pattern.has_two_sources and pattern.is_identity):
            return True
        if pattern.repeats_source and self._load_repeats(source, result):
            return True
        return self.target.multiplies_by_lane and pattern.repeats_one_lane

    def _count_shuffle(self, slots: float, result: Type, crosses_segments: bool) -> None:
        slots *= self.costs.shuffle_slots(result.bits)
        self._work.shuffles += slots
        if crosses_segments:
            self._work.permutes += slots

    def _charge_shuffle(self, source: Value, pattern: Pattern, result: Type) -> None:
        price = pattern.price(self.target)
        self._count_shuffle(price.slots, result, crosses_segments=not pattern.stays_in_segments)
        self._work.instructions += price.instructions - 1
        if price.needs_index_vector:
            self._use_index_vector(pattern.moves, result)
        # LLVM joins the two steps of a shuffle again, unless another shuffle has the same first one.
        if (step := pattern.first_step) is not None:
            if (source, step) in self._first_steps:
                self._work.shuffles += self.costs.split_shuffle_slots
            self._first_steps.add((source, step))

    def _use_index_vector(self, key: object, type: Type) -> None:
        """It is loaded once, outside any loop, and then holds a register if there is one."""
        if key not in self._index_vectors and not self._is_in_loop:
            self._work.loads += self.costs.load_slots(type.bits)
            self._work.instructions += 1
        self._index_vectors.add(key)
