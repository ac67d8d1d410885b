"""Multiply a chain of matrices in its cheapest order: `(A·B)·v` becomes `A·(B·v)`.

Only integer products, and floating ones that all say `reassoc`, are reordered. A product that has
another user, or that sits in another block (outside the loop, say), is one factor of the chain.
"""

from collections.abc import Callable
from functools import cache

from matrixopt.ir.function import Function
from matrixopt.ir.ops import Multiply
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Value
from matrixopt.policy import MAX_ELEMENTS, Policy
from matrixopt.target.isa import Target
from matrixopt.transforms.rewriter import Site, erase_unused

_MAX_FACTORS = 12  # the search is cubic, so a longer chain is ordered a stretch at a time

Price = Callable[[int, int, int], int]  # of a product, from its rows, depth and columns


def order_chains(function: Function, policy: Policy) -> None:
    if policy.is_strict:  # work must stay on its side of each change of the rounding mode
        return
    visited: set[Value] = set()
    for last in reversed(list(function.instructions())):
        if isinstance(last, Multiply) and last.may_reorder and last not in visited:
            factors, products = _chain(last)
            visited.update(products)
            if len(factors) > 2:
                _reorder(last, factors, products, _pricing(policy.target, last.type.element))


def _pricing(target: Target, element: Type) -> Price:
    """The search for each product's tiling would take too long, so only multiplies are counted."""
    lanes = target.lanes(element)

    def price(rows: int, depth: int, columns: int) -> int:
        if rows * columns > MAX_ELEMENTS:
            return MAX_ELEMENTS**2  # dearer than any product within the limit
        down_columns, along_rows = -(-rows // lanes) * columns, rows * -(-columns // lanes)
        return depth * min(down_columns, target.costs.transposed_product_factor * along_rows)

    return price


def _chain(last: Multiply) -> tuple[list[tuple[Value, Shape]], list[Multiply]]:
    factors: list[tuple[Value, Shape]] = []
    products: list[Multiply] = []
    pending: list[tuple[Value, Shape]] = [(last, last.shape)]
    while pending:
        value, shape = pending.pop()
        if (
            isinstance(value, Multiply)
            and (value is last or (value.only_user and value.block is last.block))
            and (value.may_reorder and value.shape == shape and len(products) + 1 < _MAX_FACTORS)
        ):
            products.append(value)
            pending += list(zip(value.operands, value.operand_shapes, strict=True))[::-1]
        else:
            factors.append((value, shape))
    return factors, products


def _reorder(
    last: Multiply, factors: list[tuple[Value, Shape]], products: list[Multiply], price: Price
) -> None:
    sizes = [shape.rows for _, shape in factors] + [last.shape.columns]
    flags = frozenset.intersection(*(product.flags for product in products))
    site = Site(last)

    @cache
    def best(start: int, end: int) -> tuple[int, int]:
        """The price of this run of factors, and where to cut it."""
        if end - start == 1:
            return 0, start
        return min(
            (best(start, cut)[0] + best(cut, end)[0] + price(sizes[start], sizes[cut], sizes[end]), cut)
            for cut in range(start + 1, end)
        )

    def build(start: int, end: int) -> Value:
        if end - start == 1:
            return factors[start][0]
        cut = best(start, end)[1]
        return site.add(Multiply(build(start, cut), build(cut, end), Shape(sizes[start], sizes[end]), flags))

    as_written = sum(price(each.shape.rows, each.depth, each.shape.columns) for each in products)
    if best(0, len(factors))[0] < as_written:
        last.replace_with(build(0, len(factors)))
        erase_unused([last])
