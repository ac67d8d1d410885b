"""Random functions, shapes, strides and dtypes, against NumPy.

A function is a list of statements, each of which NumPy accepts. Values are small whole numbers, so that
nearly all arithmetic is exact and rounding cannot tip a comparison. $MATRIXOPT_SEED chooses other functions.
"""

import os
import warnings

import numpy as np
import pytest
from agreement import assert_agrees
from hypothesis import given, note, seed, settings
from hypothesis import strategies as st

DTYPES = [
    "float64",
    "float64",
    "float32",
    "float32",
    "int64",
    "int32",
    "int16",
    "int8",
    "uint8",
    "uint64",
    "bool",
]
EXPRESSIONS = """
{a} @ {b}; {a} @ {b}.mT; {a}.mT @ {b}; {a} @ {a}.mT; np.vecdot({a}, {b}); np.matvec({a}, {b}); {a}.T
{a} + {b}; {a} - {b}; {a} * {b}; {a} * {scalar}; {scalar} - {a}; {a} / 4; -{a}; abs({a}); {a} ** 2; {a} * step
{a} // 3; {a} % 3; {a} + count; np.minimum({a}, {b}); np.maximum({a}, {scalar}); np.clip({a}, 0, 2)
np.where({a} > {b}, {a}, {b}); np.where({a} == 0, {scalar}, {b}); {a} <= {b}; ({a} % 5).astype('{dtype}')
{a}.mT; np.swapaxes({a}, {axis}, -1); {a}[..., {index}]; {a}[..., {index}, :]; {a}[..., {index}, {index}]
{a}[..., None]; {a}[..., None, :]; {a}[{index}]; {a}[..., ::-1]; {a}[..., 1:, :2]; {a}[..., [0, -1]]
{a}.sum({axis}); {a}.sum((-2, -1), keepdims=True); {a}.max({axis}); {a}.argmin({axis}); {a}.cumsum({axis})
np.trace({a}, axis1=-2, axis2=-1); np.diagonal({a}, 0, -2, -1); np.tril({a}); {a}.reshape(*{a}.shape[:-2], -1)
np.concatenate([{a}, {b}], {axis}); np.stack([{a}, {b}], {axis}); np.block([[{a}, {a}], [{b}, {b}]])
{a} + np.eye({a}.shape[-1], dtype='{dtype}'); {a} @ np.eye({a}.shape[-1], {size}, 1); np.zeros_like({a}) + {b}
np.einsum('...ij,...kj->...ki', {a}, {b}); np.einsum('...i,...j->...ij', {a}, {b}); {a} * len({b})
assigned({a}, (..., {index}), {b}[..., 0]); assigned({a}, (..., slice(1), slice(None)), {scalar})
"""
# These round, so nothing follows them.
ENDINGS = """
{a}; np.sqrt(abs({a} * 1.0)); {a}.mean({axis}); np.linalg.norm({a}, axis=-1); {a} / (abs({b}) + 1.5)
np.linalg.solve(dominant({a}), {b}); np.linalg.inv(dominant({a})[..., ::-1])
np.linalg.det(dominant({a})[..., ::-1]); np.linalg.cholesky(dominant({a}))
"""
LARGEST_VALUE, LARGEST_ARRAY, LARGEST_MATRIX = 500, 20_000, 200


def assigned(array, index, value):
    result = np.array(array)
    result[index] = value
    return result


def dominant(a):
    return np.tanh(a * np.float64(1)) + (a.shape[-1] + 1) * np.eye(a.shape[-1])


def templates(text):
    return st.sampled_from([each.strip() for each in text.strip().replace("\n", ";").split(";")])


@st.composite
def arrays(draw, stack, sizes):
    leading = draw(st.sampled_from([stack, stack, stack, (), stack[1:], (1,) * len(stack)]))
    shape = (
        *leading,
        *draw(st.lists(st.sampled_from(sizes), min_size=1, max_size=2) | st.just([sizes[0]] * 2)),
    )
    dtype = np.dtype(draw(st.sampled_from(DTYPES)))
    steps = draw(st.lists(st.sampled_from([1, 1, 1, 2, -1]), min_size=len(shape), max_size=len(shape)))
    lengths = [length * abs(step) for length, step in zip(shape, steps, strict=True)]
    values = np.random.default_rng(lengths).integers(0 if dtype.kind == "u" else -3, 4, lengths)
    return values.astype(dtype, order=draw(st.sampled_from("CCF")))[
        tuple(slice(None, None, n) for n in steps)
    ]


def draw_statement(draw, text, names, values):
    """Adds a name and its value, and gives the line. None if NumPy refuses it, or it grows too large."""
    choices = {
        "a": st.sampled_from(names[::-1]),
        "b": st.sampled_from(names),
        "axis": st.integers(-2, 0),
        "index": st.integers(-2, 1),
        "size": st.integers(1, 5),
        "scalar": st.sampled_from(["2", "0.5", "True", "np.float32(3)", "np.int16(-1)"]),
        "dtype": st.sampled_from(DTYPES),
    }
    template = draw(templates(text))
    expression = template.format(
        **{key: draw(each) for key, each in choices.items() if f"{{{key}}}" in template}
    )
    try:
        with warnings.catch_warnings(action="error"):
            value = eval(expression, values)
    except (AttributeError, ValueError, TypeError, IndexError, OverflowError, RuntimeWarning):
        return None
    is_huge = value.size > LARGEST_ARRAY or np.prod(value.shape[-2:]) > LARGEST_MATRIX
    if is_huge or value.dtype == np.float16 or np.abs(value.astype(float)).max(initial=0) > LARGEST_VALUE:
        return None
    values[name := f"v{len(names)}"] = value
    names.append(name)
    return f"    {name} = {expression}"


def check_a_random_function(data):
    stack = data.draw(st.sampled_from([(19,), (19,), (3,), (), (2, 5), (1,), (0,)]))
    sizes = data.draw(st.lists(st.integers(1, 6), min_size=1, max_size=2))
    arguments = data.draw(st.lists(arrays(stack, sizes), min_size=2, max_size=3))
    names = [f"v{n}" for n in range(len(arguments))]
    helpers = {"np": np, "assigned": assigned, "dominant": dominant}
    values = dict(zip(names, arguments, strict=True), step=0.25, count=3, **helpers)
    header = f"def function({', '.join(names)}, step, count):"
    lines = [draw_statement(data.draw, text, names, values) for text in [EXPRESSIONS] * 8 + [ENDINGS]]
    note(source := "\n".join([header, *filter(None, lines), f"    return {', '.join(names[-3:])}"]))
    exec(source, helpers)
    assert_agrees(helpers["function"], *arguments, 0.25, 3)


@seed(0)
@settings(max_examples=10)
@given(st.data())
def test_a_few_functions(data):
    check_a_random_function(data)


@pytest.mark.slow
@seed(os.environ.get("MATRIXOPT_SEED", "1"))
@settings(max_examples=100)
@given(st.data())
def test_many_functions(data):
    check_a_random_function(data)
