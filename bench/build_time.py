"""The tool's own speed: IR to object, start-up, a large module, and growth with the input."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import synthetic
from bench.kernels.cases import Case
from bench.kernels.sources import matrix_source
from bench.report import Figure, conclude, print_table
from bench.toolchain import MODES, ToolError, front_end, matrixopt_command

OPT = ("opt-22", "-passes=lower-matrix-intrinsics")
LLC = ("llc-22", "-O2", "-relocation-model=pic", "-filetype=obj")
USUAL_SIZE = 200
LINEAR_GROWTH = 12  # for ten times the input, with a margin for noise and caches

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def _cost(command: Command) -> Cost:
    words = list(map(str, command))
    start = time.perf_counter()
    try:
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    except FileNotFoundError:
        raise ToolError(f"{words[0]} is not installed") from None
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise ToolError(f"{shlex.join(words)} ended with status {process.returncode}")
    return Cost(seconds, usage.ru_maxrss / 1024)


class Stopwatch:
    """Times commands by the wall clock, and keeps the quickest of several runs."""

    def __init__(self, folder: Path, repeats: int) -> None:
        self.input, self.lowered, self.object = (folder / name for name in ("in.ll", "out.ll", "out.o"))
        self.repeats = repeats
        self.costs: dict[str, Cost] = {}

    def time(self, label: str, ir: str, *commands: Command, repeats: int = 1) -> Cost:
        self.input.write_text(ir, encoding="utf-8")
        runs = [[_cost(command) for command in commands] for _ in range(self.repeats * repeats)]
        best = min(runs, key=lambda costs: sum(cost.seconds for cost in costs))
        self.costs[label] = Cost(sum(cost.seconds for cost in best), max(cost.megabytes for cost in best))
        return self.costs[label]

    def time_lowering(self, label: str, ir: str, repeats: int = 1) -> Cost:
        command: Command = [*matrixopt_command(), self.input, "-o", self.lowered]
        return self.time(label, ir, command, repeats=repeats)


def _product_figures(watch: Stopwatch) -> list[Figure]:
    def product(size: int) -> str:
        return front_end(matrix_source([Case("other", "ab", "double", (size, size, size))]), MODES["native"])

    to_object: Command = [*matrixopt_command(), watch.input, "-filetype=obj", "-o", watch.object]
    ours = {n: watch.time(f"{n}x{n} to object", product(n), to_object).seconds for n in (32, 64, 1024)}
    opt, llc = (*OPT, watch.input, "-S", "-o", watch.lowered), (*LLC, watch.lowered, "-o", watch.object)
    theirs = watch.time("32x32 to object, opt + llc", product(32), opt, llc).seconds
    large = ours[64], ours[1024]
    return [
        Figure("32x32 double product, IR to object: faster than opt + llc", theirs / ours[32], 3),
        Figure("64x64 and 1024x1024: the slower over the quicker", max(large) / min(large), 2, at_most=True),
        Figure("64x64 and 1024x1024: the slower over 32x32", max(large) / ours[32], 2, at_most=True),
    ]


def _start_up_figures(watch: Stopwatch, start_up: Cost) -> list[Figure]:
    imports = (sys.executable, "-c", "import click, llvmlite.binding")
    floor = watch.time("importing click and llvmlite", "", imports, repeats=3)
    empty = watch.time_lowering("start-up, empty module", "", repeats=3)
    return [
        Figure(f"{label} over importing click and llvmlite", cost.seconds / floor.seconds, 1.5, at_most=True)
        for label, cost in (("start-up", empty), ("start-up and a 4x4 product", start_up))
    ]


def _large_module_figures(watch: Stopwatch) -> list[Figure]:
    module = synthetic.mostly_scalar(100_000)
    ours = watch.time_lowering("100,000 lines", module)
    theirs = watch.time("100,000 lines, opt", module, (*OPT, watch.input, "-S", "-o", watch.lowered))
    return [
        Figure("100,000 lines: time over opt's", ours.seconds / theirs.seconds, 3, at_most=True),
        Figure("100,000 lines: peak memory", ours.megabytes, 300, at_most=True, unit=" MB"),
    ]


def _growth_figures(watch: Stopwatch, start_up: Cost) -> list[Figure]:
    """Start-up is subtracted, since it would hide growth that is worse than linear."""
    figures = []
    for what, generate in synthetic.GROWING.items():
        usual, tenfold = (
            watch.time_lowering(f"{what}, {size} products", generate(size)).seconds - start_up.seconds
            for size in (USUAL_SIZE, 10 * USUAL_SIZE)
        )
        figures.append(Figure(f"10x the {what}: time", tenfold / usual, LINEAR_GROWTH, at_most=True))
    return figures


def measure_build(repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        watch = Stopwatch(Path(folder), repeats)
        start_up = watch.time_lowering("start-up, one 4x4 product", synthetic.many_functions(1), repeats=3)
        figures = [
            *_start_up_figures(watch, start_up),
            *_product_figures(watch),
            *_large_module_figures(watch),
            *_growth_figures(watch, start_up),
        ]
    rows = ([label, f"{cost.seconds:.3f}"] for label, cost in watch.costs.items())
    print_table("Build time", ("", "seconds"), rows)
    conclude("build", figures, {"seconds": {label: cost.seconds for label, cost in watch.costs.items()}})
