"""Taking each region of a function from its trace to its new code."""

from matrixopt.elements.terms import ObstacleError, SumOfProducts
from matrixopt.ir.ops import Alloca, Shuffle
from matrixopt.ir.values import Instruction, Value
from matrixopt.regions.choosing import cheapest_code
from matrixopt.regions.emit.splice import splice
from matrixopt.regions.explain import Explanation
from matrixopt.regions.finding import Finder, thin_products
from matrixopt.regions.interest import Interest
from matrixopt.regions.price import Price, original_price
from matrixopt.regions.tracing.region import Region
from matrixopt.report.remarks import Remark

_LEAST_SPEED_UP = 1.1  # by the cost model
_LEAST_DOUBTED_SPEED_UP = 1.3  # for short code, which it models badly, or if data may fail a check for -0
_SHORT_CYCLES = 300
_MOST_VECTOR_STEPS = 6000  # in sums of products, each of which is an instruction
_FEW_OPERATIONS = 32  # among the moves that build a matrix
_MOST_REWRITES = 32  # in one function, since each makes its analyses stale
_MOST_VARIABLE_BYTES = 64 << 10  # on the stack, for the matrices that enter and leave a function's regions


class Attempts:
    def __init__(self, interest: Interest, wants_remarks: bool) -> None:
        self._interest = interest
        self._wants_remarks = wants_remarks
        self._finder = Finder(interest)
        self._remarks: list[Remark] = []
        self._rewrites = self._variable_bytes = 0

    def run(self) -> list[Remark]:
        self._gather_variables()
        for region in self._finder.regions():
            facts = self._finder.learn_from(region)
            algorithms = [each for each in region.loops if each.header in self._interest.algorithms]
            merged: dict[Instruction, Value] = {}
            if algorithms or thin_products(region) or self._builds_large_matrix(region):
                explanation = Explanation(region, algorithms) if self._wants_remarks else None
                merged = self._attempt(region, explanation)
            region.setting.facts.of_values.update(
                (merged.get(value, value), each) for value, each in facts.items()
            )
            if self._rewrites == _MOST_REWRITES:
                break
        return self._remarks

    def _builds_large_matrix(self, region: Region) -> bool:
        """By shuffles, or by loops that only move elements. Whole vectors may do that in far fewer steps."""
        builders = self._interest.builders.intersection(region.instructions)
        shuffles = (each for each in builders if isinstance(each, Shuffle))
        if not all(self._interest.policy.fits_registers(each.type) for each in shuffles):
            return True
        if not builders or not region.loops:
            return False
        operations = [each for each in region.needed if each.operands and each in region.interpreter.places]
        return len(operations) <= _FEW_OPERATIONS

    def _gather_variables(self) -> None:
        """A region may cut the entry block, and a variable after the cut would grow the stack at run time."""
        entry = self._interest.function.blocks[0]
        for each in reversed(list(entry)):
            if isinstance(each, Alloca) and each.size is not None and "inalloca" not in each.template:
                each.erase()
                entry.insert(each, entry.first)

    def _attempt(self, region: Region, explanation: Explanation | None) -> dict[Instruction, Value]:
        """Gives the values that now stand for the region's results, if it has been rewritten."""
        try:
            return self._rewrite(region, explanation)
        except ObstacleError as obstacle:
            self._remarks += explanation.missed(obstacle) if explanation else []
            return {}

    def _rewrite(self, region: Region, explanation: Explanation | None) -> dict[Instruction, Value]:
        policy = self._interest.policy
        region.require_sound()
        in_memory = (each.type for each in (*region.interpreter.imports, *region.results))
        variable_bytes = sum(each.bits // 8 for each in in_memory if not policy.fits_registers(each))
        if self._variable_bytes + variable_bytes > _MOST_VARIABLE_BYTES:
            raise ObstacleError("it would take too much of the stack")
        sums = (each for each in region.needed if isinstance(each, SumOfProducts))
        if sum(len(each.steps) / policy.target.lanes(each.type) for each in sums) > _MOST_VECTOR_STEPS:
            raise ObstacleError("its products are too large to unroll")
        before = original_price([each for each, _ in region.interpreter.executed], policy.target)
        best = cheapest_code(region)
        if not _pays(region, before, best.price) and not policy.options.force_fuse_matrix:
            best.code.discard()
            raise ObstacleError(
                f"it would not pay: about {best.price.cycles:.0f} cycles, against {before.cycles:.0f}"
            )
        self._remarks += explanation.passed(best, before.cycles) if explanation else []
        merged = splice(best.code)
        self._finder.note_change(merged)
        self._rewrites += 1
        self._variable_bytes += variable_bytes
        return merged


def _pays(region: Region, before: Price, after: Price) -> bool:
    if region.checks.not_negative_zero or (not region.loops and before.cycles < _SHORT_CYCLES):
        return before.cycles >= _LEAST_DOUBTED_SPEED_UP * after.cycles
    # The waits of a loop pass through memory, and are underrated. So there less work is enough.
    does_less_work = bool(region.loops) and before.busy >= _LEAST_SPEED_UP * after.busy
    return does_less_work or before.cycles >= _LEAST_SPEED_UP * after.cycles
