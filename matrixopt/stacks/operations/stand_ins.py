"""NumPy dispatches on arrays only, so `np.zeros(shape)` and `np.array([[c, -s], [s, c]])` never reach us.

We therefore run a copy of the function, in whose globals and closure `np`, `math` and its helpers have
stand-ins. Nothing that other code can see is patched.
"""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from matrixopt.stacks.operations import creation, joining
from matrixopt.stacks.operations.dispatch import HANDLERS, apply
from matrixopt.stacks.operations.operands import has_stand_in
from matrixopt.stacks.tracing.array import is_traced
from matrixopt.stacks.tracing.number import are_scalars, computed
from matrixopt.stacks.tracing.trace import active, is_installed
from matrixopt.stacks.tracing.trees import leaves

_ALWAYS_TRACED = (np.zeros, np.ones, np.empty, np.full, np.eye, np.identity)
_MAKE_ARRAYS = {*creation.HANDLERS, *joining.HANDLERS, np.diag}


def _package(function: object) -> str:
    return str(getattr(function, "__globals__", {}).get("__name__")).partition(".")[0]


def _on_lists(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """NumPy does not look for our arrays inside a list, as in `np.sum([a, b], axis=0)`."""
    if any(map(is_traced, leaves((arguments, keywords)))):
        return apply(function, *arguments, **keywords)
    return function(*arguments, **keywords)


def _create(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """A new array is traced even if it is constant, since the function may go on to assign to it."""
    if has_stand_in((arguments, keywords)) or function in _ALWAYS_TRACED:
        return apply(function, *arguments, **keywords)
    result = function(*arguments, **keywords)
    is_new = (
        isinstance(result, np.ndarray)
        and result.flags.owndata
        and not any(result is each for each in arguments)
    )
    is_supported = is_new and (result.dtype.kind in "biu" or result.dtype in (np.float32, np.float64))
    return apply(np.asarray, result) if is_supported and active.get() else result


def _scalar_function(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    if keywords or not are_scalars(arguments):
        return function(*arguments, **keywords)
    return computed(function, *arguments)


class _Module:
    def __init__(self, module: ModuleType, stand_ins: "_StandIns") -> None:
        self.__module, self.__stand_ins = module, stand_ins

    def __getattr__(self, name: str) -> Any:
        return self.__stand_ins.of(getattr(self.__module, name))

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("_Module__"):
            vars(self)[name] = value
        else:
            setattr(self.__module, name, value)


class _StandIns:
    def __init__(self, function: object) -> None:
        self._package = _package(function)
        self._functions: dict[FunctionType, FunctionType] = {}

    def of(self, value: Any) -> Any:
        """Most values stand for themselves."""
        if isinstance(value, ModuleType):
            return _Module(value, self)
        if not isinstance(value, np.ufunc) and any(value is each for each in HANDLERS):
            return partial(_create if value in _MAKE_ARRAYS else _on_lists, value)
        if isinstance(value, BuiltinFunctionType) and value.__self__ is math:
            return partial(_scalar_function, value)
        if isinstance(value, MethodType):
            return MethodType(self.of(value.__func__), value.__self__)
        return self._function(value) if isinstance(value, FunctionType) and self._is_users(value) else value

    def _is_users(self, function: FunctionType) -> bool:
        """A library's code may rely on getting plain arrays from NumPy."""
        package, file = _package(function), function.__code__.co_filename
        is_library = is_installed(file) or package == "matrixopt" or package in sys.stdlib_module_names
        return package == self._package or not is_library

    def _function(self, function: FunctionType) -> FunctionType:
        if function in self._functions:
            return self._functions[function]
        namespace, cells = dict(function.__globals__), [CellType() for _ in function.__closure__ or ()]
        copy = FunctionType(
            function.__code__, namespace, function.__name__, function.__defaults__, tuple(cells)
        )
        copy.__kwdefaults__, copy.__dict__ = function.__kwdefaults__, function.__dict__
        self._functions[function] = copy
        for name in _names_in(function.__code__) & namespace.keys():
            namespace[name] = self.of(namespace[name])
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it is empty
                cell.cell_contents = self.of(original.cell_contents)
        return copy


def with_stand_ins(function: Callable[..., Any]) -> Any:
    return _StandIns(function).of(function)


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(
        *(_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    )
