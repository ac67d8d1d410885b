"""The random programs on other architectures. `python -m harness --qemu SEED` replays an AArch64 one."""

import pytest
from harness import aarch64
from harness.search import search


@pytest.mark.skipif(bool(aarch64.MISSING_TOOLS), reason=f"needs {', '.join(aarch64.MISSING_TOOLS)}")
@pytest.mark.parametrize("shard", range(2))
def test_aarch64_programs_match_the_reference(shard, record_property):
    search(f"aarch64 {shard}", 1 / 15, record_property, aarch64.run, **aarch64.TARGET)


@pytest.mark.parametrize(
    ("triple", "cpus"),
    [
        ("riscv64-unknown-linux-gnu", ("generic-rv64", "sifive-u74", "sifive-x280")),
        ("wasm32-unknown-unknown", ("generic", "bleeding-edge")),
    ],
)
def test_programs_verify_and_compile(triple, cpus, record_property):
    search(triple, 1 / 30, record_property, run=None, triple=triple, cpus=cpus)
