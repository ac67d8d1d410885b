"""The random places in memory that a program loads from and stores to."""

from contextlib import contextmanager

from .choices import Choices
from .elements import I1, I8, I16, I32, I64


class Places(Choices):
    def __init__(self, rng, builder):
        super().__init__(rng)
        self.b = builder
        self.overlap = rng.choice([0.1, 0.4, 0.8])
        self.noalias = rng.choice([0, 0, 0.3, 1])
        self.volatile = rng.choice([0, 0, 0, 0.15])
        # What is in scope:
        self.pointers = []
        self.counters = []  # (loop counter, its last value)
        self.matrices = []  # (value, shape)

    def recent(self, items):
        return items[-1 - int(len(items) * self.rng.random() ** 2)]

    @contextmanager
    def scope(self):
        """Forget afterwards what is defined inside, as it does not dominate what follows."""
        saved = self.pointers[:], self.counters[:], self.matrices[:]
        yield
        self.pointers, self.counters, self.matrices = saved

    def number(self, value, element=I64):
        return (self.b.run_time if self.chance(0.5) else self.b.scalar)(value, element)

    def narrow_type(self, value):
        """Often one in which the value has its top bit set, or whose multiples wrap."""
        fitting = [element for element in (I8, I16, I32) if value < 1 << element.bits]
        return self.rng.choice(fitting) if self.chance(0.3) else I64

    def index(self, limit):
        """An index below the limit: constant, run-time, or moving with a loop."""
        if self.counters and self.chance(0.7):
            counter, _ = self.rng.choice(self.counters)
            scaled = self.b.apply("mul", counter, self.b.scalar(self.rng.randint(1, limit)))
            moved = self.b.apply("add", scaled, self.rng.choice(self.counters)[0])
            return self.b.apply("urem", moved, self.b.scalar(limit))
        value = self.rng.choice([0, limit - 1, self.rng.randrange(limit), self.rng.randrange(limit)])
        return self.number(value, self.narrow_type(value))

    def selector(self):
        """An i64 for a branch: 0 and 2 choose the second arm."""
        if self.counters and self.chance(0.6):
            return self.rng.choice(self.counters)[0]
        return self.b.run_time(self.rng.randrange(4))

    def condition(self):
        return self.b.cast("trunc", self.selector(), I1)

    def new_place(self, element, count, nonzero=False):
        """Memory of its own, at times with room for a second matrix to overlap it partly."""
        slack = self.rng.choice([1, count - 1, count, self.rng.randrange(2 * count)])
        if element.bits % 8 or not self.chance(self.overlap):
            slack = 0
        at_end = self.chance(0.7)
        return self.b.buffer(
            element,
            self.b.random(element, count + slack, nonzero),
            offset=slack if at_end else 0,
            at_end=at_end,
            skew=self.pick({0: 30, 1: 1, element.size(1): 2}),
            exclusive=self.chance(self.noalias),
        )

    def place(self, element, count, overlap=None):
        """A pointer with room for `count` elements, which may overlap one in scope."""
        # Lanes smaller than a byte leave padding bits, so such a buffer is only accessed whole.
        whole_only = element.bits % 8
        known = [
            pointer
            for pointer in self.pointers
            if pointer.element == element and (pointer.room == count if whole_only else pointer.room >= count)
        ]
        if not known or not self.chance(overlap or self.overlap):
            pointer = self.new_place(element, count)
        elif self.chance(0.08):
            pointer = self.b.select(self.condition(), self.recent(known), self.place(element, count))
        else:
            pointer = self._overlapping(self.recent(known), count)
        self.pointers.append(pointer)
        return pointer

    def _offset(self, spare):
        return self.rng.choice([0, spare, min(1, spare), self.rng.randint(0, spare)])

    def _overlapping(self, pointer, count):
        if pointer.address and not pointer.address.buffer.exclusive and self.chance(0.65):
            buffer, offset = pointer.address
            return self.b.alias(
                buffer, offset if self.chance(0.3) else self._offset(len(buffer.data) - count)
            )
        spare = pointer.room - count
        if not spare or self.chance(0.3):
            return pointer
        if self.counters and self.chance(0.6):
            counter, last = self.rng.choice(self.counters)
            step = spare // max(last, 1)
            return self.b.advance(pointer, self.b.apply("mul", counter, self.b.scalar(step)), step * last)
        offset = self._offset(spare)
        return self.b.advance(pointer, self.number(offset), offset)

    def access(self, pointer):
        natural = min(pointer.align, pointer.element.size(1) & -pointer.element.size(1))
        (align,) = self.rng.choices([natural, pointer.align, 1], [6, 3, 1])
        return {"align": align, "volatile": self.chance(self.volatile)}

    def site(self, element, shape, overlap=None):
        """Where a matrix lies: a pointer, and a stride if the intrinsics are to access it."""
        rows, columns = shape
        if element.is_packed or self.chance(0.7):
            return self.place(element, rows * columns, overlap), None
        stride = rows + self.rng.choice([0, 0, 1, 3, rows, self.rng.randrange(140)])
        pointer = self.place(element, (columns - 1) * stride + rows, overlap)
        return pointer, self.number(stride, self.narrow_type(stride))

    def read(self, site, shape):
        pointer, stride = site
        if stride:
            return self.b.strided_load(pointer, stride, *shape, **self.access(pointer))
        return self.b.load(pointer, shape[0] * shape[1], **self.access(pointer))

    def write(self, value, site, shape):
        pointer, stride = site
        if stride:
            self.b.strided_store(value, pointer, stride, *shape, **self.access(pointer))
        else:
            self.b.store(value, pointer, **self.access(pointer))
