"""Functions as NumPy users write them. Each takes one item or a stack, and runs under `jax.numpy` too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


def affine_points(points, matrix, shift):
    return points @ matrix.T + shift


def invert_jacobians(J):
    return np.linalg.inv(J), np.linalg.det(J)


def rotate_covariance(R, S):
    return R @ S @ R.mT


def neo_hookean_stress(F, mu, lam):
    J = np.linalg.det(F)[..., None, None]
    return (mu * (F @ F.mT - np.eye(3)) + lam * np.log(np.abs(J)) * np.eye(3)) / J


def green_strain_energy(F):
    E = 0.5 * (F.mT @ F - np.eye(3))
    return np.sum(E * E, axis=(-2, -1)) + 0.5 * np.trace(E, axis1=-2, axis2=-1) ** 2


def quaternion_to_matrix(q):
    q = q / np.linalg.norm(q, axis=-1, keepdims=True)
    w, x, y, z = q[..., 0], q[..., 1], q[..., 2], q[..., 3]
    rows = (
        (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )
    return np.stack([np.stack(row, axis=-1) for row in rows], axis=-2)


def chain_poses(A, B, C):
    return A @ B @ C


def mahalanobis(S, d):
    return np.sum(d * np.linalg.solve(S, d[..., None])[..., 0], axis=-1)


def kalman_update(P, H, R):
    K = np.linalg.solve(H @ P @ H.mT + R, H @ P).mT
    return P - K @ H @ P


def kalman_predict(P, Q, dt):
    F = np.eye(9) + dt * np.eye(9, k=3) + dt**2 / 2 * np.eye(9, k=6)
    return F @ P @ F.T + Q


def sample_gaussian(S, z):
    return (np.linalg.cholesky(S) @ z[..., None])[..., 0]


def least_squares(A, b):
    return np.linalg.solve(A.mT @ A, A.mT @ b)


def riccati_step(P, A, B, Q, R):
    K = np.linalg.solve(R + B.mT @ P @ B, B.mT @ P @ A)
    return Q + A.mT @ P @ (A - B @ K)


def element_stiffness(B, D):
    return B.mT @ D @ B


def solve_systems(A, b):
    return np.linalg.solve(A, b)


class Argument(NamedTuple):
    shape: tuple[int, ...]
    is_stacked: bool = True
    is_positive_definite: bool = False

    def draw(self, random: np.random.Generator, stack: tuple[int, ...], dtype: type) -> np.ndarray:
        values = random.normal(size=(*stack, *self.shape) if self.is_stacked else self.shape)
        if self.is_positive_definite:
            values = values @ values.mT / self.shape[-1] + np.eye(self.shape[-1])
        return values.astype(dtype)


class Case(NamedTuple):
    function: Callable[..., object]
    arguments: tuple[Argument | float, ...]
    dtype: type = np.float64

    def draw(self, stack: tuple[int, ...]) -> list[np.ndarray | float]:
        random = np.random.default_rng(0)
        return [
            each.draw(random, stack, self.dtype) if isinstance(each, Argument) else each
            for each in self.arguments
        ]


def _stacked(*shape: int) -> Argument:
    return Argument(shape)


def _shared(*shape: int) -> Argument:
    return Argument(shape, is_stacked=False)


def _definite(size: int, is_stacked: bool = True) -> Argument:
    return Argument((size, size), is_stacked, is_positive_definite=True)


_CASES = (
    Case(invert_jacobians, (_definite(2),)),
    Case(affine_points, (_stacked(3), _shared(3, 3), _shared(3)), np.float32),
    Case(rotate_covariance, (_stacked(3, 3), _definite(3))),
    Case(neo_hookean_stress, (_definite(3), 0.4, 1.2)),
    Case(green_strain_energy, (_stacked(3, 3),), np.float32),
    Case(quaternion_to_matrix, (_stacked(4),)),
    Case(chain_poses, (_stacked(4, 4),) * 3, np.float32),
    Case(mahalanobis, (_definite(4), _stacked(4))),
    Case(kalman_update, (_definite(6), _shared(3, 6), _definite(3, is_stacked=False))),
    Case(sample_gaussian, (_definite(8), _stacked(8))),
    Case(kalman_predict, (_definite(9), _definite(9, is_stacked=False), 0.1)),
    Case(element_stiffness, (_stacked(6, 12), _definite(6, is_stacked=False))),
    Case(
        riccati_step,
        (
            _definite(12),
            _stacked(12, 12),
            _stacked(12, 4),
            *(_definite(n, is_stacked=False) for n in (12, 4)),
        ),
    ),
    Case(least_squares, (_stacked(16, 5), _stacked(16, 1))),
    Case(solve_systems, (_definite(20), _stacked(20, 1))),
)
FUNCTIONS = {case.function.__name__: case for case in _CASES}
