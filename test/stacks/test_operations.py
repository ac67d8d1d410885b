"""Each operation against NumPy. A case returns many results, so that one compilation covers them."""

import math
from collections import namedtuple

import numpy as np
import pytest
from agreement import assert_agrees, normal, positive_definite

import matrixopt
from matrixopt.stacks.emit.arithmetic import UFUNCS

N = 70  # too long to be a matrix's axis, and no whole number of vectors
A, B, V, S = normal(N, 3, 3), normal(N, 3, 4), normal(N, 3), normal(N)
M, W = normal(3, 3), normal(3)
WEIGHTS, TALL = normal(N, 1, 1), normal(N, 3, 3) + 1
Pair = namedtuple("Pair", "first second")
slow = pytest.mark.slow


def kalman(x, P, z, H, R, dt=0.1):
    F = np.eye(4)
    F[0, 2] = F[1, 3] = dt
    x, P = x @ F.T, F @ P @ F.T + dt**2 / 2 * np.eye(4)
    K = np.linalg.solve(H @ P @ H.mT + R, H @ P).mT
    return x + (K @ (z - x @ H.T)[..., None])[..., 0], P - K @ H @ P


@pytest.mark.parametrize("stack", [(N,), pytest.param((), marks=slow), pytest.param((2, 5), marks=slow)])
def test_kalman_step(stack):
    state = normal(*stack, 4), positive_definite(*stack, 4, 4), normal(*stack, 2)
    assert_agrees(kalman, *state, normal(2, 4), positive_definite(2, 2), dt=0.3)


def products(a, b, v, m, w):
    return (
        (np.matmul(a, b), a @ w, w @ b, v @ m.T, m @ a, v @ w, w @ w, np.dot(v, m), m.dot(w), np.inner(v, m)),
        (
            np.vecdot(v, v),
            np.matvec(a, v),
            np.vecmat(v, b),
            np.outer(w, w),
            np.cross(v, w),
            np.kron(a, m[:2]),
        ),
        (np.tensordot(a, m), np.linalg.multi_dot([m, m, w]), np.linalg.matrix_power(a, 5), np.vdot(m, m)),
    )


def einsums(a, b, v, m, w):
    return (
        (np.einsum("...ij,...j->...i", a, v), np.einsum("nij,njk,ni->nk", a, b, v), np.einsum("nii", a)),
        (
            np.einsum("ij,nj", m, v),
            np.einsum("...i,...j", v, v),
            np.einsum("nij->nji", b),
            np.einsum("i,i", w, w),
        ),
        (np.einsum("nij,nij->ni", a, a), np.einsum("nij,k->nk", a, w), np.einsum("nij,j", a, w[:1])),
    )


def views(a, b, v, m, w):
    x, y, z = v.T
    return (
        (
            b.mT,
            np.swapaxes(b, -1, -2),
            np.matrix_transpose(b),
            b.transpose(0, 2, 1),
            np.moveaxis(b, 0, -1),
            m.T,
        ),
        (
            b[..., 1, :],
            b[:, ::-1, 1:3],
            b[..., [2, 0], :],
            b[:, [0, 1], [1, 3]],
            v[:, None],
            m[1, 2],
            x * y - z,
        ),
        (np.diagonal(b, 1, -2, -1), np.tril(b), np.triu(a, 1), np.diag(w), np.diag(m), np.flip(b, -1)),
        (b.reshape(-1, 12), b.reshape(*b.shape[:-2], 2, 6), b.reshape(len(b), -1), m.ravel(), m.flatten("F")),
        (
            np.roll(v, 1, axis=-1),
            np.repeat(v, 2, -1),
            b.take([1], axis=2).squeeze(-1),
            np.split(b, 2, axis=-1),
        ),
    )


def joins(a, b, v, m, w):
    zero = np.zeros_like(a)
    return (
        (np.concatenate([a, b], axis=-1), np.stack([v, 2 * v], axis=-1), np.stack([v[:, 0], v[:, 1]])),
        (
            np.block([[a, b], [zero, b]]),
            np.block([[m, w[:, None]], [np.zeros((1, 3)), 1]]),
            np.hstack([v, v]),
        ),
        (np.vstack([m, w]), np.column_stack([v, v[:, 0]]), np.dstack([a, v]), np.append(w, 1)),
        np.concatenate([v, np.ones((len(v), 1))], axis=1),
        (np.repeat(np.eye(3)[None], a.shape[0], axis=0) @ a, np.sum([a, a], axis=0)),
        np.concatenate([a, np.broadcast_to(np.eye(3), a.shape)], -2) + np.tile(w, (a.shape[0], 6, 1)),
    )


