"""How long things take on each family of CPUs. These numbers steer speed, and never change a value.

A *slot* is one turn on an execution port. *Wide* means more than 256 bits. The facts come from measurements
and from LLVM's scheduling models; the weights come from `scripts/fit_costs.py`.
"""

from dataclasses import dataclass, replace

CACHE_LINE_BYTES = 64


@dataclass(frozen=True)
class Costs:
    # Facts: instructions of each kind that can start in a cycle.
    issue_width: int = 5
    arithmetic_ports: int = 2
    shuffle_ports: int = 1
    vector_ports: int = 3  # arithmetic and shuffles together
    wide_vector_ports: int = 2  # the same, while wide work is in flight
    load_ports: int = 2

    # Facts: slots that one instruction takes, where that is not 1.
    wide_load_slots: float = 1  # also for a broadcast
    wide_store_slots: float = 2
    multiply_32_slots: float = 2  # of integers
    multiply_64_slots: float = 4  # and of bytes, which no CPU multiplies directly
    divide_slots: float = 16
    square_root_slots: float = 24
    lane_by_lane_slots: float = 64  # a remainder or an integer division, which is done in scalars
    promoted_slots: float = 4  # arithmetic on half that goes through float
    narrow_permute_slots: float = 2  # of lanes of 16 bits or fewer, in one instruction
    emulated_permute_slots: float = 3  # across segments, where that takes several instructions
    blend_slots: float = 0.5
    split_shuffle_slots: float = 2  # extra, for a shuffle that LLVM leaves in two steps

    # Facts: cycles, and sizes.
    latency: int = 4  # of one step of a floating sum
    forwarding_cycles: float = 9  # from a store to a load of the same bytes, and one more for each 256 bits
    stall_cycles: float = 26  # the same, where the store is masked
    level1_bytes: int = 32 << 10
    level2_bytes: int = 256 << 10

    # Weights: cycles for each slot on a port that is the bottleneck. They are under 1 because the charges
    # for contention and for each instruction add the rest back.
    arithmetic_weight: float = 0.8
    shuffle_weight: float = 0.6
    wide_shuffle_weight: float = 0.75
    load_weight: float = 0.82
    store_weight: float = 0.3  # on the load ports
    contention: float = 5  # the exponent of a norm, by which a port that is nearly the busiest adds time

    # Weights: cycles for each of these.
    instruction_cycles: float = 0.04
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
    transposed_product_factor: int = 2  # on the multiplies of a product whose lanes run along its rows

    def load_slots(self, bits: int) -> float:
        return self.wide_load_slots if bits > 256 else 1

    def store_slots(self, bits: int) -> float:
        return self.wide_store_slots if bits > 256 else 1

    def integer_multiply_slots(self, bits: int) -> float:
        return {16: 1, 32: self.multiply_32_slots}.get(bits, self.multiply_64_slots)


GENERIC = Costs()
ICE_LAKE = replace(GENERIC, wide_load_slots=1.8, level2_bytes=1 << 20)
AARCH64 = Costs(
    arithmetic_ports=4,
    shuffle_ports=2,
    vector_ports=4,
    wide_vector_ports=4,
    level1_bytes=64 << 10,
    level2_bytes=1 << 20,
)
