"""A function's matrix expressions as a Graphviz graph: shapes on the edges, a box round each fused loop."""

import re
import zlib
from collections import defaultdict
from pathlib import Path

from matrixopt.errors import MatrixOptError
from matrixopt.report.graph import Graph, Home, Node

_LONGEST_STEM = 200
_COLOURS = {
    Home.REGISTERS: "#cde8c9",
    Home.TEMPORARY: "#fbdcb0",
    Home.IN_PLACE: "#cfe2f7",
    Home.DESTINATION: "#cfe2f7",
}


def write_picture(graph: Graph) -> Path:
    """In the current directory, as opt's `dot-cfg` does. A name that is unfit for a file gets a checksum."""
    stem = re.sub(r"[^\w.$-]", "_", graph.name, flags=re.ASCII)[:_LONGEST_STEM]
    if stem != graph.name:
        stem += f".{zlib.crc32(graph.name.encode()):08x}"
    path = Path(f"matrix.{stem}.dot")
    try:
        path.write_text(as_dot(graph), encoding="utf-8")
    except OSError as error:
        raise MatrixOptError(f"cannot write '{path}': {error.strerror}") from error
    return path


def as_dot(graph: Graph) -> str:
    sources = (each for node in graph.operations for each, _ in node.inputs)
    numbers = {node: n for n, node in enumerate(dict.fromkeys([*graph.operations, *sources]))}
    lines = [
        f"digraph {_quoted(graph.name)} {{",
        f'  label={_quoted(graph.name)}; labelloc=t; fontname="sans-serif";',
        '  node [shape=box, style="filled,rounded", fontname="sans-serif", fontsize=11];',
        '  edge [fontname="sans-serif", fontsize=10];',
    ]
    for node, number in numbers.items():
        lines.append(
            f'  n{number} [label={_quoted(_label(node))}, fillcolor="{_COLOURS.get(node.home, "white")}"];'
        )
    for root, members in _groups(graph).items():
        listed = "; ".join(f"n{numbers[each]}" for each in [*members, root])
        lines.append(f'  subgraph cluster{numbers[root]} {{ label=""; style=dashed; {listed}; }}')
    for node in graph.operations:
        for source, shape in node.inputs:
            label = "" if source.home is Home.SCALAR else f" {shape}"
            lines.append(f'  n{numbers[source]} -> n{numbers[node]} [label="{label}"];')
    return "\n".join([*lines, "}\n"])


def _label(node: Node) -> str:
    if node.instruction is None:
        title = node.name
    elif node.opcode in ("load", "store"):
        title = f"{node.opcode} {node.name}"
    else:
        title = node.opcode
    return title if node.home in (Home.FUSED, Home.SCALAR) else f"{title}\n({node.home.value})"


def _groups(graph: Graph) -> dict[Node, list[Node]]:
    """What is fused into each operation. A transpose that is folded into several is in no one box."""
    groups: dict[Node, list[Node]] = defaultdict(list)
    for node in graph.operations:
        root = node
        while root.home is Home.FUSED and len(set(root.users)) == 1:
            root = root.users[0]
        if root is not node and root.home is not Home.FUSED:
            groups[root].append(node)
    return groups


def _quoted(text: str) -> str:
    """A DOT string in which nothing is an escape or an entity."""
    shown = "".join(each if each.isprintable() or each == "\n" else "?" for each in text)
    return (
        '"' + shown.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("&", "&amp;") + '"'
    )
