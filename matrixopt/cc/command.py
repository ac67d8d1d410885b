"""One command of the driver's: reading and changing its options, and running it."""

import os
import re
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import NamedTuple

from matrixopt.cc import response_files
from matrixopt.syntax import word_set

# Of the options that we read or remove, or whose value may look like one, those with a separate value.
_TAKES_VALUE = word_set(
    "-o -mllvm -main-file-name -MT -D -U -I -include -dependency-file -dependency-dot -header-include-file "
    "-serialize-diagnostic-file -diagnostic-log-file -opt-record-file -opt-record-format -opt-record-passes "
    "-mlink-bitcode-file -mlink-builtin-bitcode -coverage-notes-file -coverage-data-file -dwarf-debug-flags "
    "-record-command-line -target-feature"
)
_LONGEST_COMMAND = 100_000  # characters; Linux allows 128 KiB at the least
_START = time.monotonic()
_LEAST_PATIENCE, _PATIENCE_FACTOR = 30, 10  # seconds, and a multiple of our own time


def patience() -> float:
    """Seconds to wait for a plain command that is run only for its messages. Large matrices take it hours."""
    return _LEAST_PATIENCE + _PATIENCE_FACTOR * (time.monotonic() - _START)


def _value_count(option: str) -> int:
    """How many of the words after an option belong to it."""
    if option == "-x":
        return 2
    return 1 if option in _TAKES_VALUE else 0


class Outcome(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


class Command:
    """A pattern matches a whole option, with a space before a separate value: `-mllvm -enable-matrix`."""

    def __init__(self, options: Iterable[tuple[str, ...]]) -> None:
        self._options = list(options)

    @staticmethod
    def from_words(words: Iterable[str]) -> "Command":
        """The input is one option: `-x LANGUAGE FILE`."""
        rest = iter(words)
        return Command((word, *islice(rest, _value_count(word))) for word in rest)

    @property
    def words(self) -> list[str]:
        return [word for option in self._options for word in option]

    def find(self, pattern: str) -> list[str]:
        """Each matching option, or what the pattern's group holds of it."""
        matches = map(re.compile(pattern, re.DOTALL).fullmatch, map(" ".join, self._options))
        return [match[match.lastindex or 0] for match in matches if match]

    def last(self, pattern: str, default: str = "") -> str:
        return [default, *self.find(pattern)][-1]

    def without(self, *patterns: str) -> "Command":
        kept = self._options
        for unwanted in (re.compile(pattern, re.DOTALL) for pattern in patterns):
            kept = [option for option in kept if not unwanted.fullmatch(" ".join(option))]
        return Command(kept)

    def replaced(self, pattern: str, word: str) -> "Command":
        matches = re.compile(pattern, re.DOTALL).fullmatch
        return Command((word,) if matches(" ".join(option)) else option for option in self._options)

    def plus(self, *words: str) -> "Command":
        return Command([*self._options, *Command.from_words(words)._options])

    @property
    def source(self) -> str:
        return self.last(r"-x \S+ (.*)")

    @contextmanager
    def started(self) -> Iterator["Process"]:
        """Leaving the block ends the process, if it is still running."""
        with ExitStack() as stack:
            program, *arguments = self.words
            if sum(map(len, arguments)) + len(arguments) > _LONGEST_COMMAND:
                mode = arguments[:1] if arguments[0].startswith("-cc1") else []  # it must come first
                arguments = [*mode, f"@{stack.enter_context(_response_file(arguments[len(mode) :]))}"]
            pipe = subprocess.PIPE
            # Descriptors stay open for make's job server and for inputs such as /dev/fd/3.
            popen = subprocess.Popen(
                [program, *arguments], stdin=pipe, stdout=pipe, stderr=pipe, close_fds=False
            )
            stack.enter_context(popen)
            stack.callback(popen.terminate)
            yield Process(popen)

    def run(self, stdin: bytes, timeout: float | None = None) -> Outcome:
        with self.started() as process:
            return process.finish(stdin, timeout)


class Process:
    def __init__(self, popen: "subprocess.Popen[bytes]") -> None:
        self._popen = popen

    def finish(self, stdin: bytes, timeout: float | None = None) -> Outcome:
        stdout, stderr = self._popen.communicate(stdin, timeout)
        return Outcome(self._popen.returncode, stdout, stderr)


@contextmanager
def _response_file(words: list[str]) -> Iterator[str]:
    with open(os.memfd_create("arguments", 0), "wb") as file:
        file.write(response_files.contents(words))
        file.flush()
        yield f"/dev/fd/{file.fileno()}"
