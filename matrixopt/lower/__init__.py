"""Matrix IR to vector IR.

`prepare`, `homes` and `buffers` decide where each matrix lives. `function` then walks the code, builds
a `Matrix` for each expression and assigns it to its home: `schedule` picks the cheapest tiling,
`tiler` cuts the loops, and each kind of matrix knows how to read and write a tile's vectors.
"""
