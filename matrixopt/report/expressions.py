"""The remarks on a function's matrix expressions.

As in opt, there is one for each expression that no other matrix operation uses, and it opens with opt's
counts. A missed remark says what stood in the way of faster code, and what the user can do about it.
"""

from collections import Counter
from collections.abc import Iterator

from matrixopt.ir.ops import Multiply, is_intrinsic
from matrixopt.lower.plan.widening import DotProduct
from matrixopt.policy import Policy
from matrixopt.report.algebra import Formula
from matrixopt.report.graph import Graph, Home, Node
from matrixopt.report.remarks import Remark

_UPDATES = ("phi", "insertelement")  # these mostly share the temporary of their operand
_MOST_NODES = 500  # counted for one remark, which keeps a long chain with many stores linear


def remarks_for(graph: Graph) -> Iterator[Remark]:
    roots = [node for node in graph.operations if _is_root(node)]
    expressions = {root: _expression(root) for root in roots}
    owners = Counter(node for nodes in expressions.values() for node in nodes)
    for root, nodes in expressions.items():
        if not any(each.instruction and is_intrinsic(each.instruction) for each in nodes):
            continue
        own = _cost([each for each in nodes if owners[each] == 1])
        shared = _cost([each for each in nodes if owners[each] > 1])
        arguments = [*_counts(own, shared), *_account(root, nodes)]
        yield Remark(False, "matrix-lowered", graph.name, root.location, arguments)
    for node in graph.operations:
        for name, advice in _obstacles(node, graph.policy):
            message = f"{Formula(node).text}: {advice}" if node.inputs else f"{node.name}: {advice}"
            yield Remark(True, name, graph.name, node.location, [("String", message)])


def _is_root(node: Node) -> bool:
    """Nothing uses it, or only phis do and a loop carries it to its next trip."""
    is_carried = node.opcode != "phi" and any(user.position < node.position for user in node.users)
    return not node.users or (is_carried and all(user.opcode == "phi" for user in node.users))


def _expression(root: Node) -> list[Node]:
    found, pending = {root: None}, [root]
    while pending and len(found) < _MOST_NODES:
        for node, _ in pending.pop().inputs:
            if node not in found:
                found[node] = None
                pending.append(node)
    return list(found)


def _cost(nodes: list[Node]) -> Counter[str]:
    total: Counter[str] = Counter()
    for node in nodes:
        if node.outcome is not None:
            total += node.outcome.executed
            if node.opcode == "transpose" and node.home is not Home.FUSED:
                total["transposes"] += 1
    return total


def _counts(own: Counter[str], shared: Counter[str]) -> Iterator[tuple[str, object]]:
    yield from [("String", "Lowered with "), ("NumStores", own["stores"]), ("String", " stores, ")]
    yield from [("NumLoads", own["loads"]), ("String", " loads, ")]
    yield from [("NumComputeOps", own["arithmetic"]), ("String", " compute ops, ")]
    yield from [("NumExposedTransposes", own["transposes"]), ("String", " exposed transposes")]
    if shared["stores"] or shared["loads"] or shared["arithmetic"]:
        yield from [("String", ",\nadditionally "), ("NumStores", shared["stores"]), ("String", " stores, ")]
        yield from [("NumLoads", shared["loads"]), ("String", " loads, "), ("NumFPOps", shared["arithmetic"])]
        yield "String", " compute ops are shared with other expressions"


def _account(root: Node, nodes: list[Node]) -> Iterator[tuple[str, object]]:
    formula = Formula(root)
    yield from [
        ("String", "\n  "),
        ("Expression", formula.text),
        ("String", "\n  "),
        ("Shapes", formula.shapes),
    ]
    fused = Counter(each.opcode for each in reversed(nodes) if each.home in (Home.FUSED, Home.IN_PLACE))
    if fused:
        listed = ", ".join(f"{count} {opcode}" for opcode, count in fused.items())
        yield from [("String", "\n  fused: "), ("Fused", listed)]
    products = (each.instruction for each in nodes if isinstance(each.instruction, DotProduct))
    if names := sorted({each.method.dot.name for each in products}):
        yield from [("String", "\n  widening multiply: "), ("WideningMultiply", ", ".join(names))]
    if temporaries := sum(each.home is Home.TEMPORARY and each.opcode not in _UPDATES for each in nodes):
        yield from [("String", "\n  results kept in temporaries: "), ("NumTemporaries", temporaries)]
    if cycles := round(sum(each.outcome.cycles for each in nodes if each.outcome)):
        yield from [("String", "\n  estimated cycles: "), ("EstimatedCycles", cycles)]


def _obstacles(node: Node, policy: Policy) -> Iterator[tuple[str, str]]:
    instruction = node.instruction
    if node.outcome and node.outcome.checks_overlap:
        yield "may-overlap", "result and operands may overlap: add restrict to drop the run-time check"
    if node.is_copied_load and node.home is Home.TEMPORARY:
        yield "copied-operand", "copied, because it is volatile, strided or may change before its last use"
    if not isinstance(instruction, Multiply) or not node.element.is_float:
        return
    if policy.target.has_fma and "contract" not in policy.float_flags(instruction.type, instruction.flags):
        yield "no-contraction", "no FMA without -ffp-contract=fast"
    if not instruction.may_reorder and node.shape.size == 1 and instruction.depth > 4:
        yield "ordered-sum", "a dot product is summed in order without -ffast-math"
    if not instruction.may_reorder and _is_better_the_other_way(node):
        yield "ordered-chain", "cheaper multiplied from the right: add parentheses or -ffast-math"


def _is_better_the_other_way(product: Node) -> bool:
    """(A·B)·C takes over twice the work of A·(B·C), and is not shared."""
    inner, read_as = product.inputs[0]
    if not isinstance(inner.instruction, Multiply) or len(inner.users) > 1 or read_as != inner.shape:
        return False
    (rows, middle), depth, columns = inner.shape, inner.instruction.depth, product.shape.columns
    return rows * middle * (depth + columns) > 2 * depth * columns * (middle + rows)
