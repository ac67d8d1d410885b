"""Valid programs that a matrix lowering easily gets wrong; LLVM 22's own fails most of them.

Each runs in every pipeline, and most at one size that fits in registers and one that does not.
"""

import re
from dataclasses import replace

import pytest
from harness.builder import Builder
from harness.check import check
from harness.elements import DOUBLE, FLOAT, I8, I16, I32, I64, ODD, integer
from harness.native import in_lowerer, lower
from harness.settings import PIPELINES

pytestmark = pytest.mark.parametrize("settings", PIPELINES.values(), ids=PIPELINES)
square_sizes = pytest.mark.parametrize("n", [5, 17])
oblong_sizes = pytest.mark.parametrize(("r", "c"), [(2, 3), (18, 17)])


def load(b, lanes, element=DOUBLE):
    return b.load(b.buffer(element, lanes), lanes)


def store(b, value):
    b.store(value, b.buffer(value.element, value.lanes))


def square(b, left, right, flags=""):
    n = round(left.lanes**0.5)
    return b.multiply(left, right, n, n, n, flags)


def edited(program, settings, pattern, replacement):
    """The program's text, changed to a form of the same meaning that the builder cannot write."""
    ir, count = re.subn(pattern, replacement, settings.module(program))
    assert count
    return ir


# Uses that disagree on a shape


@oblong_sizes
@pytest.mark.parametrize(("element", "operation"), [(DOUBLE, "fadd"), (FLOAT, "fsub"), (I32, "add")])
def test_sum_of_transposes_of_different_shapes(element, operation, r, c, settings):
    b = Builder()
    for other in [(c, r), (r * c, 1)]:
        first, second = load(b, r * c, element), load(b, r * c, element)
        store(b, b.apply(operation, b.transpose(first, r, c), b.transpose(second, *other)))
    check(b.program, settings)


@oblong_sizes
def test_transpose_that_disagrees_with_its_product(r, c, settings):
    b = Builder()
    store(b, b.transpose(b.multiply(load(b, r * r), load(b, r * c), r, r, c), c, r))
    both = b.transpose(load(b, r * c), r, c), b.transpose(load(b, r * c), c, r)
    store(b, b.multiply(*both, r, c, r))
    store(b, b.multiply(load(b, r * c), b.transpose(load(b, r * c), c, r), r, c, r))
    store(b, b.multiply(b.transpose(load(b, r * c), r, c), load(b, r * c), r, c, r))
    check(b.program, settings)


@oblong_sizes
def test_transposed_matrix_read_as_a_row_of_a_dot_product(r, c, settings):
    b = Builder()
    store(b, b.multiply(b.transpose(load(b, r * c, I32), r, c), load(b, r * c, I32), 1, r * c, 1))
    store(b, b.multiply(load(b, r * c, I32), b.transpose(load(b, r * c, I32), r, c), 1, r * c, 1))
    check(b.program, settings)


# The limits of transpose rewrites


@oblong_sizes
def test_two_transposes_with_equal_arguments_do_not_cancel(r, c, settings):
    b = Builder()
    store(b, b.transpose(b.transpose(load(b, r * c), r, c), r, c))
    check(b.program, settings)


@pytest.mark.parametrize("odd_lane", [0, 1, 5])
def test_scale_that_is_almost_a_splat_is_transposed_too(odd_lane, settings):
    b = Builder()
    source, mask = load(b, 6, I32), [3 * (lane == odd_lane) for lane in range(6)]
    for scale in (b.shuffle(source, source, mask), b.constant(I32, [lane + 2 for lane in mask])):
        store(b, b.transpose(b.apply("mul", b.transpose(load(b, 6, I32), 3, 2), scale), 2, 3))
    check(b.program, settings)


@square_sizes
def test_transpose_with_several_users(n, settings):
    b = Builder()
    shared = b.transpose(load(b, n * n), n, n)
    for value in (b.apply("fadd", shared, shared), b.transpose(square(b, shared, shared), n, n), shared):
        store(b, value)
    check(b.program, settings)


