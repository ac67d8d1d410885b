"""What happens round the kernel: memory layouts, `out`, the cache, captured values and other processes."""

import dataclasses
import functools
import pickle
import subprocess
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from agreement import assert_agrees, assert_same, normal

import matrixopt
from matrixopt.stacks.calling import native

N = 70
A, B, M = normal(N, 2, 2), normal(N + 1, 2, 2)[1:], normal(2, 2)
slow = pytest.mark.slow


@matrixopt.jit
def product(a, b):
    return a @ b


@pytest.fixture
def compilations(monkeypatch):
    jobs, run = [], native.run_pooled
    monkeypatch.setattr(native, "run_pooled", lambda job: jobs.append(job) or run(job))
    return jobs


def misaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, :, ::-1],
    "strided": lambda a: np.repeat(a, 3, axis=2)[..., ::3],
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "misaligned": misaligned,
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "read-only": lambda a: np.frombuffer(a.tobytes()).reshape(a.shape),
    "unpickled": lambda a: pickle.loads(pickle.dumps(a)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    a = LAYOUTS[layout](A)
    assert_same(product(a, B), a @ B)


@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"broadcast", "read-only"}))
def test_out_layouts(layout):
    out = LAYOUTS[layout](np.zeros_like(A))
    assert product(A, B, out=out) is out
    assert_same(out.astype(float), A @ B)


@pytest.mark.parametrize("shift", [-9, -1, 0, 1, 9])
def test_out_may_overlap_an_input(shift):
    memory = normal(4 * N + 20)
    a, out = (memory[start : start + 4 * N].reshape(N, 2, 2) for start in (10, 10 + shift))
    expected = a @ B
    assert_same(product(a, B, out=out), expected)


def test_bad_out():
    with pytest.raises(ValueError, match="read-only"):
        product(A, B, out=LAYOUTS["read-only"](A))
    with pytest.raises(ValueError, match="shape"):
        product(A, B, out=np.zeros((N - 1, 2, 2)))
    with pytest.raises(TypeError, match="cast"):
        product(A, B, out=np.zeros(A.shape, int))


@slow
def test_out_for_several_results():
    compiled, first = matrixopt.jit(lambda a, b: (a @ b, b @ a)), A.copy()
    results = compiled(first, B, out=(first, None))
    assert results[0] is first
    assert_same(results, (A @ B, B @ A))


@slow
def test_writing_to_arguments():
    def function(a, m, out):
        a -= a @ m
        m[0] = 1
        return np.matmul(a, m, out=out)

    assert_agrees(function, A.copy(), M.copy(), np.empty_like(A))
    with pytest.raises(matrixopt.MatrixOptError, match="overlaps"):
        matrixopt.jit(function)(a := A.copy(), M.copy(), a)


def test_lengths_and_scalars_need_no_new_code(compilations):
    def function(a, dt):
        result = np.zeros(a.shape)
        result[..., 0, :] = a[..., 1, :] * (dt**2 / a.shape[0] if dt > 0 else 0)
        return result

    compiled = matrixopt.jit(function)
    for length in 3, 1, 2, 1000:
        assert_agrees(function, normal(length, 2, 2), 0.1 * length, compiled=compiled)
    assert len(compilations) == 1


def test_calls_leak_no_references():
    out = np.empty_like(A)
    product(A, B.mT, out=out)
    before = sys.getrefcount(A), sys.getrefcount(out)
    product(A, B.mT, out=out)
    assert (sys.getrefcount(A), sys.getrefcount(out)) == before
    assert sys.getrefcount(product(A, B)) == sys.getrefcount(A @ B)


