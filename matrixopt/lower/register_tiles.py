"""The tilings of a product that are worth pricing, and a quick estimate to rank them by."""

from collections.abc import Iterator
from dataclasses import replace

from matrixopt.ir.types import Shape
from matrixopt.lower.broadcasts import STEPS
from matrixopt.lower.matrix import Mapped, Matrix
from matrixopt.lower.permute import SEGMENT_BITS
from matrixopt.lower.product import Product
from matrixopt.lower.tiling import Tiling, cut, vector_shapes
from matrixopt.lower.view import View
from matrixopt.target.isa import Target

_UNROLLED_STEPS = 160  # vector multiply-adds in a product that has no loop at all
_UNROLLED_TILE_STEPS = 64  # in a tile that has no loop over k
_LOOP_BODY_STEPS = 12  # in one trip of the loop over k, at least
_LONG_DEPTH, _LONG_UNROLL = 64, 4
_LEAST_BLOCK = 1024  # columns: the left factor is packed again for each block
_MOST_STRIPS = 8
_MOST_FLAT_VECTORS = 4


def product_tilings(product: Product, target: Target) -> Iterator[Tiling]:
    shape, lanes = product.shape, target.lanes(product.element)
    is_scattered = shape.rows > _MOST_STRIPS * lanes and _is_scattered(product.right, target)
    for vector in dict.fromkeys(
        vector_shapes(shape, lanes, product.element) + _blocks(product, lanes, target)
    ):
        for tiling in _packings(product, vector, target):
            if not is_scattered:
                yield tiling
            if isinstance(product.right, Mapped) or is_scattered:
                yield replace(tiling, packs_right=True)
    if _gains_by_mixing(product, lanes, target):
        tiling = _register_tile(product, Shape(lanes, 1), target, product.left.runs_across, is_mixed=True)
        yield replace(tiling, mixes_broadcasts=True)
    is_tiny = lanes < shape.size <= _MOST_FLAT_VECTORS * lanes and product.depth <= lanes
    if is_tiny and shape.rows % lanes and not shape.is_vector:
        yield Tiling(shape, Shape(lanes, 1), is_flat=True)
    if product.may_reorder and shape.rows == 1 and product.depth > 1 and lanes > 1:
        yield _dot_products(product, lanes, target)


def _gains_by_mixing(product: Product, lanes: int, target: Target) -> bool:
    right, (rows, columns) = product.right, product.shape
    if not isinstance(right, View) or right.is_flipped or product.depth == 1:
        return False
    if target.multiplies_by_lane:
        return 1 < lanes <= STEPS
    # With one full-width strip, each multiply-add has a broadcast load of its own.
    is_slow = (
        target.costs.wide_load_slots > 1 and lanes * product.element.bits > 256 and product.element.is_float
    )
    return is_slow and lanes // 2 < rows <= lanes and columns > 1


