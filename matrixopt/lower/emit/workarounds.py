"""All that lowering does only because of LLVM, each with the fault that it avoids.

LLVM optimises our output again, and some of that undoes the schedule: `BarrierBuilder` stops it. Its back
end also aborts, hangs or gives wrong values on some valid code: `avoid_back_end_faults` rewrites that.
"""

import re

from matrixopt.ir.builder import Builder
from matrixopt.ir.constants import integer_value, number, poison
from matrixopt.ir.function import Function, first_non_phi, meets_dispatch
from matrixopt.ir.module import Module
from matrixopt.ir.ops import COMPARISONS, Elementwise, Extract, Insert, Operation, Phi, Shuffle
from matrixopt.ir.types import FLOAT, I32, VOID, Type, vector_of
from matrixopt.ir.values import Block, Constant, Instruction, Value
from matrixopt.policy import Policy
from matrixopt.target.isa import SEGMENT_BITS
from matrixopt.transforms.rewriter import erase_unused


class BarrierBuilder(Builder):
    """Each barrier is left out on a target where it is not known to be free."""

    def __init__(self, module: Module, block: Block, policy: Policy) -> None:
        super().__init__(module, block)
        self.policy = policy
        self.target = policy.target

    def fence(self, vector: Value) -> Value:
        """The same vector, whose users LLVM cannot fold into the work that made it.

        LLVM pulls a shuffle up through a whole chain of sums, which then runs after the others with its
        factors spilled. It narrows a chain with unused lanes, and shuffles each broadcast to suit. And it
        undoes the joining of narrow loads, which then hold a register each.
        """
        type, target = vector.type, self.target
        is_wanted = target.has_free_barriers and target.broadcasts_loads and not self.policy.is_strict
        if not is_wanted or type.bits < SEGMENT_BITS or type.is_bit_packed or type.bits % FLOAT.bits:
            return vector
        if type.element.bits < FLOAT.bits:  # or a poison lane would spoil those that share its float
            vector = self.apply(Operation("freeze", type.element), vector)
        floats = vector if type.is_float and type.element.bits in (32, 64) else self.cast(vector, FLOAT)
        return self.cast(self.call(floats.type, "@llvm.arithmetic.fence", [floats]), type.element)

    def forget_loads(self) -> None:
        """Keep LLVM from reusing or hoisting the loads that follow.

        There are more of them than registers, so each would only be spilled and loaded again.
        """
        if self.target.has_free_barriers:
            self.emit(VOID, 'fence syncscope("singlethread") acquire', [])

    def hide(self, pointer: Value) -> Value:
        """The same pointer, which SROA does not follow.

        LLVM 22's SROA makes invalid IR of vector stores that come out of address order. It also moves a
        temporary to registers, where the next product needs a shuffle for each free broadcast.
        """
        if not self.target.has_vectors:
            return pointer
        return self.call(pointer.type, "@llvm.strip.invariant.group", [pointer])


def avoid_back_end_faults(function: Function, policy: Policy) -> None:
    """Rewrite lowered code. Each function below describes one fault of LLVM 22's, and can go with it."""
    instructions = list(function.instructions())
    for instruction in instructions:
        _fix_index_of_single_lane(instruction)
        _define_lanes_of_byte_shuffle(instruction)
    if re.match(r"x86_64|amd64|i[3-6]86", function.module.triple) and policy.target.broadcasts_loads:
        has_avx2 = policy.target.integer_bits is None
        (_widen_ragged_loads if has_avx2 else _fence_volatile_loads)(function, instructions)
    if function.module.triple.startswith("riscv") and policy.target.vector_bits >= 64:
        _keep_loads_ahead_of_calls(function, instructions)
        _split_misaligned_accesses(function, instructions)
    _scalarize_odd_singles(function)


def _before(function: Function, instruction: Instruction) -> Builder:
    return Builder.before_instruction(function.module, instruction)


def _fix_index_of_single_lane(access: Instruction) -> None:
    """A run-time index into `<1 x i1>` aborts with AVX-512. Any index but 0 would give poison."""
    if isinstance(access, Extract | Insert) and _is_odd_single(access.operands[0].type):
        access.set_operand(len(access.operands) - 1, number(access.operands[-1].type, 0))


def _define_lanes_of_byte_shuffle(shuffle: Instruction) -> None:
    """x86's back end can loop for ever on a shuffle of 64 bytes that has poison lanes and moves others."""
    if isinstance(shuffle, Shuffle) and shuffle.type.lanes == 64 and shuffle.type.element.bits == 8:
        mask = shuffle.mask
        if None in mask and any(lane not in (None, n) for n, lane in enumerate(mask)):
            shuffle.set_operand(2, Constant.vector(I32, (str(lane or 0) for lane in mask)))


def _fence_volatile_loads(function: Function, instructions: list[Instruction]) -> None:
    """With AVX but not AVX2, a shuffle that repeats the low 128 bits of a wider volatile load hangs.

    LLVM can make that shuffle itself, by forwarding a stored copy of the load to our reads of the copy.
    """
    for load in instructions:
        type = load.type
        is_wide = type.is_float and type.element.bits in (32, 64) and type.bits > 128
        if is_wide and load.template.startswith("load volatile "):
            users = [each for each in load.users if "@llvm.arithmetic.fence" not in each.template]
            if users and load.next:
                fenced = _before(function, load.next).call(type, "@llvm.arithmetic.fence", [load])
                for user in users:
                    user.replace_operand(load, fenced)


