"""scripts/update_checks.py writes checks that hold for the output, and fail for any wrong one."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parent.parent / "scripts" / "update_checks.py"
CHECKERS = {
    "PyPI": shutil.which("filecheck", path=Path(sys.executable).parent),
    "LLVM": shutil.which("FileCheck-22"),
}

# Standing in for a tool, `sed` prints the test's own IR.
RUN = "; RUN: sed '/^;/d' %s | FileCheck %s --match-full-lines\n"
IR = """\
define i8 @CHECK_RUN_CHECK(i64 %a, i64 %b, ptr %p) #0 {
entry:
  %0 = sub i64 %a, %b
  %trunc = trunc i64 %0 to i8
  store [1 x [1 x i8]] [[1 x i8] c"a"], ptr %p, align 1, !nontemporal !3
  br label %loop

loop:                                             ; preds = %loop, %entry
  %x.y = phi i8 [ %trunc, %entry ], [ %x_y, %loop ]
  %x_y = add i8 %x.y, 1
  %CHECK = trunc i8 %x_y to i1
  br i1 %CHECK, label %loop, label %1

1:                                                ; preds = %loop
  %"a b" = mul i8 %trunc, %x_y
  ret i8 %"a b"
}
"""
MISTAKES = [
    ("%a, %b", "%b, %a"),
    ("%x.y, 1", "%x.y, 12"),
    ("%x.y, 1", "%x_y, 1"),
    ("i64 %0 to", "i64 %a to"),
    ("[ %trunc, %entry ]", "[ %trunc, %loop ]"),
    ("label %loop, label %1", "label %entry, label %1"),
    ("  br label", "  fence seq_cst\n  br label"),
    ("RUN_CHECK(", "OTHER("),
]


@pytest.fixture(params=CHECKERS)
def passes(request):
    if not (checker := CHECKERS[request.param]):
        pytest.skip(f"needs {request.param}'s FileCheck")

    def check(test, output, *options):
        command = [checker, test, "--match-full-lines", *options]
        return not subprocess.run(
            command, input=output, text=True, capture_output=True, check=False
        ).returncode

    return check


@pytest.fixture
def test(tmp_path):
    return tmp_path / "a test.ll"


def update(test, text=None):
    if text is not None:
        test.write_text(text)
    return subprocess.run([sys.executable, SCRIPT, test], capture_output=True, text=True, check=False)


def test_checks_hold_whatever_the_names_and_numbers(test, passes):
    assert update(test, RUN + IR).returncode == 0
    assert passes(test, IR)
    assert passes(
        test, IR.replace("%0", "%7").replace("loop", "again").replace("#0", "#12").replace("!3", "!4")
    )


def test_checks_catch_every_mistake(test, passes):
    assert update(test, RUN + IR).returncode == 0
    assert [wrong for right, wrong in MISTAKES if passes(test, IR.replace(right, wrong))] == []


def test_old_checks_go_and_other_lines_stay(test):
    kept = "; RUN: true | FileCheck %s --check-prefix=OWN\n; OWN: by hand\n; A comment.\n"
    update(test, RUN + kept + "; CHECK-NEXT: stale\n" + IR)
    once = test.read_text()
    assert kept in once and "stale" not in once
    assert update(test).returncode == 0
    assert test.read_text() == once


def test_runs_share_a_prefix_only_where_they_agree(test, passes):
    ir = IR + "define void @same() {\n  ret void\n}\n"
    runs = (
        "; RUN: sed '/^;/d' %s | FileCheck %s --match-full-lines --check-prefixes=SUB,BOTH\n"
        "; RUN: sed '/^;/d; s/sub/xor/' %s \\\n"
        "; RUN:   | FileCheck %s --match-full-lines --check-prefixes=BOTH,XOR\n"
    )
    assert update(test, runs + ir).returncode == 0
    assert test.read_text().count("-LABEL:") == 3
    assert passes(test, ir, "--check-prefixes=SUB,BOTH")
    assert passes(test, ir.replace("sub", "xor"), "--check-prefixes=BOTH,XOR")
    assert not passes(test, ir, "--check-prefixes=BOTH,XOR")


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        (RUN.replace(" --match-full-lines", ""), "no RUN line"),
        (RUN.replace("sed", "false | sed"), "ended with status 1"),
        (RUN + RUN.replace("/d'", "/d; s/sub/xor/'"), "differently"),
        (RUN.replace("\n", " --check-prefixes=CHECK,SPARE\n"), "no function needs the prefix SPARE"),
        (RUN.replace("\n", " --check-prefixes=COMMON\n"), "for comments"),
        (RUN.replace("\n", " --check-prefixes=A --check-prefixes=B\n"), "in one option"),
    ],
)
def test_a_refused_test_is_left_as_it_was(test, runs, message):
    done = update(test, runs + IR)
    assert done.returncode == 1
    assert done.stderr.startswith(f"{test}: error: ") and message in done.stderr
    assert test.read_text() == runs + IR
