"""A matrix of doubles under row operations, in two forms, so that each factorisation is written once.

A small one is unrolled and has no branch, so the loop round it can be batched. A large one lives in memory,
and has loops over its rows. The *tail* of a row is its elements from some column on, in one or more vectors.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from matrixopt.stacks.emit.code import Code, Value, index

Index = int | Value
Tail = Sequence[Value]
Body = Callable[..., Sequence[Value]]  # takes a row's index and the carried values, and gives the next ones

# The lanes of each vector of a row in memory. LLVM takes a vector of odd length apart between blocks.
_BLOCK = 8


def as_value(position: Index) -> Value:
    return position if isinstance(position, Value) else index(position)


class Rows(ABC):
    def __init__(self, code: Code, height: int, width: int) -> None:
        self.code, self.height, self.width = code, height, width

    def blank(self) -> "Rows":
        """Another of this form and shape, whose rows have yet to be set."""
        return type(self)(self.code, self.height, self.width)

    @abstractmethod
    def at(self, row: Index, column: Index) -> Value: ...

    @abstractmethod
    def tail(self, row: Index, column: int) -> Tail:
        """It may have more lanes, on either side, whose values mean nothing."""

    @abstractmethod
    def first_lane(self, column: int) -> int:
        """Where this column is, in the first vector of a tail that starts with it."""

    @abstractmethod
    def set_tail(self, row: Index, column: int, tail: Tail) -> None:
        """The elements before the column are lost."""

    @abstractmethod
    def swap_tails(self, row: int, other: Value) -> None:
        """From the diagonal on, with a row that is not above this one."""

    @abstractmethod
    def for_each(self, rows: range, body: Body, *carried: Value) -> Sequence[Value]: ...


class UnrolledRows(Rows):
    def __init__(self, code: Code, height: int, width: int) -> None:
        super().__init__(code, height, width)
        self._tails: dict[Index, Value] = {}

    def at(self, row: Index, column: Index) -> Value:
        assert isinstance(column, int)
        tail = self._tails[row]
        return self.code.extract(tail, column - self.width + tail.lanes)

    def tail(self, row: Index, column: int) -> Tail:
        tail = self._tails[row]
        return [self.code.shuffle(tail, None, range(column - self.width + tail.lanes, tail.lanes))]

    def first_lane(self, column: int) -> int:
        return 0

    def set_tail(self, row: Index, column: int, tail: Tail) -> None:
        [self._tails[row]] = tail

    def swap_tails(self, row: int, other: Value) -> None:
        [chosen] = [displaced] = self.tail(row, row)
        for below in range(row + 1, self.height):
            is_other, [tail] = self.code.compare("eq", other, below), self.tail(below, row)
            chosen = self.code.select(is_other, tail, chosen)
            self._tails[below] = self.code.select(is_other, displaced, tail)
        self._tails[row] = chosen

    def for_each(self, rows: range, body: Body, *carried: Value) -> Sequence[Value]:
        values: Sequence[Value] = carried
        for row in rows:
            values = body(row, *values)
        return values


class StoredRows(Rows):
    def __init__(self, code: Code, height: int, width: int) -> None:
        super().__init__(code, height, width)
        self._stride = width + -width % _BLOCK
        self._memory = code.local("double", height * self._stride)

    def read(self, pointer: Value) -> None:
        """From a dense matrix. The rows are padded with zeros."""
        code, width = self.code, self.width

        def copy(row: Value) -> Sequence[Value]:
            given = code.load(code.address(pointer, f"[{width} x double]", row), "double", width)
            masks = ([min(start + n, width) for n in range(_BLOCK)] for start in self._blocks(0))
            zeros = given._replace(text="zeroinitializer")
            self.set_tail(row, 0, [code.shuffle(given, zeros, mask) for mask in masks])
            return ()

        self.for_each(range(self.height), copy)

    def write(self, pointer: Value, column: int) -> None:
        """The tails from this column, as a dense matrix."""
        code, length = self.code, self.width - column

        def copy(row: Value) -> Sequence[Value]:
            tail = code.load(self._address(row, column), "double", length)
            code.store(tail, code.address(pointer, f"[{length} x double]", row))
            return ()

        self.for_each(range(self.height), copy)

    def _address(self, row: Index, column: Index) -> Value:
        start = self.code.address(self._memory, f"[{self._stride} x double]", as_value(row))
        return self.code.address(start, "double", as_value(column))

    def _blocks(self, column: int) -> range:
        return range(column - self.first_lane(column), self._stride, _BLOCK)

    def at(self, row: Index, column: Index) -> Value:
        return self.code.load(self._address(row, column), "double")

    def tail(self, row: Index, column: int) -> Tail:
        return [self.code.load(self._address(row, start), "double", _BLOCK) for start in self._blocks(column)]

    def first_lane(self, column: int) -> int:
        return column % _BLOCK

    def set_tail(self, row: Index, column: int, tail: Tail) -> None:
        for start, block in zip(self._blocks(column), tail, strict=True):
            self.code.store(block, self._address(row, start))

    def swap_tails(self, row: int, other: Value) -> None:
        displaced, chosen = self.tail(row, row), self.tail(other, row)
        self.set_tail(other, row, displaced)
        self.set_tail(row, row, chosen)

    def for_each(self, rows: range, body: Body, *carried: Value) -> Sequence[Value]:
        if not rows:
            return carried
        return self.code.loop((index(rows.start), index(rows.stop), rows.step), carried, body)
