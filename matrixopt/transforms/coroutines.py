"""Keep a coroutine from accessing its frame with more alignment than the frame has.

LLVM aligns a frame for the widest vector that it holds, but C++ allocates it with `operator new`, which
aligns to two pointers. Once LLVM has split the coroutine, the claims are lowered to what holds. Before then
nobody knows what the frame will hold, so the allocation is made larger and the frame aligned within it.
"""

import re

from matrixopt.ir.builder import Builder
from matrixopt.ir.constants import number
from matrixopt.ir.function import Function
from matrixopt.ir.module import Module
from matrixopt.ir.ops import Call
from matrixopt.ir.reader import read_function, write_function
from matrixopt.ir.types import I8, PTR
from matrixopt.ir.values import Constant, Value

_NULL = Constant(PTR, "null")
_FRAME_PARAMETER = r'\.(?:resume|destroy|cleanup)"?\(ptr [^%]*align (\d+)'
_ACCESS = r"(?m)^  (?:%\S+ = )?(?:load|store|(?:tail )?call [^@\n]*@llvm\.(?:mem|masked\.|matrix\.)).*"


def align_coroutine_frames(module: Module) -> bool:
    """Whether it changed the module."""
    changed = _lower_claims(module)
    for definition in module.definitions:
        if "@llvm.coro.free(" in definition.body and "@llvm.coro.align." not in definition.body:
            function = read_function(definition)
            if _align_allocation(function):
                write_function(function)
                changed = True
    return changed


def _lower_claims(module: Module) -> bool:
    """Inlining spreads the accesses to a frame over other functions, so the whole module claims less."""
    promised = 2 * module.layout.index_type().bits // 8

    def lowered(text: re.Match[str]) -> str:
        return re.sub(r"(?<=\balign )\d+", lambda claim: str(min(int(claim[0]), promised)), text[0])

    frames = (re.search(_FRAME_PARAMETER, each.header) for each in module.definitions)
    if not any(frame and int(frame[1]) > promised for frame in frames):
        return False
    for definition in module.definitions:
        definition.header = re.sub(_FRAME_PARAMETER, lowered, definition.header)
        definition.body = re.sub(_ACCESS, lowered, definition.body)
    return True


def _align_allocation(function: Function) -> bool:
    """The allocation's own address is kept in the word below the frame, for `llvm.coro.free` to give back."""
    calls = [each for each in function.instructions() if isinstance(each, Call)]
    sizes = [each for each in calls if each.callee.startswith("@llvm.coro.size.")]
    if not sizes:
        return False
    module, entry = function.module, function.blocks[0]
    assert entry.first is not None
    nowhere = Builder.before_instruction(module, entry.first).pointer_variable("no.frame")
    for call in calls:
        if call.callee == "@llvm.coro.begin":
            b = Builder.before_instruction(module, call)
            call.set_operand(1, _aligned_frame(b, call.operands[1], nowhere))
        elif call.next is not None and (call in sizes or call.callee == "@llvm.coro.free"):
            b, users = Builder.before_instruction(module, call.next), list(call.users)
            result = _enlarged_size(b, call) if call in sizes else _allocation_of(b, call, nowhere)
            for user in users:
                user.replace_operand(call, result)
    return True


def _frame_alignment(b: Builder) -> Value:
    return b.call(b.index_type, f"@llvm.coro.align.{b.index_type}", [])


def _enlarged_size(b: Builder, size: Value) -> Value:
    return b.binary("add", size, b.resize(_frame_alignment(b), size.type))


def _aligned_frame(b: Builder, allocation: Value, nowhere: Value) -> Value:
    """The allocation is null where LLVM has put the frame on the caller's stack."""
    alignment, is_elided = _frame_alignment(b), b.compare("eq", allocation, _NULL)
    mask = b.binary("sub", number(b.index_type, 0), alignment)
    frame = b.call(PTR, "@llvm.ptrmask", [b.address(I8, allocation, alignment, inbounds=False), mask])
    b.store_pointer(allocation, b.select(is_elided, nowhere, _word_below(b, frame)))
    return b.select(is_elided, _NULL, frame)


def _allocation_of(b: Builder, frame: Value, nowhere: Value) -> Value:
    frame.type = PTR
    is_elided = b.compare("eq", frame, _NULL)
    return b.select(is_elided, _NULL, b.load_pointer(b.select(is_elided, nowhere, _word_below(b, frame))))


def _word_below(b: Builder, frame: Value) -> Value:
    return b.address(PTR, frame, number(b.index_type, -1), inbounds=False)
