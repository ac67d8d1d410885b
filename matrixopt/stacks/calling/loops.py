"""Sorting the results by their stack. Most functions have one, and so one kernel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from matrixopt.stacks.emit.code import DType
from matrixopt.stacks.emit.graph import Step, steps_for
from matrixopt.stacks.emit.kernel import Kernel, Layout, LoopAxis
from matrixopt.stacks.tracing.array import Array
from matrixopt.stacks.tracing.trace import Axes, Axis, Check, Input, current


def stack_of(axes: Axes) -> tuple[Axis, ...]:
    return tuple(each for each in axes if each)


@dataclass
class Loop:
    axes: tuple[Axis, ...]
    results: list[Array] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)

    def inputs(self) -> dict[Step, Input]:
        """If none has the stack, an empty one is added, from which the kernel can take its lengths."""
        trace = current()
        operands = [*(each.operand for each in self.results), *(each.fails for each in self.checks)]
        found = {step: trace.inputs[step] for step in steps_for(operands) if step.emit is None}
        if self.axes and not any(stack_of(each.axes) for each in found.values()):
            shape = "".join(f"{each.expression}, " for each in self.axes)
            empty = trace.script.evaluate(trace.script.call(np.empty, f"({shape}0)"))
            lengths = (*(each.length for each in self.axes), 0)
            found[Step(None)] = Input(empty, np.dtype(float), (*self.axes, None), lengths)
        return found

    def is_in_order(self, axes: Axes, shape: Sequence[int]) -> bool:
        """Whether a dense array with these axes holds one item after another, or just one."""
        last = max((n for n, axis in enumerate(axes) if axis), default=-1)
        are_leading = all(axis or length == 1 for axis, length in zip(axes[: last + 1], shape, strict=False))
        return are_leading and stack_of(axes) in (self.axes, ())

    def layout(self, dtype: DType, axes: Axes, shape: Sequence[int]) -> Layout:
        """As the kernel sees the array: as it is, or else with the whole stack at the front."""
        if self.is_in_order(axes, shape):
            pairs = zip(axes, shape, strict=True)
            return Layout(dtype, tuple(LoopAxis(self.axes.index(axis)) if axis else n for axis, n in pairs))
        item = (length for axis, length in zip(axes, shape, strict=True) if not axis)
        return Layout(dtype, (*map(LoopAxis, range(len(self.axes))), *item))

    def kernel(self, name: str, inputs: dict[Step, Input]) -> Kernel:
        return Kernel(
            name,
            {step: self.layout(each.dtype, each.axes, each.shape) for step, each in inputs.items()},
            [(each.operand, self.layout(each.dtype, each.axes, each.lengths)) for each in self.results],
            [each.fails for each in self.checks],
        )


def plan_loops(results: Iterable[Array], checks: Iterable[Check]) -> list[Loop]:
    """What has no stack is computed ahead of the first loop."""
    loops: dict[frozenset[Axis], Loop] = {}

    def loop_for(axes: Axes) -> Loop:
        return loops.setdefault(frozenset(stack_of(axes)), Loop(stack_of(axes)))

    for result in results:
        loop_for(result.axes).results.append(result)
    for check in checks:
        loop_for(check.axes).checks.append(check)
    if len(loops) > 1 and (shared := loops.pop(frozenset(), None)):
        first = next(iter(loops.values()))
        first.results += shared.results
        first.checks[:0] = shared.checks
    _pin_odd_axes(list(loops.values()))
    return list(loops.values())


def _pin_odd_axes(loops: list[Loop]) -> None:
    """Arrays with different stacks need copies or several loops, so a short last axis is better pinned."""
    arrays = [(loop, each.axes, each.shape) for loop in loops for each in loop.inputs().values()]
    arrays += ((loop, each.axes, each.lengths) for loop in loops for each in loop.results)
    if len(loops) > 1 or not all(loop.is_in_order(axes, shape) for loop, axes, shape in arrays):
        likely = [axis for loop in loops for axis in loop.axes if axis.may_be_matrix_axis]
        current().pin(sorted(likely, key=lambda axis: axis.depth)[:1])
