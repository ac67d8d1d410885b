"""Builds programs. Each method adds one instruction, with its IR text and its meaning side by side."""

import itertools
import math
import re
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from . import semantics
from .control import Branch, Break
from .elements import I1, I64
from .memory import Address, Buffer, Memory
from .program import Call, Loop, Phi, Pointer, Program, Step, Value

LARGEST_ALIGNMENT = 64


class Builder:
    def __init__(self, seed=0, *, row_major=False, **properties):
        self.program = Program(**properties)
        self.block = self.program.body
        self.order = "C" if row_major else "F"
        self.rng = np.random.default_rng(seed)
        self.numbers = itertools.count(1)

    def fresh(self, like, **changes):
        return replace(like, name=f"%v{next(self.numbers)}", constant=None, **changes)

    def emit(self, result, text, operands, meaning, *growth):
        self.block.append(Step(result, text, tuple(operands), meaning, *growth))
        return result

    def compute(self, result, text, operands, function, *growth):
        return self.emit(result, text, operands, lambda memory, *data: function(*data), *growth)

    def repeat(self, step):
        return self.copy([step], {})[step.result]

    def copy(self, steps, renamed):
        """Add these steps again, on the values that `renamed` gives. Returns it with their new results."""
        renamed = dict(renamed)
        for step in steps:
            operands = tuple(renamed.get(value, value) for value in step.operands)
            names = {old.name: new.name for old, new in zip(step.operands, operands, strict=True)}
            text = re.sub(r"%v\d+", lambda name, names=names: names[name[0]], step.text)
            renamed[step.result] = step.result and self.fresh(step.result)
            self.block.append(replace(step, result=renamed[step.result], text=text, operands=operands))
        return renamed

    # Data, constants and arguments

    def random(self, element, count, nonzero=False):
        if self.program.exact:
            data = element.convert(self.rng.integers(-2, 3, count))
        else:
            data = element.random(self.rng, count)
        if nonzero:
            data[data == 0] = 1
        return data

    def constant(self, element, numbers):
        data = element.convert(numbers)
        if not any(element.encode(data)):
            literal = "zeroinitializer"
        else:
            literal = f"<{', '.join(f'{element} {element.literal(number)}' for number in data)}>"
        return Value(literal, element, len(data), data)

    def poison(self, element, lanes):
        """For lanes that are all replaced before any is used."""
        return replace(self.constant(element, [0] * lanes), name="poison")

    def scalar(self, number, element=I64):
        data = element.convert([number])
        return Value(element.literal(data[0]), element, None, data)

    def constant_splat(self, element, number, lanes):
        scalar = self.scalar(number, element)
        return Value(f"splat ({scalar})", element, lanes, scalar.constant.repeat(lanes))

    def run_time(self, number, element=I64):
        """An integer that the compiler cannot see."""
        value = self.fresh(Value("", I64))
        self.program.arguments[value] = I64.convert([number])
        return value if element == I64 else self.cast("trunc", value, element)

    def buffer(self, element, data, offset=0, **placement):
        """A pointer argument to new memory. `data` is the elements, or how many random ones."""
        data = self.random(element, data) if isinstance(data, int) else element.convert(data)
        self.program.buffers.append(Buffer(element, data, **placement))
        return self.alias(self.program.buffers[-1], offset)

    def alias(self, buffer, offset=0):
        """One more pointer argument into a buffer."""
        align = math.gcd(buffer.start + buffer.element.size(offset), LARGEST_ALIGNMENT)
        address = Address(buffer, offset)
        pointer = Pointer("", buffer.element, room=len(buffer.data) - offset, align=align, address=address)
        pointer = self.fresh(pointer)
        self.program.arguments[pointer] = address
        return pointer

    def local(self, element, count, align, sigil="%"):
        """An alloca, or with "@" a global. It may be used between `begin_lifetime` and `end_lifetime`."""
        address = Address(Buffer(element, element.convert([0] * count), exclusive=True), 0)
        pointer = Pointer(f"{sigil}v{next(self.numbers)}", element, room=count, align=align, address=address)
        self.program.locals[pointer] = address
        return pointer

    def table(self, element, numbers, is_constant):
        """A global that starts with these numbers."""
        pointer = self.local(element, len(numbers), element.size(1), "@")
        pointer.address.buffer.data, pointer.address.buffer.is_constant = (
            element.convert(numbers),
            is_constant,
        )
        self.begin_lifetime(pointer, marked=False)
        return pointer

    # Memory

    def begin_lifetime(self, pointer, marked=True):
        text = f"call void @llvm.lifetime.start.p0({pointer})" if marked else ""
        self.emit(None, text, [pointer], Memory.begin_lifetime)

    def end_lifetime(self, pointer, marked=True):
        text = f"call void @llvm.lifetime.end.p0({pointer})" if marked else ""
        self.emit(None, text, [pointer], Memory.end_lifetime)

    def advance(self, pointer, index, largest=None):
        """`pointer + index`, where an index that is not a constant is at most `largest`."""
        element, address = pointer.element, None
        step = element.size(1)
        if index.constant is not None:
            largest = int(index.constant[0])
            step *= largest
            address = pointer.address and Address(pointer.address.buffer, pointer.address.offset + largest)
        align = math.gcd(pointer.align, step)
        result = self.fresh(pointer, room=pointer.room - largest, align=align, address=address)
        unit = f"[{element.size(1)} x i8]" if element.is_packed else element
        text = f"getelementptr inbounds {unit}, {pointer}, {index}"
        return self.compute(result, text, [pointer, index], lambda p, i: Address(p[0], p[1] + int(i[0])))

    def load(self, pointer, lanes, *, align=None, volatile=False):
        result = self.fresh(Value("", pointer.element, lanes))
        text = f"load {'volatile ' * volatile}{result.type}, {pointer}, align {align or pointer.align}"
        return self.emit(result, text, [pointer], lambda memory, p: memory.read(p, np.arange(lanes or 1)))

    def store(self, value, pointer, *, align=None, volatile=False):
        text = f"store {'volatile ' * volatile}{value}, {pointer}, align {align or pointer.align}"
        self.emit(None, text, [value, pointer], lambda memory, v, p: memory.write(p, np.arange(len(v)), v))

    def clear(self, pointer, count):
        text = f"call void @llvm.memset.p0.i64({pointer}, i8 0, i64 {pointer.element.size(count)}, i1 false)"
        self.emit(None, text, [pointer], lambda memory, p: memory.write(p, np.arange(count), 0))

    def memmove(self, destination, source, count, name="memmove"):
        def meaning(memory, to, origin):
            memory.write(to, np.arange(count), memory.read(origin, np.arange(count)))

        size = source.element.size(count)
        text = f"call void @llvm.{name}.p0.p0.i64({destination}, {source}, i64 {size}, i1 false)"
        self.emit(None, text, [destination, source], meaning)

    def strided_load(self, pointer, stride, rows, columns, **access):
        result = self.fresh(Value("", pointer.element, rows * columns))
        arguments, offsets = self._strided(pointer, stride, rows, columns, **access)
        text = f"call {result.type} @llvm.matrix.column.major.load.{result.suffix}.{stride.type}({arguments})"
        return self.emit(result, text, [pointer, stride], lambda memory, p, s: memory.read(p, offsets(s)))

    def strided_store(self, value, pointer, stride, rows, columns, **access):
        arguments, offsets = self._strided(pointer, stride, rows, columns, **access)
        text = f"call void @llvm.matrix.column.major.store.{value.suffix}.{stride.type}({value}, {arguments})"
        self.emit(
            None, text, [value, pointer, stride], lambda memory, v, p, s: memory.write(p, offsets(s), v)
        )

    def _strided(self, pointer, stride, rows, columns, *, align=None, volatile=False):
        align = align or pointer.align
        attribute = "" if align == pointer.element.size(1) else f"align {align} "
        text = (
            f"ptr {attribute}{pointer.name}, {stride}, i1 {str(volatile).lower()}, i32 {rows}, i32 {columns}"
        )
        return text, lambda data: semantics.strided_offsets(rows, columns, int(data[0]), self.order)

    # Arithmetic

    def multiply(self, left, right, rows, inner, columns, flags=""):
        result = self.fresh(left, lanes=rows * columns)
        callee = f"@llvm.matrix.multiply.{result.suffix}.{left.suffix}.{right.suffix}"
        return self.compute(
            result,
            f"call {flags} {result.type} {callee}({left}, {right}, i32 {rows}, i32 {inner}, i32 {columns})",
            [left, right],
            semantics.promising(
                flags, lambda a, b: semantics.multiply(left.element, a, b, rows, inner, columns, self.order)
            ),
            lambda a, b: a * b * inner,
        )

    def transpose(self, value, rows, columns):
        text = f"call {value.type} @llvm.matrix.transpose.{value.suffix}({value}, i32 {rows}, i32 {columns})"
        return self.compute(
            self.fresh(value), text, [value], lambda a: semantics.transpose(a, rows, columns, self.order)
        )

    def apply(self, name, *operands, flags=""):
        """An element-wise instruction or intrinsic."""
        first = operands[0]
        if function := semantics.INSTRUCTIONS.get(name):
            text = f"{name} {flags} {first.type} {', '.join(operand.name for operand in operands)}"
        else:
            function = semantics.INTRINSICS[name]
            arguments = ", ".join(map(str, operands)) + (", i1 false" if name == "abs" else "")
            text = f"call {flags} {first.type} @llvm.{name}.{first.suffix}({arguments})"
        growth = [semantics.GROWTH[name]] if name in semantics.GROWTH else []
        element = first.element
        return self.compute(
            self.fresh(first),
            text,
            operands,
            semantics.promising(flags, lambda *data: element.convert(function(element, *data))),
            *growth,
        )

    def cast(self, opcode, value, element):
        lanes = value.lanes * value.element.bits // element.bits if opcode == "bitcast" else value.lanes
        result = self.fresh(value, element=element, lanes=lanes)
        text = f"{opcode} {value} to {result.type}"
        return self.compute(
            result, text, [value], lambda a: semantics.cast(opcode, value.element, element, a)
        )

    def compare(self, predicate, left, right):
        return self.compute(
            self.fresh(left, element=I1),
            f"{'fcmp' if left.element.is_float else 'icmp'} {predicate} {left}, {right.name}",
            [left, right],
            lambda a, b: semantics.compare(predicate, left.element, a, b),
        )

    def select(self, condition, first, second):
        def meaning(chosen, a, b):
            return np.where(chosen != 0, a, b) if condition.lanes else a if chosen[0] else b

        text = f"select {condition}, {first}, {second}"
        return self.compute(self._either(first, second), text, [condition, first, second], meaning)

    def _either(self, first, second):
        if not isinstance(first, Pointer):
            return self.fresh(first)
        room, align = min(first.room, second.room), min(first.align, second.align)
        return self.fresh(first, room=room, align=align, address=None)

    # Lanes

    def extract(self, value, index):
        def meaning(data, i):
            return data[[int(i[0])]] if i[0] < len(data) else None

        text = f"extractelement {value}, {index}"
        return self.compute(self.fresh(value, lanes=None), text, [value, index], meaning)

    def insert(self, value, scalar, index):
        def meaning(data, new, i):
            return np.where(np.arange(len(data)) == int(i[0]), new, data) if i[0] < len(data) else None

        text = f"insertelement {value}, {scalar}, {index}"
        return self.compute(self.fresh(value), text, [value, scalar, index], meaning)

    def shuffle(self, first, second, mask):
        """None stands for poison, as the second operand or in the mask."""
        second = second or self.poison(first.element, first.lanes)
        indices = ", ".join("i32 poison" if lane is None else f"i32 {lane}" for lane in mask)
        text = f"shufflevector {first}, {second}, <{len(mask)} x i32> <{indices}>"
        result, lanes = self.fresh(first, lanes=len(mask)), [lane or 0 for lane in mask]
        return self.compute(result, text, [first, second], lambda a, b: np.concatenate([a, b])[lanes])

    def splat(self, scalar, lanes):
        first = self.fresh(scalar, lanes=lanes)
        self.compute(first, f"insertelement {first.type} poison, {scalar}, i64 0", [scalar], lambda a: a)
        text = f"shufflevector {first}, {first.type} poison, <{lanes} x i32> zeroinitializer"
        return self.compute(self.fresh(first), text, [first], lambda a: a.repeat(lanes))

    # Control flow. Each node is added empty, and filled `inside` its blocks.

    @contextmanager
    def inside(self, block):
        outer, self.block = self.block, block
        yield
        self.block = outer

    def loop(self, count):
        self.block.append(Loop(self.fresh(count), (count,)))
        return self.block[-1]

    def branch(self, selector, as_switch=False):
        self.block.append(Branch(next(self.numbers), (selector,), as_switch=as_switch))
        return self.block[-1]

    def leave(self, loop, test, edge):
        """Break out of the innermost `Repeat` if the test holds, by this edge into its exit."""
        self.block.append(
            Break(None, f"stay{next(self.numbers)}", (test,), None, loop=loop.number, edge=edge)
        )

    def phi(self, node, first, second=None):
        """In a loop, set `operands[1]` once the value for the back edge exists."""
        phi = Phi(self._either(first, second or first), [first, second or first])
        node.blocks[0].append(phi)
        return phi

    def call(self, build):
        """Run `build` in a function of its own, which returns what `build` returns."""
        call = Call(next(self.numbers))
        with self.inside(call.blocks[0]):
            returned = build()
        if returned:
            call.result, call.operands = self.fresh(returned), (returned,)
        self.block.append(call)
        return call.result
