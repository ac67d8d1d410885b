"""The garbage collector's pace, in a process that is ours alone."""

import gc

_ALLOCATIONS_PER_COLLECTION = 500_000


def collect_seldom() -> None:
    """Modules and IR live long, so frequent collections find nothing."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
