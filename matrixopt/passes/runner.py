"""Running one of our passes on a module."""

import re
from collections.abc import Iterator
from dataclasses import replace

from matrixopt.analysis.shapes import propagate_shapes, subscripted_vectors, verify_shapes
from matrixopt.ir.function import Function
from matrixopt.ir.module import Module
from matrixopt.ir.reader import read_function, write_function
from matrixopt.options import Options
from matrixopt.passes.catalogue import COLUMN_FORM, PASSES, TUNED, Pass
from matrixopt.passes.observer import Observer
from matrixopt.passes.steps import STEPS, Context, Pipeline
from matrixopt.passes.validation import validate
from matrixopt.policy import Policy
from matrixopt.transforms.coroutines import align_coroutine_frames
from matrixopt.transforms.layout import swap_layout
from matrixopt.transforms.unreachable import clear_unreachable

_DECLARATION = re.compile(r"\n(?:; Function Attrs:.*\n)?declare [^@\n]*@llvm\.matrix\..*")


def run_pass(name: str, text: str, options: Options, observer: Observer) -> str:
    """From LLVM's canonical print of a verified module to valid text: the same object if nothing changed."""
    chosen, module = PASSES[name], Module(text)
    context = Context(chosen.pipeline or (TUNED if module.triple else COLUMN_FORM), observer)
    if not chosen.may_fuse:
        options = replace(options, fuse_matrix=False)
    changed = chosen.lowers and align_coroutine_frames(module)
    for function, policy in _matrix_functions(module, options, context.pipeline):
        _run_steps(chosen, function, policy, context)
        if not all(STEPS[step].only_reports for step in chosen.steps):
            write_function(function)
            changed = True
    if not changed:
        return text
    return _DECLARATION.sub("", str(module)) if chosen.lowers else str(module)


def _matrix_functions(
    module: Module, options: Options, pipeline: Pipeline
) -> Iterator[tuple[Function, Policy]]:
    for definition in filter(pipeline.reads, module.definitions):
        function = read_function(definition)
        policy = pipeline.policy.for_function(function, options)
        validate(function)
        is_sanitized = "sanitize_thread" in definition.attributes
        if is_sanitized or propagate_shapes(function, policy) or subscripted_vectors(function, policy):
            clear_unreachable(function)
            yield function, policy


def _run_steps(chosen: Pass, function: Function, policy: Policy, context: Context) -> None:
    if policy.is_row_major:
        swap_layout(function)
    if policy.options.verify_matrix_shapes:  # opt's flag has opt's meaning in both pipelines
        verify_shapes(function, COLUMN_FORM.policy.for_function(function, policy.options))
    for name in chosen.steps:
        with context.observer.step(name):
            STEPS[name].run(function, policy, context)
        context.observer.after_step(name, function)
    if policy.is_row_major and not chosen.lowers:
        swap_layout(function)
