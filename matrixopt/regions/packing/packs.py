"""Operations that are done together."""

from enum import Enum
from typing import NamedTuple

from matrixopt.elements.terms import Term
from matrixopt.ir.ops import Operation
from matrixopt.regions.tracing.sheets import Sheet

Lanes = tuple[Term | None, ...]  # what each lane of a vector holds; None for any value


class Direction(Enum):
    """The way that lanes run through a matrix."""

    DOWN = "down columns"
    ALONG = "along rows"
    FLAT = "across columns"  # through the elements that are computed, in order


class Form(NamedTuple):
    """An operation, with the multiplication that feeds it if nothing else uses that."""

    operation: Operation
    multiply: Operation | None = None  # of the first two operands
    is_product_first: bool = False  # in a subtraction


class Pack(NamedTuple):
    """A vector instruction, or with one lane a scalar one."""

    terms: Lanes
    form: Form | None  # None for a guard, a pick or a call
    operands: tuple[Lanes, ...]  # for sums of products, the two factors of each step
    sheet: Sheet | None

    @property
    def first(self) -> Term:
        return first_of(self.terms)


def first_of(lanes: Lanes) -> Term:
    return next(filter(None, lanes))


def is_uniform(lanes: Lanes) -> bool:
    return len({*lanes} - {None}) == 1
