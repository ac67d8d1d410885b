"""A structured program that can both print itself as IR and run itself as the reference."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from .elements import Element
from .memory import Address, Buffer, Memory
from .semantics import require


@dataclass(eq=False)
class Value:
    name: str  # or a constant's literal
    element: Element
    lanes: int | None = None  # None for a scalar
    constant: np.ndarray | None = None

    @property
    def type(self):
        return f"<{self.lanes} x {self.element}>" if self.lanes else str(self.element)

    @property
    def suffix(self):
        return f"v{self.lanes}{self.element.suffix}" if self.lanes else self.element.suffix

    def __str__(self):
        return f"{self.type} {self.name}"


@dataclass(eq=False)
class Pointer(Value):
    room: int = 0  # elements that can be reached from it
    align: int = 1
    address: Address | None = None  # when it is the same in every iteration

    type = "ptr"


class Machine:
    """The state of a reference run. A poison value is None."""

    def __init__(self, program, changes):
        self.memory = Memory(program.buffers, changes)
        self.has_specials = bool(changes)
        self.values = program.arguments | program.locals
        self.exact = program.exact
        self.bounds = {}

    def __getitem__(self, value):
        return self.values[value] if value.constant is None else value.constant

    def run(self, block):
        for node in block:
            node.run(self)

    def take_edge(self, phis, edge):
        taken = [(phi.result, self[phi.operands[edge]], self.bound(phi.operands[edge])) for phi in phis]
        for result, data, bound in taken:
            self.values[result], self.bounds[result] = data, bound

    def bound(self, value):
        """A limit on the value's magnitude, and on all that led to it, in any order of evaluation."""
        data = self[value]
        if not self.exact or data is None or not value.element.is_float:
            return 1
        if isinstance(data, Address):
            return self.bounds.get(data.buffer, 1)
        return max(self.bounds.get(value, 1), float(abs(self.ordinary(data)).max(initial=0)))

    def ordinary(self, data):
        """Without the infinities and NaNs of a rerun, which come out the same with contraction or without."""
        return data[np.isfinite(data)] if self.has_specials else data

    def require_exact(self, step):
        """Fast-math flags leave one right answer only while no order of evaluation rounds."""
        bound = step.growth(*map(self.bound, step.operands))
        if step.result is None:
            written = [self[value].buffer for value in step.operands if isinstance(value, Pointer)]
            self.bounds.update(dict.fromkeys(written, bound))
        elif step.result.element.is_float and isinstance(data := self[step.result], np.ndarray):
            self.bounds[step.result] = bound
            require(self.bound(step.result) <= step.result.element.largest_exact, "may round")
            require(self.ordinary(data) % 1 == 0, "not an integer")


class Writer:
    def __init__(self, attributes):
        self.attributes = attributes
        self.functions = []
        self.metadata = []
        self.lines = []
        self.label = None
        self.exits = {}  # a loop's number: the edges that leave it, as (number, label)

    def begin(self, label):
        self.lines.append(f"{label}:")
        self.label = label

    def line(self, text):
        self.lines.append(f"  {text}")

    def block(self, block):
        for node in block:
            node.write(self)

    def function(self, signature, body, result=None):
        outer = self.lines, self.label
        self.lines = [f"define {signature} {self.attributes} {{"]
        self.begin("entry0")
        self.block(body)
        self.line(f"ret {result or 'void'}")
        self.functions.append("\n".join([*self.lines, "}\n"]))
        self.lines, self.label = outer


@dataclass(eq=False)
class Step:
    """One instruction. `meaning` maps the memory and the operands' data to the result's."""

    result: Value | None
    text: str
    operands: tuple[Value, ...]
    meaning: Callable
    growth: Callable = lambda *bounds: max(bounds, default=1)

    blocks = ()

    def run(self, machine):
        data = self.meaning(machine.memory, *(machine[operand] for operand in self.operands))
        if self.result:
            machine.values[self.result] = data
        if machine.exact:
            machine.require_exact(self)

    def write(self, out):
        out.line(f"{self.result.name} = {self.text}" if self.result else self.text)


@dataclass(eq=False)
class Phi:
    result: Value
    operands: list[Value]  # entry and back edge, or the two arms

    blocks = ()

    def text(self, edges):
        incoming = ", ".join(f"[ {self.operands[edge].name}, %{label} ]" for edge, label in edges)
        return f"  {self.result.name} = phi {self.result.type} {incoming}"


