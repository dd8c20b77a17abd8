"""Does a board emerge? The probes, edits and checkpoints of several tiers, grouped by seed and summed up."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from daydream.game.rules import Rules
from daydream.model.description import MODEL_FORMAT, describe_folder
from daydream.results.statistics import Share
from daydream.util.files import fingerprint, read_json_if_there

WHOLE = 0.95  # of the changed squares must be read right, for "yes" in place of "in part"


class Run(NamedTuple):
    tier: str
    probe: dict[str, Any]
    edits: dict[str, Any]  # empty where it is not built, as is `steps`
    steps: list[dict[str, Any]]

    def score(self, network: str, measure: str = "changed_squares") -> Share:
        return self.probe[network][measure]

    def removal(self, condition: str, measure: str = "legal") -> Share:
        return self.edits["edits"]["remove"][condition][measure]

    @property
    def halfway_step(self) -> int:
        """The first checkpoint that has half of what training adds to the probe's accuracy."""
        rates = [step["changed_squares"]["rate"] for step in self.steps]
        half = (rates[0] + rates[-1]) / 2
        return next(step["step"] for step, rate in zip(self.steps, rates, strict=True) if rate >= half)


@dataclass(frozen=True)
class Group:
    """Runs that differ in their seed alone. A claim must hold in every one of them."""

    rules: Rules
    kind: str
    runs: list[Run]

    @property
    def name(self) -> str:
        """Its first tier's, less the seed that a grid adds."""
        return re.sub(r"-seed\d+", "", self.runs[0].tier)

    @property
    def board(self) -> str:
        return f"{self.rules.grid.files}×{self.rules.grid.ranks}"

    @property
    def edited(self) -> list[Run]:
        return [run for run in self.runs if run.edits]

    @property
    def emerges(self) -> str:
        pairs = [(run.score("trained"), run.score("untrained")) for run in self.runs]
        if all(trained["interval"][0] > control["interval"][1] for trained, control in pairs):
            return "yes" if all(trained["rate"] >= WHOLE for trained, _ in pairs) else "in part"
        return "no"

    def gains(self, measure: str) -> str:
        """Whether an edit beats both controls."""
        if not self.edited:
            return "–"
        gains = [
            run.removal(f"gain_over_{control}", measure)
            for run in self.edited
            for control in ("unedited", "unrelated")
        ]
        return "yes" if all(gain["interval"][0] > 0 for gain in gains) else "no"

    def figures(self) -> dict[str, str]:
        """Each as its range over the seeds."""

        def rates(runs: list[Run], share: Callable[..., Share], *names: str) -> str:
            return _span((share(run, *names)["rate"] for run in runs), "{:.1%}")

        return {
            "changed": rates(self.runs, Run.score, "trained"),
            "untrained": rates(self.runs, Run.score, "untrained"),
            "whole": rates(self.runs, Run.score, "trained", "whole_board"),
            "layer": _span((run.probe["layer"] for run in self.runs), "{}"),
            "halfway": _span((run.halfway_step for run in self.runs if run.steps), "{:,}"),
            **{name: rates(self.edited, Run.removal, name) for name in ("edited", "unedited", "unrelated")},
            "opened": rates(self.edited, Run.removal, "edited", "opened"),
            "opened_unedited": rates(self.edited, Run.removal, "unedited", "opened"),
        }


def groups(folders: Iterable[Path]) -> list[Group]:
    """Small boards first. What another model left behind, or an earlier release's probe, is passed over."""
    found: dict[str, Group] = {}
    for folder in folders:
        model = read_json_if_there(folder / "model" / "model.json", MODEL_FORMAT)
        probe, edits, checkpoints = (
            content
            if (content := read_json_if_there(folder / name)).get("model") == model.get("sha256")
            else {}
            for name in ("probe.json", "edits.json", "checkpoints.json")
        )
        if "changed_squares" not in probe.get("trained", {}):
            continue
        rules = Rules.read(folder / "model" / "rules.json")
        recipe = [rules.key, model["corpus_sha256"], model["model"], model["training"] | {"seed": None}]
        group = found.setdefault(
            fingerprint(recipe), Group(rules, describe_folder(folder / "model")["kind"], [])
        )
        run = Run(folder.name, probe, edits, checkpoints.get("steps", []))
        # Two tiers may hold the same weights, which are one seed and not two.
        twin = next((other for other in group.runs if other.probe["model"] == probe["model"]), None)
        if twin is None:
            group.runs.append(run)
        else:
            group.runs[group.runs.index(twin)] = twin._replace(
                edits=twin.edits or edits, steps=twin.steps or run.steps
            )
    return sorted(found.values(), key=lambda group: group.rules.grid.squares)


def _span(values: Iterable[float], form: str) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(form.format, ordered[:1] + ordered[-1:]))) or "–"
