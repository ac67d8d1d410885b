"""Write back only the elements that changed.

    %m = load <64 x float>, ptr %p                      %m = load <64 x float>, ptr %p
    %n = insertelement %m, float %x, i64 %i       →     %e = getelementptr float, ptr %p, i64 %i
    store <64 x float> %n, ptr %p                       store float %x, ptr %e

The old matrix may also reach the store through phis, as it does once LLVM has forwarded the store
to the next trip's load. Subscripts on matrices that are not in the user's memory are lowering's job.
"""

from matrixopt.analysis.aliasing import Region
from matrixopt.analysis.clobbers import Clobbers
from matrixopt.analysis.flow import Flow
from matrixopt.ir.builder import Builder
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Access, Address, Insert, Phi, Store, has_runtime_index
from matrixopt.ir.values import Instruction, Value, identity
from matrixopt.policy import Policy
from matrixopt.transforms.rewriter import erase_unused

_MAX_UPDATES = 256  # elements written back by one store
_MAX_PHIS = 32


def narrow_stores(function: Function, policy: Policy) -> None:
    flow = Flow(function)
    stores = [each for block in flow.order for each in block if isinstance(each, Store)]
    stores = [each for each in stores if each.is_plain and isinstance(each.value, Insert)]
    stores = [each for each in stores if policy.subscripts_in_memory(each.value.type)]
    if not stores:
        return
    clobbers = Clobbers(function, flow)
    # Decide first: a store that is narrowed still leaves its value in memory for the next one.
    narrowed = [(store, updates) for store in stores if (updates := _updates(store, clobbers, policy))]
    for store, updates in narrowed:
        builder = Builder.before_instruction(function.module, store)
        for update in updates:
            vector, scalar, index = update.operands
            align = min(store.align, scalar.type.bits // 8)
            index = builder.index_below(index, vector.type.lanes, store.pointer)
            pointer = builder.insert(Address.of_element(scalar.type, store.pointer, index))
            narrow = Store.plain(scalar, pointer, align)
            if store.nontemporal:
                narrow.metadata["nontemporal"] = store.nontemporal
            builder.insert(narrow)
        store.erase()
    erase_unused(store.value for store, _ in narrowed)


def _updates(store: Store, clobbers: Clobbers, policy: Policy) -> list[Insert] | None:
    """The insertions, oldest first, that turn what the memory holds into the stored value."""
    updates: list[Insert] = []
    value = store.value
    while isinstance(value, Insert) and len(updates) < _MAX_UPDATES:
        updates.append(value)
        value = value.operands[0]
        if _Contents(store, clobbers).equal(value, store):
            is_worth_it = any(map(has_runtime_index, updates)) or not policy.fits_registers(value.type)
            return updates[::-1] if is_worth_it else None
    return None


class _Contents:
    """Proves what the bytes that a store writes hold at other points."""

    def __init__(self, store: Store, clobbers: Clobbers) -> None:
        self.pointer = store.pointer
        self.region: Region = clobbers.aliasing.region(store)
        self.clobbers = clobbers
        self.assumed: set[Phi] = set()

    def equal(self, value: Value, point: Instruction) -> bool:
        """The memory holds the value just before `point`."""
        accesses = [value, *(user for user in value.users if isinstance(user, Store) and user is not point)]
        if any(
            isinstance(each, Access) and self._is_same_place(each) and self._survives(each, point)
            for each in accesses
        ):
            return True
        return isinstance(value, Phi) and self._survives(value, point) and self._equal_on_entry(value)

    def _is_same_place(self, access: Access) -> bool:
        return access.is_plain and identity(access.pointer) == identity(self.pointer)

    def _survives(self, start: Instruction, point: Instruction) -> bool:
        return self.clobbers.precedes(start, point) and not self.clobbers.intervene(
            self.region, start, [point]
        )

    def _equal_on_entry(self, phi: Phi) -> bool:
        if phi in self.assumed:
            return True
        self.assumed.add(phi)
        if isinstance(self.pointer, Instruction):
            # Computed in or after the phi's block, it would be another address on each trip.
            home = self.pointer.block
            if home is phi.block or not self.clobbers.flow.dominates(home, phi.block):
                return False
        return len(self.assumed) <= _MAX_PHIS and all(
            block.terminator.opcode in ("br", "switch") and self.equal(value, block.terminator)
            for value, block in phi.incoming
            if self.clobbers.flow.reaches(block)
        )
