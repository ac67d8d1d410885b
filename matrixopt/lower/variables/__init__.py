"""Keeping the matrix variables that live in memory visible in a debugger.

`locator.py` rewrites their debug records. It learns from `slots.py` what the lowered code does to each
temporary, and solves its data-flow problems with `facts.py`.
"""
