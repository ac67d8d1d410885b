"""matrixopt-cc on real commands and builds, each held against the plain compiler."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent / "launcher" / "project"
LAUNCHER = str(Path(sys.executable).with_name("matrixopt-cc"))
NEW, OLD = "clang-22", "clang-19"
MATRIX = ("-O2", "-fenable-matrix")
SOURCES = ("main.c", "product.c", "covariance.cpp")


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


pytestmark = needs(NEW, "readelf")
both_clangs = pytest.mark.parametrize("clang", [NEW, pytest.param(OLD, marks=needs(OLD))])


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Work in a copy of the project, and see that no temporary file is left."""
    shutil.copytree(PROJECT, tmp_path / "project")
    (tmp_path / "temporary").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    yield
    assert not os.listdir(tmp_path / "temporary")


def run(*words, status=0, **settings):
    done = subprocess.run(words, capture_output=True, text=True, **settings)
    assert done.returncode == status, done.stderr
    return done


def launch(*words, **settings):
    return run(LAUNCHER, *words, **settings)


def code_size(path):
    sections = re.findall(r"\] \.text\S* +\w+ +\w+ \w+ (\w+)", run("readelf", "-SW", path).stdout)
    return sum(int(size, 16) for size in sections)


def fake_compiler(script):
    Path("compiler").write_text(f"#!/bin/sh\n{script}\n")
    Path("compiler").chmod(0o755)
    return "./compiler"


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    """The program as clang alone builds it."""
    program = tmp_path_factory.mktemp("plain") / "filter"
    run(NEW, *MATRIX, *SOURCES, "-lstdc++", "-o", program, cwd=PROJECT)
    return program


def assert_right_and_small(plain, program, *libraries):
    assert run(program).stdout == run(plain).stdout != ""
    assert sum(map(code_size, [program, *libraries])) < code_size(plain) / 2


@needs("make")
@both_clangs
def test_make(clang, plain):
    make = ("make", "-j3", f"CC={LAUNCHER} {clang}", f"CXX={LAUNCHER} {clang.replace('-', '++-')}")
    assert run(*make).stderr == ""
    assert_right_and_small(plain, "./filter")
    assert Path("product.d").read_text() == "product.o: product.c filter.h\n"
    assert re.search(r"product\.c +10 ", run("readelf", "--debug-dump=decodedline", "product.o").stdout)


@needs("cmake", "make")
@both_clangs
def test_cmake(clang, plain):
    launchers = (f"-DCMAKE_{language}_COMPILER_LAUNCHER={LAUNCHER}" for language in ("C", "CXX"))
    compilers = {"CC": clang, "CXX": clang.replace("-", "++-")}
    run("cmake", "-B", "out", "-DCMAKE_BUILD_TYPE=Release", *launchers, env=os.environ | compilers)
    assert run("cmake", "--build", "out", "-j2").stderr == ""
    assert_right_and_small(plain, "out/filter", "out/libproduct.so")


@pytest.mark.parametrize(
    "words",
    [
        (NEW, "-O0"),
        (NEW, "-Os", "-save-temps"),
        pytest.param((NEW, "-flto", "-fuse-ld=lld-22"), marks=needs("ld.lld-22")),
        pytest.param((NEW, "-flto=thin", "-fuse-ld=lld-22"), marks=needs("ld.lld-22")),
        pytest.param((OLD, "-O0", "-fno-pic", "-no-pie"), marks=needs(OLD)),
    ],
    ids=" ".join,
)
def test_compile_and_link(words, plain):
    assert launch(words[0], *MATRIX, *words[1:], *SOURCES, "-lstdc++").stderr == ""
    assert_right_and_small(plain, "./a.out")


@needs(OLD, "ld.lld-22")
def test_old_clang_links_our_objects_with_its_bitcode(plain):
    done = launch(OLD, *MATRIX, "-flto", "-fuse-ld=lld-22", *SOURCES, "-lstdc++")
    assert re.findall(r"(\S+): left out of link-time", done.stderr) == ["product.c", "covariance.cpp"]
    assert_right_and_small(plain, "./a.out")


@both_clangs
def test_unused_sections_are_collected(clang, plain):
    sections = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
    launch(clang, *MATRIX, "-g", *sections, *SOURCES, "-lstdc++")
    assert_right_and_small(plain, "./a.out")
    assert "unused_" in run("readelf", "-sW", plain).stdout
    assert "unused_" not in run("readelf", "-sW", "a.out").stdout


def test_matrix_flag_for_the_front_end_alone_is_lowered_too():
    launch(NEW, *MATRIX, "-c", "product.c", "-o", "driver.o")
    launch(NEW, "-O2", "-Xclang", "-fenable-matrix", "-c", "product.c")
    assert code_size("product.o") == code_size("driver.o") > 0


