"""Forward data-flow problems over sets of facts."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from matrixopt.analysis.flow import Flow
from matrixopt.ir.values import Block, Instruction

Fact = TypeVar("Fact")


def facts_before(
    flow: Flow, transfer: Callable[[Instruction, frozenset[Fact]], frozenset[Fact]], on_all_paths: bool
) -> Iterator[tuple[Instruction, frozenset[Fact]]]:
    """Each instruction, with the facts that hold before it on all paths, or else on some."""
    starts: dict[Block, frozenset[Fact]] = {}
    ends: dict[Block, frozenset[Fact]] = {}
    has_changed = True
    while has_changed:
        has_changed = False
        for block in flow.order:
            incoming = [ends[each] for each in flow.predecessors(block) if each in ends]
            first, *others = incoming or [frozenset()]
            facts = first.intersection(*others) if on_all_paths else first.union(*others)
            if starts.get(block) != facts:
                starts[block], has_changed = facts, True
                for instruction in block:
                    facts = transfer(instruction, facts)
                ends[block] = facts
    for block, facts in starts.items():
        for instruction in block:
            yield instruction, facts
            facts = transfer(instruction, facts)
