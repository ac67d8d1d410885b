"""Products. Each is a contraction of two arrays with labelled axes, and so a matrix intrinsic."""

from collections.abc import Hashable, Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from matrixopt.stacks.emit.code import Code, DType, Value
from matrixopt.stacks.emit.graph import Cells, Operand, Step, is_constant
from matrixopt.stacks.operations.elementwise import loop_dtypes
from matrixopt.stacks.operations.operands import Handlers, as_array, broadcast_axes, cast, promoted
from matrixopt.stacks.operations.reductions import reduce
from matrixopt.stacks.operations.views import diagonal, move_axis, pin_along, rearranged, reshape
from matrixopt.stacks.tracing.array import Array
from matrixopt.stacks.tracing.trace import current

Labels = Sequence[Hashable]


class _Factor(NamedTuple):
    array: Array
    labels: Labels

    def aligned(self, labels: Labels) -> Array:
        """With its axes in this order, and one of length 1 for each label that it lacks."""
        order = [self.labels.index(each) for each in labels if each in self.labels]
        missing = tuple(n for n, each in enumerate(labels) if each not in self.labels)
        return rearranged(self.array, lambda cells: np.expand_dims(cells.transpose(order), missing))


def _emit_multiply(rows: int, depth: int, columns: int, code: Code, left: Value, right: Value) -> list[Value]:
    """A·B in C order is Bᵀ·Aᵀ in column-major order. As in BLAS, sums may be fused, and -0.0 lost."""
    factors = code.splat(right, depth * columns), code.splat(left, rows * depth)
    shape, flags = f"i32 {columns}, i32 {depth}, i32 {rows}", "nsz contract " if left.is_float else ""
    return [code.call(left.element, rows * columns, "llvm.matrix.multiply", *factors, shape, flags=flags)]


def _multiply(left: Cells, right: Cells, dtype: DType) -> Cells:
    if (is_constant(left) and is_constant(right)) or not (left.size and right.size):
        with np.errstate(all="ignore"):
            values = [
                each.astype(dtype) if is_constant(each) else np.zeros(each.shape, dtype)
                for each in (left, right)
            ]
            folded: Cells = (values[0] @ values[1]).astype(object)
        return folded
    step = Step(
        partial(_emit_multiply, len(left), len(right), right.shape[1]),
        [Operand(left, dtype), Operand(right, dtype)],
    )
    return step.cells((len(left), right.shape[1]))


def _contract(left: _Factor, right: _Factor, kept: Labels) -> Array:
    """The sum over the labels that are not kept, each of which both factors have, with one length."""
    dtype = left.array.dtype
    if dtype.kind == "b":
        counts = (each._replace(array=cast(each.array, np.dtype(np.int32))) for each in (left, right))
        return cast(_contract(next(counts), next(counts), kept), dtype)
    summed = [each for each in left.labels if each not in kept]
    a, b = left.aligned([*kept, *summed]), right.aligned([*kept, *summed])
    if a.lengths[len(kept) :] != b.lengths[len(kept) :]:
        shapes = f"{left.array.lengths} and {right.array.lengths}"
        raise ValueError(f"{current().operation}: shapes {shapes} have a mismatch in their core dimension")
    current().pin([*a.axes[len(kept) :], *b.axes[len(kept) :]])
    axes = broadcast_axes([a, b], core=len(summed))
    # A kept axis that only one factor has joins its rows or columns. One that both have is looped over.
    rows = [n for n in range(len(kept)) if b.cells.shape[n] == 1]
    columns = [n for n in range(len(kept)) if a.cells.shape[n] == 1 and n not in rows]
    shared = [n for n in range(len(kept)) if n not in rows and n not in columns]
    order, depth = [*shared, *rows, *columns], prod(a.cells.shape[len(kept) :])
    lefts, rights = (each.cells.transpose(*order, *range(len(kept), a.ndim)) for each in (a, b))
    shape = np.broadcast_shapes(lefts.shape[: len(kept)], rights.shape[: len(kept)])
    height, width = prod(a.cells.shape[n] for n in rows), prod(b.cells.shape[n] for n in columns)
    result = Array(np.empty(shape, object).transpose(np.argsort(order)), axes, dtype, is_scalar=True)
    for item in np.ndindex(shape[: len(shared)]):
        at = (*item, ...)
        product = _multiply(lefts[at].reshape(height, depth), rights[at].reshape(width, depth).T, dtype)
        result.cells.transpose(order)[at] = product.reshape(shape[len(shared) :])
    return result.copy()


