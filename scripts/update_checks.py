#!/usr/bin/env python3
"""Write a lit test's CHECK lines from what its RUN lines print now. Read the diff before committing it.

usage: scripts/update_checks.py TEST.ll...

Only RUN lines that end in `| FileCheck %s --match-full-lines` count, and the checks of other prefixes
are left alone. Matching whole lines stops `%1` from passing for `%12`, and PyPI's filecheck from
capturing an empty label. Arguments keep their names, so that swapped operands cannot pass either.
"""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

NOTE = "; NOTE: scripts/update_checks.py wrote the checks that match whole lines.\n"

_DEFINE = r'^define [^@\n]*(@(?:[-\w$.]+|"[^"]*"))\(.*\n'
_FUNCTION = re.compile(rf"{_DEFINE}(?:.*\n)*?\}}$", re.MULTILINE)
_TOKEN = re.compile(r'"[^"]*"|%[-\w$.]+|[!#]\d+')
_LABEL = re.compile(r"([-\w$.]+):")
# PyPI's filecheck skips any line in which one of these comes before a prefix, as in [[TRUNC]].
_COMMENT_WORD = re.compile("RUN|COM")


class UpdateError(Exception):
    """The test cannot be updated as it is written."""


class Run(NamedTuple):
    command: str
    prefixes: list[str]


def find_runs(test: str) -> Iterator[Run]:
    joined = re.sub(r"\\\n; *RUN:", "", test)
    for command, options in re.findall(r"^; *RUN: *(.*)\| *FileCheck (.*)", joined, re.MULTILINE):
        if "--match-full-lines" not in options:
            continue
        lists = re.findall(r"-check-prefix(?:es)?[= ](\S+)", options) or ["CHECK"]
        if len(lists) > 1:
            raise UpdateError("give the prefixes in one option: PyPI's filecheck may drop the others")
        if _COMMENT_WORD.search(lists[0]):
            raise UpdateError(f"PyPI's filecheck takes RUN and COM in '{lists[0]}' for comments")
        yield Run(command, lists[0].split(","))


def printed_functions(run: Run, path: Path) -> dict[str, str]:
    """This interpreter's own `matrixopt` comes first, so that its environment need not be activated."""
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = run.command.replace("%s", shlex.quote(str(path)))
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        env=os.environ | {"PATH": search_path},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode:
        raise UpdateError(f"`{command.strip()}` ended with status {done.returncode}\n{done.stderr}")
    return {function[1]: function[0] for function in _FUNCTION.finditer(done.stdout)}


class Patterns:
    """Turns one function's lines into patterns. A result or block is captured where it first appears."""

    def __init__(self, function: str) -> None:
        self.results = set(re.findall(r"^  %([-\w$.]+) = ", function, re.MULTILINE))
        self.blocks = set(re.findall(rf"^{_LABEL.pattern}", function, re.MULTILINE))
        self.variables: dict[str, str] = {}

    def line(self, text: str) -> str:
        if label := _LABEL.match(text):
            pattern = f"{self._variable(label[1], '[^ ,]+')}:{{{{.*}}}}"
        else:
            text = re.sub(r"(?<=:) +; preds = .*", "\0", text.strip())
            text = re.sub(r"\[\[|\{\{", lambda pair: f"{{{{{re.escape(pair[0])}}}}}", text)
            pattern = _TOKEN.sub(self._token, text).replace("\0", "{{.*}}")
        return _COMMENT_WORD.sub(lambda word: f"{{{{{word[0][0]}}}}}{word[0][1:]}", pattern)

    def _token(self, token: re.Match[str]) -> str:
        sigil, name = token[0][0], token[0][1:]
        if sigil in "!#":
            return f"{sigil}{{{{[0-9]+}}}}"
        if sigil == "%" and name in self.results:
            return self._variable(name, "%[^ ,]+" if token.start() else "%.+")
        if sigil == "%" and name in self.blocks:
            return f"%{self._variable(name, '[^ ,]+')}"
        return token[0]

    def _variable(self, name: str, expression: str) -> str:
        if name in self.variables:
            return f"[[{self.variables[name]}]]"
        variable = re.sub(r"\W", "_", f"TMP{name}" if name[0].isdigit() else name.upper())
        variable = _COMMENT_WORD.sub(lambda word: word[0].capitalize(), variable)
        while variable in self.variables.values():
            variable += "_"
        self.variables[name] = variable
        return f"[[{variable}:{expression}]]"


def check_lines(prefix: str, function: str) -> list[str]:
    patterns = Patterns(function)
    header, *body = function.splitlines()
    lines = [f"; {prefix}-LABEL: {patterns.line(header)}\n"]
    for text in body:
        indent = "  " if text.startswith(" ") else ""
        lines.append(f"; {prefix}-NEXT: {indent}{patterns.line(text)}\n" if text else f"; {prefix}-EMPTY:\n")
    return lines


def share_prefixes(name: str, runs: list[Run], printed: list[str | None]) -> dict[str, str]:
    """The text for each prefix that this function needs: the widest prefixes whose runs all agree."""
    prefixes = dict.fromkeys(prefix for run in runs for prefix in run.prefixes)
    users = {prefix: {n for n, run in enumerate(runs) if prefix in run.prefixes} for prefix in prefixes}
    unchecked = {n for n, text in enumerate(printed) if text is not None}
    chosen = {}
    for prefix in sorted(prefixes, key=lambda each: -len(users[each])):
        text, *others = {printed[n] for n in users[prefix]}
        if text is not None and not others and users[prefix] <= unchecked:
            chosen[prefix] = text
            unchecked -= users[prefix]
    if unchecked:
        raise UpdateError(f"RUN lines with the same prefixes print {name} differently: give each its own")
    return chosen


def updated(path: Path) -> str:
    test = path.read_text(encoding="utf-8")
    runs = list(find_runs(test))
    if not runs:
        raise UpdateError("no RUN line ends in `| FileCheck %s --match-full-lines`")
    outputs = [printed_functions(run, path) for run in runs]
    prefixes = {prefix for run in runs for prefix in run.prefixes}
    unused = set(prefixes)

    def with_checks(define: re.Match[str]) -> str:
        chosen = share_prefixes(define[1], runs, [output.get(define[1]) for output in outputs])
        unused.difference_update(chosen)
        return define[0] + "".join(line for each in chosen.items() for line in check_lines(*each))

    old_check = rf"^; *(?:{'|'.join(map(re.escape, prefixes))})(?:-[A-Z]+(?:-\d+)?)?:.*\n"
    test = re.sub(old_check, "", test.removeprefix(NOTE), flags=re.MULTILINE)
    test = re.sub(_DEFINE, with_checks, test, flags=re.MULTILINE)
    if unused:
        raise UpdateError(f"no function needs the prefix {', '.join(sorted(unused))}")
    return NOTE + test


def main(names: list[str]) -> int:
    if not names or names[0].startswith("-"):
        print(__doc__, file=sys.stderr)
        return 2
    for path in map(Path, names):
        try:
            path.write_text(updated(path), encoding="utf-8")
        except (UpdateError, OSError, UnicodeError) as error:
            print(f"{path}: error: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
