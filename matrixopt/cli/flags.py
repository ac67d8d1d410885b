"""The command's options, in the order and groups of --help."""

from functools import partial
from typing import get_args

import click

from matrixopt import __version__
from matrixopt.cli.syntax import Option
from matrixopt.job import FileType
from matrixopt.options import Layout, ShapeConflict


def _show_help(ctx: click.Context, _: click.Parameter, is_wanted: bool) -> None:
    if is_wanted:
        click.echo(ctx.get_help())
        ctx.exit()


def _show_version(ctx: click.Context, _: click.Parameter, is_wanted: bool) -> None:
    if is_wanted:
        from matrixopt.llvm.module import VERSION

        click.echo(f"matrixopt {__version__} (LLVM {VERSION})")
        ctx.exit()


def _choice(literal: object) -> "click.Choice[str]":
    return click.Choice(get_args(literal))


_COUNT = click.IntRange(min=0)
_output = partial(Option, group="Choose the output")
_target = partial(Option, group="Choose the target")
_passes = partial(Option, group="Choose the passes")
_meaning = partial(Option, group="Say what the input means")
_tuning = partial(Option, group="Steer the lowering")
_insight = partial(Option, group="See what happened")
_about = partial(Option, group="About", is_flag=True, default=False, is_eager=True, expose_value=False)

# opt's RUN lines carry these. We always verify, and the rest change nothing that we do.
_HARMLESS = (
    "-verify-dom-info -verify-loop-info -verify-memoryssa -verify-scev -verify-each -disable-verify "
    "-verify-analysis-invalidation -opaque-pointers"
)

OPTIONS = [
    _output("-o output", "write here, not to standard output", metavar="FILE", default="-"),
    _output("-filetype", "by default from the suffix of -o (.bc, .s, .o), else ll", type=_choice(FileType)),
    _output("-S text", "write IR as text, whatever the suffix", type=bool),
    _output("-disable-output", "write nothing", type=bool),
    _output("-relocation-model", "of asm and obj; pic by default", type=click.Choice(["pic", "static"])),
    _target("-mtriple", "override the module's target triple", metavar="TRIPLE"),
    _target("-data-layout", "override the module's data layout", metavar="LAYOUT"),
    _target("-mcpu", "for functions that name no CPU; 'native' is this machine's", metavar="CPU"),
    _target("-mattr", "add or remove CPU features", metavar="+A,-B"),
    _passes(
        "-passes -p passes",
        "ours (below) and LLVM's, such as instcombine or default<O2>; by default matrix-tuned if a "
        "target is known, else lower-matrix-intrinsics",
        metavar="A,B",
    ),
    _passes(
        "-O opt_level",
        "run LLVM's pipeline before the passes and after",
        type=click.IntRange(0, 3),
        metavar="<0-3>",
    ),
    _passes("-enable-matrix", "make a default<On> in -passes lower matrices too", type=bool),
    _meaning("-matrix-default-layout", "the order of a matrix's elements", type=_choice(Layout)),
    _meaning("-matrix-allow-contract", "allow fused multiply-add everywhere", type=bool),
    _meaning("-verify-matrix-shapes", "refuse a value that is used with two shapes", type=bool),
    _meaning(
        "-matrix-shape-conflict",
        "first-operand rewrites sums of mismatching transposes as opt does, which changes values",
        type=_choice(ShapeConflict),
    ),
    _tuning("-fuse-matrix", "fuse operations into one loop; on unless =false", type=bool),
    _tuning("-force-fuse-matrix", "fuse and unroll even where it seems not to pay", type=bool),
    _tuning(
        "-fuse-matrix-tile-size", "the edge of fused tiles; 0 turns fusion off", type=_COUNT, metavar="N"
    ),
    _tuning("-fuse-matrix-use-loops", "loop over the tiles; =false unrolls them", type=bool),
    _tuning(
        "-fuse-matrix-loops-threshold",
        "loop over the tiles of a product that takes more vector operations than this",
        type=_COUNT,
        metavar="N",
    ),
    _tuning(
        "-matrix-split-matmul-remainder-over-threshold",
        "keep a column's remainder whole up to this size",
        type=_COUNT,
        metavar="BITS",
    ),
    _insight("-pass-remarks", "say what each expression became (try 'matrix')", metavar="REGEX"),
    _insight("-pass-remarks-missed", "say what stopped a faster form", metavar="REGEX"),
    _insight("-pass-remarks-output", "write all remarks as YAML", metavar="FILE"),
    _insight("-print-after-all", "print the IR after each step", type=bool),
    _insight("-matrix-print-after-transpose-opt", "print the IR after the transpose rewrites", type=bool),
    _insight("-time-passes", "say where the time went", type=bool),
    _about("-help -h", "show this text", callback=_show_help),
    _about("-version", "show our version and LLVM's", callback=_show_version),
    Option(_HARMLESS, "", type=bool, expose_value=False),
]
