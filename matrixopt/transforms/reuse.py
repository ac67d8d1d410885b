"""Compute a repeated matrix operation once, and a loop-invariant one before its loop."""

from collections import defaultdict
from dataclasses import replace

from matrixopt.analysis.clobbers import Clobbers
from matrixopt.analysis.flow import Flow, Loop
from matrixopt.analysis.loops import entry_of
from matrixopt.analysis.shapes import propagate_shapes
from matrixopt.ir.function import Function
from matrixopt.ir.ops import (
    INTEGER_DIVISIONS,
    Address,
    Elementwise,
    Insert,
    Load,
    Multiply,
    Store,
    Transpose,
    is_uniform,
)
from matrixopt.ir.values import Instruction, Value, identity
from matrixopt.policy import Policy
from matrixopt.transforms.promotion import promote_matrices

_CANDIDATES = 4  # earlier twins to try: the latest are the likeliest to dominate
_HOISTED_LEVELS = 8  # of element-wise work and loads that may leave a loop with a product


def reuse_results(function: Function, policy: Policy) -> None:
    if policy.is_strict:  # work must stay on its side of each change of the rounding mode
        return
    promote_matrices(function, policy)
    _hoist_invariants(function)
    _merge_repeats(function, policy)


def _merge_repeats(function: Function, policy: Policy) -> None:
    flow = Flow(function)
    clobbers = Clobbers(function, flow)
    shapes = propagate_shapes(function, policy)
    seen: dict[object, list[Instruction]] = defaultdict(list)
    for instruction in [each for block in flow.order for each in block if each in shapes]:
        if (key := _key(instruction)) is None:
            continue
        twins = seen[key, shapes[instruction]]  # merging across shapes would make a conflict
        for twin in reversed(twins[-_CANDIDATES:]):
            if flow.dominates(twin.block, instruction.block) and _still_holds(twin, instruction, clobbers):
                _keep_common_flags(twin, instruction)
                instruction.replace_with(twin)
                instruction.erase()
                break
        else:
            twins.append(instruction)


def _key(instruction: Instruction) -> object:
    operands = tuple(map(identity, instruction.operands))
    if isinstance(instruction, Multiply | Transpose):
        return instruction.opcode, operands
    if isinstance(instruction, Elementwise):
        return replace(instruction.operation, flags=frozenset()), operands
    if isinstance(instruction, Load) and not instruction.volatile:
        return instruction.type, operands
    return None


def _still_holds(earlier: Instruction, later: Instruction, clobbers: Clobbers) -> bool:
    if not isinstance(earlier, Load):
        return True
    return not clobbers.intervene(clobbers.aliasing.region(earlier), earlier, [later])


def _keep_common_flags(earlier: Instruction, later: Instruction) -> None:
    if isinstance(earlier, Multiply | Elementwise) and isinstance(later, Multiply | Elementwise):
        earlier.set_flags(earlier.flags & later.flags)


def _hoist_invariants(function: Function) -> None:
    flow = Flow(function)
    costly = [each for block in flow.order if block in flow.loop_of for each in block]
    costly = [each for each in costly if isinstance(each, Multiply | Transpose)]
    if not costly:
        return
    if _add_preheaders(function, flow, costly):
        flow = Flow(function)
    hoister = _Hoister(flow, Clobbers(function, flow))
    for instruction in costly:
        while hoister.hoist(instruction):
            pass


def _add_preheaders(function: Function, flow: Flow, instructions: list[Instruction]) -> bool:
    """Give these loops a block that runs only on the way in, so that a skipped loop costs nothing."""
    loops: dict[Loop, None] = {}
    for instruction in instructions:
        loop: Loop | None = flow.loop_of[instruction.block]
        while loop is not None and loop not in loops:
            loops[loop] = None
            loop = loop.parent
    edges = [(entry, loop.header) for loop in loops if (entry := entry_of(flow, loop))]
    edges = [(entry, header) for entry, header in edges if len(entry.successors) > 1]
    edges = [edge for edge in edges if edge[0].terminator.opcode in ("br", "switch")]
    for edge in edges:
        function.split_edge(*edge)
    return bool(edges)


class _Hoister:
    def __init__(self, flow: Flow, clobbers: Clobbers) -> None:
        self.flow = flow
        self.clobbers = clobbers
        self.hoisted: set[Instruction] = set()  # no longer where `clobbers` saw them

    def hoist(self, instruction: Instruction) -> bool:
        """Move it out of one loop, with the operands that it needs, if it runs on every trip."""
        loop = self.flow.loop_of.get(instruction.block)
        if loop is None or not all(self.flow.dominates(instruction.block, each) for each in loop.latches):
            return False
        entry = entry_of(self.flow, loop)
        moved: dict[Instruction, None] = {}
        if entry is None or entry.terminator.opcode != "br" or len(entry.successors) > 1:
            return False
        if not self._gather(instruction, loop, moved, 0):
            return False
        for each in moved:
            each.erase()
            entry.insert(each, entry.terminator)
        self.hoisted.update(moved)
        return True

    def _gather(self, value: Value, loop: Loop, moved: dict[Instruction, None], level: int) -> bool:
        if not isinstance(value, Instruction) or value in moved or not self.flow.contains(loop, value.block):
            return True
        if level > _HOISTED_LEVELS or not self._may_run_early(value, loop):
            return False
        if not all(self._gather(operand, loop, moved, level + 1) for operand in value.operands):
            return False
        moved[value] = None
        return True

    def _may_run_early(self, instruction: Instruction, loop: Loop) -> bool:
        if isinstance(instruction, Load):
            return not instruction.volatile and self._is_invariant_memory(instruction, loop)
        if isinstance(instruction, Elementwise):
            return instruction.opcode not in INTEGER_DIVISIONS
        return isinstance(instruction, Multiply | Transpose | Insert | Address) or is_uniform(instruction)

    def _is_invariant_memory(self, load: Load, loop: Loop) -> bool:
        """The load is sure to run once the loop is entered, and nothing in the loop writes its bytes."""
        if load.block is not loop.header or load in self.hoisted:
            return False
        earlier = self.clobbers.writers(load.block, None, load)
        if any(not isinstance(each, Store) or each.volatile for each in earlier):
            return False  # a call might not come back
        entry = entry_of(self.flow, loop)
        assert entry is not None
        return not self.clobbers.intervene(self.clobbers.aliasing.region(load), entry.terminator, [load])
