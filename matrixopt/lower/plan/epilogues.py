"""A loop of subscripts over an integer product becomes element-wise operations, which fuse with the product.

C has no shift or clamp for a whole matrix, so a quantised layer must end in such a loop:

    for (j ...) for (i ...) y[i][j] = min((p[i][j] + bias[i]) >> 8, 127);

The loop must set every element of its result, all by one formula. That may read scalars, and the same
element, the transposed one, or one for each row or column, from vectors or from memory that it leaves alone.
"""

from collections.abc import Iterator, Sequence

from matrixopt.analysis.aliasing import Aliasing, Region
from matrixopt.analysis.flow import Flow, Loop
from matrixopt.analysis.trace import Formula, Term, Trace, UntraceableError, Vector, can_trace
from matrixopt.ir.builder import Builder
from matrixopt.ir.constants import number, uniform
from matrixopt.ir.function import Function
from matrixopt.ir.ops import (
    Address,
    Elementwise,
    Extract,
    Insert,
    Load,
    Multiply,
    Operation,
    Phi,
    Repeat,
    Store,
    Transpose,
    branch,
)
from matrixopt.ir.types import I8, Shape, Type, vector_of
from matrixopt.ir.values import Block, Constant, Instruction, Value, identity
from matrixopt.transforms.rewriter import is_removable

Positions = tuple[int, ...]  # of one leaf of a formula, for each lane of the result


def raise_epilogues(function: Function) -> None:
    if function.module.takes_block_addresses:
        return
    products = [each for each in function.instructions() if isinstance(each, Multiply)]
    subscripts = [each for product in products if not product.type.is_float for each in _subscripts(product)]
    if not subscripts:
        return
    flow = Flow(function)
    tried: set[Block] = set()
    for subscript in subscripts:
        loop = flow.loop_of.get(subscript.block) if subscript.parent else None
        while loop and loop.header not in tried:
            tried.add(loop.header)
            if any(_try_to_replace(function, blocks) for blocks in _regions(flow, loop)):
                flow = Flow(function)
                break
            loop = loop.parent


def _subscripts(product: Value) -> Iterator[Extract]:
    """Those of the product, and of what is made from it lane by lane."""
    values, pending = {product}, [product]
    while pending:
        for user in pending.pop().users:
            if isinstance(user, Extract):
                yield user
            elif isinstance(user, Elementwise | Transpose | Insert | Phi) and user not in values:
                values.add(user)
                pending.append(user)


def _regions(flow: Flow, loop: Loop) -> Iterator[list[Block]]:
    """The loop, and then with more and more of those after it, which unrolling an outer loop leaves."""
    blocks: list[Block] = []
    following = [loop.header]
    while len(following) == 1:
        [first] = following
        sibling = flow.loop_of.get(first)
        if sibling and sibling.header is first and sibling.parent is loop.parent:
            added = [each for each in flow.order if flow.contains(sibling, each)]
        elif sibling is loop.parent and not (sibling and first is sibling.header):
            added = [first]
        else:
            return
        if not all(can_trace(each) for block in added for each in block):
            return
        blocks = blocks + added
        if sibling is not loop.parent:
            yield blocks
        following = [target for block in added for target in block.successors if target not in blocks]


def _try_to_replace(function: Function, blocks: list[Block]) -> bool:
    try:
        _replace(function, blocks)
    except UntraceableError:
        return False
    return True


def _replace(function: Function, blocks: list[Block]) -> None:
    """The first block is a loop's header. If it raises `UntraceableError`, it has changed nothing."""
    inside, instructions = set(blocks), [each for block in blocks for each in block]
    entries = [(source, block) for block in blocks for source in block.predecessors if source not in inside]
    exits = [(block, target) for block in blocks for target in block.successors if target not in inside]
    if len(entries) != 1 or len(exits) != 1 or entries[0][1] is not blocks[0]:
        raise UntraceableError
    [(entry, header)], [(last, after)] = entries, exits
    if entry.terminator.opcode != "br":
        raise UntraceableError
    trace = Trace(entry, header, inside)
    code = _Code(
        function, next((each.metadata["dbg"] for each in instructions if "dbg" in each.metadata), None)
    )
    try:
        used_after = [each for each in instructions if any(user.block not in inside for user in each.users)]
        results = {each: code.result(each.type, trace.values.get(each)) for each in used_after}
        if trace.stores:
            code.store_all(trace)
    except UntraceableError:
        for each in code.block:
            each.erase()
        raise

    for instruction in instructions:
        instruction.erase()
    for instruction, result in results.items():
        instruction.replace_with(result)
    code.insert(branch(after))
    entry.terminator.replace_operand(header, code.block)
    last.replace_with(code.block)
    function.blocks = [
        code.block if each is last else each for each in function.blocks if each is last or each not in inside
    ]
    _erase_dead([operand for each in instructions for operand in each.operands])
    for block in after, code.block:
        function.join_to_predecessor(block)


