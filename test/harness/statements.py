"""Random statements on whole matrices: stores, locals, loops and branches."""

from .expressions import Expressions


class Statements(Expressions):
    def __init__(self, rng, builder, theme):
        super().__init__(rng, builder, theme)
        self.depth = 0

    def shape(self):
        return self.dimension(), self.dimension()

    def statement(self):
        kinds = {self.assign: 8, self.update_memory: 3, self.define: 1.5, self.store_scalar: 0.5}
        if self.depth < 2:
            kinds |= {self.loop: 4, self.branch: 2, self.local: 1}
        self.depth += 1
        self.pick(kinds)(self.theme.element, self.shape())
        self.depth -= 1

    def maybe_statement(self, probability):
        if self.fuel > 0 and self.chance(probability):
            self.statement()

    def output(self, value, shape):
        shape = self.reshaped(shape)
        self.write(value, self.site(value.element, shape), shape)

    def assign(self, element, shape):
        early = self.chance(0.3) and self.site(element, shape)
        value = self.operation(element, shape)
        if self.chance(self.disturbance):
            self.disturb(element, shape)
        if early:
            self.write(value, early, shape)
        else:
            self.output(value, shape)

    def define(self, element, shape):
        """A value that is used later, perhaps in a loop or under a condition."""
        value = self.remember(self.matrix(element, shape), shape)
        self.statement()
        if self.chance(0.7):
            self.output(value, shape)
        else:
            with self.b.inside(self.b.branch(self.selector()).blocks[1]), self.scope():
                self.output(value, shape)

    def update_memory(self, element, shape):
        site = self.site(element, shape)
        old = self.remember(self.read(site, shape), shape)
        if self.chance(self.disturbance):
            self.disturb(element, shape)
        self.write(self.updated(old, shape), site, shape)
        if self.chance(0.25):
            self.output(old, shape)

    def store_scalar(self, element, shape):
        value = self.operation(element, shape)
        self.b.store(self.b.extract(value, self.index(value.lanes)), self.place(element, 1))

    def local(self, element, shape):
        """A matrix that goes through an alloca or a global, and is used after its lifetime."""
        sigil = self.pick({"%": 4, "@": 1})
        marked = sigil == "%" and self.chance(0.8)
        lanes = shape[0] * shape[1]
        pointer = self.b.local(element, lanes, self.rng.choice([1, 8, 64]), sigil)
        self.b.begin_lifetime(pointer, marked)
        self.b.store(self.matrix(element, shape), pointer)
        with self.scope():
            self.pointers.append(pointer)
            self.maybe_statement(0.6)
        value = self.remember(self.b.load(pointer, lanes), shape)
        self.b.end_lifetime(pointer, marked)
        if self.chance(0.3):
            self.local(element, shape)  # which may take over the stack slot
        self.output(self.updated(value, shape), shape)

    def loop(self, element, shape):
        shapes = [
            shape if self.chance(0.8) else self.shape() for _ in range(self.pick({0: 1, 1: 4, 2: 3, 3: 1}))
        ]
        initial = [self.matrix(element, its_shape) for its_shape in shapes]
        last = self.rng.choice([0, 1, 2, 2, 3, 4])
        loop = self.b.loop(self.b.run_time(last) if self.chance(0.8) else self.b.scalar(last))
        phis = [
            (self.b.phi(loop, value), its_shape) for value, its_shape in zip(initial, shapes, strict=True)
        ]
        outside = len(self.matrices)
        for phi, its_shape in phis:
            self.remember(phi.result, its_shape)
        self.counters.append((loop.result, last))
        _, head, tail = loop.blocks
        if rotated := self.chance(0.5):
            with self.b.inside(head):
                self._iterate(phis)
        if not rotated or self.chance(0.2):
            with self.b.inside(tail), self.scope():
                self._iterate(phis)
        self.counters.pop()
        visible = self.matrices[outside:]
        for phi, its_shape in phis:
            finals = [value for value, _ in visible if value is phi.operands[1]]
            self.output(finals[0] if finals and self.chance(0.7) else phi.result, its_shape)
        if self.chance(0.3) and (older := [*visible, *zip(initial, shapes, strict=True)]):
            self.output(*self.rng.choice(older))

    def _iterate(self, phis):
        if not phis or self.chance(0.2):
            self.statement()
        for phi, shape in phis:
            peers = [other.result for other, its_shape in phis if its_shape == shape and other is not phi]
            old = self.rng.choice(peers) if peers and self.chance(0.5) else phi.result
            phi.operands[1] = old if old is not phi.result and self.chance(0.6) else self._next(old, shape)
        if phis and self.chance(0.25):
            phi, shape = self.rng.choice(phis)
            self.output(phi.result, shape)  # the old value, after its update
        self.maybe_statement(0.25)

    def _next(self, old, shape):
        """An update: plain, in an inner loop, under a condition, or from nothing."""
        kind = self.pick({"plain": 8, "loop": 1.5, "branch": 1.5, "other": 1}) if self.fuel > -2 else "plain"
        if kind == "other":
            return self.matrix(old.element, shape)
        if kind == "branch":
            return self._merge(old, shape)
        if kind == "loop":
            return self._inner_loop(old, shape)
        new = self.updated(old, shape)
        return self.updated(new, shape) if self.fuel > 0 and self.chance(0.3) else new

    def _inner_loop(self, old, shape):
        last = self.rng.randrange(4)
        loop = self.b.loop(self.b.run_time(last))
        phi = self.b.phi(loop, old)
        rotated = self.chance(0.5)
        with self.b.inside(loop.blocks[1 if rotated else 2]), self.scope():
            self.counters.append((loop.result, last))
            phi.operands[1] = self.updated(self.remember(phi.result, shape), shape)
        return self.remember(phi.operands[1] if rotated else phi.result, shape)

    def branch(self, element, shape):
        old = self.matrix(element, shape)
        self.output(self._merge(old, shape), shape)
        if self.chance(0.3):
            self.output(old, shape)

    def _merge(self, old, shape):
        branch = self.b.branch(self.selector(), as_switch=self.chance(0.2))
        incoming = [old, old]
        for arm in range(self.rng.randint(1, 2)):
            with self.b.inside(branch.blocks[1 + arm]), self.scope():
                incoming[arm] = (
                    self.updated(old, shape) if self.chance(0.7) else self.matrix(old.element, shape)
                )
                self.maybe_statement(0.25)
        if self.chance(0.2):
            other = self.rng.choice(self.known(old.element, shape) or [old])
            self.remember(self.b.phi(branch, old, other).result, shape)
        return self.remember(self.b.phi(branch, *incoming).result, shape)
