"""Random matrix expressions, built from the result downwards until the fuel runs out."""

from dataclasses import dataclass

from . import semantics
from .elements import COMMON, DOUBLE, FLOAT, I1, I8, I16, I32, I64, Element
from .places import Places
from .program import Step, walk

# LLVM needs seconds for a flat vector much longer than this, in a shuffle, a constant or a call.
LONGEST_FLAT = 100


@dataclass
class Theme:
    """What the parts of one program share, so that they meet often."""

    element: Element
    dimensions: list[int]
    flags: list[str]  # the fast-math flags to choose from
    conflicts: bool  # whether two uses may disagree on a shape
    fuel: int  # roughly the number of operations


class Expressions(Places):
    def __init__(self, rng, builder, theme):
        super().__init__(rng, builder)
        self.theme = theme
        self.fuel = theme.fuel
        self.sharing = rng.choice([0.1, 0.3, 0.6])
        self.disturbance = rng.choice([0, 0, 0.1, 0.25])
        self.in_helper = False
        self.makers = {
            self.product: 10,
            self.transposed: 6,
            self.arithmetic: 7,
            self.other_element_wise: 3,
            self.converted: 1.5,
            self.selected: 1.5,
            self.inserted: 2,
            self.shuffled: 0.7,
            self.repeated: 1.5,
            self.called: 1,
        }

    def dimension(self):
        return self.rng.choice(self.theme.dimensions)

    def flags(self, element):
        return self.rng.choice(self.theme.flags) if element.is_float else ""

    def remember(self, value, shape):
        self.matrices.append((value, shape))
        return value

    def reshaped(self, shape):
        """The same shape or, if conflicts are wanted, at times another with as many elements."""
        if not self.theme.conflicts or self.chance(0.8):
            return shape
        lanes = shape[0] * shape[1]
        rows = self.rng.choice([shape[1], *(n for n in range(1, lanes + 1) if lanes % n == 0)])
        return rows, lanes // rows

    def known(self, element, shape):
        lanes = shape[0] * shape[1]
        if self.in_helper and lanes > LONGEST_FLAT:
            return []
        return [
            value
            for value, its_shape in self.matrices
            if (value.element, value.lanes) == (element, lanes)
            and (self.theme.conflicts or its_shape == shape)
        ]

    def matrix(self, element, shape):
        if (known := self.known(element, shape)) and self.chance(self.sharing):
            return self.recent(known)
        shape = self.reshaped(shape)
        leaf = self.fuel <= 0 or self.chance(0.35)
        value = self.remember(self.leaf(element, shape), shape) if leaf else self.operation(element, shape)
        if self.chance(self.disturbance):
            self.disturb(element, shape)
        return value

    def operation(self, element, shape):
        """A maker gives None where it does not apply."""
        self.fuel -= 1
        while (value := self.pick(self.makers)(element, shape)) is None:
            pass
        return self.remember(value, shape)

    def leaf(self, element, shape):
        lanes = shape[0] * shape[1]
        if self.chance(0.88):
            return self.read(self.site(element, shape), shape)
        if lanes <= 3 * LONGEST_FLAT and self.chance(0.5):
            return self.b.constant(element, self.b.random(element, lanes))
        return self.b.constant(element, [0] * lanes) if self.chance(0.3) else self.splat(element, lanes)

    def scalar(self, element):
        sources = [value for value, _ in self.matrices if value.element == element]
        if sources and not self.in_helper and self.chance(0.6):
            source = self.recent(sources)
            value = self.b.extract(source, self.index(source.lanes))
            if self.chance(0.5):
                return value
            one = self.b.scalar(1, element)
            return self.b.apply("fadd" if element.is_float else "add", value, one)
        if element.bits % 8 or self.chance(0.3):
            return self.b.scalar(self.b.random(element, 1)[0], element)
        return self.b.load(self.place(element, 1), None)

    def splat(self, element, lanes):
        if self.chance(0.4):
            return self.b.constant_splat(element, self.b.random(element, 1)[0], lanes)
        return self.b.splat(self.scalar(element), lanes)

    def disturb(self, element, shape):
        """Write to memory that was probably just read."""
        lanes = shape[0] * shape[1]

        def clobber():
            kind = "matrix" if element.bits % 8 else self.rng.choice(["matrix", "scalar", "memmove"])
            site = self.site(element, (1, 1) if kind == "scalar" else shape, overlap=0.9)
            if kind == "scalar":
                self.b.store(self.b.scalar(self.b.random(element, 1)[0], element), site[0])
            elif kind == "memmove":
                self.b.memmove(site[0], self.new_place(element, lanes), lanes)
            else:
                self.write(self.b.load(self.new_place(element, lanes), lanes), site, shape)

        if self.chance(0.3):
            self.helper(clobber)
        else:
            clobber()

    def helper(self, build):
        outer, self.in_helper = self.in_helper, True
        with self.scope():
            result = self.b.call(build)
        self.in_helper = outer
        return result

    # The makers. `first`, where one takes it, is a matrix of the same shape that it must use.

    def product(self, element, shape, first=None):
        rows, columns = shape
        first_on_left = self.chance(0.5)
        inner = self.dimension() if first is None else shape[first_on_left]
        factor = self.extended if element in (I32, I64) and self.chance(0.4) else self.matrix
        left = first if first and first_on_left else factor(element, (rows, inner))
        right = first if first and not first_on_left else factor(element, (inner, columns))
        return self.b.multiply(left, right, rows, inner, columns, self.flags(element))

    def extended(self, element, shape):
        """A factor for the widening multiplies, at times with every element at an end of its range."""
        if self.chance(0.2):
            return self.b.transpose(self.extended(element, shape[::-1]), *shape[::-1])
        narrow, lanes = self.rng.choice([I8, I8, I16]), shape[0] * shape[1]
        value = self.matrix(narrow, shape)
        if self.chance(0.3):
            signs = self.b.apply("ashr", value, self.b.constant_splat(narrow, narrow.bits - 1, lanes))
            flipped = self.rng.choice([0, -1 << narrow.bits - 1])
            value = self.b.apply("xor", signs, self.b.constant_splat(narrow, flipped, lanes))
        return self.remember(self.b.cast(self.rng.choice(["sext", "zext"]), value, element), shape)

    def transposed(self, element, shape, first=None):
        if first and shape[0] != shape[1] and not self.theme.conflicts:
            return None
        return self.b.transpose(first or self.matrix(element, shape[::-1]), *shape[::-1])

    def arithmetic(self, element, shape, first=None):
        name = self.pick({"add": 4, "sub": 2, "mul": 2})
        if first is None and self.chance(0.12):
            operands = [self.transposed(element, self.reshaped(shape)) for _ in range(2)]
        elif first is None and self.chance(0.2):
            operands = [self.product(element, shape) for _ in range(2)]  # rivals for one fused loop
        else:
            first = first or self.matrix(element, shape)
            scaled = self.chance(0.6 if name == "mul" else 0.1)
            operands = [first, self.splat(element, first.lanes) if scaled else self.matrix(element, shape)]
        self.rng.shuffle(operands)
        flags = self.flags(element)
        if element.is_float and not self.b.program.exact and name != "mul" and self.chance(0.2):
            flags = "contract"  # which is not lent to the product beside it
        return self.b.apply("f" * element.is_float + name, *operands, flags=flags)

    def other_element_wise(self, element, shape, first=None):
        first = first or self.matrix(element, shape)
        maker = self._float_operation if element.is_float else self._integer_operation
        return maker(first, element, shape)

    def _float_operation(self, first, element, shape):
        weights = {"fneg": 4, "fabs": 2, "fmuladd": 5, "minnum": 1, "maxnum": 1, "freeze": 0.5}
        if element in (FLOAT, DOUBLE):
            weights |= {"minimum": 0.5, "maximum": 0.5}
        if not self.b.program.exact:
            weights |= {"fdiv": 2, "copysign": 0.5, "sqrt": 0.5}
        match name := self.pick(weights):
            case "fneg" | "fabs" | "freeze":
                operands = [first]
            case "sqrt":
                operands = [self.b.apply("fabs", first)]
            case "fdiv":
                operands = [first, self._divisor(element, first.lanes)]
            case "fmuladd" if self.b.program.exact:
                scale = self.splat(element, first.lanes) if self.chance(0.6) else self.matrix(element, shape)
                operands = [first, scale, self.matrix(element, shape)]
                self.rng.shuffle(operands)
            case "fmuladd":  # fused or not, the result is the same when the product is exact
                scale = self.b.constant_splat(element, self.rng.choice([2, -2, 4]), first.lanes)
                operands = [first, scale, self.matrix(element, shape)]
            case _:
                operands = [first, self.matrix(element, shape)]
        return self.b.apply(name, *operands, flags="" if name == "freeze" else self.flags(element))

    def _integer_operation(self, first, element, shape):
        names = ["and", "or", "xor", "abs", "smin", "smax", "umin", "umax", "shl", "lshr", "ashr"]
        if 1 < element.bits <= 64:
            names += ["sdiv", "udiv", "srem", "urem"]
        match name := self.rng.choice(names):
            case "abs":
                return self.b.apply(name, first)
            case "shl" | "lshr" | "ashr":
                second = self.b.constant_splat(element, self.rng.randrange(element.bits), first.lanes)
            case "sdiv" | "udiv" | "srem" | "urem":
                second = self._divisor(element, first.lanes)
            case _:
                second = self.matrix(element, shape)
        return self.b.apply(name, first, second)

    def _divisor(self, element, lanes):
        """Straight from memory, so that dividing by a lane of padding traps."""
        if self.chance(0.3):
            return self.b.constant_splat(element, self.rng.choice([3, 7, -5]), lanes)
        return self.b.load(self.new_place(element, lanes, nonzero=True), lanes)

    def converted(self, element, shape):
        source = self.rng.choice([other for other in (*COMMON, I1) if other != element])
        if element not in COMMON:
            source = DOUBLE if element.is_float else self.rng.choice([I8, I16, I32, I64])
        lanes = shape[0] * shape[1]
        if element in COMMON and source != I1 and not self.b.program.exact and self.chance(0.25):
            count, rest = divmod(lanes * element.bits, source.bits)
            if count == lanes or (not rest and max(count, lanes) <= LONGEST_FLAT and self.theme.conflicts):
                operand = self.matrix(source, shape if count == lanes else (count, 1))
                return self.b.cast("bitcast", operand, element)
        operand = self.comparison(element, shape) if source == I1 else self.matrix(source, shape)
        widens = source.bits < element.bits
        opcodes = {
            (True, True): ["fpext" if widens else "fptrunc"],
            (True, False): ["fptosi", "fptosi", "fptoui"],
            (False, True): ["sitofp", "uitofp"],
            (False, False): ["sext", "zext"] if widens else ["trunc"],
        }
        opcode = self.rng.choice(opcodes[source.is_float, element.is_float])
        return self.b.cast(opcode, self.b.apply("fabs", operand) if opcode == "fptoui" else operand, element)

    def comparison(self, element, shape):
        predicates = semantics.FLOAT_PREDICATES if element.is_float else semantics.INTEGER_PREDICATES
        operands = self.matrix(element, shape), self.matrix(element, shape)
        return self.b.compare(self.rng.choice(list(predicates)), *operands)

    def selected(self, element, shape, first=None):
        operands = [first or self.matrix(element, shape), self.matrix(element, shape)]
        self.rng.shuffle(operands)
        compared = element if self.chance(0.8) else self.rng.choice([I8, I32, DOUBLE])
        condition = self.condition() if self.chance(0.5) else self.comparison(compared, shape)
        return self.b.select(condition, *operands)

    def inserted(self, element, shape, first=None):
        value = first or self.matrix(element, shape)
        if self.chance(0.15):
            return self._out_of_range(value)
        for _ in range(self.rng.randint(1, 3)):
            scalar = self.scalar(element)
            value = self.remember(self.b.insert(value, scalar, self.index(value.lanes)), shape)
        return value

    def _out_of_range(self, value):
        """Poison that is not chosen, and so must neither trap nor spoil anything."""
        index = self.number(self.rng.choice([value.lanes, value.lanes + 1, 1 << 20, 1 << 40, -1]))
        in_range = self.b.compare("ult", index, self.b.scalar(value.lanes))
        scalar = self.scalar(value.element)
        if self.chance(0.5):
            return self.b.select(in_range, self.b.insert(value, scalar, index), value)
        chosen = self.b.select(in_range, self.b.extract(value, index), scalar)
        return self.b.insert(value, chosen, self.index(value.lanes))

    def shuffled(self, element, shape):
        source = shape if self.chance(0.5) else (self.dimension(), self.dimension())
        lanes, available = shape[0] * shape[1], 2 * source[0] * source[1]
        if max(lanes, available // 2) > LONGEST_FLAT:
            return None
        start, step = self.rng.randrange(available), self.rng.choice([0, 1, 1, -1, source[0]])
        mask = [(start + lane * step) % available for lane in range(lanes)]
        if self.chance(0.4):
            mask[self.rng.randrange(lanes)] = self.rng.randrange(available)
        return self.b.shuffle(self.matrix(element, source), self.matrix(element, source), mask)

    def repeated(self, element, shape):
        """The same instruction again, though memory may have changed."""
        known = [] if self.in_helper else self.known(element, shape)
        steps = [
            node for node in walk(self.b.program.body) if isinstance(node, Step) and node.result in known
        ]
        return self.b.repeat(self.rng.choice(steps)) if steps else None

    def called(self, element, shape, first=None):
        if shape[0] * shape[1] > LONGEST_FLAT:
            return None
        first = first or self.matrix(element, shape)
        return self.helper(lambda: self.updated(first, shape))

    def updated(self, old, shape):
        """A new matrix made from an old one, whose place it could take."""
        self.fuel -= 1
        makers = {self.product: 5, self.arithmetic: 4, self.inserted: 4, self.transposed: 2}
        makers |= {self.other_element_wise: 1, self.selected: 1, self.called: 0.5}
        while (value := self.pick(makers)(old.element, shape, old)) is None:
            pass
        return self.remember(value, shape)
