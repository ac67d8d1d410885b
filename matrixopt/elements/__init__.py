"""Running code at compile time, an element at a time. `terms.py` holds the results."""