def test_constant_operands_and_wrap_flags(settings):
    b = Builder(exact=True)
    constant = b.transpose(b.constant(I32, range(6)), 2, 3)
    total = b.apply("add", constant, b.transpose(load(b, 6, I32), 2, 3), flags="nsw")
    store(b, b.transpose(b.multiply(total, b.constant(I32, range(8)), 3, 2, 4), 3, 4))
    check(b.program, settings)


def test_transpose_over_repeated_squaring_does_not_blow_up(settings):
    b, squarings = Builder(), 24
    value = b.load(b.buffer(I64, [2, 7, 1, 4]), 4)
    for _ in range(squarings):
        value = square(b, value, value)
    store(b, b.transpose(value, 2, 2))
    assert check(b.program, settings).count("\n") < 300 * squarings


def test_more_than_65535_elements(settings):
    b, r, c = Builder(), 263, 251
    value = b.strided_load(b.buffer(I16, (r + 2) * c), b.scalar(r + 2), r, c)
    b.strided_store(b.transpose(value, r, c), b.buffer(I16, (c + 1) * r), b.run_time(c + 1), c, r)
    assert check(b.program, settings).count("\n") < 5000


# Phis and control flow


@pytest.mark.parametrize("n", [2, 9])
@pytest.mark.parametrize("trips", [0, 3])
def test_phi_of_an_argument(trips, n, settings):
    b = Builder()
    n = n if settings.is_tuned else min(n, 4)
    start, factor, count = load(b, n * n), load(b, n * n), b.run_time(trips)

    def power():
        loop = b.loop(count)
        phi = b.phi(loop, start)
        with b.inside(loop.blocks[2]):
            phi.operands[1] = square(b, phi.result, factor)
        return phi.result

    store(b, b.call(power))
    check(b.program, settings)


@square_sizes
@pytest.mark.parametrize("selector", [0, 1, 2])
def test_phi_with_one_predecessor_twice(selector, n, settings):
    b = Builder()
    old = b.apply("freeze", load(b, n * n))
    branch = b.branch(b.run_time(selector), as_switch=True)
    with b.inside(branch.blocks[1]):
        new = square(b, old, old)
    store(b, b.transpose(b.phi(branch, new, old).result, n, n))
    check(b.program, settings)


INVOKE = """
define <{lanes} x double> @fetch(ptr %from) noinline {{
  %value = load <{lanes} x double>, ptr %from, align 8
  ret <{lanes} x double> %value
}}

define i32 @personality() {{
  ret i32 0
}}

define void @kernel(ptr %first, ptr %second, i64 %choice, ptr %to) personality ptr @personality {{
entry:
  %loaded = load <{lanes} x double>, ptr %second, align 8
  %fetches = trunc i64 %choice to i1
  br i1 %fetches, label %call, label %join
call:
  %fetched = invoke <{lanes} x double> @fetch(ptr %first) to label %join unwind label %caught
caught:
  %exception = landingpad {{ ptr, i32 }} cleanup
  br label %join
join:
  %chosen = phi <{lanes} x double> [ %fetched, %call ], [ %loaded, %entry ], [ %loaded, %caught ]
  %result = call <{lanes} x double> @llvm.matrix.transpose(<{lanes} x double> %chosen, i32 {r}, i32 {c})
  store <{lanes} x double> %result, ptr %to, align 8
  ret void
}}
"""


@oblong_sizes
@pytest.mark.parametrize("choice", [0, 1])
def test_phi_of_an_invoke(choice, r, c, settings):
    b = Builder()
    first, second = load(b, r * c), load(b, r * c)
    store(b, b.transpose(b.select(b.run_time(choice, integer(1)), first, second), r, c))
    check(b.program, settings, INVOKE.format(lanes=r * c, r=r, c=c))


