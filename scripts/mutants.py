#!/usr/bin/env python3
"""Show that the tests that run programs can fail: break a copy of the package, one fault at a time.

usage: scripts/mutants.py [NAME...]      (default: every mutant)
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
TESTS_FAILED = 1  # pytest's exit status
LOOP_SWEEP = "test/test_loop_overlaps.py"


class Mutant(NamedTuple):
    file: str  # in matrixopt/
    old: str  # must occur exactly once
    new: str
    test: str = "test/test_programs_property.py"


MUTANTS = {
    "clobber-check": Mutant(
        "lower/plan/fusion.py",
        "return not self._clobbers.intervene(",
        "return True or self._clobbers.intervene(",
    ),
    "overlap-check": Mutant("lower/overlap.py", "if not hazards or ", "if True or "),
    "edge-mask": Mutant("lower/matrix/stores.py", "[n < run.length for", "[n <= run.length for"),
    "in-place-update": Mutant("lower/plan/buffers.py", "may_share=value is twin", "may_share=True"),
    "finite-check": Mutant("elements/zeros.py", "Checks(self._checked_finite(needed),", "Checks([],"),
    "sign-check": Mutant("elements/zeros.py", "self._checked_signs(needed, results))", "[])"),
    "region-overlap-check": Mutant(
        "regions/tracing/region.py", "if self._must_be_apart(*pair)]", "if False]"
    ),
    "batch-dependence": Mutant(
        "batch/planning/dependences.py", "return any(offset + ", "return False and any(offset + ", LOOP_SWEEP
    ),
    "batch-overlap-check": Mutant(
        "batch/emit/rewrite.py", "for conflict in plan.conflicts:", "for conflict in ():", LOOP_SWEEP
    ),
    "batch-repeated-indices": Mutant(
        "batch/planning/dependences.py", "self.checks.pairs.append((write, other))", "pass", LOOP_SWEEP
    ),
}


def break_copy(copy: Path, mutant: Mutant) -> None:
    for folder in ("matrixopt", "test"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    path = copy / "matrixopt" / mutant.file
    source = path.read_text(encoding="utf-8")
    if (count := source.count(mutant.old)) != 1:
        sys.exit(f"error: {mutant.old!r} occurs {count} times in matrixopt/{mutant.file}, not once")
    path.write_text(source.replace(mutant.old, mutant.new), encoding="utf-8")


def symptom(mutant: Mutant) -> str | None:
    """How a program misbehaved when it ran. An error from the broken package itself proves nothing."""
    with tempfile.TemporaryDirectory() as copy:
        break_copy(Path(copy), mutant)
        command = [sys.executable, "-m", "pytest", "-x", "-q", mutant.test]
        environment = os.environ | {"PYTHONPATH": copy}
        done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True, check=False)
    found = re.search(r"; (wrong values|execute ended.*)", done.stdout)
    if done.returncode == TESTS_FAILED and found:
        return ", ".join([found[1], *re.findall(r"\d+ random programs run", done.stdout)])
    if done.returncode:
        sys.exit(f"error: the test failed for another reason\n{done.stdout}{done.stderr}")
    return None


def main(names: list[str]) -> int:
    if not names or not set(names) <= set(MUTANTS):
        sys.exit(f"error: choose from these mutants: {', '.join(MUTANTS)}")
    survivors = 0
    for name in names:
        found = symptom(MUTANTS[name])
        print(f"{name}: caught ({found})" if found else f"{name}: SURVIVED", flush=True)
        survivors += found is None
    return int(survivors > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(MUTANTS)))
