"""Values, instructions and blocks. Use lists change only through the methods here."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from matrixopt import syntax
from matrixopt.ir.types import LABEL, Type, vector_of

HOLE = "\0"  # where an operand goes in an instruction's template


class Value:
    def __init__(self, type: Type, name: str | None = None) -> None:
        self.type = type
        self.name = name  # without its sigil; None if LLVM numbers it
        self.users: dict[Instruction, int] = {}  # how many times each uses it, oldest first
        self.replacement: Value | None = None  # for debug records only, which are not users

    @property
    def only_user(self) -> "Instruction | None":
        """The instruction that uses this value, if nothing else does and it does so once."""
        if len(self.users) != 1:
            return None
        [(user, count)] = self.users.items()
        return user if count == 1 else None

    def replace_with(self, new: "Value") -> None:
        for user in list(self.users):
            user.replace_operand(self, new)
        self.redirect_debug_records(new)

    def redirect_debug_records(self, new: "Value") -> None:
        """Those that name this value will name the new one, once this one is in no block."""
        self.replacement = new


class Argument(Value):
    def __init__(self, type: Type, name: str | None, attributes: Sequence[str]) -> None:
        super().__init__(type, name)
        self.attributes = attributes


class Constant(Value):
    """A literal, a global or a constant expression, kept as text."""

    def __init__(self, type: Type, text: str) -> None:
        super().__init__(type)
        self.text = text

    @staticmethod
    def vector(element: Type, texts: Iterable[str]) -> "Constant":
        lanes = [f"{element} {text}" for text in texts]
        return Constant(vector_of(len(lanes), element), f"<{', '.join(lanes)}>")

    @property
    def is_undefined(self) -> bool:
        return self.text in ("poison", "undef")

    @cached_property
    def uniform(self) -> str | None:
        """The text of the element, if every lane of this vector holds the same."""
        if self.text.startswith("splat ("):
            return syntax.split_operand(self.text[len("splat (") : -1])[1]
        return self.text if self.is_undefined or self.text == "zeroinitializer" else None

    @cached_property
    def elements(self) -> Sequence[str] | None:
        """The text of each lane of this vector, unless it is a constant expression."""
        if self.uniform is not None:
            return [self.uniform] * self.type.lanes
        if self.text.startswith("<"):
            return [lane.partition(" ")[2] for lane in syntax.split(self.text[1:-1])]
        return None


def identity(value: Value) -> object:
    """A key that is equal for equal values: constants are not interned."""
    return (value.type, value.text) if isinstance(value, Constant) else value


class Instruction(Value):
    """Any instruction: its text, with a hole for each operand. It counts as a user while in a block."""

    def __init__(
        self, opcode: str, type: Type, template: str, operands: Iterable[Value], name: str | None = None
    ) -> None:
        super().__init__(type, name)
        self.opcode = opcode
        self.template = template
        self.operands = list(operands)
        self.metadata: dict[str, str] = {}
        self.parent: Block | None = None
        self.previous: Instruction | None = None
        self.next: Instruction | None = None

    @property
    def block(self) -> "Block":
        assert self.parent is not None
        return self.parent

    def set_operand(self, index: int, new: Value) -> None:
        self._count_use(self.operands[index], -1)
        self.operands[index] = new
        self._count_use(new, 1)

    def add_operand(self, new: Value) -> None:
        self.operands.append(new)
        self._count_use(new, 1)

    def replace_operand(self, old: Value, new: Value) -> None:
        for index, operand in enumerate(self.operands):
            if operand is old:
                self.set_operand(index, new)

    def erase(self) -> None:
        """Take it out of its block. It may be inserted again."""
        self.block.link(self.previous, self.next)
        self.release()

    def release(self) -> None:
        """Give up its uses and its block, which must already have dropped it."""
        for operand in self.operands:
            self._count_use(operand, -1)
        self.parent = None

    def _count_use(self, operand: Value, change: int) -> None:
        if self.parent is None or isinstance(operand, Constant):
            return
        operand.users[self] = operand.users.get(self, 0) + change
        if not operand.users[self]:
            del operand.users[self]


class DebugRecord(Instruction):
    """`#dbg_value` and its kin. Never a user, so that debug info cannot change the code."""

    def _count_use(self, operand: Value, change: int) -> None:
        pass


class Block(Value):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(LABEL, name)
        self.first: Instruction | None = None
        self.last: Instruction | None = None

    def __iter__(self) -> Iterator[Instruction]:
        """A snapshot, so that the caller may insert and erase."""
        instructions, current = [], self.first
        while current is not None:
            instructions.append(current)
            current = current.next
        return iter(instructions)

    @property
    def terminator(self) -> Instruction:
        assert self.last is not None
        return self.last

    @property
    def successors(self) -> list["Block"]:
        return list(dict.fromkeys(op for op in self.terminator.operands if isinstance(op, Block)))

    @property
    def predecessors(self) -> list["Block"]:
        return [user.block for user in self.users if user.opcode != "phi"]

    def insert(self, instruction: Instruction, before: Instruction | None = None) -> None:
        """Put it ahead of `before`, or at the end."""
        self.link(before.previous if before else self.last, instruction)
        self.link(instruction, before)
        instruction.parent = self
        for operand in instruction.operands:
            instruction._count_use(operand, 1)

    def link(self, earlier: Instruction | None, later: Instruction | None) -> None:
        if earlier is None:
            self.first = later
        else:
            earlier.next = later
        if later is None:
            self.last = earlier
        else:
            later.previous = earlier
