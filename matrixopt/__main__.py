"""The `matrixopt` command starts here, as does `python -m matrixopt`."""

import os
import sys
from contextlib import suppress
from typing import NoReturn

from matrixopt.worker import fork_early


def main() -> NoReturn:
    """The worker loads LLVM while we load click and read the options."""
    with fork_early():
        from matrixopt.cli import run_command

        status = run_command()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(status)  # taking the interpreter down takes as long as a small job


if __name__ == "__main__":
    main()
