"""Which kernels are measured: operations, element types, and dimensions drawn from a seed."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Shape = tuple[int, int]
Dimensions = tuple[int, int, int]
Form = Literal["plain", "strided", "array", "shared"]


@dataclass(frozen=True)
class Transposed:
    operand: "Expression"


@dataclass(frozen=True)
class Product:
    left: "Expression"
    right: "Expression"


Expression = str | Transposed | Product
"""A tree over the operands "a" and "b"."""


@dataclass(frozen=True)
class Operation:
    """`shapes` spells those of a, b and the result c in the letters of R×K×C, or 1."""

    label: str
    expression: Expression
    shapes: tuple[str, str, str]
    accumulates: bool = False


OPERATIONS = {
    "ab": Operation("A·B", Product("a", "b"), ("rk", "kc", "rc")),
    "acc": Operation("C += A·B", Product("a", "b"), ("rk", "kc", "rc"), accumulates=True),
    "atb": Operation("Aᵀ·B", Product(Transposed("a"), "b"), ("kr", "kc", "rc")),
    "abt": Operation("A·Bᵀ", Product("a", Transposed("b")), ("rk", "ck", "rc")),
    "av": Operation("A·v", Product("a", "b"), ("rk", "k1", "r1")),
    "at": Operation("Aᵀ", Transposed("a"), ("rk", "11", "kr")),
    "abat": Operation("A·B·Aᵀ", Product(Product("a", "b"), Transposed("a")), ("rk", "kk", "rr")),
    "dot": Operation("uᵀ·v", Product(Transposed("a"), "b"), ("k1", "k1", "11")),
    "va": Operation("v·A", Product("a", "b"), ("1k", "kc", "1c")),
    "outer": Operation("u·vᵀ", Product("a", Transposed("b")), ("r1", "c1", "rc")),
}
ELEMENTS = {
    "float": "float",
    "double": "double",
    "half": "_Float16",
    "i8": "signed char",
    "i16": "short",
    "i32": "int",
    "i64": "long long",
}
FLOATS = ("float", "double")
MAIN_OPERATIONS = ("ab", "acc", "atb", "abt", "av", "at", "abat")
PRODUCTS = tuple(op for op in MAIN_OPERATIONS if op != "at")
MAIN_KERNELS = [(op, element) for op in MAIN_OPERATIONS for element in FLOATS] + [
    ("ab", "i32"),
    ("acc", "i32"),
]

RANGES = {"2-4": (2, 4), "5-16": (5, 16), "17-40": (17, 40), "64-256": (64, 256), "257-2048": (257, 2048)}
LARGE_CLASSES = ("64-256", "257-2048")
CLASSES = (*RANGES, "odd")
# Shapes for each operation and type. The numbers are set by how long clang takes to build them.
DRAWS = {
    "native": {"2-4": 3, "5-16": 3, "17-40": 2, "64-256": 1, "257-2048": 1, "odd": 1},
    "exact": {"5-16": 1, "17-40": 1},
    "v3": {"5-16": 1, "17-40": 1},
}
ARRAY_LENGTH = 64


@dataclass(frozen=True)
class Case:
    """A "strided" case takes its leading dimension at run time. An "array" loops over arrays of each
    operand, and a "shared" one does so with a single A."""

    size_class: str
    op: str
    element: str
    dimensions: Dimensions
    mode: str = "native"
    form: Form = "plain"

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.op]

    @property
    def name(self) -> str:
        """Also the kernel's symbol. It shows only the dimensions that the operation has."""
        letters = "".join(self.operation.shapes)
        sizes = "x".join(
            str(size) for letter, size in zip("rkc", self.dimensions, strict=True) if letter in letters
        )
        words = (self.op, self.element, sizes, self.form, self.mode)
        return "_".join(word for word in words if word not in ("plain", "native"))

    @property
    def length(self) -> int:
        return ARRAY_LENGTH if self.form in ("array", "shared") else 1

    def shape(self, expression: Expression) -> Shape:
        match expression:
            case Product(left, right):
                return self.shape(left)[0], self.shape(right)[1]
            case Transposed(operand):
                return self.shape(operand)[::-1]
        sizes = dict(zip("rkc1", (*self.dimensions, 1), strict=True))
        letters = self.operation.shapes["abc".index(expression)]
        return sizes[letters[0]], sizes[letters[1]]

    @property
    def multiply_adds(self) -> int:
        def count(expression: Expression) -> int:
            if not isinstance(expression, Product):
                return 0
            rows, inner = self.shape(expression.left)
            return rows * inner * self.shape(expression)[1] + count(expression.left) + count(expression.right)

        return count(self.operation.expression) * self.length


