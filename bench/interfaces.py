"""The launcher, -filetype=obj and the Python call against the clang pipeline: run time and build time."""

import resource
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import matrixopt
from bench.catalogue import MIXED, PROGRAMS
from bench.kernels.cases import Case, Selection
from bench.kernels.sources import matrix_source
from bench.report import Figure, conclude, number, print_table
from bench.toolchain import (
    CLANG,
    Flags,
    Route,
    Source,
    ToolError,
    clang,
    front_end,
    installed_script,
    matrixopt_command,
    run,
    through_launcher,
    through_pipeline,
)
from bench.whole_programs import Field, Setting, build_all, build_with, race_programs

FLAGS = Setting().flags
MAIN = {name: program.path for name, program in PROGRAMS.items() if program.kind == MIXED}
NO_PASSES: Flags = ("-Xclang", "-disable-llvm-passes")
PIPELINE = "clang pipeline"
ALLOWED_SLOWDOWN = 1.05
ALLOWED_BUILD_TIME, ALLOWED_WITHOUT_MATRICES = 1.0, 1.3  # the launcher's, over plain clang's
WITHOUT_MATRICES = {
    "loops.c": "#include <math.h>\n#include <stdio.h>\n"
    + "".join(
        f"void f{n}(int n, float *y) {{ while (n--) y[n] = y[n] * {n} + fabsf(y[n]); }}\n" for n in range(20)
    ),
    "library.cpp": "#include <algorithm>\n#include <vector>\n"
    "void order(std::vector<int> &v) { std::sort(v.begin(), v.end()); }\n",
}


def through_object_writer(source: Source, flags: Flags, output: Path) -> None:
    raw = front_end(source, (*flags, *NO_PASSES))
    run(*matrixopt_command(), "-O2", "-filetype=obj", "-o", output, stdin=raw)


def through_python(source: Source, flags: Flags, output: Path) -> None:
    """The call does all the optimising; clang only turns its text into machine code."""
    try:
        optimised = matrixopt.optimize(front_end(source, (*flags, *NO_PASSES)), opt_level=2)
    except matrixopt.MatrixOptError as error:
        raise ToolError(str(error)) from error
    clang(Source(optimised, "ir"), *flags, *NO_PASSES, "-c", "-o", output)


ROUTES: dict[str, Route] = {
    PIPELINE: through_pipeline,
    "matrixopt-cc": through_launcher,
    "-filetype=obj": through_object_writer,
    "Python call": through_python,
}


def _build_seconds(route: Route, source: Source, output: Path, repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        route(source, FLAGS, output)
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def _build_times(routes: Sequence[str], output: Path, repeats: int) -> dict[str, dict[str, float]]:
    many = Selection(classes=("17-40",), modes=("native",), count=1).cases()
    inputs = {
        "one 4x4 product": matrix_source([Case("2-4", "ab", "float", (4, 4, 4))]),
        f"{len(many)} kernels": matrix_source(many),
    }
    seconds = {
        label: {name: _build_seconds(ROUTES[name], source, output, repeats) for name in routes}
        for label, source in inputs.items()
    }
    rows = ([label, *map(number, times.values())] for label, times in seconds.items())
    print_table("Seconds from C to object", ("input", *routes), rows)
    return seconds


def _over_plain_clang(file: Path, output: Path, repeats: int) -> tuple[float, float]:
    """The launcher's time over plain clang's: elapsed, and on the CPU."""

    def clocks() -> tuple[float, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), usage.ru_utime + usage.ru_stime

    def once(*launcher: str) -> tuple[float, float]:
        start = clocks()
        run(*launcher, CLANG, *FLAGS, "-fenable-matrix", "-c", file, "-o", output)
        end = clocks()
        return end[0] - start[0], end[1] - start[1]

    plain = min(once() for _ in range(repeats))
    ours = min(once(installed_script("matrixopt-cc")) for _ in range(repeats))
    return ours[0] / plain[0], ours[1] / plain[1]


def measure_launcher(repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = dict(MAIN)
        for name, text in WITHOUT_MATRICES.items():
            files[name] = Path(folder, name)
            files[name].write_text(text, encoding="utf-8")
        ratios = {name: _over_plain_clang(file, Path(folder, "k.o"), repeats) for name, file in files.items()}
    rows = ([name, *map(number, pair)] for name, pair in ratios.items())
    print_table("The launcher's build time over plain clang's", ("input", "elapsed", "CPU"), rows)
    elapsed, cpu = (geometric_mean(clock) for clock in zip(*(ratios[name] for name in MAIN), strict=True))
    worst = max(ratios[name][0] for name in WITHOUT_MATRICES)
    figures = [
        Figure("programs: elapsed time, geometric mean", elapsed, ALLOWED_BUILD_TIME, at_most=True),
        Figure("programs: CPU time, geometric mean", cpu, ALLOWED_BUILD_TIME, at_most=True),
        Figure("no matrices: elapsed time, worst", worst, ALLOWED_WITHOUT_MATRICES, at_most=True),
    ]
    conclude("launcher", figures, {"over_plain_clang": ratios}, [])


def _slowdowns(fields: dict[str, Field]) -> dict[str, dict[str, float]]:
    slowdowns = {
        program: {name: ns / field.times[PIPELINE] for name, ns in field.times.items()}
        for program, field in fields.items()
        if PIPELINE in field.times
    }
    rows = ([program, *(number(row.get(name)) for name in ROUTES)] for program, row in slowdowns.items())
    print_table("Step time over that of the clang pipeline", ("program", *ROUTES), rows)
    return slowdowns


def measure_interfaces(programs: Sequence[str], rounds: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        builders = {
            program: {
                name: partial(build_with, route, PROGRAMS[program], Setting(), Path(folder, program + name))
                for name, route in ROUTES.items()
            }
            for program in programs
        }
        fields = race_programs(build_all(builders), Setting(), rounds)
        slowdowns = _slowdowns(fields)
        working = [name for name in ROUTES if any(name in row for row in slowdowns.values())]
        seconds = _build_times(working, Path(folder, "timed.o"), repeats)
    figures = []
    for name in (name for name in working if name != PIPELINE):
        ratios = [row[name] for row in slowdowns.values() if name in row]
        for label, value in (("geometric mean", geometric_mean(ratios)), ("worst", max(ratios))):
            figures.append(Figure(f"{name}: step time, {label}", value, ALLOWED_SLOWDOWN, at_most=True))
    failures = [
        f"{program}, {name}: {why}" for program, f in fields.items() for name, why in f.dropped.items()
    ]
    conclude("interfaces", figures, {"slowdowns": slowdowns, "build_seconds": seconds}, failures)
