"""Our passes by name."""

from typing import NamedTuple

from matrixopt.analysis.work import calls_matrix_intrinsic, may_hold_work
from matrixopt.lower.columns.lowering import ColumnLowering
from matrixopt.lower.columns.plan import ColumnPlanner
from matrixopt.lower.columns.policy import ColumnPolicy
from matrixopt.lower.function import Lowering
from matrixopt.lower.plan.homes import Planner
from matrixopt.passes.steps import STEPS, Pipeline
from matrixopt.policy import Policy

TUNED = Pipeline(
    Policy,
    Planner,
    Lowering,
    rewrites=(
        "matrix-subscripts",
        "matrix-transposes",
        "matrix-reuse",
        "matrix-chains",
        "matrix-batch",
        "matrix-elements",
    ),
    reads=may_hold_work,
)
COLUMN_FORM = Pipeline(
    ColumnPolicy, ColumnPlanner, ColumnLowering, rewrites=("matrix-transposes",), reads=calls_matrix_intrinsic
)


class Pass(NamedTuple):
    summary: str
    steps: tuple[str, ...]
    pipeline: Pipeline | None = None  # None: tuned if the module names a target
    may_fuse: bool = True

    @property
    def lowers(self) -> bool:
        return "matrix-lower" in self.steps


PASSES = {
    "matrix-tuned": Pass(
        "every step, for the fastest code on each function's CPU", (*TUNED.rewrites, "matrix-lower"), TUNED
    ),
    "lower-matrix-intrinsics": Pass(
        "transposes, fusion and lowering, as opt does them",
        (*COLUMN_FORM.rewrites, "matrix-lower"),
        COLUMN_FORM,
    ),
    "lower-matrix-intrinsics<minimal>": Pass(
        "lowering to columns and nothing else", ("matrix-lower",), COLUMN_FORM, may_fuse=False
    ),
    **{name: Pass(step.summary, (name,)) for name, step in STEPS.items()},
}
