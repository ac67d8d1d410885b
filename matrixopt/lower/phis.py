"""Phis of matrices that live in registers: one phi for each vector."""

from collections import defaultdict

from matrixopt.ir.constants import poison
from matrixopt.ir.ops import Phi
from matrixopt.ir.types import vector_of
from matrixopt.ir.values import Block, Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.registers import Registers
from matrixopt.lower.operands import Operands


class VectorPhis:
    def __init__(self, b: Emitter, operands: Operands, phis: list[Phi]) -> None:
        self.b = b
        self.operands = operands
        self._leaving: dict[Block, dict[Phi, int]] = defaultdict(dict)  # the operand that each edge carries
        self._incoming: dict[tuple[Phi, Block], list[Value]] = {}
        self._parts: dict[Phi, list[Phi]] = {}
        for phi in phis:
            for n, (_, block) in enumerate(phi.incoming):
                self._leaving[block][phi] = 2 * n

    def enter(self, phi: Phi) -> Registers:
        """Emit the phis of this matrix, with no incoming values yet."""
        shape, element = self.operands.shapes[phi], phi.type.element
        layout = self.operands.phi_cells(phi)
        self._parts[phi] = [Phi(vector_of(len(cells), element), phi.name) for cells in layout]
        return Registers.of_cells(self.b, shape, layout, [self.b.insert(part) for part in self._parts[phi]])

    def leave(self, block: Block) -> None:
        """Cut each value that this block hands to a phi, just before its terminator."""
        for phi, position in self._leaving[block].items():
            self._incoming[phi, block] = self.operands.cut_for_phi(phi.operands[position], phi)

    def finish(self, ends: dict[Block, Block]) -> None:
        """`ends` gives the block that now holds each reachable block's terminator."""
        for phi, parts in self._parts.items():
            for _, block in phi.incoming:
                vectors = self._incoming.get((phi, block)) or [poison(part.type) for part in parts]
                for part, vector in zip(parts, vectors, strict=True):
                    part.add_incoming(vector, ends.get(block, block))
