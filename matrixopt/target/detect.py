"""From a triple, a CPU's name and its features to a `Target`.

A CPU that is not listed gets its architecture's baseline, which is always sound.
"""

import re
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from matrixopt.target import costs
from matrixopt.target.dots import find_dots
from matrixopt.target.isa import AVX, AVX2, AVX512, NEON, SCALAR, SSE2, SSE4, UNKNOWN, VECTOR128, Target

Switches = dict[str, bool]  # the features that are turned on or off by name

# What a CPU's name implies, where no front end has spelt it out. Every row that matches counts.
_IMPLIED_FEATURES = {
    "pentium-?(4.*|m)|prescott|nocona|yonah|core2|core-2-duo.*|atom.*|bonnell|k8.*|opteron.*|athlon(64.*|-fx)"
    "|amdfam10|barcelona|btver1": "sse2",
    "x86-64-v2|penryn|nehalem|corei7|westmere|silvermont|slm|goldmont.*|tremont|.*-sse4-.*"
    "|core-aes.*": "sse4.1",
    "sandybridge|corei7-avx|ivybridge|core-avx-i|core-[23].d-gen-avx|btver2|bdver[1-3]": "avx",
    "bdver[23]": "fma",
    "x86-64-v3|haswell|core-avx2|core-[45]th-gen.*|broadwell|.*lake(-s)?|gracemont|.*forest|grandridge"
    "|bdver4|znver[1-3]": "avx2",
    "kn[lm]|mic-avx512": "avx512f",
    "x86-64-v4|skylake-avx512|skx|(cascade|cooper|cannon|tiger|rocket|nova)lake|icelake-.*|.*rapids.*"
    "|znver[4-9]": "avx512f avx512bw",
    ".*rapids.*|novalake": "avx512fp16",
    "cortex-a([789]|1[257]|[357][2-9].*)|krait|swift": "neon",
    "cortex-m(52|55|85)": "mve",
    r"74[05]0|g4\+?|970|g5|(pwr|power)([6-9]|1\d).*|future": "altivec",
    r"z1[3-9]|arch1[1-9]": "vector",
    "sifive-(x[23]..|p[4-8]70)|spacemit-x.*|andes-ax45mpv|tt-ascalon.*|xiangshan-kunminghu": "v",
    "la[46]64": "lasx",
}

# The first row that matches counts. A CPU in no row gets the costs of its instruction set.
_FAMILIES = {
    "skylake-avx512|skx|(cascade|cooper)lake|icelake-server": costs.ICE_LAKE,
    "(cannon|tiger|rocket)lake|icelake-client": costs.ICE_LAKE_CLIENT,
    ".*rapids.*": costs.SAPPHIRE_RAPIDS,
    "haswell|core-avx2|core-[45]th-gen.*|broadwell|skylake": costs.SKYLAKE,
    ".*lake(-s)?": costs.ALDER_LAKE,
    "znver[12]": costs.ZEN_2,
    "znver3": costs.ZEN_3,
    "znver4": costs.ZEN_4,
    "znver[5-9]": costs.ZEN_5,
    r"cortex-a(3[245]|5[357]|65.*|7[23]|[35]\d\d.*)|neoverse-e1": costs.SMALL_CORTEX,
    r"neoverse-n.*|cortex-a7\d.*|ampere1.*|cobalt-100": costs.NEOVERSE_N,
    "neoverse-(v.*|512tvb)|cortex-x.*|grace": costs.NEOVERSE_V,
    "apple-.*|cyclone": costs.APPLE,
}

# From the least to the most. A level needs the first of its features, and any of them implies it.
_X86_LEVELS = (
    (SCALAR, ()),
    (SSE2, ("sse2", "sse3", "ssse3")),
    (SSE4, ("sse4.1", "sse4.2")),
    (AVX, ("avx", "fma", "f16c")),
    (AVX2, ("avx2", "avxvnni")),
    (AVX512, ("avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512fp16", "avx10.1", "avx10.2")),
)


class _Architecture(NamedTuple):
    triple: str  # a pattern for its start
    feature: str  # that must be on, if any
    target: Target


