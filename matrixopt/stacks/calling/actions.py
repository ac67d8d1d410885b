"""The end of a call's script: run the kernels, write to the arrays that were given, and build the result."""

from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any

import numpy as np

from matrixopt.errors import MatrixOptError
from matrixopt.stacks.calling.loops import Loop
from matrixopt.stacks.tracing.array import Array, is_traced
from matrixopt.stacks.tracing.number import is_number
from matrixopt.stacks.tracing.script import STALE
from matrixopt.stacks.tracing.trace import Axes, Input, current
from matrixopt.stacks.tracing.trees import is_named_tuple


def _failure(status: int, errors: Sequence[tuple[type[Exception], str]]) -> object:
    """Raise the error of the check that a kernel reports. A status of 0 means other types or shapes."""
    if status:
        error, message = errors[status - 1]
        raise error(message)
    return STALE


def _with_stack_first(array: Any, order: Sequence[int], missing: Any, lengths: tuple[int, ...]) -> Any:
    array = np.expand_dims(array.transpose(order), missing)
    return np.broadcast_to(array, lengths + array.shape[len(lengths) :])


def write_out(out: Any, result: Any) -> None:
    """As a ufunc writes to its `out`."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    if np.broadcast_shapes(result.shape, out.shape) != out.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    np.copyto(out, result)


def require_apart(place: str, written: Any, others: Sequence[Any]) -> None:
    if any(np.shares_memory(written, each) for each in others):
        raise MatrixOptError(
            f"{place}: matrixopt.jit: the function writes to an argument that overlaps another of its arrays"
        )


def _stack_first_order(loop: Loop, axes: Axes) -> list[int]:
    return [
        *(axes.index(each) for each in loop.axes if each in axes),
        *(n for n, each in enumerate(axes) if not each),
    ]


class Actions:
    def __init__(self, targets: dict[int, str]) -> None:
        """`targets` names the array that a result must be written to, by the result's `id`."""
        self.script, self.targets = current().script, targets
        self._names: dict[int, str] = {}  # of the results

    def run(self, loop: Loop, inputs: Sequence[Input], entry: Callable[..., Any], is_alone: bool) -> None:
        """Only a kernel that is alone writes in place, since a later one might read that memory."""
        script = self.script
        is_in_order = [loop.is_in_order(each.axes, each.lengths) for each in loop.results]
        offered = [
            self.targets.get(id(result), "None") if is_alone and in_order else "None"
            for result, in_order in zip(loop.results, is_in_order, strict=True)
        ]
        script.act(
            f"answer = {script.call(entry, *(self._operand(loop, each) for each in inputs), *offered)}"
        )
        errors = script.constant([(each.error, each.message) for each in loop.checks])
        script.act(f"if type(answer) is int: return {script.call(_failure, 'answer', errors)}")
        names = [self._names.setdefault(id(each), script.variable()) for each in loop.results]
        script.act(f"[{', '.join(names)}] = answer")
        for name, result, in_order in zip(names, loop.results, is_in_order, strict=True):
            if not in_order:
                order = np.argsort(_stack_first_order(loop, result.axes)).tolist()
                script.act(f"{name} = {name}.transpose({order})")

    def _operand(self, loop: Loop, given: Input) -> str:
        if loop.is_in_order(given.axes, given.shape):
            return given.expression
        missing = tuple(n for n, each in enumerate(loop.axes) if each not in given.axes)
        lengths = "".join(f"{each.expression}, " for each in loop.axes)
        order = _stack_first_order(loop, given.axes)
        return self.script.call(_with_stack_first, given.expression, str(order), str(missing), f"({lengths})")

    def write_targets(self) -> None:
        for result, target in self.targets.items():
            name = self._names[result]
            self.script.act(f"if {name} is not {target}: {self.script.call(write_out, target, name)}")

    def expression(self, tree: Any, arguments: dict[int, str]) -> str:
        """For the function's result. `arguments` names the arrays that it was given, by their `id`."""
        script = self.script
        if is_traced(tree):
            return arguments.get(id(tree)) or self.targets.get(id(tree)) or self._result(tree)
        if is_number(tree):
            return str(tree.expression)
        if type(tree) is dict:
            pairs = (
                f"{script.constant(key)}: {self.expression(each, arguments)}" for key, each in tree.items()
            )
            return f"{{{', '.join(pairs)}}}"
        if type(tree) in (tuple, list) or is_named_tuple(tree):
            items = "".join(f"{self.expression(each, arguments)}, " for each in tree)
            if is_named_tuple(tree):
                return script.call(type(tree)._make, f"({items})")
            return f"[{items}]" if type(tree) is list else f"({items})"
        if isinstance(tree, NoneType | int | float | str | np.generic | np.dtype):
            return script.constant(tree)
        raise current().refusal(
            f"a result must be an array, a number, a tuple, a list or a dict, not {type(tree).__name__}"
        )

    def _result(self, array: Array) -> str:
        return self._names[id(array)] + ("[()]" if array.is_scalar else "")
