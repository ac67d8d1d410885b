"""Packing by list scheduling. Only operations that are ready go together, so no pack waits for itself."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from matrixopt.elements.terms import (
    COMMUTATIVE,
    Apply,
    Known,
    ObstacleError,
    Pick,
    SumOfProducts,
    Term,
    opcode_of,
)
from matrixopt.ir.ops import INTEGER_DIVISIONS
from matrixopt.lower.matrix.permute import power_of_two
from matrixopt.regions.packing.packs import Direction, Form, Lanes, Pack, is_uniform
from matrixopt.regions.packing.places import find_places
from matrixopt.regions.packing.steps import factors_by_step
from matrixopt.regions.tracing.memory import Loaded, waited_for
from matrixopt.regions.tracing.region import Region
from matrixopt.regions.tracing.sheets import Sheet
from matrixopt.target.isa import Target

_SCALAR_ONLY = INTEGER_DIVISIONS | {"frem", "llvm.abs"}
_RIVALS = 4  # operations of one element that are weighed for a lane
# How alike two operands of neighbouring lanes are: one term is a broadcast, and one source a load or shuffle.
_SAME_TERM_SCORE = 3
_SAME_SOURCE_SCORE = 1


@dataclass(eq=False)
class Node:
    """An operation that takes code."""

    term: Term
    form: Form | None
    operands: tuple[Term, ...]
    sheet: Sheet | None = None  # None if it stays scalar
    element: int = 0
    users: list["Node"] = field(default_factory=list)
    inputs: int = 0  # the number of nodes that it waits for

    @property
    def kind(self) -> Hashable:
        """It is the same for nodes that one instruction can do."""
        if isinstance(self.term, Pick):
            return self.operands[0], self.term.values, self.term.type
        return self.form, isinstance(self.term, SumOfProducts), self.operands[0].type

    @property
    def commutes(self) -> bool:
        """Its first two operands may change places."""
        form = self.form
        return form is not None and (form.multiply is not None or form.operation.opcode in COMMUTATIVE)


class _Mate(NamedTuple):
    """A node for one lane, with its operands in the order that matches the other lanes."""

    node: Node
    operands: tuple[Term, ...]


def _count_uses(region: Region) -> Counter[Term]:
    """All uses of a term as a factor in sums of products count as one."""
    uses = Counter(region.outputs)
    factors: set[Term] = set()
    for term in region.needed:
        if isinstance(term, SumOfProducts):
            factors.update(term.operands)
        else:
            uses.update(term.operands)
    uses.update(factors)
    return uses


class Graph:
    """The operations of a region."""

    def __init__(self, region: Region) -> None:
        self.places = find_places(region)
        uses = _count_uses(region)
        nodes: dict[Term, Node] = {}
        for term in region.needed:
            if term.operands and not isinstance(term, Loaded):
                nodes[term] = self._node(term, uses, nodes)
        self.nodes = list(nodes.values())
        for node in self.nodes:
            for source in set(map(waited_for, node.operands)):
                if source in nodes:
                    nodes[source].users.append(node)
                    node.inputs += 1
        self.elements: dict[Sheet, list[int]] = defaultdict(list)  # those that are computed
        for sheet, element in dict.fromkeys((each.sheet, each.element) for each in self.nodes):
            if sheet:
                self.elements[sheet].append(element)

    def _node(self, term: Term, uses: Counter[Term], nodes: dict[Term, Node]) -> Node:
        if isinstance(term, Pick) and term in self.places:
            return Node(term, None, term.operands, *self.places[term])
        if not isinstance(term, Apply | SumOfProducts):
            return Node(term, None, term.operands)
        node = Node(term, Form(term.operation), term.operands)
        if opcode_of(term) in ("fadd", "fsub"):
            for position in (1, 0):
                product, other = term.operands[position], term.operands[1 - position]
                if isinstance(product, Apply) and opcode_of(product) == "fmul" and uses[product] == 1:
                    del nodes[product]
                    is_first = position == 0 and opcode_of(term) == "fsub"
                    form = Form(term.operation, product.operation, is_first)
                    node = Node(term, form, (*product.operands, other))
                    break
        if term in self.places and term.operation.opcode not in _SCALAR_ONLY:
            node.sheet, node.element = self.places[term]
        return node


def pack(graph: Graph, directions: Mapping[Sheet, Direction], target: Target) -> list[Pack]:
    """In the order in which they are to run. The operations of a sheet with no direction stay scalar."""
    return _Packer(graph, directions, target).run()


class _Packer:
    def __init__(self, graph: Graph, directions: Mapping[Sheet, Direction], target: Target) -> None:
        self._graph, self._directions, self._target = graph, directions, target
        self._packs: list[Pack] = []
        self._waiting = {node: node.inputs for node in graph.nodes}
        self._queue: list[tuple[int, Node]] = []
        # The nodes that wait for nothing, by line and by position in it.
        self._ready: dict[Hashable, dict[int, list[Node]]] = defaultdict(dict)
        self._spots: dict[Node, tuple[Hashable, int]] = {}
        self._vector_of: dict[Term, int] = {}  # the number of its pack, for a term in a vector
        self._gathered: set[Lanes] = set()
        self._ranks = {
            sheet: {element: rank for rank, element in enumerate(sorted(graph.elements[sheet]))}
            for sheet, direction in directions.items()
            if direction is Direction.FLAT
        }

    def run(self) -> list[Pack]:
        for node in self._graph.nodes:
            if not node.inputs:
                self._make_ready(node)
        while self._queue:
            _, leader = heapq.heappop(self._queue)
            if leader in self._waiting:
                self._schedule(leader)
        if self._waiting:
            raise ObstacleError("a test for an early exit reads memory on a condition")
        return self._packs

    def _make_ready(self, node: Node) -> None:
        heapq.heappush(self._queue, (node.term.position, node))
        if node.sheet in self._directions:
            assert node.sheet is not None
            row, column = node.sheet.cell(node.element)
            direction = self._directions[node.sheet]
            if direction is Direction.FLAT:
                line, position = 0, self._ranks[node.sheet][node.element]
            else:
                line, position = (column, row) if direction is Direction.DOWN else (row, column)
            key = node.sheet, line, node.kind
            self._spots[node] = key, position
            self._ready[key].setdefault(position, []).append(node)

    def _schedule(self, leader: Node) -> None:
        """With all of its line that can go now, so that their common operands are soon done with."""
        done: list[Node] = []
        if leader.sheet and leader in self._spots:
            width = self._target.lanes(leader.sheet.element)
            chunks: dict[int, dict[int, _Mate]] = defaultdict(dict)
            for position, mate in sorted(self._mates(leader).items()):
                chunks[position // width][position % width] = mate
            for chunk in chunks.values():
                if len(chunk) > 1 and self._try_vector(chunk):
                    done += (node for node, _ in chunk.values())
        if leader not in done:
            self._packs.append(
                Pack((leader.term,), leader.form, tuple((each,) for each in leader.operands), leader.sheet)
            )
            done.append(leader)
        for node in done:
            del self._waiting[node]
            if node in self._spots:
                key, position = self._spots[node]
                self._ready[key][position].remove(node)
        for node in done:
            for user in node.users:
                self._waiting[user] -= 1
                if not self._waiting[user]:
                    self._make_ready(user)

    def _mates(self, leader: Node) -> dict[int, _Mate]:
        """For each position of its line, the operation most like it, with operands in the matching order."""
        key, own = self._spots[leader]
        is_sum = isinstance(leader.term, SumOfProducts)
        mates = {own: _Mate(leader, leader.operands)}
        model = leader.operands
        for position, nodes in self._ready[key].items():
            if position == own or not nodes:
                continue
            if is_sum:
                mates[position] = _Mate(nodes[0], ())
                continue
            choices = [_Mate(node, node.operands) for node in nodes[:_RIVALS]]
            if leader.commutes:
                choices += [_Mate(node, (second, first, *rest)) for node, (first, second, *rest) in choices]
            mates[position] = max(choices, key=lambda choice: self._likeness(choice.operands, model))
            model = mates[position].operands
        if is_sum:
            return mates
        # Where most share an operand, the rest are at another step of the algorithm.
        for n, operand in enumerate(leader.operands):
            sharing = {position: mate for position, mate in mates.items() if mate.operands[n] is operand}
            if operand.literal is None and len(sharing) > max(1, len(mates) // 2):
                mates = sharing
        return mates

    def _likeness(self, operands: tuple[Term, ...], others: tuple[Term, ...]) -> int:
        score = 0
        for first, second in zip(operands, others, strict=True):
            if first is second:
                score += _SAME_TERM_SCORE
            elif (source := self._source(first)) is not None and source == self._source(second):
                score += _SAME_SOURCE_SCORE
        return score

    def _source(self, term: Term) -> Hashable:
        """What can supply it to a vector along with others. None for a scalar, which takes an insertion."""
        if term.literal is not None:
            return "literal"
        if isinstance(term, Loaded):
            return term.area
        if isinstance(term, Known):
            return None if term.lane is None else term.value
        return self._vector_of.get(term)

    def _try_vector(self, chunk: dict[int, _Mate]) -> bool:
        """Add a pack of these lanes, unless gathering its operands would cost more than it saves."""
        lanes = [chunk.get(n) for n in range(power_of_two(max(chunk) + 1))]
        terms = tuple(each.node.term if each else None for each in lanes)
        sample = chunk[max(chunk)].node
        if isinstance(sample.term, SumOfProducts):
            operands = factors_by_step(terms)
        else:
            operands = [
                tuple(each.operands[n] if each else None for each in lanes)
                for n in range(len(sample.operands))
            ]
            fresh = [each for each in operands if each not in self._gathered and not is_uniform(each)]
            insertions = sum(self._source(term) is None for each in fresh for term in set(each) if term)
            if insertions >= len(chunk) * (len(operands) // 2 if isinstance(sample.term, Pick) else 1):
                return False
            self._gathered.update(fresh)
        self._vector_of.update((each, len(self._packs)) for each in terms if each)
        self._packs.append(Pack(terms, sample.form, tuple(operands), sample.sheet))
        return True
