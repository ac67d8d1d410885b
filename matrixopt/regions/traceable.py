"""The instructions that a region may hold, and the functions that it may follow a call into."""

import re
from collections.abc import Callable

from matrixopt.ir.calls import COPIES, HINTS, MASKED_ACCESSES, library_name
from matrixopt.ir.function import Function
from matrixopt.ir.module import Definition, Module
from matrixopt.ir.ops import (
    Access,
    Address,
    Alloca,
    Call,
    Elementwise,
    Extract,
    Insert,
    Multiply,
    Phi,
    Shuffle,
    Transpose,
)
from matrixopt.ir.reader import read_function
from matrixopt.ir.values import DebugRecord, Instruction

_LARGEST_MATRIX = 64 * 64  # elements
_LONGEST_CALLEE = 1000  # instructions
_UNDERSTOOD_CALLS = (*HINTS, *COPIES, *MASKED_ACCESSES, "@llvm.lifetime.", "@llvm.vector.reduce.")
_PURE = Elementwise | Address | Extract | Insert | Shuffle | Multiply | Transpose | Phi | DebugRecord
_FINAL_LINKAGE = re.compile(r"define (?:internal|private|linkonce_odr|weak_odr|dso_local|hidden|protected) ")
_KEPT_APART = frozenset({"noinline", "optnone", "strictfp", "naked", "returns_twice", "presplitcoroutine"})


class Traceable:
    def __init__(self, module: Module, prepare: Callable[[Function], None]) -> None:
        """`prepare` gives a callee the form that its caller has."""
        self._definitions = module.definitions_by_name
        self._prepare = prepare
        self._callees: dict[str, Function | None] = {}

    def __contains__(self, instruction: Instruction) -> bool:
        if any(each.type.lanes > _LARGEST_MATRIX for each in (instruction, *instruction.operands)):
            return False
        if isinstance(instruction, Access):
            return _is_ordinary(instruction)
        if isinstance(instruction, Call):
            is_understood = (
                instruction.callee.startswith(_UNDERSTOOD_CALLS) or library_name(instruction) == "sqrt"
            )
            return instruction.opcode == "call" and (
                instruction.is_pure or is_understood or bool(self.callee(instruction))
            )
        return isinstance(instruction, _PURE) or instruction.opcode in ("br", "switch")

    def callee(self, call: Call) -> Function | None:
        """A short function that only puts a matrix together, such as an `Identity()` left out of line."""
        if call.callee not in self._definitions or call.opcode != "call" or "noinline" in call.attributes:
            return None
        if call.callee not in self._callees:
            self._callees[call.callee] = None  # for a call to itself
            self._callees[call.callee] = self._try_to_read(self._definitions[call.callee])
        return self._callees[call.callee]

    def _try_to_read(self, definition: Definition) -> Function | None:
        header, body = definition.header, definition.body_as_read
        if not _FINAL_LINKAGE.match(header) or re.search(r"byval\(|inalloca|\.\.\.", header):
            return None
        # One that multiplies or solves has regions of its own, which are not worth repeating in each caller.
        does_real_work = "@llvm.matrix.multiply" in body or (" fdiv " in body and " phi " in body)
        is_long = len(re.findall(r"\n  [^ ]", body)) > _LONGEST_CALLEE
        if does_real_work or is_long or _KEPT_APART & definition.attributes.keys():
            return None
        function = read_function(Definition(definition.module, header, body))
        self._prepare(function)
        others = (each for each in function.instructions() if each not in self)
        return function if all(isinstance(each, Alloca) or each.opcode == "ret" for each in others) else None


def _is_ordinary(access: Access) -> bool:
    """The gaps of a stride may not be read, but a region takes all between two elements to be there."""
    is_packed = access.accessed_type.is_numeric_vector and access.accessed_type.is_bit_packed
    return access.is_dense and not (access.volatile or access.nontemporal or is_packed)
