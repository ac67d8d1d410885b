"""Loads and stores that go a whole column at a time.

Both pipelines need them for columns of packed bits, and column form uses them for all small matrices.
"""

from collections.abc import Iterator, Sequence
from math import gcd

from matrixopt.ir.constants import integer_value, number
from matrixopt.ir.ops import Access, Load, Store
from matrixopt.ir.types import Shape, vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter


def stride_of(b: Emitter, access: Access, shape: Shape) -> Value:
    """In the pointer's index type. A narrower stride is unsigned."""
    type = b.module.layout.index_type(access.pointer.type)
    return number(type, shape.rows) if access.stride is None else b.resize(access.stride, type, "stride.cast")


def load_columns(b: Emitter, load: Load, shape: Shape) -> list[Value]:
    type = vector_of(shape.rows, load.type.element)
    return [b.load(type, *address, load.volatile, load.nontemporal) for address in _addresses(b, load, shape)]


def store_columns(b: Emitter, store: Store, shape: Shape, columns: Sequence[Value]) -> None:
    for column, address in zip(columns, _addresses(b, store, shape), strict=True):
        b.store(column, *address, store.volatile, store.nontemporal)


def _addresses(b: Emitter, access: Access, shape: Shape) -> Iterator[tuple[Value, int]]:
    """The pointer to each column, and its alignment."""
    element = access.accessed_type.element
    stride, size = stride_of(b, access, shape), b.module.layout.size(element)
    literal = integer_value(stride)
    for j in range(shape.columns):
        if literal is None:
            start = b.binary("mul", number(stride.type, j), stride, name="vec.start")
            align = gcd(access.align, size) if j else access.align
        else:
            start = number(stride.type, j * literal)
            align = gcd(access.align, j * literal * size)
        yield b.address(element, access.pointer, start, inbounds=False), align
