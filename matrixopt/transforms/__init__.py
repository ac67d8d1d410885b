"""Matrix IR to matrix IR. Each module is one pass over one function."""
