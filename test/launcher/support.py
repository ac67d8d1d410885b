"""What the launcher's tests share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent / "project"
LAUNCHER = str(Path(sys.executable).with_name("matrixopt-cc"))
CLANG = "clang-22"
MATRIX = ("-O2", "-fenable-matrix")
SQUARE = """typedef float m __attribute__((matrix_type(4, 4)));
void square(m *a) { *a = *a * *a; }
"""


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


every_clang = pytest.mark.parametrize(
    "clang", [pytest.param(f"clang-{n}", marks=needs(f"clang-{n}")) for n in (16, 19, 22, 23)]
)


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


def lowers(*words, **settings):
    """Whether our passes took part in the command, which must succeed with no warning."""
    said = launch(*words, "-Rpass=matrix", **settings).stderr
    assert "warning" not in said
    return "Lowered with" in said and "[-Rpass" not in said


def fake_compiler(script):
    Path("compiler").write_text(f"#!/bin/sh\n{script}\n")
    Path("compiler").chmod(0o755)
    return "./compiler"
