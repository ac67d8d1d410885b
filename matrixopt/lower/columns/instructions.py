"""The very instructions that opt emits for each operation, on one vector for each column."""

from collections.abc import Sequence

from matrixopt.ir.constants import poison
from matrixopt.ir.ops import Flags, Operation
from matrixopt.ir.types import Shape, vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.columns.policy import block_lanes
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.kernel.tiling import row_blocks
from matrixopt.lower.matrix.base import Cell
from matrixopt.lower.matrix.permute import Lane
from matrixopt.lower.matrix.registers import Registers

Columns = Sequence[Value]


def split(b: Emitter, flat: Value, shape: Shape) -> list[Value]:
    starts = range(0, shape.size, shape.rows)
    return [b.shuffle(flat, None, range(start, start + shape.rows), "split") for start in starts]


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
    whole_remainder = (b.policy.options.matrix_split_matmul_remainder_over_threshold or 0) // element.bits
    columns = []
    for j in range(right.shape.columns):
        column: Value = poison(vector_of(rows, element))
        for block in row_blocks(rows, block_lanes(b.target, element), whole_remainder):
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
