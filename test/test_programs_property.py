"""Random whole programs give the reference's memory, bit for bit, on every CPU and under every flag.

A failure shows a reduced program and its seed. `PYTHONPATH=test python -m harness SEED` replays it.
"""

import subprocess
import sys
from pathlib import Path

import pytest
from harness.search import search

SHARDS = 8  # for pytest-xdist to spread over the cores
QUICK_SHARDS = 2


@pytest.mark.parametrize(
    "shard", [pytest.param(n, marks=pytest.mark.slow if n >= QUICK_SHARDS else ()) for n in range(SHARDS)]
)
def test_random_programs_match_the_reference(shard, record_property):
    search(f"host {shard}", 1 / SHARDS, record_property)


@pytest.mark.parametrize("seed", [100637, 200261])
def test_a_region_whose_result_is_merged_round_a_loop(seed):
    """The new phis name blocks whose edges are being walked."""
    command = [sys.executable, "-m", "harness", str(seed), "--count", "1", "--brief"]
    ran = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, check=False)
    assert "1 programs run, 0 failed" in ran.stdout + ran.stderr