def _labelled(array: Array, core: Labels) -> _Factor:
    """Its leading axes are labelled by negative numbers, which pairs them as broadcasting does."""
    if array.ndim < len(core):
        raise ValueError(f"{current().operation}: an operand does not have enough dimensions")
    return _Factor(array, [*range(len(core) - array.ndim, 0), *core])


def _leading_labels(factors: Sequence[_Factor]) -> list[int]:
    return sorted({each for factor in factors for each in factor.labels if isinstance(each, int)})


def _generalised(ufunc: np.ufunc, cores: tuple[str, str, str], x1: Any, x2: Any, dtype: Any = None) -> Array:
    dtype = loop_dtypes(ufunc, [as_array(x1), as_array(x2)], dtype, "same_kind")[-1]
    left, right = _labelled(as_array(x1, dtype), cores[0]), _labelled(as_array(x2, dtype), cores[1])
    return _contract(left, right, [*_leading_labels([left, right]), *cores[2]])


def matmul(x1: Any, x2: Any, *, dtype: Any = None, axes: Any = None) -> Array:
    """The rows of a lone tall matrix may be a stack of vectors, as in `points @ R.T`."""
    a, b = as_array(x1), as_array(x2)
    rows, columns = "i" * (a.ndim > 1), "j" * (b.ndim > 1)
    if axes is not None and axes != [(-2, -1), (-2, -1), (-2, -1)]:  # which `@=` passes
        raise current().refusal("np.matmul with axes= is not supported")
    likely = [b.axes[-1]] if columns else []
    if rows and (a.ndim > 2 or a.lengths[0] == a.lengths[1]):
        likely.append(a.axes[-2])
    current().pin(each for each in likely if each and each.may_be_matrix_axis)
    return _generalised(np.matmul, (rows + "k", "k" + columns, rows + columns), a, b, dtype)


def vecdot(x1: Any, x2: Any, *, axis: int = -1, dtype: Any = None) -> Array:
    a, b = (move_axis(each, axis, -1) for each in (x1, x2))
    return _generalised(np.vecdot, ("k", "k", ""), a, b, dtype)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    x, y = as_array(a), as_array(b)
    first, second = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    pairs = dict(zip(normalize_axis_tuple(second, y.ndim), normalize_axis_tuple(first, x.ndim), strict=True))
    dtype, labels = promoted(x, y), [pairs.get(n, x.ndim + n) for n in range(y.ndim)]
    kept = [each for each in (*range(x.ndim), *labels) if each not in pairs.values()]
    result = _contract(_Factor(cast(x, dtype), range(x.ndim)), _Factor(cast(y, dtype), labels), kept)
    return Array(result.cells, result.axes, dtype)


def _dot_along(axis: int, a: Any, b: Any) -> Any:
    """The sum is over the last axis of `a`, and this one of `b`."""
    x, y = as_array(a), as_array(b)
    if not (x.ndim and y.ndim):
        return x * y
    result = tensordot(x, y, (-1, max(axis, -y.ndim)))
    return result if result.ndim else result[()]


def multi_dot(arrays: Any) -> Any:
    product, *others = arrays
    for each in others:
        product = _dot_along(-2, product, each)
    return product


def _subscripted(subscripts: str, array: Array) -> _Factor:
    """A repeated letter takes a diagonal."""
    before, dots, after = subscripts.partition("...")
    labels: list[Hashable] = [*before, *range(len(before + after) - array.ndim if dots else 0, 0), *after]
    while repeated := [each for each in labels if labels.count(each) > 1]:
        first, second = [n for n, each in enumerate(labels) if each == repeated[0]][:2]
        if array.lengths[first] != array.lengths[second]:
            raise ValueError(f"the dimensions for the repeated subscript '{repeated[0]}' do not match")
        array = diagonal(array, 0, first, second)
        labels = [*(each for n, each in enumerate(labels) if n not in (first, second)), repeated[0]]
    return _Factor(array, labels)


