"""From a NumPy function and its arguments to the code that traces it, or to an error that names it."""

import inspect
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from matrixopt.stacks.operations import creation, elementwise, joining, linalg, products, reductions, views
from matrixopt.stacks.operations.operands import PLAIN_ARRAYS, as_array, assign, concrete_values
from matrixopt.stacks.tracing.number import are_scalars, computed
from matrixopt.stacks.tracing.trace import current

HANDLERS = {
    function: handler
    for module in (creation, elementwise, joining, linalg, products, reductions, views)
    for function, handler in module.HANDLERS.items()
}
_signature = cache(inspect.signature)


def apply(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    trace = current()
    outer = trace.operation
    trace.operation = outer or _name(function)
    try:
        return _apply(function, arguments, keywords)
    finally:
        trace.operation = outer


def _name(function: Any) -> str:
    if function in (operator.getitem, operator.setitem):
        return "indexing"
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"np.{owner.__name__}.{function.__name__}"
    return f"{getattr(function, '__module__', 'numpy')}.{function.__name__}".replace("numpy", "np", 1)


def _apply(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if isinstance(function, np.ufunc) and are_scalars(arguments) and not keywords:
        return computed(function, *arguments)
    if function not in HANDLERS:
        return _fold(function, arguments, keywords, current().operation)
    others = {name: value for name, value in keywords.items() if name != "out"}
    try:
        bound = _signature(HANDLERS[function]).bind(*arguments, **others)
    except TypeError as error:
        return _fold(function, arguments, keywords, f"this form of {current().operation} ({error})")
    out = keywords.get("out", bound.arguments.get("out"))
    result = HANDLERS[function](*arguments, **others)
    if out is None:
        return result
    [target] = out if isinstance(out, tuple) else [out]
    assign(target, result, keywords.get("casting", "same_kind"))
    return target


def _fold(function: Callable[..., Any], arguments: Any, keywords: Any, use: str) -> Any:
    """Any function will do on constants."""
    arguments, keywords = concrete_values((arguments, keywords), use)
    result = function(*arguments, **keywords)
    is_plain = type(result) in PLAIN_ARRAYS and result.dtype.kind in "biuf"
    return as_array(result) if is_plain and result.flags.writeable else result
