"""The Python that a call runs, written as straight-line source because each lookup and loop would show.

    def call(arguments):
        try:
            t0, t1, = arguments                     # the checks
            if not (type(t1) is c0): return STALE
            t2 = c1(t1, c2)
        except Exception:
            return STALE
        ...                                         # the actions

Users' values enter it as names, and never as text.
"""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

STALE = object()  # the answer to a call for which the function must be traced again


def is_same(value: Any, expected: Any) -> bool:
    """Unlike `==`, it tells 1 from 1.0 and 0.0 from -0.0, and takes NaN for NaN."""
    if type(value) is not type(expected):
        return False
    if isinstance(value, np.generic):
        return bool(value.dtype == expected.dtype and value.tobytes() == expected.tobytes())
    return repr(value) == repr(expected) if isinstance(value, float | complex) else bool(value == expected)


class Script:
    def __init__(self) -> None:
        self._checks: list[str] = []
        self._actions: list[str] = []
        self._namespace: dict[str, Any] = {"STALE": STALE}
        self._names: dict[int, str] = {}  # of the objects in the namespace, by identity
        self._known: dict[str, str] = {}  # the variable that holds each expression
        self._numbers = count()

    def constant(self, value: object) -> str:
        name = self._names.setdefault(id(value), f"c{len(self._names)}")
        self._namespace[name] = value
        return name

    def call(self, function: object, *arguments: str) -> str:
        """As an expression."""
        return f"{self.constant(function)}({', '.join(arguments)})"

    def variable(self) -> str:
        return f"t{next(self._numbers)}"

    def unpack(self, expression: str, length: int) -> list[str]:
        names = [self.variable() for _ in range(length)]
        self._checks.append(f"[{', '.join(names)}] = {expression}")
        return names

    def evaluate(self, expression: str) -> str:
        """Among the checks. Gives a variable that holds the value."""
        if not expression.isidentifier() and expression not in self._known:
            self._known[expression] = self.variable()
            self._checks.append(f"{self._known[expression]} = {expression}")
        return self._known.get(expression, expression)

    def require(self, condition: str) -> None:
        if (line := f"if not ({condition}): return STALE") not in self._known:
            self._known[line] = ""
            self._checks.append(line)

    def require_identity(self, expression: str, value: object) -> None:
        self.require(f"{expression} is {self.constant(value)}")

    def require_type(self, expression: str, value: object) -> None:
        self.require_identity(f"type({expression})", type(value))

    def require_value(self, expression: str, value: object) -> None:
        expected = self.constant(value)
        self.require(f"{expression} is {expected} or {self.call(is_same, expression, expected)}")

    def act(self, statement: str) -> None:
        self._actions.append(statement)

    @property
    def length(self) -> int:
        return len(self._checks)

    def compiled(self) -> Callable[[tuple[Any, ...]], Any]:
        lines = [
            "def call(arguments):",
            "    try:",
            *(f"        {each}" for each in self._checks or ["pass"]),
            "    except Exception:",
            "        return STALE",
            *(f"    {each}" for each in self._actions),
        ]
        namespace = dict(self._namespace)
        exec(compile("\n".join(lines), "<matrixopt.jit>", "exec"), namespace)
        call: Callable[[tuple[Any, ...]], Any] = namespace["call"]
        return call
