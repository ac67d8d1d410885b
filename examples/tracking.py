"""Track many targets at once, with one constant-velocity Kalman filter for each."""

import numpy as np

import matrixopt

TARGETS, STEPS, DT, SENSOR_NOISE = 10_000, 50, 0.1, 0.5
H = np.eye(3, 6)  # the sensor sees the position, and not the velocity
R = SENSOR_NOISE**2 * np.eye(3)


@matrixopt.jit
def step(x, P, z, dt):
    """x is (targets, 6), P is (targets, 6, 6) and z is (targets, 3)."""
    F = np.eye(6) + dt * np.eye(6, k=3)
    x, P = x @ F.T, F @ P @ F.T + 1e-4 * dt * np.eye(6)
    K = np.linalg.solve(H @ P @ H.T + R, H @ P).mT
    return x + np.matvec(K, z - x @ H.T), P - K @ H @ P


def position_error():
    """The root mean square error of the estimates, after the last step."""
    random = np.random.default_rng(0)
    position, velocity = random.normal(size=(2, TARGETS, 3))
    x, P = np.zeros((TARGETS, 6)), np.tile(np.eye(6), (TARGETS, 1, 1))
    for _ in range(STEPS):
        position = position + DT * velocity
        x, P = step(x, P, position + random.normal(0, SENSOR_NOISE, position.shape), DT)
    return np.sqrt(np.mean((x[:, :3] - position) ** 2))


if __name__ == "__main__":
    print(f"The sensor is off by {SENSOR_NOISE}, and the filter by {position_error():.2f}.")
