"""The manual's shell commands run, what it quotes of their output is true, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
TOOLS = re.compile(r"\b(?:clang(?:\+\+)?-\d+|ccache|cmake|make|dot)(?=[ \"])")
TOO_SLOW = re.compile(r"pip install|make (?:run|test|bench|fuzz)|-m bench")  # CI or the benchmark runs these


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


SCRIPTS = [
    pytest.param(page, script, id=f"{page.stem}-{number}")
    for page in PAGES
    if page.name != "command.md"  # test_command.py runs its examples
    for number, script in enumerate(blocks(page, "sh"))
    if not TOO_SLOW.search(script)
]


@pytest.mark.parametrize(("page", "script"), SCRIPTS)
def test_commands(page, script, tmp_path):
    if missing := [tool for tool in TOOLS.findall(script) if not shutil.which(tool)]:
        pytest.skip(f"needs {', '.join(missing)}")
    if "x86-64" in script and os.uname().machine != "x86_64":
        pytest.skip("needs x86-64")
    shutil.copytree(ROOT / "test/launcher/project", tmp_path, dirs_exist_ok=True)  # for make and CMake
    for folder in "examples", "test":
        (tmp_path / folder).symlink_to(ROOT / folder)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    if "kalman.c" in script and "dot-matrix" not in script:
        assert b"predict" in (tmp_path / "kalman.o").read_bytes()
    if "-Rpass" in script:
        for quoted in blocks(page, "text"):
            assert without_counts(quoted) in without_counts(done.stderr)
    if "dot -Tsvg" in script:
        assert labels(tmp_path / "kalman.svg") == labels(page.with_name("kalman.svg"))


def without_counts(remarks):
    """They move whenever a kernel is tuned."""
    return re.sub(r"\d+(?= (?:stores|loads|compute))|(?<=cycles: )\d+", "N", remarks)


def labels(picture):
    return sorted(re.findall(r">([^<]+)</text>", picture.read_text(encoding="utf-8")))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), f"no file {file}"
        assert not anchor or anchor in anchors(target), f"no heading {file}#{anchor}"
