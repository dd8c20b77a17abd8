"""The probe stage: how well a model holds the board, and how many of its near-misses that board allows."""

from pathlib import Path

import numpy as np

from daydream.model.dreamer import Dreamer
from daydream.probes.belief import Probe, probed_activation
from daydream.probes.believed_near_misses import count_believed_near_misses, read_games_with_near_misses
from daydream.probes.linear_probe import ProbeExamples, predict_boards
from daydream.probes.scores import accuracy_by_piece, accuracy_by_ply, accuracy_by_square, score_boards
from daydream.probes.study import ProbeStudy, activations_to_probe
from daydream.probes.subjects import ProbedDreamer, open_to_probe
from daydream.results.probes import (
    BoardScores,
    ChangedSquareAccuracies,
    ColourFrameScores,
    NetworkScores,
    ProbedPositionCounts,
    ProbeReport,
)
from daydream.settings import BUNDLED_ENGINE, EngineSettings, ProbeSettings


def fit_probe(
    model: Path,
    corpus: Path,
    attempts: Path,
    games: Path,
    weights_out: Path,
    report_out: Path,
    settings: ProbeSettings,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    """Probe every layer of a model, and as a control, every layer of an untrained network of the same shape.

    The probe of the model's memory, or else of its best layer, is written to `weights_out`. The scores go to
    `report_out`. `attempts` and `games` are the harness's files, whose near-misses are judged on the boards
    that the model believed in.
    """
    dreamer = open_to_probe(model, engine)
    untrained_dreamer = dreamer.untrained(settings.seed)
    study = ProbeStudy.from_corpus(dreamer, corpus, settings)
    harness_games = read_games_with_near_misses(games, attempts)

    majority = score_boards(study.validation, study.training.majority_board())
    untrained_probe, untrained = _probe_network(untrained_dreamer, study)
    probe, trained = _probe_network(dreamer, study)
    report = ProbeReport(
        model=dreamer.hash,
        trained_on_boards=dreamer.trained_on_boards,
        reads="memory" if dreamer.probed_in_memory else "hidden state",
        layer=probe.layer,
        untrained_layer=untrained_probe.layer,
        positions=ProbedPositionCounts(fitted=len(study.training.plies), unseen=len(study.validation.plies)),
        accuracy=trained.squares.rate,
        untrained_accuracy=untrained.squares.rate,
        majority_accuracy=majority.squares.rate,
        changed_squares=ChangedSquareAccuracies(
            majority_accuracy=_changed_square_accuracy(majority),
            untrained_accuracy=_changed_square_accuracy(untrained),
            accuracy=_changed_square_accuracy(trained),
        ),
        trained=trained,
        untrained=untrained,
        majority=majority,
        near_misses=count_believed_near_misses(dreamer, probe, harness_games),
        untrained_near_misses=count_believed_near_misses(untrained_dreamer, untrained_probe, harness_games),
    )
    if isinstance(dreamer, Dreamer) and dreamer.has_beliefs:
        report = report.model_copy(update={"own_memory": _score_own_memory(dreamer, study)})
    probe.write(weights_out, dreamer.hash)
    report.write(report_out)


def _probe_network(dreamer: ProbedDreamer, study: ProbeStudy) -> tuple[Probe, NetworkScores]:
    """Probe every layer. Return the probe of the memory, or else of the best layer, and all the scores."""
    names = activations_to_probe(dreamer)
    training = study.training.examples(dreamer, names)
    validation = study.validation.examples(dreamer, names)
    best_layer = study.choose_layer(dreamer, training)
    best = probed_activation(dreamer, best_layer)

    # Only the best probe is kept, so it does no harm that the others record its layer too.
    probes = {name: study.fit(training[name], best_layer) for name in names}
    predictions = {name: predict_boards(probes[name], validation[name]) for name in names}
    layers = {name: score_boards(study.validation, predictions[name]) for name in names}

    white_or_black = _predict_with_one_map(study, training[best], validation[best], relative_colours=False)
    mine_or_theirs = _predict_with_one_map(study, training[best], validation[best], relative_colours=True)
    scores = NetworkScores(
        **layers[best].to_dict(),
        layers=layers,
        frames=ColourFrameScores(
            white_or_black=score_boards(study.validation, white_or_black),
            mine_or_theirs=score_boards(study.validation, mine_or_theirs),
        ),
        by_square=accuracy_by_square(study.validation, predictions[best]),
        by_piece=accuracy_by_piece(study.validation, predictions[best]),
        by_ply=accuracy_by_ply(study.validation, predictions[best]),
    )
    return probes[best], scores


def _predict_with_one_map(
    study: ProbeStudy, training: ProbeExamples, validation: ProbeExamples, relative_colours: bool
) -> np.ndarray:
    """Return the validation boards as read by a probe that has the same weights for both sides to move.

    With `relative_colours`, the probe learns whether a piece is the mover's, and not whether it is White's.
    The boards that are returned have their true colours either way.
    """
    symbols = study.training.symbols
    in_other_colour = np.array([symbols.index(symbol.swapcase()) for symbol in symbols], np.uint8)

    def recolour(boards: np.ndarray, plies: np.ndarray) -> np.ndarray:
        """Convert boards between true colours and the probe's colours, in either direction."""
        if not relative_colours:
            return boards
        is_odd_ply = plies % 2 == 1
        return np.where(is_odd_ply[:, None], in_other_colour[boards], boards)

    # When every example claims to be at ply 0, one set of weights is fitted, and serves both sides.
    all_at_ply_0 = np.zeros_like(training.plies)
    probe = study.fit(
        ProbeExamples(training.activations, all_at_ply_0, recolour(training.boards, training.plies))
    )
    return recolour(predict_boards(probe, validation), validation.plies)


def _score_own_memory(dreamer: Dreamer, study: ProbeStudy) -> BoardScores:
    """Score the boards that a model reads from its own memory, as `Dreamer.belief` does."""
    memory = study.validation.examples(dreamer, ["memory"])["memory"].activations
    return score_boards(study.validation, dreamer.memory().logits(memory).argmax(1))


def _changed_square_accuracy(scores: BoardScores) -> float | None:
    return scores.changed_squares.rate if scores.changed_squares else None
