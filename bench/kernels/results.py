"""Ratios, their means and the targets. Every ratio is the peer's time over ours: above 1, we win."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import geometric_mean

import click

from bench.kernels.cases import ELEMENTS, FLOATS, LARGE_CLASSES, OPERATIONS, PRODUCTS, Case
from bench.report import Figure, number, print_table
from bench.toolchain import CLANG_VARIANTS

CLANG, LIBRARY = "clang", "the fastest library"
WORST_SHOWN = 10


@dataclass(frozen=True)
class Result:
    case: Case
    nanoseconds: float
    peers: dict[str, float]
    dropped: dict[str, str]
    peak_gflops: float

    def best(self, side: str) -> str | None:
        names = [name for name in self.peers if (name in CLANG_VARIANTS) == (side == CLANG)]
        return min(names, key=self.peers.__getitem__, default=None)

    def ratio(self, side: str) -> float | None:
        best = self.best(side)
        return self.peers[best] / self.nanoseconds if best else None

    @property
    def peak_share(self) -> float | None:
        lanes = {"double": 1, "float": 2}.get(self.case.element)
        if not lanes or not self.case.multiply_adds:
            return None
        return 2 * self.case.multiply_adds / self.nanoseconds / (lanes * self.peak_gflops)

    def cells(self) -> list[str]:
        cells = [self.case.name, f"{self.nanoseconds:.1f}", number(self.peak_share, "{:.0%}")]
        for side in (CLANG, LIBRARY):
            best = self.best(side) or ""
            cells += [best, number(self.peers.get(best), "{:.1f}"), number(self.ratio(side))]
        return cells

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.case.name,
            **asdict(self.case),
            "ns": self.nanoseconds,
            "peers_ns": self.peers,
            "dropped": self.dropped,
            "peak_share": self.peak_share,
            "against_clang": self.ratio(CLANG),
            "against_library": self.ratio(LIBRARY),
        }


@dataclass(frozen=True)
class Target:
    """The geometric mean over some cases. Each class weighs the same, however many shapes it draws."""

    label: str
    side: str
    goal: float | None
    classes: tuple[str, ...]
    mode: str = "native"
    ops: Collection[str] = tuple(OPERATIONS)
    elements: Collection[str] = tuple(ELEMENTS)

    def covers(self, case: Case) -> bool:
        return case.mode == self.mode and case.op in self.ops and case.element in self.elements

    def figure(self, results: Sequence[Result]) -> Figure | None:
        chosen = [r for r in results if self.covers(r.case)]
        groups = [_ratios((r for r in chosen if r.case.size_class == c), self.side) for c in self.classes]
        if not all(groups):
            return None
        label = f"{self.label}, against {self.side} ({sum(map(len, groups))} cases)"
        return Figure(label, geometric_mean(map(geometric_mean, groups)), self.goal)


TARGETS = (
    Target("2-4", CLANG, 1.15, ("2-4",)),
    Target("5-16", CLANG, 1.9, ("5-16",)),
    Target("17-40", CLANG, 3.2, ("17-40",)),
    # Only Eigen multiplies integers, so the wins in i32 are easy ones and are left out.
    Target("5-16, floating products", LIBRARY, 1.2, ("5-16",), ops=PRODUCTS, elements=FLOATS),
    Target("17-40, floating products", LIBRARY, 1.1, ("17-40",), ops=PRODUCTS, elements=FLOATS),
    Target("64-2048, floating products", LIBRARY, 1, LARGE_CLASSES, ops=PRODUCTS, elements=FLOATS),
    Target("5-40, no contraction", CLANG, 1.5, ("5-16", "17-40"), mode="exact"),
    Target("5-40, x86-64-v3", CLANG, 1.4, ("5-16", "17-40"), mode="v3"),
)


def _ratios(results: Iterable[Result], side: str) -> list[float]:
    return [ratio for result in results if (ratio := result.ratio(side))]


def targets(results: Sequence[Result]) -> list[Figure]:
    """Those that the measured cases bear on."""
    figures = [figure for target in TARGETS if (figure := target.figure(results))]
    if ratios := _ratios(results, CLANG):
        figures.append(Figure("worst case, against clang", min(ratios), 0.9))
    return figures


def _grouped(results: Sequence[Result], key: Callable[[Case], str]) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result.case)].append(result)
    return groups


def _class_label(case: Case) -> str:
    return f"{case.size_class} {case.mode}"


def _print_cases(title: str, results: Iterable[Result]) -> None:
    header = ("case", "ns", "peak", "best clang", "ns", "ratio", "best library", "ns", "ratio")
    print_table(title, header, (result.cells() for result in results))


def _print_means(title: str, groups: dict[str, list[Result]]) -> None:
    def mean(values: list[float]) -> float | None:
        return geometric_mean(values) if values else None

    rows = []
    for label, group in groups.items():
        shares = [share for result in group if (share := result.peak_share)]
        ratios = [number(mean(_ratios(group, side))) for side in (CLANG, LIBRARY)]
        rows.append([label, str(len(group)), *ratios, number(mean(shares), "{:.0%}")])
    print_table(title, ("", "cases", "clang", "library", "peak"), rows)


def print_results(results: Sequence[Result]) -> None:
    classes = _grouped(results, _class_label)
    for label, group in classes.items():
        _print_cases(label, group)
    for result in results:
        for name, reason in result.dropped.items():
            click.echo(f"  dropped from {result.case.name}: {name} {reason.splitlines()[0]}")
    for side in (CLANG, LIBRARY):
        ranked = sorted((r for r in results if r.ratio(side)), key=lambda r: r.ratio(side) or 0)
        if len(ranked) > WORST_SHOWN:
            _print_cases(f"Worst against {side}", ranked[:WORST_SHOWN])
    native = [r for r in results if r.case.mode == "native" and r.case.size_class != "odd"]
    if native:
        by_operation = _grouped(native, lambda case: f"{case.size_class} {case.operation.label}")
        _print_means("Geometric means by operation, native", by_operation)
    _print_means("Geometric means by class", classes)
