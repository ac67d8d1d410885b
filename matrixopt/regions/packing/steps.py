"""The steps that compute several sums of products in one vector. Each lane keeps the order of its terms."""

from collections.abc import Sequence
from functools import lru_cache

from matrixopt.elements.terms import SumOfProducts, Term
from matrixopt.regions.packing.packs import Lanes

_Steps = tuple[int, ...]


def factors_by_step(sums: Sequence[Term | None]) -> list[Lanes]:
    """The left and the right factors of each step. A lane that sits a step out has None for both."""
    steps = tuple(each.steps if isinstance(each, SumOfProducts) else () for each in sums)
    factors = [each.operands if each else () for each in sums]
    return [
        tuple(None if n is None else own[2 * n + side] for n, own in zip(turns, factors, strict=True))
        for turns in _line_up(steps)
        for side in (0, 1)
    ]


@lru_cache(maxsize=1024)
def _line_up(steps: tuple[_Steps, ...]) -> list[tuple[int | None, ...]]:
    """For each step, which of its terms each lane adds.

    Lanes go together if their next terms have the same k, or else lie on one diagonal, as those of an
    identity do. Either way, one factor is a broadcast or is in order in memory.
    """
    done, found = [0] * len(steps), []
    while waiting := {lane: own[done[lane]] for lane, own in enumerate(steps) if done[lane] < len(own)}:
        first = min(waiting, key=waiting.__getitem__)
        same_k = [lane for lane, k in waiting.items() if k == waiting[first]]
        same_diagonal = [lane for lane, k in waiting.items() if k - lane == waiting[first] - first]
        chosen = max(same_k, same_diagonal, key=len)
        found.append(tuple(done[lane] if lane in chosen else None for lane in range(len(steps))))
        for lane in chosen:
            done[lane] += 1
    return found
