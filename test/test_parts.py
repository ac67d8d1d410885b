"""The parts that can stand alone: the shuffle network, buffers, control flow, sizes and the meter."""

import random

import llvmlite.binding as llvm
import pytest

from matrixopt.analysis.flow import Flow
from matrixopt.ir.constants import float_value
from matrixopt.ir.layout import DataLayout
from matrixopt.ir.module import Module
from matrixopt.ir.reader import read_function
from matrixopt.ir.types import FLOAT, PTR, parse_type, vector_of
from matrixopt.ir.values import Block, Constant, Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.emit.frame import Frame
from matrixopt.lower.kernel.tiling import cut_evenly
from matrixopt.lower.matrix.permute import permute
from matrixopt.lower.plan.buffers import allocate_buffers
from matrixopt.lower.plan.homes import Planner
from matrixopt.lower.search.meter import Meter
from matrixopt.options import Options
from matrixopt.policy import Policy
from matrixopt.target.detect import find_target

SSE = find_target("x86_64-linux-gnu")
AVX512 = find_target("x86_64-linux-gnu", "icelake-server")


def function_of(body, parameters=""):
    text = str(llvm.parse_assembly(f"define void @f({parameters}) {{\n{body}\n}}\ndeclare void @g()"))
    return read_function(Module(text).definitions[0])


def emitter(target):
    return Emitter(Frame(function_of("ret void"), target), Policy(Options(), target), Block())


def lanes_of(value):
    """Follow the shuffles back to the lane of a source that each lane holds."""
    if isinstance(value, Constant):
        return [None] * value.type.lanes
    if not hasattr(value, "opcode"):
        return [(value, n) for n in range(value.type.lanes)]
    both = lanes_of(value.operands[0]) + lanes_of(value.operands[1])
    return [None if index == "poison" else both[int(index)] for index in value.operands[2].elements]


@pytest.mark.parametrize("seed", range(20))
def test_shuffle_network_delivers_every_lane(seed):
    rng, element = random.Random(seed), parse_type("i24" if seed % 2 else "float")
    sources = [Value(vector_of(rng.choice([1, 2, 4, 8]), element)) for _ in range(rng.randint(1, 9))]
    lanes = [(source, n) for source in sources for n in range(source.type.lanes)]
    outputs = [rng.choices([*lanes, None], k=rng.choice([4, 16, 17])) for _ in range(rng.randint(1, 6))]
    for wanted, vector in zip(outputs, permute(emitter(SSE), element, outputs), strict=True):
        assert [want and got for want, got in zip(wanted, lanes_of(vector), strict=True)] == wanted


@pytest.mark.parametrize(("size", "shuffles"), [(2, 2), (4, 8), (8, 24), (16, 64)])
def test_square_transpose_takes_n_log_n_shuffles(size, shuffles):
    b, columns = emitter(AVX512), [Value(vector_of(size, FLOAT)) for _ in range(size)]
    list(permute(b, FLOAT, [[(column, row) for column in columns] for row in range(size)]))
    assert len(list(b.block)) == shuffles


def slots_of(body):
    """The slot of each named matrix that lives in memory."""
    function = function_of(body.replace("M", "<400 x float>"), "ptr %p, i64 %i")
    homes = Planner(function, Policy(Options(fuse_matrix=False), SSE)).plan()
    return {
        value.name: buffer.slot for value, buffer in allocate_buffers(homes, Frame(function, SSE)).items()
    }


def transpose(name, source):
    return f"%{name} = call M @llvm.matrix.transpose(M %{source}, i32 20, i32 20)\n"


def test_buffers_that_are_never_live_together_share_a_slot():
    slots = slots_of(
        f"%a = load M, ptr %p\n{transpose('b', 'a')}{transpose('c', 'b')}store M %c, ptr %p\nret void"
    )
    assert slots["a"] is slots["c"] is not slots["b"]


@pytest.mark.parametrize("is_reread", [False, True])
def test_insertion_is_in_place_unless_the_old_matrix_is_read_again(is_reread):
    later = "store M %a, ptr %p\n" if is_reread else ""
    update = "%a = load M, ptr %p\n%b = insertelement M %a, float 1.0, i64 %i\nstore M %b, ptr %p\n"
    slots = slots_of(f"{update}{later}ret void")
    assert (slots["a"] is slots["b"]) != is_reread