def _erase_dead(pending: list[Value]) -> None:
    """The old value of a matrix that the loop overwrote may have come round an outer loop."""
    while pending:
        value = pending.pop()
        if not isinstance(value, Instruction) or not value.parent or value.users:
            continue
        if isinstance(value, Phi) or is_removable(value):
            value.erase()
            pending += value.operands


class _Code(Builder):
    """The block that takes the loop's place."""

    def __init__(self, function: Function, location: str | None) -> None:
        super().__init__(function.module, Block("epilogue"))
        self.location = location
        self._aliasing = Aliasing(function)
        self._read: list[Value] = []  # pointers
        self._made: dict[tuple[Formula, tuple[Positions, ...]], Value] = {}

    def result(self, type: Type, known: object) -> Value:
        if isinstance(known, int):
            return number(type, known)
        if not isinstance(known, Vector) or known.count != type.lanes:
            raise UntraceableError
        return self._vector([known.inserted[lane][1] for lane in range(type.lanes)])

    def store_all(self, trace: Trace) -> None:
        """The stores must fill one stretch of memory, which none of the loads reads."""
        stores = sorted(trace.stores, key=lambda store: store[0].offset)
        (base, start), _ = stores[0]
        value = self._vector([term for _, term in stores])
        size = value.type.element.bits // 8
        places = [(identity(pointer.base), pointer.offset) for pointer, _ in stores]
        written, *read = (Region(self._aliasing.origin(each)[0], None, None) for each in (base, *self._read))
        is_dense = places == [(identity(base), start + n * size) for n in range(len(stores))]
        if not is_dense or any(self._aliasing.may_overlap(written, each) for each in read):
            raise UntraceableError
        self.insert(Store.plain(value, self._offset(base, start), size))

    def _vector(self, lanes: Sequence[Term]) -> Value:
        formula = lanes[0].formula
        if any(each.formula is not formula for each in lanes):
            raise UntraceableError
        return self._value(formula, tuple(zip(*(each.positions for each in lanes), strict=True)))

    def _value(self, formula: Formula, leaves: tuple[Positions, ...]) -> Value:
        if (formula, leaves) not in self._made:
            if isinstance(formula.head, Operation):
                made = self._operation(formula.head, formula.operands, leaves)
            else:
                made = self._leaf(formula.head, formula.type, *leaves)
            self._made[formula, leaves] = made
        return self._made[formula, leaves]

    def _operation(
        self, operation: Operation, operands: Sequence[Formula], leaves: tuple[Positions, ...]
    ) -> Value:
        values = []
        for operand in operands:
            values.append(self._value(operand, leaves[: operand.leaves]))
            leaves = leaves[operand.leaves :]
        if operation.opcode == "llvm.abs":  # its second operand is a flag
            values[1] = Constant(operands[1].type, "false")
        return self.insert(Elementwise(operation, values))

    def _leaf(self, source: Value, element: Type, positions: Positions) -> Value:
        lanes, start = len(positions), positions[0]
        if isinstance(source, Constant) and source.type is element:
            return uniform(vector_of(lanes, element), source.text)
        if len(set(positions)) == 1:
            if source.type.is_pointer:
                return self._uniform(self._load(element, source, start), lanes)
            return self._uniform(self.extract(source, start) if source.type.lanes else source, lanes)
        unit = element.bits // 8 if source.type.is_pointer else 1
        shape, source_shape, is_transposed = _arrangement([each - start for each in positions], unit)
        if source.type.is_pointer:
            source = self._load(vector_of(source_shape.size, element), source, start)
        elif source.type.lanes != source_shape.size:
            raise UntraceableError
        if is_transposed:
            return self.insert(Transpose(source, source_shape))
        return source if source_shape == shape else self.insert(Repeat(source, source_shape, shape))

    def _uniform(self, scalar: Value, lanes: int) -> Value:
        """A splat, with the mask by which the planner knows one."""
        splat = self.splat(scalar, lanes)
        if isinstance(splat, Instruction):
            splat.set_operand(2, Constant(splat.operands[2].type, "zeroinitializer"))
        return splat

    def _load(self, type: Type, base: Value, offset: int) -> Value:
        self._read.append(base)
        return self.insert(Load.plain(type, self._offset(base, offset), type.element.bits // 8))

    def _offset(self, base: Value, offset: int) -> Value:
        if not offset:
            return base
        index = number(self.module.layout.index_type(base.type), offset)
        return self.insert(Address.of_element(I8, base, index))


def _arrangement(offsets: list[int], unit: int) -> tuple[Shape, Shape, bool]:
    """The shapes of a result and of the matrix that its lanes read, and whether that is transposed."""
    for rows in (each for each in range(len(offsets), 0, -1) if len(offsets) % each == 0):
        shape = Shape(rows, len(offsets) // rows)
        choices = (
            (Shape(rows, 1), 1, 0),
            (Shape(1, shape.columns), 0, 1),
            (shape.transposed, shape.columns, 1),
        )
        for source, down, across in choices:
            if all(each == unit * (n % rows * down + n // rows * across) for n, each in enumerate(offsets)):
                return shape, source, bool(down and across)
    raise UntraceableError
