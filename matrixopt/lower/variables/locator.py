"""Debug records that point to the memory where a matrix lives.

    %a = multiply ...                       store ..., ptr %slot
      #dbg_value(%a, !A)                      #dbg_value(ptr %slot, !A, deref)
    ...                               →     ...
                                              #dbg_value(poison, !A)
    %b = multiply ...                       store ..., ptr %slot

A record points to a slot only where the slot surely holds its value, and is ended wherever the slot may be
written again. Records use nothing, so the code stays the same.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, takewhile
from operator import is_not
from typing import NamedTuple

from matrixopt.analysis.flow import Flow
from matrixopt.ir.function import Function, first_non_phi, is_dispatch
from matrixopt.ir.ops import Phi, Store
from matrixopt.ir.types import I1, VOID
from matrixopt.ir.values import HOLE, Constant, DebugRecord, Instruction, Value
from matrixopt.lower.emit.frame import Slot
from matrixopt.lower.plan.buffers import Buffer
from matrixopt.lower.plan.copies import Copy
from matrixopt.lower.plan.homes import Homes
from matrixopt.lower.variables.facts import facts_before
from matrixopt.lower.variables.slots import SlotUses
from matrixopt.source.records import Binding, Fragment, assignment_id, bindings, variable_instance

_MOST_COLUMNS = 256  # of a padded buffer, which takes a record for each


class _Held(NamedTuple):
    """`holder`'s buffer has the value, which is the holder's own or one that it is a copy of."""

    value: Value
    holder: Value


class _Location(NamedTuple):
    binding: Binding
    holder: Value
    slot: Slot


class Locator:
    def __init__(
        self, function: Function, homes: Homes, buffers: dict[Value, Buffer], stride: Callable[[Value], int]
    ) -> None:
        """It reads the function before lowering. `stride` gives the elements between a buffer's columns."""
        self._function, self._module = function, function.module
        self._homes, self._buffers, self._stride = homes, buffers, stride
        self._variables: dict[Instruction, object] = {}
        _point_to_stored_variables(function, homes)
        self._locations = dict(self._find_locations()) if buffers else {}

    def rewrite_records(self) -> None:
        """To be called once the function is lowered, and before its frame is finished."""
        if not self._locations:
            return
        flow = Flow(self._function)
        uses = SlotUses(flow, {each.slot for each in self._locations.values()})
        self._locations = dict(self._settle(uses))
        for place, records in [*self._repeats(flow, uses), *self._endings(flow, uses)]:
            _insert(records, place)
        for record, location in self._locations.items():
            _insert(self._pointers(location), record)
        for record in self._locations:
            record.erase()

    def _settle(self, uses: SlotUses) -> Iterator[tuple[Instruction, _Location]]:
        """A record for each location that can be trusted, placed where its stores are done."""
        places = [uses.settled_place(each.slot, record) for record, each in self._locations.items()]
        for (record, location), place in zip(self._locations.items(), places, strict=True):
            if place is None or not uses.stays_in_memory(location.slot, record):
                continue
            if place is record:
                yield record, location
                continue
            passed = list(takewhile(partial(is_not, place), _following(record)))
            is_updated = location.slot in map(uses.updates.get, passed)
            if not is_updated and self._variable(record) not in map(self._variable, passed):
                _insert([delayed := _unavailable(location.binding)], place)
                yield delayed, location

    def _variable(self, instruction: Instruction) -> object:
        """The one that a record is about; None for any other instruction."""
        if isinstance(instruction, DebugRecord) and instruction not in self._variables:
            self._variables[instruction] = variable_instance(instruction, self._module)
        return self._variables.get(instruction)

    def _overwritten(
        self, store: Instruction, shown: frozenset[Instruction], uses: SlotUses
    ) -> set[Instruction]:
        """The records that a store ends. A variable whose own element it assigns stays where it is."""
        slot = uses.overwrites.get(store) or uses.updates.get(store)
        ended = {each for each in shown if self._locations[each].slot is slot} if slot else set()
        for record in _following(store) if ended and store in uses.updates else ():
            if record in self._locations and self._locations[record].slot is slot:
                ended = {each for each in ended if self._variable(each) != self._variable(record)}
            if not ended or uses.overwrites.get(record) is slot:
                break
        return ended

    def _find_locations(self) -> Iterator[tuple[Instruction, _Location]]:
        flow = self._homes.flow
        positions: dict[Value, int] = {each: n for n, each in enumerate(chain.from_iterable(flow.order))}
        for record, held in facts_before(flow, self._hold, on_all_paths=True):
            for binding in bindings(record) if held and isinstance(record, DebugRecord) else ():
                holders = [each.holder for each in held if each.value is binding.value]
                if holders and not binding.value.type.is_bit_packed:
                    holder = max(holders, key=positions.__getitem__)  # the last copy tends to live longest
                    if slot := self._buffers[holder].slot:
                        yield record, _Location(binding, holder, slot)

    def _hold(self, instruction: Instruction, held: frozenset[_Held]) -> frozenset[_Held]:
        """A phi's slot is written by the copies on its edges, and a copy within one buffer writes nothing."""
        if (buffer := self._buffers.get(instruction)) is None:
            return held
        is_in_place = isinstance(instruction, Copy) and self._buffers.get(instruction.source) is buffer
        if not is_in_place and not isinstance(instruction, Phi):
            held = frozenset(each for each in held if self._buffers[each.holder].slot is not buffer.slot)
        return held.union(_Held(each, instruction) for each in _originals(instruction))

    def _in_force(
        self, flow: Flow, uses: SlotUses, on_all_paths: bool
    ) -> Iterator[tuple[Instruction, frozenset[Instruction]]]:
        """Each instruction, with the records whose locations are in force before it."""
        locations = self._locations

        def replaces(new: Instruction, old: Instruction) -> bool:
            if self._variable(new) != self._variable(old):
                return False
            is_same_part = (
                new in locations and locations[new].binding.fragment == locations[old].binding.fragment
            )
            return on_all_paths or is_same_part

        def transfer(instruction: Instruction, shown: frozenset[Instruction]) -> frozenset[Instruction]:
            if not isinstance(instruction, DebugRecord):
                return shown - self._overwritten(instruction, shown, uses)
            kept = frozenset(each for each in shown if not replaces(instruction, each))
            return kept | {instruction} if instruction in locations else kept

        return facts_before(flow, transfer, on_all_paths)

    def _endings(self, flow: Flow, uses: SlotUses) -> Iterator[tuple[Instruction, list[DebugRecord]]]:
        """The records that go ahead of each store which overwrites a variable."""
        for store, shown in self._in_force(flow, uses, on_all_paths=False):
            if ended := self._in_order(self._overwritten(store, shown, uses)):
                records = {new.template: new for new in (_unavailable(each.binding) for each in ended)}
                place = uses.earliest_place(store) if store in uses.overwrites else store
                yield place, list(records.values())

    def _repeats(self, flow: Flow, uses: SlotUses) -> Iterator[tuple[Instruction, list[DebugRecord]]]:
        """LLVM drops the records of an empty block, as between two loops. So the next block repeats them."""
        starts = {first_non_phi(block) for block in flow.order if not is_dispatch(block)}
        for instruction, shown in self._in_force(flow, uses, on_all_paths=True):
            if instruction in starts:
                recent = (each for each in shown if each.block.successors == [instruction.block])
                yield instruction, [new for each in self._in_order(recent) for new in self._pointers(each)]

    def _in_order(self, records: Iterable[Instruction]) -> list[_Location]:
        """Sets have no fixed order, and the output must."""
        chosen = set(records)
        if not chosen:
            return []
        return [location for record, location in self._locations.items() if record in chosen]

    def _pointers(self, location: _Location) -> list[DebugRecord]:
        """One record, or one for each column where they are padded."""
        binding, holder, slot = location
        (rows, columns), stride = self._homes.shapes[holder], self._stride(holder)
        if stride == rows or columns == 1:
            return [_in_memory(binding, slot.pointer, 0)]
        if columns > _MOST_COLUMNS:
            return [_unavailable(binding)]
        size = self._module.layout.size(holder.type.element)
        start, bits = binding.fragment.start if binding.fragment else 0, 8 * size * rows
        parts = (binding._replace(fragment=Fragment(start + n * bits, bits)) for n in range(columns))
        return [_in_memory(part, slot.pointer, n * stride * size) for n, part in enumerate(parts)]


