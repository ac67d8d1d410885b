"""The tilings of a product that are worth trying: for each shape of vector, the best tile of sums."""

from collections.abc import Iterator
from dataclasses import replace

from matrixopt.ir.layout import round_up
from matrixopt.ir.types import Shape, Type
from matrixopt.lower.kernel.broadcasts import STEPS_PER_LOAD
from matrixopt.lower.kernel.product import Product
from matrixopt.lower.kernel.tiling import Tiling
from matrixopt.lower.matrix.base import Matrix
from matrixopt.lower.matrix.permute import power_of_two
from matrixopt.lower.matrix.view import View
from matrixopt.lower.search.estimate import kernel_cycles
from matrixopt.target.isa import SEGMENT_BITS, Target

# Limits on the size of the code, in vector multiply-adds.
_UNROLLED_STEPS = 160  # in a product that has no loop at all
_UNROLLED_TILE_STEPS = 64  # in a tile that has no loop over k
_LOOP_BODY_STEPS = 12  # in one trip of the loop over k, at least

_MOST_STRIPS = 8  # vectors down one tile
_MOST_FLAT_VECTORS = 4
_MOST_BLOCKED_STRIPS = 4  # in a result for which vectors of several columns are tried
_LONGEST_BATCH = 16  # steps of k
_LONG_DEPTH, _LONG_UNROLL = 64, 4  # a right factor beyond the first cache wants more misses in flight
_LEAST_BLOCK = 1024  # columns: the left factor is packed again for each block
_PANELS_IN_LEVEL2 = 8  # the rest is for the right factor and the sums, which pass through it
_LEAST_PANEL_USES = 4  # tiles, for which a large panel is always packed
_LEAST_STEPS_PER_WAY = 4
_DOT_PRODUCT_SUMS = 4  # in flight


