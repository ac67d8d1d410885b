"""The answer of the search: how to tile each band of an expression's rows."""

from dataclasses import dataclass

from matrixopt.ir.types import Shape
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.kernel.expression import Expression
from matrixopt.lower.kernel.loop_nest import Assign, LoopNest
from matrixopt.lower.kernel.tiling import Layout, Tiling
from matrixopt.lower.matrix.base import Destination, Indices
from matrixopt.lower.matrix.view import View

Problem = tuple[Destination, Expression]


@dataclass(frozen=True)
class Band:
    """Some rows of the problem, and their tiling."""

    tiling: Tiling
    rows: range
    is_transposed: bool = False  # the tiling is for the transpose of these rows
    is_flattened: bool = False  # all operands are dense, so the shape is taken to be one long column

    def problem(self, b: Emitter, destination: Destination, source: Expression) -> Problem:
        """What the tiling applies to."""
        if self.is_flattened:
            flat = flattened(destination, source)
            assert flat is not None
            return flat
        destination, source = rows_of(b, self.rows, destination, source)
        return (
            (destination.transposed(), source.transposed()) if self.is_transposed else (destination, source)
        )

    @property
    def layout(self) -> Layout:
        """That of the result, if it stays in registers."""
        return Layout(self.tiling.vector, self.is_transposed, self.is_flattened or self.tiling.is_flat)

    def shape(self, whole: Shape) -> Shape:
        """That of `problem`."""
        if self.is_flattened:
            return Shape(whole.size, 1)
        shape = Shape(len(self.rows), whole.columns)
        return shape.transposed if self.is_transposed else shape


@dataclass(frozen=True)
class Schedule:
    bands: tuple[Band, ...]
    cycles: float = 0  # by the cost model, if it was asked

    def is_one_tile(self, shape: Shape) -> bool:
        """Then all is read before anything is written, so the result may overlap the operands."""
        first, *others = self.bands
        return not others and first.shape(shape).tiles(first.tiling.tile).size == 1

    def run(self, b: Emitter, destination: Destination, source: Expression, assign: Assign) -> None:
        if isinstance(destination, View) and (destination.is_reread or not self.is_one_tile(source.shape)):
            destination = destination.hidden(b)
        for band in self.bands:
            LoopNest(b, band.tiling, assign).run(*band.problem(b, destination, source))


def rows_of(b: Emitter, rows: range, destination: Destination, source: Expression) -> Problem:
    window = Indices(rows.start, len(rows)), Indices(0, source.shape.columns)
    return destination.window(b, *window), source.window(b, *window)


def flattened(destination: Destination, source: Expression) -> Problem | None:
    column = Shape(source.shape.size, 1)
    flat_destination, flat_source = destination.reshaped(column), source.reshaped(column)
    return (flat_destination, flat_source) if flat_destination and flat_source else None
