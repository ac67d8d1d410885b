"""The judge of fusion: which matrices are *deferred*, and so get no home of their own.

A deferred operation is computed inside its user, a tile at a time. A deferred load is read in place.

    %a = load ...                   ; deferred
    %p = multiply %a, %b            ; deferred
    %s = fadd %p, %c                ; deferred
    store %s, ptr %out              ; one loop nest computes all four
"""

from dataclasses import dataclass, field

from matrixopt.analysis.clobbers import Clobbers
from matrixopt.analysis.flow import Flow
from matrixopt.analysis.shapes import Shapes, is_read_flat
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Elementwise, Load, Multiply, Pack, Phi, Rearrangement, Store, Transpose
from matrixopt.ir.values import Instruction, Value
from matrixopt.policy import Policy

_Computation = Elementwise | Transpose | Multiply | Rearrangement
_MOST_STREAMED = 4  # rows or columns of a product that packs the other factor as it reads it
_MAX_GROUP = 24  # instructions in one loop body; more would run out of registers


@dataclass
class Fusion:
    """The verdict on one function."""

    deferred: set[Value] = field(default_factory=set)
    copied_loads: set[Value] = field(default_factory=set)  # those that could not be read in place


@dataclass
class _Group:
    """An instruction with all that is fused into it: at most one product, and element-wise work round it."""

    root: Instruction
    product: Multiply | None
    others: list[Instruction]

    @staticmethod
    def of(root: Instruction) -> "_Group":
        return _Group(root, root, []) if isinstance(root, Multiply) else _Group(root, None, [root])

    def __len__(self) -> int:
        return len(self.others) + (self.product is not None)

    def has_room_for(self, other: "_Group") -> bool:
        """A second product would halve the registers of the first, or be computed over and over."""
        return len(self) + len(other) <= _MAX_GROUP and not (self.product and other.product)

    def absorb(self, other: "_Group") -> None:
        self.product = self.product or other.product
        self.others += other.others


class Judge:
    def __init__(self, function: Function, policy: Policy, shapes: Shapes) -> None:
        self.policy = policy
        self.shapes = shapes
        self._flow = Flow(function)
        self._clobbers = Clobbers(function, self._flow)
        self._groups: dict[Value, _Group] = {}
        self._deferred: set[Value] = set()
        self._loads: dict[Load, None] = {}  # those that are best read in place

    def decide(self) -> Fusion:
        options = self.policy.options
        if not options.fuse_matrix or options.fuse_matrix_tile_size == 0:
            return Fusion()
        for block in self._flow.order:
            for instruction in block:
                if instruction in self.shapes:
                    self.visit(instruction)
        # Only now is it known where each load's readers run.
        in_place = {load for load in self._loads if self._may_read_in_place(load)}
        return Fusion(self._deferred | in_place, {load for load in self._loads if load not in in_place})

    def visit(self, instruction: Instruction) -> None:
        """Fuse into the instruction as many of its operands as pays."""
        if isinstance(instruction, Load):
            self.defer(instruction)
        group = _Group.of(instruction)
        for operand in dict.fromkeys(instruction.operands):
            producer = self._groups.get(operand)
            if producer and self._should_join(producer, group) and self.defer(producer.root):
                group.absorb(producer)
        self._groups[instruction] = group

    def defer(self, value: Value) -> bool:
        """Defer it, unless a user needs it in a home. For a load the answer is provisional."""
        if isinstance(value, Load):
            self._loads[value] = None
            return True
        if not isinstance(value, _Computation) or is_read_flat(value, self.shapes):
            return False
        if not all(map(_can_compute_operands, value.users)):
            return False
        self._deferred.add(value)
        return True

    def _should_join(self, producer: _Group, user: _Group) -> bool:
        if isinstance(producer.root, Load):
            return True
        if not user.has_room_for(producer):
            return False
        if isinstance(user.root, Rearrangement) and producer.product:
            return False
        if _is_free_transpose(producer):
            return True
        if isinstance(producer.root, Pack):
            if _only_moves_data(producer):
                return True
            if not _is_streamed(producer.root):
                return False
        is_next_to_user = producer.root.only_user and producer.root.block is user.root.block
        return bool(is_next_to_user) and self.may_be_delayed(producer.root, producer.others, user.root)

    def may_be_delayed(self, start: Instruction, members: list[Instruction], end: Instruction) -> bool:
        """Work that stands at `start` and reads the loads among `members` gives the same result at `end`."""
        if self.policy.is_strict and self._may_change_mode(start, end):
            return False
        regions = (self._clobbers.aliasing.region(each) for each in members if isinstance(each, Load))
        return not any(self._clobbers.intervene(region, start, [end]) for region in regions)

    def _may_change_mode(self, start: Instruction, end: Instruction) -> bool:
        """A call between the two may change the rounding mode, or test for exceptions."""
        if start.block is not end.block:
            return True
        return not all(isinstance(each, Store) for each in self._clobbers.writers(start.block, start, end))

    def _may_read_in_place(self, load: Load) -> bool:
        if load.must_happen_once or (not load.is_dense and is_read_flat(load, self.shapes)):
            return False
        readers: list[Instruction] = []
        pending: list[Instruction] = [load]
        seen = set(pending)
        while pending:
            value = pending.pop()
            for user in value.users:
                if isinstance(user, Phi):
                    readers += (block.terminator for each, block in user.incoming if each is value)
                elif isinstance(user, Store) and user.must_happen_once:
                    return False
                elif user not in self._deferred:
                    readers.append(user)
                elif user not in seen:
                    seen.add(user)
                    pending.append(user)
        return not self._clobbers.intervene(self._clobbers.aliasing.region(load), load, readers)


def _can_compute_operands(user: Instruction) -> bool:
    return isinstance(user, _Computation) or (isinstance(user, Store) and not user.must_happen_once)


def _only_moves_data(group: _Group) -> bool:
    """It is another view of the same memory."""

    def is_view(each: Instruction) -> bool:
        if isinstance(each, Pack):
            return each.group.columns == 1 and _has_full_groups(each)
        return isinstance(each, Load | Transpose)

    return not group.product and all(map(is_view, group.others))


def _has_full_groups(pack: Pack) -> bool:
    return pack.shape.size * pack.group.size == pack.source_shape.size


def _is_streamed(pack: Pack) -> bool:
    """Its one product reads each element once, so storing it would only add work."""
    factor = pack.only_user if isinstance(pack.only_user, Transpose) else pack
    product = factor.only_user
    if not isinstance(product, Multiply) or not _has_full_groups(pack):
        return False
    return (product.shape.columns if factor is product.left else product.shape.rows) <= _MOST_STREAMED


def _is_free_transpose(group: _Group) -> bool:
    """It costs nothing, however often and wherever it is read."""
    root = group.root
    if not isinstance(root, Transpose) or not _only_moves_data(group):
        return False
    return root.shape.is_vector or all(is_right_factor(root, each) for each in root.users)


def is_right_factor(value: Value, user: Instruction) -> bool:
    """A product reads that factor an element at a time, so its orientation does not matter."""
    return isinstance(user, Multiply) and user.left is not value
