"""Runs objects for other architectures under qemu-user, linked to a start-up file in place of a C library."""

import functools
import shutil
import struct
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .generator import MOST_ARGUMENTS
from .memory import PAGE
from .native import SECONDS_ALLOWED, StageError

CLANG, LINKER = "clang-22", "ld.lld-22"
_FAULT_OF_QEMU = "decode_save_opc: Assertion"  # 7.2 aborts on RISC-V's vector conversions to integers


def _output_of(*command, stdin=b""):
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=SECONDS_ALLOWED, check=False)
    except subprocess.TimeoutExpired:
        raise StageError(f"{command[0]} did not end") from None
    if done.returncode:
        raise StageError(f"{command[0]} ended with status {done.returncode}\n{done.stderr.decode()}")
    return done.stdout


@dataclass(frozen=True)
class Machine:
    triple: str
    cpus: tuple[str, ...]
    qemu: str  # the command, with its options
    features: str = ""
    word_size: int = 8
    needs_libgcc: bool = False  # for `half` and wide division

    @property
    def target(self):
        """The keywords for `generate`."""
        return {"triple": self.triple, "cpus": self.cpus, "features": self.features}

    @property
    def missing_tools(self):
        tools = [tool for tool in (CLANG, LINKER, self.qemu.split()[0]) if not shutil.which(tool)]
        return tools or [f"libgcc for {self.triple}" for path in self._libraries if not path.is_absolute()]

    @functools.cached_property
    def _libraries(self):
        command = CLANG, f"--target={self.triple}", "-print-libgcc-file-name"
        return [Path(_output_of(*command).decode().strip())] if self.needs_libgcc else []

    @functools.cached_property
    def _start_up_object(self):
        options = ["-O1", "-ffreestanding", "-fno-stack-protector", f"-DPAGE={PAGE}"]
        source = Path(__file__).with_name("start.c")
        return _output_of(CLANG, f"--target={self.triple}", *options, "-c", source, "-o", "-")

    def _words(self, arguments):
        """Each argument is a pointer or an i64. On 32-bit Arm, an i64 takes an aligned pair of words."""
        words = []
        for is_offset, number in arguments:
            if is_offset or self.word_size == 8:
                words.append((is_offset, number))
            else:
                words += [(False, 0)] * (len(words) % 2) + [(False, number % 2**32), (False, number >> 32)]
        return words + [(False, 0)] * (2 * MOST_ARGUMENTS - len(words))

    def run(self, code, image):
        """The image's contents afterwards, or `None` if qemu itself cannot run the code."""
        fields = [len(image.protections), *(field for word in self._words(image.arguments) for field in word)]
        fields = [field % (1 << 8 * self.word_size) for field in fields]  # an offset may be negative
        header = struct.pack(f"<{len(fields)}{'Q' if self.word_size == 8 else 'I'}", *fields)
        with tempfile.TemporaryDirectory() as folder:
            start, kernel, program = (Path(folder, name) for name in ("start.o", "kernel.o", "program"))
            start.write_bytes(self._start_up_object)
            kernel.write_bytes(code)
            _output_of(LINKER, "-static", start, kernel, *self._libraries, "-o", program)
            command = ["sh", "-c", f'ulimit -c 0; exec {self.qemu} "$0"', program]
            try:
                return _output_of(*command, stdin=header + image.contents + image.protections)
            except StageError as error:
                if _FAULT_OF_QEMU in str(error):
                    return None
                raise


def _risc_v(vector_bits, promised_bits):
    """qemu fills the lanes that an instruction leaves unspecified with ones, so that using them shows."""
    return Machine(
        "riscv64-unknown-linux-gnu",
        ("generic-rv64",),
        f"qemu-riscv64 -cpu rv64,Zfh=on,v=on,vext_spec=v1.0,vlen={vector_bits}"
        ",rvv_ta_all_1s=on,rvv_ma_all_1s=on",
        f"+m,+a,+f,+d,+c,+zfh,+v,+zvl{promised_bits}b",
    )


MACHINES = {
    "aarch64": Machine(
        "aarch64-unknown-linux-gnu",
        ("generic", "cortex-a72", "neoverse-n1", "neoverse-v1", "apple-m1"),
        "qemu-aarch64",
    ),
    "armv7": Machine(
        "armv7-unknown-linux-gnueabihf",
        ("cortex-a9", "cortex-a15"),
        "qemu-arm",
        "+neon",
        word_size=4,
        needs_libgcc=True,
    ),
    "riscv-128": _risc_v(128, 128),
    "riscv-256": _risc_v(256, 256),
    "riscv-512": _risc_v(512, 128),
}
