"""Programs that check their own results, built through the launcher with each of their FLAGS lines."""

import re
from pathlib import Path

import pytest
from launcher.support import CLANG, launch, needs, run

pytestmark = needs(CLANG, "ld.lld-22")

BUILDS = [
    pytest.param(path, flags.split(), id=f"{path.stem} {flags}")
    for path in sorted((Path(__file__).parent / "self_checking").glob("*.c*"))
    for flags in re.findall(r"// FLAGS: (.*)", path.read_text(encoding="utf-8"))
]


@pytest.mark.slow
@pytest.mark.parametrize(("path", "flags"), BUILDS)
def test_program(path, flags, tmp_path):
    compiler = CLANG.replace("-", "++-") if path.suffix == ".cpp" else CLANG
    assert launch(compiler, "-fenable-matrix", path, *flags, "-o", tmp_path / "program").stderr == ""
    run(tmp_path / "program")
