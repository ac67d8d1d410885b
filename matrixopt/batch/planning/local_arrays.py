"""A local array that lives within one trip is held in terms, and never stored. So all uses must be seen."""

from matrixopt.batch.tracing.accesses import Record
from matrixopt.batch.tracing.trace import Trace
from matrixopt.elements.terms import ObstacleError, Term
from matrixopt.ir.ops import Access, Address, Alloca, Call
from matrixopt.ir.values import Block, DebugRecord, Instruction, Value

_CALLS_THAT_KEEP_NO_POINTER = ("@llvm.lifetime.", "@llvm.memcpy.", "@llvm.memmove.", "@llvm.memset.")


def require_private_locals(trace: Trace, needed: list[Term]) -> None:
    for local in trace.interpreter.accesses.records.values():
        if local.is_private and (
            local.is_alive or local.address in needed or _has_alias(local, trace.inside)
        ):
            raise ObstacleError("a local array has a run-time subscript, or outlives the trip")


def _has_alias(local: Record, inside: set[Block]) -> bool:
    """Whether a pointer that was made outside the loop may lead into this local."""
    if not isinstance(local.pointer, Alloca):
        return True
    pending: list[Value] = [local.pointer]
    while pending:
        pointer = pending.pop()
        for user in pointer.users:
            if user.parent in inside:
                if pointer is not local.pointer:
                    return True
            elif isinstance(user, Address):
                pending.append(user)
            elif not _keeps_no_copy(user, pointer):
                return True
    return False


def _keeps_no_copy(user: Instruction, pointer: Value) -> bool:
    if isinstance(user, Call):
        return user.callee.startswith(_CALLS_THAT_KEEP_NO_POINTER)
    if isinstance(user, Access):
        return user.pointer is pointer and user.operands.count(pointer) == 1
    return isinstance(user, DebugRecord)
