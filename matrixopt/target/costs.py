"""How long things take on each family of CPUs. These numbers steer speed, and never change a value.

A *slot* is one turn on an execution port. *Wide* means more than 256 bits.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Costs:
    arithmetic_ports: int = 2
    shuffle_ports: int = 1
    vector_ports: int = 3  # arithmetic and shuffles together
    load_ports: int = 2
    wide_load_slots: float = 1  # of a load port, for a wide load or broadcast
    latency: int = 4  # cycles, for one step of a floating sum
    level1_bytes: int = 32 << 10
    level2_bytes: int = 256 << 10


GENERIC = Costs()
ICE_LAKE = replace(GENERIC, wide_load_slots=1.8, level2_bytes=1 << 20)
AARCH64 = Costs(
    arithmetic_ports=4, shuffle_ports=2, vector_ports=4, level1_bytes=64 << 10, level2_bytes=1 << 20
)
