"""The command's exit status, messages and files, on bad input above all. test/command/ checks its IR."""

import os
import pty
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from matrixopt.cli.flags import OPTIONS
from matrixopt.llvm.module import LLVM_PASSES

ROOT = Path(__file__).parent.parent
GOOD = """\
define <4 x i32> @flip(<4 x i32> %a) {
  %fine = call <4 x i32> @llvm.matrix.transpose(<4 x i32> %a, i32 1, i32 4)
  %t = call <4 x i32> @llvm.matrix.transpose(<4 x i32> %fine, i32 2, i32 2)
  ret <4 x i32> %t
}
"""
DEBUG_FLAG = '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"Debug Info Version", i32 3}\n'
ASSEMBLY = 'define void @f() {\n  call void asm "bogus", ""()\n  ret void\n}\n'


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.ll").write_text(GOOD)


def run(*arguments, **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **settings}
    return subprocess.run([sys.executable, "-m", "matrixopt", *arguments], timeout=60, **settings)


def output(*arguments, **settings):
    done = run(*arguments, **settings)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def refusal(*arguments, status=1, **settings):
    """The message, having checked that nothing was lost or left behind."""
    Path("out").write_text("old")
    before = sorted(os.listdir())
    done = run("-o", "out", *arguments, **settings)
    assert done.returncode == status
    assert b"Traceback" not in done.stderr and b"internal error" not in done.stderr
    assert Path("out").read_text() == "old" and sorted(os.listdir()) == before
    return done.stderr.decode()


BAD_MODULES = {
    "syntax": (GOOD.replace("ret", "rot"), "in.ll:4:3: error: expected instruction opcode"),
    "first line": ("oops", "in.ll:1:1: error: expected top-level entity\noops\n^"),
    "shape": (GOOD.replace("i32 2,", "i32 3,"), "in.ll:3:3: error: in function @flip: Result of a matrix"),
    "order": (GOOD.replace("%a, i32 1", "%t, i32 1") + DEBUG_FLAG, "in.ll:2:3: error: in function @flip: In"),
    "scalable": (GOOD.replace("<4", "<vscale x 4"), "in.ll:2:3: error: in function @flip: a matrix cannot"),
    "nul": (GOOD + ";\0\n" + GOOD, "in.ll:6:2: error: a NUL byte"),
    "c": ("#include <stdio.h>\nint main(void) {}\n", "this looks like C or C++"),
    "newer": ('novelty\n!0 = !{!"clang version 99.0.0"}\n', "from clang 99, which is newer"),
    "triple": ('target triple = "pdp11-dec"\n' + GOOD, "unknown architecture in the target triple 'pdp11"),
    "intrinsic": (
        "declare void @llvm.matrix.invert()\ndefine void @f() {\ncall void @llvm.matrix.invert()\nret void }",
        "in function @f: @llvm.matrix.invert is not a matrix intrinsic",
    ),
}


@pytest.mark.parametrize(("text", "message"), BAD_MODULES.values(), ids=BAD_MODULES)
def test_bad_module(text, message):
    Path("in.ll").write_text(text)
    assert message in refusal("in.ll")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-mcpu=pentium9", 1, "unknown CPU 'pentium9'"),
        ("-mtriple=aarch64 -mcpu=haswell", 1, "unknown CPU 'haswell' for 'aarch64'"),
        ("-mtriple=wasm32 -mcpu=native", 1, "cannot run 'wasm32'"),
        ("-mattr=avx2", 1, "'+avx2' or '-avx2'"),
        ("-mattr=+warp", 1, "unknown feature '+warp'"),
        ("-data-layout=zz", 1, "'zz' is not a data layout: unknown specifier 'z'"),
        ('-data-layout=e"@g=global', 1, "is not a data layout"),
        ("-mtriple=pdp11", 1, "unknown architecture"),
        ("-mtriple=x86_64 -mcpu=i386 -filetype=obj", 1, "64-bit code requested"),
        ("-mtriple=nvptx64 -filetype=obj", 1, "cannot generate code for 'nvptx64'"),
        ("-passes=verify -filetype=obj", 1, "add a pass that lowers it"),
        ("-passes=instcombin", 1, "unknown pass 'instcombin'; did you mean 'instcombine'?"),
        ("-pass-remarks=(", 1, "not a regular expression"),
        ("-o missing/out", 1, "cannot write 'missing/out': No such file"),
        ("-o /dev/full", 1, "No space left"),
        ("-pases=verify", 2, "unknown option '-pases'; did you mean '-passes'?"),
        ("-output", 2, "unknown option '-output'"),
        ("-fuse-matrix-tile-size=-1", 2, "-fuse-matrix-tile-size"),
        ("-O4", 2, "'-O'"),
        ("-S -filetype=obj", 2, "-S asks for text"),
        ("-mcpu", 2, "needs a value"),
    ],
)
def test_bad_option(arguments, status, message):
    assert message in refusal("in.ll", *arguments.split(), status=status)


