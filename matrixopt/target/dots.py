"""The instructions that multiply narrow factors into 32-bit sums, and which CPUs have them.

Those on integers wrap round as `add` and `mul` do; any that saturate, such as `pmaddubsw`, are left out.
Those on `bfloat` round in their own way, and flush denormals.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from matrixopt.ir.types import FLOAT, I8, I32, Type, integer, parse_type

I16, BFLOAT = integer(16), parse_type("bfloat")


@dataclass(frozen=True)
class Dot:
    """Each 32-bit lane of the result is the sum of `group` products of neighbouring elements."""

    name: str
    factor: Type
    group: int
    is_signed: tuple[bool, bool]  # each factor
    intrinsics: tuple[tuple[int, str], ...] = ()  # by width in bits; none where LLVM finds the instruction
    accumulates: bool = True  # it also adds the sum so far

    @property
    def sum(self) -> Type:
        return FLOAT if self.factor.is_float else I32


def _vnni(name: str, factor: Type, is_signed: tuple[bool, bool], *widths: int) -> Dot:
    intrinsics = tuple((bits, f"x86.avx512.{name}.{bits}") for bits in widths)
    return Dot(name, factor, 32 // factor.bits, is_signed, intrinsics)


def _neon_dot(name: str, is_signed: tuple[bool, bool]) -> Dot:
    widths = ((64, "v2i32.v8i8"), (128, "v4i32.v16i8"))
    return Dot(name, I8, 4, is_signed, tuple((bits, f"aarch64.neon.{name}.{type}") for bits, type in widths))


_SIGNED, _UNSIGNED, _MIXED = (True, True), (False, False), (False, True)
_PMADDWD = ((128, "x86.sse2.pmadd.wd"), (256, "x86.avx2.pmadd.wd"), (512, "x86.avx512.pmaddw.d.512"))
_DPBF16PS = tuple((bits, f"x86.avx512bf16.dpbf16ps.{bits}") for bits in (128, 256, 512))
_BFDOT = ((64, "aarch64.neon.bfdot.v2f32.v4bf16"), (128, "aarch64.neon.bfdot.v4f32.v8bf16"))

# With the features that each needs. Of two that take the same factors, the better comes first.
_INSTRUCTIONS = (
    ("avx512vnni avx512vl avx512bw", _vnni("vpdpbusd", I8, _MIXED, 128, 256, 512)),
    ("avx512vnni avx512vl avx512bw", _vnni("vpdpwssd", I16, _SIGNED, 128, 256, 512)),
    ("avxvnni", _vnni("vpdpbusd", I8, _MIXED, 128, 256)),
    ("avx512bw", Dot("pmaddwd", I16, 2, _SIGNED, _PMADDWD, accumulates=False)),
    ("avxvnni", _vnni("vpdpwssd", I16, _SIGNED, 128, 256)),
    ("avx2", Dot("pmaddwd", I16, 2, _SIGNED, _PMADDWD[:2], accumulates=False)),
    ("sse2", Dot("pmaddwd", I16, 2, _SIGNED, _PMADDWD[:1], accumulates=False)),
    ("dotprod", _neon_dot("sdot", _SIGNED)),
    ("dotprod", _neon_dot("udot", _UNSIGNED)),
    ("i8mm neon", _neon_dot("usdot", _MIXED)),
    ("avx512bf16 avx512vl", Dot("vdpbf16ps", BFLOAT, 2, _SIGNED, _DPBF16PS)),
    ("bf16 neon", Dot("bfdot", BFLOAT, 2, _SIGNED, _BFDOT)),
    ("neon", Dot("smlal", I16, 1, _SIGNED)),
    ("neon", Dot("umlal", I16, 1, _UNSIGNED)),
)

# Turning a feature on turns on what it needs, and turning it off turns off what needs it.
_NEEDS = {
    "sse2": "sse",
    "sse3": "sse2",
    "ssse3": "sse3",
    "sse4.1": "ssse3",
    "sse4.2": "sse4.1",
    "avx": "sse4.2",
    "avx2": "avx",
    "fma": "avx",
    "f16c": "avx",
    "avxvnni": "avx2",
    "avx512f": "avx2 fma f16c",
    "avx512bw": "avx512f",
    "avx512vl": "avx512f",
    "avx512vnni": "avx512f",
    "avx512bf16": "avx512bw",
    "neon": "fp-armv8",
    "dotprod": "neon",
    "i8mm": "neon",
}

# Every row that matches a CPU's name counts.
_FEATURES_OF_CPUS = {
    "(cascade|cooper|tiger|rocket)lake|icelake-(client|server)|znver[45]"
    "|(sapphire|emerald|granite|diamond)rapids(-d)?": "avx512vnni avx512vl avx512bw",
    "(alder|raptor|meteor|arrow|lunar|panther)lake(-s)?|gracemont|(sierra|clearwater)forest|grandridge"
    "|(sapphire|emerald|granite|diamond)rapids(-d)?|znver5": "avxvnni",
    "cooperlake|znver[45]|(sapphire|emerald|granite|diamond)rapids(-d)?": "avx512bf16",
    "neoverse-(v[123]|n[23])|apple-m[234]": "bf16",
    "skylake-avx512|skx|cannonlake|x86-64-v4": "avx512vl",
    "cortex-(a55|a65|a7[5-8]|x1)(ae|c)?|neoverse-[en]1|apple-(a1[34]|m1)|saphira|tsv110": "dotprod",
    "cortex-(a5[12]0|a71[05]|a72[05]|x[234]|x925)|neoverse-(v[123]|n[23])|apple-(a1[5-8]|m[234])"
    "|ampere1[ab]?|cobalt-100|grace|oryon-1": "dotprod i8mm",
}

# The little-endian architectures that have any of the instructions, and what all their CPUs have.
_BASELINES = {"x86_64|amd64": "sse2", "i[3-6]86": "", "aarch64(?!_be)|arm64": "neon"}


def find_dots(
    triple: str, cpu: str, implied: Iterable[str], features: str, vector_bits: int
) -> tuple[Dot, ...]:
    """Those of a CPU whose name has `implied` some features, after switches such as `+a,-b`."""
    baseline = [feature for start, feature in _BASELINES.items() if re.match(start, triple)]
    if not baseline:
        return ()
    own = (names for cpus, names in _FEATURES_OF_CPUS.items() if re.fullmatch(cpus, cpu))
    enabled = {
        needed for each in (*baseline, *implied, *" ".join(own).split()) for needed in _with_needs(each)
    }
    for switch in filter(None, features.split(",")):
        if switch.startswith("+"):
            enabled |= _with_needs(switch[1:])
        else:
            enabled = {each for each in enabled if switch[1:] not in _with_needs(each)}
    if "soft-float" in enabled:
        return ()
    if "-evex512" in features:  # from LLVM 18 to 21, AVX-512's instructions without its widest vectors
        vector_bits = min(vector_bits, 256)
    return tuple(
        replace(dot, intrinsics=tuple(each for each in dot.intrinsics if each[0] <= vector_bits))
        for needed, dot in _INSTRUCTIONS
        if enabled.issuperset(needed.split()) and vector_bits >= 128
    )


@cache
def _with_needs(feature: str) -> frozenset[str]:
    return frozenset({feature}).union(*map(_with_needs, _NEEDS.get(feature, "").split()))
