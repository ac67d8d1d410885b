"""Imports run one way: each part of the package imports only from the layers below its own."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "matrixopt"
LAYERS = [
    "__main__",
    "cc",
    "cli",
    "__init__",
    "worker files",
    "pipeline",
    "passes",
    "report",
    "lower",
    "transforms",
    "analysis",
    "policy",
    "target",
    "ir",
    "llvm",
    "job",
    "options",
    "errors syntax",
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer.split()}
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


def part(module):
    return [*module.split("."), "__init__"][1]


def test_imports_run_down():
    upward = [
        f"{module} imports {imported}"
        for module in MODULES
        for imported in imports(module)
        if imported in MODULES
        and part(imported) != part(module)
        and DEPTH[part(imported)] <= DEPTH[part(module)]
    ]
    assert upward == []


def test_no_cycle_inside_a_layer():
    graph = {module: MODULES.keys() & set(imports(module)) for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


def test_only_llvm_imports_llvmlite():
    users = {part(module) for module in MODULES if any(n.startswith("llvmlite") for n in imports(module))}
    assert users == {"llvm"}
