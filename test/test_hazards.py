"""Programs on which LLVM's back end aborts, hangs or gives wrong values unless we step round its faults."""

import pytest
from harness.builder import Builder
from harness.check import check, run_on_host
from harness.elements import DOUBLE, FLOAT, I1, I7, I24, I32, I128
from harness.emulated import MACHINES
from harness.settings import COLUMNS, HOST_CPUS, TUNED, Settings

each_form = pytest.mark.parametrize("passes", [TUNED, COLUMNS])


def check_on_x86(program, cpu, passes, **settings):
    """It is only compiled if this machine cannot run it."""
    settings = Settings(cpu, passes, triple="x86_64-unknown-linux-gnu", **settings)
    check(program, settings, run=run_on_host if cpu in HOST_CPUS else None)


def check_on_risc_v(program, passes, **settings):
    machine = MACHINES["riscv-256"]
    if missing := machine.missing_tools:
        pytest.skip(f"needs {', '.join(missing)}")
    settings = Settings(machine.cpus[0], passes, triple=machine.triple, features=machine.features, **settings)
    check(program, settings, run=machine.run)


@each_form
def test_row_of_wide_integers_added_to_itself(passes):
    b = Builder()
    row = b.strided_load(b.buffer(I128, 13), b.scalar(4), 1, 4)
    b.store(b.shuffle(b.apply("add", row, row), row, [1, 2, 3, 5]), b.buffer(I128, 4))
    check_on_x86(b.program, "x86-64-v4", passes)


@each_form
def test_run_time_subscripts_of_one_bit(passes):
    b = Builder()
    old = b.load(b.buffer(I1, [1]), 1)
    flipped = b.apply("add", b.extract(old, b.run_time(0)), b.scalar(1, I1))
    new = b.insert(old, flipped, b.run_time(0))
    b.store(b.multiply(new, old, 1, 1, 1), b.buffer(I1, [1]))
    check_on_x86(b.program, "x86-64-v4", passes)


@each_form
@pytest.mark.parametrize("element", [I7, I24], ids=str)
@pytest.mark.parametrize("opcode", ["lshr", "ashr", "sdiv", "srem", "udiv"])
@pytest.mark.parametrize("n", [1, 2])
def test_high_bits_of_odd_integers_in_a_loop(n, opcode, element, passes):
    b = Builder()
    three = b.constant_splat(element, 3, n * n)
    start = b.load(b.buffer(element, [-47, -2, 50, -13][: n * n]), n * n)
    first = b.apply(opcode, b.transpose(start, n, n), three)
    loop = b.loop(b.run_time(1))
    phi = b.phi(loop, first)
    with b.inside(loop.blocks[1]):
        phi.operands[1] = b.apply(opcode, b.multiply(phi.result, start, n, n, n), three)
    for result in first, phi.operands[1], b.apply(opcode, start, three):
        b.store(result, b.buffer(element, n * n))
    check_on_x86(b.program, "x86-64", passes)


@pytest.mark.parametrize("element", [FLOAT, DOUBLE], ids=str)
def test_product_of_a_copy_of_a_volatile_matrix(element):
    b, rows = Builder(), 128 // element.bits
    copy = b.local(element, rows * 3, 1)
    b.begin_lifetime(copy)
    b.store(b.load(b.buffer(element, rows * 3), rows * 3, volatile=True), copy)
    product = b.multiply(b.load(copy, rows * 3), b.constant(element, range(2, 11)), rows, 3, 3)
    b.store(product, b.buffer(element, rows * 3))
    check_on_x86(b.program, "sandybridge", TUNED, then_o2=True)


@pytest.mark.parametrize("element", [FLOAT, DOUBLE, I32], ids=str)
@pytest.mark.parametrize(("rows", "columns"), [(3, 4), (3, 8), (5, 8)])
def test_transpose_times_itself_with_ragged_columns(rows, columns, element):
    b = Builder()
    a = b.strided_load(b.buffer(element, rows * columns), b.run_time(rows), rows, columns)
    product = b.multiply(b.transpose(a, rows, columns), a, columns, rows, columns)
    b.store(product, b.buffer(element, columns * columns))
    check_on_x86(b.program, "x86-64-v4", COLUMNS, flags={"fuse_matrix": False})


@each_form
@pytest.mark.parametrize("then_o2", [False, True])
@pytest.mark.parametrize("in_helper", [False, True], ids=["memmove", "call"])
def test_matrix_selected_after_a_call_overwrites_it(in_helper, then_o2, passes):
    b = Builder()
    pointer, source = b.buffer(I32, 1000), b.buffer(I32, 1000)
    old, other = b.load(pointer, 4), b.load(b.buffer(I32, 4), 4)
    if in_helper:
        b.call(lambda: b.memmove(pointer, source, 1000))
    else:
        b.memmove(pointer, source, 1000)
    chosen = b.select(b.run_time(1, I1), old, other)
    b.store(b.multiply(chosen, other, 4, 1, 4), b.buffer(I32, 16))
    check_on_risc_v(b.program, passes, then_o2=then_o2)


@each_form
@pytest.mark.parametrize(("rows", "columns"), [(3, 1), (3, 2), (3, 7)])
def test_misaligned_variable_read_after_it_is_stored(rows, columns, passes):
    b, lanes = Builder(), rows * columns
    variable = b.local(DOUBLE, lanes, 1)
    b.begin_lifetime(variable)
    b.store(b.constant(DOUBLE, range(2, lanes + 2)), variable)
    left = b.load(b.buffer(DOUBLE, 2 * rows), 2 * rows)
    b.store(b.multiply(left, b.load(variable, lanes), 2, rows, columns), b.buffer(DOUBLE, 2 * columns))
    check_on_risc_v(b.program, passes)
