"""A function's temporaries, and where their memory comes from.

They stand on the stack up to a budget. Past it they share one block from the heap, which is held only
between calls, so that no exception or `longjmp` can leak it. A temporary that lives across a call stays on
the stack whatever its size, as does every temporary of a program that has no `malloc`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from matrixopt.ir.builder import Builder
from matrixopt.ir.function import Function
from matrixopt.ir.layout import round_up
from matrixopt.ir.ops import Alloca, Call
from matrixopt.ir.types import VOID, Type
from matrixopt.ir.values import Block, Instruction, Value
from matrixopt.lower.emit.heap import Heap, Place
from matrixopt.target.costs import CACHE_LINE_BYTES
from matrixopt.target.isa import Target

STACK_BYTES = 128 << 10  # for all temporaries of one function
_SMALL_SCRATCH_BYTES = 2 << 10  # up to this size, a place in the frame is cheaper than taking it on need


@dataclass(eq=False)
class Slot:
    """Storage that temporaries take turns to use. It grows to fit the largest."""

    pointer: Value  # a stand-in, until `Frame.finish`
    spans_call: bool
    align: int = 1
    size: int = 0
    writes: list[Place] = field(default_factory=list)  # where the assignments to it start


class ConditionalScratch(NamedTuple):
    """Scratch that exists only on a condition."""

    pointer: Value
    release: Callable[[], object]  # to be called under the same condition


class Frame:
    def __init__(self, function: Function, target: Target) -> None:
        self.function = function
        self._target = target
        self._layout = function.module.layout
        self._slots: list[Slot] = []
        self._static = [each for each in function.blocks[0] if _belongs_in_entry(each)]
        self._heap = Heap(function)
        self._can_grow_stack = target.has_dynamic_stack and _allows_dynamic_stack(function)
        self._assignment = Place(function.blocks[0], None, function.blocks[0])

    def start_assignment(self, block: Block, source_block: Block) -> None:
        """The code for one instruction of `source_block` now starts at the end of `block`."""
        self._assignment = Place(block, block.last, source_block)

    def alignment(self, element: Type) -> int:
        """Of a temporary. A target with no vectors gains nothing from more, and may be unable to give it."""
        return CACHE_LINE_BYTES if self._target.has_vectors else self._layout.alignment(element)

    def new_slot(self, spans_call: bool = False) -> Slot:
        self._slots.append(Slot(Value(self._layout.stack_pointer), spans_call))
        return self._slots[-1]

    def reserve(self, slot: Slot, element: Type, count: int) -> Value:
        """A pointer to this many elements in the slot, for the present assignment to write."""
        slot.align = max(slot.align, self.alignment(element))
        return self._reserve_bytes(slot, count * self._layout.size(element))

    def _reserve_bytes(self, slot: Slot, size: int) -> Value:
        slot.size = max(slot.size, round_up(size, CACHE_LINE_BYTES))
        slot.writes.append(self._assignment)
        return slot.pointer

    def scratch_if(self, b: Builder, condition: Value, element: Type, count: int) -> ConditionalScratch:
        """Scratch for a case that seldom arises. Unless it is small, it costs no memory until then."""
        size, align = count * self._layout.size(element), self.alignment(element)
        if size + align > STACK_BYTES and self._heap.is_available_at(self._assignment):
            [block] = b.when(condition, "borrow", lambda: [self._heap.allocate(b, size + align)])
            return ConditionalScratch(b.align_up(block, align), lambda: self._heap.free(b, block))
        if size > _SMALL_SCRATCH_BYTES and self._can_grow_stack:
            top, block = b.when(condition, "borrow", lambda: self._grow_stack(b, size + align))
            return ConditionalScratch(
                b.align_up(block, align), lambda: b.call(VOID, "@llvm.stackrestore", [top])
            )
        if not self._target.has_free_barriers:
            return ConditionalScratch(self.reserve(self._conditional_slot, element, count), lambda: None)
        # Aligning it at run time spares the function from aligning its stack, and stops SROA from copying a
        # `select` of this pointer into every address made from it.
        return ConditionalScratch(
            b.align_up(self._reserve_bytes(self._conditional_slot, size + align), align), lambda: None
        )

    @cached_property
    def _conditional_slot(self) -> Slot:
        return self.new_slot()

    def _grow_stack(self, b: Builder, size: int) -> list[Value]:
        """The top of the stack as it was, and the new bytes."""
        top = b.call(self._layout.stack_pointer, "@llvm.stacksave", [])
        return [top, b.insert(self._alloca(size, align=1))]

    def _alloca(self, size: int, align: int) -> Instruction:
        type = self._layout.stack_pointer
        space = type.text.removeprefix("ptr").replace(" ", ", ")
        return Instruction("alloca", type, f"alloca [{size} x i8], align {align}{space}", [], "matrix")

    def finish(self) -> None:
        """Give each slot its memory, now that the sizes are known."""
        entry = self.function.blocks[0]
        on_heap, total = [], 0
        for slot in sorted((each for each in self._slots if each.pointer.users), key=lambda each: each.size):
            total += slot.size
            if total > STACK_BYTES and self._may_use_heap(slot):
                on_heap.append(slot)
                continue
            self._static.insert(0, self._alloca(slot.size, slot.align))
            slot.pointer.replace_with(self._static[0])
        if on_heap:
            sizes = {slot.pointer: slot.size for slot in on_heap}
            self._heap.share_block(
                sizes, CACHE_LINE_BYTES, [place for slot in on_heap for place in slot.writes]
            )
        # Our loops may have cut the entry block, and an alloca anywhere else grows the stack at run time.
        for each in reversed([each for each in self._static if each.parent is not entry]):
            if each.parent is not None:
                each.erase()
            entry.insert(each, entry.first)

    def _may_use_heap(self, slot: Slot) -> bool:
        return not slot.spans_call and all(map(self._heap.is_available_at, slot.writes))


def _belongs_in_entry(instruction: Instruction) -> bool:
    if isinstance(instruction, Call):
        return instruction.callee in ("@llvm.localescape", "@llvm.experimental.convergence.entry")
    is_fixed = isinstance(instruction, Alloca) and not instruction.operands
    return is_fixed and "inalloca" not in instruction.template


def _allows_dynamic_stack(function: Function) -> bool:
    """Coroutines and funclets have no stack of their own, and the frame needs a register to spare."""
    definition = function.definition
    has_odd_convention = re.match(r"define [\w ]*\b(?!fast|cold)\w*cc\d* ", definition.header)
    has_assembly = any(isinstance(each, Call) and each.is_assembly for each in function.instructions())
    is_coroutine = "presplitcoroutine" in definition.attributes
    return not (has_odd_convention or has_assembly or is_coroutine or function.has_funclets)
