"""Calls native code: apart, to see whether it is right, and in interleaved rounds, to time it."""

import ctypes
import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import click

from bench.cache import clang_library
from bench.toolchain import BENCH, MODES, Flags, Source, clang

T = TypeVar("T")

SAMPLE_NS = 150_000
# 512-bit code lowers the clock rate for about 0.7 ms after it stops. A turn outlasts that, or each
# contender would pay for the one before it.
TURN_NS = 1_100_000
ROUND_NS = 40_000_000  # a contender whose turns are longer sits out some rounds
CLOCK_FLOOR_NS = 0.1  # a coarse clock can read zero
HANG_SECONDS = 20


class Call(ctypes.Structure):
    """See native/call.h."""

    _fields_ = (("function", ctypes.c_void_p), ("arguments", ctypes.c_void_p * 4))


@cache
def load(path: Path) -> ctypes.CDLL:
    """MKL exports its BLAS symbols globally; deep binding keeps them from displacing OpenBLAS's."""
    return ctypes.CDLL(str(path), mode=os.RTLD_NOW | os.RTLD_DEEPBIND)


def load_native(name: str, flags: Flags = (), libraries: Sequence[str] = ()) -> ctypes.CDLL:
    """Builds a file of native/. It is preprocessed first, so that its headers count in the cache's key."""
    flags = (*MODES["native"], "-mprefer-vector-width=512", *flags)
    text = clang(Source.read(BENCH / "native" / name), *flags, "-E")
    return load(clang_library(Source(text), flags, libraries))


@cache
def harness() -> ctypes.CDLL:
    library = load_native("harness.c")
    library.time_calls.argtypes = (ctypes.POINTER(Call), ctypes.c_long, ctypes.c_long)
    library.time_calls.restype = ctypes.c_double
    return library


def bind(library: ctypes.CDLL, symbol: str, *arguments: int) -> Call:
    return Call(ctypes.cast(library[symbol], ctypes.c_void_p), arguments)


@dataclass
class Contender:
    """A sequence of calls that does one job, and the least time that it has taken."""

    calls: Sequence[Call]
    keep_alive: object = None
    nanoseconds: float = float("inf")
    spent: float = 0  # nanoseconds, in all its turns

    def run(self, repeats: int = 1) -> float:
        calls = (Call * len(self.calls))(*self.calls)
        return float(harness().time_calls(calls, len(calls), repeats))

    def take_turn(self) -> None:
        """The first samples are slow and only refill the caches, so there are always at least two."""
        spent, samples = 0.0, 0
        while spent < TURN_NS or samples < 2:
            repeats = max(1, int(SAMPLE_NS / self.nanoseconds))
            each = max(self.run(repeats), CLOCK_FLOOR_NS)
            self.nanoseconds = min(self.nanoseconds, each)
            spent, samples = spent + each * repeats, samples + 1
        self.spent += spent


def race(contenders: Sequence[Contender], rounds: int) -> None:
    """Every round gives every contender a turn, so a slow spell of the machine costs each at most a few.

    The direction alternates, so that nobody always follows the same rival.
    """
    with click.progressbar(range(rounds), label="timing", file=sys.stderr) as progress:
        for number in progress:
            for contender in contenders[:: -1 if number % 2 else 1]:
                if contender.spent <= number * ROUND_NS:
                    contender.take_turn()


def isolated(work: Callable[[], T]) -> T | None:
    """The result of `work` in a copy of this process, or None if it crashes or hangs there."""
    harness()
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(HANG_SECONDS) else None
    except EOFError:
        return None
    finally:
        receiver.close()
        child.kill()
        child.join()
