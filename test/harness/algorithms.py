"""Random algorithms written with subscripts, in a notation that becomes either IR or C.

The notation is a little of Python: assignments, `if`, `break`, and `for` over `range(start, stop)` or over
`down(start, stop)`, which is the same range backwards. A name in capitals is a matrix, and `order` an array
of indices. A number with a point is an element, and one without is an index.

An algorithm works in place on A, which is n×n, and on B, which is n×m. It need not compute anything useful,
so the known ones are altered at random: that makes dependences which a careless vectoriser would break.
"""

import ast
import re
import textwrap

from .choices import Choices

INDEX_NAMES = {"i", "j", "k", "c", "p", "q"}
_FACTORISATIONS = [
    """
    for j in range({n}):
      d = A[j, j]
      for k in range(j):
        d -= A[j, k] * A[j, k]
      if d <= 0.0: break
      d = sqrt(d)
      A[j, j] = d
      for i in range(j + 1, {n}):
        s = A[i, j]
        for k in range(j):
          s -= A[i, k] * A[j, k]
        A[i, j] = s / d
    """,
    """
    for k in range({n}):
      if A[k, k] <= 0.0: break
      A[k, k] = sqrt(A[k, k])
      for i in range(k + 1, {n}):
        A[i, k] /= A[k, k]
      for j in range(k + 1, {n}):
        for i in range(j, {n}):
          A[i, j] -= A[i, k] * A[j, k]
    """,
    """
    for i in range({n}):
      for j in range(i + 1):
        s = A[i, j]
        for k in range(j):
          s -= A[i, k] * A[j, k] * A[k, k]
        if i == j:
          A[i, i] = s
        else:
          A[i, j] = s / A[j, j]
    """,
    """
    for k in range({n}):
      s = 0.0
      for i in range({n}):
        s += A[i, k] * A[i, k]
      if s == 0.0: break
      r = 1.0 / sqrt(s)
      for i in range({n}):
        A[i, k] *= r
      for j in range(k + 1, {n}):
        d = 0.0
        for i in range({n}):
          d += A[i, k] * A[i, j]
        for i in range({n}):
          A[i, j] -= d * A[i, k]
    """,
    """
    for k in range({n}):
      for i in range(k + 1, {n}):
        r = sqrt(A[k, k] * A[k, k] + A[i, k] * A[i, k])
        if r > 0.0:
          u = A[k, k] / r
          v = A[i, k] / r
          for j in range(k, {n}):
            t = A[k, j]
            A[k, j] = u * t + v * A[i, j]
            A[i, j] = u * A[i, j] - v * t
    """,
]
_PIVOTING = """
    for k in range({n}):
      order[k] = k
    for k in range({n}):
      p = k
      for i in range(k + 1, {n}):
        if abs(A[i, k]) > abs(A[p, k]):
          p = i
      if abs(A[p, k]) < 0.125: break
      if p != k:
        q = order[k]
        order[k] = order[p]
        order[p] = q
        for j in range({n}):
          t = A[k, j]
          A[k, j] = A[p, j]
          A[p, j] = t
"""
_ELIMINATIONS = [
    """
      for i in range(k + 1, {n}):
        A[i, k] /= A[k, k]
      for j in range(k + 1, {n}):
        for i in range(k + 1, {n}):
          A[i, j] -= A[i, k] * A[k, j]
    for i in range({n}):
      q = order[i]
      for c in range({m}):
        B[i, c] += B[q, c]
    """,
    """
      r = 1.0 / A[k, k]
      for j in range({n}):
        A[k, j] *= r
      for i in range({n}):
        if i != k:
          f = A[i, k]
          for j in range({n}):
            A[i, j] -= f * A[k, j]
          for c in range({m}):
            B[i, c] -= f * B[k, c]
    """,
]
_SOLVES = [
    """
    for c in range({m}):
      for i in range({n}):
        s = B[i, c]
        for k in range(i):
          s -= A[i, k] * B[k, c]
        B[i, c] = s / A[i, i]
    """,
    """
    for i in down({n}):
      for c in range({m}):
        for k in range(i + 1, {n}):
          B[i, c] -= A[k, i] * B[k, c]
        B[i, c] /= A[i, i]
    """,
    """
    for c in range({m}):
      for k in range({n}):
        B[k, c] /= A[k, k]
        for i in range(k + 1, {n}):
          B[i, c] -= A[i, k] * B[k, c]
    """,
]
_STRENGTHEN_DIAGONAL = "for i in range({n}):\n  A[i, i] += {n}.0\n"


def assigned(statements):
    """The variables and matrices that these statements write, in a fixed order."""
    nodes = (node for statement in statements for node in ast.walk(statement))
    targets = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))
    return sorted({getattr(target, "value", target).id for target in targets})


def is_index(node):
    if isinstance(node, ast.Constant):
        return isinstance(node.value, int)
    if isinstance(node, ast.Name):
        return node.id in INDEX_NAMES
    if isinstance(node, ast.Subscript):
        return node.value.id == "order"
    return isinstance(node, ast.BinOp) and is_index(node.left)


