"""A region as a graph of scalar terms.

`path.py` follows its branches, loops and calls, and `instructions.py` runs each instruction on the way, with
the memory of `memory.py`. Every computed term gets a place on one of the `sheets.py`. `region.py` is the
result, and `facts.py` carries the zeros that one region makes to those after it.
"""
