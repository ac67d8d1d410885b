"""Forms that LLVM's optimiser makes of ordinary code, and that the random programs do not."""

import pytest
from harness.builder import Builder
from harness.check import check
from harness.elements import DOUBLE
from harness.native import in_lowerer, lower
from harness.settings import PIPELINES

# The lane of the two operands that each lane of the result takes, for operands of this size.
MASKS = {
    "splat-of-a-later-lane": lambda size: [21] * size,
    "splat-of-the-second-operand": lambda size: [size + 5] * size,
    "one-lane-copied": lambda size: [{3: 40}.get(n, n) for n in range(size)],
    "two-lanes-swapped": lambda size: [{3: 40, 40: 3}.get(n, n) for n in range(size)],
    "lanes-of-the-first-in-the-second": lambda size: [{3: 40, 7: 7}.get(n, size + n) for n in range(size)],
}
each_mask = pytest.mark.parametrize("mask", MASKS.values(), ids=MASKS)


def shuffled_transpose(n, mask):
    b, size = Builder(), n * n
    first, second = (b.load(b.buffer(DOUBLE, size), size) for _ in range(2))
    transposed = b.transpose(first, n, n)
    for result in b.shuffle(transposed, second, mask(size)), transposed:
        b.store(result, b.buffer(DOUBLE, size))
    return b.program


@each_mask
@pytest.mark.parametrize("settings", PIPELINES.values(), ids=PIPELINES)
def test_shuffle_that_stands_for_subscripts(mask, settings):
    check(shuffled_transpose(17, mask), settings)


@each_mask
def test_code_for_such_a_shuffle_does_not_grow_with_the_matrix(mask):
    settings = PIPELINES["tuned-native"]
    small, large = (
        in_lowerer(lower, settings.module(shuffled_transpose(n, mask)), settings).count("\n")
        for n in (32, 96)
    )
    assert large < 2 * small
