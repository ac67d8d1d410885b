"""New arrays, which the function may then assign to."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from matrixopt.stacks.operations.operands import Handlers, as_array, broadcast_axes, stretched
from matrixopt.stacks.operations.views import along_one_axis, at_least, pin_along
from matrixopt.stacks.tracing.array import Array
from matrixopt.stacks.tracing.number import fixed, is_number
from matrixopt.stacks.tracing.trace import Axis, current


def _axis_of_length(length: Any, depth: int) -> Axis | None:
    if is_number(length) and length.axis:
        axis: Axis = length.axis
        return axis
    if (length := operator.index(length)) < 0:
        raise ValueError("negative dimensions are not allowed")
    return None if length == 1 else current().fixed_axis(length, depth)


def broadcast_to(array: Any, shape: Any) -> Array:
    source, lengths = as_array(array), list(shape) if np.iterable(shape) else [shape]
    axes = tuple(_axis_of_length(each, len(lengths) - n) for n, each in enumerate(lengths))
    item = [1 if axis else operator.index(each) for axis, each in zip(axes, lengths, strict=True)]
    target = Array(np.broadcast_to(np.zeros((), object), item), axes, source.dtype)
    return Array(stretched(source, target), axes, source.dtype)


def broadcast_arrays(*args: Any) -> tuple[Array, ...]:
    arrays = [as_array(each) for each in args]
    axes = broadcast_axes(arrays)
    cells = np.broadcast_arrays(*(each.cells for each in arrays))
    return tuple(Array(each, axes, array.dtype) for each, array in zip(cells, arrays, strict=True))


def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Array:
    return broadcast_to(as_array(fill_value, None if dtype is None else np.dtype(dtype)), shape).copy()


def full_like(a: Any, fill_value: Any, dtype: Any = None, order: Any = "K", *, shape: Any = None) -> Array:
    array = as_array(a)
    return full(array.shape if shape is None else shape, fill_value, array.dtype if dtype is None else dtype)


def _filled(value: int) -> Callable[..., Array]:
    return lambda shape, dtype=None, order="C", *, like=None: full(shape, value, np.dtype(dtype))


def _filled_like(value: int) -> Callable[..., Array]:
    return lambda a, dtype=None, order="K", *, shape=None: full_like(a, value, dtype, shape=shape)


def array(
    object: Any, dtype: Any = None, *, copy: bool | None = True, order: Any = "K", ndmin: int = 0
) -> Array:
    result = at_least(ndmin, as_array(object, None if dtype is None else np.dtype(dtype)))
    result = Array(result.cells.copy(), (), result.dtype) if result.is_scalar else result
    return result.copy() if copy else result


def asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: bool | None = None) -> Array:
    return array(a, dtype, copy=copy)


def tile(A: Any, reps: Any) -> Array:
    """Repeating an axis of length 1 is broadcasting, so it may make a stack."""
    counts = list(reps) if np.iterable(reps) else [reps]
    source = at_least(len(counts), A)
    counts = [1] * (source.ndim - len(counts)) + counts
    is_single = [not axis and length == 1 for axis, length in zip(source.axes, source.lengths, strict=True)]
    copies = [1 if single else fixed(count) for single, count in zip(is_single, counts, strict=True)]
    pin_along(source, [n for n, count in enumerate(copies) if count != 1])
    tiled = Array(np.tile(source.cells, copies), source.axes, source.dtype)
    shape = [
        count if single else length
        for single, count, length in zip(is_single, counts, tiled.shape, strict=True)
    ]
    return broadcast_to(tiled, shape).copy()


def repeat(a: Any, repeats: Any, axis: int | None = None) -> Array:
    source = as_array(a)
    if axis is None or not np.isscalar(repeats) or source.axes[axis] or source.lengths[axis] != 1:
        return along_one_axis(np.repeat)(source, repeats, axis)
    return tile(source, [repeats if n == axis % source.ndim else 1 for n in range(source.ndim)])


def _constant(function: Callable[..., Any]) -> Callable[..., Array]:
    return lambda *arguments, **keywords: as_array(function(*map(fixed, arguments), **keywords))


HANDLERS: Handlers = {
    np.broadcast_to: broadcast_to,
    np.broadcast_arrays: broadcast_arrays,
    np.full: full,
    np.full_like: full_like,
    **{function: _filled(0) for function in (np.zeros, np.empty)},
    **{function: _filled_like(0) for function in (np.zeros_like, np.empty_like)},
    np.ones: _filled(1),
    np.ones_like: _filled_like(1),
    **{function: _constant(function) for function in (np.eye, np.identity)},
    np.array: array,
    np.asarray: asarray,
    np.asanyarray: asarray,
    np.ascontiguousarray: lambda a, dtype=None: array(a, dtype, ndmin=1),
    np.tile: tile,
    np.repeat: repeat,
    np.copy: lambda a, order="K": array(a),
}
