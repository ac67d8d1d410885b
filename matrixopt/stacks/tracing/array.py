"""The stand-in for an array. Its operators and methods call NumPy, which dispatches to the trace."""

import operator
from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from matrixopt.stacks.emit.code import DType
from matrixopt.stacks.emit.graph import Cells, Operand, is_constant
from matrixopt.stacks.tracing.number import Number, fixed, sample
from matrixopt.stacks.tracing.trace import LARGEST_ITEM, Axes, current

# Those that take the same arguments as the function of that name, after the array.
_METHODS = (
    "all any argmax argmin astype clip conj conjugate cumprod cumsum diagonal dot max mean min prod "
    "ravel repeat round squeeze std sum swapaxes take trace var"
)


class Array(NDArrayOperatorsMixin):
    def __init__(self, cells: Cells, axes: Axes, dtype: DType, is_scalar: bool = False) -> None:
        """The cells have length 1 along the stack's axes. `is_scalar` says what it is if it has no axis."""
        self.cells, self.axes, self.dtype = cells, axes, dtype
        self.is_scalar = is_scalar and not axes
        trace = current()
        trace.require_supported(dtype)
        trace.pin(each for each in axes if axes.count(each) > 1)
        if cells.size > LARGEST_ITEM:
            raise trace.refusal(
                f"{trace.operation} makes an item of {cells.size} elements, but the most is {LARGEST_ITEM}"
            )

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` answers as it would for the value."""
        return self.dtype.type if self.is_scalar else np.ndarray

    @property
    def operand(self) -> Operand:
        return Operand(self.cells, self.dtype)

    @property
    def lengths(self) -> tuple[int, ...]:
        """The shape on this call."""
        return tuple(axis.length if axis else n for axis, n in zip(self.axes, self.cells.shape, strict=True))

    @property
    def shape(self) -> tuple[Any, ...]:
        pairs = zip(self.axes, self.lengths, strict=True)
        return tuple(Number(axis.expression, n, axis) if axis else n for axis, n in pairs)

    @property
    def ndim(self) -> int:
        return len(self.axes)

    @property
    def size(self) -> Any:
        return prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def T(self) -> Any:
        return np.transpose(self)

    @property
    def mT(self) -> Any:
        return np.matrix_transpose(self)

    @property
    def real(self) -> "Array":
        return self

    def reshape(self, *shape: Any, **keywords: Any) -> Any:
        return current().apply(np.reshape, self, shape[0] if len(shape) == 1 else shape, **keywords)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 and np.ndim(axes[0]) else axes or None)

    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    def fill(self, value: Any) -> None:
        self[...] = value

    def copy(self, order: Any = "C") -> "Array":
        return Array(self.cells.copy(), self.axes, self.dtype, self.is_scalar)

    __copy__ = __deepcopy__ = copy

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS.split():
            return lambda *arguments, **keywords: current().apply(
                getattr(np, name), self, *arguments, **keywords
            )
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute '{name}'")
        return getattr(self.concrete(f"the attribute '{name}'"), name)

    def __setattr__(self, name: str, value: object) -> None:
        if hasattr(np.ndarray, name) and (name != "dtype" or name in vars(self)):
            raise current().refusal(f"setting the attribute '{name}' is not supported")
        vars(self)[name] = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if self.is_scalar and keywords.get("out", [None])[0] is self:  # `+=` on a scalar makes a new one
            del keywords["out"]
        return current().apply(ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **keywords)

    def __array_function__(
        self, function: Callable[..., Any], types: object, arguments: Any, keywords: Any
    ) -> Any:
        return current().apply(function, *arguments, **keywords)

    def __pow__(self, exponent: Any) -> Any:
        """NumPy's operator calls `square` for 2, which gives bool another dtype than `power` does."""
        is_square = not self.is_scalar and type(sample(exponent)) is int and exponent == 2
        return np.square(self) if is_square else np.power(self, exponent)

    def __getitem__(self, index: Any) -> Any:
        return current().apply(operator.getitem, self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        current().apply(operator.setitem, self, index, value)

    def __len__(self) -> int:
        if not self.axes:
            raise TypeError("len() of unsized object")
        return int(fixed(self.shape[0]))

    def __iter__(self) -> Iterator[Any]:
        return iter([self[n] for n in range(len(self))])

    def __repr__(self) -> str:
        return repr(self.concrete("printing an array"))

    def concrete(self, use: str, advice: str = "") -> Any:
        """The values, if they do not depend on the arguments."""
        if not is_constant(self.cells):
            raise current().refusal(f"{use} is not supported on values that depend on the arguments{advice}")
        array = np.broadcast_to(self.cells.astype(self.dtype), [fixed(each) for each in self.shape])
        return array[()] if self.is_scalar else array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        advice = "; make local arrays with np.array, np.zeros_like or np.stack"
        return np.array(self.concrete("conversion to a plain array", advice), dtype)

    def __bool__(self) -> bool:
        return bool(self.concrete("branching (`if`, `while`, `and`, `or`, `assert`)", "; use np.where"))

    def __index__(self) -> int:
        return operator.index(self.concrete("use as an index or a count"))

    def __int__(self) -> int:
        return int(self.concrete("int()", "; use astype"))

    def __float__(self) -> float:
        advice = "; use NumPy's functions, and make local arrays with np.array or np.zeros_like"
        return float(self.concrete("conversion to a Python float", advice))

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.concrete("round()", "; use np.round"), digits)

    def __format__(self, format_spec: str) -> str:
        return format(self.concrete("printing an array"), format_spec)


def is_traced(value: object) -> bool:
    return type(value) is Array
