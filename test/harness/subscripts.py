"""Turns the notation of `algorithms` into instructions, in the forms that clang gives to subscripts."""

import ast
import operator
from dataclasses import dataclass, replace

from .algorithms import assigned, is_index
from .choices import Choices
from .control import If, Repeat
from .elements import I32, I64
from .program import Phi, Pointer, Value

_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_INDEX_PREDICATES = {ast.Eq: "eq", ast.NotEq: "ne"}
_FLOAT_PREDICATES = {ast.Eq: "oeq", ast.Lt: "olt", ast.LtE: "ole", ast.Gt: "ogt"}


@dataclass(frozen=True)
class Variable:
    """A matrix that is held as a value, or that a pointer leads to."""

    holder: Value
    shape: tuple[int, int]
    is_accessed_whole: bool = False  # in memory: load it all, insert an element, and store it all

    @property
    def lanes(self):
        return self.shape[0] * self.shape[1]

    @property
    def is_in_memory(self):
        return isinstance(self.holder, Pointer)


def _number(value):
    """An index's value if it is a constant, and otherwise None."""
    return None if value.constant is None else int(value.element.signed(value.constant)[0])


class Subscripts(Choices):
    """`names` maps each name to a Variable or to a scalar. `flags` gives an operation's fast-math flags."""

    def __init__(self, rng, builder, element, names, flags=str, longest_unrolled=0):
        super().__init__(rng)
        self.b, self.element, self.names, self.flags = builder, element, names, flags
        self.longest_unrolled = longest_unrolled
        self.index_type = self.pick({I64: 4, I32: 1})
        self.loops = []  # (loop, the names that it carries, their values at each break)

    def run(self, text):
        self.block(ast.parse(text).body)

    def whole(self, name):
        matrix = self.names[name]
        return self.b.load(matrix.holder, matrix.lanes) if matrix.is_in_memory else matrix.holder

    # Statements

    def block(self, statements):
        outer = list(self.names)
        for statement in statements:
            match statement:
                case ast.Assign([target], value):
                    self.assign(target, self.value(value))
                case ast.AugAssign(target, op, value):
                    self.assign(target, self.value(ast.BinOp(target, op, value)))
                case ast.If(test, [ast.Break()]):
                    loop, carried, at_breaks = self.loops[-1]
                    at_breaks.append(self.held(carried))
                    self.b.leave(loop, self.value(test), 1 + len(at_breaks))
                case ast.If(test, first, second):
                    self.branch(self.value(test), first, second)
                case ast.For(counter, ast.Call(direction, bounds), body):
                    start, stop = [self.index(0), *map(self.value, bounds)][-2:]
                    self.loop(counter.id, start, stop, -1 if direction.id == "down" else 1, body)
                case _:
                    raise SyntaxError(ast.unparse(statement))
        self.names = {name: self.names[name] for name in outer}

    def carried(self, statements):
        """The names that need a phi round these statements."""
        known = [name for name in assigned(statements) if name in self.names]
        return [name for name in known if not getattr(self.names[name], "is_in_memory", False)]

    def held(self, names):
        return [getattr(self.names[name], "holder", self.names[name]) for name in names]

    def hold(self, names, values):
        for name, value in zip(names, values, strict=True):
            old = self.names.get(name)
            self.names[name] = replace(old, holder=value) if isinstance(old, Variable) else value

    def branch(self, test, *arms):
        node, carried = If(next(self.b.numbers), (test,)), self.carried([*arms[0], *arms[1]])
        before, outcomes = self.held(carried), []
        self.b.block.append(node)
        for block, arm in zip(node.blocks[1:], arms, strict=True):
            self.hold(carried, before)
            with self.b.inside(block):
                self.block(arm)
            outcomes.append(self.held(carried))
        self.hold(carried, [self.b.phi(node, *pair).result for pair in zip(*outcomes, strict=True)])

    def loop(self, counter, start, stop, step, body):
        bounds = _number(start), _number(stop)
        trips = None if None in bounds else range(*bounds)[::step]
        breaks = any(isinstance(node, ast.Break) for statement in body for node in ast.walk(statement))
        if trips is not None and len(trips) <= (0 if breaks else self.longest_unrolled):
            for trip in trips:
                self.names[counter] = self.index(trip)
                self.block(body)
        else:
            loop = Repeat(next(self.b.numbers), leaves_if=True)
            loop.guard = None if trips else self.b.compare("slt", start, stop)
            if step < 0:
                start, stop = (self.index_arithmetic("add", each, self.index(-1)) for each in (stop, start))
            self.repeat(loop, counter, start, stop, step, body)
        self.names.pop(counter, None)

    def repeat(self, loop, counter, start, stop, step, body):
        b, carried, at_breaks = self.b, self.carried(body), []
        before = self.held(carried)
        b.block.append(loop)
        phis = [b.phi(loop, value) for value in (start, *before)]
        self.hold([counter, *carried], [phi.result for phi in phis])
        self.loops.append((loop, carried, at_breaks))
        with b.inside(loop.blocks[2]):
            self.block(body)
            following = self.index_arithmetic("add", phis[0].result, self.index(step))
            loop.test = b.compare("eq", following, stop)
        self.loops.pop()
        for phi, value in zip(phis, [following, *self.held(carried)], strict=True):
            phi.operands[1] = value
        for incoming in zip(self.held(carried), before, *at_breaks, strict=True):
            loop.blocks[3].append(Phi(b.fresh(incoming[0]), list(incoming)))
        self.hold(carried, [phi.result for phi in loop.blocks[3]])

    def assign(self, target, value):
        if isinstance(target, ast.Name):
            self.names[target.id] = value
            return
        name, lane = target.value.id, self.lane(target)
        matrix = self.names[name]
        if not matrix.is_in_memory:
            self.hold([name], [self.b.insert(matrix.holder, value, lane)])
        elif matrix.is_accessed_whole:
            self.b.store(self.b.insert(self.whole(name), value, lane), matrix.holder)
        else:
            self.b.store(value, self.b.advance(matrix.holder, lane, largest=0))

    # Expressions

    def index(self, number):
        return self.b.scalar(number, self.index_type)

    def index_arithmetic(self, name, left, right):
        numbers = _number(left), _number(right)
        if None not in numbers:
            return self.index(getattr(operator, name)(*numbers))
        if name == "add" and 0 in numbers:
            return right if numbers[0] == 0 else left
        return self.b.apply(name, left, right, flags="nsw")

    def lane(self, node):
        if is_index(node):
            return self.value(node.slice)
        subscripts, shape = list(map(self.value, node.slice.elts)), self.names[node.value.id].shape
        (minor, major), length = (
            (subscripts, shape[0]) if self.b.order == "F" else (subscripts[::-1], shape[1])
        )
        lane = self.index_arithmetic("add", self.index_arithmetic("mul", major, self.index(length)), minor)
        return lane if lane.element == I64 or lane.constant is not None else self.b.cast("sext", lane, I64)

    def read(self, node):
        matrix, lane = self.names[node.value.id], self.lane(node)
        if matrix.is_in_memory and not matrix.is_accessed_whole:
            return self.b.load(self.b.advance(matrix.holder, lane, largest=0), None)
        return self.b.extract(self.whole(node.value.id), lane)

    def value(self, node):
        b = self.b
        match node:
            case ast.Constant(number):
                return self.index(number) if is_index(node) else b.scalar(self.literal(number), self.element)
            case ast.UnaryOp(_, ast.Constant(number)):
                return b.scalar(self.literal(-number), self.element)
            case ast.Name(name):
                return self.names[name]
            case ast.Subscript():
                return self.read(node)
            case ast.BinOp(left, op, right) if is_index(node):
                return self.index_arithmetic(_ARITHMETIC[type(op)], self.value(left), self.value(right))
            case ast.BinOp(left, op, right):
                name = "f" * self.element.is_float + _ARITHMETIC[type(op)]
                return b.apply(name, self.value(left), self.value(right), flags=self.flags())
            case ast.UnaryOp(_, operand):
                return b.apply("fneg", self.value(operand))
            case ast.Call(function, [operand]):
                return b.apply({"abs": "fabs", "sqrt": "sqrt"}[function.id], self.value(operand))
            case ast.Compare(left, [op], [right]):
                predicate = (_INDEX_PREDICATES if is_index(left) else _FLOAT_PREDICATES)[type(op)]
                return b.compare(predicate, self.value(left), self.value(right))
            case ast.IfExp(test, first, second):
                return b.select(self.value(test), self.value(first), self.value(second))
        raise SyntaxError(ast.unparse(node))

    def literal(self, number):
        return number if self.element.is_float else int(number)
