"""Random loops over arrays of small matrices, most of which can be run with one iteration to a lane."""

from .arrays import Arrays, size_of
from .control import If, Repeat
from .elements import DOUBLE, FLOAT, I8, I16, I32, I64
from .program import Phi, Step
from .structures import Structure

LARGEST_DIMENSION = 6
# The share of loops that may have each of these. All else is in every loop's repertoire.
_FEATURES = {
    "in place": 0.35,
    "conditions": 0.35,
    "structure": 0.25,
    "sums": 0.25,
    "inner loops": 0.15,
    "conversions": 0.15,
    "dependences": 0.15,
    "rereads": 0.12,
    "unrolled": 0.12,
    "locals": 0.1,
    "exits": 0.1,
    "results": 0.1,
    "oddities": 0.08,  # volatile accesses, calls, run-time subscripts, recurrences, inner counts that vary
}


class ArrayLoop(Arrays):
    """A shape of None stands for a scalar."""

    def __init__(self, rng, builder, element, flags, largest):
        super().__init__(rng, builder)
        self.element = element
        self.flag_choices = flags
        sizes = self.pick(
            {(3,): 4, (2, 3): 2, (4,): 2, (3, 4): 1, (1, 2): 1, (2, 5): 1, (3, LARGEST_DIMENSION): 1}
        )
        self.sizes = [min(size, largest) for size in sizes]
        self.features = {name for name, share in _FEATURES.items() if self.chance(share)}
        if self.has("unrolled"):  # as clang does only to a short, straight body
            self.features -= {"conditions", "inner loops", "exits", "oddities"}
            self.step_by(self.pick({2: 3, 4: 1}))
        self.may_round = element.is_float and not builder.program.exact
        self.depth = 0  # of conditions and inner loops
        self.carried = []  # (phi, shape)
        self.latest = []  # the present value of each of those
        self.at_breaks = []  # `latest`, at each early exit

    def has(self, feature, weight=1):
        return weight if feature in self.features else 0

    def dimension(self):
        return 1 if self.chance(0.12) else self.rng.choice(self.sizes)

    def shape(self):
        return self.dimension(), self.dimension()

    def flags(self):
        return self.rng.choice(self.flag_choices)

    def arithmetic(self, name, left, right):
        if self.element.is_float:
            return self.b.apply(f"f{name}", left, right, flags=self.flags())
        return self.b.apply(name, left, right)

    # The loop

    def build(self):
        b = self.b
        if self.has("sums"):
            for shape in self.rng.choices([self.shape(), None], [2, 1], k=self.rng.randint(0, 2)):
                self.carried.append((b.phi(self.loop, self.invariant(shape)), shape))
        self.latest = [phi.result for phi, _ in self.carried]
        with b.inside(self.loop.blocks[2]):
            self.statements(self.pick({1: 5, 2: 3, 3: 1}))
            for number in range(len(self.carried)):
                if self.latest[number] is self.carried[number][0].result:
                    self.add_to_phi(number)
            if self.has("sums") and not self.carried:
                self.add_to_memory()
            if self.has("unrolled") and all(type(node) is Step for node in b.block):
                self._unroll()
        for (phi, _), value in zip(self.carried, self.latest, strict=True):
            phi.operands[1] = value
        self._store_results()

    def _unroll(self):
        """Repeat the body for each record that the counter steps over, at times out of order."""
        body, distances = self.b.block[:], list(range(1, self.step))
        phis, first_results = [phi.result for phi, _ in self.carried], self.latest
        if self.chance(0.15):
            distances = self.rng.choices(range(self.step), k=len(distances))
        for distance in distances:
            renamed = self.b.copy(body, self.moved_on(distance) | dict(zip(phis, self.latest, strict=True)))
            self.latest = [renamed[value] for value in first_results]

    def _store_results(self):
        """Close the loop, and store what it leaves: its sums, and at times its counter and a last value."""
        b, results = self.b, []
        for number, (phi, _) in enumerate(self.carried):
            results.append([phi.operands[1], phi.operands[0], *(each[number] for each in self.at_breaks)])
        if self.has("results") or self.at_breaks:
            counter = self.counter
            results.append([counter.operands[1], self.start, *[counter.result] * len(self.at_breaks)])
        if self.has("results") and self.matrices:
            last, shape = self.rng.choice(self.matrices)
            other = self.invariant(shape)
            results.append([last, other, *[other] * len(self.at_breaks)])
        self.close_loop()
        for incoming in results:
            self.loop.blocks[3].append(phi := Phi(b.fresh(incoming[0]), incoming))
            b.store(phi.result, self._new_buffer(phi.result.element, phi.result.lanes or 1))

    def statements(self, count):
        for done in range(count):
            is_outermost = self.depth == 0
            if self.has("exits") and self.depth < 2 and self.chance(0.5):
                self.leave()
            if self.has("conditions") and is_outermost and self.chance(0.3):  # continue
                self.either(self.condition(), lambda rest=count - done: self.statements(rest), lambda: None)
                return
            kinds = {
                self.assign: 4,
                self.update: self.has("in place", 8),
                self.assign_scalar: 0.7,
                self.assign_element: self.has("in place", 1),
                self.branch: self.has("conditions", 5) if self.depth < 2 else 0,
                self.add_to_phi: 4 * bool(self.carried),
                self.add_to_memory: self.has("sums", 2),
                self.depend: self.has("dependences", 12),
                self.read_again: self.has("rereads", 12),
                self.through_local: self.has("locals", 12),
                self.call: self.has("oddities", 1),
            }
            self.pick(kinds)()
        if self.has("exits") and self.depth == 0 and self.chance(0.5):
            self.leave()

    # Statements

    def field(self, shape, element=None, reuse=0.3):
        """An array, and the offset of a field of this shape in its records."""
        element = element or self.element
        arrays = [each for each in self.arrays if each.base.element == element]
        if not any(shape == its for each in arrays for _, its in each.fields) or not self.chance(reuse):
            arrays = [self.new_array(element, shape)]
        return self.rng.choice([(each, at) for each in arrays for at, its in each.fields if its == shape])

    def place_of(self, shape, element=None, reuse=0.3):
        array, offset = self.field(shape, element, reuse)
        return self.offset(self.record(array), offset)

    def load(self, place, shape):
        volatile = self.chance(self.has("oddities", 0.05))
        if shape and self.chance(0.1):
            return self.b.strided_load(place, self.b.scalar(shape[0]), *shape, volatile=volatile)
        return self.b.load(place, shape and size_of(shape), volatile=volatile)

    def store(self, value, place, shape):
        if shape and self.chance(0.1):
            self.b.strided_store(value, place, self.b.scalar(shape[0]), *shape)
        else:
            self.b.store(value, place, volatile=self.chance(self.has("oddities", 0.1)))

    def assign(self):
        shape = self.shape()
        value = self.work(shape)
        if self.chance(self.has("conversions", 0.5)):
            value = self.converted(value, self.other_element())
        self.store(value, self.place_of(shape, value.element, self.has("in place", 0.5)), shape)

    def assign_scalar(self):
        value = self.arithmetic("add", self.element_of(self.work(self.shape())), self.scalar(2))
        self.store(value, self.place_of(None, reuse=self.has("in place", 0.5)), None)

    def assign_element(self):
        """One element of a record, which may be read again as a part of the whole."""
        shape = self.shape()
        value, place = self.scalar(2), self.place_of(shape, reuse=0.9)
        self.b.store(value, self.offset(place, self.rng.randrange(size_of(shape))))
        whole = self.multiplied(self.load(place, shape), shape)
        self.store(whole, self.place_of(shape, reuse=0.3), shape)

    def update(self):
        shape = self.shape()
        place = self.place_of(shape, reuse=0.5)
        old = self.remember(self.load(place, shape), shape)
        self.store(self.updated(old, shape), place, shape)

    def depend(self):
        """Read one trip's record and write another's."""
        shape = self.shape()
        array, offset = self.field(shape)
        other = self.record(array) if array.has_own_pages else self.neighbour(array)
        skew = self.pick({0: 6, -1: 1, 1: 1}) * (not array.has_own_pages)
        places = [self.offset(self.record(array), offset), self.offset(other, offset + skew)]
        self.rng.shuffle(places)
        if self.chance(0.7):
            self.store(self.updated(self.load(places[0], shape), shape), places[1], shape)
            return
        self.store(self.work(shape), places[0], shape)
        if self.chance(0.5):
            self.store(self.work(shape), places[1], shape)
        else:
            self.store(
                self.multiplied(self.load(places[1], shape), shape), self.place_of(shape, reuse=0), shape
            )

    def read_again(self):
        """Read a record before and after a store through another pointer, which may lead to it."""
        shape = self.shape()
        array, offset = self.field(shape)
        place, other = (self.offset(self.record(each), offset) for each in (array, self.look_alike(array)))
        value = self.multiplied(self.load(place, shape), shape)
        self.store(value, other, shape)
        again = self.multiplied(self.load(place, shape), shape)
        self.store(self.summed(again, value), self.place_of(shape, reuse=0), shape)

    def through_local(self):
        """Fill a local array, and reach one element by a pointer that was made before the loop."""
        b, shape, size = self.b, self.shape(), self.rng.randint(2, 4)
        local, value = b.local(self.element, size, self.element.size(1)), self.work(shape)
        with b.inside(self.before):
            chosen = self.indexed(local, self.number(self.rng.randrange(size)), 1)
        b.begin_lifetime(local, marked := self.chance(0.7))
        for index in range(size):
            b.store(self.scalar(0), self.offset(local, index))
        if self.chance(0.3):
            b.store(self.scalar(1), chosen)
            chosen = self.offset(local, self.rng.randrange(size))
        factor = b.splat(b.load(chosen, None), value.lanes)
        b.end_lifetime(local, marked)
        self.store(self.arithmetic("mul", value, factor), self.place_of(shape, reuse=0), shape)

    def term(self, shape):
        if shape is None:
            return self.element_of(self.work(self.shape()))
        if shape[0] == shape[1] and self.chance(0.6):  # Jᵀ·J
            rows, columns = self.dimension(), shape[0]
            jacobian = self.matrix((rows, columns), 1)
            transposed = self.b.transpose(jacobian, rows, columns)
            return self.b.multiply(transposed, jacobian, columns, rows, columns, self.flags())
        return self.work(shape)

    def summed(self, old, term):
        operands = [old, term] if self.chance(0.8) else [term, old]
        return self.arithmetic(self.pick({"add": 6, "sub": 1}), *operands)

    def add_to_phi(self, number=None):
        number = self.rng.randrange(len(self.carried)) if number is None else number
        old, shape = self.latest[number], self.carried[number][1]
        if shape and self.chance(self.has("oddities", 0.5)):
            self.latest[number] = self.updated(old, shape)
        else:
            self.latest[number] = self.summed(old, self.term(shape))
        if self.chance(0.08):  # a running total
            self.store(self.rng.choice([old, self.latest[number]]), self.place_of(shape, reuse=0), shape)

    def add_to_memory(self):
        shape = self.shape() if self.chance(0.8) else None
        term, place = self.term(shape), self.fixed_place(self.element, size_of(shape))
        self.store(self.summed(self.load(place, shape), term), place, shape)

    def call(self):
        shape = self.shape()
        value, place = self.matrix(shape, 1), self.place_of(shape)
        self.b.call(lambda: self.b.store(value, place))

    # Control

    def flag(self, numbers):
        element = self.pick({I8: 1, I32: 1})
        return self.b.compare("ne", self.column(element, numbers), self.b.scalar(0, element))

    def comparison(self):
        predicates = ["olt", "oge", "ugt"] if self.element.is_float else ["slt", "sgt", "ult"]
        return self.b.compare(self.rng.choice(predicates), self.scalar(1), self.scalar(0))

    def condition(self):
        """On the data, on the counter, or on the same value for every trip."""
        kind = self.pick({"flag": 4, "data": 4, "counter": 2, "invariant": 1})
        if kind == "flag":
            share = self.rng.choice([0, 0.1, 0.5, 0.5, 0.9, 0.97, 1])
            return self.flag([int(self.chance(share)) for _ in range(self.records)])
        if kind == "counter":
            limit = self.number(self.rng.randrange(self.records))
            return self.b.compare(self.rng.choice(["slt", "sgt", "ne", "eq"]), self.position, limit)
        if kind == "invariant":
            with self.b.inside(self.before):
                return self.b.compare("ne", self.b.run_time(self.rng.randrange(2)), self.b.scalar(0))
        return self.comparison()

    def leave(self):
        if self.may_round and self.chance(0.3):
            rare = self.b.compare(
                "oge", self.scalar(1), self.b.scalar(self.rng.choice([0.97, 3, 50]), self.element)
            )
        else:
            last = self.rng.randrange(2 * self.records)
            rare = self.flag([int(trip == last) for trip in range(self.records)])
        self.at_breaks.append(self.latest[:])
        self.b.leave(self.loop, rare, 1 + len(self.at_breaks))

    def either(self, condition, first, second):
        """Build two arms, and merge the sums. If the arms give values, give their phi."""
        node = If(next(self.b.numbers), (condition,))
        self.b.block.append(node)
        before, outcomes = self.latest, []
        self.depth += 1
        for block, build in zip(node.blocks[1:], (first, second), strict=True):
            self.latest = before[:]
            with self.b.inside(block), self.scope():
                outcomes.append([build(), *self.latest])
        self.depth -= 1
        pairs = zip(*outcomes, strict=True)
        result, *self.latest = (a if a is b else self.b.phi(node, a, b).result for a, b in pairs)
        return result

    def branch(self):
        otherwise = self.pick({0: 3, 1: 2})
        self.either(self.condition(), lambda: self.statements(1), lambda: self.statements(otherwise))

    def inner_loop(self, shape, fuel):
        """Update a matrix a few times, at times with the next matrix of a table or of the record."""
        b, trips, value = self.b, self.rng.randint(1, 4), self.matrix(shape, fuel - 1)
        inner, size = Repeat(next(b.numbers), leaves_if=True), size_of(shape)
        if self.has("oddities"):
            count = self.column(I64, [self.rng.randint(1, trips) for _ in range(self.records)])
        else:
            count = self.number(trips := trips * (not self.chance(0.1)))
            if not trips or (count.constant is None and self.chance(0.7)):
                inner.guard = b.compare("sgt", count, b.scalar(0))
        in_record = self.chance(0.5)
        rows = max(trips, 1) * size
        table = self.place_of((rows, 1), reuse=0) if in_record else self.fixed_place(self.element, rows)
        b.block.append(inner)
        counter, state = b.phi(inner, b.scalar(0)), b.phi(inner, value)
        with b.inside(inner.blocks[2]), self.scope():
            place = self.indexed(table, counter.result, size)
            new = self.multiplied(state.result, shape, fuel=0)
            state.operands[1] = self.arithmetic("add", new, self.load(place, shape))
            if in_record and self.chance(0.3):
                self.store(state.operands[1], place, shape)
            counter.operands[1] = b.apply("add", counter.result, b.scalar(1), flags="nuw nsw")
            inner.test = b.compare("eq", counter.operands[1], count)
        inner.blocks[3].append(result := Phi(b.fresh(value), [state.operands[1], value]))
        return result.result

    # Matrices

    def remember(self, value, shape):
        self.matrices.append((value, shape))
        return value

    def work(self, shape):
        """An expression with enough arithmetic to be worth batching."""
        fuel = self.pick({1: 1, 2: 4, 3: 2}) - (max(self.sizes) > 4)
        value = self.product(shape, max(fuel, 1))
        return self.remember(self.updated(value, shape) if self.chance(0.5) else value, shape)

    def updated(self, old, shape):
        if self.chance(0.6):
            old = self.multiplied(old, shape)
        return self.summed(old, self.matrix(shape, 2 if self.chance(0.7) else 1))

    def multiplied(self, value, shape, fuel=1):
        rows, columns = shape
        if self.chance(0.5):
            return self.b.multiply(self.matrix((rows, rows), fuel), value, rows, rows, columns, self.flags())
        return self.b.multiply(
            value, self.matrix((columns, columns), fuel), rows, columns, columns, self.flags()
        )

    def matrix(self, shape, fuel):
        if fuel <= 0:
            return self.leaf(shape)
        kinds = {
            self.product: 6,
            self.transposed: 3,
            self.element_wise: 3,
            self.scaled: 3,
            self.with_elements: 1.5,
            self.selected: self.has("conditions", 1),
            self.merged: self.has("conditions", 1.5) if self.depth < 2 else 0,
            self.inner_loop: self.has("inner loops", 8) if fuel > 1 or self.chance(0.4) else 0,
        }
        return self.remember(self.pick(kinds)(shape, fuel), shape)

    def leaf(self, shape):
        known = [value for value, its_shape in self.matrices if its_shape == shape]
        if known and self.chance(0.65):
            return self.recent(known)
        if self.chance(self.has("structure", 0.4)):
            return self.remember(self.structured(shape), shape)
        kind = self.pick({"record": 7, "before": 1.5, "reloaded": 1, "converted": self.has("conversions", 4)})
        if kind == "before":
            value = self.invariant(shape)
        elif kind == "reloaded":
            value = self.load(self.fixed_place(self.element, size_of(shape)), shape)
        elif kind == "converted":
            value = self.converted(self.load(self.place_of(shape, self.other_element()), shape), self.element)
        else:
            value = self.load(self.place_of(shape, reuse=0.5), shape)
        return self.remember(value, shape)

    def structured(self, shape):
        """Built on every trip from the record, or once before the loop."""
        if self.chance(0.6):
            sources = lambda: self.load(self.place_of(shape), shape), lambda: self.scalar(0)
            return Structure(self.rng, self.b, self.element, shape, *sources).build(loops=0.2)
        sources = lambda: self.invariant(shape), lambda: self.invariant(None)
        with self.b.inside(self.before):
            return Structure(self.rng, self.b, self.element, shape, *sources).build()

    def invariant(self, shape):
        with self.b.inside(self.before):
            if self.chance(0.7):
                return self.b.load(self.fixed_place(self.element, size_of(shape)), shape and size_of(shape))
            numbers = self.b.random(self.element, size_of(shape))
            return (
                self.b.constant(self.element, numbers) if shape else self.b.scalar(numbers[0], self.element)
            )

    def product(self, shape, fuel):
        (rows, columns), inner = shape, self.dimension()
        fuels = self.rng.sample([fuel - 1, self.rng.randrange(fuel)], 2)
        left, right = self.matrix((rows, inner), fuels[0]), self.matrix((inner, columns), fuels[1])
        return self.b.multiply(left, right, rows, inner, columns, self.flags())

    def transposed(self, shape, fuel):
        return self.b.transpose(self.matrix(shape[::-1], fuel - 1), *shape[::-1])

    def element_wise(self, shape, fuel):
        left, right = self.matrix(shape, fuel - 1), self.matrix(shape, fuel - 1)
        if self.element.is_float and self.chance(0.15):
            left = self.b.apply("fneg", left)
        return self.arithmetic(self.rng.choice(["add", "sub", "mul"]), left, right)

    def scaled(self, shape, fuel):
        value, factor = self.matrix(shape, fuel - 1), self.b.splat(self.scalar(2), size_of(shape))
        return self.arithmetic("div" if self.may_round and self.chance(0.3) else "mul", value, factor)

    def subscript(self, value):
        if self.chance(self.has("oddities", 0.3)):
            return self.b.apply("urem", self.position, self.b.scalar(value.lanes))
        return (self.b.run_time if self.chance(0.01) else self.b.scalar)(self.rng.randrange(value.lanes))

    def with_elements(self, shape, fuel):
        value = self.matrix(shape, fuel - 1)
        for _ in range(self.rng.randint(1, 3)):
            value = self.b.insert(value, self.scalar(1), self.subscript(value))
        return value

    def selected(self, shape, fuel):
        return self.b.select(self.condition(), self.matrix(shape, fuel - 1), self.matrix(shape, fuel - 1))

    def merged(self, shape, fuel):
        old = self.matrix(shape, fuel - 1)
        otherwise = self.rng.choice([lambda: old, lambda: self.matrix(shape, 1)])
        return self.either(self.condition(), lambda: self.multiplied(old, shape, fuel=0), otherwise)

    def other_element(self):
        choices = [FLOAT, DOUBLE, I16, I32] if self.element.is_float else [I8, I16, I32, I64]
        return self.rng.choice([each for each in choices if each != self.element])

    def converted(self, value, element):
        source, is_wider = value.element, element.bits > value.element.bits
        if source == element:
            return value
        if source.is_float and element.is_float:
            return self.b.cast("fpext" if is_wider else "fptrunc", value, element)
        if source.is_float or element.is_float:
            return self.b.cast("fptosi" if source.is_float else "sitofp", value, element)
        return self.b.cast(self.rng.choice(["sext", "zext"]) if is_wider else "trunc", value, element)

    # Scalars

    def element_of(self, value):
        return self.b.extract(value, self.subscript(value))

    def scalar(self, fuel):
        b, element = self.b, self.element
        if fuel <= 0:
            kind = self.pick({"element": 6 * bool(self.matrices), "field": 2, "invariant": 1, "counter": 0.3})
            if kind == "element":
                return self.element_of(self.recent(self.matrices)[0])
            if kind == "counter":
                return self.converted(self.counter.result, element)
            return (
                self.load(self.place_of(None, reuse=0.7), None) if kind == "field" else self.invariant(None)
            )
        left, right = self.scalar(fuel - 1), self.scalar(fuel - 1)
        kinds = {"add": 2, "sub": 2, "mul": 3, "extreme": 1}
        if self.may_round:
            kinds |= {"div": 2, "norm": 3}
        elif not element.is_float:
            kinds |= {"quotient": 2, "xor": 1}
        kind = self.pick(kinds)
        if kind == "extreme":
            return b.select(b.compare("olt" if element.is_float else "slt", left, right), left, right)
        if kind == "norm":
            squares = [self.arithmetic("mul", each, each) for each in (left, right)]
            return b.apply("sqrt", self.arithmetic("add", *squares))
        if kind == "quotient":
            return self.quotient(left, right)
        return self.arithmetic(kind, left, right)

    def quotient(self, dividend, divisor):
        """Under a test for a divisor of zero, which is common and would trap."""
        b, opcode = self.b, self.rng.choice(["sdiv", "udiv", "srem", "urem"])
        divisor = b.apply("and", divisor, b.scalar(self.rng.choice([1, 3, 63]), self.element))
        is_safe = b.compare("ne", divisor, b.scalar(0, self.element))
        return self.either(is_safe, lambda: b.apply(opcode, dividend, divisor), lambda: dividend)
