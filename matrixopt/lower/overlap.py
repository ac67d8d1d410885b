"""Storing an expression to memory that it may also be reading.

The result goes straight to its destination unless a run-time check finds an overlap. Then the same
code writes it to scratch, and it is copied from there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from math import gcd

from matrixopt.ir.constants import number
from matrixopt.ir.ops import Operation
from matrixopt.ir.types import I1, VOID
from matrixopt.ir.values import HOLE, Constant, Value, identity
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.frame import ALIGNMENT
from matrixopt.lower.matrix import Mapped, Matrix
from matrixopt.lower.schedule import Schedule, assign, choose
from matrixopt.lower.view import View


def store(b: Emitter, destination: View, source: Matrix, suspects: Sequence[Value]) -> tuple[Schedule, bool]:
    """`suspects` are the pointers that may alias the destination. Also says whether a check was needed."""
    pointers = {identity(pointer) for pointer in suspects}
    hazards = [
        (view, is_in_step and view.is_same(destination))
        for view, is_in_step in _views(source, is_in_step=True)
        if identity(view.pointer) in pointers
    ]
    target = identity(destination.pointer)
    hazards = [
        (view, may_equal)
        for view, may_equal in hazards
        if not (may_equal and identity(view.pointer) == target)
    ]
    schedule = choose(b, destination, source, may_overlap=bool(hazards))
    if not hazards or schedule.reads_before_writing(source.shape):
        schedule.run(b, destination, source)
        return schedule, False
    shape, element = source.shape, source.element
    stack = b.module.layout.stack_pointer
    can_compare = all(pointer.type is stack for pointer in (destination.pointer, *suspects))
    if not can_compare or any(identity(view.pointer) == target for view, _ in hazards):
        with b.scratch_scope():
            scratch = View.scratch(b, shape, element, shape.rows)
            schedule = assign(b, scratch, source)
            assign(b, destination, scratch)
        return schedule, False
    overlaps = _any_overlap(b, destination, hazards)
    loan = b.frame.borrow(b, overlaps, shape.size * b.module.layout.size(element))
    spare = View.temporary(shape, element, loan.pointer, shape.rows)
    schedule.run(b, _either(b, overlaps, spare, destination), source)

    def copy_back() -> None:
        _copy_back(b, destination, spare)
        loan.give_back()

    b.when(overlaps, "overlap", copy_back)
    return schedule, True


def _views(matrix: Matrix, is_in_step: bool) -> Iterator[tuple[View, bool]]:
    """Each view, and whether a cell of the result reads only the same cell of it."""
    if isinstance(matrix, View):
        yield matrix, is_in_step
    for operand in matrix.operands:
        yield from _views(operand, is_in_step and isinstance(matrix, Mapped))


def _any_overlap(b: Emitter, destination: View, hazards: list[tuple[View, bool]]) -> Value:
    """A view that is read in step with the destination may also be the very same memory."""
    start, size = _extent(b, destination)
    tests = []
    for view, may_equal in hazards:
        other_start, other_size = _extent(b, view)
        # Two ranges meet when the start of one lies in a window as long as both, which one compare tests.
        distance = b.binary("sub", other_start, start)
        shifted = b.binary("add", distance, b.binary("sub", other_size, number(size.type, 1)))
        meets = b.compare(
            "ult", shifted, b.binary("sub", b.binary("add", size, other_size), number(size.type, 1))
        )
        tests.append(b.binary("and", meets, b.compare("ne", other_start, start)) if may_equal else meets)
    return reduce(lambda first, second: b.binary("or", first, second), tests)


def _extent(b: Emitter, view: View) -> tuple[Value, Value]:
    """The lowest address of a whole matrix, and the bytes from there to its end."""
    type, size = b.module.layout.index_type(view.pointer.type), b.module.layout.size(view.element)
    rows, columns = view.stored_shape
    start = b.emit(type, f"ptrtoint {view.pointer.type} {HOLE} to {type}", [view.pointer])
    if isinstance(view.stride, int):
        return start, number(type, ((columns - 1) * view.stride + rows) * size)
    # A stride that wraps round walks down through memory.
    last = b.binary("mul", view.stride, number(type, (columns - 1) * size))
    lowest = b.apply(Operation("llvm.smin", type), last, number(type, 0))
    reach = b.apply(Operation("llvm.abs", type), last, Constant(I1, "false"))
    return b.binary("add", start, lowest), b.binary("add", reach, number(type, rows * size))


def _either(b: Emitter, condition: Value, scratch: View, destination: View) -> View:
    pointer = b.select(condition, scratch.pointer, destination.pointer)
    either = replace(destination, pointer=pointer, align=gcd(destination.align, ALIGNMENT))
    if destination.has_gaps:
        type = b.module.layout.index_type(pointer.type)
        stride = (
            number(type, destination.stride) if isinstance(destination.stride, int) else destination.stride
        )
        either.stride = b.select(condition, number(type, scratch.shape.rows), stride)
    return either


def _copy_back(b: Emitter, destination: View, scratch: View) -> None:
    if destination.has_gaps:
        assign(b, destination, scratch)
    else:
        size = number(
            b.module.layout.index_type(), scratch.shape.size * b.module.layout.size(scratch.element)
        )
        b.call(VOID, "@llvm.memcpy", [destination.pointer, scratch.pointer, size, Constant(I1, "false")])
