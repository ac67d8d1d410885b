"""From a user's bytes to a verified module, or to an error that names the cause and the place."""

import re
from contextlib import suppress

import llvmlite.binding as llvm

from matrixopt.errors import MatrixOptError
from matrixopt.llvm.blame import blame, refuse_scalable_matrices
from matrixopt.llvm.machine import captured_warnings, default_layout, normalize_triple
from matrixopt.llvm.module import VERSION, Module, parse
from matrixopt.syntax import escape

_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_DEBUG_VERSION = '!"Debug Info Version", i32 3'
_TRIPLE = re.compile(r'\n[ \t]*target\s+triple\s*=\s*"([^"]*)"')
_LAYOUT = re.compile(r'\btarget\s+datalayout\s*=\s*"[^"\n]*"')
_SYNTAX_ERROR = re.compile(r"<string>:(\d+):(\d+): error: (.*)", re.DOTALL)
_C_SOURCE = re.compile(r"^\s*(#\s*(include|define|if)|typedef |/[/*]|\w[\w *]+\(.*\)\s*[{;])", re.MULTILINE)
# clang 19's -march=native turns off a feature that LLVM has since dropped, and would warn of at length.
_RETIRED_FEATURE = re.compile(r'(\nattributes .*"target-features"="[^"]*),-avx10\.1-256')
_PRODUCER = re.compile(r'!"[^"\n]*clang version (\d+)')


def is_bitcode(source: bytes) -> bool:
    return source.startswith(_BITCODE_MAGIC)


def read_module(
    source: bytes, name: str, triple: str | None, fallback_triple: str, layout: str | None
) -> Module:
    """`triple` and `layout` override the module's own, and `fallback_triple` serves if it has none."""
    text = _disassemble(source, name) if is_bitcode(source) else _decode(source, name)
    text = _RETIRED_FEATURE.sub(r"\1", text)
    own = _TRIPLE.search("\n" + text)
    triple = normalize_triple(triple) if triple else (own and own[1]) or fallback_triple
    if layout:
        _check_layout(layout)
        text = _LAYOUT.sub(lambda directive: re.sub(".", " ", directive[0]), text)  # errors keep their places
    inferred = default_layout(triple)
    # The parser infers no layout, yet needs one for default alignments. The file's own directives win.
    header = f'source_filename = "{escape(name)}" target datalayout = "{escape(layout or inferred)}"\n'
    handle = _parse_text(header + text, name, triple)
    printed = str(handle)
    refuse_scalable_matrices(printed, text, name)
    complaint = _complaint(handle)
    if complaint:
        _require_valid_code(printed, complaint, "" if is_bitcode(source) else text, name)
    shown_name = "".join(each if each.isprintable() else "?" for each in name)
    if complaint or (_DEBUG_VERSION not in printed and "= distinct !DI" in printed):
        return Module(parse(printed, upgrades_debug_info=True), shown_name)  # LLVM drops it, and warns
    return Module(handle, shown_name, printed)


def _check_layout(layout: str) -> None:
    try:
        parse(f'target datalayout = "{escape(layout)}"')
    except RuntimeError as error:
        reason = str(error).partition("error: ")[2].partition("\n")[0]
        raise MatrixOptError(f"'{layout}' is not a data layout: {reason}") from None


def _disassemble(bitcode: bytes, name: str) -> str:
    try:
        return str(parse(bitcode))
    except (RuntimeError, UnicodeDecodeError) as error:
        reason = str(error).removeprefix("LLVM bitcode parsing error").strip()
        raise MatrixOptError(
            f"the bitcode in '{name}' is cut short, corrupt or newer than LLVM {VERSION}: {reason}"
        ) from None


def _decode(source: bytes, name: str) -> str:
    """A byte that is not UTF-8 becomes its escape: the same in a string, and harmless in a comment."""
    text = source.decode("utf-8-sig", errors="surrogateescape")
    if (nul := text.find("\0")) >= 0:  # llvmlite would take it for the end
        line, column = text.count("\n", 0, nul) + 1, nul - text.rfind("\n", 0, nul)
        raise MatrixOptError(f"{name}:{line}:{column}: a NUL byte: the input must be UTF-8 text or bitcode")
    return text if text.isascii() else re.sub("[\udc80-\udcff]", lambda byte: escape(byte[0]), text)


def _parse_text(text: str, name: str, triple: str) -> llvm.ModuleRef:
    """The first line of `text` is ours."""
    try:
        handle = parse(text)
    except RuntimeError as error:
        if not (found := _SYNTAX_ERROR.search(str(error))):
            raise MatrixOptError(f"cannot read '{name}': {error}") from None
        place = f"{name}:{int(found[1]) - 1}:{found[2]}"
        raise MatrixOptError(f"{place}: {found[3].rstrip()}{_advice(text, found[3])}") from None
    if triple:
        handle.triple = triple
    return handle


def _advice(text: str, complaint: str) -> str:
    if (producer := _PRODUCER.search(text)) and int(producer[1]) > llvm.llvm_version_info[0]:
        return f"\nnote: this IR is from clang {producer[1]}, which is newer than our LLVM {VERSION}"
    if _C_SOURCE.search(complaint.partition("\n")[2]) and not re.search("^define ", text, re.MULTILINE):
        return "\nnote: this looks like C or C++; make IR with: clang -Xclang -fenable-matrix -S -emit-llvm"
    return ""


def _complaint(handle: llvm.ModuleRef) -> str:
    try:
        handle.verify()
    except RuntimeError as error:
        return str(error)
    return ""


def _require_valid_code(printed: str, complaint: str, source: str, name: str) -> None:
    """Pass if only debug info is at fault. The parser strips that of an unknown version, unverified."""
    with suppress(RuntimeError), captured_warnings():  # not every invalid module can be read back
        outdated = printed.replace(_DEBUG_VERSION, _DEBUG_VERSION[:-1] + "0")
        stripped = parse(outdated, upgrades_debug_info=True)
        complaint, printed = _complaint(stripped), str(stripped)
    if complaint:
        raise blame(complaint, printed, source, name)
