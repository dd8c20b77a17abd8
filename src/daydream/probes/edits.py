"""The edits stage: change the board inside a dreamer, and see whether its moves follow.

A board model or a next-move model is edited by overwriting slots of its memory. A GPT or a Hugging Face model
has no such slots, so it is edited by Adam Karvonen's protocol for Chess-GPT, which subtracts a probe's
direction for a piece from the layers' outputs.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from daydream.game.rules import Backend
from daydream.model.board.beliefs import BeliefDecoder
from daydream.model.description import BOARD_MODEL
from daydream.model.dreamer import Dreamer
from daydream.model.network import layer_name
from daydream.probes.belief import Probe
from daydream.probes.edit_cases import (
    EMPTY,
    SAMPLING,
    BoardChange,
    EditCase,
    EditOutcome,
    choose_cases,
    compare_with_controls,
    judge_moves,
)
from daydream.probes.study import ProbeStudy
from daydream.probes.subjects import ProbedDreamer, open_to_probe
from daydream.results.probes import EditComparison, EditsReport, ScaledEditComparison
from daydream.settings import BUNDLED_ENGINE, EditsSettings, EngineSettings, ProbeSettings
from daydream.util.errors import DaydreamError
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
    """Edit a model in positions of validation games, and write edits.json to `out`.

    `probe` has the settings of the probes whose directions a GPT is edited with.
    """
    dreamer = open_to_probe(model, engine)
    _check_editable(dreamer)
    cases = choose_cases(dreamer, corpus, "validation", settings.positions, settings.seed)
    if not cases["remove"]:
        raise DaydreamError(
            "In no unseen position does this model's likeliest move start from a piece of its own, "
            "so there is nothing to edit. Train it further."
        )
    if isinstance(dreamer, Dreamer) and dreamer.has_beliefs:
        report = _edit_memory(dreamer, cases)
    else:
        probes = _fit_middle_layer_probes(dreamer, corpus, probe)
        report = _edit_along_directions(dreamer, probes, cases["remove"], corpus, settings)
    report.write(out)


def _check_editable(dreamer: ProbedDreamer) -> None:
    if dreamer.rules.backend is Backend.ENGINE:
        raise DaydreamError(
            f"{dreamer.rules.name} runs on the engine, which cannot judge an edited board. "
            "Edits are measured only for rule sets that the move generator plays."
        )
    if dreamer.description.kind == BOARD_MODEL and not dreamer.has_beliefs:
        raise DaydreamError(
            "This board model was not taught boards, so its slots cannot be edited. "
            "Set training.boards above 0, or set family: nextmove."
        )


def _edit_memory(dreamer: Dreamer, cases_by_kind: dict[str, list[EditCase]]) -> EditsReport:
    """Measure every kind of edit on a memory, by overwriting the slots of the squares that change."""
    edits = {
        kind: _compare_memory_edits(dreamer, kind, cases) for kind, cases in cases_by_kind.items() if cases
    }
    return EditsReport(
        model=dreamer.hash,
        dreamer=dreamer.description,
        method="memory",
        edits=edits,
    )


def _compare_memory_edits(dreamer: Dreamer, kind: str, cases: Sequence[EditCase]) -> EditComparison:
    edited = []
    unedited = []
    unrelated = []
    with Progress(f"Editing ({kind})", len(cases), "positions") as bar:
        for case in cases:
            decoder = dreamer.memory().belief_decoder(case.moves, 1)
            edited.append(_judge_with_slots_overwritten(dreamer, decoder, case, case.change))
            unedited.append(_judge_with_slots_overwritten(dreamer, decoder, case, {}))
            unrelated.append(_judge_with_slots_overwritten(dreamer, decoder, case, case.unrelated_change))
            bar.update()
    return compare_with_controls(cases, edited, unedited, unrelated)


def _judge_with_slots_overwritten(
    dreamer: Dreamer, decoder: BeliefDecoder, case: EditCase, change: BoardChange
) -> EditOutcome:
    """Judge the dreamer's moves with `change` made in its memory. `decoder` has read the case's moves."""
    grid = dreamer.rules.grid
    edits = {grid.name(square): None if symbol == EMPTY else symbol for square, symbol in change.items()}
    sampling = replace(SAMPLING, edits=dreamer.memory().edits(edits))
    # The random stream would only decide what is forgotten, and here nothing is.
    edited_belief = decoder.believe([0], sampling, [stream(0, "unused")])
    return judge_moves(edited_belief.decode_state, case)


def _fit_middle_layer_probes(dreamer: ProbedDreamer, corpus: Path, settings: ProbeSettings) -> list[Probe]:
    """Fit a probe on each layer between the embedding and the last, or on the last if there is no other."""
    study = ProbeStudy.from_corpus(dreamer, corpus, settings)
    last_layer = len(dreamer.layer_modules)
    layers = range(1, max(2, last_layer))
    examples = study.training.examples(dreamer, [layer_name(layer) for layer in layers])
    return [study.fit(examples[layer_name(layer)], layer) for layer in layers]


def _edit_along_directions(
    dreamer: ProbedDreamer,
    probes: list[Probe],
    cases: Sequence[EditCase],
    corpus: Path,
    settings: EditsSettings,
) -> EditsReport:
    """Measure the removal of a piece from a GPT, at each multiple of the probes' directions.

    A multiple that suits one network need not suit another. The one that is reported first is chosen on
    cases from training games, so that the choice does not flatter the figures from validation games.
    """
    tuning_count = math.ceil(settings.positions / 3)
    tuning_cases = choose_cases(dreamer, corpus, "train", tuning_count, settings.seed)["remove"]
    judge = partial(_judge_with_directions_subtracted, dreamer, probes)
    unedited = [judge_moves(dreamer.decode_state(case.moves), case) for case in cases]
    tuning_scores = []
    comparisons = []
    with Progress("Editing", len(settings.scales), "scales") as bar:
        for scale in settings.scales:
            tuning_scores.append(sum(judge(case, case.change, scale).probability for case in tuning_cases))
            edited = [judge(case, case.change, scale) for case in cases]
            unrelated = [judge(case, case.unrelated_change, scale) for case in cases]
            comparisons.append(compare_with_controls(cases, edited, unedited, unrelated))
            bar.update()
    best = int(np.argmax(tuning_scores))
    return EditsReport(
        model=dreamer.hash,
        dreamer=dreamer.description,
        method="probe directions",
        layers=[probe.layer for probe in probes],
        scale=settings.scales[best],
        edits={"remove": comparisons[best]},
        scales=[
            ScaledEditComparison(**comparison.to_dict(), scale=scale)
            for scale, comparison in zip(settings.scales, comparisons, strict=True)
        ],
    )


def _judge_with_directions_subtracted(
    dreamer: ProbedDreamer, probes: list[Probe], case: EditCase, removal: BoardChange, scale: float
) -> EditOutcome:
    """Judge the dreamer's moves with the piece of `removal` taken out of each probed layer, at every ply."""
    [square] = removal
    offset_by_layer = {}
    for probe in probes:
        direction = probe.direction(len(case.moves), case.board[square], square)
        offset_by_layer[probe.layer] = -scale * direction
    with dreamer.steering(offset_by_layer):
        return judge_moves(dreamer.decode_state(case.moves), case)
