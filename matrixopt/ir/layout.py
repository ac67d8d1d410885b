"""Sizes, alignments and offsets, by a module's data layout."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from matrixopt.ir.types import PTR, Type, integer, parse_type
from matrixopt.syntax import split

_DEFAULTS = "p:64:64-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128"


class Extent(NamedTuple):
    """In bytes. The size is the distance from one element of an array to the next."""

    size: int
    alignment: int


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


class DataLayout:
    def __init__(self, text: str, named_types: Callable[[], Mapping[str, str]] = dict) -> None:
        """`named_types` gives the module's structs, and is called only if one is met."""
        self._named_types = named_types
        self._alignments: dict[str, dict[int, int]] = {"i": {}, "f": {}, "v": {}}
        self._pointers: dict[int, Extent] = {}
        self._index_bits: dict[int, int] = {}
        self._least_struct_alignment = 1
        self._extents: dict[str, Extent | None] = {}
        self._sizes: dict[Type, int] = {}
        self.stack_pointer = PTR
        for spec in f"{_DEFAULTS}-{text}".split("-"):
            if match := re.match(r"([ifv])(\d+):(\d+)", spec):
                self._alignments[match[1]][int(match[2])] = int(match[3]) // 8
            elif match := re.match(r"p[a-z]*(\d*):(\d+):(\d+)(?::\d+:(\d+))?", spec):
                space = int(match[1] or 0)
                self._pointers[space] = Extent(int(match[2]) // 8, int(match[3]) // 8)
                self._index_bits[space] = int(match[4] or match[2])
            elif match := re.match(r"a0?:(\d+)", spec):
                self._least_struct_alignment = max(1, int(match[1]) // 8)
            elif re.fullmatch(r"A[1-9]\d*", spec):
                self.stack_pointer = parse_type(f"ptr addrspace({spec[1:]})")

    def index_type(self, pointer: Type = PTR) -> Type:
        return integer(self._index_bits.get(_address_space(pointer), self._index_bits[0]))

    def alignment(self, scalar: Type) -> int:
        if scalar.is_float:
            return self._alignments["f"].get(scalar.bits, 16)
        known = self._alignments["i"]
        return known[min((bits for bits in known if bits >= scalar.bits), default=max(known))]

    def size(self, scalar: Type) -> int:
        """Bytes from one array element to the next."""
        if scalar not in self._sizes:
            self._sizes[scalar] = round_up(-(-scalar.bits // 8), self.alignment(scalar))
        return self._sizes[scalar]

    def extent(self, type: str) -> Extent | None:
        """Of any type, unless its size is not fixed."""
        if type not in self._extents:
            self._extents[type] = self._measure(type)
        return self._extents[type]

    def members(self, type: str) -> list[tuple[str, int]] | None:
        """The type and the offset of each member of a struct; None for any other type."""
        body = self._named_types().get(type, type) if type.startswith("%") else type
        if not body.startswith(("{", "<{")):
            return None
        members, end = [], 0
        for member in split(body.removeprefix("<").removesuffix(">")[1:-1].strip()):
            if (extent := self.extent(member)) is None:
                return None
            offset = end if body.startswith("<") else round_up(end, extent.alignment)
            members.append((member, offset))
            end = offset + extent.size
        return members

    def _measure(self, type: str) -> Extent | None:
        if (members := self.members(type)) is not None:
            return self._measure_struct(type, members)
        if array := re.fullmatch(r"\[(\d+) x (.*)\]", type):
            element = self.extent(array[2])
            return element and Extent(int(array[1]) * element.size, element.alignment)
        parsed = parse_type(type)
        if parsed.is_numeric_vector:
            size = -(-parsed.bits // 8)
            alignment = self._alignments["v"].get(parsed.bits, 1 << (size - 1).bit_length())
            return Extent(round_up(size, alignment), alignment)
        if parsed.is_pointer and not parsed.lanes:
            return self._pointers.get(_address_space(parsed), self._pointers[0])
        return Extent(self.size(parsed), self.alignment(parsed)) if parsed.bits else None

    def _measure_struct(self, type: str, members: list[tuple[str, int]]) -> Extent:
        extents = [extent for member, _ in members if (extent := self.extent(member))]
        end = members[-1][1] + extents[-1].size if members else 0
        if self._named_types().get(type, type).startswith("<"):
            return Extent(end, 1)
        alignment = max([self._least_struct_alignment, *(extent.alignment for extent in extents)])
        return Extent(round_up(end, alignment), alignment)


def _address_space(pointer: Type) -> int:
    return int(re.sub(r"\D", "", pointer.text) or 0)
