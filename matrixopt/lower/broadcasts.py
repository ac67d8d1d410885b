"""Sharing a right factor's broadcasts between the load ports and the shuffle port.

Where a wide broadcast from memory takes longer than the multiply-add that uses it, some columns are
loaded several elements at once instead, and each of those is spread by a shuffle.
"""

from collections.abc import Iterator, Sequence

from matrixopt.ir.values import Value
from matrixopt.lower.emitter import Emitter
from matrixopt.lower.matrix import Cell, Matrix, Piece

STEPS = 4  # of k, that one load serves
_SHUFFLED = (False, True, False, True, False)  # which columns: this share balances the ports


def read_mixed(b: Emitter, right: Matrix, pieces: Sequence[Piece]) -> Iterator[Value]:
    """Each piece is one element in every lane."""
    loaded: dict[Cell, Value] = {}
    for piece in pieces:
        k, column = next(filter(None, piece))
        first = k - k % STEPS
        if not _SHUFFLED[column % len(_SHUFFLED)] or first + STEPS > right.shape.rows:
            yield from right.read(b, [piece])
            continue
        if (first, column) not in loaded:
            [repeated] = right.read(b, [tuple((first + n % STEPS, column) for n in range(len(piece)))])
            loaded[first, column] = b.fence(repeated)
        yield b.shuffle(loaded[first, column], None, [n - n % STEPS + k % STEPS for n in range(len(piece))])
