"""Writing the text of one IR function."""

import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

DType = np.dtype[Any]
FLOAT_BITS = {"float": 32, "double": 64}


class Value(NamedTuple):
    text: str
    element: str
    lanes: int = 0  # none, for a scalar

    @property
    def type(self) -> str:
        return type_name(self.element, self.lanes)

    @property
    def is_float(self) -> bool:
        return self.element in FLOAT_BITS

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def type_name(element: str, lanes: int) -> str:
    return f"<{lanes} x {element}>" if lanes else element


def element_of(dtype: DType) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"


def bits_of(element: str) -> int:
    return FLOAT_BITS.get(element) or int(element[1:])


def literal(element: str, number: Any) -> Value:
    if element not in FLOAT_BITS:
        return Value(str(int(number)), element)
    rounded = float(np.float32(number) if element == "float" else number)
    return Value(f"0x{struct.pack('>d', rounded).hex().upper()}", element)


def index(number: int) -> Value:
    return literal("i64", number)


def constant_vector(element: str, numbers: Sequence[Any]) -> Value:
    """`None` leaves a lane undefined."""
    lanes = (f"{element} poison" if each is None else literal(element, each) for each in numbers)
    return Value(f"<{listed(lanes)}>", element, len(numbers))


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))


class Code:
    """A scalar operand of a vector operation stands for a splat, and a Python number for a constant."""

    def __init__(self, definitions: dict[str, str]) -> None:
        """`definitions` has the module's other functions and declarations, by name."""
        self.definitions = definitions
        self.block = "entry"
        self._locals: list[str] = []
        self._lines: list[str] = []
        self._numbers = count()

    def function(self, header: str) -> str:
        return "\n".join([f"define {header} {{", "entry:", *self._locals, *self._lines, "}"])

    def name(self, stem: str) -> str:
        return f"{stem}{next(self._numbers)}"

    def do(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}")

    def add(self, element: str, lanes: int, instruction: str) -> Value:
        name = self.name("%v")
        self.do(f"{name} = {instruction}")
        return Value(name, element, lanes)

    def start(self, block: str) -> None:
        self.block = block
        self._lines.append(f"{block}:")

    def local(self, element: str, length: int) -> Value:
        name = self.name("%local")
        self._locals.append(f"  {name} = alloca [{length} x {element}], align 64")
        return Value(name, "ptr")

    def address(self, pointer: Value, element: str, offset: Value) -> Value:
        return self.add("ptr", 0, f"getelementptr inbounds {element}, {pointer}, {offset}")

    def load(self, pointer: Value, element: str, lanes: int = 0) -> Value:
        return self.add(element, lanes, f"load {type_name(element, lanes)}, {pointer}, {_alignment(element)}")

    def store(self, value: Value, pointer: Value) -> None:
        self.do(f"store {value}, {pointer}, {_alignment(value.element)}")

    def call(self, element: str, lanes: int, callee: str, *arguments: object, flags: str = "") -> Value:
        return self.add(
            element, lanes, f"call {flags}{type_name(element, lanes)} @{callee}({listed(arguments)})"
        )

    def alike(self, *operands: Value | float) -> list[Value]:
        """With as many lanes as the widest. Numbers take the type of the last value."""
        values = [each for each in operands if isinstance(each, Value)]
        element, lanes = values[-1].element, max(each.lanes for each in values)
        typed = (each if isinstance(each, Value) else literal(element, each) for each in operands)
        return [self.splat(each, lanes) for each in typed]

    def binary(self, opcode: str, left: Value | float, right: Value | float) -> Value:
        a, b = self.alike(left, right)
        return self.add(a.element, a.lanes, f"{opcode} {a}, {b.text}")

    def compare(self, predicate: str, left: Value, right: Value | float) -> Value:
        a, b = self.alike(left, right)
        return self.add("i1", a.lanes, f"{'fcmp' if a.is_float else 'icmp'} {predicate} {a}, {b.text}")

    def select(self, condition: Value, if_true: Value | float, if_false: Value | float) -> Value:
        a, b = self.alike(if_true, if_false)
        a, b = self.splat(a, condition.lanes), self.splat(b, condition.lanes)
        return self.add(a.element, a.lanes, f"select {condition}, {a}, {b}")

    def unary(self, opcode: str, value: Value) -> Value:
        return self.add(value.element, value.lanes, f"{opcode} {value}")

    def intrinsic(self, name: str, *operands: Value | float) -> Value:
        values = self.alike(*operands)
        return self.call(values[0].element, values[0].lanes, f"llvm.{name}", *values)

    def cast(self, opcode: str, value: Value, element: str) -> Value:
        if value.element == element:
            return value
        return self.add(element, value.lanes, f"{opcode} {value} to {type_name(element, value.lanes)}")

    def extract(self, value: Value, lane: int) -> Value:
        return self.add(value.element, 0, f"extractelement {value}, i64 {lane}") if value.lanes else value

    def insert(self, vector: Value, scalar: Value, lane: int) -> Value:
        return self.add(vector.element, vector.lanes, f"insertelement {vector}, {scalar}, i64 {lane}")

    def shuffle(self, first: Value, second: Value | None, mask: Sequence[int | None]) -> Value:
        if list(mask) == list(range(first.lanes)):
            return first
        operands = first, second or first._replace(text="poison"), constant_vector("i32", mask)
        return self.add(first.element, len(mask), f"shufflevector {listed(operands)}")

    def splat(self, value: Value, lanes: int) -> Value:
        if value.lanes or not lanes:
            return value
        if not value.text.startswith("%"):
            return Value(f"splat ({value})", value.element, lanes)
        first = self.insert(Value("poison", value.element, lanes), value, 0)
        return self.shuffle(first, None, [0] * lanes)

    def loop(
        self,
        counts: tuple[Value, Value, int],
        starts: Sequence[Value],
        body: Callable[..., Sequence[Value]],
    ) -> Sequence[Value]:
        """Run `body(counter, *carried)` at least once. `counts` are the counter's start, end and step."""
        (first, end, step), before, header = counts, self.block, self.name("loop")
        self.do(f"br label %{header}")
        self.start(header)
        position = len(self._lines)
        phis = [each._replace(text=self.name("%v")) for each in (first, *starts)]
        results = body(*phis)
        following = self.binary("add nsw", phis[0], step)
        self._lines[position:position] = (
            f"  {phi.text} = phi {phi.type} [ {start.text}, %{before} ], [ {later.text}, %{self.block} ]"
            for phi, start, later in zip(phis, (first, *starts), (following, *results), strict=True)
        )
        self.do(f"br {self.compare('eq', following, end)}, label %{header}.done, label %{header}")
        self.start(f"{header}.done")
        return results


def _alignment(element: str) -> str:
    return f"align {8 if element == 'ptr' else max(1, bits_of(element) // 8)}"
