"""A product's cycles by formula, to within a quarter or so. It spares the meter most tilings."""

from matrixopt.ir.types import Shape
from matrixopt.lower.kernel.product import Product
from matrixopt.lower.kernel.step import DotStep, Step
from matrixopt.lower.kernel.tiling import Tiling, cut_evenly
from matrixopt.target.isa import Target


def estimate(product: Product, tiling: Tiling, target: Target) -> float:
    """0 for the tilings that the formula does not cover, so that they are always priced."""
    if tiling.uses_dot_products or tiling.is_flat:
        return 0
    costs, lanes = target.costs, target.lanes(product.element)
    vectors, tile = product.shape.tiles(tiling.vector), tiling.tile.tiles(tiling.vector)
    cycles = kernel_cycles(product, tile, tiling.vector, target)
    if tiling.mixes_broadcasts:
        cycles *= costs.mixed_broadcast_factor
    left_copy = costs.left_copy_cycles * (product.left.shape.size / lanes)
    if product.left.is_row_major:  # it is transposed once if it is packed, or else for each tile
        cycles += left_copy if tiling.packs_left else left_copy * vectors.tiles(tile).columns
    if tiling.packs_right:
        cycles += costs.right_copy_cycles * product.right.shape.size / lanes
    cycles += vectors.size  # to store
    if tiling.packs_left:
        cycles += left_copy
    if tiling.regroup is not None:
        cycles += costs.regroup_cycles * vectors.size
    return cycles


def kernel_cycles(product: Product, tile: Shape, vector: Shape, target: Target) -> float:
    """For the sums of all tiles. `tile` is counted in vectors."""
    vectors, total = product.shape.tiles(vector), 0.0
    for down, strips in cut_evenly(vectors.rows, tile.rows, 1):
        for across, broadcasts in cut_evenly(vectors.columns, tile.columns, 1):
            step = _step_cycles(product.step, Shape(strips, broadcasts), vector, target)
            total += down * across * (product.depth * step + 2 * target.costs.latency)
    return total


def _step_cycles(step: Step, tile: Shape, vector: Shape, target: Target) -> float:
    """For one value of k in one tile."""
    costs, (strips, broadcasts) = target.costs, tile
    arithmetic = _step_slots(step, target) * strips * broadcasts
    loads = costs.strip_load_slots * strips
    if vector.columns > 1:
        arithmetic += costs.block_shuffle_slots * broadcasts
        loads += costs.block_load_slots * broadcasts
    else:
        loads += broadcasts
        arithmetic += 0 if target.broadcasts_loads else costs.block_shuffle_slots * broadcasts
    loads *= costs.load_slots(vector.size * step.sum.bits)
    arithmetic *= costs.arithmetic_slots(vector.size * step.sum.bits)
    latency = _step_latency(step, target)
    busiest = max(arithmetic / costs.arithmetic_ports, loads / costs.load_ports, latency)
    return busiest + costs.estimated_load_cycles * loads


def _is_fused(step: Step, target: Target) -> bool:
    if isinstance(step, DotStep):
        return step.dot.accumulates
    return step.sum.is_float and step.may_contract and target.has_fma


def _step_latency(step: Step, target: Target) -> float:
    if not step.is_slow_to_add:
        return 1
    return target.costs.latency if _is_fused(step, target) else target.costs.add_latency


def _step_slots(step: Step, target: Target) -> float:
    """On the multipliers, which leave the add to other ports if there are any."""
    if _is_fused(step, target):
        return 1
    costs, is_plain_integer = target.costs, not (step.sum.is_float or isinstance(step, DotStep))
    multiply = costs.integer_multiply_slots(step.sum.bits) if is_plain_integer else 1
    return max(multiply, (multiply + 1) * costs.arithmetic_ports / (costs.arithmetic_ports + costs.add_ports))
