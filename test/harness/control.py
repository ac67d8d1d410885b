"""Loops and conditions in the forms that clang gives at -O2, with the tests as ordinary instructions."""

from dataclasses import dataclass, field

from .program import Step, Value

FROM_LATCH, FROM_GUARD = 0, 1  # the first two edges into a loop's exit; those of its breaks follow


class BreakError(Exception):
    """Carries the number of the edge by which the reference leaves a loop."""


@dataclass(eq=False)
class Repeat:
    """A loop that may be skipped by a guard, and ends by a test in its latch or by a `Break`."""

    number: int
    guard: Value | None = None  # true to enter
    test: Value | None = None
    leaves_if: bool = False  # the result of the test that ends the loop
    has_pragma: bool = False  # `clang loop vectorize(enable)`
    # The header's phis, the preheader, the body, and the exit's phis.
    blocks: tuple[list, list, list, list] = field(default_factory=lambda: ([], [], [], []))

    result = None

    @property
    def operands(self):
        return tuple(filter(None, (self.guard, self.test)))

    def run(self, machine):
        is_entered = self.guard is None or machine[self.guard][0]
        machine.take_edge(self.blocks[3], self._iterate(machine) if is_entered else FROM_GUARD)

    def _iterate(self, machine):
        phis, preheader, body, _ = self.blocks
        machine.run(preheader)
        machine.take_edge(phis, 0)
        while True:
            try:
                machine.run(body)
            except BreakError as taken:
                return taken.args[0]
            if self.test and bool(machine[self.test][0]) == self.leaves_if:
                return FROM_LATCH
            machine.take_edge(phis, 1)

    def write(self, out):
        phis, preheader, body, results = self.blocks
        n = self.number
        header, done = f"label %loop{n}", f"label %exit{n}"
        edges = out.exits[n] = [(FROM_GUARD, out.label)] if self.guard else []
        if self.guard and preheader:
            out.line(f"br {self.guard}, label %before{n}, {done}")
            out.begin(f"before{n}")
        out.block(preheader)
        out.line(f"br {self.guard}, {header}, {done}" if self.guard and not preheader else f"br {header}")
        entry = out.label
        out.begin(f"loop{n}")
        top = len(out.lines)
        out.block(body)
        if self.test:
            edges.append((FROM_LATCH, out.label))
            out.line(
                f"br {self.test}, {done}, {header}" if self.leaves_if else f"br {self.test}, {header}, {done}"
            )
        else:
            out.line(f"br {header}")
        if self.has_pragma:
            out.lines[-1] += f", !llvm.loop !{n}"
            out.metadata.append(f'!{n} = distinct !{{!{n}, !{{!"llvm.loop.vectorize.enable", i1 true}}}}\n')
        out.lines[top:top] = [phi.text([(0, entry), (1, out.label)]) for phi in phis]
        out.begin(f"exit{n}")
        out.lines += [phi.text(edges) for phi in results]


@dataclass(eq=False)
class Break(Step):
    """Leaves the innermost `Repeat`, whose number is `loop`, if the operand is true."""

    loop: int = 0
    edge: int = 0

    def run(self, machine):
        if machine[self.operands[0]][0]:
            raise BreakError(self.edge)

    def write(self, out):
        out.exits[self.loop].append((self.edge, out.label))
        out.line(f"br {self.operands[0]}, label %exit{self.loop}, label %{self.text}")
        out.begin(self.text)


@dataclass(eq=False)
class If:
    """With an empty second arm, and the rest of a loop's body in the first, this is a `continue`."""

    number: int
    operands: tuple[Value]
    blocks: tuple[list, list, list] = field(default_factory=lambda: ([], [], []))  # phis and two arms

    result = None

    def takes_first(self, data):
        return bool(data[0])

    def write_test(self, out, first, second):
        """Ends the block, and gives the number of its edges to the second label."""
        out.line(f"br {self.operands[0]}, {first}, {second}")
        return 1

    def run(self, machine):
        phis, *arms = self.blocks
        arm = 0 if self.takes_first(machine[self.operands[0]]) else 1
        machine.run(arms[arm])
        machine.take_edge(phis, arm)

    def write(self, out):
        phis, first, second = self.blocks
        n = self.number
        count = self.write_test(out, f"label %then{n}", f"label %{'else' if second else 'join'}{n}")
        edges = [] if second else [(1, out.label)] * count
        for edge, (label, arm) in enumerate([("then", first), ("else", second)][: 2 if second else 1]):
            out.begin(f"{label}{n}")
            out.block(arm)
            out.line(f"br label %join{n}")
            edges.append((edge, out.label))
        out.begin(f"join{n}")
        out.lines += [phi.text(edges) for phi in phis]


@dataclass(eq=False)
class Branch(If):
    """Runs the first arm unless the i64 operand is 0 or 2. An empty second arm is a critical edge."""

    as_switch: bool = False  # which reaches the second arm by two edges

    def takes_first(self, data):
        return data[0] not in (0, 2)

    def write_test(self, out, first, second):
        n, selector = self.number, self.operands[0]
        if self.as_switch:
            out.line(f"switch {selector}, {first} [ i64 0, {second} i64 2, {second} ]")
            return 2
        out.line(f"%bits{n} = and {selector}, -3")
        out.line(f"%taken{n} = icmp ne i64 %bits{n}, 0")
        out.line(f"br i1 %taken{n}, {first}, {second}")
        return 1
