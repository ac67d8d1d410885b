"""The zeros and literals that earlier regions are known to leave, in values and in memory.

So a matrix that is built once, ahead of a loop or of a call, keeps its structure where it is used.
"""

from functools import cached_property
from typing import NamedTuple

from matrixopt.analysis.aliasing import Region, may_write
from matrixopt.analysis.clobbers import Clobbers
from matrixopt.analysis.flow import Flow
from matrixopt.elements.terms import Term
from matrixopt.ir.function import Function
from matrixopt.ir.values import Instruction, Value, identity

_CANDIDATES = 4  # earlier states of one variable to try: the latest are the likeliest to hold


class _Contents(NamedTuple):
    point: Instruction  # just before which they hold
    elements: dict[int, Term]  # by offset


class Facts:
    """A fact is a term of an earlier trace, of which only `literal` and `is_zero` mean anything."""

    def __init__(self, function: Function) -> None:
        self.of_values: dict[Value, list[Term]] = {}
        self._function = function
        self._of_memory: dict[object, list[_Contents]] = {}

    @cached_property
    def _clobbers(self) -> Clobbers:
        return Clobbers(self._function, Flow(self._function))

    def note_change(self) -> None:
        """The function has been rewritten."""
        self.__dict__.pop("_clobbers", None)

    def add_memory(self, pointer: Value, point: Instruction, elements: dict[int, Term]) -> None:
        self._of_memory.setdefault(identity(pointer), []).append(_Contents(point, elements))

    def in_memory(self, pointer: Value, before: Instruction) -> dict[int, Term]:
        """By offset from the pointer, as this instruction starts."""
        for point, elements in reversed(self._of_memory.get(identity(pointer), [])[-_CANDIDATES:]):
            if point.parent and self._survives(pointer, elements, point, before):
                return elements
        return {}

    def _survives(
        self, pointer: Value, elements: dict[int, Term], start: Instruction, end: Instruction
    ) -> bool:
        clobbers, first, last = self._clobbers, min(elements), max(elements)
        base, offset = clobbers.aliasing.origin(pointer)
        size = last + elements[last].type.bits // 8 - first
        bytes = Region(base, None if offset is None else offset + first, size)
        if start is end:
            return True
        if not clobbers.flow.reaches(start.block) or not clobbers.precedes(start, end):
            return False
        is_first_to_write = may_write(start) and clobbers.aliasing.may_clobber(start, bytes)
        return not is_first_to_write and not clobbers.intervene(bytes, start, [end])
