"""Choosing the scalar operations that share a vector.

`places.py` gives every operation a row and a column. `packer.py` then goes through the operations in the
source's order, and takes along with each those of its line that are ready and do the same. `steps.py` lines
up sums of products whose terms differ. `packs.py` is the result, and `order.py` sorts it.
"""
