"""The edits stage: change the board inside a dreamer, and see whether its moves follow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from daydream.game.rules import Backend
from daydream.model.description import BOARD_MODEL
from daydream.model.dreamer import Dreamer
from daydream.model.network import layer_name
from daydream.probes.belief import Probe
from daydream.probes.edit_cases import SAMPLING, Change, Outcome, Trial, choose_trials, compare, judge
from daydream.probes.probing import Study
from daydream.settings import BUNDLED_ENGINE, EditsSettings, EngineSettings, ProbeSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import write_json
from daydream.util.progress import Progress
from daydream.util.seeds import stream


def measure_edits(
    model: Path,
    corpus: Path,
    out: Path,
    settings: EditsSettings,
    probe: ProbeSettings,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    dreamer = Dreamer.open(model, engine)
    if dreamer.rules.backend is Backend.ENGINE:
        raise DaydreamError(
            f"{dreamer.rules.name} runs on the engine, which cannot judge an edited board. "
            "Edits are measured for board models and GPTs whose rule set the move generator plays."
        )
    if dreamer.description["kind"] == BOARD_MODEL and not dreamer.has_beliefs:
        raise DaydreamError(
            "This board model was not taught boards, so its slots cannot be edited. "
            "Edits are measured for GPTs, and for board models with training.boards above 0."
        )
    trials = choose_trials(dreamer, corpus, "validation", settings.positions, settings.seed)
    if not trials["remove"]:
        raise DaydreamError(
            "In no unseen position does this model's likeliest move start from a piece of its own, "
            "so there is nothing to edit. Train it further."
        )
    if dreamer.has_beliefs:
        edits = {kind: _overwrite_slots(dreamer, kind, own) for kind, own in trials.items() if own}
        found = {"method": "memory", "edits": edits}
    else:
        found = _subtract_directions(
            _Directions.fit(dreamer, corpus, probe), corpus, trials["remove"], settings
        )
    write_json(out, {"model": dreamer.hash, "dreamer": dreamer.description, **found})


def _overwrite_slots(dreamer: Dreamer, kind: str, trials: Sequence[Trial]) -> dict[str, Any]:
    memory = dreamer.memory()
    outcomes: tuple[list[Outcome], ...] = [], [], []
    with Progress(f"Editing ({kind})", len(trials), "positions") as bar:
        for trial in trials:
            mind = memory.mind(trial.moves, 1)
            for own, change in zip(outcomes, (trial.change, {}, trial.unrelated), strict=True):
                edits = {
                    dreamer.rules.grid.name(square): symbol.strip(".") or None
                    for square, symbol in change.items()
                }
                believed = mind.believe(
                    [0], replace(SAMPLING, edits=memory.edits(edits)), [stream(0, "unused")]
                )
                own.append(judge(believed.cursor, trial))
            bar.update()
    return compare(trials, *outcomes)


@dataclass(frozen=True)
class _Directions:
    """A probe for each middle layer of a network that has no memory to write to."""

    dreamer: Dreamer
    probes: list[Probe]

    @classmethod
    def fit(cls, dreamer: Dreamer, corpus: Path, settings: ProbeSettings) -> "_Directions":
        study = Study.of(dreamer, corpus, settings)
        layers = range(1, max(2, len(dreamer.network.settings.layers)))
        seen = study.seen.examples(dreamer, [layer_name(layer) for layer in layers])
        return cls(dreamer, [study.fit(seen[layer_name(layer)], layer) for layer in layers])

    def outcome(self, trial: Trial, removed: Change, scale: float) -> Outcome:
        network = self.dreamer.network
        [square] = removed
        offsets = {}
        for probe in self.probes:
            direction = probe.direction(len(trial.moves), trial.board[square], square)
            offsets[probe.layer] = network.tensor(-scale * direction)
        with network.steering(offsets):
            return judge(self.dreamer.decode_state(trial.moves), trial)


def _subtract_directions(
    directions: _Directions, corpus: Path, trials: Sequence[Trial], settings: EditsSettings
) -> dict[str, Any]:
    """Karvonen's protocol. A scale does not carry over between networks, so training games choose it."""
    dreamer = directions.dreamer
    tuning = choose_trials(dreamer, corpus, "train", (settings.positions + 2) // 3, settings.seed)["remove"]
    unedited = [judge(dreamer.decode_state(trial.moves), trial) for trial in trials]
    merits = []
    scales = []
    with Progress("Editing", len(settings.scales), "scales") as bar:
        for scale in settings.scales:
            merits.append(sum(directions.outcome(trial, trial.change, scale).probability for trial in tuning))
            edited = [directions.outcome(trial, trial.change, scale) for trial in trials]
            unrelated = [directions.outcome(trial, trial.unrelated, scale) for trial in trials]
            scales.append(compare(trials, edited, unedited, unrelated))
            bar.update()
    best = int(np.argmax(merits))
    return {
        "method": "probe directions",
        "layers": [probe.layer for probe in directions.probes],
        "scale": settings.scales[best],
        "edits": {"remove": scales[best]},
        "scales": [{"scale": scale, **own} for scale, own in zip(settings.scales, scales, strict=True)],
    }
