"""The same functions as Numba loops over a stack. Scratch is made before the loop, and nothing calls BLAS."""

import numba
import numpy as np

compiled = numba.njit(fastmath={"contract"}, error_model="numpy")
inlined = numba.njit(fastmath={"contract"}, error_model="numpy", inline="always")


@inlined
def multiply(a, b, out):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            total = a[i, 0] * b[0, j]
            for k in range(1, a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total


@inlined
def add_scaled(a, scale, b, out):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] + scale * b[i, j]


@inlined
def copy(a, out):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = a[i, j]


@inlined
def solve_in_place(a, b):
    size = len(a)
    for k in range(size):
        pivot = k
        for i in range(k + 1, size):
            if abs(a[i, k]) > abs(a[pivot, k]):
                pivot = i
        for j in range(k, size):
            a[k, j], a[pivot, j] = a[pivot, j], a[k, j]
        for j in range(b.shape[1]):
            b[k, j], b[pivot, j] = b[pivot, j], b[k, j]
        a[k, k] = 1 / a[k, k]
        for i in range(k + 1, size):
            factor = a[i, k] * a[k, k]
            for j in range(k + 1, size):
                a[i, j] -= factor * a[k, j]
            for j in range(b.shape[1]):
                b[i, j] -= factor * b[k, j]
    for k in range(size - 1, -1, -1):
        for j in range(b.shape[1]):
            rest = b[k, j]
            for i in range(k + 1, size):
                rest -= a[k, i] * b[i, j]
            b[k, j] = rest * a[k, k]


@compiled
def invert_jacobians(J):
    inverses, determinants = np.empty_like(J), np.empty(len(J))
    for n in range(len(J)):
        determinants[n] = det = J[n, 0, 0] * J[n, 1, 1] - J[n, 0, 1] * J[n, 1, 0]
        inverses[n, 0, 0], inverses[n, 0, 1] = J[n, 1, 1] / det, -J[n, 0, 1] / det
        inverses[n, 1, 0], inverses[n, 1, 1] = -J[n, 1, 0] / det, J[n, 0, 0] / det
    return inverses, determinants


@compiled
def affine_points(points, matrix, shift):
    out = np.empty_like(points)
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        for i in range(3):
            out[n, i] = matrix[i, 0] * x + matrix[i, 1] * y + matrix[i, 2] * z + shift[i]
    return out


@compiled
def rotate_covariance(R, S):
    out, RS = np.empty_like(S), np.empty((3, 3))
    for n in range(len(R)):
        multiply(R[n], S[n], RS)
        multiply(RS, R[n].T, out[n])
    return out


@compiled
def neo_hookean_stress(F, mu, lam):
    out, B = np.empty_like(F), np.empty((3, 3))
    for n in range(len(F)):
        f, J = F[n], 0.0
        for j in range(3):
            J += f[0, j] * (f[1, j - 2] * f[2, j - 1] - f[1, j - 1] * f[2, j - 2])
        multiply(f, f.T, B)
        pressure = lam * np.log(abs(J)) - mu
        for i in range(3):
            for j in range(3):
                out[n, i, j] = (mu * B[i, j] + pressure * (i == j)) / J
    return out


@compiled
def green_strain_energy(F):
    out, C = np.empty(len(F)), np.empty_like(F[0])
    for n in range(len(F)):
        multiply(F[n].T, F[n], C)
        squares = 0.0
        for i in range(3):
            for j in range(3):
                squares += (0.5 * (C[i, j] - (i == j))) ** 2
        out[n] = squares + 0.125 * (C[0, 0] + C[1, 1] + C[2, 2] - 3) ** 2
    return out


