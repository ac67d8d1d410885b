"""All that imitates opt: the column form of `lower-matrix-intrinsics`.

The rest of the package is written for the tuned pipeline and knows nothing of this one, which overrides
it in three places: `policy.py` (shapes and sizes), `plan.py` (fusion) and `lowering.py` (the walk).
`instructions.py` has opt's instruction sequences, and shares no code with the tuned kernel.

A matrix of more than 256 elements is not imitated. It goes the tuned way, in loops.
"""
