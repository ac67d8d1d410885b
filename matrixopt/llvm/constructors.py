"""Lists a module's static constructors and destructors where ELF linkers look for them.

llvmlite's code generator can only put them in `.ctors` and `.dtors`. GNU ld converts those, but lld does
not, and the program then starts without running them.
"""

import re

from matrixopt.syntax import NAME

_LIST = re.compile(r"^@llvm\.global_(ctors|dtors) = appending global \[\d+ x \{ i32, ptr, ptr \}\].*", re.M)
_ENTRY = re.compile(rf"\{{ i32 (\d+), ptr (@{NAME}), ptr (?:null|@({NAME})) \}}")
_SECTIONS = {"ctors": ".init_array", "dtors": ".fini_array"}
_DEFAULT_PRIORITY = "65535"


def use_init_arrays(text: str) -> str:
    """From canonical text to valid text: the same object if there is nothing to list."""
    if "@llvm.global_" not in text:
        return text
    comdats = set(re.findall(r"^\$(.*) = comdat ", text, re.MULTILINE))

    def as_pointers(found: re.Match[str]) -> str:
        lines = []
        for number, (priority, function, owner) in enumerate(_ENTRY.findall(found[0])):
            section = _SECTIONS[found[1]] + ("" if priority == _DEFAULT_PRIORITY else f".{priority}")
            group = f", comdat(${owner})" if owner in comdats else ""  # dropped with its variable
            lines.append(
                f'@matrixopt.{found[1]}.{number} = private global ptr {function}, section "{section}"{group}'
            )
        return "\n".join(lines)

    return _LIST.sub(as_pointers, text)
