"""What each instruction set can do."""

from dataclasses import dataclass, replace

from matrixopt.ir.types import Type
from matrixopt.target import costs
from matrixopt.target.costs import Costs
from matrixopt.target.dots import Dot

SEGMENT_BITS = 128  # most CPUs shuffle far better within these than across them


@dataclass(frozen=True)
class Target:
    costs: Costs = costs.GENERIC
    vector_bits: int = 128
    registers: int = 16
    matrix_registers: int = 8  # the most that one matrix may take, since a product needs room for three
    has_fma: bool = False
    has_blends: bool = True  # one instruction selects lanes by a condition
    masked_from_bits: int | None = None  # the narrowest element with cheap masked loads and stores
    permutes_freely: bool = False  # one instruction makes any shuffle of two vectors
    broadcasts_loads: bool = False  # a load can repeat its bytes across a vector at no cost
    multiplies_by_lane: bool = False  # a factor can be one lane of a register, with no shuffle
    integer_bits: int | None = None  # where integer vectors are narrower than floating ones
    widest_multiply: int = 32  # the widest integer lanes that multiply well
    dots: tuple[Dot, ...] = ()  # the instructions for products of narrow integers
    has_half: bool = False  # arithmetic on half needs no trip through float
    flushes_denormals: bool = False  # in vectors, though not in scalars
    has_free_barriers: bool = False  # those of lower/emit/workarounds.py are known to compile to nothing
    has_dynamic_stack: bool = True  # a function can take more stack after its entry
    column_bits: int = 128  # the block width of column form: what opt takes the register width to be
    column_registers: int = 16

    def lanes(self, element: Type) -> int:
        """How many of these one register works on at a time."""
        if element.bits == 1:  # conditions, which mostly come from comparing floats
            return max(1, self.vector_bits // 32)
        if element.is_bit_packed or element.bits > 64 or (element.is_float and self.flushes_denormals):
            return 1
        if not element.is_float:
            return max(1, min(self.vector_bits, self.integer_bits or self.vector_bits) // element.bits)
        is_native = element.bits > 16 or (element.text == "half" and self.has_half)
        return max(1, self.vector_bits // (element.bits if is_native else 32))

    @property
    def shuffles_broadcasts(self) -> bool:
        """A broadcast is no cheaper from memory than from a lane of a register."""
        return self.multiplies_by_lane or (self.has_free_barriers and not self.broadcasts_loads)

    @property
    def has_vectors(self) -> bool:
        return self.vector_bits >= SEGMENT_BITS

    def masks(self, element: Type) -> bool:
        return self.masked_from_bits is not None and element.bits >= self.masked_from_bits


UNKNOWN = Target(column_bits=32, column_registers=8, widest_multiply=64)
SCALAR = replace(UNKNOWN, vector_bits=32, widest_multiply=0)
VECTOR128 = Target(registers=32, has_fma=True, column_registers=32)

# With so few registers a product spills anyway, and a small temporary in memory only adds waits.
SSE4 = Target(has_free_barriers=True, matrix_registers=9)
SSE2 = replace(SSE4, widest_multiply=16, has_blends=False)
AVX = replace(SSE4, vector_bits=256, integer_bits=128, broadcasts_loads=True, column_bits=256)
AVX2 = replace(AVX, integer_bits=None, has_fma=True)
AVX512 = replace(
    AVX2,
    costs=costs.GENERIC_512,
    vector_bits=512,
    registers=32,
    matrix_registers=8,
    masked_from_bits=32,
    permutes_freely=True,
    widest_multiply=64,
    column_bits=512,
    column_registers=32,
)
NEON = replace(
    VECTOR128, costs=costs.AARCH64, broadcasts_loads=True, multiplies_by_lane=True, has_free_barriers=True
)
