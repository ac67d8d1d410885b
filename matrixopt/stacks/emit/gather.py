"""Collecting cells into one vector: by a transpose where that will do, and otherwise by shuffles."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from matrixopt.stacks.emit.code import Code, Value, constant_vector, element_of, literal
from matrixopt.stacks.emit.graph import Element, Operand, Step

# Past these, a vector is made by halves: each blend is as wide as the whole, and LLVM's SLP vectoriser takes
# minutes over a chain of hundreds of inserts.
_MOST_BLENDS, _MOST_INSERTS = 8, 32


def _is_inserted(source: Value, lanes: dict[int, int]) -> bool:
    return not source.lanes or len(lanes) == 1


class Gatherer:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.results: dict[Step, Sequence[Value]] = {}
        self._known: dict[tuple[Any, ...], Value] = {}

    def value(self, operand: Operand) -> Value:
        """The cells in C order, or a scalar if they are all the same."""
        element = element_of(operand.dtype)
        keys = [each if isinstance(each, Element) else literal(element, each) for each in operand.cells.flat]
        if len(set(keys)) == 1:
            first = keys[0]
            return self.code.extract(self._source(first), first.lane) if isinstance(first, Element) else first
        key = tuple(keys)
        if key not in self._known:
            self._known[key] = self._vector(list(operand.cells.flat), element)
        return self._known[key]

    def _source(self, cell: Element) -> Value:
        return self.results[cell.step][cell.result]

    def _vector(self, cells: list[Any], element: str) -> Value:
        sources: dict[Value, dict[int, int]] = {}  # for each, the lane that goes to each position
        for position, cell in enumerate(cells):
            if isinstance(cell, Element):
                sources.setdefault(self._source(cell), {})[position] = cell.lane
        inserted = [len(lanes) for source, lanes in sources.items() if _is_inserted(source, lanes)]
        if sum(inserted) > _MOST_INSERTS or len(sources) - len(inserted) > _MOST_BLENDS:
            return self._by_halves(cells, element)
        numbers = [None if isinstance(each, Element) else each for each in cells]
        vector = constant_vector(element, numbers) if any(each is not None for each in numbers) else None
        for source, lanes in sources.items():
            if len(lanes) == len(cells) and (transposed := self._transposed(source, list(lanes.values()))):
                return transposed
            vector = self._merged(vector, source, lanes, len(cells))
        assert vector is not None
        return vector

    def _by_halves(self, cells: list[Any], element: str) -> Value:
        half = -(-len(cells) // 2)
        first, second = self._vector(cells[:half], element), self._vector(cells[half:], element)
        padded = self.code.shuffle(second, None, [n if n < second.lanes else None for n in range(half)])
        return self.code.shuffle(first, padded, range(len(cells)))

    def _transposed(self, source: Value, lanes: list[int]) -> Value | None:
        columns = lanes[1]
        if len(lanes) != source.lanes or columns < 2 or source.lanes % columns or source.element == "i1":
            return None
        if lanes != np.arange(source.lanes).reshape(-1, columns).T.ravel().tolist():
            return None
        shape = f"i32 {columns}, i32 {source.lanes // columns}"  # as the column-major intrinsic sees it
        return self.code.call(source.element, source.lanes, "llvm.matrix.transpose", source, shape)

    def _merged(self, vector: Value | None, source: Value, lanes: dict[int, int], size: int) -> Value:
        code = self.code
        if _is_inserted(source, lanes):
            vector = vector or Value("poison", source.element, size)
            for position, lane in lanes.items():
                vector = code.insert(vector, code.extract(source, lane), position)
            return vector
        placed = code.shuffle(source, None, [lanes.get(position) for position in range(size)])
        if vector is None:
            return placed
        return code.shuffle(vector, placed, [n + size if n in lanes else n for n in range(size)])
