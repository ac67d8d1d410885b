"""Loading several elements of a right factor's column at once, and spreading each by a shuffle.

Where a wide broadcast from memory takes longer than the multiply-add that uses it, some columns go this
way, to share the work between two kinds of port. Where a multiply can name a lane, the shuffle is free,
and all of them do.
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
        steps = min(STEPS, len(piece))
        while k - k % steps + steps > right.shape.rows:
            steps //= 2
        if steps == 1 or not (b.target.multiplies_by_lane or _SHUFFLED[column % len(_SHUFFLED)]):
            yield from right.read(b, [piece])
            continue
        first = k - k % steps
        width = steps if b.target.multiplies_by_lane else len(piece)
        if (first, column) not in loaded:
            [repeated] = right.read(b, [tuple((first + n % steps, column) for n in range(width))])
            loaded[first, column] = b.fence(repeated)
        mask = [(n - n % steps) % width + k % steps for n in range(len(piece))]
        yield b.shuffle(loaded[first, column], None, mask)
