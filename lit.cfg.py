"""The lit suite: `lit test` uses PyPI's filecheck, and `lit test -Dfilecheck=FileCheck-22` uses LLVM's.

`%clang`, `%opt` and `%python` name those programs. A test says `REQUIRES: clang` or `opt` to use the first
two, `REQUIRES: mlir` for MLIR 22's tools, and `REQUIRES: x86_64` to run that machine's code.
"""

# ruff: noqa: F821  (lit defines config and lit_config)

import os
import platform
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import lit.formats

config.name = "matrixopt"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".test"]
config.excludes = [".venv", "build", "bench", "examples", "Inputs"]
config.test_exec_root = str(Path(__file__).resolve().parent / "build" / "lit")

path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
config.environment["PATH"] = path

filecheck = lit_config.params.get("filecheck", "filecheck")
if not (found := shutil.which(filecheck, path=path)):
    lit_config.fatal(f"cannot find {filecheck}")
config.substitutions.append((r"\bFileCheck\b", shlex.quote(found)))
config.substitutions.append(("%python", shlex.quote(sys.executable)))

config.available_features.add(platform.machine())
if shutil.which("mlir-opt-22", path=path):
    config.available_features.add("mlir")
for tool in "clang", "opt":  # older ones cannot read our IR
    if found := shutil.which(f"{tool}-22", path=path):
        config.available_features.add(tool)
        config.substitutions.append((f"%{tool}", shlex.quote(found)))