def test_missing_input():
    assert "cannot read 'absent.ll': No such file" in refusal("absent.ll")


def test_abort_in_the_code_generator():
    Path("in.ll").write_text(ASSEMBLY)
    assert refusal("in.ll", "-filetype=obj").startswith("matrixopt: error: LLVM gave up while generating")


def test_bitcode_round_trip_and_truncation():
    output("in.ll", "-passes=verify", "-o", "in.bc")
    assert output("in.bc").splitlines()[1:] == output("in.ll").splitlines()[1:]
    Path("in.bc").write_bytes(Path("in.bc").read_bytes()[:200])
    assert "cut short" in refusal("in.bc")


def test_write_that_fails_part_way():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    assert "cannot write 'out'" in refusal("in.ll", preexec_fn=limit_file_size, env=environment)


@pytest.mark.parametrize(
    "variant",
    [GOOD.replace("\n", "\r\n").encode(), GOOD.encode("utf-8-sig"), b"; caf\xe9\n" + GOOD.encode()],
    ids=["crlf", "bom", "latin-1"],
)
def test_encodings_give_the_clean_result(variant):
    assert output(input=variant) == output(input=GOOD.encode())


def test_raw_bytes_in_a_string_are_kept():
    assert b'c"\\E9\\C3\\A9"' in output(input=b'@s = constant [3 x i8] c"\xe9\xc3\xa9"')


def test_file_name_stays_text():
    name = 'a"\n@g = global i8 0 ;é.ll'
    Path(name).write_text(GOOD)
    lowered = output(name)
    assert b"\n@g" not in lowered and b'source_filename = "a\\22\\0A@g' in lowered


def test_output_may_be_the_input_a_link_or_a_device():
    expected = output("in.ll")
    assert output("in.ll", "-o", "/dev/null") == output("in.ll", "-disable-output") == b""
    os.chmod("in.ll", 0o640)
    os.symlink("in.ll", "link.ll")
    output("in.ll", "-o", "link.ll")
    assert Path("in.ll").read_bytes() == expected
    assert Path("link.ll").is_symlink() and os.stat("in.ll").st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("arguments", "start"),
    [("-o x.bc", b"BC"), ("-o x.o", b"\x7fELF"), ("-S -o x.bc", b"; Module"), ("-filetype=bc -o x.s", b"BC")],
)
def test_filetype(arguments, start):
    output("in.ll", "-mtriple=riscv64-linux-gnu", *arguments.split())
    assert Path(arguments.split()[-1]).read_bytes().startswith(start)


def test_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = run("in.ll", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def closing(*descriptors):
    return lambda: [os.close(each) for each in descriptors]


@pytest.mark.parametrize("closed", [(2,), (0, 2), (0, 1, 2)], ids=str)
def test_closed_standard_streams(closed):
    output("in.ll", "-pass-remarks=matrix", "-o", "out.ll", preexec_fn=closing(*closed))
    assert Path("out.ll").read_bytes() == output("in.ll")
    assert run("absent.ll", preexec_fn=closing(*closed)).returncode == 1
    assert run("-O4", preexec_fn=closing(*closed)).returncode == 2


def test_closed_input_or_output_is_an_error():
    assert "cannot read '-'" in refusal(preexec_fn=closing(0))
    assert "cannot write standard output" in refusal("in.ll", "-o", "-", preexec_fn=closing(1))


def test_full_standard_error():
    with open("/dev/full", "wb") as full:
        assert run("in.ll", "-pass-remarks=matrix", stderr=full, check=True).stdout == output("in.ll")


def test_no_binary_on_a_terminal():
    ours, terminal = pty.openpty()
    assert "terminal" in refusal("in.ll", "-filetype=obj", "-o", "-", stdout=terminal)
    assert "terminal" in refusal("in.ll", "-filetype=bc", "-o", os.ttyname(terminal))
    os.close(ours)
    os.close(terminal)


def test_every_llvm_pass_runs():
    assert b"ModuleID" in run("in.ll", "-passes=" + ",".join(LLVM_PASSES), check=True).stdout


def test_help_and_manual_name_every_option():
    shown, manual = output("-help").decode(), (ROOT / "docs/command.md").read_text()
    for option in OPTIONS:
        assert option.opts[0] in manual
        assert not option.group or f"\n  {option.opts[0]}" in shown
    assert b"(LLVM 22." in output("--version")


def test_manual_examples():
    os.symlink(ROOT / "examples", "examples")
    for line in (ROOT / "docs/command.md").read_text().split("```")[1].splitlines()[1:]:
        output(*line.partition("#")[0].split()[1:])
    assert "@multiply" in Path("out.ll").read_text() and b"multiply" in Path("out.o").read_bytes()
