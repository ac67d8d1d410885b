"""Shuffles and subscripts that stand for something simpler.

A splat is made the plain kind, which names its scalar and keeps no other vector alive. LLVM also turns
`m / m[1][1]` and `m[0][1] = m[2][3]` into shuffles of the whole matrix. On a large one they become
subscripts again, whose code does not grow with it.
"""

from collections.abc import Iterable

from matrixopt.ir.constants import integer_value, number, poison
from matrixopt.ir.function import Function
from matrixopt.ir.ops import (
    Extract,
    Insert,
    Shuffle,
    is_uniform,
    typed,
)
from matrixopt.ir.types import I32, I64, vector_of
from matrixopt.ir.values import Constant, Instruction, Value
from matrixopt.policy import Policy
from matrixopt.transforms.rewriter import Site, erase_unused

_LEAST_LANES = 4  # one subscript is taken to cost as much as shuffling a vector, or this many elements


def simplify_shuffles(shuffles: Iterable[Shuffle], policy: Policy) -> None:
    for shuffle in shuffles:
        if shuffle.parent is not None and (simpler := _simplified(shuffle, policy)) is not None:
            shuffle.replace_with(simpler)
            erase_unused([shuffle])


def simplify_subscripts(function: Function, policy: Policy) -> None:
    """Undo two forms of subscript that would keep a large matrix flat, and so take the back end minutes."""
    for extract in [each for each in function.instructions() if isinstance(each, Extract)]:
        if (scalar := splat_scalar(extract.operands[0])) and not policy.fits_registers(
            extract.operands[0].type
        ):
            extract.replace_with(scalar)
            extract.erase()
        elif (cast := extract.only_user) and (part := _as_shuffle(extract, cast, policy)):
            cast.replace_with(part)
            for each in cast, extract, extract.operands[0]:
                if isinstance(each, Instruction) and not each.users:
                    each.erase()


def _as_shuffle(extract: Extract, cast: Instruction, policy: Policy) -> Value | None:
    """LLVM reads a column through a cast as one lane of a vector of very wide integers."""
    wide, index = extract.operands[0], integer_value(extract.operands[1])
    if not isinstance(wide, Instruction) or wide.opcode != "bitcast" or cast.opcode != "bitcast":
        return None
    if not wide.operands or index is None or index >= wide.type.lanes:
        return None
    matrix, lanes = wide.operands[0], cast.type.lanes
    is_same_element = lanes > 0 and cast.type.element is matrix.type.element
    if not is_same_element or matrix.type.is_bit_packed or policy.fits_registers(matrix.type):
        return None
    mask = Constant.vector(I32, map(str, range(index * lanes, (index + 1) * lanes)))
    operands = [matrix, poison(matrix.type), mask]
    return Site(cast).add(Shuffle("shufflevector", cast.type, f"shufflevector {typed(operands)}", operands))


def _simplified(shuffle: Shuffle, policy: Policy) -> Value | None:
    site, type, size = Site(shuffle), shuffle.type, shuffle.operands[0].type.lanes
    if shuffle.is_splat:
        return None if _is_plain_splat(shuffle) else _splat(site, _picked(site, 0))
    if policy.fits_registers(type):
        return None
    picks = {lane: pick for lane, pick in enumerate(shuffle.mask) if pick is not None}
    if len(set(picks.values())) == 1:
        return _splat(site, _picked(site, max(picks.values())))
    for side, result in enumerate(shuffle.operands[:2] if size == type.lanes else ()):
        changed = {lane: pick for lane, pick in picks.items() if pick != side * size + lane}
        if len(changed) * max(policy.target.lanes(type.element), _LEAST_LANES) < size:
            # Every read comes first, so that the writes can be in place.
            for lane, scalar in [(lane, _picked(site, pick)) for lane, pick in changed.items()]:
                result = _inserted(site, result, scalar, lane)
            return result
    return None


def _picked(site: Site, pick: int) -> Value:
    """The element that this entry in the mask of the site's shuffle names."""
    side, lane = divmod(pick, site.instruction.operands[0].type.lanes)
    source = site.instruction.operands[side]
    if isinstance(source, Insert) and integer_value(source.operands[2]) == lane:
        return source.operands[1]
    if isinstance(source, Constant) and source.elements:
        return Constant(source.type.element, source.elements[lane])
    operands = [source, number(I64, lane)]
    return site.add(
        Extract("extractelement", source.type.element, f"extractelement {typed(operands)}", operands)
    )


def _inserted(site: Site, vector: Value, scalar: Value, lane: int) -> Value:
    operands = [vector, scalar, number(I64, lane)]
    return site.add(Insert("insertelement", vector.type, f"insertelement {typed(operands)}", operands))


def _splat(site: Site, scalar: Value) -> Value:
    type = site.instruction.type
    mask = Constant(vector_of(type.lanes, I32), "zeroinitializer")
    operands = [_inserted(site, poison(type), scalar, 0), poison(type), mask]
    return site.add(Shuffle("shufflevector", type, f"shufflevector {typed(operands)}", operands))


def _is_plain_splat(splat: Shuffle) -> bool:
    first, second, _ = splat.operands
    if not isinstance(first, Insert) or not all(map(is_uniform, first.users)):
        return False
    return integer_value(first.operands[2]) == 0 and all(
        isinstance(each, Constant) for each in (first.operands[0], second)
    )


def splat_scalar(value: Value) -> Value | None:
    """The scalar in every lane of a constant or of a plain splat."""
    if isinstance(value, Constant):
        return None if value.uniform is None else Constant(value.type.element, value.uniform)
    if isinstance(value, Shuffle) and value.is_splat and _is_plain_splat(value):
        first = value.operands[0]
        assert isinstance(first, Insert)
        return first.operands[1]
    return None
