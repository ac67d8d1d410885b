"""Shrinks a failing program: smaller dimensions, fewer settings, then fewer instructions."""

import contextlib
import time
from dataclasses import replace

from .check import find_problem, listing, run_on_host
from .elements import UnspecifiedError
from .generator import generate
from .program import Pointer, Step, walk

SECONDS_ALLOWED = 30


def _keep(block, live):
    def pruned(node):
        return (
            replace(node, blocks=tuple(_keep(inner, live) for inner in node.blocks)) if node.blocks else node
        )

    return [pruned(node) for node in block if node in live]


def _with_effects(program, effects):
    """The program with only these effects and what they need."""
    nodes = list(walk(program.body))
    definitions = {node.result: node for node in nodes if node.result}
    parents = {child: node for node in nodes for block in node.blocks for child in block}
    live, pending = set(), list(effects)
    while pending:
        if (node := pending.pop()) and node not in live:
            live.add(node)
            pending += [parents.get(node), *map(definitions.get, node.operands)]
    used = {value for node in live for value in node.operands}
    return replace(
        program,
        body=_keep(program.body, live),
        arguments={value: data for value, data in program.arguments.items() if value in used},
        locals={value: data for value, data in program.locals.items() if value in used},
    )


def _simpler_settings(settings):
    yield from (
        replace(settings, **{name: None}) for name in ("attributes", "opt_level") if getattr(settings, name)
    )
    if settings.then_o2:
        yield replace(settings, then_o2=False)
    for n in range(len(settings.steps) - 1):
        yield replace(settings, passes=",".join(settings.steps[:n] + settings.steps[n + 1 :]))
    for flag in settings.flags.keys() - {"matrix_default_layout"}:
        yield replace(settings, flags={name: value for name, value in settings.flags.items() if name != flag})


def _simpler(program, settings):
    yield from ((program, simpler) for simpler in _simpler_settings(settings))
    effects = [node for node in walk(program.body) if isinstance(node, Step) and node.result is None]
    # A local's stores stay with its lifetime: without them a load would read undefined memory.
    into_locals = set(program.locals)
    for node in walk(program.body):
        if isinstance(node.result, Pointer) and into_locals.intersection(node.operands):
            into_locals.add(node.result)
    fixed = [node for node in effects if into_locals.intersection(node.operands)]
    removable = [node for node in effects if node not in fixed]
    choices = [[effect] for effect in removable] if len(removable) > 2 else []
    choices += [[other for other in removable if other is not effect] for effect in removable]
    for kept in choices:
        yield _with_effects(program, fixed + kept), settings


def explain(seed, problem, run=run_on_host, **target):
    """The listing of the smallest program found that fails as this seed's does."""
    deadline = time.monotonic() + SECONDS_ALLOWED
    best = generate(seed, **target)

    def improves(candidates):
        nonlocal best, problem
        for candidate in candidates:
            if time.monotonic() > deadline:
                break
            with contextlib.suppress(UnspecifiedError):
                found = find_problem(*candidate, run)
                if found and found.split()[:3] == problem.split()[:3]:
                    best, problem = candidate, found
                    return True
        return False

    improves(generate(seed, largest, **target) for largest in (2, 3, 5, 9, 17))
    while improves(_simpler(*best)):
        pass
    return listing(*best, f"{problem.rstrip()}\nreduced from seed {seed}")
