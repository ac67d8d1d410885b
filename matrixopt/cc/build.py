"""Runs the driver's commands, with our lowering in each that has matrix code.

Nothing is printed until all have succeeded. If one fails, the untouched command runs instead, so the
errors, the exit status and the files that are left are clang's own.
"""

import os
import re
import signal
import stat
import subprocess
import tempfile
from contextlib import suppress
from importlib import import_module

from matrixopt.cc import response_files
from matrixopt.cc.command import Command, Outcome, patience
from matrixopt.cc.driver import Plan, ask_driver, write_compilation_database
from matrixopt.cc.messages import PROGRAM, first_error, left_to_clang
from matrixopt.cc.stages import Compilation, lowers_matrices


def build(words: list[str], is_mentioned: bool) -> int | None:
    """The exit status, or None if the compiler should be left to run the command itself.

    `is_mentioned` says that the sources are already known to mention a matrix type.
    """
    _open_standard_streams()
    for word in words:
        if named := re.fullmatch(r"@?/(?:dev/stdin|(?:dev|proc/self)/fd/(\d+))", word):
            _make_rereadable(int(named[1] or 0))
    with tempfile.TemporaryDirectory(prefix=f"{PROGRAM}-") as directory:
        plan = ask_driver(words, directory, meanwhile=_load_analyses if is_mentioned else lambda: None)
        if not plan or not any(map(lowers_matrices, plan.commands)):
            return None
        stdin = _read_standard_input(plan)
        try:
            outcome = _run(plan, directory, stdin, is_mentioned)
        except OSError as error:  # a missing tool, or a full disk
            outcome = Outcome(1, b"", os.fsencode(f"{PROGRAM}: error: {error}\n"))
        if outcome is None:
            return None
        if outcome.status:
            return _run_untouched(words, outcome)
        write_compilation_database(words, directory)
    _write(2, outcome.stderr)
    return 0 if _write(1, outcome.stdout) else 1


def _load_analyses() -> None:
    """This takes about as long as the driver. The rest of the passes load while the front end works."""
    import_module("matrixopt.analysis.shapes")


def _run(plan: Plan, directory: str, stdin: bytes, is_mentioned: bool) -> Outcome | None:
    """All that the commands print, or the first failure. None if there turns out to be no matrix code."""
    stdout, stderr = b"", plan.messages
    has_lowered = False
    for index, command in enumerate(plan.commands):
        outcome = None
        if lowers_matrices(command):
            outcome = Compilation(command, plan.version, directory, stdin).run(is_mentioned)
            has_lowered |= outcome is not None
        if not has_lowered and not any(map(lowers_matrices, plan.commands[index + 1 :])):
            return None
        outcome = outcome or command.run(stdin)
        if outcome.status:
            return outcome
        stdout += outcome.stdout
        stderr += (_echo(command) if plan.is_verbose else b"") + outcome.stderr
    return Outcome(0, stdout, stderr)


def _run_untouched(words: list[str], failure: Outcome) -> int:
    with subprocess.Popen(words, close_fds=False, process_group=0) as driver:
        try:
            status = driver.wait(patience())
        except subprocess.TimeoutExpired:
            _write(2, failure.stderr)
            return 1
        finally:
            if driver.returncode is None:
                os.killpg(driver.pid, signal.SIGTERM)  # the driver would leave its children running
    if status == 0:
        _write(2, left_to_clang(words[0], f"a step failed: {first_error(failure.stderr)}"))
    return status if status >= 0 else 128 - status  # as a shell reports a signal


def _echo(command: Command) -> bytes:
    """As `-v` prints it: the program is always quoted, and an argument only where it must be."""
    program, *arguments = command.words
    shown = (response_files.quoted(each) if re.search(r'[ "\\$]', each) else each for each in arguments)
    return os.fsencode(f" {response_files.quoted(program)} {' '.join(shown)}\n")


def _open_standard_streams() -> None:
    """As clang does, or one of our pipes would take the number of a closed one."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _read_standard_input(plan: Plan) -> bytes:
    """Its text if it is a source. It is left for the untouched command to read again."""
    if not any(command.source in ("-", "/dev/stdin", "/dev/fd/0") for command in plan.commands):
        return b""
    with open(0, "rb", closefd=False) as stream:
        text = stream.read()
    _replace_descriptor(0, text)
    return text


def _make_rereadable(descriptor: int) -> None:
    """A shell's `<(...)` gives a pipe, which only the first of our commands could read."""
    with suppress(OSError), open(descriptor, "rb", closefd=False) as stream:
        if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            _replace_descriptor(descriptor, stream.read())


def _replace_descriptor(descriptor: int, text: bytes) -> None:
    with open(os.memfd_create("input"), "wb") as copy:
        copy.write(text)
        copy.seek(0)
        os.dup2(copy.fileno(), descriptor)


def _write(descriptor: int, text: bytes) -> bool:
    """Whether all of it could be written."""
    with suppress(OSError):
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(text)
        return True
    return False
