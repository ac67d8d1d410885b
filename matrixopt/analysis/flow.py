"""Block order, dominators and loops. Unreachable blocks are in none of them."""

from dataclasses import dataclass
from functools import cached_property

from matrixopt.ir.function import Function
from matrixopt.ir.values import Block


@dataclass(eq=False)
class Loop:
    header: Block
    latches: list[Block]
    parent: "Loop | None" = None
    depth: int = 1


class Flow:
    """A snapshot: make a new one after changing an edge."""

    def __init__(self, function: Function) -> None:
        self.order = _reverse_postorder(function.blocks[0])
        self._rank = {block: n for n, block in enumerate(self.order)}

    def rank(self, block: Block) -> int:
        """Its place in `order`."""
        return self._rank[block]

    def reaches(self, block: Block) -> bool:
        return block in self._rank

    def predecessors(self, block: Block) -> list[Block]:
        return [each for each in block.predecessors if each in self._rank]

    @cached_property
    def immediate_dominator(self) -> dict[Block, Block]:
        """By Cooper, Harvey and Kennedy's iteration. The entry is its own."""
        dominator = {self.order[0]: self.order[0]}
        changed = True
        while changed:
            changed = False
            for block in self.order[1:]:
                # Latest first, so that a long ladder of exits into one block is climbed only once.
                known = [each for each in self.predecessors(block) if each in dominator]
                common, *others = sorted(known, key=self._rank.__getitem__, reverse=True)
                for other in others:
                    while common is not other:
                        if self._rank[common] > self._rank[other]:
                            common = dominator[common]
                        else:
                            other = dominator[other]
                if dominator.get(block) is not common:
                    dominator[block], changed = common, True
        return dominator

    @cached_property
    def _subtrees(self) -> dict[Block, range]:
        """The numbers that a walk of the dominator tree gives to each block and those below it."""
        size = dict.fromkeys(self.order, 1)
        for block in reversed(self.order[1:]):
            size[self.immediate_dominator[block]] += size[block]
        entry = self.order[0]
        subtrees, next_free = {entry: range(size[entry])}, {entry: 1}
        for block in self.order[1:]:
            parent = self.immediate_dominator[block]
            start = next_free[parent]
            subtrees[block], next_free[block] = range(start, start + size[block]), start + 1
            next_free[parent] += size[block]
        return subtrees

    def dominates(self, first: Block, second: Block) -> bool:
        return self._subtrees[second].start in self._subtrees[first]

    @cached_property
    def loop_of(self) -> dict[Block, Loop]:
        """The innermost natural loop round each block that has one."""
        innermost: dict[Block, Loop] = {}
        loops = []
        for header in reversed(self.order):
            if latches := [each for each in self.predecessors(header) if self.dominates(header, each)]:
                loops.append(Loop(header, latches))
                self._collect(loops[-1], innermost)
        for loop in reversed(loops):
            loop.depth = loop.parent.depth + 1 if loop.parent else 1
        return innermost

    def _collect(self, loop: Loop, innermost: dict[Block, Loop]) -> None:
        innermost[loop.header] = loop
        pending = list(loop.latches)
        while pending:
            block = pending.pop()
            inner = innermost.get(block)
            if inner is None:
                innermost[block] = loop
                pending += self.predecessors(block)
                continue
            while inner.parent is not None:
                inner = inner.parent
            if inner is not loop:
                inner.parent = loop
                pending += self.predecessors(inner.header)

    def depth(self, block: Block) -> int:
        return self.loop_of[block].depth if block in self.loop_of else 0

    def contains(self, loop: Loop, block: Block) -> bool:
        inner = self.loop_of.get(block)
        while inner is not None and inner.depth > loop.depth:
            inner = inner.parent
        return inner is loop


def _reverse_postorder(entry: Block) -> list[Block]:
    finished, seen = [], {entry}
    path = [(entry, iter(entry.successors))]
    while path:
        successor = next((each for each in path[-1][1] if each not in seen), None)
        if successor is None:
            finished.append(path.pop()[0])
        else:
            seen.add(successor)
            path.append((successor, iter(successor.successors)))
    return finished[::-1]
