"""A function's temporaries: on the stack while they are small, else in one block from the heap."""

import re
from dataclasses import dataclass, field

from matrixopt.ir.builder import Builder, number
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Call, branch, phis
from matrixopt.ir.types import I8, PTR, VOID, parse_type
from matrixopt.ir.values import HOLE, Block, Constant, Instruction, Value

ALIGNMENT = 64  # a cache line, and the widest vector
STACK_BYTES = 128 << 10  # for all temporaries of one function


@dataclass(eq=False)
class Slot:
    """Storage that temporaries take turns to use. It grows to fit the largest."""

    pointer: Value
    align: int
    size: int = 0

    def reserve(self, size: int) -> Value:
        self.size = max(self.size, -(-size // ALIGNMENT) * ALIGNMENT)
        return self.pointer


@dataclass
class Frame:
    function: Function
    slots: list[Slot] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._static = [each for each in self.function.blocks[0] if _belongs_in_entry(each)]

    def new_slot(self, align: int = ALIGNMENT) -> Slot:
        self.slots.append(Slot(Value(self.function.module.layout.stack_pointer), align))
        return self.slots[-1]

    def finish(self) -> None:
        """Give each slot its memory, now that the sizes are known."""
        heap, total = [], 0
        entry = self.function.blocks[0]
        for slot in sorted((each for each in self.slots if each.pointer.users), key=lambda each: each.size):
            total += slot.size
            if total > STACK_BYTES and slot.pointer.type is PTR and _may_use_heap(self.function):
                heap.append(slot)
                continue
            space = slot.pointer.type.text.removeprefix("ptr").replace(" ", ", ")
            template = f"alloca [{slot.size} x i8], align {slot.align}{space}"
            self._static.insert(0, Instruction("alloca", slot.pointer.type, template, [], "matrix"))
            entry.insert(self._static[0], entry.first)
            slot.pointer.replace_with(self._static[0])
        if heap:
            entry = _Heap(self.function).allocate(heap)
        # Our loops may have cut the entry block, and an alloca anywhere else grows the stack at run time.
        if any(each.block is not entry for each in self._static):
            for each in reversed(self._static):
                each.erase()
                entry.insert(each, entry.first)


def _may_use_heap(function: Function) -> bool:
    # Until it is split, a coroutine returns at each suspension. LLVM moves its allocas to the heap.
    is_coroutine = "presplitcoroutine" in function.definition.attributes
    return not (is_coroutine or any(map(function.module.hides_library, ["@malloc", "@free"])))


def _belongs_in_entry(instruction: Instruction) -> bool:
    if isinstance(instruction, Call):
        return instruction.callee in ("@llvm.localescape", "@llvm.experimental.convergence.entry")
    return (
        instruction.opcode == "alloca" and not instruction.operands and "inalloca" not in instruction.template
    )


class _Heap:
    """One block for the whole call, freed on every way out."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.module = function.module
        self.size_type = self.module.layout.index_type()
        self.builder = Builder(self.module, Block("allocate"))
        if match := re.search(r" !dbg (!\d+)", function.definition.header):
            self.builder.location = f"!DILocation(line: 0, scope: {match[1]})"

    def allocate(self, slots: list[Slot]) -> Block:
        """Gives the function's new entry block."""
        b, entry = self.builder, self.builder.block
        self.module.declare("@malloc", f"noalias ptr @malloc({self.size_type}) nounwind")
        self.module.declare("@free", "void @free(ptr) nounwind")
        self.function.definition.update_attributes(dict.fromkeys(["memory", "speculatable", "willreturn"]))
        memory = b.call(
            PTR, "@malloc", [number(self.size_type, sum(each.size for each in slots) + ALIGNMENT)]
        )
        b.when(b.compare("eq", memory, Constant(PTR, "null")), "out.of.memory", self._trap)
        start = b.align_up(memory, ALIGNMENT)
        for slot in slots:
            slot.pointer.replace_with(start)
            start = b.address(I8, start, number(self.size_type, slot.size))
        b.insert(branch(self.function.blocks[0]))
        self._catch_unwinding()
        for block in self.function.blocks:
            if block.terminator.opcode in ("ret", "resume"):
                tail_call = next((each for each in block if each.opcode == "musttail"), None)
                b.block, b.before = block, tail_call or block.terminator
                b.call(VOID, "@free", [memory])
        self.function.blocks[:0] = [entry, *b.new_blocks]
        return entry

    def _trap(self) -> None:
        self.builder.call(VOID, "@llvm.trap", [])

    def _catch_unwinding(self) -> None:
        """Make every exception that leaves the function do so through a `resume`."""
        definition = self.function.definition
        pads = [each for each in self.function.instructions() if each.opcode.endswith("pad")]
        has_funclets = any(each.opcode != "landingpad" for each in pads)
        if "nounwind" in definition.attributes or has_funclets or re.search("msvc|wasm", self.module.triple):
            return
        for pad in pads:
            if not re.search(r"\n +cleanup", pad.template):
                pad.template = pad.template.replace("\n", "\n cleanup\n", 1)
        if not (calls := [each for each in self.function.instructions() if self._may_unwind(each)]):
            return
        if " personality " not in definition.header:
            self.module.declare("@__gcc_personality_v0", "i32 @__gcc_personality_v0(...)")
            definition.set_personality("@__gcc_personality_v0")
        spelled = pads[0].template.partition("\n")[0].removeprefix("landingpad ") if pads else "{ ptr, i32 }"
        cleanup, exception = Block("unwind"), parse_type(spelled)
        cleanup.insert(pad := Instruction("landingpad", exception, f"landingpad {exception} cleanup", []))
        cleanup.insert(Instruction("resume", VOID, f"resume {exception} {HOLE}", [pad]))
        for call in reversed(calls):
            self._invoke(call, cleanup)
        self.function.blocks.append(cleanup)

    def _may_unwind(self, instruction: Instruction) -> bool:
        if instruction.opcode not in ("call", "tail", "notail") or re.search(
            r"@llvm\.| asm ", instruction.template
        ):
            return False
        return not self.module.call_has(instruction, "nounwind")

    def _invoke(self, call: Instruction, cleanup: Block) -> None:
        block, rest = call.block, Block("returned")
        while (following := call.next) is not None:
            following.erase()
            rest.insert(following)
        for successor in rest.successors:
            for phi in phis(successor):
                phi.replace_operand(block, rest)
        call.opcode = "invoke"
        call.template = re.sub(
            r"^(\w*tail )?call (fast |reassoc |nnan |ninf |nsz |arcp |contract |afn )*",
            "invoke ",
            call.template,
        )
        call.template += f" to label {HOLE} unwind label {HOLE}"
        call.metadata.pop("fpmath", None)
        call.add_operand(rest)
        call.add_operand(cleanup)
        self.function.blocks.append(rest)
