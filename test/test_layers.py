"""Imports run one way: each part of the package imports only from the layers below its own."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "matrixopt"
LAYERS = [
    "__main__",
    "cc",
    "cli",
    "__init__",
    "stacks",
    "worker files",
    "pipeline",
    "passes",
    "regions",
    "report batch",
    "lower",
    "transforms",
    "elements",
    "source",
    "analysis",
    "policy",
    "target",
    "ir",
    "llvm",
    "job",
    "options",
    "errors garbage syntax",
]
LOWERING_LAYERS = [
    "__init__",
    "columns",
    "function",
    "carried overlap phis strided variables",
    "operands",
    "plan search",
    "kernel",
    "matrix",
    "emit",
]
BATCHING_LAYERS = ["__init__", "loops", "attempt", "profit", "emit", "planning", "tracing"]
REGION_LAYERS = [
    "__init__",
    "rewrite",
    "attempts",
    "explain",
    "choosing finding",
    "emit price interest",
    "packing traceable",
    "tracing",
]
STACK_LAYERS = ["__init__", "function", "calling", "operations", "tracing", "emit"]
MOST_FILES_IN_A_FOLDER = 12
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """Those inside functions count too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def part(module, package="matrixopt"):
    """The file or folder of the package that holds the module."""
    return module.removeprefix(package).removeprefix(".").partition(".")[0] or "__init__"


@pytest.mark.parametrize(
    ("package", "layers"),
    [
        ("matrixopt", LAYERS),
        ("matrixopt.lower", LOWERING_LAYERS),
        ("matrixopt.batch", BATCHING_LAYERS),
        ("matrixopt.regions", REGION_LAYERS),
        ("matrixopt.stacks", STACK_LAYERS),
    ],
)
def test_imports_run_down(package, layers):
    depth = {name: number for number, layer in enumerate(layers) for name in layer.split()}
    parts = {module: part(module, package) for module in MODULES if module.startswith(package)}
    upward = [
        f"{module} imports {imported}"
        for module, own in parts.items()
        for imported in imports(module)
        if parts.get(imported, own) != own and depth[parts[imported]] <= depth[own]
    ]
    assert upward == []


def test_only_the_catalogue_knows_of_column_form():
    users = {module for module in MODULES if any(".lower.columns" in name for name in imports(module))}
    assert {each for each in users if ".lower.columns" not in each} == {"matrixopt.passes.catalogue"}


@pytest.mark.parametrize("package", ["lower", "batch", "elements", "regions", "stacks"])
def test_folders_are_small_and_say_how_their_parts_fit(package):
    for opening in (PACKAGE / package).rglob("__init__.py"):
        files = [path.name for path in opening.parent.glob("*.py") if path != opening]
        assert len(files) < MOST_FILES_IN_A_FOLDER
        assert [name for name in files if f"`{name}`" not in opening.read_text()] == []


def test_no_cycle_inside_a_layer():
    graph = {module: MODULES.keys() & set(imports(module)) for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


def test_only_llvm_imports_llvmlite():
    users = {part(module) for module in MODULES if any(n.startswith("llvmlite") for n in imports(module))}
    assert users == {"llvm"}
