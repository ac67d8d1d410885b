"""Whole random programs. One seed fixes the program, its data and its settings."""

import contextlib
import itertools
import random
import re
from dataclasses import replace

import numpy as np

from .array_loops import ArrayLoop
from .arrays import trim_buffers
from .builder import Builder
from .elements import DOUBLE, FLOAT, HALF, I8, I16, I32, I64, ODD, PORTABLE_ODD, UnspecifiedError
from .expressions import Theme
from .semantics import require
from .settings import HOST_TRIPLE, random_settings
from .specials import NOT_FINITE, SPECIALS, ZEROS, add_special
from .statements import Statements
from .structured import AlgorithmStatements, StructuredStatements

MOST_ARGUMENTS = 64
_CPUS_WITH_SCALAR_HALF = (
    None,
    "x86-64",
    "x86-64-v2",
    "sandybridge",
    "generic-rv64",
    "cortex-a9",
    "cortex-a15",
)
_WORK_ON_ODD_SINGLE = re.compile(r"= (?!load )[^\n]*<1 x i(?!8>|16>|32>|64>)")


def _unrolls(settings):
    tile_flags = {"fuse_matrix_tile_size", "fuse_matrix_use_loops", "fuse_matrix_loops_threshold"}
    return not settings.is_tuned or bool(settings.flags.keys() & tile_flags)


def _allows_conflicts(settings):
    return not settings.flags.keys() & {"verify_matrix_shapes", "matrix_shape_conflict"}


def _dimensions(rng, settings, element):
    """A few sizes. Code that is unrolled, or scalar in LLVM, gets sizes that compile quickly."""
    if element in ODD or (element == HALF and settings.cpu in _CPUS_WITH_SCALAR_HALF):
        ranges = [(1, 4)] * 2 if rng.random() < 0.93 else [(1, 1), (17, 18)]
    elif _unrolls(settings):
        flags = settings.flags
        unrolls_tiny_tiles = flags.get("fuse_matrix_tile_size") in (1, 2) and not flags.get(
            "fuse_matrix_use_loops"
        )
        is_small = rng.random() < 0.85 or unrolls_tiny_tiles
        ranges = [(1, 4), (2, 7 if settings.cpu else 5)] if is_small else [(1, 1), (17, 24), (17, 24)]
    else:
        classes = {
            ((1, 4), (2, 5)): 15,
            ((1, 9), (2, 9), (5, 12)): 20,
            ((1, 20), (2, 20), (9, 20)): 35,
            ((1, 40), (17, 40), (17, 40)): 20,
            ((1, 3), (1, 8), (41, 150)): 7,
            ((41, 150), (17, 150)): 3,
        }
        (ranges,) = rng.choices(list(classes), list(classes.values()))
    sizes = [rng.randint(*bounds) for bounds in ranges]
    if rng.random() < 0.15:
        return sizes[-1:]
    return [*sizes, 1] if rng.random() < 0.2 else sizes


def _flags(rng, element):
    """The fast-math flags for one program to choose from."""
    flags = rng.choice(
        [[""]] * 4
        + [["contract"], ["", "contract"], ["fast"], ["", "contract", "reassoc", "reassoc contract"]]
    )
    return flags if element.is_float else [""]


def _words(flags):
    return set(" ".join(flags).split())


def _specials(program, flags):
    """The names of the special values with which a program still has one right answer."""
    if not program.exact:
        return list(SPECIALS)
    return list(ZEROS if _words(flags) & {"reassoc", "fast"} else ZEROS | NOT_FINITE)


def _builder(rng, settings, flags):
    # Run by name, instcombine turns (−A)·B into −(A·B), which changes the sign of a zero.
    loses_signs = "instcombine" in settings.steps
    words = _words(flags)
    return Builder(
        rng.getrandbits(64),
        row_major=settings.row_major,
        exact=bool(words & {"contract", "reassoc", "fast"})
        or loses_signs
        or "matrix_allow_contract" in settings.flags,
        signed_zeros=not (words & {"nsz", "reassoc", "fast"} or loses_signs),
        numbered=rng.random() < 0.3,
    )


def _build_array_loop(rng, settings, largest):
    (element,) = rng.choices([FLOAT, DOUBLE, I32, I16, I8, I64], [45, 30, 15, 4, 3, 3])
    flags = _flags(rng, element)
    builder = _builder(rng, settings, flags)
    loop = ArrayLoop(rng, builder, element, flags, largest)
    loop.build()
    # The pragma overrules the cost model. It would also let LLVM's vectoriser reorder a sum.
    meets_vectoriser = settings.then_o2 or settings.opt_level
    loop.loop.has_pragma = not meets_vectoriser and rng.random() < 0.6
    trim_buffers(builder.program)
    return builder.program, _specials(builder.program, flags) if loop.has("structure") else []


def _build_expressions(rng, settings, largest):
    odd = rng.choice(ODD if settings.triple == HOST_TRIPLE else PORTABLE_ODD)
    (element,) = rng.choices([FLOAT, DOUBLE, I32, I8, I16, I64, HALF, odd], [30, 30, 12, 6, 6, 6, 4, 6])
    flags = _flags(rng, element)
    theme = Theme(
        element,
        [min(size, largest) for size in _dimensions(rng, settings, element)],
        flags,
        conflicts=_allows_conflicts(settings) and rng.random() < 0.3,
        fuel=rng.choice([1, 2, 2, 3, 3, 4, 5, 8]),
    )
    return _build_statements(Statements, rng, settings, theme), []


