"""The pass: each loop with matrix work is batched if it can be, and if that pays."""

from collections.abc import Iterator
from typing import NamedTuple

from matrixopt.analysis.aliasing import Aliasing
from matrixopt.analysis.flow import Flow, Loop
from matrixopt.analysis.loops import Hints, blocks_of, entry_of, hints, used_outside
from matrixopt.analysis.shapes import matrix_type, propagate_shapes
from matrixopt.batch.emit.records import Cutter
from matrixopt.batch.emit.rewrite import Rewrite
from matrixopt.batch.planning.plan import Plan, main_element
from matrixopt.batch.profit import cycles_per_lane, cycles_per_trip
from matrixopt.batch.tracing.trace import trace_loop
from matrixopt.elements.terms import ObstacleError
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Elementwise, Multiply, Phi, Store, is_intrinsic, phis
from matrixopt.ir.types import PTR
from matrixopt.ir.values import Block, Instruction, Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.emit.frame import Frame
from matrixopt.policy import Policy, allow_full_width

_LARGEST_MATRIX = 12 * 12  # elements: a larger one fills vectors by itself
_FULL_PRODUCT = 8 * 8 * 8  # multiply-adds
_LEAST_SPEED_UP = 1.2  # by the estimate, for which the code and the checks are worth it
_FEWEST_LANES = 2


class Verdict(NamedTuple):
    is_batched: bool
    message: str
    location: str | None  # the debug location of the loop's first matrix operation


def batch_loops(function: Function, policy: Policy) -> list[Verdict]:
    """Inner loops go first. An outer loop is tried if none inside it was batched."""
    flow = Flow(function)
    blocks = blocks_of(flow)
    if not blocks:
        return []
    shapes, verdicts = propagate_shapes(function, policy), []
    batched: set[Block] = set()
    for header in [each.header for each in sorted(blocks, key=lambda each: -each.depth)]:
        loop = flow.loop_of[header]
        matrices = [each for block in blocks[loop] for each in block if each in shapes]
        if not matrices or batched.intersection(blocks[loop]):
            continue
        location = next(filter(is_intrinsic, matrices), matrices[0]).metadata.get("dbg")
        try:
            message = _Batching(function, policy, flow, blocks, loop).run(matrices)
        except ObstacleError as obstacle:
            verdicts.append(Verdict(False, f"loop not batched: {obstacle}", location))
            continue
        verdicts.append(Verdict(True, message, location))
        batched.add(header)
        flow = Flow(function)
        blocks = blocks_of(flow)
    return verdicts


