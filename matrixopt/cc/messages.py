"""How the launcher signs what it says."""

import sys

PROGRAM = "matrixopt-cc"


def warn(message: str) -> None:
    print(f"{PROGRAM}: warning: {message}", file=sys.stderr)
