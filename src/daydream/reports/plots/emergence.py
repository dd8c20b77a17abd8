"""emergence.png: the board by layer, by ply, by step of training and under edits. A line for each seed."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from daydream.probes.emergence import Group, Run, groups
from daydream.reports.drawing.palette import COLOURS, REASON_COLOURS
from daydream.reports.plots.sweep import STYLE
from daydream.results.statistics import Share
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic

_GOLD, _GREY = COLOURS["lucid"], COLOURS["muted"]
_BLUE, _PINK = REASON_COLOURS["empty_origin"], REASON_COLOURS["blocked"]
_CONDITIONS = {
    "edited": ("edited", _GOLD),
    "unrelated": ("unrelated edit", _PINK),
    "unedited": ("unedited", _GREY),
}


def write_plot(tiers: list[Path], out: Path) -> None:
    if not (found := groups(tiers)):
        raise DaydreamError("No probe has a changed square to read. Give the tier a corpus of longer games.")
    with atomic(out) as scratch:
        scratch.write_bytes(draw(found))


def draw(found: Sequence[Group]) -> bytes:
    """A PNG with a column for each group."""
    runs = [run for group in found for run in group.runs]
    rows = [_by_layer, _by_ply]
    rows += [_by_step] * any(run.steps for run in runs) + [_edits] * any(run.edits for run in runs)
    with matplotlib.rc_context(STYLE):
        figure = Figure((1.8 + 3.4 * max(len(found), 1.6), 2.9 * len(rows)), layout="constrained")
        grid = figure.subplots(len(rows), len(found), squeeze=False, sharey=True)
        for row, plots in zip(rows, grid, strict=True):
            legend: dict[str, Any] = {}
            for group, axes in zip(found, plots, strict=True):
                for run in group.runs:
                    row(axes, run)
                axes.set(ylim=(0, 1.02))
                axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
                axes.grid(axis="y")
                legend |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
            plots[0].set_ylabel(_MEASURES[row])
            plots[-1].legend(legend.values(), legend, loc="upper left", bbox_to_anchor=(1.02, 1))
        for group, axes in zip(found, grid[0], strict=True):
            seeds = f"{len(group.runs)} seed{'s' * (len(group.runs) > 1)}"
            axes.set_title(f"{group.name}\n{group.kind}, {group.board}, {seeds}", parse_math=False)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()


def _line(
    axes: Axes, places: Sequence[Any], shares: Sequence[Share], label: str, colour: str, look: str = ".-"
) -> None:
    axes.plot(places, [share["rate"] for share in shares], look, color=colour, label=label, linewidth=1)
    low, high = zip(*(share["interval"] for share in shares), strict=True)
    axes.vlines(places, low, high, colors=colour, linewidth=1)


def _by_layer(axes: Axes, run: Run) -> None:
    for network, colour in (("trained", _GOLD), ("untrained", _BLUE)):
        layers = run.probe[network]["layers"]
        names = [name.removeprefix("layer.") for name in layers]
        _line(axes, names, [scores["changed_squares"] for scores in layers.values()], network, colour)
    axes.axhline(run.score("majority")["rate"], color=_GREY, linestyle=":", label="commonest piece")
    axes.set_xlabel("layer (0 is the embedding)")


def _by_ply(axes: Axes, run: Run) -> None:
    for network, colour in (("trained", _GOLD), ("untrained", _BLUE)):
        bands = run.probe[network]["by_ply"]
        middles = [sum(map(int, band.split("-"))) / 2 for band in bands]
        _line(axes, middles, list(bands.values()), network, colour)
    axes.set_xlabel("ply")


def _by_step(axes: Axes, run: Run) -> None:
    if not run.steps:
        return
    steps = [step["step"] for step in run.steps]
    for measure, label, colour in (
        ("legal_rate", "legal attempts", _PINK),
        ("changed_squares", "changed squares\nread right", _GOLD),
    ):
        _line(axes, steps, [step[measure] for step in run.steps], label, colour)
    axes.set_xscale("symlog", linthresh=steps[1], linscale=0.3)
    axes.set_xticks(steps, map(str, steps), size=8)
    axes.set(xlabel="training step", xlim=(-0.3 * steps[1], 1.2 * steps[-1]))
    axes.minorticks_off()


def _edits(axes: Axes, run: Run) -> None:
    if not run.edits:
        return
    if "scales" in run.edits:
        results = {
            f"{each['scale']:g}": each for each in sorted(run.edits["scales"], key=lambda each: each["scale"])
        }
        axes.set_xlabel("multiple of the probe direction subtracted")
    else:
        results = run.edits["edits"]
        axes.set_xlabel("edit to its memory")
    for condition, (label, colour) in _CONDITIONS.items():
        shares = [result[condition]["legal"] for result in results.values()]
        _line(axes, list(results), shares, label, colour, ".-" if "scales" in run.edits else "o")


_MEASURES = {
    _by_layer: "changed squares read right",
    _by_ply: "all squares read right",
    _by_step: "on unseen games",
    _edits: "legal on the edited board",
}
