"""What the CPU needs for one shuffle, judged by the pattern of its mask."""

from functools import cached_property, lru_cache
from typing import NamedTuple

from matrixopt.ir.builder import Mask
from matrixopt.ir.types import Type
from matrixopt.target.isa import SEGMENT_BITS, Target

_QUAD = 4  # lanes within which an immediate can say any order


class Price(NamedTuple):
    slots: float
    instructions: int = 1
    needs_index_vector: bool = False


class Pattern:
    """A mask, on one or two sources of this type."""

    def __init__(self, source: Type, has_two_sources: bool, mask: Mask) -> None:
        self.source, self.has_two_sources, self.mask = source, has_two_sources, mask
        self.moves = tuple((lane, index) for lane, index in enumerate(mask) if index is not None)
        self.segment = max(1, SEGMENT_BITS // source.element.bits)  # in lanes

    @cached_property
    def is_identity(self) -> bool:
        """It keeps, drops or appends lanes, but moves none."""
        return all(lane == index for lane, index in self.moves)

    @cached_property
    def repeats_source(self) -> bool:
        return all(lane % self.source.lanes == index for lane, index in self.moves)

    @cached_property
    def repeats_one_lane(self) -> bool:
        return len({index for _, index in self.moves}) == 1

    @cached_property
    def extracts_aligned_part(self) -> bool:
        start, width = self.mask[0], len(self.mask)
        return start is not None and start % width == 0 and list(self.mask) == [*range(start, start + width)]

    @cached_property
    def moves_whole_segments(self) -> bool:
        return all(lane % self.segment == index % self.segment for lane, index in self.moves)

    @cached_property
    def stays_in_segments(self) -> bool:
        width, segment = self.source.lanes, self.segment
        return all(lane // segment == index % width // segment for lane, index in self.moves)

    @cached_property
    def stays_in_quads(self) -> bool:
        return all(lane // _QUAD == index // _QUAD for lane, index in self.moves)

    @cached_property
    def interleaves(self) -> bool:
        """The two sources take turns, lane by lane or half a segment at a time."""
        return self._alternates(every=1) or self._alternates(every=max(1, self.segment // 2))

    def _alternates(self, every: int) -> bool:
        return all(index // self.source.lanes == lane // every % 2 for lane, index in self.moves)

    @cached_property
    def first_step(self) -> frozenset[tuple[int, int]] | None:
        """LLVM cuts a wide shuffle in two, within segments and then across them. This is the first part."""
        if self.has_two_sources or self.source.bits <= 256 or self.stays_in_quads:
            return None
        within = frozenset((lane % self.segment, index % self.segment) for lane, index in self.moves)
        is_alike_in_all_segments = len(within) <= self.segment
        return within if is_alike_in_all_segments and not self.moves_whole_segments else None

    def price(self, target: Target) -> Price:
        """One instruction makes a regular pattern. Others load an index vector, and may need a blend."""
        if self._is_regular(target):
            return Price(1)
        costs, is_narrow = target.costs, self.source.element.bits <= 16
        needs_index_vector = len(self.mask) * self.source.element.bits > SEGMENT_BITS
        if target.permutes_freely:
            instructions = 2 if self.has_two_sources else 1  # it overwrites one, which is copied first
            return Price(costs.narrow_permute_slots if is_narrow else 1, instructions, needs_index_vector)
        permute = 1 if target.has_fma and not is_narrow else costs.emulated_permute_slots
        if self.stays_in_segments:
            slots: float = 2
        else:
            slots = 2 * permute + costs.blend_slots if self.has_two_sources else permute
        return Price(slots, int(slots), needs_index_vector)

    def _is_regular(self, target: Target) -> bool:
        if self.moves_whole_segments:
            return True
        if self.has_two_sources:
            return self.stays_in_segments and self.interleaves
        return self.stays_in_segments or (
            target.permutes_freely and self.segment == 2 and self.stays_in_quads
        )


@lru_cache(maxsize=4096)
def pattern_of(source: Type, has_two_sources: bool, mask: tuple[int | None, ...]) -> Pattern:
    """The candidates of a search use the same few masks over and over."""
    return Pattern(source, has_two_sources, mask)
