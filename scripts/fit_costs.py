#!/usr/bin/env python3
"""Fit the weights of matrixopt/target/costs.py to this machine. It needs the `bench` dependencies."""

import shlex
import sys
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from bench.fitting.building import build_samples, draw  # noqa: E402
from bench.fitting.fitting import report_fit  # noqa: E402
from bench.fitting.measuring import time_samples  # noqa: E402
from bench.fitting.samples import Samples  # noqa: E402
from bench.toolchain import MODES, OUTPUT  # noqa: E402

BUILT, TIMED = "built.json", "timed.json"
COUNT = click.IntRange(min=1)


@click.group(chain=True, context_settings={"show_default": True})
@click.option("--name", default="native", help="Of the folder in build/bench/fit/ that holds the samples.")
@click.pass_context
def main(context: click.Context, name: str) -> None:
    """Fit the cost model's weights to this machine: `build`, then `time` while it is quiet, then `fit`.

    Counts and candidates depend on the facts in `Costs`, so build again after changing one of those.
    """
    context.obj = OUTPUT / "fit" / name


@main.command()
@click.option("--seed", default=1, help="Draws the kernels.")
@click.option("--cases", type=click.IntRange(1, 5000), default=400)
@click.option("--flags", default="-march=native", help="Clang's, for the CPU.")
@click.pass_obj
def build(folder: Path, seed: int, cases: int, flags: str) -> None:
    """Build the likeliest tilings of random kernels."""
    all_flags = (*MODES["baseline"], *shlex.split(flags))
    build_samples(draw(seed, cases), all_flags, folder).write(folder / BUILT)


@main.command()
@click.option("--rounds", type=COUNT, default=10, help="The quickest counts.")
@click.pass_obj
def time(folder: Path, rounds: int) -> None:
    """Check and time every tiling."""
    samples = Samples.read(folder / BUILT)
    time_samples(samples, folder, rounds)
    samples.write(folder / TIMED)


@main.command()
@click.option("--also", multiple=True, metavar="NAME", help="Fit the samples of this folder too.")
@click.pass_obj
def fit(folder: Path, also: tuple[str, ...]) -> None:
    """Print the weights that choose best, and how well they do."""
    timed = Samples.read(folder / TIMED)
    for name in also:
        timed.samples += Samples.read(folder.with_name(name) / TIMED).samples
    report_fit(timed)


if __name__ == "__main__":
    main()
