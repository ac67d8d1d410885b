"""What is worth running at compile time, judged from the instructions alone."""

from collections.abc import Iterator
from functools import cached_property

from matrixopt.analysis.aliasing import Aliasing, may_write
from matrixopt.analysis.flow import Flow, Loop
from matrixopt.analysis.loops import blocks_of
from matrixopt.analysis.shapes import Shapes
from matrixopt.ir import ops
from matrixopt.ir.calls import COPIES, MASKED_ACCESSES
from matrixopt.ir.constants import float_value, integer_value
from matrixopt.ir.function import Function
from matrixopt.ir.ops import (
    Access,
    Address,
    Alloca,
    Call,
    Elementwise,
    Extract,
    Insert,
    Load,
    Multiply,
    Phi,
    Shuffle,
    Store,
    Transpose,
    phis,
)
from matrixopt.ir.values import Block, Constant, Instruction, Value, identity
from matrixopt.policy import Policy
from matrixopt.regions.traceable import Traceable

_SMALL_PRODUCT = 256  # multiply-adds
_MOST_UNROLLED_STEPS = 1024  # vector multiply-adds
_LARGEST_FACTORISED = 32 * 32  # elements, past which three loops would overrun the budget
_LONGEST_COLUMN = 512  # bytes
_LONGEST_CHAIN = 4  # products that are followed from one, to see whether all of it is used
_ARITHMETIC = frozenset({"fadd", "fsub", "fmul", "fdiv", "llvm.fmuladd", "llvm.fma"})


def is_large(product: Multiply) -> bool:
    """If it is dense too, it is best left to the product kernel."""
    return product.shape.size * product.depth > _SMALL_PRODUCT


