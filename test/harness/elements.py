"""Element types: how the reference holds them, and how they look in IR and in memory."""

import struct
from dataclasses import dataclass

import numpy as np


class UnspecifiedError(Exception):
    """The program has no single right answer, so it cannot be a test."""


@dataclass(frozen=True)
class Element:
    name: str
    bits: int

    def __str__(self):
        return self.name

    @property
    def is_packed(self):
        """Whether a vector packs its lanes more tightly than an array does."""
        return self.bits not in (8, 16, 32, 64, 128)

    def size(self, count):
        return (count * self.bits + 7) // 8


class Integer(Element):
    """Held unsigned: in uint64, or in Python's integers above 64 bits."""

    is_float = False

    @property
    def suffix(self):
        return self.name

    def convert(self, numbers):
        numbers = numbers if isinstance(numbers, np.ndarray) else np.array(numbers, object)
        mask = (1 << self.bits) - 1
        if self.bits > 64:
            return numbers.astype(object) & mask
        if numbers.dtype == object:
            numbers = numbers & mask
        return numbers.astype(np.uint64) & np.uint64(mask)

    def signed(self, data):
        sign = 1 << (self.bits - 1)
        return (data.astype(object) ^ sign) - sign

    def literal(self, number):
        return str(int(number) - (int(number) >> (self.bits - 1) << self.bits))

    def encode(self, data):
        if self.bits in (8, 16, 32, 64):
            return data.astype(f"<u{self.bits // 8}").tobytes()
        whole = sum(int(number) << (lane * self.bits) for lane, number in enumerate(data))
        return whole.to_bytes(self.size(len(data)), "little")

    def decode(self, raw, count):
        if self.bits in (8, 16, 32, 64):
            return self.convert(np.frombuffer(raw, f"<u{self.bits // 8}"))
        whole = int.from_bytes(raw, "little")
        return self.convert([whole >> (lane * self.bits) for lane in range(count)])

    def random(self, rng, count):
        return self.decode(rng.bytes(self.size(count)), count)

    def differs(self, got, wanted, signed_zeros):
        return got != wanted


@dataclass(frozen=True)
class Float(Element):
    dtype: type
    is_float = True

    @property
    def suffix(self):
        return f"f{self.bits}"

    @property
    def largest_exact(self):
        """Every integer up to this one is representable."""
        return 2.0 ** (np.finfo(self.dtype).nmant + 1)

    def convert(self, numbers):
        return np.asarray(numbers).astype(self.dtype)

    def literal(self, number):
        if self.bits in (32, 64):
            return "0x" + struct.pack(">d", number).hex().upper()
        digits = self.encode(self.convert([number]))[::-1].hex().upper()
        return ("0xH" if self.bits == 16 else "0xK") + digits

    def encode(self, data):
        lanes = np.ascontiguousarray(data).view(np.uint8).reshape(len(data), -1)
        return lanes[:, : self.bits // 8].tobytes()

    def decode(self, raw, count):
        lanes = np.zeros((count, np.dtype(self.dtype).itemsize), np.uint8)
        lanes[:, : self.bits // 8] = np.frombuffer(raw, np.uint8).reshape(count, -1)
        return lanes.view(self.dtype).ravel()

    def random(self, rng, count):
        """Full mantissas, so that any change of order rounds differently, some -0.0, and denormals."""
        data = self.convert(rng.uniform(-3, 3, count)) / self.dtype(3)
        if rng.random() < 0.05:
            data *= np.finfo(self.dtype).smallest_normal
        data[rng.random(count) < rng.choice([0, 0.05, 0.05, 0.4])] = -0.0
        return data

    def differs(self, got, wanted, signed_zeros):
        same = got == wanted
        if signed_zeros:
            same &= np.signbit(got) == np.signbit(wanted)
        return ~(same | (np.isnan(got) & np.isnan(wanted)))


def integer(bits):
    return Integer(f"i{bits}", bits)


I1, I7, I8, I16, I24, I32, I64, I128 = map(integer, (1, 7, 8, 16, 24, 32, 64, 128))
HALF = Float("half", 16, np.float16)
FLOAT = Float("float", 32, np.float32)
DOUBLE = Float("double", 64, np.float64)
FP80 = Float("x86_fp80", 80, np.longdouble)

COMMON = (I8, I16, I32, I64, HALF, FLOAT, DOUBLE)
PORTABLE_ODD = (I1, I7, I24, I128)
HOST_HAS_FP80 = np.finfo(np.longdouble).nmant == 63
ODD = (*PORTABLE_ODD, FP80) if HOST_HAS_FP80 else PORTABLE_ODD
