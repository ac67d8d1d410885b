"""Where the user wrote an instruction that may have been inlined through several functions.

    Mat operator*(const Mat &o) const { return {m * o.m}; }    // the instruction's own location
    void predict() { P = F * P * F.transpose() + Q; }          // the one that users want
    void step() { kf.predict(); }                              // the outermost

It is the innermost place that is not in a helper. A helper is an operator, or a function that does at most
one matrix operation, on the matrices that it is given.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from matrixopt.analysis.aliasing import Aliasing
from matrixopt.ir import ops
from matrixopt.ir.module import Definition, SourceLocation
from matrixopt.ir.reader import read_function
from matrixopt.ir.values import Argument, Constant, Instruction, Value
from matrixopt.source.types import SourceType

_OPERATOR = re.compile(r"operator(?!\w|\(\))")  # a call operator may be a lambda, with any amount of work
_ARITHMETIC = ops.BINARY | {"llvm.fmuladd"}


class Call(NamedTuple):
    """The function itself, or one inlined call in it."""

    subprogram: str
    site: str | None  # the location of the call


@dataclass
class _Contents:
    """What one inlined call does. Work is counted by location, since unrolling repeats it."""

    matrix_work: set[object] = field(default_factory=set)  # with that of the calls inside it
    scalar_work: set[object] = field(default_factory=set)  # its lines
    stores_outside: bool = False  # to memory that is neither a local nor the function's result
    has_own_work: bool = False  # in its own lines, and not in a call
    has_own_branch: bool = False
    has_own_address: bool = False


class Places:
    """It reads the function as it was before any pass, so a place does not depend on their work."""

    def __init__(self, definition: Definition) -> None:
        self._module = definition.module
        self._contents: defaultdict[Call, _Contents] = defaultdict(_Contents)
        self._helpers: dict[Call, bool] = {}
        function = read_function(definition)
        aliasing = Aliasing(function)
        for instruction in function.instructions():
            if "dbg" in instruction.metadata:
                self._note(instruction, aliasing)

    def location(self, node: str | None) -> SourceLocation | None:
        """The user's place for an instruction whose `!dbg` is this node."""
        return self._module.source_location(next((each for each, _ in self._user_levels(node)), None))

    def loop_location(self, nodes: Iterable[str | None], latch: str | None) -> SourceLocation | None:
        """The first known place of these, in the function that holds the loop with this back edge."""
        calls = self.user_calls(latch)
        levels = self._user_levels(self.first_known([*nodes, latch]))
        return self.location(next((node for node, call in levels if call in calls or not calls), None))

    def first_known(self, nodes: Iterable[str | None]) -> str | None:
        """The first that has a line. LLVM gives none to a phi, or to code that it merges from two places."""
        return next((node for node in nodes if (place := self.location(node)) and place.line), None)

    def user_calls(self, node: str | None) -> list[Call]:
        """The call that holds the user's place, and those round it."""
        return [call for _, call in self._user_levels(node)]

    def helper_name(self, node: str | None) -> str | None:
        """That of the helper which the user's place calls, unless it is an operator."""
        helpers = list(takewhile(self.is_helper, (call for _, call in self._levels(node))))
        name = self._module.metadata_fields(helpers[-1].subprogram).get("name", "") if helpers else ""
        return None if name.startswith("operator") else name.partition("<")[0] or None

    def call_of(self, node: str) -> Call:
        """The call that the location is directly in."""
        location = self._module.metadata_fields(node)
        scope = location.get("scope", "")
        while self._module.metadata_kind(scope).startswith("DILexicalBlock"):
            scope = self._module.metadata_fields(scope)["scope"]
        return Call(scope, location.get("inlinedAt"))

    def is_helper(self, call: Call) -> bool:
        if call not in self._helpers:
            self._helpers[call] = call.site is not None and self._judge(call)
        return self._helpers[call]

    def _levels(self, node: str | None) -> Iterator[tuple[str, Call]]:
        """Each location with its call, from the innermost."""
        while node:
            call = self.call_of(node)
            yield node, call
            node = call.site

    def _user_levels(self, node: str | None) -> list[tuple[str, Call]]:
        return [(location, call) for location, call in self._levels(node) if not self.is_helper(call)]

    def _note(self, instruction: Instruction, aliasing: Aliasing) -> None:
        node = instruction.metadata["dbg"]
        own = self._contents[self.call_of(node)]
        own.has_own_branch |= instruction.opcode in ("br", "switch")
        own.has_own_address |= isinstance(instruction, ops.Address)
        if isinstance(instruction, ops.Store):
            base, _ = aliasing.origin(instruction.pointer)
            for _, call in self._levels(node):
                self._contents[call].stores_outside |= not (isinstance(base, ops.Alloca) or is_returned(base))
        elif _is_work(instruction):
            own.has_own_work = True
            place, is_on_matrices = self._module.source_location(node), _is_on_matrices(instruction)
            for _, call in self._levels(node):
                if is_on_matrices:
                    self._contents[call].matrix_work.add((place, self.call_of(node)))
                else:
                    self._contents[call].scalar_work.add(place and place._replace(column=0))

    def _judge(self, call: Call) -> bool:
        module, contents = self._module, self._contents[call]
        subprogram = module.metadata_fields(call.subprogram)
        if _OPERATOR.match(subprogram.get("name", "")):
            return True
        if not contents.matrix_work:
            return len(contents.scalar_work) <= 1  # it moves elements, or sums them
        if len(contents.matrix_work) > 1 or contents.has_own_branch:
            return False
        if signature := module.metadata_items(module.metadata_fields(subprogram.get("type")).get("types")):
            return _takes_only_matrices([SourceType.of(module, each) for each in signature])
        # With line tables alone, only its code and its file show whether it picks its own operands.
        caller = module.metadata_fields(self.call_of(call.site or "").subprogram)
        is_library = contents.has_own_work and subprogram.get("file") != caller.get("file")
        return not contents.has_own_address and (is_library or not contents.stores_outside)


@lru_cache(maxsize=1)
def places_in(definition: Definition) -> Places:
    """The steps that run on one function share the answer."""
    return Places(definition)


def _is_work(instruction: Instruction) -> bool:
    """Arithmetic on data. That on integer scalars, or with an integer constant, is mostly on indices."""
    if isinstance(instruction, ops.Multiply | ops.Transpose):
        return True
    if not isinstance(instruction, ops.Elementwise) or instruction.opcode not in _ARITHMETIC:
        return False
    has_constant = any(isinstance(each, Constant) for each in instruction.operands)
    return instruction.type.is_float or (instruction.type.lanes > 0 and not has_constant)


def _is_on_matrices(work: Instruction) -> bool:
    """Vector arithmetic that comes with shuffles is what LLVM has made of work on elements."""
    if not isinstance(work, ops.Elementwise):
        return True
    neighbours = (*work.operands, *work.users)
    return work.type.lanes > 0 and not any(
        isinstance(each, ops.Shuffle) and not each.is_splat for each in neighbours
    )


def is_returned(pointer: Value) -> bool:
    """It points to the function's result."""
    return isinstance(pointer, Argument) and any(word.startswith("sret") for word in pointer.attributes)


def _takes_only_matrices(signature: list[SourceType]) -> bool:
    """It has a matrix, and no parameter is a larger struct. The result's type comes first."""
    objects = [each.base if each.is_pointer else each for each in signature]
    has_larger = any(each.members and not each.holds_one_matrix for each in objects[1:])
    return any(each.holds_one_matrix for each in objects) and not has_larger