SOURCE = """
import config
scale, table, matrix = 2.0, {"key": [2.0]}, np.eye(2) * 2
def helper(factor=2.0): return factor
def make(factor):
    def closure(): return factor
    return closure
closure = make(2.0)
partly = functools.partial(lambda table: table["key"][0], table)
class Model:
    shared = 2.0
    def __init__(self): self.own = 2.0
    def method(self): return self.shared
    def __call__(self): return self.own
    @property
    def derived(self): return self.own
model = Model()
@dataclasses.dataclass(slots=True)
class Slotted: value: float
slotted = Slotted(2.0)
nested = matrixopt.jit(lambda: scale)
queue, word = __import__("collections").deque([2.0]), "own"
"""
CHANGES = [
    ("scale", "scale = 3.0"),
    ("table['key'][0]", "table['key'][0] = 3.0"),
    ("matrix[0, 0]", "matrix[0, 0] = 3"),
    ("helper()", "def helper(): return 3.0"),
    ("helper()", "helper.__defaults__ = (3.0,)"),
    ("closure()", "closure.__closure__[0].cell_contents = 3.0"),
    ("partly()", "table['key'] = [3.0]"),
    ("config.value", "config.value = 3.0"),
    ("model.own", "model.own = 3.0"),
    ("model.derived", "model.own = 3.0"),
    ("model()", "model.own = 3.0"),
    ("model.method()", "Model.shared = 3.0"),
    ("model.method()", "model.shared = 3.0"),
    ("model.method()", "Model.method = lambda self: 3.0"),
    ("getattr(model, word)", "model.own = 3.0"),
    ("getattr(model, 'absent', 2.0)", "model.absent = 3.0"),
    ("slotted.value", "slotted.value = 3.0"),
    ("dataclasses.astuple(slotted)[0]", "slotted.value = 3.0"),
    ("nested()", "scale = 3.0"),
    ("queue[0]", "queue[0] = 3.0"),
    ("abs(2.0)", "abs = lambda x: 3.0"),
    ("sum([scale for _ in range(1)])", "scale = 3.0"),
]


@pytest.mark.parametrize(("factor", "change"), CHANGES)
def test_no_stale_result(factor, change, monkeypatch):
    monkeypatch.setitem(sys.modules, "config", config := types.ModuleType("config"))
    config.value = 2.0
    namespace = {each.__name__: each for each in (dataclasses, functools, matrixopt)} | {"np": np}
    exec(f"{SOURCE}\ncompiled = matrixopt.jit(lambda a: a * {factor})", namespace)
    assert_same(namespace["compiled"](A), A * 2)
    exec(change, namespace)
    assert_same(namespace["compiled"](A), A * 3)


class Filter:
    def __init__(self, transition):
        self.transition = transition

    @matrixopt.jit
    def predict(self, a):
        return product(self.moved(), a)

    def moved(self):
        result = np.eye(2)
        result[0] = self.transition[0]
        return result


@slow
def test_methods_and_nested_calls():
    for each in Filter(M), Filter(2 * M):
        assert_same(each.predict(A), each.moved() @ A)
    assert "llvm.matrix.multiply" in each.predict.ir(A)


def test_threads_share_one_compilation(compilations):
    compiled = matrixopt.jit(lambda a: a @ a + 0.125)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(compiled, [A, B] * 8))
    assert_same(results, [each @ each + 0.125 for each in [A, B] * 8])
    assert len(compilations) == 1


def test_the_gil_is_released():
    """With no switch interval, the other thread can run only if the call lets it."""
    a, interval, go, ran = normal(100_000, 2, 2), sys.getswitchinterval(), threading.Event(), []
    out = product(a, a)
    product(a, a, out=out)
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        assert any(product(a, a, out=out) is out and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_pickle():
    assert pickle.loads(pickle.dumps(product)) is product
    assert_same(pickle.loads(pickle.dumps(matrixopt.jit(np.matmul)))(A, B), A @ B)


SCALING_OUT = """
import multiprocessing, dask.array as da, joblib, numpy as np, matrixopt
SCALE = 2

@matrixopt.jit
def spread(P, H):
    return SCALE * H @ P @ H.mT

if __name__ == "__main__":
    P, H = np.random.default_rng(0).random((1000, 3, 3)), np.ones((3, 3))
    expected, parts = spread.__wrapped__(P, H), np.array_split(P, 3)
    jobs = joblib.Parallel(2, max_nbytes=100)(joblib.delayed(spread)(each, H) for each in parts)
    np.testing.assert_allclose(np.concatenate(jobs), expected)
    blocks = da.from_array(P, (300, 3, 3)).map_blocks(spread, H=H, dtype=float)
    for scheduler in "threads", "processes":
        np.testing.assert_allclose(blocks.compute(scheduler=scheduler, num_workers=2), expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_allclose(pool.apply(spread, (P[0], H)), expected[0])
"""


@slow
def test_joblib_dask_and_multiprocessing(tmp_path):
    (script := tmp_path / "script.py").write_text(SCALING_OUT)
    finished = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_the_package_imports_no_numpy():
    code = "import sys, matrixopt, matrixopt.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
