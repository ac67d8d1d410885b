"""Replay random programs by seed: `PYTHONPATH=test python -m harness SEED`."""

import itertools
import sys
from pathlib import Path

import click

from .check import find_problem, listing, run_on_host
from .emulated import MACHINES
from .generator import KINDS, generate, kind_of
from .reduce import explain


@click.command()
@click.argument("seed", type=int)
@click.option("--count", default=1, help="Run this many consecutive seeds, past any that fail.")
@click.option("--kind", type=click.Choice(KINDS), help="Take only the seeds that give this kind of program.")
@click.option("--whole", is_flag=True, help="Print each program unreduced, even if it passes.")
@click.option("--brief", is_flag=True, help="Print one line for each failure, and reduce none.")
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="Write SEED.ll files here.")
@click.option("--qemu", type=click.Choice(list(MACHINES)), help="Build for this machine, and emulate it.")
def main(seed, count, kind, whole, brief, save, qemu):
    """Run the program of SEED and, if it fails, print it reduced, as a file for matrixopt."""
    run, target = (MACHINES[qemu].run, MACHINES[qemu].target) if qemu else (run_on_host, {})
    failures = 0
    seeds = (each for each in itertools.count(seed) if kind in (None, kind_of(each)))
    for current in itertools.islice(seeds, count):
        program, settings = generate(current, **target)
        problem = find_problem(program, settings, run)
        failures += bool(problem)
        if not problem and not whole:
            continue
        if whole or brief:
            text = listing(program, settings, problem or "right")
        else:
            text = explain(current, problem, run, **target)
        if save:
            save.mkdir(parents=True, exist_ok=True)
            (save / f"{current}.ll").write_text(text)
        click.echo(f"{current}: {text.splitlines()[0][2:200]}" if save or brief else text)
    click.echo(f"; {count} programs run, {failures} failed")
    sys.exit(failures > 0)


main()