def vector_shapes(shape: Shape, lanes: int, element: Type) -> list[Shape]:
    """One strip of a column, or several whole columns where rows are few."""
    shapes, width = [Shape(lanes, 1)], lanes
    while shape.columns > 1 and width * element.bits >= SEGMENT_BITS:
        for rows in shape.rows, power_of_two(shape.rows):
            if 2 * rows <= width:
                shapes.append(Shape(rows, min(width // rows, shape.columns)))
        width //= 2
    return list(dict.fromkeys(shapes))


def product_tilings(product: Product, target: Target) -> Iterator[Tiling]:
    shape, lanes = product.shape, target.lanes(product.element)
    must_pack_right = shape.rows > _MOST_STRIPS * lanes and _is_scattered(product.right, target)
    may_pack_right = must_pack_right or bool(product.right.operands)
    vectors = [*vector_shapes(shape, lanes, product.element), *_block_shapes(product, lanes, target)]
    for vector in dict.fromkeys(vectors):
        for tiling in _left_packings(product, vector, target):
            if not must_pack_right:
                yield tiling
            if may_pack_right:
                yield replace(tiling, packs_right=True)
    if _gains_by_mixing(product, lanes, target):
        yield from _left_packings(product, Shape(lanes, 1), target, mixes_broadcasts=True)
    is_tiny = lanes < shape.size <= _MOST_FLAT_VECTORS * lanes and product.depth <= lanes
    if is_tiny and shape.rows % lanes and not shape.is_vector:
        yield Tiling(shape, Shape(lanes, 1), is_flat=True)
    if product.step.may_reorder and shape.rows == 1 and product.depth > 1 and lanes > 1:
        yield _dot_products(product, lanes, target)


def _bytes(matrix: Matrix) -> int:
    return matrix.shape.size * matrix.element.bits // 8


def _is_scattered(right: Matrix, target: Target) -> bool:
    """Each step of k would fetch a line from beyond the second cache, and use little of it."""
    return right.is_row_major and right.shape.columns > 1 and _bytes(right) > target.costs.level2_bytes // 2


def _block_shapes(product: Product, lanes: int, target: Target) -> Iterator[Shape]:
    """A few rows of a few columns waste fewer lanes on a ragged edge, and need fewer broadcasts."""
    rows, columns = product.shape
    if not target.permutes_freely or lanes < 8 or rows > _MOST_BLOCKED_STRIPS * lanes:
        return
    for span in 2, 4:
        if columns > span // 2 and rows > lanes // span:
            yield Shape(lanes // span, span)
    if lanes // 2 < rows <= 2 * lanes and lanes * product.element.bits > 256:
        yield Shape(lanes // 2, 1)  # half-width vectors load faster


def _gains_by_mixing(product: Product, lanes: int, target: Target) -> bool:
    right, (rows, columns) = product.right, product.shape
    if not isinstance(right, View) or right.is_flipped or product.depth == 1:
        return False
    if target.shuffles_broadcasts:
        return 1 < lanes <= STEPS_PER_LOAD
    # With one full-width strip, each multiply-add has a broadcast load of its own.
    loads_are_slow = target.costs.load_slots(lanes * product.element.bits) > 1
    has_one_strip = lanes // 2 < rows <= lanes
    return loads_are_slow and has_one_strip and product.element.is_float and columns > 1


def _left_packings(
    product: Product, vector: Shape, target: Target, mixes_broadcasts: bool = False
) -> list[Tiling]:
    """With the left factor read where it is, and with each panel of it packed, as far as either can win."""
    left = product.left
    direct = _best_tile(
        product, vector, target, gathers_left=left.is_row_major, mixes_broadcasts=mixes_broadcasts
    )
    is_reread = direct.tile.columns < product.shape.columns and vector.columns == 1
    if not direct.is_looped or not (is_reread or left.is_row_major) or _is_as_good_as_packed(left, target):
        return [direct]
    packed = _best_tile(product, vector, target, gathers_left=False, mixes_broadcasts=mixes_broadcasts)
    packed = replace(packed, packs_left=True)
    if packed.unroll is None:  # LLVM would hoist the whole panel into registers, and spill it
        return [direct]
    packed = replace(packed, depth_block=_depth_block(product, packed, target))
    # Past the first cache a strided panel misses, which the cost model cannot see.
    is_often_read = product.shape.columns >= _LEAST_PANEL_USES * direct.tile.columns
    return [packed] if is_often_read and _bytes(left) > target.costs.level1_bytes else [direct, packed]


def _depth_block(product: Product, tiling: Tiling, target: Target) -> int | None:
    """Even blocks of k, each of whose panels fits its share of the second cache; or None if all of k does."""
    if tiling.tile.columns >= product.shape.columns or tiling.vector.columns > 1 or tiling.unroll is None:
        return None
    step_bytes = min(tiling.tile.rows, product.shape.rows) * product.left.element.bits // 8 or 1
    most = max(_LONG_DEPTH, target.costs.level2_bytes // _PANELS_IN_LEVEL2 // step_bytes)
    if product.depth < 2 * most:  # a little over costs less than the traffic in sums
        return None
    blocks = -(-product.depth // most)
    size = round_up(-(-product.depth // blocks), tiling.unroll)
    return size if size < product.depth else None


def _is_as_good_as_packed(matrix: Matrix, target: Target) -> bool:
    if not isinstance(matrix, View) or matrix.is_flipped or not isinstance(matrix.stride, int):
        return False
    lanes = target.lanes(matrix.element)
    is_aligned = matrix.align >= lanes * matrix.element.bits // 8 and matrix.stride % lanes == 0
    return is_aligned and matrix.stride <= _MOST_STRIPS * lanes


def _best_tile(
    product: Product, vector: Shape, target: Target, gathers_left: bool, mixes_broadcasts: bool = False
) -> Tiling:
    """The tile of sums that fits the registers and keeps the multipliers busiest."""
    batch = _gathered_steps(product, vector) if gathers_left else 1
    shuffles_right = vector.columns > 1 or mixes_broadcasts
    fitting = _fitting_tiles(product, vector, batch, shuffles_right, target)
    sums = min(fitting, key=lambda tile: kernel_cycles(product, tile, vector, target))
    tiling = Tiling(
        Shape(sums.rows * vector.rows, sums.columns * vector.columns),
        vector,
        ways=_ways(product, sums, target),
        batch=batch if batch > 1 else None,
        mixes_broadcasts=mixes_broadcasts,
    )
    instructions_per_step = 1 if product.step.is_slow_to_add else 2
    if product.shape.tiles(vector).size * product.depth * instructions_per_step <= _UNROLLED_STEPS:
        return replace(tiling, is_looped=False)
    least_unroll = max(batch, min(STEPS_PER_LOAD, vector.size)) if shuffles_right else batch
    unroll = _unroll(product, sums, least_unroll, tiling.ways, target)
    return replace(tiling, block=_block(product, tiling.tile, target), unroll=unroll)


def _gathered_steps(product: Product, vector: Shape) -> int:
    """A transposed left factor is read a few steps at a time, and each step holds a register."""
    least = STEPS_PER_LOAD if vector.columns > 1 else 2
    return min(max(least, SEGMENT_BITS // product.element.bits), _LONGEST_BATCH, product.depth)


def _fitting_tiles(
    product: Product, vector: Shape, batch: int, shuffles_right: bool, target: Target
) -> Iterator[Shape]:
    """For each number of strips, the widest tile whose sums stay in registers. Tiles are in vectors."""
    vectors = product.shape.tiles(vector)
    free = target.registers - 1  # less one for the broadcast
    if not (target.has_fma and product.step.may_contract):
        free -= 1  # for a product on its way to the sum
    if shuffles_right:
        free -= 2  # for index vectors
    if vectors.columns == 1 and batch == 1:  # each strip is used once, so it needs no register
        yield Shape(min(vectors.rows, free - 2), 1)
    for strips in range(1, min(vectors.rows, _MOST_STRIPS) + 1):
        for_left = strips * batch
        if strips == 1:
            for_left += 3  # there are sums to spare, and LLVM likes to load the next strips early
        for_each_column = strips + 1 if shuffles_right else strips
        columns = (free - for_left) // for_each_column
        if columns > 0 or strips == 1:
            yield Shape(strips, max(1, min(vectors.columns, columns)))


def _ways(product: Product, sums: Shape, target: Target) -> int:
    """How many sets of sums it takes to hide their latency, where the order is free."""
    if not (product.step.is_slow_to_add and product.step.may_reorder):
        return 1
    in_flight = int(target.costs.arithmetic_ports * target.costs.latency)
    return max(1, min(in_flight // sums.size, product.depth // _LEAST_STEPS_PER_WAY))


def _unroll(product: Product, sums: Shape, least: int, ways: int, target: Target) -> int | None:
    """The steps in one trip of the loop over k, or None if it is not worth a loop."""
    unroll = max(least, -(-_LOOP_BODY_STEPS // sums.size))
    if product.depth >= _LONG_DEPTH and _bytes(product.right) > target.costs.level1_bytes:
        unroll = max(unroll, _LONG_UNROLL)
    unroll = round_up(unroll, ways)
    is_long = sums.size * product.depth > _UNROLLED_TILE_STEPS and product.depth > 2 * unroll
    return unroll if is_long else None


def _block(product: Product, tile: Shape, target: Target) -> int:
    """Columns of the right factor that stay in half the second cache while each panel passes over them."""
    column_bits = product.depth * product.element.bits
    columns = max(_LEAST_BLOCK, target.costs.level2_bytes // 2 * 8 // column_bits)
    return columns - columns % tile.columns


def _dot_products(product: Product, lanes: int, target: Target) -> Tiling:
    columns = min(product.shape.columns, target.registers // 4, lanes)
    ways = max(1, min(_DOT_PRODUCT_SUMS // columns, product.depth // (2 * lanes)))
    is_long = product.depth * columns > _UNROLLED_TILE_STEPS * lanes // 2
    unroll = lanes * ways if is_long else None
    return Tiling(Shape(1, columns), Shape(1, columns), unroll=unroll, ways=ways, uses_dot_products=True)
