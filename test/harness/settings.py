"""How a program is lowered and compiled: its CPU, its pipeline and its flags."""

import platform
from dataclasses import dataclass, field, replace

import llvmlite.binding as llvm

HOST_TRIPLE = llvm.get_process_triple()
TUNED = "matrix-tuned"
COLUMNS = "lower-matrix-intrinsics"
MINIMAL = "lower-matrix-intrinsics<minimal>"

_X86_CPUS = {
    "x86-64": [],
    "x86-64-v2": ["sse4.2", "popcnt"],
    "sandybridge": ["avx"],
    "x86-64-v3": ["avx2", "fma", "bmi2", "f16c"],
    "x86-64-v4": ["avx512f", "avx512bw", "avx512dq", "avx512vl"],
}


def _host_cpus():
    if platform.machine() != "x86_64":
        return ["native"]
    features = llvm.get_host_cpu_features()
    return [cpu for cpu, needs in _X86_CPUS.items() if all(features.get(name) for name in needs)] + ["native"]


HOST_CPUS = _host_cpus()


@dataclass(frozen=True)
class Settings:
    cpu: str | None = None  # None: no target is known
    passes: str | None = None
    flags: dict = field(default_factory=dict, hash=False)
    triple: str = HOST_TRIPLE
    attributes: str | None = None  # if given, the IR names the target itself, as clang's does
    opt_level: int | None = None  # LLVM's pipeline as matrixopt runs it, round its own passes
    then_o2: bool = False  # LLVM's pipeline over matrixopt's output
    features: str = ""  # beyond the CPU's own

    def with_flags(self, **flags):
        return replace(self, flags=self.flags | flags)

    @property
    def row_major(self):
        return self.flags.get("matrix_default_layout") == "row-major"

    @property
    def is_tuned(self):
        return self.cpu is not None and COLUMNS not in (self.passes or "")

    @property
    def steps(self):
        return self.passes.split(",") if self.passes else []

    @property
    def runs_llvm_passes(self):
        return bool(self.opt_level or set(self.steps) & set(_LLVM_PASSES))

    def module(self, program):
        if self.attributes is None:
            return program.text()
        cpu = llvm.get_host_cpu_name() if self.cpu == "native" else self.cpu
        features = f'"target-features"="{self.features}" ' if self.features else ""
        return f'target triple = "{self.triple}"\n\n' + program.text(
            f'"target-cpu"="{cpu}" {features}{self.attributes}'
        )

    def keywords(self):
        """The arguments for `matrixopt.optimize`."""
        target = {}
        if self.cpu and self.attributes is None:
            target = {"mtriple": self.triple, "mcpu": self.cpu, "mattr": self.features or None}
        chosen = {"passes": self.passes, "opt_level": self.opt_level, **target, **self.flags}
        return {name: value for name, value in chosen.items() if value is not None}

    def __str__(self):
        def option(name, value):
            text = str(value).lower() if isinstance(value, bool) else value
            return f"-O{value}" if name == "opt_level" else f"-{name.replace('_', '-')}={text}"

        options = [option(name, value) for name, value in self.keywords().items()]
        return " ".join(["matrixopt", *options]) + (", then LLVM's O2" if self.then_o2 else "")


# One of each way to lower, for the tests that are not random.
PIPELINES = {
    "no-target": Settings(),
    "minimal": Settings("native", MINIMAL),
    "unrolled-tiles": Settings(
        HOST_CPUS[0], COLUMNS, {"force_fuse_matrix": True, "fuse_matrix_tile_size": 3}
    ),
    "tile-loops": Settings("native", COLUMNS, {"force_fuse_matrix": True, "fuse_matrix_use_loops": True}),
    "tuned-native": Settings("native"),
    "tuned-then-O2": Settings(HOST_CPUS[0], then_o2=True),
}

_FLAG_VALUES = {
    "fuse_matrix": [False],
    "force_fuse_matrix": [True],
    "fuse_matrix_tile_size": [1, 2, 3, 4, 5, 8],
    "fuse_matrix_use_loops": [True, True, False],
    "fuse_matrix_loops_threshold": [0, 40, 200],
    "matrix_allow_contract": [True],
    "matrix_default_layout": ["row-major"],
    "matrix_split_matmul_remainder_over_threshold": [0, 96, 512],
    "matrix_shape_conflict": ["first-operand"],
    "verify_matrix_shapes": [True],
    "matrix_print_after_transpose_opt": [True],
}
_FORCED_SHARE = 0.3  # of the programs, in which even regions that do not pay are rewritten
_SINGLE_STEPS = [
    "matrix-transposes",
    "matrix-reuse",
    "matrix-chains",
    "matrix-subscripts",
    "matrix-batch",
    "matrix-elements",
    "matrix-fuse",
]
_LLVM_PASSES = [
    *["reassociate", "instcombine"] * 4,  # which swap operands, and so change what we would fuse
    *["newgvn", "sink", "simplifycfg"] * 2,
    *["sroa", "dse", "sccp", "loop-rotate", "lcssa", "adce"],
]
_ATTRIBUTES = ["", '"min-legal-vector-width"="0"', '"prefer-vector-width"="256"']


def _random_steps(rng, llvm_passes):
    """Our steps in any order and repeated, with LLVM's between them. Lowering comes last, or twice."""
    steps = []
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        steps.append(rng.choice(["matrix-fuse", rng.choice(_SINGLE_STEPS)]))
        if llvm_passes:
            steps += rng.choices(llvm_passes, k=rng.randrange(4))
    steps += rng.choices([TUNED, "matrix-lower", COLUMNS], [6, 3, 1])
    if rng.random() < 0.1:
        steps += [*rng.sample(llvm_passes, min(1, len(llvm_passes))), TUNED]
    return ",".join(steps)


def random_settings(rng, triple=HOST_TRIPLE, cpus=(None, *HOST_CPUS), features=""):
    cpu = rng.choice(cpus)
    flags = {}
    if rng.random() < 0.5:
        flags = {name: rng.choice(values) for name, values in _FLAG_VALUES.items() if rng.random() < 0.2}
    if rng.random() < _FORCED_SHARE:
        flags["force_fuse_matrix"] = True
    # LLVM merges loads that are read with different shapes, which makes a conflict.
    may_merge = not flags.keys() & {"verify_matrix_shapes", "matrix_shape_conflict"}
    steps = _random_steps(rng, _LLVM_PASSES if may_merge else [])
    (passes,) = rng.choices([None, TUNED, COLUMNS, MINIMAL, steps], [11, 1, 3, 1, 5])
    return Settings(
        cpu,
        passes,
        flags,
        triple,
        attributes=rng.choice(_ATTRIBUTES) if cpu and rng.random() < 0.25 else None,
        opt_level=2 if passes is None and may_merge and rng.random() < 0.05 else None,
        then_o2=rng.random() < 0.2,
        features=features,
    )
