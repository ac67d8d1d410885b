"""The tilings that are worth pricing for a matrix, from the CPU's facts and the user's flags."""

from collections.abc import Iterator
from dataclasses import replace

from matrixopt.ir.types import I1, Shape
from matrixopt.lower.matrix import Mapped, Matrix, Storage
from matrixopt.lower.permute import SEGMENT_BITS, power_of_two
from matrixopt.lower.product import Product
from matrixopt.lower.registers import Registers
from matrixopt.lower.tiling import Tiling, cut, product_in
from matrixopt.lower.view import View
from matrixopt.policy import MAX_COLUMN_ELEMENTS, Policy
from matrixopt.target import Target

_UNROLLED_STEPS = 160  # vector multiply-adds in a product that has no loop at all
_UNROLLED_TILE_STEPS = 64  # in a tile that has no loop over k
_LOOP_BODY_STEPS = 16  # in one trip of the loop over k, at least
_UNROLLED_VECTORS = 16  # in element-wise work that has no loop
_STREAM_VECTORS = 4  # in one trip of an element-wise loop
_FORCED_UNROLL_STEPS = 8192  # past this, even -fuse-matrix-use-loops=false gets loops
_WIDEST_TRANSPOSE = 16
_TRANSPOSE_BLOCK = 64  # columns, so that the lines and pages of one block stay in reach
_OPT_TILE_SIZE = 4
_EXACT_VECTORS = 8  # in a result so small that a stalled load would outlast its computation
_FORWARDED_BITS = 256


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
    """The likeliest comes first."""
    product, lanes = product_in(source), lanes_for(source, policy.target)
    if _is_volatile(destination, source):
        found = iter([Tiling(Shape(lanes, 1), Shape(lanes, 1), block=1, is_balanced=False)])
    elif product is None:
        found = _elementwise(destination, source, lanes, policy.target)
    elif size := _tile_size(source, policy):
        found = iter([_square(size, lanes, policy)])
    else:
        found = _products(product, lanes, policy.target)
    for tiling in found:
        if product is not None:
            tiling = _with_user_choices(tiling, product, lanes, policy)
            is_blocked = tiling.vector.columns > 1 and tiling.vector.rows < source.shape.rows
            if isinstance(destination, View) and (is_blocked or destination.runs_across):
                tiling = replace(tiling, regroup=Tiling(destination.stored_shape, Shape(lanes, 1)))
        is_indexable = not isinstance(destination, Registers) and not isinstance(source, Registers)
        yield tiling if is_indexable else replace(tiling, is_looped=False)


