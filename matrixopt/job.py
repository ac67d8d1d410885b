"""One run of the pipeline, as plain data that can be sent to another process."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from matrixopt.errors import MatrixOptError
from matrixopt.options import Options, require_choice

FileType = Literal["ll", "bc", "asm", "obj"]


@dataclass(frozen=True, kw_only=True)
class Job:
    source: bytes  # text or bitcode
    name: str = "<string>"  # for messages and the ModuleID
    passes: str | None = None  # None: tuned if a target is known, else column form
    options: Options = field(default_factory=Options)
    enable_matrix: bool = False  # a default<On> among the passes lowers too
    opt_level: int | None = None  # of LLVM's pipeline, which then runs before the passes and after

    mtriple: str | None = None
    data_layout: str | None = None
    mcpu: str | None = None
    mattr: str | None = None
    filetype: FileType | None = "ll"  # None: no output
    relocation_model: str = "pic"

    print_after_all: bool = False
    time_passes: bool = False
    pass_remarks: str | None = None  # a pattern of pass names, as in opt
    pass_remarks_missed: str | None = None
    saves_remarks: bool = False

    def __post_init__(self) -> None:
        require_choice("opt_level", self.opt_level, (None, 0, 1, 2, 3))
        for pattern in self.pass_remarks, self.pass_remarks_missed:
            try:
                re.compile(pattern or "")
            except re.error as error:
                raise MatrixOptError(f"'{pattern}' is not a regular expression: {error}") from None

    @property
    def wants_machine_code(self) -> bool:
        return self.filetype in ("asm", "obj")


class Result(NamedTuple):
    output: bytes
    remarks: str  # YAML, if the job saves remarks


class Listener(Protocol):
    def show(self, text: str) -> None:
        """Warnings, remarks and dumps, for standard error."""

    def begin(self, activity: str) -> None:
        """What to blame if LLVM now ends the process."""
