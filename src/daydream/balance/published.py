"""The figures of the paper that the lab follows, and how far our results agree with them.

The paper is Tomašev, Paquet, Hassabis and Kramnik, "Assessing Game Balance with AlphaZero" (arXiv
2009.04374). The figures come from secondary sources. Each table below has the rule set's name as its key.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from daydream.results.balance import SpecialMoveUse
from daydream.results.base import Interval
from daydream.results.outcomes import ResultTally, central_interval
from daydream.util.seeds import stream

# White's wins, draws and losses, when AlphaZero played itself at a second a move.
PUBLISHED_RESULTS = {
    "chess": ResultTally(772, 8820, 409),
    "no-castling": ResultTally(1110, 8441, 449),
    "no-castling-10": ResultTally(604, 9002, 394),
    "pawn-one-square": ResultTally(709, 8891, 400),
    "stalemate-win": ResultTally(1000, 8606, 394),
    "torpedo": ResultTally(2086, 7191, 723),
    "semi-torpedo": ResultTally(1306, 8103, 591),
    "pawn-back": ResultTally(532, 9160, 308),
    "pawn-sideways": ResultTally(872, 8815, 313),
    "self-capture": ResultTally(871, 8783, 346),
}
PUBLISHED_SPECIAL_MOVE_USE = {
    "torpedo": SpecialMoveUse(share_of_games=0.94, share_of_moves=0.024),
    "pawn-sideways": SpecialMoveUse(share_of_games=0.996, share_of_moves=0.114),
    "self-capture": SpecialMoveUse(share_of_games=0.525, share_of_moves=0.007),
}
PUBLISHED_PIECE_VALUES = {"chess": {"knight": 3.05, "bishop": 3.33, "rook": 5.63, "queen": 9.5}}

_MIN_RULE_SETS_TO_RANK = 5
_POSTERIOR_SAMPLES = 4000
# The draw rate and the score, as weighted sums of the probabilities of a win, a draw and a loss.
_DRAW_RATE_WEIGHTS = (0, 1, 0)
_SCORE_WEIGHTS = (1, 0.5, 0)


class RankCorrelation(NamedTuple):
    """Spearman's correlation of two orders, with its 95% credible interval."""

    correlation: float
    interval: Interval


class PaperAgreement(NamedTuple):
    """How well our order of the rule sets agrees with the paper's, by each of two measures."""

    rule_sets: int  # how many were ranked
    by_draw_rate: RankCorrelation
    by_white_score: RankCorrelation


def agreement_with_paper(our_results: Mapping[str, ResultTally]) -> PaperAgreement | None:
    """Rank the rule sets that both we and the paper have played. Return None if there are too few of them.

    The intervals allow for chance in both studies' games, by sampling from both studies' posteriors.
    """
    names = [name for name in our_results if name in PUBLISHED_RESULTS]
    if len(names) < _MIN_RULE_SETS_TO_RANK:
        return None
    ours = [our_results[name] for name in names]
    published = [PUBLISHED_RESULTS[name] for name in names]
    posterior_counts = np.array([ours, published]) + 1  # [2 studies, rule sets, 3 results]
    means = posterior_counts / posterior_counts.sum(axis=-1, keepdims=True)
    # Gamma variates that are scaled to sum to 1 are a sample from a Dirichlet distribution.
    random = stream(0, "agreement with the paper")
    samples = random.gamma(posterior_counts, size=(_POSTERIOR_SAMPLES, *posterior_counts.shape))
    samples /= samples.sum(axis=-1, keepdims=True)  # [samples, 2 studies, rule sets, 3 results]

    def correlate(weights: tuple[float, float, float]) -> RankCorrelation:
        correlation = float(_spearman(means @ weights))
        return RankCorrelation(correlation, central_interval(_spearman(samples @ weights)))

    return PaperAgreement(
        rule_sets=len(names),
        by_draw_rate=correlate(_DRAW_RATE_WEIGHTS),
        by_white_score=correlate(_SCORE_WEIGHTS),
    )


def _spearman(values: np.ndarray) -> np.ndarray:
    """Correlate the two studies' ranks of `values`, which is […, 2 studies, rule sets]. The result is […].

    If a study ties all the rule sets, the correlation is 0.
    """
    mean_rank = (values.shape[-1] + 1) / 2
    centred_ranks = rankdata(values, axis=-1) - mean_rank
    covariance = centred_ranks.prod(axis=-2).sum(axis=-1)
    variances = (centred_ranks**2).sum(axis=-1)  # […, 2 studies]
    return covariance / np.maximum(np.sqrt(variances.prod(axis=-1)), 1e-9)
