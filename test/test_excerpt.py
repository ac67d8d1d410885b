"""Leaving unchanged functions out of the second reading gives the very text that reading them all gives."""

import shutil
import subprocess
from pathlib import Path

import pytest

from matrixopt import optimize
from matrixopt.llvm.excerpt import Excerpt
from matrixopt.llvm.module import Module, parse
from matrixopt.options import Options
from matrixopt.passes.observer import Observer
from matrixopt.passes.runner import run_pass

CLANG = "clang-22"
needs_clang = pytest.mark.skipif(not shutil.which(CLANG), reason=f"needs {CLANG}")
MATRIX = "typedef float m __attribute__((matrix_type(4, 4)));\n"
PLAIN = "".join(
    f"void plain{n}(int x, int *y) {{ for (int k = 0; k < x; k++) y[k] += {n + 1} * x; }}\n" for n in range(3)
)
PRODUCT = "typedef float big __attribute__((matrix_type(40, 40)));\nvoid square(big *p) { *p = *p * *p; }\n"


def front_end(source, *options):
    command = [CLANG, *options, "-Xclang", "-fenable-matrix", "-S", "-emit-llvm", "-", "-o", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


@needs_clang
@pytest.mark.parametrize("options", ["-O0", "-O2", "-O0 -g", "-O2 -g", "-O1 -fno-discard-value-names"])
def test_same_text_as_a_whole_reading(options):
    source = PRODUCT + Path(__file__).with_name("reader_sample.cpp").read_text() + PLAIN
    printed = str(parse(front_end(source, "-xc++", "-std=c++20", *options.split())))
    edited = run_pass("matrix-tuned", printed, Options(), Observer())
    excerpt = Excerpt(edited, printed)
    shortened = parse(excerpt.text)
    shortened.verify()
    assert excerpt.left_out
    assert excerpt.complete(str(shortened)) == str(parse(edited))


def test_type_that_only_a_body_left_out_still_uses():
    printed = str(
        parse("""
        %pair = type { i8, i8 }
        define i8 @value(i8 %pair) { ret i8 %pair }
        define void @type() { alloca %pair\n ret void }
        define i8 @edited() { ret i8 1 }
        """)
    )
    module, edited = Module(parse(printed), "", printed), printed.replace("ret i8 1", "ret i8 2")
    module.replace(edited)
    assert module.text == edited


@needs_clang
@pytest.mark.parametrize(
    ("source", "options", "kept"),
    [
        (
            "void use(void *); void first(m *p) { use(p); }"
            "void f(m *p) { __try { use(p); } __finally { *p = *p * *p; } }",
            ["--target=x86_64-pc-windows-msvc", "-fms-extensions"],
            "@llvm.localescape(ptr",
        ),
        (
            "void f(m *p) { *p = *p * *p; }"
            "int g(int n) { static void *to[] = {&&a, &&b}; goto *to[n]; a: return 1; b: return 2; }",
            [],
            "indirectbr",
        ),
    ],
    ids=["localescape", "blockaddress"],
)
def test_body_that_is_needed_from_outside(source, options, kept):
    lowered = optimize(front_end(MATRIX + PLAIN + source, "-xc", *options))
    assert kept in lowered and "@llvm.matrix" not in lowered
    parse(lowered).verify()
