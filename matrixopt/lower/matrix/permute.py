"""The transposer: shuffles that make any set of vectors from the lanes of others.

Outputs that draw on the same sources share their work. The sources are halved, what the outputs want
from each half is packed into as few vectors as possible, and the packing is the same problem again.
For a square transpose this gives the usual network of n log n shuffles.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from matrixopt.ir.constants import poison
from matrixopt.ir.types import Type, vector_of
from matrixopt.ir.values import Constant, Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.target.isa import SEGMENT_BITS

Lane = tuple[Value, int]  # a vector and an index, or a scalar and 0
Wanted = Sequence[Lane | None]  # None where any value will do


def power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def permute(b: Emitter, element: Type, outputs: Sequence[Wanted]) -> Iterator[Value]:
    """Each output's last shuffle is emitted only when it is asked for, to keep few registers live."""
    from_vectors = [[lane if lane and lane[0].type.lanes else None for lane in wanted] for wanted in outputs]
    for wanted, narrowed in zip(outputs, _from_two_sources(b, element, from_vectors), strict=True):
        scalars = {n: lane[0] for n, lane in enumerate(wanted) if lane and not lane[0].type.lanes}
        if scalars and not any(narrowed) and len(set(scalars.values())) == 1:
            yield b.splat(next(iter(scalars.values())), len(wanted))
        else:
            yield _insert_scalars(b, _shuffle(b, element, narrowed), scalars)


def _sources(wanted: Wanted) -> list[Value]:
    return list({lane[0]: None for lane in wanted if lane})


def _shuffle(b: Emitter, element: Type, wanted: Wanted) -> Value:
    sources = _sources(wanted)
    if not sources:
        return poison(vector_of(len(wanted), element))
    if len(sources) == 1 and all(lane is None or lane[1] == n for n, lane in enumerate(wanted)):
        return b.fit(sources[0], len(wanted))
    width = max(source.type.lanes for source in sources)
    mask = [lane and lane[1] + (width if lane[0] is not sources[0] else 0) for lane in wanted]
    if len(used := {index for index in mask if index is not None}) == 1:
        mask = [*used] * len(mask)
    first, *second = (b.fit(source, width) for source in sources)
    return b.shuffle(first, second[0] if second else None, mask)


def _insert_scalars(b: Emitter, vector: Value, scalars: dict[int, Value]) -> Value:
    width = vector.type.lanes
    if literals := {n: scalar.text for n, scalar in scalars.items() if isinstance(scalar, Constant)}:
        constants = Constant.vector(vector.type.element, (literals.get(n, "poison") for n in range(width)))
        vector = b.shuffle(vector, constants, [n + width if n in literals else n for n in range(width)])
    for n, scalar in scalars.items():
        if n not in literals:
            vector = b.insert_lane(vector, scalar, n)
    return vector


def _from_two_sources(b: Emitter, element: Type, outputs: Sequence[Wanted]) -> Iterator[Wanted]:
    """The same outputs, in terms of at most two vectors each."""
    groups: dict[frozenset[Value], list[int]] = defaultdict(list)
    keys = [frozenset(_sources(wanted)) for wanted in outputs]
    for n, key in enumerate(keys):
        groups[key].append(n)
    ready: dict[int, Wanted] = {}
    for n, key in enumerate(keys):
        if n not in ready:
            members = _narrow(b, element, [outputs[each] for each in groups[key]])
            ready.update(zip(groups[key], members, strict=True))
        yield ready.pop(n)


def _narrow(b: Emitter, element: Type, outputs: list[Wanted]) -> list[Wanted]:
    """Rewrite outputs that all have the same sources, so that each has at most two."""
    sources = _sources(outputs[0])
    width = max((source.type.lanes for source in sources), default=1)
    are_narrow = 1 < width <= len(outputs[0]) // 2
    are_two_from_two = len(outputs) == len(sources) == 2  # which takes two shuffles as it is
    if are_narrow and len(outputs) > 1 and len(sources) > 1 and not are_two_from_two:
        outputs = _join(b, outputs, sources, width)
        sources = _sources(outputs[0])
    if len(sources) > 2:
        middle = power_of_two(len(sources)) // 2
        for half in (sources[:middle], sources[middle:]):
            outputs = _merge(b, element, outputs, half)
    return outputs


