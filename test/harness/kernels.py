"""Random loops over matrices in C and C++, as people write them. `twins.py` builds and runs them."""

import itertools
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .arrays import DISTANCES, size_of
from .choices import Choices

EXIT_FLAG = 7  # a flag is 0, 1 or, seldom, this
_DTYPES = {"float": "f4", "double": "f8", "int": "i4", "short": "i2", "char": "i1"}
_C_STYLES = {"index": 5, "down": 1, "pointer": 2, "members": 1.5}
_CPP_STYLES = {"index": 1, "vector": 4, "range": 3, "members": 1}
_PRAGMAS = ["#pragma omp simd", "#pragma clang loop vectorize(enable)"]
# The share of kernels that may have each of these.
_FEATURES = {
    "conditions": 0.35,
    "sums": 0.25,
    "inner loops": 0.2,
    "indices": 0.15,
    "conversions": 0.15,
    "sin": 0.15,
    "exits": 0.12,
    "dependences": 0.1,
}
_NOT_UNDER_PRAGMAS = {"sums", "indices", "exits", "dependences"}  # a pragma allows another order
_VECTOR = """#include <vector>

// Gives a vector the memory that it is told to, and leaves the contents alone.
template <class T> struct At {
  using value_type = T;
  void *memory;
  T *allocate(size_t) { return (T *)memory; }
  void deallocate(T *, size_t) {}
  void construct(T *) {}
};
template <class T> using Vector = std::vector<T, At<T>>;
"""
_WRAPPED = """// A matrix class of the kind that users write.
template <class T, class Raw> struct Wrapped {
  Raw raw;
  struct Element {
    Raw &raw;
    long i, j;
    operator T() const { return raw[i][j]; }
    void operator=(T value) { raw[i][j] = value; }
    void operator=(const Element &other) { *this = T(other); }
    void operator+=(T value) { raw[i][j] += value; }
    void operator-=(T value) { raw[i][j] -= value; }
    void operator*=(T value) { raw[i][j] *= value; }
    void operator/=(T value) { raw[i][j] /= value; }
  };
  Element operator()(long i, long j) { return {raw, i, j}; }
  T operator()(long i, long j) const { return raw[i][j]; }
  template <class Other> static Wrapped<T, Other> wrap(Other other) { return {other}; }
  auto transpose() const { return wrap(__builtin_matrix_transpose(raw)); }
  template <class Other> auto operator*(const Wrapped<T, Other> &b) const { return wrap(raw * b.raw); }
  Wrapped operator*(T scale) const { return {raw * scale}; }
  Wrapped operator+(const Wrapped &other) const { return {raw + other.raw}; }
  Wrapped operator-(const Wrapped &other) const { return {raw - other.raw}; }
};
"""


class Field(NamedTuple):
    name: str
    element: str
    shape: tuple[int, int] | None = None  # None for a scalar
    role: str = "number"  # or "flag" or "index"

    @property
    def type(self):
        return type_name(self.element, self.shape)


def type_name(element, shape):
    return f"{element}{shape[0]}x{shape[1]}" if shape else element


@dataclass(eq=False)
class Parameter:
    """A pointer to one record, or to one for each trip and `extra` more."""

    name: str
    fields: list[Field] = field(default_factory=list)
    struct: str | None = None  # without one, a record is its only field
    is_single: bool = False
    is_packed: bool = False
    is_written: bool = False
    extra: int = 0
    index: str = "i"

    @property
    def record_type(self):
        return self.struct or self.fields[0].type

    @property
    def type(self):
        return f"{'' if self.is_written else 'const '}{self.record_type}"

    @property
    def dtype(self):
        fields = [(each.name, _DTYPES[each.element], (size_of(each.shape),)) for each in self.fields]
        return np.dtype(fields, align=not self.is_packed)

    def definition(self):
        members = " ".join(f"{each.type} {each.name};" for each in self.fields)
        packed = "__attribute__((packed)) " * self.is_packed
        size = f'static_assert(sizeof({self.struct}) == {self.dtype.itemsize}, "layout");'
        return f"typedef struct {packed}{{ {members} }} {self.struct};\n{size}"


