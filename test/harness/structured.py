"""Statements on structured factors, on parts of results, and on single elements."""

from .algorithms import Algorithm
from .patterns import Pattern
from .statements import Statements
from .structures import LONGEST_SHUFFLED, Structure
from .subscripts import Subscripts, Variable


class StructuredStatements(Statements):
    """Nothing here divides or reads a sign, so `nsz` can change no more than the sign of a zero."""

    def __init__(self, rng, builder, theme):
        super().__init__(rng, builder, theme)
        self.volatile = 0
        self.makers = {self.product: 10, self.sandwich: 4, self.gram: 2, self.symmetrised: 1}
        self.makers |= {self.arithmetic: 2, self.transposed: 1, self.inserted: 0.5, self.selected: 0.3}

    def statement(self):
        if self.depth == 0 and self.chance(0.7):
            self.assign(self.theme.element, self.shape())
        else:
            super().statement()

    def other_element_wise(self, element, shape, first=None):
        return self.b.apply("fneg", first or self.matrix(element, shape)) if element.is_float else None

    def called(self, element, shape, first=None):
        """Never: a helper takes the locals as arguments, so it could not mark their lifetimes."""
        return None

    def structured(self, element, shape, fuel=2):
        """A matrix with known entries, perhaps after operations that keep some of them known."""
        kinds = {"transposed": 2, "sum": 1, "scaled": 1, "product": 1, "negated": 0.5 * element.is_float}
        kind = self.pick(kinds) if fuel and self.chance(0.35) else None
        if kind is None:
            sources = lambda: self.read(self.site(element, shape), shape), lambda: self.scalar(element)
            return self.remember(Structure(self.rng, self.b, element, shape, *sources).build(), shape)
        if kind == "transposed":
            return self.b.transpose(self.structured(element, shape[::-1], fuel - 1), *shape[::-1])
        first, flags = self.structured(element, shape, fuel - 1), self.flags(element)
        if kind == "negated":
            return self.b.apply("fneg", first, flags=flags)
        if kind == "product":
            second = self.structured(element, (shape[1], shape[1]), 0)
            return self.b.multiply(first, second, *shape, shape[1], flags)
        second = self.splat(element, first.lanes) if kind == "scaled" else self.structured(element, shape, 0)
        name = "mul" if kind == "scaled" else self.rng.choice(["add", "sub"])
        return self.b.apply("f" * element.is_float + name, first, second, flags=flags)

    def factor(self, element, shape):
        return (self.structured if self.chance(0.6) else self.matrix)(element, shape)

    def product(self, element, shape, first=None):
        (rows, columns), is_on_left = shape, self.chance(0.5)
        inner = self.dimension() if first is None else shape[not is_on_left]
        shapes = [(rows, inner), (inner, columns)][:: 1 if is_on_left else -1]
        factors = [self.structured(element, shapes[0]), first or self.matrix(element, shapes[1])]
        left, right = factors if is_on_left else factors[::-1]
        return self.b.multiply(left, right, rows, inner, columns, self.flags(element))

    def gram(self, element, shape):
        """A·Aᵀ or Aᵀ·A."""
        if (size := shape[0]) != shape[1]:
            return None
        inner, step = self.dimension(), self.rng.choice([1, -1])
        factor = self.factor(element, its_shape := (size, inner)[::step])
        factors = [factor, self.b.transpose(factor, *its_shape)][::step]
        return self.b.multiply(*factors, size, inner, size, self.flags(element))

    def symmetrised(self, element, shape):
        """P + Pᵀ, and at times P − Pᵀ, which is not symmetric."""
        if shape[0] != shape[1]:
            return None
        value, name = self.matrix(element, shape), "f" * element.is_float + self.pick({"add": 4, "sub": 1})
        return self.b.apply(name, value, self.b.transpose(value, *shape), flags=self.flags(element))

    def sandwich(self, element, shape):
        """A·P·Aᵀ, which rounding leaves unsymmetric even if P is symmetric."""
        if (size := shape[0]) != shape[1]:
            return None
        inner = self.dimension()
        middle = self.pick({self.matrix: 3, self.symmetrised: 2, self.gram: 1, self.structured: 1})
        outer, flags = self.factor(element, (size, inner)), self.flags(element)
        half = self.b.multiply(outer, middle(element, (inner, inner)), size, inner, inner, flags)
        return self.b.multiply(half, self.b.transpose(outer, size, inner), size, inner, size, flags)

    def variable(self, value, shape):
        """The value itself, or a local that holds it."""
        if value.lanes > LONGEST_SHUFFLED or self.chance(0.5):
            self.b.begin_lifetime(local := self.b.local(value.element, value.lanes, 16), marked=False)
            self.b.store(value, local)
            value = local
        return Variable(value, shape, self.chance(0.5))

    def output(self, value, shape):
        if self.chance(0.65):
            super().output(value, shape)
            return
        for _ in range(self.pick({1: 4, 2: 1})):
            self.output_part(value, shape)

    def output_part(self, value, shape):
        element, part = value.element, Pattern(self.rng, shape).part()
        if value.lanes <= LONGEST_SHUFFLED and self.chance(0.25):
            lanes = [i + j * shape[0] if self.b.order == "F" else i * shape[1] + j for i, j in part.places()]
            self.b.store(self.b.shuffle(value, None, lanes), self.place(element, len(lanes)))
            return
        names = {"M": self.variable(value, shape), "R": Variable(self.place(element, value.lanes), shape)}
        code = Subscripts(
            self.rng, self.b, element, names, lambda: self.flags(element), self.pick({0: 1, 18: 1})
        )
        code.longest_unrolled //= 1 if part.form == "diagonal" else 4
        if self.chance(0.7 if part.form == "diagonal" else 0.2):
            code.run(f"s = 0.0\n{part.loops('s += M[{}]')}R[0, 0] = s")
        else:
            code.run(part.loops("R[{}] = M[{}]"))


class AlgorithmStatements(StructuredStatements):
    """An algorithm on matrices that are values, locals, or behind pointers that may overlap."""

    def statement(self):
        b, element, self.fuel = self.b, self.theme.element, 0
        algorithm = Algorithm(self.rng, *self.theme.dimensions)
        names = {name: self.operand(element, shape) for name, shape in algorithm.shapes.items()}
        code = Subscripts(self.rng, b, element, names, lambda: self.flags(element), self.pick({0: 4, 3: 1}))
        if "order" in algorithm.text:
            size = self.theme.dimensions[0]
            names["order"] = Variable(b.buffer(code.index_type, size, exclusive=self.chance(0.5)), (size, 1))
        code.run(algorithm.text)
        for name, shape in algorithm.shapes.items():
            if names[name].holder not in self.pointers or self.chance(0.2):
                value = code.whole(name)
                self.output(self.product(element, shape, value) if self.chance(0.15) else value, shape)

    def operand(self, element, shape):
        if self.chance(0.5):
            return Variable(self.place(element, shape[0] * shape[1]), shape, self.chance(0.8))
        makers = {self.leaf: 6, self.gram: shape[0] == shape[1], self.product: 1}
        return self.variable(self.pick(makers)(element, shape), shape)
