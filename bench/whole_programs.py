"""Step time and code size of the programs in programs/, against clang at its best flags.

Each program exports `setup()`, `step()`, which is the work to time, and `checksum()`.
"""

import ctypes
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import click

from bench.cache import clang_library, clang_object
from bench.report import Figure, conclude, print_table
from bench.timing import Contender, bind, isolated, load, race
from bench.toolchain import (
    BENCH,
    CLANG_VARIANTS,
    MODES,
    Route,
    Source,
    ToolError,
    build_library,
    code_size,
    in_parallel,
    keep_assembly,
    through_pipeline,
)

MAIN = {path.stem: path for path in sorted((BENCH / "programs").glob("*.c*"))}
EXTRA = {path.stem: path for path in sorted((BENCH / "programs" / "extra").glob("*.c*"))}
PROGRAMS = MAIN | EXTRA
FLAGS = MODES["native"]
CHECKED_STEPS = 5
# Contraction lets two compilers round differently, and some programs work in float.
TOLERANCE = 1e-5


@dataclass(frozen=True)
class Build:
    library: Path
    size: int


Builds = Mapping[str, Build | ToolError]


def checksum(library: Path) -> float | None:
    """After a few steps, or None if the program crashes."""

    def run() -> float:
        program = load(library)
        program.checksum.restype = ctypes.c_double
        program.setup()
        for _ in range(CHECKED_STEPS):
            program.step()
        return float(program.checksum())

    return isolated(run)


def build_with_clang(program: str, variant: str) -> Build:
    source, flags = Source.read(PROGRAMS[program]), (*FLAGS, *CLANG_VARIANTS[variant])
    return Build(clang_library(source, flags), code_size(clang_object(source, flags)))


def build_with(route: Route, program: str, stem: Path) -> Build:
    library = build_library(route, Source.read(PROGRAMS[program]), FLAGS, stem)
    return Build(library, code_size(stem.with_suffix(".o")))


def build_all(programs: Sequence[str], builders: Mapping[str, Callable[[str], Build]]) -> dict[str, Builds]:
    def attempt(job: tuple[str, str]) -> Build | ToolError:
        try:
            return builders[job[1]](job[0])
        except ToolError as error:
            return error

    jobs = [(program, builder) for program in programs for builder in builders]
    built = dict(zip(jobs, in_parallel(attempt, jobs, "building"), strict=True))
    return {program: {builder: built[program, builder] for builder in builders} for program in programs}


class Field:
    """The builds of one program that give the checksum of clang's default build, ready to be timed."""

    def __init__(self, program: str, builds: Builds) -> None:
        self.builds: dict[str, Build] = {}
        self.contenders: dict[str, Contender] = {}
        self.dropped: dict[str, str] = {}
        expected = checksum(build_with_clang(program, "clang").library)
        if expected is None:
            raise click.ClickException(f"{program} crashes as clang builds it")
        for name, build in builds.items():
            if isinstance(build, ToolError):
                self.dropped[name] = build.message
            elif (found := checksum(build.library)) is None:
                self.dropped[name] = "crashes or hangs"
            elif not math.isclose(found, expected, rel_tol=TOLERANCE):
                self.dropped[name] = f"gives the checksum {found!r}, not {expected!r}"
            elif build not in self.builds.values():
                self.builds[name] = build
                load(build.library).setup()
                self.contenders[name] = Contender([bind(load(build.library), "step")])

    @property
    def times(self) -> dict[str, float]:
        return {name: contender.nanoseconds for name, contender in self.contenders.items()}


def race_programs(builds: Mapping[str, Builds], rounds: int) -> dict[str, Field]:
    fields = {program: Field(program, builds[program]) for program in builds}
    race([contender for field in fields.values() for contender in field.contenders.values()], rounds)
    return fields


@dataclass(frozen=True)
class Result:
    """Clang's time is that of its fastest variant and its size that of its smallest."""

    program: str
    ns: float
    clang_ns: float
    fastest_clang: str
    size: int
    clang_size: int
    dropped: dict[str, str]

    @classmethod
    def of(cls, program: str, field: Field) -> "Result":
        times, sizes = field.times, {name: build.size for name, build in field.builds.items()}
        ns, size = times.pop("matrixopt"), sizes.pop("matrixopt")
        fastest = min(times, key=times.__getitem__)
        return cls(program, ns, times[fastest], fastest, size, min(sizes.values()), field.dropped)

    @property
    def speed_up(self) -> float:
        return self.clang_ns / self.ns

    @property
    def shrink(self) -> float:
        return self.clang_size / self.size

    def cells(self) -> list[str]:
        times = [f"{self.ns:.0f}", self.fastest_clang, f"{self.clang_ns:.0f}", f"{self.speed_up:.2f}"]
        return [self.program, *times, str(self.size), str(self.clang_size), f"{self.shrink:.2f}"]


def _summarise(label: str, results: Sequence[Result]) -> list[Figure]:
    if not results:
        return []
    header = ("program", "ns", "best clang", "ns", "faster", "bytes", "clang bytes", "smaller")
    print_table(f"The {label} programs", header, (result.cells() for result in results))
    for result in results:
        for name, reason in result.dropped.items():
            click.echo(f"  dropped from {result.program}: {name} {reason.splitlines()[0]}")
    speed_ups = [result.speed_up for result in results]
    group = f"{len(results)} {label} programs"
    return [
        Figure(f"{group}: step time, geometric mean", geometric_mean(speed_ups), 3),
        Figure(f"{group}: step time, worst", min(speed_ups), 1),
        Figure(f"{group}: code size, geometric mean", geometric_mean(r.shrink for r in results), 3),
    ]


def measure_programs(programs: Sequence[str], rounds: int, keep: bool) -> None:
    if keep:
        for program in programs:
            keep_assembly(Source.read(PROGRAMS[program]), FLAGS, program)
    with tempfile.TemporaryDirectory() as folder:
        builders: dict[str, Callable[[str], Build]] = {
            "matrixopt": lambda program: build_with(through_pipeline, program, Path(folder, program)),
            **{variant: partial(build_with_clang, variant=variant) for variant in CLANG_VARIANTS},
        }
        fields = race_programs(build_all(programs, builders), rounds)
    failures = [f"{name}: {f.dropped['matrixopt']}" for name, f in fields.items() if "matrixopt" in f.dropped]
    results = [Result.of(name, field) for name, field in fields.items() if "matrixopt" in field.builds]
    figures = _summarise("main", [result for result in results if result.program in MAIN])
    figures += _summarise("extra", [result for result in results if result.program in EXTRA])
    conclude("programs", figures, {"programs": list(map(asdict, results))}, failures)
