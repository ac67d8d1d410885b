"""LLVM frees a context's modules with it, so a module must be freed first."""

import subprocess
import sys

COLLECT_A_CYCLE = """
import gc
from llvmlite.binding import ModuleRef, context
from matrixopt.llvm.module import parse

def announce(kind):
    dispose = kind._dispose
    kind._dispose = lambda self: (print(kind.__name__, flush=True), dispose(self))

announce(ModuleRef)
announce(context.ContextRef)
cycle = [parse("declare void @f()")]
cycle.append(cycle)
del cycle
gc.collect()
"""


def test_the_collector_frees_a_module_before_its_context():
    ran = subprocess.run([sys.executable, "-c", COLLECT_A_CYCLE], capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stdout.split()) == (0, ["ModuleRef", "ContextRef"])
