"""What each instruction does to each element, as terms."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from functools import cache

from matrixopt.elements.terms import (
    Called,
    Known,
    Line,
    ObstacleError,
    Term,
    Terms,
    Variance,
    signed_literal,
    split_offset,
    unsigned_literal,
)
from matrixopt.elements.zeros import Zeros
from matrixopt.ir import ops
from matrixopt.ir.addresses import split_constant_address
from matrixopt.ir.calls import COPIES, HINTS, MASKED_ACCESSES, library_name
from matrixopt.ir.constants import integer_value
from matrixopt.ir.function import Function
from matrixopt.ir.initializers import constant_elements
from matrixopt.ir.ops import (
    Address,
    Call,
    Elementwise,
    Extract,
    Insert,
    Load,
    Multiply,
    Operation,
    Shuffle,
    Store,
    Transpose,
)
from matrixopt.ir.types import FLOAT, I1, PTR, UNKNOWN, Type, vector_of
from matrixopt.ir.values import Constant, DebugRecord, Instruction, Value
from matrixopt.policy import Policy
from matrixopt.syntax import word_set

Elements = list[Term]  # the flat lanes of a value; one, for a scalar

LONGEST_ELEMENT = 8  # bytes

# The C library's functions that touch no memory but errno, by what they may set it to.
SETS_EDOM = word_set("sin cos tan asin acos acosh atan tanh asinh cbrt fmod")
SETS_ERANGE = word_set("exp exp2 expm1 sinh cosh hypot atan2 erfc")
_SETS_ERRNO = SETS_EDOM | SETS_ERANGE | word_set("log log2 log10 log1p pow atanh sqrt")


def commonest_float(instructions: Iterable[Instruction]) -> Type:
    floats = Counter(each.type.element for each in instructions if each.type.is_float)
    return max(floats, key=floats.__getitem__, default=FLOAT)


class Interpreter(ABC):
    """A subclass supplies the memory, and says what may be done out of order."""

    longest_copy: int  # bytes

    def __init__(self, function: Function, policy: Policy, terms: Terms, copied_element: Type) -> None:
        """Bytes that are copied have no type, so they are taken to hold `copied_element`."""
        self.module, self.policy, self.terms = function.module, policy, terms
        self.zeros = Zeros(terms, policy.options.force_fuse_matrix)
        self.values: dict[Value, Elements] = {}
        self.executed: list[tuple[Instruction, Term]] = []  # each with its condition
        self.skipped: dict[Multiply, int] = {}  # the terms that each product leaves out
        self._copied_element = copied_element
        self._may_call_library = '"no-builtins"' not in function.definition.attributes
        self._from_outside: dict[Value, Elements] = {}
        self._operations: dict[Instruction, Operation] = {}
        self._tables: dict[str, dict[int, Constant]] = {}

    @abstractmethod
    def _read(self, address: Term, type: Type, count: int, condition: Term) -> Elements:
        """Consecutive elements."""

    @abstractmethod
    def _write(self, address: Term, values: Elements, condition: Term) -> None: ...

    @abstractmethod
    def _mark_lifetime(self, marker: Call, address: Term) -> None: ...

    @abstractmethod
    def _safe_divisor(self, arguments: Elements, condition: Term) -> Term:
        """For an integer division that might trap where the source would not run it."""

    @abstractmethod
    def _note_square_root(self, root: Term, is_negative: Term) -> None:
        """The source sets errno on this condition."""

    @abstractmethod
    def _note_errno_call(self, called: Called) -> None: ...

    def elements(self, value: Value, used_as: Type = UNKNOWN) -> Elements:
        known = self.values.get(value) or self._from_outside.get(value)
        if known is None:
            if value.type is UNKNOWN:  # the reader learns the types of some values only from their users
                value.type = used_as
            known = self._from_outside[value] = self._outside(value)
        return known

    def scalar(self, value: Value) -> Term:
        return self.elements(value)[0]

    def _outside(self, value: Value) -> Elements:
        """Those of a value that has not been run."""
        if isinstance(value, Constant) and (address := split_constant_address(self.module.layout, value)):
            base, offset = address
            if offset is not None:
                return [self.terms.offset(self.elements(base)[0], offset)]
        lanes: Iterable[int | None] = range(value.type.lanes) if value.type.lanes else [None]
        return [self.terms.known(value, lane) for lane in lanes]

    def execute(self, instruction: Instruction, condition: Term) -> None:
        if isinstance(instruction, DebugRecord):
            return
        self.terms.location = instruction.metadata.get("dbg")
        self.values[instruction] = self._result(instruction, condition)
        self.executed.append((instruction, condition))

    def _result(self, instruction: Instruction, condition: Term) -> Elements:
        match instruction:
            case Elementwise():
                return self._elementwise(instruction, condition)
            case Address() if instruction.displacement is not None:
                return self._addresses(instruction, *instruction.displacement)
            case Load() | Store():
                return self._access(instruction, condition)
            case Extract() | Insert():
                return self._subscript(instruction)
            case Call():
                return self._call(instruction, condition)
            case Multiply():
                return self._product(instruction)
            case Transpose(source):
                elements, rows = self.elements(source), instruction.source_shape.rows
                return [each for row in range(rows) for each in elements[row::rows]]
            case Shuffle():
                both = [*self.elements(instruction.operands[0]), *self.elements(instruction.operands[1])]
                unused = self.terms.literal(both[0].type, 0)
                return [unused if lane is None else both[lane] for lane in instruction.mask]
        raise ObstacleError(f"it has a `{instruction.opcode}` that cannot run in lanes")

    def _elementwise(self, instruction: Elementwise, condition: Term) -> Elements:
        operation = self._operations.get(instruction) or self._operation_of(instruction)
        operands = [self.elements(each) for each in instruction.operands]
        if operation.opcode in ("ptrtoint", "inttoptr"):
            return [self.terms.resize(each, operation.element, "zext") for each in operands[0]]
        results = []
        for lane in range(instruction.type.lanes or 1):
            arguments = [each[lane] if len(each) > 1 else each[0] for each in operands]
            if operation.opcode in ops.INTEGER_DIVISIONS and signed_literal(arguments[1]) in (None, 0, -1):
                arguments[1] = self._safe_divisor(arguments, condition)
            results.append(self._apply(operation, arguments))
        return results

    def _apply(self, operation: Operation, arguments: Elements) -> Term:
        return self.terms.apply(operation, *arguments)

    def _operation_of(self, instruction: Elementwise) -> Operation:
        flags, type = instruction.flags, self.terms.type_of(instruction)
        if instruction.opcode in ("fadd", "fsub", "fmul"):
            flags = self.policy.float_flags(instruction.type, flags)
        operation = Operation(instruction.opcode, type, flags, instruction.operation.predicate)
        return self._operations.setdefault(instruction, operation)

    def _product(self, product: Multiply) -> Elements:
        rows, columns = product.shape
        depth, type = product.depth, self.terms.type_of(product)
        left, right = self.elements(product.left), self.elements(product.right)
        flags = self.policy.float_flags(product.type, product.flags)
        addition = Operation("fadd" if type.is_float else "add", type, flags)

        steps_of = cache(lambda kept: tuple(k for k in range(depth) if kept >> k & 1))
        results, self.skipped[product] = self.zeros.multiply(
            [left[i::rows] for i in range(rows)],
            [right[j * depth : (j + 1) * depth] for j in range(columns)],
            flags,
            lambda row, column, kept: self._sum(addition, row, column, steps_of(kept)),
        )
        return results

    def _sum(self, addition: Operation, row: Line, column: Line, steps: tuple[int, ...]) -> Term:
        """Their products for these values of k, added in order."""
        terms, type, flags = self.terms, addition.element, addition.flags
        multiply = Operation("fmul" if type.is_float else "mul", type, flags)
        total = terms.apply(multiply, row[steps[0]], column[steps[0]])
        for pair in ((row[k], column[k]) for k in steps[1:]):
            if type.is_float and "contract" in flags and not any(each.literal == 1 for each in pair):
                total = terms.apply(Operation("llvm.fmuladd", type, flags), *pair, total)
            else:
                total = terms.apply(addition, total, terms.apply(multiply, *pair))
        return total

    def _subscript(self, access: Extract | Insert) -> Elements:
        elements = self.elements(access.operands[0])
        [index] = self.elements(access.operands[-1])
        lane = unsigned_literal(index)  # past the end it gives poison, for which any value will do
        if isinstance(access, Extract):
            if lane is None:
                return [self._extract_any(elements, index)]
            return [elements[lane if lane < len(elements) else 0]]
        [new] = self.elements(access.operands[1])
        if lane is None:
            return self._insert_anywhere(elements, index, new)
        return [*elements[:lane], new, *elements[lane + 1 :]] if lane < len(elements) else elements

    def _insert_anywhere(self, elements: Elements, index: Term, new: Term) -> Elements:
        results = list(elements)
        for lane, is_chosen in self._choices(index, len(elements)).items():
            results[lane] = self.terms.select(is_chosen, new, elements[lane])
        return results

    def _extract_any(self, elements: Elements, index: Term) -> Term:
        chosen = elements[0]
        for lane, is_chosen in self._choices(index, len(elements)).items():
            chosen = self.terms.select(is_chosen, elements[lane], chosen)
        return chosen

    def _choices(self, index: Term, lanes: int) -> dict[int, Term]:
        """Each lane that a run-time index may name, with the condition on which it does."""
        terms = self.terms
        named = range(min(lanes, 1 << index.type.bits))
        return {lane: terms.compare("eq", index, terms.integer(index.type, lane)) for lane in named}

    def _addresses(self, address: Address, offset: int, scales: dict[int, int]) -> Elements:
        terms, base = self.terms, address.operands[0]
        if base.type.element is not PTR:
            raise ObstacleError(f"it works on values of type {base.type}")
        indices = [
            (self.elements(address.operands[1 + position]), scale) for position, scale in scales.items()
        ]
        lanes = max(each.type.lanes for each in address.operands)
        address.type = vector_of(lanes, PTR) if lanes else PTR
        bases = self.elements(base)
        results = []
        for lane in range(lanes or 1):
            total, bytes = bases[lane % len(bases)], offset
            for elements, scale in indices:
                index = elements[lane % len(elements)]
                if (literal := signed_literal(index)) is not None:
                    bytes += literal * scale
                else:
                    index = terms.resize(index, terms.index_type, "sext")
                    total = terms.binary("add", total, terms.binary("mul", index, terms.index(scale)))
            results.append(terms.offset(total, bytes))
        return results

    def _access(self, access: Load | Store, condition: Term) -> Elements:
        terms = self.terms
        [start] = self.elements(access.pointer)
        type = terms.type_of(access.value if isinstance(access, Store) else access)
        if access.volatile or type is I1:
            raise ObstacleError("it has a volatile or bit-packed access")
        rows = access.accessed_type.lanes or 1
        addresses = [start]  # of the columns, or of the whole if it is dense
        if access.shape and access.stride and not access.is_dense:
            rows = access.shape.rows
            stride = terms.resize(self.scalar(access.stride), terms.index_type, "zext")
            for column in range(1, access.shape.columns):
                distance = terms.binary("mul", stride, terms.index(column * type.bits // 8))
                addresses.append(terms.binary("add", start, distance))
        if isinstance(access, Load):
            return [each for address in addresses for each in self._load(address, type, rows, condition)]
        for column, address in enumerate(addresses):
            self._write(address, self.elements(access.value)[column * rows : (column + 1) * rows], condition)
        return []

    def _load(self, address: Term, type: Type, count: int, condition: Term) -> Elements:
        """From a constant table if it can be, or else from memory."""
        base, start = split_offset(address)
        if isinstance(base, Known) and isinstance(base.value, Constant):
            name, size = base.value.text, type.bits // 8
            if name not in self._tables:
                self._tables[name] = constant_elements(self.module, name)
            table = self._tables[name]
            found = [table.get(start + n * size) for n in range(count)] if table else []
            if found and all(each and each.type is type for each in found):
                return [self.terms.known(each) for each in found if each]
        return self._read(address, type, count, condition)

    def _call(self, call: Call, condition: Term) -> Elements:
        if call.callee.startswith(HINTS):
            return []
        if call.callee.startswith("@llvm.lifetime."):
            self._mark_lifetime(call, self.scalar(call.operands[-1]))
            return []
        if call.callee.startswith(COPIES):
            self._copy(call, condition)
            return []
        if call.callee.startswith(MASKED_ACCESSES):
            return self._masked_access(call, condition)
        if call.callee.startswith("@llvm.vector.reduce."):
            return [self._reduction(call)]
        return [self._scalar_call(call, condition)]

    def _copy(self, call: Call, condition: Term) -> None:
        target, source, length, is_volatile = call.operands
        type = self._copied_element
        size = type.bits // 8
        total = unsigned_literal(self.scalar(length))
        is_plain = size <= LONGEST_ELEMENT and not integer_value(is_volatile)
        if not is_plain or total is None or total % size or total > self.longest_copy:
            raise ObstacleError("it copies or fills memory that is not a few whole elements")
        if source.type is PTR:
            values = self._load(self.scalar(source), type, total // size, condition)
        elif integer_value(source) == 0:
            values = self.elements(Constant(type, "zeroinitializer")) * (total // size)
        else:
            raise ObstacleError("it fills memory with a byte other than zero")
        self._write(self.scalar(target), values, condition)

    def _masked_access(self, call: Call, condition: Term) -> Elements:
        """As LLVM's vectoriser makes them, with a mask that is known once its loop is unrolled."""
        terms = self.terms
        is_load = bool(call.type.lanes)
        data = call.operands[-1 if is_load else 0]  # a load's pass-through, or the value to store
        pointer = next(each for each in call.operands if each.type.is_pointer and each is not data)
        mask = self.elements(next(each for each in call.operands if each.type.element is I1))
        if any(each.literal is None for each in mask) or data.type.element is I1:
            raise ObstacleError("it has a masked access")
        values = list(self.elements(data))
        pointers = self.elements(pointer)
        type = terms.type_of(data)
        size = type.bits // 8
        for lane in (n for n, each in enumerate(mask) if each.literal):
            address = pointers[lane] if pointer.type.lanes else terms.offset(pointers[0], lane * size)
            if is_load:
                [values[lane]] = self._load(address, type, 1, condition)
            else:
                self._write(address, [values[lane]], condition)
        return values if is_load else []

    def _reduction(self, call: Call) -> Term:
        """In order, which is always allowed."""
        name = call.callee.removeprefix("@llvm.vector.reduce.").split(".")[0]
        opcode = name if name in ops.BINARY else f"llvm.{name}"
        if opcode not in ops.BINARY | ops.LANEWISE_INTRINSICS:
            raise ObstacleError(f"it calls {call.callee}")
        total, *others = (each for operand in call.operands for each in self.elements(operand))
        for each in others:
            total = self.terms.binary(opcode, total, each)
        return total

    def _is_library_call(self, call: Call) -> bool:
        """It takes floats, and its name may be trusted to mean the C library's function."""
        is_builtin = self._may_call_library and "nobuiltin" not in call.attributes
        takes_floats = all(each.type.is_float for each in call.operands)
        return is_builtin and takes_floats and not self.module.defines(call.callee)

    def _scalar_call(self, call: Call, condition: Term) -> Term:
        """A function of numbers that touches no memory, or only errno. It is called once for each lane."""
        terms, name = self.terms, library_name(call)
        is_library = self._is_library_call(call)
        sets_errno = is_library and name in _SETS_ERRNO
        is_on_numbers = all(each.type.bits and not each.type.lanes for each in (call, *call.operands))
        if not (call.is_pure or sets_errno) or not is_on_numbers or "convergent" in call.attributes:
            raise ObstacleError(f"it calls {call.callee or 'through a pointer'}, which may have effects")
        if condition is not terms.true and not is_library and "speculatable" not in call.attributes:
            raise ObstacleError(f"it calls {call.callee} on a condition")
        arguments = [each for operand in call.operands for each in self.elements(operand)]
        if is_library and name == "sqrt":
            [zero] = self.elements(Constant(call.type, "zeroinitializer"))
            is_negative = terms.apply(Operation("fcmp", I1, predicate="olt"), *arguments, zero)
            root = terms.apply(Operation("llvm.sqrt", call.type), *arguments)
            if not call.is_pure:
                self._note_square_root(root, terms.both(condition, is_negative))
            return root
        if not call.is_pure:  # each of these functions is defined at 0.5, or else at 1
            [harmless] = self.elements(Constant(call.type, "1.0" if name == "acosh" else "0.5"))
            arguments = [terms.select(condition, each, harmless) for each in arguments]
        result = terms.add(Called(terms.type_of(call), tuple(arguments), Variance.VARYING, call))
        if not call.is_pure:
            self._note_errno_call(result)
        return result
