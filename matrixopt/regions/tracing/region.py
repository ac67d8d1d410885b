"""A region that has been run: what it leaves behind, what must be checked, and the terms for both."""

from collections.abc import Callable, Container, Iterator
from functools import cached_property
from itertools import combinations

from matrixopt.analysis import aliasing
from matrixopt.analysis.flow import Loop
from matrixopt.elements.interpreter import Elements
from matrixopt.elements.terms import Apply, Known, ObstacleError, Term, needed_for
from matrixopt.elements.zeros import Checks
from matrixopt.ir import ops
from matrixopt.ir.ops import Address, Alloca, Elementwise, Insert, Phi, Shuffle
from matrixopt.ir.types import PTR
from matrixopt.ir.values import Argument, Block, Constant, Instruction, Value
from matrixopt.regions.tracing.instructions import RegionInterpreter, Setting
from matrixopt.regions.tracing.memory import Area, Loaded, Write
from matrixopt.regions.tracing.path import Path, Structure

_MOST_OVERLAP_CHECKS = 64


def trace_region(
    setting: Setting,
    structure: Structure,
    start: Instruction,
    stops: Container[Instruction],
    may_unroll: Callable[[Loop], bool],
    may_assume: bool = True,
) -> "Region":
    """The longest that starts here and passes none of the stops. It may be empty."""
    limit = None
    while True:
        interpreter = RegionInterpreter(setting, start)
        interpreter.zeros.may_assume = may_assume
        path = Path(setting, interpreter, structure)
        try:
            path.run(start, _Either(stops, limit), may_unroll)
        except ObstacleError:
            limit = path.end
            continue
        finally:
            setting.steps += len(interpreter.executed)
        assert path.end is not None
        return Region(setting, structure, interpreter, start, path.end, path.unrolled)


class _Either(Container[Instruction]):
    def __init__(self, many: Container[Instruction], one: Instruction | None) -> None:
        self._many, self._one = many, one

    def __contains__(self, instruction: object) -> bool:
        return instruction is self._one or instruction in self._many


