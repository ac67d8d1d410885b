"""`np.linalg`'s factorisations. As in NumPy, they work in float64 whatever they are given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from matrixopt.stacks.emit import factorisations
from matrixopt.stacks.emit.code import DType
from matrixopt.stacks.emit.graph import Operand
from matrixopt.stacks.operations.creation import broadcast_to
from matrixopt.stacks.operations.operands import Handlers, as_array, broadcast_axes, cast
from matrixopt.stacks.tracing.array import Array
from matrixopt.stacks.tracing.trace import Check, current

_DOUBLE, _BOOL = np.dtype(np.float64), np.dtype(bool)


def _square(a: Any) -> Array:
    array = as_array(a)
    if array.ndim < 2:
        raise LinAlgError(f"{array.ndim}-dimensional array given. Array must be at least two-dimensional")
    if array.lengths[-1] != array.lengths[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    current().pin(array.axes[-2:])
    return array


def _result_dtype(*arrays: Array) -> DType:
    return arrays[0].dtype if all(each.dtype == np.float32 for each in arrays) else _DOUBLE


def _factorise(
    algorithm: factorisations.Algorithm, matrices: Array, kept: Sequence[int], failure: str = ""
) -> tuple[Array, Array]:
    """For each matrix, the algorithm's scalar and what it leaves. With `failure`, the scalar is a check."""
    scalars, results = np.ones(matrices.cells.shape[:-2], object), matrices.cells.copy()
    for item in np.ndindex(scalars.shape if results.size else (0,)):
        scalar, results[item] = factorisations.factorise(algorithm, results[item], kept)
        scalars[item] = scalar.item()
        if failure:
            current().checks.append(Check(Operand(scalar, _BOOL), matrices.axes, LinAlgError, failure))
    return Array(scalars, matrices.axes[:-2], _DOUBLE, is_scalar=True), Array(results, matrices.axes, _DOUBLE)


def solve(a: Any, b: Any) -> Array:
    matrix, given = _square(a), as_array(b)
    right, size = given[:, None] if given.ndim == 1 else given, matrix.lengths[-1]
    if right.ndim < 2 or right.lengths[-2] != size:
        raise ValueError(
            f"solve: shapes {matrix.lengths} and {given.lengths} have a mismatch in their core dimension"
        )
    columns = right.axes[-1]
    current().pin([right.axes[-2], columns if columns and columns.may_be_matrix_axis else None])
    axes = (*broadcast_axes([matrix, right], core=2), None, columns)
    leading = np.broadcast_shapes(matrix.cells.shape[:-2], right.cells.shape[:-2])
    sides = [
        np.broadcast_to(cast(each, _DOUBLE).cells, (*leading, *each.cells.shape[-2:]))
        for each in (matrix, right)
    ]
    augmented = Array(np.concatenate(sides, -1), axes, _DOUBLE)
    _, solved = _factorise(factorisations.solve, augmented, [size] * size, "Singular matrix")
    result = cast(Array(solved.cells[..., size:].copy(), axes, _DOUBLE), _result_dtype(matrix, given))
    return result[..., 0] if given.ndim == 1 else result


def inv(a: Any) -> Array:
    matrix = _square(a)
    size = matrix.lengths[-1]
    return solve(matrix, Array(np.eye(size).astype(object), (None, None), _result_dtype(matrix)))


def det(a: Any) -> Array:
    matrix = _square(a)
    determinants, _ = _factorise(factorisations.determinant, cast(matrix, _DOUBLE), ())
    return cast(determinants, _result_dtype(matrix))


def cholesky(a: Any, *, upper: bool = False) -> Any:
    matrix = _square(a)
    triangle = cast(matrix if upper else matrix.mT, _DOUBLE)
    diagonal = range(matrix.lengths[-1])
    _, factor = _factorise(factorisations.cholesky, triangle, diagonal, "Matrix is not positive definite")
    return cast(factor if upper else factor.mT, _result_dtype(matrix)).copy()


def matrix_power(a: Any, n: int) -> Any:
    """By repeated squaring."""
    matrix = _square(a)
    if n < 0:
        return matrix_power(inv(matrix), -n)
    if n == 0:
        return broadcast_to(np.eye(matrix.lengths[-1], dtype=matrix.dtype), matrix.shape).copy()
    if n == 1:
        return matrix
    power = matrix_power(matrix @ matrix, n // 2)
    return power @ matrix if n % 2 else power


HANDLERS: Handlers = {
    np.linalg.solve: solve,
    np.linalg.inv: inv,
    np.linalg.det: det,
    np.linalg.cholesky: cholesky,
    np.linalg.matrix_power: matrix_power,
}
