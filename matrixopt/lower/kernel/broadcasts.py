"""Loading several elements of a right factor's column at once, and spreading each by a shuffle.

Where a wide broadcast from memory takes longer than the multiply-add that uses it, some columns go this
way, to share the work between two kinds of port. Where a multiply can name a lane, or a load cannot
broadcast, all of them do.
"""

from collections.abc import Iterator, Sequence

from matrixopt.ir.values import Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.matrix.base import Cell, Cells, Matrix, first_cell

STEPS_PER_LOAD = 4  # of k
_IS_SHUFFLED = (False, True, False, True, False)  # by column: two in five balances the ports


def read_mixed(b: Emitter, right: Matrix, wanted: Sequence[Cells]) -> Iterator[Value]:
    """Each wanted vector is one element in every lane."""
    loaded: dict[Cell, Value] = {}
    for cells in wanted:
        k, column = first_cell(cells)
        steps = min(STEPS_PER_LOAD, len(cells))
        while k - k % steps + steps > right.shape.rows:
            steps //= 2
        if steps == 1 or not (b.target.shuffles_broadcasts or _IS_SHUFFLED[column % len(_IS_SHUFFLED)]):
            yield from right.read(b, [cells])
            continue
        first = k - k % steps
        width = steps if b.target.shuffles_broadcasts else len(cells)
        if (first, column) not in loaded:
            [repeated] = right.read(b, [tuple((first + n % steps, column) for n in range(width))])
            loaded[first, column] = b.fence(repeated)
        mask = [(n - n % steps) % width + k % steps for n in range(len(cells))]
        yield b.shuffle(loaded[first, column], None, mask)
