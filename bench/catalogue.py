"""The programs under programs/, found by their file names.

Each exports `setup()`, `step()`, which is the work to time, and `checksum()`. Its folder is its kind.
NAME.eigen.cpp and NAME.loops.c, beside it, do the same work with Eigen and in plain C.
"""

from dataclasses import dataclass
from pathlib import Path

from bench.toolchain import BENCH, Source

FOLDER = BENCH / "programs"
MIXED = "mixed"  # the kind of those that are in no subfolder


@dataclass(frozen=True)
class Program:
    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def kind(self) -> str:
        return MIXED if self.path.parent == FOLDER else self.path.parent.name

    @property
    def source(self) -> Source:
        return Source.read(self.path)

    @property
    def takes_count(self) -> bool:
        """Whether -DCOUNT sets its number of items."""
        return "#ifndef COUNT" in self.source.text

    def twin(self, suffix: str) -> Source | None:
        path = self.path.with_suffix(suffix)
        return Source.read(path) if path.exists() else None


PROGRAMS = {path.stem: Program(path) for path in sorted(FOLDER.rglob("*.c*")) if len(path.suffixes) == 1}
KINDS = sorted({program.kind for program in PROGRAMS.values()})
