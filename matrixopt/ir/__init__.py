"""A small mutable SSA form, read from and printed to LLVM's canonical text.

Only functions with matrix work are read. Instructions that the passes have no use for stay text
with tracked operands.
"""
