"""Builds a matrix of a random pattern, in any of the ways in which such a matrix reaches the IR."""

import numpy as np

from .choices import Choices
from .patterns import DENSE, SCALAR, Pattern
from .subscripts import Subscripts, Variable

LONGEST_SHUFFLED = 150  # LLVM needs seconds for a longer shuffle
MOST_INSERTS = 60


class Structure(Choices):
    """`dense()` gives a matrix of the same shape, and `scalar()` a scalar, for the run-time entries."""

    def __init__(self, rng, builder, element, shape, dense, scalar):
        super().__init__(rng)
        self.b, self.element, self.shape, self.lanes = builder, element, shape, shape[0] * shape[1]
        is_whole = builder.program.exact or not element.is_float
        self.pattern = Pattern(rng, shape, self.chance(0.3), is_whole)
        self.grid = self.pattern.grid()
        self.fills = list(self.grid.ravel(builder.order))
        self.unknown = [lane for lane, fill in enumerate(self.fills) if fill in (DENSE, SCALAR)]
        self.sources = {}
        if any(stroke.fill == DENSE for stroke in self.pattern.strokes):
            self.sources[DENSE] = dense()
        if any(stroke.fill == SCALAR for stroke in self.pattern.strokes):
            self.sources[SCALAR] = scalar()

    def build(self, loops=1):
        """`loops` scales the chance that the matrix is filled by loops."""
        has_few, is_short = len(self.unknown) <= MOST_INSERTS, self.lanes <= LONGEST_SHUFFLED
        ways = {self.inserted: 3 * has_few, self.from_table: 2 * has_few, self.drawn: 5 * loops}
        return self.pick(ways | {self.blended: is_short, self.assembled: 2 * is_short})()

    def numbers(self, fills):
        """With zeros in place of the run-time entries."""
        convert = float if self.element.is_float else int
        return [0 if isinstance(fill, str) else convert(fill) for fill in fills]

    def entry(self, lane):
        fill = self.fills[lane]
        if fill == DENSE:
            return self.b.extract(self.sources[DENSE], self.b.scalar(lane))
        return self.sources[SCALAR] if fill == SCALAR else self.b.scalar(*self.numbers([fill]), self.element)

    def with_entries(self, value, lanes):
        for lane in self.rng.sample(lanes, len(lanes)) if self.chance(0.3) else lanes:
            value = self.b.insert(value, self.entry(lane), self.b.scalar(lane))
        return value

    def inserted(self):
        if self.lanes <= MOST_INSERTS and self.chance(0.2):
            return self.with_entries(self.b.poison(self.element, self.lanes), range(self.lanes))
        return self.with_entries(self.b.constant(self.element, self.numbers(self.fills)), self.unknown)

    def from_table(self):
        """A global with an initialiser. One that is not constant may have been written since."""
        b, is_constant = self.b, self.chance(0.75)
        is_strided = is_constant and self.chance(0.4)
        numbers = self.numbers(self.grid.ravel("F") if is_strided else self.fills)
        table = b.table(self.element, numbers, is_constant)
        if is_strided:
            return self.with_entries(
                b.strided_load(table, b.scalar(self.shape[0]), *self.shape), self.unknown
            )
        if not is_constant:
            self.spoil(table)
        elif self.chance(0.4):
            copy = b.local(self.element, self.lanes, 16)
            b.begin_lifetime(copy, marked=False)
            b.memmove(copy, table, self.lanes, self.rng.choice(["memcpy", "memmove"]))
            table = copy
        return self.with_entries(b.load(table, self.lanes), self.unknown)

    def gathered(self, lanes):
        """A vector of these lanes of the matrix."""
        value = self.b.constant(self.element, self.numbers(self.fills[lane] for lane in lanes))
        for fill, source in self.sources.items():
            if any(self.fills[lane] == fill for lane in lanes):
                if fill == SCALAR:
                    source = self.b.splat(source, len(lanes))
                elif len(lanes) < self.lanes:
                    source = self.b.shuffle(source, None, lanes)
                mask = [n + len(lanes) * (self.fills[lane] == fill) for n, lane in enumerate(lanes)]
                value = self.b.shuffle(value, source, mask)
        return value

    def blended(self):
        return self.gathered(list(range(self.lanes)))

    def assembled(self):
        """From rows, columns or blocks: each is widened, and shuffled into its place."""
        rows, columns = self.shape
        height, width = self.rng.choice([(1, columns), (rows, 1), (-(-rows // 2), -(-columns // 2))])
        numbering = np.arange(self.lanes).reshape(self.shape, order=self.b.order)
        value = self.b.poison(self.element, self.lanes)
        for top in range(0, rows, height):
            for left in range(0, columns, width):
                lanes = numbering[top : top + height, left : left + width].ravel(self.b.order).tolist()
                padding = [None] * (self.lanes - len(lanes))
                piece = self.b.shuffle(self.gathered(lanes), None, [*range(len(lanes)), *padding])
                mask = [self.lanes + lanes.index(n) if n in lanes else n for n in range(self.lanes)]
                value = self.b.shuffle(value, piece, mask)
        return value

    def drawn(self):
        """By subscript loops, on a value or on a local in memory."""
        b, is_local = self.b, self.chance(0.75) or self.lanes > LONGEST_SHUFFLED
        is_cleared = str(self.pattern.background) == "0.0" and self.chance(0.6)
        if is_local:
            b.begin_lifetime(holder := b.local(self.element, self.lanes, self.rng.choice([8, 16, 64])))
            if is_cleared and self.chance(0.7):
                b.clear(holder, self.lanes)
            elif is_cleared:
                b.store(b.constant(self.element, [0] * self.lanes), holder)
        else:
            holder = b.constant(self.element, [0] * self.lanes)
        names = {"M": Variable(holder, self.shape, self.chance(0.5)), **self.sources}
        if DENSE in names:
            names[DENSE] = Variable(names[DENSE], self.shape)
        code = Subscripts(self.rng, b, self.element, names, longest_unrolled=self.pick({0: 3, 3: 1, 6: 1}))
        code.run(("" if is_cleared else self.pattern.clearing("M")) + self.pattern.drawing("M"))
        if is_local and self.chance(0.2):
            self.spoil(holder)
        value = code.whole("M")
        if is_local:
            b.end_lifetime(holder)
        return value

    def spoil(self, pointer):
        """Write one element in a way that is easy to overlook."""
        b, lane, two = self.b, self.rng.randrange(self.lanes), self.b.scalar(2, self.element)
        way = self.rng.choice(["index", "condition", "call"])
        place = b.advance(pointer, b.run_time(lane) if way == "index" else b.scalar(lane), lane)
        if way == "call":
            b.call(lambda: b.store(two, place))
            return
        with b.inside(
            b.branch(b.run_time(self.rng.randrange(2))).blocks[1] if way == "condition" else b.block
        ):
            b.store(two, place)
