"""The stages of scripts/fit_costs.py: `building.py`, then `measuring.py`, then `fitting.py`.

They hand each other a list of `Sample`s (`samples.py`), as JSON.
"""
