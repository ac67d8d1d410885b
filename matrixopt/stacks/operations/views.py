"""Indexing and reshaping. NumPy does each to the cells, so a view shares them as it would share memory."""

import operator
from collections.abc import Callable, Iterable
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from matrixopt.stacks.emit.graph import Cells, is_constant
from matrixopt.stacks.operations.operands import Handlers, as_array, assign, boxed, concrete_values, stretched
from matrixopt.stacks.tracing.array import Array, is_traced
from matrixopt.stacks.tracing.number import fixed, is_number, sample
from matrixopt.stacks.tracing.trace import Axis, current


def pin_along(array: Array, axis: Any) -> tuple[int, ...]:
    """Gives the positions of these axes, which are all of them if `axis` is None."""
    positions = normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
    current().pin(array.axes[each] for each in positions)
    return positions


def rearranged(array: Array, function: Callable[[Cells], Any]) -> Array:
    """`function` must treat the stack's axes whole. Each is lengthened in turn, to see where it goes."""
    cells = function(array.cells)
    is_scalar, cells = not isinstance(cells, np.ndarray), boxed(cells)
    axes: list[Axis | None] = [None] * cells.ndim
    for position, axis in enumerate(array.axes):
        if axis:
            longer = np.shape(function(np.repeat(array.cells, 2, position)))
            [moved_to] = (n for n, length in enumerate(longer) if length != cells.shape[n])
            axes[moved_to] = axis
    return Array(cells, tuple(axes), array.dtype, is_scalar)


def _moving(function: Callable[..., Any]) -> Callable[..., Array]:
    """For a function that only reorders axes, or adds some."""

    def handler(a: Any, *rest: Any, **keywords: Any) -> Array:
        array = as_array(a)
        moved = rearranged(array, lambda cells: function(cells, *rest, **keywords))
        return Array(moved.cells, moved.axes, moved.dtype, array.is_scalar)

    return handler


move_axis = _moving(np.moveaxis)


def _constant_index(array: Array, index: Any) -> tuple[Any, ...]:
    """With plain values in it. The axes that it does not take whole are pinned."""
    parts = concrete_values(index if isinstance(index, tuple) else (index,), "indexing by an array")
    widths = [_axes_taken(each) for each in parts]
    if sum(widths) > array.ndim:
        raise IndexError(f"too many indices for array: array is {array.ndim}-dimensional")
    position = 0
    for part, width in zip(parts, widths, strict=True):
        is_whole = isinstance(part, slice) and part.start is part.stop is part.step is None
        if not is_whole:
            current().pin(array.axes[position : position + width])
        position += array.ndim - sum(widths) if part is Ellipsis else width
    return tuple(parts)


def _axes_taken(part: Any) -> int:
    if part is None or part is Ellipsis:
        return 0
    return 1 if isinstance(part, slice) or np.asarray(part).dtype != bool else np.ndim(part)


def getitem(array: Any, index: Any) -> Array:
    array = as_array(array)
    index = _constant_index(array, index)
    return rearranged(array.copy() if array.is_scalar else array, lambda cells: cells[index])


def setitem(array: Array, index: Any, value: Any) -> None:
    if is_traced(index) and index.dtype == bool and not is_constant(index.cells) and not as_array(value).ndim:
        if index.lengths != array.lengths[: index.ndim]:
            raise IndexError(f"boolean index of shape {index.lengths} did not match shape {array.lengths}")
        mask = index[(..., *[None] * (array.ndim - index.ndim))]
        assign(array, np.where(mask, as_array(value, array.dtype), array))
        return
    index = _constant_index(array, index)
    target, source = getitem(array, index), as_array(value, array.dtype)
    while source.ndim > target.ndim and source.lengths[0] == 1:
        source = getitem(source, (0, ...))
    cells = stretched(source, target).copy()
    array.cells[index] = cells if cells.ndim else cells.item()


def _axes_in_common(old: tuple[int, ...], new: tuple[int, ...]) -> int:
    """How many leading axes a reshape leaves alone. In an empty array, lengths may agree by chance."""
    counts = range(min(len(old), len(new)) + 1)
    return max(n for n in counts if old[:n] == new[:n] and prod(old[n:]) == prod(new[n:]))


