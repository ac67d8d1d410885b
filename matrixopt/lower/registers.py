"""The home of a small matrix: lanes of SSA vectors, in whatever order they were computed."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Constant, Value
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.matrix import Cell, Piece, Span, Storage
from matrixopt.lower.permute import Lane, permute, power_of_two


@dataclass(eq=False)
class Registers(Storage):
    """Windows and transposes share `lanes` with the matrix that they come from. No loop can index them."""

    shape: Shape
    element: Type
    lanes: list[Lane | None]
    origin: int
    row_step: int
    column_step: int

    @staticmethod
    def of_lanes(shape: Shape, element: Type, lanes: list[Lane | None]) -> "Registers":
        return Registers(shape, element, lanes, 0, 1, shape.rows)

    @staticmethod
    def empty(shape: Shape, element: Type) -> "Registers":
        return Registers.of_lanes(shape, element, [None] * shape.size)

    @staticmethod
    def of_vectors(shape: Shape, vectors: Sequence[Value]) -> "Registers":
        lanes: list[Lane | None] = [(each, n) for each in vectors for n in range(each.type.lanes)]
        return Registers.of_lanes(shape, vectors[0].type.element, lanes[: shape.size])

    @staticmethod
    def of_flat(b: Emitter, shape: Shape, flat: Value) -> "Registers":
        element = flat.type.element
        if isinstance(flat, Constant) and flat.elements is not None:
            return Registers.of_lanes(
                shape, element, [(Constant(element, text), 0) for text in flat.elements]
            )
        width = min(b.target.lanes(element), power_of_two(shape.size))
        if width == 1:
            return Registers.of_lanes(shape, element, [(b.extract(flat, n), 0) for n in range(shape.size)])
        starts = range(0, shape.size, width)
        masks = ([n if n < shape.size else None for n in range(start, start + width)] for start in starts)
        return Registers.of_vectors(shape, [b.shuffle(flat, None, mask) for mask in masks])

    def lane(self, cell: Cell) -> Lane | None:
        return self.lanes[self._index(cell)]

    def flat_lanes(self) -> list[Lane | None]:
        return [self.lane((i, j)) for j in range(self.shape.columns) for i in range(self.shape.rows)]

    def _index(self, cell: Cell) -> int:
        return self.origin + cell[0] * self.row_step + cell[1] * self.column_step

    def read(self, b: Emitter, pieces: Sequence[Piece]) -> Iterator[Value]:
        return permute(b, self.element, [[cell and self.lane(cell) for cell in piece] for piece in pieces])

    def write(self, b: Emitter, pieces: Sequence[Piece], vectors: Sequence[Value]) -> None:
        for piece, vector in zip(pieces, vectors, strict=True):
            for n, cell in enumerate(piece):
                if cell is not None:
                    self.lanes[self._index(cell)] = vector, n

    def window(self, b: Emitter, rows: Span, columns: Span) -> "Registers":
        assert rows.variable is None and columns.variable is None
        origin = self._index((rows.start, columns.start))
        return replace(self, shape=Shape(rows.length, columns.length), origin=origin)

    def transposed(self) -> "Registers":
        return replace(
            self, shape=self.shape.transposed, row_step=self.column_step, column_step=self.row_step
        )

    def reshaped(self, shape: Shape) -> "Registers | None":
        rows, columns = self.shape
        if (rows > 1 and self.row_step != 1) or (columns > 1 and self.column_step != rows):
            return None
        return replace(self, shape=shape, row_step=1, column_step=shape.rows)

    @property
    def runs_across(self) -> bool:
        first = self.lane((0, 0))
        if first is None or self.shape.is_vector:
            return False
        return self.lane((0, 1)) == (first[0], first[1] + 1)

    def signature(self) -> Hashable:
        numbers: dict[Value, int] = {}
        lanes = (lane and (numbers.setdefault(lane[0], len(numbers)), lane[1]) for lane in self.flat_lanes())
        layout = self.row_step, self.column_step, tuple(lanes), tuple(value.type for value in numbers)
        return self.shape, self.element, layout
