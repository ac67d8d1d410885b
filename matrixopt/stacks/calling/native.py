"""From IR to built-in functions. LLVM compiles in a worker, and this process only links the object."""

import ctypes
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any

from matrixopt.job import Job
from matrixopt.stacks.emit.entry import SUPPORT, define_entry
from matrixopt.stacks.emit.kernel import Kernel, define_kernel
from matrixopt.worker import run_pooled

PASSES = "matrix-tuned,default<O2>"
_KEPT_MODULES = 512
_METH_FASTCALL = 0x80
_NUMPY_API = {"PyArray_Type": 2, "PyArray_NewCopy": 85, "PyArray_New": 93}  # places in its table of pointers
_PYTHON_API = "PyEval_SaveThread PyEval_RestoreThread PyLong_FromSsize_t PyTuple_Pack Py_IncRef Py_DecRef"


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_new_built_in = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


def kernels_ir(kernels: Sequence[Kernel]) -> str:
    definitions: dict[str, str] = {}
    for kernel in kernels:
        define_kernel(kernel, definitions)
    return "".join(f"{each}\n\n" for each in definitions.values())


def entries(kernels: Sequence[Kernel], ir: str) -> list[Callable[..., Any]]:
    """One for each kernel, whose `kernels_ir` is given."""
    definitions: dict[str, str] = {}
    names = tuple(define_entry(each, definitions) for each in kernels)
    return _load("\n".join([SUPPORT, ir, *definitions.values()]), names) if kernels else []


@lru_cache(_KEPT_MODULES)
def _load(ir: str, names: tuple[str, ...]) -> list[Callable[..., Any]]:
    # LLVM is slow to import, so that is done while the worker compiles.
    threading.Thread(target=import_module, args=["matrixopt.llvm.loading"]).start()
    job = Job(source=ir.encode(), name="<matrixopt.jit>", passes=PASSES, mcpu="native", filetype="obj")
    image = run_pooled(job).output
    from matrixopt.llvm.loading import load_object

    library = load_object(image, _imports(), names)
    methods = [_MethodDefinition(name.encode(), library[name], _METH_FASTCALL, None) for name in names]
    # A built-in holds its `self`, which here keeps its definition and its code alive.
    return [_new_built_in(ctypes.addressof(each), (each, library), None) for each in methods]


def _imports() -> dict[str, int]:
    table = _capsule_pointer(import_module("numpy._core._multiarray_umath")._ARRAY_API, None)
    addresses = {name: table[place] for name, place in _NUMPY_API.items()}
    for name in _PYTHON_API.split():
        addresses[name] = ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value
    return addresses
