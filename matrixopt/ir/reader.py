"""Reading a function from LLVM's canonical print, which LLVM has already verified, and writing it back."""

import re
from collections.abc import Sequence
from itertools import takewhile

from matrixopt import syntax
from matrixopt.ir import ops
from matrixopt.ir.addresses import displacement
from matrixopt.ir.calls import describe_call
from matrixopt.ir.constants import integer_value
from matrixopt.ir.function import Function
from matrixopt.ir.module import Definition
from matrixopt.ir.types import I1, LABEL, UNKNOWN, VOID, Shape, Type, parse_type
from matrixopt.ir.values import HOLE, Argument, Block, Constant, DebugRecord, Instruction, Value
from matrixopt.syntax import NAME, split, split_operand

_FLAGS = ops.FAST_MATH | {"fast", "nuw", "nsw", "exact", "disjoint", "nneg", "samesign"}
_MOST_LEADING_WORDS = 12  # the opcode, its flags and a predicate are among these
_LABEL = re.compile(rf"({NAME}):")
_INSTRUCTION = re.compile(
    rf"\s*(?:%({NAME}) = )?(.*?)((?:, ![-\w$.\\]+ !(?:\d+|\{{\}}|\w+\(\)))*)", re.DOTALL
)
_LOCAL = re.compile(rf'blockaddress\(@{NAME}, %{NAME}\)|%{NAME}|"[^"]*"')
_CALLEE = re.compile(rf"(@{NAME})\((.*)\)")
_MATRIX_INTRINSIC = re.compile(r"@llvm\.matrix\.(multiply|transpose|column\.major\.(?:load|store))\.")
_MANGLED = re.compile(r"@(llvm\.[\w.]+)\.(?:v\d+)?(?:b?f|i)\d+")
_CONSTRAINED = re.compile(rf"@{ops.CONSTRAINED}(\w+)\.")
_CALLS = frozenset({"call", "tail", "notail", "musttail", "invoke", "callbr"})

# A struct type and a value may share a spelling. A value follows its own type, and a type does not.
_BEFORE_TYPE = re.compile(
    r"(?:[({,]|(?<!\S)(?:x|to|load|alloca|inalloca|volatile|atomic|landingpad)) ?$|^getelementptr[a-z ]*$"
)
_AFTER_TYPE = re.compile(r" (?!to |unwind |\[|\]|syncscope|unordered|monotonic|acq|release|seq_cst)")


def read_function(definition: Definition) -> Function:
    return _Reader(definition).read()


def write_function(function: Function) -> None:
    """Put the function's present state back in its module."""
    definition = function.definition
    definition.body = str(function)[len(definition.header) + 1 : -len("}\n")]
    if function.module.takes_block_addresses:
        spellings = function.spellings()
        for label, block in function.labels.items():
            function.module.new_labels[function.name, label] = spellings[block]


def _stands_as_type(token: re.Match[str]) -> bool:
    return bool(
        _BEFORE_TYPE.search(token.string, 0, token.start()) or _AFTER_TYPE.match(token.string, token.end())
    )


def _name(spelled: str | None) -> str | None:
    return None if spelled is None or spelled.isdigit() else spelled


def _flags(words: Sequence[str]) -> ops.Flags:
    return ops.FAST_MATH if "fast" in words else frozenset(words) & _FLAGS


def _is_arithmetic(type: Type) -> bool:
    """Numbers, vectors of numbers and single pointers."""
    return type.bits > 0 or (type.is_pointer and not type.lanes)


