"""Stretches of consecutive elements in memory, which one vector access can take."""

from collections.abc import Iterable
from itertools import pairwise

from matrixopt.lower.permute import power_of_two

# A line is a stretch of memory with no gap: the whole matrix if it has none, else one column.
Spot = tuple[int, int]  # line, offset in elements
Run = tuple[Spot, int]  # start, length


def find_runs(spots: Iterable[Spot]) -> list[Run]:
    """The start and length of each stretch of consecutive spots."""
    runs: list[Run] = []
    for line, offset in sorted(spots):
        if runs and runs[-1][0] == (line, offset - runs[-1][1]):
            runs[-1] = runs[-1][0], runs[-1][1] + 1
        else:
            runs.append(((line, offset), 1))
    return runs


def cut_run(run: Run, longest: int) -> list[Run]:
    (line, start), count = run
    return [((line, start + n), min(longest, count - n)) for n in range(0, count, longest)]


def cut_at_columns(run: Run, stride: int) -> list[Run]:
    (line, start), count = run
    cuts = [start, *range(start - start % stride + stride, start + count, stride), start + count]
    return [((line, low), high - low) for low, high in pairwise(cuts)]


def two_runs(count: int) -> list[tuple[int, int]]:
    """Offsets and lengths of two power-of-two runs that cover a ragged one, overlapping if they must."""
    first = power_of_two(count) // 2
    second = power_of_two(count - first)
    return [(0, first), (count - second, second)]
