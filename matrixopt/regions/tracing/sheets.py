"""Where in a matrix each computed term belongs. Terms that are neighbours there may share a vector."""

from dataclasses import dataclass
from typing import NamedTuple

from matrixopt.ir.types import Type


@dataclass(eq=False)
class Sheet:
    """A matrix, in all its states: a variable, some memory, or a product and the work on it."""

    element: Type
    rows: int | None = None  # None until it is inferred: subscripts reach us as flat indices
    origin: int = 0  # the index of the first element

    def cell(self, index: int) -> tuple[int, int]:
        """The row and the column."""
        column, row = divmod(index - self.origin, self.rows) if self.rows else (0, index - self.origin)
        return row, column


class Place(NamedTuple):
    sheet: Sheet
    element: int  # its flat index
