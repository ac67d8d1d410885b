"""Following a region from its start, as far as it can go.

Loops are unrolled. Both sides of a branch on data are run, unless one side gives up, as on a singular pivot:
that branch becomes a guard. A region can end wherever all its paths have met again.
"""

from collections.abc import Callable, Container
from functools import cached_property

from matrixopt.analysis.flow import Flow, Loop
from matrixopt.analysis.loops import blocks_of, used_outside
from matrixopt.elements.interpreter import Elements
from matrixopt.elements.terms import Apply, ObstacleError, Term, opcode_of
from matrixopt.elements.walk import Edge, Walk
from matrixopt.ir.function import Function, first_non_phi
from matrixopt.ir.ops import Alloca, Call, Phi
from matrixopt.ir.types import parse_type
from matrixopt.ir.values import Block, Constant, DebugRecord, Instruction, Value
from matrixopt.regions.tracing.instructions import RegionInterpreter, Setting
from matrixopt.syntax import split_operand

_MOST_STEPS = 400_000  # instructions to run in one region
_MOST_OUTER_TRIPS = 64  # of a loop round others; a longer one is over items, not over rows or columns
# A nest is given up early once it has made this many terms, if it writes across this many elements.
_MANY_TERMS = 10_000
_LARGE_SPAN = 1500
_MOST_TRIPS = 4096
_COMMON_EXIT_EDGES = 3  # into a block that is the way out after many tests
_LOOK_BACK = 6  # operations from a branch to its comparison


class Structure:
    """The control flow of a function, as it stands."""

    def __init__(self, function: Function) -> None:
        self.flow = Flow(function)
        self.blocks = blocks_of(self.flow)
        self._bodies: dict[Block, list[Instruction]] = {}
        self._results: dict[Loop, list[Value]] = {}

    def body(self, block: Block) -> list[Instruction]:
        """Its instructions between the phis and the terminator."""
        if block not in self._bodies:
            self._bodies[block] = [
                each for each in list(block)[:-1] if not isinstance(each, Phi | DebugRecord)
            ]
        return self._bodies[block]

    def results(self, loop: Loop) -> list[Value]:
        if loop not in self._results:
            self._results[loop] = list(used_outside(self.blocks[loop]))
        return self._results[loop]

    @cached_property
    def dividing_loops(self) -> set[Loop]:
        divide = {block for block in self.flow.loop_of if any(each.opcode == "fdiv" for each in block)}
        return {loop for loop, blocks in self.blocks.items() if divide.intersection(blocks)}


