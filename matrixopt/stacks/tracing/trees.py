"""Tuples, lists and dictionaries of values, nested to any depth."""

from collections.abc import Callable
from typing import Any


def is_named_tuple(value: object) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_make")


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if type(tree) in (tuple, list):
        return type(tree)(map_leaves(function, each) for each in tree)
    if is_named_tuple(tree):
        return tree._make(map_leaves(function, each) for each in tree)
    if type(tree) is dict:
        return {key: map_leaves(function, each) for key, each in tree.items()}
    return function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found
