"""The inputs and settings of the default target, and of the pages and tables that compare tiers.

A comparison shows every tier that has a gate. It builds only the tiers that the command asks for, and reads
the others as they are, marking those that are outdated.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daydream.pipeline.plans.outside import can_be_probed
from daydream.pipeline.request import BuildRequest, Wildcards

# Each tier has an entry. For a member of a grid it holds "grid" and "labels", and for any other it is empty.
GridLabels = dict[str, dict[str, Any]]

_DEFAULT_FILES = ("gate.json", "heldout.json", "dream.html", "exam.html")
_FILES_OF_OWN_MODELS = (
    "heldout.json",
    "training/run.json",
    "corpus.json",
    "probe.json",
    "edits.json",
    "checkpoints.json",
)
_FILES_OF_TRAINING = ("training/run.json", "corpus.json")
_COMPARISON_FILES = ("report.html", "summary.csv")
_PROBE_FILES = ("probe.json", "edits.json", "checkpoints.json")
_PANEL_FILES = ("panel.json", "retries.json", "changed_rules.json")
_SNAKEMAKE_REPORT_FILES = (
    *_DEFAULT_FILES,
    *_PROBE_FILES,
    *_PANEL_FILES,
    "exam.json",
    "emergence.png",
    "compute.png",
    "sweep.png",
    "scaling.svg",
    "balance.json",
    "rating.json",
)


def everything(request: BuildRequest, _: Wildcards = None) -> list[str]:
    """Return the files of the default target. Snakemake's own report takes all that is built and current."""
    request.builds_everything = True
    if not request.options.report:
        return _default_files(request)
    files = [request.file(tier, file) for tier in request.config.tiers for file in _SNAKEMAKE_REPORT_FILES]
    files += [str(request.results / name) for name in (*_COMPARISON_FILES, "balance.html")]
    if request.config.calibration.source:
        files.append(request.file("calibration", "validation.png"))
    built = [file for file in files if Path(file).exists()]
    outdated = request.find_outdated(built)
    for file, reason in outdated.items():
        print(f"{file} is outdated, and is left out: {reason}.", file=sys.stderr)
    return [file for file in built if file not in outdated]


def _default_files(request: BuildRequest) -> list[str]:
    across_tiers = [str(request.results / name) for name in _COMPARISON_FILES]
    return _files(request, request.config.default_tiers, _DEFAULT_FILES) + across_tiers


def asked_for(request: BuildRequest) -> list[str]:
    """Return the files that the command names, directly or as `all` or a grid."""
    files = []
    for target in request.targets:
        if target == "all":
            files += _default_files(request)
        elif target in request.config.grids:
            files += [request.file(target, "scaling.svg"), str(request.results / "summary.csv")]
        else:
            files.append(target)
    return sorted(set(files))


@dataclass(frozen=True)
class Comparison:
    """The files of each tier that a page or a table is made from."""

    needs: tuple[str, ...]  # These are built for every tier that the command asks for.
    may_read: tuple[str, ...]  # These are shown if they exist, and are built only if the command names them.

    def inputs(self, request: BuildRequest, _: Wildcards = None) -> list[str]:
        """Return the files that must be built before the comparison is."""
        asked = asked_for(request)
        asked += _probe_results(request, request.tiers_asked_for("emergence.png"))
        asked += _checkpoint_curves(request, request.tiers_asked_for("compute.png"))
        asked += [file.removesuffix("html") + "json" for file in asked if file.endswith("/exam.html")]
        extras = [file for file in asked if Path(file).name in self.may_read]
        return (
            []
            if request.options.report
            else [*_files(request, _tiers_to_build(request), self.needs), *extras]
        )

    def reads(self, request: BuildRequest, _: Wildcards = None) -> list[str]:
        """Return those files, and the existing ones of all the other tiers."""
        inputs = set(self.inputs(request))
        files = _files(request, shown_tiers(request), self.needs + self.may_read)
        return [file for file in files if file in inputs or Path(file).exists()]

    def outdated(self, request: BuildRequest, _: Wildcards = None) -> dict[str, str]:
        """Return the tiers that the comparison must mark as outdated, each with the reason."""
        return reasons_by_tier(request, self.reads(request))


def reasons_by_tier(request: BuildRequest, files: list[str]) -> dict[str, str]:
    """Return the tiers for which one of these files is outdated, each with its reasons in one sentence."""
    reasons: dict[str, list[str]] = {}
    for file, reason in request.find_outdated(files).items():
        tier = Path(file).relative_to(request.results).parts[0]
        is_known = tier in request.config.tiers
        reasons.setdefault(tier, []).append(reason if is_known else "the config has no tier of this name")
    return {tier: "; ".join(dict.fromkeys(found)) for tier, found in reasons.items()}


