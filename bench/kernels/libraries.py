"""Turns a case into calls of libxsmm, BLASFEO, OpenBLAS and MKL, through the adapters in native/."""

import ctypes
import mmap
import os
import sys
from pathlib import Path

import click

from bench.kernels.cases import Expression, Product, Transposed
from bench.kernels.operands import Operands
from bench.timing import Call, Contender, load_native
from bench.toolchain import PEERS, Flags, ToolError


class ProductJob(ctypes.Structure):
    """`Product` in native/library.h."""

    _fields_ = (
        *((name, ctypes.c_int) for name in ("is_double", "transpose_a", "transpose_b", "accumulate")),
        *((name, ctypes.c_int) for name in ("m", "k", "n", "lda", "ldb")),
        *((name, ctypes.c_void_p) for name in "abc"),
    )


class TransposeJob(ctypes.Structure):
    """`Transpose` in native/library.h."""

    _fields_ = (
        *((name, ctypes.c_int) for name in ("is_double", "rows", "columns")),
        *((name, ctypes.c_void_p) for name in "ac"),
    )


def _adapters() -> dict[str, tuple[str, Flags, Flags]]:
    """Source, compiler flags and linker flags. PyPI's MKL installs under the environment's prefix."""
    folder = Path(sys.prefix, "lib")
    mkl_flags = ("-DMKL", f"-I{sys.prefix}/include")
    mkl = (str(max(folder.glob("libmkl_rt.so*"), default="-lmkl_rt")), f"-Wl,-rpath,{folder}")
    blasfeo = (f"-L{PEERS}/lib", "-lblasfeo", f"-Wl,-rpath,{PEERS}/lib")
    return {
        "libxsmm": ("xsmm.c", (), ("-lxsmm", "-lxsmmnoblas")),
        "BLASFEO": ("blasfeo.c", (f"-I{PEERS}/include",), blasfeo),
        "OpenBLAS": ("blas.c", (), ("-lopenblas",)),
        "MKL": ("blas.c", mkl_flags, mkl),
        "MKL JIT": ("mkl_jit.c", mkl_flags, mkl),
    }


def load_libraries() -> dict[str, ctypes.CDLL]:
    """Those that are installed, each on one thread and free to choose its best kernels for this CPU."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_THREADING_LAYER="SEQUENTIAL")
    for override in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(override, None)
    libraries = {}
    for name, adapter in _adapters().items():
        try:
            library = libraries[name] = load_native(*adapter)
        except ToolError as error:
            click.echo(f"warning: measuring without {name}: {error.message}", err=True)
            continue
        library.bind_product.restype = library.bind_transpose.restype = ctypes.c_bool
        library.version.restype = ctypes.c_char_p
    return libraries


class _UnsupportedError(Exception):
    """The library has no way to compute the expression."""


class _Planner:
    """Walks an expression and gathers one library's calls, with temporaries allocated beforehand."""

    def __init__(self, library: ctypes.CDLL, operands: Operands) -> None:
        self.library = library
        self.operands = operands
        self.shape = operands.case.shape
        self.is_double = operands.case.element == "double"
        self.calls: list[Call] = []
        self.keep_alive: list[object] = []

    def compute(self, expression: Expression, destination: int, accumulate: bool = False) -> None:
        match expression:
            case Transposed(operand):
                job = TransposeJob(self.is_double, *self.shape(operand), self._address(operand), destination)
                bound = self._bind("bind_transpose", job)
            case Product():
                # A library that cannot fold a transposed left operand gets it transposed first.
                bound = any(
                    self._product(expression, destination, accumulate, fold) for fold in (True, False)
                )
        if not bound:
            raise _UnsupportedError

    def _product(self, product: Product, destination: int, accumulate: bool, fold_left: bool) -> bool:
        left, right = product.left, product.right
        a = left.operand if isinstance(left, Transposed) and fold_left else left
        b = right.operand if isinstance(right, Transposed) else right
        sizes = (*self.shape(left), self.shape(right)[1], self.shape(a)[0], self.shape(b)[0])
        addresses = (self._address(a), self._address(b), destination)
        job = ProductJob(self.is_double, a is not left, b is not right, accumulate, *sizes, *addresses)
        return self._bind("bind_product", job)

    def _address(self, expression: Expression) -> int:
        if isinstance(expression, str):
            return self.operands.address(expression)
        rows, columns = self.shape(expression)
        temporary = mmap.mmap(-1, rows * columns * self.operands.dtype.itemsize, flags=mmap.MAP_PRIVATE)
        self.keep_alive.append(temporary)
        address = ctypes.addressof(ctypes.c_char.from_buffer(temporary))
        self.compute(expression, address)
        return address

    def _bind(self, function: str, job: ctypes.Structure) -> bool:
        call = Call()
        if not getattr(self.library, function)(ctypes.byref(job), ctypes.byref(call)):
            return False
        self.calls.append(call)
        self.keep_alive.append(job)
        return True


def library_contender(library: ctypes.CDLL, operands: Operands) -> Contender | None:
    operation = operands.case.operation
    planner = _Planner(library, operands)
    try:
        planner.compute(operation.expression, operands.address("c"), operation.accumulates)
    except _UnsupportedError:
        return None
    return Contender(planner.calls, planner.keep_alive)
