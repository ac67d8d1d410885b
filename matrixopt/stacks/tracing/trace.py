"""One run of a function on stand-ins, and which of its axes are the stack.

Every axis of every argument starts as one of the stack's, with a length that is known only at run time. An
operation that looks along an axis *pins* it: it becomes an axis of the item, with a constant length. One that
pairs two axes *joins* them. Either is noted in `Lessons`, and the function is run again. So an axis stays in
the stack only if the function treats all its positions alike, and then a loop over it gives NumPy's result.
"""

import inspect
import sysconfig
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from matrixopt.errors import MatrixOptError
from matrixopt.stacks.emit.code import DType
from matrixopt.stacks.emit.graph import Cells, Operand, Step
from matrixopt.stacks.tracing.script import Script

LONGEST_AXIS = 64  # of an item
LARGEST_ITEM = LONGEST_AXIS * LONGEST_AXIS  # elements
_LONGEST_LIKELY_AXIS = 32  # where it could as well be the stack's

active: ContextVar["Trace | None"] = ContextVar("active", default=None)


class Retrace(BaseException):
    """Something was learnt. It is no `Exception`, so that the function's own handlers let it through."""


class AxisKey(NamedTuple):
    """It names an axis from one run to the next."""

    ordinal: int
    length: int


@dataclass(eq=False)
class Axis:
    """One of the stack's."""

    key: AxisKey
    expression: str  # for its length, in the script
    depth: int  # 1 if it is the last axis of every array that brought it in, 2 if at least the last but one

    @property
    def length(self) -> int:
        return self.key.length

    @property
    def may_be_matrix_axis(self) -> bool:
        return is_like_matrix_axis(self.length, self.depth)


Axes = tuple[Axis | None, ...]  # None for an axis of the item


def is_like_matrix_axis(length: int, depth: int) -> bool:
    return depth <= 2 and length <= _LONGEST_LIKELY_AXIS


@dataclass
class Lessons:
    pinned: set[AxisKey] = field(default_factory=set)
    joined: dict[AxisKey, AxisKey] = field(default_factory=dict)  # to an earlier axis

    def representative(self, key: AxisKey) -> AxisKey:
        while key in self.joined:
            key = self.joined[key]
        return key


class Input(NamedTuple):
    """An array that a kernel may read."""

    expression: str
    dtype: DType
    axes: Axes
    shape: tuple[int, ...]


class Check(NamedTuple):
    """Where `fails` is true for some item, the call raises the error."""

    fails: Operand
    axes: Axes
    error: type[Exception]
    message: str


class Trace:
    def __init__(self, lessons: Lessons, apply: Callable[..., Any], place: str) -> None:
        """`apply` takes a function and its arguments. `place` is blamed when no user's code is running."""
        self.lessons, self.apply, self._place = lessons, apply, place
        self.script = Script()
        self.inputs: dict[Step, Input] = {}
        self.numbers: dict[str, Any] = {}  # the array made of each number, by its expression
        self.checks: list[Check] = []
        # The results of `reshape`. Whether NumPy's would be a view of an argument depends on its strides.
        self.reshaped: list[Cells] = []
        self.operation = ""  # the one that the user's code is in
        self.interruption: BaseException | None = None  # NumPy and the function may swallow it
        self._axes: dict[AxisKey, Axis] = {}
        self._axes_made = 0

    def new_axis(self, length: int, expression: str, depth: int) -> Axis | None:
        """The caller must check on each call that the expression has the length of the result's axis."""
        self._axes_made += 1
        key = self.lessons.representative(AxisKey(self._axes_made, length))
        if key in self.lessons.pinned:
            return None
        axis = self._axes.setdefault(key, Axis(key, expression, depth))
        axis.depth = max(axis.depth, depth)
        return axis

    def fixed_axis(self, length: int, depth: int) -> Axis | None:
        """A new axis for an array that has this length on every call."""
        if axis := self.new_axis(length, str(length), depth):
            self.script.require(f"{axis.expression} == {length}")
        return axis

    def pin(self, axes: Iterable[Axis | None]) -> None:
        """It returns only if none of them is the stack's."""
        found = [each for each in axes if each]
        for axis in found:
            if axis.length > LONGEST_AXIS:
                raise self.refusal(
                    f"{self.operation} works across an axis of length {axis.length}, but the items of a "
                    f"stack are computed apart, and a matrix's axis is at most {LONGEST_AXIS} long"
                )
        if found:
            self.lessons.pinned.update(each.key for each in found)
            raise self._interrupt(Retrace())

    def common_axis(self, axes: Sequence[Axis | None]) -> Axis | None:
        """For axes of one length, whose positions are paired."""
        if None in axes:
            self.pin(axes)
            return None
        first, *others = sorted({each.key for each in axes if each})
        if others:
            self.lessons.joined.update(dict.fromkeys(others, first))
            raise self._interrupt(Retrace())
        return axes[0]

    def refusal(self, reason: str) -> BaseException:
        """The error to raise, at the line of the user's code that is running."""
        return self._interrupt(MatrixOptError(f"{self._running_place()}: matrixopt.jit: {reason}"))

    def require_supported(self, dtype: DType) -> None:
        if dtype.kind not in "biu" and dtype.type not in (np.float32, np.float64):
            raise self.refusal(
                f"{self.operation} has dtype {dtype}, which is not float32, float64, an integer or bool"
            )

    def _interrupt(self, interruption: BaseException) -> BaseException:
        self.interruption = self.interruption or interruption
        return interruption

    def _running_place(self) -> str:
        """The innermost line outside NumPy and us, and if possible outside any installed package."""
        frame, places = inspect.currentframe(), []
        while frame and frame.f_code is not Trace.run.__code__:
            if not _is_ours_or_numpys(frame):
                position = inspect.getframeinfo(frame, context=0).positions
                column = position.col_offset if position else 0
                places.append(f"{frame.f_code.co_filename}:{frame.f_lineno}:{(column or 0) + 1}")
            frame = frame.f_back
        return min(places, key=is_installed, default=self._place)

    def run(self, work: Callable[[], Any]) -> Any:
        """With this as the current trace."""
        token = active.set(self)
        try:
            result = work()
        except Exception:
            if self.interruption is None:
                raise
        finally:
            active.reset(token)
        if self.interruption:
            raise self.interruption from None
        return result


def current() -> Trace:
    if trace := active.get():
        return trace
    raise MatrixOptError("a value from inside a function under matrixopt.jit was kept, and used outside it")


def is_installed(path: str) -> bool:
    return path.startswith((sysconfig.get_path("purelib"), sysconfig.get_path("platlib")))


def _is_ours_or_numpys(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] in ("matrixopt", "numpy")
