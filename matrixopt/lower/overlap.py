"""Storing an expression to memory that it may also be reading.

The result goes straight to its destination unless a run-time check finds an overlap. Then the same
code writes it to scratch, and it is copied from there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from math import gcd
from typing import NamedTuple

from matrixopt.ir.constants import number
from matrixopt.ir.ops import Operation
from matrixopt.ir.types import I1, VOID
from matrixopt.ir.values import Constant, Value, identity
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.kernel.expression import Expression
from matrixopt.lower.matrix.view import View
from matrixopt.lower.search.schedule import Schedule
from matrixopt.lower.search.scheduler import Scheduler


class Stored(NamedTuple):
    schedule: Schedule
    checks_overlap: bool


class _Hazard(NamedTuple):
    """An operand that the destination may overlap."""

    view: View
    may_coincide: bool  # each cell of the result reads only the same cell, at the same offset


def store(
    b: Emitter, scheduler: Scheduler, destination: View, source: Expression, suspects: Sequence[Value]
) -> Stored:
    """`suspects` are the pointers of those operands that may alias the destination."""
    hazards = list(_hazards(destination, source, suspects))
    schedule = scheduler.choose(b, destination, source, may_overlap=bool(hazards))
    if not hazards or schedule.is_one_tile(source.shape):
        schedule.run(b, destination, source, scheduler.assign)
        return Stored(schedule, checks_overlap=False)
    shape, element, stack = source.shape, source.element, b.module.layout.stack_pointer
    can_compare = all(pointer.type is stack for pointer in (destination.pointer, *suspects))
    is_certain = any(identity(each.view.pointer) == identity(destination.pointer) for each in hazards)
    if is_certain or not can_compare:
        with b.scratch_scope():
            scratch = View.scratch(b, shape, element, shape.rows)
            schedule = scheduler.assign(b, scratch, source)
            scheduler.assign(b, destination, Expression(scratch))
        return Stored(schedule, checks_overlap=False)
    overlaps = _any_overlap(b, destination, hazards)
    room = b.frame.scratch_if(b, overlaps, element, shape.size)
    spare = View.temporary(b, shape, element, room.pointer, shape.rows)
    schedule.run(b, _either(b, overlaps, spare, destination), source, scheduler.assign)

    def copy_back() -> None:
        _copy(b, scheduler, destination, spare)
        room.release()

    b.when(overlaps, "overlap", copy_back)
    return Stored(schedule, checks_overlap=True)


def _hazards(destination: View, source: Expression, suspects: Sequence[Value]) -> Iterator[_Hazard]:
    pointers = set(map(identity, suspects))
    factors = [*source.product.left.walk(), *source.product.right.walk()] if source.product else []
    for position, view in enumerate([*factors, *source.epilogue.walk()]):
        if isinstance(view, View) and identity(view.pointer) in pointers:
            may_coincide = position >= len(factors) and view.has_layout_of(destination)
            if not (may_coincide and identity(view.pointer) == identity(destination.pointer)):
                yield _Hazard(view, may_coincide)


def _any_overlap(b: Emitter, destination: View, hazards: list[_Hazard]) -> Value:
    start, size = _extent(b, destination)
    tests = []
    for view, may_coincide in hazards:
        other_start, other_size = _extent(b, view)
        meets = b.ranges_meet(start, size, other_start, other_size)
        tests.append(b.binary("and", meets, b.compare("ne", other_start, start)) if may_coincide else meets)
    return reduce(lambda first, second: b.binary("or", first, second), tests)


def _extent(b: Emitter, view: View) -> tuple[Value, Value]:
    """The lowest address of a whole matrix, and the bytes from there to its end."""
    type, size = b.module.layout.index_type(view.pointer.type), b.module.layout.size(view.element)
    rows, columns = view.stored_shape
    start = b.apply(Operation("ptrtoint", type), view.pointer)
    if isinstance(view.stride, int):
        return start, number(type, ((columns - 1) * view.stride + rows) * size)
    # A stride that wraps round walks down through memory.
    last = b.binary("mul", view.stride, number(type, (columns - 1) * size))
    lowest = b.apply(Operation("llvm.smin", type), last, number(type, 0))
    reach = b.apply(Operation("llvm.abs", type), last, Constant(I1, "false"))
    return b.binary("add", start, lowest), b.binary("add", reach, number(type, rows * size))


def _either(b: Emitter, condition: Value, scratch: View, destination: View) -> View:
    pointer = b.select(condition, scratch.pointer, destination.pointer)
    either = replace(destination, pointer=pointer, align=gcd(destination.align, scratch.align))
    if destination.has_gaps:
        type = b.module.layout.index_type(pointer.type)
        stride = (
            number(type, destination.stride) if isinstance(destination.stride, int) else destination.stride
        )
        either.stride = b.select(condition, number(type, scratch.shape.rows), stride)
    return either


def _copy(b: Emitter, scheduler: Scheduler, destination: View, scratch: View) -> None:
    if destination.has_gaps:
        scheduler.assign(b, destination, Expression(scratch))
    else:
        size = number(b.index_type, scratch.shape.size * b.module.layout.size(scratch.element))
        b.call(VOID, "@llvm.memcpy", [destination.pointer, scratch.pointer, size, Constant(I1, "false")])
