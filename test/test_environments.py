"""Matrix code on other targets, without a C library, and under ThreadSanitizer."""

import re
import subprocess

import pytest
from launcher.support import CLANG, launch, needs

pytestmark = needs(CLANG)

EXPRESSIONS = """
typedef float small __attribute__((matrix_type(8, 8)));
typedef float ragged __attribute__((matrix_type(27, 27)));
void multiply(small *c, const small *a, const small *b) { *c = *a * *b; }
void sandwich(ragged *c, const ragged *a, const ragged *b) { *c = *a * *b * __builtin_matrix_transpose(*a); }
"""
SUM = """
typedef float m __attribute__((matrix_type(3, 3)));
void add(m *c, const m *a, const m *b) { *c = *a + *b; }
"""
ARMV7 = "--target=armv7-linux-gnueabihf -mfpu=neon"


def assembly(source, flags):
    done = launch(CLANG, "-fenable-matrix", *flags.split(), "-S", "-xc", "-", "-o", "-", input=source)
    assert done.stderr == ""
    return done.stdout


@pytest.mark.parametrize(
    ("target", "multiply"),
    [
        ("--target=powerpc64le-linux-gnu", "xvmulsp"),
        ("--target=powerpc64-linux-gnu -mcpu=pwr9", "xvmulsp"),
        ("--target=loongarch64-linux-gnu -mlasx", "xvfmul.s"),
        ("--target=s390x-linux-gnu -march=z15", "vfmsb"),
        ("--target=riscv64-linux-gnu -mcpu=sifive-x280", "vfmul"),
        ("--target=thumbv8.1m.main-none-eabihf -mcpu=cortex-m55", r"vmul\.f32\s+q"),
        (f"{ARMV7} -ffast-math", r"vm(ul|la)\.f32\s+q"),
        (f"{ARMV7} -fdenormal-fp-math=preserve-sign", r"vmul\.f32\s+q"),
        ("--target=wasm32 -msimd128", "f32x4.mul"),
        ("--target=nvptx64-nvidia-cuda -march=sm_80", "mul.rn.f32"),
        ("--target=amdgcn-amd-amdhsa -nogpulib -mcpu=gfx90a", "v_pk_mul_f32"),
        ("--target=avr -mmcu=atmega2560 -Wno-avr-rtlib-linking-quirks", "__mulsf3"),
    ],
)
def test_target_gets_its_multiply_and_no_barrier(target, multiply):
    code = assembly(EXPRESSIONS, f"-O2 {target}")
    assert re.search(multiply, code)
    assert not re.search(r"\b(lwsync|dmb|dbar|fence|membar)\b", code)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_spirv(level):
    assert "OpFMul" in assembly(EXPRESSIONS, f"{level} --target=spirv64")


@pytest.mark.parametrize("source", [EXPRESSIONS, SUM], ids=["products", "sum"])
def test_armv7_keeps_denormals_out_of_neon(source):
    code = assembly(source, f"-O2 {ARMV7}")
    assert re.search(r"v(add|mla)\.f32\s+s", code)
    assert not re.search(r"v(mul|add|mla)\.f32\s+[dq]", code)


@pytest.mark.parametrize(
    ("flags", "calls_malloc"),
    [
        ("", True),
        ("-ffreestanding", False),
        ("-fno-builtin-malloc", False),
        ("--target=aarch64-none-elf", False),
    ],
)
def test_only_a_hosted_program_needs_malloc(flags, calls_malloc):
    large = EXPRESSIONS.replace("27, 27", "200, 200")
    assert ("malloc" in assembly(large, f"-O2 {flags}")) == calls_malloc


RACE = """
#include <pthread.h>
typedef float m __attribute__((matrix_type(3, 3)));
m a, b, c;
float wide[18];
void *first(void *p) {{ {0}; return p; }}
void *second(void *p) {{ {1}; return p; }}
int main(void) {{
  pthread_t t, u;
  pthread_create(&t, 0, first, 0), pthread_create(&u, 0, second, 0);
  pthread_join(t, 0), pthread_join(u, 0);
}}
"""
STRIDED = "__builtin_matrix_column_major_store(a * b, wide, 6)"


@pytest.mark.parametrize(
    ("first", "second", "is_race"),
    [
        ("c = a * b", "a[2][2] = 1", True),
        ("c = a", "c[1][1] = 1", True),
        (STRIDED, "wide[14] = 1", True),
        (STRIDED, "wide[11] = 1", False),
        ("wide[0] = a[1][1]", "*(float *)&a = 1", False),
    ],
)
def test_thread_sanitizer_sees_just_the_matrix_accesses(first, second, is_race, tmp_path):
    flags = ("-O2", "-march=native", "-fenable-matrix", "-fsanitize=thread")
    launch(CLANG, *flags, "-xc", "-", "-o", tmp_path / "race", input=RACE.format(first, second))
    report = subprocess.run([tmp_path / "race"], capture_output=True, text=True).stderr
    assert ("data race" in report) == is_race, report
