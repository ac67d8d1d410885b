"""Runs the driver's commands, and puts our lowering in the middle of each that would lower matrices.

    clang -cc1: source to optimised IR, intrinsics intact -> matrixopt -> clang -cc1: optimise, emit

Both halves get the user's flags, except for those whose effect must come about exactly once.
"""

import os
import re
import shlex
import signal
import sys
import tempfile
from pathlib import Path
from subprocess import CalledProcessError

from matrixopt.cc.driver import Command, ask_driver
from matrixopt.cc.messages import PROGRAM, warn
from matrixopt.errors import MatrixOptError
from matrixopt.files import write_output

_ACTION = r"-emit-obj|-S|-emit-llvm|-emit-llvm-bc"
_CLANGS_LOWERING = r"-mllvm --?enable-matrix(?:=.*)?"
_ABOUT_THE_SOURCE = r"-dependency-file .*|-serialize-diagnostic-file .*|-ftime-trace=.*|-v"
# These count the source's branches, so they run before anything is inlined.
_PROFILERS = (
    r"-fprofile-(?:instrument|sample-use).*|-coverage-(?:notes|data)-file=.*|-fcoverage-(?:mapping|mcdc)"
    r"|-fpseudo-probe-for-profiling|-fmemory-profile-use=.*|-fpass-plugin=.*"
)
# These must see the loads and stores that we make. The front end needs them too, to mark functions.
_SANITIZERS = r"-fsanitize.*|-fexperimental-sanitize-metadata.*|-fmemory-profile(?:=.*)?"
_EMBEDDING = r"-ffat-lto-objects|-fembed-bitcode.*"
_ALREADY_WARNED = ("-Wno-unknown-warning-option", "-Wno-pass-failed")
# An intrinsic, a run-time subscript, or a vector far wider than any register.
_MATRIX_CODE = re.compile(rb"@llvm\.matrix\.|element <\d+ x .*, i\d+ %|<\d{3,} x ")


def build(words: list[str]) -> int | None:
    """The exit status, or None if the compiler should be left to run the command itself."""
    with tempfile.TemporaryDirectory(prefix=f"{PROGRAM}-") as directory:
        plan = ask_driver(words, directory)
        if not plan or not any(map(_lowers_matrices, plan.commands)):
            return None
        if any(word.startswith(("-MJ", "-gen-cdb-fragment-path")) for word in words):
            warn("only clang's driver can write a compilation database (-MJ), so clang lowers the matrices")
            return None
        sys.stderr.write(plan.messages)
        status, missing = 0, set[str]()
        for command in plan.commands:  # like the driver, go on with whatever needs no missing file
            if "-v" in words:
                print("", shlex.join(command.words), file=sys.stderr)
            failure = (
                status if missing.intersection(command.words) else _run(command, plan.version, directory)
            )
            if failure:
                missing.update({command.output} - {"-", os.devnull})
                status = status or failure
        return status


def _lowers_matrices(command: Command) -> bool:
    is_on = command.last(_CLANGS_LOWERING).endswith(("-enable-matrix", "=true", "=1"))
    # `-Xclang -fenable-matrix` leaves the intrinsics in, which suits IR but would crash the back end.
    is_on |= bool(command.find("-fenable-matrix") and command.find("-emit-obj|-S"))
    return is_on and bool(command.find(_ACTION)) and not command.find("-disable-llvm-(?:passes|optzns)")


def _run(command: Command, version: int, directory: str) -> int:
    try:
        if _lowers_matrices(command):
            _Compilation(command, Path(directory, "front-end.ll")).run(version)
        else:
            command.run()
        return 0
    except MatrixOptError as error:
        print(error.diagnostic(PROGRAM), file=sys.stderr)
        status = 1
    except CalledProcessError as error:
        status = _report_failure(command, error.returncode)
    if command.output != "-" and os.path.isfile(command.output) and os.access(command.output, os.W_OK):
        os.unlink(command.output)  # as the driver does, so that no build goes on with a stale object
    return status


def _report_failure(command: Command, code: int) -> int:
    """The front end has explained its own errors; the driver speaks for other tools and for crashes."""
    if code < 0 or "-cc1" not in command.words:
        cause = f"signal '{signal.strsignal(-code)}'" if code < 0 else f"exit code {code}"
        print(f"{PROGRAM}: error: {command.words[0]} failed with {cause}", file=sys.stderr)
    return max(code, 1)


class _Compilation:
    """One `clang -cc1` command, run in stages."""

    def __init__(self, command: Command, scratch: Path) -> None:
        self._command, self._scratch = command, scratch
        *options, _, _, self._source = command.words  # it ends in `-x LANGUAGE FILE`
        self._on_ir = Command((*options, *_ALREADY_WARNED, "-x", "ir", "-")).without(
            _ABOUT_THE_SOURCE, _PROFILERS
        )
        self._record_file = command.last("-opt-record-file (.*)")
        self._records: list[bytes] = []  # each stage writes the file anew

    def run(self, version: int) -> None:
        if self._record_file and self._command.last("-opt-record-format (.*)", "yaml") != "yaml":
            raise MatrixOptError("we write optimisation records as YAML: use -fsave-optimization-record=yaml")
        ir = self._optimised_ir()
        if _MATRIX_CODE.search(ir):
            self._lower(ir, version)
        elif self._command.find(f"{_SANITIZERS}|{_EMBEDDING}"):
            self._clang(self._on_ir, ir)
        else:  # it is optimised already, so this gives the plain build's code
            self._clang(self._on_ir.plus("-disable-llvm-passes"), ir)
        if self._record_file:
            write_output(self._record_file, b"".join(self._records))

    def _optimised_ir(self) -> bytes:
        if not self._command.find(_SANITIZERS):
            return self._to_ir(self._command)
        marked = self._to_ir(self._command.plus("-disable-llvm-passes"))
        return self._to_ir(self._on_ir.without(_SANITIZERS).plus(*self._command.find(_PROFILERS)), marked)

    def _to_ir(self, command: Command, stdin: bytes | None = None) -> bytes:
        command = command.without(_ACTION, "-o .*", _CLANGS_LOWERING, _EMBEDDING)
        self._clang(command.plus("-emit-llvm", "-o", str(self._scratch)), stdin)
        return self._scratch.read_bytes()

    def _lower(self, ir: bytes, version: int) -> None:
        from matrixopt.cc import lowering  # loads LLVM

        if version >= lowering.LLVM_MAJOR:
            result = lowering.to_bitcode(self._command, ir, self._source, version)
            self._records.append(result.remarks.encode())
            self._clang(self._on_ir.without(_CLANGS_LOWERING), result.output)
        elif obstacle := lowering.obstacle_to_machine_code(self._command):
            warn(
                f"{self._source}: {obstacle} needs clang's back end, and clang {version} cannot read our "
                f"IR, so clang lowers the matrices; use clang {lowering.LLVM_MAJOR}"
            )
            self._clang(self._on_ir, ir)
        else:
            result = lowering.to_machine_code(self._command, ir, self._source, version)
            self._records.append(result.remarks.encode())
            write_output(self._command.output, result.output)

    def _clang(self, command: Command, stdin: bytes | None) -> None:
        command.run(stdin)
        if os.path.isfile(self._record_file):
            self._records.append(Path(self._record_file).read_bytes())
