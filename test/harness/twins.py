"""Builds random C and C++ kernels through the launcher, and compares each with its scalar twin, bit for bit.

The twin is the same source, with `scalar_matrix.hpp` in place of the matrix types, built by plain clang
without optimisation. `PYTHONPATH=test python -m harness.twins SEED` runs one file.
"""

import mmap
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from . import native
from .arrays import DISTANCES, LANE_COUNTS
from .element_kernels import ElementKernel
from .elements import I8, I64
from .kernels import EXIT_FLAG, Kernel, source
from .memory import Address, Buffer, Image, Layout, Memory
from .native import SECONDS_ALLOWED, StageError, in_runner
from .settings import HOST_CPUS
from .specials import SPECIALS, add_special

CLANG = "clang-22"
LAUNCHER = Path(sys.executable).with_name("matrixopt-cc")
CPUS = [cpu for cpu in ("x86-64", "x86-64-v3", "native") if cpu in HOST_CPUS]
KINDS = {"loops": Kernel, "elements": ElementKernel}
KERNELS_IN_A_FILE = 8
CALLS_OF_A_KERNEL = 16
_SHARED_FLAGS = ["-shared", "-fPIC", "-ffp-contract=off", "-Wno-tautological-compare", "-Wno-pass-failed"]


class Call(NamedTuple):
    description: str
    image: Image
    arrays: dict  # a parameter's name: (offset in the image, type of a record, records)


class Failure(NamedTuple):
    name: str  # for a file
    text: str  # the source, under a comment that says what is wrong


def _random_records(rng, parameter, count, trips):
    records = np.frombuffer(rng.bytes(count * parameter.dtype.itemsize), parameter.dtype).copy()
    for field in parameter.fields:
        data = records[field.name]
        if field.role == "index":
            data[:, 0] = (
                rng.permutation(count) if rng.random() < 0.6 else rng.integers(0, max(trips, 1), count)
            )
            if count and rng.random() < 0.3:
                place = rng.integers(count)
                data[place] = data[max(0, place - rng.choice(DISTANCES))]
        elif field.role == "flag":
            data[:] = rng.random(data.shape) < rng.choice([0, 0.1, 0.5, 0.9, 1])
            data[rng.random(data.shape) < 0.02] = EXIT_FLAG
        elif data.dtype.kind == "f":
            data[:] = rng.uniform(-1, 1, data.shape)
            data[rng.random(data.shape) < rng.choice([0, 0, 0.05])] = -0.0
        else:
            data[:] = rng.integers(-100, 100, data.shape)
    return records.view(np.uint8)


def _may_share(first, second):
    """Under C's aliasing rules: both are plain runs of one type of number."""
    kinds = {(each.struct, each.fields[0].element, each.fields[0].role) for each in (first, second)}
    return kinds == {(None, first.fields[0].element, "number")} and (first.is_written or second.is_written)


