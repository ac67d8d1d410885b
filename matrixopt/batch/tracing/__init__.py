"""One trip of a loop, as a graph of scalar operations.

`trace.py` follows the trip's branches and inner loops, and `elements.py` runs each instruction on the way,
making its terms. `accesses.py` sorts loads and stores into records, by the addresses that
`linear.py` finds. `trips.py` counts the trips before an exit is taken.
"""
