"""The routes from source text to an object file, and from there to a loadable library."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import click

T = TypeVar("T")
U = TypeVar("U")
Flags = tuple[str, ...]

BENCH = Path(__file__).resolve().parent
OUTPUT = BENCH.parent / "build" / "bench"
CLANG = "clang-22"
PEERS = Path(os.environ.get("BENCH_PEERS", OUTPUT / "peers")).resolve()  # the prefix of Eigen and BLASFEO
EIGEN_HEADERS = PEERS / "include" / "eigen3"

# Aligned entries keep placement out of the comparison. Protected symbols let a shared library
# reach its globals directly, as an executable does.
LOADABLE: Flags = ("-fPIC", "-fvisibility=protected", "-falign-functions=64")
MODES: dict[str, Flags] = {
    "native": ("-O2", "-march=native", "-ffp-contract=fast", *LOADABLE),
    "exact": ("-O2", "-march=native", "-ffp-contract=off", *LOADABLE),
    "v3": ("-O2", "-march=x86-64-v3", "-ffp-contract=fast", *LOADABLE),
    "baseline": ("-O2", "-ffp-contract=fast", *LOADABLE),
}
CLANG_VARIANTS: dict[str, Flags] = {
    "clang": (),
    "clang 512": ("-mprefer-vector-width=512",),
    "clang loops": ("-mllvm", "-fuse-matrix-use-loops"),
}


class ToolError(click.ClickException):
    """A tool is missing or failed."""


@dataclass(frozen=True)
class Source:
    text: str
    language: str = "c"

    @classmethod
    def read(cls, path: Path) -> "Source":
        """With its own headers pasted in, so that it can be piped and they count in the cache's key."""
        text = re.sub(
            r'^#include "(.+)"$',
            lambda include: cls.read(path.parent / include[1]).text.replace("#pragma once\n", ""),
            path.read_text(encoding="utf-8"),
            flags=re.MULTILINE,
        )
        return cls(text, "c++" if path.suffix == ".cpp" else "c")


Route = Callable[[Source, Flags, Path], None]
"""Compiles a source, with these compiler flags, to the object file at this path."""


def run(*command: str | Path, stdin: str = "") -> str:
    words = [str(word) for word in command]
    try:
        result = subprocess.run(words, input=stdin, capture_output=True, encoding="utf-8", check=False)
    except FileNotFoundError:
        raise ToolError(f"{words[0]} is not installed") from None
    if (
        "matrixopt-cc: warning" in result.stderr
    ):  # clang has done the work, so there is nothing of ours to time
        raise ToolError(result.stderr[:2000])
    if result.returncode:
        raise ToolError(f"{shlex.join(words)} ended with status {result.returncode}\n{result.stderr[:2000]}")
    return result.stdout


def installed_script(name: str) -> str:
    """Prefers this interpreter's own script, so that its environment need not be activated."""
    return shutil.which(name, path=Path(sys.executable).parent) or name


def matrixopt_command() -> list[str]:
    """$MATRIXOPT names another command to measure, such as that of an older checkout."""
    return shlex.split(os.environ.get("MATRIXOPT", "")) or [installed_script("matrixopt")]


def clang(source: Source, *arguments: str | Path) -> str:
    return run(CLANG, "-x", source.language, "-", *arguments, stdin=source.text)


@cache
def clang_variants(mode: str) -> dict[str, Flags]:
    """Without the one for 512 bits where clang uses its widest vectors anyway, to save the build time."""
    loop = Source("void f(float *x, int n) { while (n--) x[n] *= 3; }")
    usual, wide = (
        clang(loop, *MODES[mode], *flags, "-S", "-o", "-") for flags in ((), CLANG_VARIANTS["clang 512"])
    )
    return {name: flags for name, flags in CLANG_VARIANTS.items() if name != "clang 512" or usual != wide}


def has_eigen() -> bool:
    if not EIGEN_HEADERS.exists():
        click.echo(f"warning: measuring without Eigen: {EIGEN_HEADERS} is missing", err=True)
    return EIGEN_HEADERS.exists()


def front_end(source: Source, flags: Flags) -> str:
    """IR with the matrix intrinsics still in it."""
    return clang(source, *flags, "-Xclang", "-fenable-matrix", "-S", "-emit-llvm", "-o", "-")


def lowered(source: Source, flags: Flags) -> Source:
    ir = source.text if source.language == "ir" else front_end(source, flags)
    return Source(run(*matrixopt_command(), stdin=ir), "ir")


def through_clang(source: Source, flags: Flags, output: Path) -> None:
    clang(source, *flags, "-fenable-matrix", "-c", "-o", output)


def through_pipeline(source: Source, flags: Flags, output: Path) -> None:
    """clang | matrixopt | clang"""
    clang(lowered(source, flags), *flags, "-c", "-o", output)


def through_launcher(source: Source, flags: Flags, output: Path) -> None:
    file = output.with_suffix(".cpp" if source.language == "c++" else ".c")
    file.write_text(source.text, encoding="utf-8")
    run(installed_script("matrixopt-cc"), CLANG, *flags, "-fenable-matrix", "-c", file, "-o", output)


def link(object_file: Path, output: Path, libraries: Sequence[str] = ()) -> None:
    run(CLANG, "--driver-mode=g++", "-shared", "-Wl,-Bsymbolic", object_file, *libraries, "-o", output)


def build_library(route: Route, source: Source, flags: Flags, stem: Path) -> Path:
    """Builds STEM.o and STEM.so, and returns the second."""
    route(source, flags, stem.with_suffix(".o"))
    link(stem.with_suffix(".o"), stem.with_suffix(".so"))
    return stem.with_suffix(".so")


def keep_assembly(source: Source, flags: Flags, name: str) -> None:
    """Leaves each stage of the pipeline under asm/, to be read or fed to llvm-mca."""
    folder = OUTPUT / "asm"
    folder.mkdir(parents=True, exist_ok=True)
    suffix = ".cpp" if source.language == "c++" else ".c"
    (folder / f"{name}{suffix}").write_text(source.text, encoding="utf-8")
    (folder / f"{name}.in.ll").write_text(front_end(source, flags), encoding="utf-8")
    ir = lowered(source, flags)
    (folder / f"{name}.ll").write_text(ir.text, encoding="utf-8")
    clang(ir, *flags, "-S", "-o", folder / f"{name}.s")
    click.echo(f"wrote {folder / name}.s", err=True)


def code_size(object_file: Path) -> int:
    """Bytes of instructions and of constants, since a shuffle's indices are part of its price."""
    sections = (line.split() for line in run("llvm-size-22", "-A", object_file).splitlines())
    return sum(int(words[1]) for words in sections if words and words[0].startswith((".text", ".rodata")))


def in_parallel(work: Callable[[T], U], items: Iterable[T], label: str) -> list[U]:
    """For building only: nothing is timed while this runs."""
    queue = list(items)
    with (
        ThreadPoolExecutor(os.cpu_count()) as pool,
        click.progressbar(pool.map(work, queue), len(queue), label, file=sys.stderr) as results,
    ):
        return list(results)
