"""The names that the source has for values and for memory: `F`, `kf.P`, `s->A`, `tracks[i].x`.

An address is a base, an offset and scaled indices. A debug record, or a global's `!dbg`, ties some variable
to the same base, and the variable's type turns the rest into members and subscripts.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from matrixopt.ir import ops
from matrixopt.ir.addresses import split_constant_address
from matrixopt.ir.constants import integer_value, signed_value
from matrixopt.ir.function import Function
from matrixopt.ir.module import SourceLocation
from matrixopt.ir.values import Constant, DebugRecord, Instruction, Value, identity
from matrixopt.source.places import Call, is_returned, places_in
from matrixopt.source.records import Binding, bindings
from matrixopt.source.types import SourceType

_RESERVED = re.compile(r"_[A-Z_]")  # a standard container's own members
_MOST_INDIRECTIONS = 4
_MOST_NEIGHBOURS = 32
_UNKNOWN = "…"


class _Offset(NamedTuple):
    """A number of bytes: a constant, plus each index times its scale."""

    constant: int = 0
    terms: tuple[tuple[Value, int], ...] = ()

    def minus(self, other: "_Offset") -> "_Offset | None":
        if not set(other.terms) <= set(self.terms):
            return None
        return _Offset(self.constant - other.constant, tuple(t for t in self.terms if t not in other.terms))


@dataclass(frozen=True)
class _Path:
    """An object, as the source would write it."""

    text: str
    type: SourceType
    call: Call | None  # whose variable it starts from; None for a global
    accessor: str = "."  # what joins it to a member

    def member(self, name: str, type: SourceType) -> "_Path":
        if not name or _RESERVED.match(name):
            return replace(self, type=type)
        return _Path(name if self.text == "this" else self.text + self.accessor + name, type, self.call)

    def __str__(self) -> str:
        return "*this" if self.text == "this" else self.text


class SourceMap:
    """The source's name and place for the values of a function. Make a new one after changing it."""

    def __init__(self, function: Function) -> None:
        self._function, self._module = function, function.module
        self._places = places_in(function.definition)

    def location(self, value: Value) -> SourceLocation | None:
        """The place of the user's expression that an instruction comes from."""
        return self._places.location(self._node_near(value))

    def name(self, value: Value, seen_from: Value | None = None) -> str | None:
        """The variable that holds the value, or the memory that an access touches. None if there is none.

        Inlined functions each have their own names. Those in force at the instruction `seen_from`, or else at
        the value itself, are preferred.
        """
        calls = self._places.user_calls(self._node_near(seen_from or value))
        if isinstance(value, ops.Store):
            return self._nearest(self._accessed(value, calls), calls) or self._stored(value, calls)
        return self._nearest(self._holders(value, calls), calls) or self._assembled(value)

    def _node_near(self, value: Value) -> str | None:
        """Its own debug location, or else that of the nearest instruction that it is computed from."""
        nearby = islice(_computed_from(value), _MOST_NEIGHBOURS)
        return self._places.first_known(map(_node, nearby)) or _node(value)

    def _nearest(self, paths: Iterable[_Path], calls: list[Call]) -> str | None:
        """A variable of the innermost call is best; then a global, its callers', and any other's."""
        order = [*calls[:1], None, *calls[1:]]

        def distance(path: _Path) -> int:
            if path.call is None or path.call in order:
                return order.index(path.call)
            return len(order) + len(self._places.user_calls(path.call.site))

        nearest = min(paths, key=distance, default=None)
        return None if nearest is None else str(nearest)

    def _stored(self, store: ops.Store, calls: list[Call]) -> str | None:
        """Memory with no name of its own takes that of the variable that is copied to it."""
        base, offset = self._split(store.pointer)
        if calls and offset == _Offset() and is_returned(base):
            return "result"
        is_copy = isinstance(base, ops.Alloca) and not isinstance(store.value, ops.Load)
        return self._nearest(self._holders(store.value, calls), calls) if is_copy else None

    def _assembled(self, value: Value) -> str | None:
        """A matrix that a helper fills element by element is named after it, as in `skew(…)`."""
        if not isinstance(value, ops.Insert | ops.Shuffle):
            return None
        helper = self._places.helper_name(_node(value))
        return helper and f"{helper}({_UNKNOWN})"

    @cached_property
    def _bindings(self) -> dict[object, list[tuple[Binding, _Offset, Call]]]:
        """By the value that they give or, if it is an address, by its base. A helper's are left out."""
        found: defaultdict[object, dict[object, tuple[Binding, _Offset, Call]]] = defaultdict(dict)
        for record in self._function.instructions():
            for binding in bindings(record) if isinstance(record, DebugRecord) else ():
                if not self._places.is_helper(call := self._places.call_of(binding.location)):
                    base, offset = self._split(binding.value)
                    start = binding.fragment.start // 8 if binding.fragment and binding.is_address else 0
                    offset = offset._replace(constant=offset.constant + binding.offset - start)
                    key = binding.variable, call, offset, binding.is_address or binding.fragment
                    found[identity(base)].setdefault(key, (binding, offset, call))
        return {base: list(each.values()) for base, each in found.items()}

    def _split(self, pointer: Value) -> tuple[Value, _Offset]:
        """An address as a base and an offset from it. Any other value is its own base."""
        constant, terms = 0, []
        while True:
            if isinstance(pointer, ops.Address) and pointer.displacement:
                constant += pointer.displacement.offset
                terms += [
                    (pointer.operands[n + 1], scale) for n, scale in pointer.displacement.scales.items()
                ]
                pointer = pointer.operands[0]
                continue
            parts = isinstance(pointer, Constant) and split_constant_address(self._module.layout, pointer)
            if not parts or parts[1] is None:
                return pointer, _Offset(constant, tuple(map(_unscaled, terms)))
            pointer, constant = parts[0], constant + parts[1]

    def _variable(self, node: str | None, call: Call | None) -> Iterator[_Path]:
        """Nothing for one that the compiler made up."""
        fields = self._module.metadata_fields(node)
        name = fields.get("name", "")
        if name == "this" or (name and "DIFlagArtificial" not in fields.get("flags", "")):
            yield _Path(name, SourceType.of(self._module, fields.get("type")), call)

    def _held(self, binding: Binding, call: Call, size: int, calls: list[Call]) -> Iterator[_Path]:
        """The variable, or the part of it, that a binding gives the value of."""
        start = _Offset(binding.fragment.start // 8 if binding.fragment else 0)
        for variable in self._variable(binding.variable, call):
            yield self._descend(variable, start, size, calls)

    def _holders(self, value: Value, calls: list[Call], depth: int = 0) -> Iterator[_Path]:
        """The memory that the value was loaded from, and the variables that are equal to it."""
        if isinstance(value, ops.Load) and depth < _MOST_INDIRECTIONS:
            yield from self._accessed(value, calls, depth + 1)
        for binding, offset, call in self._bindings.get(identity(value), ()):
            if not binding.is_address and offset == _Offset() and not value.type.is_pointer:
                yield from self._held(binding, call, value.type.bits // 8, calls)

    def _accessed(self, access: ops.Access, calls: list[Call], depth: int = 0) -> Iterator[_Path]:
        """The names for the memory of an access. Those that need no subscript of a pointer come first."""
        extent = self._module.layout.extent(str(access.accessed_type))
        size = access.accessed_type.bits // 8 or (extent.size if extent else 0)
        base, offset = self._split(access.pointer)
        found = []
        for path, start, is_pointer in self._roots(base, calls, depth):
            if (rest := offset.minus(start)) is None:
                continue
            whole = path.type.base if is_pointer else path.type
            is_inside = 0 <= rest.constant < whole.size and all(scale < whole.size for _, scale in rest.terms)
            if is_pointer and is_inside:
                accessor = "." if path.type.is_reference else "->"
                path = _Path(path.text, whole, path.call, accessor)
            elif is_pointer and whole.size and not path.type.is_reference and rest.constant >= 0:
                path, rest = self._subscript(replace(path, type=whole), whole.size, rest, calls)
            elif not is_inside and (rest != _Offset() or is_pointer):
                continue
            found.append((not is_inside, len(rest.terms), self._descend(path, rest, size, calls)))
        return (path for *_, path in sorted(found, key=lambda each: each[:2]))

    def _roots(self, base: Value, calls: list[Call], depth: int) -> Iterator[tuple[_Path, _Offset, bool]]:
        """Objects at an offset from the base, or, if the flag is set, pointers to there."""
        for binding, offset, call in self._bindings.get(identity(base), ()):
            if binding.is_address:
                yield from ((each, offset, False) for each in self._variable(binding.variable, call))
            else:
                held = self._held(binding, call, 0, calls)
                yield from ((each, offset, True) for each in held if each.type.is_pointer)
        if isinstance(base, Constant):
            node = self._module.metadata_fields(self._module.variable_debug_info.get(base.text)).get("var")
            yield from ((each, _Offset(), False) for each in self._variable(node, None))
        elif isinstance(base, ops.Load):
            pointers = self._holders(base, calls, depth)
            yield from ((each, _Offset(), True) for each in pointers if each.type.is_pointer)

    def _descend(self, path: _Path, offset: _Offset, size: int, calls: list[Call]) -> _Path:
        """The smallest part of the object that holds `size` bytes at this offset. A matrix has no parts."""
        while not (path.type.is_matrix or path.type.is_wrapper):
            if path.type.is_array and all(strides := path.type.strides) and path.type.base.size >= size:
                path = replace(path, type=path.type.base)
                for stride in strides:
                    path, offset = self._subscript(path, stride, offset, calls)
                continue
            for name, start, type in path.type.members:
                is_open = type.is_array and not type.size  # a flexible array member
                ends_inside = is_open or offset.constant + max(size, 1) <= start + type.size
                if start <= offset.constant and ends_inside:
                    path, offset = path.member(name, type), offset._replace(constant=offset.constant - start)
                    break
            else:
                break
        return path

    def _subscript(
        self, path: _Path, stride: int, offset: _Offset, calls: list[Call]
    ) -> tuple[_Path, _Offset]:
        """The element that the offset falls in, and the offset within it."""
        count, constant = divmod(offset.constant, stride)
        terms = [(index, scale) for index, scale in offset.terms if scale >= stride]
        names = [self._index(index, calls) if scale == stride else None for index, scale in terms]
        indices = [*filter(None, names), *([str(count)] if count or not terms else [])]
        text = "+".join(indices) if all(names) else _UNKNOWN
        rest = _Offset(constant, tuple(term for term in offset.terms if term[1] < stride))
        return _Path(f"{path.text}[{text}]", path.type, path.call), rest

    def _index(self, index: Value, calls: list[Call]) -> str | None:
        """A loop's counter is also bound to its next value, so a sum is spelled before it is looked up."""
        match index:
            case ops.Elementwise("add", [left, right]) if (added := signed_value(right)) is not None:
                if name := self._integer(left, calls):
                    return f"{name}{added:+}"
            case ops.Elementwise("sext" | "zext", [narrow]):
                return self._index(narrow, calls) or self._integer(index, calls)
        return self._integer(index, calls)

    def _integer(self, value: Value, calls: list[Call]) -> str | None:
        paths = self._holders(value, calls, _MOST_INDIRECTIONS - 1)
        return self._nearest((path for path in paths if "encoding" in path.type.fields), calls)


def _node(value: Value) -> str | None:
    return value.metadata.get("dbg") if isinstance(value, Instruction) else None


def _computed_from(value: Value) -> Iterator[Value]:
    """The value and then the vectors that it depends on, breadth first. On a cycle it never ends."""
    pending = deque([value])
    while pending:
        yield (value := pending.popleft())
        if isinstance(value, Instruction):
            pending += (each for each in value.operands if each.type.lanes)


def _unscaled(term: tuple[Value, int]) -> tuple[Value, int]:
    """The index without the constant that it was multiplied by, which joins the scale."""
    index, scale = term
    match index:
        case ops.Elementwise("mul" | "shl" as opcode, [left, right]) if factor := integer_value(right):
            return left, scale * (factor if opcode == "mul" else 1 << min(factor, left.type.bits))
    return term
