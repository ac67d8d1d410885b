"""Column form: one vector for each column, with the very instructions that opt emits."""

from collections.abc import Iterator, Sequence
from math import gcd

from matrixopt.ir.builder import number
from matrixopt.ir.ops import Access, Flags, Load, Operation, Store
from matrixopt.ir.types import Shape, vector_of
from matrixopt.ir.values import Value, integer_value, poison
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.matrix import Piece
from matrixopt.lower.product import Product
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
    return [b.load(type, *address, access.volatile) for address in _addresses(b, access, shape)]


def store(b: Emitter, access: Store, shape: Shape, columns: Columns) -> None:
    for column, address in zip(columns, _addresses(b, access, shape), strict=True):
        b.store(column, *address, access.volatile)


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
    """The product kernel on tiles of one block of one column."""
    product = Product(_Blocks(**vars(left)), _Splats(**vars(right)), flags)
    rows, element = product.shape.rows, product.element
    threshold = b.policy.options.matrix_split_matmul_remainder_over_threshold or 0

    def stays_whole(remainder: int) -> bool:
        return remainder * element.bits <= threshold

    columns = []
    for j in range(product.shape.columns):
        column: Value = poison(vector_of(rows, element))
        for block in row_blocks(rows, b.policy.column_lanes(element), stays_whole):
            [total] = product.read(b, [tuple((i, j) for i in block)])
            widened = b.shuffle(total, None, [n if n < len(block) else None for n in range(rows)])
            column = b.shuffle(
                column, widened, [rows + i - block.start if i in block else i for i in range(rows)]
            )
        columns.append(column)
    return columns


class _Blocks(Registers):
    """Each piece is consecutive lanes of one column."""

    def read(self, b: Emitter, pieces: Sequence[Piece]) -> Iterator[Value]:
        for piece in pieces:
            column, start = _first_lane(self, piece)
            yield b.shuffle(column, None, range(start, start + len(piece)), "block")


class _Splats(Registers):
    """Each piece is one element in every lane."""

    def read(self, b: Emitter, pieces: Sequence[Piece]) -> Iterator[Value]:
        return (b.splat(b.extract(*_first_lane(self, piece)), len(piece)) for piece in pieces)


def _first_lane(matrix: Registers, piece: Piece) -> tuple[Value, int]:
    lane = piece[0] and matrix.lane(piece[0])
    assert lane is not None
    return lane
