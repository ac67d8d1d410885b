"""The parts of a data layout string that addressing needs."""

import re

from matrixopt.ir.types import PTR, Type, integer, parse_type

_DEFAULTS = "p:64:64-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128"


class DataLayout:
    def __init__(self, text: str) -> None:
        self._alignments: dict[str, dict[int, int]] = {"i": {}, "f": {}}
        self._index_bits: dict[int, int] = {}
        self.stack_pointer = PTR
        for spec in f"{_DEFAULTS}-{text}".split("-"):
            if match := re.match(r"([if])(\d+):(\d+)", spec):
                self._alignments[match[1]][int(match[2])] = int(match[3]) // 8
            elif match := re.match(r"p[a-z]*(\d*):(\d+)(?::\d+:\d+:(\d+))?", spec):
                self._index_bits[int(match[1] or 0)] = int(match[3] or match[2])
            elif re.fullmatch(r"A[1-9]\d*", spec):
                self.stack_pointer = parse_type(f"ptr addrspace({spec[1:]})")

    def index_type(self, pointer: Type = PTR) -> Type:
        space = int(re.sub(r"\D", "", pointer.text) or 0)
        return integer(self._index_bits.get(space, self._index_bits[0]))

    def alignment(self, scalar: Type) -> int:
        if scalar.is_float:
            return self._alignments["f"].get(scalar.bits, 16)
        known = self._alignments["i"]
        return known[min((bits for bits in known if bits >= scalar.bits), default=max(known))]

    def size(self, scalar: Type) -> int:
        """Bytes from one array element to the next."""
        alignment = self.alignment(scalar)
        return -(-scalar.bits // (8 * alignment)) * alignment
