"""Lowering one function: each matrix instruction, in order, becomes vector code or a deferred expression."""

from collections import Counter
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from matrixopt.ir import ops
from matrixopt.ir.constants import integer_value
from matrixopt.ir.function import Function
from matrixopt.ir.ops import (
    Access,
    Elementwise,
    Extract,
    Insert,
    Load,
    Multiply,
    Pack,
    Phi,
    Repeat,
    Shuffle,
    Store,
    Transpose,
)
from matrixopt.ir.types import I1, I32, PTR, Shape, vector_of
from matrixopt.ir.values import Block, Constant, DebugRecord, Instruction, Value
from matrixopt.lower import overlap, strided
from matrixopt.lower.carried import Trial, choose_layout, find_cycle
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.emit.frame import Frame
from matrixopt.lower.emit.workarounds import avoid_back_end_faults
from matrixopt.lower.kernel.expression import Expression
from matrixopt.lower.kernel.product import Product
from matrixopt.lower.kernel.step import DotStep, Step
from matrixopt.lower.kernel.tiling import Layout
from matrixopt.lower.matrix.base import Destination
from matrixopt.lower.matrix.computed import Spread
from matrixopt.lower.matrix.grouped import Grouped, grouped
from matrixopt.lower.matrix.registers import Registers, RegisterWriter
from matrixopt.lower.matrix.view import View, padded_rows
from matrixopt.lower.operands import Operands
from matrixopt.lower.phis import VectorPhis
from matrixopt.lower.plan.buffers import allocate_buffers
from matrixopt.lower.plan.copies import Copy
from matrixopt.lower.plan.homes import Homes
from matrixopt.lower.plan.shuffles import splat_scalar
from matrixopt.lower.plan.widening import DotProduct
from matrixopt.lower.search.scheduler import Scheduler
from matrixopt.policy import Policy, allow_full_width
from matrixopt.transforms.rewriter import erase_unused

_LONGEST_LITERAL_STRIDE = 1 << 31  # a longer one may wrap round, which only run-time arithmetic follows
_TAKES_NO_CONTRACTION = ("bitcast", "freeze", "select", "sitofp", "uitofp")


@dataclass(frozen=True)
class Outcome:
    """What became of one instruction that was not deferred, with all that was fused into it."""

    executed: Counter[str]
    cycles: float = 0  # by the cost model
    checks_overlap: bool = False


class Lowered(NamedTuple):
    value: Expression | None  # None for a store
    cycles: float = 0
    checks_overlap: bool = False


