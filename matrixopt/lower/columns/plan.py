"""What opt fuses, and what it leaves as it stands."""

from matrixopt.analysis.shapes import Shapes, propagate_shapes
from matrixopt.ir.ops import Access, Elementwise, Load, Multiply, Shuffle, Store, Transpose
from matrixopt.ir.types import Shape
from matrixopt.ir.values import Instruction, Value
from matrixopt.lower.columns.policy import block_lanes, is_dot_product, is_imitated
from matrixopt.lower.plan.fusion import Judge, is_right_factor
from matrixopt.lower.plan.homes import Planner
from matrixopt.lower.plan.shuffles import simplify_shuffles


class _ColumnJudge(Judge):
    def visit(self, instruction: Instruction) -> None:
        if not is_imitated(instruction, *instruction.operands):
            super().visit(instruction)
        elif isinstance(instruction, Multiply):
            self._visit_product(instruction)

    def _visit_product(self, product: Multiply) -> None:
        """Fold a transposed right factor; or else tile load, load, multiply, store."""
        store = product.only_user
        if isinstance(product.right, Transpose):
            if all(is_right_factor(product.right, user) for user in product.right.users):
                self.defer(product.right)
        elif isinstance(store, Store) and self._is_worth_tiling(product):
            accesses = [*product.operands, store]
            are_plain = all(isinstance(each, Access) and each.is_plain for each in accesses)
            if are_plain and self.may_be_delayed(product, [], store):
                for each in product, *product.operands:
                    self.defer(each)

    def _is_worth_tiling(self, product: Multiply) -> bool:
        """The two factors would not fit the registers."""
        if self.policy.options.force_fuse_matrix:
            return True
        lanes, (rows, columns) = block_lanes(self.policy.target, product.type.element), product.shape
        if rows <= lanes and columns == 1:
            return False
        vectors = -(-rows // lanes) * product.depth + -(-product.depth // lanes) * columns
        return vectors > self.policy.target.column_registers


class ColumnPlanner(Planner):
    judge = _ColumnJudge

    def prepare(self) -> Shapes:
        """opt keeps dead code, and small splats as they are written."""
        shuffles = (each for each in self.function.instructions() if isinstance(each, Shuffle))
        simplify_shuffles([each for each in shuffles if not is_imitated(each, each.operands[0])], self.policy)
        shapes = propagate_shapes(self.function, self.policy)
        for product in [each for each in shapes if isinstance(each, Multiply)]:
            if is_dot_product(product, self.policy):
                _stand_upright(product.left, shapes)
        return shapes


def _stand_upright(row: Value, shapes: Shapes) -> None:
    """Make one column of a row that only a dot product reads, rather than a vector of each element."""
    pending = [row]
    while pending:
        value = pending.pop()
        is_plain_load = isinstance(value, Load) and value.is_dense and not value.must_happen_once
        is_whole = is_plain_load or isinstance(value, Elementwise)
        if is_whole and isinstance(value, Instruction) and value in shapes and value.only_user:
            shapes[value] = Shape(value.type.lanes, 1)
            pending += value.operands
