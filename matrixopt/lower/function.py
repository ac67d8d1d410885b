"""Lowering one function: each matrix instruction, in order, becomes vector code or a deferred expression."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace

from matrixopt.analysis.shapes import matrix_type
from matrixopt.ir import ops
from matrixopt.ir.constants import integer_value
from matrixopt.ir.function import Function
from matrixopt.ir.ops import (
    Elementwise,
    Extract,
    Insert,
    Load,
    Multiply,
    Phi,
    Shuffle,
    Store,
    Transpose,
)
from matrixopt.ir.types import I1, Shape
from matrixopt.ir.values import Block, Constant, DebugRecord, Instruction, Value
from matrixopt.lower import columns, overlap
from matrixopt.lower.buffers import allocate_buffers
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.frame import Frame
from matrixopt.lower.homes import Homes
from matrixopt.lower.matrix import Mapped, Matrix
from matrixopt.lower.merges import Merges
from matrixopt.lower.operands import Operands
from matrixopt.lower.prepare import is_copy, splat_scalar
from matrixopt.lower.product import Product
from matrixopt.lower.registers import Registers
from matrixopt.lower.schedule import Schedule, assign
from matrixopt.lower.view import View, padded_rows
from matrixopt.policy import Policy, allow_full_width
from matrixopt.transforms.rewriter import erase_unused


@dataclass(frozen=True)
class Outcome:
    """What became of one instruction that was not deferred, with all that was fused into it."""

    executed: Counter[str]
    schedule: Schedule | None = None
    checks_overlap: bool = False


def lower_function(
    function: Function, policy: Policy, homes: Homes, schedules: dict[Hashable, object]
) -> dict[Instruction, Outcome]:
    """`schedules` remembers the cost model's choices for this policy, from one function to the next."""
    return _Lowering(function, policy, homes, schedules).run()


