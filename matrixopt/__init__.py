"""Lowers LLVM's matrix intrinsics. The launcher imports this on every call, so it loads next to nothing."""

from __future__ import annotations

from matrixopt.errors import MatrixOptError, suggestion

TYPE_CHECKING = False  # as in `typing`, which is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol, TypeVar, Unpack

    from matrixopt.options import OptionKeywords
    from matrixopt.stacks.function import Jitted

    Result = TypeVar("Result")

    class LlvmliteModule(Protocol):
        """An `llvmlite.ir.Module` or an `llvmlite.binding.ModuleRef`, whose `str` is its IR."""

        @property
        def data_layout(self) -> str: ...


__all__ = ["MatrixOptError", "jit", "optimize"]
__version__ = "0.1.0"


def optimize(
    ir: str | bytes | LlvmliteModule,
    *,
    passes: str | None = None,
    mtriple: str | None = None,
    data_layout: str | None = None,
    mcpu: str | None = None,
    mattr: str | None = None,
    opt_level: int | None = None,
    pass_remarks: str | None = None,
    pass_remarks_missed: str | None = None,
    print_after_all: bool = False,
    time_passes: bool = False,
    **flags: Unpack[OptionKeywords],
) -> str:
    """Lower the matrix intrinsics in text, bitcode or an llvmlite module, and return the new IR as text.

    Each keyword is the command's option of that name, and `opt_level` is its -O. Warnings, remarks and
    dumps go to `sys.stderr`. Bad input and bad options raise `MatrixOptError`.
    """
    from matrixopt.job import Job
    from matrixopt.options import OptionKeywords, Options
    from matrixopt.worker import run_pooled

    known = OptionKeywords.__annotations__
    if unknown := sorted(flags.keys() - known.keys()):
        names = [*known, *optimize.__annotations__]
        raise MatrixOptError(f"unknown option '{unknown[0]}'{suggestion(unknown[0], names)}")
    job = Job(
        source=_as_bytes(ir),
        passes=passes,
        options=Options(**flags),
        opt_level=opt_level,
        mtriple=mtriple,
        data_layout=data_layout,
        mcpu=mcpu,
        mattr=mattr,
        pass_remarks=pass_remarks,
        pass_remarks_missed=pass_remarks_missed,
        print_after_all=print_after_all,
        time_passes=time_passes,
    )
    return run_pooled(job).output.decode()


def jit(function: Callable[..., Result]) -> Jitted[Result]:
    """Compile a NumPy function on stacks of small matrices, for each kind of arguments that it is given.

    The result has the function's shapes, dtypes and values, to rounding. What cannot be compiled raises
    `MatrixOptError`, with the operation and its line.
    """
    from matrixopt.stacks.function import Jitted

    return Jitted(function)


def _as_bytes(ir: object) -> bytes:
    if isinstance(ir, bytes | bytearray | memoryview):
        return bytes(ir)
    if isinstance(ir, str) or hasattr(ir, "data_layout"):
        try:
            return str(ir).encode(errors="surrogateescape")
        except UnicodeEncodeError as error:
            raise MatrixOptError(f"the IR is not valid Unicode: {error}") from None
    raise MatrixOptError(f"the IR must be text, bitcode or an llvmlite module, not {type(ir).__name__}")
