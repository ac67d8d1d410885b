"""The home of a large matrix: a pointer and a stride, on the user's memory or on a temporary."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import gcd

from matrixopt.ir.constants import number
from matrixopt.ir.layout import round_up
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.addressing import Addressing
from matrixopt.lower.matrix.base import Cells, Destination, Indices, Matrix
from matrixopt.lower.matrix.loads import load_vectors
from matrixopt.lower.matrix.permute import power_of_two
from matrixopt.lower.matrix.stores import store_vectors
from matrixopt.target.costs import CACHE_LINE_BYTES


def padded_rows(rows: int, lanes: int) -> int:
    """The stride that starts every column of a temporary on a vector's boundary."""
    return power_of_two(rows) if rows < lanes else round_up(rows, lanes)


@dataclass(eq=False)
class View(Addressing, Matrix, Destination):
    is_reread: bool = False  # a temporary whose readers count on it being in memory

    @staticmethod
    def of(shape: Shape, element: Type, pointer: Value, align: int, stride: int | Value) -> "View":
        """On memory that is not ours, whose gaps may not be touched."""
        if shape.columns == 1 or stride == shape.rows:
            return View(shape, element, pointer, align, shape.rows, False, shape.size)
        return View(shape, element, pointer, align, stride, True, shape.rows)

    @staticmethod
    def temporary(b: Emitter, shape: Shape, element: Type, pointer: Value, stride: int) -> "View":
        real_rows = shape.rows if stride > shape.rows else None
        align = b.frame.alignment(element)
        return View(shape, element, pointer, align, stride, False, stride * shape.columns, real_rows)

    @staticmethod
    def scratch(b: Emitter, shape: Shape, element: Type, stride: int) -> "View":
        pointer = b.scratch(element, stride * shape.columns)
        return replace(View.temporary(b, shape, element, pointer, stride), is_reread=True)

    @property
    def is_row_major(self) -> bool:
        if self.shape.is_vector and (self.stride == 1 or self.stored_shape.columns == 1):
            return False
        return self.is_flipped and self.shape.rows > 1

    def has_layout_of(self, other: "View") -> bool:
        """Each cell of the two is at the same offset from the pointer."""
        if self.element.bits != other.element.bits or self.shape != other.shape:
            return False
        own, its = ((each.stride, each.origin, each.is_flipped) for each in (self, other))
        return own == its or (self.is_dense and other.is_dense)

    def read(self, b: Emitter, wanted: Sequence[Cells]) -> Iterator[Value]:
        return load_vectors(b, self, [self.locate(cells) for cells in wanted])

    def write(self, b: Emitter, cells: Sequence[Cells], vectors: Sequence[Value]) -> None:
        store_vectors(b, self, [self.locate(each) for each in cells], vectors)

    def transposed(self) -> "View":
        return replace(self, shape=self.shape.transposed, is_flipped=not self.is_flipped)

    def reshaped(self, shape: Shape) -> "View | None":
        if shape == self.shape:
            return self
        if not self.is_dense:
            return None
        return replace(self, shape=shape, stride=shape.rows, has_gaps=False, real_rows=None, is_flipped=False)

    def hidden(self, b: Emitter) -> "View":
        """The same memory, through a pointer that SROA does not follow."""
        return replace(self, pointer=b.hide(self.pointer))

    def signature(self) -> Hashable:
        stride = self.stride if isinstance(self.stride, int) else None
        layout = stride, self.has_gaps, self.readable, self.real_rows, self.origin, self.is_flipped
        return self.shape, self.element, min(self.align, CACHE_LINE_BYTES), self.volatile, layout

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> "View":
        down, across = (columns, rows) if self.is_flipped else (rows, columns)
        origin = self.origin[0] + down.start, self.origin[1] + across.start
        view = replace(self, shape=Shape(rows.length, columns.length), origin=origin)
        if down.counter is not None:
            view._advance(b, down.counter, down.step, 1)
            view.readable -= down.last_count
            view.real_rows = None
        if across.counter is not None:
            view._advance(b, across.counter, across.step, self.stride)
            view.readable -= across.last_count * (self.gapless_stride or 0)
        return view

    def _advance(self, b: Emitter, counter: Value, step: int, scale: int | Value) -> None:
        """Move the pointer on by `counter * scale` elements. The counter is a multiple of `step`."""
        index = b.resize(counter, b.module.layout.index_type(self.pointer.type))
        if scale != 1:
            factor = number(index.type, scale) if isinstance(scale, int) else scale
            index = b.binary("mul", index, factor, "nsw")
        self.pointer = b.address(self.element, self.pointer, index)
        elements = step * scale if isinstance(scale, int) else step
        self.align = gcd(self.align, elements * b.module.layout.size(self.element))
