"""Copies and edges that make every matrix's home a local matter.

A vector from outside (an argument, a call's result) that must live in memory gets a copy. A phi in
memory gets a copy on each edge and one after it, so that it can have a buffer of its own whatever
else is live. `buffers` then merges away nearly all of them.
"""

from matrixopt.analysis.flow import Flow
from matrixopt.analysis.shapes import Shapes, is_worth_subscripting, operand_shapes
from matrixopt.ir.builder import number
from matrixopt.ir.function import Function, first_non_phi, is_dispatch
from matrixopt.ir.ops import (
    Elementwise,
    Extract,
    Insert,
    Operation,
    Phi,
    Shuffle,
    has_runtime_index,
    is_uniform,
    phis,
    typed,
)
from matrixopt.ir.types import I64, Shape
from matrixopt.ir.values import (
    Block,
    Constant,
    Instruction,
    Value,
    integer_value,
    poison,
)
from matrixopt.policy import Policy
from matrixopt.transforms.rewriter import Site, erase_unused


def is_copy(instruction: Value) -> bool:
    return (
        isinstance(instruction, Elementwise)
        and instruction.opcode == "bitcast"
        and instruction.type is instruction.operands[0].type
    )


def subscripted_vectors(function: Function, policy: Policy) -> list[Value]:
    """Those that a run-time index reads or makes, and that are better off in memory for it."""
    accesses = (each for each in function.instructions() if has_runtime_index(each))
    vectors = (each if isinstance(each, Insert) else each.operands[0] for each in accesses)
    return [each for each in vectors if is_worth_subscripting(each.type, policy) and not is_uniform(each)]


def simplify_splats(function: Function, policy: Policy) -> None:
    """Make each splat the plain kind, which names its scalar and keeps no other vector alive."""
    for splat in [each for each in function.instructions() if isinstance(each, Shuffle) and each.is_splat]:
        source, site = splat.operands[0], Site(splat)
        if policy.follows_opt(splat.type, source.type) or _is_plain_splat(splat):
            continue
        zero = number(I64, 0)
        if isinstance(source, Insert) and integer_value(source.operands[2]) == 0:
            scalar = source.operands[1]
        else:
            template = f"extractelement {typed([source, zero])}"
            scalar = site.add(Extract("extractelement", source.type.element, template, [source, zero]))
        operands = [poison(splat.type), scalar, zero]
        first = site.add(Insert("insertelement", splat.type, f"insertelement {typed(operands)}", operands))
        operands = [first, poison(splat.type), splat.operands[2]]
        splat.replace_with(
            site.add(Shuffle("shufflevector", splat.type, f"shufflevector {typed(operands)}", operands))
        )
        erase_unused([splat])


def _is_plain_splat(splat: Shuffle) -> bool:
    first, second, _ = splat.operands
    if not isinstance(first, Insert) or not all(map(is_uniform, first.users)):
        return False
    return integer_value(first.operands[2]) == 0 and all(
        isinstance(each, Constant) for each in (first.operands[0], second)
    )


def splat_scalar(value: Value) -> Value | None:
    if isinstance(value, Constant):
        return None if value.uniform is None else Constant(value.type.element, value.uniform)
    if isinstance(value, Shuffle) and value.is_splat and _is_plain_splat(value):
        first = value.operands[0]
        assert isinstance(first, Insert)
        return first.operands[1]
    return None


class Copier:
    """Adds the copies, and keeps `shapes` and `in_memory` up to date."""

    def __init__(self, function: Function, policy: Policy, shapes: Shapes, in_memory: set[Value]) -> None:
        self.function = function
        self.policy = policy
        self.shapes = shapes
        self.in_memory = in_memory

    def run(self) -> None:
        self._export_to_whole_phis()
        self._import_strangers()
        flow = Flow(self.function)
        for block in flow.order:
            if merged := [phi for phi in phis(block) if phi in self.shapes]:
                self._make_room_on_edges(block, merged, flow)
                for phi in merged:
                    if phi in self.in_memory:
                        self._isolate(phi)

    def _export_to_whole_phis(self) -> None:
        """A phi with no shape has no room on its edges, so each matrix is made flat where it is defined."""
        for phi in [each for block in self.function.blocks for each in phis(block)]:
            for value in dict.fromkeys(phi.operands):
                if value in self.shapes and phi not in self.shapes:
                    flat = Instruction(
                        "bitcast", phi.type, f"bitcast {typed([value])} to {phi.type}", [value]
                    )
                    phi.replace_operand(value, Site(self._place_after(value)).add(flat))

    def _import_strangers(self) -> None:
        wanted = {each: Shape(each.type.lanes, 1) for each in subscripted_vectors(self.function, self.policy)}
        for instruction, shape in self.shapes.items():
            assert isinstance(instruction, Instruction)
            pairs = operand_shapes(instruction, shape)
            wanted |= {value: shape for value, shape in pairs if not self.policy.fits_registers(value.type)}
        for value, shape in wanted.items():
            if value not in self.shapes and not isinstance(value, Constant) and not is_uniform(value):
                users = [each for each in value.users if each in self.shapes or isinstance(each, Extract)]
                self._import(value, shape, users)

    def _import(self, value: Value, shape: Shape, users: list[Instruction]) -> None:
        if isinstance(value, Phi) and is_dispatch(value.block):
            for user in (each for each in users if not isinstance(each, Phi)):
                user.replace_operand(value, self._copy(value, shape, user))
            return
        copy = self._copy(value, shape, self._place_after(value))
        for user in users:
            user.replace_operand(value, copy)

    def _place_after(self, value: Value) -> Instruction:
        if not isinstance(value, Instruction):
            return first_non_phi(self.function.blocks[0])
        if isinstance(value, Phi):
            return first_non_phi(value.block)
        return value.next or self.function.split_edge(value.block, value.block.successors[0]).terminator

    def _make_room_on_edges(self, block: Block, merged: list[Phi], flow: Flow) -> None:
        """A copy belongs on its edge alone, and nothing can follow an `invoke` in its own block."""
        has_copies = any(phi in self.in_memory for phi in merged)
        made_by_terminator = {
            source for phi in merged for value, source in phi.incoming if value is source.last
        }
        for source in dict.fromkeys(flow.predecessors(block)):
            is_shared = len(source.successors) > 1 and source.terminator.opcode in ("br", "switch")
            if source in made_by_terminator or (has_copies and is_shared):
                self.function.split_edge(source, block)

    def _isolate(self, phi: Phi) -> None:
        users = list(phi.users)
        after = self._copy(phi, self.shapes[phi], first_non_phi(phi.block))
        for user in users:
            user.replace_operand(phi, after)
        copies: dict[Block, Value] = {}
        for n, (value, source) in enumerate(list(phi.incoming)):
            if not (isinstance(value, Constant) and value.is_undefined):
                if source not in copies:
                    copies[source] = self._copy(value, self.shapes[phi], source.terminator)
                phi.set_operand(2 * n, copies[source])

    def _copy(self, value: Value, shape: Shape, before: Instruction) -> Instruction:
        copy = Site(before).add(Elementwise(Operation("bitcast", value.type.element), [value]))
        self.shapes[copy] = shape
        self.in_memory.add(copy)
        return copy
