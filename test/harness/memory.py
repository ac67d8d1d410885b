"""The reference's memory, and the same memory laid out in pages for the real run.

A page is only as accessible as the reference needed it to be. Buffers lie against unreadable pages,
inputs are read-only, and what a branch not taken would have read cannot be read.
"""

import mmap
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .elements import Element
from .semantics import require

PAGE = mmap.PAGESIZE
FILLER = 0xA5


@dataclass(eq=False)
class Buffer:
    element: Element
    data: np.ndarray
    at_end: bool = True  # which of its ends meets an unreadable page
    skew: int = 0  # bytes between that end and the page, to misalign the elements
    exclusive: bool = False  # reached through one noalias argument, or local to the program
    is_constant: bool = False  # a global's

    @property
    def size(self):
        return self.element.size(len(self.data))

    @property
    def start(self):
        """Where it begins in its first page."""
        return (-self.size - self.skew) % PAGE if self.at_end else self.skew


class Address(NamedTuple):
    buffer: Buffer
    offset: int  # in elements


class Memory:
    def __init__(self, buffers, changes=None):
        """`changes` gives some of the buffers other data to start with."""
        self.initial = {buffer: buffer.data for buffer in buffers} | (changes or {})
        self.contents = {buffer: data.copy() for buffer, data in self.initial.items()}
        self.inputs = set()  # the buffers that have been read
        self.access = {buffer: np.zeros(len(buffer.data), np.uint8) for buffer in buffers}

    def begin_lifetime(self, address):
        self.contents[address.buffer] = address.buffer.data.copy()
        self.access[address.buffer] = np.zeros(len(address.buffer.data), np.uint8)

    def end_lifetime(self, address):
        del self.contents[address.buffer]

    def read(self, address, offsets):
        self.inputs.add(address.buffer)
        return self._touch(address, offsets, mmap.PROT_READ)[address.offset + offsets]

    def write(self, address, offsets, data):
        self._touch(address, offsets, mmap.PROT_READ | mmap.PROT_WRITE)[address.offset + offsets] = data

    def _touch(self, address, offsets, access):
        require(address.buffer in self.contents, "access outside a lifetime")
        places = address.offset + offsets
        require(places.min() >= 0 and places.max() < len(address.buffer.data), "access outside a buffer")
        self.access[address.buffer][places] |= access
        return self.contents[address.buffer]


class Image(NamedTuple):
    """All that a process needs in order to call a kernel."""

    contents: bytes
    protections: bytes  # one for each page
    arguments: list[tuple[bool, int]]  # (whether it is an offset into the contents, number)


class Layout:
    """Buffers in consecutive runs of pages, with an unused page around each."""

    def __init__(self, buffers):
        self.starts = {}
        self.size = PAGE
        for buffer in buffers:
            self.starts[buffer] = self.size + buffer.start
            self.size += -(-(buffer.start + buffer.size) // PAGE) * PAGE + PAGE

    def image(self, arguments, final):
        contents = bytearray([FILLER]) * self.size
        protections = np.zeros(self.size // PAGE, np.uint8)
        for buffer, start in self.starts.items():
            contents[start : start + buffer.size] = buffer.element.encode(final.initial[buffer])
            touched = np.flatnonzero(final.access[buffer])
            for bit in (0, buffer.element.bits - 1):
                pages = (start + (touched * buffer.element.bits + bit) // 8) // PAGE
                np.bitwise_or.at(protections, pages, final.access[buffer][touched])
        return Image(bytes(contents), protections.tobytes(), list(map(self._argument, arguments)))

    def _argument(self, value):
        if isinstance(value, Address):
            return True, self.starts[value.buffer] + value.buffer.element.size(value.offset)
        return False, int(value[0])

    def differences(self, contents, final, signed_zeros):
        """Describe each way in which the pages after a run differ from the reference's memory."""
        outside = np.frombuffer(contents, np.uint8) != FILLER
        for number, (buffer, start) in enumerate(self.starts.items()):
            outside[start : start + buffer.size] = False
            wanted = final.contents[buffer]
            got = buffer.element.decode(contents[start : start + buffer.size], len(wanted))
            wrong = np.flatnonzero(buffer.element.differs(got, wanted, signed_zeros))
            if len(wrong):
                shown = "; ".join(f"[{i}] is {got[i]!s}, not {wanted[i]!s}" for i in wrong[:4])
                yield f"buffer {number} has {len(wrong)} of {len(wanted)} elements wrong: {shown}"
        if outside.any():
            yield f"{outside.sum()} bytes outside every buffer were written"
