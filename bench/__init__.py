"""Measures matrixopt against clang, opt and the matrix libraries. Start at `python -m bench --help`."""
