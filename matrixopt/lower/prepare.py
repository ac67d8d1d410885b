"""Copies and edges that make every matrix's home a local matter.

A vector from outside (an argument, a call's result) that must live in memory gets a copy. A phi in
memory gets a copy on each edge and one after it, so that it can have a buffer of its own whatever
else is live. `buffers` then merges away nearly all of them.
"""

from matrixopt.analysis.flow import Flow
from matrixopt.analysis.shapes import Shapes, is_worth_subscripting, operand_shapes
from matrixopt.ir.constants import integer_value, number, poison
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
from matrixopt.ir.types import I32, I64, Shape, vector_of
from matrixopt.ir.values import Block, Constant, Instruction, Value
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


def simplify_shuffles(function: Function, policy: Policy) -> None:
    """Make each splat the plain kind, which names its scalar and keeps no other vector alive.

    LLVM also turns `m / m[1][1]` and `m[0][1] = m[2][3]` into shuffles of the whole matrix. On a large one
    they become subscripts again, whose code does not grow with it.
    """
    for shuffle in [each for each in function.instructions() if isinstance(each, Shuffle)]:
        if shuffle.parent is not None and (simpler := _simplified(shuffle, policy)) is not None:
            shuffle.replace_with(simpler)
            erase_unused([shuffle])


def _simplified(shuffle: Shuffle, policy: Policy) -> Value | None:
    site, type, size = Site(shuffle), shuffle.type, shuffle.operands[0].type.lanes
    if shuffle.is_splat:
        is_left = policy.follows_opt(type, shuffle.operands[0].type) or _is_plain_splat(shuffle)
        return None if is_left else _splat(site, _picked(site, 0))
    if policy.fits_registers(type):
        return None
    picks = {lane: pick for lane, pick in enumerate(shuffle.mask) if pick is not None}
    if len(set(picks.values())) == 1:
        return _splat(site, _picked(site, max(picks.values())))
    for side, result in enumerate(shuffle.operands[:2] if size == type.lanes else ()):
        changed = {lane: pick for lane, pick in picks.items() if pick != side * size + lane}
        if len(changed) * max(policy.target.lanes(type.element), 4) < size:
            # Every read comes first, so that the writes can be in place.
            for lane, scalar in [(lane, _picked(site, pick)) for lane, pick in changed.items()]:
                result = _inserted(site, result, scalar, lane)
            return result
    return None


def _picked(site: Site, pick: int) -> Value:
    """The element that this entry in the mask of the site's shuffle names."""
    side, lane = divmod(pick, site.instruction.operands[0].type.lanes)
    source = site.instruction.operands[side]
    if isinstance(source, Insert) and integer_value(source.operands[2]) == lane:
        return source.operands[1]
    if isinstance(source, Constant) and source.elements:
        return Constant(source.type.element, source.elements[lane])
    operands = [source, number(I64, lane)]
    return site.add(
        Extract("extractelement", source.type.element, f"extractelement {typed(operands)}", operands)
    )


def _inserted(site: Site, vector: Value, scalar: Value, lane: int) -> Value:
    operands = [vector, scalar, number(I64, lane)]
    return site.add(Insert("insertelement", vector.type, f"insertelement {typed(operands)}", operands))


def _splat(site: Site, scalar: Value) -> Value:
    type = site.instruction.type
    mask = Constant(vector_of(type.lanes, I32), "zeroinitializer")
    operands = [_inserted(site, poison(type), scalar, 0), poison(type), mask]
    return site.add(Shuffle("shufflevector", type, f"shufflevector {typed(operands)}", operands))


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
        loops = flow.loop_of  # found now, since splitting edges outdates `flow`
        for block in flow.order:
            if merged := [phi for phi in phis(block) if phi in self.shapes]:
                is_header = block in loops and loops[block].header is block
                self._make_room_on_edges(block, merged, flow, loops[block].latches if is_header else [])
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
        """One copy for all the users; or one each, where no single place follows the value."""
        if isinstance(value, Instruction) and (value.opcode == "callbr" or is_dispatch(value.block)):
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

    def _make_room_on_edges(self, block: Block, merged: list[Phi], flow: Flow, latches: list[Block]) -> None:
        """A copy belongs on its edge alone, and nothing can follow an `invoke` in its own block."""
        has_copies = any(phi in self.in_memory for phi in merged)
        made_by_terminator = {
            source for phi in merged for value, source in phi.incoming if value is source.last
        }
        for source in dict.fromkeys(flow.predecessors(block)):
            is_shared = len(source.successors) > 1 and source.terminator.opcode in ("br", "switch")
            if source in made_by_terminator or (has_copies and is_shared):
                middle = self.function.split_edge(source, block)
                # A loop's hints belong on the branch that closes it.
                if source in latches and "llvm.loop" in source.terminator.metadata:
                    middle.terminator.metadata["llvm.loop"] = source.terminator.metadata["llvm.loop"]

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
