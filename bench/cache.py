"""Keeps what the peers' builds produce, keyed by source, flags, compiler and host CPU."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from bench.toolchain import CLANG, OUTPUT, Flags, Source, front_end, link, run, through_clang

FOLDER = OUTPUT / "cache"


@cache
def _compiler_identity() -> str:
    """The predefined macros hold both clang's version and what -march=native means here."""
    return run(CLANG, "-march=native", "-dM", "-E", "-x", "c", "-")


def _entry(suffix: str, *key: object) -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(repr((_compiler_identity(), key)).encode()).hexdigest()
    return FOLDER / (digest[:32] + suffix)


def _fill(entry: Path, build: Callable[[Path], object]) -> Path:
    """Builds beside the entry and renames, so that an interrupted build leaves nothing half written."""
    if not entry.exists():
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            build(Path(scratch, entry.name))
            os.replace(Path(scratch, entry.name), entry)
    return entry


def clang_ir(source: Source, flags: Flags) -> Source:
    """Clang's own passes take many seconds over a matrix with millions of elements."""
    entry = _fill(
        _entry(".ll", source, flags), lambda output: output.write_text(front_end(source, flags), "utf-8")
    )
    return Source(entry.read_text("utf-8"), "ir")


def clang_object(source: Source, flags: Flags) -> Path:
    return _fill(_entry(".o", source, flags), lambda output: through_clang(source, flags, output))


def clang_library(source: Source, flags: Flags, libraries: Sequence[str] = ()) -> Path:
    """Keyed by the object's bytes, so flags that change nothing give the very same path."""
    object_file = clang_object(source, flags)
    entry = _entry(".so", object_file.read_bytes(), tuple(libraries))
    return _fill(entry, lambda output: link(object_file, output, libraries))


def batched_libraries(prelude: Source, bodies: Sequence[str], flags: Flags) -> list[Path]:
    """A library for each body. Those not yet built share one unit, which pays once for a heavy prelude."""
    entries = {body: _entry(".so", prelude, body, flags) for body in bodies}
    missing = [body for body, entry in entries.items() if not entry.exists()]
    if missing:
        unit = Source(prelude.text + "".join(missing), prelude.language)
        library = clang_library(unit, flags)
        for body in missing:
            _fill(entries[body], lambda output: output.hardlink_to(library))
    return [entries[body] for body in bodies]
