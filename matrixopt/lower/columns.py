"""Column form: one vector for each column, with the very instructions that opt emits."""

from collections.abc import Iterator, Sequence
from math import gcd

from matrixopt.ir.constants import integer_value, number, poison
from matrixopt.ir.ops import Access, Flags, Load, Operation, Store
from matrixopt.ir.types import Shape, vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.matrix import Cell, Piece
from matrixopt.lower.permute import Lane
from matrixopt.lower.registers import Registers
from matrixopt.lower.tiling import row_blocks

Columns = Sequence[Value]


def split(b: Emitter, flat: Value, shape: Shape) -> list[Value]:
    starts = range(0, shape.size, shape.rows)
    return [b.shuffle(flat, None, range(start, start + shape.rows), "split") for start in starts]


def whole_columns(shape: Shape) -> list[Piece]:
    return [tuple((i, j) for i in range(shape.rows)) for j in range(shape.columns)]


def stride_of(b: Emitter, access: Access, shape: Shape) -> Value:
    """In the pointer's index type. A narrower stride is unsigned."""
    type = b.module.layout.index_type(access.pointer.type)
    return number(type, shape.rows) if access.stride is None else b.resize(access.stride, type, "stride.cast")


def _addresses(b: Emitter, access: Access, shape: Shape) -> Iterator[tuple[Value, int]]:
    element = access.accessed_type.element
    stride, size = stride_of(b, access, shape), b.module.layout.size(element)
    literal = integer_value(stride)
    for j in range(shape.columns):
        if literal is None:
            start = b.binary("mul", number(stride.type, j), stride, name="vec.start")
        else:
            start = number(stride.type, j * literal)
        offset = size * (bool(j) if literal is None else j * literal)
        yield b.address(element, access.pointer, start, inbounds=False), gcd(access.align, offset)


def load(b: Emitter, access: Load, shape: Shape) -> list[Value]:
    type = vector_of(shape.rows, access.type.element)
    return [
        b.load(type, *address, access.volatile, access.nontemporal)
        for address in _addresses(b, access, shape)
    ]


def store(b: Emitter, access: Store, shape: Shape, columns: Columns) -> None:
    for column, address in zip(columns, _addresses(b, access, shape), strict=True):
        b.store(column, *address, access.volatile, access.nontemporal)


def transpose(b: Emitter, columns: Columns) -> list[Value]:
    rows = []
    for i in range(columns[0].type.lanes):
        row: Value = poison(vector_of(len(columns), columns[0].type.element))
        for j, column in enumerate(columns):
            row = b.insert_lane(row, b.extract(column, i), j)
        rows.append(row)
    return rows


def apply(b: Emitter, operation: Operation, operands: Sequence[Columns | Value]) -> list[Value]:
    count = next(len(each) for each in operands if not isinstance(each, Value))
    arguments = ([each if isinstance(each, Value) else each[j] for each in operands] for j in range(count))
    return [b.apply(operation, *each) for each in arguments]


def dot_product(b: Emitter, left: Value, right: Value, flags: Flags) -> list[Value]:
    total = b.sum_lanes(b.multiply_add(left, right, None, flags), flags)
    return [b.insert_lane(poison(vector_of(1, total.type)), total, 0)]


def multiply(b: Emitter, left: Registers, right: Registers, flags: Flags) -> list[Value]:
    """Each column of the result, a block of rows at a time. It shares nothing with the tuned kernel."""
    rows, element = left.shape.rows, left.element
    threshold = b.policy.options.matrix_split_matmul_remainder_over_threshold or 0

    def stays_whole(remainder: int) -> bool:
        return remainder * element.bits <= threshold

    columns = []
    for j in range(right.shape.columns):
        column: Value = poison(vector_of(rows, element))
        for block in row_blocks(rows, b.policy.column_lanes(element), stays_whole):
            total = _sum_of_block(b, left, right, block, j, flags)
            widened = b.shuffle(total, None, [n if n < len(block) else None for n in range(rows)])
            mask = [rows + i - block.start if i in block else i for i in range(rows)]
            column = b.shuffle(column, widened, mask)
        columns.append(column)
    return columns


def _sum_of_block(b: Emitter, left: Registers, right: Registers, rows: range, j: int, flags: Flags) -> Value:
    total = None
    for k in range(left.shape.columns):
        column, start = _lane(left, (rows.start, k))
        block = b.shuffle(column, None, range(start, start + len(rows)), "block")
        splat = b.splat(b.extract(*_lane(right, (k, j))), len(rows))
        factors = (splat, block) if b.policy.is_row_major else (block, splat)  # as the user wrote them
        total = b.multiply_add(*factors, total, flags)
    assert total is not None
    return total


def _lane(matrix: Registers, cell: Cell) -> Lane:
    lane = matrix.lane(cell)
    assert lane is not None
    return lane
