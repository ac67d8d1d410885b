"""Our reader and printer lose nothing and know every use, on clang's output and on random modules.

Each clang, level and debug setting builds reader_sample.cpp and its share of the benchmark's programs.
With `--hypothesis-profile=long`, each builds them all.
"""

import itertools
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import hypothesis
import llvmlite.binding as llvm
import pytest
from hypothesis import strategies
from reader_fuzz import random_module

from matrixopt.ir.module import Module
from matrixopt.ir.reader import read_function, write_function
from matrixopt.ir.types import I1
from matrixopt.ir.values import DebugRecord, Instruction

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = ROOT / "test" / "reader_sample.cpp"
PROGRAMS = sorted(path for kind in ("", "extra") for path in (ROOT / "bench/programs" / kind).glob("*.c*"))
BUILDS = list(itertools.product(["clang-19", "clang-22"], ["-O0", "-O1", "-O2", "-O3"], ["-g0", "-g"]))
PIPELINES = ["matrix-tuned", "lower-matrix-intrinsics"]
SPACER = "freeze i1 false ; spacer"
LOWER = f"""
import pathlib, sys, matrixopt
seed, *names = sys.argv[1:]
for path in map(pathlib.Path, names):
    for passes in {PIPELINES}:
        lowered = matrixopt.optimize(path.read_text("utf-8"), passes=passes)
        path.with_suffix("." + passes + seed).write_text(lowered, "utf-8")
"""


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"needs {tool}")


each_build = pytest.mark.parametrize(
    "build", [pytest.param(build, marks=needs(build[0]), id="".join(build)) for build in BUILDS]
)


def parse(text):
    module = llvm.parse_assembly(text, llvm.create_context())
    module.verify()
    return module


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


@cache
def front_end(build, source):
    """Value names are kept at odd levels, and discarded at even ones."""
    names = "-fno-discard-value-names" if build[1] in ("-O1", "-O3") else "-fdiscard-value-names"
    return output_of(*build, names, "-Xclang", "-fenable-matrix", "-S", "-emit-llvm", source, "-o", "-")


def sources(build, config, one_in):
    if config.getoption("--hypothesis-profile") == "long":
        one_in = 1
    return [SAMPLE, *PROGRAMS[BUILDS.index(build) % one_in :: one_in]]


def reprinted(text):
    """LLVM's print, less the attributes of calls to the matrix intrinsics, which the reader drops."""
    text = re.sub(
        r"^  .*call .*@llvm\.matrix\..*",
        lambda call: re.sub(r"(?<= )(tail |noundef )(?=call |<)| #\d+(?=,|$)", "", call[0]),
        text,
        flags=re.MULTILINE,
    )
    return str(parse(text)).splitlines()


def uses_in_llvm(function):
    """How often each instruction uses each local, both by position."""
    blocks = list(function.blocks)
    instructions = [each for block in blocks for each in block.instructions]
    positions = {value: n for n, value in enumerate([*function.arguments, *blocks, *instructions])}
    uses = Counter()
    for user in instructions:
        operands = [*user.operands, *(user.incoming_blocks if user.opcode == "phi" else ())]
        uses.update((positions[each], positions[user]) for each in operands if each in positions)
    return uses


def uses_in_ours(function):
    instructions = [each for each in function.instructions() if not isinstance(each, DebugRecord)]
    positions = {value: n for n, value in enumerate([*function.arguments, *function.blocks, *instructions])}
    return {
        (n, positions[user]): count for value, n in positions.items() for user, count in value.users.items()
    }


def check_round_trip(text):
    """A spacer renumbers every value and block, so that any that we took for plain text comes out wrong.

    The spacers are cut from our print again: LLVM lets numbers skip.
    """
    original = parse(text)
    canonical = str(original)
    module = Module(canonical)
    defined = [each for each in original.functions if not each.is_declaration]
    assert defined
    for definition, expected in zip(module.definitions, defined, strict=True):
        function = read_function(definition)
        assert uses_in_ours(function) == dict(uses_in_llvm(expected)), str(expected)
        function.blocks[0].insert(Instruction("freeze", I1, SPACER, []), function.blocks[0].first)
        write_function(function)
    printed, spacers = re.subn(rf"  %\d+ = {SPACER}\n", "", str(module))
    assert spacers == len(defined)
    assert reprinted(printed) == reprinted(canonical)


@pytest.mark.slow
@each_build
def test_clangs_output_round_trips(build, pytestconfig):
    for source in sources(build, pytestconfig, one_in=7):
        check_round_trip(front_end(build, source))


@hypothesis.seed(int(os.environ.get("MATRIXOPT_SEED", "0")))
@hypothesis.settings(max_examples=hypothesis.settings().max_examples // 3)
@hypothesis.given(strategies.randoms(use_true_random=True))
def test_modules_with_awkward_names_round_trip(random):
    hypothesis.note(text := random_module(random))
    check_round_trip(text)


@needs("llvm-stress-22")
@pytest.mark.parametrize("seed", range(10))
def test_llvm_stress_round_trips(seed):
    check_round_trip(output_of("llvm-stress-22", f"-seed={seed}", "-size=400"))


@pytest.mark.slow
@each_build
def test_clangs_output_lowers_to_the_same_bytes_every_time(build, pytestconfig, tmp_path):
    paths = []
    for source in sources(build, pytestconfig, one_in=len(PROGRAMS)):
        paths.append(tmp_path / f"{source.stem}.ll")
        paths[-1].write_text(front_end(build, source), encoding="utf-8")
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", LOWER, seed, *paths], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    ]
    assert [run.wait() for run in runs] == [0, 0]
    for path, passes in itertools.product(paths, PIPELINES):
        first, second = (path.with_suffix(f".{passes}{seed}").read_text(encoding="utf-8") for seed in "12")
        assert first.splitlines() == second.splitlines()
        assert not [each.name for each in parse(first).functions if each.name.startswith("llvm.matrix.")]