def _point_to_stored_variables(function: Function, homes: Homes) -> None:
    """LLVM takes a `#dbg_assign` whose store has gone to mean that the variable's own memory is stale."""
    stores = (each for each in homes.shapes if isinstance(each, Store))
    lowered = {each.metadata["DIAssignID"] for each in stores if "DIAssignID" in each.metadata}
    for record in function.instructions():
        if isinstance(record, DebugRecord) and assignment_id(record) in lowered:
            for binding in (each for each in bindings(record) if each.is_address):
                _insert([_in_memory(binding, binding.value, binding.offset)], record)
                record.erase()


def _originals(value: Value) -> Iterator[Value]:
    """The value, and each that it is a copy of."""
    yield value
    while isinstance(value, Copy):
        value = value.source
        yield value


def _following(instruction: Instruction) -> Iterator[Instruction]:
    """The rest of its block."""
    while instruction.next is not None:
        instruction = instruction.next
        yield instruction


def _insert(records: list[DebugRecord], before: Instruction) -> None:
    for record in records:
        before.block.insert(record, before)


def _in_memory(binding: Binding, pointer: Value, offset: int) -> DebugRecord:
    # Even an offset of 0 is spelled. Without one, LLVM drops the record if it removes the memory, and the
    # variable's previous location stays in force.
    return _record(binding, pointer, [f"DW_OP_plus_uconst, {offset}", "DW_OP_deref"])


def _unavailable(binding: Binding) -> DebugRecord:
    return _record(binding, Constant(I1, "poison"), [])


def _record(binding: Binding, value: Value, operations: list[str]) -> DebugRecord:
    if binding.fragment:
        operations = [*operations, f"DW_OP_LLVM_fragment, {binding.fragment.start}, {binding.fragment.size}"]
    expression = f"!DIExpression({', '.join(operations)})"
    template = f"#dbg_value({value.type} {HOLE}, {binding.variable}, {expression}, {binding.location})"
    return DebugRecord("#dbg_value", VOID, template, [value])
