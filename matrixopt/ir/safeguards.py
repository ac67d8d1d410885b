"""Matrix code that LLVM's own passes get wrong, and how a module's text is kept safe from them.

- instcombine turns (−A)·B into −(A·B) where the result has fewer elements than A. A sum that cancels
  then has the wrong sign.
- A product counts as free of side effects, so it is merged and moved across a change of the rounding mode.
- vector-combine narrows an access to one lane of a bit-packed vector, such as one of `long double`, and
  addresses the lane as it would an array's.
"""

import re
from itertools import count

from matrixopt.ir.module import Module
from matrixopt.ir.types import parse_type
from matrixopt.syntax import NAME

# LLVM takes any `llvm.` name for an intrinsic, so its inliner and unroller price this as they did before.
_PRODUCT, _HIDDEN_PRODUCT = "@llvm.matrix.multiply.", "@llvm.matrixopt.multiply."
_FLOAT_PRODUCT = (  # or a string, which has no groups; the three numbers are lanes
    r'"[^"\n]*"|@llvm\.matrix\.multiply\.'
    r"(?P<suffix>v(?P<result>\d+)(?!\d|i)\w+\.v(?P<left>\d+)\w+\.v(?P<right>\d+)\w+)"
)
_VECTOR_LOAD = rf"(?m)^  (?P<result>%{NAME}) = (?P<load>load (?P<type><\d+ x \w+>), .*)"
_DECLARATION = r"(?m)^(declare .* @llvm\.matrixopt\.multiply\.([\w.]+)\(.*\)) #\d+$"
_READS_ROUNDING_MODE = "nounwind willreturn memory(inaccessiblemem: readwrite)"


def hide_products(text: str) -> str:
    """Rename the products that LLVM would change, until `restore_products`.

    Both give the same object if there is nothing to rename.
    """
    if _PRODUCT not in text:
        return text
    strict = _strict_products(text)

    def hidden(callee: re.Match[str]) -> str:
        if not (suffix := callee["suffix"]):
            return callee[0]
        is_smaller = int(callee["result"]) < max(int(callee["left"]), int(callee["right"]))
        return _HIDDEN_PRODUCT + suffix if is_smaller or suffix in strict else callee[0]

    def pinned(declaration: re.Match[str]) -> str:
        return f"{declaration[1]} {_READS_ROUNDING_MODE}" if declaration[2] in strict else declaration[0]

    renamed = re.sub(_FLOAT_PRODUCT, hidden, text)
    if strict:
        return re.sub(_DECLARATION, pinned, renamed)
    return text if renamed == text else renamed


def _strict_products(text: str) -> set[str]:
    """The suffixes of the floating-point products that `strictfp` functions call."""
    definitions = Module(text).definitions if "strictfp" in text else []
    bodies = (each.body for each in definitions if "strictfp" in each.attributes)
    callees = (callee for body in bodies for callee in re.finditer(_FLOAT_PRODUCT, body))
    return {callee["suffix"] for callee in callees if callee["suffix"]}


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
        if not _is_misaddressed(load["type"]):
            return load[0]
        name = f"%matrix.packed.{next(numbers)}"
        return f"  {name} = {load['load']}\n  {load['result']} = freeze {load['type']} {name}"

    return re.sub(_VECTOR_LOAD, frozen, text)


def _is_misaddressed(vector: str) -> bool:
    """vector-combine leaves alone the elements that are not whole bytes."""
    type = parse_type(vector)
    return type.is_numeric_vector and type.is_bit_packed and type.element.bits % 8 == 0
