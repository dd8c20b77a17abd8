"""The scale from moves to a rating.

Each move is scored against what people usually play in its position. The rating is the one at which the
calibration's players have the same mean score.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from daydream.rating.calibration.levels import read_off
from daydream.rating.stored_scales.features import move_features
from daydream.rating.turns import Turns

_TURNS_PER_BATCH = 5000  # Their features take about 30 MB.


class Scale(NamedTuple):
    """A fitted scale. `StoredScale` documents its fields."""

    baseline_weights: dict[str, float]
    weights: dict[str, float]
    ratings: list[float]
    scores: list[float]
    shifts: dict[str, float]

    def score(self, turns: Turns) -> np.ndarray:
        """Score each turn. A position earns nothing by itself, since the usual choice there scores 0."""
        batches = np.array_split(np.arange(len(turns)), len(turns) // _TURNS_PER_BATCH + 1)
        return np.concatenate([self._score_batch(turns.take(batch)) for batch in batches])

    def _score_batch(self, turns: Turns) -> np.ndarray:
        features = move_features(turns)

        def weighted_sum(weights: dict[str, float]) -> np.ndarray:
            return sum((weight * features[name] for name, weight in weights.items()), np.zeros(1))

        merit = weighted_sum(self.weights)  # [moves]
        usual_chances = softmax(turns, weighted_sum(self.baseline_weights))
        return merit[turns.chosen] - turns.sum_by_turn(usual_chances * merit)

    def rating(self, score: float, moves_by_speed: Mapping[str, int]) -> float:
        """Return the rating for a mean score, over so many moves at each time control."""
        shifts = [self.shifts[speed] for speed in moves_by_speed]
        shift = float(np.average(shifts, weights=list(moves_by_speed.values())))
        return read_off(score - shift, self.scores, self.ratings)


def softmax(turns: Turns, logits: np.ndarray) -> np.ndarray:
    """Turn logits [moves] into probabilities that sum to 1 in each turn."""
    return turns.normalised(np.exp(logits - turns.repeat_for_moves(turns.max_by_turn(logits))))
