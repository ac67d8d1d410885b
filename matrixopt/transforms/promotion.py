"""Keep in registers a matrix that every trip of a loop loads, updates and stores.

    loop:  %old = load %p                     %first = load %p
           %new = fadd %old, ...       →      loop:  %old = phi [%first], [%new]
           store %new, %p                            %new = fadd %old, ...
                                              store %new, %p

LLVM does this for plain accesses, but not for the strided intrinsics.
"""

from matrixopt.analysis.aliasing import Aliasing, may_write
from matrixopt.analysis.flow import Flow, Loop
from matrixopt.analysis.loops import blocks_of
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Access, Call, Load, Phi, Store
from matrixopt.ir.values import Block, Instruction, Value, identity
from matrixopt.policy import Policy


def promote_matrices(function: Function, policy: Policy) -> None:
    if not any(isinstance(each, Store) and each.shape for each in function.instructions()):
        return
    flow, aliasing = Flow(function), Aliasing(function)
    bodies = [loop.header for loop, blocks in blocks_of(flow).items() if _is_straight(loop, blocks)]
    for body in bodies:
        if pairs := _updates(body, aliasing, policy):
            _promote(function, body, pairs)


def _is_straight(loop: Loop, blocks: list[Block]) -> bool:
    """One block with one way in and one out, so that every trip makes all its accesses."""
    body = loop.header
    has_plain_edges = all(each.terminator.opcode == "br" for each in body.predecessors)
    return len(blocks) == 1 and has_plain_edges and len(body.predecessors) == len(body.successors) == 2


def _updates(body: Block, aliasing: Aliasing, policy: Policy) -> list[tuple[Load, Store]]:
    """The loads and later stores of one fixed matrix, which nothing else in the loop can touch."""
    accesses = [each for each in body if isinstance(each, Access)]
    others = (each for each in body if may_write(each) and not isinstance(each, Access))
    if not all(isinstance(each, Call) and each.is_pure for each in others):
        return []
    pairs = []
    for store in accesses:
        if isinstance(store, Store) and store.shape and policy.fits_registers(store.value.type):
            region = aliasing.region(store)
            match [each for each in accesses if aliasing.may_overlap(aliasing.region(each), region)]:
                case [Load() as load, last] if last is store and _is_same_fixed_matrix(load, store):
                    pairs.append((load, store))
    return pairs


def _is_same_fixed_matrix(load: Load, store: Store) -> bool:
    def is_fixed(value: Value) -> bool:
        return not isinstance(value, Instruction) or value.block is not store.block

    is_same = list(map(identity, load.operands)) == list(map(identity, store.operands[1:]))
    is_alike = load.shape == store.shape and load.type is store.value.type and load.is_dense
    return (
        is_same and is_alike and all(map(is_fixed, load.operands)) and not (load.volatile or store.volatile)
    )


def _promote(function: Function, body: Block, pairs: list[tuple[Load, Store]]) -> None:
    entry = next(each for each in body.predecessors if each is not body)
    exit = next(each for each in body.successors if each is not body)
    before, after = function.split_edge(entry, body), function.split_edge(body, exit)
    for load, store in pairs:
        phi = Phi(load.type, load.name)
        load.replace_with(phi)
        phi.add_incoming(load, before)
        phi.add_incoming(store.value, body)
        body.insert(phi, body.first)
        for access, block in (load, before), (store, after):
            access.erase()
            block.insert(access, block.terminator)
