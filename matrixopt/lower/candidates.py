"""The tilings that are worth pricing for a matrix, from the CPU's facts and the user's flags."""

from collections.abc import Iterator
from dataclasses import replace

from matrixopt.ir.types import I1, Shape
from matrixopt.lower.matrix import Matrix, Storage
from matrixopt.lower.permute import SEGMENT_BITS, power_of_two
from matrixopt.lower.product import Product, product_in
from matrixopt.lower.register_tiles import product_tilings
from matrixopt.lower.registers import Registers
from matrixopt.lower.tiling import Tiling, vector_shapes
from matrixopt.lower.view import View
from matrixopt.policy import MAX_COLUMN_ELEMENTS, Policy
from matrixopt.target.isa import Target

_UNROLLED_VECTORS = 16  # in element-wise work that has no loop
_STREAM_VECTORS = 4  # in one trip of an element-wise loop
_FORCED_UNROLL_STEPS = 8192  # past this, even -fuse-matrix-use-loops=false gets loops
_WIDEST_TRANSPOSE = 16
_TRANSPOSE_BLOCK = 64  # columns, so that the lines and pages of one block stay in reach
_OPT_TILE_SIZE = 4
_EXACT_VECTORS = 5  # in a result so small that a stalled load would outlast its computation


def lanes_for(source: Matrix, target: Target) -> int:
    """Elements to a vector: as many as suit the product, or else the widest type on the way."""
    if product := product_in(source):
        return target.lanes(product.element)
    return min(
        target.lanes(each.element) for each in source.walk() if each.element is not I1 or each is source
    )


def is_prescribed(destination: Storage, source: Matrix, policy: Policy) -> bool:
    """There is no choice to make: the order of accesses is fixed, or the tile is."""
    return _is_volatile(destination, source) or (
        product_in(source) is not None and _tile_size(source, policy) > 0
    )


def tilings(destination: Storage, source: Matrix, policy: Policy) -> Iterator[Tiling]:
    product, lanes = product_in(source), lanes_for(source, policy.target)
    if _is_volatile(destination, source):
        found = iter([Tiling(Shape(lanes, 1), Shape(lanes, 1), block=1, is_balanced=False)])
    elif product is None:
        found = _elementwise(destination, source, lanes, policy.target)
    elif size := _tile_size(source, policy):
        found = iter([_square(size, lanes)])
    else:
        found = product_tilings(product, policy.target)
    for tiling in found:
        if product is not None:
            tiling = _with_user_choices(tiling, product, lanes, policy)
            is_blocked = tiling.vector.columns > 1 and tiling.vector.rows < source.shape.rows
            if is_blocked or (isinstance(destination, View) and destination.runs_across):
                tiling = replace(tiling, regroup=_as_stored(destination, lanes))
        is_indexable = not isinstance(destination, Registers) and not isinstance(source, Registers)
        yield tiling if is_indexable else replace(tiling, is_looped=False)


