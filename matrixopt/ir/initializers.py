"""The numbers in a constant global variable."""

import re
from collections.abc import Iterator

from matrixopt.ir.layout import DataLayout
from matrixopt.ir.module import Module
from matrixopt.ir.types import parse_type
from matrixopt.ir.values import Constant
from matrixopt.syntax import split

_LARGEST_TABLE = 32 << 10  # bytes


def constant_elements(module: Module, name: str) -> dict[int, Constant]:
    """By offset in bytes. There are none if the variable may change, or the linker may replace it."""
    if name not in module.initializers or module.variable_size(name) > _LARGEST_TABLE:
        return {}
    return dict(_elements(module.layout, split(module.initializers[name])[0], 0))


def _elements(layout: DataLayout, operand: str, offset: int) -> Iterator[tuple[int, Constant]]:
    """Those of a typed constant that starts at this offset. Strings and pointers are left out."""
    type, *words = split(operand, " ")
    text = " ".join(words)
    members = layout.members(type)
    if (array := re.fullmatch(r"[\[<](\d+) x (.*)[\]>]", type)) and (extent := layout.extent(array[2])):
        is_packed = type.startswith("<") and parse_type(type).is_bit_packed
        members = [] if is_packed else [(array[2], n * extent.size) for n in range(int(array[1]))]
    if members is None:
        if parse_type(type).bits:
            yield offset, Constant(parse_type(type), text)
        return
    if text == "zeroinitializer":
        parts = [f"{member} {text}" for member, _ in members]
    elif text.startswith("splat ("):
        parts = [text.removeprefix("splat (")[:-1]] * len(members)
    elif listed := re.fullmatch(r"<?\{ (.*) \}>?|[\[<](.*)[\]>]", text):
        parts = split(listed[1] or listed[2])
    else:
        return
    for part, (_, start) in zip(parts, members, strict=False):
        yield from _elements(layout, part, offset + start)