def reductions(a, b, v, m, w):
    return (
        (b.sum(-1), np.sum(b, axis=(-2, -1), keepdims=True), b.mean(axis=-2), m.sum(), v.prod(1), v.std(-1)),
        (np.trace(a, axis1=-2, axis2=-1), np.linalg.trace(a), m.trace(), b.max(axis=(1, 2)), np.min(b, 1)),
        (np.linalg.norm(v, axis=-1, keepdims=True), np.linalg.norm(b, axis=(-2, -1)), np.linalg.norm(w)),
        (
            np.linalg.norm(b, 1, (1, 2)),
            np.linalg.norm(v, np.inf, 1),
            np.linalg.norm(v, 3, 1),
            v.var(1, ddof=1),
        ),
        ((b > 0).all(-1), np.any(b > 1, axis=1), (b > 0).sum(2), b.argmax(-1), v.cumsum(1), np.diff(b)),
        (b[..., :0].sum(-1), np.add.reduce(b, -1)),
    )


def assignments(a, b, v, m, w):
    skew = np.zeros(v.shape[:-1] + (3, 3))
    skew[..., 0, 1], skew[..., 0, 2], skew[..., 1, 2] = -v[..., 2], v[..., 1], -v[..., 0]
    skew -= skew.mT
    pose = np.empty((len(a), 4, 4), dtype=np.float32)
    pose[:, :3, :3], pose[:, :3, 3], pose[:, 3] = a, v, [0, 0, 0, 1]
    c = a.copy()
    row = c[:, 0]
    row *= 2
    c @= m
    c[c < 0] = 0
    np.multiply(c, c, out=c)
    total = m[0, 0]
    total += 1
    return skew, pose, c, row, total, np.array([[w[0], -w[1]], [1, 0.5]])


def cholesky_by_hand(a, b, v, m, w):
    a, n = a @ a.mT + np.eye(3), a.shape[-1]
    lower = np.zeros_like(a)
    for j in range(n):
        lower[..., j, j] = np.sqrt(a[..., j, j] - np.sum(lower[..., j, :j] ** 2, axis=-1))
        for i in range(j + 1, n):
            lower[..., i, j] = (a[..., i, j] - np.vecdot(lower[..., i, :j], lower[..., j, :j])) / lower[
                ..., j, j
            ]
    return lower


def elementwise(a, b, v, m, w):
    return (
        (
            a**2,
            a**-3,
            abs(a) ** 0.5,
            abs(a) ** 1.7,
            2**v,
            np.where(a > m, a, 0),
            np.clip(a, -0.5, m),
            a.round(1),
        ),
        (
            a.astype(np.float32) * 2.5,
            (9 * a).astype(int),
            a * np.linalg.det(a)[..., None, None],
            np.isclose(a, m),
        ),
        (a * WEIGHTS + TALL, a / len(a), v * a.shape[0], divmod(v, 0.3), np.ones_like(v), a * [1, 2, 3]),
    )


def structured_results(a, b, v, m, w):
    return {"pair": Pair(a @ b, m @ m), "list": [np.eye(2), None, 3, v.shape[-1]], "same": a}


@slow
@pytest.mark.parametrize(
    "function",
    [
        products,
        einsums,
        views,
        joins,
        reductions,
        assignments,
        cholesky_by_hand,
        elementwise,
        structured_results,
    ],
)
def test_operations(function):
    assert_agrees(function, A, B, V, M, W)


