"""Where lowered code writes each temporary, and whether LLVM will leave those writes in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import dropwhile
from operator import is_not

from matrixopt.analysis.flow import Flow
from matrixopt.ir.function import first_non_phi, is_dispatch
from matrixopt.ir.ops import Call
from matrixopt.ir.types import VOID
from matrixopt.ir.values import Block, Constant, DebugRecord, Instruction, Value
from matrixopt.lower.emit.frame import Slot


@dataclass
class _Region:
    """Instructions that the back end may reorder: they end with a call, a fence or the block's end."""

    instructions: list[Instruction] = field(default_factory=list)
    last_overwrites: dict[Slot, int] = field(default_factory=dict)  # as positions in `instructions`


class SlotUses:
    """It must be made before `Frame.finish` gives the slots their memory."""

    def __init__(self, flow: Flow, slots: Iterable[Slot]) -> None:
        self._flow = flow
        self.overwrites: dict[Instruction, Slot] = {}  # stores of vectors
        self.updates: dict[Instruction, Slot] = {}  # stores of one element
        self._fixed_writes: dict[Instruction, Slot] = {}  # overwrites at constant addresses
        self._indexed_reads: dict[Instruction, Slot] = {}
        for slot in slots:
            for access, is_indexed in _accesses(slot.pointer):
                if access.type is not VOID:
                    if is_indexed:
                        self._indexed_reads[access] = slot
                elif access.operands[0].type.lanes:
                    self.overwrites[access] = slot
                    if not is_indexed:
                        self._fixed_writes[access] = slot
                else:
                    self.updates[access] = slot
        self._with_fixed_writes = set(self._fixed_writes.values())
        self._needed_at: dict[Instruction, frozenset[Slot]] = {}  # for each debug record
        self._find_needed()
        self._positions = dict(self._find_regions())

    def earliest_place(self, store: Instruction) -> Instruction:
        """The first instruction that the back end may move the store ahead of."""
        return self._positions[store][0].instructions[0]

    def settled_place(self, slot: Slot, place: Instruction) -> Instruction | None:
        """The first instruction, from this one on, at which the slot's stores are surely done.

        None if it may be overwritten by then.
        """
        region, position = self._positions[place]
        if slot not in region.last_overwrites:
            return place
        if region.last_overwrites[slot] >= position:
            return None
        end = region.instructions[-1]
        return self.settled_place(slot, end.next) if _is_fence(end) and end.next else end

    def _find_regions(self) -> Iterator[tuple[Instruction, tuple[_Region, int]]]:
        for block in self._flow.order:
            region, first = _Region(), block.terminator if is_dispatch(block) else first_non_phi(block)
            for instruction in dropwhile(partial(is_not, first), block):
                yield instruction, (region, len(region.instructions))
                if slot := self.overwrites.get(instruction):
                    region.last_overwrites[slot] = len(region.instructions)
                region.instructions.append(instruction)
                is_call = isinstance(instruction, Call) and not instruction.callee.startswith("@llvm.")
                if is_call or _is_fence(instruction):
                    region = _Region()

    def stays_in_memory(self, slot: Slot, record: Instruction) -> bool:
        """Whether all that the slot holds at this debug record will really have been stored.

        LLVM forwards stores at constant addresses to their loads and then removes them, unless a fence or a
        load with a run-time index follows.
        """
        return slot not in self._with_fixed_writes or slot in self._needed_at[record]

    def _find_needed(self) -> None:
        """A backward data-flow problem: the slots that a fence or an indexed load may yet read."""
        at_end: dict[Block, frozenset[Slot]] = dict.fromkeys(self._flow.order, frozenset())
        pending = dict.fromkeys(self._flow.order)
        while pending:
            block, _ = pending.popitem()
            at_start = self._walk_back(block, at_end[block])
            for predecessor in self._flow.predecessors(block):
                if not at_start <= at_end[predecessor]:
                    at_end[predecessor] |= at_start
                    pending[predecessor] = None

    def _walk_back(self, block: Block, needed: frozenset[Slot]) -> frozenset[Slot]:
        for instruction in reversed(list(block)):
            if isinstance(instruction, DebugRecord):
                self._needed_at[instruction] = needed
            elif _is_fence(instruction):
                needed |= self._with_fixed_writes
            elif instruction in self._indexed_reads:
                needed |= {self._indexed_reads[instruction]}
            elif instruction in self._fixed_writes:
                needed -= {self._fixed_writes[instruction]}
        return needed


def _is_fence(instruction: Instruction) -> bool:
    return instruction.template.startswith("fence ")


def _accesses(pointer: Value) -> Iterator[tuple[Instruction, bool]]:
    """What reads or writes through the pointer, and whether its address has a run-time index."""
    pending = [(pointer, False)]
    seen: set[Instruction] = set()
    while pending:
        pointer, is_indexed = pending.pop()
        for user in pointer.users.keys() - seen:
            seen.add(user)
            if user.type.is_pointer:
                indices = user.operands[1:] if user.template.startswith("getelementptr") else []
                pending.append((user, is_indexed or not all(isinstance(each, Constant) for each in indices)))
            else:
                yield user, is_indexed
