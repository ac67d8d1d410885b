"""Step time and code size of whole programs, against clang, Eigen and plain C at their best flags."""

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
from bench.catalogue import PROGRAMS, Program
from bench.report import Figure, conclude, number, print_table
from bench.timing import Contender, bind, isolated, load, race
from bench.toolchain import (
    CLANG_VARIANTS,
    EIGEN_HEADERS,
    MODES,
    Flags,
    Route,
    Source,
    ToolError,
    build_library,
    clang_variants,
    code_size,
    has_eigen,
    in_parallel,
    keep_assembly,
)

OURS, REFERENCE = "matrixopt", "clang"
PEERS = ("clang", "Eigen", "C")  # each is the first word of its variants' names
# Geometric means against the fastest peer, at the programs' own counts.
TARGETS = {
    ("mixed", "native"): 4.2,
    ("extra", "native"): 3,
    ("arrays", "native"): 2,
    ("arrays", "v3"): 1.5,
    ("carried", "native"): 1.5,
    ("widening", "native"): 2.5,
    ("solves", "native"): 2,
    ("structure", "native"): 2,
}
WORST_TARGET = 0.97
CHECKED_STEPS = 5
# Contraction lets two compilers round differently, and some programs work in float.
TOLERANCE = 1e-5


@dataclass(frozen=True)
class Build:
    library: Path
    size: int


Builds = Mapping[str, Build | ToolError]
Builders = Mapping[str, Callable[[], Build]]


@dataclass(frozen=True)
class Setting:
    """What all the builds of one race share."""

    mode: str = "native"
    count: int | None = None

    @property
    def flags(self) -> Flags:
        count = () if self.count is None else (f"-DCOUNT={self.count}",)
        return (*MODES[self.mode], "-fno-math-errno", *count)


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


def _build_peer(source: Source, flags: Flags) -> Build:
    return Build(clang_library(source, flags), code_size(clang_object(source, flags)))


def peer_builders(program: Program, setting: Setting, with_eigen: bool) -> Builders:
    """At -O3. Clang also runs at -O2, where its code is smaller."""
    variants, wide = clang_variants(setting.mode), CLANG_VARIANTS["clang 512"]
    peers = {name: (program.source, flags) for name, flags in variants.items()}
    peers["clang -O2"] = program.source, ("-O2",)
    if with_eigen and (eigen := program.twin(".eigen.cpp")):
        peers["Eigen"] = eigen, (*wide, "-DNDEBUG", f"-I{EIGEN_HEADERS}")
    if loops := program.twin(".loops.c"):
        peers |= {"C": (loops, ()), "C 512": (loops, wide)}
    return {
        name: partial(_build_peer, source, (*setting.flags, "-O3", *flags))
        for name, (source, flags) in peers.items()
    }


def build_with(route: Route, program: Program, setting: Setting, stem: Path) -> Build:
    library = build_library(route, program.source, setting.flags, stem)
    return Build(library, code_size(stem.with_suffix(".o")))


def build_all(builders: Mapping[str, Builders]) -> dict[str, Builds]:
    """Both are keyed by program, and then by contender."""

    def attempt(job: tuple[str, str]) -> Build | ToolError:
        try:
            return builders[job[0]][job[1]]()
        except ToolError as error:
            return error

    jobs = [(program, name) for program in builders for name in builders[program]]
    built = dict(zip(jobs, in_parallel(attempt, jobs, "building"), strict=True))
    return {program: {name: built[program, name] for name in builders[program]} for program in builders}


class Field:
    """The builds of one program that give the checksum of clang's default build, ready to be timed."""

    def __init__(self, program: str, builds: Builds, setting: Setting) -> None:
        self.builds: dict[str, Build] = {}
        self.contenders: dict[str, Contender] = {}
        self.dropped: dict[str, str] = {}
        expected = checksum(peer_builders(PROGRAMS[program], setting, with_eigen=False)[REFERENCE]().library)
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


