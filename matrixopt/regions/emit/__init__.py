"""The new code for a region.

`code.py` emits the packs in order, and asks `gathering.py` for their operands, which asks `reading.py` for
those in memory. Then come the tests of `checks.py` and the stores of `writing.py`. `splice.py` puts all that
ahead of the original.
"""
