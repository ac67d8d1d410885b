"""What debug info says about the user's source. It changes nothing.

`places.py` finds the user's expression in inlined code, and `names.py` spells values as the source does.
They read the types of `types.py` and the debug records of `records.py`.
"""
