"""A case as C with matrix_type, and as C++ with Eigen."""

from collections.abc import Mapping, Sequence

from bench.kernels.cases import ELEMENTS, Case, Expression, Product, Transposed
from bench.toolchain import Source

EIGEN_PRELUDE = Source("#include <Eigen/Core>\nusing namespace Eigen;\n", "c++")
# Eigen sends all but tiny products to its general kernel; the lazy form often beats that.
EIGEN_PRODUCTS = {"Eigen": "({} * {})", "Eigen lazy": "{}.lazyProduct({})"}


def _spell(expression: Expression, operands: Mapping[str, str], product: str, transpose: str) -> str:
    def spell(node: Expression) -> str:
        match node:
            case Product(left, right):
                return product.format(spell(left), spell(right))
            case Transposed(operand):
                return transpose.format(spell(operand))
        return operands[node]

    return spell(expression)


def _statement(case: Case) -> str:
    def value(operands: Mapping[str, str]) -> str:
        return _spell(case.operation.expression, operands, "({} * {})", "__builtin_matrix_transpose({})")

    assign = "+=" if case.operation.accumulates else "="
    if case.form == "plain":
        return f"*c {assign} {value({'a': '*a', 'b': '*b'})};"
    if case.form == "strided":
        load = "__builtin_matrix_column_major_load({}, {}, {}, stride)"
        loads = {name: load.format(name, *case.shape(name)) for name in "abc"}
        result = f"{loads['c']} + {value(loads)}" if case.operation.accumulates else value(loads)
        return f"__builtin_matrix_column_major_store({result}, c, stride);"
    operands = {"a": "*a" if case.form == "shared" else "a[i]", "b": "b[i]"}
    return f"for (unsigned long i = 0; i < length; i++)\n    c[i] {assign} {value(operands)};"


def _function(case: Case) -> str:
    """void NAME(a, b, c, n), where n is the stride or the arrays' length."""
    typedefs = ""
    for name in "abc":
        matrix = "" if case.form == "strided" else f" __attribute__((matrix_type{case.shape(name)}))"
        typedefs += f"typedef {ELEMENTS[case.element]} {case.name}_{name}{matrix};\n"
    last = "stride" if case.form == "strided" else "length"
    parameters = f"const {case.name}_a *a, const {case.name}_b *b, {case.name}_c *c, unsigned long {last}"
    return f"{typedefs}void {case.name}({parameters}) {{\n  {_statement(case)}\n}}\n"


def matrix_source(cases: Sequence[Case]) -> Source:
    return Source("\n".join(map(_function, cases)))


def eigen_variants(case: Case) -> list[str]:
    return ["Eigen"] if case.size_class == "257-2048" else list(EIGEN_PRODUCTS)


def eigen_symbol(case: Case, variant: str) -> str:
    return f"{case.name}_{variant.replace(' ', '_')}"


def eigen_function(case: Case, variant: str) -> str:
    """Fixed sizes where they fit the stack, and a promise of no overlap that our side does not get."""
    element = ELEMENTS[case.element]

    def view(name: str, qualifier: str) -> str:
        rows, columns = case.shape(name)
        if case.size_class == "257-2048":
            return f"Map<{qualifier}Matrix<{element}, Dynamic, Dynamic>>{{{name}, {rows}, {columns}}}"
        return f"Map<{qualifier}Matrix<{element}, {rows}, {columns}>>{{{name}}}"

    operands = {name: view(name, "const ") for name in "ab"}
    value = _spell(case.operation.expression, operands, EIGEN_PRODUCTS[variant], "{}.transpose()")
    pointer = f"{element} *__restrict"
    parameters = f"const {pointer} a, const {pointer} b, {pointer} c"
    return (
        f'extern "C" void {eigen_symbol(case, variant)}({parameters}) {{\n'
        f"  {view('c', '')}.noalias() {'+=' if case.operation.accumulates else '='} {value};\n}}\n"
    )
