"""Our part of a compilation: the passes, with options from clang's flags, on text in clang's spelling."""

import re
from typing import Any, NamedTuple, get_args

from matrixopt.cc.command import Command
from matrixopt.errors import MatrixOptError
from matrixopt.ir import dialect
from matrixopt.options import OptionKeywords, Options
from matrixopt.passes.observer import Observer
from matrixopt.passes.runner import run_pass
from matrixopt.report.log import RemarkLog
from matrixopt.report.remarks import PASS_NAME, Remark


class Lowered(NamedTuple):
    ir: str
    messages: str  # remarks and dumps, for standard error
    records: str  # remarks as YAML, if the command saves them


def lower(ir: str, command: Command, version: int) -> Lowered:
    """Lower the module that clang `version` printed. Any failure is a `MatrixOptError`."""
    try:
        flags = _llvm_flags(command)
        observer = _Messages(_remark_log(command, flags))
        ours = dialect.from_version(ir, version)
        lowered = run_pass("matrix-tuned", ours, _options(flags), observer)
        result = ir if lowered is ours else dialect.to_version(lowered, version, ir)
    except MatrixOptError:
        raise
    except Exception as error:  # a bug of ours must not stop a build
        raise MatrixOptError(f"of an internal error, which you may wish to report: {error!r}") from error
    return Lowered(result, observer.text, observer.remarks.yaml)


class _Messages(Observer):
    def __init__(self, remarks: RemarkLog) -> None:
        self.remarks, self.wants_remarks = remarks, remarks.is_wanted
        self.text = ""

    def show(self, text: str) -> None:
        self.text += text

    def remark(self, remark: Remark) -> None:
        self.show(self.remarks.add(remark))


def _llvm_flags(command: Command) -> dict[str, str]:
    """The value of each option behind -mllvm, by its name in Python. A bare switch has an empty one."""
    flags, name = {}, ""
    for word in command.find("-mllvm (.*)"):
        if word.startswith("-"):
            name, _, word = word.lstrip("-").partition("=")
        flags[name.replace("-", "_")] = word
    return flags


def _options(flags: dict[str, str]) -> Options:
    """clang has already refused bad values."""
    values: dict[str, Any] = {}
    for name, annotation in OptionKeywords.__annotations__.items():
        if (text := flags.get(name)) is not None:
            types = (annotation, *get_args(annotation))
            if bool in types:
                values[name] = text.lower() not in ("false", "0")
            else:
                values[name] = int(text, 0) if int in types else text
    return Options(**values)


def _remark_log(command: Command, flags: dict[str, str]) -> RemarkLog:
    recorded_passes = command.last("-opt-record-passes (.*)")
    saves = command.find("-opt-record-file .*") and re.search(recorded_passes, PASS_NAME)
    return RemarkLog(
        _remark_pattern(command, "pass") or flags.get("pass_remarks"),
        _remark_pattern(command, "pass-missed") or flags.get("pass_remarks_missed"),
        bool(saves),
    )


def _remark_pattern(command: Command, kind: str) -> str | None:
    last = command.last(f"-R(?:no-)?(?:{kind}(?:=.*)?|everything)", "-Rno-")
    return None if last.startswith("-Rno-") else last.partition("=")[2] or ".*"
