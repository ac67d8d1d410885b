"""Solving, determinants and Cholesky's factor, in doubles and with LAPACK's pivots, as in NumPy.

Each algorithm takes `Rows` and leaves its answer in them, and gives one scalar.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from matrixopt.stacks.emit.code import Code, Value, index, literal
from matrixopt.stacks.emit.graph import Cells, Operand, Step
from matrixopt.stacks.emit.rows import Index, Rows, StoredRows, UnrolledRows, as_value

Algorithm = Callable[[Rows], Value]

_MOST_UNROLLED = 1200  # height × height × width, which the unrolled code grows with
_FALSE, _ONE = literal("i1", False), literal("double", 1)
_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023


def solve(rows: Rows) -> Value:
    """[A | B] becomes [… | A⁻¹·B]. Gives whether A is singular."""
    code, size = rows.code, rows.height
    pivots, _ = _eliminate(rows)
    for k in reversed(range(size)):

        def substitute(j: Index, rest: Value, k: int = k) -> Sequence[Value]:
            return [_minus_product(code, rest, rows.at(k, j), rows.tail(j, size))]

        [rest] = rows.for_each(range(size - 1, k, -1), substitute, rows.tail(k, size))
        rows.set_tail(k, size, code.binary("fmul", rest, code.binary("fdiv", 1, pivots[k])))
    return _any_is_zero(code, pivots)


def determinant(rows: Rows) -> Value:
    code = rows.code
    pivots, is_odd = _eliminate(rows)
    product = _product_without_overflow(code, pivots)
    signed = code.select(is_odd, code.unary("fneg", product), product)
    return code.select(_any_is_zero(code, pivots), 0, signed)


def cholesky(rows: Rows) -> Value:
    """The upper triangle of Uᵀ·U becomes U. Gives whether it is not positive definite."""
    code, fails = rows.code, _FALSE
    for k in range(rows.height):

        def subtract(j: Index, rest: Value, k: int = k) -> Sequence[Value]:
            return [_minus_product(code, rest, rows.at(j, k), rows.tail(j, k))]

        [rest] = rows.for_each(range(k), subtract, rows.tail(k, k))
        square = code.extract(rest, rows.first_lane(k))
        fails = code.binary("or", fails, code.compare("ole", square, 0))
        root = code.intrinsic("sqrt", square)
        scaled = code.binary("fmul", rest, code.binary("fdiv", 1, root))
        rows.set_tail(k, k, code.insert(scaled, root, rows.first_lane(k)))
    return fails


def _eliminate(rows: Rows) -> tuple[list[Value], Value]:
    """Gaussian elimination with partial pivoting. Gives the pivots, and whether the swaps are odd.

    Whether a singular matrix meets a pivot of exactly zero depends on rounding, so this rounds as NumPy's
    OpenBLAS does: the products for an element are summed, unfused, before the element itself is added.
    """
    code, pivots, is_odd = rows.code, [], _FALSE
    given = _take_square(rows)

    def element(row: Index, column: int) -> Value:
        return code.binary("fadd", given.at(row, column), rows.at(row, column))

    for k in range(rows.height - 1):
        chosen = _largest(rows, k, partial(element, column=k))
        for each in rows, given:
            each.swap_tails(k, chosen)
        is_odd = code.binary("xor", is_odd, code.compare("ne", chosen, k))
        pivots.append(element(k, k))
        is_tiny = code.compare("olt", code.intrinsic("fabs", pivots[k]), sys.float_info.min)
        reciprocal = code.binary("fdiv", 1, code.select(is_tiny, 1, pivots[k]))
        finished = code.binary("fadd", given.tail(k, k + 1), rows.tail(k, k + 1))
        rows.set_tail(k, k + 1, finished)

        def update(row: Index, k: int = k, scale: Value = reciprocal, tail: Value = finished) -> list[Value]:
            products = code.binary("fmul", code.binary("fmul", element(row, k), scale), tail)
            rows.set_tail(row, k + 1, code.binary("fsub", rows.tail(row, k + 1), products))
            return []

        rows.for_each(range(k + 1, rows.height), update)
    return [*pivots, element(rows.height - 1, rows.height - 1)], is_odd


def _take_square(rows: Rows) -> Rows:
    """Move A out of [A | B]. Both then have -0.0 for what they lack, since adding that is free."""
    code, square = rows.code, rows.blank()

    def move(row: Index) -> list[Value]:
        whole = rows.tail(row, 0)
        zeros = code.splat(literal("double", -0.0), whole.lanes)
        mask = [lane + whole.lanes * (lane >= rows.height) for lane in range(whole.lanes)]
        square.set_tail(row, 0, code.shuffle(whole, zeros, mask))
        rows.set_tail(row, 0, code.shuffle(zeros, whole, mask))
        return []

    rows.for_each(range(rows.height), move)
    return square


def _largest(rows: Rows, first: int, element: Callable[[Index], Value]) -> Value:
    """The earliest row, from this one down, whose element has the greatest magnitude."""
    code = rows.code

    def compare(row: Index, chosen: Value, largest: Value) -> Sequence[Value]:
        magnitude = code.intrinsic("fabs", element(row))
        is_larger = code.compare("ogt", magnitude, largest)
        return code.select(is_larger, as_value(row), chosen), code.select(is_larger, magnitude, largest)

    start = index(first), code.intrinsic("fabs", element(first))
    return rows.for_each(range(first + 1, rows.height), compare, *start)[0]


def _minus_product(code: Code, total: Value, factor: Value, tail: Value) -> Value:
    return code.intrinsic("fmuladd", code.unary("fneg", factor), tail, total)


def _any_is_zero(code: Code, values: list[Value]) -> Value:
    found = _FALSE
    for value in values:
        found = code.binary("or", found, code.compare("oeq", value, 0))
    return found


def _product_without_overflow(code: Code, factors: list[Value]) -> Value:
    """NumPy sums logarithms, so only the whole can overflow. Here the exponents are summed apart."""
    if len(factors) <= 2:
        return factors[0] if len(factors) == 1 else code.binary("fmul", *factors)

    def clamped(exponent: Value) -> Value:
        return code.intrinsic(
            "smax", code.intrinsic("smin", exponent, _EXPONENT_BIAS - 1), 1 - _EXPONENT_BIAS
        )

    def two_to(exponent: Value) -> Value:
        biased = code.binary("add", exponent, _EXPONENT_BIAS)
        return code.cast("bitcast", code.binary("shl", biased, _FRACTION_BITS), "double")

    product, total = _ONE, index(0)
    for factor in factors:
        bits = code.cast("bitcast", code.intrinsic("fabs", factor), "i64")
        exponent = clamped(code.binary("sub", code.binary("lshr", bits, _FRACTION_BITS), _EXPONENT_BIAS))
        near_one = code.binary("fmul", factor, two_to(code.binary("sub", 0, exponent)))
        product, total = code.binary("fmul", product, near_one), code.binary("add", total, exponent)
    half = code.binary("ashr", total, 1)
    for part in half, code.binary("sub", total, half):
        product = code.binary("fmul", product, two_to(clamped(part)))
    return product


def factorise(algorithm: Algorithm, matrix: Cells, kept: Sequence[int] = ()) -> tuple[Cells, Cells]:
    """The algorithm's scalar, and what it leaves: each row from its column in `kept`, after zeros."""
    height, width = matrix.shape
    is_unrolled = height * height * width <= _MOST_UNROLLED
    emit = partial(_unrolled, algorithm, kept) if is_unrolled else partial(_in_memory, algorithm)
    step = Step(partial(emit, height, width), [Operand(matrix, np.dtype(np.float64))])
    left = np.zeros(matrix.shape, object)
    whole = step.cells(matrix.shape, 1)
    for row, column in enumerate(kept):
        left[row, column:] = step.cells([width - column], 1 + row) if is_unrolled else whole[row, column:]
    return step.cells(()), left


def _unrolled(
    algorithm: Algorithm, kept: Sequence[int], height: int, width: int, code: Code, matrix: Value
) -> list[Value]:
    rows, matrix = UnrolledRows(code, height, width), code.splat(matrix, height * width)
    for row in range(height):
        rows.set_tail(row, 0, code.shuffle(matrix, None, range(row * width, (row + 1) * width)))
    return [algorithm(rows), *(rows.tail(row, column) for row, column in enumerate(kept))]


def _in_memory(algorithm: Algorithm, height: int, width: int, code: Code, matrix: Value) -> list[Value]:
    """The work is a function of its own, which all uses of this size share."""
    name, callee = f"{algorithm.__name__}.{height}x{width}", Code(code.definitions)
    rows, parameter = StoredRows(callee, height, width), Value("%matrix", "ptr")
    rows.read(parameter)
    answer = algorithm(rows)
    rows.write(parameter)
    callee.do(f"ret {answer}")
    code.definitions[name] = callee.function(
        f"internal {answer.type} @{name}(ptr noalias %matrix) noinline nounwind"
    )
    memory = code.local("double", height * width)
    code.store(code.splat(matrix, height * width), memory)
    return [code.call(answer.element, 0, name, memory), code.load(memory, "double", height * width)]
