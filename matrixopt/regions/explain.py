"""The remarks on a region: the structure that was found, and what it saved."""

import operator
from collections import Counter

from matrixopt.analysis.flow import Loop
from matrixopt.elements.terms import ObstacleError
from matrixopt.ir.module import SourceLocation
from matrixopt.ir.ops import Multiply, Transpose
from matrixopt.ir.types import Shape
from matrixopt.ir.values import Value
from matrixopt.regions.choosing import Candidate
from matrixopt.regions.finding import terms_left, thin_products
from matrixopt.regions.tracing.region import Region
from matrixopt.report.remarks import Remark

_KINDS = {"diagonal": operator.eq, "lower triangular": operator.ge, "upper triangular": operator.le}


class Explanation:
    """It must be made before the region is rewritten."""

    def __init__(self, region: Region, algorithms: list[Loop]) -> None:
        from matrixopt.source.names import SourceMap  # slow to load, and needed only for remarks

        self._region = region
        self._function = region.setting.function
        self._source = SourceMap(self._function)
        products = [each for each in thin_products(region) if each in region.instructions]
        self._findings = [(self._source.location(each), self._describe(each)) for each in products]
        self._algorithms = len(algorithms)
        if algorithms:
            self._location = self._source.location(algorithms[0].latches[0].terminator)
        else:
            self._location = self._findings[0][0] if self._findings else self._source.location(region.start)

    def passed(self, chosen: Candidate, cycles_before: float) -> list[Remark]:
        region = self._region
        vectors = [each for each in chosen.packs if len(each.terms) > 1]
        directions = Counter(chosen.directions[each.sheet].value for each in vectors if each.sheet)
        if self._algorithms:
            action = f"Unrolled {_counted(self._algorithms, 'loop nest')} of subscripts"
        else:
            action = "Rewrote products by element"
        names = " and ".join(name for name, _ in directions.most_common())
        manner = f"with lanes {names}" if vectors else "in scalars"
        lines = [f"{action}, {manner}: about {chosen.price.cycles:.0f} cycles, against {cycles_before:.0f}"]
        checks = {
            _counted(len(region.overlaps), "overlap"): region.overlaps,
            _counted(len(region.interpreter.guards), "early exit"): region.interpreter.guards,
            "infinity or NaN": region.checks.finite,
            "-0": region.checks.not_negative_zero,
        }
        if made := [name for name, cases in checks.items() if cases]:
            lines.append(f"  the original runs instead on: {', '.join(made)}")
        found = (self._remark("structure", location, text) for location, text in self._findings)
        return [*found, self._remark("rewritten", self._location, "\n".join(lines))]

    def missed(self, obstacle: ObstacleError) -> list[Remark]:
        subject = (
            "loops of subscripts not unrolled"
            if self._algorithms
            else "zeros and unused elements not skipped"
        )
        return [self._remark("not-rewritten", self._location, f"{subject}: {obstacle}", is_missed=True)]

    def _remark(
        self, name: str, location: SourceLocation | None, text: str, is_missed: bool = False
    ) -> Remark:
        return Remark(is_missed, name, self._function.plain_name, location, [("String", text)])

    def _describe(self, product: Multiply) -> str:
        region = self._region
        reasons = [
            f"{self._name(factor, product)} {structure}"
            for factor, shape in self._factors(product)
            if region.interpreter.skipped[product] and (structure := self._structure(factor, shape))
        ]
        elements = region.interpreter.values[product]
        rows, columns = product.shape
        needed = sum(each in region.needed_set for each in elements if each.literal is None)
        if needed < sum(each.literal is None for each in elements):
            reasons.append(
                f"only {needed} of its {len(elements)} elements {'is' if needed == 1 else 'are'} needed"
            )
        if rows == columns > 1 and all(
            elements[j * rows + i] is elements[i * rows + j] for j in range(rows) for i in range(j)
        ):
            reasons.append("it is symmetric")
        counts = f"{terms_left(region, product)} of {product.shape.size * product.depth} multiply-adds"
        return f"{self._algebra(product, product)} takes {counts}: {'; '.join(reasons) or 'its sums repeat'}"

    def _factors(self, product: Multiply) -> list[tuple[Value, Shape]]:
        """In the order in which the user wrote them."""
        factors = list(zip(product.operands, product.operand_shapes, strict=True))
        return factors[::-1] if self._region.setting.policy.is_row_major else factors

    def _algebra(self, product: Multiply, seen_from: Value) -> str:
        return "·".join(self._name(factor, seen_from) for factor, _ in self._factors(product))

    def _name(self, value: Value, seen_from: Value) -> str:
        if name := self._source.name(value, seen_from):
            return name
        if isinstance(value, Transpose):
            return f"{self._name(value.source, seen_from)}ᵀ"
        if isinstance(value, Multiply):
            return f"({self._algebra(value, seen_from)})"
        return self._function.spellings().get(value, "a constant")

    def _structure(self, factor: Value, shape: Shape) -> str | None:
        elements = self._region.interpreter.elements(factor)
        cells = [(n % shape.rows, n // shape.rows) for n, each in enumerate(elements) if not each.is_zero]
        if self._region.setting.policy.is_row_major:
            cells = [cell[::-1] for cell in cells]
        zeros = len(elements) - len(cells)
        ones = sum(each.literal == 1 for each in elements)
        if not zeros:
            return None
        if ones == len(cells) and all(len({cell[axis] for cell in cells}) == ones for axis in (0, 1)):
            is_identity = ones == max(shape) and all(i == j for i, j in cells)
            return "is an identity" if is_identity else "is a selector"
        for kind, holds in _KINDS.items():
            if 1 not in shape and all(holds(*cell) for cell in cells):
                return f"is {kind}"
        counts = [_counted(zeros, "zero"), *([_counted(ones, "one")] if ones else [])]
        return f"has {' and '.join(counts)} in {len(elements)}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
