"""The remarks of one run, chosen as opt's `-pass-remarks` options choose them."""

import re

from matrixopt.report.graph import Graph
from matrixopt.report.remarks import PASS_NAME, remarks_for


class RemarkLog:
    def __init__(self, passed: str | None, missed: str | None, saves: bool) -> None:
        """`passed` and `missed` are patterns of pass names. With `saves`, every remark is kept as YAML."""
        self._shows_passed, self._shows_missed = (
            bool(pattern and re.search(pattern, PASS_NAME)) for pattern in (passed, missed)
        )
        self._saves = saves
        self.is_wanted = self._shows_passed or self._shows_missed or saves
        self.yaml = ""

    def add(self, graph: Graph) -> str:
        """Log the remarks on one function, and give the text of those that are to be shown."""
        remarks = list(remarks_for(graph))
        if self._saves:
            self.yaml += "".join(each.as_yaml() for each in remarks)
        shown = (each for each in remarks if (self._shows_missed if each.is_missed else self._shows_passed))
        return "".join(map(str, shown))