def _build_statements(kind, rng, settings, theme):
    statements = kind(rng, _builder(rng, settings, theme.flags), theme)
    while statements.fuel > 0:
        statements.statement()
    return statements.b.program


def _build_structured(rng, settings, largest):
    (element,) = rng.choices([FLOAT, DOUBLE, I32, I16], [40, 50, 7, 3])
    flags = _flags(rng, element) if rng.random() < 0.6 else [""]
    if element.is_float and rng.random() < 0.25:
        promises = rng.sample(["nnan", "ninf", "nsz"], rng.randint(1, 3))
        flags = [" ".join(promises)] * 3 + [" ".join(promises[1:])] * (rng.random() < 0.3)
    (most,) = rng.choices([6, 12, 18], [2, 4, 4]) if not _unrolls(settings) else (5,)
    sizes = [rng.randint(most // 2, most), rng.randint(1, most)][: rng.randint(1, 2)]
    conflicts = _allows_conflicts(settings) and rng.random() < 0.1
    theme = Theme(element, [min(size, largest) for size in sizes], flags, conflicts, rng.choice([1, 1, 2, 3]))
    program = _build_statements(StructuredStatements, rng, settings, theme)
    return program, 2 * _specials(program, flags)


def _build_algorithm(rng, settings, largest):
    """Quotients and roots round, so there are no flags that allow another order."""
    (most,) = rng.choices([5, 9, 18], [6, 6, 1]) if not _unrolls(settings) else (5,)
    sizes = [min(size, largest) for size in (rng.randint(most // 2, most), rng.randint(1, min(most, 9)))]
    flags = rng.choice([[""]] * 5 + [["nnan ninf"]])
    theme = Theme(rng.choice([FLOAT, DOUBLE]), sizes, flags, conflicts=False, fuel=1)
    program = _build_statements(AlgorithmStatements, rng, settings, theme)
    return program, rng.sample(_specials(program, flags), 2)


def _is_beyond_llvm(program, settings):
    """Whether LLVM fails on a part that is not ours to change, as it would with no matrix code at all."""
    for function in program.text().split("define ")[1:]:
        header = function.partition("\n")[0]
        wide_lanes = map(int, re.findall(r"<(\d+) x (?:i64|double)>", header))
        if "+zvl256b" in settings.features and max(wide_lanes, default=0) > 32:
            return True  # passing more than eight registers' worth can fail an assertion
        if "<1 x i1>" in header and settings.cpu in ("x86-64-v4", "native"):
            return True  # AVX-512's calling convention aborts
        is_ours = "@llvm.matrix." in function
        if not is_ours and _WORK_ON_ODD_SINGLE.search(function):
            return True
        # ARMv7's NEON flushes denormals, and LLVM takes even a scalar `minimum` there.
        on_neon = r"@llvm\.m(in|ax)imum\.v\d+f32" if is_ours else r"= (?!load )[^\n]* x float>"
        if settings.triple.startswith("armv7") and re.search(on_neon, function):
            return True
    return False


_BUILDERS = {
    "expressions": _build_expressions,
    "loops": _build_array_loop,
    "structure": _build_structured,
    "subscripts": _build_algorithm,
}
KINDS = list(_BUILDERS)
_KIND_BY_REMAINDER = 5 * ["expressions"] + 3 * ["loops"] + 3 * ["structure"] + ["subscripts"]


def kind_of(seed):
    return _KIND_BY_REMAINDER[seed % len(_KIND_BY_REMAINDER)]


def _settings(seed, target):
    """The kinds that only the tuned pipeline treats specially get more draws, so that most meet it."""
    rng = random.Random(seed)
    draws = [random_settings(rng, **target) for _ in range(1 if kind_of(seed) == "expressions" else 3)]
    settings = next((each for each in draws if each.is_tuned), draws[0])
    if kind_of(seed) == "subscripts":  # whose data cannot stay small integers
        flags = {name: value for name, value in settings.flags.items() if name != "matrix_allow_contract"}
        steps = ",".join(step for step in settings.steps if step != "instcombine")
        return replace(settings, flags=flags, passes=steps or None)
    return settings


def _reruns(seed, program, memory, specials):
    """Other data for the same program, with each of these specials in the elements that it touches."""
    rng = np.random.default_rng(seed)
    inputs = [each for each in program.buffers if each in memory.inputs and each.element.is_float]
    for name in specials if inputs else ():
        touched = [buffer.data[memory.access[buffer] != 0] for buffer in inputs]
        add_special(rng, name, touched)
        changes = {buffer: buffer.data.copy() for buffer in inputs}
        for buffer, data in zip(inputs, touched, strict=True):
            changes[buffer][memory.access[buffer] != 0] = data
        yield f"in a rerun with {name}", changes


def generate(seed, largest=1000, **target):
    """A program with one right answer, and its settings. `largest` caps the dimensions."""
    settings, build = _settings(seed, target), _BUILDERS[kind_of(seed)]
    for draft in itertools.count():
        with contextlib.suppress(UnspecifiedError):
            program, specials = build(random.Random(f"{seed}/{draft}"), settings, largest)
            require(len(program.arguments) <= MOST_ARGUMENTS, "too many arguments")
            require(not _is_beyond_llvm(program, settings), "LLVM cannot compile it")
            memory = program.run()
            for buffer, data in memory.contents.items():
                require(not buffer.element.is_float or np.isfinite(data).mean() > 0.5, "NaNs hide errors")
            program.reruns = list(_reruns(seed, program, memory, specials))
            return program, settings
