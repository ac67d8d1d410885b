"""What one loop nest computes: at most one product, and element-wise work on its result."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from matrixopt.ir.ops import Operation
from matrixopt.ir.types import Shape, Type
from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.kernel.product import Product
from matrixopt.lower.kernel.step import Step
from matrixopt.lower.matrix.base import Cells, Indices, Matrix
from matrixopt.lower.matrix.computed import Mapped


@dataclass(eq=False)
class ProductResult(Matrix):
    """Stands for the product in an epilogue. The loop nest supplies the vectors, for one read of one tile."""

    shape: Shape
    element: Type
    vectors: Iterator[Value] | None = None

    def read(self, b: Emitter, wanted: Sequence[Cells]) -> Iterator[Value]:
        assert self.vectors is not None
        return self.vectors

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> Matrix:
        return ProductResult(Shape(rows.length, columns.length), self.element)

    def transposed(self) -> Matrix:
        return ProductResult(self.shape.transposed, self.element)

    def reshaped(self, shape: Shape) -> Matrix | None:
        return self if shape == self.shape else None

    def signature(self) -> Hashable:
        return "product"


@dataclass(frozen=True, eq=False)
class Expression:
    epilogue: Matrix  # with one `ProductResult` among its leaves if there is a product
    product: Product | None = None

    @staticmethod
    def of_product(product: Product) -> "Expression":
        return Expression(ProductResult(product.shape, product.element), product)

    @staticmethod
    def of_operation(operation: Operation, arguments: Sequence["Expression | Value"]) -> "Expression":
        products = [each.product for each in arguments if isinstance(each, Expression) and each.product]
        assert len(products) <= 1, "the judge of fusion allows one product to a group"
        parts = [each.epilogue if isinstance(each, Expression) else each for each in arguments]
        return Expression(Mapped(operation, parts), *products)

    @property
    def shape(self) -> Shape:
        return self.epilogue.shape

    @property
    def element(self) -> Type:
        return self.epilogue.element

    @property
    def matrix(self) -> Matrix:
        """An expression that has no product can be read like any matrix."""
        assert self.product is None
        return self.epilogue

    def window(self, b: Emitter, rows: Indices, columns: Indices) -> "Expression":
        product = self.product and self.product.window(b, rows, columns)
        return Expression(self.epilogue.window(b, rows, columns), product)

    def transposed(self) -> "Expression":
        return Expression(self.epilogue.transposed(), self.product and self.product.transposed())

    def reshaped(self, shape: Shape) -> "Expression | None":
        epilogue = self.epilogue.reshaped(shape)
        return None if epilogue is None else Expression(epilogue, self.product)

    def with_product(self, product: Product) -> "Expression":
        return replace(self, product=product)

    def starting_from_addend(self) -> "Expression":
        """Where the order is free, C + A·B is a product whose sums start from C."""
        product = self.product
        if product is None or product.start or not product.step.may_reorder:
            return self
        for sum in self.epilogue.walk():
            if isinstance(sum, Mapped) and (addend := _addend(sum, product.step)):
                epilogue = _replaced(self.epilogue, sum, ProductResult(self.shape, product.element))
                return Expression(epilogue, replace(product, start=addend))
        return self

    def epilogue_on(self, result: Matrix) -> Matrix:
        """The epilogue, with this matrix in the product's place."""
        [old] = (each for each in self.epilogue.walk() if isinstance(each, ProductResult))
        return _replaced(self.epilogue, old, result)

    def walk(self) -> Iterator[Matrix]:
        """Every matrix in the epilogue and in the factors."""
        yield from self.epilogue.walk()
        if self.product:
            yield from self.product.left.walk()
            yield from self.product.right.walk()

    def signature(self) -> Hashable:
        return self.epilogue.signature(), self.product and self.product.signature()


def _addend(sum: Mapped, step: Step) -> Matrix | None:
    """What the operation adds to the product, if it allows all that the product's own additions do."""
    others = [each for each in sum.operands if not isinstance(each, ProductResult)]
    is_sum = sum.operation.opcode in ("add", "fadd") and sum.operation.flags >= step.flags
    return others[0] if is_sum and len(others) == 1 else None


def _replaced(matrix: Matrix, old: Matrix, new: Matrix) -> Matrix:
    if matrix is old:
        return new
    return matrix.with_operands([_replaced(operand, old, new) for operand in matrix.operands])
