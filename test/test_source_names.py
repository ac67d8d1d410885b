"""Remarks and pictures stand at the user's expression, and use the source's names."""

import re
import sys
from pathlib import Path

import pytest
import yaml
from launcher.support import CLANG, MATRIX, launch, needs, project, run  # noqa: F401

SOURCE = Path(__file__).parent / "launcher" / "wrappers.cpp"
EXPECTED = {
    number: found[1]
    for number, line in enumerate(SOURCE.read_text(encoding="utf-8").splitlines(), 1)
    if (found := re.search(r"; *}? // remark: (.*)", line))
}
pytestmark = needs(CLANG)


def remarks(clang, *flags, source=SOURCE):
    launch(clang, *MATRIX, *flags, "-c", source, "-o", "out.o", "-fsave-optimization-record",
           "-foptimization-record-passes=matrix")  # fmt: skip
    return list(yaml.load_all(Path("out.opt.yaml").read_bytes(), yaml.BaseLoader))


def formulas(records):
    return {
        int(record["DebugLoc"]["Line"]): argument["Expression"]
        for record in records
        for argument in record["Args"]
        if "Expression" in argument
    }


OTHER_CLANGS = [
    pytest.param(f"clang-{n}", marks=[needs(f"clang-{n}"), pytest.mark.slow]) for n in (16, 19, 23)
]


@pytest.mark.parametrize("clang", [CLANG, *OTHER_CLANGS])
def test_remarks_have_the_sources_names_and_places(clang):
    records = remarks(clang, "-g")
    assert formulas(records) == EXPECTED
    assert any(record["Name"].endswith("batched") for record in records)
    assert {Path(record["DebugLoc"]["File"]).name for record in records} == {SOURCE.name}


@pytest.mark.parametrize("flags", [[], pytest.param(["-gline-tables-only"], marks=pytest.mark.slow)])
def test_places_need_no_variables(flags):
    records = remarks(CLANG, *flags)
    assert formulas(records).keys() == EXPECTED.keys()
    assert {Path(record["DebugLoc"]["File"]).name for record in records} == {SOURCE.name}


C_SOURCE = """typedef double matrix __attribute__((matrix_type(5, 5)));
struct track { long id; matrix F, P[2]; };
static void predict(struct track *t, int k) {
  t[k].P[1] = t->F * t[k].P[0];
}
void step(struct track *tracks, int k) { predict(tracks, k); }
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_names_in_c(level):
    Path("track.c").write_text(C_SOURCE)
    assert formulas(remarks(CLANG, "-g", level, source="track.c")) == {4: "t[k].P[1] = t->F·t[k].P[0]"}


def test_a_loop_that_starts_with_a_phi_has_a_place():
    Path("fill.c").write_text("""typedef double matrix __attribute__((matrix_type(8, 8)));
void fill(matrix *out, const matrix *a, int n) {
  matrix m = *a * *a;
  for (int i = 0; i < n; i++) m[i][i] = i;
  *out = m * m;
}
""")
    records = remarks(CLANG, "-O1", source="fill.c")
    assert {each["DebugLoc"]["Line"] for each in records if each["Name"] == "not-batched"} == {"4"}


def test_a_name_stays_text_in_a_picture():
    Path("track.c").write_text(C_SOURCE)
    ir = run(
        CLANG, "-O2", "-g", "-Xclang", "-fenable-matrix", "-S", "-emit-llvm", "track.c", "-o", "-"
    ).stdout
    odd = ir.replace('name: "F"', r'name: "a\22]; b, line: 9 &lt;"')
    run(sys.executable, "-m", "matrixopt", "-passes=dot-matrix", "-disable-output", input=odd)
    picture = Path("matrix.step.dot").read_text()
    assert r'"load t->a\"]; b, line: 9 &amp;lt;\n' in picture
    assert r'"store t[k].P[1]\n' in picture
