"""Whether the trips of a traced loop can run in groups.

`plan.py` gathers the answer. `sums.py` finds what the trips carry, `dependences.py` says what must be checked
at run time, and `local_arrays.py` vouches for the trip's locals. `unrolled.py` recognises a trip that holds
several items.
"""
