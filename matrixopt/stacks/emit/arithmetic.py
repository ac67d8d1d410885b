"""NumPy's ufuncs and conversions, lane by lane. Nothing here is contracted, so NumPy's rounding is kept."""

from collections.abc import Callable
from functools import partial
from math import inf, pi

import numpy as np

from matrixopt.stacks.emit.code import Code, DType, Value, bits_of, element_of, index, listed, literal

Emit = Callable[..., Value]  # takes the `Code` and the operands

_MOST_UNROLLED_CALLS = 64  # LLVM is very slow over a longer chain of inserts


def convert(code: Code, value: Value, source: DType, target: DType) -> Value:
    element, is_signed = element_of(target), source.kind == "i"
    if target.kind == "b":
        return _is_nonzero(code, value)
    is_narrowed = bits_of(element) < bits_of(value.element)
    if target.kind == "f":
        if source.kind == "f":
            return code.cast("fptrunc" if is_narrowed else "fpext", value, element)
        return code.cast("sitofp" if is_signed else "uitofp", value, element)
    if source.kind != "f":
        return code.cast("trunc" if is_narrowed else "sext" if is_signed else "zext", value, element)
    # As in C, a float that is out of range gives some integer, and a negative one wraps.
    whole = code.cast("fptosi", value, "i32" if np.can_cast(target, np.int32) else "i64")
    if target == np.uint64:
        whole = code.select(code.compare("olt", value, 0), whole, code.cast("fptoui", value, element))
    return code.cast("trunc", code.unary("freeze", whole), element)