class Lowering:
    operands_class = Operands

    def __init__(self, function: Function, policy: Policy, homes: Homes, scheduler: Scheduler) -> None:
        self.function = function
        self.policy = policy
        self.homes = homes
        self.shapes = homes.shapes
        self.scheduler = scheduler
        self.frame = Frame(function, policy.target)
        self.buffers = allocate_buffers(homes, self.frame)
        self.b = Emitter(self.frame, policy, function.blocks[0])
        self.operands = self.operands_class(self.b, homes.shapes)
        in_registers = [each for each in self.shapes if isinstance(each, Phi) and each not in self.buffers]
        self.phis = VectorPhis(self.b, self.operands, in_registers)
        self._has_flat_users = {each for each in self.shapes if any(map(self._needs_flat, each.users))}
        self._outcomes: dict[Instruction, Outcome] = {}

    def run(self) -> dict[Instruction, Outcome]:
        rewrite_debug_records = self._locate_variables()
        function, instructions = self.function, list(self.function.instructions())
        other_phis = [each for each in instructions if isinstance(each, Phi) and each not in self.shapes]
        shaped = (each for each in instructions if each in self.shapes)
        splats = [operand for each in shaped for operand in each.operands if ops.is_uniform(operand)]

        for block in self.homes.flow.order:
            for phi in (each for each in ops.phis(block) if each in self.shapes):
                self.lay_out_cycle(phi)
        parts = {block: self._lower_block(block) for block in self.homes.flow.order}
        ends = {block: each[-1] for block, each in parts.items()}
        for phi in other_phis:
            for n, (_, block) in enumerate(list(phi.incoming)):
                phi.set_operand(2 * n + 1, ends.get(block, block))
        self.phis.finish(ends)
        function.blocks = [each for block in function.blocks for each in parts.get(block, [block])]

        rewrite_debug_records()
        self.frame.finish()
        erase_unused(splats)
        avoid_back_end_faults(function, self.policy)
        if self.b.widest > 256:
            allow_full_width(function.definition, self.policy.target)
        return self._outcomes

    def _locate_variables(self) -> Callable[[], None]:
        """Gives what points their debug records to their memory, once the code is lowered."""
        if "#dbg_" not in self.function.definition.body:
            return lambda: None
        from matrixopt.lower.variables.locator import Locator  # here, so that only -g pays for it

        return Locator(self.function, self.homes, self.buffers, self._stride).rewrite_records

    def _needs_flat(self, user: Instruction) -> bool:
        return user not in self.shapes and not self.reads_element(user)

    def reads_element(self, instruction: Instruction) -> bool:
        """Whether it is a subscript that can take its element from the matrix's home."""
        if not isinstance(instruction, Extract) or (vector := instruction.operands[0]) not in self.shapes:
            return False
        return self.is_in_memory(vector) or not ops.has_runtime_index(instruction)

    def is_in_memory(self, value: Value) -> bool:
        """In a temporary, or read in place."""
        return value in self.buffers or value in self.homes.deferred

    def _lower_block(self, block: Block) -> list[Block]:
        """Empty the block and fill it again. Gives it and the blocks that our loops add after it."""
        b, instructions = self.b, list(block)
        block.link(None, None)
        b.block, b.new_blocks = block, []
        to_flatten: list[Instruction] = []  # which must wait until the block's phis and pad are past
        for instruction in instructions:
            b.location = instruction.metadata.get("dbg")
            if instruction is instructions[-1]:
                self.phis.leave(block)
            if not isinstance(instruction, Phi) and not instruction.opcode.endswith("pad"):
                for each in to_flatten:
                    self.operands.flatten_now(each)
                to_flatten = []
            instruction.release()
            if instruction in self.shapes:
                self.frame.start_assignment(b.block, block)
                self._record(instruction)
                if instruction in self._has_flat_users and not self.is_in_memory(instruction):
                    to_flatten.append(instruction)
            elif self.reads_element(instruction):
                instruction.replace_with(self.operands.element(*instruction.operands))
            else:
                if not isinstance(instruction, DebugRecord):
                    instruction.operands = [self.operands.flat(each) for each in instruction.operands]
                b.block.insert(instruction)
        return [block, *b.new_blocks]

    def _record(self, instruction: Instruction) -> None:
        with self.b.counting() as executed:
            lowered = self.lower(instruction, self.shapes[instruction])
        if lowered.value is not None:
            self.operands.lowered[instruction] = lowered.value
        self._outcomes[instruction] = Outcome(executed, lowered.cycles, lowered.checks_overlap)

    def lower(self, instruction: Instruction, shape: Shape) -> Lowered:
        """Emit the code for one matrix instruction, unless it is deferred."""
        match instruction:
            case Load() | Store() if instruction.accessed_type.element is I1:
                return self.access_by_columns(instruction, shape)
            case Store():
                return self._store(instruction, shape)
            case Phi() if instruction in self.buffers:
                return Lowered(Expression(self._buffer(instruction)))
            case Phi():
                return Lowered(Expression(self.phis.enter(instruction)))
            case Insert():
                return self._insert(instruction, shape)
            case Copy() if self._is_flat_already(instruction.source):
                buffer = self._buffer(instruction)
                self.operands.store_flat(instruction.source, buffer)
                return Lowered(Expression(buffer))
        expression = self.expression(instruction, shape)
        if instruction in self.homes.deferred:
            return Lowered(expression)
        return self.compute(instruction, expression)

    def lay_out_cycle(self, phi: Phi) -> None:
        """If a loop carries this phi, choose one layout for all the matrices of its shape on the cycle."""
        if phi in self.operands.layouts or not (cycle := find_cycle(phi, self.homes)):
            return
        shape = self.shapes[phi]
        alike = [each for each in cycle if self.shapes[each] == shape and each.type is phi.type]
        best = choose_layout(
            shape, phi.type.element, self.policy.target, partial(self._try_layout, cycle, alike)
        )
        self.operands.layouts.update(dict.fromkeys(alike, best))

    def _try_layout(self, cycle: list[Instruction], alike: list[Instruction], layout: Layout) -> Trial:
        """Lower one trip of the cycle aside. What it needs from off the cycle is taken to be in memory."""
        trial, first_block = copy(self), Block()
        trial.b = b = Emitter(self.frame, self.policy, first_block)
        trial.operands = operands = Operands(b, self.shapes)
        operands.layouts = dict.fromkeys(alike, layout)
        phi, shape = cycle[0], self.shapes[cycle[0]]
        starts = [Value(vector_of(len(cells), phi.type.element)) for cells in layout.cells(shape)]
        operands.lowered[phi] = Expression(Registers.of_cells(b, shape, layout.cells(shape), starts))
        cycles = sum(trial._lower_aside(each) for each in cycle[1:])
        last = next(each for each in phi.operands if each in cycle)
        ends = list(operands.matrix(last, shape).read(b, layout.cells(shape)))
        code = [each for block in (first_block, *b.new_blocks) for each in block]
        for each in code:
            each.erase()
        return Trial(starts, code, ends, cycles)

    def _lower_aside(self, instruction: Instruction) -> float:
        """Gives the cycles that it takes."""
        lowered = self.operands.lowered
        if isinstance(instruction, Phi):
            sources = [lowered[each] for each in instruction.operands if each in lowered]
            lowered[instruction] = sources[0] if sources else self._stand_in(instruction)
            return 0
        for operand in instruction.operands:
            if isinstance(operand, Instruction) and operand in self.shapes and operand not in lowered:
                if operand in self.homes.deferred:
                    self._lower_aside(operand)
                else:
                    lowered[operand] = self._stand_in(operand)
        result = self.lower(instruction, self.shapes[instruction])
        assert result.value is not None
        lowered[instruction] = result.value
        return result.cycles

    def _stand_in(self, value: Value) -> Expression:
        shape = self.shapes[value]
        return Expression(View.of(shape, value.type.element, Value(PTR), 1, shape.rows))

    def _is_flat_already(self, value: Value) -> bool:
        is_computed_outside = not isinstance(value, Constant) and value not in self.shapes
        return is_computed_outside and splat_scalar(value) is None and not value.type.is_bit_packed

    def access_by_columns(self, access: Load | Store, shape: Shape) -> Lowered:
        if isinstance(access, Load):
            return self.settle(access, strided.load_columns(self.b, access, shape))
        strided.store_columns(self.b, access, shape, self.operands.columns(access.value, shape))
        return Lowered(None)

    def settle(self, instruction: Instruction, columns: list[Value]) -> Lowered:
        """Put the instruction's result, which is these columns, in its home."""
        result = Expression(Registers.of_vectors(self.shapes[instruction], columns))
        return self.compute(instruction, result) if instruction in self.buffers else Lowered(result)

    def compute(self, instruction: Instruction, expression: Expression) -> Lowered:
        """Compute the expression into the instruction's home."""
        if instruction not in self.buffers:
            writer = RegisterWriter.of(expression.shape, expression.element)
            if layout := self.operands.layouts.get(instruction):
                cycles = self.scheduler.assign_in_layout(self.b, writer, expression, layout).cycles
            else:
                cycles = self._assign(writer, expression)
            return Lowered(Expression(writer.result()), cycles)
        buffer, source = self._buffer(instruction), expression.epilogue
        if isinstance(source, View) and source.pointer is buffer.pointer:  # a copy that shares its buffer
            return Lowered(Expression(buffer))
        return Lowered(Expression(buffer), self._assign(buffer, expression))

    def _assign(self, home: Destination, source: Expression) -> float:
        """Gives the cycles that it takes."""
        b = self.b
        if not isinstance(source.epilogue, Grouped):
            return self.scheduler.assign(b, home, source).cycles
        parts = source.epilogue.parts()
        return sum(
            self.scheduler.assign(b, home.window(b, *each), source.window(b, *each)).cycles for each in parts
        )

    def _stride(self, value: Value) -> int:
        rows, lanes = self.shapes[value].rows, self.b.target.lanes(value.type.element)
        return padded_rows(rows, lanes) if self.buffers[value].is_padded else rows

    def _buffer(self, value: Value) -> View:
        buffer, shape, element = self.buffers[value], self.shapes[value], value.type.element
        stride = self._stride(value)
        assert buffer.slot is not None
        pointer = self.frame.reserve(buffer.slot, element, stride * shape.columns)
        return replace(View.temporary(self.b, shape, element, pointer, stride), is_reread=buffer.is_padded)

    def expression(self, instruction: Instruction, shape: Shape) -> Expression:
        """What the instruction computes, with its deferred operands inside."""
        operands = self.operands
        match instruction:
            case Load():
                return Expression(self._view(instruction, shape))
            case Copy():
                return operands.expression(instruction.source, shape)
            case Transpose(source):
                return operands.expression(source, instruction.source_shape).transposed()
            case Pack(source):
                return Expression(
                    grouped(operands.matrix(source, instruction.source_shape), instruction.group)
                )
            case Repeat(source):
                return Expression(Spread(operands.matrix(source, instruction.source_shape), shape))
            case DotProduct():
                return self._dot_product(instruction)
            case Multiply():
                left, right = map(operands.matrix, instruction.operands, instruction.operand_shapes)
                flags = self.policy.float_flags(instruction.type, instruction.flags)
                return Expression.of_product(Product(left, right, Step(left.element, flags)))
            case Shuffle():
                return Expression(operands.shuffled(instruction, shape))
        assert isinstance(instruction, Elementwise)
        arguments = [
            operands.expression(each, shape) if each.type.lanes else each for each in instruction.operands
        ]
        return Expression.of_operation(self.operation(instruction), arguments)

    def _dot_product(self, product: DotProduct) -> Expression:
        left, right, *offsets = map(self.operands.matrix, product.operands, product.operand_shapes)
        step = DotStep(
            product.type.element, product.flags, dot=product.method.dot, is_swapped=product.method.is_swapped
        )
        result = Expression.of_product(Product(left, right, step))
        for each in offsets:
            spread = Expression(Spread(each, product.shape))
            result = Expression.of_operation(ops.Operation("add", I32), [result, spread])
        return result

    def operation(self, instruction: Elementwise) -> ops.Operation:
        """The instruction's operation, with the flags that the user's options add."""
        if instruction.opcode in _TAKES_NO_CONTRACTION:
            return instruction.operation
        return replace(
            instruction.operation, flags=self.policy.float_flags(instruction.type, instruction.flags)
        )

    def _view(self, access: Access, shape: Shape) -> View:
        stride: int | Value = strided.stride_of(self.b, access, shape)
        if isinstance(stride, Value) and (literal := integer_value(stride)) is not None:
            stride = literal if literal < _LONGEST_LITERAL_STRIDE else stride
        view = View.of(shape, access.accessed_type.element, access.pointer, access.align, stride)
        return replace(view, volatile=access.volatile, nontemporal=access.nontemporal)

    def _insert(self, insert: Insert, shape: Shape) -> Lowered:
        vector, scalar, index = insert.operands
        if insert in self.buffers:
            is_undefined = isinstance(vector, Constant) and vector.is_undefined
            buffer = self._buffer(insert)
            cycles = (
                0 if is_undefined else self.compute(insert, self.operands.expression(vector, shape)).cycles
            )
            self.b.store(scalar, *self.operands.element_address(buffer, index))
            return Lowered(Expression(buffer), cycles)
        before = Lowered(self.operands.expression(vector, shape))
        if before.value and not isinstance(before.value.matrix, Registers):
            before = self.compute(insert, before.value)
        assert before.value and isinstance(before.value.matrix, Registers)
        lanes, lane = before.value.matrix.flat_lanes(), integer_value(index)
        if lane is not None and lane < len(lanes):
            lanes[lane] = scalar, 0
        return Lowered(Expression(Registers.of_lanes(shape, scalar.type, lanes)), before.cycles)

    def _store(self, store: Store, shape: Shape) -> Lowered:
        aliasing = self.homes.aliasing
        leaves = (each for each, _ in self.homes.leaves(store))
        in_place = [each for each in leaves if isinstance(each, Load) and each in self.homes.deferred]
        suspects = [each.pointer for each in in_place if aliasing.may_clobber(store, aliasing.region(each))]
        source = self.operands.expression(store.value, shape)
        stored = overlap.store(self.b, self.scheduler, self._view(store, shape), source, suspects)
        return Lowered(None, stored.schedule.cycles, stored.checks_overlap)
