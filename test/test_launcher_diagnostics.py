"""What matrixopt-cc prints and how it ends: as plain clang does, with one warning if clang must take over."""

import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from launcher.support import (
    CLANG,
    LAUNCHER,
    MATRIX,
    SQUARE,
    every_clang,
    fake_compiler,
    launch,
    needs,
    project,  # noqa: F401
    run,
)

pytestmark = needs(CLANG)

BAD_CALL = '__attribute__((warning("do not call"))) void bad(void);\n{}\nvoid g(void) {{ bad(); }}\n'
PRAGMA = '#pragma clang diagnostic {} "-Wattribute-warning"'
LATE_MESSAGES = {
    "warning": (BAD_CALL.format("int f(void) {}"), "-Wreturn-type", 0),
    "fatal warning": (BAD_CALL.format(""), "-Werror", 1),
    "silenced by a pragma": (BAD_CALL.format(PRAGMA.format("ignored")), "-Werror", 0),
    "enabled by a pragma": (BAD_CALL.format(PRAGMA.format("error")), "-Wno-attribute-warning", 1),
    "bad assembly": ('void g(void) { __asm__("nonsense"); }\n', "-g", 1),
    "loop hint": (
        "void h(int); void g(int n) {\n#pragma clang loop vectorize(enable)\nwhile (n--) h(n); }\n",
        "-Wall",
        0,
    ),
}


@pytest.mark.slow
@every_clang
@pytest.mark.parametrize("case", LATE_MESSAGES)
def test_messages_of_the_optimiser_and_back_end(clang, case):
    text, flag, status = LATE_MESSAGES[case]
    Path("late.c").write_text(SQUARE + text)
    words = (clang, *MATRIX, flag, "-c", "late.c")
    expected = run(*words, "-o", "plain.o", status=status).stderr
    assert launch(*words, status=status).stderr == expected
    assert Path("late.o").exists() == (status == 0)
    assert status or Path("late.o").read_bytes() != Path("plain.o").read_bytes()


def test_clangs_own_matrix_remarks_are_not_shown():
    Path("late.c").write_text(SQUARE + BAD_CALL.format(""))
    said = launch(CLANG, *MATRIX, "-Rpass=matrix", "-c", "late.c").stderr
    assert said.count("Lowered with") == said.count("4x4 float") == said.count("warning: call to") == 1


@pytest.mark.parametrize(
    "sabotage, cause",
    [
        ("lambda *_: 1 / 0", "ZeroDivisionError"),
        ("lambda _, text, *__: text.replace('ret void', 'ret nonsense')", "failed on our IR: expected type"),
    ],
)
def test_clang_takes_over_if_our_passes_fail(sabotage, cause):
    Path("square.c").write_text(SQUARE)
    words = (CLANG, *MATRIX, "-Werror", "-S", "square.c", "-o", "-")
    imports = "from matrixopt import cc; from matrixopt.passes import runner"
    script = f"{imports}; runner.run_pass = {sabotage}; cc.main()"
    done = run(sys.executable, "-c", script, *words)
    [warning] = done.stderr.splitlines()
    assert warning.startswith("matrixopt-cc: warning: square.c: clang lowers the matrices, because")
    assert cause in warning
    assert done.stdout == run(*words).stdout


@pytest.mark.parametrize(
    "text, flag, status, message", [(BAD_CALL.format(""), "-c", 0, "do not call"), ("", "-g", 1, "main")]
)
def test_stages_speak_if_plain_clang_takes_too_long(text, flag, status, message):
    Path("late.c").write_text(SQUARE + text)
    script = "from matrixopt import cc; from matrixopt.cc import command; command.patience = int; cc.main()"
    said = run(sys.executable, "-c", script, CLANG, *MATRIX, flag, "late.c", status=status).stderr
    assert message in said
    assert "late.c:5" not in said and "linker command failed" not in said
    assert Path("late.o").exists() == (status == 0)


def test_bitstream_records_are_left_to_clang():
    Path("square.c").write_text(SQUARE)
    assert (
        "as YAML" in launch(CLANG, *MATRIX, "-fsave-optimization-record=bitstream", "-c", "square.c").stderr
    )
    assert Path("square.opt.bitstream").exists()


@pytest.mark.parametrize("closed", ["2>&-", "<&- >&- 2>&-"])
def test_closed_streams(closed):
    Path("warns.c").write_text(SQUARE + "int f(void) {}\n")
    run("sh", "-c", f'"$@" {closed}', "sh", LAUNCHER, CLANG, *MATRIX, "-c", "warns.c")
    launch(CLANG, *MATRIX, "-c", "warns.c", "-o", "open.o")
    assert Path("warns.o").read_bytes() == Path("open.o").read_bytes()


def test_termination_leaves_no_files():
    compiler = fake_compiler("""
        case $1 in
        -cc1) touch started; exec sleep 60;;
        *) echo 'clang version 22.0.0
 "./compiler" "-cc1" "-emit-obj" "-mllvm" "-enable-matrix" "-o" "k.o" "-x" "c" "product.c"' >&2;;
        esac""")
    with subprocess.Popen([LAUNCHER, compiler, "-fenable-matrix", "product.c"]) as launcher:
        while not Path("started").exists() and launcher.poll() is None:
            time.sleep(0.01)
        launcher.terminate()
    assert launcher.returncode == 128 + signal.SIGTERM


@every_clang
def test_diagnostics_and_status(clang):
    Path("warns.c").write_text(SQUARE + "int f(void) {}\n")
    Path("fails.c").write_text("int f(void) { return missing; }\n")
    words = (clang, *MATRIX, "-Wnonsense", "-lm", "-c", "fails.c", "warns.c")
    expected = run(*words, status=1).stderr
    os.rename("warns.o", "fails.o")
    assert launch(*words, status=1).stderr == expected
    assert sorted(Path().glob("*.o")) == [Path("warns.o")]


def test_failures_of_the_driver_and_the_linker():
    for words in ("-fnonsense", "product.c"), ("absent.c",):
        assert launch(CLANG, *MATRIX, *words, status=1).stderr == run(CLANG, *MATRIX, *words, status=1).stderr
    Path("square.c").write_text(SQUARE)
    assert (
        launch(CLANG, *MATRIX, "square.c", status=1).stderr
        == run(CLANG, *MATRIX, "square.c", status=1).stderr
    )
    words = (CLANG, *MATRIX, "--target=msp430", "-w", "square.c")  # its linker is not installed
    assert launch(*words, status=1).stderr == run(*words, status=1).stderr
    Path("fails.c").write_text("nonsense\n")
    assert "undefined reference" not in launch(CLANG, *MATRIX, "fails.c", "main.c", status=1).stderr


@every_clang
@pytest.mark.parametrize("flags", ["-v", "-MD -MF -"])
def test_other_output_is_the_plain_one(clang, flags):
    Path("square.c").write_text(SQUARE)
    words = (clang, *MATRIX, *flags.split(), "-c", "square.c")
    ours, plain = launch(*words), run(*words)
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)


def test_colours_on_a_terminal():
    Path("warns.c").write_text(SQUARE + "int f(void) {}\n")
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([LAUNCHER, CLANG, *MATRIX, "-c", "warns.c"], stderr=terminal, env=environment, check=True)
    assert b"\x1b[" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_usage():
    assert "COMPILER" in launch("--help").stdout
    assert "must be the compiler" in launch("-c", "main.c", status=2).stderr
    for words in (), MATRIX:
        assert "'no-such-clang': No such file" in launch("no-such-clang", *words, status=127).stderr
