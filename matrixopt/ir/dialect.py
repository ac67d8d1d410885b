"""How other versions of LLVM spell what our passes read and write in LLVM 22's way.

Only functions are translated. Constants stay text in our passes, so the float literals that LLVM 23
introduced pass through unchanged, and it still reads the older ones.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count

from matrixopt.ir.module import Module
from matrixopt.syntax import NAME, split, split_operand

# The first version of LLVM that both prints and reads each of these.
_DEBUG_RECORDS = 19
_UNDECLARED_INTRINSICS = 19
_SPLATS = 20
_SHORT_SIGNATURES = 22  # masked accesses lost their alignment operand, and lifetime markers their size
_NARROW_VNNI_FACTORS = 22  # before it, they were vectors of i32
_NEWER_FLAGS = (  # dropping one only forgets a fact
    (18, r"(?<= = or )disjoint |(?<= = zext )nneg "),
    (19, r"(?<= = uitofp )nneg |(?<= = trunc )(?:n[su]w )+|(?<=getelementptr )(?:(?:nusw|nuw) )+"),
    (19, r"(?<=getelementptr inbounds )nuw "),
    (20, r"(?<= = icmp )samesign "),
    (20, r"(?:(?<= = fpext )|(?<= = fptrunc ))(?:(?:fast|reassoc|nnan|ninf|nsz|arcp|contract|afn) )+"),
    (21, r" captures\([\w:, ]*\)"),
)

_STRING = r'"[^"]*"'
_DEBUG_CALL = r"(?m)^  (?:tail )?call void @llvm\.dbg\.(\w+)\((.*)\)(?: #\d+)?, !dbg (!\d+).*"
_DEBUG_RECORD = r"(?m)^ +#dbg_(\w+)\((.*)\)$"
_INTRINSIC_CALL = rf"(?m)^(  (?:%{NAME} = )?(?:tail )?call [^@\n]*) (@llvm\.[\w.]+)\((.*)\)"
_VNNI_CALL = (
    rf"(?m)^  (%{NAME}) = call (<\d+ x i32>) (@llvm\.x86\.avx512\.vpdp\w+\.\d+)\((.* x i(?:8|16)> .*)\)"
)
_VECTOR_TYPE = re.compile(r"<(?P<lanes>\d+) x ")
_REPEATED_LANES = rf"{_STRING}|<(\w+ [-+.\w]+)(?:, \1)*>"
_SPLAT = rf"{_STRING}|splat \(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)"


def from_version(text: str, version: int) -> str:
    """Respell for our passes a module that LLVM `version` printed."""
    if version >= _SPLATS:
        return text
    module = Module(text)
    for definition in module.definitions:
        if re.search(r" x |float|double", definition.body):  # the passes read no other function
            definition.body = re.sub(_REPEATED_LANES, _as_splat, definition.body)
            if version < _DEBUG_RECORDS:
                definition.body = re.sub(_DEBUG_CALL, _as_debug_record, definition.body)
    return str(module)


def to_version(text: str, version: int, original: str) -> str:
    """Respell for LLVM `version` what our passes made of `original`, which that version printed."""
    if version >= _SHORT_SIGNATURES:
        return text
    module = Module(text)
    untouched = {definition.body for definition in Module(original).definitions}
    newer_flags = re.compile("|".join([f"({_STRING})", *(flag for n, flag in _NEWER_FLAGS if version < n)]))
    declare = partial(_declared, module, {})
    for definition in module.definitions:
        if (body := definition.body) in untouched:
            continue
        definition.header, body = (newer_flags.sub(r"\1", each) for each in (definition.header, body))
        body = re.sub(_INTRINSIC_CALL, _with_long_signature, body)
        if version < _NARROW_VNNI_FACTORS:
            body = re.sub(_VNNI_CALL, partial(_with_wide_factors, count()), body)
        if version < _DEBUG_RECORDS:
            body = re.sub(_DEBUG_RECORD, _as_debug_call, body)
        if version < _UNDECLARED_INTRINSICS:
            body = re.sub(_INTRINSIC_CALL, declare, body)
        definition.body = body
    return re.sub(_SPLAT, _as_lanes, str(module)) if version < _SPLATS else str(module)


def _as_splat(found: re.Match[str]) -> str:
    return f"splat ({found[1]})" if found[1] else found[0]


def _as_lanes(found: re.Match[str]) -> str:
    """The count is in the nearest vector type that comes before, as in `fmul <4 x float> %a, splat (...)`."""
    if not found[1]:
        return found[0]
    text = found.string
    bracket = text.rindex("<", 0, found.start())
    while not (type := _VECTOR_TYPE.match(text, bracket)):
        bracket = text.rindex("<", 0, bracket)
    return f"<{', '.join([found[1]] * int(type['lanes']))}>"


def _as_debug_record(call: re.Match[str]) -> str:
    arguments = (each.removeprefix("metadata ") for each in split(call[2]))
    return f"    #dbg_{call[1]}({', '.join(arguments)}, {call[3]})"


def _as_debug_call(record: re.Match[str]) -> str:
    *arguments, location = split(record[2])
    wrapped = ", ".join(f"metadata {each}" for each in arguments)
    return f"  call void @llvm.dbg.{record[1]}({wrapped}), !dbg {location}"


def _with_long_signature(call: re.Match[str]) -> str:
    head, callee, arguments = call[1], call[2], split(call[3])
    if callee.startswith("@llvm.lifetime.") and len(arguments) == 1:
        arguments.insert(0, "i64 -1")  # the whole object
    elif len(arguments) == 3 and (kind := re.match(r"@llvm\.masked\.(load|gather|store|scatter)\b", callee)):
        position = 0 if kind[1] in ("load", "gather") else 1
        align = re.search(r" align (\d+)", arguments[position])
        address = re.sub(r" align \d+", "", arguments[position], count=1)
        arguments[position] = f"{address}, i32 {align[1] if align else 1}"
    return f"{head} {callee}({', '.join(arguments)})"


def _with_wide_factors(numbers: Iterator[int], call: re.Match[str]) -> str:
    result, type, callee, arguments = call.groups()
    total, *factors = split(arguments)
    names = [f"%matrix.factor.{next(numbers)}" for _ in factors]
    casts = "".join(
        f"  {name} = bitcast {each} to {type}\n" for name, each in zip(names, factors, strict=True)
    )
    return f"{casts}  {result} = call {type} {callee}({total}, {type} {names[0]}, {type} {names[1]})"


def _declared(module: Module, overloads: dict[str, dict[str, str]], call: re.Match[str]) -> str:
    """Declare the callee with the call's types. Any suffix serves an overload: LLVM's parser remangles it."""
    head, callee, arguments = call.groups()
    if callee in module.functions:
        return call[0]
    result = re.search(rf"(?:<.*>|\{{.*\}}|ptr addrspace\(\d+\)|%{NAME}|\w+)$", head)
    assert result is not None
    parameters = ", ".join(split_operand(each)[0] for each in split(arguments))
    names = overloads.setdefault(callee, {})
    name = names.setdefault(f"{result[0]} ({parameters})", f"{callee}.{len(names)}" if names else callee)
    module.declare(name, f"{result[0]} {name}({parameters})")
    return f"{head} {name}({arguments})"
