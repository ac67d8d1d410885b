"""Runs of consecutive elements in memory, which one vector access can take.

A *line* is a stretch of memory with no gap: the whole matrix if it has none, else one column.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from matrixopt.lower.matrix.permute import power_of_two

Location = tuple[int, int]  # of an element: its line, and its offset in elements


class Run(NamedTuple):
    line: int
    start: int
    length: int

    @property
    def location(self) -> Location:
        return self.line, self.start

    @property
    def end(self) -> int:
        return self.start + self.length

    def locations(self) -> list[Location]:
        return [(self.line, offset) for offset in range(self.start, self.end)]

    def cut(self, longest: int) -> list["Run"]:
        starts = range(self.start, self.end, longest)
        return [Run(self.line, start, min(longest, self.end - start)) for start in starts]

    def cut_at_columns(self, stride: int) -> list["Run"]:
        next_column = self.start - self.start % stride + stride
        cuts = [self.start, *range(next_column, self.end, stride), self.end]
        return [Run(self.line, low, high - low) for low, high in pairwise(cuts)]

    def as_powers_of_two(self) -> tuple["Run", "Run"]:
        """Two runs that cover this ragged one, overlapping if they must."""
        first = power_of_two(self.length) // 2
        second = power_of_two(self.length - first)
        return Run(self.line, self.start, first), Run(self.line, self.end - second, second)


def find_runs(locations: Iterable[Location]) -> list[Run]:
    """The longest runs that these make, in order of address."""
    present = set(locations)
    runs = []
    for line, start in sorted(present):
        if (line, start - 1) not in present:
            end = start + 1
            while (line, end) in present:
                end += 1
            runs.append(Run(line, start, end - start))
    return runs
