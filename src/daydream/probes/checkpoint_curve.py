"""The checkpoints stage: the legal rate and the probe's accuracy at each step of training that was kept."""

from pathlib import Path

import numpy as np

from daydream.corpus.schema import read_games
from daydream.model.description import CHECKPOINTS
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT, Sampling
from daydream.probes.belief import probed_activation
from daydream.probes.gates import measure_gates
from daydream.probes.linear_probe import predict_boards
from daydream.probes.scores import score_boards
from daydream.probes.study import ProbeStudy, activations_to_probe
from daydream.results.base import Proportion
from daydream.results.probes import CheckpointCurve, CheckpointScores
from daydream.results.statistics import shares
from daydream.settings import BUNDLED_ENGINE, EngineSettings, ProbeSettings
from daydream.training.validation import CorpusGames, sample_legality, visit_positions
from daydream.util.errors import DaydreamError
from daydream.util.progress import Progress
from daydream.util.seeds import stream

# Where the legal rate is measured.
MAX_GAMES = 100
MAX_PLIES = 60
ATTEMPTS_PER_POSITION = 4
TEXT_STRIDE = 10  # A character model is slow, and is asked in one position out of this many.


def measure_checkpoints(
    model: Path, corpus: Path, out: Path, settings: ProbeSettings, engine: EngineSettings = BUNDLED_ENGINE
) -> None:
    """Score each checkpoint in the `model` folder, and then the model itself.

    Write checkpoints.json to `out`.

    All of them meet the same positions and the same random numbers.
    """
    final_dreamer = Dreamer.open(model, engine)
    checkpoints = sorted((model / CHECKPOINTS).glob("[0-9]*"), key=lambda folder: int(folder.name))
    if not checkpoints:
        raise DaydreamError(
            f"{model} has no checkpoints. Set the tier's training.keep_checkpoints to 7, say, "
            "which trains it again."
        )
    study = ProbeStudy.from_corpus(final_dreamer, corpus, settings)
    games = read_games(corpus, "validation", MAX_GAMES)
    steps = []
    with Progress("Probing", len(checkpoints) + 1, "checkpoints") as bar:
        for folder in [*checkpoints, model]:
            steps.append(_score_checkpoint(Dreamer.open(folder, engine), study, games))
            bar.update()
    CheckpointCurve(model=final_dreamer.hash, steps=steps).write(out)


def _score_checkpoint(dreamer: Dreamer, study: ProbeStudy, games: CorpusGames) -> CheckpointScores:
    """Measure the legal rate, and probe the memory or else the layer that is best at this checkpoint."""
    training = study.training.examples(dreamer, activations_to_probe(dreamer))
    best = probed_activation(dreamer, study.choose_layer(dreamer, training))
    probe = study.fit(training[best])
    predicted = predict_boards(probe, study.validation.examples(dreamer, [best])[best])
    return CheckpointScores(
        **score_boards(study.validation, predicted).to_dict(),
        step=dreamer.metadata["step"],
        legal_rate=_measure_legal_rate(dreamer, games),
        probed=best,
        gates=measure_gates(dreamer, [moves[:MAX_PLIES] for moves, _ in games]),
    )


def _measure_legal_rate(dreamer: Dreamer, games: CorpusGames) -> Proportion:
    random = stream(0, "checkpoints")
    game_of_position = []
    is_legal = []  # for each attempt
    for positions in visit_positions(dreamer, games, MAX_PLIES, TEXT_STRIDE):
        uniforms = random.random((len(positions.rows), ATTEMPTS_PER_POSITION, UNIFORMS_PER_ATTEMPT))
        game_of_position += positions.game_numbers
        is_legal += sample_legality(positions, Sampling(), uniforms)
    game_of_attempt = np.repeat(game_of_position, ATTEMPTS_PER_POSITION)
    counts = {"legal": (np.array(is_legal), np.ones(len(is_legal)))}
    return shares(game_of_attempt, counts)["legal"]
