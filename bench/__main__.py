"""The benchmark's command line."""

import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from bench.build_time import measure_build
from bench.catalogue import KINDS, PROGRAMS
from bench.kernels.cases import CLASSES, DRAWS, ELEMENTS, OPERATIONS, Dimensions, Selection
from bench.kernels.measure import build_kernel_peers, measure_kernels
from bench.neon import measure_neon
from bench.stacks.functions import FUNCTIONS
from bench.toolchain import MODES, OUTPUT, through_launcher, through_pipeline
from bench.whole_programs import Setting, build_peers, measure_programs

COUNT = click.IntRange(min=1)
Decorator = Callable[[Callable[..., None]], Callable[..., None]]

rounds_option = click.option("--rounds", type=COUNT, default=12, help="Timed rounds; the quickest counts.")
repeats_option = click.option(
    "--repeats", type=COUNT, default=3, help="Runs of a build; the quickest counts."
)
asm_option = click.option("--asm", is_flag=True, help="Keep our source, IR and assembly in build/bench/asm/.")
peers_option = click.option("--build-peers", "only_peers", is_flag=True, help="Fill the cache; time nothing.")
programs_argument = click.argument(
    "names", nargs=-1, type=click.Choice(list(PROGRAMS)), metavar="[PROGRAM]..."
)


def _dimensions(text: str) -> Dimensions:
    match = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)x([1-9]\d*)", text)
    if not match:
        raise click.BadParameter(f"{text!r} is not of the form RxKxC, such as 12x9x13")
    return int(match[1]), int(match[2]), int(match[3])


def _filter(flag: str, name: str, choices: Iterable[str]) -> Decorator:
    return click.option(flag, name, type=click.Choice(list(choices)), multiple=True, help="May be repeated.")


def selection_options(command: Callable[..., None]) -> Callable[..., None]:
    """Options that choose kernels. The command receives them as one `Selection`."""

    @click.option("--seed", "seeds", default=[1], multiple=True, help="Draws dimensions. May be repeated.")
    @_filter("--class", "classes", CLASSES)
    @_filter("--op", "ops", OPERATIONS)
    @_filter("--type", "elements", ELEMENTS)
    @click.option("--cases", "count", type=COUNT, help="Shapes for each class, operation and type.")
    @click.option("--shape", "shapes", type=_dimensions, multiple=True, metavar="RxKxC", help="Draw none.")
    @wraps(command)
    def with_selection(**options: Any) -> None:
        chosen = {name: options.pop(name) for name in Selection.__dataclass_fields__ if name in options}
        command(Selection(**chosen), **options)

    return with_selection


@click.group(invoke_without_command=True, context_settings={"show_default": True})
@click.option("--seed", default=1, help="Draws the kernels' dimensions when every measurement runs.")
@click.pass_context
def main(context: click.Context, seed: int) -> None:
    """Measure matrixopt against its targets. With no command, run them all.

    Results go to build/bench/ as JSON. The peers' builds are kept in build/bench/cache/.
    Set MATRIXOPT to measure another command than this environment's, and BENCH_PEERS to the
    prefix that holds Eigen and BLASFEO, if that is not build/bench/peers/.
    """
    if context.invoked_subcommand:
        context.default_map = {name: {"seeds": [seed]} for name in ("kernels", "neon")}
        return
    # A process each, so that one's libraries and memory cannot disturb the next.
    names = ("kernels", "programs", "build", "interfaces", "launcher", "numpy", "neon", "chart")
    statuses = [subprocess.call([sys.executable, "-m", "bench", f"--seed={seed}", name]) for name in names]
    context.exit(any(statuses))


@main.command()
@selection_options
@_filter("--mode", "modes", DRAWS)
@click.option("--libraries/--no-libraries", default=True, help="Race Eigen and the BLAS libraries too.")
@rounds_option
@asm_option
@peers_option
def kernels(selection: Selection, libraries: bool, rounds: int, asm: bool, only_peers: bool) -> None:
    """Single operations, against clang and the libraries.

    The modes are native (-march=native with contraction), exact (no contraction) and v3 (x86-64-v3).
    """
    if only_peers:
        build_kernel_peers(selection, libraries)
    else:
        measure_kernels(selection, libraries, rounds, asm)


@main.command()
@programs_argument
@_filter("--kind", "kinds", KINDS)
@click.option("--mode", type=click.Choice(list(MODES)), default="native")
@click.option("--count", type=COUNT, help="Sets -DCOUNT, and leaves out the programs that have none.")
@click.option("--pipeline", is_flag=True, help="Build ours by clang | matrixopt | clang, not the launcher.")
@rounds_option
@asm_option
@peers_option
def programs(
    names: tuple[str, ...],
    kinds: tuple[str, ...],
    mode: str,
    count: int | None,
    pipeline: bool,
    rounds: int,
    asm: bool,
    only_peers: bool,
) -> None:
    """Step time and code size of whole programs, against clang, Eigen and plain C.

    The modes are those of `kernels`, and baseline (no -march).
    """
    chosen = [
        program
        for program in PROGRAMS.values()
        if program.name in names or program.kind in kinds or not (names or kinds)
        if count is None or program.takes_count
    ]
    if not chosen:
        raise click.UsageError("none of these programs takes a count")
    if only_peers:
        build_peers(chosen, Setting(mode, count))
    else:
        route = through_pipeline if pipeline else through_launcher
        measure_programs(chosen, Setting(mode, count), route, rounds, asm)


@main.command()
@repeats_option
def build(repeats: int) -> None:
    """The tool's own time and memory, against opt and llc."""
    measure_build(repeats)


@main.command()
@programs_argument
@rounds_option
@repeats_option
def interfaces(names: tuple[str, ...], rounds: int, repeats: int) -> None:
    """The launcher, -filetype=obj and the Python call."""
    from bench.interfaces import measure_interfaces  # loads LLVM, which no other command needs

    measure_interfaces(names or list(PROGRAMS), rounds, repeats)


@main.command()
@repeats_option
def launcher(repeats: int) -> None:
    """The launcher's build time, against plain clang."""
    from bench.interfaces import measure_launcher

    measure_launcher(repeats)


@main.command()
@click.argument("names", nargs=-1, type=click.Choice(list(FUNCTIONS)), metavar="[FUNCTION]...")
@click.option("--count", type=COUNT, default=4000, help="Items in a stack.")
@rounds_option
def numpy(names: tuple[str, ...], count: int, rounds: int) -> None:
    """matrixopt.jit, against NumPy, jax.jit and Numba loops, each on one core."""
    from bench.stacks.measure import measure_stacks  # JAX and Numba are slow to load

    measure_stacks(names or list(FUNCTIONS), count, rounds)


@main.command()
@selection_options
@click.option("--cpu", default="neoverse-n1", help="The AArch64 CPU to build for and to model.")
def neon(selection: Selection, cpu: str) -> None:
    """AArch64 kernels against clang's, as llvm-mca estimates them."""
    classes = selection.classes or ("2-4", "5-16", "17-40")
    measure_neon(
        replace(selection, classes=classes, modes=("native",), count=selection.count or 1).cases(), cpu
    )


@main.command()
@click.argument(
    "results", type=click.Path(True, dir_okay=False, path_type=Path), default=OUTPUT / "kernels.json"
)
@click.option("-o", "output", type=click.Path(dir_okay=False, path_type=Path), default=OUTPUT / "kernels.svg")
def chart(results: Path, output: Path) -> None:
    """Draw the results of `kernels` as an SVG."""
    from bench.chart import draw_chart  # matplotlib is slow to load

    draw_chart(results, output)


if __name__ == "__main__":
    main()
