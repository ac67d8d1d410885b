"""How long code takes, by rough counts of its work on each kind of port and of its longest chain."""

from collections.abc import Iterable
from typing import NamedTuple

from matrixopt.ir.calls import COPIES, HINTS, MASKED_ACCESSES
from matrixopt.ir.constants import integer_value
from matrixopt.ir.ops import Address, Call, Elementwise, Extract, Insert, Load, Multiply, Shuffle, Transpose
from matrixopt.ir.types import Type
from matrixopt.ir.values import Instruction, Value
from matrixopt.lower.search.work import Work
from matrixopt.target.isa import Target

_CALL_INSTRUCTIONS = 60  # for a function such as `sin`
_FREE_CALLS = (*HINTS, "@llvm.lifetime.")
_FREE = frozenset({"freeze", "bitcast", "ptrtoint", "inttoptr", "trunc", "zext", "sext", "call", "phi"})


class Price(NamedTuple):
    busy: float  # cycles, if nothing had to wait
    chain: float  # cycles along the longest path of dependent work

    @property
    def cycles(self) -> float:
        return max(self) + 0.3 * min(self)


def price(instructions: list[Instruction], target: Target) -> Price:
    return Price(busy_cycles(instructions, target), _longest_chain(instructions, target))


def busy_cycles(instructions: Iterable[Instruction], target: Target) -> float:
    """For these, each run once. Matrix operations count as lowering would make them."""
    work = Work(widest=target.vector_bits)
    for each in instructions:
        _count(work, each, target)
    cycles = work.cycles(target.costs) - target.costs.code_cycles * work.code_size
    return cycles


def _registers(type: Type, target: Target) -> int:
    return -(-type.lanes // target.lanes(type.element)) if type.is_numeric_vector else 1


def _count(work: Work, instruction: Instruction, target: Target) -> None:
    opcode, before = instruction.opcode, work.arithmetic + work.shuffles + work.loads + work.stores
    registers = _registers(instruction.type, target)
    if isinstance(instruction, Multiply):
        _count_product(work, instruction, target)
    elif opcode.endswith("load"):
        is_subscripted = isinstance(instruction, Load) and all(
            isinstance(each, Extract) for each in instruction.users
        )
        work.loads += 1 if is_subscripted else registers
    elif opcode.endswith("store"):
        work.stores += _registers(instruction.operands[0].type, target)
    elif isinstance(instruction, Call):
        _count_call(work, instruction, target)
    elif isinstance(instruction, Transpose):
        is_free = all(
            isinstance(user, Multiply) and user.left is not instruction for user in instruction.users
        )
        work.shuffles += 0 if is_free or instruction.shape.is_vector else 3 * registers
    elif isinstance(instruction, Shuffle | Insert | Extract):
        work.shuffles += _shuffles(instruction, registers)
    elif isinstance(instruction, Elementwise) and (
        instruction.type.lanes or instruction.operands[-1].type.is_float
    ):
        slots = {"fdiv": target.costs.divide_slots, "llvm.sqrt": target.costs.square_root_slots}.get(
            opcode, 1
        )
        is_fused = (
            opcode == "fmul"
            and target.has_fma
            and "contract" in instruction.flags
            and _feeds_sum(instruction)
        )
        work.arithmetic += 0 if is_fused or opcode in _FREE else slots * registers
        work.adds += registers if opcode in ("select", "llvm.smin", "llvm.fabs", "fneg") else 0
    elif opcode not in _FREE and not (isinstance(instruction, Address) and instruction.offset is not None):
        work.instructions += opcode != "getelementptr" or isinstance(instruction, Address)
    work.instructions += int(work.arithmetic + work.shuffles + work.loads + work.stores - before)


def _feeds_sum(product: Instruction) -> bool:
    user = product.only_user
    return user is not None and user.opcode in ("fadd", "fsub")


def _shuffles(instruction: Instruction, registers: int) -> int:
    source = instruction.operands[0]
    if isinstance(instruction, Extract):
        return integer_value(instruction.operands[1]) != 0
    if isinstance(instruction, Insert):
        return not (getattr(source, "is_undefined", False) and integer_value(instruction.operands[2]) == 0)
    assert isinstance(instruction, Shuffle)
    mask = instruction.mask
    if all(lane in (None, n) for n, lane in enumerate(mask)):
        return 0
    if set(mask) == {0}:
        return not (isinstance(source, Insert) and getattr(source.operands[1], "opcode", "") == "load")
    return registers


def _count_call(work: Work, call: Call, target: Target) -> None:
    if call.callee.startswith(COPIES):
        registers = (integer_value(call.operands[2]) or 0) * 8 // target.vector_bits + 1
        work.stores += registers
        work.loads += registers if call.operands[1].type.is_pointer else 0
    elif call.callee.startswith(MASKED_ACCESSES):
        work.loads += 2 * max(each.type.lanes for each in call.operands if each.type.is_pointer) or 1
    elif not call.callee.startswith(_FREE_CALLS):
        work.instructions += _CALL_INSTRUCTIONS


def _count_product(work: Work, product: Multiply, target: Target) -> None:
    (rows, columns), element = product.shape, product.type.element
    lanes = target.lanes(element)
    whole, ragged = divmod(rows, lanes)
    shared = (
        max(1, lanes // max(ragged, 1)) if target.permutes_freely else 1
    )  # columns of the ragged rows in a vector
    vectors = whole * columns + (ragged > 0) * -(-columns // shared)
    is_fused = element.is_float and target.has_fma and "contract" in product.flags
    work.arithmetic += product.depth * vectors * (1 if is_fused else 2)
    work.loads += product.depth * (columns + whole + 1) if whole else 0
    work.shuffles += product.depth * -(-columns // shared) if ragged and (shared > 1 or not whole) else 0
    work.stores += vectors if not target.lanes(element) * 8 >= product.shape.size else 0


def _longest_chain(instructions: list[Instruction], target: Target) -> float:
    costs, ready_at = target.costs, dict[Value, float]()
    stored_at = 0.0
    for each in instructions:
        start = max((ready_at.get(operand, 0) for operand in each.operands), default=0)
        if each.opcode == "store":
            stored_at = start
        elif each.opcode == "load":
            ready_at[each] = max(start, stored_at) + costs.forwarding_cycles if start else 0
        elif isinstance(each, Shuffle | Insert | Extract):
            ready_at[each] = start + (costs.shuffle_latency if _shuffles(each, 1) else 0)
        elif each.opcode in ("fdiv", "llvm.sqrt"):
            ready_at[each] = start + costs.divide_latency
        elif each.opcode in ("fadd", "fsub", "llvm.fmuladd", "fcmp") or (
            each.opcode == "fmul" and not _feeds_sum(each)
        ):
            ready_at[each] = start + costs.latency
        else:
            ready_at[each] = start + (
                each.opcode not in _FREE and each.opcode not in ("fmul", "getelementptr")
            )
    return max(ready_at.values(), default=0)
