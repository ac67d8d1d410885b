"""solve, inv, det and cholesky: their pivots, their accuracy and their errors."""

import numpy as np
import pytest
from agreement import assert_agrees, assert_same, normal, positive_definite

import matrixopt

N = 37
slow = pytest.mark.slow
inv, det, cholesky, solve = map(
    matrixopt.jit, (np.linalg.inv, np.linalg.det, np.linalg.cholesky, np.linalg.solve)
)


def conditioned(size, condition):
    left, right = (np.linalg.qr(normal(N + n, size, size)[:N])[0] for n in range(2))
    return left * np.geomspace(1, 1 / condition, size) @ right


@slow
@pytest.mark.parametrize("size", [1, 2, 5, 20])
def test_sizes(size):
    def function(a, b, p):
        return np.linalg.solve(a, b), np.linalg.det(a), np.linalg.cholesky(p)

    assert_agrees(function, conditioned(size, 10), normal(N, size, 2), positive_definite(N, size, size))


@slow
def test_dtypes_vectors_and_triangles():
    def function(single, whole, b):
        halves = np.linalg.cholesky(np.tril(single)), np.linalg.cholesky(np.triu(single), upper=True)
        solved = np.linalg.solve(single, b), np.linalg.solve(single, b.astype(np.float32))
        return (
            halves,
            solved,
            np.linalg.inv(single),
            np.linalg.inv(whole),
            np.linalg.det(np.stack([whole, whole], 1)),
        )

    whole = (positive_definite(N, 2, 2) * 10).astype(int)
    assert_agrees(function, positive_definite(N, 2, 2, dtype=np.float32), whole, normal(2))


@pytest.mark.parametrize("size", [3, pytest.param(13, marks=slow)])
def test_ill_conditioned_input_leaves_a_small_residual(size):
    a, b = conditioned(size, 1e14), normal(N, size, 1)
    a[0, 0, 0] = 1e-20  # no good as a pivot
    x = solve(a, b)
    assert (np.abs(a @ x - b).max(axis=(1, 2)) <= 1e-15 * size * np.abs(x).max(axis=(1, 2))).all()


@slow
def test_float32_is_solved_in_double():
    a = conditioned(3, 1e6).astype(np.float32)
    assert_same(inv(a), np.linalg.inv(a), tolerance=1e-6)


@pytest.mark.parametrize("position", [0, 20, N - 1])
@pytest.mark.parametrize("singular", [np.zeros((3, 3)), np.ones((3, 3)), np.arange(1, 10).reshape(3, 3)])
def test_one_singular_item_raises(singular, position):
    a = normal(N, 3, 3)
    a[position] = singular
    with pytest.raises(np.linalg.LinAlgError, match="Singular matrix"):
        solve(a, normal(N, 3, 1))


@slow
@pytest.mark.parametrize("size", [3, 13])
def test_other_failures(size):
    a = positive_definite(N, size, size)
    a[9, :, -1] = a[9, -1] = 0
    assert det(a)[9] == 0
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        cholesky(a)
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        inv(a[:, 1:])


@slow
def test_an_unused_or_shared_factorisation_still_raises():
    compiled = matrixopt.jit(lambda a, shared: (np.linalg.inv(shared), a @ a)[1])
    with pytest.raises(np.linalg.LinAlgError):
        compiled(np.zeros((0, 2, 2)), np.zeros((2, 2)))


@slow
def test_determinants_at_the_ends_of_the_range():
    diagonals = [
        [1e200, 1e200, 1e-300],
        [1e-200, 1e-200, -1e300],
        [1, 1e-310, 2],
        [1e200] * 3,
        [1, np.nan, 1],
    ]
    a = np.array([np.diag(each)[::-1] for each in diagonals])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(det(a), np.linalg.det(a), rtol=1e-12)
