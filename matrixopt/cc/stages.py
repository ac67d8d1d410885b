"""One `clang -cc1` command, run in stages with our passes between them.

    front end -> first optimisation, intrinsics intact -> matrixopt -> second optimisation and back end

Each stage gets the user's flags, except for those whose effect belongs to another. Only the front end knows
the source's places and pragmas, so if a later stage says anything, the plain command runs and speaks for it.
"""

import json
import os
import re
import signal
from contextlib import ExitStack, suppress
from subprocess import TimeoutExpired

from matrixopt.cc.command import Command, Outcome, Process, patience
from matrixopt.cc.messages import first_error, left_to_clang
from matrixopt.cc.scan import MENTION
from matrixopt.errors import MatrixOptError

_ACTION = r"-emit-obj|-S|-emit-llvm|-emit-llvm-bc"
_CLANGS_LOWERING = r"-mllvm --?enable-matrix(?:=.*)?"
_FRONT_END_ONLY = (
    r"-(?:dependency|header-include|serialize-diagnostic|diagnostic-log|mlink-bitcode)-file .*|-x .*|-v|-H"
    r"|-dependency-dot .*|-ftime-trace.*|-verify.*|-fembed-offload-object=.*|-[DU] .*|-header-include-f.*"
)
# These count the source's branches, so they run before anything is inlined.
_PROFILERS = (
    r"-fprofile-(?:instrument|sample-use|arcs).*|-coverage-(?:notes|data)-file.*|-ftest-coverage"
    r"|-fcoverage-(?:mapping|mcdc)|-fpseudo-probe-for-profiling|-fmemory-profile-use=.*|-fpass-plugin=.*"
)
# These must see the loads and stores that we make. The front end needs them too, to mark functions.
_SANITIZERS = r"-fsanitize.*|-fexperimental-sanitize-metadata.*|-fmemory-profile(?:=.*)?"
_BACK_END_ONLY = (
    r"-o .*|-ffat-lto-objects|-fembed-bitcode.*|-fthin-link-bitcode=.*|-funified-lto|-emit-llvm-uselists"
)
_NOT_PREPROCESSED = r"-x (?:ir|pcm|ast|precompiled-header) .*|-fmodules|-fmodule-file=.*|-fprebuilt-module.*"

# A remark of clang's own lowering, with the source line and the caret under it.
_CLANGS_REMARK = (
    rb"(?m)^.*remark: .*Lowered with (?:.*\n)*?.*lower-matrix-intrinsics\].*\n(?:[ \x1b].*\n){0,2}"
)


def lowers_matrices(command: Command) -> bool:
    is_on = command.last(_CLANGS_LOWERING).endswith(("-enable-matrix", "=true", "=1"))
    # `-Xclang -fenable-matrix` leaves the intrinsics in, which suits IR but would crash the back end.
    is_on |= bool(command.find("-fenable-matrix") and command.find("-emit-obj|-S"))
    is_excused = command.find("-disable-llvm-(?:passes|optzns)|-fthinlto-index=.*")
    return is_on and bool(command.find(_ACTION)) and not is_excused


