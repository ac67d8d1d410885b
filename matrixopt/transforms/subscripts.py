"""Subscripts of a matrix in memory: store only the elements that changed, and load only those read.

    %m = load <64 x float>, ptr %p                      %m = load <64 x float>, ptr %p
    %n = insertelement %m, float %x, i64 %i       →     %e = getelementptr float, ptr %p, i64 %i
    store <64 x float> %n, ptr %p                       store float %x, ptr %e

The old matrix may also reach the store through phis, as it does once LLVM has forwarded the store
to the next trip's load. An `extractelement` of a value that the same memory holds becomes a scalar load.

Two clean-ups come first, since what they undo would keep a matrix whole: phis that differ only in a poison
input are merged, and a store of a phi of updates moves up into the blocks that make them.

Subscripts on matrices that are not in the user's memory are lowering's job.
"""

from itertools import permutations

from matrixopt.analysis.aliasing import Region
from matrixopt.analysis.clobbers import Clobbers
from matrixopt.analysis.flow import Flow
from matrixopt.ir.builder import Builder
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Access, Address, Extract, Insert, Load, Phi, Store, has_runtime_index, phis
from matrixopt.ir.values import Constant, DebugRecord, Instruction, Value, identity
from matrixopt.policy import Policy
from matrixopt.transforms.rewriter import Site, erase_unused

_MAX_UPDATES = 256  # elements written back by one store
_MAX_PHIS = 32  # compared in one block, or followed in one proof
_MAX_HOMES = 4  # pointers that one subscript is tried against


def simplify_updates(function: Function, policy: Policy) -> None:
    _merge_twin_phis(function, policy)
    _lift_merged_stores(function, policy)
    _narrow_stores(function, policy)


def _merge_twin_phis(function: Function, policy: Policy) -> None:
    """LLVM's unroller leaves phis that differ only in a poison input. Each would get a copy of the matrix."""
    for block in function.blocks:
        matrices = [each for each in phis(block) if policy.subscripts_in_memory(each.type)][:_MAX_PHIS]
        for phi, twin in permutations(matrices, 2):
            if phi.parent and twin.parent and phi.type is twin.type and _is_refined_by(phi, twin):
                phi.replace_with(twin)
                phi.erase()


def _is_refined_by(phi: Phi, other: Phi) -> bool:
    return all(
        value is other.value_from(block) or (isinstance(value, Constant) and value.text == "poison")
        for value, block in phi.incoming
    )


def _lift_merged_stores(function: Function, policy: Policy) -> None:
    """LLVM joins the stores on both sides of a branch, which would keep each side's matrix whole."""
    for block in function.blocks:
        store = next(each for each in block if not isinstance(each, Phi | DebugRecord))
        if not isinstance(store, Store) or not store.is_plain or not isinstance(merged := store.value, Phi):
            continue
        is_pointer_ready = not (isinstance(store.pointer, Instruction) and store.pointer.block is block)
        sides = [(value, source.terminator) for value, source in merged.incoming]
        are_updates = all(
            isinstance(value, Insert) and jump.operands == [block] and jump.opcode == "br"
            for value, jump in sides
        )
        if (
            merged.block is block
            and is_pointer_ready
            and are_updates
            and policy.subscripts_in_memory(merged.type)
        ):
            for value, jump in sides:
                Site(jump).add(Store.plain(value, store.pointer, store.align)).metadata |= store.metadata
            store.erase()


def _narrow_stores(function: Function, policy: Policy) -> None:
    flow = Flow(function)
    stores = [each for block in flow.order for each in block if isinstance(each, Store)]
    stores = [each for each in stores if each.is_plain and isinstance(each.value, Insert)]
    stores = [each for each in stores if policy.subscripts_in_memory(each.value.type)]
    if not stores:
        return
    clobbers = Clobbers(function, flow)
    # Decide first: a store that is narrowed still leaves its value in memory for the next one.
    narrowed = [(store, updates) for store in stores if (updates := _updates(store, clobbers, policy))]
    homes = {identity(store.pointer): store for store, _ in narrowed}.values()
    reads = _reads_of_memory(list(homes)[:_MAX_HOMES], clobbers)
    for store, updates in narrowed:
        for update in updates:
            _, scalar, index = update.operands
            narrow = Store.plain(scalar, *_element_address(function, store, store, index))
            if store.nontemporal:
                narrow.metadata["nontemporal"] = store.nontemporal
            Site(store).add(narrow)
    for extract, store in reads:
        address = _element_address(function, extract, store, extract.operands[1])
        extract.replace_with(Site(extract).add(Load.plain(extract.type, *address)))
    for each in (*(store for store, _ in narrowed), *(extract for extract, _ in reads)):
        each.erase()
    _erase_dead_matrices(function)


def _element_address(function: Function, place: Instruction, store: Store, index: Value) -> tuple[Value, int]:
    """The pointer to an element of the matrix that the store writes, and its alignment."""
    builder, type = Builder.before_instruction(function.module, place), store.value.type
    safe = builder.index_below(index, type.lanes, store.pointer)
    pointer = builder.insert(Address.of_element(type.element, store.pointer, safe))
    return pointer, min(store.align, type.element.bits // 8)


def _reads_of_memory(stores: list[Store], clobbers: Clobbers) -> list[tuple[Extract, Store]]:
    """The subscripts of values that memory holds too. If they read that, no second copy need be kept."""
    extracts = (each for block in clobbers.flow.order for each in block if isinstance(each, Extract))
    found = []
    for extract in extracts:
        matrix = extract.operands[0]
        if not isinstance(matrix, Insert | Phi):
            continue
        for store in stores:
            if store.value.type is matrix.type and _Contents(store, clobbers).equal(matrix, extract):
                found.append((extract, store))
                break
    return found


def _erase_dead_matrices(function: Function) -> None:
    """The old states of a matrix may use each other round a loop."""
    dead = {
        each: None for each in function.instructions() if each.type.lanes and isinstance(each, Insert | Phi)
    }
    pending = [each for each in dead if not dead.keys() >= each.users.keys()]
    while pending:
        if (live := pending.pop()) in dead:
            del dead[live]
            pending += (each for each in live.operands if isinstance(each, Insert | Phi))
    for each in dead:
        each.erase()
    erase_unused(operand for each in dead for operand in each.operands)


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
