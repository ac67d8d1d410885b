"""The stand-ins for a call's arguments, and the checks that a later call has arguments like them."""

from typing import Any, NamedTuple

import numpy as np

from matrixopt.stacks.emit.graph import Cells
from matrixopt.stacks.operations.operands import PLAIN_ARRAYS, new_input
from matrixopt.stacks.tracing.array import Array
from matrixopt.stacks.tracing.number import Number
from matrixopt.stacks.tracing.trace import Input, current
from matrixopt.stacks.tracing.trees import is_named_tuple


class ArrayArgument(NamedTuple):
    name: str  # in the script
    given: Input
    array: Array
    cells_before: Cells

    @property
    def is_written(self) -> bool:
        return any(
            now is not before
            for now, before in zip(self.array.cells.flat, self.cells_before.flat, strict=True)
        )

    def require_alike(self) -> None:
        """A kernel's entry makes this check too, and sooner."""
        script, (name, dtype, axes, shape) = current().script, self.given
        lengths = "".join(f"{axis.expression if axis else n}, " for axis, n in zip(axes, shape, strict=True))
        script.require_identity(f"type({name})", np.ndarray)
        script.require(f"{name}.shape == ({lengths}) and {name}.dtype == {script.constant(dtype)}")


class Arguments:
    def __init__(self) -> None:
        self.arrays: list[ArrayArgument] = []
        self.others: dict[str, Any] = {}  # by name. They are constants, as captured values are

    def stand_in(self, name: str, value: Any) -> Any:
        script = current().script
        if isinstance(value, np.ndarray):
            return self._array(name, value)
        if type(value) in (int, float) or isinstance(value, np.number):
            script.require_type(name, value)
            return Number(name, value)
        if type(value) in (tuple, list) or is_named_tuple(value):
            script.require_type(name, value)
            items = map(self.stand_in, script.unpack(name, len(value)), value)
            return value._make(items) if is_named_tuple(value) else type(value)(items)
        if type(value) is dict:
            script.require(f"type({name}) is dict and list({name}) == {script.constant(list(value))}")
            items = map(self.stand_in, script.unpack(f"{name}.values()", len(value)), value.values())
            return dict(zip(value, items, strict=True))
        self.others[name] = value
        return value

    def _array(self, name: str, value: Any) -> Array:
        trace, expression, dtype = current(), name, value.dtype.newbyteorder("=")
        script = trace.script
        if type(value) not in PLAIN_ARRAYS:
            raise trace.refusal(
                f"an argument is a {type(value).__name__}, whose operations are not an ndarray's"
            )
        if type(value) is not np.ndarray or not value.dtype.isnative:
            script.require_type(name, value)
            script.require(f"{name}.dtype == {script.constant(value.dtype)}")
            expression = script.evaluate(script.call(np.asarray, name, script.constant(dtype)))
        axes = (
            trace.new_axis(length, f"{name}.shape[{n}]", value.ndim - n)
            for n, length in enumerate(value.shape)
        )
        given = Input(expression, dtype, tuple(axes), value.shape)
        array = new_input(given)
        self.arrays.append(ArrayArgument(name, given, array, array.cells.copy()))
        return array
