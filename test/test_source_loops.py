"""Random loops in C and C++, built through the launcher, give what their scalar twins give.

`PYTHONPATH=test python -m harness.twins SEED` replays a file, and runs any number of them.
"""

import os

import pytest
from harness.twins import CLANG, CPUS, File
from launcher.support import needs

pytestmark = needs(CLANG)

FIRST_SEED = 4 * int(os.environ.get("MATRIXOPT_SEED", "0"))


@pytest.mark.parametrize("seed", [FIRST_SEED, FIRST_SEED + 3], ids=["c with errno", "c++ without"])
def test_loops_match_their_scalar_twins(seed, tmp_path):
    file = File(seed, tmp_path)
    if failures := [each.text for cpu in CPUS for each in file.failures(cpu)]:
        pytest.fail("\n".join([f"// seed {seed}", *failures]), pytrace=False)
