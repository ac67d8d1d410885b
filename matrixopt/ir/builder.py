"""Emitting plain vector IR. Shuffles and lane accesses of constants fold, as they do in LLVM's builder."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from matrixopt.ir.constants import additive_identity, integer_value, number, poison
from matrixopt.ir.module import Module
from matrixopt.ir.ops import (
    FAST_MATH,
    Elementwise,
    Extract,
    Flags,
    Insert,
    Operation,
    Phi,
    Shuffle,
    branch,
    typed,
)
from matrixopt.ir.types import I1, I8, I32, I64, PTR, VOID, Type, vector_of
from matrixopt.ir.values import HOLE, Block, Constant, Instruction, Value

Mask = Sequence[int | None]
LoopBody = Callable[[Value, list[Value]], list[Value]]


def _constant_lanes(value: Value) -> Sequence[str] | None:
    return value.elements if isinstance(value, Constant) else None


class Builder:
    """Appends to `block`. A loop ends that block and continues in a new one."""

    def __init__(self, module: Module, block: Block) -> None:
        self.module = module
        self.block = block
        self.before: Instruction | None = None
        self.location: str | None = None
        self.new_blocks: list[Block] = []

    @staticmethod
    def before_instruction(module: Module, instruction: Instruction) -> "Builder":
        """For straight-line code just ahead of the instruction, at its source location."""
        builder = Builder(module, instruction.block)
        builder.before, builder.location = instruction, instruction.metadata.get("dbg")
        return builder

    @property
    def index_type(self) -> Type:
        return self.module.layout.index_type()

    def insert(self, instruction: Instruction) -> Value:
        if self.location is not None:
            instruction.metadata["dbg"] = self.location
        self.block.insert(instruction, self.before)
        return instruction

    def emit(self, type: Type, template: str, operands: Sequence[Value], name: str | None = None) -> Value:
        return self.insert(Instruction(template.partition(" ")[0], type, template, operands, name))

    def apply(self, operation: Operation, *operands: Value) -> Value:
        first = operands[0]
        if operation.opcode == "bitcast":
            if first.type.element is operation.element:
                return first
            if lanes := _constant_lanes(first):
                casts = (f"bitcast ({first.type.element} {lane} to {operation.element})" for lane in lanes)
                return Constant.vector(operation.element, casts)
        return self.insert(Elementwise(operation, operands))

    def binary(self, opcode: str, left: Value, right: Value, *flags: str, name: str | None = None) -> Value:
        operation = Operation(opcode, left.type.element, frozenset(flags))
        return self.insert(Elementwise(operation, [left, right], name))

    def compare(self, predicate: str, left: Value, right: Value) -> Value:
        return self.apply(Operation("icmp", I1, predicate=predicate), left, right)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.apply(Operation("select", if_true.type.element), condition, if_true, if_false)

    def resize(self, value: Value, type: Type, name: str | None = None) -> Value:
        """An unsigned integer at another width."""
        if (literal := integer_value(value)) is not None:
            return number(type, literal)
        if value.type is type:
            return value
        opcode = "zext" if value.type.bits < type.bits else "trunc"
        return self.insert(Elementwise(Operation(opcode, type), [value], name))

    def cast(self, vector: Value, element: Type) -> Value:
        """The same bits as a vector of other elements."""
        type = vector_of(vector.type.bits // element.bits, element)
        return (
            vector
            if type is vector.type
            else self.emit(type, f"bitcast {typed([vector])} to {type}", [vector])
        )

    def index_below(self, index: Value, limit: int, pointer: Value) -> Value:
        """A subscript that is safe in an address. A wild one makes a lane access poison, but no fault."""
        type = self.module.layout.index_type(pointer.type)
        if (literal := integer_value(index)) is not None:
            return number(type, min(literal, limit - 1))
        index = self.resize(index, type)
        frozen = self.apply(Operation("freeze", type), index)
        return self.apply(Operation("llvm.umin", type), frozen, number(type, limit - 1))

    def ranges_meet(self, start: Value, size: Value, other_start: Value, other_size: Value) -> Value:
        """They do when the start of one lies in a window as long as both, which one compare tests."""
        one = number(size.type, 1)
        distance = self.binary("sub", other_start, start)
        shifted = self.binary("add", distance, self.binary("sub", other_size, one))
        return self.compare("ult", shifted, self.binary("sub", self.binary("add", size, other_size), one))

    def multiply_add(self, left: Value, right: Value, total: Value | None, flags: Flags) -> Value:
        """`total + left * right`; `None` starts a sum."""
        element = left.type.element
        if total is not None and element.is_float and "contract" in flags:
            return self.apply(Operation("llvm.fmuladd", element, flags), left, right, total)
        product = self.apply(Operation("fmul" if element.is_float else "mul", element, flags), left, right)
        return product if total is None else self.add(total, product, flags)

    def add(self, left: Value, right: Value, flags: Flags) -> Value:
        return self.apply(
            Operation("fadd" if left.type.is_float else "add", left.type.element, flags), left, right
        )

    def sum_lanes(self, vector: Value, flags: Flags) -> Value:
        """In any order."""
        element, mangled = vector.type.element, vector.type.mangled
        if not element.is_float:
            return self.call(element, f"@llvm.vector.reduce.add.{mangled}", [vector])
        start = Constant(element, additive_identity(element))
        return self.call(element, f"@llvm.vector.reduce.fadd.{mangled}", [start, vector], flags & FAST_MATH)

    def call(self, type: Type, callee: str, arguments: Sequence[Value], flags: Flags = frozenset()) -> Value:
        modifiers = "".join(f"{flag} " for flag in sorted(flags))
        return self.emit(type, f"call {modifiers}{type} {callee}({typed(arguments)})", arguments)

    def prefetch(self, pointer: Value) -> None:
        """A hint that data will be read, and kept in every cache. It is no access, and cannot fault."""
        for_reading, keep_longest, of_data = (Constant(I32, text) for text in ("0", "3", "1"))
        self.call(VOID, "@llvm.prefetch.p0", [pointer, for_reading, keep_longest, of_data])

    def shuffle(self, first: Value, second: Value | None, mask: Mask, name: str | None = None) -> Value:
        second = second or poison(first.type)
        element = first.type.element
        if (low := _constant_lanes(first)) and (high := _constant_lanes(second)):
            lanes = [*low, *high]
            return Constant.vector(element, ("poison" if n is None else lanes[n] for n in mask))
        indices = Constant.vector(I32, ("poison" if n is None else str(n) for n in mask))
        type, operands = vector_of(len(mask), element), [first, second, indices]
        return self.insert(Shuffle("shufflevector", type, f"shufflevector {typed(operands)}", operands, name))

    def fit(self, vector: Value, lanes: int) -> Value:
        """Its low lanes, or all of them and then poison."""
        have = vector.type.lanes
        if have == lanes:
            return vector
        return self.shuffle(vector, None, [n if n < have else None for n in range(lanes)])

    def concatenate(self, vectors: Sequence[Value]) -> Value:
        """Joins neighbours round by round. Only the last vector may be shorter than the others."""
        while len(vectors) > 1:
            joined = [
                self.shuffle(low, self.fit(high, low.type.lanes), range(low.type.lanes + high.type.lanes))
                for low, high in zip(vectors[::2], vectors[1::2], strict=False)
            ]
            vectors = [*joined, *vectors[2 * len(joined) :]]
        return vectors[0]

    def extract(self, vector: Value, lane: int) -> Value:
        if lanes := _constant_lanes(vector):
            return Constant(vector.type.element, lanes[lane])
        operands = [vector, number(I64, lane)]
        return self.insert(
            Extract("extractelement", vector.type.element, f"extractelement {typed(operands)}", operands)
        )

    def insert_lane(self, vector: Value, scalar: Value, lane: int, name: str | None = None) -> Value:
        if isinstance(scalar, Constant) and (lanes := _constant_lanes(vector)):
            return Constant.vector(scalar.type, [*lanes[:lane], scalar.text, *lanes[lane + 1 :]])
        operands = [vector, scalar, number(I64, lane)]
        return self.insert(
            Insert("insertelement", vector.type, f"insertelement {typed(operands)}", operands, name)
        )

    def splat(self, scalar: Value, lanes: int) -> Value:
        first = self.insert_lane(poison(vector_of(lanes, scalar.type)), scalar, 0, "splat.splatinsert")
        return self.shuffle(first, None, [0] * lanes, "splat.splat")

    def address(self, element: Type, base: Value, index: Value, inbounds: bool = True) -> Value:
        if integer_value(index) == 0:
            return base
        opcode = "getelementptr inbounds" if inbounds else "getelementptr"
        if isinstance(base, Constant) and isinstance(index, Constant):
            return Constant(
                base.type, f"{opcode} ({element}, {base.type} {base.text}, {index.type} {index.text})"
            )
        return self.emit(base.type, f"{opcode} {element}, {typed([base, index])}", [base, index], "vec.gep")

    def address_at(self, element: Type, base: Value, index: int) -> Value:
        return self.address(element, base, number(self.module.layout.index_type(base.type), index))

    def align_up(self, pointer: Value, align: int) -> Value:
        type = self.module.layout.index_type(pointer.type)
        past = self.address(I8, pointer, number(type, align - 1))
        return self.call(pointer.type, "@llvm.ptrmask", [past, number(type, -align)])

    def load(
        self, type: Type, pointer: Value, align: int, volatile: bool = False, nontemporal: str | None = None
    ) -> Value:
        """`nontemporal` is the metadata node of that hint."""
        template = f"load {'volatile ' if volatile else ''}{type}, {pointer.type} {HOLE}, align {align}"
        load = Instruction("load", type, template, [pointer], "col.load" if type.lanes else None)
        return self._access(load, nontemporal)

    def store(
        self, value: Value, pointer: Value, align: int, volatile: bool = False, nontemporal: str | None = None
    ) -> None:
        template = f"store {'volatile ' if volatile else ''}{typed([value, pointer])}, align {align}"
        self._access(Instruction("store", VOID, template, [value, pointer]), nontemporal)

    def _access(self, access: Instruction, nontemporal: str | None) -> Value:
        if nontemporal:
            access.metadata["nontemporal"] = nontemporal
        return self.insert(access)

    def pointer_variable(self, name: str) -> Value:
        """Stack memory for one pointer."""
        return self.emit(PTR, f"alloca ptr, align {self._pointer_alignment}", [], name)

    def load_pointer(self, address: Value) -> Value:
        return self.load(PTR, address, self._pointer_alignment)

    def store_pointer(self, pointer: Value, address: Value) -> None:
        self.store(pointer, address, self._pointer_alignment)

    @property
    def _pointer_alignment(self) -> int:
        return self.index_type.bits // 8

    def masked_load(self, type: Type, pointer: Value, align: int, mask: Constant) -> Value:
        arguments = f"{pointer.type} align {align} {HOLE}, {mask.type} {mask.text}, {type} zeroinitializer"
        template = f"call {type} @llvm.masked.load({arguments})"
        return self.insert(Instruction("masked.load", type, template, [pointer], "col.load"))

    def masked_store(self, value: Value, pointer: Value, align: int, mask: Constant) -> None:
        arguments = f"{value.type} {HOLE}, {pointer.type} align {align} {HOLE}, {mask.type} {mask.text}"
        template = f"call void @llvm.masked.store({arguments})"
        self.insert(Instruction("masked.store", VOID, template, [value, pointer]))

    def start_block(self, block: Block) -> None:
        self.new_blocks.append(block)
        self.block = block

    def merge(self, block: Block, arrivals: Sequence[tuple[Block, Sequence[Value]]]) -> list[Value]:
        """Start a block that each of these branches to with its values, and give their phis."""
        self.start_block(block)
        merged = [Phi(value.type) for value in arrivals[0][1]]
        for source, values in arrivals:
            for phi, value in zip(merged, values, strict=True):
                phi.add_incoming(value, source)
        return [self.insert(phi) for phi in merged]

    def _branch_seldom(self, condition: Value, seldom: Block, usually: Block) -> None:
        jump = branch(condition, seldom, usually)
        jump.metadata["prof"] = '!{!"branch_weights", i32 1, i32 2000}'
        self.insert(jump)

    def leave_if(self, condition: Value, target: Block, name: str) -> None:
        """Branch away on a condition that seldom holds, and go on in a new block of this name."""
        self._branch_seldom(condition, target, following := Block(name))
        self.start_block(following)

    def when(self, condition: Value, name: str, body: Callable[[], list[Value] | None]) -> list[Value]:
        """Runs the body on a condition that seldom holds. The values that it gives are poison otherwise."""
        skipped, taken, after = self.block, Block(name), Block(f"{name}.done")
        self._branch_seldom(condition, taken, after)
        self.start_block(taken)
        results = body() or []
        self.insert(branch(after))
        return self.merge(after, [(self.block, results), (skipped, [poison(each.type) for each in results])])

    def enter_loop(self, header: Block, initial: Sequence[Value], names: Sequence[str] = ()) -> list[Phi]:
        """Branch to a new header, and give its phis, which start with these values."""
        entry = self.block
        self.insert(branch(header))
        self.start_block(header)
        merged = [Phi(value.type, name) for value, name in zip_longest(initial, names)]
        for phi, value in zip(merged, initial, strict=True):
            phi.add_incoming(value, entry)
            self.insert(phi)
        return merged

    def carry_round(self, merged: Sequence[Phi], following: Sequence[Value]) -> None:
        """Give a header's phis their values for the next trip. The present block is the latch."""
        for phi, value in zip(merged, following, strict=True):
            phi.add_incoming(value, self.block)

    def loop(self, name: str, trips: int, step: int, carried: list[Value], body: LoopBody) -> list[Value]:
        """Runs the body for 0, `step`, ... at least once, and gives the values that it carries out."""
        type = self.module.layout.index_type()
        header, after = Block(name), Block(f"{name}.done")
        merged = self.enter_loop(header, [number(type, 0), *carried], [f"{name}.iv", *["sum"] * len(carried)])
        results = body(merged[0], list(merged[1:]))
        following = self.binary("add", merged[0], number(type, step), "nuw", "nsw", name=f"{name}.step")
        self.carry_round(merged, [following, *results])
        latch = branch(self.compare("ne", following, number(type, trips * step)), header, after)
        # The tiler has chosen the unrolling; more of it only spills and bloats.
        latch.metadata["llvm.loop"] = self.module.add_loop_metadata(("unroll.disable", None))
        self.insert(latch)
        self.start_block(after)
        return results
