"""The parts of a debug record."""

import re
from typing import NamedTuple

from matrixopt.ir.module import Module
from matrixopt.ir.types import parse_type
from matrixopt.ir.values import HOLE, Constant, DebugRecord, Value
from matrixopt.syntax import split, split_operand

_EXPRESSION = re.compile(
    r"!DIExpression\((?:DW_OP_plus_uconst, (?P<offset>\d+)(?:, DW_OP_stack_value)?(?:, )?)?"
    r"(?:DW_OP_LLVM_fragment, (?P<start>\d+), (?P<size>\d+))?\)"
)
# The positions of a record's parts. Only `#dbg_assign` has the last three; the location always ends the list.
_VALUE, _VARIABLE, _VALUE_EXPRESSION, _ASSIGNMENT_ID, _ADDRESS, _ADDRESS_EXPRESSION = range(6)
_LOCATION = -1


class Fragment(NamedTuple):
    """Part of a variable, in bits."""

    start: int
    size: int


class Binding(NamedTuple):
    """A variable, or a fragment of one, and the value that gives it."""

    variable: str  # its metadata node
    location: str  # the node whose scope and inlined call it belongs to
    fragment: Fragment | None
    value: Value
    offset: int  # added to the value
    is_address: bool  # the value points to the variable


def bindings(record: DebugRecord) -> list[Binding]:
    """A `#dbg_assign` gives a value and an address. What needs more than an offset is left out."""
    if record.opcode.startswith("#dbg_label"):
        return []
    parts = _parts(record)
    variable, location = parts[_VARIABLE], parts[_LOCATION]
    described = _EXPRESSION.fullmatch(parts[_VALUE_EXPRESSION])
    if described is None:
        return []
    fragment = Fragment(int(described["start"]), int(described["size"])) if described["start"] else None
    found = []
    if value := _value(record, parts[_VALUE], 0):
        offset, is_address = int(described["offset"] or 0), record.opcode.startswith("#dbg_declare")
        found.append(Binding(variable, location, fragment, value, offset, is_address))
    if record.opcode.startswith("#dbg_assign"):
        added = _EXPRESSION.fullmatch(parts[_ADDRESS_EXPRESSION])
        if added and (address := _value(record, parts[_ADDRESS], -1)):
            offset = int(added["offset"] or 0)
            found.append(Binding(variable, location, fragment, address, offset, is_address=True))
    return found


def assignment_id(record: DebugRecord) -> str | None:
    """The node that ties a `#dbg_assign` to its stores."""
    return _parts(record)[_ASSIGNMENT_ID] if record.opcode.startswith("#dbg_assign") else None


def variable_instance(record: DebugRecord, module: Module) -> tuple[str, str | None]:
    """The variable, and the inlined call that it belongs to."""
    parts = _parts(record)
    return parts[_VARIABLE], module.metadata_fields(parts[_LOCATION]).get("inlinedAt")


def _parts(record: DebugRecord) -> list[str]:
    return split(record.template.partition("(")[2][:-1])


def _value(record: DebugRecord, text: str, position: int) -> Value | None:
    """That operand, or what has replaced it. None if it is undefined, or a list of values."""
    if text.startswith("!"):
        return None
    if HOLE in text:
        value = record.operands[position]
        while value.replacement is not None and getattr(value, "parent", None) is None:
            value = value.replacement
    else:
        type, literal = split_operand(text)
        value = Constant(parse_type(type), literal)
    return None if isinstance(value, Constant) and value.is_undefined else value