class Algorithm(Choices):
    """`text` is the algorithm, and `shapes` those of A and B, which may be stored transposed."""

    def __init__(self, rng, n, m):
        super().__init__(rng)
        self.shapes = {"A": (n, n), "B": (n, m)}
        self.ranges = {}  # the least and the greatest value of each counter in scope
        kinds = {self.factorisation: 3, self.elimination: 2, self.solve: 3, self.nest: 5}
        parts = [self.pick(kinds)() for _ in range(self.pick({1: 3, 2: 1}))]
        self.text = "".join(parts).format(n=n, m=m)
        for name in self.shapes:
            if self.chance(0.3):
                self.text = re.sub(rf"{name}\[([^],]+), ([^]]+)\]", rf"{name}[\2, \1]", self.text)
                self.shapes[name] = self.shapes[name][::-1]

    def altered(self, template):
        text = textwrap.dedent(template).strip() + "\n"
        if self.chance(0.5):
            text = re.sub(r".*: break\n", "", text)
        changes = [("range", "down"), (r"\((\w) \+ 1,", r"(\1,"), (r"A\[(\w), (\w)\]", r"A[\2, \1]")]
        for old, new in self.rng.sample(changes, self.pick({0: 3, 1: 2, 2: 1})):
            if matches := list(re.finditer(old, text)):
                match = self.rng.choice(matches)
                text = text[: match.start()] + match.expand(new) + text[match.end() :]
        return text

    def factorisation(self):
        return _STRENGTHEN_DIAGONAL * self.chance(0.9) + self.altered(self.rng.choice(_FACTORISATIONS))

    def elimination(self):
        return self.altered(_PIVOTING + self.rng.choice(_ELIMINATIONS))

    def solve(self):
        return _STRENGTHEN_DIAGONAL * self.chance(0.3) + self.altered(self.rng.choice(_SOLVES))

    # Nests that follow no known algorithm

    def nest(self, counters=None):
        counter, *inner = counters or self.rng.sample("ijk", self.pick({1: 1, 2: 5, 3: 2}))
        header = self.header(counter)
        body = self.nest(inner) if inner else self.statement()
        if len(inner) == 1 and self.chance(0.4):  # a sum over the innermost loop
            sum_loop = f"{self.header(inner[0])}  s += {self.expression(1)}\n"
            del self.ranges[inner[0]]
            body = f"s = {self.element()}\n{sum_loop}{self.element()} = s\n"
        if self.chance(0.3):
            body = "".join(self.rng.sample([body, self.statement()], 2))
        if self.chance(0.1):
            body += f"if {self.element()} > 0.875: break\n"
        del self.ranges[counter]
        return header + textwrap.indent(body, "  ")

    def header(self, counter):
        size = self.rng.choice([*self.shapes["A"], *self.shapes["B"]])
        start, stop = self.pick({(0, size): 4, (1, size): 1, (0, size - 1): 1})
        bounds = f"{start}, {stop}"
        if self.ranges and self.chance(0.4):
            outer, (_, last) = self.rng.choice(list(self.ranges.items()))
            triangles = [(outer, stop, 0, stop), (f"{outer} + 1", stop, 1, stop), (0, outer, 0, last)]
            *limits, start, stop = self.rng.choice(triangles)
            bounds = ", ".join(map(str, limits))
        self.ranges[counter] = start, stop - 1
        return f"for {counter} in {self.pick({'range': 4, 'down': 1})}({bounds}):\n"

    def subscript(self, size):
        forms = {str(self.rng.randrange(size)): 0.5}
        for counter, (first, last) in self.ranges.items():
            forms |= {counter: 6, f"{size - 1} - {counter}": 0.3} if last < size else {}
            forms |= {f"{counter} - 1": 2} if first > 0 and last <= size else {}
            forms |= {f"{counter} + 1": 2} if last + 1 < size else {}
        return self.pick(forms)

    def element(self):
        name = self.rng.choice("AB")
        return f"{name}[{', '.join(map(self.subscript, self.shapes[name]))}]"

    def expression(self, fuel):
        if fuel <= 0:
            return self.element() if self.chance(0.9) else self.rng.choice(["0.0", "1.0", "0.5"])
        left, right = self.expression(fuel - 1), self.expression(self.rng.randrange(fuel))
        forms = {f"({left} {operator} {right})": 3 for operator in "+-*"}
        forms |= {f"({left} / (abs({right}) + 0.5))": 2, f"sqrt({left} + 1.0)": 1, f"(-{left})": 0.5}
        return self.pick(forms | {f"({left} if {left} < {right} else {right})": 1.5})

    def statement(self):
        target, value = self.element(), self.expression(self.rng.randint(0, 2))
        text = f"{target} {self.pick({'=': 3, '+=': 1, '-=': 2, '*=': 1})} {value}\n"
        return f"if {self.element()} > 0.0:\n  {text}" if self.chance(0.15) else text
