"""Checks and times every candidate of every sample, interleaved."""

from pathlib import Path

import click

from bench.fitting.building import clang_build
from bench.fitting.samples import Sample, Samples
from bench.kernels.builds import Built
from bench.kernels.measure import Heat
from bench.timing import race
from bench.toolchain import Flags

CLANG = "clang"


def _heat(sample: Sample, flags: Flags, folder: Path) -> Heat:
    case = sample.case
    builds = [Built(case, each.symbol, folder / f"{case.name}.so", each.symbol) for each in sample.candidates]
    if library := clang_build(case, flags):
        builds.append(Built(case, CLANG, library, case.name))
    heat = Heat(case, builds, libraries={})
    for name, reason in heat.dropped.items():
        if name != CLANG:
            raise click.ClickException(f"{name} {reason}")
    return heat


def time_samples(samples: Samples, folder: Path, rounds: int) -> None:
    """Fills in their times."""
    heats = [_heat(sample, samples.flags, folder) for sample in samples.samples]
    race([contender for heat in heats for contender in heat.contenders.values()], rounds)
    for sample, heat in zip(samples.samples, heats, strict=True):
        for candidate in sample.candidates:
            candidate.nanoseconds = heat.contenders[candidate.symbol].nanoseconds
        if CLANG in heat.contenders:
            sample.clang_nanoseconds = heat.contenders[CLANG].nanoseconds
