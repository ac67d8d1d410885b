"""Our passes.

`catalogue.py` names them, each as a list of the steps in `steps.py`. `runner.py` runs one on each function
of a module that has matrix work, once `validation.py` has accepted it, and tells an `Observer`
(`observer.py`) what happens. `cpu.py` gives functions the CPU that the command line names.
"""
