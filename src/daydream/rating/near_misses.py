"""Whether a dreamer dreams more where people find chess hard, at the same stage of the game."""

from typing import Any

import numpy as np

from daydream._seeds import stream
from daydream.dream.rates import BAND, RESAMPLES
from daydream.rating.turns import Turns

GRADES = ("easy", "medium", "hard")


def by_difficulty(turns: Turns, difficulty: np.ndarray, misses: np.ndarray) -> dict[str, Any]:
    """From each turn's chance of a near-miss. Each ply band is cut into thirds by difficulty."""
    bands, grade = [], np.full(len(turns), -1)
    for band in np.unique(turns.ply // BAND).tolist():
        own = np.flatnonzero(turns.ply // BAND == band)
        if len(own) < len(GRADES):
            continue
        thirds = np.array_split(own[np.argsort(difficulty[own], kind="stable")], len(GRADES))
        bands.append({"from": band * BAND, "to": (band + 1) * BAND - 1})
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
    resampled = stream(0, "bootstrap").multinomial(count, np.full(count, 1 / count), RESAMPLES)
    draws = np.vstack([np.ones(count), resampled])
    easy, hard = (
        draws @ np.bincount(game, misses * own) / np.maximum(draws @ np.bincount(game, own), 1)
        for own in (grade == 0, grade == len(GRADES) - 1)
    )
    gap = hard - easy
    return {"difference": float(gap[0]), "interval": np.quantile(gap[1:], [0.025, 0.975]).tolist()}
