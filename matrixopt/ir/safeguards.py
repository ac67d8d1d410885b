"""Matrix code that LLVM's own passes get wrong, and how a module's text is kept safe from them.

- instcombine turns (−A)·B into −(A·B) where the result has fewer elements than A. A sum that cancels
  then has the wrong sign.
- vector-combine narrows an access to one lane of a bit-packed vector, such as one of `long double`, and
  addresses the lane as it would an array's.
"""

import re
from itertools import count

from matrixopt.ir.types import parse_type
from matrixopt.syntax import NAME

# LLVM takes any `llvm.` name for an intrinsic, so its inliner and unroller price this as they did before.
_PRODUCT, _HIDDEN_PRODUCT = "@llvm.matrix.multiply.", "@llvm.matrixopt.multiply."
_FLOAT_PRODUCT = r'"[^"\n]*"|@llvm\.matrix\.multiply\.(v(\d+)(?!\d|i)\w+\.v(\d+)\w+\.v(\d+)\w+)'
_VECTOR_LOAD = rf"(?m)^  (%{NAME}) = (load (<\d+ x \w+>), .*)"


def hide_products(text: str) -> str:
    """Rename the products that instcombine would change, until `restore_products`.

    Both give the same object if there is nothing to rename.
    """

    def hidden(callee: re.Match[str]) -> str:
        is_at_risk = callee[1] and int(callee[2]) < max(int(callee[3]), int(callee[4]))
        return _HIDDEN_PRODUCT + callee[1] if is_at_risk else callee[0]

    renamed = re.sub(_FLOAT_PRODUCT, hidden, text) if _PRODUCT in text else text
    return text if renamed == text else renamed


def restore_products(text: str) -> str:
    if _HIDDEN_PRODUCT not in text:
        return text
    return re.sub(rf'("[^"\n]*")|{re.escape(_HIDDEN_PRODUCT)}', lambda found: found[1] or _PRODUCT, text)


def has_packed_vectors(text: str) -> bool:
    """Whether vector-combine must be turned off for this module."""
    return any(map(_is_misaddressed, set(re.findall(r"<\d+ x \w+>", text))))


def freeze_packed_loads(text: str) -> str:
    """For a vector-combine that we cannot turn off, as at link time: it does not look through `freeze`."""
    numbers = count()

    def frozen(load: re.Match[str]) -> str:
        if not _is_misaddressed(load[3]):
            return load[0]
        name = f"%matrix.packed.{next(numbers)}"
        return f"  {name} = {load[2]}\n  {load[1]} = freeze {load[3]} {name}"

    return re.sub(_VECTOR_LOAD, frozen, text)


def _is_misaddressed(vector: str) -> bool:
    """vector-combine leaves alone the elements that are not whole bytes."""
    type = parse_type(vector)
    return type.is_numeric_vector and type.is_bit_packed and type.element.bits % 8 == 0
