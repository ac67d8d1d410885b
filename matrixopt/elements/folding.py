"""Operations on literals. An integer is held unsigned."""

import math
import operator
import struct
from collections.abc import Callable, Sequence

from matrixopt.ir.constants import UNSIGNED_FOLDS
from matrixopt.ir.ops import Operation
from matrixopt.ir.types import Type

Literal = int | float

_LONGEST_SHIFT = 128  # past any element's width, so that a huge count makes no huge number

_ON_UNSIGNED: dict[str, Callable[..., int]] = {
    **UNSIGNED_FOLDS,
    "shl": lambda value, bits: value << min(bits, _LONGEST_SHIFT),
    "udiv": lambda value, divisor: value // max(divisor, 1),
    "urem": lambda value, divisor: value % max(divisor, 1),
    "llvm.umax": max,
    "llvm.usub.sat": lambda value, other: max(0, value - other),
    "zext": int,
    "trunc": int,
    "freeze": int,
    "eq": operator.eq,
    "ne": operator.ne,
    **{f"u{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
}
_ON_SIGNED: dict[str, Callable[..., int]] = {
    "sext": int,
    "ashr": lambda value, bits: value >> max(0, bits),
    "sdiv": lambda value, divisor: _quotient(value, divisor),
    "srem": lambda value, divisor: value - divisor * _quotient(value, divisor),
    "llvm.smin": min,
    "llvm.smax": max,
    "llvm.abs": lambda value, _: abs(value),
    **{f"s{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
}
_ON_FLOATS: dict[str, Callable[..., float]] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fneg": operator.neg,
    "fpext": float,
    "fptrunc": float,
    "freeze": float,
    "llvm.fabs": abs,
}
_FORMATS = {"i32": "I", "float": "f", "i64": "Q", "double": "d"}
_LONGEST_EXACT_INTEGER = 24  # bits that every float holds
_NORMAL_FLOATS = 2.0**-126, 2.0**127


def as_signed(value: int, bits: int) -> int:
    sign_bit = value >> (bits - 1)
    return value - (sign_bit << bits)


def fold(operation: Operation, source: Type, literals: Sequence[Literal]) -> Literal | None:
    """The result, for operands of the type `source`. None if it is best left to run time."""
    name = operation.predicate or operation.opcode
    if name == "bitcast":
        return _with_same_bits(literals[0], source, operation.element)
    if source.is_float:
        function = _ON_FLOATS.get(operation.opcode)
        is_ordinary = all(map(_is_ordinary, literals))
        return _rounded(function(*literals), operation.element) if function and is_ordinary else None
    if name in _ON_UNSIGNED:
        return _ON_UNSIGNED[name](*literals)
    signed = [as_signed(int(each), source.bits) for each in literals]
    if name in ("uitofp", "sitofp"):
        value = int(literals[0]) if name == "uitofp" else signed[0]
        return float(value) if value.bit_length() <= _LONGEST_EXACT_INTEGER else None
    return _ON_SIGNED[name](*signed) if name in _ON_SIGNED else None


def _with_same_bits(value: Literal, source: Type, target: Type) -> Literal | None:
    if source.text not in _FORMATS or target.text not in _FORMATS:
        return None
    result: Literal = struct.unpack(_FORMATS[target.text], struct.pack(_FORMATS[source.text], value))[0]
    return result if not target.is_float or _is_ordinary(result) else None


def _quotient(value: int, divisor: int) -> int:
    """Rounded towards zero. Division by zero is undefined, so any result will do."""
    magnitude = abs(value) // max(abs(divisor), 1)
    return magnitude if (value < 0) == (divisor < 0) else -magnitude


def _is_ordinary(value: float) -> bool:
    """No mode that flushes denormals could change it, and it is far from overflow."""
    least, greatest = _NORMAL_FLOATS
    return value == 0 or least <= math.fabs(value) <= greatest


def _rounded(value: float, type: Type) -> float | None:
    """A double has so many more digits than a float that rounding twice gives the right one."""
    if not _is_ordinary(value):
        return None
    return float(struct.unpack("f", struct.pack("f", value))[0]) if type.text == "float" else value
