"""From a job's input to its output: read, choose the target, run the passes in order, write."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from matrixopt.errors import MatrixOptError, suggestion
from matrixopt.ir.function import Function
from matrixopt.ir.safeguards import hide_products, restore_products
from matrixopt.job import Job, Listener, Result
from matrixopt.llvm.machine import Cpu, choose_cpu, host_triple
from matrixopt.llvm.module import DEFAULT_PIPELINES, LLVM_PASSES, Module
from matrixopt.llvm.reading import is_bitcode, read_module
from matrixopt.passes.catalogue import PASSES
from matrixopt.passes.cpu import set_cpu
from matrixopt.passes.observer import Observer
from matrixopt.passes.runner import run_pass
from matrixopt.report.log import RemarkLog
from matrixopt.report.remarks import Remark

_NESTING = re.compile(r"(?:module|cgscc|function|loop|loop-mssa)(?:<[\w;-]*>)?\(([^()]*)\)")
_SPELLINGS = {"lower-matrix-intrinsics-minimal": "lower-matrix-intrinsics<minimal>"}
PASS_NAMES = (*PASSES, *_SPELLINGS, *LLVM_PASSES)


def run(job: Job, listener: Listener) -> Result:
    """LLVM may end the process that calls this, so the ways in go through `worker`."""
    progress = _Progress(job, listener)
    chosen = None if job.passes is None else parse_passes(job.passes)
    damage = ", which may be corrupt" if is_bitcode(job.source) else ""
    with progress.stage("read", f"reading '{job.name}'{damage}"):
        needs_target = job.mcpu or job.mattr or job.wants_machine_code
        fallback_triple = host_triple() if needs_target else ""
        module = read_module(job.source, job.name, job.mtriple, fallback_triple, job.data_layout)
    cpu = Cpu()
    if job.mcpu or job.mattr:
        with progress.stage("set CPU", "choosing the CPU"):
            cpu = choose_cpu(module.triple, job.mcpu or "", job.mattr or "")
            module.replace(set_cpu(module.text, cpu.name, cpu.features))
    for name in _schedule(job, chosen, has_target=bool(module.triple)):
        with progress.stage(name, f"running {name} on '{job.name}'"):
            if name in PASSES:
                module.replace(run_pass(name, module.text, job.options, progress))
            elif name in DEFAULT_PIPELINES:
                module.replace(hide_products(module.text))
                module.run(name, cpu)
                module.replace(restore_products(module.text))
            else:
                module.run(name, cpu)
        if name not in PASSES and job.print_after_all:
            progress.dump(name, "[module]", module.text)
    with progress.stage("write", f"generating code for '{job.name}'"):
        output = _output(module, job, cpu)
    if job.time_passes:
        listener.show(progress.timing_report())
    return Result(output, progress.remarks.yaml)


def parse_passes(text: str) -> list[str]:
    """opt's syntax. Each pass runs over the whole module, so `function(...)` and its like only group."""
    flat, count = text, 1
    while count:
        flat, count = _NESTING.subn(r"\1", flat)
    names = [_SPELLINGS.get(name, name) for name in map(str.strip, flat.split(",")) if name]
    for name in names:
        if name not in PASS_NAMES:
            raise MatrixOptError(f"unknown pass '{name}'{suggestion(name, PASS_NAMES)}")
    return names


def _schedule(job: Job, chosen: list[str] | None, has_target: bool) -> list[str]:
    """LLVM's pipeline runs first to inline and promote what we lower, and again to tidy what we emit."""
    lowering = "matrix-tuned" if has_target else "lower-matrix-intrinsics"
    names = []
    for name in [lowering] if chosen is None else chosen:
        names += [name, lowering, name] if job.enable_matrix and name in DEFAULT_PIPELINES else [name]
    around = [] if job.opt_level is None else [f"default<O{job.opt_level}>"]
    return [*around, *names, *around]


def _output(module: Module, job: Job, cpu: Cpu) -> bytes:
    if job.wants_machine_code:
        level = 2 if job.opt_level is None else job.opt_level  # llc's default
        return module.as_machine_code(job.filetype == "obj", cpu, opt=level, reloc=job.relocation_model)
    if job.filetype == "bc":
        return module.as_bitcode()
    return module.as_text() if job.filetype else b""


class _Progress(Observer):
    """Turns what the passes do into the timings, dumps and remarks that the job asks for."""

    def __init__(self, job: Job, listener: Listener) -> None:
        self._job, self._listener = job, listener
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self.remarks = RemarkLog(job.pass_remarks, job.pass_remarks_missed, job.saves_remarks)
        self.wants_remarks = self.remarks.is_wanted

    def show(self, text: str) -> None:
        self._listener.show(text)

    @contextmanager
    def stage(self, name: str, activity: str) -> Iterator[None]:
        self._listener.begin(activity)
        with self.step(name):
            yield

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Charge `name` with the time that no step inside it accounts for."""
        start, charged = time.perf_counter(), sum(self._seconds.values())
        yield
        inside = sum(self._seconds.values()) - charged
        self._seconds[name] += time.perf_counter() - start - inside

    def after_step(self, name: str, function: Function) -> None:
        if self._job.print_after_all:
            self.dump(name, function.name, str(function))

    def dump(self, after: str, unit: str, text: str) -> None:
        self.show(f"; *** IR Dump After {after} on {unit} ***\n{text.rstrip()}\n")

    def remark(self, remark: Remark) -> None:
        if shown := self.remarks.add(remark):
            self.show(shown)

    def timing_report(self) -> str:
        total = sum(self._seconds.values())
        rows = [*sorted(self._seconds.items(), key=lambda row: -row[1]), ("Total", total)]
        lines = (f"{seconds:9.4f} {seconds / total:7.1%}  {name}\n" for name, seconds in rows)
        return "".join(["Pass execution timing report\n  seconds   share  name\n", *lines])
