"""Tell ThreadSanitizer of each matrix access. By itself it sees only those of 1, 2, 4, 8 or 16 bytes.

    call void @__tsan_write_range(ptr %p, i64 64)
    store <16 x float> %m, ptr %p

A load that is only subscripted needs no call, as it becomes loads of single elements.
"""

from matrixopt.ir.builder import Builder
from matrixopt.ir.constants import number
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Access, Call, Extract, Load, typed
from matrixopt.ir.types import PTR, VOID
from matrixopt.ir.values import Value


def announce_accesses(function: Function) -> None:
    if "sanitize_thread" not in function.definition.attributes:
        return
    for access in function.instructions():
        if isinstance(access, Access) and access.pointer.type is PTR and _is_unseen(access):
            _announce(Builder.before_instruction(function.module, access), access)


def _is_unseen(access: Access) -> bool:
    type = access.accessed_type
    if isinstance(access, Load) and all(isinstance(user, Extract) for user in access.users):
        return False
    return type.is_numeric_vector and (access.shape is not None or type.bits not in (8, 16, 32, 64, 128))


def _announce(b: Builder, access: Access) -> None:
    type = access.accessed_type
    if access.shape is None or access.stride is None:
        _announce_range(b, access, access.pointer, -(-type.bits // 8))
        return
    column_bytes = access.shape.rows * b.module.layout.size(type.element)
    if access.is_dense:
        _announce_range(b, access, access.pointer, access.shape.columns * column_bytes)
        return
    stride = b.resize(access.stride, b.index_type)
    for column in range(access.shape.columns):  # the gaps may be another thread's
        start = b.binary("mul", stride, number(b.index_type, column))
        _announce_range(b, access, b.address(type.element, access.pointer, start), column_bytes)


def _announce_range(b: Builder, access: Access, pointer: Value, size: int) -> None:
    name = "@__tsan_read_range" if isinstance(access, Load) else "@__tsan_write_range"
    b.module.declare(name, f"void {name}(ptr, {b.index_type}) nounwind")
    arguments = [pointer, number(b.index_type, size)]
    call = Call("call", VOID, f"call void {name}({typed(arguments)})", arguments)
    call.attributes = dict.fromkeys(["nounwind", "willreturn"], "")
    call.reads = call.writes = frozenset()
    b.insert(call)
