"""Each intrinsic by itself, swept over element types, ragged sizes, strides and CPUs; then the extremes."""

import mmap

import pytest
from harness.builder import Builder
from harness.check import check
from harness.elements import COMMON, DOUBLE, FLOAT, I8, I32, I64
from harness.settings import COLUMNS, HOST_CPUS, Settings

TARGETS = {cpu: Settings(cpu) for cpu in HOST_CPUS} | {
    "native-then-O2": Settings("native", then_o2=True),
    "native-row-major": Settings("native").with_flags(matrix_default_layout="row-major"),
    "native-columns": Settings("native", COLUMNS),
    "no-target": Settings(),
}
on_each_target = pytest.mark.parametrize("settings", TARGETS.values(), ids=TARGETS)

# Every element type on the narrowest and the widest vectors and with no target; two types on the rest.
SWEEP = [
    pytest.param(element, settings, id=f"{element}-{name}")
    for name, settings in TARGETS.items()
    for element in (COMMON if name in (HOST_CPUS[0], "native", "no-target") else (I8, FLOAT))
]
swept = pytest.mark.parametrize(("element", "settings"), SWEEP)

# Rows just under and over the vector widths, so that every kind of edge occurs.
SMALL_SHAPES = [(1, 1), (1, 5), (3, 1), (2, 2), (3, 3), (4, 4), (5, 3)]
LARGE_SHAPES = [(17, 19), (33, 18)]
MEDIUM_SHAPES = [(7, 9), (8, 8), (15, 2), (2, 31), (65, 3)]


def shapes(settings):
    """Column form unrolls the medium sizes, which is slow to compile and no different from the small."""
    return SMALL_SHAPES + LARGE_SHAPES + (MEDIUM_SHAPES if settings.is_tuned else [])


def load(b, element, lanes, **placement):
    return b.load(b.buffer(element, lanes, **placement), lanes, align=element.size(1))


def store(b, value, **placement):
    b.store(value, b.buffer(value.element, value.lanes, **placement), align=value.element.size(1))


@swept
def test_multiply(element, settings):
    for number, (rows, columns) in enumerate(shapes(settings)):
        b = Builder(number, row_major=settings.row_major)
        inner = [3, 1, 4, 5][number % 4] + (16 if rows > 16 else 0)
        at_end = number % 3 != 1
        left = load(b, element, rows * inner, at_end=at_end)
        right = load(b, element, inner * columns, at_end=at_end)
        store(b, b.multiply(left, right, rows, inner, columns), at_end=at_end)
        check(b.program, settings)


@swept
def test_transpose(element, settings):
    b = Builder(row_major=settings.row_major)
    for rows, columns in shapes(settings):
        store(b, b.transpose(load(b, element, rows * columns), rows, columns))
    check(b.program, settings)


@swept
def test_strided_load_and_store(element, settings):
    b = Builder(row_major=settings.row_major)
    for number, (rows, columns) in enumerate(shapes(settings)):
        number_of = b.run_time if number % 2 else b.scalar
        read_stride, write_stride = rows + number % 3, rows + (number + 1) % 4
        source = b.buffer(element, (columns - 1) * read_stride + rows)
        target = b.buffer(element, (columns - 1) * write_stride + rows)
        value = b.strided_load(source, number_of(read_stride), rows, columns)
        b.strided_store(value, target, number_of(write_stride), rows, columns)
        store(b, value)
    check(b.program, settings)


@on_each_target
@pytest.mark.parametrize("at_end", [True, False], ids=["after", "before"])
@pytest.mark.parametrize(("element", "size"), [(FLOAT, 3), (DOUBLE, 5), (I8, 19), (FLOAT, 21)], ids=str)
def test_stride_gaps_are_not_even_read(element, size, at_end, settings):
    """With a stride of two pages, every column meets an unreadable page."""
    b = Builder(row_major=settings.row_major)
    stride = 2 * mmap.PAGESIZE // element.size(1)
    first, second, target = (b.buffer(element, (size - 1) * stride + size, at_end=at_end) for _ in range(3))
    left = b.transpose(b.strided_load(first, b.scalar(stride), size, size), size, size)
    right = b.strided_load(second, b.run_time(stride), size, size)
    product = b.multiply(right, left, size, size, size)
    b.strided_store(product, target, b.scalar(stride), size, size)
    check(b.program, settings)


