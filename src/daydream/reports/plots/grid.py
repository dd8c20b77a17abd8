"""Draws a grid's scaling.svg: the legal rate for each value of the settings that the grid varies."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from daydream.reports.summary import GridMembership, read_table
from daydream.results.statistics import Variance, t_interval
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic

RUN_COLOUR = "#7d93b8"
MEAN_COLOUR = "#1b2f5b"
_STYLE: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "daydream", "text.parse_math": False}
_RATE_COLUMNS = ["legal_move_rate", "legal_move_rate_low", "legal_move_rate_high"]
_NORMAL_INTERVAL_WIDTH = 2 * 1.96  # of a 95% interval, in standard errors
_MANY_DEGREES = 100  # A gate's own interval comes from many games.


def write_plot(results: Path, tiers: GridMembership, out: Path) -> None:
    """Draw a row for each recipe, with each run's 95% interval, and that of the mean over its seeds."""
    table = read_table(results, tiers)
    if "problem" in table:
        raise DaydreamError(table["problem"].dropna().iloc[0])
    table = table.astype(dict.fromkeys(_RATE_COLUMNS, float))
    axes = [column for column in table if column.startswith("grid.")]
    varied = [axis for axis in axes if not axis.endswith("seed")] or axes
    recipes = list(table.groupby(varied, sort=False))
    setting = ", ".join(axis.removeprefix("grid.") for axis in varied)

    with atomic(out) as scratch, matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(7, 1.9 + 0.55 * len(recipes)), layout="constrained")
        plot = figure.subplots()
        for row, (_, runs) in enumerate(recipes):
            _plot_recipe(plot, row, runs)
        shows_sizes = "parameters" in table and table["parameters"].nunique() > 1
        plot.set_yticks(range(len(recipes)), [_label(values, runs, shows_sizes) for values, runs in recipes])
        plot.set(xlabel="Legal on the first try", ylabel=setting, ylim=(len(recipes) - 0.4, -0.6))
        plot.set_title(f"{out.parent.name}: the legal rate by {setting}", loc="left")
        plot.xaxis.set_major_formatter(PercentFormatter(1))
        plot.spines[["top", "right"]].set_visible(False)
        plot.grid(axis="x", alpha=0.25)
        marks = [
            Line2D([], [], color=RUN_COLOUR, marker="o", markersize=4, label="One run, with its 95% interval")
        ]
        if len(recipes) < len(table):
            marks.append(
                Line2D(
                    [],
                    [],
                    color=MEAN_COLOUR,
                    marker="D",
                    linewidth=2.5,
                    label="The mean over seeds, with its own",
                )
            )
        figure.legend(handles=marks, loc="outside lower center", ncols=2, frameon=False, fontsize="small")
        figure.savefig(scratch, format="svg", metadata={"Date": None})


def mean_with_interval(runs: pd.DataFrame) -> tuple[float, float, float]:
    """Return the mean legal rate of several seeds, and the two ends of its 95% interval.

    The seeds' spread already holds the chance in their games. But a few seeds may agree by luck, so the
    interval is never narrower than their games alone would make it.
    """
    rates, lows, highs = runs[_RATE_COLUMNS].to_numpy().T
    mean = float(rates.mean())
    seeds = len(rates)
    from_seeds = t_interval(mean, [Variance(rates.var(ddof=1) / seeds, seeds - 1)])
    variance_in_games = np.mean(((highs - lows) / _NORMAL_INTERVAL_WIDTH) ** 2)
    from_games = t_interval(mean, [Variance(variance_in_games / seeds, _MANY_DEGREES)])
    return mean, max(0, min(from_seeds[0], from_games[0])), min(1, max(from_seeds[1], from_games[1]))


def _plot_recipe(plot: Axes, row: int, runs: pd.DataFrame) -> None:
    rates, lows, highs = runs[_RATE_COLUMNS].to_numpy().T
    heights = row + (np.linspace(0.05, 0.35, len(runs)) if len(runs) > 1 else np.zeros(1))
    plot.hlines(heights, lows, highs, color=RUN_COLOUR, linewidth=1)
    plot.plot(rates, heights, "o", color=RUN_COLOUR, markersize=4)
    if len(runs) > 1:
        mean, low, high = mean_with_interval(runs)
        plot.hlines(row - 0.17, low, high, color=MEAN_COLOUR, linewidth=2.5)
        plot.plot(mean, row - 0.17, "D", color=MEAN_COLOUR)


def _label(values: tuple[str, ...], runs: pd.DataFrame, shows_size: bool) -> str:
    label = ", ".join(values)
    if shows_size and runs["parameters"].notna().all():
        label += f"\n{runs['parameters'].iloc[0]:,} parameters"
    return label
