"""rating.json: the dreamer's moves in positions of games that it never saw, and where it dreams there."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from daydream.corpus.schema import read_games
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import Sampling
from daydream.rating.analysis.schema import read_analysis
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.fit import fit
from daydream.rating.ipr import FEWEST_MOVES, estimate, range_note
from daydream.rating.model import Choices, expectation_loss
from daydream.rating.performance import TESTS, moments
from daydream.rating.turns import Turns, eligible
from daydream.results.statistics import PLIES_PER_BAND, resample_games
from daydream.settings import BUNDLED_ENGINE, EngineSettings, RatingSettings
from daydream.training.validation import walk
from daydream.util.files import write_json
from daydream.util.seeds import stream

log = logging.getLogger(__name__)
FIXED_RATING = 1600  # difficulty is what this player finds hard, whoever is being rated
_FIGURES = ("ipr", "interval", "s", "c", "average_error", *TESTS)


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
    """It samples as the harness does, but forgets nothing."""
    knobs: dict[str, Any] = {"temperature": temperature, "soft_cap": soft_cap, "dreaminess": dreaminess}
    dreamer, calibration = Dreamer.open(model, engine), Calibration.read(fitted)
    analysis = eligible(read_analysis(shards, calibration.method))
    is_chess = dreamer.rules.is_standard_chess
    # The kinds of move that mark a strong person say nothing of a model's strength.
    turns = Turns.of(analysis, calibration.method.depth, kinds=False)
    rating: dict[str, Any] = dict.fromkeys([*_FIGURES, "random_mover", "difficulty", "near_misses"])
    notes = []
    if len(turns) < max(settings.positions, FEWEST_MOVES):
        verdict = "too few to rate" if len(turns) < FEWEST_MOVES else f"short of {settings.positions:,}"
        notes.append(
            f"The unseen games gave {len(turns):,} eligible positions, {verdict}. "
            "Raise corpus.games, corpus.validation or rating.positions."
        )
    if len(turns) >= FEWEST_MOVES:
        chances = ask(dreamer, corpus, analysis, dreamer.sampling(**knobs))
        random = stream(settings.seed, "rating")
        # Drawing among the legal moves is resampling until one is legal. If none can be, it is forced.
        rating |= _figures(turns.draw(chances + 1e-300, random), calibration, is_chess)
        rating["random_mover"] = _figures(turns.draw(np.ones(len(chances)), random), calibration, is_chess)
        fixed = Choices(turns, calibration.player(FIXED_RATING))
        difficulty = expectation_loss(fixed) / calibration.at("mean_loss", FIXED_RATING)
        rating["difficulty"] = {"rating": FIXED_RATING, "mean": float(difficulty.mean())}
        rating["near_misses"] = by_difficulty(turns, difficulty, np.clip(1 - turns.total(chances), 0, 1))
        notes += range_note(rating["ipr"], calibration) if is_chess else []
    if not is_chess:
        notes.append(
            f"Elo applies to standard chess only. On {dreamer.rules.name}, s, c and difficulty come from "
            f"chess's constants at a rating of {FIXED_RATING}."
        )
    about = {"rules": dreamer.rules.name, "moves": len(turns), "games": len(np.unique(turns.game))}
    made = {
        **calibration.method._asdict(),
        "speed": calibration.anchor,
        **knobs,
        "model_sha256": dreamer.hash,
    }
    write_json(out, about | {"notes": notes} | rating | made)
    for note in notes:
        log.info("%s: %s", out, note)


def ask(dreamer: Dreamer, corpus: Path, analysis: pa.Table, sampling: Sampling) -> np.ndarray:
    """The chance that one attempt is each analysed move. The rest of a turn's chance is near-misses."""
    rows = analysis.select(["game", "ply", "moves"]).to_pylist()
    options = {(row["game"], row["ply"]): row["moves"] for row in rows}
    ends = {game: ply + 1 for game, ply in options}
    games = read_games(corpus, "validation", max(ends) + 1)
    asked = [(games[game][0][:end], 0) for game, end in ends.items()]
    chances: dict[tuple[int, int], np.ndarray] = {}
    for stop in walk(dreamer, asked, max(ends.values()), text_stride=1):
        going = [(game, stop.ply) for game, end in ends.items() if end > stop.ply]
        if here := {row: turn for row, turn in enumerate(going) if turn in options}:
            scored = stop.cursor.score(list(here), [options[turn] for turn in here.values()], sampling)
            chances |= dict(zip(here.values(), scored, strict=True))
    return np.concatenate([chances[turn] for turn in options])


def _figures(turns: Turns, calibration: Calibration, is_chess: bool) -> dict[str, Any]:
    choices = Choices(turns, calibration.player(FIXED_RATING))
    figures: dict[str, Any] = dict.fromkeys(_FIGURES)
    if is_chess:
        found = estimate(turns, calibration)
        player = found.player
        figures |= {"ipr": round(found.ipr), "interval": [round(end) for end in found.interval]}
        figures["average_error"] = found.error
    else:
        player = fit(choices, calibration.loss)
    actual = moments(choices, choices.chances())[0].mean(1).tolist()
    return figures | {"s": player.s, "c": player.c} | dict(zip(TESTS, actual, strict=True))


GRADES = ("easy", "medium", "hard")


def by_difficulty(turns: Turns, difficulty: np.ndarray, misses: np.ndarray) -> dict[str, Any]:
    """From each turn's chance of a near-miss. Each ply band is cut into thirds by difficulty."""
    bands, grade = [], np.full(len(turns), -1)
    for band in np.unique(turns.ply // PLIES_PER_BAND).tolist():
        own = np.flatnonzero(turns.ply // PLIES_PER_BAND == band)
        if len(own) < len(GRADES):
            continue
        thirds = np.array_split(own[np.argsort(difficulty[own], kind="stable")], len(GRADES))
        bands.append({"from": band * PLIES_PER_BAND, "to": (band + 1) * PLIES_PER_BAND - 1})
        for number, (name, third) in enumerate(zip(GRADES, thirds, strict=True)):
            grade[third] = number
            bands[-1][name] = {
                "positions": len(third),
                "difficulty": float(difficulty[third].mean()),
                "rate": float(misses[third].mean()),
            }
    return {"rate": float(misses.mean()), "hard_minus_easy": _contrast(turns, grade, misses), "by_ply": bands}


def _contrast(turns: Turns, grade: np.ndarray, misses: np.ndarray) -> dict[str, Any]:
    """Over all bands. The 95% interval resamples whole games."""
    game = np.unique(turns.game, return_inverse=True)[1]
    count = int(game.max()) + 1
    draws = np.vstack([np.ones(count), *resample_games(count)])
    easy, hard = (
        draws @ np.bincount(game, misses * own) / np.maximum(draws @ np.bincount(game, own), 1)
        for own in (grade == 0, grade == len(GRADES) - 1)
    )
    gap = hard - easy
    return {"difference": float(gap[0]), "interval": np.quantile(gap[1:], [0.025, 0.975]).tolist()}
