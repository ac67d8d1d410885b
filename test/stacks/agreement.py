"""Comparing a compiled function with the undecorated one."""

import copy

import numpy as np

import matrixopt


def normal(*shape, dtype=np.float64):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def positive_definite(*shape, dtype=np.float64):
    root = normal(*shape, dtype=dtype)
    return root @ root.mT + np.eye(shape[-1], dtype=dtype)


def assert_same(actual, expected, tolerance=None):
    """In type, dtype and shape, and in value to rounding."""
    assert type(actual) is type(expected)
    if isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()), tolerance)
    elif isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, tolerance)
    elif isinstance(expected, np.ndarray | np.generic) and expected.dtype.kind == "f":
        tolerance = tolerance or 2000 * np.finfo(expected.dtype).eps
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        np.testing.assert_allclose(actual, expected, tolerance, tolerance * scale, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def assert_agrees(function, *arguments, compiled=None, **keywords):
    """In its result, and in what it does to its arguments."""
    copies = copy.deepcopy((arguments, keywords))
    with np.errstate(all="ignore"):
        expected = function(*copies[0], **copies[1])
    assert_same((compiled or matrixopt.jit(function))(*arguments, **keywords), expected)
    for given, changed in zip(arguments, copies[0], strict=True):
        if isinstance(given, np.ndarray):
            assert_same(given, changed)
