"""Random whole programs give the reference's memory, bit for bit, on every CPU and under every flag.

A failure shows a reduced program and its seed. `PYTHONPATH=test python -m harness SEED` replays it.
"""

import pytest
from harness.search import search

SHARDS = 8  # for pytest-xdist to spread over the cores
QUICK_SHARDS = 2


@pytest.mark.parametrize(
    "shard", [pytest.param(n, marks=pytest.mark.slow if n >= QUICK_SHARDS else ()) for n in range(SHARDS)]
)
def test_random_programs_match_the_reference(shard, record_property):
    search(f"host {shard}", 1 / SHARDS, record_property)
