"""Solving, determinants and Cholesky's factor, in doubles and with LAPACK's pivots, as in NumPy.

Each algorithm takes `Rows`, leaves its answer in them, and gives one scalar.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from matrixopt.stacks.emit.code import Code, Value, index, literal
from matrixopt.stacks.emit.graph import Cells, Operand, Step
from matrixopt.stacks.emit.rows import Index, Rows, StoredRows, Tail, UnrolledRows, as_value

Algorithm = Callable[[Rows], Value]

# Of height × height × width, which the unrolled code grows with. Cholesky's has no swaps, and half the work.
_MOST_UNROLLED, _MOST_UNROLLED_CHOLESKY = 10 * 10 * 12, 12 * 12 * 12
_FALSE, _ONE = literal("i1", False), literal("double", 1)
_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023


def solve(rows: Rows) -> Value:
    """[A | B] becomes [… | A⁻¹·B]. Gives whether A is singular."""
    code, size = rows.code, rows.height
    pivots, _ = _eliminate(rows)

    def substitute(k: int, j: Index, *rest: Value) -> Tail:
        return _minus_product(code, rest, rows.at(k, j), rows.tail(j, size))

    for k in reversed(range(size)):
        rest = rows.for_each(range(size - 1, k, -1), partial(substitute, k), *rows.tail(k, size))
        rows.set_tail(k, size, _scaled(code, rest, code.binary("fdiv", 1, pivots[k])))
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

    def subtract(k: int, j: Index, *rest: Value) -> Tail:
        return _minus_product(code, rest, rows.at(j, k), rows.tail(j, k))

    for k in range(rows.height):
        rest = rows.for_each(range(k), partial(subtract, k), *rows.tail(k, k))
        square = code.extract(rest[0], rows.first_lane(k))
        fails = code.binary("or", fails, code.compare("ole", square, 0))
        root = code.intrinsic("sqrt", square)
        first, *others = _scaled(code, rest, code.binary("fdiv", 1, root))
        rows.set_tail(k, k, [code.insert(first, root, rows.first_lane(k)), *others])
    return fails


def _eliminate(rows: Rows) -> tuple[list[Value], Value]:
    """Gaussian elimination with partial pivoting. Gives the pivots, and whether the swaps are odd.

    Whether a singular matrix meets a pivot of exactly zero depends on rounding, so this rounds as NumPy's
    OpenBLAS does: the products for an element are summed, unfused, before the element itself is added.
    """
    code, pivots, is_odd = rows.code, [], _FALSE
    given = _take_square(rows)

    def element(column: int, row: Index) -> Value:
        return code.binary("fadd", given.at(row, column), rows.at(row, column))

    def update(k: int, reciprocal: Value, pivot_tail: Tail, row: Index) -> Sequence[Value]:
        products = _scaled(code, pivot_tail, code.binary("fmul", element(k, row), reciprocal))
        rows.set_tail(row, k + 1, _combined(code, "fsub", rows.tail(row, k + 1), products))
        return ()

    for k in range(rows.height - 1):
        chosen = _largest(rows, k, partial(element, k))
        rows.swap_tails(k, chosen)
        given.swap_tails(k, chosen)
        is_odd = code.binary("xor", is_odd, code.compare("ne", chosen, k))
        pivots.append(element(k, k))
        is_tiny = code.compare("olt", code.intrinsic("fabs", pivots[k]), sys.float_info.min)
        reciprocal = code.binary("fdiv", 1, code.select(is_tiny, 1, pivots[k]))
        pivot_tail = _combined(code, "fadd", given.tail(k, k + 1), rows.tail(k, k + 1))
        rows.set_tail(k, k + 1, pivot_tail)
        rows.for_each(range(k + 1, rows.height), partial(update, k, reciprocal, pivot_tail))
    return [*pivots, element(rows.height - 1, rows.height - 1)], is_odd


def _take_square(rows: Rows) -> Rows:
    """Move A out of [A | B]. Both then have -0.0 for what they lack, since adding that is free."""
    code, square = rows.code, rows.blank()

    def move(row: Index) -> Sequence[Value]:
        left, right = [], []
        for n, vector in enumerate(rows.tail(row, 0)):
            lanes, zeros = vector.lanes, code.splat(literal("double", -0.0), vector.lanes)
            mask = [lane if n * lanes + lane < rows.height else lanes + lane for lane in range(lanes)]
            left.append(code.shuffle(vector, zeros, mask))
            right.append(code.shuffle(zeros, vector, mask))
        square.set_tail(row, 0, left)
        rows.set_tail(row, 0, right)
        return ()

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


def _scaled(code: Code, tail: Tail, factor: Value) -> Tail:
    return [code.binary("fmul", each, factor) for each in tail]


def _combined(code: Code, opcode: str, first: Tail, second: Tail) -> Tail:
    return [code.binary(opcode, *pair) for pair in zip(first, second, strict=True)]


def _minus_product(code: Code, total: Tail, factor: Value, tail: Tail) -> Tail:
    negated = code.unary("fneg", factor)
    return [code.intrinsic("fmuladd", negated, *pair) for pair in zip(tail, total, strict=True)]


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
        not_too_large = code.intrinsic("smin", exponent, _EXPONENT_BIAS - 1)
        return code.intrinsic("smax", not_too_large, 1 - _EXPONENT_BIAS)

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


def factorise(algorithm: Algorithm, matrix: Cells, kept: Sequence[int]) -> tuple[Cells, Cells]:
    """The algorithm's scalar, and what it leaves: each row from its column in `kept`, after zeros."""
    height, width = matrix.shape
    limit = _MOST_UNROLLED_CHOLESKY if algorithm is cholesky else _MOST_UNROLLED
    is_unrolled, first = height * height * width <= limit, min(kept, default=width)
    emit = partial(_unrolled, algorithm, kept) if is_unrolled else partial(_in_memory, algorithm, first)
    step = Step(partial(emit, height, width), [Operand(matrix, np.dtype(np.float64))])
    left, tails = np.zeros(matrix.shape, object), step.cells((height, width - first), 1)
    for row, column in enumerate(kept):
        tail = step.cells([width - column], 1 + row) if is_unrolled else tails[row, column - first :]
        left[row, column:] = tail
    return step.cells(()), left


