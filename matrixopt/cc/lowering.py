"""Our part of a compilation: clang's flags as a job, and the back end's work for a clang older than LLVM."""

import re
from dataclasses import replace
from typing import Any

from matrixopt.cc.driver import Command
from matrixopt.cc.messages import PROGRAM, warn
from matrixopt.errors import MatrixOptError
from matrixopt.job import Job, Result
from matrixopt.llvm.module import VERSION
from matrixopt.options import OptionKeywords, Options
from matrixopt.report.remarks import PASS_NAME
from matrixopt.syntax import NAME
from matrixopt.worker import run_forked

LLVM_MAJOR = int(VERSION.partition(".")[0])

_MATRIX_FLAGS = "|".join(name.replace("_", "-") for name in OptionKeywords.__annotations__)
_OUR_FLAGS = rf"--?(?:{_MATRIX_FLAGS}|pass-remarks|pass-remarks-missed)(?:=.*)?"
# Most flags reach a back end as attributes in the IR. These do not, and llvmlite has no switch for them.
_NEEDS_CLANGS_BACK_END = "|".join(
    (
        r"-emit-llvm|-ffat-lto-objects|-fembed-bitcode.*|-fwhole-program-vtables",
        r"-fsanitize=(?:.*,)?(?:[\w-]*address|[\w-]*memory|thread|dataflow|k?cfi|local-bounds|memtag"
        r"|numerical|realtime|type).*",
        r"-fsanitize-coverage.*|-fexperimental-sanitize-metadata.*|-fmemory-profile(?:=.*)?",
        r"-split-dwarf-file .*|--compress-debug-sections=z.*|-gstrict-dwarf",
        r"-stack-usage-file .*|-fstack-size-section|-fbasic-block-.*|-fsplit-machine-functions",
        r"-femulated-tls|-enable-tlsdesc|-mtls-size=.*|-mcmodel=tiny|-mlarge-data-threshold=[1-9].*",
        r"-fno-use-init-array|-fno-zero-initialized-in-bss|-mrelax-relocations=no|--crel|-falign-loops=.*",
        rf"-mllvm (?!--?enable-matrix|{_OUR_FLAGS}|\d).*",
        r"-triple (?!(?:x86_64|aarch64)-.*linux).*",
    )
)
_NAME = f"@(?P<name>{NAME})".encode()
_UNPLACED = rb'(?!.*(?: comdat\b| section "| #\d+$))'  # a variable's attributes name its section
# Each match ends where `comdat` may stand.
_FUNCTION = re.compile(rb"^%sdefine (?!available_ext)[^@\n]*%s\(.*\) [\w ]*#\d+" % (_UNPLACED, _NAME), re.M)
_VARIABLE = re.compile(
    rb"^%s%s = (?!extern|private|common|appending|available_ext)[\w() ]*\b(?:global|constant) .*"
    % (_UNPLACED, _NAME),
    re.M,
)


def to_bitcode(command: Command, ir: bytes, source: str, version: int) -> Result:
    return _run(replace(_job(command, ir), filetype="bc"), source, version)


def obstacle_to_machine_code(command: Command) -> str:
    """The first flag that `to_machine_code` could not honour, if any."""
    if command.find("-emit-llvm-bc") and not command.find("-flto.*"):
        return "-emit-llvm"
    return next(iter(command.find(_NEEDS_CLANGS_BACK_END)), "")


def to_machine_code(command: Command, ir: bytes, source: str, version: int) -> Result:
    if command.find("-flto.*"):
        warn(f"{source}: left out of link-time optimisation, as clang {version} cannot read our bitcode")
    if command.find("-ffunction-sections"):
        ir = _in_own_sections(ir, _FUNCTION, b" comdat")
    if command.find("-fdata-sections"):
        ir = _in_own_sections(ir, _VARIABLE, b", comdat")
    # LLVM's pipeline vectorises from O2 on. Size levels are attributes of the functions.
    vectorises = command.find("-vectorize-loops") and command.find("-vectorize-slp")
    level = (3 if command.find("-O(?:3|fast)") else 2) if vectorises else 1
    is_optimised = command.last("-O(.*)", "0") != "0"
    job = replace(
        _job(command, ir),
        passes=f"matrix-tuned,default<O{level}>" if is_optimised else None,
        opt_level=None if is_optimised else 0,
        filetype="asm" if command.find("-S") else "obj",
        relocation_model=command.last("-mrelocation-model (.*)", "pic"),
        code_model=command.last("-mcmodel=(.*)", "default"),
    )
    return _run(job, source, version)


def _in_own_sections(ir: bytes, definition: re.Pattern[bytes], marker: bytes) -> bytes:
    """llvmlite has no -ffunction-sections, but LLVM gives every member of a comdat a section of its own."""
    comdats = (b"$%s = comdat nodeduplicate\n" % found["name"] for found in definition.finditer(ir))
    return b"".join([definition.sub(rb"\g<0>" + marker, ir), *comdats])


def _job(command: Command, ir: bytes) -> Job:
    given = _llvm_flags(command)
    saved_passes = command.last("-opt-record-passes (.*)")
    return Job(
        source=ir,
        options=Options(**{name: given[name] for name in OptionKeywords.__annotations__ if name in given}),
        pass_remarks=_remark_pattern(command, "pass") or given.get("pass_remarks"),
        pass_remarks_missed=_remark_pattern(command, "pass-missed") or given.get("pass_remarks_missed"),
        saves_remarks=bool(command.find("-opt-record-file .*") and re.search(saved_passes, PASS_NAME)),
    )


def _llvm_flags(command: Command) -> dict[str, Any]:
    """Those behind -mllvm that our command has too. clang has already refused bad values."""
    words: list[str] = []
    follows_ours = False
    for word in command.find("-mllvm (.*)"):
        follows_ours = bool(re.fullmatch(_OUR_FLAGS, word)) if word.startswith("-") else follows_ours
        if follows_ours:
            words.append(word)
    if not words:
        return {}
    from matrixopt import cli

    parameters = cli.command.make_context(PROGRAM, words).params
    return {name: value for name, value in parameters.items() if value is not None}


def _remark_pattern(command: Command, kind: str) -> str | None:
    last = command.last(f"-R(?:no-)?(?:{kind}(?:=.*)?|everything)", "-Rno-")
    return None if last.startswith("-Rno-") else last.partition("=")[2] or ".*"


def _run(job: Job, source: str, version: int) -> Result:
    try:
        return run_forked(replace(job, name=f"<IR of {source}>"))
    except MatrixOptError as error:
        if version <= LLVM_MAJOR:
            raise
        raise MatrixOptError(
            f"{error}\nnote: clang {version} may write IR that is too new for our LLVM {VERSION}; "
            f"use clang {LLVM_MAJOR}"
        ) from None
