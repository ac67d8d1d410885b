"""Each way in which a user can ask for a value: as a matrix, as columns, flat, or one element of it."""

from math import gcd

from matrixopt.analysis.shapes import Shapes
from matrixopt.ir.constants import integer_value, number, poison
from matrixopt.ir.ops import Phi, Shuffle
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Constant, Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.kernel.expression import Expression
from matrixopt.lower.kernel.tiling import Layout
from matrixopt.lower.matrix.base import Cells, Matrix, flat_cell, whole_columns
from matrixopt.lower.matrix.computed import Uniform
from matrixopt.lower.matrix.permute import Lane, power_of_two
from matrixopt.lower.matrix.registers import Registers
from matrixopt.lower.matrix.view import View
from matrixopt.lower.plan.shuffles import splat_scalar
from matrixopt.target.costs import CACHE_LINE_BYTES

# A vector that is passed by value becomes one scalar for each lane. The back end takes quadratic time to
# merge their loads and stores again, unless the accesses are volatile and the stores no longer than this.
_LONG_VECTOR = 256


class Operands:
    def __init__(self, b: Emitter, shapes: Shapes) -> None:
        self.b = b
        self.shapes = shapes
        self.lowered: dict[Value, Expression] = {}
        self.layouts: dict[Value, Layout] = {}  # of the matrices that loops carry
        self._flat: dict[Value, Value] = {}

    def expression(self, value: Value, shape: Shape) -> Expression:
        """The value in this shape, which may still have a product to compute."""
        if value not in self.lowered:
            return Expression(self._from_outside(value, shape))
        lowered = self.lowered[value]
        reshaped = lowered if lowered.shape == shape else lowered.reshaped(shape)
        assert reshaped is not None, "a value that is read with two shapes is kept dense"
        return reshaped

    def matrix(self, value: Value, shape: Shape) -> Matrix:
        return self.expression(value, shape).matrix

    def _from_outside(self, value: Value, shape: Shape) -> Matrix:
        element = value.type.element
        if (scalar := splat_scalar(value)) is not None:
            return Uniform(shape, element, scalar)
        if isinstance(value, Constant) and value.elements and not self.b.policy.fits_registers(value.type):
            table = self.b.module.add_constant(
                f"[{shape.size} x {element}] [{value.text[1:-1]}]", CACHE_LINE_BYTES
            )
            return View.of(shape, element, table, CACHE_LINE_BYTES, shape.rows)
        return Registers.of_flat(self.b, shape, value)

    def columns(self, value: Value, shape: Shape) -> list[Value]:
        return list(self.matrix(value, shape).read(self.b, whole_columns(shape)))

    def phi_cells(self, phi: Phi) -> list[Cells]:
        """The vectors of a phi. Off a cycle they are as a product would most likely cut them."""
        shape, lanes = self.shapes[phi], self.b.target.lanes(phi.type.element)
        vector = Shape(lanes, 1) if 2 * shape.rows > lanes else Shape(shape.rows, lanes // shape.rows)
        return self.layouts.get(phi, Layout(vector)).cells(shape)

    def cut_for_phi(self, value: Value, phi: Phi) -> list[Value]:
        return list(self.matrix(value, self.shapes[phi]).read(self.b, self.phi_cells(phi)))

    def flatten_now(self, value: Value) -> None:
        """Make the flat vector once, here, for all the users that have no shape."""
        self._flat[value] = self.flatten(value)
        value.redirect_debug_records(self._flat[value])

    def flat(self, value: Value) -> Value:
        """The value as the input had it."""
        return (self._flat.get(value) or self.flatten(value)) if value in self.lowered else value

    def flatten(self, value: Value) -> Value:
        """New code that joins a lowered value into one vector."""
        matrix = self.lowered[value].matrix
        if isinstance(matrix, View) and matrix.is_dense and not value.type.is_bit_packed:
            is_long = value.type.lanes > _LONG_VECTOR
            return self.b.load(value.type, matrix.pointer, matrix.align, volatile=is_long)
        return self.b.concatenate(list(matrix.read(self.b, self.flat_layout(matrix.shape, value.type))))

    def flat_layout(self, shape: Shape, type: Type) -> list[Cells]:
        """The vectors that are joined to make the flat one."""
        width = self.b.target.lanes(type.element)
        chunks = (range(start, min(start + width, shape.size)) for start in range(0, shape.size, width))
        return [tuple(flat_cell(shape, lane) for lane in chunk) for chunk in chunks]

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
        matrix, lane = self.lowered[vector].matrix, integer_value(index)
        if isinstance(matrix, View):
            return self.b.load(matrix.element, *self.element_address(matrix, index))
        assert isinstance(matrix, Registers) and lane is not None
        source = matrix.lane(flat_cell(matrix.shape, lane)) if lane < matrix.shape.size else None
        if source is None:
            return poison(matrix.element)
        value, position = source
        return self.b.extract(value, position) if value.type.lanes else value

    def element_address(self, view: View, index: Value) -> tuple[Value, int]:
        """The pointer to the element with this flat index, and its alignment."""
        safe = self.b.index_below(index, view.shape.size, view.pointer)
        if (lane := integer_value(safe)) is not None:
            return view.address(self.b, view.location(flat_cell(view.shape, lane)))
        assert view.is_dense
        align = gcd(view.align, self.b.module.layout.size(view.element))
        return self.b.address(view.element, view.pointer, safe), align

    def shuffled(self, shuffle: Shuffle, shape: Shape) -> Registers:
        """The result of a shuffle, for which just the lanes that its mask names are read."""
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
                    cells: Cells = tuple((taken[n], 0) if n in taken else None for n in range(length))
                    [vector] = matrix.read(self.b, [cells])
                    for n in taken:
                        lanes[start + n] = vector, n
        return Registers.of_lanes(shape, shuffle.type.element, lanes)
