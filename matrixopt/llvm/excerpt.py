"""Shortens a module before LLVM reads and prints it again, and puts the print together afterwards.

Most functions of a large module hold no matrix, and LLVM takes far longer over them than our passes do over
the rest. So a body that has not changed since LLVM printed it gives way to a stub.

LLVM numbers metadata and attribute groups, and lists types, in the order of their first use. A stub uses the
metadata that its body is the first to use, and a body that is the first to use anything else stays. The
order is then that of the whole module, and the print shows each new number.
"""

import re

from matrixopt.syntax import NAME

_TYPE = re.compile(rf"\n(%{NAME}) = type ")
_NUMBERED = r'"[^"]*"|![0-9]+|#[0-9]+'  # strings too, so that nothing inside them is taken for a number
_METADATA_USE = "  fence seq_cst, !llvm.loop {}\n"  # the one attachment that the verifier lets hold any node


def _split(text: str) -> list[str]:
    """The bodies of functions at the odd places, and all other text at the even ones."""
    parts: list[str] = []
    position = 0
    while (header := text.find("\ndefine ", position)) >= 0:
        start = text.index("\n", header + 1) + 1
        end = text.index("\n}\n", start)
        parts += text[position:start], text[start:end]
        position = end
    return [*parts, text[position:]]


class Excerpt:
    """`text` is `edited` with stubs for the bodies that it can do without. `printed` is LLVM's last print."""

    def __init__(self, edited: str, printed: str) -> None:
        self._parts = _split(edited)
        self._types = _TYPE.findall(self._parts[0])
        starts = "|".join({re.escape(name[1:4]) for name in self._types})  # to pass over values quickly
        self._reference = re.compile(f"({_NUMBERED}|%(?={starts}){NAME})" if starts else f"({_NUMBERED})")
        self._unchanged: list[int] = []
        self.left_out: dict[int, list[str]] = {}  # by place: the body, with its references at the odd places
        self._add_stubs(set(_split(printed)[1::2]))
        self.text = "".join(self._parts)

    def _add_stubs(self, old_bodies: set[str]) -> None:
        used: set[str] = set()
        for place in range(1, len(self._parts), 2):
            body = self._parts[place]
            if body not in old_bodies or "blockaddress(" in body:  # which names another function's blocks
                continue
            self._unchanged.append(place)
            pieces = self._reference.split(body)
            first_uses = [each for each in dict.fromkeys(pieces[1::2]) if each not in used]
            used.update(first_uses)
            if all(each.startswith("!") for each in first_uses):
                self.left_out[place] = pieces
                self._parts[place] = "".join(map(_METADATA_USE.format, first_uses)) + "  unreachable"

    def complete(self, printed: str) -> str | None:
        """From LLVM's print of `text` to its print of the whole, or `None` if the types have moved."""
        parts = _split(printed)
        if _TYPE.findall(parts[0]) != self._types:
            return None
        renamed: dict[str, str] = {}
        for place in self._unchanged:
            old, new = (self._reference.findall(each[place]) for each in (self._parts, parts))
            renamed.update(zip(old, new, strict=True))
        for place, pieces in self.left_out.items():
            pieces[1::2] = [renamed[each] for each in pieces[1::2]]
            parts[place] = "".join(pieces)
        return "".join(parts)
