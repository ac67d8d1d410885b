"""What tells the two pipelines apart, for one function."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from matrixopt.ir.function import Function
from matrixopt.ir.module import Definition
from matrixopt.ir.ops import FAST_MATH, Elementwise, Flags, Multiply
from matrixopt.ir.types import Shape, Type, parse_type
from matrixopt.ir.values import Instruction
from matrixopt.options import Options
from matrixopt.syntax import NAME
from matrixopt.target.detect import find_target
from matrixopt.target.isa import Target

MAX_ELEMENTS = 1 << 26  # in one matrix: 8192x8192
MAX_COLUMN_ELEMENTS = 256  # column form unrolls everything, so larger matrices become loops
_MAX_REGISTERS = 8  # for one matrix: a product needs room for three
_LEGAL_WIDTH = '"min-legal-vector-width"'


@dataclass(frozen=True)
class Policy:
    options: Options
    target: Target
    tuned: bool  # otherwise column form
    is_strict: bool = False  # the function may change the rounding mode, and test for exceptions

    @cached_property
    def register_bits(self) -> int:
        return max(self.target.vector_bits, 64)

    @property
    def is_row_major(self) -> bool:
        return self.options.matrix_default_layout == "row-major"

    def fits_registers(self, type: Type) -> bool:
        if not self.tuned:
            return type.lanes <= MAX_COLUMN_ELEMENTS
        return type.lanes <= _MAX_REGISTERS * self.target.lanes(type.element)

    def follows_opt(self, *types: Type) -> bool:
        """Values of these types are lowered to the very instructions that opt gives."""
        return not self.tuned and all(self.fits_registers(type) for type in types)

    def column_lanes(self, element: Type) -> int:
        if element.is_float and self.target.flushes_denormals:
            return 1
        return max(1, self.target.column_bits // element.bits)

    def is_dot_product(self, product: Multiply) -> bool:
        """Column form makes it one vector multiply and a reduction."""
        element = product.type.element
        multiplies_well = element.is_float or element.bits <= self.target.widest_multiply
        is_eligible = product.shape.size == 1 and product.depth > 1 and product.may_reorder
        if element.is_float and (self.is_strict or self.target.flushes_denormals):
            return False
        return is_eligible and multiplies_well and self.follows_opt(product.left.type)

    def would_flush_denormals(self, instruction: Instruction) -> bool:
        """Floating-point arithmetic on more than a register, which the back end would give to vectors."""
        is_wide = instruction.type.bits > self.register_bits
        return self.target.flushes_denormals and is_wide and _is_float_arithmetic(instruction)

    def float_flags(self, type: Type, flags: Flags) -> Flags:
        if self.is_strict:  # another order would raise other exceptions
            flags -= {"reassoc"}
        return flags | {"contract"} if type.is_float and self.options.matrix_allow_contract else flags

    def as_written(self, shape: Shape) -> Shape:
        """The user's name for a shape: we hold row-major matrices transposed."""
        return shape.transposed if self.is_row_major else shape


def policy_for(function: Function, options: Options, tuned: bool) -> Policy:
    definition = function.definition
    attributes = definition.attributes
    keys = ("target-cpu", "target-features", "tune-cpu", "prefer-vector-width")
    target = find_target(definition.module.triple, *(attributes.get(f'"{key}"', "") for key in keys))
    if _is_held_to_256_bits(definition, target) and (not tuned or _passes_wide_vectors(definition)):
        target = replace(target, vector_bits=256)
    if target.flushes_denormals and _may_flush_denormals(function):
        target = replace(target, flushes_denormals=False)
    return Policy(options, target, tuned, is_strict="strictfp" in attributes)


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
