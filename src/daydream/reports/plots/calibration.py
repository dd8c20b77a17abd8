"""validation.png: a calibration on the games that were held out of it."""

import logging
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from daydream.rating.calibration.files import record, write_validation
from daydream.reports.drawing.palette import COLOURS, REASON_COLOURS
from daydream.reports.plots.sweep import STYLE
from daydream.util.files import atomic, read_json

log = logging.getLogger(__name__)

_GOLD, _BLUE, _PINK = COLOURS["lucid"], REASON_COLOURS["empty_origin"], REASON_COLOURS["blocked"]


def validate_and_plot(
    fitted: Path, sample: Path, shards: list[Path], out: Path, plot: Path, seed: int
) -> None:
    log.info(write_validation(fitted, sample, shards, out, seed))
    plot_validation(out, plot)
    record(fitted, [out, plot])


def plot_validation(validation: Path, out: Path) -> None:
    found = read_json(validation)
    with matplotlib.rc_context(STYLE), atomic(out) as scratch:
        figure = Figure((10, 7.4), layout="constrained")
        (ratings, speeds), (matches, scores) = figure.subplots(2, 2)
        _ratings(ratings, found["bands"])
        _speeds(speeds, found["speeds"])
        _matches(matches, found["bands"])
        _scores(scores, found)
        figure.savefig(scratch, format="png", dpi=100)


def _bars(rated: list[dict[str, Any]]) -> np.ndarray:
    """How far each interval reaches below its IPR, and above."""
    return np.abs([np.subtract(one["interval"], one["ipr"]) for one in rated]).T


def _ratings(axes: Axes, bands: list[dict[str, Any]]) -> None:
    elo, ipr = ([band[name] for band in bands] for name in ("elo", "ipr"))
    ends = [bands[0]["from"], bands[-1]["to"]]
    axes.plot(ends, ends, "--", color=COLOURS["muted"], linewidth=1)
    axes.errorbar(elo, ipr, _bars(bands), fmt="o", color=_GOLD)
    axes.set(title="IPR by rating band, with 95% intervals", xlabel="real rating", ylabel="IPR")
    axes.grid()


def _speeds(axes: Axes, speeds: dict[str, dict[str, Any]]) -> None:
    places = np.arange(len(speeds))
    ignored, allowed = ([found[key] - found["elo"] for found in speeds.values()] for key in ("level", "ipr"))
    axes.plot(places - 0.1, ignored, "o", color=_BLUE, label="time control ignored")
    bars = _bars(list(speeds.values()))
    axes.errorbar(places + 0.1, allowed, bars, fmt="o", color=_GOLD, label="time control allowed for")
    axes.axhline(0, linestyle="--", color=COLOURS["muted"], linewidth=1)
    axes.set_xticks(places, list(speeds))
    axes.set(title="IPR less the real rating, by time control", ylabel="Elo")
    axes.legend(loc="lower right")
    axes.grid(axis="y")


def _matches(axes: Axes, bands: list[dict[str, Any]]) -> None:
    for key, style, colour in (("projected", "-", _BLUE), ("actual", "o", _GOLD)):
        shares = [band["move_match"][key] for band in bands]
        axes.plot([band["elo"] for band in bands], shares, style, color=colour, label=key)
    axes.set(title="Move match", xlabel="real rating")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    axes.legend()
    axes.grid()


def _scores(axes: Axes, found: dict[str, Any]) -> None:
    honest, assisted = (found[kind]["unit"]["move_match"]["scores"] for kind in ("honest", "assisted"))
    edges = np.arange(np.floor(min(honest + assisted)), np.ceil(max(honest + assisted)) + 0.5, 0.5).tolist()
    axes.hist(honest, edges, color=_GOLD, alpha=0.85, label="honest")
    axes.hist(assisted, edges, color=_PINK, alpha=0.75, label="one move in three is the engine’s")
    axes.set(
        title=f"Move match in samples of {found['samples']['games']} games",
        xlabel="z-score",
        ylabel="samples",
    )
    axes.margins(y=0.25)
    axes.legend(loc="upper right")
