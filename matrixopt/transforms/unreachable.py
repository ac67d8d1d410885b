"""Take vector work out of blocks that never run, where an instruction may even use itself."""

from matrixopt.analysis.flow import Flow
from matrixopt.analysis.shapes import matrix_type
from matrixopt.ir.constants import poison
from matrixopt.ir.function import Function
from matrixopt.ir.ops import phis
from matrixopt.ir.values import Constant


def clear_unreachable(function: Function) -> None:
    flow = Flow(function)
    for block in (each for each in function.blocks if not flow.reaches(each)):
        for successor in block.successors:
            for phi in phis(successor):
                for n, (_, source) in enumerate(list(phi.incoming)):
                    if source is block and phi.type.lanes:
                        phi.set_operand(2 * n, poison(phi.type))
        for instruction in block:
            for n, operand in enumerate(instruction.operands):
                if operand.type.lanes and not isinstance(operand, Constant):
                    instruction.set_operand(n, poison(operand.type))
            if matrix_type(instruction).lanes and instruction is not block.last:
                instruction.replace_with(poison(instruction.type))
                instruction.erase()
