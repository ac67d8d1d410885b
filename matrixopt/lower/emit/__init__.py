"""Instructions and the memory that they use.

`emitter.py` has the builder that all of lowering writes to. It gets scratch from `frame.py`, which turns to
`heap.py` for what the stack cannot hold. `workarounds.py` has all that we do only for LLVM's sake.
"""