@dataclass(eq=False)
class Loop:
    """`head`, then leave if `result` has reached the count, then `tail` and round again.

    An empty head makes a while loop, and an empty tail a rotated one.
    """

    result: Value  # the counter
    operands: tuple[Value]  # how often the back edge is taken
    blocks: tuple[list, list, list] = field(default_factory=lambda: ([], [], []))  # phis, head, tail

    def run(self, machine):
        phis, head, tail = self.blocks
        count = int(machine[self.operands[0]][0])
        for index in range(count + 1):
            machine.take_edge(phis, min(index, 1))
            machine.values[self.result] = self.result.element.convert([index])
            machine.run(head)
            if index < count:
                machine.run(tail)

    def write(self, out):
        phis, head, tail = self.blocks
        index, entry = self.result.name, out.label
        n = index.removeprefix("%v")
        out.line(f"br label %loop{n}")
        out.begin(f"loop{n}")
        top = len(out.lines)
        out.block(head)
        out.line(f"%next{n} = add nuw nsw i64 {index}, 1")
        out.line(f"%more{n} = icmp ne i64 {index}, {self.operands[0].name}")
        out.line(f"br i1 %more{n}, label %{'tail' if tail else 'loop'}{n}, label %exit{n}")
        if tail:
            out.begin(f"tail{n}")
            out.block(tail)
            out.line(f"br label %loop{n}")
        counter = f"  {index} = phi i64 [ 0, %{entry} ], [ %next{n}, %{out.label} ]"
        out.lines[top:top] = [counter, *(phi.text([(0, entry), (1, out.label)]) for phi in phis)]
        out.begin(f"exit{n}")


@dataclass(eq=False)
class Call:
    """A block written as a function of its own: what it uses from outside, it takes by value."""

    number: int
    result: Value | None = None
    operands: tuple[Value, ...] = ()  # what the function returns
    blocks: tuple[list] = field(default_factory=lambda: ([],))

    def run(self, machine):
        machine.run(self.blocks[0])
        if self.result:
            machine.take_edge([self], 0)

    def write(self, out):
        nodes = list(walk([self]))
        inside = {node.result for node in nodes}
        used = dict.fromkeys(value for node in nodes for value in node.operands)
        parameters = ", ".join(str(value) for value in used if value not in inside and value.name[0] == "%")
        signature = f"{self.result.type if self.result else 'void'} @helper{self.number}({parameters})"
        out.function(f"{signature} noinline", self.blocks[0], *self.operands)
        out.line(f"{self.result.name} = call {signature}" if self.result else f"call {signature}")


def walk(block):
    for node in block:
        yield node
        for inner in node.blocks:
            yield from walk(inner)


def _number_values(function):
    """Drop the names, as a release build of clang does."""
    header, _, body = function.partition("\n")
    defined = re.findall(r"%([a-z]+\d+)", header) + re.findall(
        r"^(?:  %)?([a-z]+\d+)(?::| =)", body, re.MULTILINE
    )
    numbers = {name: str(number) for number, name in enumerate(defined)}
    return re.sub(r"(?:^|(?<=%))[a-z]+\d+", lambda name: numbers[name[0]], function, flags=re.MULTILINE)


@dataclass
class Program:
    """The function `@kernel`, with the data and the arguments of its call."""

    exact: bool = False  # all floating-point data are small integers, so flags may allow any order
    signed_zeros: bool = True  # false where reassociating a chain may change the sign of a zero
    numbered: bool = False
    buffers: list[Buffer] = field(default_factory=list)
    arguments: dict = field(default_factory=dict)  # parameter: its Address or its data
    locals: dict = field(default_factory=dict)  # alloca or global: its Address
    body: list = field(default_factory=list)
    reruns: list = field(default_factory=list)  # more calls: (description, {buffer: its other data})

    def text(self, attributes=""):
        out = Writer(attributes)
        allocas, globals_ = [], []
        for pointer in self.locals:
            array = f"[{pointer.room} x {pointer.element}]"
            if pointer.name[0] == "%":
                allocas.append(Step(pointer, f"alloca {array}, align {pointer.align}", (), None))
            else:
                globals_.append(self._global(pointer, array))
        out.function(f"void @kernel({', '.join(map(self._parameter, self.arguments))})", allocas + self.body)
        functions = map(_number_values if self.numbered else str, out.functions)
        return "\n".join([*globals_, *functions, *out.metadata])

    @staticmethod
    def _global(pointer, array):
        buffer, element, contents = pointer.address.buffer, pointer.element, "zeroinitializer"
        if any(element.encode(buffer.data)):
            contents = f"[{', '.join(f'{element} {element.literal(number)}' for number in buffer.data)}]"
        kind = "constant" if buffer.is_constant else "global"
        return f"{pointer.name} = internal {kind} {array} {contents}, align 64\n"

    @staticmethod
    def _parameter(value):
        exclusive = isinstance(value, Pointer) and value.address.buffer.exclusive
        return f"ptr noalias {value.name}" if exclusive else str(value)

    def describe_call(self):
        def describe(data):
            if not isinstance(data, Address):
                return int(data[0])
            return f"&buffer{self.buffers.index(data.buffer)}[{data.offset} of {len(data.buffer.data)}]"

        return f"kernel({', '.join(str(describe(data)) for data in self.arguments.values())})"

    def run(self, changes=None):
        """The memory that the call must leave. Raises UnspecifiedError if more than one is right."""
        machine = Machine(self, changes)
        with np.errstate(all="ignore"):
            machine.run(self.body)
        return machine.memory