@slow
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda a, b: a @ b, [(5, 1, 2, 3), (N, 3, 2)]),
        (lambda a, b: a @ b, [(1, 2, 3), (N, 3, 2)]),
        (lambda a, b: a @ b, [(4, N, 3), (4, 3, 3)]),
        (lambda a, b: a @ b.T, [(3, 3), (N, 3)]),
        (lambda a, b: a @ b, [(0, 3, 3), (3, 3)]),
        (lambda a, b: a @ b, [(N, 3, 0), (0, 2)]),
        (lambda a, b: (a @ b, b @ b), [(0, 3, 3), (3, 3)]),
        (lambda a, b: (a + 1, b * 2), [(N, 3), (N + 1, 2)]),
        (lambda a, b: a[:, None] - b, [(N, 2), (N + 1, 2)]),
        (lambda a, b: a - a.mean(axis=0) + b[0], [(5, 3), (5, 3)]),
        (lambda a, b: np.broadcast_to(b, a.shape) * 2, [(N, 3), (3,)]),
        (lambda a, b: np.linalg.solve(a, b.T).T, [(3, 3), (N, 3)]),
        (lambda a, b: a * b, [(), ()]),
        (lambda a, b: np.arctan2(np.tanh(a @ b), 2) @ b, [(3, 20, 20), (20, 20)]),
        (lambda a, b: (a @ b)[::-1], [(11, 3, 3), (11, 3, 3)]),
        (lambda a, b: a.reshape(-1, 2) @ b, [(0, 4), (2, 2)]),
    ],
)
def test_stacks_broadcast(function, shapes):
    assert_agrees(function, *(normal(*shape) for shape in shapes))


@slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.int8, np.uint16, np.bool_])
def test_every_ufunc_on_extreme_values(dtype):
    if np.dtype(dtype).kind == "f":
        values = np.array([0, -0.0, 1, -1, 0.3, 2.5, -7.5, 1e30, np.inf, -np.inf, np.nan], dtype)
    else:
        limits = np.iinfo(np.int8 if dtype is np.bool_ else dtype)
        values = np.array([0, 1, -1, 2, 7, -7, 8, 64, limits.min, limits.max]).astype(dtype)
    ufuncs = [getattr(np, name) for name, kinds in UFUNCS.items() if values.dtype.kind in "".join(kinds)]
    if values.dtype.kind == "i":
        ufuncs.remove(np.power)  # it refuses negative exponents
    function = lambda *pair: [each(*pair[: each.nin]) for each in ufuncs]  # noqa: E731
    pair = np.repeat(values, len(values)), np.tile(values, len(values))
    with np.errstate(all="ignore"):
        for ufunc, actual, expected in zip(
            ufuncs, matrixopt.jit(function)(*pair), function(*pair), strict=True
        ):
            tolerance = 8 * np.finfo(dtype).eps if expected.dtype.kind == "f" else 0
            np.testing.assert_allclose(actual, expected, tolerance, err_msg=ufunc.__name__, strict=True)


@slow
def test_integer_powers():
    compiled, bases = matrixopt.jit(np.power), (9 * V).astype(int)
    assert_agrees(np.power, bases, abs(bases[::-1]), compiled=compiled)
    with pytest.raises(ValueError, match="negative integer powers"):
        compiled(bases, bases)


@slow
def test_promotion():
    def function(small, single, flags, count, step):
        mixed = small + single, small * 2, small / 2, small * step, single * step, single * np.float64(2)
        return (
            mixed,
            small + count,
            small < 1000,
            small.sum(-1),
            small @ small.mT,
            flags @ flags,
            flags + flags,
            flags**2,
            small.astype(np.int64) < small.astype(np.uint64),
        )

    arguments = (20 * A).astype(np.int8), A.astype(np.float32), A > 0
    compiled = matrixopt.jit(function)
    for count, step in (3, 0.5), (np.int32(3), np.float64(0.5)):
        assert_agrees(function, *arguments, count, step, compiled=compiled)
    with pytest.raises(OverflowError):
        compiled(*arguments, 300, 0.5)


@slow
def test_scalars_keep_pythons_arithmetic():
    def function(v, angle, steps, *, reverse=False):
        turn = np.array([[math.cos(angle), -np.sin(angle)], [math.sin(angle), np.cos(angle)]])
        for _ in range(steps if angle > 0 else 1):
            v = v @ (turn.T if reverse else turn)
        return v * (1 / angle), angle * 2

    compiled = matrixopt.jit(function)
    for angle, steps, reverse in (0.1, 2, False), (0.2, 2, False), (-0.2, 2, False), (0.2, 3, True):
        assert_agrees(function, normal(N, 2), angle, steps, reverse=reverse, compiled=compiled)
    with pytest.raises(ZeroDivisionError):
        compiled(normal(N, 2), 0.0, 2, reverse=False)
