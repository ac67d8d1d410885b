"""What a call's text and attributes say about it."""

import re

from matrixopt.ir.module import Module
from matrixopt.ir.ops import ALL_MEMORY, Call
from matrixopt.syntax import NAME, split

HINTS = ("@llvm.assume", "@llvm.experimental.noalias.scope.decl", "@llvm.prefetch")
COPIES = ("@llvm.memcpy.p0.p0", "@llvm.memmove.p0.p0", "@llvm.memset.p0")
MASKED_ACCESSES = tuple(f"@llvm.masked.{name}." for name in ("load", "store", "gather", "scatter"))


def library_name(call: Call) -> str:
    """That of the C library's function on doubles."""
    return call.callee.removeprefix("@").removesuffix("f")


def describe_call(call: Call, module: Module, has_plain_arguments: bool = False) -> Call:
    """Fill in the callee, the attributes and, if the arguments are its operands, the memory it touches."""
    words = split(call.template.partition("\n")[0], " ")
    callees = (re.match(rf"(@{NAME})\(", word) for word in words)
    call.callee = next((callee[1] for callee in callees if callee), "")
    call.is_assembly = "asm" in words
    own_group = next((word for word in words if word.startswith("#")), "")
    sets = [module.attributes(group) for group in (module.functions.get(call.callee, ""), own_group)]
    call.attributes = sets[0] | sets[1]
    if has_plain_arguments:
        for effects in (each["memory"] for each in sets if "memory" in each):
            call.reads &= _kinds_with("read", effects)
            call.writes &= _kinds_with("write", effects)
    return call


def _kinds_with(access: str, effects: str) -> frozenset[str]:
    """The kinds of memory to which an attribute such as `(read, argmem: readwrite)` allows this access."""
    pairs = (effect.rpartition(": ") for effect in effects[1:-1].split(", "))
    allowed = {kind or "other": how for kind, _, how in pairs}
    return frozenset(kind for kind in ALL_MEMORY if access in allowed.get(kind, allowed.get("other", "")))
