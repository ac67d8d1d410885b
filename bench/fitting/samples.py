"""A kernel, some ways to tile it, and what each way is charged and takes."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click

from bench.kernels.cases import Case
from matrixopt.lower.search.work import Bill, Loop, Work
from matrixopt.target.costs import Costs


@dataclass
class Candidate:
    symbol: str
    tiling: str  # for the reader
    bills: list[Bill]  # one for each band
    nanoseconds: float = 0

    def cycles(self, costs: Costs) -> float:
        return sum(bill.cycles(costs) for bill in self.bills)


@dataclass
class Sample:
    case: Case
    candidates: list[Candidate]  # the search's own choice comes first
    clang_nanoseconds: float | None = None

    @property
    def least_nanoseconds(self) -> float:
        return min(each.nanoseconds for each in self.candidates)


@dataclass
class Samples:
    flags: tuple[str, ...]
    costs: Costs  # with which the candidates were listed and counted
    samples: list[Sample]

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> "Samples":
        if not path.exists():
            raise click.ClickException(f"{path} is missing: run the stage before this one")
        document = json.loads(path.read_text(encoding="utf-8"))
        return cls(tuple(document["flags"]), Costs(**document["costs"]), [*map(_sample, document["samples"])])


def _sample(fields: dict[str, Any]) -> Sample:
    case = Case(**fields["case"] | {"dimensions": tuple(fields["case"]["dimensions"])})
    candidates = [
        Candidate(**each | {"bills": [Bill(_work(work), *rest) for work, *rest in each["bills"]]})
        for each in fields["candidates"]
    ]
    return Sample(case, candidates, fields["clang_nanoseconds"])


def _work(fields: dict[str, Any]) -> Work:
    loops = [Loop(trips, carries_sums, _work(body)) for trips, carries_sums, body in fields["loops"]]
    return Work(**fields | {"loops": loops})
