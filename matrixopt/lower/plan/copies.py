"""Copies and edges that make every matrix's home a local matter.

A vector from outside (an argument, a call's result) that must live in memory gets a copy. A phi in
memory gets a copy on each edge and one after it, so that it can have a buffer of its own whatever
else is live. `buffers` then merges away nearly all of them.
"""

from matrixopt.analysis.flow import Flow
from matrixopt.analysis.shapes import Shapes, operand_shapes, subscripted_vectors
from matrixopt.ir.function import Function, first_non_phi, is_dispatch
from matrixopt.ir.ops import (
    Extract,
    Phi,
    is_uniform,
    phis,
    typed,
)
from matrixopt.ir.types import Shape
from matrixopt.ir.values import Block, Constant, Instruction, Value
from matrixopt.policy import Policy
from matrixopt.transforms.rewriter import Site


class Copy(Instruction):
    """The same matrix, in a buffer of its own. Lowering replaces it, so it is never printed."""

    def __init__(self, source: Value) -> None:
        super().__init__("copy", source.type, f"copy {typed([source])}", [source])

    @property
    def source(self) -> Value:
        return self.operands[0]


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
        """A phi with no shape has no room on its edges, so each matrix is made flat where it is defined.

        A cast that changes nothing asks for that, as any user with no shape would.
        """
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
        copy = Site(before).add(Copy(value))
        self.shapes[copy] = shape
        self.in_memory.add(copy)
        return copy