def _overlap(rng, kernel, contents):
    """{guest: (host, bytes from the host's start to the guest's)} for one pair of parameters, or none."""
    pairs = [(a, b) for a in kernel.parameters for b in kernel.parameters if a is not b and _may_share(a, b)]
    if not kernel.may_overlap or not pairs or rng.random() < 0.4:
        return {}
    host, guest = pairs[rng.integers(len(pairs))]
    unit, record = host.dtype[0].base.itemsize, host.dtype.itemsize
    whole, length = rng.choice(DISTANCES) * record, len(contents[host])
    near = [max(0, each + unit * rng.integers(-2, 2)) for each in (whole, length)]
    distances = [
        0,
        unit * rng.integers(1, 2 * record // unit + 1),
        whole,
        unit * rng.integers(length // unit + 1),
    ]
    return {guest: (host, int(rng.choice(distances + near)))}


def random_call(rng, kernel, trips):
    """Each array lies against an unreadable page, and one that is only read cannot be written."""
    counts = {each: 1 if each.is_single else trips + each.extra for each in kernel.parameters}
    contents = {each: _random_records(rng, each, count, trips) for each, count in counts.items()}
    guests, inner_trips = _overlap(rng, kernel, contents), int(rng.integers(4))
    description = f"n = {trips}, m = {inner_trips}"
    if kernel.takes_specials and rng.random() < 0.7:
        special = rng.choice(list(SPECIALS))
        add_special(rng, special, [data.view(each.dtype[0].base) for each, data in contents.items()])
        description += f", {special}"
    for guest, (host, distance) in guests.items():
        joined = np.zeros(max(len(contents[host]), distance + len(contents[guest])), np.uint8)
        joined[: len(contents[host])] = contents[host]
        joined[distance : distance + len(contents[guest])] = contents[guest]
        del contents[guest]
        contents[host] = joined
        description += f", {guest.name} = {host.name} + {distance} bytes"
    buffers = {each: Buffer(I8, data, at_end=rng.random() < 0.7) for each, data in contents.items()}
    addresses = {each: Address(buffer, 0) for each, buffer in buffers.items()}
    addresses |= {guest: Address(buffers[host], distance) for guest, (host, distance) in guests.items()}
    memory, layout = Memory(buffers.values()), Layout(buffers.values())
    for each, address in addresses.items():
        memory.access[address.buffer] |= mmap.PROT_READ | mmap.PROT_WRITE * each.is_written
    arguments = [*map(addresses.get, kernel.parameters), I64.convert([trips]), I64.convert([inner_trips])]
    arrays = {
        each.name: (layout.starts[at.buffer] + at.offset, each.dtype, counts[each])
        for each, at in addresses.items()
    }
    return Call(description, layout.image(arguments, memory), arrays)


def _random_calls(seed, kernel):
    rng = np.random.default_rng([seed, *kernel.name.encode()])
    trips = [0, 1]
    while len(trips) < CALLS_OF_A_KERNEL * (1 + kernel.takes_specials):
        trips.append(int(rng.choice(LANE_COUNTS) * rng.integers(1, 6) + rng.choice([-1, 0, 1, 3])))
    return [random_call(rng, kernel, each) for each in trips]


def _outcome(library, kernel, call):
    """The memory after the call, with every NaN made the same, and errno."""
    contents, errno = in_runner(native.execute_library, library, kernel.name, call.image)
    contents = bytearray(contents)
    for offset, dtype, count in call.arrays.values():
        records = np.frombuffer(contents, dtype, count, offset)
        for data in (records[name] for name in dtype.names if dtype[name].base.kind == "f"):
            data[np.isnan(data)] = np.nan
    return np.frombuffer(contents, np.uint8), errno


def _difference(call, got, wanted):
    wrong = np.flatnonzero(got != wanted)
    if not len(wrong):
        return None
    for name, (offset, dtype, count) in call.arrays.items():
        record, byte = divmod(wrong[0] - offset, dtype.itemsize)
        if 0 <= record < count:
            return f"{len(wrong)} bytes are wrong, from byte {byte} of {name}[{record}]"
    return f"{len(wrong)} bytes are wrong, the first outside every array"


class File:
    """The kernels of one seed. Odd seeds are C++, and seeds 2, 3, 6, 7 and so on do without errno."""

    def __init__(self, seed, folder, clang=CLANG, flags=(), kind="loops"):
        self.seed, self.folder, self.clang = seed, Path(folder), clang
        is_cpp, self.sets_errno = seed % 2 == 1, seed % 4 < 2
        rng = random.Random(seed)
        self.kernels = [KINDS[kind](rng, f"kernel{n}", is_cpp) for n in range(KERNELS_IN_A_FILE)]
        self.suffix = ".cpp" if is_cpp else ".c"
        self.flags = [rng.choices(["-O2", "-O3", "-Os"], [12, 6, 1])[0], "-fenable-matrix", "-fopenmp-simd"]
        self.flags += [
            "-fmath-errno" if self.sets_errno else "-fno-math-errno",
            *["-g"] * (rng.random() < 0.2),
        ]
        self.flags += flags
        self.batched = 0  # kernels, over all CPUs so far
        header = Path(__file__).with_name("scalar_matrix.hpp")
        twin, _ = self._build(
            "twin.cpp", source(self.kernels, is_twin=True), [], ["-fwrapv", "-w", "-include", header]
        )
        self.calls = {
            kernel: [(call, *_outcome(twin, kernel, call)) for call in _random_calls(seed, kernel)]
            for kernel in self.kernels
        }

    def _build(self, name, text, launcher, flags):
        """The shared library, and what the compiler said."""
        path = self.folder / f"{self.seed}-{name}"
        path.write_text(text, encoding="utf-8")
        compiler = self.clang.replace("clang", "clang++") if path.suffix == ".cpp" else self.clang
        command = [*launcher, compiler, *_SHARED_FLAGS, *flags, path, "-lm", "-o", path.with_suffix(".so")]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=5 * SECONDS_ALLOWED)
        except subprocess.TimeoutExpired:
            raise StageError("the build did not end") from None
        if done.returncode or "warning:" in done.stderr:  # as when the launcher leaves the file to clang
            raise StageError(f"the build failed: {re.search('.*(error|warning):.*|$', done.stderr)[0]}")
        return str(path.with_suffix(".so")), done.stderr

    def _problem(self, library, kernel):
        for call, wanted, wanted_errno in self.calls[kernel]:
            try:
                got, errno = _outcome(library, kernel, call)
            except StageError as error:
                return f"{error}, with {call.description}"
            if difference := _difference(call, got, wanted):
                return f"{difference}, with {call.description}"
            if self.sets_errno and errno != wanted_errno:
                return f"errno is {errno}, not {wanted_errno}, with {call.description}"
        return None

    def failures(self, cpu, kernels=None):
        """Each failure has one kernel, so a file that does not build is built again a kernel at a time."""
        kernels = kernels or self.kernels
        flags, text = [*self.flags, f"-march={cpu}"], source(kernels)
        name = f"{cpu}-{kernels[0].name}-of-{len(kernels)}{self.suffix}"
        try:
            library, remarks = self._build(name, text, [LAUNCHER], flags)
            problems = {kernel: self._problem(library, kernel) for kernel in kernels}
            self.batched += _count_batched(text, remarks)
        except StageError as error:
            if len(kernels) > 1 and (
                alone := [each for one in kernels for each in self.failures(cpu, [one])]
            ):
                return alone
            return [self._failure(cpu, flags, kernels, error)]
        return [
            self._failure(cpu, flags, [kernel], problem) for kernel, problem in problems.items() if problem
        ]

    def _failure(self, cpu, flags, kernels, problem):
        command = " ".join(["matrixopt-cc", self.clang, *_SHARED_FLAGS, *flags])
        text = f"// {problem}\n// {command}\n{source(kernels)}"
        return Failure(f"{self.seed}-{cpu}-{kernels[0].name}{self.suffix}", text)


def _count_batched(text, remarks):
    """The kernels in which a remark says that a loop was batched."""
    lines = text.splitlines()
    places = map(int, re.findall(r":(\d+):\d+: Batched", remarks))
    return len({re.findall(r"void (kernel\d+)", "\n".join(lines[:place]))[-1] for place in places})


@click.command()
@click.argument("seed", type=int)
@click.option("--count", default=1, help="Run this many consecutive seeds, past any that fail.")
@click.option(
    "--cpu", "cpus", multiple=True, default=CPUS, help="Build with this -march. It may be repeated."
)
@click.option("--kind", type=click.Choice(list(KINDS)), default="loops", help="What the kernels do.")
@click.option("--clang", default=CLANG, help="The compiler.")
@click.option(
    "--flag", "flags", multiple=True, help="One more flag. -Rpass=matrix counts the batched kernels."
)
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="Write failing kernels here.")
def main(seed, count, cpus, kind, clang, flags, save):
    """Build and run the file of SEED, and print each kernel that fails."""
    failures = batched = 0
    for current in range(seed, seed + count):
        with tempfile.TemporaryDirectory() as folder:
            file = File(current, folder, clang, flags, kind)
            for failure in (each for cpu in cpus for each in file.failures(cpu)):
                failures += 1
                if save:
                    save.mkdir(parents=True, exist_ok=True)
                    (save / failure.name).write_text(failure.text, encoding="utf-8")
                click.echo(f"{failure.name}: {failure.text.splitlines()[0][3:]}" if save else failure.text)
            batched += file.batched
    note = f", {batched} batched" if "-Rpass=matrix" in flags else ""
    click.echo(f"// {count * len(cpus) * KERNELS_IN_A_FILE} kernels run{note}, {failures} failed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
