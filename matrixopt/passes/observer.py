"""How the passes tell their caller what they do."""

from contextlib import AbstractContextManager, nullcontext

from matrixopt.ir.function import Function
from matrixopt.report.remarks import Remark


class Observer:
    """Hears what the passes do. Every method does nothing until it is overridden."""

    wants_remarks = False  # they take time, and are made only on request

    def show(self, text: str) -> None:
        """Output of a printer, for standard error."""

    def step(self, name: str) -> AbstractContextManager[object]:
        """Entered round each step on each function."""
        return nullcontext()

    def after_step(self, name: str, function: Function) -> None:
        """`str(function)` prints it."""

    def remark(self, remark: Remark) -> None:
        """What became of a loop or of a matrix expression."""
