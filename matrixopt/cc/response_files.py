"""Reading and writing `@file` arguments, with the quoting of GNU tools."""

import os
import re

_WORD = r"""(?s)(?:[^\s"'\\]+|\\.|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')+"""
_QUOTING = r"""(?s)\\(.)|"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'"""


def expand(words: list[str]) -> list[str]:
    """Each `@file` becomes its words. One that is missing, a pipe or inside another stays as it is."""
    expanded: list[str] = []
    for word in words:
        if word.startswith("@") and os.path.isfile(word[1:]) and os.access(word[1:], os.R_OK):
            with open(word[1:], "rb") as file:
                found = re.findall(_WORD, os.fsdecode(file.read()))
            expanded += (re.sub(_QUOTING, _unquoted, each) for each in found)
        else:
            expanded.append(word)
    return expanded


def contents(words: list[str]) -> bytes:
    return os.fsencode("".join(f"{quoted(word)}\n" for word in words))


def quoted(word: str) -> str:
    return '"' + re.sub(r'["\\$]', r"\\\g<0>", word) + '"'


def _unquoted(part: re.Match[str]) -> str:
    return part[1] or re.sub(r"(?s)\\(.)", r"\1", part[2] or part[3] or "")
