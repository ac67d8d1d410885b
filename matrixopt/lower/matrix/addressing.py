"""Where the elements of a matrix, or of a window or a transpose of it, lie in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd

from matrixopt.ir.constants import number
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.base import Cell, Cells
from matrixopt.lower.matrix.runs import Location

Locations = Sequence[Location | None]  # of each lane of one vector; None is padding


@dataclass(eq=False)
class Addressing:
    shape: Shape
    element: Type
    pointer: Value
    align: int  # of the pointer
    stride: int | Value  # a run-time stride has the pointer's index type
    has_gaps: bool
    readable: int  # elements from the start of a line that are there on every trip of every loop
    real_rows: int | None = None  # of a padded temporary: the rest of each column is ours to overwrite
    volatile: bool = False
    nontemporal: str | None = None  # the metadata of the user's access
    origin: Cell = (0, 0)  # as stored
    is_flipped: bool = False  # this matrix is the transpose of what is stored

    @property
    def stored_shape(self) -> Shape:
        return self.shape.transposed if self.is_flipped else self.shape

    @property
    def gapless_stride(self) -> int | None:
        """The stride, if the whole matrix is one line."""
        return self.stride if isinstance(self.stride, int) and not self.has_gaps else None

    @property
    def is_dense(self) -> bool:
        """The flat lanes lie in order from the pointer."""
        rows, columns = self.stored_shape
        is_in_order = not self.is_flipped or self.shape.is_vector
        return self.origin == (0, 0) and is_in_order and (columns == 1 or self.stride == rows)

    def location(self, cell: Cell) -> Location:
        [location] = self.locate((cell,))
        assert location is not None
        return location

    def locate(self, cells: Cells) -> list[Location | None]:
        (top, left), stride = self.origin, self.gapless_stride
        stored = [cell and (cell[1], cell[0]) for cell in cells] if self.is_flipped else cells
        if stride is not None:
            return [cell and (0, (left + cell[1]) * stride + top + cell[0]) for cell in stored]
        return [cell and (left + cell[1], top + cell[0]) for cell in stored]

    def is_padding(self, offset: int) -> bool:
        if self.real_rows is None or not isinstance(self.stride, int):
            return False
        return offset % self.stride >= self.real_rows

    def longest_run(self, b: Emitter) -> int:
        """The most elements that one access may take."""
        return 1 if self.element.is_bit_packed else b.target.lanes(self.element)

    def address(self, b: Emitter, location: Location) -> tuple[Value, int]:
        """The pointer to an element, and its alignment."""
        (line, offset), pointer, align = location, self.pointer, self.align
        size = b.module.layout.size(self.element)
        if isinstance(self.stride, int):
            offset += line * self.stride
        elif line:
            line_start = b.binary(
                "mul", number(b.module.layout.index_type(pointer.type), line), self.stride, "nsw"
            )
            pointer, align = b.address(self.element, pointer, line_start), gcd(align, line * size)
        return b.address_at(self.element, pointer, offset), gcd(align, offset * size)

    def load(self, b: Emitter, type: Type, location: Location) -> Value:
        return b.load(type, *self.address(b, location), self.volatile, self.nontemporal)

    def store(self, b: Emitter, value: Value, location: Location) -> None:
        b.store(value, *self.address(b, location), self.volatile, self.nontemporal)
