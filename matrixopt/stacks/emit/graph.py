"""What a function does to one item of the stack.

A traced array holds *cells*: a NumPy array of objects, each a number or an `Element` of some step's result.
So NumPy itself does the slicing, joining and aliasing, and only arithmetic makes a step.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matrixopt.stacks.emit.code import DType, Value

Cells = NDArray[Any]
_serial_numbers = count()


class Operand(NamedTuple):
    cells: Cells
    dtype: DType


@dataclass(eq=False)
class Step:
    """`emit` takes the `Code` and a value for each operand, and gives the results. An input has none."""

    emit: Callable[..., Sequence[Value]] | None
    operands: Sequence[Operand] = ()
    serial_number: int = field(default_factory=_serial_numbers.__next__)

    def __post_init__(self) -> None:
        self.operands = [Operand(cells.copy(), dtype) for cells, dtype in self.operands]  # they may change

    def cells(self, shape: Sequence[int], result: int = 0) -> Cells:
        """The lanes of one result, in C order."""
        lanes = [Element(self, result, lane) for lane in range(prod(shape))]
        return np.array(lanes, object).reshape(shape)


@dataclass(frozen=True, slots=True)
class Element:
    step: Step
    result: int
    lane: int


def is_constant(cells: Cells) -> bool:
    return not any(isinstance(each, Element) for each in cells.flat)


def steps_in(operands: Iterable[Operand]) -> Iterator[Step]:
    return (cell.step for each in operands for cell in each.cells.flat if isinstance(cell, Element))


def steps_for(operands: Iterable[Operand]) -> list[Step]:
    """All that these need, in the order of the source."""
    found: set[Step] = set()
    pending = set(steps_in(operands))
    while pending:
        found |= pending
        pending = {step for each in pending for step in steps_in(each.operands)} - found
    return sorted(found, key=lambda each: each.serial_number)
