"""Linking an object file into this process. No IR is read here, so none of LLVM's aborts can be reached."""

import threading
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import count

import llvmlite.binding as llvm

from matrixopt.errors import MatrixOptError

_lock = threading.Lock()
_numbers = count()


@cache
def _linker() -> llvm.LLJIT:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.create_lljit_compiler()


def load_object(image: bytes, imports: Mapping[str, int], exports: Iterable[str]) -> Mapping[str, int]:
    """The address of each export. The code lives as long as this result.

    Symbols that `imports` has no address for are looked for in the process.
    """
    builder = llvm.JITLibraryBuilder().add_object_img(image).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    with _lock:
        try:
            library: Mapping[str, int] = builder.link(_linker(), f"matrixopt.{next(_numbers)}")
        except RuntimeError as error:
            raise MatrixOptError(f"cannot load the compiled code: {error}") from None
    return library