def test_only_a_buffer_that_is_live_across_a_call_is_tied_to_the_stack():
    slots = slots_of(
        f"%a = load M, ptr %p\ncall void @g()\n{transpose('b', 'a')}store M %b, ptr %p\nret void"
    )
    assert (slots["a"].spans_call, slots["b"].spans_call) == (True, False)


def graph(edges):
    blocks = []
    for number, targets in enumerate(edges):
        cases = " ".join(f"i8 {n}, label %b{target}" for n, target in enumerate(targets[1:]))
        jump = f"switch i8 %x, label %b{targets[0]} [{cases}]" if targets else "ret void"
        blocks.append(f"b{number}:\n{jump}")
    return function_of("\n".join(blocks), "i8 %x")


def reached(entry, without=None):
    seen, pending = set(), [entry]
    while pending:
        if (block := pending.pop()) not in seen and block is not without:
            seen.add(block)
            pending += block.successors
    return seen


@pytest.mark.parametrize("seed", range(20))
def test_a_dominator_lies_on_every_path(seed):
    rng = random.Random(seed)
    function = graph([rng.sample(range(1, 9), rng.randint(1, 2)) for _ in range(9)])
    flow, entry = Flow(function), function.blocks[0]
    assert set(flow.order) == reached(entry)
    for first in flow.order:
        dominated = {each for each in flow.order if flow.dominates(first, each)}
        assert dominated == reached(entry) - reached(entry, without=first)


def test_loops_nest_and_a_cycle_with_two_entries_is_none():
    function = graph([[1], [2], [2, 3], [1, 4], [5, 6], [6], [5, 7], []])
    flow = Flow(function)
    assert [flow.depth(block) for block in function.blocks] == [0, 1, 2, 1, 0, 0, 0, 0]
    assert flow.loop_of[function.blocks[2]].parent is flow.loop_of[function.blocks[3]]


def test_even_tiles_cover_the_extent_exactly():
    for extent in range(1, 70):
        for size, unit in (4, 1), (12, 4), (16, 16):
            repeats = cut_evenly(extent, size, unit)
            assert sum(times * each for times, each in repeats) == extent
            assert sum(times for times, _ in repeats) == -(-extent // size)


@pytest.mark.parametrize(
    ("type", "size"),
    [
        ("{ i8, double, i8 }", 24),
        ("<{ i8, i32 }>", 5),
        ("[3 x { ptr, i16 }]", 48),
        ("<3 x float>", 16),
        ("{}", 0),
    ],
)
def test_sizes_include_padding(type, size):
    assert DataLayout("e-i64:64").extent(type).size == size


@pytest.mark.parametrize(
    ("type", "text"),
    [
        ("float", "-1.500000e+00"),
        ("float", "0xBFF8000000000000"),
        ("float", "f0xBFC00000"),
        ("half", "0xHBE00"),
        ("bfloat", "0xRBFC0"),
    ],
)
def test_each_spelling_of_a_float(type, text):
    assert float_value(Constant(parse_type(type), text)) == -1.5


def metered_sums(accumulators, steps):
    meter, type = Meter(emitter(AVX512)), vector_of(16, FLOAT)
    sums = [meter.load(type, Value(PTR), 64) for _ in range(accumulators)]
    factor = meter.load(type, Value(PTR), 64)
    for _ in range(steps):
        sums = [meter.multiply_add(factor, factor, each, frozenset({"contract"})) for each in sums]
    for each in sums:
        meter.store(each, Value(PTR), 64)
    assert list(meter.block) == []
    return meter.finish()


def test_meter_counts_slots_chains_and_spills():
    few, many = metered_sums(2, 20), metered_sums(40, 1)
    assert (few.arithmetic, few.chain, few.spills) == (40, 20 * AVX512.costs.latency, 0)
    assert (many.arithmetic, many.chain, many.spills) == (40, AVX512.costs.latency, 41 - AVX512.registers)


def test_meter_charges_a_loop_for_each_trip():
    def cycles(trips):
        meter = Meter(emitter(AVX512))
        meter.loop("loop", trips, 1, [], lambda *_: meter.store(Value(FLOAT), Value(PTR), 4) or [])
        return meter.finish().cycles(AVX512.costs)

    assert cycles(30) - cycles(20) == pytest.approx(cycles(20) - cycles(10))
    assert cycles(20) > cycles(10)
