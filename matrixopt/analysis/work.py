"""Which functions the passes need to read, judged cheaply from their text."""

import re

from matrixopt.ir.module import Definition, Module
from matrixopt.ir.safeguards import has_packed_vectors
from matrixopt.syntax import NAME

# A run-time subscript, a store of ten lanes or more, or a vector far wider than any register.
_WIDE_VECTOR = re.compile(rf"element <\d+ x .*, i\d+ %{NAME}(?:\n|, !)|store <\d\d+ x |<\d{{4,}} x ")
_VECTOR = re.compile(r"<\d+ x ")
_ARITHMETIC = re.compile(r" f(?:add|sub|mul) |@llvm\.fmuladd")


def has_matrix_code(text: str) -> bool:
    """Whether the passes may have work in this module, or LLVM's own might spoil it."""
    return any(map(may_hold_matrices, Module(text).definitions)) or has_packed_vectors(text)


def calls_matrix_intrinsic(definition: Definition) -> bool:
    return "@llvm.matrix." in definition.body


def may_hold_matrices(definition: Definition) -> bool:
    """A matrix that meets no intrinsic is just a vector, so this errs on the side of yes."""
    if calls_matrix_intrinsic(definition):
        return True
    if not _VECTOR.search(definition.body):
        return False
    return bool(_WIDE_VECTOR.search(definition.body)) or _mishandles_small_matrices(definition)


def may_hold_work(definition: Definition) -> bool:
    return may_hold_matrices(definition) or may_loop_over_elements(definition)


def may_loop_over_elements(definition: Definition) -> bool:
    """Where LLVM has narrowed every subscript to a scalar access, only clang's promise of its range is left.

    LLVM drops that promise if it can prove it, so a loop that divides is taken for a solve too.
    """
    body = definition.body
    return " phi " in body and (
        " fdiv " in body or ("@llvm.assume" in body and bool(_ARITHMETIC.search(body)))
    )


def _mishandles_small_matrices(definition: Definition) -> bool:
    """Left to LLVM, they would escape ThreadSanitizer, misalign a coroutine or lose denormals to NEON."""
    attributes = definition.attributes
    is_arm = re.match(r"arm(?!64)|thumb", definition.module.triple)
    return "sanitize_thread" in attributes or "presplitcoroutine" in attributes or bool(is_arm)
