"""Draws validation.png, which shows how a calibration does on the games that were held out of it."""

import logging
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from daydream.rating.calibration.stages import write_run_record, write_validation
from daydream.reports.plots.style import BLUE, GOLD, GREY, PINK, STYLE
from daydream.results.calibration import CalibrationValidation, RatedBand, RatedGroup
from daydream.util.files import atomic

log = logging.getLogger(__name__)


def validate_and_plot(
    fitted: Path, sample: Path, shards: list[Path], out: Path, plot: Path, seed: int
) -> None:
    """Write validation.json to `out`, and its picture to `plot`."""
    verdict = write_validation(fitted, sample, shards, out, seed)
    log.info(verdict)
    plot_validation(CalibrationValidation.read(out), plot)
    write_run_record(fitted, [out, plot])


def plot_validation(validation: CalibrationValidation, out: Path) -> None:
    with matplotlib.rc_context(STYLE), atomic(out) as scratch:
        figure = Figure((10, 7.4), layout="constrained")
        axes = figure.subplots(2, 2)
        _plot_ratings(axes[0, 0], validation.bands)
        _plot_speeds(axes[0, 1], validation.speeds)
        _plot_move_match(axes[1, 0], validation.bands)
        _plot_z_scores(axes[1, 1], validation)
        figure.savefig(scratch, format="png", dpi=100)


def _error_bars(groups: Sequence[RatedGroup]) -> np.ndarray:
    """Return how far each interval reaches below its IPR and above it, [2, groups]."""
    return np.abs(np.array([group.interval for group in groups]).T - [group.ipr for group in groups])


def _plot_ratings(axes: Axes, bands: list[RatedBand]) -> None:
    ends = [bands[0].lowest_rating, bands[-1].highest_rating]
    axes.plot(ends, ends, "--", color=GREY, linewidth=1)
    real = [band.elo for band in bands]
    estimated = [band.ipr for band in bands]
    axes.errorbar(real, estimated, _error_bars(bands), fmt="o", color=GOLD)
    axes.set(title="IPR by rating band, with 95% intervals", xlabel="real rating", ylabel="IPR")
    axes.grid()


def _plot_speeds(axes: Axes, speeds: dict[str, RatedGroup]) -> None:
    groups = list(speeds.values())
    x = np.arange(len(groups))
    ignored = [group.level - group.elo for group in groups]
    allowed_for = [group.ipr - group.elo for group in groups]
    axes.plot(x - 0.1, ignored, "o", color=BLUE, label="time control ignored")
    axes.errorbar(
        x + 0.1, allowed_for, _error_bars(groups), fmt="o", color=GOLD, label="time control allowed for"
    )
    axes.axhline(0, linestyle="--", color=GREY, linewidth=1)
    axes.set_xticks(x, list(speeds))
    axes.set(title="IPR less the real rating, by time control", ylabel="Elo")
    axes.legend(loc="lower right")
    axes.grid(axis="y")


def _plot_move_match(axes: Axes, bands: list[RatedBand]) -> None:
    real = [band.elo for band in bands]
    axes.plot(real, [band.move_match.projected for band in bands], "-", color=BLUE, label="projected")
    axes.plot(real, [band.move_match.actual for band in bands], "o", color=GOLD, label="actual")
    axes.set(title="Move match", xlabel="real rating")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    axes.legend()
    axes.grid()


def _plot_z_scores(axes: Axes, validation: CalibrationValidation) -> None:
    honest = validation.honest["unit"]["move_match"].scores
    assisted = validation.assisted["unit"]["move_match"].scores
    edges = np.arange(np.floor(min(honest + assisted)), np.ceil(max(honest + assisted)) + 0.5, 0.5).tolist()
    axes.hist(honest, edges, color=GOLD, alpha=0.85, label="honest")
    axes.hist(assisted, edges, color=PINK, alpha=0.75, label="one move in three is the engine’s")
    axes.set(
        title=f"Move match in samples of {validation.samples.games} games", xlabel="z-score", ylabel="samples"
    )
    axes.margins(y=0.25)
    axes.legend(loc="upper right")
