"""How the launcher signs what it says."""

import os

PROGRAM = "matrixopt-cc"
_LONGEST_CAUSE = 300  # characters


def left_to_clang(subject: str, cause: str) -> bytes:
    """The one warning for a file or command whose matrices we could not lower."""
    return os.fsencode(f"{PROGRAM}: warning: {subject}: clang lowers the matrices, because {cause}\n")


def first_error(said: bytes) -> str:
    """The line of a failed tool's messages that best names the cause."""
    lines = os.fsdecode(said).splitlines() or ["no message"]
    line = next((each for each in lines if "error" in each.lower()), lines[0])
    return line.rpartition("error: ")[2][:_LONGEST_CAUSE]
