"""How long things take on each family of CPUs. These numbers steer speed, and never change a value.

A *slot* is one turn on an execution port. *Wide* means more than 256 bits. The facts come from measurements
and from LLVM's scheduling models; the weights come from `scripts/fit_costs.py`.
"""

from dataclasses import dataclass, replace

CACHE_LINE_BYTES = 64


@dataclass(frozen=True)
class Costs:
    """What one family of CPUs takes for each kind of work."""

    # Facts: instructions of each kind that can start in a cycle.
    issue_width: int = 5
    arithmetic_ports: int = 2
    add_ports: int = 0  # further ports, for arithmetic that needs no multiplier
    shuffle_ports: int = 1
    vector_ports: int = 3  # arithmetic and shuffles together
    wide_vector_ports: int = 2  # the same, while wide work is in flight
    load_ports: int = 2

    # Facts: slots that one instruction takes, where that is not 1.
    wide_arithmetic_slots: float = 1
    wide_shuffle_slots: float = 1
    wide_load_slots: float = 1  # also for a broadcast
    wide_store_slots: float = 2
    crossing_store_slots: float = 1  # extra, as a share of its own, for a store that crosses a cache line
    multiply_8_slots: float = 4  # of integers
    multiply_32_slots: float = 2
    multiply_64_slots: float = 4
    divide_slots: float = 16
    square_root_slots: float = 24
    lane_by_lane_slots: float = 64  # a remainder or an integer division, which is done in scalars
    promoted_slots: float = 4  # arithmetic on half that goes through float
    permute_slots: float = 1  # a shuffle that crosses 128-bit segments
    narrow_permute_slots: float = 2  # of lanes of 16 bits or fewer, in one instruction
    emulated_permute_slots: float = 3  # across segments, where that takes several instructions
    blend_slots: float = 0.5
    split_shuffle_slots: float = 2  # extra, for a shuffle that LLVM leaves in two steps

    # Facts: cycles, and sizes.
    latency: int = 4  # of a fused multiply-add
    add_latency: int = 4  # of a floating add
    shuffle_latency: int = 3
    divide_latency: int = 14  # also of a square root
    forwarding_cycles: float = 9  # from a store to a load of the same bytes
    forwarding_width_cycles: float = 1  # more, for each 256 bits
    joining_cycles: float = 13  # the same, where the store is shuffled or overlaps another
    stall_cycles: float = 26  # the same, where the store is masked
    level1_bytes: int = 32 << 10
    level2_bytes: int = 256 << 10
    window_instructions: int = 256  # among which the core finds independent vector work
    decoded_instructions: int = 4096  # in the longest loop that runs from the cache of decoded ones

    # Weights: cycles for each slot on a port that is the bottleneck. They are under 1 because the charges
    # for contention and for each instruction add the rest back.
    arithmetic_weight: float = 0.8
    shuffle_weight: float = 0.6
    wide_shuffle_weight: float = 0.75
    load_weight: float = 0.82
    store_weight: float = 0.3  # on the load ports
    store_port_weight: float = 0  # on ports of their own
    contention: float = 5  # the exponent of a norm, by which a port that is nearly the busiest adds time

    # Weights: cycles for each of these.
    instruction_cycles: float = 0.04
    shuffle_cycles: float = 0
    store_cycles: float = 0.3
    index_vector_cycles: float = 0.2
    spill_cycles: float = 2.5
    loop_cycles: float = 2
    upper_halves_cycles: float = 0.9  # to clear them, after any work on more than 128 bits
    code_cycles: float = 0.015  # an instruction in the binary, which shares the caches with other code
    overlap_check_cycles: float = 2
    unpacking_cycles: float = 0.8  # a column that shares its vector, for the next operation to shuffle out

    # Weights: shares, from 0 to 1.
    exposed_chain_share: float = 0.3  # of a chain of sums, that neighbouring code fails to hide
    exposed_wait_share: float = 0.3  # of the shorter of an update and the wait for the one before
    unaligned_share: float = 1 / 3  # of matrices that are no more aligned than they promise

    # For the quick estimate that ranks tilings: slots for each vector.
    strip_load_slots: float = 1.5  # of the left factor, whose loads often cross a line
    block_load_slots: float = 0.6  # of a right factor that is shuffled, as one load serves several steps
    block_shuffle_slots: float = 1.5
    # Cycles for each vector.
    estimated_load_cycles: float = 0.06
    left_copy_cycles: float = 2  # to pack or to transpose it
    right_copy_cycles: float = 3
    regroup_cycles: float = 1.5
    # Factors.
    mixed_broadcast_factor: float = 0.75  # on a tile's time
    ragged_loop_factor: float = 1.4  # on the count for a loop of matrices that fill no vector
    undecoded_loop_factor: float = 1.5  # on the count for a longer loop than that cache holds
    transposed_product_factor: int = 2  # on the multiplies of a product whose lanes run along its rows

    def arithmetic_slots(self, bits: int) -> float:
        return self.wide_arithmetic_slots if bits > 256 else 1

    def shuffle_slots(self, bits: int) -> float:
        return self.wide_shuffle_slots if bits > 256 else 1

    def load_slots(self, bits: int) -> float:
        return self.wide_load_slots if bits > 256 else 1

    def store_slots(self, bits: int) -> float:
        return self.wide_store_slots if bits > 256 else 1

    def integer_multiply_slots(self, bits: int) -> float:
        return {8: self.multiply_8_slots, 16: 1, 32: self.multiply_32_slots}.get(bits, self.multiply_64_slots)


