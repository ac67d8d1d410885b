"""Runs an AArch64 object under qemu-user, linked to a start-up file in place of a C library."""

import functools
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

from .generator import MOST_ARGUMENTS
from .memory import PAGE
from .native import SECONDS_ALLOWED, StageError

TRIPLE = "aarch64-unknown-linux-gnu"
TARGET = {"triple": TRIPLE, "cpus": ("generic", "cortex-a72", "neoverse-n1", "neoverse-v1", "apple-m1")}
CLANG, LINKER, QEMU = "clang-22", "ld.lld-22", "qemu-aarch64"
MISSING_TOOLS = [tool for tool in (CLANG, LINKER, QEMU) if not shutil.which(tool)]


def _output_of(*command, stdin=b""):
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=SECONDS_ALLOWED, check=False)
    if done.returncode:
        raise StageError(f"{command[0]} ended with status {done.returncode}\n{done.stderr.decode()}")
    return done.stdout


@functools.cache
def _start_up_object():
    source = Path(__file__).with_name("aarch64_start.c")
    options = [
        "-O1",
        "-ffreestanding",
        "-fno-stack-protector",
        f"-DPAGE={PAGE}",
        f"-DARGUMENTS={MOST_ARGUMENTS}",
    ]
    return _output_of(CLANG, f"--target={TRIPLE}", *options, "-c", source, "-o", "-")


def run(code, image):
    arguments = image.arguments + [(False, 0)] * (MOST_ARGUMENTS - len(image.arguments))
    header = struct.pack("<Q", len(image.protections)) + b"".join(struct.pack("<QQ", *a) for a in arguments)
    with tempfile.TemporaryDirectory() as folder:
        start, kernel, program = (Path(folder, name) for name in ("start.o", "kernel.o", "program"))
        start.write_bytes(_start_up_object())
        kernel.write_bytes(code)
        _output_of(LINKER, "-static", start, kernel, "-o", program)
        command = ["sh", "-c", f'ulimit -c 0; exec {QEMU} "$0"', program]
        return _output_of(*command, stdin=header + image.contents + image.protections)
