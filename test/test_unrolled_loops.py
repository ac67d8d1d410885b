"""Loops whose trip holds several items, as clang leaves them once it has unrolled them."""

import pytest
from harness.builder import Builder
from harness.check import check
from harness.control import Repeat
from harness.elements import DOUBLE, FLOAT
from harness.settings import HOST_CPUS, Settings

TRIPS = 37  # two of the widest groups, and some left over


def unrolled_loop(element, copies, size, columns, is_in_place):
    """`to[i] = A·origin[i]` for `copies` items on each trip. A is `size` square."""
    b, item = Builder(), size * columns
    shared = b.load(b.buffer(element, size * size), size * size, align=4)
    origin = b.buffer(element, TRIPS * copies * item)
    to = b.alias(origin.address.buffer, 0) if is_in_place else b.buffer(element, TRIPS * copies * item)
    loop, count = Repeat(next(b.numbers), leaves_if=True), b.run_time(TRIPS)
    b.block.append(loop)
    counter = b.phi(loop, b.scalar(0))
    with b.inside(loop.blocks[2]):
        first = b.apply("mul", counter.result, b.scalar(copies * item), flags="nuw nsw")
        for copy in range(copies):
            source, destination = (
                b.advance(b.advance(each, first, largest=0), b.scalar(copy * item)) for each in (origin, to)
            )
            b.store(
                b.multiply(shared, b.load(source, item, align=4), size, size, columns), destination, align=4
            )
        counter.operands[1] = b.apply("add", counter.result, b.scalar(1), flags="nuw nsw")
        loop.test = b.compare("eq", counter.operands[1], count)
    return b.program


@pytest.mark.parametrize("cpu", HOST_CPUS)
@pytest.mark.parametrize("element", [FLOAT, DOUBLE], ids=["float", "double"])
def test_each_item_gets_its_own_product(element, cpu):
    for size, columns in (2, 1), (3, 1), (4, 1), (2, 2), (3, 3):
        check(unrolled_loop(element, 2, size, columns, is_in_place=False), Settings(cpu))
        check(unrolled_loop(element, 4, size, columns, is_in_place=True), Settings(cpu))
