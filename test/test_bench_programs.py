"""Without contraction, a whole program built through matrixopt computes just what clang's build does."""

import math
import shutil

import pytest

from bench.catalogue import FOLDER, PROGRAMS
from bench.toolchain import CLANG, LOADABLE, MODES, build_library, through_clang, through_pipeline
from bench.whole_programs import TOLERANCE, checksum

pytestmark = pytest.mark.skipif(not shutil.which(CLANG), reason=f"needs {CLANG}")

# At -O0 clang fuses and rewrites nothing, so its result is the plain meaning of the source.
REFERENCE_FLAGS = ("-O0", "-march=native", "-ffp-contract=off", *LOADABLE)
RAGGED_COUNT = "-DCOUNT=37"


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_checksum_is_clangs_bit_for_bit(name, tmp_path):
    program = PROGRAMS[name]
    count = (RAGGED_COUNT,) if program.takes_count else ()

    def built(route, source, flags, stem):
        return checksum(build_library(route, source, (*flags, "-fno-math-errno", *count), tmp_path / stem))

    expected = built(through_clang, program.source, REFERENCE_FLAGS, "clang")
    assert math.isfinite(expected) and expected > 0
    assert built(through_pipeline, program.source, MODES["exact"], "matrixopt") == expected
    if loops := program.twin(".loops.c"):
        assert built(through_clang, loops, REFERENCE_FLAGS, "loops") == pytest.approx(expected, rel=TOLERANCE)


def test_every_source_is_a_program_or_the_twin_of_one():
    paths = [program.path for program in PROGRAMS.values()]
    twins = [path.with_suffix(suffix) for path in paths for suffix in (".eigen.cpp", ".loops.c")]
    assert set(FOLDER.rglob("*.c*")) <= {*paths, *twins}