_POWER = replace(VECTOR128, column_registers=64)
_ARCHITECTURES = (
    _Architecture("aarch64|arm64", "", NEON),
    _Architecture("arm|thumb", "neon", Target(flushes_denormals=True)),
    _Architecture("arm|thumb", "mve", Target(registers=8, has_fma=True, column_registers=8)),
    _Architecture("powerpc64le|ppc64le", "", _POWER),
    _Architecture("powerpc|ppc", "altivec", _POWER),
    _Architecture("s390x|systemz", "vector", VECTOR128),
    _Architecture("loongarch", "lasx", replace(VECTOR128, vector_bits=256, column_bits=256)),
    _Architecture("loongarch", "lsx", VECTOR128),
    _Architecture("riscv", "v", replace(VECTOR128, column_bits=256)),
    _Architecture("riscv", "zve64f", replace(VECTOR128, vector_bits=64)),
    _Architecture("riscv64", "", replace(SCALAR, registers=32, has_fma=True)),
    _Architecture("wasm", "simd128", Target()),
    _Architecture("wasm", "", replace(SCALAR, column_bits=64, column_registers=16)),
    _Architecture("amdgcn", "", replace(SCALAR, vector_bits=64, registers=32, has_dynamic_stack=False)),
    _Architecture("arm|thumb|powerpc|ppc|s390x|loongarch|riscv|mips|sparc", "", SCALAR),
    _Architecture(".", "", replace(SCALAR, has_dynamic_stack=False)),
)


@cache
def find_target(
    triple: str, cpu: str = "", features: str = "", tune: str = "", preferred_bits: str = ""
) -> Target:
    """The target of a function, from the module's triple and the function's attributes."""
    cpu, tune = cpu.replace("_", "-"), (tune or cpu).replace("_", "-")
    target = _instruction_set(triple, cpu, features, tune, preferred_bits)
    # A front end's tuning for "generic" names no family, so then the CPU decides.
    families = (each for name in (tune, cpu) for cpus, each in _FAMILIES.items() if re.fullmatch(cpus, name))
    dots = find_dots(triple, cpu, list(_switches(cpu, "")), features, target.vector_bits)
    return replace(target, costs=next(families, target.costs), dots=dots)


def _instruction_set(triple: str, cpu: str, features: str, tune: str, preferred_bits: str) -> Target:
    switches = _switches(cpu, features)
    if re.match(r"x86_64|amd64|i[3-6]86", triple):
        target = _x86(switches, tune, is_64_bit=not triple.startswith("i"))
        return _narrowed(target, int(preferred_bits)) if preferred_bits.isdigit() else target
    for start, feature, target in _ARCHITECTURES:
        if re.match(start, triple) and (not feature or switches.get(feature)):
            if target is NEON and not switches.get("neon", True):
                return SCALAR
            return replace(target, has_half=switches.get("fullfp16", False))
    return UNKNOWN


def _switches(cpu: str, features: str) -> Switches:
    """The CPU's own features, and then the named ones, so that a later switch overrules an earlier."""
    implied = (names for cpus, names in _IMPLIED_FEATURES.items() if re.fullmatch(cpus, cpu))
    switches = dict.fromkeys(" ".join(implied).split(), True)
    for feature in filter(None, features.split(",")):
        switches.pop(feature[1:], None)
        switches[feature[1:]] = feature.startswith("+")
    return switches


def _x86(switches: Switches, tune: str, is_64_bit: bool) -> Target:
    target = _x86_level({"sse2": True} | switches if is_64_bit else switches)
    if target is AVX512:
        is_intel = _switches(tune, "").get("avx512bw") and not tune.startswith("znver")
        target = replace(
            target,
            masked_from_bits=8 if switches.get("avx512bw") else 32,
            has_half=switches.get("avx512fp16", False),
            column_bits=256 if is_intel else 512,  # LLVM holds these to 256 bits unless it is told otherwise
        )
    return replace(
        target, has_fma=switches.get("fma", target.has_fma), registers=target.registers if is_64_bit else 8
    )


def _x86_level(switches: Switches) -> Target:
    level = 0
    for feature, is_on in switches.items():
        for number, (_, features) in enumerate(_X86_LEVELS):
            if is_on and feature in features:
                level = max(level, number)
            elif not is_on and feature in features[:1]:
                level = min(level, number - 1)
    return _X86_LEVELS[level][0]


def _narrowed(target: Target, preferred_bits: int) -> Target:
    """Held to the widest vectors that `prefer-vector-width` allows."""
    if target.vector_bits < 128:
        return target
    bits = max(each for each in (128, 256, 512) if each <= max(128, min(preferred_bits, target.vector_bits)))
    return replace(target, vector_bits=bits, column_bits=bits)
