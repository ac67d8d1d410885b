"""What each instruction does to each element, as terms."""

from collections import Counter
from collections.abc import Iterable

from matrixopt.batch.tracing.accesses import Accesses, Record
from matrixopt.batch.tracing.linear import Linearizer
from matrixopt.batch.tracing.trips import is_counted
from matrixopt.elements.terms import (
    Called,
    ObstacleError,
    Term,
    Terms,
    Variance,
    signed_literal,
    unsigned_literal,
)
from matrixopt.ir import ops
from matrixopt.ir.addresses import split_constant_address
from matrixopt.ir.constants import integer_value
from matrixopt.ir.function import Function
from matrixopt.ir.ops import (
    Access,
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
from matrixopt.ir.types import FLOAT, I1, PTR, UNKNOWN, Type
from matrixopt.ir.values import Block, Constant, DebugRecord, Instruction, Value
from matrixopt.policy import Policy
from matrixopt.syntax import word_set

Elements = list[Term]  # the flat lanes of a value; one, for a scalar

_IGNORED = ("@llvm.assume", "@llvm.experimental.noalias.scope.decl", "@llvm.prefetch")
_LONGEST_COPY = 1024  # bytes
# The C library's functions that touch no memory but errno, by what they may set it to.
_SETS_EDOM = word_set("sin cos tan asin acos acosh atan tanh asinh cbrt fmod")
_SETS_ERANGE = word_set("exp exp2 expm1 sinh cosh hypot atan2 erfc")
_SETS_EITHER = word_set("log log2 log10 log1p pow atanh")


class Interpreter:
    def __init__(
        self, function: Function, policy: Policy, blocks: list[Block], accumulated: set[int]
    ) -> None:
        self.module, self.policy = function.module, policy
        self.terms = Terms(self.module.layout.index_type())
        self.linearizer = Linearizer(self.terms)
        self.accesses = Accesses(self.module, self.terms, self.linearizer, accumulated)
        self.values: dict[Value, Elements] = {}
        self.executed: list[tuple[Instruction, Term]] = []  # each with its condition
        self.domain_errors: list[Term] = []  # conditions on which a square root would set errno
        self.errno_calls: list[Called] = []
        self.is_in_inner_loop = False  # one that is not unrolled
        self._may_have_left = False
        self._inside = set(blocks)
        self._may_call_library = '"no-builtins"' not in function.definition.attributes
        floats = Counter(each.type.element for block in blocks for each in block if each.type.is_float)
        self._copied_element = max(floats, key=floats.__getitem__, default=FLOAT)

    def note_exit(self, condition: Term) -> None:
        self._may_have_left |= not is_counted(condition, self.linearizer)

    def elements(self, value: Value, used_as: Type = UNKNOWN) -> Elements:
        if value in self.values:
            return self.values[value]
        if isinstance(value, Instruction) and value.parent in self._inside:
            raise ObstacleError("it uses the result of code that cannot run in lanes")
        if value.type is UNKNOWN:  # the reader learns the types of some values only from their users
            value.type = used_as
        if isinstance(value, Constant) and (address := split_constant_address(self.module.layout, value)):
            base, offset = address
            if offset is not None:
                return [self.terms.binary("add", self.elements(base)[0], self.terms.index(offset))]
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
            case Multiply():
                return self._product(instruction)
            case Transpose(source):
                elements, rows = self.elements(source), instruction.source_shape.rows
                return [each for row in range(rows) for each in elements[row::rows]]
            case Shuffle():
                both = [each for side in instruction.operands[:2] for each in self.elements(side)]
                [unused] = self.elements(Constant(instruction.type.element, "poison"))
                return [unused if lane is None else both[lane] for lane in instruction.mask]
            case Extract() | Insert():
                return self._subscript(instruction)
            case Address() if instruction.displacement is not None:
                return [self._address(instruction, *instruction.displacement)]
            case Load() | Store():
                return self._access(instruction, condition)
            case Call():
                return self._call(instruction, condition)
        raise ObstacleError(f"it has a `{instruction.opcode}` that cannot run in lanes")

    def _elementwise(self, instruction: Elementwise, condition: Term) -> Elements:
        terms, opcode, type = self.terms, instruction.opcode, self.terms.type_of(instruction)
        operands = [self.elements(each) for each in instruction.operands]
        if opcode in ("ptrtoint", "inttoptr"):
            return [terms.resize(each, type, "zext") for each in operands[0]]
        flags = instruction.flags
        if opcode in ("fadd", "fsub", "fmul"):
            flags = self.policy.float_flags(instruction.type, flags)
        operation = Operation(opcode, type, flags, instruction.operation.predicate)
        results = []
        for lane in range(max(map(len, operands))):
            arguments = [each[lane] if len(each) > 1 else each[0] for each in operands]
            if opcode in ops.INTEGER_DIVISIONS and signed_literal(arguments[1]) in (None, 0, -1):
                arguments[1] = self._safe_divisor(arguments, condition)
            results.append(terms.apply(operation, *arguments))
        return results

    def _safe_divisor(self, arguments: Elements, condition: Term) -> Term:
        """A lane that would not run the division must not trap in it."""
        divisor = arguments[1]
        if self._may_have_left and all(each.variance <= Variance.INVARIANT for each in arguments):
            raise ObstacleError("it may leave the loop before a division that all trips share")
        return self.terms.select(condition, divisor, self.terms.integer(divisor.type, 1))

    def _product(self, product: Multiply) -> Elements:
        terms, (rows, columns), depth = self.terms, product.shape, product.depth
        left, right, type = self.elements(product.left), self.elements(product.right), terms.type_of(product)
        flags = self.policy.float_flags(product.type, product.flags)
        multiply, add = (
            Operation(f"f{name}" if type.is_float else name, type, flags) for name in ("mul", "add")
        )
        fused = Operation("llvm.fmuladd", type, flags) if type.is_float and "contract" in flags else None
        results = []
        for j in range(columns):
            for i in range(rows):
                total = terms.apply(multiply, left[i], right[j * depth])
                for k in range(1, depth):
                    factors = left[k * rows + i], right[j * depth + k]
                    if fused:
                        total = terms.apply(fused, *factors, total)
                    else:
                        total = terms.apply(add, total, terms.apply(multiply, *factors))
                results.append(total)
        return results

    def _subscript(self, access: Extract | Insert) -> Elements:
        """A run-time index becomes a select for each element. For a constant one they fold away."""
        terms, elements, [index] = (
            self.terms,
            self.elements(access.operands[0]),
            self.elements(access.operands[-1]),
        )
        literal = unsigned_literal(index)
        lanes = [n for n in range(len(elements)) if literal in (None, n) and n < 1 << index.type.bits]
        is_chosen = {n: terms.compare("eq", index, terms.integer(index.type, n)) for n in lanes}
        if isinstance(access, Insert):
            [new], results = self.elements(access.operands[1]), list(elements)
            for n in lanes:
                results[n] = terms.select(is_chosen[n], new, elements[n])
            return results
        chosen = elements[0]
        for n in lanes:
            chosen = terms.select(is_chosen[n], elements[n], chosen)
        return [chosen]

    def _address(self, address: Address, offset: int, scales: dict[int, int]) -> Term:
        terms = self.terms
        address.type = address.operands[0].type
        if address.type is not PTR:
            raise ObstacleError(f"it works on values of type {address.type}")
        [total] = self.elements(address.operands[0])
        for position, scale in scales.items():
            [index] = self.elements(address.operands[1 + position])
            scaled = terms.binary("mul", terms.resize(index, terms.index_type, "sext"), terms.index(scale))
            total = terms.binary("add", total, scaled)
        return terms.binary("add", total, terms.index(offset))

    def _access(self, access: Load | Store, condition: Term) -> Elements:
        type = self.terms.type_of(access.value if isinstance(access, Store) else access)
        if access.volatile or type is I1:
            raise ObstacleError("it has a volatile or bit-packed access")
        places = self._places(access, type.bits // 8)
        if isinstance(access, Load):
            return [self.accesses.read(*place, type, condition, self._may_have_left) for place in places]
        self._write(places, self.elements(access.value), condition)
        return []

    def _places(self, access: Access, size: int) -> list[tuple[Record, int]]:
        """The record and the offset of each element."""
        terms, [start] = self.terms, self.elements(access.pointer)
        rows, columns = access.shape or (max(1, access.accessed_type.lanes), 1)
        places: list[tuple[Record, int]] = []
        for column in range(columns):
            address = start
            if column and access.stride is not None:
                stride = terms.resize(self.elements(access.stride)[0], terms.index_type, "zext")
                address = terms.binary("add", start, terms.binary("mul", stride, terms.index(column * size)))
            record, offset = self.accesses.locate(address)
            places += ((record, offset + row * size) for row in range(rows))
        return places

    def _write(self, places: list[tuple[Record, int]], values: Elements, condition: Term) -> None:
        if self.is_in_inner_loop:
            raise ObstacleError("an inner loop with run-time bounds writes to memory")
        for (record, offset), value in zip(places, values, strict=True):
            self.accesses.write(record, offset, value, condition)

    def _call(self, call: Call, condition: Term) -> Elements:
        if call.callee.startswith(_IGNORED):
            return []
        if call.callee.startswith("@llvm.lifetime."):
            local, _ = self.accesses.locate(*self.elements(call.operands[-1]))
            self.accesses.mark_lifetime(local, starts=".start" in call.callee)
            return []
        if call.callee.startswith(("@llvm.memcpy.p0.p0", "@llvm.memmove.p0.p0", "@llvm.memset.p0")):
            self._copy(call, condition)
            return []
        if call.callee.startswith("@llvm.vector.reduce."):
            return [self._reduction(call)]
        return [self._scalar_call(call, condition)]

    def _copy(self, call: Call, condition: Term) -> None:
        """Bytes have no type, so they are taken to be of the loop's most common one."""
        target, source, length, is_volatile = call.operands
        type = self._copied_element
        size, total = type.bits // 8, integer_value(length)
        is_fill = source.type is not PTR
        if total is None or total % size or total > _LONGEST_COPY or integer_value(is_volatile) or size > 8:
            raise ObstacleError("it copies or fills memory that is not a few whole elements")
        if is_fill and integer_value(source) != 0:
            raise ObstacleError("it fills memory with a byte other than zero")

        def places(pointer: Value) -> list[tuple[Record, int]]:
            record, start = self.accesses.locate(*self.elements(pointer))
            return [(record, start + offset) for offset in range(0, total, size)]

        if is_fill:
            values = self.elements(Constant(type, "zeroinitializer")) * (total // size)
        else:
            values = [
                self.accesses.read(*each, type, condition, self._may_have_left) for each in places(source)
            ]
        self._write(places(target), values, condition)

    def _reduction(self, call: Call) -> Term:
        """In order, which is always allowed."""
        name = call.callee.split(".")[3]
        opcode = name if name in ops.BINARY else f"llvm.{name}"
        if opcode not in ops.BINARY | ops.LANEWISE_INTRINSICS:
            raise ObstacleError(f"it calls {call.callee}")
        total, *others = (each for operand in call.operands for each in self.elements(operand))
        for each in others:
            total = self.terms.binary(opcode, total, each)
        return total

    def _scalar_call(self, call: Call, condition: Term) -> Term:
        """A function of numbers that touches no memory, or only errno. It is called once for each lane."""
        terms, name = self.terms, call.callee.removeprefix("@").removesuffix("f")
        is_library = self._may_call_library and "nobuiltin" not in call.attributes
        is_library &= not self.module.defines(call.callee) and all(
            each.type.is_float for each in call.operands
        )
        sets_errno = is_library and (name in _SETS_EDOM | _SETS_ERANGE | _SETS_EITHER or name == "sqrt")
        is_pure = not call.reads and not call.writes and not call.may_not_return
        takes_numbers = call.type.bits and all(
            each.type.bits and not each.type.lanes for each in call.operands
        )
        if (
            not (is_pure or sets_errno)
            or not takes_numbers
            or call.type.lanes
            or "convergent" in call.attributes
        ):
            raise ObstacleError(f"it calls {call.callee or 'through a pointer'}, which may have effects")
        if condition is not terms.true and not is_library and "speculatable" not in call.attributes:
            raise ObstacleError(f"it calls {call.callee} on a condition")
        arguments = [each for operand in call.operands for each in self.elements(operand)]
        if is_library and name == "sqrt":
            [zero] = self.elements(Constant(call.type, "zeroinitializer"))
            is_negative = terms.apply(Operation("fcmp", I1, predicate="olt"), *arguments, zero)
            if not is_pure:
                self._note_domain_error(terms.both(condition, is_negative))
            return terms.apply(Operation("llvm.sqrt", call.type), *arguments)
        if not is_pure:  # each of these functions is defined at 0.5, or else at 1
            [harmless] = self.elements(Constant(call.type, "1.0" if name == "acosh" else "0.5"))
            arguments = [terms.select(condition, each, harmless) for each in arguments]
        result = terms.add(Called(terms.type_of(call), tuple(arguments), Variance.VARYING, call))
        if not is_pure:
            self._note_errno_call(result, name)
        return result

    def _note_domain_error(self, condition: Term) -> None:
        if self.is_in_inner_loop:
            raise ObstacleError("an inner loop with run-time bounds may set errno (try -fno-math-errno)")
        self.domain_errors.append(condition)

    def _note_errno_call(self, called: Called, name: str) -> None:
        """The calls of a group run in another order, so all must leave the same value in errno."""
        names = {name, *(each.call.callee.removeprefix("@").removesuffix("f") for each in self.errno_calls)}
        is_alone = not self.errno_calls and not self.is_in_inner_loop
        if not (is_alone or names <= _SETS_EDOM or names <= _SETS_ERANGE):
            raise ObstacleError("its calls may set errno to different values (try -fno-math-errno)")
        self.errno_calls.append(called)