class Compilation:
    def __init__(self, command: Command, version: int, directory: str, stdin: bytes) -> None:
        """`version` is clang's major, `directory` takes scratch files, and `stdin` may be the source."""
        self._command, self._version, self._stdin = command, version, stdin
        self._scratch, self._overlay = f"{directory}/stage.ll", f"{directory}/overlay.json"
        self._record_file = command.last("-opt-record-file (.*)")
        self._records = b""  # each stage writes the file anew
        self._running = ExitStack()

    def run(self, is_mentioned: bool) -> Outcome | None:
        """None if the source has no matrix code."""
        source = self._command.source
        if os.path.exists(source) and not os.path.isfile(source) and not source.startswith("/dev/"):
            return self._leave_to_clang("a named pipe can be read only once")
        if not is_mentioned and not self._may_mention_matrices():
            return None
        try:
            with self._running:
                return self._compile()
        except MatrixOptError as error:
            return self._leave_to_clang(str(error).partition("\n")[0])

    def _may_mention_matrices(self) -> bool:
        if self._command.find(_NOT_PREPROCESSED):
            return True
        preprocessor = self._command.without(_ACTION, _BACK_END_ONLY).plus("-E", "-P", "-o", "-")
        return bool(MENTION.search(preprocessor.run(self._stdin).stdout))

    def _front_end(self) -> Command:
        command = self._to_scratch(self._command).plus("-disable-llvm-passes")
        if command.find("-ftime-trace") and not command.find("-ftime-trace=.*"):  # clang 16 names it after -o
            return command.plus(f"-ftime-trace={os.path.splitext(self._command.last('-o (.*)'))[0]}.json")
        return command

    def _first_optimisation(self, on_ir: Command) -> Command:
        """This inlines, promotes and unrolls, and so decides the code that our passes see."""
        # The last flag stops a pass that records the call graph's profile, which a module may have only once.
        # A loop that LLVM fails to vectorise here may yet be batched. If it is not, the last stage warns.
        return self._to_scratch(on_ir.without(_SANITIZERS)).plus("-Wno-pass-failed").plus("-no-integrated-as")

    def _back_end(self, on_ir: Command) -> Command:
        return on_ir.without(_PROFILERS, "-disable-llvm-verifier")

    def _to_scratch(self, command: Command) -> Command:
        return command.replaced(_ACTION, "-emit-llvm").without(_BACK_END_ONLY).plus("-o", self._scratch)

    def _on_ir(self) -> Command:
        """The command for IR on standard input. No warning is off or fatal: a pragma may overrule that."""
        command = self._command.without(_FRONT_END_ONLY, _CLANGS_LOWERING, r"-W(?:no-|error).*")
        if not command.find("-mlink-builtin-bitcode-postopt"):
            command = command.without("-mlink-builtin-bitcode .*")
        warnings = (f"-W{name}" for name in self._command.find("-Werror=(.*)"))
        return command.plus(*warnings, "-Wno-unknown-warning-option", *self._input_named_as_source())

    def _input_named_as_source(self) -> list[str]:
        """A module takes its input's name, which AddressSanitizer and -fstack-usage then print."""
        source = self._command.source
        is_nameable = os.path.isfile(source) and source.isprintable()
        if not is_nameable or self._command.find("-working-directory.*"):
            return ["-x", "ir", "-"]
        file = {"type": "file", "name": os.path.abspath(source), "external-contents": "/dev/stdin"}
        file_system = {"version": 0, "use-external-names": False, "roots": [file]}
        with open(self._overlay, "w", errors="surrogateescape") as overlay:
            json.dump(file_system, overlay, ensure_ascii=False)
        return ["-ivfsoverlay", self._overlay, "-x", "ir", source]

    def _compile(self) -> Outcome | None:
        """clang takes as long to load as to compile a small file, so each stage starts one stage early."""
        front_end, on_ir = self._start(self._front_end()), self._on_ir()
        optimiser = self._start(self._first_optimisation(on_ir))
        from matrixopt.analysis.work import has_matrix_code  # while clang works
        from matrixopt.cc.lowering import lower
        from matrixopt.cc.subscripts import narrow_large_subscripts
        from matrixopt.ir import safeguards

        parsed = front_end.finish(self._stdin)
        if parsed.status:
            return parsed
        if not has_matrix_code(ir := self._read_scratch()):
            return None
        if self._record_file and self._command.last("-opt-record-format (.*)", "yaml") != "yaml":
            raise MatrixOptError("we write optimisation records only as YAML")

        if has_packed_vectors := safeguards.has_packed_vectors(ir):
            on_ir = on_ir.plus("-mllvm", "-disable-vector-combine")
            optimiser = self._start(self._first_optimisation(on_ir))
        prepared = narrow_large_subscripts(safeguards.hide_products(ir))
        optimised = self._checked(optimiser.finish(os.fsencode(prepared)), "its own IR")

        back_end = self._start(self._back_end(on_ir))
        lowered = lower(safeguards.restore_products(self._read_scratch()), self._command, self._version)
        self._records += os.fsencode(lowered.records)
        final = os.fsencode(safeguards.freeze_packed_loads(lowered.ir) if has_packed_vectors else lowered.ir)
        compiled = self._checked(back_end.finish(final), "our IR")

        said = parsed.stderr + optimised.stderr + compiled.stderr
        if said != parsed.stderr:
            with suppress(TimeoutExpired):
                plain = self._command.run(self._stdin, patience())
                if plain.status > 0:
                    return plain
                if plain.status == 0:  # or else clang's own lowering has crashed, which is no verdict
                    said = re.sub(_CLANGS_REMARK, b"", plain.stderr)
            self._back_end(on_ir).run(final)  # the plain command has overwritten our files
        if self._record_file:
            with open(self._record_file, "wb") as file:
                file.write(self._records)
        return Outcome(0, parsed.stdout + compiled.stdout, said + os.fsencode(lowered.messages))

    def _start(self, stage: Command) -> Process:
        return self._running.enter_context(stage.started())

    def _checked(self, outcome: Outcome, input_name: str) -> Outcome:
        if outcome.status < 0:
            raise MatrixOptError(f"it crashed on {input_name}: {signal.strsignal(-outcome.status)}")
        if outcome.status:
            raise MatrixOptError(f"it failed on {input_name}: {first_error(outcome.stderr)}")
        with suppress(FileNotFoundError), open(self._record_file, "rb") as file:
            self._records += file.read()
        return outcome

    def _read_scratch(self) -> str:
        """Empty if another action, such as `-Xclang -ast-dump`, has taken the place of ours."""
        with suppress(FileNotFoundError), open(self._scratch, "rb") as file:
            os.unlink(self._scratch)
            return os.fsdecode(file.read())
        return ""

    def _leave_to_clang(self, cause: str) -> Outcome:
        plain = self._command.run(self._stdin)
        return plain._replace(stderr=plain.stderr + left_to_clang(self._command.source, cause))
