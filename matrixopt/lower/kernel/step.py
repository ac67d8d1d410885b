"""One step of a product's sum, on vectors."""

from dataclasses import dataclass, field, replace

from matrixopt.ir.ops import Flags
from matrixopt.ir.types import Type
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.target.dots import Dot


@dataclass(frozen=True)
class Step:
    """The ordinary multiply-add."""

    sum: Type
    flags: Flags = frozenset()

    @property
    def may_reorder(self) -> bool:
        return not self.sum.is_float or "reassoc" in self.flags

    @property
    def may_contract(self) -> bool:
        return "contract" in self.flags

    @property
    def is_slow_to_add(self) -> bool:
        """The next step of the same sum waits several cycles for this one."""
        return self.sum.is_float

    def accumulate(self, b: Emitter, left: Value, right: Value, total: Value | None) -> Value:
        """`total + left * right`, where `None` starts a sum."""
        return b.multiply_add(left, right, total, self.flags)

    def swapped(self) -> "Step":
        """The same step, for factors that have changed places."""
        return self


@dataclass(frozen=True)
class DotStep(Step):
    """A widening multiply-add. Each lane of a factor holds `dot.group` values of k."""

    dot: Dot = field(kw_only=True)
    is_swapped: bool = False  # the right factor is the instruction's first

    @property
    def is_slow_to_add(self) -> bool:
        return self.dot.accumulates

    def accumulate(self, b: Emitter, left: Value, right: Value, total: Value | None) -> Value:
        first, second = (right, left) if self.is_swapped else (left, right)
        return b.dot(self.dot, first, second, total)

    def swapped(self) -> "DotStep":
        return replace(self, is_swapped=not self.is_swapped)