def _blocks(product: Product, lanes: int, target: Target) -> list[Shape]:
    """A few rows of a few columns waste fewer lanes on a ragged edge, and need fewer broadcasts.
    Half-width vectors load faster."""
    (rows, columns), element = product.shape, product.element
    if not target.permutes_freely or lanes < 8 or rows > 4 * lanes:
        return []
    shapes = [Shape(lanes // span, span) for span in (2, 4) if columns > span // 2 and rows > lanes // span]
    has_half_width = lanes // 2 < rows <= 2 * lanes and lanes * element.bits > 256
    return [*shapes, Shape(lanes // 2, 1)] if has_half_width else shapes


def _packings(product: Product, vector: Shape, target: Target) -> list[Tiling]:
    """With the left factor read where it is, and with each panel of it packed, as far as either can win."""
    left = product.left
    direct = _register_tile(product, vector, target, gathers=left.runs_across)
    is_reread = direct.tile.columns < product.shape.columns and vector.columns == 1
    if not direct.is_looped or not (is_reread or left.runs_across) or _is_aligned(left, target):
        return [direct]
    packed = replace(_register_tile(product, vector, target, gathers=False), packs_left=True)
    if packed.unroll is None:  # LLVM would hoist the whole panel into registers, and spill it
        return [direct]
    # Past the first cache a strided panel misses, which the cost model cannot see.
    is_large = left.shape.size * product.element.bits // 8 > target.costs.level1_bytes
    return [packed] if is_large and product.shape.columns >= 4 * direct.tile.columns else [direct, packed]


def _is_scattered(right: Matrix, target: Target) -> bool:
    """Each step of k would fetch a line from beyond the second cache, and use little of it."""
    is_large = right.shape.size * right.element.bits // 8 > target.costs.level2_bytes // 2
    return is_large and right.runs_across and right.shape.columns > 1


def _is_aligned(matrix: Matrix, target: Target) -> bool:
    """It is as good as a packed copy already."""
    if not isinstance(matrix, View) or matrix.is_flipped or not isinstance(matrix.stride, int):
        return False
    lanes = target.lanes(matrix.element)
    is_on_lines = matrix.align >= lanes * matrix.element.bits // 8 and matrix.stride % lanes == 0
    return is_on_lines and matrix.stride <= _MOST_STRIPS * lanes


def _register_tile(
    product: Product, vector: Shape, target: Target, gathers: bool, is_mixed: bool = False
) -> Tiling:
    """The tile of sums that keeps the multipliers busiest, and how far to unroll it."""
    count, depth = product.shape.tiles(vector), product.depth
    # A transposed factor is read a few steps at a time, and each step holds a register.
    least = STEPS if vector.columns > 1 else 2
    batch = min(max(least, SEGMENT_BITS // product.element.bits), 16, depth) if gathers else 1
    is_shuffled = vector.columns > 1 or is_mixed
    best = min(
        _fitting_tiles(product, count, batch, is_shuffled, target),
        key=lambda tile: _loop_cycles(product, tile, vector, target),
    )
    tile = Shape(best.rows * vector.rows, best.columns * vector.columns)
    ways = max(1, min(target.costs.arithmetic_ports * target.costs.latency // best.size, depth // 4))
    ways = ways if product.element.is_float and product.may_reorder else 1
    tiling = Tiling(tile, vector, ways=ways, batch=batch if batch > 1 else None)
    if count.size * depth * (1 if product.element.is_float else 2) <= _UNROLLED_STEPS:
        return replace(tiling, is_looped=False)
    unroll = max(batch, min(STEPS, vector.size) if is_shuffled else 1, -(-_LOOP_BODY_STEPS // best.size))
    if (
        depth >= _LONG_DEPTH
        and product.right.shape.size * product.element.bits > 8 * target.costs.level1_bytes
    ):
        unroll = max(unroll, _LONG_UNROLL)  # keeps more misses in flight
    unroll = -(-unroll // ways) * ways
    has_loop = best.size * depth > _UNROLLED_TILE_STEPS and depth > 2 * unroll
    # A block of the right factor stays in cache while each panel of the left one passes over it.
    columns = max(_LEAST_BLOCK, target.costs.level2_bytes * 4 // (depth * product.element.bits))
    tiles = columns // tile.columns
    return replace(tiling, block=tiles * tile.columns, unroll=unroll if has_loop else None)


def _fitting_tiles(
    product: Product, count: Shape, batch: int, is_shuffled: bool, target: Target
) -> Iterator[Shape]:
    """In vectors. A shuffled right factor holds a register for each span, and some for indices."""
    is_fused = target.has_fma and "contract" in product.flags
    free = target.registers - 1 - (not is_fused) - 2 * is_shuffled
    if count.columns == 1 and batch == 1:  # each strip is used once, so it needs no register
        yield Shape(min(count.rows, free - 2), 1)
    for strips in range(1, min(count.rows, _MOST_STRIPS) + 1):
        # With one strip there are sums to spare, and LLVM likes to load the next strip early.
        spans = (free - strips * batch - 3 * (strips == 1)) // (strips + is_shuffled)
        if spans > 0 or strips == 1:
            yield Shape(strips, max(1, min(count.columns, spans)))


def _loop_cycles(product: Product, tile: Shape, vector: Shape, target: Target) -> float:
    """For all tiles of this many vectors."""
    count, is_shuffled = product.shape.tiles(vector), vector.columns > 1
    slots = target.costs.wide_load_slots if vector.size * product.element.bits > 256 else 1
    price = target.multiply_add_slots(product.element, "contract" in product.flags)
    total = 0.0
    for down, strips in cut(count.rows, tile.rows, 1):
        for across, spans in cut(count.columns, tile.columns, 1):
            work = price * strips * spans + 1.5 * spans * is_shuffled
            loads = (1.5 * strips + spans * (0.6 if is_shuffled else 1)) * slots
            step = max(work / target.costs.arithmetic_ports, loads / target.costs.load_ports)
            step = max(step, target.costs.latency if product.element.is_float else 1) + 0.06 * loads
            total += down * across * (product.depth * step + 2 * target.costs.latency)
    return total


def estimate(product: Product, tiling: Tiling, target: Target) -> float:
    """Cycles, to within a quarter or so. It spares the cost model most tilings of all but tiny products."""
    if tiling.uses_dot_products or tiling.is_flat:
        return 0
    count, tile = product.shape.tiles(tiling.vector), tiling.tile.tiles(tiling.vector)
    cycles = _loop_cycles(product, tile, tiling.vector, target) * (0.75 if tiling.mixes_broadcasts else 1)
    left_vectors = product.left.shape.size / target.lanes(product.element)
    if product.left.runs_across:
        cycles += 2 * left_vectors * (1 if tiling.packs_left else -(-count.columns // tile.columns))
    cycles += 3 * product.right.shape.size / target.lanes(product.element) * tiling.packs_right
    cycles += count.size  # to store
    return cycles + 2 * left_vectors * tiling.packs_left + 1.5 * count.size * (tiling.regroup is not None)


def _dot_products(product: Product, lanes: int, target: Target) -> Tiling:
    columns = min(product.shape.columns, target.registers // 4, lanes)
    ways = max(1, min(4 // columns, product.depth // (2 * lanes)))
    is_long = product.depth * columns > _UNROLLED_TILE_STEPS * lanes // 2
    unroll = lanes * ways if is_long else None
    return Tiling(Shape(1, columns), Shape(1, columns), unroll=unroll, ways=ways, uses_dot_products=True)
