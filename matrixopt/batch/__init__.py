"""Vectorising a loop of small matrices across its trips, one trip to a lane.

Each element of each matrix becomes a vector whose lanes are consecutive trips, a *group*. Products and
transposes then need no shuffle, and every lane does the source's operations in the source's order.

1. `trace.py` follows one trip, by `elements.py`, into the graph of scalars of `terms.py`. `accesses.py` sorts
   its loads and stores into records, by the addresses that `linear.py` finds.
2. `plan.py` decides whether the trips can run together: `sums.py` finds what they carry, `trips.py` counts
   them, `local_arrays.py` vouches for its locals, and `dependences.py` says what must be checked at run time.
   `profit.py` decides whether it pays.
3. `rewrite.py` puts a loop over groups ahead of the original, which stays for the trips that are left over
   and for any group that fails a check. `group.py` emits a group, `lanes.py` its terms and `totals.py`
   its sums. `runs.py` cuts the records for the transposes of `records.py`, with help from `unrolled.py`.

`loops.py` is the pass: it takes each loop of a function through those steps.
"""
