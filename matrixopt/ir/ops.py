"""The instructions that the passes look inside."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from matrixopt.ir.addresses import Displacement
from matrixopt.ir.constants import integer_value, number, signed_value
from matrixopt.ir.types import I1, I64, VOID, Shape, Type, integer, vector_of
from matrixopt.ir.values import HOLE, Block, Constant, Instruction, Value
from matrixopt.syntax import word_set

Flags = frozenset[str]

FAST_MATH = frozenset({"reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"})
INTEGER_DIVISIONS = frozenset({"sdiv", "udiv", "srem", "urem"})
BINARY = INTEGER_DIVISIONS | word_set("add sub mul shl lshr ashr and or xor fadd fsub fmul fdiv frem")
CASTS = word_set("trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp bitcast ptrtoint inttoptr")
COMPARISONS = frozenset({"icmp", "fcmp"})
LANEWISE_INTRINSICS = frozenset(
    f"llvm.{name}"
    for name in word_set(
        "abs fabs sqrt fma fmuladd copysign minnum maxnum minimum maximum minimumnum maximumnum floor ceil "
        "trunc rint nearbyint round roundeven smin smax umin umax fshl fshr "
        "sadd.sat uadd.sat ssub.sat usub.sat"
    )
)
CONSTRAINED = "llvm.experimental.constrained."
ALL_MEMORY = frozenset({"argmem", "errnomem", "other"})  # the kinds that a call's attributes tell apart


def spell(flags: Flags) -> str:
    words = [*(flags - FAST_MATH), "fast"] if flags >= FAST_MATH else flags
    return "".join(f"{word} " for word in sorted(words))


def typed(operands: Sequence[Value]) -> str:
    return ", ".join(f"{operand.type} {HOLE}" for operand in operands)


@dataclass(frozen=True)
class Operation:
    """What is done to each lane, at any width."""

    opcode: str  # or the name of an intrinsic
    element: Type  # of the result
    flags: Flags = frozenset()
    predicate: str = ""
    constraints: tuple[str, ...] = ()  # the metadata of a constrained intrinsic, such as `round.dynamic`

    def template(self, result: Type, operands: Sequence[Value]) -> str:
        flags = spell(self.flags)
        if self.constraints:
            callee = self._constrained_callee(result, operands[0].type)
            metadata = "".join(f', metadata !"{each}"' for each in self.constraints)
            return f"call {flags}{result} @{callee}({typed(operands)}{metadata}) strictfp"
        if self.opcode in LANEWISE_INTRINSICS:
            return f"call {flags}{result} @{self.opcode}.{result.mangled}({typed(operands)})"
        if self.opcode in CASTS:
            return f"{self.opcode} {flags}{typed(operands)} to {result}"
        if self.opcode in BINARY or self.opcode in COMPARISONS:
            predicate = f"{self.predicate} " if self.predicate else ""
            return f"{self.opcode} {flags}{predicate}{operands[0].type} {HOLE}, {HOLE}"
        return f"{self.opcode} {flags}{typed(operands)}"

    def _constrained_callee(self, result: Type, operand: Type) -> str:
        name = self.opcode.removeprefix("llvm.")
        overloads = [operand] if result is operand or name.startswith("fcmp") else [result, operand]
        return ".".join([CONSTRAINED + name, *(each.mangled for each in overloads)])


class Elementwise(Instruction):
    """Arithmetic, a comparison, a cast or a select, on scalars or lane by lane on vectors."""

    __match_args__ = ("opcode", "operands")

    def __init__(self, operation: Operation, operands: Sequence[Value], name: str | None = None) -> None:
        lanes = max(operand.type.lanes for operand in operands)
        type = vector_of(lanes, operation.element) if lanes else operation.element
        super().__init__(operation.opcode, type, operation.template(type, operands), operands, name)
        self.operation = operation

    @property
    def flags(self) -> Flags:
        return self.operation.flags

    def set_flags(self, flags: Flags) -> None:
        self.operation = replace(self.operation, flags=flags)
        self.template = self.operation.template(self.type, self.operands)


class Multiply(Instruction):
    __match_args__ = ("left", "right")

    def __init__(
        self, left: Value, right: Value, shape: Shape, flags: Flags, name: str | None = None
    ) -> None:
        self.shape = shape
        self.depth = left.type.lanes // shape.rows
        super().__init__("multiply", vector_of(shape.size, left.type.element), "", [left, right], name)
        self.set_flags(flags)

    def set_flags(self, flags: Flags) -> None:
        self.flags = flags
        suffix = ".".join(each.type.mangled for each in (self, *self.operands))
        arguments = (
            f"{typed(self.operands)}, i32 {self.shape.rows}, i32 {self.depth}, i32 {self.shape.columns}"
        )
        self.template = f"call {spell(flags)}{self.type} @llvm.matrix.multiply.{suffix}({arguments})"

    @property
    def left(self) -> Value:
        return self.operands[0]

    @property
    def right(self) -> Value:
        return self.operands[1]

    @property
    def operand_shapes(self) -> tuple[Shape, ...]:
        return Shape(self.shape.rows, self.depth), Shape(self.depth, self.shape.columns)

    @property
    def may_reorder(self) -> bool:
        return not self.type.is_float or "reassoc" in self.flags


class Transpose(Instruction):
    __match_args__ = ("source",)

    def __init__(self, source: Value, source_shape: Shape, name: str | None = None) -> None:
        self.source_shape = source_shape
        self.shape = source_shape.transposed
        type, (rows, columns) = source.type, source_shape
        template = (
            f"call {type} @llvm.matrix.transpose.{type.mangled}({type} {HOLE}, i32 {rows}, i32 {columns})"
        )
        super().__init__("transpose", type, template, [source], name)

    @property
    def source(self) -> Value:
        return self.operands[0]


class Rearrangement(Instruction):
    """A matrix's elements in another shape. Lowering makes these and replaces them, so none is printed."""

    __match_args__ = ("source",)

    def __init__(self, opcode: str, source: Value, source_shape: Shape, shape: Shape, element: Type) -> None:
        self.source_shape, self.shape = source_shape, shape
        super().__init__(opcode, vector_of(shape.size, element), f"{opcode} {typed([source])}", [source])

    @property
    def source(self) -> Value:
        return self.operands[0]


