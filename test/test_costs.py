"""Which costs a function gets, what they make of some work, and that a fit finds better ones."""

from dataclasses import replace

import pytest

from bench.fitting.fitting import cheapest_by, fit, regret
from bench.fitting.samples import Candidate, Sample, Samples
from bench.kernels.cases import Case
from matrixopt.lower.search.work import Bill, Loop, Work
from matrixopt.target import costs
from matrixopt.target.detect import find_target

X86, ARM = "x86_64-linux-gnu", "aarch64-linux-gnu"


@pytest.mark.parametrize(
    ("triple", "cpu", "tune", "expected"),
    [
        (X86, "x86-64", "generic", costs.GENERIC),
        (X86, "x86-64-v3", "", costs.GENERIC),
        (X86, "x86-64-v4", "", costs.GENERIC_512),
        (X86, "x86-64-v3", "znver5", costs.ZEN_5),
        (X86, "znver4", "generic", costs.ZEN_4),
        (X86, "znver4", "icelake_server", costs.ICE_LAKE),
        (X86, "skylake", "", costs.SKYLAKE),
        (X86, "tigerlake", "", costs.ICE_LAKE_CLIENT),
        (X86, "raptorlake", "", costs.ALDER_LAKE),
        (X86, "graniterapids-d", "", costs.SAPPHIRE_RAPIDS),
        (ARM, "generic", "", costs.AARCH64),
        (ARM, "generic", "neoverse-v2", costs.NEOVERSE_V),
        (ARM, "cortex-a78", "", costs.NEOVERSE_N),
        (ARM, "cortex-a720", "", costs.NEOVERSE_N),
        (ARM, "cortex-a72", "", costs.SMALL_CORTEX),
        (ARM, "cortex-a520", "", costs.SMALL_CORTEX),
        (ARM, "apple-m4", "", costs.APPLE),
    ],
)
def test_tuning_picks_the_costs_and_leaves_the_instructions(triple, cpu, tune, expected):
    target = find_target(triple, cpu, "", tune)
    assert target.costs == expected
    assert target.vector_bits == find_target(triple, cpu).vector_bits


def test_adds_are_cheaper_only_with_ports_of_their_own():
    multiplies, half_adds = Work(arithmetic=100), Work(arithmetic=100, adds=50)
    assert half_adds.cycles(costs.ICE_LAKE) == multiplies.cycles(costs.ICE_LAKE)
    assert half_adds.cycles(costs.ZEN_3) == pytest.approx(multiplies.cycles(costs.ZEN_3) / 2)


def test_permutes_are_dearer_than_other_shuffles_on_zen():
    within, across = Work(shuffles=100), Work(shuffles=100, permutes=100)
    assert across.cycles(costs.ICE_LAKE) == within.cycles(costs.ICE_LAKE)
    assert across.cycles(costs.ZEN_3) > 1.5 * within.cycles(costs.ZEN_3)


def timed_sample(size, truth):
    works = [Work(loops=[Loop(2, True, Work(loads=size))]), Work(loads=2 * size - 8, shuffles=size * 0.9)]
    candidates = [Candidate("k", "", [Bill(work, False, 0, 0)]) for work in works]
    for candidate in candidates:
        candidate.nanoseconds = candidate.cycles(truth)
    return Sample(Case("5-16", "ab", "float", (size, 5, 5)), candidates)


def test_fit_removes_the_regret_of_a_wrong_weight():
    start = costs.SKYLAKE
    samples = [timed_sample(size, replace(start, shuffle_cycles=0.6)) for size in range(20, 60, 4)]
    assert min(regret(each, cheapest_by(start)) for each in samples) > 1.1
    fitted = fit(samples, start)
    assert max(regret(each, cheapest_by(fitted)) for each in samples) == 1


def test_samples_survive_json(tmp_path):
    samples = Samples(("-O2",), costs.ZEN_5, [timed_sample(20, costs.ZEN_5)])
    samples.write(tmp_path / "samples.json")
    assert Samples.read(tmp_path / "samples.json") == samples
