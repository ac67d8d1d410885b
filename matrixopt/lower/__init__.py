"""Matrix IR to vector IR. Imports run down this list.

- `columns/`: the imitation of opt, which overrides parts of all the rest. Nothing else knows of it.
- `function.py`: the walk over a function, with `operands.py`, `phis.py`, `carried.py`, `overlap.py` and
  `strided.py`.
- `plan/`: what is fused, where each matrix lives, and which matrices share a buffer.
- `search/`: the cheapest tiling for each expression, by the cost model.
- `kernel/`: the loop nest that a tiling describes, and the product inside it.
- `matrix/`: matrices in memory, in registers or not yet computed, and reading and writing their vectors.
- `emit/`: instructions, temporaries, and the workarounds for LLVM.
"""