def _summed(factor: _Factor, needed: Labels) -> _Factor:
    axes = tuple(n for n, each in enumerate(factor.labels) if each not in needed)
    total = reduce(np.add, factor.array, axes, factor.array.dtype)
    return _Factor(total, [each for each in factor.labels if each in needed])


def _without_broadcast_letters(factor: _Factor, factors: Sequence[_Factor]) -> _Factor:
    """A letter's axis may have length 1 in some operands only."""
    axes = [pair for each in factors for pair in zip(each.labels, each.array.lengths, strict=True)]
    long = {label for label, length in axes if isinstance(label, str) and length != 1}
    own = zip(factor.labels, factor.array.lengths, strict=True)
    return _summed(factor, [label for label, length in own if length != 1 or label not in long])


def einsum(subscripts: Any, *operands: Any, optimize: Any = False, dtype: Any = None) -> Array:
    """From left to right. The passes may find a better order."""
    if not isinstance(subscripts, str):
        raise current().refusal("np.einsum is supported only with a string of subscripts")
    arrays = [as_array(each) for each in operands]
    samples = (np.zeros([1] * each.ndim, each.dtype) for each in arrays)
    dtype = np.einsum(subscripts, *samples, dtype=dtype).dtype
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    factors = [
        _subscripted(text, cast(each, dtype)) for text, each in zip(inputs.split(","), arrays, strict=True)
    ]
    if not arrow:
        unrepeated = (each for each in inputs if each.isalpha() and inputs.count(each) == 1)
        output = "..." + "".join(sorted(unrepeated))
    before, _, after = output.partition("...")
    kept = [*before, *_leading_labels(factors), *after]
    total, *others = (_without_broadcast_letters(each, factors) for each in factors)
    while others:
        following, *others = others
        later = [*kept, *(each for factor in others for each in factor.labels)]
        left, right = _summed(total, [*later, *following.labels]), _summed(following, [*later, *total.labels])
        labels = [each for each in dict.fromkeys([*left.labels, *right.labels]) if each in later]
        total = _Factor(_contract(left, right, labels), labels)
    result = (total if set(total.labels) <= set(kept) else _summed(total, kept)).aligned(kept)
    return Array(result.cells, result.axes, dtype, is_scalar=True)


def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis, axis, axis)
    x, y = move_axis(a, axisa, -1), move_axis(b, axisb, -1)
    for each in x, y:
        pin_along(each, -1)
        if each.shape[-1] != 3:
            raise current().refusal(f"np.cross is supported on vectors of 3 elements, not {each.shape[-1]}")
    following, preceding = [1, 2, 0], [2, 0, 1]
    product = x[..., following] * y[..., preceding] - x[..., preceding] * y[..., following]
    return np.moveaxis(product, -1, axisc)


def outer(a: Any, b: Any) -> Any:
    return reshape(a, -1)[:, None] * reshape(b, -1)


HANDLERS: Handlers = {
    **dict.fromkeys((np.matmul, np.linalg.matmul), matmul),
    **dict.fromkeys((np.vecdot, np.linalg.vecdot), vecdot),
    **dict.fromkeys((np.tensordot, np.linalg.tensordot), tensordot),
    **dict.fromkeys((np.cross, np.linalg.cross), cross),
    **dict.fromkeys((np.outer, np.linalg.outer), outer),
    np.matvec: partial(_generalised, np.matvec, ("ik", "k", "i")),
    np.vecmat: partial(_generalised, np.vecmat, ("k", "kj", "j")),
    np.dot: partial(_dot_along, -2),
    np.inner: partial(_dot_along, -1),
    np.vdot: lambda a, b: _dot_along(-1, reshape(a, -1), reshape(b, -1)),
    np.multiply.outer: lambda a, b: tensordot(a, b, 0),
    np.linalg.multi_dot: multi_dot,
    np.einsum: einsum,
}
