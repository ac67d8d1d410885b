"""Whether batching pays: the cycles for a trip of the original loop, against those for a lane of a group.

Both are rough counts of the work on each kind of port, priced by the CPU's `Costs`.
"""

from math import log2

from matrixopt.batch.emit.group import vector_terms
from matrixopt.batch.emit.records import Cutter
from matrixopt.batch.emit.runs import Runs
from matrixopt.batch.emit.totals import Accumulator, accumulators
from matrixopt.batch.planning.plan import Plan
from matrixopt.batch.tracing.trace import Trace
from matrixopt.elements.terms import Apply, Called, Counter, Progression, Term, Variance, needed_for
from matrixopt.ir.ops import INTEGER_DIVISIONS, Access, Call, Elementwise, Multiply, Store, Transpose
from matrixopt.ir.types import Type
from matrixopt.ir.values import Instruction, Value
from matrixopt.lower.matrix.permute import power_of_two
from matrixopt.lower.search.work import Lifetimes, Work
from matrixopt.target.costs import Costs
from matrixopt.target.isa import SEGMENT_BITS, Target

_CALL_INSTRUCTIONS = 60  # for a function such as `sin`
_ADDRESS_BITS = 64
_FEW_LANES = 4  # in a vector that is not called wide
_SHARE_TAKEN = 0.5  # of the trips on which a condition is taken to hold
_INSTRUCTIONS_PER_HULL = 8  # for one comparison, and its share of finding the extremes
_INSTRUCTIONS_PER_PAIR = 4  # to compare one lane's address with a register of others


def cycles_per_trip(trace: Trace, target: Target) -> float:
    """As the original loop would be lowered."""
    always, sometimes = Work(), Work()
    for instruction, condition in trace.interpreter.executed:
        results = trace.interpreter.values[instruction]
        if isinstance(instruction, Store) or any(each.variance > Variance.INVARIANT for each in results):
            _count_original(always if condition is trace.terms.true else sometimes, instruction, target)
    cycles = always.cycles(target.costs) + _SHARE_TAKEN * sometimes.cycles(target.costs)
    products = (each for each, _ in trace.interpreter.executed if isinstance(each, Multiply))
    if not any(_fills_vectors(each, target) for each in products):
        cycles *= target.costs.ragged_loop_factor
    instructions = always.instructions + sometimes.instructions
    trips_in_flight = max(1, target.costs.window_instructions / max(1, instructions))
    return max(cycles, _longest_chain(trace, target.costs) / trips_in_flight)


def _fills_vectors(product: Multiply, target: Target) -> bool:
    """By its columns, each of which is at least half a wide vector, or as a whole."""
    lanes = target.lanes(product.type.element)
    has_long_columns = product.shape.rows % lanes == 0 or (
        lanes > _FEW_LANES and product.shape.rows >= lanes // 2
    )
    return has_long_columns or (target.permutes_freely and product.shape.size == lanes)


def _longest_chain(trace: Trace, costs: Costs) -> float:
    """The cycles along the longest path of dependent work in one trip."""
    ready_at: dict[Value, float] = {}
    for instruction, _ in trace.interpreter.executed:
        start = max((ready_at.get(each, 0) for each in instruction.operands), default=0)
        ready_at[instruction] = start + _latency(instruction, costs)
    return max(ready_at.values(), default=0)


def _latency(instruction: Instruction, costs: Costs) -> float:
    if isinstance(instruction, Multiply) and instruction.type.element.is_float:
        return instruction.depth * costs.latency + costs.shuffle_latency
    if isinstance(instruction, Elementwise) and instruction.type.element.is_float:
        return costs.divide_latency if instruction.opcode in ("fdiv", "llvm.sqrt") else costs.add_latency
    return 0


