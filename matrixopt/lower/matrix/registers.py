"""The home of a small matrix: lanes of SSA vectors, in whatever order they were computed."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Constant, Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.base import Cell, Cells, Destination, Indices, Matrix
from matrixopt.lower.matrix.permute import Lane, permute, power_of_two


class _Grid(NamedTuple):
    """Where each cell of a window or a transpose lies among the flat lanes of the whole matrix."""

    shape: Shape
    origin: int
    row_step: int
    column_step: int

    @staticmethod
    def whole(shape: Shape) -> "_Grid":
        return _Grid(shape, 0, 1, shape.rows)

    def position(self, cell: Cell) -> int:
        return self.origin + cell[0] * self.row_step + cell[1] * self.column_step

    def window(self, rows: Indices, columns: Indices) -> "_Grid":
        assert rows.counter is None and columns.counter is None, "no loop can index registers"
        origin = self.position((rows.start, columns.start))
        return _Grid(Shape(rows.length, columns.length), origin, self.row_step, self.column_step)

    def transposed(self) -> "_Grid":
        return _Grid(self.shape.transposed, self.origin, self.column_step, self.row_step)

    def reshaped(self, shape: Shape) -> "_Grid | None":
        rows, columns = self.shape
        if (rows > 1 and self.row_step != 1) or (columns > 1 and self.column_step != rows):
            return None
        return _Grid(shape, self.origin, 1, shape.rows)


class Registers(Matrix):
    """It never changes. A `RegisterWriter` makes one."""

    def __init__(self, element: Type, lanes: tuple[Lane | None, ...], grid: _Grid) -> None:
        self.shape, self.element = grid.shape, element
        self._lanes, self._grid = lanes, grid

    @staticmethod
    def of_lanes(shape: Shape, element: Type, lanes: Sequence[Lane | None]) -> "Registers":
        return Registers(element, tuple(lanes), _Grid.whole(shape))

    @staticmethod
    def of_vectors(shape: Shape, vectors: Sequence[Value]) -> "Registers":
        """The vectors hold the flat lanes in order."""
        lanes = [(each, n) for each in vectors for n in range(each.type.lanes)]
        return Registers.of_lanes(shape, vectors[0].type.element, lanes[: shape.size])

    @staticmethod
    def of_cells(b: Emitter, shape: Shape, cells: Sequence[Cells], vectors: Sequence[Value]) -> "Registers":
        writer = RegisterWriter.of(shape, vectors[0].type.element)
        writer.write(b, cells, vectors)
        return writer.result()

    @staticmethod
    def of_flat(b: Emitter, shape: Shape, flat: Value) -> "Registers":
        element = flat.type.element
        if isinstance(flat, Constant) and flat.elements is not None:
            literals = [(Constant(element, text), 0) for text in flat.elements]
            return Registers.of_lanes(shape, element, literals)
        width = min(b.target.lanes(element), power_of_two(shape.size))
        if width == 1:
            return Registers.of_lanes(shape, element, [(b.extract(flat, n), 0) for n in range(shape.size)])
        starts = range(0, shape.size, width)
        masks = ([n if n < shape.size else None for n in range(start, start + width)] for start in starts)
        return Registers.of_vectors(shape, [b.shuffle(flat, None, mask) for mask in masks])

    def lane(self, cell: Cell) -> Lane | None:
        """None where the element is poison."""
        return self._lanes[self._grid.position(cell)]

    def flat_lanes(self) -> list[Lane | None]:
        return [self.lane((i, j)) for j in range(self.shape.columns) for i in range(self.shape.rows)]

    def read(self, b: Emitter, wanted: Sequence[Cells]) -> Iterator[Value]:
        return permute(b, self.element, [[cell and self.lane(cell) for cell in cells] for cells in wanted])

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> "Registers":
        return Registers(self.element, self._lanes, self._grid.window(rows, columns))

    def transposed(self) -> "Registers":
        return Registers(self.element, self._lanes, self._grid.transposed())

    def reshaped(self, shape: Shape) -> "Registers | None":
        grid = self._grid.reshaped(shape)
        return grid and Registers(self.element, self._lanes, grid)

    @property
    def is_row_major(self) -> bool:
        first = self.lane((0, 0))
        if first is None or self.shape.is_vector:
            return False
        vector, index = first
        return self.lane((0, 1)) == (vector, index + 1)

    def signature(self) -> Hashable:
        numbers: dict[Value, int] = {}
        lanes = (lane and (numbers.setdefault(lane[0], len(numbers)), lane[1]) for lane in self.flat_lanes())
        steps = self._grid.row_step, self._grid.column_step
        return self.shape, self.element, steps, tuple(lanes), tuple(value.type for value in numbers)


class RegisterWriter(Destination):
    """Collects the vectors that are written to it or to any window of it. It emits no code."""

    def __init__(self, element: Type, written: dict[int, Lane], grid: _Grid) -> None:
        self.shape, self.element = grid.shape, element
        self._written, self._grid = written, grid

    @staticmethod
    def of(shape: Shape, element: Type) -> "RegisterWriter":
        return RegisterWriter(element, {}, _Grid.whole(shape))

    def result(self) -> Registers:
        """The matrix as it was last written."""
        lanes = [self._written.get(n) for n in range(self.shape.size)]
        return Registers.of_lanes(self.shape, self.element, lanes)

    def write(self, b: Emitter, cells: Sequence[Cells], vectors: Sequence[Value]) -> None:
        for its_cells, vector in zip(cells, vectors, strict=True):
            for n, cell in enumerate(its_cells):
                if cell is not None:
                    self._written[self._grid.position(cell)] = vector, n

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> "RegisterWriter":
        return RegisterWriter(self.element, self._written, self._grid.window(rows, columns))

    def transposed(self) -> "RegisterWriter":
        return RegisterWriter(self.element, self._written, self._grid.transposed())

    def reshaped(self, shape: Shape) -> "RegisterWriter | None":
        grid = self._grid.reshaped(shape)
        return grid and RegisterWriter(self.element, self._written, grid)

    def signature(self) -> Hashable:
        return self.element, self._grid