def other_batches(tiling: Tiling, destination: Storage, source: Matrix, target: Target) -> list[Tiling]:
    """The same tiling, gathering scattered elements a segment or two at a time, or all at once."""
    product, segment = product_in(source), max(2, SEGMENT_BITS // source.element.bits)
    gathers = any(each.runs_across for each in source.walk()) or (product and tiling.vector.columns > 1)
    if not gathers or tiling.uses_dot_products or tiling.is_flat:
        return []
    extent = (tiling.unroll or product.depth) if product else min(tiling.tile.columns, source.shape.columns)
    sizes = [size for size in (segment, 2 * segment) if size < min(extent, lanes_for(source, target))]
    return [replace(tiling, batch=size) for size in (None, *sizes) if size != tiling.batch and sizes]


def other_stores(tiling: Tiling, destination: Storage, source: Matrix, target: Target) -> list[Tiling]:
    """The same tiling, with its result cut another way for the destination."""
    if not isinstance(destination, View) or tiling.uses_dot_products:
        return []
    lanes, shape = lanes_for(source, target), destination.stored_shape
    cuts = (
        [None, Tiling(shape, Shape(lanes, 1))] if tiling.vector.columns > 1 or destination.runs_across else []
    )
    if shape.size <= _EXACT_VECTORS * lanes and shape.size == min(shape.size, tiling.tile.size):
        # Whole, disjoint vectors reach the next load of them at once. Masked or overlapping ones stall it.
        widths = {lanes, min(lanes, _FORWARDED_BITS // source.element.bits or 1)}
        for width in sorted(widths):
            cuts.append(Tiling(shape, Shape(width, 1), is_flat=not destination.has_gaps, whole_remainder=0))
    if product_in(source) is None:
        return [
            each for each in cuts[-2:] if each and each.whole_remainder == 0 and not destination.runs_across
        ]
    return [replace(tiling, regroup=each) for each in cuts if each != tiling.regroup]


def _is_volatile(destination: Storage, source: Matrix) -> bool:
    return any(isinstance(each, View) and each.volatile for each in (destination, source))


def _tile_size(source: Matrix, policy: Policy) -> int:
    """The edge of the square tile that the user or column form asks for, or 0."""
    size = policy.options.fuse_matrix_tile_size
    if size is None:
        is_small = all(each.shape.size <= MAX_COLUMN_ELEMENTS for each in source.walk())
        return _OPT_TILE_SIZE if not policy.tuned and is_small else 0
    return min(size, 64)


def _square(size: int, lanes: int, policy: Policy) -> Tiling:
    strip = min(lanes, power_of_two(size + 1) // 2)
    return Tiling(Shape(size, size), Shape(strip, 1), is_balanced=False, unroll=min(size, _OPT_TILE_SIZE))


def _with_user_choices(tiling: Tiling, product: Product, lanes: int, policy: Policy) -> Tiling:
    options = policy.options
    if (bits := options.matrix_split_matmul_remainder_over_threshold) is not None:
        tiling = replace(tiling, whole_remainder=bits // product.element.bits)
    uses_loops = options.fuse_matrix_use_loops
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


def _vector_shapes(shape: Shape, lanes: int, element_bits: int) -> list[Shape]:
    """One strip of a column, or several whole columns where rows are few."""
    shapes = [Shape(lanes, 1)]
    width = lanes
    while width * element_bits >= SEGMENT_BITS and width >= 2 * shape.rows and shape.columns > 1:
        strips = dict.fromkeys([shape.rows, power_of_two(shape.rows)])
        shapes += (Shape(rows, min(width // rows, shape.columns)) for rows in strips if width >= 2 * rows)
        width //= 2
    return list(dict.fromkeys(shapes))


def _count(shape: Shape, vector: Shape) -> Shape:
    """Vectors down and across."""
    return Shape(-(-shape.rows // vector.rows), -(-shape.columns // vector.columns))


def _elementwise(destination: Storage, source: Matrix, lanes: int, target: Target) -> Iterator[Tiling]:
    shape = source.shape
    transposes = source.runs_across or destination.runs_across
    if transposes:
        lanes = min(lanes, _WIDEST_TRANSPOSE)
    for vector in _vector_shapes(shape, lanes, source.element.bits):
        count = _count(shape, vector)
        if count.size <= max(_UNROLLED_VECTORS, target.registers * 3 // 4):
            yield Tiling(shape, vector)
        elif transposes:
            tile = Shape(vector.rows, max(1, lanes // vector.columns) * vector.columns)
            yield Tiling(
                tile, vector, block=max(1, _TRANSPOSE_BLOCK // tile.columns) * tile.columns, is_balanced=False
            )
        else:
            strips = count.rows if count.rows < 2 * _STREAM_VECTORS else _STREAM_VECTORS
            tile = Shape(strips * vector.rows, max(1, _STREAM_VECTORS // strips) * vector.columns)
            yield Tiling(tile, vector, block=tile.columns, is_balanced=False)
    if shape.rows % lanes and not shape.is_vector and shape.size <= _UNROLLED_VECTORS * lanes:
        yield Tiling(shape, Shape(lanes, 1), is_flat=True)


def _products(product: Product, lanes: int, target: Target) -> Iterator[Tiling]:
    shape, left, right = product.shape, product.left, product.right
    for vector in dict.fromkeys(
        _vector_shapes(shape, lanes, product.element.bits) + _blocks(product, lanes, target)
    ):
        tiling = _register_tile(product, vector, lanes, target, gathers=left.runs_across)
        variants = [tiling]
        is_reread = tiling.is_looped and (tiling.tile.columns < shape.columns or left.runs_across)
        if (vector.columns == 1 or left.runs_across) and is_reread and not _is_aligned(left, lanes):
            packed = _register_tile(product, vector, lanes, target, gathers=False)
            # With no loop over k, LLVM would hoist the whole panel into registers and spill it.
            variants += [replace(packed, packs_left=True)] * (packed.unroll is not None)
            if len(variants) > 1 and _panel_is_scattered(product, tiling, target):
                del variants[0]
        for variant in variants:
            yield variant
            if isinstance(right, Mapped):
                yield replace(variant, packs_right=True)
    flat_vectors = -(-shape.size // lanes)
    if shape.rows % lanes and not shape.is_vector and 1 < flat_vectors <= 4 and product.depth <= lanes:
        yield Tiling(shape, Shape(lanes, 1), is_flat=True)
    if product.may_reorder and shape.rows == 1 and product.depth > 1 and lanes > 1:
        yield _dot_products(product, lanes, target)


def _blocks(product: Product, lanes: int, target: Target) -> list[Shape]:
    """Vectors that hold a few rows of a few columns waste fewer lanes on a ragged edge, and need fewer
    broadcasts; half-width ones load faster."""
    rows, columns = product.shape
    if not target.permutes_freely or lanes < 8 or rows > 4 * lanes:
        return []
    shapes = [Shape(lanes // span, span) for span in (2, 4) if columns > span // 2 and rows > lanes // span]
    return shapes + [Shape(lanes // 2, 1)] * (lanes // 2 < rows <= lanes)


def _is_aligned(matrix: Matrix, lanes: int) -> bool:
    """It is as good as a packed copy already."""
    if not isinstance(matrix, View) or matrix.is_flipped or not isinstance(matrix.stride, int):
        return False
    size = lanes * matrix.element.bits // 8
    return matrix.align >= size and matrix.stride % lanes == 0 and matrix.stride <= 8 * lanes


def _panel_is_scattered(product: Product, tiling: Tiling, target: Target) -> bool:
    """The left factor is well past the first cache, where a strided panel misses and the model is blind."""
    is_large = product.left.shape.size * product.element.bits // 8 > target.level1_bytes
    return is_large and product.shape.columns >= 4 * tiling.tile.columns


def _register_tile(product: Product, vector: Shape, lanes: int, target: Target, gathers: bool) -> Tiling:
    """The tile of accumulators that keeps the multipliers busiest, and how far to unroll it."""
    count, depth = _count(product.shape, vector), product.depth
    # A transposed factor is read a few steps at a time.
    batch = min(max(2, SEGMENT_BITS // product.element.bits), _WIDEST_TRANSPOSE, depth) if gathers else 1
    is_shuffled = vector.columns > 1  # then each span of the right factor holds a register of its own
    spare = 1 + (not target.has_fma or "contract" not in product.flags) + 2 * is_shuffled
    options = [
        Shape(strips, min(count.columns, spans))
        for strips in range(1, min(count.rows, 8) + 1)
        if (spans := max(strips == 1, (target.registers - spare - strips * batch) // (strips + is_shuffled)))
        > 0
    ]
    best = min(options, key=lambda tile: _tile_cycles(count, tile, vector, depth, target))
    tile = Shape(best.rows * vector.rows, best.columns * vector.columns)
    ways = max(1, min(target.arithmetic_ports * target.latency // best.size, depth // 4))
    ways = ways if product.element.is_float and product.may_reorder else 1
    if count.size * depth <= _UNROLLED_STEPS:
        return Tiling(tile, vector, is_looped=False, ways=ways, batch=batch if batch > 1 else None)
    unroll = max(batch, 4 if vector.columns > 1 else 1, -(-_LOOP_BODY_STEPS // best.size))
    unroll = -(-unroll // ways) * ways
    has_loop = best.size * depth > _UNROLLED_TILE_STEPS and depth > 2 * unroll
    block = (
        max(4, target.level2_bytes // 2 // (depth * product.element.bits // 8 or 1) // tile.columns)
        * tile.columns
    )
    return Tiling(
        tile,
        vector,
        block=block,
        unroll=unroll if has_loop else None,
        ways=ways,
        batch=batch if batch > 1 else None,
    )


def _tile_cycles(count: Shape, tile: Shape, vector: Shape, depth: int, target: Target) -> float:
    """A quick estimate, to pick one tile for the cost model to price."""
    total = 0.0
    for down, strips in cut(count.rows, tile.rows, 1):
        for across, spans in cut(count.columns, tile.columns, 1):
            work, loads = strips * spans + 1.5 * spans * (vector.columns > 1), 1.5 * strips + spans
            step = max(work / target.arithmetic_ports, loads * target.wide_load_slots / target.load_ports)
            total += down * across * (depth * (max(step, target.latency) + 0.1 * loads) + 2 * target.latency)
    return total


def _dot_products(product: Product, lanes: int, target: Target) -> Tiling:
    columns = min(product.shape.columns, target.registers // 4, lanes)
    ways = max(1, min(4 // columns, product.depth // (2 * lanes)))
    is_long = product.depth * columns > _UNROLLED_TILE_STEPS * lanes // 2
    unroll = lanes * ways if is_long else None
    return Tiling(Shape(1, columns), Shape(1, columns), unroll=unroll, ways=ways, uses_dot_products=True)
