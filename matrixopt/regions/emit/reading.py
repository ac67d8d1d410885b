"""Loading a region's inputs. A vector load may take in other elements, if they are surely there."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from matrixopt.ir.constants import lane_mask, number
from matrixopt.ir.types import I8, Shape, Type, vector_of
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.permute import power_of_two
from matrixopt.lower.matrix.view import View
from matrixopt.regions.packing.packs import Lanes
from matrixopt.regions.tracing.memory import Area, Loaded

Offsets = tuple[int | None, ...]  # in bytes, of each lane
_Load = tuple[Area, Type, Offsets]


def loads_for(wanted: Lanes) -> list[_Load]:
    """One for each area that holds several of these lanes."""
    by_area: dict[Area, list[Loaded]] = defaultdict(list)
    for term in wanted:
        if isinstance(term, Loaded) and term.offset % (term.type.bits // 8) == 0:
            by_area[term.area].append(term)
    return [
        (
            area,
            terms[0].type,
            tuple(each.offset if each in terms and isinstance(each, Loaded) else None for each in wanted),
        )
        for area, terms in by_area.items()
        if len(set(terms)) > 1
    ]


class Reader:
    def __init__(self, b: Emitter, base_of: Callable[[Area], Value], planned: Iterable[Lanes]) -> None:
        """`planned` are the vectors that will be asked for, so that those of a transpose can share work."""
        self.guards = 0  # passed so far
        self._b, self._base_of = b, base_of
        self._vectors: dict[_Load, Value] = {}
        self._in_order: dict[_Load, Value] = {}
        self._starts: dict[_Load, set[int]] = defaultdict(set)  # of the loads with each pattern
        for area, type, offsets in (load for wanted in planned for load in loads_for(wanted)):
            start, pattern = _relative(offsets)
            self._starts[area, type, pattern].add(start)

    def is_plain_load(self, vector: Value) -> bool:
        return vector in self._in_order.values()

    def forget(self) -> None:
        """Those that took just a load will be loaded again."""
        self._in_order.clear()

    def pointer(self, area: Area, offset: int) -> Value:
        return self._b.address(I8, self._base_of(area), number(self._b.index_type, offset), inbounds=False)

    def scalar(self, term: Loaded) -> Value:
        return self._b.load(term.type, self.pointer(term.area, term.offset), 1)

    def vector(self, load: _Load) -> Value:
        if known := self._in_order.get(load) or self._vectors.get(load):
            return known
        if whole := self._load_in_order(*load):
            return self._in_order.setdefault(load, whole)
        self._gather(self._with_neighbours(*load))
        return self._vectors[load]

    def _load_in_order(self, area: Area, type: Type, offsets: Offsets) -> Value | None:
        b, size = self._b, type.bits // 8
        starts = {offset - lane * size for lane, offset in enumerate(offsets) if offset is not None}
        if len(starts) > 1:
            return None
        [start] = starts
        width = power_of_two(max(n for n, each in enumerate(offsets) if each is not None) + 1)
        readable = area.readable_after(self.guards)
        vector = vector_of(width, type)
        if readable.start <= start and start + width * size <= readable.stop:
            return b.fit(b.load(vector, self.pointer(area, start), 1), len(offsets))
        if not b.target.masks(type):
            return None
        mask = lane_mask([each is not None for each in offsets[:width]])
        return b.fit(b.masked_load(vector, self.pointer(area, start), 1, mask), len(offsets))

    def _with_neighbours(self, area: Area, type: Type, offsets: Offsets) -> list[_Load]:
        """This load, and those of the same pattern on the next few elements."""
        start, pattern = _relative(offsets)
        size = type.bits // 8
        width = self._b.target.lanes(type)
        planned = self._starts[area, type, pattern]
        readable = area.readable_after(self.guards)
        first = start
        while first - size in planned:
            first -= size
        first += (start - first) // (width * size) * width * size
        found = []
        for each in range(first, first + width * size, size):
            if each not in planned and each != start:
                break
            shifted = tuple(None if offset is None else offset + each for offset in pattern)
            if all(offset is None or offset in readable for offset in shifted):
                found.append((area, type, shifted))
        return found

    def _gather(self, loads: list[_Load]) -> None:
        """Read them through a view of the area as a matrix, with a column for each lane if strides allow."""
        area, type, pattern = loads[0]
        size = type.bits // 8
        low = min(each for _, _, offsets in loads for each in offsets if each is not None)
        first, second = sorted({each for each in pattern if each is not None})[:2]
        rows = (second - first) // size
        readable = (area.readable_after(self.guards).stop - low) // size
        if rows == 1 or any((each - first) % (rows * size) for each in pattern if each is not None):
            rows = readable
        shape = Shape(rows, -(-readable // rows))
        view = replace(View.of(shape, type, self.pointer(area, low), 1, rows), readable=readable)
        cells = [
            tuple(None if each is None else divmod((each - low) // size, rows)[::-1] for each in offsets)
            for _, _, offsets in loads
        ]
        self._vectors.update(zip(loads, view.read(self._b, cells), strict=True))


def _relative(offsets: Offsets) -> tuple[int, Offsets]:
    """The least offset, and all of them from there."""
    start = min(each for each in offsets if each is not None)
    return start, tuple(None if each is None else each - start for each in offsets)
