"""Running one of our passes on a module."""

import re
from dataclasses import replace

from matrixopt.analysis.shapes import propagate_shapes, subscripted_vectors, verify_shapes
from matrixopt.analysis.work import may_loop_over_elements
from matrixopt.ir.function import Function
from matrixopt.ir.module import Definition, Module
from matrixopt.ir.reader import read_function, write_function
from matrixopt.options import Options
from matrixopt.passes.catalogue import COLUMN_FORM, PASSES, TUNED, Pass
from matrixopt.passes.observer import Observer
from matrixopt.passes.steps import STEPS, Context
from matrixopt.passes.validation import validate
from matrixopt.policy import Policy
from matrixopt.transforms.coroutines import align_coroutine_frames
from matrixopt.transforms.layout import swap_layout
from matrixopt.transforms.unreachable import clear_unreachable

_ELEMENTS = "matrix-elements"  # the one step with work in a function that has only scalars left
_DECLARATION = re.compile(r"\n(?:; Function Attrs:.*\n)?declare [^@\n]*@llvm\.matrix\..*")


def run_pass(name: str, text: str, options: Options, observer: Observer) -> str:
    """From LLVM's canonical print of a verified module to valid text: the same object if nothing changed."""
    chosen, module = PASSES[name], Module(text)
    context = Context(chosen.pipeline or (TUNED if module.triple else COLUMN_FORM), observer)
    if not chosen.may_fuse:
        options = replace(options, fuse_matrix=False)
    changed = chosen.lowers and align_coroutine_frames(module)
    for definition in filter(context.pipeline.reads, module.definitions):
        changed |= _run_on(definition, chosen, options, context)
    if not changed:
        return text
    return _DECLARATION.sub("", str(module)) if chosen.lowers else str(module)


def _run_on(definition: Definition, chosen: Pass, options: Options, context: Context) -> bool:
    """Gives whether the function's text has changed."""
    function = read_function(definition)
    policy = context.pipeline.policy.for_function(function, options)
    validate(function)
    is_sanitized = "sanitize_thread" in definition.attributes
    has_matrices = is_sanitized or propagate_shapes(function, policy) or subscripted_vectors(function, policy)
    if not has_matrices and not (_ELEMENTS in chosen.steps and may_loop_over_elements(definition)):
        return False
    clear_unreachable(function)
    instructions = list(function.instructions())
    _run_steps(chosen.steps if has_matrices else (_ELEMENTS,), chosen.lowers, function, policy, context)
    may_have_changed = has_matrices or list(function.instructions()) != instructions
    if not may_have_changed or all(STEPS[step].only_reports for step in chosen.steps):
        return False
    write_function(function)
    return True


def _run_steps(
    steps: tuple[str, ...], lowers: bool, function: Function, policy: Policy, context: Context
) -> None:
    if policy.is_row_major:
        swap_layout(function)
    if policy.options.verify_matrix_shapes:  # opt's flag has opt's meaning in both pipelines
        verify_shapes(function, COLUMN_FORM.policy.for_function(function, policy.options))
    for name in steps:
        with context.observer.step(name):
            STEPS[name].run(function, policy, context)
        context.observer.after_step(name, function)
    if policy.is_row_major and not lowers:
        swap_layout(function)
