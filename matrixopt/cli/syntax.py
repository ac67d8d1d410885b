"""opt's way with options, on top of click: one dash or two, `-flag` or `-flag=false`, and grouped help."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from matrixopt.errors import suggestion


class Option(click.Option):
    def __init__(self, names: str, help: str, *, group: str = "", **settings: Any) -> None:
        settings.setdefault("default", None)
        super().__init__(names.split(), help=help, **settings)
        self.group = group

    @property
    def is_switch(self) -> bool:
        return self.type is click.BOOL and not self.is_flag

    def synopsis(self) -> str:
        names = ", ".join(self.opts)
        if self.is_flag or self.is_switch:
            return names
        value = "|".join(self.type.choices) if isinstance(self.type, click.Choice) else self.metavar
        return names + {"-o": " ", "-O": ""}.get(names, "=") + str(value)


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, list(self._normalize(ctx, iter(args))))

    def _normalize(self, ctx: click.Context, words: Iterator[str]) -> Iterator[str]:
        """Each option under its declared name, then its value.

        Left to itself, click would take the file in `-fuse-matrix x.ll` for a value, and read
        `-opaque-pointers` as `-o paque-pointers`.
        """
        options = {name: each for each in self.params if isinstance(each, Option) for name in each.opts}
        files: list[str] = []
        passes: list[str] = []
        for word in words:
            name, equals, value = re.sub(r"^--?(O(?=\w$))?", _one_dash, word).partition("=")
            if word == "--":
                files += words
            elif word == "-" or not word.startswith("-"):
                files.append(word)
            elif (option := options.get(name)) is None:
                passes.append(_pass_named_by(word, list(options), ctx))
            elif option.is_flag:
                yield name
            elif option.is_switch:
                yield from (name, value if equals else "true")
            elif (given := value if equals else next(words, None)) is None:
                raise click.UsageError(f"option '{name}' needs a value", ctx)
            elif option.name == "passes":
                passes.append(given)
            else:
                yield from (name, given)
        if passes:
            yield from ("-passes", ",".join(passes))
        yield from ("--", *files)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from matrixopt.passes.catalogue import PASSES

        shown = (each for each in self.params if isinstance(each, Option) and each.group)
        for group, options in groupby(shown, lambda option: option.group):
            with formatter.section(group):
                formatter.write_dl([(each.synopsis(), each.help or "") for each in options])
        with formatter.section("Our passes"):
            formatter.write_dl([(name, each.summary) for name, each in PASSES.items()])


def _one_dash(start: re.Match[str]) -> str:
    """-O2 is -O=2."""
    return "-O=" if start[1] else "-"


def _pass_named_by(word: str, options: list[str], ctx: click.Context) -> str:
    """Older RUN lines name each pass as an option of its own."""
    from matrixopt.pipeline import PASS_NAMES

    name = word.lstrip("-")
    if name in PASS_NAMES:
        return name
    wrong = "-" + name.partition("=")[0]
    nearest = suggestion(wrong, [*options, *(f"-{each}" for each in PASS_NAMES)])
    raise click.UsageError(f"unknown option '{wrong}'{nearest}", ctx)
