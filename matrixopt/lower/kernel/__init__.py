"""The code that computes one expression, given a tiling.

An `Expression` (`expression.py`) is at most one product and an element-wise epilogue. `loop_nest.py` cuts it
into the tiles that a `Tiling` (`tiling.py`) describes. `product.py` sums a tile over a range of k, one `Step`
(`step.py`) at a time, and `broadcasts.py` is another way for it to read its right factor.
"""
