"""Recognising a loop that clang has unrolled, whose trip is several copies of the same work.

Its records are several times as long as the source's, and so dearer to transpose. But the copies are
alike, so any of them can take any item: the first copy takes the group's first items, the second the
next, and so on.
"""

from matrixopt.batch.planning.plan import Plan
from matrixopt.batch.tracing.accesses import Kind, Record
from matrixopt.elements.terms import Apply, Read, Term, Variance, needed_for

_FACTORS = (8, 4, 2)  # of unrolling, the largest first


def count_copies(plan: Plan) -> int:
    """1, unless the trip only maps dense records to dense records, in this many like parts."""
    interpreter = plan.trace.interpreter
    if plan.sums or plan.may_hand_back or plan.trace.inner_loops or interpreter.errno_calls:
        return 1
    if any(
        each.condition is not plan.terms.true or each.record.kind is not Kind.AFFINE for each in plan.stores
    ):
        return 1
    return next((copies for copies in _FACTORS if _has_copies(plan, copies)), 1)


def _has_copies(plan: Plan, copies: int) -> bool:
    moving = [each for each in plan.records if each.kind is not Kind.FIXED]
    if not all(_is_dense(plan, each, copies) for each in moving):
        return False
    records = {read: record for record in moving for read in record.reads.values()}
    for store in plan.stores:
        values = [store.values[offset] for offset in sorted(store.values)]
        part = len(values) // copies
        for copy in range(1, copies):
            expected = _shifted(plan, values[:part], records, copy, copies)
            if values[copy * part : (copy + 1) * part] != expected:
                return False
    return True


def _is_dense(plan: Plan, record: Record, copies: int) -> bool:
    """What is read, and what is written, is either nothing or a whole record of like parts."""
    has_conditional_read = any(condition is not plan.terms.true for _, condition in record.reads)
    if record.kind is not Kind.AFFINE or has_conditional_read:
        return False
    read = {offset: term.type for (offset, _), term in record.reads.items()}
    written = {offset: write.value.type for offset, write in record.writes.items()}
    for types in filter(None, (read, written)):
        size, start = next(iter(types.values())).bits // 8, min(types)
        is_whole = sorted(types) == list(range(start, start + record.form.stride, size))
        if not is_whole or len(set(types.values())) > 1 or len(types) % copies:
            return False
    return True


def _shifted(
    plan: Plan, values: list[Term], records: dict[Read, Record], copy: int, copies: int
) -> list[Term | None]:
    """What these terms of the first copy are in another. None where they use more than the first's reads."""
    shifted: dict[Term, Term | None] = {}
    for term in needed_for(values):
        shifted[term] = term if term.variance <= Variance.INVARIANT else None
        if isinstance(term, Read) and term in records:
            record = records[term]
            part, start = record.form.stride // copies, min(offset for offset, _ in record.reads)
            if term.offset < start + part:
                shifted[term] = record.reads[term.offset + copy * part, plan.terms.true]
        elif isinstance(term, Apply) and term.variance is Variance.VARYING:
            operands = [new for each in term.operands if (new := shifted[each])]
            if len(operands) == len(term.operands):
                shifted[term] = plan.terms.find(term.operation, *operands)
    return [shifted[each] for each in values]
