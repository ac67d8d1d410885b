"""One step of a product's sum, on vectors."""

from dataclasses import dataclass

from matrixopt.ir.ops import Flags
from matrixopt.ir.types import Type
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter


@dataclass(frozen=True)
class Step:
    """The ordinary multiply-add. A subclass may take narrower factors, several values of k to a lane."""

    factor: Type  # the elements that are multiplied
    sum: Type
    flags: Flags = frozenset()
    group: int = 1  # values of k that one lane of a factor holds

    @property
    def may_reorder(self) -> bool:
        return not self.sum.is_float or "reassoc" in self.flags

    @property
    def may_contract(self) -> bool:
        return "contract" in self.flags

    def accumulate(self, b: Emitter, left: Value, right: Value, total: Value | None) -> Value:
        """`total + left * right`, where `None` starts a sum."""
        return b.multiply_add(left, right, total, self.flags)

    def swapped(self) -> "Step":
        """The same step, for factors that have changed places."""
        return self