UNREACHABLE = """
define void @kernel(ptr %from, ptr %to) {{
entry:
  %loaded = load {type}, ptr %from, align 8
  %live = call {type} @llvm.matrix.transpose({type} %loaded, i32 {n}, i32 {n})
  br label %join
orphan:
  %dead = call {type} @llvm.matrix.multiply({type} %live, {type} %cycle, i32 {n}, i32 {n}, i32 {n})
  %cycle = fadd {type} %cycle, %dead
  %itself = call {type} @llvm.matrix.transpose({type} %itself, i32 {n}, i32 {n})
  call void @llvm.matrix.column.major.store({type} %itself, ptr %to, i64 {n}, i1 false, i32 {n}, i32 {n})
  br i1 poison, label %orphan, label %join
join:
  %merged = phi {type} [ %live, %entry ], [ %cycle, %orphan ]
  store {type} %merged, ptr %to, align 8
  ret void
}}
"""


@square_sizes
def test_unreachable_block(n, settings):
    b = Builder()
    store(b, b.transpose(load(b, n * n), n, n))
    check(b.program, settings, UNREACHABLE.format(type=f"<{n * n} x double>", n=n))


@pytest.mark.parametrize("n", [4, 20])
@pytest.mark.parametrize("taken", [0, 1])
def test_store_under_a_condition(taken, n, settings):
    b = Builder()
    product = square(b, load(b, n * n), load(b, n * n))
    with b.inside(b.branch(b.run_time(taken)).blocks[1]):
        store(b, product)
    check(b.program, settings)


# Memory that changes between a load and its use


@square_sizes
@pytest.mark.parametrize("operand", [0, 1])
@pytest.mark.parametrize("writer", ["store", "call", "product"])
def test_operand_overwritten_before_the_product_is_stored(writer, operand, n, settings):
    b = Builder()
    pointers = [b.buffer(DOUBLE, n * n) for _ in range(2)]
    values = [b.load(pointer, n * n) for pointer in pointers]
    victim = b.alias(pointers[operand].address.buffer)
    if writer == "store":
        b.store(values[1 - operand], victim)
    product = square(b, *values)
    if writer == "call":
        b.call(lambda: b.store(b.scalar(5, DOUBLE), victim))
    if writer == "product":
        b.store(square(b, load(b, n * n), load(b, n * n)), victim)
    store(b, product)
    check(b.program, settings)


@square_sizes
def test_operand_whose_lifetime_ends(n, settings):
    b, values = Builder(), []
    for _ in range(2):
        local = b.local(DOUBLE, n * n, 8)
        b.begin_lifetime(local)
        b.call(lambda local=local: b.memmove(local, b.buffer(DOUBLE, n * n), n * n))
        values.append(b.load(local, n * n))
        b.end_lifetime(local)
    store(b, square(b, *values))
    check(b.program, settings)


@pytest.mark.parametrize("n", [5, 17])
@pytest.mark.parametrize("shared", ["left", "right", "both", "transposed"])
def test_result_overlaps_an_operand(shared, n, settings):
    """One kernel, called with the result on the operand, next to it, and sharing one element."""
    b, lanes = Builder(), n * n
    source = b.buffer(FLOAT, 3 * lanes, offset=lanes)
    value = b.load(source, lanes)
    if shared == "transposed":
        result = b.transpose(value, n, n)
    else:
        left = load(b, lanes, FLOAT) if shared == "right" else value
        result = square(b, left, load(b, lanes, FLOAT) if shared == "left" else b.load(source, lanes))
    target = b.alias(source.address.buffer)
    b.store(result, target, align=4)
    for shift in (0, 1, -1, lanes - 1, 1 - lanes):
        b.program.arguments[target] = source.address._replace(offset=lanes + shift)
        check(b.program, settings)


