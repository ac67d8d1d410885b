"""The driver for rewrite rules: it owns inserting, replacing, erasing and revisiting."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from matrixopt.ir.function import Function, with_suffix
from matrixopt.ir.ops import Elementwise, Insert, Load, Multiply, Rearrangement, Shuffle, Transpose
from matrixopt.ir.values import Instruction, Value

AnyInstruction = TypeVar("AnyInstruction", bound=Instruction)


class Site:
    """The place of the instruction being rewritten. New instructions go just before it."""

    def __init__(self, instruction: Instruction) -> None:
        self.instruction = instruction
        self.added: list[Instruction] = []

    def add(self, new: AnyInstruction) -> AnyInstruction:
        if "dbg" in self.instruction.metadata:
            new.metadata["dbg"] = self.instruction.metadata["dbg"]
        self.instruction.block.insert(new, self.instruction)
        self.added.append(new)
        return new


Rule = Callable[[Site, Instruction], Value | None]


def rewrite(function: Function, rules: Sequence[Rule]) -> None:
    """Apply rules until none matches. A rule gives the replacement, or `None` having added nothing."""
    pending = list(function.instructions())[::-1]
    while pending:
        instruction = pending.pop()
        if instruction.parent is None:
            continue
        site = Site(instruction)
        for rule in rules:
            if (replacement := rule(site, instruction)) is not None:
                pending += (*instruction.users, *reversed(site.added))
                instruction.replace_with(replacement)
                erase_unused([instruction])
                break


def erase_unused(values: Iterable[Value]) -> None:
    """Erase those that are vector work with no user and no effect, and then what only they used."""
    pending = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, Instruction) and value.parent and not value.users and is_removable(value):
            value.erase()
            pending += value.operands


def is_removable(instruction: Instruction) -> bool:
    if isinstance(instruction, Load):
        return instruction.type.lanes > 0 and not instruction.volatile
    if isinstance(instruction, Elementwise):
        return instruction.type.lanes > 0 and not instruction.operation.constraints
    return isinstance(instruction, Multiply | Transpose | Rearrangement | Insert | Shuffle)


def named_after(value: Value, suffix: str) -> str | None:
    return value.name and with_suffix(value.name, suffix)
