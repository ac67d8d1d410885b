"""Random subscript algorithms and structured products in C and C++. `twins.py` builds and runs them."""

import itertools

from .algorithms import Algorithm
from .choices import Choices
from .kernels import Field, Parameter, type_name
from .notation_in_c import Printer, braced
from .patterns import DENSE, SCALAR, Pattern


class ElementKernel(Choices):
    """`void NAME(POINTER..., n, m)`, which does its work once, or for each of `n` items."""

    takes_specials = True

    def __init__(self, rng, name, is_cpp):
        super().__init__(rng)
        self.name, self.element = name, rng.choice(["float", "double"])
        self.is_wrapped, self.is_loop = is_cpp and self.chance(0.6), self.chance(0.25)
        # Wrappers of different shapes are different types, which may not overlap.
        self.is_restrict = self.chance(0.1)
        self.may_overlap = not self.is_wrapped and not self.is_restrict
        most = self.pick({4: 3, 6: 1} if self.is_loop else {5: 3, 9: 5, 13: 2, 18: 1})
        self.sizes = [rng.randint(most // 2, most), rng.randint(1, most)]
        self.subscript = "{}({}, {})" if self.is_wrapped else "{}[{}][{}]"
        self.printer = Printer(rng, self.element, self.subscript)
        self.parameters, self.matrices, self.numbers = [], [], itertools.count()
        self.helpers, self.body = "", ""
        for _ in range(self.pick({1: 3, 2: 1})):
            self.pick({self.algorithm: 1, self.assign: 1})()
        self.text = self.helpers + 'extern "C" ' * is_cpp + self._function()

    def _function(self):
        declarations = [
            f"{'const ' * (not each.is_written)}{self.type(each.fields[0].shape)} "
            f"*{'__restrict ' * self.is_restrict}{each.name}"
            for each in self.parameters
        ]
        body = braced("for (int item = 0; item < n; item++)", self.body) if self.is_loop else self.body
        return braced(f"void {self.name}({', '.join(declarations)}, int n, int m)", body)

    def fresh(self, prefix):
        return f"{self.name}_{prefix}{next(self.numbers)}"

    def type(self, shape):
        raw = type_name(self.element, shape)
        return f"Wrapped<{self.element}, {raw}>" if self.is_wrapped and shape else raw

    def raw(self, matrix):
        return f"{matrix}.raw" if self.is_wrapped else matrix

    def dimension(self):
        return self.sizes[self.chance(0.3)]

    def place(self, shape, is_written=False):
        """What a new parameter points to."""
        is_single = not self.is_loop or (not is_written and self.chance(0.3))
        name, fields = f"p{len(self.parameters)}", [Field("f", self.element, shape)]
        self.parameters.append(Parameter(name, fields, is_single=is_single, is_written=is_written))
        return f"(*{name})" if is_single else f"{name}[item]"

    def define(self, text, shape):
        self.body += f"{self.type(shape)} {(name := self.fresh('t'))} = {text};\n"
        self.matrices.append((name, shape))
        return name

    def helper(self, result, parameters, body):
        """A new function's name."""
        kind = self.pick({"static inline": 3, "static": 1, "__attribute__((noinline))": 1})
        name = self.fresh("f")
        self.helpers += braced(f"{kind} {result} {name}({', '.join(parameters) or 'void'})", body)
        return name

    # Algorithms

    def algorithm(self):
        algorithm = Algorithm(self.rng, *self.sizes)
        operands = {name: self.operand(shape) for name, shape in algorithm.shapes.items()}
        order = f"int order[{self.sizes[0]}];\n" * ("order" in algorithm.text)
        if self.chance(0.5):
            self.body += braced("", order + self.printer.print(algorithm.text, **operands)).lstrip()
        else:
            printer = Printer(self.rng, self.element, self.subscript, self.pick({"return": 3, "break": 1}))
            parameters = [f"{self.type(shape)} *{name}" for name, shape in algorithm.shapes.items()]
            name = self.helper("void", parameters, order + printer.print(algorithm.text, A="(*A)", B="(*B)"))
            self.body += f"{name}(&{operands['A']}, &{operands['B']});\n"
        for name, shape in algorithm.shapes.items():
            if operands[name].startswith(self.name):
                self.output(operands[name], shape)

    def operand(self, shape):
        """A matrix that may be written: behind a parameter, a local, or a global."""
        kind = self.pick({"parameter": 4, "local": 4, "global": 1})
        if kind == "parameter":
            return self.place(shape, is_written=True)
        value = self.define(self.expression(shape, fuel=self.chance(0.25)), shape)
        if kind == "local":
            return value
        self.helpers += f"{self.type(shape)} {(name := self.fresh('g'))};\n"
        self.body += f"{name} = {value};\n"
        return name

    # Structured products

    def assign(self):
        shape = (self.dimension(),) * 2 if self.chance(0.5) else (self.dimension(), self.dimension())
        self.output(self.define(self.expression(shape, self.pick({1: 3, 2: 2})), shape), shape)

    def output(self, value, shape):
        """All of a variable, a part of it, or the sum of a part."""
        part = Pattern(self.rng, shape).part()
        if self.chance(0.65):
            self.body += f"{self.place(shape, is_written=True)} = {value};\n"
        elif self.chance(0.7 if part.form == "diagonal" else 0.2):
            text = f"s = 0.0\n{part.loops('s += M[{}]')}R[0, 0] = s"
            self.body += braced("", self.printer.print(text, M=value, R=self.place((1, 1), True))).lstrip()
        else:
            self.body += self.printer.print(part.loops("R[{}] = M[{}]"), M=value, R=self.place(shape, True))

    def transposed(self, matrix):
        return f"{matrix}.transpose()" if self.is_wrapped else f"__builtin_matrix_transpose({matrix})"

    def expression(self, shape, fuel):
        if fuel <= 0:
            known = [name for name, its_shape in self.matrices if its_shape == shape]
            return self.rng.choice(known) if known and self.chance(0.3) else self.place(shape)
        (rows, columns), inner = shape, self.dimension()
        kinds = {"left": 4, "right": 4, "sum": 1}
        kind = self.pick(kinds | ({"sandwich": 5, "gram": 2, "symmetrised": 1} if rows == columns else {}))
        if kind == "left":
            return f"({self.structured((rows, inner))} * {self.expression((inner, columns), fuel - 1)})"
        if kind == "right":
            return f"({self.expression((rows, inner), fuel - 1)} * {self.structured((inner, columns))})"
        if kind == "sum":
            return f"({self.structured(shape)} {self.rng.choice('+-')} {self.expression(shape, fuel)})"
        if kind == "symmetrised":
            value = self.define(self.expression(shape, fuel - 1), shape)
            return f"({value} + {self.transposed(value)})"
        outer = self.structured((rows, inner)) if self.chance(0.7) else self.place((rows, inner))
        middle = f"{self.expression((inner, inner), fuel - 1)} * " if kind == "sandwich" else ""
        return f"({outer} * {middle}{self.transposed(outer)})"

    def structured(self, shape):
        kind = self.pick({"plain": 10, "transposed": 2, "sum": 1, "scaled": 1})
        if kind == "transposed":
            return self.transposed(self.drawn(shape[::-1]))
        if kind == "sum":
            return f"({self.drawn(shape)} + {self.drawn(shape)})"
        return f"({self.drawn(shape)} * {self.place(None)})" if kind == "scaled" else self.drawn(shape)

    def drawn(self, shape):
        """A variable that is filled in place, or by a function that returns it."""
        pattern, name = Pattern(self.rng, shape, is_constant=self.chance(0.3)), self.fresh("s")
        shapes = {DENSE: shape, SCALAR: None}
        used = {stroke.fill for stroke in pattern.strokes}
        sources = {fill: self.place(shapes[fill]) for fill in shapes if fill in used}
        if self.chance(0.6):
            self.body += self.filling(pattern, name, sources)
            if self.chance(0.15):  # an entry that is not known after all
                self.body += self.printer.print("if m > 1: M[0, 0] = 2.0", M=name)
            return name
        body = f"{self.filling(pattern, name, {})}return {name};\n"
        maker = self.helper(self.type(shape), [f"{self.type(shapes[fill])} {fill}" for fill in sources], body)
        return self.define(f"{maker}({', '.join(sources.values())})", shape)

    def filling(self, pattern, name, sources):
        """Declares a matrix, and starts it from a table, from memset, or by loops."""
        text, strokes = f"{self.type(pattern.shape)} {name};\n", pattern.strokes
        way = self.pick({"table": 2, "memset": 3 * (str(pattern.background) == "0.0"), "loops": 4})
        if way == "table":
            table, (rows, columns) = self.fresh("table"), pattern.shape
            numbers = ("0" if isinstance(fill, str) else str(fill) for fill in pattern.grid().ravel("F"))
            self.helpers += f"static const {self.element} {table}[] = {{{', '.join(numbers)}}};\n"
            load = f"__builtin_matrix_column_major_load({table}, {rows}, {columns}, {rows})"
            copy = f"memcpy(&{name}, {table}, sizeof {name});\n"
            text += f"{self.raw(name)} = {load};\n" if self.chance(0.6) else copy
            strokes = [stroke for stroke in strokes if isinstance(stroke.fill, str)]
        elif way == "memset":
            text += f"memset(&{name}, 0, sizeof {name});\n"
        loops = pattern.clearing("M") * (way == "loops") + "".join(each.drawing("M") for each in strokes)
        return text + self.printer.print(loops, M=name, **sources)
