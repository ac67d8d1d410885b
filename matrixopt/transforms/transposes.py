"""Cancel, sink and hoist transposes.

Every rule lowers the number of elements that are transposed, or keeps it and moves a transpose
towards the leaves, and none repeats work that another user still needs. So the rules end, and never
add work. Element-wise operations treat all lanes alike, so any transpose may cross one; a product
or another transpose is crossed only where the two agree on the shape between them.
"""

from matrixopt.ir.function import Function
from matrixopt.ir.ops import Elementwise, Multiply, Transpose, is_uniform
from matrixopt.ir.types import Shape
from matrixopt.ir.values import Instruction, Value
from matrixopt.policy import Policy
from matrixopt.transforms.rewriter import Site, named_after, rewrite

_SUMS = frozenset({"fadd", "fsub", "add", "sub"})
_CROSSED = _SUMS | {"fmul", "mul", "fdiv", "fneg"}
_LOOKAHEAD = 12  # levels of an expression that sinking weighs


def optimize_transposes(function: Function, policy: Policy) -> None:
    if policy.is_strict:  # work must stay on its side of each change of the rounding mode
        return
    rules = [sink, hoist_out_of_product, hoist_out_of_sum]
    if policy.options.matrix_shape_conflict == "first-operand":
        rules.append(hoist_out_of_mismatched_sum)
    rewrite(function, rules)


def sink(site: Site, op: Instruction) -> Value | None:
    """(Aᵀ)ᵀ → A, (A·B)ᵀ → Bᵀ·Aᵀ, (kA)ᵀ → kAᵀ, (A + B)ᵀ → Aᵀ + Bᵀ, where that saves transposing."""
    if not isinstance(op, Transpose):
        return None
    _, moved = _cheapest(op.source, op.source_shape, _LOOKAHEAD)
    return _transposed(site, op.source, op.source_shape, moved) if op.source in moved else None


def hoist_out_of_product(site: Site, op: Instruction) -> Value | None:
    """Aᵀ·Bᵀ → (B·A)ᵀ."""
    match op:
        case Multiply(Transpose(a) as left, Transpose(b) as right) if (
            left.shape,
            right.shape,
        ) == op.operand_shapes and _freed(op) > op.type.lanes:
            product = site.add(Multiply(b, a, op.shape.transposed, op.flags))
            return site.add(Transpose(product, product.shape))
    return None


def hoist_out_of_sum(site: Site, op: Instruction) -> Value | None:
    """Aᵀ + Bᵀ → (A + B)ᵀ, where both transposes move lanes alike."""
    match op:
        case Elementwise(_, [Transpose() as left, Transpose() as right]) if _move_alike(
            left.shape, right.shape
        ):
            return hoist_out_of_mismatched_sum(site, op)
    return None


def hoist_out_of_mismatched_sum(site: Site, op: Instruction) -> Value | None:
    """Aᵀ + Bᵀ → (A + B)ᵀ with the dimensions of Aᵀ. If Bᵀ has others, this changes the values."""
    match op:
        case Elementwise(opcode, [Transpose(a) as left, Transpose(b)]) if (
            opcode in _SUMS and _freed(op) > op.type.lanes
        ):
            total = site.add(Elementwise(op.operation, [a, b], f"m{opcode}"))
            return site.add(Transpose(total, left.source_shape, f"m{opcode}_t"))
    return None


def _move_alike(first: Shape, second: Shape) -> bool:
    return first == second or (first.is_vector and second.is_vector)


def _freed(op: Instruction) -> int:
    """The elements of those operands that nothing else uses."""
    return sum(operand.type.lanes for operand in set(op.operands) if len(operand.users) == 1)


def _parts(value: Value, shape: Shape) -> list[tuple[Value, Shape]] | None:
    """What must be transposed to give the transpose of this value, if it can be taken apart."""
    if value.only_user is None:
        return None
    if isinstance(value, Multiply) and value.shape == shape:
        return list(zip(value.operands, value.operand_shapes, strict=True))[::-1]
    if isinstance(value, Elementwise) and value.opcode in _CROSSED:
        return [(operand, shape) for operand in value.operands]
    return None


def _is_scaling(value: Value) -> bool:
    return isinstance(value, Elementwise) and any(map(is_uniform, value.operands))


def _cheapest(value: Value, shape: Shape, levels: int) -> tuple[int, set[Value]]:
    """The fewest extra elements to transpose for the value's transpose, and the values to go through."""
    if is_uniform(value):
        return 0, {value}
    if isinstance(value, Transpose) and _move_alike(value.shape, shape):
        return -shape.size if value.only_user else 0, {value}
    if levels and (parts := _parts(value, shape)):
        costs, moved = zip(*(_cheapest(*part, levels - 1) for part in parts), strict=True)
        # A tie sinks through one scaling but not a run of them, which each new transpose would walk again.
        wins_tie = _is_scaling(value) and not any(_is_scaling(part) for part, _ in parts)
        if sum(costs) < shape.size + wins_tie:
            return sum(costs), {value}.union(*moved)
    return shape.size, set()


def _transposed(site: Site, value: Value, shape: Shape, moved: set[Value]) -> Value:
    if is_uniform(value):
        return value
    if value in moved and isinstance(value, Transpose) and _move_alike(value.shape, shape):
        return value.source
    if value not in moved or (parts := _parts(value, shape)) is None:
        return site.add(Transpose(value, shape, named_after(value, "_t")))
    operands = [_transposed(site, *part, moved) for part in parts]
    if isinstance(value, Multiply):
        return site.add(Multiply(operands[0], operands[1], shape.transposed, value.flags, "mmul"))
    assert isinstance(value, Elementwise)
    return site.add(Elementwise(value.operation, operands, "madd" if value.opcode in _SUMS else "mmul"))
