"""Draws compute.png, which sets each model's illegal rate against the compute that trained it.

A second panel sets the same rates against the number of parameters, beside published models. Each of those
was measured under a protocol of its own, which its label names.
"""

from operator import truediv
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FuncFormatter

from daydream.game.rules import Rules
from daydream.model.description import BOARD_MODEL, GPT, NEXT_MOVE_MODEL, describe_folder
from daydream.reports.plots.style import BLUE, GOLD, GREY, PINK, STYLE
from daydream.reports.published import REFERENCE_COUNTS
from daydream.results.gate import Gate
from daydream.results.model import FLOPS_PER_MULTIPLY, ModelFile
from daydream.results.probes import CheckpointCurve
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic

COLOUR_BY_KIND = {GPT: BLUE, NEXT_MOVE_MODEL: GOLD, BOARD_MODEL: PINK}
LABEL_BY_KIND = {
    GPT: "Plain GPT: nothing built in",
    NEXT_MOVE_MODEL: "Next-move model: slots for squares built in",
    BOARD_MODEL: "Board model: the same, taught the board",
}
LOWEST_RATE = 1e-4  # A logarithmic axis has no zero, so a lower rate is drawn here.


class PublishedModels(NamedTuple):
    """One project's models of standard chess, all of which were trained on moves alone."""

    label: str  # the project, and its protocol
    parameters: list[float]
    legal_rates: list[float]
    label_offset: tuple[int, int]  # in points, from the first model


# The figures are those that each project reports. docs/results.md names the sources.
REFERENCE = PublishedModels(
    "The reference\nits gate, 30 games", [2.66e6], [truediv(*REFERENCE_COUNTS["chess"])], (-38, -26)
)
# This follows from its recipe, which the tier regular-reference repeats: 3,000 steps of 16,384 characters.
REFERENCE_FLOPS = FLOPS_PER_MULTIPLY * 2.66e6 * 3000 * 16384
PUBLISHED = [
    REFERENCE,
    PublishedModels("hamonk\nmoves name the piece", [0.9e6], [0.859], (-58, -26)),
    PublishedModels("rukh\ngreedy", [5e6, 39e6, 115e6], [0.945, 0.991, 0.998], (10, -2)),
    PublishedModels("chess-transformer\nits own protocol", [5e6, 22e6], [0.973, 0.991], (-78, -10)),
    PublishedModels("PAWN\ngreedy, random games", [8.9e6], [0.99745], (-20, -28)),
]


class PlottedModel(NamedTuple):
    """What the plot shows of one tier."""

    kind: str
    parameters: int
    flops: int
    gate_illegal_rate: float
    illegal_rate_by_flops: dict[float, float]  # on unseen corpus games, at each checkpoint after the first


def write_plot(tiers: list[Path], out: Path) -> None:
    models = [_read_tier(folder) for folder in tiers]
    is_chess = all(Rules.read(folder / "model" / "rules.json").name == "chess" for folder in tiers)
    with atomic(out) as scratch, matplotlib.rc_context(STYLE):
        figure = Figure((10, 5), layout="constrained")
        by_compute, by_size = figure.subplots(1, 2, sharey=True)
        _plot_by_compute(by_compute, models)
        _plot_by_size(by_size, models)
        if is_chess:
            _mark_published(by_compute, REFERENCE, [REFERENCE_FLOPS])
            for project in PUBLISHED:
                _mark_published(by_size, project, project.parameters)
            by_size.set_title("By size, beside others under their own protocols")
        by_compute.set(yscale="log", ylabel="illegal attempts", ylim=(None, 1.1))
        by_compute.yaxis.set_major_formatter(FuncFormatter(lambda rate, _: f"{100 * rate:g}%"))
        kinds = [kind for kind in COLOUR_BY_KIND if any(model.kind == kind for model in models)]
        handles = [Line2D([], [], color=COLOUR_BY_KIND[kind], label=LABEL_BY_KIND[kind]) for kind in kinds]
        figure.legend(handles=handles, loc="outside lower center", ncols=3)
        figure.savefig(scratch, format="png", dpi=110)


def _read_tier(folder: Path) -> PlottedModel:
    model = ModelFile.read(folder / "model" / ModelFile.FILE_NAME)
    if not model.training_flops or not model.step:
        raise DaydreamError(f"{folder.name} does not record how long it was trained. Train it again.")
    curve = CheckpointCurve.read_if_there(folder / CheckpointCurve.FILE_NAME)
    checkpoints = curve.steps if curve and curve.model == model.sha256 else []
    flops_per_step = model.training_flops / model.step
    return PlottedModel(
        kind=describe_folder(folder / "model").kind,
        parameters=model.parameters,
        flops=model.training_flops,
        gate_illegal_rate=max(LOWEST_RATE, 1 - Gate.read(folder / Gate.FILE_NAME).legal_move_rate.rate),
        illegal_rate_by_flops={
            each.step * flops_per_step: max(LOWEST_RATE, 1 - each.legal_rate.rate)
            for each in checkpoints
            if each.step
        },
    )


def _plot_by_compute(axes: Axes, models: list[PlottedModel]) -> None:
    for model in models:
        colour = COLOUR_BY_KIND.get(model.kind, GREY)
        curve = model.illegal_rate_by_flops
        axes.plot(list(curve), list(curve.values()), ".-", color=colour, linewidth=1, markersize=4)
        axes.plot(model.flops, model.gate_illegal_rate, "D", color=colour)
    marks = [
        Line2D([], [], color=GREY, marker=".", linewidth=1, label="during training,\non corpus games"),
        Line2D([], [], color=GREY, marker="D", linestyle="", label="at the gate,\nagainst the engine"),
    ]
    axes.legend(handles=marks, loc="lower left", fontsize=8.5)
    axes.set(xscale="log", xlabel="training compute, in FLOPs", title="By compute")
    axes.grid(axis="y")


def _plot_by_size(axes: Axes, models: list[PlottedModel]) -> None:
    for model in models:
        axes.plot(model.parameters, model.gate_illegal_rate, "D", color=COLOUR_BY_KIND.get(model.kind, GREY))
    axes.set(xscale="log", xlabel="parameters", title="By size")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(axis="y")


def _mark_published(axes: Axes, project: PublishedModels, x: list[float]) -> None:
    rates = [1 - rate for rate in project.legal_rates]
    axes.plot(x, rates, "o:", color=GREY, markerfacecolor="none", linewidth=1)
    first_model = (x[0], rates[0])
    axes.annotate(
        project.label, first_model, project.label_offset, textcoords="offset points", color=GREY, size=8
    )
