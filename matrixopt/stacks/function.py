"""What `matrixopt.jit` makes of a function."""

import sys
import threading
from collections.abc import Callable
from functools import partial, update_wrapper
from operator import attrgetter
from typing import Any, Generic, TypeVar

from matrixopt.errors import MatrixOptError
from matrixopt.stacks.calling.variant import Call, has_own_out, specialise
from matrixopt.stacks.operations.operands import as_array, assign
from matrixopt.stacks.operations.stand_ins import with_stand_ins
from matrixopt.stacks.tracing.script import STALE
from matrixopt.stacks.tracing.trace import active

Result = TypeVar("Result")

_MOST_VARIANTS = 64  # for each set of keywords. The code of one that is dropped stays cached
_NO_VARIANTS: list[Call] = [lambda arguments: STALE]


class Jitted(Generic[Result]):
    __wrapped__: Callable[..., Result]
    __qualname__: str

    def __init__(self, function: Callable[..., Result]) -> None:
        if not callable(function):
            raise MatrixOptError(f"matrixopt.jit takes a function, not {type(function).__name__}")
        update_wrapper(self, function, updated=())
        self._variants: dict[tuple[str, ...], list[Call]] = {}  # by keywords, the latest used first
        self._lock = threading.Lock()

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Result:
        names: tuple[str, ...] = ()
        if keywords:
            names, arguments = tuple(keywords), (*arguments, *keywords.values())
        result: Result = self._variants.get(names, _NO_VARIANTS)[0](arguments)
        if result is STALE:
            result = self._call_slowly(arguments, names)
        return result

    def _call_slowly(self, values: tuple[Any, ...], names: tuple[str, ...]) -> Any:
        if active.get():
            return self._inline(values, names)
        tried: list[Call] = []
        while True:
            for variant in [each for each in self._variants.get(names, ()) if each not in tried]:
                tried.append(variant)
                if (result := variant(values)) is not STALE:
                    self._put_first(variant, names)
                    return result
            with self._lock:  # threads that come together compile once
                if set(self._variants.get(names, ())) <= set(tried):
                    self._put_first(variant := specialise(self.__wrapped__, values, names).compiled(), names)
                    break
        if (result := variant(values)) is STALE:
            raise MatrixOptError(f"what {self!r} captures changed while it was compiled")
        return result

    def _put_first(self, variant: Call, names: tuple[str, ...]) -> None:
        """The list is replaced, since other threads may be reading it."""
        others = [each for each in self._variants.get(names, ()) if each is not variant]
        self._variants[names] = [variant, *others][:_MOST_VARIANTS]

    def _inline(self, values: tuple[Any, ...], names: tuple[str, ...]) -> Any:
        """A call from a function that is being traced."""
        count = len(values) - len(names)
        keywords = dict(zip(names, values[count:], strict=True))
        out = None if has_own_out(self.__wrapped__) else keywords.pop("out", None)
        result = with_stand_ins(self.__wrapped__)(*values[:count], **keywords)
        if out is None:
            return result
        outs, results = (each if isinstance(each, tuple) else (each,) for each in (out, result))
        written = tuple(map(_written, outs, [as_array(each).copy() for each in results]))
        return written if isinstance(result, tuple) else written[0]

    def ir(self, /, *arguments: Any, **keywords: Any) -> str:
        """The matrix IR for a call with these arguments, before any pass. The command accepts it."""
        return specialise(self.__wrapped__, (*arguments, *keywords.values()), tuple(keywords)).ir

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name if another process can import it, or else as the function, which cloudpickle can send."""
        try:
            is_named = attrgetter(self.__qualname__)(sys.modules[self.__module__]) is self
        except (AttributeError, KeyError):
            is_named = False
        if is_named and self.__module__ != "__main__":
            return self.__qualname__
        if is_named:  # its own name now leads to us
            self.__wrapped__.__qualname__ = f"{self.__qualname__}.__wrapped__"
        return Jitted, (self.__wrapped__,)

    def __repr__(self) -> str:
        return f"matrixopt.jit({self.__wrapped__!r})"


class _Method(partial[Any]):
    """A `Jitted` with its first argument."""

    def ir(self, /, *arguments: Any, **keywords: Any) -> str:
        assert isinstance(self.func, Jitted)
        return self.func.ir(*self.args, *arguments, **keywords)


def _written(target: Any, value: Any) -> Any:
    if target is None:
        return value
    assign(target, value)
    return target