class _Lowering:
    def __init__(
        self, function: Function, policy: Policy, homes: Homes, schedules: dict[Hashable, object]
    ) -> None:
        self.function = function
        self.policy = policy
        self.homes = homes
        self.shapes = homes.shapes
        self.frame = Frame(function, policy.target)
        self.buffers = allocate_buffers(homes, self.frame)
        self.b = Emitter(self.frame, policy, function.blocks[0], schedules)
        self.operands = Operands(self.b, homes.shapes)
        self.outcomes: dict[Instruction, Outcome] = {}
        self.schedule: Schedule | None = None
        self.checks_overlap = False
        instructions = list(function.instructions())
        self.phis = [each for each in instructions if isinstance(each, Phi) and each not in self.shapes]
        self.splats = [
            op for each in instructions if each in self.shapes for op in each.operands if ops.is_uniform(op)
        ]
        self.read_flat = {each for each in self.shapes if any(self._needs_flat(user) for user in each.users)}
        in_registers = (each for each in self.shapes if each not in self.buffers)
        self.merges = Merges(self.b, self.operands, [each for each in in_registers if isinstance(each, Phi)])

    def _needs_flat(self, user: Instruction) -> bool:
        return user not in self.shapes and not self._reads_element(user)

    def _reads_element(self, instruction: Instruction) -> bool:
        if not isinstance(instruction, Extract) or (vector := instruction.operands[0]) not in self.shapes:
            return False
        is_view = vector in self.buffers or vector in self.homes.deferred
        return is_view or not (self.policy.follows_opt(vector.type) or ops.has_runtime_index(instruction))

    def run(self) -> dict[Instruction, Outcome]:
        parts = {block: self._lower_block(block) for block in self.homes.flow.order}
        ends = {block: each[-1] for block, each in parts.items()}
        for phi in self.phis:
            for n, (_, block) in enumerate(list(phi.incoming)):
                phi.set_operand(2 * n + 1, ends.get(block, block))
        self.merges.finish(ends)
        self.function.blocks = [each for block in self.function.blocks for each in parts.get(block, [block])]
        self.frame.finish()
        erase_unused(self.splats)
        if self.b.widest > 256:
            allow_full_width(self.function.definition, self.policy.target)
        return self.outcomes

    def _lower_block(self, block: Block) -> list[Block]:
        """Empty the block and fill it again. Gives it and the blocks that our loops add after it."""
        b, instructions = self.b, list(block)
        block.link(None, None)
        b.block, b.new_blocks = block, []
        unflattened: list[Instruction] = []
        for instruction in instructions:
            b.location = instruction.metadata.get("dbg")
            if instruction is instructions[-1]:
                self.merges.leave(block)
            if not isinstance(instruction, Phi) and not instruction.opcode.endswith("pad"):
                for each in unflattened:
                    self.operands.flatten_now(each)
                unflattened = []
            instruction.release()
            if instruction in self.shapes:
                self.frame.start_assignment(b.block, block)
                self._lower(instruction)
                if instruction in self.read_flat and isinstance(
                    self.operands.lowered[instruction], Registers
                ):
                    unflattened.append(instruction)
            elif self._reads_element(instruction):
                instruction.replace_with(self.operands.element(*instruction.operands))
            else:
                if not isinstance(instruction, DebugRecord):
                    instruction.operands = [self.operands.flat(each) for each in instruction.operands]
                b.block.insert(instruction)
        return [block, *b.new_blocks]

    def _lower(self, instruction: Instruction) -> None:
        self.b.executed, self.schedule, self.checks_overlap = Counter(), None, False
        if isinstance(instruction, Store):
            self._store(instruction)
        else:
            self.operands.lowered[instruction] = self._value(instruction, self.shapes[instruction])
        self.outcomes[instruction] = Outcome(self.b.executed, self.schedule, self.checks_overlap)

    def _value(self, instruction: Instruction, shape: Shape) -> Matrix:
        if isinstance(instruction, Phi):
            return (
                self._buffer(instruction) if instruction in self.buffers else self.merges.enter(instruction)
            )
        if isinstance(instruction, Insert):
            return self._insert(instruction, shape)
        if self._is_in_column_form(instruction):
            return self._settle(instruction, Registers.of_vectors(shape, self._columns(instruction, shape)))
        if self._is_plain_import(instruction):
            buffer = self._buffer(instruction)
            self.operands.store_flat(instruction.operands[0], buffer)
            return buffer
        expression = self._expression(instruction, shape)
        return expression if instruction in self.homes.deferred else self._compute(instruction, expression)

    def _is_plain_import(self, instruction: Instruction) -> bool:
        if not is_copy(instruction) or instruction not in self.buffers or instruction.type.is_bit_packed:
            return False
        source = instruction.operands[0]
        return not isinstance(source, Constant) and source not in self.shapes and splat_scalar(source) is None

    def _settle(self, instruction: Instruction, computed: Registers) -> Matrix:
        return self._compute(instruction, computed) if instruction in self.buffers else computed

    def _compute(self, instruction: Instruction, expression: Matrix) -> Matrix:
        if instruction not in self.buffers:
            registers = Registers.empty(expression.shape, expression.element)
            self.schedule = assign(self.b, registers, expression)
            return registers
        buffer = self._buffer(instruction)
        is_there = isinstance(expression, View) and expression.pointer is buffer.pointer
        if not is_there:
            self.schedule = assign(self.b, buffer, expression)
        return buffer

    def _buffer(self, value: Value) -> View:
        buffer, shape, element = self.buffers[value], self.shapes[value], value.type.element
        stride = padded_rows(shape.rows, self.b.target.lanes(element)) if buffer.is_padded else shape.rows
        assert buffer.slot is not None
        pointer = self.frame.reserve(buffer.slot, stride * shape.columns * self.b.module.layout.size(element))
        return replace(View.temporary(shape, element, pointer, stride), is_reread=buffer.is_padded)

    def _expression(self, instruction: Instruction, shape: Shape) -> Matrix:
        matrix = self.operands.matrix
        match instruction:
            case Load():
                return self._view(instruction, shape)
            case Transpose(source) if self.policy.follows_opt(source.type):
                return self.operands.in_columns(source, instruction.source_shape).transposed()
            case Transpose(source):
                return matrix(source, instruction.source_shape).transposed()
            case Multiply():
                left, right = map(matrix, instruction.operands, instruction.operand_shapes)
                return Product(left, right, self.policy.float_flags(instruction.type, instruction.flags))
            case Shuffle():
                return self.operands.shuffled(instruction, shape)
        assert isinstance(instruction, Elementwise)
        if is_copy(instruction):
            return matrix(instruction.operands[0], shape)
        arguments = [matrix(each, shape) if each.type.lanes else each for each in instruction.operands]
        return Mapped(self._operation(instruction), arguments)

    def _operation(self, instruction: Elementwise) -> ops.Operation:
        if instruction.opcode in ("bitcast", "freeze", "select", "sitofp", "uitofp"):
            return instruction.operation
        return replace(
            instruction.operation, flags=self.policy.float_flags(instruction.type, instruction.flags)
        )

    def _view(self, access: Load | Store, shape: Shape) -> View:
        stride = columns.stride_of(self.b, access, shape)
        literal = integer_value(stride)
        is_literal = literal is not None and literal < 1 << 31
        element = access.accessed_type.element
        view = View.of(shape, element, access.pointer, access.align, (literal or 0) if is_literal else stride)
        view.volatile, view.nontemporal = access.volatile, access.nontemporal
        return view

    def _insert(self, insert: Insert, shape: Shape) -> Matrix:
        vector, scalar, index = insert.operands
        if insert in self.buffers:
            is_undefined = isinstance(vector, Constant) and vector.is_undefined
            buffer = self._buffer(insert)
            if not is_undefined:
                self._compute(insert, self.operands.matrix(vector, shape))
            self.b.store(scalar, *self.operands.element_address(buffer, index))
            return buffer
        before = self.operands.matrix(vector, shape)
        registers = before if isinstance(before, Registers) else self._compute(insert, before)
        assert isinstance(registers, Registers)
        lanes, lane = registers.flat_lanes(), integer_value(index)
        if lane is not None and lane < len(lanes):
            lanes[lane] = scalar, 0
        return Registers.of_lanes(shape, scalar.type, lanes)

    def _store(self, store: Store) -> None:
        shape = self.shapes[store]
        if self._is_in_column_form(store):
            columns.store(self.b, store, shape, self.operands.columns(store.value, shape))
            return
        aliasing = self.homes.aliasing
        loads = (
            each
            for each, _ in self.homes.leaves(store)
            if isinstance(each, Load) and each in self.homes.deferred
        )
        suspects = [each.pointer for each in loads if aliasing.may_clobber(store, aliasing.region(each))]
        source = self.operands.matrix(store.value, shape)
        self.schedule, self.checks_overlap = overlap.store(self.b, self._view(store, shape), source, suspects)

    def _is_in_column_form(self, instruction: Instruction) -> bool:
        type = matrix_type(instruction)
        if isinstance(instruction, Load | Store) and type.is_bit_packed:
            return type.element is I1
        if instruction in self.homes.deferred or isinstance(instruction, Shuffle):
            return False
        if any(
            isinstance(each, Multiply | Elementwise) and each in self.homes.deferred
            for each in instruction.operands
        ):
            return False
        return self.policy.follows_opt(type, *(each.type for each in instruction.operands))

    def _factor(self, value: Value, shape: Shape) -> Registers:
        folded = self.operands.lowered.get(value) if value in self.homes.deferred else None
        return folded if isinstance(folded, Registers) else self.operands.in_columns(value, shape)

    def _columns(self, instruction: Instruction, shape: Shape) -> list[Value]:
        b, operands = self.b, self.operands
        match instruction:
            case Load():
                return columns.load(b, instruction, shape)
            case Transpose(source):
                return columns.transpose(b, operands.columns(source, instruction.source_shape))
            case Multiply(left, right):
                flags = self.policy.float_flags(instruction.type, instruction.flags)
                if self.policy.is_dot_product(instruction):
                    while isinstance(left, Transpose) and left.shape.is_vector:
                        left = left.source
                    return columns.dot_product(b, operands.flat(left), operands.flat(right), flags)
                shapes = dict(enumerate(instruction.operand_shapes))
                order = (1, 0) if self.policy.is_row_major else (0, 1)  # as the user wrote them
                factors = {n: self._factor(instruction.operands[n], shapes[n]) for n in order}
                return columns.multiply(b, factors[0], factors[1], flags)
        assert isinstance(instruction, Elementwise)
        # opt splits a select's condition last.
        turns = [1, 2, 0] if instruction.opcode == "select" else range(len(instruction.operands))
        split = {
            n: operands.columns(each, shape) for n in turns if (each := instruction.operands[n]).type.lanes
        }
        arguments = [split.get(n, each) for n, each in enumerate(instruction.operands)]
        return columns.apply(b, self._operation(instruction), arguments)
