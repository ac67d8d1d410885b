"""Build a matrix product for fixed sizes, compile it in this process, and call it on NumPy arrays."""

import ctypes

import llvmlite.binding as llvm
import numpy as np

import matrixopt


def product_ir(rows, depth, columns):
    a, b, c = (f"<{size} x double>" for size in (rows * depth, depth * columns, rows * columns))
    return f"""
    define void @product(ptr %a, ptr %b, ptr noalias %c) {{
      %lhs = load {a}, ptr %a, align 8
      %rhs = load {b}, ptr %b, align 8
      %result = call contract {c} @llvm.matrix.multiply(
          {a} %lhs, {b} %rhs, i32 {rows}, i32 {depth}, i32 {columns})
      store {c} %result, ptr %c, align 8
      ret void
    }}
    """


class Product:
    """`a @ b` for C-ordered arrays of doubles with the given sizes."""

    def __init__(self, rows, depth, columns):
        lowered = matrixopt.optimize(
            product_ir(rows, depth, columns), mcpu="native", opt_level=2, matrix_default_layout="row-major"
        )
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(lowered), machine)  # owns the code
        self._engine.finalize_object()
        self._shape = rows, columns
        arrays = (
            np.ctypeslib.ndpointer(np.float64, shape=shape, flags="C_CONTIGUOUS")
            for shape in ((rows, depth), (depth, columns), self._shape)
        )
        self._function = ctypes.CFUNCTYPE(None, *arrays)(self._engine.get_function_address("product"))

    def __call__(self, a, b):
        result = np.empty(self._shape)
        self._function(a, b, result)
        return result


if __name__ == "__main__":
    random = np.random.default_rng(0)
    a, b = random.random((12, 9)), random.random((9, 13))
    print("largest difference from NumPy:", np.abs(Product(12, 9, 13)(a, b) - a @ b).max())