class _Reader:
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.module = definition.module
        self.values: dict[str, Value] = {}  # by spelling; a stand-in until the definition is read
        self.lines: list[tuple[Block, re.Match[str]]] = []

    def read(self) -> Function:
        arguments = [self._argument(text) for text in self.definition.parameters]
        blocks = self._scan(sum(argument.name is None for argument in arguments))
        stand_ins: dict[Value, Value] = {}
        instructions = []
        for block, line in self.lines:
            instruction = self._instruction(line[2])
            instruction.metadata = dict(re.findall(r", !(\S+) ([^,]+)", line[3]))
            if line[1] is None:
                instruction.type = VOID
            else:
                instruction.name = _name(line[1])
                stand_ins[self.values[f"%{line[1]}"]] = instruction
            instructions.append((block, instruction))
        for stand_in, defined in stand_ins.items():
            if defined.type is UNKNOWN:
                defined.type = stand_in.type
        for block, instruction in instructions:
            instruction.operands = [stand_ins.get(operand, operand) for operand in instruction.operands]
            block.insert(instruction)
        function = Function(self.definition, arguments, blocks)
        function.labels = {label: block for label, block in self.values.items() if isinstance(block, Block)}
        return function

    def _argument(self, text: str) -> Argument:
        type, spelling = split_operand(text)
        argument = Argument(parse_type(type), _name(spelling[1:]), split(text, " ")[1:-1])
        self.values[spelling] = argument
        return argument

    def _scan(self, entry_number: int) -> list[Block]:
        """Find the blocks and the text of each instruction, and give every result a stand-in."""
        blocks: list[Block] = []
        body = self.definition.body
        if not _LABEL.match(body):
            body = f"{entry_number}:\n{body}"
        for text in re.split(r"\n+(?=[^ \n]|  [^ \]]|    #)", body.rstrip()):
            if label := _LABEL.match(text):
                blocks.append(Block(_name(label[1])))
                self.values[f"%{label[1]}"] = blocks[-1]
            elif line := _INSTRUCTION.fullmatch(text):
                self.lines.append((blocks[-1], line))
                if line[1] is not None:
                    self.values[f"%{line[1]}"] = Value(UNKNOWN)
        return blocks

    def _value(self, type: Type, text: str) -> Value:
        value = self.values.get(text) or Constant(type, text)
        if value.type is UNKNOWN:
            value.type = type
        return value

    def _operands(self, parts: Sequence[str]) -> tuple[str, list[Value]]:
        """The template and values of a list of typed operands."""
        templates, values = [], []
        for part in parts:
            type, text = split_operand(part)
            templates.append(part.removesuffix(text) + HOLE)
            values.append(self._value(parse_type(type), text))
        return ", ".join(templates), values

    def _opaque(self, text: str, ends_in_value: bool = False) -> tuple[str, list[Value]]:
        """The template and local values of any text."""
        values = []

        def hole(token: re.Match[str]) -> str:
            is_last_value = ends_in_value and token.end() == len(text)
            may_be_type = token[0] in self.module.named_types and not is_last_value
            if token[0] not in self.values or (may_be_type and _stands_as_type(token)):
                return token[0]
            values.append(self.values[token[0]])
            return HOLE

        return _LOCAL.sub(hole, text), values

    def _instruction(self, text: str) -> Instruction:
        opcode, *words = text.split(" ", _MOST_LEADING_WORDS)
        if opcode.startswith("#dbg"):
            return DebugRecord(opcode, VOID, *self._opaque(text))
        if opcode in _CALLS:
            plain = self._plain_call(text) if opcode in ("call", "tail", "notail") else None
            return plain or describe_call(ops.Call(opcode, UNKNOWN, *self._opaque(text)), self.module)
        modifiers = list(takewhile(lambda word: word in _FLAGS or word == "volatile", words))
        if opcode in ops.COMPARISONS:
            modifiers.append(words[len(modifiers)])
        head = " ".join([opcode, *modifiers, ""])
        instruction = self._modelled(opcode, modifiers, head, text[len(head) :])
        is_arithmetic = opcode in ops.BINARY or opcode in ops.COMPARISONS
        return instruction or Instruction(opcode, UNKNOWN, *self._opaque(text, is_arithmetic))

    def _modelled(self, opcode: str, modifiers: list[str], head: str, rest: str) -> Instruction | None:
        if opcode == "phi":
            return self._phi(head, rest)
        if opcode in ("load", "store"):
            return None if rest.startswith("atomic ") else self._access(opcode, head, split(rest))
        if opcode == "getelementptr":
            return self._address(head, split(rest))
        if opcode == "alloca":
            return self._alloca(head, rest)
        if opcode in ("extractelement", "insertelement", "shufflevector"):
            return self._lane_access(opcode, head, split(rest))
        return self._elementwise(opcode, modifiers, head, rest)

    def _address(self, head: str, parts: list[str]) -> Instruction:
        template, operands = self._operands(parts[1:])
        source_type = split(parts[0], " ")[-1]  # after flags such as `inbounds`
        address = ops.Address("getelementptr", UNKNOWN, f"{head}{parts[0]}, {template}", operands)
        address.displacement = displacement(self.module.layout, source_type, operands[1:])
        return address

    def _alloca(self, head: str, rest: str) -> Instruction:
        alloca = ops.Alloca("alloca", UNKNOWN, *self._opaque(head + rest))
        type, following, *_ = split(rest)
        count = "1" if following.startswith("align ") else following.partition(" ")[2]
        if count.isdigit() and (extent := self.module.layout.extent(type)):
            alloca.size = int(count) * extent.size
        return alloca

    def _phi(self, head: str, rest: str) -> Instruction:
        first, *others = split(rest)
        *type, pair = split(first, " ")
        phi = ops.Phi(parse_type(" ".join(type)))
        phi.template = f"{head}{phi.type} "
        for text in (pair, *others):
            value, label = split(text[2:-2])
            block = self._value(LABEL, label)
            assert isinstance(block, Block)
            phi.add_incoming(self._value(phi.type, value), block)
        return phi

    def _access(self, opcode: str, head: str, parts: list[str]) -> Instruction:
        *parts, align = parts
        access: ops.Access
        if opcode == "load":
            template, operands = self._operands(parts[1:])
            access = ops.Load(
                opcode, parse_type(parts[0]), f"{head}{parts[0]}, {template}, {align}", operands
            )
        else:
            template, operands = self._operands(parts)
            access = ops.Store(opcode, VOID, f"{head}{template}, {align}", operands)
        access.align, access.volatile = int(align.removeprefix("align ")), "volatile" in head
        return access

    def _lane_access(self, opcode: str, head: str, parts: list[str]) -> Instruction | None:
        template, operands = self._operands(parts)
        vector = operands[0].type
        if not vector.lanes:
            return None
        if opcode == "extractelement":
            return ops.Extract(opcode, vector.element, head + template, operands)
        if opcode == "insertelement":
            return ops.Insert(opcode, vector, head + template, operands)
        type = parse_type(f"<{operands[2].type.lanes} x {vector.element}>")
        return ops.Shuffle(opcode, type, head + template, operands)

    def _elementwise(self, opcode: str, modifiers: list[str], head: str, rest: str) -> Instruction | None:
        if opcode in ops.CASTS:
            source, _, target = rest.rpartition(" to ")
            template, operands = self._operands([source])
            template, type = f"{template} to {target}", parse_type(target)
        elif opcode in ops.BINARY or opcode in ops.COMPARISONS:
            left, right = split(rest)
            template, operands = self._operands([left])
            template, type = f"{template}, {HOLE}", operands[0].type
            operands.append(self._value(type, right))
        elif opcode in ("fneg", "freeze", "select"):
            template, operands = self._operands(split(rest))
            type = operands[-1].type
        else:
            return None
        last = operands[-1].type
        if not (_is_arithmetic(type) and _is_arithmetic(last) and last.lanes == type.lanes):
            return None
        element, predicate = (I1, modifiers[-1]) if opcode in ops.COMPARISONS else (type.element, "")
        instruction = ops.Elementwise(ops.Operation(opcode, element, _flags(modifiers), predicate), operands)
        instruction.template = head + template
        return instruction

    def _plain_call(self, text: str) -> Instruction | None:
        """A direct call whose arguments are all ordinary values."""
        words = syntax.split(text, " ")
        position = next((n for n, word in enumerate(words) if _CALLEE.fullmatch(word)), None)
        if position is None or (callee := _CALLEE.fullmatch(words[position])) is None:
            return None
        before, after = " ".join(words[:position]), "".join(f" {word}" for word in words[position + 1 :])
        parts = split(callee[2])
        if "..." in parts or any(part.startswith("metadata ") and "%" in part for part in parts):
            return None
        type, flags = parse_type(words[position - 1]), _flags(words[:position])
        suffix, bundled = self._opaque(after)
        has_bundles = after.endswith("]")
        if not has_bundles and (constrained := self._constrained(callee[1], type, flags, parts)):
            return constrained
        template, operands = self._operands(parts)
        if matrix := _MATRIX_INTRINSIC.match(callee[1]):
            return self._matrix_intrinsic(matrix[1], type, flags, parts, operands, f"{before} {callee[1]}")
        template = f"{before} {callee[1]}({template}){suffix}"
        lanewise = _MANGLED.fullmatch(callee[1])
        if lanewise and lanewise[1] in ops.LANEWISE_INTRINSICS and type.bits and not has_bundles:
            instruction = ops.Elementwise(ops.Operation(lanewise[1], type.element, flags), operands)
            instruction.template = template
            return instruction
        call = ops.Call("call", type if type.bits else UNKNOWN, template, operands + bundled)
        return describe_call(call, self.module, has_plain_arguments=not has_bundles)

    def _constrained(self, callee: str, type: Type, flags: ops.Flags, parts: list[str]) -> Instruction | None:
        """A constrained intrinsic on vectors of one type, under the name of its plain twin."""
        if not type.is_numeric_vector or not (name := _CONSTRAINED.match(callee)):
            return None
        _, operands = self._operands([part for part in parts if not part.startswith("metadata ")])
        if any(each.type is not operands[0].type for each in operands):
            return None
        opcode = name[1] if name[1] in ops.BINARY | ops.CASTS | ops.COMPARISONS else f"llvm.{name[1]}"
        constraints = tuple(part.split('"')[1] for part in parts[len(operands) :])
        return ops.Elementwise(ops.Operation(opcode, type.element, flags, constraints=constraints), operands)

    def _matrix_intrinsic(
        self, kind: str, type: Type, flags: ops.Flags, parts: list[str], operands: list[Value], head: str
    ) -> Instruction:
        """Operand bundles and call attributes say nothing that lowering could use, and are dropped."""
        numbers = [integer_value(operand) or 0 for operand in operands]
        if kind == "multiply":
            return ops.Multiply(operands[0], operands[1], Shape(numbers[2], numbers[4]), flags)
        shape = Shape(*numbers[-2:])
        if kind == "transpose":
            return ops.Transpose(operands[0], shape)
        # An access ends with the pointer, the stride, and three literals: volatile, rows and columns.
        pointer, literals, is_volatile = parts[-5], parts[-3:], bool(numbers[-3])
        holes, _ = self._operands(parts[:-3])
        template = f"{head}({', '.join([holes, *literals])})"
        access_class = ops.Store if type is VOID else ops.Load
        access = access_class(kind.rpartition(".")[2], type, template, operands[:-3])
        access.shape, access.volatile = shape, is_volatile
        words = split(pointer, " ")
        natural = self.module.layout.alignment(access.accessed_type.element)
        access.align = int(words[words.index("align") + 1]) if "align" in words else natural
        return access
