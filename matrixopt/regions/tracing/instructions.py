"""The instructions of a region. Nothing that they do takes effect until the region ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from matrixopt.analysis.shapes import Shapes
from matrixopt.elements.choices import ChoosingTerms
from matrixopt.elements.folding import fold
from matrixopt.elements.interpreter import Elements, Interpreter, commonest_float
from matrixopt.elements.terms import Apply, Called, Known, Line, ObstacleError, Term, Variance, opcode_of
from matrixopt.ir import ops
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Address, Call, Elementwise, Insert, Load, Multiply, Operation, Store
from matrixopt.ir.types import PTR, Type
from matrixopt.ir.values import Constant, Instruction, Value
from matrixopt.policy import Policy
from matrixopt.regions.tracing.facts import Facts
from matrixopt.regions.tracing.memory import Area, Memory
from matrixopt.regions.tracing.sheets import Place, Sheet

_MOST_TERMS = 40_000
_DEEPEST_CALL = 3
_DEEPEST_OVERLAP_TEST = 64  # operations from its outcome back to the pointers
_FAR_APART = 1 << 32  # bytes between the stand-ins for two pointers


@dataclass(eq=False)
class Guard(Term):
    """The original code must take over if the first operand holds. The second is the guard before."""


class Setting:
    """What the traces of one function share."""

    def __init__(
        self, function: Function, policy: Policy, shapes: Shapes, callee_of: Callable[[Call], Function | None]
    ) -> None:
        """`callee_of` gives the function that a call may be followed into."""
        self.function, self.policy, self.shapes, self.callee_of = function, policy, shapes, callee_of
        self.facts = Facts(function)
        self.copied_element = commonest_float(function.instructions())
        self.steps = 0  # instructions run so far


class RegionInterpreter(Interpreter):
    longest_copy = 32 << 10
    terms: ChoosingTerms

    def __init__(self, setting: Setting, start: Instruction) -> None:
        function = setting.function
        terms = ChoosingTerms(function.module.layout.index_type(), _MOST_TERMS)
        super().__init__(function, setting.policy, terms, setting.copied_element)
        self.places: dict[Term, Place] = {}
        self.memory = Memory(self.module, terms, self.places, self._fact_at)
        self.guards: list[Guard] = []
        self.imports: dict[Value, Area] = {}  # large vectors from before the region, which it reads in memory
        self.roots: list[Term] = []  # square roots that may set errno
        self.sums: dict[Multiply, list[Term]] = {}  # those of each product's elements that take arithmetic
        self._new_sums: list[Term] = []
        self._setting, self._start = setting, start
        self._sheets: dict[object, Sheet] = {}  # by instruction, or by the type of a subscripted vector
        self._facts: dict[Area, dict[int, Term]] = {}
        self._loaded_pointers: set[Term] = set()
        self._condition = terms.true
        self._calls: list[Call] = []  # that are being followed, outermost first

    @contextmanager
    def at_call(self, call: Call) -> Iterator[None]:
        """A callee's debug locations are in its own scope, so its terms take that of the outermost call."""
        if len(self._calls) == _DEEPEST_CALL or any(each.callee == call.callee for each in self._calls):
            raise ObstacleError("its calls are recursive, or nested too deeply")
        self._calls.append(call)
        yield
        self._calls.pop()

    def add_guard(self, fails: Term) -> None:
        """The rest of the region is for when this does not hold."""
        if fails is self.terms.true:
            raise ObstacleError("it always ends early")
        self.guards.append(self.terms.add(Guard(fails.type, (fails, *self.guards[-1:]), Variance.VARYING)))
        self.memory.guards += 1
        self.terms.rule_out(fails)

    def if_apart(self, condition: Term) -> bool | None:
        """The outcome of a test for overlap, such as LLVM's vectoriser adds, when nothing overlaps."""
        outcome = self._if_apart(condition, {})
        return None if outcome is None else bool(outcome)

    def _if_apart(
        self, term: Term, stand_ins: dict[Term, int], depth: int = _DEEPEST_OVERLAP_TEST
    ) -> float | None:
        if term in self._loaded_pointers or (isinstance(term, Known) and term.value.type is PTR):
            return stand_ins.setdefault(term, (len(stand_ins) + 1) * _FAR_APART)
        if not isinstance(term, Apply) or term.operation.predicate in ("eq", "ne") or not depth:
            return None if term.type.is_float else term.literal
        literals = []
        for operand in term.operands:
            if (literal := self._if_apart(operand, stand_ins, depth - 1)) is None:
                return None
            literals.append(literal)
        if opcode_of(term) == "select":
            return literals[1 if literals[0] else 2]
        result = fold(term.operation, term.operands[0].type, literals)
        return None if result is None else int(result) % (1 << term.type.bits)

    def _outside(self, value: Value) -> Elements:
        terms = self.terms
        if isinstance(value, Address) and value.offset is not None and value.operands[0].type is PTR:
            return [terms.offset(self.scalar(value.operands[0]), value.offset)]
        if isinstance(value, Constant) or not value.type.lanes:
            return super()._outside(value)
        if value.type.is_pointer:
            raise ObstacleError(f"it works on values of type {value.type}")
        if ops.is_uniform(value):
            return [terms.known(value, 0)] * value.type.lanes
        is_small = self.policy.fits_registers(value.type)
        elements = super()._outside(value) if is_small else self._imported(value)
        for lane, fact in enumerate(self._setting.facts.of_values.get(value, [])):
            if fact.literal is not None:
                elements[lane] = terms.literal(fact.type, fact.literal)
            elements[lane].is_zero |= fact.is_zero
        return elements

    def _imported(self, vector: Value) -> Elements:
        if vector.type.is_bit_packed:
            raise ObstacleError("it has a bit-packed vector")
        type, size = self.terms.type_of(vector), vector.type.bits // 8
        area = self.imports[vector] = self.memory.new_area(Value(PTR), self.terms.index(0))
        area.note_readable(range(size), 0)
        return [
            self.memory.element(area, each, type, self.terms.true) for each in range(0, size, type.bits // 8)
        ]

    def _fact_at(self, area: Area, offset: int) -> Term | None:
        if area not in self._facts:
            if area.pointer is not None and area.displacement.literal == 0:
                self._facts[area] = self._setting.facts.in_memory(area.pointer, self._start)
            else:
                self._facts[area] = {}
        return self._facts[area].get(offset)

    def _result(self, instruction: Instruction, condition: Term) -> Elements:
        self._condition = condition
        if self._calls:
            self.terms.location = self._calls[0].metadata.get("dbg")
        results = super()._result(instruction, condition)
        if instruction.type.lanes and isinstance(instruction, Multiply | Elementwise | Insert):
            self._place(instruction, results)
        return results

    def _place(self, instruction: Instruction, results: Elements) -> None:
        """Give each element of the result a place on a sheet, unless it has one."""
        shape = (
            instruction.shape if isinstance(instruction, Multiply) else self._setting.shapes.get(instruction)
        )
        if isinstance(instruction, Insert):
            # LLVM's own vectors are filled at constant lanes, and have lengths that are powers of two.
            first_user = next(iter(instruction.users), instruction)
            if ops.has_runtime_index(instruction) or (shape and not ops.is_uniform(first_user)):
                self._place_inserted(instruction, results)
            return
        if shape is None:
            return
        inherited = (
            self._sheets.get(each) for each in instruction.operands if isinstance(instruction, Elementwise)
        )
        rows = shape.rows if isinstance(instruction, Multiply) or shape.columns > 1 else None
        sheet = self._sheets[instruction] = next(filter(None, inherited), Sheet(results[0].type, rows))
        for n, term in enumerate(results):
            self.places.setdefault(term, Place(sheet, n))

    def _place_inserted(self, insert: Insert, results: Elements) -> None:
        sheet = self._sheets.setdefault(insert.type, Sheet(results[0].type))
        lane = self.scalar(insert.operands[2]).literal
        changed = range(len(results)) if lane is None else [int(lane) % len(results)]
        for n in changed:
            self.places.setdefault(results[n], Place(sheet, n))

    def note_merge(self, value: Value, elements: Elements) -> None:
        """The elements of a phi, which may be new selects."""
        if (sheet := self._sheets.get(value.type)) is not None:
            for n, term in enumerate(elements):
                self.places.setdefault(term, Place(sheet, n))

    def _apply(self, operation: Operation, arguments: Elements) -> Term:
        first, last = arguments[0], arguments[-1]
        if first.is_zero or last.is_zero:
            if simpler := self.zeros.without_zero(operation, arguments):
                return simpler
        elif operation.opcode in ("icmp", "sub") and first.literal is None and last.literal is None:
            arguments = self._without_common_base(operation, first, last)
        return self.terms.apply(operation, *arguments)

    def _without_common_base(self, operation: Operation, first: Term, second: Term) -> Elements:
        """Two addresses in one object compare as their offsets do, as at the end of a loop over a pointer."""
        one, other = map(self.memory.linearizer.of, (first, second))
        is_address = any(isinstance(atom, Known) and atom.value.type is PTR for atom, _ in one.atoms)
        is_any_base_alike = operation.predicate in ("", "eq", "ne")
        if one.atoms != other.atoms or not (is_address or is_any_base_alike):
            return [first, second]
        least = min(one.constant, other.constant)
        return [self.terms.integer(first.type, each.constant - least) for each in (one, other)]

    def _sum(self, addition: Operation, row: Line, column: Line, steps: tuple[int, ...]) -> Term:
        """A sum stays one term, since it may not be needed, and since its steps are packed together."""
        is_constant = all(row[k].literal is not None and column[k].literal is not None for k in steps)
        if is_constant or (len(steps) == 1 and 1 in (row[steps[0]].literal, column[steps[0]].literal)):
            return super()._sum(addition, row, column, steps)
        self._new_sums.append(total := self.terms.sum_of_products(addition, row, column, steps))
        return total

    def _product(self, product: Multiply) -> Elements:
        self._new_sums = self.sums[product] = []
        return super()._product(product)

    def _insert_anywhere(self, elements: Elements, index: Term, new: Term) -> Elements:
        selector, lanes = self._lanes_named_by(index)
        results = list(elements)
        for value, lane in lanes.items():
            if lane < len(results):
                results[lane] = self.terms.select(self.terms.is_equal(selector, value), new, results[lane])
        return results

    def _extract_any(self, elements: Elements, index: Term) -> Term:
        selector, lanes = self._lanes_named_by(index)
        return self.terms.pick(
            selector, {value: elements[lane % len(elements)] for value, lane in lanes.items()}
        )

    def _lanes_named_by(self, index: Term) -> tuple[Term, dict[int, int]]:
        if (cases := self.terms.cases(index)) is None:
            raise ObstacleError("a subscript is not known until run time")
        return cases.selector, dict(cases.values)

    def _access(self, access: Load | Store, condition: Term) -> Elements:
        results = super()._access(access, condition)
        if access.type is PTR:
            self._loaded_pointers.update(results)
        if (shape := self._setting.shapes.get(access)) and shape.columns > 1:
            area, selector, offsets = self.memory.locate(self.scalar(access.pointer))
            if selector is None:
                area.shapes[offsets[0]] = shape
        return results

    def _read(self, address: Term, type: Type, count: int, condition: Term) -> Elements:
        return self.memory.read(address, type, count, condition)

    def _write(self, address: Term, values: Elements, condition: Term) -> None:
        if values:
            self.memory.write(address, values, condition)

    def _mark_lifetime(self, marker: Call, address: Term) -> None:
        self.memory.mark_lifetime(marker, address, self._condition)

    def _safe_divisor(self, arguments: Elements, condition: Term) -> Term:
        raise ObstacleError("it has an integer division that may trap")

    def _note_square_root(self, root: Term, is_negative: Term) -> None:
        """The root of a negative number is NaN, which the check for finite values finds."""
        self.roots.append(root)

    def _note_errno_call(self, called: Called) -> None:
        raise ObstacleError(f"it calls {called.call.callee}, which may set errno")
