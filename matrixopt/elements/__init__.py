"""Running code at compile time, an element at a time. It changes nothing.

`walk.py` follows branches and unrolls loops, and `interpreter.py` runs each instruction on the way. The
result is a graph of the scalars of `terms.py`, in which `folding.py` has worked out all that is constant.
So an element is *known* if its term is a constant or is another element's, and *needed* if a result
depends on its term.

`zeros.py` leaves out of products the terms that are zero, and says what must be checked for that.
`choices.py` follows subscripts that have a few possible values, and `linear.py` takes addresses apart.

Batching and regions each add a model of memory.
"""
