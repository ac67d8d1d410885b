"""Deciding, before any code is emitted, where each matrix lives.

`Planner` (`homes.py`) takes these steps in order, and gives `Homes`.

1. `shuffles.py` turns shuffles that stand for splats or subscripts back into them. `epilogues.py` turns
   loops over a product's elements into element-wise work, and `widening.py` gives products
   of narrow integers their packed factors.
2. `fusion.py` judges what is deferred. It is the only place where fusion is allowed or refused.
3. The rest get a home, in registers or in memory, and `copies.py` adds the copies that this needs.

`buffers.py` then lets the matrices in memory share temporaries.
"""