class Pack(Rearrangement):
    """Each element holds a `group` of the source's, filled with zeros past its edge."""

    def __init__(self, source: Value, source_shape: Shape, group: Shape) -> None:
        element = integer(source.type.element.bits * group.size)
        super().__init__("pack", source, source_shape, source_shape.tiles(group), element)
        self.group = group


class Repeat(Rearrangement):
    """One column or one row, as often as fills the shape."""

    def __init__(self, source: Value, source_shape: Shape, shape: Shape) -> None:
        super().__init__("repeat", source, source_shape, shape, source.type.element)


class Access(Instruction):
    """A load or store that is not atomic. The strided intrinsics have a shape; plain ones do not."""

    shape: Shape | None = None
    align = 1
    volatile = False

    @property
    def _address(self) -> list[Value]:
        return self.operands

    @property
    def pointer(self) -> Value:
        return self._address[0]

    @property
    def stride(self) -> Value | None:
        return self._address[1] if self.shape else None

    @property
    def accessed_type(self) -> Type:
        return self.type

    @property
    def is_plain(self) -> bool:
        """An ordinary `load` or `store`, whose elements have addresses of their own."""
        return self.shape is None and not self.volatile and not self.accessed_type.is_bit_packed

    @property
    def nontemporal(self) -> str | None:
        """The metadata node of that hint."""
        return self.metadata.get("nontemporal")

    @property
    def must_happen_once(self) -> bool:
        """Exactly once, and in its place: it is volatile, or each of its columns is packed bits."""
        return self.volatile or self.accessed_type.element is I1

    @property
    def is_dense(self) -> bool:
        """The lanes lie in memory in their order, with no gaps."""
        if self.shape is None or self.stride is None:
            return True
        return self.shape.columns == 1 or integer_value(self.stride) == self.shape.rows


class Load(Access):
    @staticmethod
    def plain(type: Type, pointer: Value, align: int) -> "Load":
        load = Load("load", type, f"load {type}, {typed([pointer])}, align {align}", [pointer])
        load.align = align
        return load

    @staticmethod
    def shaped(type: Type, pointer: Value, align: int, shape: Shape) -> "Load":
        """The intrinsic, on columns with no gaps."""
        arguments = _shaped_arguments(pointer, align, shape)
        template = f"call {type} @llvm.matrix.column.major.load.{type.mangled}.i64({arguments})"
        load = Load("load", type, template, [pointer, number(I64, shape.rows)])
        load.align, load.shape = align, shape
        return load


def _shaped_arguments(pointer: Value, align: int, shape: Shape) -> str:
    return f"{pointer.type} align {align} {HOLE}, i64 {HOLE}, i1 false, i32 {shape.rows}, i32 {shape.columns}"


class Store(Access):
    @staticmethod
    def shaped(value: Value, pointer: Value, align: int, shape: Shape) -> "Store":
        """The intrinsic, on columns with no gaps."""
        arguments = f"{typed([value])}, {_shaped_arguments(pointer, align, shape)}"
        template = f"call void @llvm.matrix.column.major.store.{value.type.mangled}.i64({arguments})"
        store = Store("store", VOID, template, [value, pointer, number(I64, shape.rows)])
        store.align, store.shape = align, shape
        return store

    @staticmethod
    def plain(value: Value, pointer: Value, align: int) -> "Store":
        store = Store("store", VOID, f"store {typed([value, pointer])}, align {align}", [value, pointer])
        store.align = align
        return store

    @property
    def _address(self) -> list[Value]:
        return self.operands[1:]

    @property
    def value(self) -> Value:
        return self.operands[0]

    @property
    def accessed_type(self) -> Type:
        return self.value.type


