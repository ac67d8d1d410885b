"""How long code takes: by rough counts of its work on each kind of port, and by a small model of a core."""

from collections import deque
from functools import cache
from typing import NamedTuple

from matrixopt.ir.calls import COPIES, HINTS, MASKED_ACCESSES
from matrixopt.ir.constants import integer_value
from matrixopt.ir.ops import (
    Address,
    Alloca,
    Call,
    Elementwise,
    Extract,
    Insert,
    Load,
    Multiply,
    Shuffle,
    Transpose,
)
from matrixopt.ir.types import I1, PTR, Type
from matrixopt.ir.values import Constant, Instruction, Value
from matrixopt.target.isa import Target

_CALL_INSTRUCTIONS = 60  # for a function such as `sin`
_FREE_CALLS = (*HINTS, "@llvm.lifetime.")
_FREE = frozenset({"freeze", "bitcast", "ptrtoint", "inttoptr", "trunc", "zext", "sext", "call", "phi"})
_SLOW = frozenset({"fadd", "fsub", "fmul", "llvm.fmuladd", "llvm.fma", "fcmp", "mul"})
_SHUFFLES_PER_TRANSPOSED_VECTOR = 3
_SHUFFLES_PER_MASK = 3  # to move a condition between lanes, or in or out of a vector
_STEPS_PER_SELECT = 3  # and, and-not and or, with a copy besides
_STEPS_PER_GATHERED_LANE = 4  # a gather or a scatter goes lane by lane
_STORE_PORTS = 2
_CONTENTION_NORM = 3  # the p of the p-norm that combines the ports' times; infinity would take the busiest
_LONGEST_SIMULATION = 5000  # instructions of the original; a longer run is far busier than its rewriting
_DECODED_PER_CYCLE = 2.5  # long vector instructions, once they overflow the cache of decoded ones
_WAITING_SHARE = 0.5  # of the core's window, that can hold instructions which wait for operands
_EXPOSED_SHARE = 0.7  # of the time spent waiting, that the code round a region does not fill


class Use(NamedTuple):
    """What one instruction asks of the core: slots on each kind of port, and the wait for its result."""

    multiplies: float = 0
    simple: float = 0  # other vector work, which any vector port can do
    shuffles: float = 0
    divides: float = 0
    loads: float = 0
    stores: float = 0
    instructions: float = 0
    latency: float = 0


class Price(NamedTuple):
    busy: float  # cycles, if nothing had to wait
    finished: list[float]  # the time by which each instruction and all before it are done

    @property
    def cycles(self) -> float:
        return self.busy + _EXPOSED_SHARE * max(0, max(self.finished, default=0) - self.busy)


def original_price(executed: list[Instruction], target: Target) -> Price:
    """Of a region's own instructions, in the order in which they run, as lowering would make them."""
    uses = list(map(cache(lambda instruction: _use(instruction, target)), executed))
    is_short = len(executed) <= _LONGEST_SIMULATION
    return Price(_busy_cycles(uses, target), _finishing_times(executed, uses, target) if is_short else [])


def price(instructions: list[Instruction], target: Target) -> Price:
    """Of straight-line vector code."""
    uses = _with_spills(instructions, [_use(each, target) for each in instructions], target)
    count = sum(each.instructions for each in uses)
    decoding = count / _DECODED_PER_CYCLE if count > target.costs.decoded_instructions else 0
    return Price(max(_busy_cycles(uses, target), decoding), _finishing_times(instructions, uses, target))


def _port_cycles(use: Use, target: Target) -> tuple[float, ...]:
    """The cycles for which it holds each kind of port."""
    costs, bits = target.costs, target.vector_bits
    multiplies = use.multiplies * costs.arithmetic_slots(bits)
    shuffles = use.shuffles * costs.shuffle_slots(bits)
    vector_ports = costs.wide_vector_ports if bits > 256 else costs.vector_ports
    return (
        multiplies / costs.arithmetic_ports,
        shuffles * costs.permute_slots / costs.shuffle_ports,
        (multiplies + use.simple + shuffles) / vector_ports,
        use.divides / costs.arithmetic_ports,
        use.loads * costs.load_slots(bits) / costs.load_ports,
        use.stores * costs.store_slots(bits) / _STORE_PORTS,
        use.instructions / costs.issue_width,
    )


def _busy_cycles(uses: list[Use], target: Target) -> float:
    """The time of the busiest port, and more if others are nearly as busy."""
    total = Use(*map(sum, zip(*uses, strict=True)))
    norm: float = sum(each**_CONTENTION_NORM for each in _port_cycles(total, target)) ** (
        1 / _CONTENTION_NORM
    )
    return norm