Bounds = tuple[Shape, Shape, Shape]
Family = tuple[str, str, Bounds, Form]


def _cube(low: int, high: int) -> Bounds:
    return (low, high), (low, high), (low, high)


def _odd_families() -> Iterator[Family]:
    short, long = (2, 4), (48, 128)
    for element in FLOATS:
        for op in ("dot", "va", "outer"):
            yield from ((op, element, _cube(*RANGES[size]), "plain") for size in ("2-4", "5-16", "17-40"))
        for bounds in ((long, short, short), (short, long, short), (short, short, long)):
            yield "ab", element, bounds, "plain"
        for op in ("ab", "acc", "at"):
            yield from ((op, element, bounds, "strided") for bounds in (_cube(2, 4), _cube(5, 20)))
        for bounds in (_cube(3, 3), _cube(4, 4)):
            yield from ((op, element, bounds, "array") for op in ("ab", "av", "at", "abat"))
            yield from ((op, element, bounds, "shared") for op in ("ab", "av"))
    for element in ("i8", "i16", "i64", "half"):
        for op in ("ab", "av", "at"):
            yield from ((op, element, bounds, "plain") for bounds in (_cube(2, 4), _cube(5, 16)))
    yield from (("dot", element, _cube(5, 40), "plain") for element in ("i16", "i32"))


def _families(size_class: str) -> list[Family]:
    if size_class == "odd":
        return list(_odd_families())
    kernels = MAIN_KERNELS
    if size_class == "64-256":
        kernels = [(op, element) for op, element in MAIN_KERNELS if op in PRODUCTS]
    elif size_class == "257-2048":  # the temporary of A·B·Aᵀ would not fit the stack
        kernels = [(op, element) for op in ("ab", "acc", "atb", "abt") for element in FLOATS]
    return [(op, element, _cube(*RANGES[size_class]), "plain") for op, element in kernels]


def _distinct(cases: list[Case]) -> list[Case]:
    return list({case.name: case for case in reversed(cases)}.values())[::-1]


def draw(seed: int, size_class: str, mode: str, count: int) -> list[Case]:
    """Each family has its own stream, so no filter, mode or count changes the shapes that a seed gives."""
    cases = []
    for family in _families(size_class):
        op, element, bounds, form = family
        stream = random.Random(f"{seed} {family}")
        for _ in range(count):
            r, k, c = (stream.randint(*bound) for bound in bounds)
            cases.append(Case(size_class, op, element, (r, k, c), mode, form))
    return cases


@dataclass(frozen=True)
class Selection:
    """An empty filter lets everything through. `shapes` replaces the random dimensions."""

    seeds: tuple[int, ...] = (1,)
    classes: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    elements: tuple[str, ...] = ()
    modes: tuple[str, ...] = ()
    count: int | None = None
    shapes: tuple[Dimensions, ...] = ()

    def cases(self) -> list[Case]:
        return _distinct(self._explicit() if self.shapes else self._drawn())

    def _drawn(self) -> list[Case]:
        return [
            case
            for mode in self.modes or DRAWS
            for size_class in self.classes or DRAWS[mode]
            if self.modes or size_class in DRAWS[mode]
            for seed in self.seeds
            for case in draw(seed, size_class, mode, self.count or DRAWS[mode].get(size_class, 1))
            if case.op in (self.ops or OPERATIONS) and case.element in (self.elements or ELEMENTS)
        ]

    def _explicit(self) -> list[Case]:
        return [
            Case(_class_of(dimensions), op, element, dimensions, mode)
            for mode in self.modes or ("native",)
            for dimensions in self.shapes
            for op in self.ops or MAIN_OPERATIONS
            for element in self.elements or FLOATS
        ]


def _class_of(dimensions: Dimensions) -> str:
    fitting = (
        name for name, (low, high) in RANGES.items() if all(low <= size <= high for size in dimensions)
    )
    return next(fitting, "other")
