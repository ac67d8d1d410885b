"""How the passes tell their caller what they do."""

from contextlib import AbstractContextManager, nullcontext

from matrixopt.ir.function import Function
from matrixopt.report.graph import Graph


class Observer:
    """Hears what the passes do. Every method does nothing until it is overridden."""

    wants_graphs = False  # noting down each expression takes time, so `lowered` is called only on request

    def show(self, text: str) -> None:
        """Output of a printer, for standard error."""

    def step(self, name: str) -> AbstractContextManager[object]:
        """Entered round each step on each function."""
        return nullcontext()

    def after_step(self, name: str, function: Function) -> None:
        """`str(function)` prints it."""

    def lowered(self, graph: Graph) -> None:
        """What became of the function's matrix expressions."""
