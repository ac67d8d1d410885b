"""The memory that one trip touches, sorted into records.

A *record* is all that lies at constant offsets from one address. A load sees the trip's earlier stores to
its own record. That no other store reaches it is for `dependences.py` to ensure.
"""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from matrixopt.analysis.aliasing import dereferenceable_bytes
from matrixopt.elements.linear import Linear, Linearizer
from matrixopt.elements.terms import Carried, Known, ObstacleError, Read, Term, Terms, Variance
from matrixopt.ir.module import Module
from matrixopt.ir.ops import Operation
from matrixopt.ir.types import Type
from matrixopt.ir.values import Constant, Value

LONGEST_ELEMENT = 8  # bytes


class Kind(Enum):
    FIXED = "the same on every trip"
    AFFINE = "a constant stride from trip to trip"
    INDEXED = "anywhere"


class Write(NamedTuple):
    value: Term
    condition: Term
    position: int  # among the terms


@dataclass(eq=False)
class Record:
    form: Linear  # with no constant
    address: Term
    is_private: bool = False  # a local whose lifetime is within the trip
    is_alive: bool = False  # for such a local
    reads: dict[tuple[int, Term], Read] = field(default_factory=dict)  # by offset and condition
    writes: dict[int, Write] = field(default_factory=dict)  # the last at each offset
    write_order: list[tuple[int, Write]] = field(default_factory=list)  # all, with their offsets
    carried: dict[int, Carried] = field(default_factory=dict)  # what one trip leaves here for the next

    @property
    def kind(self) -> Kind:
        if not self.form.is_affine:
            return Kind.INDEXED
        return Kind.AFFINE if self.form.stride else Kind.FIXED

    @property
    def pointer(self) -> Value | None:
        """The value from before the loop that it is an offset from, if that is plain to see."""
        atoms = (atom.value for atom, factor in self.form.atoms if isinstance(atom, Known) and factor == 1)
        pointers = [value for value in atoms if value.type.is_pointer]
        return pointers[0] if len(pointers) == 1 else None


def size_of(term: Term) -> int:
    return term.type.bits // 8


class Accesses:
    def __init__(self, module: Module, terms: Terms, linearizer: Linearizer, accumulated: set[int]) -> None:
        """`accumulated` numbers the fixed records that an earlier attempt saw both read and written."""
        self.records: dict[Linear, Record] = {}
        self._module, self._terms, self._linearizer = module, terms, linearizer
        self._accumulated = accumulated
        self._last_indexed_write: Record | None = None

    def locate(self, address: Term) -> tuple[Record, int]:
        """The record, and the offset in it."""
        form = self._linearizer.of(address)
        base = form._replace(constant=0)
        if base not in self.records:
            self.records[base] = Record(base, self._linearizer.as_term(base, address.type))
        return self.records[base], form.constant

    def mark_lifetime(self, record: Record, starts: bool) -> None:
        if not record.is_private and (record.reads or record.writes or not starts):
            raise ObstacleError("a local variable lives from one trip into the next")
        record.is_private, record.is_alive = True, starts
        if starts:
            record.writes.clear()

    def read(self, record: Record, offset: int, type: Type, condition: Term, may_be_skipped: bool) -> Term:
        """`may_be_skipped` says that the trip may leave the loop before this point."""
        terms, write = self._terms, self._write_at(record, offset, type.bits // 8)
        if write and record.kind is Kind.INDEXED and self._last_indexed_write is not record:
            raise ObstacleError("it reads an indexed record again, after another has been written")
        if write and (record.is_private or terms.implies(condition, write.condition)):
            return self._as_type(write.value, type)
        old = self._read_memory(record, offset, type, condition, may_be_skipped)
        return terms.select(write.condition, self._as_type(write.value, type), old) if write else old

    def write(self, record: Record, offset: int, value: Term, condition: Term) -> None:
        terms = self._terms
        position = terms.take_position()
        record.write_order.append((offset, Write(value, condition, position)))
        if earlier := self._write_at(record, offset, size_of(value)):
            value = terms.select(condition, value, self._as_type(earlier.value, value.type))
            is_covered = terms.implies(condition, earlier.condition)
            condition = earlier.condition if is_covered else terms.either(condition, earlier.condition)
        record.writes[offset] = Write(value, condition, earlier.position if earlier else position)
        if record.kind is Kind.INDEXED:
            self._last_indexed_write = record

    def _write_at(self, record: Record, offset: int, size: int) -> Write | None:
        for start in range(offset - LONGEST_ELEMENT + 1, offset + size):
            if (write := record.writes.get(start)) and start + size_of(write.value) > offset:
                if start != offset or size_of(write.value) != size:
                    raise ObstacleError("it accesses the same memory in elements of two sizes")
                return write
        return None

    def _as_type(self, value: Term, type: Type) -> Term:
        return value if value.type is type else self._terms.apply(Operation("bitcast", type), value)

    def _read_memory(
        self, record: Record, offset: int, type: Type, condition: Term, may_be_skipped: bool
    ) -> Term:
        terms = self._terms
        if record.is_private:
            return terms.known(Constant(type, "undef"))
        if (
            record.kind is Kind.FIXED
            and offset >= 0
            and self.is_surely_there(record, offset + type.bits // 8)
        ):
            condition = terms.true
        elif record.kind is Kind.FIXED and may_be_skipped and (offset, terms.true) not in record.reads:
            raise ObstacleError("it may leave the loop before it reads a value that all trips share")
        read = record.reads.get((offset, terms.true)) or record.reads.get((offset, condition))
        if read is None:
            variance = max(Variance.INVARIANT, record.address.variance, condition.variance)
            read = terms.add(Read(type, (record.address, condition), variance, offset))
            record.reads[offset, condition] = read
        read.last_position = terms.count
        if size_of(read) != type.bits // 8:
            raise ObstacleError("it accesses the same memory in elements of two sizes")
        if self._accumulated and list(self.records.values()).index(record) in self._accumulated:
            if offset not in record.carried:
                record.carried[offset] = terms.add(Carried(read.type, (read,), Variance.VARYING))
            return self._as_type(record.carried[offset], type)
        return self._as_type(read, type)

    def is_surely_there(self, record: Record, end: int) -> bool:
        """Whether a fixed record can be read up to this offset, even if the source would not read it."""
        return len(record.form.atoms) == 1 and end <= dereferenceable_bytes(self._module, record.pointer)
