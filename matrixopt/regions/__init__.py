"""Rewriting a stretch of code from what it does to each element.

A *region* runs from one instruction to a later one, through any loops with constant bounds. It is run at
compile time, which leaves a graph of just the scalar operations that its results need. These are packed into
vectors again, each doing what the source does in the source's order. The new code computes first and stores
last, so on any surprise it can hand over to the original.

`rewrite.py` is the pass. `traceable.py` says which instructions a region may hold, and `interest.py` whether
the function has any that are worth the effort. If it has, `attempts.py` takes each region through these
steps, of which only the last changes the function:

1. `finding.py` chooses where it starts and ends, and `tracing/` runs it.
2. `choosing.py` tries a few ways of `packing/` it. `emit/` makes code of each, and `price.py` compares them
   with each other and with the original. `explain.py` says what came of it.
3. `emit/` puts the code in place.
"""
