"""Prints the notation of `algorithms` as C, in one of the styles that people have."""

import ast
import textwrap

from .algorithms import is_index
from .choices import Choices

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_OPERATORS |= {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">"}


def braced(opening, body):
    return f"{opening} {{\n{textwrap.indent(body, '  ')}}}\n"


class Printer(Choices):
    """`subscript` is a format such as "{}[{}][{}]". A break out of an outermost loop becomes `leave`."""

    def __init__(self, rng, element, subscript, leave="break"):
        super().__init__(rng)
        self.element, self.subscript, self.leave = element, subscript, leave
        self.suffix = "f" * (element == "float")
        self.index_type = self.pick({"int": 5, "size_t": 2, "long": 1, "unsigned": 1})
        self.names, self.declared, self.depth = {}, set(), 0

    def print(self, text, **names):
        """`names` gives the C for each matrix and scalar that the text does not define."""
        self.names = names
        return self.block(ast.parse(text).body)

    def block(self, statements):
        outer = set(self.declared)
        text = "".join(map(self.statement, statements))
        self.declared = outer
        return text

    def statement(self, node):
        match node:
            case ast.Assign([ast.Name(name) as target], value) if name not in self.declared:
                self.declared.add(name)
                return (
                    f"{self.index_type if is_index(target) else self.element} {name} = {self.value(value)};\n"
                )
            case ast.Assign([target], value):
                return f"{self.value(target)} = {self.value(value)};\n"
            case ast.AugAssign(target, op, value):
                return f"{self.value(target)} {_OPERATORS[type(op)]}= {self.value(value)};\n"
            case ast.If(test, [ast.Break()]):
                return f"if {self.value(test)} {self.leave if self.depth == 1 else 'break'};\n"
            case ast.If(test, first, second):
                text = braced(f"if {self.value(test)}", self.block(first))
                return text + (braced("else", self.block(second)) if second else "")
            case ast.For(counter, ast.Call(direction, bounds), body):
                start, stop = ["0", *map(self.value, bounds)][-2:]
                self.depth += 1
                text = braced(self.header(counter.id, start, stop, direction.id), self.block(body))
                self.depth -= 1
                return text
        raise SyntaxError(ast.unparse(node))

    def header(self, counter, start, stop, direction):
        opening = f"for ({self.index_type} {counter} ="
        if direction == "range":
            return f"{opening} {start}; {counter} < {stop}; {counter}++)"
        if self.index_type in ("int", "long"):
            return f"{opening} {stop} - 1; {counter} >= {start}; {counter}--)"
        return f"{opening} {stop}; {counter}-- > {start};)"

    def value(self, node):
        match node:
            case ast.Constant(number):
                return str(number) if is_index(node) else f"{number}{self.suffix}"
            case ast.Name(name):
                return self.names.get(name, name)
            case ast.Subscript(array, index) if is_index(node):
                return f"{array.id}[{self.value(index)}]"
            case ast.Subscript(matrix, ast.Tuple(subscripts)):
                return self.subscript.format(*map(self.value, [matrix, *subscripts]))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return f"({self.value(left)} {_OPERATORS[type(op)]} {self.value(right)})"
            case ast.UnaryOp(_, operand):
                return f"(-{self.value(operand)})"
            case ast.Call(function, [operand]):
                return f"{function.id.replace('abs', 'fabs')}{self.suffix}({self.value(operand)})"
            case ast.IfExp(test, first, second):
                return f"({self.value(test)} ? {self.value(first)} : {self.value(second)})"
        raise SyntaxError(ast.unparse(node))
