"""Putting a region's new code in place. The original stays only if the new code may hand over to it.

before:  head | region | tail        after:  head → new code ──────→ tail
                                                       └→ region ──↗
"""

from matrixopt.analysis.flow import Flow
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Alloca, Load, Phi, Store, branch, phis
from matrixopt.ir.types import PTR, Shape
from matrixopt.ir.values import Block, Instruction, Value
from matrixopt.policy import allow_full_width
from matrixopt.regions.emit.code import Code
from matrixopt.regions.tracing.instructions import Setting
from matrixopt.regions.tracing.memory import Area
from matrixopt.target.costs import CACHE_LINE_BYTES


def splice(code: Code) -> dict[Instruction, Value]:
    """Gives the value that now stands for each of the region's results."""
    region, b = code.region, code.b
    function, head = region.setting.function, region.start.block
    instructions = [each for each in region.instructions if each not in region.hoisted]
    outside_users = {
        each: [user for user in each.users if region.is_outside(user, each)] for each in region.results
    }
    _split(function, instructions[0], code.original)
    last, tail = region.end.block, Block("region.done")
    _split(function, region.end, tail)
    for each in region.hoisted:
        each.erase()
        head.insert(each)
    for vector in region.interpreter.imports:
        _import(code, vector, head, set(instructions))
    results = {each: _merge(code, each, last, tail) for each in reversed(region.results)}
    for source, target in (head, code.entry), (b.block, tail), (last, tail):
        source.insert(branch(target))
    position = function.blocks.index(head) + 1
    function.blocks[position:position] = code.blocks
    b.frame.finish()
    if b.widest > 256:
        allow_full_width(function.definition, b.target)
    if region.may_hand_over:
        renamer = _Renamer(function, code.original, tail)
        for old, users in outside_users.items():
            renamer.rename(old, results[old], users)
    else:
        for old, new in results.items():
            old.replace_with(new)
        _remove_unreachable(function)
        for block in tail, code.entry:
            function.join_to_predecessor(block)
    return results


def _split(function: Function, first: Instruction, rest: Block) -> None:
    """Move this instruction and all after it to a new block. The old one is left with no terminator."""
    block, moved = first.block, list(first.block)
    for each in moved[moved.index(first) :]:
        each.erase()
        rest.insert(each)
    for phi in [each for each in block.users if isinstance(each, Phi)]:
        phi.replace_operand(block, rest)
    function.blocks.insert(function.blocks.index(block) + 1, rest)


class _Variable:
    """Stack memory in which a large matrix enters or leaves the new code. Its accesses keep the shape."""

    def __init__(self, setting: Setting, matrix: Value, area: Area) -> None:
        self._matrix = matrix
        size = matrix.type.bits // 8
        self._shape = setting.shapes.get(matrix, Shape(matrix.type.lanes, 1))
        self._pointer = Alloca("alloca", PTR, f"alloca [{size} x i8], align {CACHE_LINE_BYTES}", [], "matrix")
        self._pointer.size = size
        entry = setting.function.blocks[0]
        entry.insert(self._pointer, entry.first)
        assert area.pointer is not None
        area.pointer.replace_with(self._pointer)

    def store(self) -> Instruction:
        return Store.shaped(self._matrix, self._pointer, CACHE_LINE_BYTES, self._shape)

    def load(self) -> Instruction:
        load = Load.shaped(self._matrix.type, self._pointer, CACHE_LINE_BYTES, self._shape)
        load.name = self._matrix.name
        if isinstance(self._matrix, Instruction) and "dbg" in self._matrix.metadata:
            load.metadata["dbg"] = self._matrix.metadata["dbg"]
        return load


def _import(code: Code, vector: Value, head: Block, readers: set[Instruction]) -> None:
    """The original reads the copy too, so that the vector may be computed straight into it."""
    variable = _Variable(code.region.setting, vector, code.region.interpreter.imports[vector])
    head.insert(variable.store())
    code.original.insert(copy := variable.load(), code.original.first)
    for user in [each for each in vector.users if each in readers]:
        if not isinstance(user, Phi) or all(
            block.last in readers for each, block in user.incoming if each is vector
        ):
            user.replace_operand(vector, copy)


def _merge(code: Code, result: Instruction, last: Block, tail: Block) -> Value:
    """The result of whichever code has run."""
    if result in code.exports:
        variable = _Variable(code.region.setting, result, code.exports[result])
        last.insert(variable.store())
        tail.insert(load := variable.load(), code.region.end)
        return load
    if not code.region.may_hand_over:
        return code.results[result]
    phi = Phi(result.type, result.name)
    phi.add_incoming(code.results[result], code.b.block)
    phi.add_incoming(result, last)
    tail.insert(phi, tail.first)
    return phi


class _Renamer:
    """Gives each later use the merged value, or a phi of it and the original where early exits come in."""

    def __init__(self, function: Function, original: Block, tail: Block) -> None:
        self._flow, self._tail = Flow(function), tail
        self._after = {original}  # the blocks that can be reached from the tail without passing the original
        pending = [tail]
        while pending:
            if (block := pending.pop()) not in self._after:
                self._after.add(block)
                pending += block.successors
        self._after.remove(original)

    def rename(self, old: Instruction, new: Value, users: list[Instruction]) -> None:
        known: dict[Block, Value] = {}

        def value_in(block: Block) -> Value:
            while block in self._after and not self._flow.dominates(self._tail, block):
                if len(block.predecessors) > 1:
                    return known.get(block) or merge_in(block)
                [block] = block.predecessors
            return new if block in self._after else old

        def merge_in(block: Block) -> Value:
            known[block] = phi = Phi(old.type, old.name)
            for jump, edges in list(block.users.items()):  # a new phi may name this block
                if not isinstance(jump, Phi):
                    for _ in range(edges):
                        phi.add_incoming(value_in(jump.block), jump.block)
            block.insert(phi, block.first)
            return phi

        for user in users:
            if not isinstance(user, Phi):
                user.replace_operand(old, value_in(user.block))
                continue
            for n, (value, source) in enumerate(list(user.incoming)):
                if value is old:
                    user.set_operand(2 * n, value_in(source))


def _remove_unreachable(function: Function) -> None:
    flow = Flow(function)
    dead = [each for each in function.blocks if not flow.reaches(each)]
    for target in {target: None for block in dead for target in block.successors if flow.reaches(target)}:
        for phi in list(phis(target)):
            phi.set_incoming([(value, source) for value, source in phi.incoming if flow.reaches(source)])
    for instruction in [each for block in dead for each in block]:
        instruction.erase()
    function.blocks = [each for each in function.blocks if flow.reaches(each)]
