"""The choices that the passes make for one function: from the user's options, its CPU and its attributes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from matrixopt.ir.function import Function
from matrixopt.ir.module import Definition
from matrixopt.ir.ops import FAST_MATH, Elementwise, Flags, Multiply
from matrixopt.ir.types import Shape, Type, parse_type
from matrixopt.ir.values import Instruction, Value
from matrixopt.options import Options
from matrixopt.syntax import NAME
from matrixopt.target.detect import find_target
from matrixopt.target.isa import Target

MAX_ELEMENTS = 1 << 26  # in one matrix: 8192x8192
_LEGAL_WIDTH = '"min-legal-vector-width"'


@dataclass(frozen=True)
class Policy:
    """The tuned pipeline's. `lower/columns/policy.py` overrides it for column form."""

    options: Options
    target: Target
    is_strict: bool = False  # the function may change the rounding mode, and test for exceptions

    treats_vectors_as_matrices: ClassVar[bool] = True  # those that are subscripted or long
    unrolls_square_tiles: ClassVar[bool] = False

    @classmethod
    def for_function(cls, function: Function, options: Options) -> "Policy":
        definition, attributes = function.definition, function.definition.attributes
        keys = ("target-cpu", "target-features", "tune-cpu", "prefer-vector-width")
        target = find_target(definition.module.triple, *(attributes.get(f'"{key}"', "") for key in keys))
        if target.flushes_denormals and _may_flush_denormals(function):
            target = replace(target, flushes_denormals=False)
        return cls(options, cls.usable_target(target, definition), is_strict="strictfp" in attributes)

    @classmethod
    def usable_target(cls, target: Target, definition: Definition) -> Target:
        """We use the CPU's full width, unless making that legal would change how an argument is passed."""
        held = cls.held_to_legal_width(target, definition)
        return held if held is not target and _passes_wide_vectors(definition) else target

    @staticmethod
    def held_to_legal_width(target: Target, definition: Definition) -> Target:
        return replace(target, vector_bits=256) if _is_held_to_256_bits(definition, target) else target

    @cached_property
    def register_bits(self) -> int:
        return max(self.target.vector_bits, 64)

    @property
    def operation_bits(self) -> int:
        """The width of one operation, in remarks and against the threshold for loops."""
        return self.target.vector_bits

    @property
    def is_row_major(self) -> bool:
        return self.options.matrix_default_layout == "row-major"

    def user_shape(self, shape: Shape) -> Shape:
        """The shape as the user wrote it: we hold row-major matrices transposed."""
        return shape.transposed if self.is_row_major else shape

    def fits_registers(self, type: Type) -> bool:
        return type.lanes <= self.target.matrix_registers * self.target.lanes(type.element)

    def subscripts_in_memory(self, type: Type) -> bool:
        """Within one narrow register, LLVM's own run-time lane access does as well as memory."""
        return type.is_numeric_vector and (type.bits > 256 or not self.fits_registers(type))

    def carries_shape(self, instruction: Instruction) -> bool:
        """Whether this insertion or element-wise operation takes the shape of its operands."""
        return True

    def shape_operands(self, instruction: Instruction) -> Sequence[Value]:
        """The operands that give the instruction their shape, or take one from it."""
        return instruction.operands

    def square_tile_size(self, largest_matrix: int) -> int:
        """The edge of a product's tiles, given the size of its largest matrix; 0 leaves it to the search."""
        return self.options.fuse_matrix_tile_size or 0

    def would_flush_denormals(self, instruction: Instruction) -> bool:
        """Floating-point arithmetic on more than a register, which the back end would give to vectors."""
        is_wide = instruction.type.bits > self.register_bits
        return self.target.flushes_denormals and is_wide and _is_float_arithmetic(instruction)

    def float_flags(self, type: Type, flags: Flags) -> Flags:
        """An instruction's flags, with what the options add and the function forbids."""
        if self.is_strict:  # another order would raise other exceptions
            flags -= {"reassoc"}
        return flags | {"contract"} if type.is_float and self.options.matrix_allow_contract else flags


def _may_flush_denormals(function: Function) -> bool:
    """An attribute says so or, as LLVM's vectorisers take it, all the arithmetic is `fast`."""
    keys = ('"denormal-fp-math-f32"', '"denormal-fp-math"', "denormal_fpenv")  # the last from LLVM 23 on
    if any("preserve" in function.definition.attributes.get(key, "") for key in keys):
        return True
    arithmetic = [each for each in function.instructions() if _is_float_arithmetic(each)]
    return all(each.flags >= FAST_MATH for each in arithmetic if isinstance(each, Multiply | Elementwise))


def _is_float_arithmetic(instruction: Instruction) -> bool:
    is_arithmetic = instruction.opcode in ("multiply", "fadd", "fsub", "fmul", "llvm.fmuladd", "llvm.fma")
    return is_arithmetic and instruction.type.is_float


def allow_full_width(definition: Definition, target: Target) -> None:
    """Stop the back end from cutting each of our 512-bit vectors in two."""
    if _is_held_to_256_bits(definition, target):
        definition.update_attributes({_LEGAL_WIDTH: "512"})


def _is_held_to_256_bits(definition: Definition, target: Target) -> bool:
    legal = definition.attributes.get(_LEGAL_WIDTH, "")
    return target.vector_bits > 256 and legal.isdigit() and int(legal) <= 256


def _passes_wide_vectors(definition: Definition) -> bool:
    """Making 512 bits legal would change how this function, or one that it calls, takes its arguments."""
    calls = re.findall(
        rf"\n  (?:%{NAME} = )?(?:\w*tail )?(?:call|invoke) (?![^(\n]*@llvm\.)(.*)", f"\n{definition.body}"
    )
    pending = [definition.header, *calls]
    seen: set[str] = set()
    while pending:
        text = re.sub(r"\b(?:byval|sret|byref|elementtype)\([^)]*\)", "", pending.pop())
        if any(parse_type(vector).bits > 256 for vector in re.findall(r"<\d+ x \w+>", text)):
            return True
        names = definition.module.named_types.keys() & set(re.findall(rf"%{NAME}", text)) - seen
        seen |= names
        pending += (definition.module.named_types[name] for name in names)
    return False
