"""The one exception that reaches users."""

import re
from collections.abc import Iterable


class MatrixOptError(Exception):
    """The input or an option is wrong. The message names the cause, after `file:line:column: ` if known."""

    def diagnostic(self, program: str) -> str:
        """As a compiler prints it, so that editors can jump to the place."""
        located = re.fullmatch(r"((?:(?!: ).)*?:\d+:\d+): (.*)", str(self), re.DOTALL)
        place, message = located.groups() if located else (program, self)
        return f"{place}: error: {message}"


def suggestion(wrong: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    from difflib import get_close_matches  # only errors pay for the import

    return "".join(f"; did you mean '{name}'?" for name in get_close_matches(wrong, list(names), n=1))