@pytest.mark.parametrize(("n", "trips"), [(4, 70_000), (18, 4000)])
def test_copy_of_an_overlapping_operand_does_not_grow_the_stack(n, trips, settings):
    """A copy in each iteration would need more than the stack's 8 MB. The factor is a cyclic shift."""
    b = Builder()
    state = b.buffer(DOUBLE, range(1, n * n + 1))
    factor = b.buffer(DOUBLE, [i == (j + 1) % n for j in range(n) for i in range(n)])
    target, count = b.alias(state.address.buffer), b.run_time(trips % n + n)
    with b.inside(b.loop(count).blocks[2]):
        b.store(square(b, b.load(state, n * n), b.load(factor, n * n)), target)
    # After n trips the state repeats, so the reference can skip whole rounds that the real run makes.
    check(
        b.program,
        settings,
        edited(b.program, settings, rf"(icmp ne i64 %\w+), {count.name}", rf"\1, {trips}"),
    )


@pytest.mark.parametrize("n", [5, 17])
def test_operands_in_another_address_space(n, settings):
    b = Builder()
    source = b.buffer(DOUBLE, n * n)
    b.store(square(b, b.load(source, n * n), load(b, n * n)), b.alias(source.address.buffer))
    ir = edited(b.program, settings, rf"ptr {source.name}\b", f"ptr addrspace(1) {source.name}")
    assert not re.search("alloca.*addrspace", check(b.program, settings, ir))


# Alignment, volatile and atomic accesses


@pytest.mark.parametrize("n", [5, 17])
def test_only_the_first_column_has_the_alignment_of_the_matrix(n, settings):
    b = Builder()
    left, right, target = (b.buffer(DOUBLE, n * n, at_end=False, exclusive=True) for _ in range(3))
    b.store(square(b, b.load(left, n * n, align=64), b.load(right, n * n, align=64)), target, align=64)
    check(b.program, settings)


