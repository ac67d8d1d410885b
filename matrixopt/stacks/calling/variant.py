"""A function, specialised to one kind of arguments and to the present values of all that it captures."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from matrixopt.errors import MatrixOptError
from matrixopt.stacks.calling import native
from matrixopt.stacks.calling.actions import Actions, require_apart
from matrixopt.stacks.calling.arguments import Arguments
from matrixopt.stacks.calling.bytecode import place_of
from matrixopt.stacks.calling.captures import watch
from matrixopt.stacks.calling.loops import plan_loops
from matrixopt.stacks.operations.dispatch import apply
from matrixopt.stacks.operations.operands import as_array
from matrixopt.stacks.operations.stand_ins import with_stand_ins
from matrixopt.stacks.tracing.array import Array, is_traced
from matrixopt.stacks.tracing.script import STALE, Script
from matrixopt.stacks.tracing.trace import Lessons, Retrace, Trace
from matrixopt.stacks.tracing.trees import leaves, map_leaves

Call = Callable[[tuple[Any, ...]], Any]  # gives the result, or STALE


def has_own_out(function: Callable[..., Any]) -> bool:
    """Then `out=` is an argument like any other."""
    return "out" in inspect.signature(function).parameters


def specialise(function: Callable[..., Any], values: tuple[Any, ...], keywords: tuple[str, ...]) -> "Variant":
    """The last of the values are those of the keywords."""
    lessons = Lessons()
    others = (each for each in leaves(values) if not isinstance(each, np.ndarray))
    _snapshot([function, *others], place_of(function))  # it refuses code with effects before they happen
    while True:
        with suppress(Retrace):
            variant = Variant(function, lessons, values, keywords)
            variant.require_no_effects()
            return variant


def _snapshot(values: list[Any], place: str) -> Call:
    """A script that only checks that these values are as they are now."""
    script = Script()
    watch(script, {script.constant(each): each for each in values}, place)
    return script.compiled()


class Variant:
    def __init__(
        self,
        function: Callable[..., Any],
        lessons: Lessons,
        values: tuple[Any, ...],
        keywords: tuple[str, ...],
    ) -> None:
        self._function, self._values, self._keywords = function, values, keywords
        self._place, self._arguments = place_of(function), Arguments()
        self._trace = Trace(lessons, apply, self._place)
        self._targets: dict[int, str] = {}  # the array that a result is written to, by the result's `id`
        self._trace.run(self._plan)
        self.ir = native.kernels_ir(self._kernels)

    def _plan(self) -> None:
        trace, script, function = self._trace, self._trace.script, self._function
        names = script.unpack("arguments", len(self._values))
        labels = [None] * (len(names) - len(self._keywords)) + list(self._keywords)
        positional, named, out = [], {}, None
        trace.operation = "an argument"
        for label, name, value in zip(labels, names, self._values, strict=True):
            if label == "out" and not has_own_out(function):
                out = name, value
            elif label:
                named[label] = self._arguments.stand_in(name, value)
            else:
                positional.append(self._arguments.stand_in(name, value))
        trace.operation = ""
        result = with_stand_ins(function)(*positional, **named)
        trace.operation = "the result"
        self._result = map_leaves(lambda each: as_array(each) if type(each) is np.ndarray else each, result)
        if out:
            self._direct_to(*out)
        self._loops = plan_loops(self._computed_arrays(), trace.checks)
        self._inputs = [loop.inputs() for loop in self._loops]
        self._kernels = [
            loop.kernel(f"kernel{n or ''}", inputs)
            for n, (loop, inputs) in enumerate(zip(self._loops, self._inputs, strict=True))
        ]

    def _direct_to(self, name: str, out: Any) -> None:
        """As for a ufunc, `out` is an array, or a tuple with an array or `None` for each result."""
        script, is_several = self._trace.script, isinstance(self._result, tuple)
        if out is None:
            script.require(f"{name} is None")
            return
        script.require(f"{'' if isinstance(out, tuple) else 'not '}isinstance({name}, tuple)")
        outs, names = (out, script.unpack(name, len(out))) if isinstance(out, tuple) else ([out], [name])
        results = list(self._result) if is_several else [self._result]
        if len(outs) != len(results):
            raise ValueError(f"out must have one entry for each of the {len(results)} results")
        for n, (name, each) in enumerate(zip(names, outs, strict=True)):
            script.require(f"{name} is {'' if each is None else 'not '}None")
            if each is not None:
                results[n] = as_array(results[n]).copy()
                self._targets[id(results[n])] = name
        self._result = tuple(results) if is_several else results[0]

    def _computed_arrays(self) -> list[Array]:
        """The results, and the arguments that were written to."""
        given = {id(each.array) for each in self._arguments.arrays}
        arrays = {
            id(each): each for each in leaves(self._result) if is_traced(each) and id(each) not in given
        }
        for argument in self._arguments.arrays:
            if argument.is_written:
                if any(np.may_share_memory(argument.array.cells, each) for each in self._trace.reshaped):
                    raise self._trace.refusal(
                        "an argument is both reshaped and written to, which is not supported"
                    )
                arrays[id(argument.array)] = argument.array
                self._targets[id(argument.array)] = argument.name
        return list(arrays.values())

    def require_no_effects(self) -> None:
        """Run the function again, to see that it gives the same code and changes nothing that it reads."""
        snapshot = _snapshot([self._function, *self._arguments.others.values()], self._place)
        again = Variant(self._function, self._trace.lessons, self._values, self._keywords)
        if again.ir != self.ir or snapshot(()) is STALE:
            raise MatrixOptError(
                f"{self._place}: matrixopt.jit: the function changes what it captures, or gives something "
                "else on each call; pass such values as arguments"
            )

    def compiled(self) -> Call:
        self._trace.run(partial(self._finish_script, native.entries(self._kernels, self.ir)))
        return self._trace.script.compiled()

    def _finish_script(self, entries: list[Callable[..., Any]]) -> None:
        script, arguments, actions = self._trace.script, self._arguments.arrays, Actions(self._targets)
        if not self._entry_checks_arguments():
            for argument in arguments:
                argument.require_alike()
        roots = {script.constant(self._function): self._function, **self._arguments.others}
        captured = watch(script, roots, self._place)
        for written in (each for each in arguments if each.is_written):
            others = ", ".join([*(each.name for each in arguments if each is not written), *captured])
            script.act(script.call(require_apart, script.constant(self._place), written.name, f"[{others}]"))
        for loop, inputs, entry in zip(self._loops, self._inputs, entries, strict=True):
            actions.run(loop, list(inputs.values()), entry, is_alone=len(entries) == 1)
        actions.write_targets()
        argument_names = {id(each.array): each.name for each in arguments}
        script.act(f"return {actions.expression(self._result, argument_names)}")

    def _entry_checks_arguments(self) -> bool:
        """Whether one kernel is the first thing to see the arrays, and takes them all just as they are."""
        if len(self._loops) != 1 or any(each.is_written for each in self._arguments.arrays):
            return False
        [loop], [inputs] = self._loops, self._inputs
        return all(each.given in inputs.values() for each in self._arguments.arrays) and all(
            loop.is_in_order(each.axes, each.shape) for each in inputs.values()
        )