class Interest:
    def __init__(self, function: Function, policy: Policy, shapes: Shapes, traceable: Traceable) -> None:
        self.function, self.policy, self.shapes, self.traceable = function, policy, shapes, traceable
        self._aliasing = Aliasing(function)
        self._flow = Flow(function)
        instructions = [each for block in self._flow.order for each in block]
        loops = blocks_of(self._flow)
        self._writers: dict[object, list[Instruction]] = {}  # by the base of the pointer
        for writer in filter(may_write, instructions):
            pointers = [writer.pointer] if isinstance(writer, Store) else writer.operands
            for pointer in (each for each in pointers if each.type.is_pointer):
                self._writers.setdefault(identity(self._base(pointer)), []).append(writer)
        products = [each for each in instructions if isinstance(each, Multiply) and each in traceable]
        structured = self._may_have_structure(instructions) if products else set()

        # Those that may have zeros to skip, or elements that nobody needs.
        self.products = {
            each
            for each in products
            if structured.intersection(each.operands) or _is_partly_used(each) or _is_gram(each)
        }
        self.assembled = set(filter(self._is_assembled, self.products))
        self.builders = self._feeding(self.products) & structured
        self._consumers = {user for product in self.products for user in _lanewise_users(product)}
        self._unrolled = {
            loop.header: blocks for loop, blocks in loops.items() if self._is_worth_unrolling(loop, blocks)
        }
        # The headers of the loops that compute with subscripts.
        self.algorithms = {header for header, blocks in self._unrolled.items() if _is_algorithm(blocks)}
        self._instructions = instructions

    @cached_property
    def stops(self) -> set[Instruction]:
        """No region goes past one of these."""
        return {each for each in self._instructions if each.next is not None and self._must_stop_at(each)}

    def may_unroll(self, loop: Loop) -> bool:
        return loop.header in self._unrolled

    def _base(self, pointer: Value) -> Value:
        base, _ = self._aliasing.origin(pointer)
        return base

    def _writers_of(self, pointer: Value) -> list[Value]:
        return list(self._writers.get(identity(self._base(pointer)), []))

    def _is_assembled(self, product: Multiply) -> bool:
        """A large factor is shuffled together from rows or blocks, which the product might read instead."""
        steps = product.shape.size * product.depth // self.policy.target.lanes(product.type.element)
        shuffled = (each for each in product.operands if isinstance(each, Shuffle) and not each.is_splat)
        return steps <= _MOST_UNROLLED_STEPS and any(
            not self.policy.fits_registers(each.type) for each in shuffled
        )

    def _must_stop_at(self, instruction: Instruction) -> bool:
        is_dense = (
            isinstance(instruction, Multiply) and instruction not in self.products and is_large(instruction)
        )
        return is_dense or instruction not in self.traceable

    def _is_worth_unrolling(self, loop: Loop, blocks: list[Block]) -> bool:
        instructions = [each for block in blocks for each in block]
        if any(isinstance(each, Multiply) or each not in self.traceable for each in instructions):
            return False
        if not _counts_subscripts(loop, set(instructions)) or self._is_over_items(loop, instructions):
            return False
        is_cubic = any(self._flow.loop_of[each].depth > loop.depth + 1 for each in blocks)
        if is_cubic and max(map(_size_subscripted, instructions)) > _LARGEST_FACTORISED:
            return False
        return _is_algorithm(blocks) or any(
            each in self.builders or each in self._consumers for each in instructions
        )

    def _is_over_items(self, loop: Loop, instructions: list[Instruction]) -> bool:
        """Each trip takes another matrix, so unrolling it would only repeat code."""
        counters, inside = set(phis(loop.header)), set(instructions)
        for each in instructions:
            if isinstance(each, Access) and each in self.shapes and each.pointer in inside:
                if not self.policy.fits_registers(each.accessed_type):
                    return True
            elif isinstance(each, Address) and each.displacement:
                strides = [
                    scale for n, scale in each.displacement.scales.items() if each.operands[1 + n] in counters
                ]
                if each.operands[0] in counters and counters.intersection(each.users):
                    strides.append(abs(each.displacement.offset))
                if max(strides, default=0) > _LONGEST_COLUMN:
                    return True
        return False

    def _sources(self, value: Value) -> list[Value]:
        """What the elements of a value, or those that an instruction writes, may come from."""
        if isinstance(value, Load):
            return self._writers_of(value.pointer) if value.type.lanes else []
        if isinstance(value, Store):
            return [value.value]
        if isinstance(value, Call) and value.callee.startswith(("@llvm.memcpy.p0.p0", "@llvm.memmove.p0.p0")):
            return self._writers_of(value.operands[1])
        if (
            isinstance(value, Elementwise | Transpose | Multiply | Shuffle | Insert | Phi)
            and value.type.lanes
        ):
            return [each for each in value.operands if each.type.lanes and isinstance(each, Instruction)]
        return []

    def _feeding(self, products: set[Multiply]) -> set[Value]:
        found: set[Value] = set()
        pending: list[Value] = [operand for each in products for operand in each.operands]
        while pending:
            if (value := pending.pop()) not in found:
                found.add(value)
                pending += self._sources(value)
        return found

    def _may_have_structure(self, instructions: list[Instruction]) -> set[Value]:
        """The values and the writes that may hold zeros which we can see, or are put together from parts."""
        users: dict[Value, list[Value]] = {}
        for each in instructions:
            if each.type.lanes or isinstance(each, Store | Call):
                for source in self._sources(each):
                    users.setdefault(source, []).append(each)
        pending: list[Value] = [each for each in instructions if self._makes_structure(each)]
        pending += (
            operand
            for each in instructions
            if isinstance(each, Multiply)
            for operand in each.operands
            if _has_zero(operand)
        )
        found: set[Value] = set()
        while pending:
            if (value := pending.pop()) not in found:
                found.add(value)
                pending += (each for each in users.get(value, []) if _keeps_structure(each, found))
        return found

    def _makes_structure(self, instruction: Instruction) -> bool:
        match instruction:
            case Load():
                base = self._base(instruction.pointer)
                return isinstance(base, Constant) and base.text in self.function.module.initializers
            case Store():
                is_local = isinstance(self._base(instruction.pointer), Alloca)
                return _has_zero(instruction.value) or (is_local and instruction not in self.shapes)
            case Call():
                return instruction.callee.startswith(COPIES) or self.traceable.callee(instruction) is not None
            case Insert():
                return not all(map(ops.is_uniform, instruction.users))
            case Shuffle():
                return not instruction.is_splat
        return isinstance(instruction, Elementwise | Transpose | Multiply) and any(
            map(_has_zero, instruction.operands)
        )


