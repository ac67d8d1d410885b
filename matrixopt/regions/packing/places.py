"""A place for every operation, and a shape for every sheet."""

from collections import defaultdict
from math import log

from matrixopt.elements.terms import Term
from matrixopt.regions.tracing.memory import Loaded
from matrixopt.regions.tracing.region import Region
from matrixopt.regions.tracing.sheets import Place, Sheet

_MOST_ROWS = 64
_SAMPLE = 150  # pairs of elements by which a sheet's rows are judged


def find_places(region: Region) -> dict[Term, Place]:
    """An operation that was not assigned to an element belongs to the first that it helps to make."""
    assigned = region.interpreter.places
    places: dict[Term, Place] = {}
    inherited: dict[Term, Place] = {}
    addresses = {each for terms in region.address_terms.values() for each in terms}
    for term in reversed(region.needed):
        if isinstance(term, Loaded):
            places[term] = term.area.place(term.offset, term.type)
        elif term.operands and term not in addresses and (place := assigned.get(term) or inherited.get(term)):
            places[term] = place
            for operand in term.operands:
                inherited[operand] = place
    for area in region.interpreter.memory.areas:
        if len(area.shapes) == len(area.sheets) == 1:
            [(offset, shape)], [sheet] = area.shapes.items(), area.sheets.values()
            if shape.size * sheet.element.bits // 8 >= len(area.extent):
                sheet.rows, sheet.origin = shape.rows, area.place(offset, sheet.element).element
    _infer_rows(places)
    return places


def _infer_rows(places: dict[Term, Place]) -> None:
    """An element is mostly computed from those of its own row and column, which gives the shape away."""
    pairs: dict[Sheet, dict[tuple[int, int], None]] = defaultdict(dict)
    touched: dict[Sheet, set[int]] = defaultdict(set)
    for term, (sheet, index) in places.items():
        if sheet.rows is None:
            touched[sheet].add(index)
            sources = (
                place.element
                for each in term.operands
                if (place := places.get(each)) and place.sheet is sheet
            )
            pairs[sheet].update(((index, each), None) for each in sources if each != index)
    for sheet, indices in touched.items():
        sheet.origin = min(indices)
        size = max(indices) - min(indices) + 1
        if sample := list(pairs[sheet])[:: 1 + len(pairs[sheet]) // _SAMPLE]:
            origins = {sheet.origin, min(index for index, _ in pairs[sheet])}
            if sheet.origin > 0:
                origins.add(0)
            choices = (
                (rows, origin)
                for rows in range(2, min(size // 2 + 2, _MOST_ROWS + 1))
                for origin in sorted(origins)
            )
            best = max(choices, key=lambda choice: _evidence(sample, size, *choice), default=None)
            if best and _evidence(sample, size, *best) > 0:
                sheet.rows, sheet.origin = best


def _evidence(pairs: list[tuple[int, int]], size: int, rows: int, origin: int) -> float:
    """The log of the odds, against chance, if a third of sources share the row and a third the column."""
    in_row = in_column = 0
    for first, second in pairs:
        if (first - second) % rows == 0:
            in_row += 1
        elif (first - origin) // rows == (second - origin) // rows:
            in_column += 1
    return in_row * log(1 + rows) + in_column * log(1 + size / rows) - len(pairs) * log(3)
