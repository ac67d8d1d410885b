"""A scalar argument, a stack's length, or something computed from them alone.

Such arithmetic is left to Python: the script repeats it on each call, so a new `dt` needs no new code. Where
the function needs the value itself, as `range(n)` and `if dt > 0` do, the script checks that it is the same.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from matrixopt.stacks.tracing.trace import Axis, current

SCALARS = (int, float, np.number, np.bool_)


class Number:
    def __init__(self, expression: str, value: Any, axis: Axis | None = None) -> None:
        """`axis` is the one whose length it is."""
        self.expression, self.value, self.axis = expression, value, axis

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` answers as it would for the value."""
        return type(self.value)

    def fixed(self) -> Any:
        script = current().script
        script.require_value(script.evaluate(self.expression), self.value)
        return self.value

    def __bool__(self) -> bool:
        return bool(fixed(computed(bool, self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.fixed(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return current().apply(ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.value if name in ("dtype", "shape", "ndim") else self.fixed(), name)


def is_number(value: object) -> bool:
    return type(value) is Number


def are_scalars(values: Iterable[object]) -> bool:
    """By their real types, since `isinstance` would take an array with no axes for its scalar."""
    return all(issubclass(type(each), (Number, *SCALARS)) for each in values)


def fixed(value: Any) -> Any:
    return value.fixed() if is_number(value) else value


def sample(value: Any) -> Any:
    """Its value on this call, for a purpose that does not depend on it."""
    return value.value if is_number(value) else value


def computed(function: Callable[..., Any], *operands: Any) -> Any:
    """A pure function of scalars."""
    if not any(map(is_number, operands)):
        return function(*operands)
    script = current().script
    try:
        value = function(*map(sample, operands))
    except Exception:
        return function(*map(fixed, operands))  # the function may catch this, but only for these values
    arguments = (each.expression if is_number(each) else script.constant(each) for each in operands)
    result = Number(script.evaluate(script.call(function, *arguments)), value)
    if not isinstance(value, SCALARS):
        return result.fixed()
    script.require_type(result.expression, value)
    return result


def _operator(function: Callable[..., Any], is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: Number, *others: Any) -> Any:
        if not are_scalars(others):
            return NotImplemented
        return computed(function, *others, self) if is_reflected else computed(function, self, *others)

    return method


def _conversion(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: function(self.fixed(), *others)


for _name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split():  # noqa: SIM905
    setattr(Number, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
    setattr(Number, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), is_reflected=True))
for _name in "eq ne lt le gt ge neg pos abs invert".split():  # noqa: SIM905
    setattr(Number, f"__{_name}__", _operator(getattr(operator, _name)))
for _function in divmod, round, math.floor, math.ceil, math.trunc:
    setattr(Number, f"__{_function.__name__}__", _operator(_function))
for _convert in int, float, complex, operator.index, hash, str, repr, format:
    setattr(Number, f"__{_convert.__name__}__", _conversion(_convert))
