"""The `matrixopt` command."""

import os
from typing import Any

import click

from matrixopt.cli.flags import OPTIONS
from matrixopt.cli.syntax import Command
from matrixopt.errors import MatrixOptError
from matrixopt.files import STANDARD_STREAM, is_terminal, read_input, write_output
from matrixopt.job import FileType, Job
from matrixopt.options import OptionKeywords, Options
from matrixopt.worker import run_forked

_FILETYPES: dict[str, FileType] = {".bc": "bc", ".s": "asm", ".o": "obj", ".obj": "obj"}
_HELP = """Lower the llvm.matrix.* intrinsics in FILE (LLVM text or bitcode; by default standard input).

Options take one dash or two, and a switch also takes =true or =false.

\b
  clang -O2 -march=native -Xclang -fenable-matrix -S -emit-llvm k.c -o k.ll
  matrixopt -O2 k.ll -o k.o
"""


def _run(file: str, output: str, pass_remarks_output: str | None, **parameters: Any) -> None:
    given = {name: value for name, value in parameters.items() if value is not None}
    filetype = _filetype(output, given.pop("filetype", None), given.pop("text", False))
    if given.pop("disable_output", False):
        filetype = None
    if filetype in ("bc", "obj") and is_terminal(output):
        raise MatrixOptError("binary output would garble the terminal: name a file with -o, or use a pipe")
    flags = {name: given.pop(name) for name in OptionKeywords.__annotations__ if name in given}
    job = Job(
        source=read_input(file),
        name="<stdin>" if file == STANDARD_STREAM else file,
        options=Options(**flags),
        filetype=filetype,
        saves_remarks=bool(pass_remarks_output),
        **given,
    )
    result = run_forked(job)
    if pass_remarks_output:
        write_output(pass_remarks_output, result.remarks.encode())
    if filetype:
        write_output(output, result.output)


def _filetype(output: str, chosen: FileType | None, wants_text: bool) -> FileType | None:
    if wants_text and chosen in ("bc", "obj"):
        raise click.UsageError(f"-S asks for text, but -filetype={chosen} is binary")
    return chosen or ("ll" if wants_text else _FILETYPES.get(os.path.splitext(output)[1], "ll"))


command = Command(
    "matrixopt",
    callback=_run,
    params=[click.Argument(["file"], default=STANDARD_STREAM), *OPTIONS],
    help=_HELP,
    add_help_option=False,
    context_settings={"max_content_width": 110},
)


def run_command() -> int:
    """The exit status."""
    try:
        command.main(prog_name="matrixopt", standalone_mode=False)
    except click.UsageError as error:
        click.echo(f"matrixopt: error: {error.format_message()}\nTry 'matrixopt --help'.", err=True)
        return error.exit_code
    except MatrixOptError as error:
        click.echo(error.diagnostic("matrixopt"), err=True)
        return 1
    except click.Abort:
        return 130  # as shells report an interrupt
    return 0
