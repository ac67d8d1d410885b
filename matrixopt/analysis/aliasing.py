"""Whether two accesses can touch the same bytes, and whether an instruction can write to them."""

import re
from typing import NamedTuple

from matrixopt.ir.addresses import split_constant_address
from matrixopt.ir.constants import integer_value
from matrixopt.ir.function import Function
from matrixopt.ir.module import Module
from matrixopt.ir.ops import Access, Address, Alloca, Call, Load, Store
from matrixopt.ir.values import Argument, Constant, Instruction, Value, identity
from matrixopt.syntax import word_set

# An atomic load or a fence can make another thread's writes visible; an exit from a handler frees its object.
_WRITE_ANYWHERE = word_set("call load store masked.store fence atomicrmw cmpxchg va_arg catchpad catchret")
_HINTS = ("@llvm.assume", "@llvm.experimental.noalias.scope.decl")
_ERRNO_BYTES = 4
_STRIDE_LIMIT = 1 << 31  # strides are read as unsigned, so a larger one may be negative


class Region(NamedTuple):
    """Bytes within the object that `base` points into."""

    base: Value
    offset: int | None
    size: int | None


def may_write(instruction: Instruction) -> bool:
    if isinstance(instruction, Load):
        return False
    if isinstance(instruction, Call):
        return instruction.callee not in _HINTS
    return isinstance(instruction, Store) or (
        type(instruction) is Instruction and instruction.opcode in _WRITE_ANYWHERE
    )


def dereferenceable_bytes(module: Module, pointer: Value | None) -> int:
    """Those from the pointer on that can be read, even where the source would not read them."""
    if isinstance(pointer, Argument):
        return max((_promised_bytes(module, each) for each in pointer.attributes), default=0)
    if isinstance(pointer, Constant):
        return module.variable_size(pointer.text)
    return (pointer.size or 0) if isinstance(pointer, Alloca) else 0


def _promised_bytes(module: Module, attribute: str) -> int:
    """Those that an attribute of a pointer argument says can be read."""
    if sized := re.fullmatch(r"dereferenceable\((.*)\)", attribute):
        return int(sized[1])
    typed = re.fullmatch(r"(?:byval|sret)\((.*)\)", attribute)
    extent = module.layout.extent(typed[1]) if typed else None
    return extent.size if extent else 0


class Aliasing:
    def __init__(self, function: Function) -> None:
        self.module = function.module
        self._escapes: dict[Value, bool] = {}
        self._origins: dict[Value, tuple[Value, int | None]] = {}

    def region(self, access: Access) -> Region:
        type = access.accessed_type
        size: int | None = -(-type.bits // 8) or None
        if access.shape is not None and access.stride is not None:
            stride, (rows, columns) = integer_value(access.stride), access.shape
            is_known = stride is not None and stride < _STRIDE_LIMIT
            span = (columns - 1) * (stride or 0) + rows
            size = span * self.module.layout.size(type.element) if is_known else None
        base, offset = self.origin(access.pointer)
        return Region(base, offset if size else None, size)

    def origin(self, pointer: Value) -> tuple[Value, int | None]:
        """The pointer that this one is an offset from, and the offset if it is constant."""
        chain = []
        while pointer not in self._origins and (step := self._step_back(pointer)):
            chain.append((pointer, step[1]))
            pointer = step[0]
        base, total = self._origins.get(pointer, (pointer, 0))
        for derived, offset in reversed(chain):
            total = None if total is None or offset is None else total + offset
            self._origins[derived] = base, total
        return base, total

    def may_overlap(self, first: Region, second: Region) -> bool:
        if identity(first.base) == identity(second.base):
            if first.offset is None or second.offset is None or not first.size or not second.size:
                return True
            return first.offset < second.offset + second.size and second.offset < first.offset + first.size
        return not (self._excludes(first.base, second.base) or self._excludes(second.base, first.base))

    def may_clobber(self, writer: Instruction, region: Region) -> bool:
        if self._variable(region.base) == "constant":
            return False
        if isinstance(writer, Store):
            return self.may_overlap(self.region(writer), region)
        if not isinstance(writer, Call):
            return not self._is_private(region.base)
        if writer.returns_twice or writer.callee.startswith("@llvm.stackrestore"):
            return True
        kinds = set(writer.writes)
        if (region.size or 0) > _ERRNO_BYTES:
            kinds.discard("errnomem")
        if kinds - {"argmem"} and not self._is_private(region.base):
            return True
        pointers = (operand for operand in writer.operands if operand.type.is_pointer)
        return "argmem" in kinds and any(
            self.may_overlap(Region(self.origin(pointer)[0], None, None), region) for pointer in pointers
        )

    def _step_back(self, pointer: Value) -> tuple[Value, int | None] | None:
        if isinstance(pointer, Address):
            return pointer.operands[0], pointer.offset
        return split_constant_address(self.module.layout, pointer) if isinstance(pointer, Constant) else None

    def _variable(self, base: Value) -> str | None:
        return self.module.variables.get(base.text) if isinstance(base, Constant) else None

    def _excludes(self, base: Value, other: Value) -> bool:
        """Nothing reached through `other`, a different pointer, lies in the object of `base`."""
        if self._variable(base):
            return self._variable(other) is not None
        if not _is_local(base):
            return False
        return isinstance(other, Argument | Constant) or _is_local(other) or self._is_private(base)

    def _is_private(self, base: Value) -> bool:
        """A local object that only `base`, and offsets from it, can reach."""
        if base not in self._escapes:
            self._escapes[base] = not _is_local(base) or _escapes(base)
        return not self._escapes[base]


def _is_local(base: Value) -> bool:
    if isinstance(base, Argument):
        return any(word == "noalias" or word.startswith("byval") for word in base.attributes)
    return isinstance(base, Alloca)


def _escapes(base: Value) -> bool:
    pending = [base]
    while pending:
        pointer = pending.pop()
        for user in pointer.users:
            if isinstance(user, Address):
                pending.append(user)
            elif isinstance(user, Call) and user.callee.startswith(("@llvm.lifetime.", "@llvm.mem")):
                continue
            elif not isinstance(user, Access) or (isinstance(user, Store) and user.value is pointer):
                return True
    return False
