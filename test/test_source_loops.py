"""Random kernels in C and C++, built through the launcher, give what their scalar twins give.

`PYTHONPATH=test python -m harness.twins SEED --kind KIND` replays a file, and runs any number of them.
"""

import os

import pytest
from harness.twins import CLANG, CPUS, File
from launcher.support import needs

pytestmark = needs(CLANG)

FIRST_SEED = 4 * int(os.environ.get("MATRIXOPT_SEED", "0"))
C_AND_CPP = pytest.mark.parametrize("seed", [FIRST_SEED, FIRST_SEED + 3], ids=["c with errno", "c++ without"])


def check_file(seed, kind, folder, cpus):
    file = File(seed, folder, kind=kind)
    if failures := [each.text for cpu in cpus for each in file.failures(cpu)]:
        pytest.fail("\n".join([f"// seed {seed}, --kind {kind}", *failures]), pytrace=False)


@C_AND_CPP
def test_loops_match_their_scalar_twins(seed, tmp_path):
    check_file(seed, "loops", tmp_path, CPUS)


@C_AND_CPP
def test_subscripts_and_structure_match_their_scalar_twins(seed, tmp_path):
    check_file(seed, "elements", tmp_path, ["native"])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST_SEED + 4, FIRST_SEED + 8))
def test_subscripts_and_structure_match_on_every_cpu(seed, tmp_path):
    check_file(seed, "elements", tmp_path, CPUS)
