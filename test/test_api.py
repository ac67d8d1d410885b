"""`matrixopt.optimize`: what it takes, what it raises, and that it is a good guest in its host."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_type_hints

import llvmlite.binding as llvm
import llvmlite.ir
import pytest

from matrixopt import MatrixOptError, optimize, worker
from matrixopt.options import OptionKeywords, Options

EXAMPLES = Path(__file__).parent.parent / "examples"
IR = (EXAMPLES / "multiply.ll").read_text()


def python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout


def test_text_bitcode_and_modules_agree():
    module = llvm.parse_assembly(IR, llvm.create_context())
    before, expected = str(module), optimize(IR)
    assert "@llvm.matrix" not in expected and "@llvm.fmuladd" in expected
    assert optimize(module) == optimize(module.as_bitcode()) == optimize(IR.encode()) == expected
    assert str(module) == before


def test_module_from_llvmlite_builder():
    module = llvmlite.ir.Module()
    llvmlite.ir.GlobalVariable(module, llvmlite.ir.IntType(8), "flag")
    assert "@flag = external global i8" in optimize(module)


def test_keywords_are_the_options():
    assert get_type_hints(OptionKeywords) == get_type_hints(Options)


@pytest.mark.parametrize(
    ("ir", "keywords", "message"),
    [
        ("oops", {}, "^<string>:1:1: expected top-level entity"),
        (Path("in.ll"), {}, "must be text, bitcode or an llvmlite module"),
        ("\ud800", {}, "not valid Unicode"),
        (IR, {"fuse_matrx": False}, "did you mean 'fuse_matrix'"),
        (IR, {"matrix_default_layout": "rows"}, "one of 'column-major', 'row-major'"),
        (IR, {"fuse_matrix_tile_size": "4"}, "whole number"),
        (IR, {"opt_level": 4}, "opt_level must be"),
        (IR, {"mcpu": "pentium9"}, "unknown CPU"),
    ],
)
def test_errors(ir, keywords, message):
    with pytest.raises(MatrixOptError, match=message):
        optimize(ir, **keywords)


def test_survives_an_abort_in_llvm():
    expected = optimize(IR)
    unfit = IR.replace("ptr %c) {", 'ptr %c) "target-cpu"="i386" {')
    with pytest.raises(MatrixOptError, match="LLVM gave up while running default<O2>.*"):
        optimize(unfit, mtriple="x86_64", opt_level=2)
    assert optimize(IR) == expected


def test_corrupt_bitcode_is_read_or_refused():
    bitcode = llvm.parse_assembly(IR, llvm.create_context()).as_bitcode()
    refusals = []
    for position in range(40, len(bitcode), 23):
        damaged = bytearray(bitcode)
        damaged[position] ^= 1 << position % 8
        try:
            optimize(damaged, passes="verify")
        except MatrixOptError as error:
            refusals.append(str(error))
    assert refusals and not [each for each in refusals if "internal error" in each]


def test_threads_get_their_own_results():
    def lower(number):
        return optimize(IR.replace("@multiply", f"@f{number}"), matrix_default_layout=layouts[number % 2])

    layouts = "column-major", "row-major"
    expected = [lower(number) for number in range(12)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lower, range(12))) == expected


def test_remarks_go_to_stderr(capsys):
    optimize(IR, pass_remarks="matrix")
    assert "Lowered with" in capsys.readouterr().err


def test_host_without_standard_streams():
    script = f"""if True:
        import os, sys, matrixopt
        with open(os.dup(1), "w") as answer:
            os.closerange(0, 3)
            sys.stdin = sys.stdout = sys.stderr = None
            answer.write(matrixopt.optimize({IR!r}, pass_remarks="matrix"))
    """
    assert python(script) == optimize(IR)


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="needs Linux's /proc")
def test_worker_stays_level_in_memory():
    script = f"""if True:
        import contextlib, mmap, pathlib, matrixopt
        def size_after(rounds):
            for _ in range(rounds):
                for level in None, 0, 1, 2, 3:
                    matrixopt.optimize({IR!r}, mtriple="x86_64", opt_level=level)
                with contextlib.suppress(matrixopt.MatrixOptError):
                    matrixopt.optimize({IR!r}.replace("ret void", "ret i8 0"))
            worker = pathlib.Path("/proc/thread-self/children").read_text().strip()
            return int(pathlib.Path("/proc", worker, "statm").read_text().split()[1]) * mmap.PAGESIZE
        before = size_after(5)
        print(size_after(20) - before)
    """
    assert int(python(script)) < 1 << 20


def test_worker_is_replaced_in_time(monkeypatch):
    monkeypatch.setattr(worker, "_JOBS_PER_WORKER", 2)
    monkeypatch.setitem(worker._idle_workers, os.getpid(), idle := [])
    first = optimize(IR)
    assert len(idle) == 1
    assert optimize(IR) == first and not idle


def test_data_layout():
    lowered = optimize(IR, data_layout="p:32:32")
    assert 'target datalayout = "p:32:32"' in lowered


def test_pictures_follow_the_working_directory(tmp_path, monkeypatch):
    optimize(IR)
    monkeypatch.chdir(tmp_path)
    optimize(IR, passes="dot-matrix")
    assert (tmp_path / "matrix.multiply.dot").exists()


def test_host_never_loads_llvm_or_click():
    script = f"import sys, matrixopt; matrixopt.optimize({IR!r}); print(*sys.modules)"
    assert not {"llvmlite", "click"} & set(python(script).split())


def test_forked_host_does_not_share_workers():
    script = f"""if True:
        import os, matrixopt
        matrixopt.optimize("")
        child = os.fork()
        name = "@parent" if child else "@child"
        right = all(name in matrixopt.optimize({IR!r}.replace("@multiply", name)) for _ in range(20))
        if child:
            os.wait()
        print(right)
    """
    assert python(script) == "True\nTrue\n"


def test_manual_example(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    names = {}
    exec(Path("docs/python.md").read_text().split("```")[1].removeprefix("python"), names)
    assert "define void @multiply" in names["lowered"]
