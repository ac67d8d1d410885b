"""From a function and one call's arguments to a script that serves all calls like it.

`variant.py` traces the function until its axes are settled. `arguments.py` makes the stand-ins for its
arguments, and `captures.py` has the script check all else that it can read, which `bytecode.py` lists.
`loops.py` sorts the results into kernels, `native.py` compiles them, and `actions.py` writes the rest of the
script, which calls them.
"""
