"""What a user can ask of the passes, with opt's meaning for each of opt's flags."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Options:
    """`None` leaves a choice to the pipeline; a value that the user sets holds in every pipeline."""

    fuse_matrix: bool = True
    force_fuse_matrix: bool = False
    fuse_matrix_tile_size: int | None = None
    fuse_matrix_use_loops: bool | None = None
    matrix_allow_contract: bool = False
    matrix_default_layout: Literal["column-major", "row-major"] = "column-major"
    matrix_split_matmul_remainder_over_threshold: int | None = None
    matrix_shape_conflict: Literal["preserve", "first-operand"] = "preserve"
    verify_matrix_shapes: bool = False
    matrix_print_after_transpose_opt: bool = False
