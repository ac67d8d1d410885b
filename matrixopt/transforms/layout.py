"""Row-major input is the column-major problem transposed.

The lanes of a row-major RxC matrix are those of its column-major transpose, so only the intrinsics
change. Converting twice gives back the meaning that the input had.
"""

from matrixopt.ir.function import Function
from matrixopt.ir.ops import Load, Multiply, Store, Transpose
from matrixopt.ir.values import Instruction
from matrixopt.transforms.rewriter import Site


def swap_layout(function: Function) -> None:
    for instruction in list(function.instructions()):
        site = Site(instruction)
        match instruction:
            case Multiply(left, right):
                _replace(site, Multiply(right, left, instruction.shape.transposed, instruction.flags))
            case Transpose(source):
                _replace(site, Transpose(source, instruction.shape))
            case Load() | Store() if instruction.shape is not None:
                # Whatever the layout of the vector, these address column-major memory.
                _transpose_access(instruction)


def _replace(site: Site, new: Instruction) -> None:
    new.name = site.instruction.name
    new.metadata |= site.instruction.metadata
    site.instruction.replace_with(site.add(new))
    site.instruction.erase()


def _transpose_access(access: Load | Store) -> None:
    assert access.shape is not None and access.next is not None
    if isinstance(access, Store):
        access.set_operand(0, Site(access).add(Transpose(access.value, access.shape.transposed)))
        return
    users = list(access.users)
    transposed = Site(access.next).add(Transpose(access, access.shape))
    for user in users:
        user.replace_operand(access, transposed)
