"""The steps that compute several sums of products in one vector. Each lane keeps the order of its terms."""

from collections.abc import Sequence
from functools import lru_cache

from matrixopt.elements.terms import Line, SumOfProducts, Term
from matrixopt.regions.packing.packs import Lanes

_Steps = tuple[int, ...]


def factors_by_step(sums: Sequence[Term | None]) -> list[Lanes]:
    """The left and the right factors of each step. A lane that sits a step out has None for both."""
    steps = tuple(each.steps if isinstance(each, SumOfProducts) else () for each in sums)
    found: list[Lanes] = []
    for turns in _line_up(steps):
        pairs = [
            None if n is None or each is None else each.operands[2 * n : 2 * n + 2]
            for n, each in zip(turns, sums, strict=True)
        ]
        if None in pairs:
            ks = {own[n] for n, own in zip(turns, steps, strict=True) if n is not None}
            pairs = _with_zero_terms(sums, pairs, ks)
        found += (tuple(pair[side] if pair else None for pair in pairs) for side in (0, 1))
    return found


def _with_zero_terms(
    sums: Sequence[Term | None], pairs: list[Line | None], ks: set[int]
) -> list[Line | None]:
    """An idle lane needs no mask if it adds a term that it left out: a literal zero times the broadcast."""
    broadcasts = [{pair[side] for pair in pairs if pair} for side in (0, 1)]
    if len(ks) > 1:
        return pairs
    [k] = ks
    filled = list(pairs)
    for lane, each in enumerate(sums):
        if isinstance(each, SumOfProducts) and pairs[lane] is None:
            if each.lines is None or k >= len(each.lines[0]):
                return pairs
            filled[lane] = pair = each.lines[0][k], each.lines[1][k]
            if not any(
                pair[side].literal == 0 and {pair[1 - side]} == broadcasts[1 - side] for side in (0, 1)
            ):
                return pairs
    return filled


@lru_cache(maxsize=1024)
def _line_up(steps: tuple[_Steps, ...]) -> list[tuple[int | None, ...]]:
    """For each step, which of its terms each lane adds.

    Lanes go together if their next terms have the same k, or else lie on one diagonal, as those of an
    identity do. Either way, one factor is a broadcast or is in order in memory.
    """
    done = [0] * len(steps)  # the terms that each lane has added
    found = []
    while waiting := {lane: own[done[lane]] for lane, own in enumerate(steps) if done[lane] < len(own)}:
        first = min(waiting, key=waiting.__getitem__)
        same_k = [lane for lane, k in waiting.items() if k == waiting[first]]
        same_diagonal = [lane for lane, k in waiting.items() if k - lane == waiting[first] - first]
        chosen = max(same_k, same_diagonal, key=len)
        found.append(tuple(done[lane] if lane in chosen else None for lane in range(len(steps))))
        for lane in chosen:
            done[lane] += 1
    return found
