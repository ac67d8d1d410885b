"""What a loop consists of, how its counters advance, and what the user has asked of it."""

import re
from typing import NamedTuple

from matrixopt.analysis.flow import Flow, Loop
from matrixopt.ir.constants import signed_value
from matrixopt.ir.module import Module
from matrixopt.ir.ops import Address, Elementwise, Flags, Phi
from matrixopt.ir.values import Block, Instruction, Value

_NO_WRAP = frozenset({"nsw", "nuw"})


class Induction(NamedTuple):
    """A phi that grows by the same constant on every trip: in bytes, if it is a pointer."""

    step: int
    no_wrap: Flags


class Hints(NamedTuple):
    """From `#pragma clang loop` and `#pragma omp simd`."""

    vectorize: bool | None = None
    width: int | None = None


def blocks_of(flow: Flow) -> dict[Loop, list[Block]]:
    """Each loop's blocks, those of its inner loops too, in an order where only back edges run backward."""
    blocks: dict[Loop, list[Block]] = {}
    for block in flow.order:
        loop = flow.loop_of.get(block)
        while loop is not None:
            blocks.setdefault(loop, []).append(block)
            loop = loop.parent
    return blocks


def entry_of(flow: Flow, loop: Loop) -> Block | None:
    """The block that leads into the loop, if there is only one."""
    entries = {each for each in flow.predecessors(loop.header) if each not in loop.latches}
    return entries.pop() if len(entries) == 1 else None


def induction(phi: Phi, latch: Block) -> Induction | None:
    value, step, no_wrap = phi.value_from(latch), 0, _NO_WRAP
    while value is not phi:
        if isinstance(value, Address) and value.offset is not None:
            step += value.offset
        elif isinstance(value, Elementwise) and value.opcode == "add" and signed_value(value.operands[1]):
            step += signed_value(value.operands[1]) or 0
            no_wrap &= value.flags
        else:
            return None
        value = value.operands[0]
    return Induction(step, no_wrap)


def used_outside(blocks: list[Block]) -> dict[Value, list[Instruction]]:
    """The values that these blocks make for others, with their users there."""
    inside = set(blocks)
    users = {
        each: [user for user in each.users if user.block not in inside] for block in blocks for each in block
    }
    return {value: outside for value, outside in users.items() if outside}


def hints(module: Module, latch: Block) -> Hints:
    properties = module.loop_properties(latch.terminator.metadata.get("llvm.loop"))
    text = " ".join(properties)
    width = re.search(r'vectorize\.width", i32 (\d+)', text)
    is_refused = re.search(r'vectorize\.(enable", i1 false|disable)|isvectorized|disable_nonforced', text)
    if is_refused or (width and width[1] == "1"):
        return Hints(vectorize=False)
    return Hints(True if "vectorize.enable" in text or width else None, int(width[1]) if width else None)
