"""Draws every native-mode case of a kernels run, so that the losses show as plainly as the wins."""

import json
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import click
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from bench.kernels.cases import CLASSES

PANELS = {
    "against_clang": "Against clang at its best flags",
    "against_library": "Against the fastest library",
}
WIN, LOSS, INK = "#2a6fbb", "#d1600f", "#222222"


def _draw_panel(axes: Axes, cases: list[dict[str, Any]], key: str) -> None:
    groups = {name: [c[key] for c in cases if c["size_class"] == name and c[key]] for name in CLASSES}
    groups = {name: sorted(ratios) for name, ratios in groups.items() if ratios}
    for column, ratios in enumerate(groups.values()):
        places = [column + 0.7 * ((rank + 0.5) / len(ratios) - 0.5) for rank in range(len(ratios))]
        axes.scatter(places, ratios, s=9, c=[WIN if ratio >= 1 else LOSS for ratio in ratios], linewidths=0)
        mean = geometric_mean(ratios)
        axes.hlines(mean, column - 0.4, column + 0.4, color=INK, linewidth=1.2)
        axes.text(column - 0.45, mean * 1.08, f"{mean:.2f}x", va="bottom", color=INK, weight="bold")
    axes.axhline(1, color="gray", linewidth=0.8)
    axes.set_xticks(range(len(groups)), ["odd shapes" if name == "odd" else name for name in groups])
    axes.set(title=PANELS[key], xlabel="dimensions")
    axes.spines[["top", "right"]].set_visible(False)


def draw_chart(results: Path, output: Path) -> None:
    run = json.loads(results.read_text(encoding="utf-8"))
    cases = [case for case in run["cases"] if case["mode"] == "native"]
    figure = Figure(figsize=(9, 4), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharey=True)
    for axes, key in zip(panels, PANELS, strict=True):
        _draw_panel(axes, cases, key)
    panels[0].set_yscale("log")
    panels[0].set_ylabel("times faster")
    panels[0].yaxis.set_major_locator(LogLocator(2, numticks=12))
    panels[0].yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
    panels[0].yaxis.set_minor_locator(NullLocator())
    seeds = ", ".join(map(str, run["seeds"]))
    caption = f"A dot is a kernel and a bar the geometric mean. {run['machine']['cpu']}, seed {seeds}."
    figure.supxlabel(caption, size="small")
    # With a fixed salt and no date, the same results give the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": "matrixopt", "svg.fonttype": "none"}):
        figure.savefig(output, metadata={"Date": None})
    click.echo(f"wrote {output}")
