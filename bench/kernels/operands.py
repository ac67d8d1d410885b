"""The memory that all of a case's contenders work on, and what it must hold afterwards."""

import mmap
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.kernels.cases import Case, Expression, Product, Transposed

Array = NDArray[Any]

DTYPES = {"float": "f4", "double": "f8", "half": "f2", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8"}
CACHE_LINE = 64
STRIDE_GAP = 3
MOST_ORDERED_STEPS = 256


def _evaluate(expression: Expression, operands: dict[str, Array], is_exact: bool) -> Array:
    """The reference: every element is summed in order of k, in the element type, with no BLAS or FMA.

    That is too slow for the largest products, which NumPy sums in its own order unless `is_exact`.
    """
    match expression:
        case Transposed(operand):
            return _evaluate(operand, operands, is_exact).swapaxes(1, 2)
        case Product(left, right):
            x, y = _evaluate(left, operands, is_exact), _evaluate(right, operands, is_exact)
            if x.shape[2] > MOST_ORDERED_STEPS and not is_exact:
                return x @ y
            total: Array = x[:, :, :1] * y[:, :1, :]
            for k in range(1, x.shape[2]):
                total = total + x[:, :, k : k + 1] * y[:, k : k + 1, :]
            return total
    return operands[expression]


class Operands:
    """a, b and c in one block of random values, each on a cache line, with a spare line after it."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.dtype = np.dtype(DTYPES[case.element])
        self.stride = max(case.shape(name)[0] for name in "abc") + STRIDE_GAP
        self.offsets: dict[str, int] = {}
        size = 0
        for name in "abc":
            self.offsets[name] = size
            length, columns, stride = self._extent(name)
            size += (-(-length * columns * stride * self.dtype.itemsize // CACHE_LINE) + 1) * CACHE_LINE
        self.memory = np.frombuffer(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE), self.dtype)
        self.initial = self._random_values()
        self.reset()
        self._expected = self._result(self.initial)

    def _extent(self, name: str) -> tuple[int, int, int]:
        rows, columns = self.case.shape(name)
        length = 1 if (self.case.form, name) == ("shared", "a") else self.case.length
        return length, columns, self.stride if self.case.form == "strided" else rows

    def _random_values(self) -> Array:
        """Floats are positive, so that nothing cancels and a relative tolerance is a tight one."""
        generator = np.random.default_rng(zlib.crc32(self.case.name.encode()))
        if self.dtype.kind == "f":
            return generator.uniform(0.25, 1, len(self.memory)).astype(self.dtype)
        return np.frombuffer(generator.bytes(self.memory.nbytes), self.dtype)

    def _view(self, memory: Array, name: str) -> Array:
        """Indexed by position in the array, row and column."""
        extent = self._extent(name)
        start = self.offsets[name] // self.dtype.itemsize
        stored = memory[start : start + np.prod(extent)].reshape(extent)
        return stored.swapaxes(1, 2)[:, : self.case.shape(name)[0], :]

    def _result(self, memory: Array) -> Array:
        operation = self.case.operation
        factors = {name: self._view(memory, name) for name in "ab"}
        value = _evaluate(operation.expression, factors, is_exact=self.case.mode == "exact")
        return self._view(memory, "c") + value if operation.accumulates else value

    def address(self, name: str) -> int:
        return int(self.memory.ctypes.data) + self.offsets[name]

    @property
    def last_argument(self) -> int:
        return self.stride if self.case.form == "strided" else self.case.length

    @property
    def arguments(self) -> tuple[int, ...]:
        return (*map(self.address, "abc"), self.last_argument)

    def reset(self) -> None:
        self.memory[:] = self.initial

    def is_right(self, memory: Array) -> bool:
        """Whether this is the block after one call: the result in c, and every other byte as it was."""
        result = self._view(memory, "c")
        untouched = self.initial.copy()
        self._view(untouched, "c")[:] = result
        if untouched.tobytes() != memory.tobytes():
            return False
        if self.dtype.kind != "f" or self.case.mode == "exact":
            return np.array_equal(result, self._expected)
        roundings = self.case.dimensions[1] + 2
        tolerance = 2 * roundings * float(np.finfo(self.dtype).eps)
        return np.allclose(result, self._expected, rtol=tolerance, atol=0)
