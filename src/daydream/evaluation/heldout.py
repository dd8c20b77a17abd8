"""Measures a dreamer along corpus games that it never trained on, and writes heldout.json."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daydream.corpus.schema import read_games
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import GREEDY, PLAIN, UNIFORMS_PER_ATTEMPT, Sampling
from daydream.results.heldout import HeldOutBand, HeldOutLegalRates, HeldOutScores, ModelAndUniform
from daydream.results.statistics import PLIES_PER_BAND
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.training.validation import GamesAtPly, sample_legality, visit_positions
from daydream.util.seeds import stream

MAX_GAMES = 400
MAX_PLIES = 200
SAMPLES_PER_POSITION = 4
SAMPLING = Sampling(0.9)
CHARACTER_MODEL_PLY_STEP = 10  # A character model is slow, so it is asked only at every tenth ply.
_MIN_PROBABILITY = 1e-300  # This keeps the loss finite for a move whose probability is 0.


class _MovePrediction(NamedTuple):
    """How well the dreamer predicted one move of a corpus game."""

    loss: float  # The negative log-probability of the move that was played.
    is_match: bool  # Whether that move was the dreamer's likeliest legal move.
    legal_moves: int  # The number of legal moves in the position.


def measure_heldout(model: Path, corpus: Path, out: Path, engine: EngineSettings = BUNDLED_ENGINE) -> None:
    """Measure the model in the folder `model` along the validation games of `corpus`, and write `out`."""
    dreamer = Dreamer.open(model, engine)
    games = read_games(corpus, "validation", MAX_GAMES)
    random = stream(0, "heldout")
    # For each band of plies, these say whether each attempt was legal.
    sampled: dict[int, list[bool]] = defaultdict(list)
    greedy: dict[int, list[bool]] = defaultdict(list)
    predictions: list[_MovePrediction] = []
    for positions in visit_positions(dreamer, games, MAX_PLIES, CHARACTER_MODEL_PLY_STEP):
        band = positions.ply // PLIES_PER_BAND
        uniforms = random.random((len(positions.rows), SAMPLES_PER_POSITION, UNIFORMS_PER_ATTEMPT))
        sampled[band] += sample_legality(positions, SAMPLING, uniforms)
        greedy[band] += sample_legality(positions, GREEDY, uniforms[:, :1])
        predictions += _predictions(positions)

    legal_moves = [prediction.legal_moves for prediction in predictions]
    HeldOutScores(
        games=len(games),
        positions=sum(map(len, greedy.values())),
        temperature=SAMPLING.temperature,
        legal_rate=HeldOutLegalRates(
            sampled=_mean(list(chain.from_iterable(sampled.values()))),
            argmax=_mean(list(chain.from_iterable(greedy.values()))),
        ),
        by_ply=[_band_rates(band, sampled[band], greedy[band]) for band in sorted(greedy)],
        loss=ModelAndUniform(
            model=_mean([prediction.loss for prediction in predictions]),
            uniform=_mean(np.log(legal_moves).tolist()),
        ),
        move_match=ModelAndUniform(
            model=_mean([prediction.is_match for prediction in predictions]),
            uniform=_mean([1 / count for count in legal_moves]),
        ),
        model_sha256=dreamer.hash,
    ).write(out)


def _predictions(positions: GamesAtPly) -> Iterator[_MovePrediction]:
    """Score the move played in each position, unless it is a random opening move, which nothing predicts."""
    scores = positions.decode_state.score(positions.rows, positions.legal, PLAIN)
    for probabilities, legal, played, was_chosen in zip(
        scores, positions.legal, positions.played, positions.chosen, strict=True
    ):
        if was_chosen:
            probability = max(probabilities[legal.index(played)], _MIN_PROBABILITY)
            likeliest = legal[int(probabilities.argmax())]
            yield _MovePrediction(-np.log(probability), likeliest == played, len(legal))


def _band_rates(band: int, sampled: list[bool], greedy: list[bool]) -> HeldOutBand:
    return HeldOutBand(
        first_ply=band * PLIES_PER_BAND,
        last_ply=(band + 1) * PLIES_PER_BAND - 1,
        positions=len(greedy),
        sampled=_mean(sampled),
        argmax=_mean(greedy),
    )


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None
