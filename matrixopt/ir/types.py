"""Types, as far as matrix code needs them, and shapes."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

_FLOAT_BITS = {
    "half": 16,
    "bfloat": 16,
    "float": 32,
    "double": 64,
    "x86_fp80": 80,
    "fp128": 128,
    "ppc_fp128": 128,
}
_FLOAT_MANGLING = {"bfloat": "bf16", "ppc_fp128": "ppcf128"}


@dataclass(frozen=True, eq=False)
class Type:
    """Interned by `parse_type`, so `is` compares. Anything but a number or a fixed vector is just text."""

    text: str
    bits: int = 0  # of the whole value; 0 unless it is made of numbers
    lanes: int = 0  # 0 unless it is a fixed vector
    _element: "Type | None" = None

    def __str__(self) -> str:
        return self.text

    @cached_property
    def element(self) -> "Type":
        return self._element or self

    @cached_property
    def is_float(self) -> bool:
        return self.element.text in _FLOAT_BITS

    @property
    def is_pointer(self) -> bool:
        return self.element.text.startswith("ptr")

    @cached_property
    def is_numeric_vector(self) -> bool:
        return self.lanes > 0 and self.bits > 0

    @cached_property
    def is_bit_packed(self) -> bool:
        """A vector of these elements is laid out differently from an array of them."""
        bits = self.element.bits
        return bits < 8 or bits.bit_count() != 1

    @cached_property
    def mangled(self) -> str:
        element = self.element
        name = _FLOAT_MANGLING.get(element.text, f"f{element.bits}") if self.is_float else element.text
        return f"v{self.lanes}{name}" if self.lanes else name


@cache
def parse_type(text: str) -> Type:
    if match := re.fullmatch(r"<(\d+) x (.+)>", text):
        lanes, element = int(match[1]), parse_type(match[2])
        return Type(text, lanes * element.bits, lanes, element)
    return Type(text, int(text[1:]) if re.fullmatch(r"i\d+", text) else _FLOAT_BITS.get(text, 0))


@cache
def vector_of(lanes: int, element: Type) -> Type:
    return parse_type(f"<{lanes} x {element}>")


def integer(bits: int) -> Type:
    return parse_type(f"i{bits}")


UNKNOWN = parse_type("?")
VOID = parse_type("void")
LABEL = parse_type("label")
FLOAT = parse_type("float")
PTR = parse_type("ptr")
I1, I8, I32, I64 = integer(1), integer(8), integer(32), integer(64)


class Shape(NamedTuple):
    """Element (i, j) is lane `j * rows + i` of the flat vector."""

    rows: int
    columns: int

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}"

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def transposed(self) -> "Shape":
        return Shape(self.columns, self.rows)

    def tiles(self, tile: "Shape") -> "Shape":
        """How many of these cover it, down and across."""
        return Shape(-(-self.rows // tile.rows), -(-self.columns // tile.columns))

    @property
    def is_vector(self) -> bool:
        """Transposing it moves no lane."""
        return 1 in self
