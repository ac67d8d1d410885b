"""Temporaries for the matrices that live in memory, allocated as registers would be.

Two values interfere if one is live where the other is made. A copy or an insertion shares its
operand's buffer, and so works in place, unless they interfere. Buffers that are never live together
then share a slot.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product

from matrixopt.analysis.shapes import Shapes, is_read_flat
from matrixopt.ir.ops import Call, Insert, Phi
from matrixopt.ir.values import Block, DebugRecord, Instruction, Value
from matrixopt.lower.emit.frame import Frame, Slot
from matrixopt.lower.plan.copies import Copy
from matrixopt.lower.plan.homes import Homes


@dataclass(eq=False)
class Buffer:
    members: list[Value]
    interferes: set["Buffer"] = field(default_factory=set)
    read_beside: set["Buffer"] = field(default_factory=set)  # may be the same buffer, but no mere overlap
    slot: Slot | None = None
    is_padded: bool = False
    spans_call: bool = False  # it is live across a call that may not return


def allocate_buffers(homes: Homes, frame: Frame) -> dict[Value, Buffer]:
    values = [each for block in homes.flow.order for each in block if each in homes.in_memory]
    buffers: dict[Value, Buffer] = {each: Buffer([each]) for each in values}
    for phi in values:
        if isinstance(phi, Phi):
            for copy in (each for each in phi.operands if each in buffers):
                _merge(buffers, phi, copy)
    _find_interference(homes, buffers)
    # The hottest updates choose first.
    for each in sorted(values, key=lambda each: (-homes.flow.depth(each.block), isinstance(each, Copy))):
        source = each.operands[0] if isinstance(each, Copy | Insert) else None
        if source in buffers and buffers[source] not in buffers[each].interferes:
            _merge(buffers, each, source)
    slots: list[Slot] = []
    for buffer in dict.fromkeys(buffers.values()):
        taken = {each.slot for each in buffer.interferes | buffer.read_beside}
        free = (slot for slot in slots if slot not in taken and slot.spans_call == buffer.spans_call)
        buffer.slot = next(free, None)
        if buffer.slot is None:
            slots.append(frame.new_slot(spans_call=buffer.spans_call))
            buffer.slot = slots[-1]
        buffer.is_padded = _may_pad(buffer, homes.shapes)
    return buffers


def _merge(buffers: dict[Value, Buffer], first: Value, second: Value) -> None:
    gone, kept = sorted(
        (buffers[first], buffers[second]), key=lambda each: len(each.members) + len(each.interferes)
    )
    if gone is kept:
        return
    kept.members += gone.members
    kept.spans_call |= gone.spans_call
    buffers.update(dict.fromkeys(gone.members, kept))
    for other in gone.interferes:
        other.interferes.discard(gone)
        _link(other, kept, may_share=False)
    for other in gone.read_beside:
        other.read_beside.discard(gone)
        _link(other, kept, may_share=True)


def _link(first: Buffer, second: Buffer, may_share: bool) -> None:
    if first is not second:
        (first.read_beside if may_share else first.interferes).add(second)
        (second.read_beside if may_share else second.interferes).add(first)


def _find_interference(homes: Homes, buffers: dict[Value, Buffer]) -> None:
    reads = {
        instruction: [
            (value, is_lane_for_lane)
            for value, is_lane_for_lane in homes.leaves(instruction)
            if value in buffers
        ]
        for block in homes.flow.order
        for instruction in block
        if instruction not in homes.deferred and not isinstance(instruction, DebugRecord)
    }
    live_out = _live_out(homes, reads)
    for block in homes.flow.order:
        live = live_out[block]
        for instruction in reversed(list(block)):
            if instruction in buffers:
                live.discard(instruction)
                own, twin = (
                    buffers[instruction],
                    instruction.source if isinstance(instruction, Copy) else None,
                )
                for value in live:
                    _link(own, buffers[value], may_share=value is twin)
                for value, is_lane_for_lane in reads[instruction]:
                    _link(own, buffers[value], may_share=is_lane_for_lane)
            if isinstance(instruction, Call) and instruction.may_not_return:
                for value in live:
                    buffers[value].spans_call = True
            if not isinstance(instruction, Phi):
                live.update(value for value, _ in reads.get(instruction, ()))
            if live and isinstance(instruction, Call) and instruction.returns_twice:
                for kept, other in product(live, buffers.values()):
                    _link(buffers[kept], other, may_share=False)


def _live_out(homes: Homes, reads: dict[Instruction, list[tuple[Value, bool]]]) -> dict[Block, set[Value]]:
    live_out: dict[Block, set[Value]] = defaultdict(set)
    pending: list[tuple[Value, Block]] = []
    for instruction, values in reads.items():
        if isinstance(instruction, Phi):
            read = {value for value, _ in values}
            pending += (pair for pair in instruction.incoming if pair[0] in read)
            continue
        for value, _ in values:
            if not _is_made_in(value, instruction.block):
                pending += ((value, block) for block in homes.flow.predecessors(instruction.block))
    while pending:
        value, block = pending.pop()
        if value not in live_out[block]:
            live_out[block].add(value)
            if not _is_made_in(value, block):
                pending += ((value, each) for each in homes.flow.predecessors(block))
    return live_out


def _is_made_in(value: Value, block: Block) -> bool:
    return isinstance(value, Instruction) and value.block is block


def _may_pad(buffer: Buffer, shapes: Shapes) -> bool:
    """Whether everything that touches it goes column by column, with one shape, and so fills the padding."""
    shape = shapes[buffer.members[0]]
    return all(shapes[each] == shape and not _needs_dense_layout(each, shapes) for each in buffer.members)


def _needs_dense_layout(value: Value, shapes: Shapes) -> bool:
    is_import = isinstance(value, Copy) and bool(value.source.users) and value.source not in shapes
    return is_import or isinstance(value, Insert) or is_read_flat(value, shapes)