def _has_zero(value: Value) -> bool:
    if not isinstance(value, Constant):
        return False
    texts = set(value.elements or []) if value.type.lanes else {value.text}
    scalars = (Constant(value.type.element, text) for text in texts)
    return any(
        each.text == "zeroinitializer" or 0 in (float_value(each), integer_value(each)) for each in scalars
    )


def _keeps_structure(user: Value, structured: set[Value]) -> bool:
    """A sum has zeros only where both its operands do, and a product seldom has any unless both do."""
    if isinstance(user, Multiply):
        has_constant = any(isinstance(each, Constant) for each in user.operands)
        return has_constant or structured.issuperset(user.operands)
    if isinstance(user, Elementwise) and user.opcode in ("fadd", "fsub", "add", "sub"):
        return all(each in structured or _has_zero(each) for each in user.operands)
    return True


def _lanewise_users(value: Value) -> Iterator[Instruction]:
    """Those of the value, and of what is made from it lane by lane."""
    seen, pending = {value}, [value]
    while pending:
        for user in pending.pop().users:
            if not isinstance(user, Elementwise | Transpose):
                yield user
            elif user not in seen:
                seen.add(user)
                pending.append(user)


def _is_partly_used(product: Multiply, depth: int = _LONGEST_CHAIN) -> bool:
    return all(
        isinstance(user, Extract | Shuffle)
        or (isinstance(user, Multiply) and depth > 0 and _is_partly_used(user, depth - 1))
        for user in _lanewise_users(product)
    )


def _is_gram(product: Multiply) -> bool:
    """A·Aᵀ or Aᵀ·A."""
    pairs = (product.left, product.right), (product.right, product.left)
    return any(isinstance(each, Transpose) and each.source is other for each, other in pairs)


def _size_subscripted(instruction: Instruction) -> int:
    """The elements of the matrix, if this is a subscript or clang's promise that one is in range."""
    if isinstance(instruction, Extract | Insert):
        return instruction.operands[0].type.lanes
    user = instruction.only_user
    is_promise = isinstance(user, Call) and user.callee == "@llvm.assume"
    if is_promise and isinstance(instruction, Elementwise) and instruction.operation.predicate == "ult":
        return integer_value(instruction.operands[1]) or 0
    return 0


def _is_algorithm(blocks: list[Block]) -> bool:
    """It does arithmetic on elements that it reads, and writes elements."""
    instructions = [each for block in blocks for each in block]
    operands = (operand for each in instructions if each.opcode in _ARITHMETIC for operand in each.operands)
    return any(map(_is_element, operands)) and any(map(_writes_element, instructions))


def _is_element(value: Value) -> bool:
    if isinstance(value, Shuffle | Insert):  # as LLVM's vectoriser gathers them
        return any(map(_is_element, reversed(value.operands[:2])))
    if isinstance(value, Extract):
        return not isinstance(value.operands[0], Elementwise)
    return isinstance(value, Load) or (isinstance(value, Call) and value.callee.startswith(MASKED_ACCESSES))


def _writes_element(instruction: Instruction) -> bool:
    if isinstance(instruction, Insert):
        return ops.has_runtime_index(instruction)
    is_masked = isinstance(instruction, Call) and instruction.callee.startswith(MASKED_ACCESSES)
    return isinstance(instruction, Store) or (is_masked and not instruction.type.lanes)


def _counts_subscripts(loop: Loop, inside: set[Instruction]) -> bool:
    """Its counter reaches an address or a subscript. Otherwise it repeats the same work, as in time."""
    pending: list[Value] = [each for each in phis(loop.header) if not each.type.is_float]
    seen = set(pending)
    while pending:
        value = pending.pop()
        for user in inside.intersection(value.users):
            if isinstance(user, Address | Access) or (
                isinstance(user, Extract | Insert) and user.operands[-1] is value
            ):
                return True
            if user not in seen and not user.type.is_float:
                seen.add(user)
                pending.append(user)
    return False
