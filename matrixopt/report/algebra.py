"""An expression as algebra: `P = F·P·Fᵀ + Q`."""

from matrixopt.report.graph import Home, Node

_ATOM, _PRODUCT, _SUM = 3, 2, 1
_INFIX = {
    "multiply": ("·", _PRODUCT),
    **dict.fromkeys(["fadd", "add"], (" + ", _SUM)),
    **dict.fromkeys(["fsub", "sub"], (" - ", _SUM)),
    **dict.fromkeys(["fmul", "mul"], ("∘", _PRODUCT)),
    **dict.fromkeys(["fdiv", "sdiv", "udiv"], ("/", _PRODUCT)),
}
_ASSEMBLY = ("insertelement", "shufflevector")  # the variable that these fill says more than they do
_MOST_OPERATIONS = 40  # the rest of a longer expression is named, not spelled out


class Formula:
    def __init__(self, root: Node) -> None:
        self.named: dict[Node, None] = {}  # the matrices that appear by name
        self._budget = _MOST_OPERATIONS
        value = root.inputs[0][0] if root.home is Home.DESTINATION else root
        self.named[root] = None
        self.text = f"{root.name} = {self._spell(value, is_top=True)[0]}"

    @property
    def shapes(self) -> str:
        described = (f"{each.name}: {each.shape} {each.element}" for each in self.named)
        return ", ".join(dict.fromkeys(described))

    def _spell(self, node: Node, is_top: bool = False) -> tuple[str, int]:
        """The text, and how tightly it binds."""
        is_shared = len(node.users) > 1 and node.home is not Home.FUSED and not is_top
        is_assembled = node.has_source_name and node.opcode in _ASSEMBLY and not is_top
        self._budget -= 1
        if not node.inputs or is_shared or is_assembled or node.opcode == "phi" or self._budget < 0:
            if node.home is not Home.SCALAR:
                self.named[node] = None
            return node.name, _ATOM
        operands = [each for each, _ in node.inputs]
        if node.opcode == "transpose":
            return f"{self._operand(operands[0], _ATOM)}ᵀ", _ATOM
        if node.opcode == "fneg":
            return f"-{self._operand(operands[0], _ATOM)}", _PRODUCT
        if node.opcode in _INFIX:
            symbol, binding = _INFIX[node.opcode]
            if symbol == "∘" and any(each.home is Home.SCALAR for each in operands):
                symbol = "·"
            left, right = self._operand(operands[0], binding), self._operand(operands[1], binding + 1)
            return left + symbol + right, binding
        return f"{node.opcode}({', '.join(self._operand(each, _SUM) for each in operands)})", _ATOM

    def _operand(self, node: Node, least_binding: int) -> str:
        text, binding = self._spell(node)
        return text if binding >= least_binding else f"({text})"
