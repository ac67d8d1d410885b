"""A function's blocks, edits to the edges between them, and its printed form."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from matrixopt.errors import MatrixOptError
from matrixopt.ir.ops import Phi, branch, phis
from matrixopt.ir.types import VOID
from matrixopt.ir.values import HOLE, Argument, Block, Constant, Instruction, Value
from matrixopt.syntax import unescape

if TYPE_CHECKING:
    from matrixopt.ir.module import Definition

_LONGEST_QUOTE = 400  # characters of an instruction, in an error


class Function:
    def __init__(self, definition: "Definition", arguments: list[Argument], blocks: list[Block]) -> None:
        self.definition = definition
        self.module = definition.module
        self.name = definition.name
        self.arguments = arguments
        self.blocks = blocks
        self.labels: dict[str, Block] = {}  # as they were read: `blockaddress` may name them

    @property
    def plain_name(self) -> str:
        """Without quotes or escapes."""
        return unescape(self.name.strip('"'))

    def instructions(self) -> Iterator[Instruction]:
        for block in list(self.blocks):
            yield from block

    @property
    def has_funclets(self) -> bool:
        """It handles exceptions as MSVC and WebAssembly do."""
        return any(each.opcode in ("catchpad", "cleanuppad") for each in self.instructions())

    def split_edge(self, source: Block, target: Block) -> Block:
        """A new block that every edge from `source` to `target` goes through."""
        middle = Block("edge")
        jump = branch(target)
        terminator = source.terminator
        if "dbg" in terminator.metadata:
            jump.metadata["dbg"] = terminator.metadata["dbg"]
        middle.insert(jump)
        terminator.replace_operand(target, middle)
        for phi in list(phis(target)):
            if source.users[phi] == 1:
                phi.set_operand(phi.operands.index(source), middle)
                continue
            kept = [(value, block) for value, block in phi.incoming if block is not source]
            value = next(value for value, block in phi.incoming if block is source)
            phi.set_incoming([*kept, (value, middle)])
        self.blocks.append(middle)
        return middle

    def join_to_predecessor(self, block: Block) -> None:
        """If each leads only to or from the other. Only work in one block is fused."""
        predecessor, *others = block.predecessors
        if others or predecessor.terminator.operands != [block] or predecessor.terminator.opcode != "br":
            return
        for phi in list(phis(block)):
            phi.replace_with(phi.operands[0])
            phi.erase()
        predecessor.terminator.erase()
        for instruction in block:
            instruction.erase()
            predecessor.insert(instruction)
        block.replace_with(predecessor)
        self.blocks.remove(block)

    def error(self, instruction: Instruction, message: str) -> MatrixOptError:
        """An error at the instruction's source location if it has one, and quoting it."""
        [(_, text)] = self.describe([instruction])
        node = instruction.metadata.get("dbg")
        while call := self.module.metadata_fields(node).get("inlinedAt"):
            node = call
        location = self.module.source_location(node)
        place = f"{location}: " if location else ""
        return MatrixOptError(f"{place}in function @{self.name}: {message}\n  {text[:_LONGEST_QUOTE]}")

    def describe(self, instructions: Iterable[Instruction]) -> Iterator[tuple[Instruction, str]]:
        """Each with its text, less the metadata."""
        spellings = self.spellings()
        for instruction in instructions:
            yield instruction, re.sub(r", !\S+ !\S+", "", _print_instruction(instruction, spellings))

    def spellings(self) -> dict[Value, str]:
        """Each value as an operand. As in LLVM, a clashing name takes the next value of one counter."""
        values: list[Value] = list(self.arguments)
        for block in self.blocks:
            values.append(block)
            values.extend(instruction for instruction in block if instruction.type is not VOID)
        names = {value.name for value in values}
        spellings: dict[Value, str] = {}
        taken: set[str] = set()
        number = suffix = 0
        for value in values:
            name = value.name
            if name is None:
                name, number = str(number), number + 1
            elif name in taken:
                stem = name
                while name in taken or name in names:
                    suffix += 1
                    name = with_suffix(stem, str(suffix))
            taken.add(name)
            spellings[value] = f"%{name}"
        return spellings

    def __str__(self) -> str:
        spellings = self.spellings()
        lines = [self.definition.header]
        for block in self.blocks:
            if block is not self.blocks[0]:
                lines.append(f"\n{spellings[block][1:]}:")
            elif block.name is not None:
                lines.append(f"{spellings[block][1:]}:")
            lines.extend(f"  {_print_instruction(instruction, spellings)}" for instruction in block)
        return "\n".join([*lines, "}\n"])


def with_suffix(name: str, suffix: str) -> str:
    return f'{name[:-1]}{suffix}"' if name.endswith('"') else name + suffix


def first_non_phi(block: Block) -> Instruction:
    """The first place in the block where other code may go."""
    current = block.first
    while current is not None and (isinstance(current, Phi) or current.opcode.endswith("pad")):
        current = current.next
    assert current is not None
    return current


def is_dispatch(block: Block) -> bool:
    """It holds phis and a `catchswitch`. Nothing else may go in it, or on its edges."""
    return block.terminator.opcode == "catchswitch"


def meets_dispatch(phi: Phi) -> bool:
    return is_dispatch(phi.block) or any(is_dispatch(source) for _, source in phi.incoming)


def _print_instruction(instruction: Instruction, spellings: dict[Value, str]) -> str:
    first, *rest = instruction.template.split(HOLE)
    parts = [f"{spellings[instruction]} = " if instruction in spellings else "", first]
    for operand, text in zip(instruction.operands, rest, strict=True):
        parts += (spellings.get(operand) or _print_operand(operand, instruction, spellings), text)
    parts += (f", !{kind} {node}" for kind, node in instruction.metadata.items())
    return "".join(parts)


def _print_operand(operand: Value, user: Instruction, spellings: dict[Value, str]) -> str:
    if isinstance(operand, Constant):
        return operand.text
    assert user.opcode.startswith("#dbg"), f"`{user.opcode}` uses a value that is in no block"
    while operand not in spellings and operand.replacement is not None:
        operand = operand.replacement
    return operand.text if isinstance(operand, Constant) else spellings.get(operand, "poison")