REPORT = Comparison(
    needs=(
        "gate.json",
        "attempts.parquet",
        "harness.json",
        "model",
        "rules.json",
        "heldout.json",
        "probe.json",
    ),
    may_read=(
        "rating.json",
        "dream.html",
        "edits.json",
        "checkpoints.json",
        "exam.json",
        "exam.html",
        *_PANEL_FILES,
    ),
)
SUMMARY = Comparison(
    needs=("gate.json", "heldout.json", "training/run.json", "corpus.json"),
    may_read=("exam.json", *_PANEL_FILES),
)


def shown_tiers(request: BuildRequest, _: Wildcards = None) -> GridLabels:
    """Return the tiers that a comparison shows."""
    return _with_grid_labels(
        request, sorted({*_tiers_with_gates(request), *_expand_grids(request, _tiers_to_build(request))})
    )


def results_folder(request: BuildRequest, _: Wildcards = None) -> str:
    return str(request.results)


def folders(request: BuildRequest, _: Wildcards = None) -> list[str]:
    return [str(request.folder(tier)) for tier in shown_tiers(request)]


def grid_members(request: BuildRequest, _: Wildcards = None) -> list[str]:
    return [tier for tier, grid_labels in shown_tiers(request).items() if grid_labels]


def grid_results(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the files that a grid's plot is drawn from."""
    return _files(request, [wildcards.tier], SUMMARY.needs)


def probe_results(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    return _probe_results(request, [wildcards.tier])


def compute_results(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the files that compute.png is drawn from."""
    curves = _checkpoint_curves(request, [wildcards.tier])
    return [*_files(request, [wildcards.tier], ["gate.json", "model"]), *curves]


def member_folders(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    return [str(request.folder(tier)) for tier in _expand_grids(request, [wildcards.tier])]


def _probe_results(request: BuildRequest, names: Iterable[str]) -> list[str]:
    """Return those of probe.json, edits.json and checkpoints.json that each tier can have."""
    files = []
    for name in _expand_grids(request, names):
        tier = request.config.tier(name)
        possible = ["probe.json"]
        if tier.outside.model or tier.tokenizer != "ply" or tier.has_beliefs:
            possible.append("edits.json")
        if tier.training.keep_checkpoints and not tier.outside.model:
            possible.append("checkpoints.json")
        if can_be_probed(request, name):
            files += [request.file(name, file) for file in possible]
    return files


def _checkpoint_curves(request: BuildRequest, names: Iterable[str]) -> list[str]:
    return [file for file in _probe_results(request, names) if file.endswith("checkpoints.json")]


def grid_tiers(request: BuildRequest, wildcards: Wildcards) -> GridLabels:
    return _with_grid_labels(request, _expand_grids(request, [wildcards.tier]))


def _with_grid_labels(request: BuildRequest, tiers: Iterable[str]) -> GridLabels:
    placed = {
        member: {"grid": grid, "labels": labels}
        for grid, members in request.config.grids.items()
        for member, labels in members.items()
    }
    return {tier: placed.get(tier, {}) for tier in tiers}


def _tiers_with_gates(request: BuildRequest) -> list[str]:
    return [path.parent.name for path in request.results.glob("*/gate.json")]


def _tiers_to_build(request: BuildRequest) -> list[str]:
    """Return the tiers and grids that must be up to date before a comparison is made."""
    if request.options.report:
        return []
    config = request.config
    with_gates = _tiers_with_gates(request)
    names = request.tiers_asked_for("gate.json", "release", "scaling.svg", "emergence.png", "compute.png")
    names += [target for target in request.targets if target in config.grids]
    # If the command works on a tier that is shown, the tier must not change after the page is made.
    names += sorted(set(request.tiers_asked_for()).intersection(with_gates, config.tiers))
    if "all" in request.targets or not (names or with_gates):
        names += config.default_tiers
    return names


def _expand_grids(request: BuildRequest, names: Iterable[str]) -> list[str]:
    """Replace the name of each grid by the names of its members."""
    return list(dict.fromkeys(tier for name in names for tier in request.config.grids.get(name, [name])))


def _files(request: BuildRequest, names: Iterable[str], files: Iterable[str]) -> list[str]:
    """Return the paths of these files in these tiers, without those that a tier cannot have."""
    files = list(files)
    return [
        request.file(tier, file)
        for tier in _expand_grids(request, names)
        for file in files
        if not _is_left_out(request, tier, file)
    ]


def _is_left_out(request: BuildRequest, name: str, file: str) -> bool:
    tier = request.config.tiers.get(name)
    if tier and tier.outside.model:
        return file in _FILES_OF_OWN_MODELS
    return bool(tier and tier.pretrained) and file in _FILES_OF_TRAINING
