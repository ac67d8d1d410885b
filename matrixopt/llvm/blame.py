"""Finds the function, the instruction and the line that the verifier objects to. It names at most one."""

import re
from collections.abc import Iterator

from matrixopt.errors import MatrixOptError
from matrixopt.llvm.module import parse
from matrixopt.syntax import NAME

_MATRIX_CALL = re.compile(r"\bcall [^\"@]*@llvm\.matrix\.[\w.]+\(.*\)")
_LONGEST_QUOTE = 400
_MOST_LINES = 12


def refuse_scalable_matrices(printed: str, source: str, name: str) -> None:
    """The verifier would abort on them."""
    if "<vscale x" in printed:
        for function, line in _instructions(printed):
            if "<vscale x" in line and _MATRIX_CALL.search(line):
                raise _error("a matrix cannot be a scalable vector", function, line, source, name)


def blame(complaint: str, printed: str, source: str, name: str) -> MatrixOptError:
    """The verifier's first complaint, at the instruction that it quotes or else at the bad matrix call."""
    message, *rest = complaint.strip().splitlines()
    quoted = []
    for line in rest:
        if not line.startswith("  "):
            break
        quoted.append(line)
    verdicts: dict[str, str] = {}
    for function, line in _instructions(printed):
        if line in quoted[-1:] or (not quoted and _verdict_on_matrix_call(line, verdicts) == message):
            return _error(message, function, line, source, name)
    details = (line[:_LONGEST_QUOTE] for line in [message, *rest][:_MOST_LINES])
    return MatrixOptError(f"'{name}' is not valid IR: " + "\n".join(details))


def _instructions(printed: str) -> Iterator[tuple[str, str]]:
    function = ""
    for line in printed.split("\n"):
        if header := re.match(rf"define [^@]*(@{NAME})\(", line):
            function = header[1]
        elif line.startswith("  "):
            yield function, line


def _verdict_on_matrix_call(line: str, verdicts: dict[str, str]) -> str:
    """The verifier's first line about this call alone."""
    if not (found := _MATRIX_CALL.search(line)):
        return ""
    call = re.sub(rf"(?:%|@(?!llvm\.matrix)){NAME}", "poison", found[0])
    if call not in verdicts:
        try:
            parse(f"define void @alone() {{\n{call}\nret void\n}}").verify()
            verdicts[call] = ""
        except RuntimeError as error:
            verdicts[call] = str(error).partition("\n")[0]
    return verdicts[call]


def _error(message: str, function: str, line: str, source: str, name: str) -> MatrixOptError:
    place = _place(function, line.strip(), source, name)
    return MatrixOptError(f"{place}in function {function}: {message}\n{line[:_LONGEST_QUOTE]}")


def _place(function: str, instruction: str, source: str, name: str) -> str:
    """Where the source spells the instruction's name, or all of it, as LLVM prints it."""
    result = re.match(rf"(%{NAME}) = ", instruction)
    start = rf"{re.escape(result[1])}\s*=" if result else re.escape(instruction.partition(", !")[0])
    body = re.search(rf"^define [^@]*{re.escape(function)}\(.*?^}}", source, re.MULTILINE | re.DOTALL)
    found = body and re.compile(rf"^([ \t]*){start}", re.MULTILINE).search(source, *body.span())
    if not found:
        return ""
    number = source.count("\n", 0, found.start()) + 1
    return f"{name}:{number}:{len(found[1]) + 1}: "
