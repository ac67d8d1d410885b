"""Whole random programs. One seed fixes the program, its data and its settings."""

import contextlib
import itertools
import random
import re

import numpy as np

from .array_loops import ArrayLoop
from .arrays import trim_buffers
from .builder import Builder
from .elements import DOUBLE, FLOAT, HALF, I8, I16, I32, I64, ODD, PORTABLE_ODD, UnspecifiedError
from .expressions import Expressions, Theme
from .semantics import require
from .settings import HOST_TRIPLE, random_settings

MOST_ARGUMENTS = 64
_SEEDS_PER_ARRAY_LOOP = 3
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


class Statements(Expressions):
    def __init__(self, rng, builder, theme):
        super().__init__(rng, builder, theme)
        self.depth = 0

    def shape(self):
        return self.dimension(), self.dimension()

    def statement(self):
        kinds = {self.assign: 8, self.update_memory: 3, self.define: 1.5, self.store_scalar: 0.5}
        if self.depth < 2:
            kinds |= {self.loop: 4, self.branch: 2, self.local: 1}
        self.depth += 1
        self.pick(kinds)(self.theme.element, self.shape())
        self.depth -= 1

    def maybe_statement(self, probability):
        if self.fuel > 0 and self.chance(probability):
            self.statement()

    def output(self, value, shape):
        shape = self.reshaped(shape)
        self.write(value, self.site(value.element, shape), shape)

    def assign(self, element, shape):
        early = self.chance(0.3) and self.site(element, shape)
        value = self.operation(element, shape)
        if self.chance(self.disturbance):
            self.disturb(element, shape)
        if early:
            self.write(value, early, shape)
        else:
            self.output(value, shape)

    def define(self, element, shape):
        """A value that is used later, perhaps in a loop or under a condition."""
        value = self.remember(self.matrix(element, shape), shape)
        self.statement()
        if self.chance(0.7):
            self.output(value, shape)
        else:
            with self.b.inside(self.b.branch(self.selector()).blocks[1]), self.scope():
                self.output(value, shape)

    def update_memory(self, element, shape):
        site = self.site(element, shape)
        old = self.remember(self.read(site, shape), shape)
        if self.chance(self.disturbance):
            self.disturb(element, shape)
        self.write(self.updated(old, shape), site, shape)
        if self.chance(0.25):
            self.output(old, shape)

    def store_scalar(self, element, shape):
        value = self.operation(element, shape)
        self.b.store(self.b.extract(value, self.index(value.lanes)), self.place(element, 1))

    def local(self, element, shape):
        """A matrix that goes through an alloca or a global, and is used after its lifetime."""
        sigil = self.pick({"%": 4, "@": 1})
        marked = sigil == "%" and self.chance(0.8)
        lanes = shape[0] * shape[1]
        pointer = self.b.local(element, lanes, self.rng.choice([1, 8, 64]), sigil)
        self.b.begin_lifetime(pointer, marked)
        self.b.store(self.matrix(element, shape), pointer)
        with self.scope():
            self.pointers.append(pointer)
            self.maybe_statement(0.6)
        value = self.remember(self.b.load(pointer, lanes), shape)
        self.b.end_lifetime(pointer, marked)
        if self.chance(0.3):
            self.local(element, shape)  # which may take over the stack slot
        self.output(self.updated(value, shape), shape)

    def loop(self, element, shape):
        shapes = [
            shape if self.chance(0.8) else self.shape() for _ in range(self.pick({0: 1, 1: 4, 2: 3, 3: 1}))
        ]
        initial = [self.matrix(element, its_shape) for its_shape in shapes]
        last = self.rng.choice([0, 1, 2, 2, 3, 4])
        loop = self.b.loop(self.b.run_time(last) if self.chance(0.8) else self.b.scalar(last))
        phis = [
            (self.b.phi(loop, value), its_shape) for value, its_shape in zip(initial, shapes, strict=True)
        ]
        outside = len(self.matrices)
        for phi, its_shape in phis:
            self.remember(phi.result, its_shape)
        self.counters.append((loop.result, last))
        _, head, tail = loop.blocks
        if rotated := self.chance(0.5):
            with self.b.inside(head):
                self._iterate(phis)
        if not rotated or self.chance(0.2):
            with self.b.inside(tail), self.scope():
                self._iterate(phis)
        self.counters.pop()
        visible = self.matrices[outside:]
        for phi, its_shape in phis:
            finals = [value for value, _ in visible if value is phi.operands[1]]
            self.output(finals[0] if finals and self.chance(0.7) else phi.result, its_shape)
        if self.chance(0.3) and (older := [*visible, *zip(initial, shapes, strict=True)]):
            self.output(*self.rng.choice(older))

    def _iterate(self, phis):
        if not phis or self.chance(0.2):
            self.statement()
        for phi, shape in phis:
            peers = [other.result for other, its_shape in phis if its_shape == shape and other is not phi]
            old = self.rng.choice(peers) if peers and self.chance(0.5) else phi.result
            phi.operands[1] = old if old is not phi.result and self.chance(0.6) else self._next(old, shape)
        if phis and self.chance(0.25):
            phi, shape = self.rng.choice(phis)
            self.output(phi.result, shape)  # the old value, after its update
        self.maybe_statement(0.25)

    def _next(self, old, shape):
        """An update: plain, in an inner loop, under a condition, or from nothing."""
        kind = self.pick({"plain": 8, "loop": 1.5, "branch": 1.5, "other": 1}) if self.fuel > -2 else "plain"
        if kind == "other":
            return self.matrix(old.element, shape)
        if kind == "branch":
            return self._merge(old, shape)
        if kind == "loop":
            return self._inner_loop(old, shape)
        new = self.updated(old, shape)
        return self.updated(new, shape) if self.fuel > 0 and self.chance(0.3) else new

    def _inner_loop(self, old, shape):
        last = self.rng.randrange(4)
        loop = self.b.loop(self.b.run_time(last))
        phi = self.b.phi(loop, old)
        rotated = self.chance(0.5)
        with self.b.inside(loop.blocks[1 if rotated else 2]), self.scope():
            self.counters.append((loop.result, last))
            phi.operands[1] = self.updated(self.remember(phi.result, shape), shape)
        return self.remember(phi.operands[1] if rotated else phi.result, shape)

    def branch(self, element, shape):
        old = self.matrix(element, shape)
        self.output(self._merge(old, shape), shape)
        if self.chance(0.3):
            self.output(old, shape)

    def _merge(self, old, shape):
        branch = self.b.branch(self.selector(), as_switch=self.chance(0.2))
        incoming = [old, old]
        for arm in range(self.rng.randint(1, 2)):
            with self.b.inside(branch.blocks[1 + arm]), self.scope():
                incoming[arm] = (
                    self.updated(old, shape) if self.chance(0.7) else self.matrix(old.element, shape)
                )
                self.maybe_statement(0.25)
        if self.chance(0.2):
            other = self.rng.choice(self.known(old.element, shape) or [old])
            self.remember(self.b.phi(branch, old, other).result, shape)
        return self.remember(self.b.phi(branch, *incoming).result, shape)


