"""Checks that nothing has changed that a function can read, other than its array and number arguments.

The walk starts at the function, and follows the globals that its bytecode names, its closure and defaults,
the items of containers, and each attribute whose name is in any code that it reached.
"""

import argparse
import pickle
import sys
import sysconfig
from contextlib import suppress
from enum import Enum
from functools import partial
from inspect import getattr_static
from types import (
    BuiltinFunctionType,
    EllipsisType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from matrixopt.errors import MatrixOptError
from matrixopt.stacks.calling.bytecode import Kind, uses
from matrixopt.stacks.tracing.array import is_traced
from matrixopt.stacks.tracing.number import is_number
from matrixopt.stacks.tracing.script import Script
from matrixopt.stacks.tracing.trace import is_installed
from matrixopt.syntax import word_set

_VALUES = (NoneType, EllipsisType, int, float, complex, str, bytes, range, slice, np.generic, np.dtype, Enum)
_LONGEST_SCRIPT = 20_000  # lines
_MISSING = object()
_PACKAGES = ("numpy", "matrixopt")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_IS_HEAP_TYPE = 1 << 9  # in a class's `__flags__`: it was made at run time

# What these give may change with no change to any object.
_OUTSIDE_MODULES = word_set("time datetime os posix io _io pathlib random secrets socket subprocess")
# With these, code can reach attributes that it does not name.
_REFLECTION = word_set("getattr hasattr vars __dict__ attrgetter asdict astuple replace deepcopy")
_CONSTRUCTORS = word_set("__new__ __init__ __post_init__")
_UNCALLED_METHODS = word_set("__repr__ __eq__ __hash__ __setattr__ __delattr__ __getstate__ __setstate__")


def _package(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(name or "").partition(".")[0]


def _is_library(value: Any) -> bool:
    """Whether it is NumPy's, ours or Python's own. Its code and attributes are taken not to change."""
    if isinstance(value, type) and value.__flags__ & _IS_HEAP_TYPE:
        module = sys.modules.get(value.__module__)
        is_there = getattr(module, value.__name__, None) is value
        return _package(value) in _PACKAGES or (is_there and _is_library(module))
    if isinstance(value, ModuleType | FunctionType):
        namespace = vars(value) if isinstance(value, ModuleType) else value.__globals__
        package, file = str(namespace.get("__name__")).partition(".")[0], namespace.get("__file__")
        is_standard = package in sys.stdlib_module_names and (not file or file.startswith(_STANDARD_LIBRARY))
        return package in _PACKAGES or is_standard
    return _package(value) in _PACKAGES or _package(value) in sys.stdlib_module_names


def _reads_its_state(kind: type) -> bool:
    """Whether an instance keeps all its state in attributes."""
    plain = (object, SimpleNamespace, argparse.Namespace, argparse._AttributeHolder, tuple, list, dict)
    return all(
        each in plain
        or (each.__flags__ & _IS_HEAP_TYPE and (not _is_library(each) or _package(each) in ("abc", "typing")))
        for each in kind.__mro__
    )


def _is_slot(value: object, attribute: str) -> bool:
    member = getattr_static(type(value), attribute, None)
    return isinstance(member, MemberDescriptorType) and hasattr(value, attribute)


def _special_methods(kind: type) -> list[str]:
    """Those that are written in Python. Code calls them without naming them."""
    members = (each for base in kind.__mro__ if not _is_library(base) for each in vars(base).items())
    names = (name for name, each in members if name.startswith("__") and isinstance(each, FunctionType))
    return [name for name in names if name not in _UNCALLED_METHODS]


def watch(script: Script, roots: dict[str, Any], place: str) -> list[str]:
    """`roots` are values, by their expressions. Gives the expression of each array that was reached."""
    names: set[str] = set()
    while not (found := _Walk(Script(), names, place).run(roots).names) <= names:
        names |= found
    return _Walk(script, names, place).run(roots).arrays


class _Walk:
    def __init__(self, script: Script, attributes: set[str], place: str) -> None:
        self.script, self.attributes, self.place = script, sorted(attributes), place
        self.is_reflective = not _REFLECTION.isdisjoint(attributes)
        self.names: set[str] = set()  # in the code that is reached
        self.arrays: list[str] = []
        self._seen: dict[int, tuple[str, Any]] = {}

    def run(self, roots: dict[str, Any]) -> "_Walk":
        for expression, value in roots.items():
            self._watch(expression, value)
        return self

    def _refusal(self, reason: str) -> MatrixOptError:
        return MatrixOptError(f"{self.place}: matrixopt.jit: {reason}")

    def _watch(self, expression: str, value: Any) -> None:
        script = self.script
        if script.length > _LONGEST_SCRIPT:
            raise self._refusal(
                "the function captures too much to check on each call; pass it arrays instead"
            )
        if is_traced(value) or is_number(value):
            raise self._refusal("keeping a value in a captured object is not supported; return it")
        if isinstance(value, _VALUES):
            if self.is_reflective and isinstance(value, str) and value.isidentifier():
                self.names.add(value)
            script.require_value(script.evaluate(expression), value)
        elif id(value) in self._seen:
            script.require(f"{expression} is {self._seen[id(value)][0]}")
        elif isinstance(value, ModuleType | type) or (callable(value) and self._is_library_function(value)):
            script.require_identity(expression, value)
            self._seen[id(value)] = script.constant(value), value
            self._watch_namespace(value)
        else:
            self._seen[id(value)] = (name := script.evaluate(expression)), value
            script.require_type(name, value)
            self._watch_contents(name, value)

    def _is_library_function(self, value: Any) -> bool:
        if isinstance(value, FunctionType):
            return _is_library(value) and not hasattr(value, "__wrapped__")
        if isinstance(value, BuiltinFunctionType):
            return isinstance(value.__self__, ModuleType | type | NoneType | np.ufunc)
        return isinstance(value, np.ufunc | type(np.sum))

    def _watch_namespace(self, value: Any) -> None:
        """A module or a class."""
        if _package(value) in _OUTSIDE_MODULES and _is_library(value):
            raise self._refusal(f"{value.__name__} is not supported: it may give something else on each call")
        if not isinstance(value, ModuleType | type) or _is_library(value):
            return
        name = self.script.constant(value)
        special = _special_methods(value) if isinstance(value, type) else []
        for attribute in [*self.attributes, *special]:
            if getattr_static(value, attribute, _MISSING) is _MISSING:
                if self.is_reflective:
                    self.script.require(f"not hasattr({name}, {attribute!r})")
            elif hasattr(value, attribute) and (not attribute.startswith("__") or attribute in special):
                self._watch(f"{name}.{attribute}", getattr(value, attribute))

    def _watch_contents(self, name: str, value: Any) -> None:
        script = self.script
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.arrays.append(name)
            script.require(f"{name}.tobytes() == {script.constant(value.tobytes())}")
            script.require(
                f"{name}.shape == {value.shape} and {name}.dtype == {script.constant(value.dtype)}"
            )
        elif isinstance(value, FunctionType) and not _is_library(value):
            self._watch_function(name, value)
        elif isinstance(value, MethodType | BuiltinFunctionType):
            self._watch_attributes(
                name, value, ["__self__", "__func__" if isinstance(value, MethodType) else "__name__"]
            )
        elif isinstance(value, partial):
            self._watch_attributes(name, value, ["func", "args", "keywords"])
        elif isinstance(value, property):
            self._watch_attributes(name, value, ["fget"])
        elif isinstance(value, MemberDescriptorType) or type(value).__name__ == "_tuplegetter":
            script.require_identity(name, value)
        elif _is_library(type(value)) and (
            wrapped := [each for each in ("__wrapped__", "func") if hasattr(value, each)]
        ):
            self._watch_attributes(name, value, wrapped)
        elif _reads_its_state(type(value)):
            self._watch_items(name, value)
            self._watch_instance(name, value)
        else:
            self._watch_pickled(name, value)

    def _watch_attributes(self, name: str, value: Any, attributes: list[str]) -> None:
        for attribute in attributes:
            self._watch(f"{name}.{attribute}", getattr(value, attribute))

    def _watch_items(self, name: str, value: Any) -> None:
        script = self.script
        if isinstance(value, dict):
            script.require(f"list({name}) == {script.constant(list(value))}")
            for key, item in value.items():
                self._watch(f"{name}[{script.constant(key)}]", item)
        elif isinstance(value, tuple | list):
            for variable, item in zip(script.unpack(name, len(value)), value, strict=True):
                self._watch(variable, item)

    def _watch_instance(self, name: str, value: Any) -> None:
        kind, own = type(value), getattr(value, "__dict__", {})
        if hasattr(value, "__dict__") and (self.is_reflective or hasattr(kind, "__getattr__")):
            self.script.require(f"list({name}.__dict__) == {self.script.constant(list(own))}")
            for key in own:
                self._watch(f"{name}.__dict__[{self.script.constant(key)}]", own[key])
        if self.is_reflective:
            self.names.update(each for each in dir(kind) if _is_slot(value, each))
        operators = [each for each in _special_methods(kind) if each not in _CONSTRUCTORS]
        for attribute in [*(each for each in self.attributes if not each.startswith("__")), *operators]:
            member = getattr_static(kind, attribute, _MISSING)
            if _is_slot(value, attribute) or (attribute in own and not isinstance(member, property)):
                self._watch(f"{name}.{attribute}", getattr(value, attribute))
            elif any(attribute in vars(base) for base in kind.__mro__ if not _is_library(base)):
                if hasattr(value, "__dict__"):
                    self.script.require(f"{attribute!r} not in {name}.__dict__")
                self._watch(f"{self.script.constant(kind)}.{attribute}", getattr(kind, attribute))

    def _watch_pickled(self, name: str, value: Any) -> None:
        try:
            state = pickle.dumps(value)
        except Exception:
            raise self._refusal(
                f"it cannot be seen whether a captured {type(value).__name__} changes"
            ) from None
        self.script.require(f"{self.script.call(pickle.dumps, name)} == {self.script.constant(state)}")

    def _watch_function(self, name: str, function: FunctionType) -> None:
        script, code, outer_place = self.script, function.__code__, self.place
        script.require_identity(f"{name}.__code__", code)
        script.require_identity(f"{name}.__globals__", function.__globals__)
        defaults = [each for each in ("__defaults__", "__kwdefaults__") if getattr(function, each)]
        self._watch_attributes(
            name, function, [*defaults, *(each for each in self.attributes if each in vars(function))]
        )
        try:
            for use in uses(function):
                self.place = use.place
                self.names.add(use.name)
                self._watch_name(name, function, use.kind, use.name)
        except MatrixOptError as error:
            if is_installed(outer_place) or not is_installed(code.co_filename):
                raise
            self.place = outer_place
            reason = f"this use of {_package(function)} is not supported; pass its result as an argument"
            raise self._refusal(reason) from error
        self.place = outer_place

    def _watch_name(self, name: str, function: FunctionType, kind: Kind, word: str) -> None:
        script, namespace = self.script, function.__globals__
        if kind is Kind.GLOBAL and word in namespace:
            self._watch(f"{script.constant(namespace)}[{word!r}]", namespace[word])
        elif kind is Kind.GLOBAL:
            script.require(f"{word!r} not in {script.constant(namespace)}")
        elif kind is Kind.MODULE and word in sys.modules:
            self._watch(script.constant(sys.modules[word]), sys.modules[word])
        elif kind is Kind.CELL and function.__closure__:
            position = function.__code__.co_freevars.index(word)
            with suppress(ValueError):  # the cell is empty
                self._watch_attributes(
                    f"{name}.__closure__[{position}]", function.__closure__[position], ["cell_contents"]
                )
