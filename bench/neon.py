"""Estimates for AArch64, with no AArch64 machine.

llvm-mca follows no branches, so given a loop it would count the body once. Each kernel therefore runs
under qemu-user, which checks its result and logs every instruction executed, and llvm-mca is given
that trace. Its model has no caches, front end or mispredictions, which flatters long unrolled code.
"""

import re
import struct
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from bench.cache import clang_object
from bench.kernels.cases import Case
from bench.kernels.operands import Operands
from bench.kernels.sources import matrix_source
from bench.report import Figure, conclude, print_table
from bench.toolchain import BENCH, Flags, Source, ToolError, in_parallel, run, through_pipeline

TRIPLE = "aarch64-linux-gnu"
# A short trace is repeated up to about this length, so that filling the pipeline does not dominate.
SIMULATED_INSTRUCTIONS = 5000
HANG_SECONDS = 120


@dataclass(frozen=True)
class Estimate:
    instructions: int
    cycles: float


def _flags(cpu: str) -> Flags:
    return (f"--target={TRIPLE}", f"-mcpu={cpu}", "-O2", "-ffp-contract=fast")


def _execute(program: Path, case: Case) -> list[int]:
    """The address of each instruction that runs, once the result is known to be right."""
    operands = Operands(case)
    header = struct.pack("<5Q", operands.memory.nbytes, *operands.offsets.values(), operands.last_argument)
    log = program.with_suffix(".log")
    # Blocks are logged once as they are translated and again each time that they run.
    command = ["qemu-aarch64", "-d", "in_asm,exec,nochain", "-D", str(log), str(program)]
    try:
        stdin = header + operands.initial.tobytes()
        output = subprocess.run(command, input=stdin, capture_output=True, check=True, timeout=HANG_SECONDS)
    except (OSError, subprocess.SubprocessError) as error:
        raise ToolError(str(error)) from error
    if not operands.is_right(np.frombuffer(output.stdout, operands.dtype)):
        raise ToolError(f"{program.name} gives wrong values")
    return _addresses(log.read_text(encoding="utf-8"))


def _addresses(log: str) -> list[int]:
    blocks = {}
    for listing in re.findall(r"^IN:.*\n((?:0x.*\n)+)", log, re.MULTILINE):
        addresses = [int(line.partition(":")[0], 16) for line in listing.splitlines()]
        blocks[addresses[0]] = addresses
    starts = re.findall(r"^Trace .*\[\w+/(\w+)/", log, re.MULTILINE)
    return [address for start in starts for address in blocks[int(start, 16)]]


def _disassemble(program: Path) -> dict[int, tuple[str, str]]:
    """Function and text by address. llvm-mca charges 100 cycles for a call, so calls become jumps."""
    instructions, function = {}, ""
    for line in run("llvm-objdump-22", "-d", "--no-show-raw-insn", program).splitlines():
        if label := re.fullmatch(r"\w+ <(.+)>:", line):
            function = label[1]
        elif match := re.fullmatch(r"\s*([0-9a-f]+):\s+(.*)", line):
            text = re.sub(r"0x[0-9a-f]+ <.*>", "target", match[2])
            instructions[int(match[1], 16)] = function, re.sub(r"^bl\b", "b", text)
    return instructions


def _estimate(object_file: Path, program: Path, case: Case, cpu: str) -> Estimate:
    start_flags = (*_flags(cpu), "-ffreestanding", "-fno-vectorize")
    start = clang_object(Source.read(BENCH / "native" / "aarch64_start.c"), start_flags)
    run("ld.lld-22", start, object_file, f"--defsym=kernel={case.name}", "-o", program)
    instructions = _disassemble(program)
    executed = [instructions[address] for address in _execute(program, case)]
    caller = [index for index, (function, _) in enumerate(executed) if function == "traced"]
    trace = [text for function, text in executed[caller[0] : caller[-1]] if function != "traced"]
    iterations = max(1, SIMULATED_INSTRUCTIONS // len(trace))
    options = (f"-mtriple={TRIPLE}", f"-mcpu={cpu}", f"-iterations={iterations}")
    summary = run("llvm-mca-22", *options, "-all-views=false", "-summary-view", stdin="\n".join(trace))
    return Estimate(len(trace), int(re.findall(r"Total Cycles:\s+(\d+)", summary)[0]) / iterations)


def _compare(case: Case, cpu: str) -> tuple[Estimate, Estimate] | ToolError:
    source = matrix_source([case])
    with tempfile.TemporaryDirectory() as folder:
        theirs = _estimate(clang_object(source, _flags(cpu)), Path(folder, "clang"), case, cpu)
        try:
            through_pipeline(source, _flags(cpu), Path(folder, "ours.o"))
            return _estimate(Path(folder, "ours.o"), Path(folder, "matrixopt"), case, cpu), theirs
        except ToolError as error:
            return error


def measure_neon(cases: Sequence[Case], cpu: str) -> None:
    outcomes = in_parallel(lambda case: _compare(case, cpu), cases, "tracing")
    rows, details, failures = [], [], []
    ratios = defaultdict(list)
    for case, outcome in zip(cases, outcomes, strict=True):
        if isinstance(outcome, ToolError):
            failures.append(f"{case.name}: {outcome.message}")
            continue
        ours, theirs = outcome
        ratio = theirs.cycles / ours.cycles
        ratios[case.size_class].append(ratio)
        counts = (ours.instructions, ours.cycles, theirs.instructions, theirs.cycles)
        rows.append([case.name, *(f"{count:.0f}" for count in counts), f"{ratio:.2f}"])
        details.append({"name": case.name, "matrixopt": asdict(ours), "clang": asdict(theirs)})
    header = ("case", "instructions", "cycles", "clang instructions", "cycles", "ratio")
    print_table(f"llvm-mca's estimates for {cpu}", header, rows)
    figures = [Figure(f"{name}, against clang, estimated", geometric_mean(ratios[name])) for name in ratios]
    if ratios:
        figures.append(Figure("worst case, against clang, estimated", min(map(min, ratios.values())), 0.9))
    conclude("neon", figures, {"cpu": cpu, "cases": details}, failures)
