"""The names that a function's code uses, and the statements that a compiled function could not repeat."""

import dis
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from matrixopt.errors import MatrixOptError
from matrixopt.syntax import word_set

# Built-ins and attributes of NumPy whose results may change with no change to any object.
_OUTSIDE_BUILT_INS = word_set("open input eval exec globals")
_OUTSIDE_NUMPY = word_set("random load loadtxt genfromtxt fromfile memmap")


class Kind(Enum):
    GLOBAL = auto()
    CELL = auto()  # of the closure
    MODULE = auto()
    OTHER = auto()  # an attribute, or a string that may name one


class Use(NamedTuple):
    kind: Kind
    name: str
    place: str


def place_of(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}:1" if code else repr(function)


def uses(function: FunctionType) -> Iterator[Use]:
    """Those of nested functions too."""
    for code in _nested(function.__code__):
        for previous, instruction in pairwise(_instructions(code)):
            if not isinstance(name := instruction.argval, str):
                continue
            line, _, column, _ = instruction.positions or dis.Positions()
            place = f"{code.co_filename}:{line}:{(column or 0) + 1}"
            if obstacle := _obstacle(function, code, previous, instruction):
                raise MatrixOptError(f"{place}: matrixopt.jit: {obstacle}")
            if instruction.opcode in dis.hasfree and name in function.__code__.co_freevars:
                yield Use(Kind.CELL, name, place)
            elif instruction.opname == "IMPORT_NAME":
                yield Use(Kind.MODULE, name, place)
            elif name.isidentifier() and instruction.opcode in (*dis.hasname, *dis.hasconst):
                yield Use(Kind.GLOBAL if instruction.opname == "LOAD_GLOBAL" else Kind.OTHER, name, place)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@lru_cache(1024)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


def _obstacle(
    function: FunctionType, code: CodeType, previous: dis.Instruction, instruction: dis.Instruction
) -> str | None:
    opcode, name, namespace = instruction.opname, instruction.argval, function.__globals__
    is_captured = opcode == "STORE_DEREF" and name in function.__code__.co_freevars
    if opcode == "STORE_GLOBAL" or is_captured or (opcode == "STORE_ATTR" and not _is_new(code, previous)):
        return f"assigning to '{name}' is not supported, since the function's code is not run on each call"
    is_built_in = opcode == "LOAD_GLOBAL" and name not in namespace
    is_numpys = previous.opname == "LOAD_GLOBAL" and namespace.get(previous.argval) is np
    if (is_built_in and name in _OUTSIDE_BUILT_INS) or (is_numpys and name in _OUTSIDE_NUMPY):
        return f"'{name}' is not supported, since it may give something else on each call"
    return None


def _is_new(code: CodeType, load: dis.Instruction) -> bool:
    """Whether the object that an instruction loads is likely to have been made during the call."""
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    name = load.argval[-1] if isinstance(load.argval, tuple) else load.argval  # Python 3.13 loads two at once
    is_local = "LOAD_FAST" in load.opname and name not in parameters
    return is_local or code.co_name in ("__init__", "__post_init__")
