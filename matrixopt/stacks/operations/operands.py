"""Making an `Array` of any operand, converting it, and broadcasting it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from matrixopt.stacks.emit.arithmetic import convert
from matrixopt.stacks.emit.code import DType, Value
from matrixopt.stacks.emit.graph import Cells, Operand, Step, is_constant
from matrixopt.stacks.tracing.array import Array, is_traced
from matrixopt.stacks.tracing.number import fixed, is_number, sample
from matrixopt.stacks.tracing.trace import Axes, Input, current, is_like_matrix_axis
from matrixopt.stacks.tracing.trees import leaves, map_leaves

Handlers = dict[Any, Callable[..., Any]]
PLAIN_ARRAYS = (np.ndarray, np.memmap)  # other subclasses have operators of their own


def has_stand_in(tree: Any) -> bool:
    return any(is_traced(each) or is_number(each) for each in leaves(tree))


def concrete_values(tree: Any, use: str) -> Any:
    """With each stand-in replaced by its value. `use` names what is refused if an array's is not known."""
    return map_leaves(lambda each: each.concrete(use) if is_traced(each) else fixed(each), tree)


def as_array(value: Any, dtype: DType | None = None) -> Array:
    """As `np.asarray` would."""
    if is_traced(value):
        return cast(value, dtype or value.dtype)
    if is_number(value):
        return _from_number(value.expression, np.asarray(value.value, dtype))
    if isinstance(value, list | tuple) and has_stand_in(value):
        dtype = dtype or np.result_type(*(np.result_type(_dtype_or_scalar(each)) for each in leaves(value)))
        stacked: Array = current().apply(np.stack, [as_array(each, dtype) for each in value])
        return stacked
    if isinstance(value, np.ndarray) and type(value) not in PLAIN_ARRAYS:
        raise current().refusal(f"{current().operation} is not supported on a {type(value).__name__}")
    return _from_constant(np.asarray(value, dtype))


def _dtype_or_scalar(value: Any) -> Any:
    return value.dtype if is_traced(value) else sample(value)


def promoted(*values: Any) -> DType:
    """Python's scalars are weak, as in arithmetic."""
    arrays = (as_array(each) if isinstance(each, list | tuple) else each for each in values)
    return np.result_type(*map(_dtype_or_scalar, arrays))


def new_input(given: Input) -> Array:
    step = Step(None)
    current().inputs[step] = given
    shape = [1 if axis else length for axis, length in zip(given.axes, given.shape, strict=True)]
    return Array(step.cells(shape), given.axes, given.dtype)


def _from_number(expression: str, value: Any) -> Array:
    trace = current()
    script = trace.script
    array = script.evaluate(script.call(np.asarray, expression, script.constant(value.dtype)))
    if array not in trace.numbers:
        trace.numbers[array] = new_input(Input(array, value.dtype, (), ()))
    shared: Array = trace.numbers[array]
    return shared.copy()


def _from_constant(array: Any) -> Array:
    """A matrix becomes constants in the IR. A stack of them is passed to the kernel as an argument is."""
    trace, dtype = current(), array.dtype.newbyteorder("=")
    trace.require_supported(dtype)
    depths = range(array.ndim, 0, -1)
    axes = tuple(
        None if length <= 1 or is_like_matrix_axis(length, depth) else trace.fixed_axis(length, depth)
        for length, depth in zip(array.shape, depths, strict=True)
    )
    first_item = array[(*(slice(1 if axis else None) for axis in axes), ...)]
    if not any(axes) or all(stride == 0 for axis, stride in zip(axes, array.strides, strict=True) if axis):
        return Array(first_item.astype(object), axes, dtype)
    return new_input(
        Input(trace.script.constant(np.array(array, dtype, order="C")), dtype, axes, array.shape)
    )


def cast(array: Array, dtype: DType) -> Array:
    """The array itself, if it has that dtype."""
    if dtype == array.dtype:
        return array
    source = array.dtype
    current().require_supported(dtype)
    result = lanewise(
        lambda code, value: convert(code, value, source, dtype), lambda x: x.astype(dtype), dtype, [array]
    )
    return Array(result.cells, result.axes, dtype, array.is_scalar)


def lanewise(
    emit: Callable[..., Value], fold: Callable[..., Any], dtype: DType, arrays: Sequence[Array]
) -> Array:
    """`emit` makes the IR for an operation, and `fold` does it on constants."""
    axes = broadcast_axes(arrays)
    cells = np.broadcast_arrays(*(each.cells for each in arrays))
    operands = [Operand(each, array.dtype) for each, array in zip(cells, arrays, strict=True)]
    if all(map(is_constant, cells)):
        with np.errstate(all="ignore"):
            result = np.asarray(fold(*(each.cells.astype(each.dtype) for each in operands)), dtype)
        return Array(result.astype(object), axes, dtype, is_scalar=True)
    step = Step(lambda code, *values: [emit(code, *values)], operands)
    return Array(step.cells(cells[0].shape), axes, dtype, is_scalar=True)


def broadcast_axes(arrays: Sequence[Array], core: int = 0) -> Axes:
    """Those of the result, leaving out the last `core` axes of each array."""
    trace, axes = current(), []
    shape = np.broadcast_shapes(*(each.lengths[: each.ndim - core] for each in arrays))
    for position, length in enumerate(shape, -len(shape) - core):
        present = [(each.axes[position], each.lengths[position]) for each in arrays if each.ndim >= -position]
        trace.pin(axis for axis, own in present if own != length)
        paired = [axis for axis, own in present if axis or own != 1]
        axes.append(trace.common_axis(paired) if paired else None)
    return tuple(axes)


def stretched(value: Array, target: Array) -> Cells:
    """The value's cells, broadcast to the target's shape."""
    if np.broadcast_shapes(value.lengths, target.lengths) != target.lengths:
        raise ValueError(
            f"could not broadcast input array from shape {value.lengths} into shape {target.lengths}"
        )
    axes = broadcast_axes([value, target])
    current().pin(axis for axis, own in zip(axes, target.axes, strict=True) if axis is not own)
    return np.broadcast_to(value.cells, target.cells.shape)


def assign(target: Any, value: Any, casting: Any = "same_kind") -> None:
    """As `np.copyto` does."""
    if not is_traced(target):
        raise current().refusal(
            f"{current().operation} writes to a plain array; make local arrays with np.zeros or np.zeros_like"
        )
    source = promoted(value, target) if is_weak(value) else promoted(value)
    if not np.can_cast(source, target.dtype, casting):
        raise TypeError(
            f"Cannot cast array data from {source!r} to {target.dtype!r} according to the rule {casting!r}"
        )
    target.cells[...] = stretched(as_array(value, target.dtype), target)


def is_weak(value: Any) -> bool:
    """Whether it is a Python number, which takes the dtype of the array that it meets."""
    return type(sample(value)) in (int, float)


def boxed(cells: Any) -> Cells:
    """NumPy gives a lone cell in place of an array with no axes."""
    return np.asarray(cells, object)
