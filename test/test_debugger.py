"""Under -g, gdb shows the matrices that live in memory, never wrongly, and the code stays the same."""

import json
import platform
import re
from pathlib import Path

import pytest
from launcher.support import CLANG, launch, needs, project, run  # noqa: F401

HERE = Path(__file__).parent / "launcher"
IN_MEMORY = {"first", "second", "third", "carried", "escaping"}
pytestmark = [needs(CLANG), pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")]


def flags(size, language):
    source = ["-DWRAPPED", "-x", "c++"] if language == "c++" else []
    return ["-fenable-matrix", f"-DN={size}", *source, HERE / "variables.c"]


def watched():
    """Each pair of a variable and a value that gdb shows for it."""
    run("gdb", "-nx", "-batch", "-x", HERE / "watch.py", "./a.out")
    return {(name, value) for name, value in json.loads(Path("seen.json").read_text())}


def slow(*values):
    return pytest.param(*values, marks=[pytest.mark.slow, needs(values[0])])


@needs("gdb")
@pytest.mark.parametrize(
    ("clang", "level", "size", "language"),
    [
        (CLANG, "-O2", 7, "c"),  # padded columns, and stores at constant addresses
        slow(CLANG, "-O2", 12, "c++"),
        slow(CLANG, "-O1", 12, "c"),
        slow(CLANG, "-Og", 9, "c++"),
        slow(CLANG, "-O0", 7, "c"),
        slow("clang-16", "-O2", 12, "c"),
        slow("clang-19", "-O2", 9, "c"),
        slow("clang-23", "-O2", 7, "c++"),
    ],
)
def test_gdb_shows_only_values_that_the_variable_takes(clang, level, size, language):
    run(clang, "-O0", "-g", *flags(size, language))
    true_values = watched()
    assert not launch(clang, level, "-g", *flags(size, language)).stderr
    shown = watched()
    assert {name for name, _ in shown - true_values} == set()
    assert {name for name, _ in shown} >= IN_MEMORY


@pytest.mark.parametrize(("size", "language"), [(7, "c"), pytest.param(12, "c++", marks=pytest.mark.slow)])
def test_debug_info_does_not_change_the_code(size, language):
    def instructions(*debug):
        assembly = launch(CLANG, "-O2", "-mavx2", *debug, *flags(size, language), "-S", "-o", "-").stdout
        return re.findall(r"(?m)^\t([a-z][^#\n]*?)\s*(?:#.*)?$", assembly)

    plain = instructions()
    assert plain
    assert instructions("-g") == plain
