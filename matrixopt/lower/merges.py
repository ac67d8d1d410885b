"""Phis of matrices that live in registers: one phi for each vector."""

from collections import defaultdict

from matrixopt.ir.constants import poison
from matrixopt.ir.ops import Phi
from matrixopt.ir.types import Shape, vector_of
from matrixopt.ir.values import Block, Value
from matrixopt.lower.columns import whole_columns
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.matrix import Piece
from matrixopt.lower.operands import Operands
from matrixopt.lower.registers import Registers
from matrixopt.lower.tiling import Tiling


class Merges:
    def __init__(self, b: Emitter, operands: Operands, phis: list[Phi]) -> None:
        self.b = b
        self.operands = operands
        self.leaving: dict[Block, dict[Phi, int]] = defaultdict(dict)  # the operand that each edge carries
        self.incoming: dict[tuple[Phi, Block], list[Value]] = {}
        self.parts: dict[Phi, list[Phi]] = {}
        for phi in phis:
            for n, (_, block) in enumerate(phi.incoming):
                self.leaving[block][phi] = 2 * n

    def _pieces(self, phi: Phi) -> list[Piece]:
        """Cut as a product would most likely cut it: whole columns, as many to a vector as fit."""
        shape = self.operands.shapes[phi]
        if not self.b.policy.tuned:
            return whole_columns(shape)
        lanes = self.b.target.lanes(phi.type.element)
        vector = Shape(lanes, 1) if 2 * shape.rows > lanes else Shape(shape.rows, lanes // shape.rows)
        return Tiling(shape, vector).pieces(shape)

    def enter(self, phi: Phi) -> Registers:
        pieces, element = self._pieces(phi), phi.type.element
        self.parts[phi] = [Phi(vector_of(len(piece), element), phi.name) for piece in pieces]
        registers = Registers.empty(self.operands.shapes[phi], element)
        registers.write(self.b, pieces, [self.b.insert(part) for part in self.parts[phi]])
        return registers

    def leave(self, block: Block) -> None:
        """Cut each value that this block hands to a phi, just before its terminator."""
        for phi, position in self.leaving[block].items():
            value, shape = phi.operands[position], self.operands.shapes[phi]
            if self.b.policy.tuned:
                vectors = list(self.operands.matrix(value, shape).read(self.b, self._pieces(phi)))
            else:
                vectors = self.operands.columns(value, shape)
            self.incoming[phi, block] = vectors

    def finish(self, ends: dict[Block, Block]) -> None:
        """`ends` gives the block that now holds each reachable block's terminator."""
        for phi, parts in self.parts.items():
            for _, block in phi.incoming:
                vectors = self.incoming.get((phi, block)) or [poison(part.type) for part in parts]
                for part, vector in zip(parts, vectors, strict=True):
                    part.add_incoming(vector, ends.get(block, block))
