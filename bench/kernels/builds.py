"""Compiles the cases: ours afresh and in batches, clang's and Eigen's through the cache."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.cache import batched_libraries, clang_ir, clang_library
from bench.kernels.cases import LARGE_CLASSES, Case
from bench.kernels.sources import EIGEN_PRELUDE, eigen_function, eigen_symbol, eigen_variants, matrix_source
from bench.toolchain import (
    CLANG_VARIANTS,
    EIGEN_HEADERS,
    MODES,
    Source,
    ToolError,
    build_library,
    clang_variants,
    in_parallel,
    through_pipeline,
)

OURS = "matrixopt"
BATCH = 16
CLANG_LIMIT = 2 * 48**3  # multiply-adds; past this, clang takes minutes for one kernel
EIGEN_FLAGS = (
    *MODES["native"],
    *CLANG_VARIANTS["clang 512"],
    "-O3",
    "-DNDEBUG",
    f"-DEIGEN_STACK_ALLOCATION_LIMIT={4 << 20}",
    f"-I{EIGEN_HEADERS}",
)


@dataclass(frozen=True)
class Built:
    """One contender's code for one case, or the reason why there is none."""

    case: Case
    contender: str
    library: Path | ToolError
    symbol: str


def faces_libraries(case: Case) -> bool:
    """The libraries contract and use the whole CPU, so they compete only where we may as well."""
    return case.mode == "native" and case.size_class != "odd" and case.element in ("float", "double", "i32")


def _clang_variants(case: Case) -> list[str]:
    """Leaves out the flags that cannot change the code, to save their build time."""
    if case.size_class in LARGE_CLASSES or case.multiply_adds > CLANG_LIMIT:
        return []
    is_tiled = all(size % 4 == 0 for size in case.shape("c"))
    return [variant for variant in clang_variants(case.mode) if is_tiled or variant != "clang loops"]


def _build_clang(case: Case, variant: str) -> list[Built]:
    flags = (*MODES[case.mode], *CLANG_VARIANTS[variant])
    try:
        return [Built(case, variant, clang_library(matrix_source([case]), flags), case.name)]
    except ToolError as error:
        return [Built(case, variant, error, case.name)]


def _build_eigen(cases: Sequence[Case]) -> list[Built]:
    kernels = [(case, variant) for case in cases for variant in eigen_variants(case)]
    bodies = [eigen_function(*kernel) for kernel in kernels]
    try:
        libraries: Sequence[Path | ToolError] = batched_libraries(EIGEN_PRELUDE, bodies, EIGEN_FLAGS)
    except ToolError as error:
        libraries = [error] * len(kernels)
    return [
        Built(case, variant, library, eigen_symbol(case, variant))
        for (case, variant), library in zip(kernels, libraries, strict=True)
    ]


def _front_end(cases: Sequence[Case]) -> Source:
    return clang_ir(matrix_source(cases), MODES[cases[0].mode])


def _build_ours(cases: Sequence[Case], folder: Path) -> list[Built]:
    """A batch that fails is built again case by case, to find the one at fault and to keep the rest."""
    first = cases[0]
    try:
        library = build_library(through_pipeline, _front_end(cases), MODES[first.mode], folder / first.name)
    except ToolError as error:
        if len(cases) == 1:
            return [Built(first, OURS, error, first.name)]
        return [built for case in cases for built in _build_ours([case], folder)]
    return [Built(case, OURS, library, case.name) for case in cases]


def _batches(cases: Sequence[Case], key: Callable[[Case], Hashable]) -> list[list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[key(case)].append(case)
    return [
        group[start : start + BATCH] for group in groups.values() for start in range(0, len(group), BATCH)
    ]


def build_all(cases: Sequence[Case], folder: Path | None, with_eigen: bool) -> dict[Case, list[Built]]:
    """Ours go to `folder`. Without one, only the cache is filled."""
    ours = _batches(cases, lambda case: case.name if case.size_class == "257-2048" else case.mode)
    if folder is None:
        in_parallel(_front_end, ours, "running clang's front end")
    for_eigen = [case for case in cases if with_eigen and faces_libraries(case)]
    jobs = [
        *(partial(_build_ours, batch, folder) for batch in ours if folder),
        *(partial(_build_eigen, batch) for batch in _batches(for_eigen, lambda case: case.element)),
        *(partial(_build_clang, case, variant) for case in cases for variant in _clang_variants(case)),
    ]
    builds: dict[Case, list[Built]] = {case: [] for case in cases}
    for batch in in_parallel(lambda job: job(), jobs, "building"):
        for built in batch:
            builds[built.case].append(built)
    return builds
