"""Without contraction, a whole program built through matrixopt computes just what clang's build does."""

import math
import shutil

import pytest

from bench.toolchain import CLANG, LOADABLE, MODES, Source, build_library, through_clang, through_pipeline
from bench.whole_programs import PROGRAMS, checksum

pytestmark = pytest.mark.skipif(not shutil.which(CLANG), reason=f"needs {CLANG}")

# At -O0 clang fuses and rewrites nothing, so its result is the plain meaning of the source.
REFERENCE_FLAGS = ("-O0", "-march=native", "-ffp-contract=off", *LOADABLE)


@pytest.mark.parametrize("program", PROGRAMS)
def test_checksum_is_clangs_bit_for_bit(program, tmp_path):
    source = Source.read(PROGRAMS[program])
    expected = checksum(build_library(through_clang, source, REFERENCE_FLAGS, tmp_path / "clang"))
    found = checksum(build_library(through_pipeline, source, MODES["exact"], tmp_path / "matrixopt"))
    assert math.isfinite(expected) and expected > 0
    assert found == expected
