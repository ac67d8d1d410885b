"""The builder that lowering uses: it knows the CPU, lends scratch memory and counts what it emits."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from matrixopt.ir.builder import Builder, LoopBody
from matrixopt.ir.ops import Operation
from matrixopt.ir.types import FLOAT, VOID
from matrixopt.ir.values import Block, Instruction, Value
from matrixopt.lower.frame import Frame, Slot
from matrixopt.policy import Policy

_SUMS_AND_PRODUCTS = frozenset({"fadd", "fmul", "llvm.fmuladd"})
_KINDS = {
    "load": "loads",
    "masked.load": "loads",
    "store": "stores",
    "masked.store": "stores",
    "shufflevector": "shuffles",
    "insertelement": "shuffles",
    "extractelement": "shuffles",
    "phi": "other",
    "call": "other",
}


def _kind_of(instruction: Instruction) -> str:
    """`loads`, `stores`, `shuffles`, `arithmetic` on vectors, or `other`."""
    return _KINDS.get(instruction.opcode, "arithmetic" if instruction.type.lanes else "other")


class Emitter(Builder):
    def __init__(self, frame: Frame, policy: Policy, block: Block, schedules: dict[Hashable, object]) -> None:
        super().__init__(frame.function.module, block)
        self.frame = frame
        self.policy = policy
        self.target = policy.target
        self.executed: Counter[str] = Counter()  # registers' worth of each kind, on all trips of our loops
        self.schedules = schedules  # the cost model's earlier choices
        self.widest = 0  # bits in the widest vector so far
        self._trips = 1
        self._scratch: list[Slot] = []
        self._scratch_in_use = 0

    def insert(self, instruction: Instruction) -> Value:
        bits = (instruction.operands[0] if instruction.opcode.endswith("store") else instruction).type.bits
        width = self.target.vector_bits if self.policy.tuned else self.target.column_bits
        self.executed[_kind_of(instruction)] += self._trips * -(-bits // width)
        self.widest = max(self.widest, instruction.type.bits)
        return super().insert(instruction)

    def apply(self, operation: Operation, *operands: Value) -> Value:
        if self.policy.is_strict and operation.opcode in _SUMS_AND_PRODUCTS and not operation.constraints:
            operation = replace(operation, constraints=("round.dynamic", "fpexcept.strict"))
        return super().apply(operation, *operands)

    def loop(self, name: str, trips: int, step: int, carried: list[Value], body: LoopBody) -> list[Value]:
        self._trips *= trips
        results = super().loop(name, trips, step, carried, body)
        self._trips //= trips
        return results

    def fence(self, vector: Value) -> Value:
        """Keep LLVM from folding a vector's users into the work that made it. This emits no code.

        LLVM pulls a shuffle up through a whole chain of sums, which then runs after the others with its
        factors spilled. It narrows a chain with unused lanes, and shuffles each broadcast to suit. And it
        undoes the joining of narrow loads, which then hold a register each.
        """
        type = vector.type
        is_worth_it = self.policy.tuned and self.target.broadcasts_loads and type.bits >= 128
        if not is_worth_it or self.policy.is_strict or type.is_bit_packed or type.bits % FLOAT.bits:
            return vector
        if type.element.bits < FLOAT.bits:  # or a poison lane would spoil those that share its float
            vector = self.apply(Operation("freeze", type.element), vector)
        floats = vector if type.is_float and type.element.bits in (32, 64) else self.cast(vector, FLOAT)
        return self.cast(self.call(floats.type, "@llvm.arithmetic.fence", [floats]), type.element)

    def forget_loads(self) -> None:
        """Keep LLVM from reusing or hoisting the loads that follow. This emits no code.

        There are more of them than registers, so each would only be spilled and loaded again.
        """
        if self.policy.tuned and self.target.has_free_barriers:
            self.emit(VOID, 'fence syncscope("singlethread") acquire', [])

    def hide(self, pointer: Value) -> Value:
        if self.target.vector_bits < 128:
            return pointer
        return self.call(pointer.type, "@llvm.strip.invariant.group", [pointer])

    def scratch(self, size: int) -> Value:
        """Memory that is free again when the enclosing `scratch_scope` ends."""
        if self._scratch_in_use == len(self._scratch):
            self._scratch.append(self.frame.new_slot())
        self._scratch_in_use += 1
        return self.frame.reserve(self._scratch[self._scratch_in_use - 1], size)

    @contextmanager
    def scratch_scope(self) -> Iterator[None]:
        in_use = self._scratch_in_use
        yield
        self._scratch_in_use = in_use
