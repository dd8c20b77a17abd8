"""The results of Tomašev, Paquet, Hassabis and Kramnik, and how far ours agree with them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import rankdata

from daydream.balance.outcomes import Tally
from daydream.util.seeds import stream

# AlphaZero against itself at a second a move, by rule set.
PUBLISHED = {
    "chess": Tally(772, 8820, 409),
    "no-castling": Tally(1110, 8441, 449),
    "no-castling-10": Tally(604, 9002, 394),
    "pawn-one-square": Tally(709, 8891, 400),
    "stalemate-win": Tally(1000, 8606, 394),
    "torpedo": Tally(2086, 7191, 723),
    "semi-torpedo": Tally(1306, 8103, 591),
    "pawn-back": Tally(532, 9160, 308),
    "pawn-sideways": Tally(872, 8815, 313),
    "self-capture": Tally(871, 8783, 346),
}
PUBLISHED_USE = {"torpedo": (0.94, 0.024), "pawn-sideways": (0.996, 0.114), "self-capture": (0.525, 0.007)}
PUBLISHED_VALUES = {"chess": {"knight": 3.05, "bishop": 3.33, "rook": 5.63, "queen": 9.5}}
FEWEST_TO_ORDER = 5
_SAMPLES = 4000
_MEASURES = {"draws": (0, 1, 0), "score": (1, 0.5, 0)}  # the weights of wins, draws and losses


def agreement(ours: Mapping[str, Tally]) -> dict[str, Any] | None:
    """Spearman's correlation of our order of the rule sets with the paper's, by draws and by White's score.

    The interval is that of the correlation over both studies' posteriors.
    """
    names = [name for name in ours if name in PUBLISHED]
    if len(names) < FEWEST_TO_ORDER:
        return None
    random = stream(0, "agreement with the paper")
    counts = np.array([[study[name] for name in names] for study in (ours, PUBLISHED)]) + 1
    means = counts / counts.sum(axis=-1, keepdims=True)  # (study, rule set, result)
    samples = random.gamma(counts, size=(_SAMPLES, *counts.shape))
    samples /= samples.sum(axis=-1, keepdims=True)
    found: dict[str, Any] = {"rule_sets": len(names)}
    for measure, weights in _MEASURES.items():
        found[measure] = {
            "correlation": float(_spearman(means @ weights)),
            "interval": np.quantile(_spearman(samples @ weights), [0.025, 0.975]).tolist(),
        }
    return found


def _spearman(values: np.ndarray) -> np.ndarray:
    """`values` is (..., study, rule set). An order that is all ties agrees with nothing."""
    ranks = rankdata(values, axis=-1) - (values.shape[-1] + 1) / 2
    spread = np.sqrt((ranks**2).sum(axis=-1).prod(axis=-1))
    return ranks.prod(axis=-2).sum(axis=-1) / np.maximum(spread, 1e-9)