@compiled
def quaternion_to_matrix(q):
    out = np.empty((len(q), 3, 3))
    for n in range(len(q)):
        w, x, y, z = q[n, 0], q[n, 1], q[n, 2], q[n, 3]
        s, R = 2 / (w * w + x * x + y * y + z * z), out[n]
        R[0, 0], R[0, 1], R[0, 2] = 1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)
        R[1, 0], R[1, 1], R[1, 2] = s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)
        R[2, 0], R[2, 1], R[2, 2] = s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)
    return out


@compiled
def chain_poses(A, B, C):
    out, AB = np.empty_like(A), np.empty_like(A[0])
    for n in range(len(A)):
        multiply(A[n], B[n], AB)
        multiply(AB, C[n], out[n])
    return out


@compiled
def mahalanobis(S, d):
    out, a, x = np.zeros(len(S)), np.empty_like(S[0]), np.empty((d.shape[1], 1))
    for n in range(len(S)):
        copy(S[n], a)
        for i in range(len(x)):
            x[i, 0] = d[n, i]
        solve_in_place(a, x)
        for i in range(len(x)):
            out[n] += d[n, i] * x[i, 0]
    return out


@compiled
def kalman_update(P, H, R):
    out, HP, S, gain = np.empty_like(P), np.empty_like(H), np.empty_like(R), np.empty_like(H)
    for n in range(len(P)):
        multiply(H, P[n], HP)
        multiply(HP, H.T, S)
        add_scaled(S, 1, R, S)
        copy(HP, gain)
        solve_in_place(S, gain)
        multiply(gain.T, HP, out[n])
        add_scaled(P[n], -1, out[n], out[n])
    return out


@compiled
def sample_gaussian(S, z):
    out, L = np.zeros_like(z), np.empty_like(S[0])
    for n in range(len(S)):
        for i in range(len(L)):
            for j in range(i + 1):
                rest = S[n, i, j]
                for k in range(j):
                    rest -= L[i, k] * L[j, k]
                L[i, j] = np.sqrt(rest) if i == j else rest / L[j, j]
                out[n, i] += L[i, j] * z[n, j]
    return out


@compiled
def kalman_predict(P, Q, dt):
    F = np.eye(9) + dt * np.eye(9, k=3) + dt**2 / 2 * np.eye(9, k=6)
    out, FP = np.empty_like(P), np.empty_like(F)
    for n in range(len(P)):
        multiply(F, P[n], FP)
        multiply(FP, F.T, out[n])
        add_scaled(out[n], 1, Q, out[n])
    return out


@compiled
def element_stiffness(B, D):
    out, DB = np.empty((len(B), B.shape[2], B.shape[2])), np.empty_like(B[0])
    for n in range(len(B)):
        multiply(D, B[n], DB)
        multiply(B[n].T, DB, out[n])
    return out


@compiled
def riccati_step(P, A, B, Q, R):
    out, S, closed, AP = np.empty_like(P), np.empty_like(R), np.empty_like(Q), np.empty_like(Q)
    BP, K = np.empty((len(R), len(Q))), np.empty((len(R), len(Q)))
    for n in range(len(P)):
        multiply(B[n].T, P[n], BP)
        multiply(BP, B[n], S)
        add_scaled(S, 1, R, S)
        multiply(BP, A[n], K)
        solve_in_place(S, K)
        multiply(B[n], K, closed)
        add_scaled(A[n], -1, closed, closed)
        multiply(A[n].T, P[n], AP)
        multiply(AP, closed, out[n])
        add_scaled(out[n], 1, Q, out[n])
    return out


@compiled
def least_squares(A, b):
    size = A.shape[2]
    out, normal = np.empty((len(A), size, 1)), np.empty((size, size))
    for n in range(len(A)):
        multiply(A[n].T, A[n], normal)
        multiply(A[n].T, b[n], out[n])
        solve_in_place(normal, out[n])
    return out


@compiled
def solve_systems(A, b):
    out, a = b.copy(), np.empty_like(A[0])
    for n in range(len(A)):
        copy(A[n], a)
        solve_in_place(a, out[n])
    return out
