"""Emitting the sums that a loop carries.

Where the order is free, each lane keeps a total of its own. Otherwise like sums share a vector, and take
their terms one trip at a time, transposed out of the lanes.
"""

from collections.abc import Sequence
from typing import NamedTuple

from matrixopt.batch.emit.lanes import Lanes
from matrixopt.batch.emit.records import rows_of
from matrixopt.batch.planning.plan import Plan
from matrixopt.batch.planning.sums import Sum
from matrixopt.elements.terms import Term
from matrixopt.ir.constants import additive_identity, uniform
from matrixopt.ir.types import vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.matrix.permute import power_of_two


class Accumulator(NamedTuple):
    """One vector that the loop over groups carries."""

    sums: Sequence[Sum]
    is_by_lane: bool  # it holds one sum, a part in each lane; or else a whole sum in each lane

    def start(self, lanes: Lanes) -> Value:
        element = self.sums[0].total.type
        width = lanes.width if self.is_by_lane else power_of_two(len(self.sums))
        vector: Value = uniform(vector_of(width, element), additive_identity(element))
        for lane, each in enumerate(self.sums):
            vector = lanes.b.insert_lane(vector, lanes.scalar(each.total.operands[0]), lane)
        return vector

    def after_group(self, lanes: Lanes, vector: Value) -> Value:
        b, addends = lanes.b, self.sums[0].addends
        if self.is_by_lane:
            for operation, operands in addends:
                vector = b.apply(operation, *map(lanes.vector, operands), vector)
            return vector
        rows = [
            [
                rows_of(b, [lanes.vector(each.addends[step].operands[n]) for each in self.sums])
                for n in range(len(operands))
            ]
            for step, (_, operands) in enumerate(addends)
        ]
        for _ in range(lanes.width):
            for (operation, _), operand_rows in zip(addends, rows, strict=True):
                vector = b.apply(operation, *map(next, operand_rows), vector)
        return vector

    def totals(self, lanes: Lanes, vector: Value) -> dict[Term, Value]:
        """The value of each sum's result."""
        if self.is_by_lane:
            return {self.sums[0].result: lanes.b.sum_lanes(vector, frozenset({"reassoc"}))}
        return {each.result: lanes.b.extract(vector, lane) for lane, each in enumerate(self.sums)}


def accumulators(plan: Plan) -> list[Accumulator]:
    found: list[Accumulator] = []
    alike: dict[object, list[Sum]] = {}
    for each in plan.sums:
        if each.addends and each.may_reorder:
            found.append(Accumulator([each], is_by_lane=True))
        else:
            operations = (addend.operation for addend in each.addends)
            alike.setdefault((each.total.type, *operations), []).append(each)
    for sums in alike.values():
        starts = range(0, len(sums), plan.width)
        found += (Accumulator(sums[start : start + plan.width], is_by_lane=False) for start in starts)
    return found
