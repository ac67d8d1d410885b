"""The least and the greatest value that the lanes of an integer can hold, read as signed."""

from typing import NamedTuple

from matrixopt.ir.constants import signed_value
from matrixopt.ir.ops import Elementwise, Insert, Shuffle, Transpose
from matrixopt.ir.values import Constant, Value

_DEEPEST = 6  # instructions to look through


class Range(NamedTuple):
    low: int
    high: int

    @staticmethod
    def of_width(bits: int, is_signed: bool = True) -> "Range":
        return Range(-(1 << bits - 1), (1 << bits - 1) - 1) if is_signed else Range(0, (1 << bits) - 1)

    def fits(self, bits: int, is_signed: bool = True) -> bool:
        low, high = Range.of_width(bits, is_signed)
        return low <= self.low and self.high <= high

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)


def literals(value: Value) -> list[int] | None:
    """The lanes of a constant, if each is a number."""
    if not isinstance(value, Constant):
        return None
    texts = value.elements if value.type.lanes else [value.text]
    if texts is None:
        return None
    numbers = {text: signed_value(Constant(value.type.element, text)) for text in set(texts)}
    numbers["zeroinitializer"] = 0
    known = [number for text in texts if (number := numbers[text]) is not None]
    return known if len(known) == len(texts) else None


def range_of(value: Value, depth: int = _DEEPEST) -> Range:
    bits = value.type.element.bits
    if numbers := literals(value):
        return Range(min(numbers), max(numbers))
    found = None
    match value if depth else None:
        case Transpose(source):
            found = range_of(source, depth)
        case Shuffle(is_splat=True, operands=[Insert(operands=[_, scalar, index]), *_]):
            found = range_of(scalar, depth - 1) if signed_value(index) == 0 else None
        case Elementwise(opcode, operands) if not any(
            each.type.is_float or each.type.is_pointer for each in operands
        ):
            ranges = [range_of(each, depth - 1) for each in operands]
            found = _result(opcode, ranges, operands[0].type.element.bits)
    return found if found and found.fits(bits) else Range.of_width(bits)


def _result(opcode: str, operands: list[Range], bits: int) -> Range | None:
    """Before any wrapping round. `bits` is the width of the first operand."""
    first, last = operands[0], operands[-1]
    unsigned = [each if each.low >= 0 else Range.of_width(bits, is_signed=False) for each in operands]
    is_fixed_shift = 0 <= last.low == last.high < bits
    match opcode:
        case "sext" | "trunc":
            return first
        case "zext":
            return unsigned[0]
        case "add":
            return Range(first.low + last.low, first.high + last.high)
        case "sub":
            return Range(first.low - last.high, first.high - last.low)
        case "ashr" if is_fixed_shift:
            return Range(first.low >> last.low, first.high >> last.low)
        case "lshr" if is_fixed_shift:
            return Range(0, unsigned[0].high >> last.low)
        case "and" | "llvm.umin":
            return Range(0, min(each.high for each in unsigned))
        case "llvm.smin":
            return Range(min(first.low, last.low), min(first.high, last.high))
        case "llvm.smax":
            return Range(max(first.low, last.low), max(first.high, last.high))
    return None
