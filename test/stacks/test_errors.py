"""What cannot be compiled is refused, by name and line. What NumPy refuses raises what NumPy raises."""

import math
import time

import numpy as np
import pytest
from agreement import normal

import matrixopt

A, PLAIN, HISTORY, RANDOM = normal(100, 3, 3), np.zeros((100, 3, 3)), [], np.random.default_rng(0)


def swallowing(a):
    try:
        return np.sort(a)
    except Exception:
        return a


def remembering(a, holder=swallowing):
    holder.last = a


REFUSED = [
    (lambda a: a if a[..., 0, 0] > 0 else -a, "branching"),
    (lambda a: np.linalg.eigh(a), "np.linalg.eigh is not supported"),
    (lambda a: a.sum(), "np.sum works across an axis of length 100"),
    (lambda a: a - a[0], "indexing works across"),
    (lambda a: a[1:], "indexing works across"),
    (lambda a: np.concatenate([a, a]), "np.concatenate works across"),
    (lambda a: a.reshape(-1, 3), "np.reshape works across"),
    (lambda a: a[a > 0], "indexing by an array"),
    (lambda a: a * 1j, "np.multiply has dtype complex128"),
    (lambda a: a.astype(np.float16), "np.astype has dtype float16"),
    (lambda a: math.sqrt(a[:, 0, 0]), "conversion to a Python float"),
    (lambda a: np.add(a, a, where=a > 0), "this form of np.add .*where"),
    (lambda a: a.tolist(), "the attribute 'tolist'"),
    (lambda a: np.add(a, 1, out=PLAIN), "np.add writes to a plain array"),
    (lambda a: PLAIN.__setitem__(..., a), "conversion to a plain array"),
    (lambda a: print(a), "printing an array"),
    (lambda a: a + np.random.rand(), "'random' is not supported"),
    (lambda a: a + time.time(), "time is not supported"),
    (lambda a: a + RANDOM.normal(), "changes what it captures"),
    (lambda a: HISTORY.append(a), "keeping a value"),
    (lambda a: {a.dtype}, "a result must be"),
]


@pytest.mark.parametrize(("function", "message"), REFUSED)
def test_refused(function, message):
    place = f"test_errors.py:{function.__code__.co_firstlineno}:"
    with pytest.raises(matrixopt.MatrixOptError, match=rf"{place}\d+: matrixopt.jit: .*{message}"):
        matrixopt.jit(function)(A)


def test_a_handler_cannot_hide_a_refusal():
    with pytest.raises(
        matrixopt.MatrixOptError, match=f":{swallowing.__code__.co_firstlineno + 2}:.*np.sort"
    ):
        matrixopt.jit(lambda a: swallowing(a))(A)


def test_an_effect_is_refused_before_it_happens():
    with pytest.raises(matrixopt.MatrixOptError, match="assigning to 'last'"):
        matrixopt.jit(remembering)(A)
    assert not hasattr(swallowing, "last")


@pytest.mark.parametrize("argument", [A.astype(complex), A.astype(object), np.ma.array(A)])
def test_other_arrays_are_refused(argument):
    with pytest.raises(matrixopt.MatrixOptError, match="an argument"):
        matrixopt.jit(lambda a: a @ a)(argument)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: a @ a[..., :2, :], ValueError),
        (lambda a: a + np.ones(4), ValueError),
        (lambda a: a[..., 3], IndexError),
        (lambda a: a.sum(axis=3), np.exceptions.AxisError),
        (lambda a: np.stack([a, a[..., :1]], axis=-1), ValueError),
        (lambda a: a.astype(int).__iadd__(0.5), TypeError),
        (lambda a: np.zeros((3, 3)).__iadd__(a), ValueError),
        (lambda a: a.missing, AttributeError),
    ],
)
def test_numpys_errors(function, error):
    for each in function, matrixopt.jit(function):
        with pytest.raises(error):
            each(A)
