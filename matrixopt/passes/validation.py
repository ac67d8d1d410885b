"""Refuses what LLVM's verifier lets through but has no meaning, or is past our limit."""

import re

from matrixopt.analysis.shapes import matrix_type
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Access, Call, is_intrinsic
from matrixopt.ir.values import Instruction
from matrixopt.policy import MAX_ELEMENTS

_INTRINSIC = re.compile(r"@llvm\.matrix\.(?:multiply|transpose|column\.major\.(?:load|store))\.v\d")


def validate(function: Function) -> None:
    for instruction in function.instructions():
        if problem := _problem(instruction):
            raise function.error(instruction, problem)


def _problem(instruction: Instruction) -> str | None:
    if is_intrinsic(instruction):
        types = [matrix_type(instruction), *(each.type for each in instruction.operands)]
        if (lanes := max(each.lanes for each in types)) > MAX_ELEMENTS:
            return f"a matrix of {lanes} elements is past the limit of {MAX_ELEMENTS}"
        if isinstance(instruction, Access) and instruction.stride and instruction.stride.type.lanes:
            return "the stride must be one integer, not a vector"
    elif isinstance(instruction, Call) and instruction.callee.startswith("@llvm.matrix."):
        if _INTRINSIC.match(instruction.callee):
            return f"{instruction.callee} can only be called, on fixed vectors"
        return f"{instruction.callee} is not a matrix intrinsic"
    return None
