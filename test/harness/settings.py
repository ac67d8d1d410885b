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

    def with_flags(self, **flags):
        return replace(self, flags=self.flags | flags)

    @property
    def row_major(self):
        return self.flags.get("matrix_default_layout") == "row-major"

    @property
    def is_tuned(self):
        return self.cpu is not None and self.passes in (None, TUNED)

    def module(self, program):
        if self.attributes is None:
            return program.text()
        cpu = llvm.get_host_cpu_name() if self.cpu == "native" else self.cpu
        return f'target triple = "{self.triple}"\n\n' + program.text(
            f'"target-cpu"="{cpu}" {self.attributes}'
        )

    def keywords(self):
        """The arguments for `matrixopt.optimize`."""
        target = {"mtriple": self.triple, "mcpu": self.cpu} if self.cpu and self.attributes is None else {}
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
    "matrix_allow_contract": [True],
    "matrix_default_layout": ["row-major"],
    "matrix_split_matmul_remainder_over_threshold": [0, 96, 512],
    "matrix_shape_conflict": ["first-operand"],
    "verify_matrix_shapes": [True],
    "matrix_print_after_transpose_opt": [True],
}
_SINGLE_STEPS = ["matrix-transposes", "matrix-reuse", "matrix-chains", "matrix-subscripts", "matrix-fuse"]
_ATTRIBUTES = ["", '"min-legal-vector-width"="0"', '"prefer-vector-width"="256"']


def random_settings(rng, triple=HOST_TRIPLE, cpus=(None, *HOST_CPUS)):
    cpu = rng.choice(cpus)
    steps = ",".join([*rng.sample(_SINGLE_STEPS, rng.randrange(4)), "matrix-lower"])
    (passes,) = rng.choices([None, TUNED, COLUMNS, MINIMAL, steps], [14, 1, 3, 1, 1])
    flags = {}
    if rng.random() < 0.5:
        flags = {name: rng.choice(values) for name, values in _FLAG_VALUES.items() if rng.random() < 0.2}
    # LLVM's pipeline merges loads that are read with different shapes, which makes a conflict.
    may_optimise = passes is None and not flags.keys() & {"verify_matrix_shapes", "matrix_shape_conflict"}
    return Settings(
        cpu,
        passes,
        flags,
        triple,
        attributes=rng.choice(_ATTRIBUTES) if cpu and rng.random() < 0.25 else None,
        opt_level=2 if may_optimise and rng.random() < 0.05 else None,
        then_o2=rng.random() < 0.2,
    )
