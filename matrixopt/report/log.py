"""The remarks of one run, chosen as opt's `-pass-remarks` options choose them."""

import re

from matrixopt.report.remarks import PASS_NAME, Remark


class RemarkLog:
    def __init__(self, passed: str | None, missed: str | None, saves: bool) -> None:
        """`passed` and `missed` are patterns of pass names. With `saves`, every remark is kept as YAML."""
        self._shows_passed, self._shows_missed = (
            bool(pattern and re.search(pattern, PASS_NAME)) for pattern in (passed, missed)
        )
        self._saves = saves
        self.is_wanted = self._shows_passed or self._shows_missed or saves
        self.yaml = ""

    def add(self, remark: Remark) -> str:
        """Log the remark, and give its text if it is to be shown."""
        if self._saves:
            self.yaml += remark.as_yaml()
        is_shown = self._shows_missed if remark.is_missed else self._shows_passed
        return str(remark) if is_shown else ""
