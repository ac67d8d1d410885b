"""The random programs on other architectures. `python -m harness --qemu MACHINE SEED` replays one."""

import pytest
from harness.emulated import MACHINES
from harness.search import search


@pytest.mark.slow
@pytest.mark.parametrize("name", MACHINES)
def test_emulated_programs_match_the_reference(name, record_property):
    machine = MACHINES[name]
    if missing := machine.missing_tools:
        pytest.skip(f"needs {', '.join(missing)}")
    search(name, 1 / 10 if name == "aarch64" else 1 / 30, record_property, machine.run, **machine.target)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("triple", "cpus"),
    [
        ("riscv64-unknown-linux-gnu", ("generic-rv64", "sifive-u74", "sifive-x280")),
        ("wasm32-unknown-unknown", ("generic", "bleeding-edge")),
    ],
)
def test_programs_verify_and_compile(triple, cpus, record_property):
    search(triple, 1 / 30, record_property, run=None, triple=triple, cpus=cpus)
