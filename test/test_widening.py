"""Products of narrow integers, on each family of instructions, at the ends of their ranges."""

import llvmlite.binding as llvm
import pytest
from harness.builder import Builder
from harness.check import check, run_on_host
from harness.elements import I8, I16, I32, I64
from harness.emulated import MACHINES
from harness.settings import HOST_CPUS, Settings

ARM = MACHINES["aarch64"]
S8, U8, S16, U16 = (I8, "sext"), (I8, "zext"), (I16, "sext"), (I16, "zext")
PAIRS = [(S8, S8), (U8, S8), (S8, U8), (U8, U8), (S16, S16), (U16, S16), (U16, U16), (U8, S16), (S8, U16)]
# Rows, depth and columns. The first few are large enough to be biased.
SIZES = [(17, 31, 9), (32, 16, 8), (70, 68, 1), (1, 131, 33), (3, 5, 2), (4, 4, 4), (1, 40, 1), (9, 2, 7)]


def on_host(cpu, features="", needs=""):
    is_there = cpu in HOST_CPUS and (not needs or llvm.get_host_cpu_features().get(needs))
    skip = pytest.mark.skipif(not is_there, reason=f"needs {cpu} {needs}")
    return pytest.param(Settings(cpu, features=features), run_on_host, id=cpu + features, marks=skip)


def on_arm(cpu):
    skip = pytest.mark.skipif(bool(ARM.missing_tools), reason="needs qemu for AArch64")
    return pytest.param(Settings(cpu, triple=ARM.triple), ARM.run, id=cpu, marks=skip)


on_each_family = pytest.mark.parametrize(
    ("settings", "run"),
    [
        on_host("x86-64"),
        on_host("x86-64-v3"),
        on_host("x86-64-v4"),
        on_host("x86-64-v3", "+avxvnni", needs="avxvnni"),
        on_host("x86-64-v4", "+avx512vnni", needs="avx512vnni"),
        on_arm("cortex-a72"),
        on_arm("neoverse-n1"),
        on_arm("neoverse-v1"),
    ],
)


def extremes(b, element, count):
    """Runs of the least and the greatest numbers, signed and unsigned, among random ones."""
    top_bit = 1 << element.bits - 1
    numbers = b.random(element, count)
    runs = b.rng.choice([-top_bit, -top_bit, top_bit - 1, -1], count).repeat(8)[:count]
    chosen = (b.rng.random(count) < 0.7).repeat(8)[:count]
    numbers[chosen] = element.convert(runs)[chosen]
    return numbers


def narrow(b, element, lanes):
    return b.load(b.buffer(element, extremes(b, element, lanes)), lanes, align=element.size(1))


def factor(b, kind, lanes, wide=I32):
    return b.cast(kind[1], narrow(b, kind[0], lanes), wide)


def store(b, value):
    b.store(value, b.buffer(value.element, value.lanes), align=value.element.size(1))


@on_each_family
def test_every_pair_of_signs_and_widths(settings, run):
    for number, (left, right) in enumerate(PAIRS):
        b = Builder(number)
        for rows, depth, columns in SIZES[number % 2], SIZES[2 + number % 6]:
            factors = factor(b, left, rows * depth), factor(b, right, depth * columns)
            store(b, b.multiply(*factors, rows, depth, columns))
        check(b.program, settings, run=run)


@on_each_family
def test_constant_factors(settings, run):
    b, (rows, depth, columns) = Builder(), SIZES[0]

    def constant(kind, lanes):
        numbers = extremes(b, kind[0], lanes).astype(int)
        return b.constant(I32, numbers if kind[1] == "sext" else numbers % (1 << kind[0].bits))

    for kind in S8, U16:
        store(b, b.multiply(constant(kind, rows * depth), factor(b, kind, depth * columns), *SIZES[0]))
        store(b, b.multiply(factor(b, kind, rows * depth), constant(kind, depth * columns), *SIZES[0]))
    check(b.program, settings, run=run)


@on_each_family
def test_transposed_shared_and_strided_factors(settings, run):
    b, rows, depth = Builder(), 18, 20
    shared = factor(b, S8, rows * depth)
    store(b, b.multiply(b.transpose(shared, depth, rows), shared, rows, depth, rows))
    store(b, shared)
    turned = b.cast("zext", b.transpose(narrow(b, I8, rows * depth), rows, depth), I32)
    strided = b.strided_load(b.buffer(I16, 21 * depth), b.run_time(21), rows, depth)
    store(b, b.multiply(b.cast("sext", strided, I32), turned, rows, depth, rows))
    check(b.program, settings, run=run)


@on_each_family
def test_two_layers_with_a_zero_point_and_a_clamp(settings, run):
    b, (rows, depth, columns) = Builder(), SIZES[1]

    def apply(name, value, number):
        return b.apply(name, value, b.constant_splat(I32, number, value.lanes))

    inputs = apply("sub", factor(b, U8, depth * columns), 3)
    sums = b.multiply(factor(b, S8, rows * depth), inputs, rows, depth, columns)
    hidden = apply("smin", apply("smax", apply("ashr", sums, 8), 0), 255)
    store(b, b.cast("trunc", b.multiply(factor(b, S8, 5 * rows), hidden, 5, rows, columns), I8))
    check(b.program, settings, run=run)


@on_each_family
@pytest.mark.parametrize("kind", [S8, S16], ids=["fit-32-bits", "need-64-bits"])
def test_64_bit_sums(kind, settings, run):
    b = Builder()
    store(b, b.multiply(factor(b, kind, 5 * 9, I64), factor(b, kind, 9 * 3, I64), 5, 9, 3))
    check(b.program, settings, run=run)


@pytest.mark.parametrize("size", [8, 20])
def test_result_overwrites_a_factor_that_is_read_in_place(size):
    b, lanes = Builder(), size * size
    memory = b.buffer(I16, extremes(b, I16, lanes))
    right = b.cast("sext", b.load(memory, lanes), I32)
    b.store(b.cast("trunc", b.multiply(factor(b, S16, lanes), right, size, size, size), I16), memory)
    check(b.program, Settings("native"))