class Kernel(Choices):
    """`void NAME(POINTER..., n, m)`, with `n` trips round its loop, and `m` round any inner one."""

    takes_specials = False

    def __init__(self, rng, name, is_cpp):
        super().__init__(rng)
        self.name, self.is_cpp = name, is_cpp
        self.element = self.pick({"float": 5, "double": 3, "int": 2})
        self.sizes = self.pick({(3,): 8, (2, 3): 3, (4,): 3, (3, 4): 2, (1, 2): 1, (2, 5): 1, (3, 6): 1})
        self.style = self.pick(_CPP_STYLES if is_cpp else _C_STYLES)
        self.features = {name for name, share in _FEATURES.items() if self.chance(share)}
        self.pragma = rng.choice(_PRAGMAS) if self.style != "pointer" and self.chance(0.15) else None
        if self.pragma:
            self.features -= _NOT_UNDER_PRAGMAS
        self.is_restrict = self.chance(0.1)
        self.parameters, self.matrices = [], []
        self.before, self.body, self.after = [], [], []
        self.numbers, self.depth = itertools.count(), 0
        self.new_array(None)
        self.statements(self.pick({1: 4, 2: 3, 3: 1}))
        if self.has("sums"):
            self.accumulate()
        self.text = self._text()

    def has(self, feature, weight=1):
        return weight if feature in self.features else 0

    @property
    def may_overlap(self):
        return not self.pragma and not self.is_restrict and self.style not in ("vector", "range")

    @property
    def arrays(self):
        return [each for each in self.parameters if not each.is_single]

    @property
    def is_float(self):
        return self.element != "int"

    def shape(self):
        return self.dimension(), self.dimension()

    def dimension(self):
        return 1 if self.chance(0.12) else self.rng.choice(self.sizes)

    def fresh(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    # Places

    def new_array(self, only_field):
        """With no field, an array of structs, which gets its fields as they are wanted."""
        array = Parameter(self.fresh("a"), [only_field] if only_field else [])
        if not only_field:
            array.struct, array.is_packed = f"{self.name}_{array.name}", self.chance(0.1)
        self.parameters.append(array)
        return array

    def record(self, array, distance=0):
        index = f"{array.index} + {distance}" if distance else array.index
        if self.style == "range" and array is self.parameters[0]:
            return "item"
        if self.style == "pointer":
            return f"{array.name}[{distance}]" if distance else f"(*{array.name})"
        return f"{'s->' * (self.style == 'members')}{array.name}[{index}]"

    def member(self, array, its_field, distance=0):
        return self.record(array, distance) + (f".{its_field.name}" if array.struct else "")

    def find(self, shape, element=None, role="number", reuse=0.4):
        """An array, and a field of its records."""
        wanted = Field(self.fresh("f"), element or self.element, shape, role)
        known = [(array, each) for array in self.arrays for each in array.fields if each[1:] == wanted[1:]]
        if known and self.chance(reuse):
            return self.rng.choice(known)
        structs = [each for each in self.arrays if each.struct]
        if self.chance(0.9 if self.style == "range" else 0.35):
            array = self.rng.choice(structs)
        else:
            array = self.new_array(wanted if self.chance(0.8) else None)
            if self.has("indices") and self.style != "pointer" and self.chance(0.5):
                indices = self.new_array(Field("f", "int", role="index"))
                array.index = self.record(indices)
        if array.struct:
            array.fields.append(wanted)
            if self.chance(0.3):
                array.fields.append(Field(self.fresh("other"), self.rng.choice(list(_DTYPES))))
        return array, wanted

    def source(self, shape, **wishes):
        return self.member(*self.find(shape, **wishes))

    def destination(self, shape, **wishes):
        array, its_field = self.find(shape, **wishes)
        array.is_written = True
        return self.member(array, its_field)

    def single(self, shape, element=None, is_written=False):
        fields = [Field("f", element or self.element, shape)]
        self.parameters.append(Parameter(self.fresh("p"), fields, is_single=True, is_written=is_written))
        return f"(*{self.parameters[-1].name})"

    def invariant(self, shape):
        """Read on every trip, or once."""
        place = self.single(shape)
        if self.chance(0.5):
            return place
        self.before.append(f"const {type_name(self.element, shape)} {(name := self.fresh('c'))} = {place};")
        return name

    # Statements

    def line(self, text):
        self.body.append("  " * self.depth + text)

    @contextmanager
    def block(self, opening):
        self.line(f"{opening} {{")
        visible = self.matrices[:]
        self.depth += 1
        yield
        self.depth -= 1
        self.matrices = visible
        self.line("}")

    def define(self, text, shape):
        self.line(f"{type_name(self.element, shape)} {(name := self.fresh('t'))} = {text};")
        if shape:
            self.matrices.append((name, shape))
        return name

    def statements(self, count):
        for _ in range(count):
            if self.has("conditions") and self.chance(0.25):
                self.line(f"if ({self.condition()}) continue;")
            self.maybe_leave()
            kinds = {
                self.assign: 5,
                self.update: 3,
                self.assign_scalar: 1,
                self.assign_columns: 0.5,
                self.branch: self.has("conditions", 5) if self.depth < 2 else 0,
                self.accumulate: self.has("sums", 3),
                self.depend: self.has("dependences", 12),
            }
            self.pick(kinds)()
        self.maybe_leave()

    def maybe_leave(self):
        if self.has("exits") and self.chance(0.5):
            flag = f"{self.source(None, element='int', role='flag')} == {EXIT_FLAG}"
            test = flag if self.chance(0.7) else f"{self.scalar(1)} > {self.rng.choice([2, 50])}"
            self.line(f"if ({test}) {self.rng.choice(['break'] if self.pragma else ['break', 'return'])};")

    def assign(self):
        shape = self.shape()
        value = self.work(shape)
        if self.has("conversions") and self.element != "double" and self.chance(0.5):
            self.line(f"{self.destination(shape, element='double')} = ({type_name('double', shape)}){value};")
        else:
            self.line(f"{self.destination(shape, reuse=0.15)} = {value};")

    def update(self):
        shape = self.shape()
        place, (rows, columns) = self.destination(shape), shape
        if self.chance(0.4):
            self.line(f"{place} {self.rng.choice(['+=', '-='])} {self.work(shape)};")
        else:
            left, right = self.matrix((rows, rows), 1), self.matrix((columns, columns), 1)
            self.line(f"{place} = {left} * {place} * {right} + {self.matrix(shape, 1)};")

    def assign_scalar(self):
        self.work(self.shape())
        value = self.define(self.scalar(2), None)
        if self.is_float and self.has("conversions"):
            place = self.destination(None, element="int", reuse=0)
            self.line(f"{place} = {value} > -1000 && {value} < 1000 ? (int)({value} * 16) : 0;")
        else:
            self.line(f"{self.destination(None)} = {value};")

    def columns(self, shape, is_written):
        """The arguments of a strided access to a record of an array: its address, and its stride."""
        stride = shape[0] + self.rng.randrange(2)
        array = self.new_array(Field("f", self.element, (stride * (shape[1] - 1) + shape[0], 1)))
        array.is_written = is_written
        return f"({self.element} *)&{self.record(array)}", stride

    def assign_columns(self):
        shape = self.shape()
        value, (address, stride) = self.work(shape), self.columns(shape, is_written=True)
        self.line(f"__builtin_matrix_column_major_store({value}, {address}, {stride});")

    def depend(self):
        shape = self.shape()
        array = self.new_array(its_field := Field("f", self.element, shape))
        array.is_written, array.extra = True, self.rng.choice(DISTANCES)
        to, origin = self.rng.sample([self.member(array, its_field, each) for each in (0, array.extra)], 2)
        self.line(f"{to} = {self.matrix((shape[0], shape[0]), 1)} * {origin} + {self.matrix(shape, 1)};")

    def accumulate(self):
        """In a variable or in memory."""
        size = self.dimension()
        shape = self.pick({(size, size): 3, (size, 1): 1, None: 1})
        total = self.single(shape, is_written=True)
        if self.chance(0.6):
            self.before.append(f"{type_name(self.element, shape)} {(name := self.fresh('sum'))} = {total};")
            self.after.append(f"{total} = {name};")
            total = name
        jacobian = self.define(self.matrix((rows := self.dimension(), size), 2), (rows, size))
        if shape is None:
            self.line(f"{total} = {self.arithmetic(total, '+', self.scalar(2))};")
        else:
            right = jacobian if shape[1] == size else self.matrix((rows, 1), 1)
            self.line(f"{total} += __builtin_matrix_transpose({jacobian}) * {right};")

    def condition(self):
        kind = self.pick({"flag": 4, "data": 4, "counter": 1, "invariant": 0.5})
        if kind == "flag":
            return self.rng.choice(["", "!"]) + self.source(
                None, element=self.pick({"int": 1, "char": 1}), role="flag"
            )
        if kind == "data":
            return f"{self.scalar(1)} {self.rng.choice(['<', '>', '>='])} {self.scalar(0)}"
        return self.rng.choice(["i % 3 == 0", "i > 9"]) if kind == "counter" else "m > 1"

    def branch(self):
        with self.block(f"if ({self.condition()})"):
            self.statements(1)
        if self.chance(0.4):
            with self.block("else"):
                self.statements(1)

    # Expressions

    def work(self, shape):
        """A variable that holds enough arithmetic to be worth batching."""
        name = self.define(self.product(shape, self.pick({2: 4, 3: 1}) - (max(self.sizes) > 4)), shape)
        rows, columns = shape
        if self.chance(self.has("inner loops", 0.8)):
            with self.block(f"for (int k = 0; k < {self.rng.choice(['m', 'm', 2, 5])}; k++)"):
                self.line(f"{name} = {self.matrix((rows, rows), 0)} * {name} + {self.matrix(shape, 0)};")
        if self.chance(0.15):
            diagonal, term = f"{name}[k][k]", self.define(self.scalar(1), None)
            self.line(
                f"for (int k = 0; k < {min(shape)}; k++) {diagonal} = {self.arithmetic(diagonal, '+', term)};"
            )
        if self.chance(0.15):
            self.line(
                f"{name}[{self.rng.randrange(rows)}][{self.rng.randrange(columns)}] = {self.scalar(2)};"
            )
        if self.chance(self.has("conditions", 0.3)):
            with self.block(f"if ({self.condition()})"):
                self.line(f"{name} = {name} * {self.matrix((columns, columns), 0)};")
        if self.chance(0.4):
            self.line(f"{name} = {self.scaled(name)};")
        return name

    def product(self, shape, fuel):
        inner = self.dimension()
        fuels = self.rng.sample([fuel - 1, self.rng.randrange(fuel)], 2)
        return f"({self.matrix((shape[0], inner), fuels[0])} * {self.matrix((inner, shape[1]), fuels[1])})"

    def scaled(self, matrix):
        return f"({matrix} {self.pick({'*': 4, '+': 1, '/': 2 * self.is_float})} {self.scalar(2)})"

    def matrix(self, shape, fuel):
        kind = self.pick({"product": 6, "transpose": 3, "sum": 3, "scaled": 1.5}) if fuel > 0 else None
        if kind == "product":
            return self.product(shape, fuel)
        if kind == "transpose":
            return f"__builtin_matrix_transpose({self.matrix(shape[::-1], fuel - 1)})"
        if kind == "sum":
            return f"({self.matrix(shape, fuel - 1)} {self.rng.choice('+-')} {self.matrix(shape, fuel - 1)})"
        return self.scaled(self.matrix(shape, fuel - 1)) if kind else self.leaf(shape)

    def leaf(self, shape):
        known = [name for name, its_shape in self.matrices if its_shape == shape]
        if known and self.chance(0.6):
            return self.rng.choice(known)
        kind = self.pick(
            {"record": 7, "invariant": 2, "columns": 0.4, "converted": self.has("conversions", 3)}
        )
        if kind == "invariant":
            return self.invariant(shape)
        if kind == "columns":
            address, stride = self.columns(shape, is_written=False)
            return f"__builtin_matrix_column_major_load({address}, {shape[0]}, {shape[1]}, {stride})"
        if kind == "converted":
            other = self.rng.choice(["short", "float", "double"] if self.is_float else ["short"])
            return f"(({type_name(self.element, shape)}){self.source(shape, element=other)})"
        place = self.source(shape)
        return self.define(place, shape) if self.chance(0.6) else place

    def arithmetic(self, left, operator, right):
        if self.is_float:
            return f"({left} {operator} {right})"
        return f"(int)((unsigned){left} {operator} (unsigned){right})"  # which may wrap

    def scalar(self, fuel):
        if fuel <= 0:
            kind = self.pick({"element": 6 * bool(self.matrices), "field": 2, "invariant": 1, "counter": 0.3})
            if kind == "element":
                name, (rows, columns) = self.rng.choice(self.matrices[-2:])
                return f"{name}[{self.rng.randrange(rows)}][{self.rng.randrange(columns)}]"
            if kind == "counter":
                return f"({self.element})i"
            return self.source(None, reuse=0.7) if kind == "field" else self.invariant(None)
        left, right, suffix = self.scalar(fuel - 1), self.scalar(fuel - 1), "f" * (self.element == "float")
        forms = {self.arithmetic(left, operator, right): 2 for operator in "+-*"}
        forms[f"({left} < {right} ? {left} : {right})"] = 1
        if self.is_float:
            bias = self.rng.choice([0.7, 0.9, 2.0])  # so that a root is seldom of a negative
            forms |= {
                f"({left} / {right})": 2,
                f"sqrt{suffix}({left} * {left} + {right} * {right})": 3,
                f"sqrt{suffix}({left} * {right} + {bias}{suffix})": 2,
                f"(sin{suffix}({left}) * {right})": self.has("sin", 10),
            }
        else:
            forms[f"(({right} & 3) ? {left} / ({right} & 3) : {left})"] = 2
        return self.pick(forms)

    # The function

    def _loop(self):
        """The loop's first line, and any that must open its body."""
        first, count = self.parameters[0].name, "s->n" if self.style == "members" else "n"
        needs_counter = any(re.search(r"\bi\b", each) for each in self.body)
        if self.style == "range":
            return f"for (auto &item : {first})", [
                f"const size_t i = &item - {first}.data();"
            ] * needs_counter
        if self.style == "vector":
            return f"for (size_t i = 0; i < {first}.size(); ++i)", []
        if self.style == "down":
            forms = ["for (long i = (long)n - 1; i >= 0; i--)", "for (int i = n - 1; i >= 0; i--)"]
            return self.rng.choice(forms + ["for (size_t i = n; i-- > 0;)"] * (not self.pragma)), []
        if self.style == "pointer":
            steps = ", ".join([f"{each.name}++" for each in self.arrays] + ["i++"] * needs_counter)
            self.before += ["int i = 0;"] * needs_counter
            to_the_end = (
                f"for (const {self.parameters[0].record_type} *end = {first} + n; {first} != end; {steps})"
            )
            return self.rng.choice([to_the_end, f"for (; n > 0; n--, {steps})"]), []
        return f"for ({self.count_type} i = 0; i < {count}; i++)", []

    def _declarations(self, parameters):
        return [f"{each.type} *{'__restrict ' * self.is_restrict}{each.name}" for each in parameters]

    def _text(self):
        if not self.parameters[0].fields:
            self.parameters[0].fields.append(Field("unused", "int"))
        self.count_type = self.rng.choice(["int", "int", "size_t", "size_t", "long", "unsigned"])
        count, singles = f"{self.count_type} n", [each for each in self.parameters if each.is_single]
        loop, opening = self._loop()
        lines = [*self.before, *filter(None, [self.pragma]), f"{loop} {{"]
        lines += [*(f"  {each}" for each in opening + self.body), "}", *self.after]
        body = "".join(f"  {each}\n" for each in lines)
        parts = [each.definition() for each in self.parameters if each.struct]
        entry = f"void {self.name}({', '.join([*self._declarations(self.parameters), count, 'int m'])})"
        entry = 'extern "C" ' * self.is_cpp + entry
        if self.style == "members":
            members = " ".join(f"{each};" for each in [*self._declarations(self.arrays), count])
            parts.append(f"typedef struct {{ {members} }} {self.name}_all;")
            taken, passed = [f"const {self.name}_all *s"], ["&s"]
            setup = [f"{self.name}_all s = {{{', '.join(each.name for each in self.arrays)}, n}};"]
        elif self.style in ("vector", "range"):
            taken = [f"{'const ' * (not a.is_written)}Vector<{a.record_type}> &{a.name}" for a in self.arrays]
            passed = [f"v{a.name}" for a in self.arrays]
            setup = [
                f"Vector<{a.record_type}> v{a.name}(n + {a.extra}, {{(void *){a.name}}});"
                for a in self.arrays
            ]
        else:
            return "\n".join([*parts, f"{entry} {{\n{body}}}\n"])
        taken = ", ".join([*taken, *self._declarations(singles), "int m"])
        setup.append(f"{self.name}_loop({', '.join([*passed, *(each.name for each in singles), 'm'])});")
        parts.append(f"__attribute__((noinline)) void {self.name}_loop({taken}) {{\n{body}}}")
        return "\n".join([*parts, f"{entry} {{", *(f"  {each}" for each in setup), "}\n"])


def source(kernels, is_twin=False):
    """One file. The twin's is C++, to be compiled after `scalar_matrix.hpp`."""
    text = "\n".join(each.text for each in kernels)
    lines = [f"#include <{name}.h>" for name in ("assert", "math", "stddef", "string")]
    lines += [_VECTOR] * ("Vector<" in text) + [_WRAPPED] * ("Wrapped<" in text)
    for element, rows, columns in sorted(set(re.findall(rf"\b({'|'.join(_DTYPES)})(\d+)x(\d+)\b", text))):
        name = type_name(element, (rows, columns))
        if is_twin:
            lines.append(f"typedef Matrix<{element}, {rows}, {columns}> {name};")
        else:
            lines.append(f"typedef {element} {name} __attribute__((matrix_type({rows}, {columns})));")
    return "\n".join([*lines, "", f'extern "C" {{\n{text}}}\n' if is_twin else text])
