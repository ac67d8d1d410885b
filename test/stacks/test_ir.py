"""The IR that is emitted, what the passes make of it, and the manual's examples."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from agreement import assert_same, normal

import matrixopt
from bench.stacks.functions import FUNCTIONS

ROOT = Path(__file__).parents[2]
SELECTOR = np.eye(2, 3)


def test_a_product_is_an_intrinsic_in_a_loop():
    ir = matrixopt.jit(lambda a, b: a @ b.mT).ir(normal(100, 2, 3), normal(4, 3, dtype=np.float32))
    before, loop = re.split(r"^loop\d+:$", ir, flags=re.M)
    assert re.findall(r"@llvm\.matrix\.([\w.]+)|(fpext)", before) == [
        ("column.major.load", ""),
        ("transpose", ""),
        ("", "fpext"),
    ]
    assert re.findall(r"@llvm\.matrix\.([\w.]+)", loop) == [
        "column.major.load",
        "multiply",
        "column.major.store",
    ]
    assert "i32 4, i32 3, i32 2)" in loop


def test_a_captured_matrix_is_a_constant_operand():
    ir = matrixopt.jit(lambda a: SELECTOR @ a).ir(normal(100, 3, 3))
    assert re.search(r"matrix\.multiply\(.*<6 x double> <double 0x3FF0+, double 0x0+, ", ir)


def test_the_stacks_length_is_not_in_the_ir():
    compiled = matrixopt.jit(lambda v, m: v @ m.T / np.linalg.norm(v, axis=-1, keepdims=True))
    assert len({compiled.ir(normal(length, 3), normal(3, 3)) for length in (0, 1, 5, 1000)}) == 1


def test_the_command_accepts_it():
    case = FUNCTIONS["mahalanobis"]
    ir = matrixopt.jit(case.function).ir(*case.draw((100,)))
    done = subprocess.run([sys.executable, "-m", "matrixopt", "-S"], input=ir, capture_output=True, text=True)
    assert done.returncode == 0 and "@kernel" in done.stdout and "llvm.matrix" not in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("cpu", ["znver5", "haswell"])
@pytest.mark.parametrize("name", ["affine_points", "invert_jacobians", "kalman_update", "sample_gaussian"])
def test_realistic_functions_are_batched(name, cpu, capsys):
    ir = matrixopt.jit(FUNCTIONS[name].function).ir(*FUNCTIONS[name].draw((100,)))
    matrixopt.optimize(ir, mtriple="x86_64-linux-gnu", mcpu=cpu, pass_remarks="matrix")
    assert "Batched" in capsys.readouterr().err


@pytest.mark.slow
def test_the_manuals_example():
    [source] = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/numpy.md").read_text("utf-8"), re.M | re.S)
    exec(source, names := {})
    assert_same(names["P"][-1], np.diag([0.5, 0.5, 0.5, 1, 1, 1]))


@pytest.mark.slow
def test_the_tracking_example():
    example = runpy.run_path(str(ROOT / "examples/tracking.py"))
    assert example["position_error"]() < example["SENSOR_NOISE"] / 3
