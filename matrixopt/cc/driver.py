"""The commands that clang's driver would run. It tells us (`-###`), so we need not know its options."""

import os
import re
import subprocess
from collections.abc import Callable
from glob import glob
from typing import NamedTuple

from matrixopt.cc import response_files
from matrixopt.cc.command import Command

_WORD = r' "([^"\\]*(?:\\.[^"\\]*)*)"'
_COMMAND = re.compile(rf"^(?:{_WORD})+\n", re.MULTILINE | re.DOTALL)
_BANNER = re.compile(
    r"^(.*clang version \d|Target: |Thread model: |InstalledDir: |Build config: |Configuration file: "
    r"|\w+ configuration file directory: | \(in-process\)).*\n",
    re.MULTILINE,
)
_RECORDS_COMMAND = ("-dwarf-debug-flags", "-record-command-line")


class Plan(NamedTuple):
    commands: list[Command]
    version: int  # clang's major
    messages: bytes  # the driver's own warnings
    is_verbose: bool


def ask_driver(words: list[str], directory: str, meanwhile: Callable[[], None]) -> Plan | None:
    """None if the compiler is not clang or rejects the command. Files between commands go in `directory`."""
    added = ["-###", *_terminal_options()]
    with _start_driver(words, added, directory) as driver:
        meanwhile()
        text = os.fsdecode(driver.communicate()[1])
    messages = _COMMAND.sub("", text)
    version = re.search(r"clang version (\d+)", messages)
    if driver.returncode or not version or re.search(r"^\S+ \S*error: ", messages, re.MULTILINE):
        return None
    commands = [_read_command(line[0], added) for line in _COMMAND.finditer(text)]
    is_verbose = any(command.find("-v") for command in commands if "-cc1" in command.words)
    shown = messages if is_verbose else _BANNER.sub("", messages)
    return Plan(commands, int(version[1]), os.fsencode(shown), is_verbose)


def write_compilation_database(words: list[str], directory: str) -> None:
    """The driver writes these entries itself, but not under `-###`."""
    paths: list[str] = []
    expanded = response_files.expand(words)
    for word, following in zip(expanded, [*expanded[1:], ""], strict=True):
        if word.startswith("-MJ"):
            paths.append(word.removeprefix("-MJ") or following)
        elif word == "-gen-cdb-fragment-path":
            paths.append(following)
    if not paths:
        return
    _start_driver(words, ["-fdriver-only"], directory).communicate()
    for path in paths:
        for name in filter(os.path.isfile, [path, *glob(os.path.join(path, "*.json"))]):
            with open(name, "rb") as file:
                before, option, after = file.read().partition(b' "-fdriver-only",')
            if option:
                with open(name, "wb") as file:
                    file.write(before + after.replace(option, b""))


def _start_driver(words: list[str], added: list[str], directory: str) -> "subprocess.Popen[bytes]":
    # Our options go before the user's, which then win, but after `ccache clang`.
    start = next(index for index, word in enumerate(words) if word.startswith(("-", "@")))
    return subprocess.Popen(
        [*words[:start], *added, *words[start:]],
        env={**os.environ, "TMPDIR": directory},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        close_fds=False,
    )


def _read_command(line: str, added: list[str]) -> Command:
    words = [re.sub(r"\\(.)", r"\1", word) for word in re.findall(_WORD, line, re.DOTALL)]
    for index, word in enumerate(words[:-1]):
        if word in _RECORDS_COMMAND:
            words[index + 1] = words[index + 1].replace(" ".join(["", *added]), "", 1)
    return Command.from_words(words)


def _terminal_options() -> list[str]:
    """The driver sees our pipe, where it would have seen the terminal."""
    has_colours = os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb"
    return ["-fcolor-diagnostics"] if has_colours and not os.environ.get("NO_COLOR") else []