def _widen_ragged_loads(function: Function, instructions: list[Instruction]) -> None:
    """With AVX2, an assertion fails if lane 0 of a load such as `<3 x float>` is broadcast and also
    starts a wider vector, as in the column form of Aᵀ·A. Taking it from a widened copy is safe."""
    broadcasts: list[tuple[Instruction, Extract]] = []
    starts: set[Type] = set()  # by type, since LLVM may find that two loads are the same
    for insert in instructions:
        if isinstance(insert, Insert) and isinstance(lane := insert.operands[1], Extract):
            source = lane.operands[0]
            is_ragged = source.type.lanes.bit_count() > 1
            are_first = integer_value(lane.operands[1]) == integer_value(insert.operands[2]) == 0
            if isinstance(source, Instruction) and source.opcode == "load" and is_ragged and are_first:
                if any(isinstance(user, Shuffle) and set(user.mask) == {0} for user in insert.users):
                    broadcasts.append((insert, lane))
                elif insert.type.lanes > source.type.lanes:
                    starts.add(source.type)
    for insert, lane in broadcasts:
        if (source := lane.operands[0]).type in starts:
            b = _before(function, insert)
            insert.set_operand(1, b.extract(b.fit(source, 1 << source.type.lanes.bit_length()), 0))


def _keep_loads_ahead_of_calls(function: Function, instructions: list[Instruction]) -> None:
    """RISC-V's back end folds a vector load into a later select or blend, even past a call that writes the
    memory. It does stop at assembly that may write, and empty assembly costs no code."""
    for call in instructions:
        if call.opcode == "call" and not re.search(r"@llvm\.(?!mem)| asm ", call.template):
            _before(function, call).emit(VOID, 'call void asm sideeffect "", "~{memory}"()', [])


def _split_misaligned_accesses(function: Function, instructions: list[Instruction]) -> None:
    """RISC-V's back end takes an access such as `<3 x double>, align 1` to cover four lanes. It concludes
    that this cannot be a variable of three, and reorders it with the variable's. Powers of two are safe."""
    for access in instructions:
        if found := re.fullmatch(r"(?:load|store) <.*, align (\d+)", access.template):
            type, align = access.type if access.opcode == "load" else access.operands[0].type, int(found[1])
            if type.lanes.bit_count() > 1 and not type.is_bit_packed and align < type.element.bits // 8:
                _split_access(_before(function, access), access, type, align)


def _split_access(b: Builder, access: Instruction, type: Type, align: int) -> None:
    loaded, start = None, 0
    while start < type.lanes:
        count = 1 << (type.lanes - start).bit_length() - 1  # the largest power of two that is left
        address = b.address(type.element, access.operands[-1], number(b.index_type, start))
        if access.opcode == "store":
            b.store(b.shuffle(access.operands[0], None, range(start, start + count)), address, align)
        else:
            part = b.load(vector_of(count, type.element), address, align)
            loaded = b.concatenate([part] if loaded is None else [loaded, part])
        start += count
    if loaded is not None:
        access.replace_with(loaded)
    access.erase()


def _is_odd_single(type: Type) -> bool:
    """A vector of one integer, of a width that machines have no lanes for."""
    return type.lanes == 1 and not type.is_float and type.bits not in (0, 8, 16, 32, 64)


def _scalarize_odd_singles(function: Function) -> None:
    """Do the work on vectors of one odd integer, and their phis, on scalars.

    The back end loses track of the bits above a `<1 x i7>`, so that shifts and divisions give wrong values.
    It also aborts on a `<1 x i128>` that is added to itself.
    """
    leftovers: list[Value] = []
    for instruction in list(function.instructions()):
        if instruction.type.lanes == 1 and (scalar := _as_scalar(function, instruction)) is not None:
            place = first_non_phi(instruction.block) if isinstance(instruction, Phi) else instruction
            vector = _before(function, place).insert_lane(poison(instruction.type), scalar, 0)
            instruction.replace_with(vector)
            instruction.erase()
            leftovers += vector, *instruction.operands
    for extract in list(function.instructions()) if leftovers else ():
        match extract:
            case Extract(operands=[Insert() as insert, _]) if _is_odd_single(insert.type):
                extract.replace_with(insert.operands[1])
                extract.erase()
    erase_unused(leftovers)


def _as_scalar(function: Function, single: Instruction) -> Value | None:
    """New code for the one lane of this instruction, if it works on odd integers."""
    b = _before(function, single)
    if isinstance(single, Elementwise):
        # A condition is no reason: `<1 x i1>` is sound between a comparison and a select.
        inputs = single.operands[1:] if single.opcode == "select" else single.operands
        values = inputs if single.opcode in COMPARISONS else [single, *inputs]
        if any(_is_odd_single(each.type) for each in values):
            lanes = [b.extract(each, 0) if each.type.lanes else each for each in single.operands]
            return b.insert(Elementwise(single.operation, lanes))
    elif isinstance(single, Shuffle) and _is_odd_single(single.type):
        source, lane = divmod(single.mask[0] or 0, single.operands[0].type.lanes)
        return b.extract(single.operands[source], lane)
    elif isinstance(single, Phi) and _is_odd_single(single.type) and _has_room_on_edges(single):
        incoming = {block: value for value, block in single.incoming}
        by_block = {
            block: _before(function, block.terminator).extract(incoming[block], 0) for block in incoming
        }
        phi = Phi(single.type.element)
        for _, block in single.incoming:
            phi.add_incoming(by_block[block], block)
        return b.insert(phi)
    return None


def _has_room_on_edges(phi: Phi) -> bool:
    return not meets_dispatch(phi) and all(value is not block.terminator for value, block in phi.incoming)
