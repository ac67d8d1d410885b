"""The commands that clang's driver would run. It tells us (`-###`), so we parse none of its options."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_WORD = r' "((?:[^"\\]|\\.)*)"'
_COMMAND = re.compile(rf"^(?:{_WORD})+\n", re.MULTILINE | re.DOTALL)
_BANNER = re.compile(
    r"^(.*clang version \d|Target: |Thread model: |InstalledDir: |Build config: |Configuration file: "
    r"|\w+ configuration file directory: | \(in-process\)).*\n",
    re.MULTILINE,
)
# Of the options that we read or remove, those whose value is the next word.
_TAKES_VALUE = {
    *("-o", "-x", "-mllvm", "-triple", "-mrelocation-model", "-main-file-name", "-MT"),
    *("-dependency-file", "-serialize-diagnostic-file", "-stack-usage-file", "-split-dwarf-file"),
    *("-opt-record-file", "-opt-record-format", "-opt-record-passes"),
}


@dataclass(frozen=True)
class Command:
    """A pattern matches a whole option, with a space before a separate value: `-mllvm -enable-matrix`."""

    words: tuple[str, ...]

    def _options(self) -> Iterator[tuple[str, ...]]:
        words = iter(self.words)
        for word in words:
            yield (word, next(words, "")) if word in _TAKES_VALUE else (word,)

    def find(self, pattern: str) -> list[str]:
        """Each matching option, or what the pattern's group holds of it."""
        matches = (re.fullmatch(pattern, " ".join(option), re.DOTALL) for option in self._options())
        return [match[match.lastindex or 0] for match in matches if match]

    def last(self, pattern: str, default: str = "") -> str:
        return [default, *self.find(pattern)][-1]

    def without(self, *patterns: str) -> "Command":
        unwanted = re.compile("|".join(patterns), re.DOTALL)
        kept = (option for option in self._options() if not unwanted.fullmatch(" ".join(option)))
        return Command(tuple(word for option in kept for word in option))

    def plus(self, *words: str) -> "Command":
        return Command((*self.words, *words))

    @property
    def output(self) -> str:
        return self.last("-o (.*)")

    def run(self, stdin: bytes | None = None) -> None:
        """Descriptors stay open for make's job server and for inputs such as /dev/fd/3."""
        subprocess.run(self.words, input=stdin, check=True, close_fds=False)


class Plan(NamedTuple):
    commands: list[Command]
    version: int  # clang's major
    messages: str  # the driver's own warnings


def ask_driver(words: list[str], directory: str) -> Plan | None:
    """None if the compiler is not clang or rejects the command. Files between commands go in `directory`."""
    # Our options go before the user's, which then win, but after `ccache clang`.
    start = next(index for index, word in enumerate(words) if word.startswith(("-", "@")))
    answer = subprocess.run(
        [*words[:start], "-###", *_terminal_options(), *words[start:]],
        env={**os.environ, "TMPDIR": directory},
        capture_output=True,
        close_fds=False,
    )
    text = os.fsdecode(answer.stderr)
    messages = _COMMAND.sub("", text)
    version = re.search(r"clang version (\d+)", messages)
    if answer.returncode or not version or re.search(r"^\S+ \S*error: ", messages, re.MULTILINE):
        return None
    commands = [_read_command(line[0]) for line in _COMMAND.finditer(text)]
    return Plan(commands, int(version[1]), messages if "-v" in words else _BANNER.sub("", messages))


def _read_command(line: str) -> Command:
    return Command(tuple(re.sub(r"\\(.)", r"\1", word) for word in re.findall(_WORD, line, re.DOTALL)))


def _terminal_options() -> list[str]:
    """The driver sees our pipe, where it would have seen the terminal."""
    has_colours = sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb"
    return ["-fcolor-diagnostics"] if has_colours and not os.environ.get("NO_COLOR") else []
