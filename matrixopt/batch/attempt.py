"""Batching one loop: tracing it, planning, pricing and, if that pays, rewriting it."""

from collections.abc import Iterator

from matrixopt.analysis.aliasing import Aliasing
from matrixopt.analysis.flow import Flow, Loop
from matrixopt.analysis.loops import Hints, used_outside
from matrixopt.batch.emit.records import Cutter
from matrixopt.batch.emit.rewrite import Rewrite
from matrixopt.batch.planning.plan import Plan, main_element
from matrixopt.batch.profit import cycles_per_lane, cycles_per_trip
from matrixopt.batch.tracing.trace import trace_loop
from matrixopt.elements.terms import ObstacleError
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Phi, phis
from matrixopt.ir.types import PTR
from matrixopt.ir.values import Block, Instruction, Value
from matrixopt.lower.emit.emitter import Emitter
from matrixopt.lower.emit.frame import Frame
from matrixopt.policy import Policy, allow_full_width

_LEAST_SPEED_UP = 1.2  # by the estimate, for which the code and the checks are worth it
_FEWEST_LANES = 2


class Batching:
    def __init__(
        self, function: Function, policy: Policy, flow: Flow, blocks: dict[Loop, list[Block]], loop: Loop
    ) -> None:
        self.function, self.policy = function, policy
        self.flow, self.blocks, self.loop = flow, blocks, loop

    def run(self, entry: Block, asked: Hints) -> str:
        """Batch the loop and say how, or raise `ObstacleError` having changed nothing."""
        function, target, header = self.function, self.policy.target, self.loop.header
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
                if place in inside:
                    ways = [place]
                else:
                    ways = [each for each, to in exits if self._leads_alone(to, place, exits)]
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
