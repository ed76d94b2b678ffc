"""Draws the benchmark's times as bars."""

import pathlib
from collections.abc import Mapping

from matplotlib import rc_context
from matplotlib.figure import Figure

COLOURS = ["#d95f02", "#7570b3", "#1b9e77", "#bbbbbb"]


def draw(times: Mapping[int, Mapping[str, Mapping[str, float]]], title: str, path: pathlib.Path) -> None:
    """times has milliseconds by matrix order, then function, then library."""
    figure = Figure(figsize=(4.8 * len(times), 4.4), layout="constrained")
    for place, (n, functions) in enumerate(times.items()):
        axes = figure.add_subplot(1, len(times), place + 1)
        for k, who in enumerate(next(iter(functions.values()))):
            rows = [row + (k - 1.5) / 5 for row in range(len(functions))]
            bars = axes.barh(rows, [took[who] for took in functions.values()], 0.19, color=COLOURS[k], label=who)
            axes.bar_label(bars, fmt="%.0f", padding=2, fontsize=8)
        axes.set_yticks(range(len(functions)), list(functions))
        axes.invert_yaxis()
        axes.margins(x=0.1)
        axes.set(title=f"n = {n}", xlabel="ms (shorter is better)")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(COLOURS), frameon=False)
    figure.suptitle(title)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "linalgd"}):
        figure.savefig(path, metadata={"Date": None})