class _Batching:
    def __init__(
        self, function: Function, policy: Policy, flow: Flow, blocks: dict[Loop, list[Block]], loop: Loop
    ) -> None:
        self.function, self.policy = function, policy
        self.flow, self.blocks, self.loop = flow, blocks, loop

    def run(self, matrices: list[Instruction]) -> str:
        """Batch the loop and say how, or raise `ObstacleError` having changed nothing."""
        function, target, header = self.function, self.policy.target, self.loop.header
        entry, asked = self._require_simple_loop(matrices)
        starts = {phi: phi.value_from(entry) for phi in phis(header)}
        users = self._users_after_latch()
        plan = self._plan(starts, asked, users)
        b = Emitter(Frame(function, target), self.policy, header)
        cutter = Cutter(b)
        before, after = cycles_per_trip(plan.trace, target), cycles_per_lane(plan, cutter, target)
        if not asked.vectorize and before < _LEAST_SPEED_UP * after:
            raise ObstacleError(f"it would not pay: about {after:.1f} cycles a trip, against {before:.1f}")
        if plan.may_hand_back:  # batching may start again, from any trip
            starts = {phi: Phi(phi.type, phi.name) for phi in starts}
            plan = self._plan(starts, asked._replace(width=plan.width), users)
        Rewrite(function, b, cutter, plan, starts).run(entry, header, users or {})
        if b.widest > 256:
            allow_full_width(function.definition, target)
        checks = len(plan.conflicts) + len(plan.stops) + len(plan.hulls) + len(plan.pairs)
        return (
            f"Batched {plan.width} trips to a vector, with {checks} run-time checks: "
            f"about {after:.1f} cycles a trip, against {before:.1f}"
        )

    def _require_simple_loop(self, matrices: list[Instruction]) -> tuple[Block, Hints]:
        """Gives the block that enters it, and the user's hints."""
        attributes, layout = self.function.definition.attributes, self.function.module.layout
        entry, latches = entry_of(self.flow, self.loop), self.loop.latches
        asked = hints(self.function.module, latches[0])
        if asked.vectorize is False:
            raise ObstacleError("it is vectorised already, or a pragma forbids it")
        if "optnone" in attributes or (attributes.keys() & {"optsize", "minsize"} and not asked.vectorize):
            raise ObstacleError("the function is optimised for size, or not at all")
        if self.policy.is_strict or any(each.startswith("sanitize_") for each in attributes):
            raise ObstacleError("the function is strictfp or sanitized")
        if not self.policy.target.has_free_barriers or layout.stack_pointer is not PTR:
            raise ObstacleError("only x86 and AArch64 are supported")
        if max(matrix_type(each).lanes for each in matrices) > _LARGEST_MATRIX:
            raise ObstacleError(f"it has a matrix of more than {_LARGEST_MATRIX} elements")
        if not asked.vectorize:
            self._require_hope_of_gain(matrices)
        if entry is None or len(latches) > 1 or len(self.loop.header.predecessors) > 2:
            raise ObstacleError("it has several ways in, or several back edges")
        is_defined_by_edge = any(phi.value_from(entry) is entry.last for phi in phis(self.loop.header))
        if is_defined_by_edge or entry.terminator.opcode not in ("br", "switch", "invoke"):
            raise ObstacleError("no code can go before it")
        return entry, asked

    def _require_hope_of_gain(self, matrices: list[Instruction]) -> None:
        """Tracing and pricing a loop takes long, so plain losers are turned away first."""
        products = [each for each in matrices if isinstance(each, Multiply)]
        if any(each.shape.size * each.depth >= _FULL_PRODUCT for each in products):
            raise ObstacleError("it would not pay: a product of this size fills vectors by itself")
        stores = any(isinstance(each, Store) for block in self.blocks[self.loop] for each in block)
        if not (stores or products or any(isinstance(each, Elementwise) for each in matrices)):
            raise ObstacleError("it would not pay: it only reads elements of matrices")

    def _plan(
        self, starts: dict[Phi, Value], asked: Hints, users: dict[Value, list[Instruction]] | None
    ) -> Plan:
        """With as many lanes as a register has, or fewer if the loop is short."""
        trace = trace_loop(self.function, self.policy, self.flow, self.blocks, self.loop, starts)
        width = self.policy.target.lanes(main_element(trace))
        if asked.width and asked.width.bit_count() == 1:
            width = min(asked.width, 2 * width)
        results = None if users is None else list(users)
        aliasing = Aliasing(self.function)
        while width >= _FEWEST_LANES:
            plan = Plan(trace, aliasing, width, results)
            if plan.constant_trips != 0:
                return plan
            width //= 2
        raise ObstacleError("it has too few trips")

    def _users_after_latch(self) -> dict[Value, list[Instruction]] | None:
        """The loop's values that are used after it is left at its latch, with those users.

        None if some use can be reached both that way and by another exit.
        """
        inside, [latch] = set(self.blocks[self.loop]), self.loop.latches
        exits = [(block, target) for block in inside for target in block.successors if target not in inside]
        found: dict[Value, list[Instruction]] = {}
        for value, users in used_outside(self.blocks[self.loop]).items():
            for user, place in _uses(value, users):
                if not self.flow.reaches(place):
                    continue
                ways = (
                    [place]
                    if place in inside
                    else [each for each, to in exits if self._leads_alone(to, place, exits)]
                )
                if not ways or not (value.type.bits or value.type is PTR):
                    return None
                if ways[0] is latch:
                    found.setdefault(value, []).append(user)
        return found

    def _leads_alone(self, target: Block, place: Block, exits: list[tuple[Block, Block]]) -> bool:
        """Whether the loop can have been left only for this target, when the place is reached."""
        return len(exits) == 1 or (len(target.predecessors) == 1 and self.flow.dominates(target, place))


def _uses(value: Value, users: list[Instruction]) -> Iterator[tuple[Instruction, Block]]:
    """Each user, with the block at whose end or within which it needs the value."""
    for user in users:
        if isinstance(user, Phi):
            yield from ((user, block) for each, block in user.incoming if each is value)
        else:
            yield user, user.block
