"""The race: each function on a stack and on one item, and the first call in a new process."""

import os
import subprocess
import sys
import timeit
from collections.abc import Callable, Sequence
from functools import cache, partial
from statistics import geometric_mean
from types import FunctionType
from typing import Any

import jax
import numpy as np

import matrixopt
from bench.report import Figure, conclude, number, print_table
from bench.stacks import loops
from bench.stacks.functions import FUNCTIONS, Argument, Case
from bench.timing import Contender, race

OURS, NUMPY, JAX, NUMBA = "matrixopt", "NumPy", "jax.jit", "Numba"
STACK_TARGET, LEAST_TARGET, ITEM_TARGET, FIRST_CALL_SECONDS = 8, 2, 2, 1.0
TOLERANCES = {np.float32: 1e-4, np.float64: 1e-9}
FIRST_CALL = """
import time, matrixopt
from bench.stacks.functions import FUNCTIONS
case = FUNCTIONS["kalman_update"]
arguments, start = case.draw((1000,)), time.perf_counter()
matrixopt.jit(case.function)(*arguments)
print(time.perf_counter() - start)
"""

Times = dict[str, dict[str, float]]  # nanoseconds, by function and contender


class PythonContender(Contender):
    def __init__(self, call: Callable[[], Any]) -> None:
        super().__init__(())
        self.call = call

    def run(self, repeats: int = 1) -> float:
        return timeit.timeit(self.call, number=repeats) / repeats * 1e9


@cache
def _under_jax(function: FunctionType) -> Callable[..., Any]:
    return jax.jit(FunctionType(function.__code__, {"np": jax.numpy}))


def _calls(case: Case, stack: tuple[int, ...]) -> dict[str, Callable[[], Any]]:
    """JAX gets arrays of its own, made beforehand. Numba's loops get one item as a stack of one."""
    arguments, function = case.draw(stack), case.function
    on_device, jitted = jax.device_put(arguments), _under_jax(function)
    for_loops = [
        value[None] if not stack and isinstance(kind, Argument) and kind.is_stacked else value
        for kind, value in zip(case.arguments, arguments, strict=True)
    ]

    def call_jax() -> Any:
        result = jitted(*on_device)
        (result[0] if isinstance(result, tuple) else result).block_until_ready()
        return result

    return {
        OURS: partial(matrixopt.jit(function), *arguments),
        NUMPY: partial(function, *arguments),
        JAX: call_jax,
        NUMBA: partial(getattr(loops, function.__name__), *for_loops),
    }


def _is_right(result: Any, expected: Any, tolerance: float) -> bool:
    flat, wanted = (
        np.concatenate([np.ravel(part) for part in jax.tree.leaves(each)]) for each in (result, expected)
    )
    return flat.shape == wanted.shape and np.allclose(
        flat, wanted, tolerance, tolerance * np.abs(wanted).max()
    )


def _race(names: Sequence[str], stack: tuple[int, ...], rounds: int, failures: list[str]) -> Times:
    times = {}
    for name in names:
        case, contenders = FUNCTIONS[name], {}
        calls = _calls(case, stack)
        for who, call in calls.items():
            if _is_right(call(), calls[NUMPY](), TOLERANCES[case.dtype]):
                contenders[who] = PythonContender(call)
            else:
                failures.append(f"{name} on a stack of shape {stack}: {who} differs from NumPy")
        race(list(contenders.values()), rounds)
        if OURS in contenders:
            times[name] = {who: each.nanoseconds / np.prod(stack) for who, each in contenders.items()}
    return times


def _speed_ups(title: str, times: Times) -> list[float]:
    """Prints the table too."""
    ratios = {name: min(row[NUMPY], row.get(JAX, np.inf)) / row[OURS] for name, row in times.items()}
    columns = (OURS, NUMPY, JAX, NUMBA)
    rows = (
        [name, *(number(row.get(who), "{:.1f}") for who in columns), number(ratios[name])]
        for name, row in times.items()
    )
    print_table(title, ("function", *columns, "NumPy or JAX over ours"), rows)
    return list(ratios.values())


def measure_stacks(names: Sequence[str], count: int, rounds: int) -> None:
    first_call = min(float(subprocess.check_output([sys.executable, "-c", FIRST_CALL])) for _ in range(3))
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # JAX sizes its pool of threads by this
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    failures: list[str] = []
    stacks, items = (_race(names, stack, rounds, failures) for stack in ((count,), ()))
    on_stacks = _speed_ups(f"Nanoseconds for each item of a stack of {count}", stacks)
    on_items = _speed_ups("Nanoseconds for a call on one item", items)
    figures = [Figure("first call of a Kalman step", first_call, FIRST_CALL_SECONDS, at_most=True, unit=" s")]
    if on_stacks and on_items:
        figures += [
            Figure("stacks: geometric mean", geometric_mean(on_stacks), STACK_TARGET),
            Figure("stacks: worst", min(on_stacks), LEAST_TARGET),
            Figure("one item: geometric mean", geometric_mean(on_items), ITEM_TARGET),
            Figure("one item: worst", min(on_items)),
        ]
    conclude("numpy", figures, {"count": count, "stacks": stacks, "items": items}, failures)
