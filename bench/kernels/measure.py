"""Builds, checks and times a selection of kernels."""

import ctypes
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import click

from bench.kernels.builds import OURS, Built, build_all, faces_libraries
from bench.kernels.cases import FLOATS, Case, Selection
from bench.kernels.libraries import library_contender, load_libraries
from bench.kernels.operands import Operands
from bench.kernels.results import Result, print_results, targets
from bench.kernels.sources import matrix_source
from bench.report import conclude
from bench.timing import Contender, bind, harness, isolated, load, race
from bench.toolchain import MODES, ToolError, has_eigen, keep_assembly


class Heat:
    """One case's contenders, on one set of buffers. Only those that give the right result stay in."""

    def __init__(self, case: Case, builds: Sequence[Built], libraries: Mapping[str, ctypes.CDLL]) -> None:
        self.case = case
        self.operands = Operands(case)
        self.contenders: dict[str, Contender] = {}
        self.dropped: dict[str, str] = {}
        self._enter_builds(builds)
        if faces_libraries(case) and case.element in FLOATS:
            for name, library in libraries.items():
                if contender := library_contender(library, self.operands):
                    self.contenders[name] = contender
        self._drop_wrong()

    def _enter_builds(self, builds: Sequence[Built]) -> None:
        seen = set()
        for built in builds:
            if isinstance(built.library, ToolError):
                self.dropped[built.contender] = built.library.message
            elif (built.library, built.symbol) not in seen:
                seen.add((built.library, built.symbol))
                call = bind(load(built.library), built.symbol, *self.operands.arguments)
                self.contenders[built.contender] = Contender([call])

    def _is_right(self, contender: Contender) -> bool:
        self.operands.reset()
        contender.run()
        return self.operands.is_right(self.operands.memory)

    def _drop_wrong(self) -> None:
        if isolated(lambda: all(map(self._is_right, self.contenders.values()))):
            return
        for name, contender in list(self.contenders.items()):
            verdict = isolated(partial(self._is_right, contender))
            if not verdict:
                self.dropped[name] = "crashes or hangs" if verdict is None else "gives wrong values"
                del self.contenders[name]

    def result(self, peak_gflops: float) -> Result:
        times = {name: contender.nanoseconds for name, contender in self.contenders.items()}
        return Result(self.case, times.pop(OURS), times, self.dropped, peak_gflops)


def build_kernel_peers(selection: Selection, with_libraries: bool) -> None:
    build_all(selection.cases(), None, with_libraries and has_eigen())


def measure_kernels(selection: Selection, with_libraries: bool, rounds: int, keep: bool) -> None:
    cases = selection.cases()
    if not cases:
        raise click.UsageError("no case passes these filters")
    if keep:
        for case in cases:
            keep_assembly(matrix_source([case]), MODES[case.mode], case.name)
    libraries = load_libraries() if with_libraries else {}
    with tempfile.TemporaryDirectory() as folder:
        builds = build_all(cases, Path(folder), with_libraries and has_eigen())
        heats = [Heat(case, builds[case], libraries) for case in cases]
    failures = [f"{heat.case.name}: {heat.dropped[OURS]}" for heat in heats if OURS in heat.dropped]
    heats = [heat for heat in heats if OURS not in heat.dropped]

    burst, empty = (Contender([bind(harness(), symbol)]) for symbol in ("fma_burst", "empty_call"))
    race([burst, empty, *(contender for heat in heats for contender in heat.contenders.values())], rounds)
    peak_gflops = ctypes.c_long.in_dll(harness(), "fma_burst_flops").value / burst.nanoseconds

    results = [heat.result(peak_gflops) for heat in heats]
    print_results(results)
    click.echo(f"\nFMA peak: {peak_gflops:.1f} GFLOP/s in double.")
    click.echo(f"Every time includes the call itself, {empty.nanoseconds:.2f} ns.")
    details = {
        "seeds": selection.seeds,
        "peak_gflops_double": peak_gflops,
        "empty_call_ns": empty.nanoseconds,
        "libraries": {name: library.version().decode().strip() for name, library in libraries.items()},
        "cases": [result.as_json() for result in results],
    }
    conclude("kernels", targets(results), details, failures)
