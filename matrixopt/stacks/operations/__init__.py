"""The NumPy functions that can be traced. Each takes NumPy's arguments, or the first few of them.

`dispatch.py` finds a function in the tables of `elementwise.py`, `views.py`, `joining.py`, `creation.py`,
`reductions.py`, `products.py` and `linalg.py`. `operands.py` converts and broadcasts their arguments.
`stand_ins.py` catches the few functions that NumPy does not dispatch, such as `np.zeros`.
"""
