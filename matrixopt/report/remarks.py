"""An optimisation remark, as text and as the YAML that LLVM's tools read."""

import json
from typing import NamedTuple

from matrixopt.ir.module import SourceLocation

PASS_NAME = "lower-matrix-intrinsics"


class Remark(NamedTuple):
    is_missed: bool
    name: str
    function: str
    location: SourceLocation | None
    arguments: list[tuple[str, object]]  # the message is their values, joined

    def __str__(self) -> str:
        message = "".join(str(value) for _, value in self.arguments)
        return f"remark: {self.location or '<unknown>:0:0'}: {message}\n"

    def as_yaml(self) -> str:
        lines = [
            f"--- !{'Missed' if self.is_missed else 'Passed'}",
            f"Pass: {PASS_NAME}",
            f"Name: {self.name}",
        ]
        if self.location is not None:
            file, line, column = self.location
            lines.append(f"DebugLoc: {{ File: {_quoted(file)}, Line: {line}, Column: {column} }}")
        lines += [f"Function: {_quoted(self.function)}", "Args:"]
        lines += (f"  - {key}: {_quoted(str(value))}" for key, value in self.arguments)
        return "\n".join([*lines, "...\n"])


def _quoted(text: str) -> str:
    """LLVM's reader undoes only single quotes, which cannot hold a control character."""
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.dumps(text)