# Intel. The defaults are those of its cores from Haswell to Skylake.
SKYLAKE = Costs()
ICE_LAKE = replace(SKYLAKE, wide_load_slots=1.8, level2_bytes=1 << 20)
ICE_LAKE_CLIENT = replace(  # two narrow multipliers join to make its one wide one
    ICE_LAKE,
    wide_arithmetic_slots=2,
    wide_load_slots=1.3,
    wide_vector_ports=3,
    level1_bytes=48 << 10,
    level2_bytes=512 << 10,
)
SAPPHIRE_RAPIDS = replace(ICE_LAKE, issue_width=6, level1_bytes=48 << 10, level2_bytes=2 << 20)
ALDER_LAKE = replace(
    SKYLAKE,
    issue_width=6,
    add_ports=1,
    shuffle_ports=2,
    load_ports=3,
    permute_slots=2,
    add_latency=3,
    level1_bytes=48 << 10,
    level2_bytes=1 << 20,
)

# AMD.
ZEN_2 = Costs(
    add_ports=2,
    shuffle_ports=2,
    vector_ports=4,
    wide_vector_ports=4,
    permute_slots=3,
    divide_slots=10,
    square_root_slots=14,
    latency=5,
    add_latency=3,
    forwarding_cycles=11,
    forwarding_width_cycles=0,
    joining_cycles=15,
    level2_bytes=512 << 10,
    shuffle_cycles=0.08,
)
ZEN_3 = replace(
    ZEN_2,
    issue_width=6,
    multiply_32_slots=1,
    permute_slots=2,
    divide_slots=6,
    square_root_slots=10,
    latency=4,
)
ZEN_4 = replace(  # a wide instruction takes two turns on a narrow unit
    ZEN_3,
    wide_arithmetic_slots=2,
    wide_shuffle_slots=2,
    wide_load_slots=1.3,  # 2 for a whole vector, but most loads are broadcasts
    wide_store_slots=1.5,
    multiply_64_slots=1,
    permute_slots=1.5,
    narrow_permute_slots=1,
    stall_cycles=16,
    level2_bytes=1 << 20,
    wide_shuffle_weight=0.6,
)
ZEN_5 = replace(
    ZEN_3,
    shuffle_ports=4,
    crossing_store_slots=0,
    multiply_64_slots=1,
    narrow_permute_slots=1,
    add_latency=2,
    stall_cycles=16,
    level1_bytes=48 << 10,
    level2_bytes=1 << 20,
    block_shuffle_slots=0.75,
    permute_slots=2.14,
    forwarding_width_cycles=2.5,
    wide_load_slots=1.2,
    shuffle_weight=0.462,
    wide_shuffle_weight=1.087,
    load_weight=0.636,
    store_weight=0.189,
    store_port_weight=0,
    arithmetic_weight=0.736,
    contention=4.6,
    instruction_cycles=0.049,
    shuffle_cycles=0.075,
    store_cycles=0.231,
    index_vector_cycles=0,
    spill_cycles=2.125,
    loop_cycles=2.14,
    upper_halves_cycles=0.693,
    overlap_check_cycles=1.84,
    exposed_chain_share=0.255,
    exposed_wait_share=0.234,
)

# For code that must run well on either vendor. Shuffles are what they differ in most, so a small charge
# for each settles a close choice in favour of fewer.
GENERIC = replace(SKYLAKE, shuffle_cycles=0.02)
GENERIC_512 = replace(GENERIC, wide_load_slots=1.3, level2_bytes=1 << 20)

# Arm.
AARCH64 = Costs(
    arithmetic_ports=4,
    shuffle_ports=2,
    vector_ports=4,
    wide_vector_ports=4,
    level1_bytes=64 << 10,
    level2_bytes=1 << 20,
)
# Its third load port is left out: under llvm-mca, counting it makes some choices worse.
NEOVERSE_V = replace(
    AARCH64,
    issue_width=6,
    shuffle_ports=4,
    divide_slots=20,
    square_root_slots=18,
    add_latency=2,
)
NEOVERSE_N = replace(NEOVERSE_V, issue_width=4, arithmetic_ports=2, shuffle_ports=2, vector_ports=2)
APPLE = replace(
    AARCH64,
    issue_width=8,
    shuffle_ports=4,
    load_ports=3,
    multiply_32_slots=1,
    add_latency=3,
    level1_bytes=128 << 10,
    level2_bytes=4 << 20,
)
SMALL_CORTEX = Costs(  # most run in order, so nothing hides a chain of sums
    issue_width=2,
    arithmetic_ports=1,
    vector_ports=1,
    load_ports=1,
    multiply_32_slots=1,
    divide_slots=12,
    square_root_slots=12,
    exposed_chain_share=0.8,
)
