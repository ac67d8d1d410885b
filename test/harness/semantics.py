"""What each operation computes, on flat arrays of lanes.

NumPy only ever applies one scalar operation to each lane here, so every step is rounded by itself.
"""

import operator

import numpy as np

from .elements import DOUBLE, I1, UnspecifiedError


def require(condition, reason):
    if not np.all(condition):
        raise UnspecifiedError(reason)


def promising(flags, function):
    """The function, for data that keep the promises of `nnan` and `ninf`. Other data give poison."""
    no_nans, no_infinities = (bool({name, "fast"} & set(flags.split())) for name in ("nnan", "ninf"))

    def checked(*operands):
        result = function(*operands)
        data = np.concatenate([*operands, result])
        require(not (no_nans and np.isnan(data).any()), "a NaN under nnan")
        if no_infinities:
            overflowed = np.isnan(result).any() and not np.isnan(np.concatenate(operands)).any()
            require(not (overflowed or np.isinf(data).any()), "an infinity under ninf")
        return result

    return checked if no_nans or no_infinities else function


def multiply(element, left, right, rows, inner, columns, order):
    """Sums in order of k, starting from the first product."""
    left = left.reshape((rows, inner), order=order)
    right = right.reshape((inner, columns), order=order)
    total = left[:, :1] * right[:1, :]
    for k in range(1, inner):
        total += left[:, k : k + 1] * right[k : k + 1, :]
    return element.convert(total.ravel(order))


def transpose(data, rows, columns, order):
    return data.reshape((rows, columns), order=order).T.ravel(order)


def strided_offsets(rows, columns, stride, order):
    """Where each lane lies. Memory is column-major whatever the order of the lanes."""
    return np.add.outer(np.arange(rows), np.arange(columns) * stride).ravel(order)


def _plain(function):
    return lambda element, *operands: function(*operands)


def _signed(function):
    return lambda element, *operands: function(*map(element.signed, operands))


def _udiv(element, a, b):
    require(b != 0, "division by zero")
    return a // b


def _sdiv(element, a, b):
    a, b = element.signed(a), element.signed(b)
    quotient = _udiv(element, abs(a), abs(b))
    quotient = np.where((a < 0) != (b < 0), -quotient, quotient)
    require(quotient < 1 << (element.bits - 1), "signed division overflows")
    return element.convert(quotient)


def _sign_blind(function):
    def apply(element, a, b):
        require((a != b) | (np.signbit(a) == np.signbit(b)), "either zero may be chosen")
        return function(a, b)

    return apply


def _minimum(a, b):
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


def _copysign(a, b):
    require(~np.isnan(b), "the sign of a NaN")
    return np.copysign(a, b)


# Each entry takes the element type and the operands. The caller wraps integers to their width.
INSTRUCTIONS = {
    "add": _plain(operator.add),
    "sub": _plain(operator.sub),
    "mul": _plain(operator.mul),
    "and": _plain(operator.and_),
    "or": _plain(operator.or_),
    "xor": _plain(operator.xor),
    "shl": _plain(operator.lshift),
    "lshr": _plain(operator.rshift),
    "ashr": _signed(operator.rshift),
    "udiv": _udiv,
    "sdiv": _sdiv,
    "urem": lambda element, a, b: a - _udiv(element, a, b) * b,
    "srem": lambda element, a, b: a - _sdiv(element, a, b) * b,
    "fadd": _plain(operator.add),
    "fsub": _plain(operator.sub),
    "fmul": _plain(operator.mul),
    "fdiv": _plain(operator.truediv),
    "fneg": _plain(operator.neg),
    "freeze": _plain(lambda a: a),
}
INTRINSICS = {
    "abs": _signed(abs),
    "smin": _signed(np.minimum),
    "smax": _signed(np.maximum),
    "umin": _plain(np.minimum),
    "umax": _plain(np.maximum),
    "fabs": _plain(abs),
    "sqrt": _plain(np.sqrt),
    "copysign": _plain(_copysign),
    "minnum": _sign_blind(np.fmin),
    "maxnum": _sign_blind(np.fmax),
    "minimum": _plain(_minimum),
    "maximum": _plain(lambda a, b: -_minimum(-a, -b)),
    "fmuladd": _plain(lambda a, b, c: a * b + c),
}
INTEGER_PREDICATES = {
    "eq": _plain(operator.eq),
    "ne": _plain(operator.ne),
    "ult": _plain(operator.lt),
    "uge": _plain(operator.ge),
    "slt": _signed(operator.lt),
    "sgt": _signed(operator.gt),
}
FLOAT_PREDICATES = {
    "oeq": _plain(operator.eq),
    "une": _plain(operator.ne),
    "olt": _plain(operator.lt),
    "ole": _plain(operator.le),
    "ogt": _plain(operator.gt),
    "oge": _plain(operator.ge),
    "ugt": _plain(lambda a, b: ~(a <= b)),
}

# The largest magnitude that an operation can give in any order of evaluation, from its operands'.
GROWTH = {
    "fadd": operator.add,
    "fsub": operator.add,
    "fmul": operator.mul,
    "fmuladd": lambda a, b, c: a * b + c,
}


def compare(predicate, element, a, b):
    predicates = FLOAT_PREDICATES if element.is_float else INTEGER_PREDICATES
    return I1.convert(predicates[predicate](element, a, b))


def cast(opcode, source, target, data):
    match opcode:
        case "sext":
            data = source.signed(data)
        case "sitofp":
            data = source.signed(data).astype(np.int64)
        case "fptosi" | "fptoui":
            limit = 2.0 ** (target.bits - 1)
            data = np.trunc(DOUBLE.convert(data))
            require((data >= (-limit if opcode == "fptosi" else 0)) & (data < limit), "out of range")
            data = data.astype(np.int64)
        case "bitcast":
            result = target.decode(source.encode(data), len(data) * source.bits // target.bits)
            for element, lanes in ((source, data), (target, result)):
                require(not element.is_float or ~np.isnan(lanes), "the bits of a NaN")
            return result
    return target.convert(data)