def _finishing_times(instructions: list[Instruction], uses: list[Use], target: Target) -> list[float]:
    """Instructions enter a window in order, and start once their operands and their ports are ready."""
    costs = target.costs
    port_cycles = cache(lambda use: _port_cycles(use, target))
    window = deque([0.0], maxlen=int(costs.window_instructions * _WAITING_SHARE))
    free_at = [0.0] * len(port_cycles(Use()))  # by port
    ready_at: dict[Value, float] = {}
    stored_at: dict[Value, float] = {}
    times = []
    done = 0.0
    for instruction, use in zip(instructions, uses, strict=True):
        start = max([ready_at.get(each, 0) for each in instruction.operands], default=0)
        if instruction.opcode == "load" and (stored := stored_at.get(_base(instruction.operands[0]))):
            # The original's whole matrices are put together from narrower stores, which cannot be forwarded.
            is_stalled = isinstance(instruction, Load) and instruction.type.lanes
            start = max(start, stored + (costs.stall_cycles if is_stalled else costs.forwarding_cycles))
        if use.instructions:
            for port, cycles in enumerate(port_cycles(use)):
                if cycles:
                    free_at[port] = max(free_at[port], window[0]) + cycles
                    start = max(start, free_at[port])
            done = max(done, start + use.latency)
            window.append(done)
        ready_at[instruction] = start + use.latency if instruction.opcode != "getelementptr" else start
        if instruction.opcode == "store":
            stored_at[_base(instruction.operands[1])] = start
        times.append(done)
    return times


def _base(pointer: Value) -> Value:
    """The variable or the scratch that it points into. Any other memory is taken to be new each time."""
    while (
        isinstance(pointer, Instruction) and pointer.opcode in ("getelementptr", "call") and pointer.operands
    ):
        pointer = pointer.operands[0]
    return pointer if isinstance(pointer, Alloca) or type(pointer) is Value else Value(PTR)


def _with_spills(instructions: list[Instruction], uses: list[Use], target: Target) -> list[Use]:
    """A value that is made while all registers are taken sends one to the stack and back."""
    last_use = {operand: n for n, each in enumerate(instructions) for operand in each.operands}
    live: list[Value] = []
    found = []
    for position, (instruction, use) in enumerate(zip(instructions, uses, strict=True)):
        live = [each for each in live if last_use[each] > position]
        if instruction in last_use and (instruction.type.is_float or instruction.type.lanes):
            if len(live) >= target.registers:
                live.remove(max(live, key=last_use.__getitem__))
                use = use._replace(
                    loads=use.loads + 1, stores=use.stores + 1, instructions=use.instructions + 2
                )
            live.append(instruction)
        found.append(use)
    return found


