"""What a `getelementptr` adds to its base, in bytes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from matrixopt.ir.constants import signed_value
from matrixopt.ir.layout import DataLayout
from matrixopt.ir.types import parse_type
from matrixopt.ir.values import Constant, Value
from matrixopt.syntax import split, split_operand


class Displacement(NamedTuple):
    """`offset`, plus each variable index times its scale. Indices are signed."""

    offset: int
    scales: dict[int, int]  # by the index's position among the indices


def displacement(layout: DataLayout, source_type: str, indices: Sequence[Value]) -> Displacement | None:
    """None if the size of a type is not fixed."""
    type, offset, scales = f"[0 x {source_type}]", 0, {}
    for position, index in enumerate(indices):
        literal = None if index.type.lanes else signed_value(index)
        if (members := layout.members(type)) is not None and literal is not None:
            type, start = members[literal]
            offset += start
            continue
        array = re.fullmatch(r"\[\d+ x (.*)\]", type)
        if array is None or (extent := layout.extent(array[1])) is None:
            return None
        type = array[1]
        if literal is None:
            scales[position] = extent.size
        else:
            offset += literal * extent.size
    return Displacement(offset, scales)


def split_constant_address(layout: DataLayout, pointer: Constant) -> tuple[Constant, int | None] | None:
    """The base of a constant `getelementptr`, and its offset if known; None for any other constant."""
    if not (match := re.fullmatch(r"getelementptr [a-z ]*\((.*)\)", pointer.text)):
        return None
    source_type, *operands = split(match[1])
    base, *indices = (Constant(parse_type(type), text) for type, text in map(split_operand, operands))
    added = displacement(layout, source_type, indices)
    return base, added.offset if added and not added.scales else None
