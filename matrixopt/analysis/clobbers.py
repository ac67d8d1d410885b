"""Whether memory can change between two points of a function."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from matrixopt.analysis.aliasing import Aliasing, Region, may_write
from matrixopt.analysis.flow import Flow
from matrixopt.ir.function import Function
from matrixopt.ir.values import Block, Instruction

_BUDGET = 400  # blocks and writes that one question may look at, which keeps the total linear


class Clobbers:
    """A snapshot of the order of instructions."""

    def __init__(self, function: Function, flow: Flow) -> None:
        self.flow = flow
        self.aliasing = Aliasing(function)
        self._position = {each: n for n, each in enumerate(function.instructions())}
        self._writers = {block: [each for each in block if may_write(each)] for block in flow.order}

    def precedes(self, first: Instruction, second: Instruction) -> bool:
        """Every path to the second passes the first."""
        if first.block is second.block:
            return self._position[first] < self._position[second]
        return self.flow.dominates(first.block, second.block)

    def intervene(self, region: Region, start: Instruction, ends: Iterable[Instruction]) -> bool:
        """Whether the region may be written after `start` and before any of `ends`, which it dominates."""
        for count, step in enumerate(self._steps_between(start, ends)):
            if count > _BUDGET or (step is not None and self.aliasing.may_clobber(step, region)):
                return True
        return False

    def writers(
        self, block: Block, start: Instruction | None, end: Instruction | None
    ) -> Iterator[Instruction]:
        """Those strictly between two instructions of the block; `None` is the block's edge."""
        writers, position = self._writers[block], self._position.__getitem__
        first = bisect_left(writers, position(start) + 1, key=position) if start else 0
        last = bisect_left(writers, position(end), key=position) if end else len(writers)
        return (writers[n] for n in range(first, last))

    def _steps_between(self, start: Instruction, ends: Iterable[Instruction]) -> Iterator[Instruction | None]:
        """Each write on a path that does not pass `start` again, and `None` for each block crossed."""
        last_end: dict[Block, Instruction] = {}
        for end in sorted(ends, key=self._position.__getitem__):
            last_end[end.block] = end
        pending: list[Block] = []
        for block, end in last_end.items():
            yield from self.writers(block, start if block is start.block else None, end)
            if block is not start.block:
                pending += self.flow.predecessors(block)
        seen = set()
        while pending:
            block = pending.pop()
            if block not in seen:
                seen.add(block)
                yield None
                yield from self.writers(block, start if block is start.block else None, None)
                if block is not start.block:
                    pending += self.flow.predecessors(block)
