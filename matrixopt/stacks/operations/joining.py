"""`np.concatenate`, and the functions that are written with it."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from matrixopt.stacks.operations.operands import Handlers, as_array, cast, promoted
from matrixopt.stacks.operations.views import at_least, pin_along, reshape
from matrixopt.stacks.tracing.array import Array
from matrixopt.stacks.tracing.trace import current


def concatenate(arrays: Any, axis: int | None = 0, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    parts = [as_array(each) if axis is not None else reshape(each, -1) for each in arrays]
    empties = [np.empty(0, each.dtype) for each in parts]
    dtype = np.concatenate(empties, dtype=dtype, casting=casting).dtype
    position = normalize_axis_index(axis or 0, parts[0].ndim)
    if len({(each.ndim, each.lengths[:position], each.lengths[position + 1 :]) for each in parts}) > 1:
        shapes = ", ".join(str(each.lengths) for each in parts)
        raise ValueError(f"the arrays must have the same shape, except along axis {position}, not {shapes}")
    current().pin(each.axes[position] for each in parts)
    axes = tuple(map(current().common_axis, zip(*(each.axes for each in parts), strict=True)))
    return Array(np.concatenate([cast(each, dtype).cells for each in parts], position), axes, dtype)


def stack(arrays: Any, axis: int = 0, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    parts = [np.expand_dims(as_array(each), axis) for each in arrays]
    return concatenate(parts, axis, dtype=dtype, casting=casting)


def hstack(tup: Any, *, dtype: Any = None) -> Array:
    parts = [at_least(1, each) for each in tup]
    return concatenate(parts, min(1, parts[0].ndim - 1), dtype=dtype)


def vstack(tup: Any, *, dtype: Any = None) -> Array:
    return concatenate([at_least(2, each) for each in tup], dtype=dtype)


def dstack(tup: Any) -> Array:
    parts = [at_least(2, each) for each in tup]
    return concatenate([each[..., None] if each.ndim == 2 else each for each in parts], 2)


def column_stack(tup: Any) -> Array:
    parts = [as_array(each) for each in tup]
    return concatenate([at_least(2, each).T if each.ndim < 2 else each for each in parts], 1)


def block(arrays: Any) -> Array:
    def leaves_and_depths(tree: Any, depth: int) -> list[tuple[Array, int]]:
        if isinstance(tree, tuple):
            raise TypeError("only lists can be used to arrange blocks")
        if not isinstance(tree, list):
            return [(as_array(tree), depth)]
        return [found for each in tree for found in leaves_and_depths(each, depth + 1)]

    def joined(tree: Any, axis: int) -> Array:
        if not isinstance(tree, list):
            return at_least(ndim, as_array(tree, dtype)).copy()
        return concatenate([joined(each, axis + 1) for each in tree], axis)

    blocks, depths = zip(*leaves_and_depths(arrays, 0), strict=True)
    if len(set(depths)) > 1:
        raise ValueError("List depths are mismatched")
    ndim, dtype = max(depths[0], *(each.ndim for each in blocks)), promoted(*blocks)
    return joined(arrays, -depths[0])


def kron(a: Any, b: Any) -> Array:
    ndim = max(np.ndim(a), np.ndim(b))
    left, right = at_least(ndim, a), at_least(ndim, b)
    pairs = list(zip(left.shape, right.shape, strict=True))
    # Axis n of the result is made of axes 2n (the left's) and 2n + 1 (the right's) of the outer product.
    left_axes, right_axes = tuple(range(0, 2 * ndim, 2)), tuple(range(1, 2 * ndim, 2))
    outer = np.expand_dims(left, right_axes) * np.expand_dims(right, left_axes)
    pin_along(outer, [n for n in range(2 * ndim) if 1 not in pairs[n // 2]])
    # Where one of a pair has length 1, it is dropped, so that the other may stay in the stack.
    ones = [2 * n + (pair[1] == 1) for n, pair in enumerate(pairs) if 1 in pair]
    return reshape(np.squeeze(outer, tuple(map(int, ones))), [n * m for n, m in pairs])


HANDLERS: Handlers = {
    np.concatenate: concatenate,
    np.stack: stack,
    np.hstack: hstack,
    np.vstack: vstack,
    np.dstack: dstack,
    np.column_stack: column_stack,
    np.block: block,
    np.kron: kron,
    np.append: lambda arr, values, axis=None: concatenate([arr, values], axis),
}
