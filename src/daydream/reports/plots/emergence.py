"""Draws emergence.png, which shows how well a probe reads the board by layer, ply, step and edit.

It also shows what the gates of a memory learn. There is a column for each group of seeds, and a
line for each seed.
"""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from daydream.probes.emergence import SeedGroup, SeedResults, changed_squares_of, seed_groups
from daydream.reports.plots.style import BLUE, GOLD, GREY, PINK, STYLE
from daydream.results.base import Proportion
from daydream.results.probes import EditComparison
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic
from daydream.util.text import counted

Plotter = Callable[[Axes, SeedResults], None]


def write_plot(tiers: list[Path], out: Path) -> None:
    groups = seed_groups(tiers)
    if not groups:
        raise DaydreamError("No probe has a changed square to read. Give the tier a corpus of longer games.")
    with atomic(out) as scratch:
        scratch.write_bytes(draw_emergence(groups))


def draw_emergence(groups: Sequence[SeedGroup]) -> bytes:
    """Return the plot as a PNG."""
    runs = [run for group in groups for run in group.runs]
    rows: dict[str, Plotter] = {
        "changed squares read right": _plot_by_layer,
        "all squares read right": _plot_by_ply,
    }
    if any(run.checkpoint_curve for run in runs):
        rows["on unseen games"] = _plot_by_step
    if any(run.checkpoint_curve and run.checkpoint_curve.steps[-1].gates for run in runs):
        rows["mean of the gate"] = _plot_gates
    if any(run.edits_report for run in runs):
        rows["legal on the edited board"] = _plot_edits

    with matplotlib.rc_context(STYLE):
        figure = Figure((1.8 + 3.4 * max(len(groups), 1.6), 2.9 * len(rows)), layout="constrained")
        grid = figure.subplots(len(rows), len(groups), squeeze=False, sharey=True)
        for (measure, plot), row_of_axes in zip(rows.items(), grid, strict=True):
            _plot_row(row_of_axes, groups, plot)
            row_of_axes[0].set_ylabel(measure)
        for group, axes in zip(groups, grid[0], strict=True):
            title = f"{group.name}\n{group.kind}, {group.board}, {counted(len(group.runs), 'seed')}"
            axes.set_title(title, parse_math=False)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()


def _plot_row(row_of_axes: Any, groups: Sequence[SeedGroup], plot: Plotter) -> None:
    handle_by_label: dict[str, Any] = {}  # Every seed repeats the labels, and the legend needs each once.
    for group, axes in zip(groups, row_of_axes, strict=True):
        for run in group.runs:
            plot(axes, run)
        axes.set(ylim=(0, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.grid(axis="y")
        handles, labels = axes.get_legend_handles_labels()
        handle_by_label.update(zip(labels, handles, strict=True))
    row_of_axes[-1].legend(
        handle_by_label.values(), handle_by_label, loc="upper left", bbox_to_anchor=(1.02, 1)
    )


def _plot_line(
    axes: Axes,
    x: Sequence[Any],
    proportions: Sequence[Proportion],
    label: str,
    colour: str,
    style: str = ".-",
) -> None:
    axes.plot(
        x, [proportion.rate for proportion in proportions], style, color=colour, label=label, linewidth=1
    )
    lows, highs = zip(*(proportion.interval for proportion in proportions), strict=True)
    axes.vlines(x, lows, highs, colors=colour, linewidth=1)


def _plot_by_layer(axes: Axes, run: SeedResults) -> None:
    for label, scores, colour in (("trained", run.trained, GOLD), ("untrained", run.untrained, BLUE)):
        names = [name.removeprefix("layer.") for name in scores.layers]
        _plot_line(
            axes, names, [changed_squares_of(layer) for layer in scores.layers.values()], label, colour
        )
    if majority := run.probe_report.majority:
        axes.axhline(changed_squares_of(majority).rate, color=GREY, linestyle=":", label="commonest piece")
    axes.set_xlabel("layer (0 is the embedding)")


def _plot_by_ply(axes: Axes, run: SeedResults) -> None:
    for label, scores, colour in (("trained", run.trained, GOLD), ("untrained", run.untrained, BLUE)):
        middles = [sum(map(int, band.split("-"))) / 2 for band in scores.by_ply]
        _plot_line(axes, middles, list(scores.by_ply.values()), label, colour)
    axes.set_xlabel("ply")


def _plot_by_step(axes: Axes, run: SeedResults) -> None:
    if not run.checkpoint_curve:
        return
    checkpoints = run.checkpoint_curve.steps
    steps = [checkpoint.step for checkpoint in checkpoints]
    _plot_line(axes, steps, [checkpoint.legal_rate for checkpoint in checkpoints], "legal attempts", PINK)
    _plot_line(axes, steps, list(map(changed_squares_of, checkpoints)), "changed squares\nread right", GOLD)
    _label_steps(axes, steps)


def _plot_gates(axes: Axes, run: SeedResults) -> None:
    """Plot the three gates that carry a piece, in the layer that ends up reading the origin most."""
    checkpoints = run.checkpoint_curve.steps if run.checkpoint_curve else []
    by_step = {checkpoint.step: checkpoint.gates for checkpoint in checkpoints if checkpoint.gates}
    if not by_step:
        axes.set_xticks([])
        axes.set_xlabel("it has no gates")
        return
    final = by_step[max(by_step)]
    layer = max(final, key=lambda name: final[name].origin.query)
    gates = [by_layer[layer] for by_layer in by_step.values()]
    lines = [
        ("reads the origin", GOLD, [each.origin.query for each in gates]),
        ("erases the origin", BLUE, [each.origin.erase for each in gates]),
        ("writes the target", PINK, [each.target.write for each in gates]),
    ]
    for label, colour, means in lines:
        axes.plot(list(by_step), means, ".-", color=colour, label=label, linewidth=1)
    _label_steps(axes, list(by_step))


def _label_steps(axes: Axes, steps: list[int]) -> None:
    axes.set_xscale("symlog", linthresh=steps[1], linscale=0.3)
    axes.set_xticks(steps, map(str, steps), size=8, rotation=45)
    axes.set(xlabel="training step", xlim=(-0.3 * steps[1], 1.2 * steps[-1]))
    axes.minorticks_off()


def _plot_edits(axes: Axes, run: SeedResults) -> None:
    report = run.edits_report
    if not report:
        return
    comparisons: dict[str, EditComparison]
    if report.scales:
        comparisons = {f"{each.scale:g}": each for each in sorted(report.scales, key=lambda each: each.scale)}
        axes.set_xlabel("multiple of the probe direction subtracted")
        style = ".-"
    else:
        comparisons = report.edits
        axes.set_xlabel("edit to its memory")
        style = "o"
    x = list(comparisons)
    _plot_line(axes, x, [each.edited.legal for each in comparisons.values()], "edited", GOLD, style)
    _plot_line(
        axes, x, [each.unrelated.legal for each in comparisons.values()], "unrelated edit", PINK, style
    )
    _plot_line(axes, x, [each.unedited.legal for each in comparisons.values()], "unedited", GREY, style)
