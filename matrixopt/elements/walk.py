"""Following control flow. A branch becomes a condition on each block, and a phi a select."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from matrixopt.analysis.flow import Flow, Loop
from matrixopt.elements.interpreter import Elements, Interpreter
from matrixopt.elements.terms import ObstacleError, Term
from matrixopt.ir.ops import phis
from matrixopt.ir.types import parse_type
from matrixopt.ir.values import Block, Constant, Instruction, Value


class Edge(NamedTuple):
    condition: Term
    values: dict[Value, Elements]  # that it brings to its target: those of the phis, at least


class Walk(ABC):
    def __init__(self, interpreter: Interpreter, flow: Flow, blocks: dict[Loop, list[Block]]) -> None:
        self.terms = interpreter.terms
        self._elements = interpreter.elements
        self._flow, self._blocks = flow, blocks
        self._edges: dict[Block, list[Edge]] = {}  # into each block that has yet to run

    @abstractmethod
    def _run_block(self, block: Block) -> None: ...

    @abstractmethod
    def _run_inner_loop(self, loop: Loop) -> None: ...

    def _run_body(self, loop: Loop) -> None:
        """One trip."""
        for block in self._blocks[loop]:
            if block not in self._edges:
                continue
            inner = self._flow.loop_of[block]
            if inner is loop:
                self._run_block(block)
            elif inner.parent is loop and block is inner.header:
                self._run_inner_loop(inner)
        if any(block in self._edges for block in self._blocks[loop][1:]):
            raise ObstacleError("its control flow is irreducible")

    def _follow(self, source: Block, target: Block, condition: Term) -> Edge:
        values: dict[Value, Elements] = {
            phi: self._elements(phi.value_from(source), phi.type) for phi in phis(target)
        }
        edge = Edge(condition, values)
        self._edges.setdefault(target, []).append(edge)
        return edge

    def _merged(self, block: Block) -> Edge:
        """The condition on which the block runs, and the values that all its edges bring."""
        edges = self._edges.pop(block)
        condition, values = edges.pop()
        for edge in reversed(edges):
            condition = self.terms.either(edge.condition, condition)
            values = {
                value: self._selected(edge.condition, edge.values[value], others)
                for value, others in values.items()
                if value in edge.values
            }
        return Edge(condition, values)

    def _selected(self, condition: Term, if_true: Elements, if_false: Elements) -> Elements:
        pairs = zip(if_true, if_false, strict=True)
        return [
            first if first is second else self.terms.select(condition, first, second)
            for first, second in pairs
        ]

    def _targets(self, jump: Instruction) -> dict[Block, Term]:
        """Each successor, with the condition on which it is taken."""
        terms = self.terms
        blocks = [each for each in jump.operands if isinstance(each, Block)]
        if len(set(blocks)) == 1:
            return {blocks[0]: terms.true}
        if jump.operands[0] is blocks[0]:
            raise ObstacleError("it branches on a constant")
        if jump.opcode == "br":
            [condition] = self._elements(jump.operands[0], terms.true.type)
            return {blocks[0]: condition, blocks[1]: terms.negation(condition)}
        return self._switch_targets(jump, blocks)

    def _switch_targets(self, switch: Instruction, blocks: list[Block]) -> dict[Block, Term]:
        """`blocks` are the default's and then the cases'. The cases' values are only in the text."""
        terms = self.terms
        words = switch.template.replace(",", " ").split()
        type_name = words[1]
        type = parse_type(type_name)
        [value] = self._elements(switch.operands[0], type)
        _, *labels = (words[n + 1] for n, word in enumerate(words) if word == type_name)
        taken = dict.fromkeys(blocks, terms.false)
        is_other = terms.true
        for label, block in zip(labels, blocks[1:], strict=True):
            matches = terms.compare("eq", value, terms.known(Constant(type, label)))
            taken[block] = terms.either(matches, taken[block])
            is_other = terms.both(is_other, terms.negation(matches))
        taken[blocks[0]] = terms.either(is_other, taken[blocks[0]])
        return taken