def reshape(a: Any, shape: Any, order: Any = "C") -> Array:
    """The stack's axes may stay at the front. Any that are merged or split are pinned."""
    array, trace = as_array(a), current()
    wanted: list[Any] = [
        each if is_number(each) else operator.index(each)
        for each in (shape if np.iterable(shape) else [shape])
    ]
    lengths = np.broadcast_to(False, array.lengths).reshape([sample(each) for each in wanted]).shape
    if order not in ("C", "F"):
        raise trace.refusal(f"{trace.operation} with order={order!r} is not supported")
    kept = _axes_in_common(array.lengths, lengths) if order == "C" else 0
    trace.pin(array.axes[kept:])
    axes = (*array.axes[:kept], *[None] * (len(lengths) - kept))
    for given, axis in zip(wanted, axes, strict=True):
        if axis and is_number(given) and given.axis is axis:
            continue
        if fixed(given) >= 0 and axis:
            trace.script.require(f"{axis.expression} == {axis.length}")
    cells = array.cells.reshape(
        [1 if axis else n for axis, n in zip(axes, lengths, strict=True)], order=order
    )
    trace.reshaped.append(cells)
    return Array(cells, axes, array.dtype)


def squeeze(a: Any, axis: Any = None) -> Array:
    array = as_array(a)
    if axis is None:
        axis = tuple(n for n, length in enumerate(array.shape) if length == 1)
    positions = pin_along(array, axis)
    return rearranged(array, lambda cells: np.squeeze(cells, positions))


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    pin_along(array := as_array(a), (axis1, axis2))
    return rearranged(array, lambda cells: np.diagonal(cells, offset, axis1, axis2))


def flip(m: Any, axis: Any = None) -> Array:
    positions = pin_along(array := as_array(m), axis)
    return rearranged(array, lambda cells: np.flip(cells, positions))


def along_one_axis(function: Callable[..., Any]) -> Callable[..., Array]:
    """For `roll`, `repeat` and `take`."""

    def handler(a: Any, *how: Any, axis: Any = None, **keywords: Any) -> Array:
        how, keywords = concrete_values((how, keywords), current().operation)
        array, axis = as_array(a), how[1] if len(how) > 1 else axis
        pin_along(array, axis)
        return rearranged(array, lambda cells: function(cells, *how[:1], axis=axis, **keywords))

    return handler


def _triangle(function: Callable[..., Any]) -> Callable[..., Array]:
    def handler(m: Any, k: int = 0) -> Array:
        array = as_array(m)
        current().pin(array.axes[-2:])
        return rearranged(array, lambda cells: function(cells, k))

    return handler


def diag(v: Any, k: int = 0) -> Array:
    pin_along(array := as_array(v), None)
    return rearranged(array, lambda cells: np.diag(cells, k))


def fill_diagonal(a: Array, val: Any) -> None:
    pin_along(a, None)
    pin_along(values := as_array(val, a.dtype), None)
    np.fill_diagonal(a.cells, values.cells)


def unstack(x: Any, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(np.moveaxis(x, axis, 0))


def _splitting(function: Callable[..., Any]) -> Callable[..., list[Array]]:
    def handler(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
        pin_along(array := as_array(ary), axis)
        parts = function(array.cells, concrete_values(indices_or_sections, current().operation), axis)
        return [Array(each, array.axes, array.dtype) for each in parts]

    return handler


def at_least(ndim: int, a: Any) -> Array:
    array = as_array(a)
    return array if array.ndim >= ndim else getitem(array, (*[None] * (ndim - array.ndim), ...))


def size(a: Any, axis: int | None = None) -> Any:
    lengths: Iterable[Any] = as_array(a).shape
    return prod(lengths) if axis is None else a.shape[axis]


_MOVING: tuple[Any, ...] = (
    np.transpose,
    np.swapaxes,
    np.moveaxis,
    np.matrix_transpose,
    np.linalg.matrix_transpose,
    np.expand_dims,
)
_FAMILIES: Handlers = {
    **{function: _moving(function) for function in _MOVING},
    **{function: along_one_axis(function) for function in (np.roll, np.take)},
    **{function: _triangle(function) for function in (np.tril, np.triu)},
    **{function: _splitting(function) for function in (np.split, np.array_split)},
}
HANDLERS: Handlers = {
    **_FAMILIES,
    operator.getitem: getitem,
    operator.setitem: setitem,
    np.reshape: reshape,
    np.ravel: lambda a, order="C": reshape(a, -1, order),
    np.squeeze: squeeze,
    np.diagonal: diagonal,
    np.linalg.diagonal: lambda x, *, offset=0: diagonal(x, offset, -2, -1),
    np.flip: flip,
    np.diag: diag,
    np.fill_diagonal: fill_diagonal,
    np.unstack: unstack,
    np.atleast_1d: lambda a: at_least(1, a),
    np.atleast_2d: lambda a: at_least(2, a),
    np.shape: lambda a: as_array(a).shape,
    np.ndim: lambda a: as_array(a).ndim,
    np.size: size,
}