def dot_product_of_a_strided_row(length, overwritten=False, volatile=False):
    b = Builder(exact=True)
    source = b.buffer(FLOAT, [1, 2] * (length // 2), at_end=False, skew=4)
    row = b.strided_load(source, b.scalar(1), 1, length, volatile=volatile)
    if overwritten:
        b.store(b.constant_splat(FLOAT, -1, length), source)
    store(b, b.multiply(row, b.load(b.buffer(FLOAT, [3] * length), length), 1, length, 1, "reassoc"))
    return b


@pytest.mark.parametrize("length", [4, 16, 300])
@pytest.mark.parametrize("overwritten", [False, True])
def test_dot_product_keeps_the_place_and_alignment_of_its_load(overwritten, length, settings):
    check(dot_product_of_a_strided_row(length, overwritten).program, settings)


def check_volatile_floats(b, settings, loaded, stored):
    """Make each volatile access in the output add its lanes to a counter, and run that."""
    counters = {"load": b.buffer(I64, [0]), "store": b.buffer(I64, [0])}

    def counted(access):
        count = f"atomicrmw add {counters[access[1]]}, i64 {access[2] or 1} monotonic"
        return f"  %count{access.start()} = {count}\n{access[0]}"

    lowered = in_lowerer(lower, settings.module(b.program), settings)
    counting = re.sub(r"(?m)^.* (load|store) volatile (?:<(\d+) x )?float", counted, lowered)
    b.store(b.scalar(loaded), counters["load"])
    b.store(b.scalar(stored), counters["store"])
    check(b.program, settings, counting)


def test_dot_product_keeps_its_load_volatile(settings):
    check_volatile_floats(dot_product_of_a_strided_row(8, volatile=True), settings, 8, 0)


@square_sizes
def test_volatile_product_touches_each_element_once(n, settings):
    b = Builder()
    left = b.load(b.buffer(FLOAT, n * n), n * n, volatile=True)
    right = b.strided_load(b.buffer(FLOAT, n * (n + 1)), b.run_time(n + 1), n, n, volatile=True)
    b.store(square(b, left, right), b.buffer(FLOAT, n * n), volatile=True)
    check_volatile_floats(b, settings, 2 * n * n, n * n)


def test_atomic_accesses_stay_whole(settings):
    b = Builder()
    store(b, b.transpose(load(b, 4, I16), 2, 2))
    ir = edited(b.program, settings, r"(load|store) (.*), align", r"\1 atomic \2 monotonic, align")
    lowered = in_lowerer(lower, ir, settings)  # and no further: LLVM cannot generate code for these
    assert re.findall(r"(?:load|store) atomic <\d+", lowered) == ["load atomic <4", "store atomic <4"]


# Element types, strides and layout


@pytest.mark.parametrize("element", [*ODD, integer(4)], ids=str)
@pytest.mark.parametrize("n", [3, pytest.param(17, marks=pytest.mark.slow)])
def test_elements_that_a_vector_packs_unlike_an_array(element, n, settings):
    b = Builder()
    store(b, b.transpose(square(b, load(b, n * n, element), load(b, n * n, element)), n, n))
    check(b.program, settings)


@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize(("r", "c"), [(2, 3), (18, 17)])
def test_narrow_stride_is_unsigned_and_its_multiples_do_not_wrap(bits, r, c, settings):
    b, stride = Builder(), 200 if bits == 8 else 40_000
    source, target = (b.buffer(I8, (c - 1) * stride + r) for _ in range(2))
    value = b.strided_load(source, b.run_time(stride, integer(bits)), r, c)
    b.strided_store(value, target, b.scalar(stride, integer(bits)), r, c)
    check(b.program, settings)


def test_stride_wider_than_a_pointer(settings):
    b = Builder()
    store(b, b.strided_load(b.buffer(I16, 12), b.cast("zext", b.run_time(5), integer(128)), 2, 3))
    check(b.program, settings)


@pytest.mark.parametrize(("r", "k", "c"), [(4, 5, 4), (4, 1, 8), (20, 19, 24)])
def test_inner_dimension_that_the_tile_does_not_divide(r, k, c, settings):
    b = Builder()
    store(b, b.multiply(load(b, r * k), load(b, k * c), r, k, c))
    check(b.program, settings)


@oblong_sizes
def test_row_major_product_with_a_transposed_operand(r, c, settings):
    b = Builder(row_major=True)
    store(b, b.multiply(b.transpose(load(b, r * c), c, r), load(b, c * (c + 1)), r, c, c + 1))
    store(b, b.multiply(load(b, r * c), b.transpose(load(b, c * (c + 1)), c + 1, c), r, c, c + 1))
    check(b.program, settings.with_flags(matrix_default_layout="row-major"))


@oblong_sizes
def test_row_major_strided_accesses_address_columns(r, c, settings):
    b = Builder(row_major=True)
    value = b.strided_load(b.buffer(DOUBLE, (r + 2) * c), b.scalar(r + 2), r, c)
    b.strided_store(value, b.buffer(DOUBLE, r * c), b.scalar(r), r, c)
    store(b, value)
    check(b.program, settings.with_flags(matrix_default_layout="row-major"))


# Rounding


@pytest.mark.parametrize(("r", "k", "c"), [(4, 4, 4), (20, 20, 20), (1, 7, 1), (1, 301, 1)])
@pytest.mark.parametrize("flags", ["", "contract", "reassoc"])
def test_sum_of_negative_zeros_is_negative(flags, r, k, c, settings):
    b = Builder(exact=True)
    left, right = b.buffer(DOUBLE, [-0.0] * (r * k)), b.buffer(DOUBLE, [2] * (k * c))
    store(b, b.multiply(b.load(left, r * k), b.load(right, k * c), r, k, c, flags))
    check(b.program, settings)


@square_sizes
def test_sum_does_not_lend_its_flags_to_a_product(n, settings):
    b = Builder()
    store(b, b.apply("fadd", square(b, load(b, n * n), load(b, n * n)), load(b, n * n), flags="fast"))
    check(b.program, settings)


@pytest.mark.parametrize("n", [2, 5])
@pytest.mark.parametrize("element", [FLOAT, DOUBLE], ids=str)
def test_square_survives_the_bundled_optimiser(element, n, settings):
    """LLVM 22.1.0's vector combiner miscompiles the one-lane blocks of A·A."""
    b = Builder()
    value = load(b, n * n, element)
    store(b, square(b, value, value))
    check(b.program, replace(settings, passes=None, opt_level=2))
