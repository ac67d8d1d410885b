"""Choosing how to tile an expression.

`Scheduler` (`scheduler.py`) runs the search and remembers its answers, each a `Schedule` (`schedule.py`).

1. `candidates.py` lists the tilings that are worth trying. For a product they come from
   `product_candidates.py`, which is where a tile's size is chosen.
2. `estimate.py` ranks them by a formula.
3. The best few are run against `Meter` (`meter.py`), a builder that only counts, with `shuffle_prices.py`.
   `work.py` turns its counts into cycles.

Steps 2 and 3 take all their numbers from the CPU's `Costs`, in `target/costs.py`.
"""
