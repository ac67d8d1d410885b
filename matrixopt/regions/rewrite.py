"""The pass: each region is rewritten if it can be, and if that pays."""

from matrixopt.analysis.shapes import propagate_shapes
from matrixopt.ir.function import Function
from matrixopt.ir.ops import Call
from matrixopt.ir.types import PTR
from matrixopt.policy import Policy
from matrixopt.regions.interest import Interest
from matrixopt.regions.traceable import Traceable
from matrixopt.report.remarks import Remark
from matrixopt.transforms.layout import swap_layout

_LEFT_ALONE = frozenset({"optnone", "optsize", "minsize", "presplitcoroutine"})


def rewrite_regions(function: Function, policy: Policy, wants_remarks: bool) -> list[Remark]:
    if not _may_rewrite(function, policy):
        return []
    traceable = Traceable(function.module, swap_layout if policy.is_row_major else lambda _: None)
    interest = Interest(function, policy, propagate_shapes(function, policy), traceable)
    if not interest.products and not interest.algorithms:
        return []
    from matrixopt.regions.attempts import Attempts  # slow to load, and most functions never get here

    return Attempts(interest, wants_remarks).run()


def _may_rewrite(function: Function, policy: Policy) -> bool:
    attributes, module = function.definition.attributes, function.module
    if policy.is_strict or any(each in _LEFT_ALONE or each.startswith("sanitize_") for each in attributes):
        return False
    if not policy.target.has_free_barriers or module.layout.stack_pointer is not PTR:
        return False
    if module.takes_block_addresses or function.has_funclets:
        return False
    return not any(isinstance(each, Call) and each.returns_twice for each in function.instructions())
