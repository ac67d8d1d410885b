"""Other data for a program that is already built: the values at which a shortcut in arithmetic shows.

Each special takes a NumPy generator and an array of ordinary numbers, and changes the array.
"""

import numpy as np


def _one(*values):
    """A single odd element, which a check that misses one place lets through."""

    def change(rng, data):
        data[rng.integers(len(data))] = rng.choice(values)

    return change


def _many_zeros(rng, data):
    chosen = rng.random(len(data)) < rng.choice([0.2, 0.7, 1])
    data[chosen] = np.where(rng.random(chosen.sum()) < rng.choice([0, 0.5, 1]), -0.0, 0.0)


def _tiny(rng, data):
    """Products of these underflow, to a zero that no factor shows."""
    smallest = np.finfo(data.dtype).smallest_subnormal
    data[:] = np.copysign(rng.choice([smallest, smallest, np.sqrt(smallest) / 2]), data)


def _huge(rng, data):
    """Finite, but a sum or a product of them is not."""
    chosen = rng.random(len(data)) < rng.choice([0.1, 1])
    data[chosen] = np.copysign(np.finfo(data.dtype).max, data[chosen])


ZEROS = {"no zeros": lambda rng, data: None, "one zero": _one(-0.0, -0.0, 0.0), "many zeros": _many_zeros}
NOT_FINITE = {"an infinity": _one(np.inf, -np.inf), "a NaN": _one(np.nan)}
EXTREMES = {"tiny numbers": _tiny, "huge numbers": _huge}
SPECIALS = ZEROS | NOT_FINITE | EXTREMES


def add_special(rng, name, arrays):
    """Puts the special in all of the arrays, or in one, which is more often a large one.

    Zeros and denormals go first. They would send a checked shortcut down its slow path, which hides a gap in
    the check.
    """
    for data in arrays:
        is_small = abs(data) < np.finfo(data.dtype).smallest_normal
        data[is_small] = rng.choice([-2, -1, 1, 2], is_small.sum())
    weights = np.sqrt(list(map(len, arrays)))
    share = 0.8 if name in EXTREMES else 0.4  # an underflow or an overflow takes two factors
    if weights.any():
        chosen = (
            arrays if rng.random() < share else [arrays[rng.choice(len(arrays), p=weights / weights.sum())]]
        )
        for data in filter(len, chosen):
            SPECIALS[name](rng, data)
