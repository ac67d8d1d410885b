"""Draws kernels, and builds each with several of its likeliest tilings."""

import random
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import click
import llvmlite.binding as llvm

from bench.cache import clang_library
from bench.fitting.samples import Candidate, Sample, Samples
from bench.kernels.cases import RANGES, Case
from bench.kernels.sources import matrix_source
from bench.toolchain import Flags, Source, clang, front_end, link
from matrixopt.lower.search.candidates import other_batches, other_stores
from matrixopt.lower.search.schedule import Schedule
from matrixopt.lower.search.scheduler import Search
from matrixopt.options import Options
from matrixopt.passes.observer import Observer
from matrixopt.passes.runner import run_pass
from matrixopt.target.costs import Costs

# How often each is drawn. A·B·Aᵀ is left out, since its time is that of two searches.
CLASS_SHARES = {"2-4": 2, "5-16": 6, "17-40": 2}
OPERATION_SHARES = {"ab": 4, "acc": 4, "atb": 3, "abt": 3, "av": 2, "va": 1, "outer": 1, "at": 2}
ELEMENT_SHARES = {"float": 8, "double": 8, "i32": 2, "i16": 1, "i64": 1}
FORM_SHARES = {"plain": 7, "strided": 1}

TILINGS = 6  # of all the rows together
SPLIT_TILINGS = 2  # of each band, where the ragged rows are apart
METERED = 10  # of the best by the estimate, from which those are taken
RUNNERS_UP = 2  # other ways to gather or to store the best
CLANG_LIMIT = 16**3  # multiply-adds; past this, clang is slow to build and never near

Best = Callable[[Search], Schedule]


def draw(seed: int, count: int) -> list[Case]:
    stream = random.Random(f"fitting {seed}")

    def pick(shares: dict[str, int]) -> str:
        return stream.choices(list(shares), list(shares.values()))[0]

    cases = {}
    while len(cases) < count:
        size_class = pick(CLASS_SHARES)
        r, k, c = (stream.randint(*RANGES[size_class]) for _ in range(3))
        form = pick(FORM_SHARES)
        case = Case(size_class, pick(OPERATION_SHARES), pick(ELEMENT_SHARES), (r, k, c), form=form)
        cases[case.name] = case
    return list(cases.values())


def _runners_up(search: Search, plain: Schedule, refined: Schedule) -> list[Schedule]:
    [band] = plain.bands
    problem = band.problem(search.b, search.destination, search.source)
    tilings = [
        each
        for other in (other_batches, other_stores)
        for each in other(band.tiling, *problem, search.b.target)
    ]
    others = [plain, *(search.priced(replace(band, tiling=each)) for each in tilings)]
    return sorted((each for each in others if each != refined), key=lambda each: each.cycles)[:RUNNERS_UP]


def _likeliest(search: Search) -> Iterator[Schedule]:
    """More than the search itself would price, so that a fault of the estimate shows too."""
    for split in search.row_splits():
        options = []
        for rows in split:
            priced = [search.priced(each.band) for each in search.ranked(rows)[:METERED]]
            priced.sort(key=lambda each: each.cycles)
            kept = [search.refined(each) for each in priced[: TILINGS if len(split) == 1 else SPLIT_TILINGS]]
            if len(split) == 1:
                kept += _runners_up(search, priced[0], kept[0])
            options.append([each.bands[0] for each in kept])
        yield from map(Schedule, product(*options))


def _lowered(case: Case, ir: str, choose: Callable[[Search, Best], Schedule]) -> str:
    """`choose` takes the kernel's main search and the usual way to run it, and gives the schedule to use."""
    best, is_found = Search.best, False

    def intercepted(search: Search) -> Schedule:
        nonlocal is_found
        if is_found or (case.multiply_adds and not search.source.product):
            return best(search)
        is_found = True
        return choose(search, best)

    with patch.object(Search, "best", intercepted):
        return run_pass("matrix-tuned", ir, Options(), Observer())


def clang_build(case: Case, flags: Flags) -> Path | None:
    return clang_library(matrix_source([case]), flags) if case.multiply_adds <= CLANG_LIMIT else None


def _build(case: Case, flags: Flags, folder: Path) -> tuple[Sample, Costs] | None:
    """Writes a library with a function for each candidate. None if there is nothing to choose."""
    ir = str(llvm.parse_assembly(front_end(matrix_source([case]), flags)))
    found: dict[Schedule, Candidate] = {}
    costs = []

    def survey(search: Search, best: Best) -> Schedule:
        chosen = best(search)
        costs.append(search.b.target.costs)
        for schedule in dict.fromkeys([replace(chosen, cycles=0), *_likeliest(search)]):
            bills = [search.bill(band) for band in schedule.bands]
            found[schedule] = Candidate(f"{case.name}_{len(found)}", repr(schedule.bands), bills)
        return chosen

    _lowered(case, ir, survey)
    if len(found) < 2:
        return None
    module = llvm.parse_assembly("")
    for schedule, candidate in found.items():
        lowered = llvm.parse_assembly(_lowered(case, ir, lambda *_, forced=schedule: forced))
        lowered.get_function(case.name).name = candidate.symbol
        module.link_in(lowered)
    stem = folder / case.name
    clang(Source(str(module), "ir"), *flags, "-c", "-o", stem.with_suffix(".o"))
    link(stem.with_suffix(".o"), stem.with_suffix(".so"))
    clang_build(case, flags)
    return Sample(case, list(found.values())), costs[0]


def build_samples(cases: list[Case], flags: Flags, folder: Path) -> Samples:
    folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(_build, flags=flags, folder=folder), cases)
        with click.progressbar(results, len(cases), "building", file=sys.stderr) as progress:
            built = list(filter(None, progress))
    if not built:
        raise click.ClickException("none of these kernels has two tilings to choose from")
    return Samples(flags, built[0][1], [sample for sample, _ in built])