def other_batches(tiling: Tiling, destination: Storage, source: Matrix, target: Target) -> list[Tiling]:
    """The same tiling, gathering scattered elements a segment or two at a time, or all at once."""
    product, segment = product_in(source), max(2, SEGMENT_BITS // source.element.bits)
    gathers = any(each.runs_across for each in source.walk()) or (product and tiling.vector.columns > 1)
    if not gathers or tiling.uses_dot_products or tiling.is_flat:
        return []
    extent = (tiling.unroll or product.depth) if product else min(tiling.tile.columns, source.shape.columns)
    # LLVM makes a mess of shuffling a right factor out of pairs.
    least = 4 if product and tiling.vector.columns > 1 else 2
    sizes = [
        size for size in (segment, 2 * segment) if least <= size < min(extent, lanes_for(source, target))
    ]
    return [replace(tiling, batch=size) for size in (None, *sizes) if size != tiling.batch and sizes]


def other_stores(tiling: Tiling, destination: Storage, source: Matrix, target: Target) -> list[Tiling]:
    """The same tiling, with its result cut another way for the destination."""
    if not isinstance(destination, View) or tiling.uses_dot_products:
        return []
    lanes, shape = lanes_for(source, target), destination.stored_shape
    exact = []
    if shape.size <= min(_EXACT_VECTORS * lanes, tiling.tile.size):
        # Whole, disjoint vectors reach the next load of them at once. Masked or overlapping ones stall it.
        widths = sorted({lanes, *(min(lanes, bits // source.element.bits or 1) for bits in (128, 256))})
        exact = [
            Tiling(shape, Shape(each, 1), is_flat=not destination.has_gaps, whole_remainder=0)
            for each in widths
        ]
    if product_in(source) is None:
        return [] if destination.runs_across else exact
    is_crossed = tiling.vector.columns > 1 or destination.runs_across
    cuts = [None, _as_stored(destination, lanes), *exact] if is_crossed else exact
    return [replace(tiling, regroup=each) for each in cuts if each != tiling.regroup]


def _as_stored(destination: Storage, lanes: int) -> Tiling:
    """Vectors that follow memory: down each column, and on into the next if they are short."""
    is_flat = (
        isinstance(destination, View) and destination.stride == destination.stored_shape.rows <= lanes // 2
    )
    return Tiling(destination.shape, Shape(lanes, 1), is_flat=is_flat)


def _is_volatile(destination: Storage, source: Matrix) -> bool:
    return any(isinstance(each, View) and each.volatile for each in (destination, source))


def _tile_size(source: Matrix, policy: Policy) -> int:
    """The edge of the square tile that the user or column form asks for, or 0."""
    size = policy.options.fuse_matrix_tile_size
    if size is None:
        is_small = all(each.shape.size <= MAX_COLUMN_ELEMENTS for each in source.walk())
        return _OPT_TILE_SIZE if not policy.tuned and is_small else 0
    return min(size, 64)


def _square(size: int, lanes: int) -> Tiling:
    strip = min(lanes, power_of_two(size + 1) // 2)
    return Tiling(Shape(size, size), Shape(strip, 1), is_balanced=False, unroll=min(size, _OPT_TILE_SIZE))


def _with_user_choices(tiling: Tiling, product: Product, lanes: int, policy: Policy) -> Tiling:
    options = policy.options
    if (bits := options.matrix_split_matmul_remainder_over_threshold) is not None:
        tiling = replace(tiling, whole_remainder=bits // product.element.bits)
    uses_loops = options.fuse_matrix_use_loops
    if uses_loops is None and options.fuse_matrix_loops_threshold is not None:
        uses_loops = _vector_operations(product, lanes) > options.fuse_matrix_loops_threshold
    if uses_loops is None and not policy.tuned and not tiling.is_balanced:
        uses_loops = False
    if uses_loops:
        unroll = tiling.unroll or (1 if tiling.ways == 1 and not tiling.uses_dot_products else None)
        return replace(tiling, is_looped=True, unroll=unroll)
    if (
        uses_loops is False
        and -(-product.shape.rows // lanes) * product.right.shape.size <= _FORCED_UNROLL_STEPS
    ):
        return replace(tiling, is_looped=False, unroll=None)
    return tiling


def _vector_operations(product: Product, lanes: int) -> int:
    """Multiplies, loads and stores, as opt counts them against its threshold for loops."""
    (rows, columns), depth = product.shape, product.depth
    strips = -(-rows // lanes)
    return strips * depth * columns + strips * depth + -(-depth // lanes) * columns + strips * columns


def _elementwise(destination: Storage, source: Matrix, lanes: int, target: Target) -> Iterator[Tiling]:
    shape = source.shape
    transposes = source.runs_across or destination.runs_across
    widths = [lanes]
    if transposes:  # narrower squares waste less on a ragged edge, and need fewer rounds of shuffles
        lanes = min(lanes, _WIDEST_TRANSPOSE)
        widths = [lanes, lanes // 2] if lanes * source.element.bits > 2 * SEGMENT_BITS else [lanes]
    for width in widths:
        for vector in vector_shapes(shape, width, source.element)[: None if width == lanes else 1]:
            if shape.tiles(vector).size <= max(_UNROLLED_VECTORS, target.registers * 3 // 4):
                yield Tiling(shape, vector)
            else:
                yield _square_by_square(vector, width) if transposes else _streaming(shape, vector)
        if (
            shape.rows % width
            and not shape.is_vector
            and shape.size <= (_UNROLLED_VECTORS if width == lanes else 4) * width
        ):
            yield Tiling(shape, Shape(width, 1), is_flat=True)


def _square_by_square(vector: Shape, lanes: int) -> Tiling:
    columns = max(1, lanes // vector.columns) * vector.columns
    block = max(1, _TRANSPOSE_BLOCK // columns) * columns
    return Tiling(Shape(vector.rows, columns), vector, block=block, is_balanced=False)


def _streaming(shape: Shape, vector: Shape) -> Tiling:
    """In order of address, a few vectors at a time."""
    down = shape.tiles(vector).rows
    strips = down if down < 2 * _STREAM_VECTORS else _STREAM_VECTORS
    tile = Shape(strips * vector.rows, max(1, _STREAM_VECTORS // strips) * vector.columns)
    return Tiling(tile, vector, block=tile.columns, is_balanced=False)
