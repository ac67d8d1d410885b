"""`matrixopt-cc`, a compiler launcher. A build calls it for every command, so it imports only on need."""

from __future__ import annotations

import os
import signal
import sys

from matrixopt.cc import response_files
from matrixopt.cc.messages import PROGRAM
from matrixopt.cc.scan import mentions_matrices
from matrixopt.errors import MatrixOptError
from matrixopt.garbage import collect_seldom

TYPE_CHECKING = False  # importing `typing` would add a quarter to our start-up
if TYPE_CHECKING:
    from typing import NoReturn

_USAGE = f"""Usage: {PROGRAM} COMPILER [ARGUMENT]...

Run a clang command, with matrixopt lowering the matrix code of -fenable-matrix.

  make CC="{PROGRAM} clang" CXX="{PROGRAM} clang++"
  cmake -DCMAKE_C_COMPILER_LAUNCHER={PROGRAM} -DCMAKE_CXX_COMPILER_LAUNCHER={PROGRAM} ...
"""
_GENERATES_NO_CODE = {"-E", "-M", "-MM", "-fsyntax-only", "-###", "-fdriver-only"}


def main() -> NoReturn:
    command = sys.argv[1:]
    if not command or command[0].startswith("-"):
        _answer_own_option(command)
    try:
        words = response_files.expand(command)
        if _may_enable_matrices(words) and (is_mentioned := mentions_matrices(words)) is not False:
            collect_seldom()
            from matrixopt.cc.build import build

            for each in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
                if signal.getsignal(each) != signal.SIG_IGN:
                    signal.signal(each, _unwind)
            if (status := build(command, bool(is_mentioned))) is not None:
                os._exit(status)  # nothing is buffered, and freeing the passes' objects takes time
        for each in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, and the compiler would too
            signal.signal(each, signal.SIG_DFL)
        os.execvp(command[0], command)
    except OSError as error:
        cause = MatrixOptError(f"'{error.filename or command[0]}': {error.strerror}")
        print(cause.diagnostic(PROGRAM), file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 1)


def _answer_own_option(words: list[str]) -> NoReturn:
    if words == ["--version"]:
        from matrixopt import __version__

        print(PROGRAM, __version__)
    elif words in (["--help"], ["-h"]):
        print(_USAGE, end="")
    else:
        print(f"{PROGRAM}: error: the first argument must be the compiler\n{_USAGE}", end="", file=sys.stderr)
        sys.exit(2)
    sys.exit(0)


def _may_enable_matrices(command: list[str]) -> bool:
    """Only the driver knows what a configuration file or an unread response file adds."""
    if _GENERATES_NO_CODE.intersection(command):
        return False
    return any(word == "-fenable-matrix" or word.startswith(("@", "--config")) for word in command)


def _unwind(number: int, _: object) -> NoReturn:
    """Leave by an exception, which stops the running child and removes the temporary files."""
    sys.exit(128 + number)
