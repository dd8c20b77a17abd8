"""The tiers of a page or table. Those that the command does not build anyway are read as they are."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from daydream.pipeline.request import Request, Wildcards

_BY_DEFAULT = ("gate.json", "heldout.json", "dream.html", "exam.html")
_OF_OUR_OWN = (
    "heldout.json",
    "training/run.json",
    "corpus.json",
    "probe.json",
    "edits.json",
    "checkpoints.json",
)
_ACROSS_TIERS = ("report.html", "summary.csv")
_STUDIED = ("probe.json", "edits.json", "checkpoints.json")
_REPORTED = (
    *_BY_DEFAULT,
    *_STUDIED,
    "exam.json",
    "emergence.png",
    "sweep.png",
    "scaling.svg",
    "balance.json",
    "rating.json",
)


def everything(request: Request, _: Wildcards = None) -> list[str]:
    """Return the files of the default target. Snakemake's own report takes all that is built and current."""
    request.builds_everything = True
    if not request.options.report:
        return _default_files(request)
    files = [request.file(tier, file) for tier in request.config.tiers for file in _REPORTED]
    files += [str(request.results / name) for name in (*_ACROSS_TIERS, "balance.html")]
    if request.config.calibration.source:
        files.append(request.file("calibration", "validation.png"))
    built = [file for file in files if Path(file).exists()]
    outdated = request.find_outdated(built)
    for file, reason in outdated.items():
        print(f"{file} is outdated, and is left out: {reason}.", file=sys.stderr)
    return [file for file in built if file not in outdated]


def _default_files(request: Request) -> list[str]:
    across_tiers = [str(request.results / name) for name in _ACROSS_TIERS]
    return _files(request, request.config.default_tiers, _BY_DEFAULT) + across_tiers


def asked_for(request: Request) -> list[str]:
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
    needs: tuple[str, ...]  # of each tier
    may_read: tuple[str, ...]

    def inputs(self, request: Request, _: Wildcards = None) -> list[str]:
        asked = asked_for(request)
        asked += _studies(request, request.tiers_asked_for("emergence.png"))
        asked += [file.removesuffix("html") + "json" for file in asked if file.endswith("/exam.html")]
        extras = [file for file in asked if Path(file).name in self.may_read]
        return [] if request.options.report else [*_files(request, _own(request), self.needs), *extras]

    def reads(self, request: Request, _: Wildcards = None) -> list[str]:
        inputs = set(self.inputs(request))
        files = _files(request, places(request), self.needs + self.may_read)
        return [file for file in files if file in inputs or Path(file).exists()]

    def outdated(self, request: Request, _: Wildcards = None) -> dict[str, str]:
        return reasons_by_tier(request, self.reads(request))


def reasons_by_tier(request: Request, files: list[str]) -> dict[str, str]:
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
    may_read=("rating.json", "dream.html", "edits.json", "checkpoints.json", "exam.json", "exam.html"),
)
SUMMARY = Comparison(
    needs=("gate.json", "heldout.json", "training/run.json", "corpus.json"), may_read=("exam.json",)
)


def places(request: Request, _: Wildcards = None) -> dict[str, dict[str, Any]]:
    """Each tier to show, with the grid that it belongs to and its labels there."""
    return _places(request, sorted({*_built(request), *_members(request, _own(request))}))


def results_folder(request: Request, _: Wildcards = None) -> str:
    return str(request.results)


def folders(request: Request, _: Wildcards = None) -> list[str]:
    return [str(request.folder(tier)) for tier in places(request)]


def grid_members(request: Request, _: Wildcards = None) -> list[str]:
    return [tier for tier, place in places(request).items() if place]


def grid_results(request: Request, wildcards: Wildcards) -> list[str]:
    return _files(request, [wildcards.tier], SUMMARY.needs)


def studies(request: Request, wildcards: Wildcards) -> list[str]:
    return _studies(request, [wildcards.tier])


def member_folders(request: Request, wildcards: Wildcards) -> list[str]:
    return [str(request.folder(tier)) for tier in _members(request, [wildcards.tier])]


def _studies(request: Request, names: Iterable[str]) -> list[str]:
    """Those that each tier can have."""
    files = []
    for name in _members(request, names):
        tier = request.config.tier(name)
        can_have = (True, tier.tokenizer != "ply" or tier.training.boards, tier.training.keep_checkpoints)
        files += _files(request, [name], compress(_STUDIED, can_have))
    return files


def grid_places(request: Request, wildcards: Wildcards) -> dict[str, dict[str, Any]]:
    return _places(request, _members(request, [wildcards.tier]))


def _places(request: Request, tiers: Iterable[str]) -> dict[str, dict[str, Any]]:
    placed = {
        member: {"grid": grid, "labels": labels}
        for grid, members in request.config.grids.items()
        for member, labels in members.items()
    }
    return {tier: placed.get(tier, {}) for tier in tiers}


def _built(request: Request) -> list[str]:
    return [path.parent.name for path in request.results.glob("*/gate.json")]


def _own(request: Request) -> list[str]:
    """The tiers and grids whose gates this command builds, or that it works on otherwise."""
    config, targets = request.config, request.targets
    if request.options.report:
        return []
    names = request.tiers_asked_for("gate.json", "release", "scaling.svg", "emergence.png")
    names += [target for target in targets if target in config.grids]
    # A tier that is shown must not change under the page.
    named = set(request.tiers_asked_for())
    names += sorted(named.intersection(_built(request), config.tiers))
    return names + config.default_tiers if "all" in targets or not (names or _built(request)) else names


def _members(request: Request, names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(tier for name in names for tier in request.config.grids.get(name, [name])))


def _files(request: Request, names: Iterable[str], files: Iterable[str]) -> list[str]:
    files = list(files)
    tiers = request.config.tiers
    return [
        request.file(tier, file)
        for tier in _members(request, names)
        for file in files
        if not (file in _OF_OUR_OWN and tier in tiers and tiers[tier].outside.model)
    ]
