"""Triples, CPUs and features: checking a user's choice, and LLVM's target machine for it."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from typing import NamedTuple

import llvmlite.binding as llvm

from matrixopt.errors import MatrixOptError

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
llvm.initialize_native_asmparser()  # for inline assembly; llvmlite has no parser for other targets


class Cpu(NamedTuple):
    name: str = ""
    features: str = ""


def host_triple() -> str:
    return str(llvm.get_process_triple())


def normalize_triple(triple: str) -> str:
    """Supply the vendor that `x86_64-linux-gnu` leaves out, or LLVM would take `linux` for it."""
    architecture, _, rest = triple.partition("-")
    system = llvm.get_triple_parts(triple).OS
    return f"{architecture}-unknown-{rest}" if system != "unknown" and rest.startswith(system) else triple


def default_layout(triple: str) -> str:
    """Empty if LLVM has no back end for the triple, which, as in opt, is an error only if it is misspelt."""
    if triple.partition("-")[0] not in ("", "unknown") and _architecture(triple) == "unknown":
        raise MatrixOptError(f"unknown architecture in the target triple '{triple}'")
    try:
        return str(target_machine(triple).target_data)
    except MatrixOptError:
        return ""


def choose_cpu(triple: str, name: str, features: str) -> Cpu:
    """Resolve `native`, and refuse what LLVM would ignore or die of."""
    switches = [each for each in features.split(",") if each]
    for switch in switches:
        if switch[0] not in "+-":
            raise MatrixOptError(f"the feature '{switch}' needs a sign: '+{switch}' or '-{switch}'")
    if name == "native":
        if _architecture(triple) != _architecture(host_triple()):
            raise MatrixOptError(f"the CPU 'native' is this machine's, which cannot run '{triple}'")
        name = llvm.get_host_cpu_name()
        switches.insert(0, llvm.get_host_cpu_features().flatten())
    cpu = Cpu(name, ",".join(switches))
    with captured_warnings() as warnings:
        target_machine(triple, cpu)
    if unknown := re.search(r"('.*') is not a recognized (processor|feature)", warnings.getvalue()):
        kind = "CPU" if unknown[2] == "processor" else "feature"
        raise MatrixOptError(f"unknown {kind} {unknown[1]} for '{triple}'")
    if warnings.getvalue():  # such as the list that the name `help` asks for
        raise MatrixOptError(f"choose another CPU or feature for '{triple}':\n{warnings.getvalue().strip()}")
    return cpu


def target_machine(triple: str, cpu: Cpu | None = None, **settings: object) -> llvm.TargetMachine:
    try:
        target = llvm.Target.from_triple(triple)
    except RuntimeError:
        raise MatrixOptError(f"this LLVM has no back end for the target triple '{triple}'") from None
    return target.create_target_machine(*(cpu or Cpu()), **{"codemodel": "default", **settings})


def _architecture(triple: str) -> str:
    return str(llvm.get_triple_parts(triple).Arch)


@contextmanager
def captured_warnings() -> Iterator[StringIO]:
    """What LLVM writes to descriptor 2 inside the block, to be read after it."""
    captured, saved = StringIO(), os.dup(2)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 2)
        try:
            yield captured
        finally:
            os.dup2(saved, 2)
            os.close(saved)
        file.seek(0)
        captured.write(file.read().decode(errors="replace"))