class Extract(Instruction):
    """Operands: vector, index."""


class Insert(Instruction):
    """Operands: vector, element, index."""


class Shuffle(Instruction):
    """Operands: two vectors and the mask."""

    @property
    def mask(self) -> list[int | None]:
        mask = self.operands[2]
        assert isinstance(mask, Constant) and mask.elements is not None
        spelled = {"poison": None, "undef": None, "zeroinitializer": 0}
        return [spelled[lane] if lane in spelled else int(lane) for lane in mask.elements]

    @property
    def is_splat(self) -> bool:
        """Every lane is lane 0 of the first operand."""
        mask = self.operands[2]
        return isinstance(mask, Constant) and mask.text == "zeroinitializer"


def is_uniform(value: Value) -> bool:
    """All lanes of this vector are the same, so it has every shape."""
    if isinstance(value, Constant):
        return value.uniform is not None
    return isinstance(value, Shuffle) and value.is_splat


def has_runtime_index(instruction: Value) -> bool:
    return isinstance(instruction, Extract | Insert) and integer_value(instruction.operands[-1]) is None


def is_intrinsic(instruction: Value) -> bool:
    """One of the four `llvm.matrix.*` calls."""
    if isinstance(instruction, Access):
        return instruction.shape is not None
    return isinstance(instruction, Multiply | Transpose)


class Phi(Instruction):
    """Operands alternate: a value, then the block that it comes from."""

    def __init__(self, type: Type, name: str | None = None) -> None:
        super().__init__("phi", type, f"phi {type} ", [], name)

    @property
    def incoming(self) -> Iterator[tuple[Value, Block]]:
        for value, block in zip(self.operands[::2], self.operands[1::2], strict=True):
            assert isinstance(block, Block)
            yield value, block

    def value_from(self, source: Block) -> Value:
        return self.operands[self.operands.index(source) - 1]

    def add_incoming(self, value: Value, block: Block) -> None:
        self.template += f"{', ' if self.operands else ''}[ {HOLE}, {HOLE} ]"
        self.add_operand(value)
        self.add_operand(block)

    def set_incoming(self, pairs: Sequence[tuple[Value, Block]]) -> None:
        block, before = self.block, self.next
        self.erase()
        self.template, self.operands = self.template[: self.template.index(f"[ {HOLE}")], []
        for pair in pairs:
            self.add_incoming(*pair)
        block.insert(self, before)


def phis(block: Block) -> Iterator[Phi]:
    current = block.first
    while isinstance(current, Phi):
        yield current
        current = current.next


class Address(Instruction):
    """A `getelementptr`. Operands: the base, then the indices."""

    displacement: Displacement | None = None

    @staticmethod
    def of_element(element: Type, base: Value, index: Value) -> "Address":
        """In an array of whole bytes, as a matrix is."""
        template = f"getelementptr inbounds {element}, {typed([base, index])}"
        address = Address("getelementptr", base.type, template, [base, index], "vec.gep")
        size, literal = element.bits // 8, signed_value(index)
        address.displacement = (
            Displacement(0, {0: size}) if literal is None else Displacement(literal * size, {})
        )
        return address

    @property
    def offset(self) -> int | None:
        """In bytes, if it is constant."""
        return self.displacement.offset if self.displacement and not self.displacement.scales else None


class Alloca(Instruction):
    size: int | None = None  # in bytes; None if the count is a run-time value


class Call(Instruction):
    """A `call`, `invoke` or `callbr`."""

    callee = ""  # empty if it is indirect, or inline assembly
    attributes: Mapping[str, str] = {}  # the call's own and its callee's
    reads = writes = ALL_MEMORY  # narrowed only where the arguments are the first operands
    is_assembly = False

    @property
    def returns_twice(self) -> bool:
        """Like `setjmp`: any code that follows it may have run by the time that it returns."""
        return "returns_twice" in self.attributes

    @property
    def may_not_return(self) -> bool:
        """It may throw, `longjmp`, suspend a coroutine, end the thread or take the caller's place."""
        always_returns = "nounwind" in self.attributes and "willreturn" in self.attributes
        return not always_returns or self.opcode == "musttail"

    @property
    def is_pure(self) -> bool:
        """It only gives a value: it touches no memory, and always returns."""
        return not (self.reads or self.writes or self.may_not_return)


def branch(*operands: Value) -> Instruction:
    """To a block, or on a condition to one of two."""
    return Instruction("br", VOID, f"br {typed(operands)}", operands)
