"""Modules of a chosen size, for timing the tool itself."""

from collections.abc import Callable

HEADER = 'target triple = "x86_64-pc-linux-gnu"\nattributes #0 = { "target-cpu"="x86-64-v3" }\n'
MATRIX = "<16 x float>"


def _function(name: str, body: list[str]) -> str:
    lines = [f"define void @{name}(ptr %p, ptr %q, i64 %n) #0 {{", "entry:", *body, "  ret void", "}", ""]
    return "\n".join(lines)


def _update(n: int, previous: str) -> list[str]:
    """%mN = previousᵀ·p[N] + p[N], which is also stored to q[N]."""
    return [
        f"  %from{n} = getelementptr {MATRIX}, ptr %p, i64 {n}",
        f"  %x{n} = load {MATRIX}, ptr %from{n}, align 4",
        f"  %t{n} = call {MATRIX} @llvm.matrix.transpose({MATRIX} {previous}, i32 4, i32 4)",
        f"  %y{n} = call {MATRIX} @llvm.matrix.multiply({MATRIX} %t{n}, {MATRIX} %x{n}, i32 4, i32 4, i32 4)",
        f"  %m{n} = fadd {MATRIX} %y{n}, %x{n}",
        f"  %to{n} = getelementptr {MATRIX}, ptr %q, i64 {n}",
        f"  store {MATRIX} %m{n}, ptr %to{n}, align 4",
    ]


def _chain(name: str, length: int) -> str:
    body = [f"  %m0 = load {MATRIX}, ptr %p, align 4"]
    for n in range(1, length + 1):
        body += _update(n, f"%m{n - 1}")
    return _function(name, body)


def many_functions(count: int) -> str:
    return HEADER + "".join(_chain(f"f{n}", 1) for n in range(count))


def many_instructions(count: int) -> str:
    return HEADER + _chain("f", count)


def many_blocks(count: int) -> str:
    """A matrix carried through phis, past updates that may each be skipped."""
    body = ["  br label %join0", "join0:", f"  %carried0 = load {MATRIX}, ptr %p, align 4"]
    for n in range(1, count + 1):
        body += [
            f"  %wanted{n} = icmp ne i64 %n, {n}",
            f"  br i1 %wanted{n}, label %update{n}, label %join{n}",
            f"update{n}:",
            *_update(n, f"%carried{n - 1}"),
            f"  br label %join{n}",
            f"join{n}:",
            f"  %carried{n} = phi {MATRIX} [ %m{n}, %update{n} ], [ %carried{n - 1}, %join{n - 1} ]",
        ]
    return HEADER + _function("f", body)


GROWING: dict[str, Callable[[int], str]] = {
    "functions": many_functions,
    "instructions": many_instructions,
    "blocks": many_blocks,
}


def mostly_scalar(lines: int) -> str:
    """At least this many lines, in scalar functions of about a hundred, and five matrix functions."""
    body = ["  %h0 = add i64 %n, 1"]
    for n in range(1, 21):
        body += [
            f"  %at{n} = getelementptr i64, ptr %p, i64 %h{n - 1}",
            f"  %v{n} = load i64, ptr %at{n}",
            f"  %w{n} = mul i64 %v{n}, {2 * n + 1}",
            f"  %h{n} = xor i64 %w{n}, %h{n - 1}",
            f"  store i64 %h{n}, ptr %q",
        ]
    count = -(-lines // _function("scalar", body).count("\n"))
    return many_functions(5) + "".join(_function(f"scalar{n}", body) for n in range(count))
