"""The IR for a traced function.

`graph.py` is what tracing records: steps on the elements of one item. `kernel.py` writes them as a loop over
the stack, and `gather.py` collects each step's operands. `entry.py` wraps a kernel as a Python built-in.
The steps themselves are in `arithmetic.py` and `factorisations.py`, which works on the matrices of `rows.py`.
All of them write through `code.py`.
"""
