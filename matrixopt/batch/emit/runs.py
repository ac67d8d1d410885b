"""The runs of fields that a group loads and stores, each of which is transposed as a whole."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from matrixopt.batch.emit.records import Fields
from matrixopt.batch.planning.plan import Plan, Store
from matrixopt.batch.planning.unrolled import count_copies
from matrixopt.batch.tracing.accesses import Kind, Record
from matrixopt.elements.terms import Term, Variance


class Run(NamedTuple):
    """Consecutive fields of one type, which are accessed on one condition."""

    record: Record
    condition: Term
    offset: int  # from the first lane's record to its first field, in bytes
    fields: Fields
    terms: dict[int, Term]  # by their number among the fields; of a load, only those that are needed


class Runs:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._copies = count_copies(plan)
        self.loads = list(self._loads())

    def of_store(self, store: Store) -> list[Run]:
        return list(self._cut(store.record, store.condition, store.values))

    def _loads(self) -> Iterator[Run]:
        needed = {each for each in self._plan.needed if each.variance is Variance.VARYING}
        for record in self._plan.records:
            for condition in dict.fromkeys(condition for _, condition in record.reads):
                reads = {offset: read for (offset, its), read in record.reads.items() if its is condition}
                for run in self._cut(record, condition, reads):
                    if wanted := {n: read for n, read in run.terms.items() if read in needed}:
                        yield run._replace(terms=wanted)

    def _cut(self, record: Record, condition: Term, by_offset: Mapping[int, Term]) -> Iterator[Run]:
        width = self._plan.width
        may_be_dense = record.kind is Kind.AFFINE and condition is self._plan.terms.true
        for start, terms in _consecutive(by_offset).items():
            element, size = terms[0].type, len(terms) * terms[0].type.bits // 8
            is_dense = may_be_dense and size == record.form.stride
            copies = self._copies if is_dense else 1
            fields = Fields(element, len(terms) // copies, width, is_dense)
            for copy in range(copies):
                part = terms[copy * fields.length : (copy + 1) * fields.length]
                offset = start + copy * width * size // copies
                yield Run(record, condition, offset, fields, dict(enumerate(part)))


def _consecutive(by_offset: Mapping[int, Term]) -> dict[int, list[Term]]:
    """The longest runs of one type, by the offset at which each starts."""
    runs: dict[int, list[Term]] = {}
    start, end = 0, None
    for offset, term in sorted(by_offset.items(), key=lambda pair: pair[0]):
        if offset != end or term.type is not runs[start][0].type:
            start = offset
        runs.setdefault(start, []).append(term)
        end = offset + term.type.bits // 8
    return runs
