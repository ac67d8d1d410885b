"""Memory from `malloc` for temporaries that are too large for the stack.

One block serves a whole function. It is taken before the first assignment that needs it, and given back
before the function returns or makes a call that might not:

    %held = load ptr, ptr %cell                        ; null, or the block
    %block = call ptr @matrixopt.allocate(%held, size)
    store ptr %block, ptr %cell
    ...                                                ; each use of a temporary loads the cell
    call void @free(ptr %block)
    store ptr null, ptr %cell
    call void @may_throw()
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from matrixopt.ir.builder import Builder
from matrixopt.ir.constants import number
from matrixopt.ir.function import Function, first_non_phi
from matrixopt.ir.ops import Call, Phi
from matrixopt.ir.types import I8, PTR, VOID
from matrixopt.ir.values import Block, Constant, Instruction, Value

_NULL = Constant(PTR, "null")
_ALLOCATE = """define internal ptr @matrixopt.allocate(ptr %held, {size_type} %size) alwaysinline nounwind {{
entry:
  %is_held = icmp ne ptr %held, null
  br i1 %is_held, label %keep, label %allocate
keep:
  ret ptr %held
allocate:
  %block = call ptr @malloc({size_type} %size)
  %has_failed = icmp eq ptr %block, null
  br i1 %has_failed, label %fail, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  ret ptr %block
}}"""
_SYSTEMS_WITH_MALLOC = (
    "linux|darwin|macos|ios|tvos|watchos|xros|windows|mingw|cygwin|bsd|dragonfly|solaris|aix|zos|fuchsia"
    "|haiku|hurd|wasi|emscripten"
)
_FALSIFIED_ATTRIBUTES = ("memory", "speculatable", "willreturn", "nofree")


class Place(NamedTuple):
    """A point in the lowered code."""

    block: Block
    after: Instruction | None  # None at the start of the block
    source_block: Block  # the block of the input that `block` is a part of

    @property
    def next_instruction(self) -> Instruction:
        """The instruction that new code goes before."""
        if self.after is None or isinstance(self.after, Phi):
            return first_non_phi(self.block)
        assert self.after.next is not None
        return self.after.next


class Heap:
    def __init__(self, function: Function) -> None:
        """Notes the calls that may leave the function, so it must be made before lowering adds its own."""
        self._function, self._module = function, function.module
        self._exits = set(filter(_may_leave_function, function.instructions()))
        self._handlers = _funclet_blocks(function)

    def is_available_at(self, place: Place) -> bool:
        """A call in a funclet would need an operand bundle."""
        return self._has_malloc and place.source_block not in self._handlers

    @cached_property
    def _has_malloc(self) -> bool:
        module, attributes = self._module, self._function.definition.attributes
        is_freestanding = '"no-builtins"' in attributes or '"no-builtin-malloc"' in attributes
        is_hosted = not module.triple or re.search(_SYSTEMS_WITH_MALLOC, module.triple)
        is_hidden = module.hides_library("@malloc") or module.hides_library("@free")
        return (
            bool(is_hosted) and not is_freestanding and not is_hidden and module.layout.stack_pointer is PTR
        )

    def allocate(self, b: Builder, size: int, held: Value = _NULL) -> Value:
        """`held`, or a new block if that is null. The program traps if there is no memory."""
        size_type = self._module.layout.index_type()
        self._module.declare("@malloc", f"noalias ptr @malloc({size_type}) nounwind")
        self._module.declare("@free", "void @free(ptr) nounwind")
        self._module.declare("@llvm.trap", "void @llvm.trap()")
        self._module.define("@matrixopt.allocate", _ALLOCATE.format(size_type=size_type))
        self._function.definition.update_attributes(dict.fromkeys(_FALSIFIED_ATTRIBUTES))
        return b.call(PTR, "@matrixopt.allocate", [held, number(size_type, size)])

    def free(self, b: Builder, block: Value) -> None:
        b.call(VOID, "@free", [block])

    def share_block(self, sizes: dict[Value, int], align: int, writes: list[Place]) -> None:
        """Replace each of these stand-in pointers with a part of one block, held from `writes` on."""
        starts = list(dict.fromkeys(place.next_instruction for place in writes))
        ends = list(self._exits_after(starts))
        b = self._builder_before(self._function.blocks[0].first)
        cell = b.pointer_variable("matrix.heap")
        b.store_pointer(_NULL, cell)
        for start in starts:
            b = self._builder_before(start)
            b.store_pointer(self.allocate(b, sum(sizes.values()) + align, b.load_pointer(cell)), cell)
        for end in ends:
            b = self._builder_before(end)
            self.free(b, b.load_pointer(cell))
            b.store_pointer(_NULL, cell)
        offset = 0
        for pointer, size in sizes.items():
            for user in list(pointer.users):
                b = self._builder_before(user)
                block = b.align_up(b.load_pointer(cell), align)
                user.replace_operand(pointer, b.address(I8, block, number(b.index_type, offset)))
            offset += size

    def _builder_before(self, instruction: Instruction | None) -> Builder:
        assert instruction is not None
        b = Builder.before_instruction(self._module, instruction)
        if b.location is None and (scope := re.search(r" !dbg (!\d+)", self._function.definition.header)):
            b.location = f"!DILocation(line: 0, scope: {scope[1]})"  # a call that may be inlined needs one
        return b

    def _exits_after(self, starts: Iterable[Instruction]) -> Iterator[Instruction]:
        """The first instruction that may leave the function, on each path from these."""
        pending: list[Instruction | None] = list(starts)
        seen: set[Instruction] = set()
        while pending:
            instruction = pending.pop()
            if instruction is None or instruction in seen:
                continue
            seen.add(instruction)
            if instruction in self._exits:
                yield instruction
            elif instruction.next is not None:
                pending.append(instruction.next)
            else:
                pending += (block.first for block in instruction.block.successors)


def _may_leave_function(instruction: Instruction) -> bool:
    if isinstance(instruction, Call):
        return instruction.may_not_return
    return instruction.opcode in ("ret", "resume")


def _funclet_blocks(function: Function) -> set[Block]:
    """The blocks that only an exception reaches, in a function that handles them in funclets."""
    if not function.has_funclets:
        return set()
    normal, pending = set(), [function.blocks[0]]
    while pending:
        if (block := pending.pop()) not in normal:
            normal.add(block)
            is_invoke = block.terminator.opcode == "invoke"
            pending += block.successors[:1] if is_invoke else block.successors
    return set(function.blocks) - normal
