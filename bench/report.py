"""Tables for the terminal, and the JSON files under build/bench/."""

import json
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from bench.toolchain import CLANG, OUTPUT, run


@dataclass(frozen=True)
class Figure:
    """A measurement beside its target, which is a lower bound unless `at_most` says otherwise."""

    measure: str
    value: float
    target: float | None = None
    at_most: bool = False
    unit: str = "x"

    def cells(self) -> list[str]:
        measured = f"{self.value:.3f}{self.unit}"
        if self.target is None:
            return [self.measure, measured, "", ""]
        met = self.value <= self.target if self.at_most else self.value >= self.target
        bound = f"{'<=' if self.at_most else '>='} {self.target:g}{self.unit}"
        return [self.measure, measured, bound, "met" if met else "MISSED"]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo(f"\n{title}")
    for first, *rest in lines:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)]
        click.echo("  ".join(["", first.ljust(widths[0]), *cells]).rstrip())


def number(value: float | None, pattern: str = "{:.2f}") -> str:
    return "-" if value is None else pattern.format(value)


def _machine() -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    return {"cpu": model[1] if model else platform.machine(), "clang": run(CLANG, "--version").split("\n")[0]}


def conclude(
    name: str, figures: Sequence[Figure], details: Mapping[str, object], failures: Sequence[str] = ()
) -> None:
    """Prints the targets and writes NAME.json. A missed target is a result; wrong code is an error."""
    print_table("Targets", ("measure", "measured", "target", ""), (figure.cells() for figure in figures))
    document = {"machine": _machine(), "figures": list(map(asdict, figures)), "failures": failures, **details}
    path = OUTPUT / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
    click.echo(f"\nwrote {path}")
    if failures:
        raise click.ClickException(
            "\n".join(["matrixopt failed on these, which no figure counts:", *failures])
        )
