"""Matrices that can be read and written a vector at a time, wherever they live.

`base.py` has the two interfaces, `Matrix` and `Destination`. A matrix in memory is a `View` (`view.py`): it
finds its elements by `addressing.py`, and moves them by `loads.py` and `stores.py`, which work in the runs
of `runs.py`. A matrix in SSA values is `Registers` (`registers.py`). `computed.py` has those that live
nowhere, and `grouped.py` packs narrow integers into wide ones.
All of them get lanes into the order asked for from the shuffle network, `permute.py`.
"""
