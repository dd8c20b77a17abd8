"""What each piece is worth in pawns, as the results of the games show it.

A side's *lead* in a piece is how many more of that piece it has than the other side. For every position, the
game's result (1, 0 or −1 for White) is fitted by least squares to tanh(weights · White's leads + bias).
A piece's value is its weight divided by the pawn's.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse import csr_array

from daydream.results.balance import PieceValue
from daydream.results.outcomes import central_interval
from daydream.results.statistics import resample_games

_BOOTSTRAP_RESAMPLES = 200
_MIN_GAMES_WITH_LEAD = 10  # A piece gets a value only if a side has a lead in it in this many games.
_RIDGE = 0.1  # This penalty keeps a weight finite even if a lead in that piece won every game.


def drop_mid_exchange(leads: np.ndarray) -> np.ndarray:
    """Keep the positions of a game whose leads are the same as one ply before, and stay so for two plies.

    `leads` is [plies, piece types]. A lead in the middle of an exchange says nothing about who will win.
    """
    unchanged = (leads[1:] == leads[:-1]).all(axis=1)  # [plies − 1]: from each ply to the next
    is_settled = unchanged[:-2] & unchanged[1:-1] & unchanged[2:]  # [plies − 3]
    return leads[1:-2][is_settled]


def fit_piece_values(
    leads_by_game: Sequence[np.ndarray], results: Sequence[int], pawn_column: int
) -> list[PieceValue | None] | None:
    """Return the value of each piece type, with a 95% interval from resampling whole games.

    Each game has an array [positions, piece types] of White's leads, and a result of 1, 0 or −1 for White.
    A piece's value is None if too few games had a lead in it. The whole list is None if the games cannot
    tell a pawn's worth from zero.
    """
    if not leads_by_game:
        return None
    games_with_lead = np.sum([leads.any(axis=0) for leads in leads_by_game], axis=0)  # [piece types]
    has_value = games_with_lead >= _MIN_GAMES_WITH_LEAD
    if not has_value[pawn_column]:
        return None

    features, positions_by_game = _group_by_material(leads_by_game)
    game_results = np.asarray(results)

    def fit(times_counted: np.ndarray, initial_weights: np.ndarray) -> np.ndarray:
        """Fit the weights, with each game counted as many times as `times_counted` says."""
        position_counts = positions_by_game @ times_counted  # [groups]
        result_sums = positions_by_game @ (times_counted * game_results)  # [groups]
        return _fit_tanh(features, position_counts, result_sums, initial_weights)

    game_count = len(leads_by_game)
    weights = fit(np.ones(game_count), np.zeros(features.shape[1]))  # [piece types + 1]
    resamples = np.concatenate(list(resample_games(game_count, _BOOTSTRAP_RESAMPLES)))  # [resamples, games]
    resampled_weights = np.array([fit(times_drawn, weights) for times_drawn in resamples])

    # A ratio has no finite interval while its divisor may be zero.
    resampled_pawn_weights = resampled_weights[:, pawn_column]
    lowest_pawn_weight, _ = central_interval(resampled_pawn_weights)
    if lowest_pawn_weight <= 0:
        return None

    def value_in_pawns(column: int) -> PieceValue:
        interval = central_interval(resampled_weights[:, column] / resampled_pawn_weights)
        return PieceValue(value=weights[column] / weights[pawn_column], interval=interval)

    return [value_in_pawns(column) if known else None for column, known in enumerate(has_value)]


def _group_by_material(leads_by_game: Sequence[np.ndarray]) -> tuple[np.ndarray, csr_array]:
    """Group the positions that have the same leads, so that each group is one weighted row of the regression.

    Return the groups' features, which are their leads and a 1 for the bias, as [groups, piece types + 1].
    Also return how many positions of each game are in each group, as [groups, games].
    """
    group_leads, group_of_position = np.unique(np.concatenate(leads_by_game), axis=0, return_inverse=True)
    game_lengths = [len(leads) for leads in leads_by_game]
    game_of_position = np.repeat(np.arange(len(leads_by_game)), game_lengths)
    # Entries that are given for the same group and game are added up.
    positions_by_game = csr_array(
        (np.ones(len(game_of_position)), (group_of_position.ravel(), game_of_position)),
        shape=(len(group_leads), len(leads_by_game)),
    )
    features = np.column_stack([group_leads, np.ones(len(group_leads))])
    return features, positions_by_game


def _fit_tanh(
    features: np.ndarray, position_counts: np.ndarray, result_sums: np.ndarray, initial_weights: np.ndarray
) -> np.ndarray:
    """Fit tanh(features @ weights) to each group's mean result, weighting a group by its positions."""
    is_present = position_counts > 0
    x = features[is_present]  # [groups, weights]
    mean_results = result_sums[is_present] / position_counts[is_present]
    scale = np.sqrt(position_counts[is_present])  # The solver squares the residuals.
    ridge = _RIDGE * np.eye(len(initial_weights))

    def residuals(weights: np.ndarray) -> np.ndarray:
        errors = scale * (np.tanh(x @ weights) - mean_results)
        return np.concatenate([errors, ridge @ weights])

    def jacobian(weights: np.ndarray) -> np.ndarray:
        slopes = scale * (1 - np.tanh(x @ weights) ** 2)
        return np.vstack([slopes[:, None] * x, ridge])

    return least_squares(residuals, initial_weights, jacobian, method="lm", ftol=1e-6).x
