"""The numbers in a constant global variable."""

import re
from collections.abc import Iterator, Sequence

from matrixopt.ir.layout import DataLayout
from matrixopt.ir.module import Module
from matrixopt.ir.types import parse_type
from matrixopt.ir.values import Constant
from matrixopt.syntax import split

_LARGEST_TABLE = 32 << 10  # bytes
_ARRAY_OR_VECTOR = re.compile(r"[\[<](?P<length>\d+) x (?P<element>.*)[\]>]")
_AGGREGATE = re.compile(r"<?\{ (?P<fields>.*) \}>?|[\[<](?P<elements>.*)[\]>]")


def constant_elements(module: Module, name: str) -> dict[int, Constant]:
    """By offset in bytes. There are none if the variable may change, or the linker may replace it."""
    if name not in module.initializers or module.variable_size(name) > _LARGEST_TABLE:
        return {}
    return dict(_elements(module.layout, split(module.initializers[name])[0], 0))


def _elements(layout: DataLayout, operand: str, offset: int) -> Iterator[tuple[int, Constant]]:
    """The numbers in a typed constant that starts at this offset. Strings and pointers are left out."""
    type, *words = split(operand, " ")
    text = " ".join(words)
    members = _members(layout, type)
    if members is None:
        if (scalar := parse_type(type)).bits:
            yield offset, Constant(scalar, text)
        return
    parts = _parts(text, [member for member, _ in members])
    for part, (_, start) in zip(parts, members, strict=False):
        yield from _elements(layout, part, offset + start)


def _members(layout: DataLayout, type: str) -> Sequence[tuple[str, int]] | None:
    """The type and offset of each member of a struct, an array or a vector. None for any other type."""
    sequence = _ARRAY_OR_VECTOR.fullmatch(type)
    if not sequence or not (extent := layout.extent(sequence["element"])):
        return layout.members(type)
    if type.startswith("<") and parse_type(type).is_bit_packed:
        return []
    return [(sequence["element"], n * extent.size) for n in range(int(sequence["length"]))]


def _parts(text: str, types: list[str]) -> Sequence[str]:
    """The typed constant for each member of an aggregate, whose members have these types."""
    if text == "zeroinitializer":
        return [f"{type} zeroinitializer" for type in types]
    if text.startswith("splat ("):
        return [text.removeprefix("splat (")[:-1]] * len(types)
    if aggregate := _AGGREGATE.fullmatch(text):
        return split(aggregate["fields"] or aggregate["elements"])
    return []