class Path(Walk):
    """Through one function: the region's own, or one that it calls."""

    def __init__(
        self, setting: Setting, interpreter: RegionInterpreter, structure: Structure, is_callee: bool = False
    ) -> None:
        super().__init__(interpreter, structure.flow, structure.blocks)
        self.end: Instruction | None = None  # the last one before which the region could end
        self.unrolled: list[Loop] = []
        self._setting, self._interpreter, self._structure = setting, interpreter, structure
        self._is_callee = is_callee
        self._running: list[tuple[Loop, Term]] = []  # outermost first, with the conditions of their entries
        self._left_early: dict[Value, None] = {}  # values that depend on the trip at which a loop was left
        self._exits: set[Block] = set()  # where guards lead
        self._base = self.terms.true
        self._may_unroll: Callable[[Loop], bool] = lambda _: True

    def run(
        self, start: Instruction, stops: Container[Instruction], may_unroll: Callable[[Loop], bool]
    ) -> None:
        """Run up to `end`. After an `ObstacleError` the trace has gone past it, and must be made again."""
        self._may_unroll = may_unroll
        first = start
        while True:
            block = first.block
            body = self._structure.body(block)
            for instruction in body[body.index(first) :] if first is not block.last else ():
                self.end = instruction
                if instruction in stops:
                    return
                self._execute(instruction, self._base)
            self.end = block.terminator
            if self.end in stops or not self._may_go_on(start.block, block):
                return
            self._branch(block, self._base)
            first = self._run_until_paths_meet(start.block)

    def _possible_targets(self, block: Block) -> dict[Block, Term]:
        """The successors that may be taken, each with its condition."""
        targets = self._targets(block.terminator)
        return {target: is_taken for target, is_taken in targets.items() if is_taken.literal != 0}

    def _may_go_on(self, start: Block, block: Block) -> bool:
        if block.terminator.opcode not in ("br", "switch"):
            return False
        staying = self._possible_targets(block)
        if len(staying) > 1 and not self._is_callee:
            condition = next(iter(staying.values()))
            if any(self._gives_up(block, *each) for each in staying.items()):
                return True
            if not self._depends_on_data(condition):
                return False
        return all(self._is_ahead(start, block, target) for target in staying)

    def _is_ahead(self, start: Block, source: Block, target: Block) -> bool:
        """It is reached only through the start, and not by a back edge or by leaving the start's loop."""
        flow, loop = self._flow, self._flow.loop_of.get(target)
        if flow.rank(target) <= flow.rank(source) or not flow.dominates(start, target):
            return False
        if loop and loop.header is target:
            return loop.parent is flow.loop_of.get(start) and self._may_unroll(loop)
        return loop is flow.loop_of.get(start) and not first_non_phi(target).opcode.endswith("pad")

    def _run_until_paths_meet(self, start: Block) -> Instruction:
        """Gives the first instruction of the block where they do."""
        last = start
        while True:
            block = min(self._edges, key=self._flow.rank)
            if not self._is_ahead(start, last, block):
                raise ObstacleError("its paths do not meet again")
            last, loop = block, self._flow.loop_of.get(block)
            if loop and loop.header is block:
                self._run_inner_loop(loop)
            elif len(self._edges) > 1:
                self._run_block(block)
            else:
                self._enter(block)
                self._left_early.clear()
                return next(iter(self._structure.body(block)), block.terminator)

    def _enter(self, block: Block) -> Term:
        is_merge = len(self._edges[block]) > 1
        condition, values = self._merged(block)
        self._interpreter.values.update(values)
        if is_merge:
            for value, elements in values.items():
                self._interpreter.note_merge(value, elements)
        return condition if self._edges else self._base

    def _run_block(self, block: Block) -> None:
        condition = self._enter(block)
        for instruction in self._structure.body(block):
            self._execute(instruction, condition)
        if block.terminator.opcode not in ("br", "switch"):
            raise ObstacleError(f"it has an `{block.terminator.opcode}`")
        self._branch(block, condition)

    def _execute(self, instruction: Instruction, condition: Term) -> None:
        interpreter = self._interpreter
        if isinstance(instruction, Call) and (callee := self._setting.callee_of(instruction)):
            interpreter.values[instruction] = self._call(instruction, callee, condition)
        elif isinstance(instruction, Alloca) and self._is_callee:
            instruction.type = interpreter.module.layout.stack_pointer
            area = interpreter.memory.locate(interpreter.scalar(instruction))[0]
            area.is_undefined = area.is_dead = True
        else:
            interpreter.execute(instruction, condition)

    def _call(self, call: Call, callee: Function, condition: Term) -> Elements:
        interpreter = self._interpreter
        if [each.type for each in callee.arguments] != [each.type for each in call.operands]:
            raise ObstacleError(f"it calls {call.callee} with other types than it has")
        for argument, operand in zip(callee.arguments, call.operands, strict=True):
            interpreter.values[argument] = interpreter.elements(operand, argument.type)
        structure = Structure(callee)
        path = Path(self._setting, interpreter, structure, is_callee=True)
        path._base = condition
        entry = callee.blocks[0]
        with interpreter.at_call(call):
            path.run(next(iter(structure.body(entry)), entry.terminator), (), lambda _: True)
        if path.end is None or path.end.opcode != "ret":
            raise ObstacleError(f"it calls {call.callee}, which cannot be followed")
        return interpreter.elements(returned) if (returned := returned_by(path.end)) else []

    def _branch(self, block: Block, condition: Term) -> None:
        terms, interpreter = self.terms, self._interpreter
        interpreter.executed.append((block.terminator, condition))
        targets = self._possible_targets(block)
        for target, is_taken in list(targets.items()):
            if len(targets) > 1 and self._gives_up(block, target, is_taken):
                interpreter.add_guard(terms.both(condition, is_taken))
                self._exits.add(_funnel(target))
                del targets[target]
        for target, is_taken in targets.items():
            if len(targets) > 1:
                self._require_short_cut(target, is_taken)
            taken_on = condition if len(targets) == 1 else terms.both(condition, is_taken)
            self._carry_results(self._follow(block, target, taken_on), target)

    def _require_short_cut(self, target: Block, is_taken: Term) -> None:
        """A branch at run time may leave a loop only to end a search."""
        for loop, _ in self._running:
            if not self._flow.contains(loop, target) and (
                loop in self._structure.dividing_loops or not self._depends_on_data(is_taken)
            ):
                raise ObstacleError("a loop's trips are not known until run time")

    def _carry_results(self, edge: Edge, target: Block) -> None:
        """Later trips overwrite the values that a path had when it left a loop, so its edges hold them."""
        for loop, entered in self._running:
            if edge.condition is not entered and not self._flow.contains(loop, target):
                self._left_early.update(dict.fromkeys(self._structure.results(loop)))
        for value in self._left_early:
            if value in self._interpreter.values:
                edge.values.setdefault(value, self._interpreter.values[value])

    def _gives_up(self, block: Block, target: Block, is_taken: Term) -> bool:
        """Whether the branch is an error's way out, or is taken only if arrays overlap."""
        exit = _funnel(target)
        if exit.terminator.opcode == "unreachable":
            return True
        stays = not self._running or all(
            self._flow.contains(self._running[-1][0], each) for each in block.successors
        )
        if stays and self._interpreter.if_apart(is_taken) is False:
            return True
        if self._is_callee or not self._depends_on_data(is_taken):
            return False
        if self._running:
            outermost, _ = self._running[0]
            return outermost in self._structure.dividing_loops and not self._flow.contains(outermost, target)
        others = [_funnel(each) for each in block.successors if each is not target]
        return exit not in others and (exit in self._exits or len(exit.predecessors) >= _COMMON_EXIT_EDGES)

    def _depends_on_data(self, condition: Term, depth: int = _LOOK_BACK) -> bool:
        """On a comparison of floats, and not on a bound or a flag."""
        if opcode_of(condition) == "fcmp" or self._interpreter.terms.cases(condition):
            return True
        is_open = isinstance(condition, Apply) and depth > 0
        return is_open and any(self._depends_on_data(each, depth - 1) for each in condition.operands)

    def _run_inner_loop(self, loop: Loop) -> None:
        has_inner_loops = any(self._flow.loop_of[each] is not loop for each in self._blocks[loop])
        self._edges[loop.header] = [entry := self._merged(loop.header)]
        if not self._running:
            self.unrolled.append(loop)
        self._running.append((loop, entry.condition if len(self._edges) > 1 else self._base))
        for _ in range(_MOST_OUTER_TRIPS if has_inner_loops else _MOST_TRIPS):
            self._run_body(loop)
            if loop.header not in self._edges:
                self._running.pop()
                return
            is_outermost = has_inner_loops and len(self._running) == 1
            if len(self._interpreter.executed) > _MOST_STEPS or (is_outermost and self._is_hopeless()):
                break
        raise ObstacleError("its loops are too long to unroll")

    def _is_hopeless(self) -> bool:
        """It has run long already, and on a matrix so large that the rest would overrun the budget."""
        areas = (each for each in self._interpreter.memory.areas if each.first_write)
        spans = (len(each.extent) // max(each.sizes.values()) for each in areas if each.sizes)
        return self.terms.count > _MANY_TERMS and max(spans, default=0) > _LARGE_SPAN


def returned_by(instruction: Instruction) -> Value | None:
    """The operand of a `ret`. The reader keeps a constant one in its text."""
    if instruction.template == "ret void":
        return None
    type, text = split_operand(instruction.template.removeprefix("ret "))
    [value] = instruction.operands or [Constant(parse_type(type), text)]
    if value.type is not parse_type(type):
        raise ObstacleError("it calls a function that returns a struct")
    return value


def _funnel(block: Block) -> Block:
    """The block itself, or the one that it only leads on to."""
    is_passage = len(block.predecessors) == 1 and len(block.successors) == 1
    return block.successors[0] if is_passage and not any(each.type.is_float for each in block) else block