def race_programs(builds: Mapping[str, Builds], setting: Setting, rounds: int) -> dict[str, Field]:
    fields = {program: Field(program, builds[program], setting) for program in builds}
    race([contender for field in fields.values() for contender in field.contenders.values()], rounds)
    return fields


def _of_peer(peer: str, values: Mapping[str, float]) -> list[float]:
    return [value for name, value in values.items() if name.split()[0] == peer]


@dataclass(frozen=True)
class Result:
    """A peer's time is that of its fastest variant, and clang's size that of its smallest."""

    program: str
    kind: str
    ns: float
    peers_ns: dict[str, float]
    size: int
    clang_size: int
    dropped: dict[str, str]

    @classmethod
    def of(cls, program: Program, field: Field) -> "Result":
        times, sizes = field.times, {name: build.size for name, build in field.builds.items()}
        peers = {peer: min(found) for peer in PEERS if (found := _of_peer(peer, times))}
        clang_size = int(min(_of_peer("clang", sizes)))
        return cls(program.name, program.kind, times[OURS], peers, sizes[OURS], clang_size, field.dropped)

    def ratio(self, peer: str) -> float | None:
        return self.peers_ns[peer] / self.ns if peer in self.peers_ns else None

    @property
    def speed_up(self) -> float:
        """Against the fastest peer."""
        return min(self.peers_ns.values()) / self.ns

    @property
    def shrink(self) -> float:
        return self.clang_size / self.size

    def cells(self) -> list[str]:
        ratios = map(number, [*map(self.ratio, PEERS), self.speed_up])
        return [self.program, f"{self.ns:.1f}", *ratios, str(self.size), number(self.shrink)]


def _summarise(kind: str, results: Sequence[Result], setting: Setting) -> list[Figure]:
    by_peer = ([ratio for result in results if (ratio := result.ratio(peer))] for peer in PEERS)
    speed_ups, shrink = [r.speed_up for r in results], geometric_mean(r.shrink for r in results)
    means = [number(geometric_mean(ratios) if ratios else None) for ratios in (*by_peer, speed_ups)]
    rows = [*(result.cells() for result in results), ["geometric mean", "", *means, "", number(shrink)]]
    header = ("program", "ns", *PEERS, "best", "bytes", "smaller")
    print_table(f"The {kind} programs: each peer's time over ours", header, rows)
    for result in results:
        for name, reason in result.dropped.items():
            click.echo(f"  dropped from {result.program}: {name} {reason.splitlines()[0]}")
    target = None if setting.count else TARGETS.get((kind, setting.mode))
    group = f"{len(results)} {kind} programs"
    return [
        Figure(f"{group}: step time, geometric mean", geometric_mean(speed_ups), target),
        Figure(f"{group}: step time, worst", min(speed_ups), WORST_TARGET),
        Figure(f"{group}: code size, geometric mean", shrink),
    ]


def build_peers(programs: Sequence[Program], setting: Setting) -> None:
    with_eigen = has_eigen()
    build_all({program.name: peer_builders(program, setting, with_eigen) for program in programs})


def measure_programs(
    programs: Sequence[Program], setting: Setting, route: Route, rounds: int, keep: bool
) -> None:
    if keep:
        for program in programs:
            keep_assembly(program.source, setting.flags, program.name)
    with_eigen = has_eigen()
    with tempfile.TemporaryDirectory() as folder:
        builders = {
            program.name: {
                OURS: partial(build_with, route, program, setting, Path(folder, program.name)),
                **peer_builders(program, setting, with_eigen),
            }
            for program in programs
        }
        fields = race_programs(build_all(builders), setting, rounds)
    failures = [f"{name}: {field.dropped[OURS]}" for name, field in fields.items() if OURS in field.dropped]
    results = [Result.of(PROGRAMS[name], field) for name, field in fields.items() if OURS in field.builds]
    figures = []
    for kind in sorted({result.kind for result in results}):
        figures += _summarise(kind, [result for result in results if result.kind == kind], setting)
    conclude("programs", figures, {**asdict(setting), "programs": list(map(asdict, results))}, failures)
