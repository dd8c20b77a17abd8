"""Does a board emerge in a model, and does the model use it? The verdicts for the report and its plot.

They are drawn from the probe.json, edits.json and checkpoints.json of several tiers. Tiers that differ only
in their training seed form a group, and a claim must hold for every seed of the group.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypedDict, TypeVar

from daydream.game.rules import Rules
from daydream.model.description import describe_folder
from daydream.results.base import Proportion
from daydream.results.exam_figures import percent
from daydream.results.model import ModelFile
from daydream.results.outside import OutsideModelRecord
from daydream.results.probes import (
    BoardScores,
    CheckpointCurve,
    EditComparison,
    EditsReport,
    NetworkScores,
    ProbeReport,
)
from daydream.util.files import fingerprint

# A probe must read this share of the changed squares for the verdict "yes", and not "in part".
WELL_READ_SHARE = 0.95
NOT_MEASURED = "–"

_Report = TypeVar("_Report", ProbeReport, EditsReport, CheckpointCurve)


@dataclass(frozen=True)
class SeedResults:
    """What was measured on the model of one seed. Its probe has a score on changed squares."""

    tier: str
    probe_report: ProbeReport
    edits_report: EditsReport | None  # None if it is not built
    checkpoint_curve: CheckpointCurve | None  # None if it is not built

    @property
    def trained(self) -> NetworkScores:
        """The scores of the probes on the model."""
        assert self.probe_report.trained
        return self.probe_report.trained

    @property
    def untrained(self) -> NetworkScores:
        """The scores of the probes on an untrained network of the same shape."""
        assert self.probe_report.untrained
        return self.probe_report.untrained

    @property
    def removal(self) -> EditComparison:
        """The scores of the edit that removes a piece. The edits must be built."""
        assert self.edits_report
        return self.edits_report.edits["remove"]

    @property
    def halfway_step(self) -> int:
        """The first checkpoint that has half of what training adds to the accuracy on changed squares.

        The checkpoint curve must be built.
        """
        assert self.checkpoint_curve
        checkpoints = self.checkpoint_curve.steps
        rates = [changed_squares_of(checkpoint).rate for checkpoint in checkpoints]
        halfway = (rates[0] + rates[-1]) / 2
        return next(each.step for each, rate in zip(checkpoints, rates, strict=True) if rate >= halfway)


class EmergenceFigures(TypedDict):
    """A group's cells in the report's tables. Each is a range over the seeds, such as "91.2% to 93.0%"."""

    changed: str  # the share of changed squares that the probe reads right
    untrained: str  # the same share for an untrained network
    whole: str  # the share of boards that the probe reads wholly right
    layer: str  # what the probe reads, such as "layer 3" or "memory"
    halfway: str  # the step by which half of the probe's accuracy was learned
    # The share of samples that are legal on a board without one piece, when the model has had:
    edited: str  # that piece removed
    unedited: str  # no edit
    unrelated: str  # another piece removed
    # The share of the legal moves' probability that is on moves which the removal opens:
    opened: str  # with the edit
    opened_unedited: str  # without the edit


@dataclass(frozen=True)
class SeedGroup:
    """Models that were trained alike but for their seed. A verdict is "yes" only if it holds for them all."""

    rules: Rules
    kind: str  # such as "GPT" or "board model"
    runs: list[SeedResults]  # one for each seed

    @property
    def name(self) -> str:
        """The name of the first tier, without the seed that a grid of tiers adds to it."""
        return re.sub(r"-seed\d+", "", self.runs[0].tier)

    @property
    def board(self) -> str:
        """The size of the board, such as "8×8"."""
        return f"{self.rules.grid.files}×{self.rules.grid.ranks}"

    @property
    def edited(self) -> list[SeedResults]:
        """The seeds whose edits are built."""
        return [run for run in self.runs if run.edits_report]

    @property
    def emerges(self) -> str:
        """Whether a board emerges: "yes", "in part" or "no".

        It does in part if the probe's interval on changed squares lies above that of an untrained network.
        """
        for run in self.runs:
            trained_low, _ = changed_squares_of(run.trained).interval
            _, untrained_high = changed_squares_of(run.untrained).interval
            if trained_low <= untrained_high:
                return "no"
        is_read_well = all(changed_squares_of(run.trained).rate >= WELL_READ_SHARE for run in self.runs)
        return "yes" if is_read_well else "in part"

    def gains(self, measure: Literal["legal", "probability", "opened"]) -> str:
        """Say whether removing a piece beats both controls in this measure: "yes", "no" or NOT_MEASURED."""
        if not self.edited:
            return NOT_MEASURED
        lower_bounds = []
        for run in self.edited:
            for gain in (run.removal.gain_over_unedited, run.removal.gain_over_unrelated):
                lower_bounds.append(getattr(gain, measure).interval[0])
        return "yes" if all(bound > 0 for bound in lower_bounds) else "no"

    def figures(self) -> EmergenceFigures:
        """Return the figures behind the verdicts, written out for the report."""
        removals = [run.removal for run in self.edited]
        layers = _format_range((run.probe_report.layer for run in self.runs), str)
        return EmergenceFigures(
            changed=_format_rates(changed_squares_of(run.trained) for run in self.runs),
            untrained=_format_rates(changed_squares_of(run.untrained) for run in self.runs),
            whole=_format_rates(run.trained.whole_board for run in self.runs),
            layer="memory" if self.runs[0].probe_report.reads == "memory" else f"layer {layers}",
            halfway=_format_range(
                (run.halfway_step for run in self.runs if run.checkpoint_curve), "{:,}".format
            ),
            edited=_format_rates(removal.edited.legal for removal in removals),
            unedited=_format_rates(removal.unedited.legal for removal in removals),
            unrelated=_format_rates(removal.unrelated.legal for removal in removals),
            opened=_format_rates(removal.edited.opened for removal in removals),
            opened_unedited=_format_rates(removal.unedited.opened for removal in removals),
        )


def seed_groups(tier_folders: Iterable[Path]) -> list[SeedGroup]:
    """Read the tiers' results, and group the tiers that differ only in their seed. Small boards come first.

    A tier is left out if its probe has no score on changed squares, as is so for a probe of the first
    release.
    """
    group_by_recipe: dict[str, SeedGroup] = {}
    for folder in tier_folders:
        model: ModelFile | OutsideModelRecord | None
        model = ModelFile.read_if_there(folder / "model" / ModelFile.FILE_NAME)
        model = model or OutsideModelRecord.read_if_there(folder / "model" / OutsideModelRecord.FILE_NAME)
        if model is None:
            continue
        model_hash = model.sha256
        probe = _read_if_about_model(ProbeReport, folder, model_hash)
        edits = _read_if_about_model(EditsReport, folder, model_hash)
        curve = _read_if_about_model(CheckpointCurve, folder, model_hash)
        if not (probe and probe.trained and probe.trained.changed_squares):
            continue
        rules = Rules.read(folder / "model" / "rules.json")
        recipe = fingerprint([rules.key, _recipe_without_seed(model)])
        if recipe not in group_by_recipe:
            description = (
                model.dreamer if isinstance(model, OutsideModelRecord) else describe_folder(folder / "model")
            )
            group_by_recipe[recipe] = SeedGroup(rules, description.kind, [])
        _add_seed(group_by_recipe[recipe].runs, SeedResults(folder.name, probe, edits, curve))
    return sorted(group_by_recipe.values(), key=lambda group: group.rules.grid.squares)


def _recipe_without_seed(model: ModelFile | OutsideModelRecord) -> list[object]:
    """Return what the seeds of one recipe have in common. A model that we did not train stands alone."""
    if isinstance(model, OutsideModelRecord) or model.changed_from:
        return [model.sha256]
    training = (model.training or {}) | {"seed": None}
    return [model.corpus_sha256, model.model.model_dump(), training, model.user_code]


def _read_if_about_model(report_type: type[_Report], folder: Path, model_hash: str) -> _Report | None:
    """Read one of a tier's results. Return None if it is not built, or if an earlier model left it behind."""
    report = report_type.read_if_there(folder / report_type.FILE_NAME)
    return report if report and report.model == model_hash else None


def _add_seed(runs: list[SeedResults], new: SeedResults) -> None:
    """Add a tier's results to a group's. Two tiers with the same weights are one seed, and so are merged."""
    for index, run in enumerate(runs):
        if run.probe_report.model == new.probe_report.model:
            runs[index] = replace(
                run,
                edits_report=run.edits_report or new.edits_report,
                checkpoint_curve=run.checkpoint_curve or new.checkpoint_curve,
            )
            return
    runs.append(new)


def changed_squares_of(scores: BoardScores) -> Proportion:
    """Return the score on changed squares. Only tiers that have one are grouped."""
    assert scores.changed_squares
    return scores.changed_squares


def _format_rates(measured: Iterable[Proportion]) -> str:
    return _format_range((proportion.rate for proportion in measured), percent)


def _format_range(values: Iterable[float], write: Callable[[float], str]) -> str:
    """Write the lowest and the highest value, or only one of them if they would read the same."""
    ordered = sorted(values)
    if not ordered:
        return NOT_MEASURED
    lowest = write(ordered[0])
    highest = write(ordered[-1])
    return lowest if lowest == highest else f"{lowest} to {highest}"
