"""LLVM's text: names, escapes, and cutting it at the top level, outside brackets and quotes."""

import re

NAME = r'(?:[-\w$.]+|"[^"]*")'

_TOKEN = {separator: re.compile(rf'"[^"]*"|[(\[{{<]|[)\]}}>]|{separator}') for separator in (", ", " ")}


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CONSTANT_EXPRESSIONS = word_set(
    "splat getelementptr bitcast addrspacecast inttoptr ptrtoint ptrtoaddr trunc add sub xor "
    "extractelement insertelement shufflevector ptrauth dso_local_equivalent no_cfi"
)


def split(text: str, separator: str = ", ") -> list[str]:
    parts, start, depth = [], 0, 0
    for token in _TOKEN[separator].finditer(text):
        found = token[0]
        if found == separator:
            if depth == 0:
                parts.append(text[start : token.start()])
                start = token.end()
        elif found in "([{<":
            depth += 1
        elif found in ")]}>":
            depth -= 1
    return [*parts, text[start:]] if text else []


def split_operand(text: str) -> tuple[str, str]:
    """`ptr align 4 %p` gives the type `ptr` and the value `%p`."""
    words = split(text, " ")
    type_length = 2 if len(words) > 2 and words[1].startswith("addrspace(") else 1
    first = next((n for n, word in enumerate(words) if word in _CONSTANT_EXPRESSIONS), len(words) - 1)
    return " ".join(words[:type_length]), " ".join(words[first:])


def unescape(text: str) -> str:
    """The characters that a quoted name or string stands for."""
    raw = re.sub(rb"\\([0-9A-F]{2}|\\)", _escaped_byte, text.encode())
    return raw.decode(errors="replace")


def _escaped_byte(sequence: re.Match[bytes]) -> bytes:
    return b"\\" if sequence[1] == b"\\" else bytes.fromhex(sequence[1].decode())


def escape(text: str) -> str:
    """For use between quotes. A surrogate stands for the byte that could not be decoded."""
    raw = text.encode(errors="surrogateescape")
    return "".join(chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:02X}" for c in raw)
