"""What a user can ask of the passes, with opt's meaning for each of opt's flags."""

from dataclasses import dataclass
from typing import Literal, TypedDict, get_args

from matrixopt.errors import MatrixOptError

Layout = Literal["column-major", "row-major"]
ShapeConflict = Literal["preserve", "first-operand"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """`None` leaves a choice to the pipeline; a value that the user sets holds in every pipeline."""

    fuse_matrix: bool = True
    force_fuse_matrix: bool = False
    fuse_matrix_tile_size: int | None = None
    fuse_matrix_use_loops: bool | None = None
    fuse_matrix_loops_threshold: int | None = None
    matrix_allow_contract: bool = False
    matrix_default_layout: Layout = "column-major"
    matrix_split_matmul_remainder_over_threshold: int | None = None
    matrix_shape_conflict: ShapeConflict = "preserve"
    verify_matrix_shapes: bool = False
    matrix_print_after_transpose_opt: bool = False

    def __post_init__(self) -> None:
        for name, choices in ("matrix_default_layout", Layout), ("matrix_shape_conflict", ShapeConflict):
            require_choice(name, getattr(self, name), get_args(choices))
        for name in (
            "fuse_matrix_tile_size",
            "fuse_matrix_loops_threshold",
            "matrix_split_matmul_remainder_over_threshold",
        ):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, int) or value < 0):
                raise MatrixOptError(f"{name} must be a whole number, not {value!r}")


class OptionKeywords(TypedDict, total=False):
    """The fields of `Options`, for type checkers to hold the callers of `optimize` to."""

    fuse_matrix: bool
    force_fuse_matrix: bool
    fuse_matrix_tile_size: int | None
    fuse_matrix_use_loops: bool | None
    fuse_matrix_loops_threshold: int | None
    matrix_allow_contract: bool
    matrix_default_layout: Layout
    matrix_split_matmul_remainder_over_threshold: int | None
    matrix_shape_conflict: ShapeConflict
    verify_matrix_shapes: bool
    matrix_print_after_transpose_opt: bool


def require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise MatrixOptError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
