"""Hypothesis draws seeds, and each seed is one whole program.

Drawing a program choice by choice would cost more than running it, so `reduce` does the shrinking.
"""

import os
import random

import hypothesis
import pytest
from hypothesis import strategies

from .check import find_problem, run_on_host
from .generator import generate
from .reduce import explain

SEEDS = 1 << 40


class ProblemError(Exception):
    """Carries a seed and what went wrong with its program."""


def search(name, share, record_property, run=run_on_host, **target):
    """Run this share of the profile's number of programs. Each name gets programs of its own."""
    __tracebackhide__ = True
    base = random.Random(f"{os.environ.get('MATRIXOPT_SEED', '0')}/{name}").randrange(SEEDS)
    seen = set()

    @hypothesis.seed(base)
    @hypothesis.settings(max_examples=max(1, round(hypothesis.settings().max_examples * share)))
    @hypothesis.given(strategies.integers(0, SEEDS - 1))
    def each(drawn):
        seen.add(seed := drawn ^ base)
        if problem := find_problem(*generate(seed, **target), run):
            raise ProblemError(seed, problem)

    try:
        each()
    except ProblemError as error:
        report = explain(*error.args, run, **target)
    else:
        return
    finally:
        record_property("programs", len(seen))
    pytest.fail(report, pytrace=False)