def _count_original(work: Work, instruction: Instruction, target: Target) -> None:
    type = instruction.accessed_type if isinstance(instruction, Access) else instruction.type
    registers = -(-type.lanes // target.lanes(type.element)) if type.is_numeric_vector else 1
    if isinstance(instruction, Multiply):
        _count_product(work, instruction, target)
    elif isinstance(instruction, Access):
        work.instructions += registers if type.lanes == power_of_two(type.lanes) else registers + 1
    elif isinstance(instruction, Elementwise):
        _count_arithmetic(work, instruction.opcode, type.element, max(1, type.lanes), target)
    elif isinstance(instruction, Call):
        work.instructions += _CALL_INSTRUCTIONS
    elif type.lanes or any(each.type.lanes for each in instruction.operands):
        _count_shuffles(work, 2 * registers if isinstance(instruction, Transpose) else 1)


def _count_product(work: Work, product: Multiply, target: Target) -> None:
    (rows, columns), element = product.shape, product.type.element
    lanes = target.lanes(element)
    columns_per_vector = max(1, lanes // rows) if target.permutes_freely else 1
    strips, broadcasts = -(-rows // lanes), -(-columns // columns_per_vector)
    is_fused = element.is_float and target.has_fma and "contract" in product.flags
    steps = product.depth * strips * broadcasts * (1 if is_fused else 2)
    work.arithmetic += steps
    work.instructions += steps
    if rows < lanes:
        _count_shuffles(work, product.depth * (broadcasts + strips) // 2 + broadcasts)
    else:  # its broadcasts are loads
        work.loads += product.depth * broadcasts


def _count_shuffles(work: Work, count: int) -> None:
    work.shuffles += count
    work.instructions += count


def _count_arithmetic(work: Work, opcode: str, element: Type, lanes: int, target: Target) -> None:
    """A divider takes longer over a wider vector."""
    costs, bits = target.costs, lanes * element.bits
    registers = max(1, -(-bits // target.vector_bits))
    if opcode in INTEGER_DIVISIONS or opcode == "frem":
        work.instructions += lanes * int(costs.lane_by_lane_slots) // target.lanes(element) + lanes
    elif opcode in ("fdiv", "llvm.sqrt"):
        slots = costs.divide_slots if opcode == "fdiv" else costs.square_root_slots
        work.arithmetic += slots * max(bits, 2 * SEGMENT_BITS) / max(target.vector_bits, 2 * SEGMENT_BITS)
    elif lanes > 1 or element.is_float:
        work.arithmetic += registers
    work.instructions += registers


def cycles_per_lane(plan: Plan, cutter: Cutter, target: Target) -> float:
    work, width, terms = Work(widest=target.vector_bits), plan.width, vector_terms(plan)
    for term in terms:
        if isinstance(term, Apply):
            element = max((term.type, term.operands[0].type), key=lambda each: each.bits)
            _count_arithmetic(work, term.operation.opcode, element, width, target)
        elif isinstance(term, Called):
            work.instructions += width * (_CALL_INSTRUCTIONS + 2 * len(term.operands) + 2)
    runs, as_vectors = Runs(plan), set(terms)
    loads = [run for run in runs.loads if as_vectors.intersection(run.terms.values())]
    stores = [run for store in plan.stores for run in runs.of_store(store)]
    transposes = [cutter.for_loading(run.fields, list(run.terms)).work for run in loads]
    transposes += (cutter.for_storing(run.fields).work for run in stores)
    for each in transposes:
        work.include(each)
    for accumulator in accumulators(plan):
        _count_sums(work, accumulator, width)
    places = [(run.record.address, run.condition) for run in (*loads, *stores)]
    lane_by_lane = [*(each for place in places for each in place), *(stop.condition for stop in plan.stops)]
    work.instructions += width * (_scalar_steps(lane_by_lane) + len(plan.stops))
    address_registers = -(-width * _ADDRESS_BITS // target.vector_bits)
    work.instructions += width * len(plan.pairs) * _INSTRUCTIONS_PER_PAIR * address_registers
    if (live := _most_live(terms)) > target.registers:  # this share of the results goes through memory
        spilled = len(terms) * (live - target.registers) // live
        work.loads += spilled
        work.instructions += spilled
    work.instructions += _INSTRUCTIONS_PER_HULL * len(plan.hulls)
    cycles = work.cycles(target.costs) / width
    is_long = work.instructions > target.costs.decoded_instructions
    return cycles * target.costs.undecoded_loop_factor if is_long else cycles


def _most_live(terms: list[Term]) -> int:
    lifetimes = Lifetimes()
    for time, term in enumerate(terms):
        lifetimes.define(term, time)
        for operand in term.operands:
            if operand.variance is Variance.VARYING:
                lifetimes.use(operand, time)
    return lifetimes.most_live()


def _count_sums(work: Work, accumulator: Accumulator, width: int) -> None:
    length = power_of_two(len(accumulator.sums))
    for addend in accumulator.sums[0].addends:
        steps = 1 if accumulator.is_by_lane else width
        work.arithmetic += steps
        work.instructions += steps
        if not accumulator.is_by_lane:  # each operand is transposed, and then its rows are extracted
            _count_shuffles(work, len(addend.operands) * (length * int(log2(length)) + width - length))


def _scalar_steps(roots: list[Term]) -> int:
    """The instructions for one lane's addresses and stops. Affine addresses fold into the accesses."""
    varying = [each for each in needed_for(roots) if each.variance is Variance.VARYING]
    return sum(not isinstance(each, Progression | Counter) for each in varying)
