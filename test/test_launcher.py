"""matrixopt-cc on real commands and builds, each held against the plain compiler."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from launcher.support import (
    CLANG,
    LAUNCHER,
    MATRIX,
    PROJECT,
    SQUARE,
    every_clang,
    fake_compiler,
    launch,
    lowers,
    needs,
    project,  # noqa: F401
    run,
)

SOURCES = ("main.c", "product.c", "covariance.cpp")

pytestmark = needs(CLANG, "readelf")


def code_size(path):
    sections = re.findall(r"\] \.text\S* +\w+ +\w+ \w+ (\w+)", run("readelf", "-SW", path).stdout)
    return sum(int(size, 16) for size in sections)


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    """The program as clang alone builds it."""
    program = tmp_path_factory.mktemp("plain") / "filter"
    run(CLANG, *MATRIX, *SOURCES, "-lstdc++", "-o", program, cwd=PROJECT)
    return program


def assert_right_and_small(plain, program, *libraries):
    assert run(program).stdout == run(plain).stdout != ""
    assert sum(map(code_size, [program, *libraries])) < code_size(plain) / 2


@needs("make")
@every_clang
def test_make(clang, plain):
    make = ("make", "-j3", f"CC={LAUNCHER} {clang}", f"CXX={LAUNCHER} {clang.replace('-', '++-')}")
    assert run(*make).stderr == ""
    assert_right_and_small(plain, "./filter")
    assert Path("product.d").read_text() == "product.o: product.c filter.h\n"
    assert re.search(r"product\.c +10 ", run("readelf", "--debug-dump=decodedline", "product.o").stdout)


@needs("cmake", "make")
def test_cmake(plain):
    launchers = (f"-DCMAKE_{language}_COMPILER_LAUNCHER={LAUNCHER}" for language in ("C", "CXX"))
    compilers = {"CC": CLANG, "CXX": CLANG.replace("-", "++-")}
    run("cmake", "-B", "out", "-DCMAKE_BUILD_TYPE=Release", *launchers, env=os.environ | compilers)
    assert run("cmake", "--build", "out", "-j2").stderr == ""
    assert_right_and_small(plain, "out/filter", "out/libproduct.so")


@pytest.mark.parametrize(
    "words",
    [
        (CLANG, "-O0"),
        (CLANG, "-Os", "-save-temps"),
        pytest.param((CLANG, "-flto", "-fuse-ld=lld-22"), marks=needs("ld.lld-22")),
        pytest.param((CLANG, "-flto=thin", "-fuse-ld=lld-22"), marks=needs("ld.lld-22")),
        pytest.param(("clang-19", "-flto", "-fuse-ld=lld-22"), marks=needs("clang-19", "ld.lld-22")),
        pytest.param(("clang-16", "-O0", "-g", "-fno-pic", "-no-pie"), marks=needs("clang-16")),
    ],
    ids=" ".join,
)
def test_compile_and_link(words, plain):
    assert launch(words[0], *MATRIX, *words[1:], *SOURCES, "-lstdc++").stderr == ""
    assert_right_and_small(plain, "./a.out")


def test_unused_sections_are_collected(plain):
    sections = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
    launch(CLANG, *MATRIX, "-g", *sections, *SOURCES, "-lstdc++")
    assert_right_and_small(plain, "./a.out")
    assert "unused_" in run("readelf", "-sW", plain).stdout
    assert "unused_" not in run("readelf", "-sW", "a.out").stdout


def test_matrix_flag_for_the_front_end_alone_is_lowered_too():
    launch(CLANG, *MATRIX, "-c", "product.c", "-o", "driver.o")
    launch(CLANG, "-O2", "-Xclang", "-fenable-matrix", "-c", "product.c")
    assert code_size("product.o") == code_size("driver.o") > 0


def test_code_is_that_of_the_plain_pipeline():
    ir = run(CLANG, "-O2", "-Xclang", "-fenable-matrix", "-S", "-emit-llvm", "product.c", "-o", "-").stdout
    lowered = run(sys.executable, "-m", "matrixopt", input=ir).stdout
    expected = run(CLANG, "-O2", "-x", "ir", "-S", "-", "-o", "-", input=lowered).stdout
    actual = launch(CLANG, *MATRIX, "-S", "product.c", "-o", "-").stdout
    opcodes = re.compile(r"^\t([a-z]\w+)", re.MULTILINE)
    assert sorted(opcodes.findall(actual)) == sorted(opcodes.findall(expected)) != []


@every_clang
def test_file_without_matrix_code_gets_the_plain_object(clang):
    run(clang, *MATRIX, "-c", "main.c", "-o", "plain.o")
    launch(clang, *MATRIX, "-c", "main.c")
    assert Path("main.o").read_bytes() == Path("plain.o").read_bytes()


def test_other_commands_become_the_compiler():
    compiler = fake_compiler('echo "$PPID" "$@"; exit 7')
    assert launch(compiler, "-c", "a b.c", status=7).stdout == f"{os.getpid()} -c a b.c\n"
    assert launch(compiler, "-fenable-matrix", status=7).stdout == f"{os.getpid()} -fenable-matrix\n"


def test_response_file_and_odd_names():
    name = 'é $x "q" \\.c'
    Path(name).write_text(Path("product.c").read_text() + "const char *text = TEXT;\n")
    Path("flags").write_text("-O2 -fenable-matrix -S -emit-llvm")
    launch(CLANG, "@flags", '-DTEXT="$a \\"b\\""', name, "-o", f"{name}.ll")
    ir = Path(f"{name}.ll").read_text()
    assert 'c"$a \\22b\\22\\00"' in ir
    assert "llvm.matrix" not in ir
    assert len(ir) < len(run(CLANG, "@flags", "product.c", "-o", "-").stdout) / 2


@every_clang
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
    launch(CLANG, *MATRIX, "-fmatrix-memory-layout=row-major", "rows.c")
    run("./a.out", status=1 * 8 + 2 * 10 + 3 * 12)


def test_matrix_flags_behind_mllvm():
    words = (CLANG, *MATRIX, "-S", "-emit-llvm", "product.c", "-o", "-")
    assert not re.search("fmuladd|contract", launch(*words).stdout)
    assert re.search("fmuladd|contract", launch(*words, "-mllvm", "-matrix-allow-contract").stdout)


@every_clang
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

    words = (CLANG, *MATRIX, *flags, "-S", "-emit-llvm", "product.c", "-o", "-")
    assert traces(launch(*words).stdout) == traces(run(*words).stdout) != (set(), 0)


@every_clang
def test_profile_is_used(clang):
    Path("samples").write_text("product:1000:10\n 1: 10 g:10\n")
    Path("hot.c").write_text(SQUARE + "void g(void);\nvoid product(void) {\ng(); }\n")
    assert lowers(clang, *MATRIX, "-g", "-fprofile-sample-use=samples", "-S", "hot.c")
    assert Path("hot.s").read_text().count(".cg_profile product, g") == 1


def test_sanitizer_sees_the_lowered_accesses():
    Path("copy.c").write_text("""void copy(float *from, float *to, long stride) {
        __builtin_matrix_column_major_store(__builtin_matrix_column_major_load(from, 4, 4, stride), to, 9);
    }""")
    ir = launch(CLANG, *MATRIX, "-fsanitize=address", "-S", "-emit-llvm", "copy.c", "-o", "-").stdout
    assert re.search("call void @__asan_report_load", ir)
    assert re.search("call void @__asan_report_store", ir)


@every_clang
@pytest.mark.parametrize("target", ["x86_64-linux-gnu -march=x86-64-v4", "aarch64-linux-gnu"])
def test_each_clang_reads_our_spelling_and_debug_info_changes_no_code(clang, target):
    Path("mixed.c").write_text("""
        typedef float m __attribute__((matrix_type(7, 7)));
        typedef double big __attribute__((matrix_type(21, 21)));
        void small(m *a, m *b, int i) { m t = *a * *b; t[i][1] = 0.1f; *a = t + 1e-40f; }
        void large(big *a, big *b) { big t = *a * *b; *a = __builtin_matrix_transpose(t) * 0.1; }
    """)
    words = (clang, *MATRIX, *f"--target={target}".split(), "-S", "mixed.c")
    assert lowers(*words, "-g", "-o", "debug.s")
    launch(*words)
    opcodes = [
        sorted(re.findall(r"\n\t([a-z]\w+)", Path(name).read_text())) for name in ("debug.s", "mixed.s")
    ]
    assert opcodes[0] == opcodes[1] != []


@every_clang
@pytest.mark.parametrize("name", ["zero-sign.c", "long-double.c"])
def test_values_that_llvm_would_break(clang, name):
    assert lowers(clang, *MATRIX, PROJECT.parent / name)
    run("./a.out")


@pytest.mark.parametrize("level", ["-O1", "-O3"])
@pytest.mark.parametrize("name", ["zero-sign.c", "long-double.c"])
def test_the_command_keeps_those_values_too(level, name):
    unoptimised = ("-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-")
    ir = run(CLANG, *MATRIX, *unoptimised, PROJECT.parent / name).stdout
    run(sys.executable, "-m", "matrixopt", level, "-o", "values.o", input=ir)
    run(CLANG, "values.o")
    run("./a.out")


@needs("ld.lld-22")
def test_long_double_subscripts_survive_link_time_optimisation():
    launch(CLANG, *MATRIX, "-flto", "-fuse-ld=lld-22", PROJECT.parent / "long-double.c")
    run("./a.out")


@pytest.mark.parametrize("words", [("-fsyntax-only", "product.c"), ("-c", "main.c"), ("-c", "product.c")])
def test_neither_llvmlite_nor_click_is_loaded(words):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    said = launch(CLANG, *MATRIX, "-mllvm", "-fuse-matrix=false", *words, env=environment).stderr
    assert "matrixopt.cc" in said
    assert not re.search("llvmlite|click", said)


def test_file_that_mentions_no_matrix_gets_only_the_untouched_command():
    Path("plain.h").write_text('#include <stdio.h>\n#include "plain.h"\n')
    Path("plain.c").write_text('#include "plain.h"\n')
    words = (*MATRIX, "-I.", "-MD", "-c", "plain.c", "-o", "product.c")
    launch(fake_compiler('echo "$@" >> log'), *words)
    assert Path("log").read_text() == " ".join(words) + "\n"


@pytest.mark.parametrize(
    "text, flags, variables",
    [
        ("#include <square.h>", "-I far", {}),
        ("#include <square.h>", "-isystemfar", {}),
        ("#include <square.h>", "-Wp,-Ifar", {}),
        ("#include <square.h>", "--sysroot=root", {}),
        ("#include <square.h>", "", {"CPATH": "far"}),
        ('#  include "far/outer.h"', "", {}),
        ("#include NAME", '-DNAME="far/square.h"', {}),
        ("", "-include far/square.h", {}),
        (
            "#define WITH(name) name(4, 4)\n" + SQUARE.replace("matrix_type(4, 4)", "WITH(matrix_type)"),
            "",
            {},
        ),
        ("", "-Ifar -include square.h", {}),
        ('#include "far/../far/outer.h"', "", {}),
        ("typedef int m M; void f(m *a) { *a *= *a; }", "-DM=__attribute__((matrix_type(2,2)))", {}),
    ],
)
def test_matrices_are_found_wherever_they_are_declared(text, flags, variables):
    for folder in "far", "root/usr/include":
        Path(folder).mkdir(parents=True)
        Path(folder, "square.h").write_text(SQUARE)
    Path("far/outer.h").write_text('#include "square.h"\n')
    Path("user.c").write_text(text + "\n")
    assert lowers(CLANG, *MATRIX, *flags.split(), "-c", "user.c", env=os.environ | variables)


def test_precompiled_header():
    launch(CLANG, *MATRIX, "-xc-header", "filter.h", "-o", "filter.pch")
    Path("user.c").write_text("void f(matrix *a) { *a = *a * *a; }\n")
    assert lowers(CLANG, *MATRIX, "-include-pch", "filter.pch", "-c", "user.c")


def test_inputs_that_can_be_read_only_once():
    script = f'"$0" {CLANG} @<(echo -fenable-matrix -c -o k.o) -xc <(cat product.c) -I. "$@"'
    said = run("bash", "-c", script, LAUNCHER, "-Rpass=matrix").stderr
    assert "13x13 double" in said
    assert "\nf:" in launch(CLANG, *MATRIX, "-S", "-xc", "-", "-o", "-", input="void f(void) {}").stdout


def test_command_too_long_for_the_system():
    """One word of more than 128 KiB is too long, whatever the limit on them all."""
    Path("flags").write_text(f"'-DTEXT=\"a b\"' -DUNUSED={'x' * 200_000}")
    Path("square.c").write_text(SQUARE + "char text[] = TEXT;\n")
    assert lowers(CLANG, *MATRIX, "@flags", "-S", "square.c")
    assert '"a b"' in Path("square.s").read_text()


@pytest.mark.parametrize("flags", [("-MJ", "entry.json"), ("@flags",)])
def test_compilation_database_is_the_plain_one(flags):
    Path("flags").write_text("-MJentry.json")
    Path("square.c").write_text(SQUARE)
    words = (CLANG, *MATRIX, *flags, "-c", "square.c")
    run(*words, "-Rpass=matrix")
    os.rename("entry.json", "plain.json")
    assert lowers(*words)
    assert Path("entry.json").read_text() == Path("plain.json").read_text()
    assert json.loads(Path("entry.json").read_text().rstrip(",\n"))["file"] == "square.c"


def test_names_that_outputs_record_are_the_plain_ones():
    Path("square.c").write_text(SQUARE)
    words = (CLANG, *MATRIX, "-fstack-usage", "-frecord-command-line", "-S", "square.c")
    recorded = []
    for compiler in run, launch:
        compiler(*words)
        [line] = (each for each in Path("square.s").read_text().splitlines() if "-fenable-matrix" in each)
        recorded.append((line, Path("square.su").read_text().split()[0]))
    assert recorded[0] == recorded[1]


def test_offload_image_is_embedded_once():
    Path("device.c").write_text(f"#pragma omp declare target\n{SQUARE}#pragma omp end declare target\n")
    words = (
        CLANG,
        *MATRIX,
        "-fopenmp",
        "-fopenmp-targets=x86_64-pc-linux-gnu",
        "-S",
        "-emit-llvm",
        "device.c",
    )
    assert lowers(*words)
    assert Path("device.ll").read_text().count('section ".llvm.offloading"') == 1


@every_clang
def test_bitcode_is_linked_once(clang):
    run(clang, "-c", "-emit-llvm", "-xc", "-", "-o", "extra.bc", input="int extra(void) { return 1; }")
    assert lowers(clang, *MATRIX, "-Xclang", "-mlink-bitcode-file", "-Xclang", "extra.bc", "-S", "product.c")
    assert Path("product.s").read_text().count("\nextra:") == 1


@needs("ccache")
def test_ccache_keeps_our_object_apart_from_the_plain_one():
    Path("square.c").write_text(SQUARE.replace("4", "9"))
    words = (CLANG, *MATRIX, "-c", "square.c", "-o")
    plain = os.environ | {"CCACHE_DIR": os.path.abspath("cache")}
    ours = plain | {"CCACHE_PREFIX": LAUNCHER, "CCACHE_NAMESPACE": "matrixopt"}
    for name, environment in ("plain.o", plain), ("missed.o", ours), ("hit.o", ours):
        run("ccache", *words, name, env=environment)
    assert re.findall(r"_cache_hit\t[1-9]", run("ccache", "--print-stats", env=ours).stdout) == [
        "_cache_hit\t1"
    ]
    assert code_size("hit.o") == code_size("missed.o") < code_size("plain.o")


@needs("ld.lld-22")
def test_distributed_thin_lto():
    assert lowers(CLANG, *MATRIX, "-flto=thin", "-c", "product.c")
    run(CLANG, "-shared", "-flto=thin", "-fuse-ld=lld-22", "-Wl,--thinlto-index-only", "product.o")
    words = (CLANG, *MATRIX, "-xir", "product.o", "-fthinlto-index=product.o.thinlto.bc", "-S", "-o", "-")
    assert launch(*words).stdout == run(*words).stdout != ""


LARGE_SUBSCRIPTS = """#include <stdio.h>
typedef double m __attribute__((matrix_type(40, 40)));
__attribute__((noinline)) void accumulate(m *a, int n) {
  for (int j = 1; j < n; j++)
    for (int i = 0; i < n; i++) (*a)[i][j] += (*a)[i][j - 1] + 1;
}
int main(int count, char **words) {
  static m a;
  a[3][0] = 5;
  accumulate(&a, 39 + count);
  printf("%g %g", a[3][39], a[4][39]);
}
"""


@every_clang
def test_subscripts_of_large_matrices_are_array_accesses(clang):
    Path("large.c").write_text(LARGE_SUBSCRIPTS)
    ir = launch(clang, *MATRIX, "-g", "-S", "-emit-llvm", "large.c", "-o", "-").stdout
    assert "<1600 x double>" not in ir.partition("define")[2]
    assert re.search(r"fadd <\d x double>", ir)
    launch(clang, *MATRIX, "large.c", "-o", "large")
    assert run("./large").stdout == "44 39"