def _dimensions(rng, settings, element):
    """A few sizes. Code that is unrolled, or scalar in LLVM, gets sizes that compile quickly."""
    unrolled = not settings.is_tuned or settings.flags.keys() & {
        "fuse_matrix_tile_size",
        "fuse_matrix_use_loops",
        "fuse_matrix_loops_threshold",
    }
    if element in ODD or (element == HALF and settings.cpu in _CPUS_WITH_SCALAR_HALF):
        ranges = [(1, 4)] * 2 if rng.random() < 0.93 else [(1, 1), (17, 18)]
    elif unrolled:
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


def _builder(rng, settings, flags):
    # Run by name, instcombine turns (−A)·B into −(A·B), which changes the sign of a zero.
    loses_signs = "instcombine" in settings.steps
    return Builder(
        rng.getrandbits(64),
        row_major=settings.row_major,
        exact=any(flags) or loses_signs or "matrix_allow_contract" in settings.flags,
        signed_zeros=set(flags) <= {"", "contract"} and not loses_signs,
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
    return builder.program


def _build(rng, settings, largest):
    odd = rng.choice(ODD if settings.triple == HOST_TRIPLE else PORTABLE_ODD)
    (element,) = rng.choices([FLOAT, DOUBLE, I32, I8, I16, I64, HALF, odd], [30, 30, 12, 6, 6, 6, 4, 6])
    flags = _flags(rng, element)
    must_agree = settings.flags.keys() & {"verify_matrix_shapes", "matrix_shape_conflict"}
    theme = Theme(
        element,
        [min(size, largest) for size in _dimensions(rng, settings, element)],
        flags,
        conflicts=not must_agree and rng.random() < 0.3,
        fuel=rng.choice([1, 2, 2, 3, 3, 4, 5, 8]),
    )
    builder = _builder(rng, settings, flags)
    statements = Statements(rng, builder, theme)
    while statements.fuel > 0:
        statements.statement()
    return builder.program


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


def is_array_loop(seed):
    return seed % _SEEDS_PER_ARRAY_LOOP == 0


def _settings(seed, target):
    """A loop over arrays gets more draws, so that most meet the tuned pipeline."""
    rng = random.Random(seed)
    draws = [random_settings(rng, **target) for _ in range(3 if is_array_loop(seed) else 1)]
    return next((each for each in draws if each.is_tuned), draws[0])


def generate(seed, largest=1000, **target):
    """A program with one right answer, and its settings. `largest` caps the dimensions."""
    settings = _settings(seed, target)
    build = _build_array_loop if is_array_loop(seed) else _build
    for draft in itertools.count():
        with contextlib.suppress(UnspecifiedError):
            program = build(random.Random(f"{seed}/{draft}"), settings, largest)
            require(len(program.arguments) <= MOST_ARGUMENTS, "too many arguments")
            require(not _is_beyond_llvm(program, settings), "LLVM cannot compile it")
            for buffer, data in program.run().contents.items():
                require(not buffer.element.is_float or np.isfinite(data).mean() > 0.5, "NaNs hide errors")
            return program, settings