def test_code_is_that_of_the_plain_pipeline():
    ir = run(NEW, "-O2", "-Xclang", "-fenable-matrix", "-S", "-emit-llvm", "product.c", "-o", "-").stdout
    lowered = run(sys.executable, "-m", "matrixopt", input=ir).stdout
    expected = run(NEW, "-O2", "-x", "ir", "-S", "-", "-o", "-", input=lowered).stdout
    actual = launch(NEW, *MATRIX, "-S", "product.c", "-o", "-").stdout
    opcodes = re.compile(r"^\t([a-z]\w+)", re.MULTILINE)
    assert sorted(opcodes.findall(actual)) == sorted(opcodes.findall(expected)) != []


@both_clangs
def test_file_without_matrix_code_gets_the_plain_object(clang):
    run(clang, *MATRIX, "-c", "main.c", "-o", "plain.o")
    launch(clang, *MATRIX, "-c", "main.c")
    assert Path("main.o").read_bytes() == Path("plain.o").read_bytes()


@pytest.mark.parametrize(
    "words", [("-c", "product.c", "-fsyntax-only"), ("-E", "product.c"), ("-c", "main.c")]
)
def test_no_llvm_is_loaded_without_matrix_work(words):
    done = launch(NEW, *MATRIX, *words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "matrixopt.cc" in done.stderr
    assert not re.search("llvmlite|click", done.stderr)


def test_other_commands_become_the_compiler():
    compiler = fake_compiler('echo "$PPID" "$@"; exit 7')
    assert launch(compiler, "-c", "a b.c", status=7).stdout == f"{os.getpid()} -c a b.c\n"
    assert launch(compiler, "-fenable-matrix", status=7).stdout == f"{os.getpid()} -fenable-matrix\n"


def test_response_file_and_odd_names():
    name = 'é $x "q" \\.c'
    Path(name).write_text(Path("product.c").read_text() + "const char *text = TEXT;\n")
    Path("flags").write_text("-O2 -fenable-matrix -S -emit-llvm")
    launch(NEW, "@flags", '-DTEXT="$a \\"b\\""', name, "-o", f"{name}.ll")
    ir = Path(f"{name}.ll").read_text()
    assert 'c"$a \\22b\\22\\00"' in ir
    assert "llvm.matrix" not in ir
    assert len(ir) < len(run(NEW, "@flags", "product.c", "-o", "-").stdout) / 2


@both_clangs
def test_native_cpu_compiles_quietly(clang):
    assert launch(clang, *MATRIX, "-march=native", "-c", "product.c").stderr == ""


@both_clangs
def test_standard_streams(clang):
    source = Path("product.c").read_text()
    assert "\nproduct:" in launch(clang, *MATRIX, "-S", "-xc", "-", "-o", "-", input=source).stdout


def test_row_major_layout():
    Path("rows.c").write_text("""
        typedef int m23 __attribute__((matrix_type(2, 3)));
        typedef int m32 __attribute__((matrix_type(3, 2)));
        int a[] = {1, 2, 3, 4, 5, 6}, b[] = {7, 8, 9, 10, 11, 12};
        int main(void) { return (*(m23 *)a * *(m32 *)b)[0][1]; }
    """)
    launch(NEW, *MATRIX, "-fmatrix-memory-layout=row-major", "rows.c")
    run("./a.out", status=1 * 8 + 2 * 10 + 3 * 12)


def test_matrix_flags_behind_mllvm():
    words = (NEW, *MATRIX, "-S", "-emit-llvm", "product.c", "-o", "-")
    assert not re.search("fmuladd|contract", launch(*words).stdout)
    assert re.search("fmuladd|contract", launch(*words, "-mllvm", "-matrix-allow-contract").stdout)


@both_clangs
def test_remarks(clang):
    words = (clang, *MATRIX, "-c", "covariance.cpp")
    shown = launch(*words, "-Rpass=matrix", "-fsave-optimization-record").stderr
    assert "covariance.cpp:19:" in shown
    records = Path("covariance.opt.yaml").read_text()
    assert {"lower-matrix-intrinsics", "inline"} <= set(re.findall(r"^Pass: +(\S+)", records, re.MULTILINE))
    assert "add restrict" in launch(*words, "-Rpass-missed=matrix").stderr
    assert launch(*words, "-Rpass=matrix", "-Rno-pass").stderr == ""


@pytest.mark.parametrize(
    "flags",
    [
        ("-fprofile-generate",),
        ("-fprofile-instr-generate", "-fcoverage-mapping"),
        ("--coverage",),
        ("--coverage", "-fsanitize=thread"),
        ("-fsanitize=address",),
        ("-finstrument-functions",),
    ],
    ids=" ".join,
)
def test_instrumentation_is_applied_once(flags):
    def traces(ir):
        names = r"@(?:__prof[cd]_|__llvm_gcov_|__cov|[at]san\.module_|__cyg_profile)[\w.]*"
        return set(re.findall(names, ir)), len(re.findall(r"call .*@__(?:cyg_|[at]san_init)", ir))

    words = (NEW, *MATRIX, *flags, "-S", "-emit-llvm", "product.c", "-o", "-")
    assert traces(launch(*words).stdout) == traces(run(*words).stdout) != (set(), 0)


def test_sanitizer_sees_the_lowered_accesses():
    Path("copy.c").write_text("""void copy(float *from, float *to, long stride) {
        __builtin_matrix_column_major_store(__builtin_matrix_column_major_load(from, 4, 4, stride), to, 9);
    }""")
    ir = launch(NEW, *MATRIX, "-fsanitize=address", "-S", "-emit-llvm", "copy.c", "-o", "-").stdout
    assert re.search("call void @__asan_report_load", ir)
    assert re.search("call void @__asan_report_store", ir)


@needs(OLD)
@pytest.mark.parametrize(
    "flag, named, trace",
    [
        ("-fsanitize=address", "-fsanitize=address", "__asan_report"),
        ("-emit-llvm", "-emit-llvm", "fmul"),
        ("-masm=intel", "-x86-asm-syntax=intel", "intel_syntax"),
    ],
)
def test_old_clang_keeps_a_flag_that_we_cannot_honour(flag, named, trace):
    source = Path("product.c").read_text().replace("filter.h", "small.h")
    Path("small.h").write_text(Path("filter.h").read_text().replace("13", "3"))
    target = "--target=x86_64-linux-gnu"
    done = launch(OLD, *MATRIX, target, flag, "-S", "-xc", "-", "-o", "-", input=source)
    assert f"{named} needs clang's back end" in done.stderr
    assert trace in done.stdout


def test_compilation_database_is_written():
    assert "(-MJ)" in launch(NEW, *MATRIX, "-c", "main.c", "-MJ", "entry.json").stderr
    assert '"file": "main.c"' in Path("entry.json").read_text()


@both_clangs
def test_diagnostics_and_status(clang):
    Path("warns.c").write_text(Path("product.c").read_text() + "int f(void) {}\n")
    Path("fails.c").write_text("int f(void) { return missing; }\n")
    words = (clang, *MATRIX, "-Wnonsense", "-lm", "-c", "fails.c", "warns.c")
    expected = run(*words, status=1).stderr
    os.rename("warns.o", "fails.o")
    assert launch(*words, status=1).stderr == expected
    assert sorted(Path().glob("*.o")) == [Path("warns.o")]


def test_failures_of_the_driver_and_the_linker():
    for words in ("-fnonsense", "product.c"), ("absent.c",):
        assert launch(NEW, *MATRIX, *words, status=1).stderr == run(NEW, *MATRIX, *words, status=1).stderr
    assert "undefined reference" in launch(NEW, *MATRIX, "main.c", status=1).stderr
    Path("fails.c").write_text("nonsense\n")
    assert "undefined reference" not in launch(NEW, *MATRIX, "fails.c", "main.c", status=1).stderr


def test_colours_on_a_terminal():
    Path("warns.c").write_text("int f(void) {}\n")
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([LAUNCHER, NEW, *MATRIX, "-c", "warns.c"], stderr=terminal, env=environment, check=True)
    assert b"\x1b[" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def clang_of_the_future(front_end):
    return fake_compiler(f"""
        case $1 in
        -cc1) for last; do :; done; {front_end};;
        *) echo 'clang version 99.0.0
 "./compiler" "-cc1" "-emit-obj" "-mllvm" "-enable-matrix" "-o" "k.o" "-x" "c" "k.c"' >&2;;
        esac""")


def test_ir_that_is_too_new():
    compiler = clang_of_the_future("echo 'declare novel void @llvm.matrix.x()' > \"$last\"")
    message = launch(compiler, "-fenable-matrix", status=1).stderr
    assert "clang 99 may write IR that is too new" in message
    assert "Traceback" not in message


def test_termination_leaves_no_files():
    compiler = clang_of_the_future('touch "$last" started; exec sleep 60')
    with subprocess.Popen([LAUNCHER, compiler, "-fenable-matrix"]) as launcher:
        while not Path("started").exists() and launcher.poll() is None:
            time.sleep(0.01)
        launcher.terminate()
    assert launcher.returncode == 128 + signal.SIGTERM


def test_usage():
    assert "COMPILER" in launch("--help").stdout
    assert "must be the compiler" in launch("-c", "main.c", status=2).stderr
    for words in (), MATRIX:
        assert "'no-such-clang': No such file" in launch("no-such-clang", *words, status=127).stderr
