"""Vectorising a loop of small matrices across its trips, one trip to a lane.

Each element of each matrix becomes a vector whose lanes are consecutive trips, a *group*. Products and
transposes then need no shuffle, and every lane does the source's operations in the source's order.

`loops.py` is the pass, and turns away the loops that plainly cannot gain. `attempt.py` takes each of the
others through these steps, and only the last changes it:

1. `tracing/` follows one trip, element by element.
2. `planning/` decides whether the trips can run together, and what must be checked at run time.
3. `profit.py` decides whether that pays.
4. `emit/` puts a loop over groups ahead of the original.
"""
