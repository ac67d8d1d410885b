"""A module as canonical text, cut into function definitions and everything between them."""

import re
from functools import cached_property
from typing import NamedTuple

from matrixopt import syntax
from matrixopt.ir.layout import DataLayout
from matrixopt.ir.types import PTR
from matrixopt.ir.values import Constant
from matrixopt.syntax import NAME, escape, unescape

_ATTRIBUTE = re.compile(r'("[^"]*")(?:="([^"]*)")?|(\w+)(\([^)]*\)|=\d+)?')


class SourceLocation(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Definition:
    """One function's text: the `define` line and the lines of its body."""

    def __init__(self, module: "Module", header: str, body: str) -> None:
        self.module = module
        self.header = header
        self.body = self.body_as_read = body

    @cached_property
    def _signature(self) -> re.Match[str]:
        word = next(word for word in syntax.split(self.header[:-2], " ") if word.startswith("@"))
        match = re.fullmatch(rf"@({NAME})\((.*)\)", word)
        assert match is not None
        return match

    @property
    def name(self) -> str:
        return self._signature[1]

    @property
    def parameters(self) -> list[str]:
        return [text for text in syntax.split(self._signature[2]) if text != "..."]

    def _split_header(self) -> list[str]:
        """The text up to the attribute group, the group, and the rest."""
        start = self.header.index(self._signature[0]) + len(self._signature[0])
        match = re.compile(r"((?: \w*unnamed_addr)?(?: addrspace\(\d+\))?)(?: (#\d+))?").match(
            self.header, start
        )
        assert match is not None
        return [self.header[: match.end(1)], match[2] or "", self.header[match.end() :]]

    @property
    def attributes(self) -> dict[str, str]:
        """Keyed as they are spelled, so string attributes have their quotes."""
        return self.module.attributes(self._split_header()[1])

    def update_attributes(self, changes: dict[str, str | None]) -> None:
        """Set attributes, or with `None` remove them, for this function alone."""
        escaped = {key: value and escape(value) for key, value in changes.items()}
        merged = {key: value for key, value in (self.attributes | escaped).items() if value is not None}
        before, _, after = self._split_header()
        self.header = f"{before}{' ' + self.module.add_attributes(merged) if merged else ''}{after}"

    def __str__(self) -> str:
        return f"{self.header}\n{self.body}}}\n"


class Module:
    def __init__(self, text: str) -> None:
        self.definitions: list[Definition] = []
        self._between: list[str] = []  # before each definition, and after the last
        self._added: dict[str, str] = {}  # new top-level text, and the name that it defines
        self._attributes: dict[str, dict[str, str]] = {"": {}}
        self._fields: dict[str | None, dict[str, str]] = {}
        self.new_labels: dict[tuple[str, str], str] = {}
        self.takes_block_addresses = "blockaddress(" in text
        text, position = "\n" + text, 1
        while (start := text.find("\ndefine ", position - 1) + 1) > 0:
            body, end = text.index("\n", start) + 1, text.index("\n}\n", start) + 1
            self._between.append(text[position:start])
            self.definitions.append(Definition(self, text[start : body - 1], text[body:end]))
            position = end + 2
        self._between.append(text[position:])
        self._top_level = "\n" + "".join(self._between)
        self.triple = self._directive("triple")
        self.layout = DataLayout(self._directive("datalayout"), lambda: self.named_types)

    def _directive(self, name: str) -> str:
        match = re.search(rf'\ntarget {name} = "(.*)"', self._top_level)
        return match[1] if match else ""

    def _table(self, pattern: str) -> dict[str, str]:
        return dict(re.findall(rf"\n{pattern}", self._top_level))

    @cached_property
    def named_types(self) -> dict[str, str]:
        return self._table(rf"(%{NAME}) = type (.*)")

    @cached_property
    def variables(self) -> dict[str, str]:
        """For each global variable, `global` or `constant`. Aliases are left out."""
        return self._table(rf"(@{NAME}) = (?:\w+(?:\(\w+\))? )*?(global|constant) ")

    @cached_property
    def _metadata(self) -> dict[str, str]:
        return self._table(r"(!\d+) = (.*)")

    @cached_property
    def _groups(self) -> dict[str, str]:
        return self._table(r"attributes (#\d+) = \{ (.*) \}")

    @cached_property
    def functions(self) -> dict[str, str]:
        """The attribute group of each function, declared or defined."""
        declared = self._table(rf"declare [^@\n]*(@{NAME})\(.*?(#\d+)?(?=\n)")
        return declared | {f"@{each.name}": each._split_header()[1] for each in self.definitions}

    def defines(self, name: str) -> bool:
        return name in self.definitions_by_name

    @cached_property
    def definitions_by_name(self) -> dict[str, Definition]:
        return {f"@{each.name}": each for each in self.definitions}

    def variable_size(self, name: str) -> int:
        """The bytes that a global variable surely has; 0 for any other name."""
        described = self._variable_types.get(name)
        extent = described and self.layout.extent(syntax.split(syntax.split(described)[0], " ")[0])
        return extent.size if extent else 0

    @cached_property
    def _variable_types(self) -> dict[str, str]:
        """The text from each variable's type on. One that may be absent at run time is left out."""
        return self._table(rf"(@{NAME}) = (?!extern_weak)(?:\w+(?:\(\w+\))? )*?(?:global|constant) (.*)")

    @cached_property
    def initializers(self) -> dict[str, str]:
        """The text from the type on, of each constant variable whose value is final."""
        replaceable = r"(?:external|extern_weak|weak|linkonce|externally_initialized) "
        return self._table(rf"(@{NAME}) = (?:(?!{replaceable})\w+(?:\(\w+\))? )*?constant (.*)")

    def hides_library(self, name: str) -> bool:
        """The name is a variable's or a local function's, so it cannot reach the C library."""
        return name in self.variables or name in self._local_functions

    @cached_property
    def _local_functions(self) -> set[str]:
        linkages = ("define internal ", "define private ")
        return {f"@{each.name}" for each in self.definitions if each.header.startswith(linkages)}

    def attributes(self, group: str) -> dict[str, str]:
        if group not in self._attributes:
            found = _ATTRIBUTE.findall(self._groups[group])
            self._attributes[group] = {key or word: value or rest for key, value, word, rest in found}
        return self._attributes[group]

    @cached_property
    def variable_debug_info(self) -> dict[str, str]:
        """The `!dbg` node of each global variable that has one."""
        return self._table(rf"(@{NAME}) = .*, !dbg (!\d+)")

    def metadata_kind(self, node: str) -> str:
        """Such as `DISubprogram`."""
        return self._metadata.get(node, "").partition("(")[0].rpartition("!")[2]

    def metadata_fields(self, node: str | None) -> dict[str, str]:
        """Those of a node of debug info, with strings unquoted. A node that is absent has none."""
        if node not in self._fields:
            listed = self._metadata.get(node or "", "").partition("(")[2][:-1]
            pairs = (each.partition(": ") for each in syntax.split(listed))
            self._fields[node] = {
                key: unescape(value[1:-1]) if value.startswith('"') else value for key, _, value in pairs
            }
        return self._fields[node]

    def metadata_items(self, node: str | None) -> list[str]:
        """What a tuple, `!{...}`, lists."""
        return syntax.split(self._metadata.get(node or "", "").partition("{")[2][:-1])

    def source_location(self, node: str | None) -> SourceLocation | None:
        """The place that a `DILocation` names, which may be in a function that was inlined."""
        location = self.metadata_fields(node)
        file = self.metadata_fields(self.metadata_fields(location.get("scope")).get("file"))
        if "filename" not in file:
            return None
        return SourceLocation(file["filename"], int(location.get("line", 0)), int(location.get("column", 0)))

    def add_attributes(self, attributes: dict[str, str]) -> str:
        spelled = " ".join(
            f'{key}="{value}"' if key.startswith('"') else key + value for key, value in attributes.items()
        )
        group = self._add(f"#{len(self._groups) + len(self._added)}", f"attributes \0 = {{ {spelled} }}")
        self._attributes[group] = attributes
        return group

    def add_loop_metadata(self, *properties: tuple[str, int | None]) -> str:
        """Each property is a name after `llvm.loop.`, and its value if it takes one."""
        node = f"!{len(self._metadata) + len(self._added)}"
        values = ((name, "" if value is None else f", i32 {value}") for name, value in properties)
        hints = "".join(f', !{{!"llvm.loop.{name}"{value}}}' for name, value in values)
        return self._add(node, f"{node} = distinct !{{{node}{hints}}}")

    def loop_properties(self, node: str | None) -> list[str]:
        """The text of each node that a loop's metadata lists."""
        return [self._metadata.get(each, "") for each in self.metadata_items(node)]

    def add_constant(self, initializer: str, align: int) -> Constant:
        number = len(self._added)
        while f"@matrix.constant.{number}" in self.variables:
            number += 1 << 20
        text = f"\0 = private unnamed_addr constant {initializer}, align {align}"
        return Constant(PTR, self._add(f"@matrix.constant.{number}", text))

    def declare(self, name: str, prototype: str) -> None:
        if name not in self.functions:
            self._add(name, f"declare {prototype}")

    def define(self, name: str, definition: str) -> None:
        """Add a function of ours, unless an earlier run has."""
        if name not in self.functions:
            self._add(name, definition)

    def _add(self, name: str, text: str) -> str:
        """Add `text`, whose hole is for `name`, unless the same text is there under another name."""
        return self._added.setdefault(text, name)

    def __str__(self) -> str:
        parts = [self._between[0]]
        for definition, following in zip(self.definitions, self._between[1:], strict=True):
            parts += (str(definition), following)
        parts += (f"\n{text}\n".replace("\0", name) for text, name in self._added.items())
        text = "".join(parts)
        if self.new_labels:
            text = re.sub(rf'"[^"]*"|blockaddress\(@({NAME}), (%{NAME})\)', self._relabel, text)
        return text

    def _relabel(self, address: re.Match[str]) -> str:
        label = self.new_labels.get((address[1], address[2]))
        return f"blockaddress(@{address[1]}, {label})" if label else address[0]
