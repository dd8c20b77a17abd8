"""Writes rating.json, which rates a dreamer's moves in positions of games that it never saw."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from daydream.corpus.schema import read_games
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import Sampling
from daydream.rating.analysis.analyst import CheckingAnalyst
from daydream.rating.analysis.exclusions import eligible
from daydream.rating.analysis.methods import analyst_for
from daydream.rating.analysis.schema import read_analysis
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.difficulty import turn_difficulty
from daydream.rating.estimate import MIN_MOVES_FOR_STATISTICS, estimate
from daydream.rating.fit import fit
from daydream.rating.ipr import range_note
from daydream.rating.model import Choices
from daydream.rating.performance import moments_by_turn
from daydream.rating.turns import Turns
from daydream.results.rating import (
    DreamerRating,
    FixedDifficulty,
    MoverFigures,
    NearMissesByDifficulty,
    NearMissesInBand,
    NearMissesInThird,
    RateDifference,
)
from daydream.results.statistics import PLIES_PER_BAND, resample_games
from daydream.settings import BUNDLED_ENGINE, EngineSettings, RatingSettings
from daydream.training.validation import visit_positions
from daydream.util.seeds import stream

log = logging.getLogger(__name__)

FIXED_RATING = 1600  # Difficulty is what a player of this rating finds hard, whoever is being rated.
_TINY_CHANCE = 1e-300


def rate_dreamer(
    model: Path,
    corpus: Path,
    fitted: Path,
    shards: Sequence[Path],
    out: Path,
    settings: RatingSettings,
    temperature: float,
    soft_cap: float | None,
    dreaminess: float | None,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    """Rate a dreamer in the positions that `shards` analyse.

    It samples as in the harness, with no forgetting.
    """
    dreamer = Dreamer.open(model, engine)
    calibration = Calibration.read(fitted)
    analysis = eligible(read_analysis(shards, calibration.method))
    is_chess = dreamer.rules.is_standard_chess
    turns = Turns.of(analysis, calibration.method)

    figures = MoverFigures.model_validate(dict.fromkeys(MoverFigures.model_fields))
    random_mover = None
    mean_difficulty = None
    near_misses = None
    if len(turns) >= MIN_MOVES_FOR_STATISTICS:
        chances = move_chances(dreamer, corpus, analysis, dreamer.sampling(temperature, soft_cap, dreaminess))
        random = stream(settings.seed, "rating")
        # A draw among the legal moves equals sampling until one is legal.
        # If every legal move has a chance of 0, the tiny chance picks one at random, as the harness would.
        own_turns = turns.with_sampled_moves(chances + _TINY_CHANCE, random)
        if calibration.method.nodes is not None:  # The method of an earlier calibration has no check.
            with analyst_for(calibration.method, dreamer.rules, engine) as analyst:
                assert isinstance(analyst, CheckingAnalyst)
                losses = analyst.check_other_moves(analysis.to_pylist(), own_turns.played.tolist())
            own_turns = replace(own_turns, checked_loss=np.array(losses) / 100)
        figures = _mover_figures(own_turns, calibration, is_chess)
        # Nearly every random move would need the deepest check, and the table already shows most to be bad.
        random_turns = turns.with_sampled_moves(np.ones(len(chances)), random)
        random_mover = _mover_figures(random_turns, calibration, is_chess)
        choices = Choices(turns, calibration.player(FIXED_RATING))
        difficulty = turn_difficulty(choices, calibration, FIXED_RATING, "expectation")
        mean_difficulty = FixedDifficulty(rating=FIXED_RATING, mean=difficulty.mean())
        near_misses = by_difficulty(turns, difficulty, np.clip(1 - turns.sum_by_turn(chances), 0, 1))

    notes = _too_few_note(len(turns), settings.positions)
    if figures.ipr is not None:
        notes += range_note(figures.ipr, calibration)
    if not is_chess:
        notes.append(
            f"Elo applies to standard chess only. On {dreamer.rules.name}, s, c and difficulty come from "
            f"chess's constants at a rating of {FIXED_RATING}."
        )
    DreamerRating(
        **dict(figures),
        rules=dreamer.rules.name,
        moves=len(turns),
        games=len(np.unique(turns.game)),
        notes=notes,
        random_mover=random_mover,
        difficulty=mean_difficulty,
        near_misses=near_misses,
        engine=calibration.method.engine,
        depth=calibration.method.depth,
        nodes=calibration.method.nodes,
        speed=calibration.speed_lines.anchor,
        temperature=temperature,
        soft_cap=soft_cap,
        dreaminess=dreaminess,
        model_sha256=dreamer.hash,
    ).write(out)
    for note in notes:
        log.info("%s: %s", out, note)


def move_chances(dreamer: Dreamer, corpus: Path, analysis: pa.Table, sampling: Sampling) -> np.ndarray:
    """Return the chance that one attempt is each analysed move, [moves]. The rest is that of a near-miss."""
    rows = analysis.select(["game", "ply", "moves"]).to_pylist()
    legal_moves = {(row["game"], row["ply"]): row["moves"] for row in rows}
    length_by_game = {game: ply + 1 for game, ply in legal_moves}  # Each game is read up to its last turn.
    corpus_games = read_games(corpus, "validation", max(length_by_game) + 1)
    games = [(corpus_games[game][0][:length], 0) for game, length in length_by_game.items()]

    chances: dict[tuple[int, int], np.ndarray] = {}
    for positions in visit_positions(dreamer, games, max(length_by_game.values()), text_stride=1):
        ongoing = [(game, positions.ply) for game, length in length_by_game.items() if length > positions.ply]
        turn_by_row = {row: turn for row, turn in enumerate(ongoing) if turn in legal_moves}
        if turn_by_row:
            candidates = [legal_moves[turn] for turn in turn_by_row.values()]
            scores = positions.decode_state.score(list(turn_by_row), candidates, sampling)
            chances |= dict(zip(turn_by_row.values(), scores, strict=True))
    return np.concatenate([chances[turn] for turn in legal_moves])


def by_difficulty(turns: Turns, difficulty: np.ndarray, miss_chances: np.ndarray) -> NearMissesByDifficulty:
    """Compare the chance of a near-miss in easy and hard turns.

    Each band of plies is cut into thirds on its own, so that a late ply is not mistaken for difficulty.
    """

    def summarise(third: np.ndarray) -> NearMissesInThird:
        return NearMissesInThird(
            positions=len(third), difficulty=difficulty[third].mean(), rate=miss_chances[third].mean()
        )

    is_easy = np.zeros(len(turns), bool)
    is_hard = np.zeros(len(turns), bool)
    bands = []
    for band in np.unique(turns.ply // PLIES_PER_BAND).tolist():
        in_band = np.flatnonzero(turns.ply // PLIES_PER_BAND == band)
        if len(in_band) < 3:
            continue
        easy, medium, hard = np.array_split(in_band[np.argsort(difficulty[in_band], kind="stable")], 3)
        is_easy[easy] = True
        is_hard[hard] = True
        bands.append(
            NearMissesInBand(
                first_ply=band * PLIES_PER_BAND,
                last_ply=(band + 1) * PLIES_PER_BAND - 1,
                easy=summarise(easy),
                medium=summarise(medium),
                hard=summarise(hard),
            )
        )
    difference = _rate_difference(turns, miss_chances, is_hard, is_easy)
    return NearMissesByDifficulty(rate=miss_chances.mean(), hard_minus_easy=difference, by_ply=bands)


def _rate_difference(
    turns: Turns, rates: np.ndarray, first: np.ndarray, second: np.ndarray
) -> RateDifference:
    """Return the mean rate in the turns that the mask `first` marks, less that in the turns of `second`."""
    _, game_of_turn = np.unique(turns.game, return_inverse=True)
    games = int(game_of_turn.max()) + 1
    times_drawn = np.vstack([np.ones(games), *resample_games(games)])  # The first row is the sample itself.

    def mean_rates(mask: np.ndarray) -> np.ndarray:
        turn_counts = times_drawn @ np.bincount(game_of_turn, mask)
        return times_drawn @ np.bincount(game_of_turn, rates * mask) / np.maximum(turn_counts, 1)

    differences = mean_rates(first) - mean_rates(second)
    low, high = np.quantile(differences[1:], [0.025, 0.975])
    return RateDifference(difference=differences[0], interval=(low, high))


def _mover_figures(turns: Turns, calibration: Calibration, is_chess: bool) -> MoverFigures:
    choices = Choices(turns, calibration.player(FIXED_RATING))
    rating = estimate(turns, calibration) if is_chess else None
    player = rating.player if rating else fit(choices, calibration.loss)
    actual, _, _ = moments_by_turn(choices, choices.chances())
    move_match, equal_value, scaled_difference = actual.mean(1).tolist()
    return MoverFigures(
        ipr=round(rating.ipr.value) if rating else None,
        interval=rating.ipr.rounded_interval if rating else None,
        s=player.s,
        c=player.c,
        average_error=rating.average_error if rating else None,
        move_match=move_match,
        equal_value=equal_value,
        scaled_difference=scaled_difference,
    )


def _too_few_note(found: int, wanted: int) -> list[str]:
    if found >= max(wanted, MIN_MOVES_FOR_STATISTICS):
        return []
    verdict = "too few to rate" if found < MIN_MOVES_FOR_STATISTICS else f"short of {wanted:,}"
    return [
        f"The unseen games gave {found:,} eligible positions, {verdict}. "
        "Raise corpus.games, corpus.validation or rating.positions."
    ]
