"""CPU facts, as data. A CPU that is not listed gets its architecture's baseline, which is always sound."""

import re
from dataclasses import dataclass, replace
from functools import cache

from matrixopt.ir.types import Type


@dataclass(frozen=True)
class Target:
    vector_bits: int = 128
    registers: int = 16
    has_fma: bool = False
    masked_from_bits: int | None = None  # the narrowest element with cheap masked loads and stores
    permutes_freely: bool = False  # one instruction makes any shuffle of two vectors
    broadcasts_loads: bool = False  # a load can repeat its bytes across a vector at no cost
    multiplies_by_lane: bool = False  # a factor can be one lane of a register, with no shuffle
    integer_bits: int | None = None  # where integer vectors are narrower than floating ones
    widest_multiply: int = 32  # the widest integer lanes that multiply well
    has_half: bool = False  # arithmetic on half needs no trip through float
    arithmetic_ports: int = 2
    shuffle_ports: int = 1
    vector_ports: int = 3  # arithmetic and shuffles together
    load_ports: int = 2
    wide_load_slots: float = 1  # of a load port, for a load or broadcast into more than 256 bits
    latency: int = 4  # of one step of a floating sum
    level1_bytes: int = 32 << 10
    level2_bytes: int = 256 << 10
    column_bits: int = 128  # the block width of column form: what opt takes the register width to be
    column_registers: int = 16

    def lanes(self, element: Type) -> int:
        """How many of these one register works on at a time."""
        if element.bits == 1:  # conditions, which mostly come from comparing floats
            return max(1, self.vector_bits // 32)
        if element.is_bit_packed or element.bits > 64:
            return 1
        if not element.is_float:
            return max(1, min(self.vector_bits, self.integer_bits or self.vector_bits) // element.bits)
        is_native = element.bits > 16 or (element.text == "half" and self.has_half)
        return max(1, self.vector_bits // (element.bits if is_native else 32))

    def multiply_slots(self, element: Type) -> int:
        """Turns on an arithmetic port for one vector multiply."""
        return 1 if element.is_float else {16: 1, 32: 2}.get(element.bits, 4)

    def multiply_add_slots(self, element: Type, may_contract: bool) -> int:
        return self.multiply_slots(element) + (not (element.is_float and may_contract and self.has_fma))

    def masks(self, element: Type) -> bool:
        return self.masked_from_bits is not None and element.bits >= self.masked_from_bits


UNKNOWN = Target(column_bits=32, column_registers=8, widest_multiply=64)
SCALAR = replace(UNKNOWN, vector_bits=32, widest_multiply=0)
SSE2 = Target(widest_multiply=16)
SSE4 = Target()
AVX = Target(vector_bits=256, integer_bits=128, broadcasts_loads=True, column_bits=256)
AVX2 = replace(AVX, integer_bits=None, has_fma=True)
AVX512 = replace(
    AVX2,
    vector_bits=512,
    registers=32,
    masked_from_bits=32,
    permutes_freely=True,
    wide_load_slots=1.8,  # measured on Ice Lake, where this bounds a kernel with one broadcast to each FMA
    widest_multiply=64,
    level2_bytes=1 << 20,
    column_bits=512,
    column_registers=32,
)
VECTOR128 = Target(registers=32, has_fma=True, column_registers=32)
NEON = replace(
    VECTOR128,
    broadcasts_loads=True,
    multiplies_by_lane=True,
    arithmetic_ports=4,
    shuffle_ports=2,
    vector_ports=4,
    level1_bytes=64 << 10,
    level2_bytes=1 << 20,
)

# Each level: the features that imply it, of which the first is also what it needs, and the CPUs that have it.
_X86_LEVELS = (
    (SCALAR, "", "i[3-6]86|pentium(|-mmx|pro|2|3m?)|lakemont|geode|k6.*|athlon(|-tbird|-4|-xp|-mp)|c3.*"),
    (SSE2, "sse2 sse3 ssse3", "pentium4m?|pentium-m|prescott|nocona|core2|atom|bonnell|k8.*|opteron.*"),
    (SSE4, "sse4.1 sse4.2", "x86-64-v2|penryn|nehalem|corei7|westmere|silvermont|slm|goldmont.*|tremont"),
    (AVX, "avx fma f16c", "sandybridge|corei7-avx|ivybridge|core-avx-i|btver2|bdver[1-3]"),
    (
        AVX2,
        "avx2 avxvnni",
        "x86-64-v3|haswell|core-avx2|broadwell|.*lake(-s)?|gracemont|.*forest|grandridge|bdver4|znver[1-3]",
    ),
    (
        AVX512,
        "avx512f avx512vl avx512bw avx512dq avx512fp16 avx10.1 avx10.2",
        "x86-64-v4|.*-avx512|skx|(cascade|cooper|cannon|tiger|rocket|nova)lake|icelake-.*|.*rapids.*|znver[4-9]",
    ),
)

# Other architectures: the triple's start, a feature that must be on, and the facts.
_ARCHITECTURES = (
    ("aarch64|arm64", "", NEON),
    ("arm|thumb", "neon", Target()),
    ("powerpc64le|ppc64le", "", replace(VECTOR128, column_registers=64)),
    ("s390x", "vector", VECTOR128),
    ("riscv", "v", replace(VECTOR128, column_bits=256)),
    ("riscv64", "", replace(SCALAR, registers=32, has_fma=True)),
    ("wasm", "simd128", Target()),
    ("wasm", "", replace(SCALAR, column_bits=64, column_registers=16)),
)


@cache
def find_target(
    triple: str, cpu: str = "", features: str = "", tune: str = "", preferred: str = ""
) -> Target:
    """The facts for a function, from the module's triple and the function's attributes."""
    switches = {feature[1:]: feature[0] == "+" for feature in features.split(",") if feature}
    if re.match(r"x86_64|amd64|i[3-6]86", triple):
        target = _x86(not triple.startswith("i"), cpu, switches, tune or cpu)
        if preferred.isdigit() and target.vector_bits >= 128:
            bits = min(target.vector_bits, max(128, 1 << int(preferred).bit_length() >> 1))
            target = replace(target, vector_bits=bits, column_bits=bits)
        return target
    for start, feature, target in _ARCHITECTURES:
        if re.match(start, triple) and (not feature or switches.get(feature)):
            has_vectors = switches.get("neon", True)
            return replace(target, has_half=switches.get("fullfp16", False)) if has_vectors else SCALAR
    return SCALAR if triple else UNKNOWN


def _x86(is_64_bit: bool, cpu: str, switches: dict[str, bool], tune: str) -> Target:
    named = [n for n, (_, _, cpus) in enumerate(_X86_LEVELS) if re.fullmatch(cpus, cpu)]
    level = max([int(is_64_bit), *named])
    for feature, is_on in switches.items():
        for n, (_, implying, _) in enumerate(_X86_LEVELS):
            if is_on and feature in implying.split():
                level = max(level, n)
            elif not is_on and [feature] == implying.split()[:1]:
                level = min(level, n - 1)
    target = _X86_LEVELS[level][0]
    if target is AVX512:
        has_bytes = switches.get("avx512bw", level in named)
        target = replace(
            target,
            masked_from_bits=8 if has_bytes else 32,
            has_half=switches.get("avx512fp16", "rapids" in cpu),
            # LLVM holds Intel's cores to 256 bits unless it is told otherwise.
            column_bits=256 if re.fullmatch(_X86_LEVELS[level][2], tune) and "znver" not in tune else 512,
        )
    has_fma = switches.get("fma", target.has_fma)
    return replace(target, has_fma=has_fma, registers=target.registers if is_64_bit else 8)
