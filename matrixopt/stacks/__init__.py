"""`matrixopt.jit`: NumPy functions on stacks of small matrices, as matrix intrinsics in a loop.

- `function.py` is the decorated function. It keeps a variant for each kind of arguments.
- `calling/` makes a variant: it traces the function, and writes the Python that checks and runs a call.
- `operations/` has the NumPy functions that can be traced.
- `tracing/` has the arrays and numbers that stand in for the arguments, and finds the stack's axes.
- `emit/` writes the IR. It leaves all optimisation to the passes.
"""