def _join(b: Emitter, outputs: list[Wanted], sources: list[Value], width: int) -> list[Wanted]:
    """Make full vectors of narrow ones, which is cheap where those are loads.

    Each source goes to the segment that its lanes end up in, so no later shuffle crosses one.
    """
    count = power_of_two(-(-len(sources) // (len(outputs[0]) // width)))
    places: dict[Value, Lane] = {}
    for group in (sources[n::count] for n in range(count)):
        joined = b.fit(
            b.concatenate([b.fit(each, width) for each in group]), power_of_two(len(group) * width)
        )
        joined = b.fence(joined) if len(group) > 1 else joined
        places |= {source: (joined, n * width) for n, source in enumerate(group)}
    return [
        [lane and (places[lane[0]][0], places[lane[0]][1] + lane[1]) for lane in each] for each in outputs
    ]


def _merge(b: Emitter, element: Type, outputs: list[Wanted], sources: list[Value]) -> list[Wanted]:
    """Rewrite each output to take from one vector all that it takes from these sources."""
    if len(sources) == 1:
        return outputs
    members = set(sources)
    needs = [
        tuple(dict.fromkeys(lane for lane in wanted if lane and lane[0] in members)) for wanted in outputs
    ]
    distinct = list(dict.fromkeys(needs))
    widest = max(*(source.type.lanes for source in sources), *map(len, outputs))
    width = min(power_of_two(widest), power_of_two(sum(map(len, distinct))))
    segment = min(width, max(1, SEGMENT_BITS // power_of_two(element.bits)))
    indices = tuple(tuple(index for _, index in need) for need in distinct)
    packing = _best_packing(indices, width, segment)
    bins: list[list[Lane | None]] = [[None] * width for _ in range(_count_bins(packing))]
    for need, (number, positions) in zip(distinct, packing, strict=True):
        for lane, position in zip(need, positions, strict=True):
            bins[number][position] = lane
    vectors = list(permute(b, element, bins))
    moves = {
        need: {lane: (vectors[number], position) for lane, position in zip(need, positions, strict=True)}
        for need, (number, positions) in zip(distinct, packing, strict=True)
    }
    return [
        [lane and moved.get(lane, lane) for lane in wanted]
        for wanted, moved in zip(outputs, map(moves.__getitem__, needs), strict=True)
    ]


_Needs = tuple[tuple[int, ...], ...]  # the index of each lane in its source
_Packing = list[tuple[int, list[int]]]  # for each need, its bin and the position of each of its lanes


@lru_cache(maxsize=4096)
def _best_packing(needs: _Needs, width: int, least_segment: int) -> _Packing:
    """The candidates of a search pack the same few patterns over and over."""
    segments = [least_segment << n for n in range((width // least_segment).bit_length())]
    return min(filter(None, (_pack(needs, width, size) for size in segments)), key=_count_bins)


def _count_bins(packing: _Packing) -> int:
    return 1 + max(number for number, _ in packing)


def _pack(needs: _Needs, width: int, segment: int) -> _Packing | None:
    """First fit, with each need whole in one bin, and each lane in the segment that it comes from."""
    filled: list[list[int]] = []
    packing = []
    for need in needs:
        homes = [index % width // segment for index in need]
        counts = Counter(homes).items()
        if any(count > segment for _, count in counts):
            return None
        fitting = (
            n for n, used in enumerate(filled) if all(used[s] + count <= segment for s, count in counts)
        )
        if (number := next(fitting, len(filled))) == len(filled):
            filled.append([0] * (width // segment))
        positions = []
        for home in homes:
            positions.append(home * segment + filled[number][home])
            filled[number][home] += 1
        packing.append((number, positions))
    return packing
