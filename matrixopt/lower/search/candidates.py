"""The tilings that are worth trying for an expression, from the CPU's facts and the user's flags."""

from collections.abc import Iterator
from dataclasses import replace

from matrixopt.ir.types import I1, Shape
from matrixopt.lower.kernel.expression import Expression
from matrixopt.lower.kernel.product import Product
from matrixopt.lower.kernel.tiling import Tiling
from matrixopt.lower.matrix.base import Destination
from matrixopt.lower.matrix.permute import power_of_two
from matrixopt.lower.matrix.registers import Registers, RegisterWriter
from matrixopt.lower.matrix.view import View
from matrixopt.lower.search.product_candidates import product_tilings, vector_shapes
from matrixopt.policy import Policy
from matrixopt.target.isa import SEGMENT_BITS, Target

_UNROLLED_VECTORS = 16  # in element-wise work that has no loop
_NARROW_FLAT_VECTORS = 4  # the same, for flat vectors of half the width
_STREAM_VECTORS = 4  # in one trip of an element-wise loop
_FORCED_UNROLL_STEPS = 8192  # past this, even -fuse-matrix-use-loops=false gets loops
_LARGEST_SQUARE_TILE = 64
_SQUARE_TILE_UNROLL = 4
_WIDEST_TRANSPOSE = 16
_TRANSPOSE_BLOCK = 64  # columns, so that the lines and pages of one block stay in reach
_EXACT_VECTORS = 5  # in a result so small that a stalled load would outlast its computation


def lanes_for(source: Expression, target: Target) -> int:
    """Elements to a vector: as many as suit the product, or else the widest type on the way."""
    if source.product:
        return target.lanes(source.product.element)
    matrices = (each for each in source.walk() if each.element is not I1 or each is source.epilogue)
    return min(target.lanes(each.element) for each in matrices)


def is_prescribed(destination: Destination, source: Expression, policy: Policy) -> bool:
    """There is no choice to make: the order of accesses is fixed, or the tile is."""
    return _is_volatile(destination, source) or _square_tile_size(source, policy) > 0


def tilings(destination: Destination, source: Expression, policy: Policy) -> Iterator[Tiling]:
    product, lanes = source.product, lanes_for(source, policy.target)
    if _is_volatile(destination, source):
        found = iter([Tiling(Shape(lanes, 1), Shape(lanes, 1), block=1, is_balanced=False)])
    elif product is None:
        found = _elementwise(destination, source, lanes, policy.target)
    elif size := _square_tile_size(source, policy):
        found = iter([_square(size, lanes)])
    else:
        found = product_tilings(product, policy.target)
    is_in_registers = isinstance(destination, RegisterWriter) or isinstance(source.epilogue, Registers)
    for tiling in found:
        if product is not None:
            tiling = _with_user_choices(tiling, product, lanes, policy)
            splits_columns = tiling.vector.columns > 1 and tiling.vector.rows < source.shape.rows
            if splits_columns or destination.is_row_major:
                tiling = replace(tiling, regroup=_as_stored(destination, lanes))
        yield replace(tiling, is_looped=False) if is_in_registers else tiling


