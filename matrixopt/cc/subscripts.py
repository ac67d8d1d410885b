"""Subscripts of large matrices as plain array accesses, in the text that clang's front end gives.

    %m = load <2500 x double>, ptr %p                    %e = getelementptr double, ptr %p, i64 %i
    %n = insertelement %m, double %x, i64 %i      →      store double %x, ptr %e
    store <2500 x double> %n, ptr %p

LLVM then optimises their loops as it would those on arrays. Left to itself, it keeps such a matrix in one
value and copies it whole. Small matrices stay as they are, since they may live in registers.
"""

import re
from itertools import count

from matrixopt.syntax import NAME

_LARGEST_WHOLE = 8 * 8  # elements
_ELEMENT_BYTES = {"float": 4, "double": 8}
_LOOK_BACK = 2000  # characters, from a subscript to clang's promise that it is in range
_SUBSCRIPT = re.compile(
    rf"(?m)^  (?P<matrix>%{NAME}) = load (?P<type><(?P<lanes>\d{{2,}}) x (?P<element>float|double)>), "
    r"(?P<pointer>ptr (?!addrspace).*?), align (?P<align>\d+)(?P<metadata>.*)\n"
    rf"  (?P<result>%{NAME}) = (?:extractelement (?P=type) (?P=matrix)"
    r"|insertelement (?P=type) (?P=matrix), (?P<value>\w+ [^,]+)), (?P<index>i64 [^,\n]+).*"
    r"(?(value)\n  store (?P=type) (?P=result), (?P=pointer), align \d+(?P<stored>.*))"
)


def narrow_large_subscripts(text: str) -> str:
    numbers = count()

    def narrowed(found: re.Match[str]) -> str:
        lanes, element, index = int(found["lanes"]), found["element"], found["index"]
        if lanes <= _LARGEST_WHOLE or not _is_in_range(found, index, lanes):
            return found[0]
        address = f"%matrix.element.{next(numbers)}"
        align = min(int(found["align"]), _ELEMENT_BYTES[element])
        kept = found[0].split("\n")[:-1]  # the load and any insertion, which may have other users
        if found["value"]:
            access = f"store {found['value']}, ptr {address}, align {align}{found['stored']}"
        else:
            access = f"{found['result']} = load {element}, ptr {address}, align {align}{found['metadata']}"
        element_pointer = f"getelementptr inbounds {element}, {found['pointer']}, {index}"
        return "\n".join([*kept, f"  {address} = {element_pointer}", f"  {access}"])

    return _SUBSCRIPT.sub(narrowed, text)


def _is_in_range(found: re.Match[str], index: str, lanes: int) -> bool:
    """A subscript that is out of range gives poison, where an access to an array would be undefined."""
    if (literal := index.removeprefix("i64 ")).isdigit():
        return int(literal) < lanes
    earlier = found.string[max(0, found.start() - _LOOK_BACK) : found.start()].rpartition("\n\n")[2]
    promise = rf"(%{NAME}) = icmp ult {re.escape(index)}, {lanes}\b.*\n  call void @llvm\.assume\(i1 \1\)"
    return re.search(promise, earlier) is not None
