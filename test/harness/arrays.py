"""A random loop's counter and the arrays of records that it walks, with every way in which they may meet."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .control import Repeat
from .elements import I1, I32, I64, Integer
from .memory import PAGE, Address
from .places import Places
from .program import Pointer, Value
from .semantics import require

LANE_COUNTS = (4, 8, 16)
DISTANCES = (1, 1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17)  # in records: just within and just past a batch
_SPARE_RECORDS = max(DISTANCES) + 3


class _PointerCell(Integer):
    """The reference keeps a token where the real run keeps an address, so the two are not compared."""

    def differs(self, got, wanted, signed_zeros):
        return np.zeros(len(got), bool)


_POINTER_CELL = _PointerCell("i64", 64)


@dataclass(eq=False)
class Array:
    base: Pointer
    stride: int  # elements in a record
    fields: list[tuple[int, tuple[int, int] | None]]  # (offset, shape), where a scalar has no shape
    access: str = "index"  # or "pointer", "indirect" or "reloaded"
    record: Pointer | None = None  # the present one, once the loop's header has found it
    look_up: Callable | None = None  # adds the loads that find it, which may be under a condition

    @property
    def has_own_pages(self):
        return self.base.element.size(self.stride) >= PAGE


def size_of(shape):
    return shape[0] * shape[1] if shape else 1


def trim_buffers(program):
    """Cut each buffer down to what the run touches, so that one more byte meets an unreadable page."""
    access = program.run().access
    for buffer in program.buffers:
        touched = np.flatnonzero(access[buffer])
        first, last = (int(touched[0]), int(touched[-1])) if len(touched) else (0, 0)
        buffer.data = buffer.data[first : last + 1]
        for value, data in program.arguments.items():
            if isinstance(data, Address) and data.buffer is buffer:
                program.arguments[value] = Address(buffer, data.offset - first)


class Arrays(Places):
    """Code goes to the loop's body, or `inside` one of `before`, `header` and `latch`."""

    def __init__(self, rng, builder):
        super().__init__(rng, builder)
        self.overlap = self.pick({0: 4, 0.5: 2, 0.9: 2})
        self.noalias = self.pick({0: 4, 0.5: 1, 1: 1})
        self.trips = self._trips()
        self.step = self.pick({1: 16, -1: 3, 2: 1})
        self.first = self.trips - 1 if self.step < 0 else self.pick({0: 8, 1: 1, 3: 0.5})
        self.records = max(self.first, self.first + self.step * self.trips, 0) + 1
        self.counter_type = self.pick({I64: 3, I32: 1})
        self.walks_pointers = self.pick({0: 5, 0.5: 1, 1: 2})
        self.indirect, self.reloaded = self.pick({(0, 0): 4, (1, 1): 3, (8, 0): 1, (0, 60): 2})  # weights
        self.loop = Repeat(next(builder.numbers))
        self.before, self.header, self.latch = builder.block, [], []
        self.arrays = []
        self.is_count_known = self.trips > 0 and self.chance(0.15)

    def _trips(self):
        lanes = self.rng.choice(LANE_COUNTS)
        near = lanes * self.rng.randint(1, 4) + self.rng.choice([-1, 0, 0, 1])
        several_batches = max(LANE_COUNTS) * self.rng.randint(1, 4) + self.rng.choice([0, 1, 3, 9, 15])
        return self.rng.choices([0, 1, self.rng.randint(2, 3), near, several_batches], [1, 1, 1, 13, 14])[0]

    # The counter

    def step_by(self, records):
        """Count up from zero, this many records to a trip. It must be called before the counter is used."""
        self.step, self.first, self.records = records, 0, records * self.trips + 1

    def moved_on(self, distance):
        """What stands for the counter and for each walking pointer, this many records further on."""
        index = self.b.scalar(distance)
        moved = {self.position: self.b.apply("or", self.position, index, flags="disjoint")}
        for array in self.arrays:
            if array.access == "pointer" and array.record:
                moved[array.record] = self.offset(array.record, distance * array.stride)
        return moved

    def _limit(self, number):
        with self.b.inside(self.before):
            return (self.b.scalar if self.is_count_known else self.b.run_time)(number, self.counter_type)

    @cached_property
    def count(self):
        return self._limit(self.trips)

    @cached_property
    def start(self):
        """The counter's first value."""
        if self.step < 0:
            with self.b.inside(self.before):
                return self.b.apply("add", self.count, self.b.scalar(-1, self.counter_type), flags="nsw")
        return self._limit(self.first) if self.first else self.b.scalar(0, self.counter_type)

    @cached_property
    def counter(self):
        """A phi, whose second operand is its next value."""
        phi = self.b.phi(self.loop, self.start)
        flags = self.rng.choice(["nsw", "nsw", ""] if self.step < 0 else ["nuw nsw", "nuw nsw", "nuw", ""])
        with self.b.inside(self.latch):
            step = self.b.scalar(self.step, self.counter_type)
            phi.operands[1] = self.b.apply("add", phi.result, step, flags=flags)
        return phi

    def widened(self, value):
        return value if value.element == I64 else self.b.cast(self.rng.choice(["sext", "zext"]), value, I64)

    @cached_property
    def position(self):
        """The counter, as an i64."""
        with self.b.inside(self.header):
            return self.widened(self.counter.result)

    def close_loop(self):
        """Add the guard, the latch's test and the loop itself."""
        b, loop = self.b, self.loop
        if not self.is_count_known:
            with b.inside(self.before):
                zero = b.scalar(0, self.counter_type)
                loop.guard = b.compare(self.rng.choice(["sgt", "ne"]), self.count, zero)
        walked = [each for each in self.arrays if each.access == "pointer" and each.record]
        with b.inside(self.latch):
            predicate, loop.test = self._pointer_test(walked[0]) if walked else self._counter_test()
        loop.leaves_if = predicate == "eq"
        loop.blocks[2][:] = [*self.header, *loop.blocks[2], *self.latch]
        self.before.append(loop)

    def _counter_test(self):
        b, (counter, following) = self.b, (self.counter.result, self.counter.operands[1])
        if self.step < 0:
            predicate = self.rng.choice(["sgt", "eq"])
            return predicate, b.compare(predicate, counter, b.scalar(0, self.counter_type))
        last = self.first + self.step * self.trips
        end = self.count if last == self.trips else self._limit(last)
        if self.chance(0.1):
            return "ult", b.compare("ult", following, self._reloaded_end(end, last))
        predicate = self.pick({"eq": 4, "ne": 1, "slt": 1, "ult": 1})
        return predicate, b.compare(predicate, following, end)

    def _pointer_test(self, array):
        [following] = (phi.operands[1] for phi in self.loop.blocks[0] if phi.result is array.record)
        records = self.first + self.step * self.trips
        with self.b.inside(self.before):
            if self.chance(0.5):
                end = self._argument(
                    array.base.address.buffer, array.base.address.offset + records * array.stride
                )
                array.base.address.buffer.exclusive = False
            else:
                end = self.indexed(array.base, self.b.run_time(records), array.stride, flags="")
        predicate = self.rng.choice(["eq", "ne"])
        text, test = f"icmp {predicate} {following}, {end.name}", getattr(operator, predicate)
        result = self.b.fresh(Value("", I1))
        return predicate, self.b.compute(
            result, text, [following, end], lambda p, q: I1.convert([test(p, q)])
        )

    # Addresses

    def indexed(self, pointer, index, stride, flags="inbounds"):
        """`pointer + index * stride`, in one of the spellings that clang has."""
        element = pointer.element
        units = [f"[{stride} x {element}]", f"[{element.size(stride)} x i8]"]
        units.append(f"{{ {element}, [{stride - 1} x {element}] }}" if stride > 1 else element)
        unit = self.rng.choice(units)
        if stride > 1 and index.constant is None and self.chance(0.15):
            index, unit, stride = self.b.apply("mul", index, self.b.scalar(stride), flags="nsw"), element, 1
        return self._moved(pointer, f"{flags} {unit}, {pointer}, {index}", index, stride)

    def offset(self, pointer, elements):
        if not elements:
            return pointer
        flags = "inbounds nuw" if elements > 0 else "inbounds"
        text = f"{flags} i8, {pointer}, i64 {pointer.element.size(elements)}"
        return self._moved(pointer, text, self.b.scalar(elements), 1)

    def _moved(self, pointer, text, index, stride):
        def meaning(address, data):
            return Address(address.buffer, address.offset + int(data.view(np.int64)[0]) * stride)

        return self.b.compute(self.b.fresh(pointer), f"getelementptr {text}", [pointer, index], meaning)

    def record(self, array):
        """A pointer to this trip's record."""
        if array.access == "index":
            return self.indexed(array.base, self.position, array.stride)
        if array.access == "pointer":
            array.record = array.record or self._walked(array)
            return array.record
        if array.look_up is None:
            array.look_up = (self._looked_up if array.access == "indirect" else self._reloaded)(array)
        if array.record is None and self.chance(0.3):
            with self.b.inside(self.header):
                array.record = array.look_up()
        return array.record or array.look_up()

    def neighbour(self, array):
        """A pointer to the record of another trip."""
        distance = self.rng.choice(DISTANCES) * self.rng.choice([-1, -1, 1])
        if array.access != "index" or self.chance(0.4):
            return self.offset(self.record(array), distance * array.stride)
        index = self.b.apply("add", self.position, self.number(distance), flags="nsw")
        return self.indexed(array.base, index, array.stride)

    def _walked(self, array):
        start = array.base
        if self.first or self.step < 0:
            with self.b.inside(self.loop.blocks[1]):
                start = self.indexed(start, self.widened(self.start), array.stride)
        phi = self.b.phi(self.loop, start)
        with self.b.inside(self.latch):
            phi.operands[1] = self.offset(phi.result, self.step * array.stride)
        return phi.result

    def _looked_up(self, array):
        """Through an array of indices: all different, with one repeat, or with many."""
        indices = self.rng.sample(range(self.records), self.records)
        kind = self.pick({"different": 2, "one repeat": 2, "many repeats": 2})
        if kind == "one repeat":
            place = self.rng.randrange(self.records)
            indices[place] = indices[max(0, place - self.rng.choice(DISTANCES))]
        elif kind == "many repeats":
            indices = self.rng.choices(indices[: self.rng.choice([1, 3, 12])], k=self.records)
        table = self._new_buffer(self.pick({I32: 3, I64: 1}), indices)
        return lambda: self.indexed(array.base, self.widened(self._entry(table)), array.stride)

    def column(self, element, numbers):
        """This trip's number, loaded from an array of these."""
        return self._entry(self._new_buffer(element, numbers))

    def _entry(self, table):
        return self.b.load(self.indexed(table, self.position, 1), None)

    # What is reloaded on every trip, as a `std::vector`'s bounds are

    def _cell(self, element, store_first, store_later):
        """A pointer to a variable. At times the loop fills an array, which may or may not hold it."""
        cell = self._new_buffer(element, [0] * (self.records + 1), may_be_exclusive=False)
        if self.chance(0.15):
            filled = cell
            cell = self._argument(
                cell.address.buffer, self.rng.choice([self.records, self.rng.randrange(self.records)])
            )
            place = self.position
            with self.b.inside(self.latch):
                store_later(self.indexed(filled, place, 1))
        with self.b.inside(self.before):
            store_first(cell)
        return cell

    def _reloaded_end(self, end, last):
        b, sooner = self.b, self._limit(self.rng.randint(0, last))
        cell = self._cell(
            end.element, lambda place: b.store(end, place), lambda place: b.store(sooner, place)
        )
        return b.load(cell, None)

    def _reloaded(self, array):
        b, element, addresses = self.b, array.base.element, []
        other = self._new_base(element, array.stride)

        def write(memory, address, place):
            addresses.append(address)
            memory.write(place, np.arange(1), len(addresses))

        def read(memory, place):
            [token] = memory.read(place, np.arange(1))
            require(token, "no pointer was stored")
            return addresses[int(token) - 1]

        def storing(pointer):
            return lambda place: b.emit(None, f"store {pointer}, {place}, align 8", [pointer, place], write)

        cell = self._cell(_POINTER_CELL, storing(array.base), storing(other))

        def look_up():
            base = b.emit(b.fresh(array.base), f"load ptr, {cell}, align 8", [cell], read)
            return self.indexed(base, self.position, array.stride)

        return look_up

    # Memory

    def _argument(self, buffer, offset):
        pointer = self.b.alias(buffer, offset)
        pointer.align = buffer.element.size(1)
        return pointer

    def _new_buffer(self, element, data, offset=0, may_be_exclusive=True):
        exclusive = may_be_exclusive and self.chance(self.noalias)
        pointer = self.b.buffer(element, data, offset, at_end=self.chance(0.7), exclusive=exclusive)
        pointer.align = element.size(1)
        return pointer

    def _new_base(self, element, stride):
        """With room on both sides, for neighbours and for other arrays. `trim_buffers` takes it away."""
        margin = 0 if element.size(stride) >= PAGE else (self.records + 2 * _SPARE_RECORDS) * stride
        return self._new_buffer(element, self.records * stride + 2 * margin, margin)

    def _overlapping(self, element, before, after, distances):
        """A pointer into an earlier array, with this many elements of room on each side, or None."""
        hosts = [each for each in self.arrays if each.base.element == element and not each.has_own_pages]
        if not hosts or not self.chance(self.overlap):
            return None
        host = self.rng.choice(hosts)
        buffer, offset = host.base.address
        offset += self.rng.choice(distances(host.stride))
        if buffer.exclusive or not before <= offset <= len(buffer.data) - after:
            return None
        return self._argument(buffer, offset)

    def fixed_place(self, element, size):
        """A pointer that is the same on every trip. It may point into one of the arrays."""

        def distances(stride):
            return [self.rng.randrange(self.records * stride), self.trips * stride - 1, 1 - size]

        return self._overlapping(element, 0, size, distances) or self._new_buffer(element, size)

    def look_alike(self, array):
        """An array of the same records, which lies on this one, nearly on it, or apart."""
        buffer, offset = array.base.address
        if self.chance(0.3):
            base = self._new_base(buffer.element, array.stride)
        else:
            buffer.exclusive = False
            distance = 0 if array.has_own_pages else self.pick({0: 6, 1: 1, -1: 1, array.stride: 1})
            base = self._argument(buffer, offset + distance)
        self.arrays.append(Array(base, array.stride, array.fields))
        return self.arrays[-1]

    def new_array(self, element, shape):
        """Its records have a field of this shape, and often others."""
        shapes = [shape]
        if self.chance(0.4):
            shapes += self.rng.choices(
                [shape, None, None, (self.rng.randint(2, 4), 1)], k=self.rng.randint(1, 3)
            )
            self.rng.shuffle(shapes)
        fields, stride = [], 0
        for each in shapes:
            fields.append((stride, each))
            stride += size_of(each)
        if self.chance(0.08):  # every record then meets an unreadable page, or has a page to itself
            stride = self.rng.choice([1, 2]) * PAGE // element.size(1)

        def distances(host_stride):
            sign, whole = self.rng.choice([-1, 1]), self.rng.choice(DISTANCES) * host_stride
            end_to_end = self.trips * abs(self.step) * (host_stride if sign > 0 else stride)
            nearly = [each + self.rng.randint(-2, 1) for each in (whole, end_to_end)]
            return [sign * each for each in (0, self.rng.randint(1, 2 * stride), whole, *nearly)]

        spare = _SPARE_RECORDS * stride
        base = self._overlapping(element, spare, self.records * stride + spare, distances)
        access = "pointer" if self.chance(self.walks_pointers) else "index"
        access = self.pick({access: 14, "indirect": self.indirect, "reloaded": self.reloaded})
        self.arrays.append(Array(base or self._new_base(element, stride), stride, fields, access))
        return self.arrays[-1]
