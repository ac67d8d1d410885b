"""The source's types, as debug info describes them."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

from matrixopt.ir.module import Module

_ALIASES = tuple(
    f"DW_TAG_{each}"
    for each in ("typedef", "template_alias", "const_type", "volatile_type", "restrict_type", "atomic_type")
)
_REFERENCES = ("DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")


class Member(NamedTuple):
    name: str  # empty for a base class or an anonymous member
    offset: int  # in bytes
    type: "SourceType"


@dataclass(frozen=True)
class SourceType:
    """A type without its typedefs and qualifiers. One that is not described has no size and no parts."""

    module: Module
    fields: dict[str, str]

    @staticmethod
    def of(module: Module, node: str | None) -> "SourceType":
        fields = module.metadata_fields(node)
        while fields.get("tag") in _ALIASES:
            fields = module.metadata_fields(fields.get("baseType"))
        return SourceType(module, fields)

    @property
    def size(self) -> int:
        """In bytes."""
        return _bytes(self.fields.get("size"))

    @property
    def is_reference(self) -> bool:
        return self.fields.get("tag") in _REFERENCES

    @property
    def is_pointer(self) -> bool:
        """References count too."""
        return self.is_reference or self.fields.get("tag") == "DW_TAG_pointer_type"

    @property
    def is_record(self) -> bool:
        return self.fields.get("tag") in _RECORDS

    @property
    def is_array(self) -> bool:
        return self.fields.get("tag") == "DW_TAG_array_type"

    @property
    def base(self) -> "SourceType":
        """What a pointer points to, or what an array holds."""
        return SourceType.of(self.module, self.fields.get("baseType"))

    @property
    def is_matrix(self) -> bool:
        """Debug info describes a matrix as an array of numbers."""
        return self.is_array and "encoding" in self.base.fields

    @property
    def holds_one_matrix(self) -> bool:
        """It is a matrix, or a struct with no other data."""
        match self.members:
            case [only]:
                return only.type.is_matrix or (not only.name and only.type.holds_one_matrix)
        return self.is_matrix

    @property
    def is_wrapper(self) -> bool:
        """A class that stands for its one matrix: it has methods or template parameters."""
        return self.holds_one_matrix and ("templateParams" in self.fields or len(self._elements) > 1)

    @cached_property
    def members(self) -> list[Member]:
        """The data members and the base classes that have any."""
        members = []
        for fields in self._elements if self.is_record else []:
            is_static = "DIFlagStaticMember" in fields.get("flags", "")
            if fields.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance") and not is_static:
                type = SourceType.of(self.module, fields.get("baseType"))
                if "name" in fields or type.members:
                    members.append(Member(fields.get("name", ""), _bytes(fields.get("offset")), type))
        return members

    @property
    def strides(self) -> list[int]:
        """The bytes that each subscript of an array steps by, outermost first. 0 if that is not fixed."""
        counts = [fields.get("count", "") for fields in self._elements]
        sizes = [int(count) if count.isdigit() else 0 for count in counts]
        return [self.base.size * prod(sizes[n + 1 :]) for n in range(len(sizes))]

    @cached_property
    def _elements(self) -> list[dict[str, str]]:
        nodes = self.module.metadata_items(self.fields.get("elements"))
        return [self.module.metadata_fields(node) for node in nodes]


def _bytes(bits: str | None) -> int:
    return int(bits) // 8 if bits and bits.isdigit() else 0
