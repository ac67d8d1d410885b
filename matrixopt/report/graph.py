"""A function's matrix expressions and their homes, noted down before lowering takes them apart."""

from dataclasses import dataclass, field
from enum import Enum

from matrixopt.analysis.shapes import matrix_type, operand_shapes
from matrixopt.ir.constants import float_value, signed_value
from matrixopt.ir.function import Function
from matrixopt.ir.module import SourceLocation
from matrixopt.ir.ops import Access, Store
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Constant, Instruction, Value
from matrixopt.lower.function import Outcome
from matrixopt.lower.plan.copies import Copy
from matrixopt.lower.plan.homes import Homes
from matrixopt.lower.plan.shuffles import splat_scalar
from matrixopt.policy import Policy
from matrixopt.source.names import SourceMap
from matrixopt.syntax import unescape


class Home(Enum):
    REGISTERS = "registers"
    TEMPORARY = "temporary"
    IN_PLACE = "read in place"
    FUSED = "fused"
    DESTINATION = "destination"
    OUTSIDE = "flat vector"
    SCALAR = "scalar"


@dataclass(eq=False)
class Node:
    name: str  # for an access, that of the memory
    shape: Shape  # as the user would write it
    element: Type
    home: Home
    instruction: Instruction | None = None  # None for what comes from outside the matrix code
    location: SourceLocation | None = None
    position: int = 0  # among the operations, in an order where only a loop runs backward
    inputs: list[tuple["Node", Shape]] = field(default_factory=list)  # with the shape that each is read with
    users: list["Node"] = field(default_factory=list)
    outcome: Outcome | None = None
    has_source_name: bool = False
    is_copied_load: bool = False  # it could not be read in place

    @property
    def opcode(self) -> str:
        return self.instruction.opcode.removeprefix("llvm.") if self.instruction else ""


class Graph:
    def __init__(self, function: Function, policy: Policy, homes: Homes) -> None:
        self.name = function.plain_name
        self.policy = policy
        self._source = SourceMap(function)
        self._homes = homes
        self._spellings = function.spellings()
        self._nodes: dict[Value, Node] = {}
        instructions = [each for block in homes.flow.order for each in block if each in homes.shapes]
        self.operations = [self._operation(each) for each in instructions if not isinstance(each, Copy)]
        for position, node in enumerate(self.operations):
            node.position = position
            self._connect(node)
        self._use_source_names()

    def record(self, outcomes: dict[Instruction, Outcome]) -> None:
        for node in self.operations:
            node.outcome = outcomes.get(node.instruction) if node.instruction else None

    def _operation(self, instruction: Instruction) -> Node:
        homes = self._homes
        if instruction in homes.deferred:
            home = Home.IN_PLACE if isinstance(instruction, Access) else Home.FUSED
        elif isinstance(instruction, Store):
            home = Home.DESTINATION
        else:
            home = Home.TEMPORARY if instruction in homes.in_memory else Home.REGISTERS
        name = self._memory_name(instruction) if isinstance(instruction, Access) else self._name(instruction)
        shape, element = self.policy.user_shape(homes.shapes[instruction]), matrix_type(instruction).element
        location = self._source.location(instruction)
        self._nodes[instruction] = Node(name, shape, element, home, instruction, location)
        self._nodes[instruction].is_copied_load = instruction in homes.copied_loads
        return self._nodes[instruction]

    def _connect(self, node: Node) -> None:
        assert node.instruction is not None
        pairs = list(operand_shapes(node.instruction, self._homes.shapes[node.instruction]))
        if node.opcode == "multiply" and self.policy.is_row_major:
            pairs[:2] = pairs[1::-1]
        for value, shape in pairs:
            while isinstance(value, Copy):
                value = value.source
            shape = self.policy.user_shape(shape)
            if value not in self._nodes:
                scalar = splat_scalar(value)
                home = Home.SCALAR if scalar else Home.OUTSIDE
                self._nodes[value] = Node(self._name(scalar or value), shape, value.type.element, home)
            node.inputs.append((self._nodes[value], shape))
            self._nodes[value].users.append(node)

    def _use_source_names(self) -> None:
        """Use the names in force at the end of each expression, so that a formula mixes no scopes."""
        ends: dict[Node, Node] = {}
        for node in reversed(self.operations):
            ends[node] = ends.get(node.users[0], node) if node.users else node
        for value, node in self._nodes.items():
            end = ends.get(node) or ends[node.users[0]]
            named = splat_scalar(value) if node.home is Home.SCALAR else value
            is_literal = isinstance(named, Constant) and node.home is Home.SCALAR
            if named and not is_literal and (name := self._source.name(named, end.instruction)):
                node.name, node.has_source_name = name, True

    def _memory_name(self, access: Access) -> str:
        base, offset = self._homes.aliasing.origin(access.pointer)
        return f"{self._name(base)}[{offset:+}]" if offset else self._name(base)

    def _name(self, value: Value) -> str:
        if not isinstance(value, Constant):
            return unescape(self._spellings[value])
        if value.text.startswith("@") or value.is_undefined:
            return unescape(value.text)
        if value.type.lanes or value.type.is_pointer:
            return "constant"
        if value.text == "zeroinitializer":
            return "0"
        literal = float_value(value) if value.type.is_float else signed_value(value)
        return "constant" if literal is None else f"{literal:g}"
