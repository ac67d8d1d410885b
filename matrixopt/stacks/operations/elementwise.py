"""Ufuncs, and the functions that act like them. NumPy itself is asked for their dtypes."""

from functools import partial
from typing import Any

import numpy as np

from matrixopt.stacks.emit.arithmetic import UFUNCS, whole_power
from matrixopt.stacks.emit.code import DType
from matrixopt.stacks.emit.graph import is_constant
from matrixopt.stacks.operations.operands import Handlers, as_array, assign, cast, is_weak, lanewise, promoted
from matrixopt.stacks.tracing.array import Array
from matrixopt.stacks.tracing.number import computed, fixed, is_number, sample
from matrixopt.stacks.tracing.trace import Check, current

_LARGEST_MULTIPLIED_POWER = 16  # of a float: each multiplication rounds
_NEGATIVE_POWER = "Integers to negative integer powers are not allowed."
_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)


def loop_dtypes(ufunc: np.ufunc, inputs: Any, dtype: Any, casting: Any) -> tuple[DType, ...]:
    """Those that NumPy would convert the inputs to, and then the result's."""
    given = [type(sample(each)) if is_weak(each) else promoted(each) for each in inputs]
    signature = (*[None] * len(given), None if dtype is None else np.dtype(dtype))
    return ufunc.resolve_dtypes((*given, None), signature=signature, casting=casting)


def apply_ufunc(ufunc: np.ufunc, *inputs: Any, dtype: Any = None, casting: Any = "same_kind") -> Array:
    *sources, result = loop_dtypes(ufunc, inputs, dtype, casting)
    if (
        ufunc in _COMPARISONS
        and sources[0].kind in "iu"
        and any(type(sample(each)) is int for each in inputs)
    ):
        sources = _wide_enough(inputs, sources)
    if ufunc is np.power and (power := _power_by_multiplying(inputs[0], inputs[1], result)) is not None:
        return power
    arrays = [as_array(each, source) for each, source in zip(inputs, sources, strict=True)]
    if ufunc is np.power and result.kind == "i":
        _require_no_negative(arrays[1])
    if len(set(sources)) > 1:
        return _compare_signed_with_unsigned(ufunc, arrays)
    emit = next((each for kinds, each in UFUNCS[ufunc.__name__].items() if sources[0].kind in kinds), None)
    if emit is None:
        raise current().refusal(f"{current().operation} is not supported on {sources[0]}")
    return lanewise(emit, ufunc, result, arrays)


def _require_no_negative(exponents: Array) -> None:
    within_item = tuple(n for n, axis in enumerate(exponents.axes) if not axis)
    fails = (exponents < 0).any(within_item)
    current().checks.append(Check(fails.operand, fails.axes, ValueError, _NEGATIVE_POWER))


def _compare_signed_with_unsigned(ufunc: np.ufunc, arrays: list[Array]) -> Array:
    """Of our ufuncs, only comparisons take two dtypes: int64 and uint64."""
    [signed] = (each for each in arrays if each.dtype.kind == "i")
    if_negative = ufunc(*(-1 if each is signed else 0 for each in arrays))
    unsigned = apply_ufunc(ufunc, *(cast(each, np.dtype(np.uint64)) for each in arrays))
    if if_negative:
        return apply_ufunc(np.logical_or, signed < 0, unsigned)
    return apply_ufunc(np.logical_and, signed >= 0, unsigned)


def _wide_enough(inputs: Any, sources: list[DType]) -> list[DType]:
    """An array may be compared with a Python integer that its dtype cannot hold."""
    limits, [number] = np.iinfo(sources[0]), [each for each in inputs if type(sample(each)) is int]
    if limits.min <= number <= limits.max:
        return sources
    is_held = sources[0] != np.uint64 and -(2**63) <= number < 2**63
    return [np.dtype(np.int64 if is_held else np.float64)] * 2


def _power_by_multiplying(base: Any, exponent: Any, dtype: DType) -> Array | None:
    if is_number(exponent) and isinstance(exponent, int | np.integer):
        exponent = fixed(exponent)
    exponents = as_array(exponent, dtype)
    if exponents.ndim or not is_constant(exponents.cells):
        return None
    n, array = exponents.cells.item(), as_array(base, dtype)
    if dtype.kind != "f" and n < 0:
        return None
    if n == 0.5:
        return apply_ufunc(np.sqrt, array)
    if dtype.kind == "f" and not (abs(n) <= _LARGEST_MULTIPLIED_POWER and n == int(n)):
        return None
    return lanewise(partial(whole_power, exponent=int(n)), lambda x: x**n, dtype, [array])


def where(condition: Any, x: Any, y: Any) -> Array:
    dtype = promoted(x, y)
    arrays = [as_array(condition, np.dtype(bool)), as_array(x, dtype), as_array(y, dtype)]
    result = lanewise(lambda code, *values: code.select(*code.alike(*values)), np.where, dtype, arrays)
    return Array(result.cells, result.axes, dtype)


def astype(x: Any, dtype: Any, *, casting: Any = "unsafe", copy: bool = True) -> Array:
    array = as_array(x)
    np.empty(0, array.dtype).astype(dtype, casting=casting)  # for NumPy's error
    result = cast(array, np.dtype(dtype))
    return result.copy() if copy else result


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Array:
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    array = as_array(a)
    if array.dtype.kind in "iu":  # a Python integer beyond the dtype's range is no bound
        limits = np.iinfo(array.dtype)
        low = None if type(sample(low)) is int and low <= limits.min else low
        high = None if type(sample(high)) is int and high >= limits.max else high
    result = as_array(array, promoted(array, *(each for each in (low, high) if each is not None)))
    for ufunc, bound in (np.maximum, low), (np.minimum, high):
        result = result.copy() if bound is None else apply_ufunc(ufunc, result, bound)
    return result


def round_to(a: Any, decimals: int = 0) -> Any:
    array = as_array(a)
    if array.dtype.kind == "f":
        scale = 10.0 ** abs(decimals)
        return np.rint(array * scale) / scale if decimals >= 0 else np.rint(array / scale) * scale
    if decimals < 0 or array.dtype.kind == "b":
        raise current().refusal(f"np.round of {array.dtype} to {fixed(decimals)} decimals is not supported")
    return array.copy()


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    b = computed(float, b) if is_weak(b) else as_array(b, promoted(b, 1.0))
    return (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)


def copyto(dst: Any, src: Any, casting: Any = "same_kind") -> None:
    assign(dst, src, casting)


HANDLERS: Handlers = {
    **{getattr(np, name): partial(apply_ufunc, getattr(np, name)) for name in UFUNCS},
    np.divmod: lambda x, y: (apply_ufunc(np.floor_divide, x, y), apply_ufunc(np.remainder, x, y)),
    np.where: where,
    np.astype: astype,
    np.clip: clip,
    np.round: round_to,
    np.around: round_to,
    np.isclose: isclose,
    np.copyto: copyto,
    np.real: lambda val: val,
    np.result_type: promoted,
}
