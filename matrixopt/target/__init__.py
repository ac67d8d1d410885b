"""What we know of each CPU, as data.

- `isa.py`: `Target`, what an instruction set can do. It decides which code is possible.
- `dots.py`: the instructions for products of narrow integers, and the features that each needs.
- `costs.py`: `Costs`, how long that code takes on each family of CPUs. Every fitted number is there.
- `detect.py`: finds both from a triple and a function's attributes.
"""
