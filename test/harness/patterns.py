"""Random structured matrices, and parts of matrices, as strokes drawn on a background of zeros.

The loops are in the notation of `algorithms`.
"""

from typing import NamedTuple

import numpy as np

from .choices import Choices

# What a stroke writes, if not a number: one run-time scalar, or the elements of a dense matrix.
SCALAR, DENSE = "s", "D"
# The rows that a stroke covers in its column j, as the arguments of a range.
_ROWS = {
    "block": lambda j, height: (0, height),
    "diagonal": lambda j, height: (j, j + 1),
    "lower": lambda j, height: (j, height),
    "upper": lambda j, height: (0, j + 1),
}
_ROWS_AS_TEXT = {"block": "{}", "lower": "j, {}", "upper": "j + 1"}


class Stroke(NamedTuple):
    """Any form but a block is square."""

    form: str
    top: int
    left: int
    height: int
    width: int
    fill: float | str = DENSE

    def places(self):
        for j in range(self.width):
            for i in range(*_ROWS[self.form](j, self.height)):
                yield self.top + i, self.left + j

    def loops(self, statement):
        """Loops that run a statement at each place, with the subscripts in place of its braces."""
        if self.height == self.width == 1:
            return statement.replace("{}", f"{self.top}, {self.left}") + "\n"
        outer = f"for j in range({self.width}):\n"
        if self.form == "diagonal":
            return f"{outer} {statement.replace('{}', f'{self.top} + j, {self.left} + j')}\n"
        inner = f" for i in range({_ROWS_AS_TEXT[self.form].format(self.height)}):\n"
        return f"{outer}{inner}  {statement.replace('{}', f'{self.top} + i, {self.left} + j')}\n"

    def drawing(self, matrix):
        return self.loops(f"{matrix}[{{}}] = {'D[{}]' if self.fill == DENSE else self.fill}")


class Pattern(Choices):
    """With `is_constant`, every entry is a number. With `is_whole`, every number is an integer."""

    def __init__(self, rng, shape, is_constant=False, is_whole=False):
        super().__init__(rng)
        self.shape, self.is_constant, self.is_whole = shape, is_constant, is_whole
        self.background = -0.0 if self.chance(0.07) else 0.0
        kinds = {self.selector: 3, self.diagonal: 2, self.triangle: 2, self.blocks: 3, self.near_identity: 4}
        self.strokes = self.pick(kinds | {self.striped: 1, list: 0.2})()
        if self.chance(0.12):  # a row or a column of zeros
            self.strokes.append(self.line(0.0))
        if self.chance(0.12):
            self.strokes.append(self.entry(-0.0))

    def fill(self):
        number = self.rng.choice([1.0, -1.0, 2.0] + [0.1, -0.375] * (not self.is_whole))
        return number if self.is_constant else self.pick({number: 1, SCALAR: 1, DENSE: 3})

    def entry(self, fill):
        return Stroke("block", *map(self.rng.randrange, self.shape), 1, 1, fill)

    def line(self, fill):
        (rows, columns), place = self.shape, self.entry(fill)
        if self.chance(0.5):
            return place._replace(top=0, height=rows)
        return place._replace(left=0, width=columns)

    def leading(self, form, fill):
        return Stroke(form, 0, 0, min(self.shape), min(self.shape), fill)

    def patch(self, fill):
        height, width = (self.rng.randint(1, max(size // 2, 1)) for size in self.shape)
        form = self.pick({"block": 3, "diagonal": 1})
        if form == "diagonal":
            height = width = min(height, width)
        top, left = self.rng.randint(0, self.shape[0] - height), self.rng.randint(0, self.shape[1] - width)
        return Stroke(form, top, left, height, width, fill)

    def selector(self):
        rows, columns = self.shape
        if self.chance(0.3):
            return [self.leading("diagonal", 1.0)]
        places = [self.entry(1.0) for _ in range(min(rows, columns))]
        return [each._replace(**{"top" if rows <= columns else "left": n}) for n, each in enumerate(places)]

    def diagonal(self):
        return [self.leading("diagonal", self.fill())]

    def triangle(self):
        triangle = self.leading(self.rng.choice(["lower", "upper"]), self.fill())
        return [triangle, self.leading("diagonal", 1.0)] if self.chance(0.3) else [triangle]

    def blocks(self):
        if self.chance(0.5):
            return [self.patch(self.fill()) for _ in range(self.rng.randint(1, 4))]
        size = self.rng.randint(1, max(min(self.shape) // 2, 1))
        starts = range(0, min(self.shape) - size + 1, size)
        return [Stroke("block", start, start, size, size, self.fill()) for start in starts]

    def near_identity(self):
        extras = [
            self.rng.choice([self.entry, self.patch])(self.fill()) for _ in range(self.rng.randint(1, 3))
        ]
        return [self.leading("diagonal", 1.0), *extras]

    def striped(self):
        return [self.line(self.fill()) for _ in range(self.rng.randint(1, 3))]

    def grid(self):
        """The fill of each element, by row and column."""
        grid = np.full(self.shape, self.background, object)
        for stroke in self.strokes:
            for place in stroke.places():
                grid[place] = stroke.fill
        return grid

    def clearing(self, matrix):
        """Loops that write the background, at times with the ones of an identity."""
        everything = Stroke("block", 0, 0, *self.shape, self.background)
        if self.leading("diagonal", 1.0) in self.strokes and self.shape != (1, 1) and self.chance(0.6):
            return everything.loops(f"{matrix}[{{}}] = 1.0 if i == j else {self.background}")
        return everything.drawing(matrix)

    def drawing(self, matrix):
        return "".join(stroke.drawing(matrix) for stroke in self.strokes)

    def part(self):
        """A stroke that covers the part of a result that is used."""
        triangle = self.leading(self.rng.choice(["lower", "upper"]), DENSE)
        trace = self.leading("diagonal", DENSE)
        return self.rng.choice(
            [self.entry(DENSE), self.line(DENSE), self.patch(DENSE), triangle, trace, trace]
        )
