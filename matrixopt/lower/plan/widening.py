"""Products of integers that fit 8 or 16 bits, and of `bfloat`, become products of packed factors.

    %a = sext <8 x i16> %x to <8 x i32>             %a = pack %x    ; 2x4 of i16 to 2x2 of i32
    %b = sext <8 x i16> %y to <8 x i32>      →      %b = pack %y    ; 4x2 of i16 to 2x2 of i32
    %p = multiply %a, %b                            %p = multiply %a, %b with pmaddwd

A factor is packed where it was extended, once for all its products, and a constant is packed here.

A factor whose sign the instruction does not take is *biased*: its top bit is flipped. That adds to each
element the number m that the top bit alone stands for, so A·B = A·(B + m) − A·m. The last term is the same
in every column, and the sums start from it.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from matrixopt.analysis.ranges import Range, literals, range_of
from matrixopt.ir.constants import number, uniform
from matrixopt.ir.function import Function
from matrixopt.ir.ops import FAST_MATH, Elementwise, Multiply, Operation, Pack, Transpose
from matrixopt.ir.types import FLOAT, I32, I64, Shape, Type, integer, vector_of
from matrixopt.ir.values import HOLE, Constant, Value
from matrixopt.policy import Policy
from matrixopt.target.dots import BFLOAT, I16, Dot
from matrixopt.transforms.rewriter import Site, erase_unused

_LEAST_BIASED_TERMS = 4096  # in a product that repays the work of a bias
_MOST_SHUFFLED_VECTORS = 2  # in a right factor that stays in registers
_TALL = 8  # rows for each column of a result whose left factor is the cheaper to bias


class Method(NamedTuple):
    """How one product uses an instruction."""

    dot: Dot
    is_swapped: bool  # the right factor is the instruction's first
    is_biased: tuple[bool, bool]  # the left factor and the right

    @property
    def is_signed(self) -> tuple[bool, bool]:
        """How the instruction reads the left factor and the right."""
        first, second = self.dot.is_signed
        return (second, first) if self.is_swapped else (first, second)


class DotProduct(Multiply):
    """Of packed factors. Any further operands are columns or rows, which are added to each of the result's.

    Lowering replaces it, so it is never printed.
    """

    def __init__(self, left: Value, right: Value, shape: Shape, method: Method) -> None:
        super().__init__(left, right, shape, FAST_MATH if method.dot.sum.is_float else frozenset())
        self.type = vector_of(shape.size, method.dot.sum)
        self.method = method
        self.offset_shapes: list[Shape] = []

    def add_offsets(self, offsets: Value, shape: Shape) -> None:
        self.add_operand(offsets)
        self.offset_shapes.append(shape)
        self.template += f" + {HOLE}"

    @property
    def operand_shapes(self) -> tuple[Shape, ...]:
        return *super().operand_shapes, *self.offset_shapes


def widen_products(function: Function, policy: Policy) -> None:
    if any("aarch64_pstate_sm" in each for each in function.definition.attributes):
        return  # SME's streaming mode has no NEON
    packer = _Packer()
    for multiply in [each for each in function.instructions() if isinstance(each, Multiply)]:
        if multiply.users and (method := _best_method(multiply, policy)):
            multiply.replace_with(packer.product(multiply, method))
            erase_unused([multiply])


def is_broadcast_from_memory(value: Value, policy: Policy) -> bool:
    """A packed right factor, of which each element would take a shuffle if it stayed in registers."""
    if not isinstance(value, Pack) or value.type.lanes <= _MOST_SHUFFLED_VECTORS * policy.target.lanes(I32):
        return False
    forms = [value, *(each for each in value.users if isinstance(each, Transpose))]
    is_right = any(isinstance(user, Multiply) and user.right is each for each in forms for user in each.users)
    return is_right and not policy.target.multiplies_by_lane


def _best_method(multiply: Multiply, policy: Policy) -> Method | None:
    if multiply.type.element is FLOAT:
        return _float_method(multiply, policy)
    if multiply.type.element not in (I32, I64) or multiply.depth == 1:
        return None
    left, right = map(range_of, multiply.operands)
    largest = multiply.depth * left.magnitude * right.magnitude
    if multiply.type.element is I64 and not Range(-largest, largest).fits(I32.bits):
        return None
    may_bias = multiply.shape.size * multiply.depth >= _LEAST_BIASED_TERMS
    methods = [
        each for each in _methods(policy.target.dots, left, right) if may_bias or not any(each.is_biased)
    ]
    # A bias costs a sum over the other factor, which is free for a constant and slow across a row.
    rows, columns = multiply.shape
    is_tall = rows >= _TALL * columns and not isinstance(multiply.left, Constant)
    dearer_side = 1 if is_tall or isinstance(multiply.right, Constant) else 0

    def cost(method: Method) -> tuple[int, ...]:
        steps = -(-multiply.depth // method.dot.group)
        return steps, sum(method.is_biased), method.is_biased[dearer_side]

    return min(methods, key=cost, default=None)


def _float_method(multiply: Multiply, policy: Policy) -> Method | None:
    """The instructions neither round as IEEE says nor keep denormals, which only `fast` allows."""
    is_allowed = multiply.flags >= FAST_MATH and not policy.is_strict and multiply.depth > 1
    if is_allowed and all(map(_is_extended_bfloat, multiply.operands)):
        dots = (each for each in policy.target.dots if each.factor is BFLOAT)
        return next((Method(each, False, (False, False)) for each in dots), None)
    return None


def _is_extended_bfloat(value: Value) -> bool:
    return (
        isinstance(value, Elementwise)
        and value.opcode == "fpext"
        and value.operands[0].type.element is BFLOAT
    )


def _methods(dots: tuple[Dot, ...], left: Range, right: Range) -> Iterator[Method]:
    both = False, True
    for dot, is_swapped, biases_left, biases_right in product(dots, both, both, both):
        method = Method(dot, is_swapped, (biases_left, biases_right))
        sides = zip((left, right), method.is_signed, method.is_biased, strict=True)
        if not dot.factor.is_float and all(
            each.fits(dot.factor.bits, is_signed != is_biased) for each, is_signed, is_biased in sides
        ):
            yield method


class _Format(NamedTuple):
    """What one element of a packed factor holds."""

    factor: Type
    group: Shape
    is_biased: bool


class _Packer:
    def __init__(self) -> None:
        self._packed: dict[tuple[Value, Shape, _Format], Value] = {}
        self._bits: dict[Value, Value] = {}

    def product(self, multiply: Multiply, method: Method) -> Value:
        site, dot, (rows, columns) = Site(multiply), method.dot, multiply.shape
        groups = Shape(1, dot.group), Shape(dot.group, 1)
        left, right = (
            self._factor(site, value, shape, _Format(dot.factor, group, is_biased))
            for value, shape, group, is_biased in zip(
                multiply.operands, multiply.operand_shapes, groups, method.is_biased, strict=True
            )
        )
        result = DotProduct(left, right, multiply.shape, method)
        if method.is_biased[1]:
            # If both are biased, the product of the biases is taken away twice, so once is put back.
            twice = multiply.depth * _bias(method, 0) * _bias(method, 1) if method.is_biased[0] else 0
            result.add_offsets(_correction(site, left, 0, rows, method, twice), Shape(rows, 1))
        if method.is_biased[0]:
            result.add_offsets(_correction(site, right, 1, columns, method, 0), Shape(1, columns))
        result.name = multiply.name
        return _resized(site, site.add(result), multiply.type.element, "sext")

    def _factor(self, site: Site, value: Value, shape: Shape, format: _Format) -> Value:
        """The value, packed. The site is that of one of its users."""
        if format.factor is BFLOAT:  # its bits are packed as any others
            assert isinstance(value, Elementwise)
            if value not in self._bits:
                assert value.next is not None
                self._bits[value] = Site(value.next).add(
                    Elementwise(Operation("bitcast", I16), value.operands)
                )
            value, format = self._bits[value], format._replace(factor=I16)
        if numbers := literals(value):
            return _packed_constant(numbers, shape, format)
        if (key := (value, shape, format)) not in self._packed:
            if isinstance(value, Elementwise | Transpose):
                assert value.next is not None
                self._packed[key] = self._pack(Site(value.next), value, shape, format)
            else:
                return self._pack(site, value, shape, format)
        return self._packed[key]

    def _pack(self, site: Site, value: Value, shape: Shape, format: _Format) -> Value:
        extension = "sext"
        if isinstance(value, Elementwise) and value.opcode in ("sext", "zext"):
            extension, value = value.opcode, value.operands[0]
        if isinstance(value, Transpose) and value.shape == shape:
            # Whole groups are cheaper to transpose than their members.
            source, shape, group = value.source, shape.transposed, format.group.transposed
            if extension == "zext" and source.type.element.bits <= format.factor.bits:
                source = _resized(site, source, I32, extension)
            packed = self._factor(site, source, shape, format._replace(group=group))
            erase_unused([source])
            return site.add(Transpose(packed, shape.tiles(group)))
        value = _resized(site, value, format.factor, extension)
        if format.is_biased:
            top_bit = _splat(format.factor, shape.size, 1 << format.factor.bits - 1)
            value = site.add(Elementwise(Operation("xor", format.factor), [value, top_bit]))
        return site.add(Pack(value, shape, format.group)) if format.group.size > 1 else value


def _resized(site: Site, value: Value, element: Type, extension: str) -> Value:
    if value.type.element is element:
        return value
    opcode = extension if value.type.element.bits < element.bits else "trunc"
    return site.add(Elementwise(Operation(opcode, element), [value]))


def _splat(element: Type, lanes: int, value: int) -> Constant:
    return uniform(vector_of(lanes, element), number(element, value).text)


def _packed_constant(numbers: list[int], shape: Shape, format: _Format) -> Constant:
    bits, (height, span), packed = format.factor.bits, format.group, shape.tiles(format.group)
    words = [0] * packed.size
    for lane, each in enumerate(numbers):
        j, i = divmod(lane, shape.rows)
        member = (each + (format.is_biased << bits - 1)) % (1 << bits)
        words[j // span * packed.rows + i // height] |= member << bits * (i % height + j % span)
    element = integer(bits * format.group.size)
    return Constant.vector(element, (number(element, each).text for each in words))


def _bias(method: Method, side: int) -> int:
    """What a bias adds to each element of the left factor (side 0) or of the right (side 1)."""
    top_bit = 1 << method.dot.factor.bits - 1
    return -top_bit if method.is_signed[side] else top_bit


def _correction(site: Site, packed: Value, side: int, count: int, method: Method, base: int) -> Value:
    """`base`, less the other side's bias times the sum over k, for each of a factor's rows or columns."""
    dot, element, depth = method.dot, packed.type.element, packed.type.lanes // count
    bits, bias = dot.factor.bits, _bias(method, 1 - side)
    if words := literals(packed):
        low, _ = Range.of_width(bits, method.is_signed[side])
        sums = [0] * count
        for lane, word in enumerate(words):
            members = (((word >> bits * n) - low) % (1 << bits) + low for n in range(dot.group))
            sums[lane // depth if side else lane % count] += sum(members)
        return Constant.vector(I32, (number(I32, base - bias * each).text for each in sums))
    biases = _splat(element, depth, sum(abs(bias) << bits * n for n in range(dot.group)))
    if side:
        terms = site.add(DotProduct(biases, packed, Shape(1, count), method))
    else:
        terms = site.add(DotProduct(packed, biases, Shape(count, 1), method))
    return site.add(Elementwise(Operation("sub", I32), [_splat(I32, count, base), terms]))
