"""The builder that lowering uses: it knows the CPU, lends scratch memory and counts what it emits."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from matrixopt.ir.builder import LoopBody
from matrixopt.ir.constants import additive_identity, uniform
from matrixopt.ir.ops import Operation
from matrixopt.ir.types import I32, Type, vector_of
from matrixopt.ir.values import Block, Instruction, Value
from matrixopt.lower.emit.frame import Frame, Slot
from matrixopt.lower.emit.workarounds import BarrierBuilder
from matrixopt.policy import Policy
from matrixopt.target.dots import Dot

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
    if instruction.opcode == "call" and re.search(r"@llvm\.(x86|aarch64)\.", instruction.template):
        return "arithmetic"
    return _KINDS.get(instruction.opcode, "arithmetic" if instruction.type.lanes else "other")


class Emitter(BarrierBuilder):
    def __init__(self, frame: Frame, policy: Policy, block: Block) -> None:
        super().__init__(frame.function.module, block, policy)
        self.frame = frame
        self.widest = 0  # bits in the widest vector so far
        self.inserted = 0  # instructions so far
        self._executed: Counter[str] = Counter()
        self._trips = 1
        self._scratch: list[Slot] = []
        self._scratch_in_use = 0

    @contextmanager
    def counting(self) -> Iterator[Counter[str]]:
        """Counts the registers' worth of each kind of instruction, on all trips of our loops."""
        self._executed = Counter()
        yield self._executed
        self._executed = Counter()

    def insert(self, instruction: Instruction) -> Value:
        bits = (instruction.operands[0] if instruction.opcode.endswith("store") else instruction).type.bits
        self._executed[_kind_of(instruction)] += self._trips * -(-bits // self.policy.operation_bits)
        self.inserted += 1
        self.widest = max(self.widest, instruction.type.bits)
        return super().insert(instruction)

    def apply(self, operation: Operation, *operands: Value) -> Value:
        if self.policy.is_strict and operation.opcode in _SUMS_AND_PRODUCTS and not operation.constraints:
            operation = replace(operation, constraints=("round.dynamic", "fpexcept.strict"))
        return super().apply(operation, *operands)

    def dot(self, dot: Dot, first: Value, second: Value, total: Value | None) -> Value:
        """`total` plus the instruction's products, on vectors of any length. `None` starts a sum."""
        if not dot.intrinsics:
            first, second = (
                self.apply(Operation("sext" if is_signed else "zext", I32), each)
                for each, is_signed in zip((first, second), dot.is_signed, strict=True)
            )
            return self.multiply_add(first, second, total, frozenset())
        lanes = first.type.lanes
        bits, name = next((each for each in dot.intrinsics if each[0] >= first.type.bits), dot.intrinsics[-1])
        type = vector_of(bits // dot.sum.bits, dot.sum)

        def piece(vector: Value, start: int) -> Value:
            mask = [n if n < lanes else None for n in range(start, start + type.lanes)]
            return vector if lanes == type.lanes else self.shuffle(vector, None, mask)

        results = []
        for start in range(0, lanes, type.lanes):
            arguments = [self.cast(piece(each, start), dot.factor) for each in (first, second)]
            if dot.accumulates:
                arguments.insert(
                    0, piece(total, start) if total else uniform(type, additive_identity(dot.sum))
                )
            results.append(self.call(type, f"@llvm.{name}", arguments))
        result = self.fit(self.concatenate(results), lanes)
        return result if dot.accumulates or total is None else self.add(total, result, frozenset())

    def loop(self, name: str, trips: int, step: int, carried: list[Value], body: LoopBody) -> list[Value]:
        self._trips *= trips
        results = super().loop(name, trips, step, carried, body)
        self._trips //= trips
        return results

    def scratch(self, element: Type, count: int) -> Value:
        """Memory for this many elements, which is free again when the enclosing `scratch_scope` ends."""
        if self._scratch_in_use == len(self._scratch):
            self._scratch.append(self.frame.new_slot())
        self._scratch_in_use += 1
        return self.frame.reserve(self._scratch[self._scratch_in_use - 1], element, count)

    @contextmanager
    def scratch_scope(self) -> Iterator[None]:
        in_use = self._scratch_in_use
        yield
        self._scratch_in_use = in_use