def whole_power(code: Code, base: Value, exponent: int) -> Value:
    """By repeated squaring."""
    if exponent < 0:
        return code.binary("fdiv", 1, whole_power(code, base, -exponent))
    if exponent < 2:
        return base if exponent else literal(base.element, 1)
    multiply, root = "fmul" if base.is_float else "mul", whole_power(code, base, exponent // 2)
    square = code.binary(multiply, root, root)
    return code.binary(multiply, square, base) if exponent % 2 else square


def _integer_power(code: Code, base: Value, exponent: Value) -> Value:
    """The same, for an exponent that is known only at run time."""

    def take_one_bit(_: Value, power: Value, square: Value, bits: Value) -> list[Value]:
        power = code.select(code.cast("trunc", bits, "i1"), code.binary("mul", power, square), power)
        return [power, code.binary("mul", square, square), code.binary("lshr", bits, 1)]

    steps = index(0), index(bits_of(base.element)), 1
    return code.loop(steps, code.alike(1, base, exponent), take_one_bit)[0]


def _binary(opcode: str) -> Emit:
    return lambda code, a, b: code.binary(opcode, a, b)


def _intrinsic(name: str) -> Emit:
    return lambda code, *operands: code.intrinsic(name, *operands)


def _comparison(ordered: str, relation: str) -> dict[str, Emit]:
    def by(predicate: str) -> Emit:
        return lambda code, a, b: code.compare(predicate, a, b)

    signed, unsigned = ("", "") if relation in ("eq", "ne") else ("s", "u")
    return {"f": by(ordered + relation), "i": by(signed + relation), "ub": by(unsigned + relation)}


def _library(name: str) -> Emit:
    """A function of the C library, called for each lane."""

    def emit(code: Code, *operands: Value) -> Value:
        element, lanes = operands[0].element, max(each.lanes for each in operands)
        callee = f"{name}f" if element == "float" else name
        signature = f"{element} @{callee}({listed([element] * len(operands))})"
        code.definitions[callee] = f"declare {signature} nounwind willreturn memory(none)"
        if lanes > _MOST_UNROLLED_CALLS:
            return _call_in_loop(code, callee, code.alike(*operands))
        result = Value("poison", element, lanes)
        for lane in range(max(1, lanes)):
            scalar = code.call(element, 0, callee, *(code.extract(each, lane) for each in operands))
            result = code.insert(result, scalar, lane) if lanes else scalar
        return result

    return emit


def _call_in_loop(code: Code, callee: str, operands: list[Value]) -> Value:
    element, lanes = operands[0].element, operands[0].lanes
    buffers = [code.local(element, lanes) for _ in operands]
    for value, buffer in zip(operands, buffers, strict=True):
        code.store(value, buffer)

    def call(lane: Value) -> list[Value]:
        places = [code.address(each, element, lane) for each in buffers]
        code.store(code.call(element, 0, callee, *(code.load(each, element) for each in places)), places[0])
        return []

    code.loop((index(0), index(lanes), 1), [], call)
    return code.load(buffers[0], element, lanes)


def _same(code: Code, value: Value) -> Value:
    return value


def _always(answer: bool) -> Emit:
    return lambda code, value: literal("i1", answer)


def _is_nonzero(code: Code, value: Value) -> Value:
    return value if value.element == "i1" else code.compare("une" if value.is_float else "ne", value, 0)


def _logical(opcode: str) -> Emit:
    return lambda code, a, b: code.binary(opcode, _is_nonzero(code, a), _is_nonzero(code, b))


def _extreme(predicate: str, code: Code, a: Value, b: Value) -> Value:
    """NaN wins, on either side."""
    return code.select(code.binary("or", code.compare(predicate, a, b), code.compare("uno", a, a)), a, b)


def _float_sign(code: Code, value: Value) -> Value:
    zero_or_nan = code.intrinsic("fabs", value)
    return code.select(code.compare("one", value, 0), code.intrinsic("copysign", 1, value), zero_or_nan)


def _sign_bit(code: Code, value: Value) -> Value:
    return code.compare("slt", code.cast("bitcast", value, f"i{bits_of(value.element)}"), 0)


def _unsigned_divmod(code: Code, a: Value, b: Value) -> tuple[Value, Value]:
    """Dividing by zero gives zeros."""
    is_zero = code.compare("eq", b, 0)
    divisor = code.select(is_zero, 1, b)
    return code.select(is_zero, 0, code.binary("udiv", a, divisor)), code.binary("urem", a, divisor)


def _signed_divmod(code: Code, a: Value, b: Value) -> tuple[Value, Value]:
    """Rounding down. The divisors 0 and -1 could trap, and for both the quotient is the product."""
    may_trap = code.compare("ule", code.binary("add", b, 1), 1)
    divisor = code.select(may_trap, 1, b)
    quotient = code.select(may_trap, code.binary("mul", a, b), code.binary("sdiv", a, divisor))
    rest = code.binary("srem", a, divisor)
    signs_differ = code.compare("slt", code.binary("xor", rest, b), 0)
    is_rounded_up = code.binary("and", code.compare("ne", rest, 0), signs_differ)
    return (
        code.select(is_rounded_up, code.binary("sub", quotient, 1), quotient),
        code.select(is_rounded_up, code.binary("add", rest, b), rest),
    )


def _float_divmod(code: Code, a: Value, b: Value) -> tuple[Value, Value]:
    """As `npy_divmod` does it."""
    rest, ratio = _library("fmod")(code, a, b), code.binary("fdiv", a, b)
    has_rest = code.compare("une", rest, 0)
    signs_differ = code.binary("xor", code.compare("olt", b, 0), code.compare("olt", rest, 0))
    is_rounded_up = code.binary("and", has_rest, signs_differ)
    near = code.binary("fdiv", code.binary("fsub", a, rest), b)
    near = code.select(is_rounded_up, code.binary("fsub", near, 1), near)
    floor = code.intrinsic("floor", near)
    is_nearer_above = code.compare("ogt", code.binary("fsub", near, floor), 0.5)
    quotient = code.select(is_nearer_above, code.binary("fadd", floor, 1), floor)
    quotient = code.select(code.compare("une", near, 0), quotient, code.intrinsic("copysign", 0, ratio))
    rest = code.select(is_rounded_up, code.binary("fadd", rest, b), rest)
    return (
        code.select(code.compare("oeq", b, 0), ratio, quotient),
        code.select(has_rest, rest, code.intrinsic("copysign", 0, b)),
    )


def _part_of_divmod(part: int) -> dict[str, Emit]:
    def of(divide: Callable[[Code, Value, Value], tuple[Value, Value]]) -> Emit:
        return lambda code, a, b: divide(code, a, b)[part]

    return {"f": of(_float_divmod), "i": of(_signed_divmod), "u": of(_unsigned_divmod)}


def _shift(opcode: str, code: Code, value: Value, distance: Value) -> Value:
    """One by the whole width or more shifts everything out."""
    last = bits_of(value.element) - 1
    shifted = code.binary(opcode, value, code.intrinsic("umin", distance, last))
    return shifted if opcode == "ashr" else code.select(code.compare("ugt", distance, last), 0, shifted)


def _scaled(factor: float) -> dict[str, Emit]:
    return {"f": lambda code, value: code.binary("fmul", value, factor)}


def _compare_magnitude(predicate: str) -> Emit:
    return lambda code, value: code.compare(predicate, code.intrinsic("fabs", value), inf)


_LIBRARY_FUNCTIONS = "sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p cbrt hypot fmod"
_INVERSE_FUNCTIONS = "sin cos tan tan2 sinh cosh tanh"

# By the ufunc's name, and then by the kinds of its operands' dtype.
UFUNCS: dict[str, dict[str, Emit]] = {
    "add": {"f": _binary("fadd"), "iu": _binary("add"), "b": _binary("or")},
    "subtract": {"f": _binary("fsub"), "iu": _binary("sub")},
    "multiply": {"f": _binary("fmul"), "iu": _binary("mul"), "b": _binary("and")},
    "divide": {"f": _binary("fdiv")},
    "floor_divide": _part_of_divmod(0),
    "remainder": _part_of_divmod(1),
    "negative": {"f": lambda code, a: code.unary("fneg", a), "iu": lambda code, a: code.binary("sub", 0, a)},
    "positive": {"fiu": _same},
    "conjugate": {"fiu": _same},
    "absolute": {
        "f": _intrinsic("fabs"),
        "i": lambda code, a: code.intrinsic("smax", a, code.binary("sub", 0, a)),
        "ub": _same,
    },
    "sign": {
        "f": _float_sign,
        "i": lambda code, a: code.intrinsic("smax", code.intrinsic("smin", a, 1), -1),
        "u": lambda code, a: code.intrinsic("umin", a, 1),
    },
    "square": {"fiu": partial(whole_power, exponent=2)},
    "reciprocal": {"f": partial(whole_power, exponent=-1)},
    "power": {"f": _library("pow"), "iu": _integer_power},
    "float_power": {"f": _library("pow")},
    "minimum": {
        "f": partial(_extreme, "olt"),
        "i": _intrinsic("smin"),
        "u": _intrinsic("umin"),
        "b": _binary("and"),
    },
    "maximum": {
        "f": partial(_extreme, "ogt"),
        "i": _intrinsic("smax"),
        "u": _intrinsic("umax"),
        "b": _binary("or"),
    },
    "fmin": {"f": _intrinsic("minnum"), "i": _intrinsic("smin"), "u": _intrinsic("umin")},
    "fmax": {"f": _intrinsic("maxnum"), "i": _intrinsic("smax"), "u": _intrinsic("umax")},
    "equal": _comparison("o", "eq"),
    "not_equal": _comparison("u", "ne"),
    "less": _comparison("o", "lt"),
    "less_equal": _comparison("o", "le"),
    "greater": _comparison("o", "gt"),
    "greater_equal": _comparison("o", "ge"),
    "isnan": {"f": lambda code, a: code.compare("uno", a, a), "iub": _always(False)},
    "isinf": {"f": _compare_magnitude("oeq"), "iub": _always(False)},
    "isfinite": {"f": _compare_magnitude("one"), "iub": _always(True)},
    "signbit": {"f": _sign_bit},
    "logical_not": {"fiub": lambda code, a: code.binary("xor", _is_nonzero(code, a), 1)},
    "invert": {"iub": lambda code, a: code.binary("xor", a, -1)},
    "left_shift": {"iu": partial(_shift, "shl")},
    "right_shift": {"i": partial(_shift, "ashr"), "u": partial(_shift, "lshr")},
    **{f"logical_{name}": {"fiub": _logical(name)} for name in ("and", "or", "xor")},
    **{f"bitwise_{name}": {"iub": _binary(name)} for name in ("and", "or", "xor")},
    **{name: {"f": _intrinsic(name)} for name in ("sqrt", "fabs", "copysign", "rint")},
    **{name: {"f": _intrinsic(name), "iub": _same} for name in ("floor", "ceil", "trunc")},
    **dict.fromkeys(("deg2rad", "radians"), _scaled(pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), _scaled(180 / pi)),
    **{name: {"f": _library(name)} for name in _LIBRARY_FUNCTIONS.split()},
    **{f"arc{name}": {"f": _library(f"a{name}")} for name in _INVERSE_FUNCTIONS.split()},
}
