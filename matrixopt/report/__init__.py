"""Telling users what became of their expressions: as remarks, and as pictures."""
