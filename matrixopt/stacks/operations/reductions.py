"""Sums and their like, along an item's axes."""

from collections.abc import Callable
from functools import partial
from math import inf, prod
from typing import Any

import numpy as np

from matrixopt.stacks.operations.creation import full
from matrixopt.stacks.operations.operands import Handlers, as_array, cast
from matrixopt.stacks.operations.views import at_least, move_axis, pin_along, reshape
from matrixopt.stacks.tracing.array import Array
from matrixopt.stacks.tracing.trace import current


def reduce(
    ufunc: np.ufunc, a: Any, axis: Any = None, dtype: Any = None, out: None = None, keepdims: bool = False
) -> Array:
    """By halves, so that each step is one vector operation."""
    array = as_array(a)
    positions = pin_along(array, () if not array.ndim and axis in (0, -1) else axis)
    dtype = ufunc.reduce(np.zeros(1, array.dtype), dtype=dtype).dtype
    kept = [n for n in range(array.ndim) if n not in positions]
    cells = cast(array, dtype).cells.transpose(*positions, *kept)
    count = prod(cells.shape[: len(positions)])
    axes = (None, *(array.axes[n] for n in kept))
    terms: Any = Array(cells.reshape(count, *cells.shape[len(positions) :]), axes, dtype)
    if count == 0:
        terms = full((1, *terms.shape[1:]), ufunc.reduce(np.zeros(0, dtype)), dtype)
    leftovers = []
    while (half := len(terms) // 2) > 0:
        leftovers += [terms[-1]] * (len(terms) % 2)
        terms = ufunc(terms[:half], terms[half : 2 * half])
    total = terms[0].copy()
    for each in leftovers:
        total = ufunc(total, each)
    return np.expand_dims(total, positions) if keepdims and positions else total  # type: ignore[return-value]


def _without_dtype(ufunc: np.ufunc) -> Callable[..., Array]:
    return lambda a, axis=None, out=None, keepdims=False: reduce(ufunc, a, axis, keepdims=keepdims)


def _count(array: Array, axis: Any) -> int:
    return prod(array.lengths[n] for n in pin_along(array, axis))


def mean(a: Any, axis: Any = None, dtype: Any = None, out: None = None, keepdims: bool = False) -> Any:
    array = as_array(a)
    dtype = np.mean(np.zeros(1, array.dtype), dtype=dtype).dtype
    return cast(reduce(np.add, array, axis, dtype, keepdims=keepdims) / _count(array, axis), dtype)


def var(
    a: Any, axis: Any = None, dtype: Any = None, out: None = None, ddof: int = 0, keepdims: bool = False
) -> Any:
    array = as_array(a)
    squares = np.square(array - mean(array, axis, dtype, keepdims=True))
    return reduce(np.add, squares, axis, dtype, keepdims=keepdims) / max(0, _count(array, axis) - ddof)


def std(
    a: Any, axis: Any = None, dtype: Any = None, out: None = None, ddof: int = 0, keepdims: bool = False
) -> Any:
    return np.sqrt(var(a, axis, dtype, out, ddof, keepdims))


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Array:
    return reduce(np.add, np.diagonal(as_array(a), offset, axis1, axis2), -1, dtype)


def _slices(a: Any, axis: int | None) -> Any:
    """The array with this axis first."""
    return reshape(a, -1) if axis is None else move_axis(at_least(1, a), axis, 0)


def accumulate(ufunc: np.ufunc, a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    terms = _slices(a, axis)
    totals = cast(terms, ufunc.accumulate(np.zeros(1, terms.dtype), dtype=dtype).dtype).copy()
    for n in range(1, len(totals)):
        totals[n] = ufunc(totals[n - 1], totals[n])
    return move_axis(totals, 0, axis or 0)


def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    terms = _slices(a, axis)
    for _ in range(n):
        terms = (np.not_equal if terms.dtype == bool else np.subtract)(terms[1:], terms[:-1])
    return move_axis(terms, 0, axis)


def find_extreme(beats: np.ufunc, a: Any, axis: int | None = None) -> Array:
    """The index of the first NaN, or else of the first extreme."""
    best, *others = _slices(a, axis)
    found: Any = full(best.shape, 0, np.intp)
    for n, each in enumerate(others, 1):
        is_better = beats(each, best) | (np.isnan(each) & ~np.isnan(best))
        best, found = np.where(is_better, each, best), np.where(is_better, n, found)
    return Array(found.cells, found.axes, found.dtype, is_scalar=True)


def _floats(x: Any) -> Array:
    array = as_array(x)
    return array if array.dtype.kind == "f" else cast(array, np.dtype(np.float64))


def vector_norm(x: Any, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    array = _floats(x)
    total = partial(reduce, np.add, axis=axis, keepdims=keepdims)
    if ord in (inf, -inf):
        return reduce(np.maximum if ord > 0 else np.minimum, abs(array), axis, keepdims=keepdims)
    if ord == 0:
        return total(array != 0, dtype=array.dtype)
    if ord == 2:
        return np.sqrt(total(array * array))
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order '{ord}' for vectors")
    return total(abs(array) ** ord) ** (1 / ord)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    array = _floats(x)
    positions = pin_along(array, axis)
    if len(positions) not in (1, 2) and not (ord is axis is None):
        raise ValueError("Improper number of dimensions to norm.")
    if ord is None or (len(positions) == 2 and ord in ("fro", "f")):
        return vector_norm(array, axis=positions, keepdims=keepdims)
    if len(positions) == 1:
        return vector_norm(array, axis=positions, keepdims=keepdims, ord=ord)
    if ord not in (1, -1, inf, -inf):
        raise current().refusal(f"the matrix norm of order {ord!r} is not supported")
    sums = reduce(np.add, abs(array), positions[0 if abs(ord) == 1 else 1], keepdims=True)
    return reduce(np.maximum if ord > 0 else np.minimum, sums, positions, keepdims=keepdims)


def _method(ufunc: np.ufunc) -> Callable[..., Array]:
    return lambda array, axis=0, dtype=None, keepdims=False: reduce(ufunc, array, axis, dtype, None, keepdims)


HANDLERS: Handlers = {
    np.sum: partial(reduce, np.add),
    np.prod: partial(reduce, np.multiply),
    **dict.fromkeys((np.max, np.amax), _without_dtype(np.maximum)),
    **dict.fromkeys((np.min, np.amin), _without_dtype(np.minimum)),
    np.all: _without_dtype(np.logical_and),
    np.any: _without_dtype(np.logical_or),
    **{each.reduce: _method(each) for each in (np.add, np.multiply, np.maximum, np.minimum)},
    np.mean: mean,
    np.var: var,
    np.std: std,
    np.trace: trace,
    np.linalg.trace: lambda x, *, offset=0, dtype=None: trace(x, offset, -2, -1, dtype),
    np.cumsum: partial(accumulate, np.add),
    np.cumprod: partial(accumulate, np.multiply),
    np.diff: diff,
    np.argmax: partial(find_extreme, np.greater),
    np.argmin: partial(find_extreme, np.less),
    np.linalg.norm: norm,
    np.linalg.vector_norm: vector_norm,
    np.linalg.matrix_norm: lambda x, *, keepdims=False, ord="fro": norm(x, ord, (-2, -1), keepdims),
}
