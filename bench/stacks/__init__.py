"""`matrixopt.jit` on stacks of small matrices, against NumPy, JAX and Numba."""