class Region:
    def __init__(
        self,
        setting: Setting,
        structure: Structure,
        interpreter: RegionInterpreter,
        start: Instruction,
        end: Instruction,
        loops: list[Loop],
    ) -> None:
        self.setting, self.interpreter, self.terms = setting, interpreter, interpreter.terms
        self.start, self.end = start, end  # the end is the first instruction after it
        self.loops = loops  # the outermost ones that it unrolls
        self._flow = structure.flow

    @cached_property
    def blocks(self) -> set[Block]:
        """Those on any path from the start to the end."""
        found, pending = {self.start.block}, [self.end.block]
        while pending:
            if (block := pending.pop()) not in found:
                found.add(block)
                pending += self._flow.predecessors(block)
        return found

    @cached_property
    def instructions(self) -> dict[Instruction, None]:
        found: dict[Instruction, None] = {}
        for block in sorted(self.blocks, key=self._flow.rank):
            current = self.start if block is self.start.block else block.first
            while current is not None and current is not self.end:
                found[current] = None
                current = current.next
        return found

    def is_outside(self, user: Instruction, value: Value) -> bool:
        """Whether the instruction uses the value at a point past the region."""
        if not isinstance(user, Phi):
            return user not in self.instructions
        return any(
            each is value and block.terminator not in self.instructions for each, block in user.incoming
        )

    @cached_property
    def _used_after(self) -> list[Instruction]:
        passed = (each for each in self.instructions if self._flow.dominates(each.block, self.end.block))
        return [each for each in passed if any(self.is_outside(user, each) for user in each.users)]

    @cached_property
    def hoisted(self) -> dict[Instruction, None]:
        """Addresses and splats that are used afterwards, and are better made before the region than by it."""
        movable: dict[Instruction, None] = {}
        for each in self.instructions:
            are_ready = all(
                operand in movable or operand not in self.instructions for operand in each.operands
            )
            if are_ready and _is_cheap_to_hoist(each):
                movable[each] = None
        wanted = set(self._used_after)
        for each in reversed(movable):
            if each in wanted:
                wanted.update(operand for operand in each.operands if isinstance(operand, Instruction))
        return {each: None for each in movable if each in wanted}

    @cached_property
    def results(self) -> dict[Instruction, Elements]:
        """The values that later code uses."""
        values = self.interpreter.values
        return {each: values[each] for each in self._used_after if each not in self.hoisted}

    @cached_property
    def stores(self) -> dict[Area, dict[int, Write]]:
        """What must be in memory when it ends."""
        memory, true = self.interpreter.memory, self.terms.true
        found = {}
        for area in sorted(memory.areas, key=lambda each: each.first_write):
            if area.is_dead or (self.end.opcode == "ret" and _is_in_frame(area.pointer)):
                continue
            writes = dict(area.writes)
            if _is_in_frame(area.pointer):  # no other thread can see it written with what it held
                writes = {
                    at: Write(memory.element(area, at, each.value.type, true), true)
                    for at, each in writes.items()
                }
            if writes := {at: each for at, each in writes.items() if not _is_unchanged(each.value, area, at)}:
                found[area] = writes
        return found

    @cached_property
    def overlaps(self) -> list[tuple[Area, Area]]:
        """The areas that must be seen not to overlap."""
        return [pair for pair in self.may_overlap if self._must_be_apart(*pair)]

    @cached_property
    def may_overlap(self) -> list[tuple[Area, Area]]:
        """Pairs of which one at least is written, each in the order in which they were first accessed."""
        analysis = aliasing.Aliasing(self.setting.function)
        imported = self.interpreter.imports.values()
        areas = [each for each in self.interpreter.memory.areas if each.sizes and each not in imported]

        def bytes_of(area: Area) -> aliasing.Region:
            base, offset = analysis.origin(area.pointer or Value(PTR))
            is_fixed = offset is not None and area.displacement.literal == 0
            return aliasing.Region(
                base, (offset or 0) + area.extent.start if is_fixed else None, len(area.extent)
            )

        regions = {each: bytes_of(each) for each in areas if not self._is_callee_variable(each.pointer)}
        pairs = [pair for pair in combinations(regions, 2) if pair[0].first_write or pair[1].first_write]
        return [pair for pair in pairs if analysis.may_overlap(regions[pair[0]], regions[pair[1]])]

    def _must_be_apart(self, first: Area, second: Area) -> bool:
        """Otherwise it is enough to read everything first, and then to store one area after the other."""
        if first.may_see_writes_of(second) or second.may_see_writes_of(first):
            return True
        earlier, later = sorted((first, second), key=lambda each: each.first_write)
        is_stored_as_written = self.stores.get(later) == later.writes
        return bool(earlier.first_write) and not (
            earlier.last_write < later.first_write and is_stored_as_written
        )

    @cached_property
    def address_terms(self) -> dict[Area, list[Term]]:
        """For each area that is touched, those that its address is made of."""
        return {area: needed_for([area.displacement]) for area in self.interpreter.memory.areas if area.sizes}

    def _is_callee_variable(self, value: Value | None) -> bool:
        """It is a variable of a function that the region calls."""
        return isinstance(value, Alloca) and not self._flow.reaches(value.block)

    def _outputs(self) -> Iterator[Term]:
        yield from (term for elements in self.results.values() for term in elements)
        yield from (term for writes in self.stores.values() for write in writes.values() for term in write)
        yield from self.interpreter.guards
        yield from (area.displacement for area in self.address_terms)

    @cached_property
    def checks(self) -> Checks:
        self.interpreter.zeros.require_finite(self.interpreter.roots)
        return self.interpreter.zeros.checks(list(self._outputs()))

    @cached_property
    def outputs(self) -> list[Term]:
        """The terms that are stored, given to later code, or tested."""
        return [*self._outputs(), *self.checks.finite, *self.checks.not_negative_zero]

    @cached_property
    def needed(self) -> list[Term]:
        return needed_for(self.outputs)

    @cached_property
    def needed_set(self) -> frozenset[Term]:
        return frozenset(self.needed)

    @property
    def may_hand_over(self) -> bool:
        return bool(self.interpreter.guards or self.overlaps or any(self.checks))

    def require_sound(self) -> None:
        """Raise `ObstacleError` unless new code can take its place. Each load is given its guard."""
        if len(self.overlaps) > _MOST_OVERLAP_CHECKS:
            raise ObstacleError("too many of its arrays may overlap")
        if any(each.type.is_pointer and each.type.lanes for each in self.results):
            raise ObstacleError("it makes a vector of pointers")
        for area in self.interpreter.memory.areas:
            if area.birth and not area.is_dead and area.birth[1] is not self.terms.true:
                raise ObstacleError("a variable's lifetime starts on a condition")
        for term in self.needed:
            if isinstance(term, Loaded):
                term.operands = self._guard_for(term)
            elif isinstance(term, Known) and self._is_callee_variable(term.value):
                raise ObstacleError("the address of a callee's variable outlives it")
        if not all(_is_known_early(each) for terms in self.address_terms.values() for each in terms):
            raise ObstacleError("an address depends on its own results")

    def _guard_for(self, load: Loaded) -> tuple[Term, ...]:
        """The last that must pass before the element is surely there, if any must."""
        for guards, bytes in sorted(load.area.readable.items()):
            if bytes.start <= load.offset and load.offset + load.type.bits // 8 <= bytes.stop:
                return (self.interpreter.guards[guards - 1],) if guards else ()
        raise ObstacleError("it reads memory on a condition")


def _is_cheap_to_hoist(instruction: Instruction) -> bool:
    if isinstance(instruction, Elementwise):
        return not instruction.type.lanes and instruction.opcode not in ops.INTEGER_DIVISIONS
    if isinstance(instruction, Insert):
        return isinstance(instruction.operands[0], Constant) and instruction.operands[0].is_undefined
    return isinstance(instruction, Address) or (isinstance(instruction, Shuffle) and instruction.is_splat)


def _is_in_frame(pointer: Value | None) -> bool:
    is_copy = isinstance(pointer, Argument) and any(each.startswith("byval") for each in pointer.attributes)
    return is_copy or isinstance(pointer, Alloca)


def _is_unchanged(value: Term, area: Area, offset: int) -> bool:
    return isinstance(value, Loaded) and value.area is area and value.offset == offset


def _is_known_early(term: Term) -> bool:
    """It is integer arithmetic on what the region can read before any guard."""
    is_plain = isinstance(term, Known | Apply) or (isinstance(term, Loaded) and not term.operands)
    return is_plain and not term.type.is_float
