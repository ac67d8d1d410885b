"""Numeric constants: reading the numbers that they stand for, and making them."""

import operator
import re
import struct
from collections.abc import Callable, Sequence

from matrixopt.ir.types import I1, Type
from matrixopt.ir.values import Constant, Value

_NEGATIVE_ZERO = {
    "x86_fp80": "0xK80000000000000000000",
    "fp128": "0xL00000000000000008000000000000000",
    "ppc_fp128": "0xM80000000000000000000000000000000",
}
_STRUCT_FORMATS = {"half": ">e", "bfloat": ">f", "float": ">f", "double": ">d"}

# Integer operations on unsigned literals. The caller cuts each result to the width of its type.
UNSIGNED_FOLDS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "lshr": operator.rshift,
    "llvm.umin": min,
}


def integer_value(value: Value) -> int | None:
    """An integer literal, read as unsigned."""
    if not isinstance(value, Constant):
        return None
    text = {"true": "1", "false": "0"}.get(value.text, value.text)
    return int(text) % (1 << value.type.bits) if text.lstrip("-").isdigit() else None


def signed_value(value: Value) -> int | None:
    """An integer literal, read as signed."""
    unsigned = integer_value(value)
    return None if unsigned is None else _as_signed(unsigned, value.type.bits)


def float_value(value: Value) -> float | None:
    """A floating-point literal of at most 64 bits, in the spelling of any LLVM."""
    if not isinstance(value, Constant) or value.type.text not in _STRUCT_FORMATS:
        return None
    own_format = _STRUCT_FORMATS[value.type.text]
    if value.text == "zeroinitializer":
        return 0.0
    if bits := re.fullmatch(r"(0x[HR]?|f0x)([0-9A-F]+)", value.text):
        if bits[1] == "0x":  # the double of the same value
            return _unpack(">d", bits[2].rjust(16, "0"))
        digits = bits[2].rjust(value.type.bits // 4, "0")
        return _unpack(own_format, digits + "0000" if value.type.text == "bfloat" else digits)
    if "nan" in value.text:
        return float("nan")
    if not re.fullmatch(r"[-+]?(inf|[\d.]+(e[-+]?\d+)?)", value.text):
        return None
    # LLVM 23 prints the fewest digits that round to the value.
    return _unpack(own_format, struct.pack(own_format, float(value.text)).hex())


def _unpack(format: str, digits: str) -> float:
    return float(struct.unpack(format, bytes.fromhex(digits))[0])


def _as_signed(value: int, bits: int) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


def number(type: Type, value: int) -> Constant:
    return Constant(type, str(_as_signed(value, type.bits)))


def poison(type: Type) -> Constant:
    return Constant(type, "poison")


def uniform(type: Type, text: str) -> Constant:
    """The vector with this literal in every lane."""
    return Constant(type, f"splat ({type.element} {text})")


def additive_identity(element: Type) -> str:
    """For floats this is -0.0: adding +0.0 would turn a sum of -0.0 into +0.0."""
    return _NEGATIVE_ZERO.get(element.text, "-0.0") if element.is_float else "0"


def lane_mask(lanes: Sequence[bool]) -> Constant:
    return Constant.vector(I1, ("true" if lane else "false" for lane in lanes))