def _unrolled(
    algorithm: Algorithm, kept: Sequence[int], height: int, width: int, code: Code, matrix: Value
) -> list[Value]:
    """Gives the scalar, and then each row's tail."""
    rows, matrix = UnrolledRows(code, height, width), code.splat(matrix, height * width)
    for row in range(height):
        rows.set_tail(row, 0, [code.shuffle(matrix, None, range(row * width, (row + 1) * width))])
    return [algorithm(rows), *(rows.tail(row, column)[0] for row, column in enumerate(kept))]


def _in_memory(
    algorithm: Algorithm, column: int, height: int, width: int, code: Code, matrix: Value
) -> list[Value]:
    """Gives the scalar, and the tails from this column as one matrix. All uses of a size share a function."""
    name, callee = f"{algorithm.__name__}.{height}x{width}", Code(code.definitions)
    rows, parameter = StoredRows(callee, height, width), Value("%matrix", "ptr")
    rows.read(parameter)
    answer = algorithm(rows)
    if kept := height * (width - column):
        rows.write(parameter, column)
    callee.do(f"ret {answer}")
    header = f"internal {answer.type} @{name}(ptr noalias %matrix) noinline nounwind"
    code.definitions[name] = callee.function(header)

    memory = code.local("double", height * width)
    code.store(code.splat(matrix, height * width), memory)
    return [
        code.call(answer.element, 0, name, memory),
        *([code.load(memory, "double", kept)] if kept else []),
    ]
