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

ROUND_NS = 200_000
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
    text = clang(Source.read(BENCH / "native" / name), *flags, f"-I{BENCH / 'native'}", "-E")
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

    def run(self, repeats: int = 1) -> float:
        calls = (Call * len(self.calls))(*self.calls)
        return float(harness().time_calls(calls, len(calls), repeats))

    def run_round(self) -> None:
        """The untimed start refills the caches and lets the core settle at this code's clock rate."""
        repeats = max(1, int(ROUND_NS / min(self.nanoseconds, ROUND_NS)))
        self.run(1 + repeats // 4)
        self.nanoseconds = min(self.nanoseconds, max(self.run(repeats), 0.1))


def race(contenders: Sequence[Contender], rounds: int) -> None:
    """Every round visits every contender, so a slow spell of the machine costs each at most a sample."""
    with click.progressbar(range(rounds), label="timing", file=sys.stderr) as progress:
        for _ in progress:
            for contender in contenders:
                contender.run_round()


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