@on_each_target
@pytest.mark.parametrize(("element", "flags"), [(FLOAT, ""), (FLOAT, "fast"), (DOUBLE, "reassoc"), (I32, "")])
def test_dot_product(element, flags, settings):
    b = Builder(exact=bool(flags), signed_zeros=flags != "fast", row_major=settings.row_major)
    for length in (1, 2, 3, 7, 8, 17, 33, 300):
        store(b, b.multiply(load(b, element, length), load(b, element, length), 1, length, 1, flags))
    check(b.program, settings)


@pytest.mark.parametrize("cpu", HOST_CPUS)
@pytest.mark.parametrize(("element", "flags"), [(DOUBLE, ""), (FLOAT, "fast"), (I64, "")])
def test_product_larger_than_the_caches(element, flags, cpu):
    b = Builder(exact=bool(flags), signed_zeros=not flags)
    rows, inner, columns = 301, 523, 131
    left = b.transpose(load(b, element, rows * inner), inner, rows)
    product = b.multiply(left, load(b, element, inner * columns), rows, inner, columns, flags)
    target = b.buffer(element, rows * columns)
    total = b.apply(
        "fadd" if element.is_float else "add", b.load(target, rows * columns), product, flags=flags
    )
    b.store(total, target)
    check(b.program, Settings(cpu))


@pytest.mark.parametrize("cpu", [HOST_CPUS[0], "native"])
@pytest.mark.parametrize(("element", "flags"), [(DOUBLE, ""), (FLOAT, "fast"), (I32, "")])
def test_blocks_of_k_keep_the_order_of_the_sum(element, flags, cpu):
    """The sums wait in the destination, or in scratch where an epilogue or an overlap forbids that."""
    b = Builder(exact=bool(flags), signed_zeros=not flags)
    rows, inner, columns = 70, 4099, 53
    add = "fadd" if element.is_float else "add"

    def product(right):
        return b.multiply(load(b, element, rows * inner), right, rows, inner, columns, flags)

    store(b, product(load(b, element, inner * columns)))
    target = b.buffer(element, rows * columns)
    total = product(load(b, element, inner * columns))
    b.store(b.apply(add, b.load(target, rows * columns), total, flags=flags), target)
    shared = b.buffer(element, inner * columns)
    b.store(product(b.load(shared, inner * columns)), b.alias(shared.address.buffer, 5))
    assert check(b.program, Settings(cpu)).count("\ndepth.done") >= 3


@pytest.mark.slow
@pytest.mark.parametrize("settings", [Settings("native"), Settings()], ids=["tuned", "no-target"])
def test_1024_by_1024_expression_runs_on_a_default_stack(settings):
    """A = (A·B)ᵀ∘(U·V) + Aᵀ, where one temporary alone would fill the stack."""
    b, n, thin = Builder(), 1024, 8
    target = b.buffer(DOUBLE, n * n)
    first = b.load(target, n * n)
    product = b.transpose(b.multiply(first, load(b, DOUBLE, n * n), n, n, n), n, n)
    outer = b.multiply(load(b, DOUBLE, n * thin), load(b, DOUBLE, thin * n), n, thin, n)
    b.store(b.apply("fadd", b.apply("fmul", product, outer), b.transpose(first, n, n)), target)
    check(b.program, settings)


@pytest.mark.parametrize("settings", [Settings("native"), Settings()], ids=["tuned", "no-target"])
def test_chain_of_10000_operations(settings):
    b = Builder()
    value, other = load(b, I32, 4), load(b, I32, 4)
    rotation = b.load(b.buffer(I32, [3, 2, 4, 3]), 4)  # invertible, so that no step is forgotten
    for step in range(10_000):
        if step % 500 == 0:
            value = b.multiply(value, rotation, 2, 2, 2)
        elif step % 100 == 0:
            value = b.transpose(value, 2, 2)
        else:
            value = b.apply("add" if step % 2 else "xor", value, other)
    store(b, value)
    check(b.program, settings)
