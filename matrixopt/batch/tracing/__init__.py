"""One trip of a loop, as a graph of scalar terms.

`trace.py` follows the trip's branches and inner loops, and `lanewise.py` runs each instruction on the way.
`accesses.py` sorts loads and stores into records. `trips.py` counts the trips before an exit is taken.
"""
