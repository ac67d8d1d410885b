"""What a function is run on, in place of its arguments.

`array.py` stands for an array, and `number.py` for a Python or NumPy scalar. Both hand each operation to the
run's `trace.py`, which also knows which axes are the stack. `script.py` collects what the run took for
granted, as Python that every later call runs first. `trees.py` walks nested arguments.
"""
