"""Each way in which a user can ask for a value: as a matrix, as columns, flat, or one element of it."""

from math import gcd

from matrixopt.analysis.shapes import Shapes
from matrixopt.ir.constants import integer_value, number, poison
from matrixopt.ir.ops import Shuffle
from matrixopt.ir.types import Shape
from matrixopt.ir.values import Constant, Value
from matrixopt.lower import columns
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.frame import ALIGNMENT
from matrixopt.lower.matrix import Matrix, Piece, Uniform, flat_cell
from matrixopt.lower.permute import Lane, power_of_two
from matrixopt.lower.prepare import splat_scalar
from matrixopt.lower.registers import Registers
from matrixopt.lower.view import View

# A vector that is passed by value becomes one scalar for each lane. The back end takes quadratic time to
# merge their loads and stores again, unless the accesses are volatile and the stores no longer than this.
_LONG_VECTOR = 256


class Operands:
    def __init__(self, b: Emitter, shapes: Shapes) -> None:
        self.b = b
        self.shapes = shapes
        self.lowered: dict[Value, Matrix] = {}

    def matrix(self, value: Value, shape: Shape) -> Matrix:
        if value in self.lowered:
            matrix = self.lowered[value]
            reshaped = matrix if matrix.shape == shape else matrix.reshaped(shape)
            assert reshaped is not None, "a value that is read with two shapes is kept dense"
            return reshaped
        element = value.type.element
        if (scalar := splat_scalar(value)) is not None:
            return Uniform(shape, element, scalar)
        if isinstance(value, Constant) and value.elements and not self.b.policy.fits_registers(value.type):
            initializer = f"[{shape.size} x {element}] [{value.text[1:-1]}]"
            return View.of(
                shape, element, self.b.module.add_constant(initializer, ALIGNMENT), ALIGNMENT, shape.rows
            )
        return Registers.of_flat(self.b, shape, value)

    def columns(self, value: Value, shape: Shape) -> list[Value]:
        """As in opt, a value that was not cut this way is flattened and then split."""
        if self.shapes.get(value) == shape or not self.b.policy.follows_opt(value.type):
            return list(self.matrix(value, shape).read(self.b, columns.whole_columns(shape)))
        return columns.split(self.b, self._flatten(value) if value in self.lowered else value, shape)

    def in_columns(self, value: Value, shape: Shape) -> Registers:
        return Registers.of_vectors(shape, self.columns(value, shape))

    def flatten_now(self, value: Value) -> None:
        """Make the flat vector once, here, for all the users that have no shape."""
        value.replacement = self._flatten(value)

    def flat(self, value: Value) -> Value:
        return (value.replacement or self._flatten(value)) if value in self.lowered else value

    def _flatten(self, value: Value) -> Value:
        matrix = self.lowered[value]
        if isinstance(matrix, View) and matrix.is_dense and not value.type.is_bit_packed:
            is_long = value.type.lanes > _LONG_VECTOR
            return self.b.load(value.type, matrix.pointer, matrix.align, volatile=is_long)
        if self.b.policy.follows_opt(value.type):
            return self.b.concatenate(list(matrix.read(self.b, columns.whole_columns(matrix.shape))))
        size, width = matrix.shape.size, self.b.target.lanes(matrix.element)
        chunks = (range(size)[start : start + width] for start in range(0, size, width))
        pieces = [tuple(flat_cell(matrix.shape, lane) for lane in chunk) for chunk in chunks]
        return self.b.concatenate(list(matrix.read(self.b, pieces)))

    def store_flat(self, flat: Value, temporary: View) -> None:
        """Store a vector from outside the matrix code, such as an argument, in a dense temporary."""
        b, lanes = self.b, flat.type.lanes
        if lanes <= _LONG_VECTOR:
            b.store(flat, temporary.pointer, temporary.align)
            return
        for start in range(0, lanes, _LONG_VECTOR):
            part = b.shuffle(flat, None, range(start, min(start + _LONG_VECTOR, lanes)))
            pointer = b.address(temporary.element, temporary.pointer, number(b.index_type, start))
            b.store(part, pointer, temporary.align, volatile=True)

    def element(self, vector: Value, index: Value) -> Value:
        matrix, lane = self.lowered[vector], integer_value(index)
        if isinstance(matrix, View):
            return self.b.load(matrix.element, *self.element_address(matrix, index))
        assert isinstance(matrix, Registers) and lane is not None
        source = matrix.lane(flat_cell(matrix.shape, lane)) if lane < matrix.shape.size else None
        if source is None:
            return poison(matrix.element)
        return self.b.extract(*source) if source[0].type.lanes else source[0]

    def element_address(self, view: View, index: Value) -> tuple[Value, int]:
        safe = self.b.index_below(index, view.shape.size, view.pointer)
        if (lane := integer_value(safe)) is not None:
            return view.address(self.b, view.spot(flat_cell(view.shape, lane)))
        assert view.is_dense
        align = gcd(view.align, self.b.module.layout.size(view.element))
        return self.b.address(view.element, view.pointer, safe), align

    def shuffled(self, shuffle: Shuffle, shape: Shape) -> Registers:
        """Reads just the lanes that the mask names."""
        mask, size = shuffle.mask, shuffle.operands[0].type.lanes
        width = self.b.target.lanes(shuffle.type.element)
        lanes: list[Lane | None] = [None] * len(mask)
        for side, operand in enumerate(shuffle.operands[:2]):
            matrix = self.matrix(operand, Shape(size, 1))
            for start in range(0, len(mask), width):
                chunk = enumerate(mask[start : start + width])
                taken = {n: index % size for n, index in chunk if index is not None and index // size == side}
                if taken:
                    length = power_of_two(max(taken) + 1)
                    piece: Piece = tuple((taken[n], 0) if n in taken else None for n in range(length))
                    [vector] = matrix.read(self.b, [piece])
                    for n in taken:
                        lanes[start + n] = vector, n
        return Registers.of_lanes(shape, shuffle.type.element, lanes)