def _registers(type: Type, target: Target) -> int:
    return -(-type.lanes // target.lanes(type.element)) if type.is_numeric_vector else 1


def _use(instruction: Instruction, target: Target) -> Use:
    opcode, registers = instruction.opcode, _registers(instruction.type, target)
    if isinstance(instruction, Elementwise):
        return _use_of_arithmetic(instruction, registers, target)
    if isinstance(instruction, Shuffle | Insert | Extract):
        count = _shuffles(instruction, registers)
        if instruction.type.element is I1:
            count *= _SHUFFLES_PER_MASK
        return Use(shuffles=count, instructions=count, latency=min(count, 2) * target.costs.shuffle_latency)
    if opcode.endswith("load"):
        is_subscripted = isinstance(instruction, Load) and all(
            isinstance(each, Extract) for each in instruction.users
        )
        count = 1 if is_subscripted else registers
        return Use(loads=count, instructions=count)
    if opcode.endswith("store"):
        count = _registers(instruction.operands[0].type, target)
        return Use(stores=count, instructions=count)
    if isinstance(instruction, Multiply):
        return _use_of_product(instruction, target)
    if isinstance(instruction, Transpose):
        return _use_of_transpose(instruction, registers, target)
    if isinstance(instruction, Call):
        return _use_of_call(instruction, target)
    has_variable_offset = isinstance(instruction, Address) and instruction.offset is None
    is_free = opcode in _FREE or (opcode == "getelementptr" and not has_variable_offset)
    return Use(instructions=0 if is_free else 1)


def _use_of_transpose(transpose: Transpose, registers: int, target: Target) -> Use:
    is_right_factor = all(
        isinstance(user, Multiply) and user.left is not transpose for user in transpose.users
    )
    if is_right_factor or transpose.shape.is_vector:
        return Use()
    count = _SHUFFLES_PER_TRANSPOSED_VECTOR * registers
    latency = _SHUFFLES_PER_TRANSPOSED_VECTOR * target.costs.shuffle_latency
    return Use(shuffles=count, instructions=count, latency=latency)


def _use_of_arithmetic(instruction: Elementwise, registers: int, target: Target) -> Use:
    opcode, costs = instruction.opcode, target.costs
    if opcode in _FREE or (opcode == "fmul" and _is_fused(instruction, target)):
        return Use()
    if not instruction.type.lanes and not instruction.operands[-1].type.is_float:
        return Use(instructions=1, latency=1)
    if opcode == "select" and not target.has_blends and not isinstance(instruction.operands[0], Constant):
        return Use(
            simple=_STEPS_PER_SELECT * registers, instructions=(_STEPS_PER_SELECT + 1) * registers, latency=2
        )
    if opcode in ("fdiv", "llvm.sqrt"):
        slots = costs.divide_slots if opcode == "fdiv" else costs.square_root_slots
        return Use(divides=slots * registers, instructions=registers, latency=costs.divide_latency)
    multiplies = opcode in _SLOW and (
        opcode not in ("fadd", "fsub") or any(_is_fused(each, target) for each in instruction.operands)
    )
    if multiplies or (opcode in _SLOW and not costs.add_ports):
        return Use(multiplies=registers, instructions=registers, latency=costs.latency)
    return Use(simple=registers, instructions=registers, latency=costs.add_latency if opcode in _SLOW else 1)


def _is_fused(product: Value, target: Target) -> bool:
    """It is a multiplication that becomes part of an addition."""
    if not target.has_fma or not isinstance(product, Elementwise) or product.opcode != "fmul":
        return False
    user = product.only_user
    return "contract" in product.flags and user is not None and user.opcode in ("fadd", "fsub")


def _shuffles(instruction: Instruction, registers: int) -> int:
    source = instruction.operands[0]
    if isinstance(instruction, Extract):
        return 0 if integer_value(instruction.operands[1]) == 0 else 1
    if isinstance(instruction, Insert):
        is_first = isinstance(source, Constant) and source.is_undefined
        return 0 if is_first and integer_value(instruction.operands[2]) == 0 else 1
    assert isinstance(instruction, Shuffle)
    mask = instruction.mask
    if all(lane in (None, n) for n, lane in enumerate(mask)):
        return 0
    scalar = source.operands[1] if isinstance(source, Insert) else None
    is_loaded_broadcast = not any(mask) and isinstance(scalar, Instruction) and scalar.opcode == "load"
    return 0 if is_loaded_broadcast else registers


def _use_of_call(call: Call, target: Target) -> Use:
    if call.callee.startswith(COPIES):
        stores = (integer_value(call.operands[2]) or 0) * 8 // target.vector_bits + 1
        loads = stores if call.operands[1].type.is_pointer else 0
        return Use(loads=loads, stores=stores, instructions=loads + stores)
    if call.callee.startswith(MASKED_ACCESSES):
        lanes = max(1, *(each.type.lanes for each in call.operands if each.type.is_pointer))
        return Use(loads=lanes, instructions=_STEPS_PER_GATHERED_LANE * lanes)
    if call.callee.startswith(_FREE_CALLS):
        return Use()
    return Use(instructions=_CALL_INSTRUCTIONS, latency=_CALL_INSTRUCTIONS)


def _use_of_product(product: Multiply, target: Target) -> Use:
    rows, columns = product.shape
    element, depth = product.type.element, product.depth
    lanes = target.lanes(element)
    strips, ragged_rows = divmod(rows, lanes)
    # The ragged rows of this many columns share a vector.
    sharing = lanes // ragged_rows if ragged_rows and target.permutes_freely else 1
    ragged_vectors = -(-columns // sharing) if ragged_rows else 0
    steps = depth * (strips * columns + ragged_vectors)
    is_fused = element.is_float and target.has_fma and "contract" in product.flags
    shuffles = depth * ragged_vectors if sharing > 1 else 0
    loads = depth * (columns + strips + 1) if strips or sharing == 1 else depth
    stores = strips * columns + ragged_vectors if strips else 0
    adds = 0 if is_fused else steps
    costs = target.costs
    latency = depth * (costs.latency if is_fused else costs.add_latency) + 2 * costs.shuffle_latency
    return Use(
        multiplies=steps,
        simple=adds,
        shuffles=shuffles,
        loads=loads,
        stores=stores,
        instructions=steps + adds + shuffles + loads / 2 + stores,
        latency=latency,
    )
