"""From moves to a rating: each is scored against what people usually do there, and the mean is looked up."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from daydream.rating.features import traits_of
from daydream.rating.turns import Turns

_AT_ONCE = 5000  # turns, whose traits take about 30 MB


class Scale(NamedTuple):
    habits: dict[str, float]  # by trait: what it adds to the log-odds of a move, over the whole pool
    weights: dict[str, float]  # by trait: what more of it than usual adds to a turn's score
    ratings: list[float]
    scores: list[float]  # the mean score at those ratings, at the anchor speed
    shifts: dict[str, float]  # what each time control adds to it

    def score(self, turns: Turns) -> np.ndarray:
        """By turn. The position itself earns nothing: the pool's usual choice scores 0 in every one."""
        parts = np.array_split(np.arange(len(turns)), len(turns) // _AT_ONCE + 1)
        return np.concatenate([self._score(turns.take(part)) for part in parts])

    def _score(self, turns: Turns) -> np.ndarray:
        traits = traits_of(turns)

        def mix(factors: dict[str, float]) -> np.ndarray:
            return sum((factor * traits[name] for name, factor in factors.items()), np.zeros(1))

        merit = mix(self.weights)
        return merit[turns.chosen] - turns.total(softmax(turns, mix(self.habits)) * merit)

    def rating(self, score: float, moves: Mapping[str, int]) -> float:
        """For a mean score over so many moves at each time control."""
        score -= float(np.average([self.shifts[speed] for speed in moves], weights=list(moves.values())))
        inside = min(max(score, self.scores[0]), self.scores[-1])
        # The curve levels off, so past its ends it goes on at its mean slope.
        slope = (self.ratings[-1] - self.ratings[0]) / (self.scores[-1] - self.scores[0])
        return float(np.interp(inside, self.scores, self.ratings)) + slope * (score - inside)


def softmax(turns: Turns, logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - turns.spread(np.maximum.reduceat(logits, turns.starts)))
    return odds / turns.spread(turns.total(odds))
