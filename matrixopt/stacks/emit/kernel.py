"""A kernel: the steps that all items share, and then a loop with the rest.

    define i64 @kernel(ptr %input0, ..., ptr %result0, ..., i64 %count)

Its arrays are dense, in C order. The lanes of such a matrix are those of its column-major transpose, which is
what the intrinsics are told. It returns 0, or the number of the first check that some item failed, from 1.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from matrixopt.stacks.emit.code import Code, DType, Value, element_of, index, listed
from matrixopt.stacks.emit.gather import Gatherer
from matrixopt.stacks.emit.graph import Operand, Step, steps_for, steps_in


class LoopAxis(NamedTuple):
    """One of the stack's axes, all of which the loop runs over as one."""

    number: int


class Layout(NamedTuple):
    dtype: DType
    shape: tuple[int | LoopAxis, ...]

    @property
    def is_stacked(self) -> bool:
        return any(isinstance(each, LoopAxis) for each in self.shape)

    @property
    def item_size(self) -> int:
        return prod(length for length in self.shape if not isinstance(length, LoopAxis))

    @property
    def stored_element(self) -> str:
        return "i8" if self.dtype.kind == "b" else element_of(self.dtype)


class Kernel(NamedTuple):
    name: str
    inputs: dict[Step, Layout]
    results: list[tuple[Operand, Layout]]
    checks: list[Operand]  # each is true for an item that fails

    @property
    def layouts(self) -> list[Layout]:
        return [*self.inputs.values(), *(layout for _, layout in self.results)]


def define_kernel(kernel: Kernel, definitions: dict[str, str]) -> None:
    definitions[kernel.name] = _Writer(kernel, Code(definitions)).function()


class _Writer:
    def __init__(self, kernel: Kernel, code: Code) -> None:
        self.kernel, self.code, self.gatherer = kernel, code, Gatherer(code)
        self.inputs = {step: Value(f"%input{n}", "ptr") for n, step in enumerate(kernel.inputs)}
        self.results = [Value(f"%result{n}", "ptr") for n in range(len(kernel.results))]
        self.steps = steps_for([*(operand for operand, _ in kernel.results), *kernel.checks])
        self.varying = {step for step, layout in kernel.inputs.items() if layout.is_stacked}
        for step in self.steps:
            if not self.varying.isdisjoint(steps_in(step.operands)):
                self.varying.add(step)

    def function(self) -> str:
        code, count = self.code, Value("%count", "i64")
        failures = self._run(None, [index(0)] * len(self.kernel.checks))
        if any(each.is_stacked for each in self.kernel.layouts):
            code.do(f"br {code.compare('sgt', count, 0)}, label %stack, label %empty")
            code.start("empty")
            self._return(failures)
            code.start("stack")
            failures = code.loop((index(0), count, 1), failures, lambda item, *sums: self._run(item, sums))
        self._return(failures)
        pointers = (f"ptr noalias {each.text}" for each in (*self.inputs.values(), *self.results))
        return code.function(f"i64 @{self.kernel.name}({listed([*pointers, count])}) noinline nounwind")

    def _run(self, item: Value | None, failures: Sequence[Value]) -> Sequence[Value]:
        """The work for one item, or with `None` the shared work. It adds to the counts of failures."""
        code, gatherer, is_in_loop = self.code, self.gatherer, item is not None
        for step in (each for each in self.steps if (each in self.varying) == is_in_loop):
            if step.emit is None:
                gatherer.results[step] = [self._load(self.inputs[step], self.kernel.inputs[step], item)]
            else:
                gatherer.results[step] = step.emit(code, *map(gatherer.value, step.operands))
        for pointer, (operand, layout) in zip(self.results, self.kernel.results, strict=True):
            if layout.is_stacked == is_in_loop and layout.item_size:
                self._store(gatherer.value(operand), pointer, layout, item)
        totals = list(failures)
        for n, check in enumerate(self.kernel.checks):
            is_varying = not self.varying.isdisjoint(steps_in([check]))
            if is_varying == is_in_loop:
                totals[n] = code.binary("add", totals[n], code.cast("zext", gatherer.value(check), "i64"))
        return totals

    def _return(self, failures: Sequence[Value]) -> None:
        status = index(0)
        for number, total in reversed(list(enumerate(failures, 1))):
            status = self.code.select(self.code.compare("ne", total, 0), number, status)
        self.code.do(f"ret {status}")

    def _address(self, pointer: Value, layout: Layout, item: Value | None) -> Value:
        if item is None:
            return pointer
        return self.code.address(pointer, f"[{layout.item_size} x {layout.stored_element}]", item)

    def _load(self, pointer: Value, layout: Layout, item: Value | None) -> Value:
        code, element, size = self.code, layout.stored_element, layout.item_size
        address = self._address(pointer, layout, item)
        if size == 1:
            value = code.load(address, element)
        else:
            value = code.call(element, size, "llvm.matrix.column.major.load", address, _dimensions(layout))
        return code.compare("ne", value, 0) if layout.dtype.kind == "b" else value

    def _store(self, value: Value, pointer: Value, layout: Layout, item: Value | None) -> None:
        code, address = self.code, self._address(pointer, layout, item)
        value = code.cast("zext", value, layout.stored_element)
        if layout.item_size == 1:
            code.store(code.extract(value, 0), address)
        else:
            matrix = code.splat(value, layout.item_size)
            code.do(f"call void @llvm.matrix.column.major.store({matrix}, {address}, {_dimensions(layout)})")


def _dimensions(layout: Layout) -> str:
    """The last operands of a matrix's load or store: the stride, whether it is volatile, and the shape."""
    rows = [each for each in layout.shape if not isinstance(each, LoopAxis) and each > 1][-1]
    return f"i64 {rows}, i1 false, i32 {rows}, i32 {layout.item_size // rows}"