def other_batches(
    tiling: Tiling, destination: Destination, source: Expression, target: Target
) -> list[Tiling]:
    """The same tiling, gathering scattered elements a segment or two at a time, or all at once."""
    product = source.product
    shuffles_right = product is not None and tiling.vector.columns > 1
    gathers = shuffles_right or any(each.is_row_major for each in source.walk())
    if not gathers or tiling.uses_dot_products or tiling.is_flat:
        return []
    extent = (tiling.unroll or product.depth) if product else min(tiling.tile.columns, source.shape.columns)
    least = 4 if shuffles_right else 2  # LLVM makes a mess of shuffling a right factor out of pairs
    segment = max(2, SEGMENT_BITS // source.element.bits)
    sizes = [
        size for size in (segment, 2 * segment) if least <= size < min(extent, lanes_for(source, target))
    ]
    if not sizes:
        return []
    return [replace(tiling, batch=size) for size in (None, *sizes) if size != tiling.batch]


def other_stores(
    tiling: Tiling, destination: Destination, source: Expression, target: Target
) -> list[Tiling]:
    """The same tiling, with its result cut another way for the destination."""
    if not isinstance(destination, View) or tiling.uses_dot_products:
        return []
    lanes = lanes_for(source, target)
    is_small = destination.shape.size <= min(_EXACT_VECTORS * lanes, tiling.tile.size)
    exact = _exact_stores(destination, lanes) if is_small else []
    if source.product is None:
        return [] if destination.is_row_major else exact
    is_crossed = tiling.vector.columns > 1 or destination.is_row_major
    cuts = [None, _as_stored(destination, lanes), *exact] if is_crossed else exact
    return [replace(tiling, regroup=each) for each in cuts if each != tiling.regroup]


def _exact_stores(destination: View, lanes: int) -> list[Tiling]:
    """Whole, disjoint vectors reach the next load of them at once. Masked or overlapping ones stall it."""
    narrower = (max(1, bits // destination.element.bits) for bits in (128, 256))
    widths = sorted({lanes, *(min(lanes, each) for each in narrower)})
    shape, is_flat = destination.stored_shape, not destination.has_gaps
    return [Tiling(shape, Shape(width, 1), is_flat=is_flat, whole_remainder=0) for width in widths]


def _as_stored(destination: Destination, lanes: int) -> Tiling:
    """Vectors that follow memory: down each column, and on into the next if they are short."""
    is_flat = False
    if isinstance(destination, View):
        rows = destination.stored_shape.rows
        is_flat = destination.stride == rows and rows <= lanes // 2
    return Tiling(destination.shape, Shape(lanes, 1), is_flat=is_flat)


def _is_volatile(destination: Destination, source: Expression) -> bool:
    return any(isinstance(each, View) and each.volatile for each in (destination, source.epilogue))


def _square_tile_size(source: Expression, policy: Policy) -> int:
    """The edge of the square tile that the user or the pipeline asks for, or 0."""
    if source.product is None:
        return 0
    largest = max(each.shape.size for each in source.walk())
    return min(policy.square_tile_size(largest), _LARGEST_SQUARE_TILE)


def _square(size: int, lanes: int) -> Tiling:
    strip = min(lanes, power_of_two(size + 1) // 2)
    unroll = min(size, _SQUARE_TILE_UNROLL)
    return Tiling(Shape(size, size), Shape(strip, 1), is_balanced=False, unroll=unroll)


def _with_user_choices(tiling: Tiling, product: Product, lanes: int, policy: Policy) -> Tiling:
    if (bits := policy.options.matrix_split_matmul_remainder_over_threshold) is not None:
        tiling = replace(tiling, whole_remainder=bits // product.element.bits)
    uses_loops = _wants_loops(tiling, product, policy)
    if uses_loops:
        may_roll_up = tiling.ways == 1 and not tiling.uses_dot_products
        return replace(tiling, is_looped=True, unroll=tiling.unroll or (1 if may_roll_up else None))
    steps = -(-product.shape.rows // lanes) * product.right.shape.size
    if uses_loops is False and steps <= _FORCED_UNROLL_STEPS:
        return replace(tiling, is_looped=False, unroll=None)
    return tiling


def _wants_loops(tiling: Tiling, product: Product, policy: Policy) -> bool | None:
    """None leaves it to the tiling."""
    options = policy.options
    if options.fuse_matrix_use_loops is not None:
        return options.fuse_matrix_use_loops
    if options.fuse_matrix_loops_threshold is not None:
        lanes = max(1, policy.operation_bits // product.element.bits)
        return _vector_operations(product, lanes) > options.fuse_matrix_loops_threshold
    return False if policy.unrolls_square_tiles and not tiling.is_balanced else None


def _vector_operations(product: Product, lanes: int) -> int:
    """Multiplies, loads and stores, as the threshold for loops counts them."""
    (rows, columns), depth = product.shape, product.depth
    strips = -(-rows // lanes)
    return strips * depth * columns + strips * depth + -(-depth // lanes) * columns + strips * columns


def _elementwise(
    destination: Destination, source: Expression, lanes: int, target: Target
) -> Iterator[Tiling]:
    shape, element = source.shape, source.element
    transposes = source.matrix.is_row_major or destination.is_row_major
    if transposes:
        lanes = min(lanes, _WIDEST_TRANSPOSE)
    for vector in vector_shapes(shape, lanes, element):
        yield _elementwise_tiling(shape, vector, lanes, transposes, target)
    yield from _flat(shape, lanes, _UNROLLED_VECTORS)
    # Narrower squares waste less on a ragged edge, and need fewer rounds of shuffles.
    if transposes and lanes * element.bits > 2 * SEGMENT_BITS:
        yield _elementwise_tiling(shape, Shape(lanes // 2, 1), lanes // 2, transposes, target)
        yield from _flat(shape, lanes // 2, _NARROW_FLAT_VECTORS)


def _flat(shape: Shape, lanes: int, most_vectors: int) -> Iterator[Tiling]:
    if shape.rows % lanes and not shape.is_vector and shape.size <= most_vectors * lanes:
        yield Tiling(shape, Shape(lanes, 1), is_flat=True)


def _elementwise_tiling(shape: Shape, vector: Shape, lanes: int, transposes: bool, target: Target) -> Tiling:
    if shape.tiles(vector).size <= max(_UNROLLED_VECTORS, target.registers * 3 // 4):
        return Tiling(shape, vector)
    return _square_by_square(vector, lanes) if transposes else _streaming(shape, vector)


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
