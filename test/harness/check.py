"""Lower a program, run it, and compare all of its memory with the reference's."""

import contextlib
import functools
import re
import textwrap

from . import native
from .elements import UnspecifiedError
from .memory import Layout
from .native import StageError, in_lowerer, in_runner

LONGEST_LISTING = 20_000
VOLATILE = re.compile(r" volatile |@llvm\.(mem|matrix\.column).*, i1 true")


def run_on_host(code, image):
    return in_runner(native.execute, code, image)


def listing(program, settings, problem, ir=None):
    """The input as a file, under comments that say how it was run and what went wrong."""
    comments = f"{problem.rstrip()}\n{settings}\n{program.describe_call()}\n"
    return textwrap.indent(comments, "; ") + (ir or settings.module(program))


@functools.lru_cache(maxsize=1)
def _build(ir, settings):
    """Cached for the tests that call one kernel with several sets of arguments."""
    lowered = in_lowerer(native.lower, ir, settings)
    if VOLATILE.search(ir) and not VOLATILE.search(lowered) and not settings.runs_llvm_passes:
        raise StageError("no volatile access is left")
    return lowered, in_runner(native.compile_object, lowered, settings)


def attempt(program, settings, ir=None, run=run_on_host):
    """Return the lowered IR, or raise StageError. With `run=None` it is only verified and compiled."""
    final = program.run()
    lowered, code = _build(ir or settings.module(program), settings)
    if run:
        _compare(program, code, run, final)
        for description, changes in program.reruns:
            with contextlib.suppress(UnspecifiedError):
                _compare(program, code, run, program.run(changes), description)
    return lowered


def _compare(program, code, run, final, *notes):
    layout = Layout(program.buffers)
    contents = run(code, layout.image(program.arguments.values(), final))
    if contents and (differences := list(layout.differences(contents, final, program.signed_zeros))):
        raise StageError("\n".join(["wrong values", *differences, *notes]))


def find_problem(program, settings, run=run_on_host):
    try:
        attempt(program, settings, run=run)
    except StageError as error:
        return str(error)
    return None


def check(program, settings, ir=None, run=run_on_host):
    """Assert that the lowered program is right, and return its IR.

    `ir` is lowered in place of the program's own text, for forms that the builder cannot write.
    """
    __tracebackhide__ = True
    try:
        return attempt(program, settings, ir, run)
    except StageError as error:
        raise AssertionError(listing(program, settings, str(error), ir)[:LONGEST_LISTING]) from None
