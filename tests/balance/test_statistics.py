"""The statistics, on simulated games whose answers are known."""

import numpy as np
import pytest
from scipy import integrate, stats

from daydream.balance.piece_values import drop_mid_exchange, fit_piece_values
from daydream.results import outcomes
from daydream.results.outcomes import ResultTally, compare_tallies, estimate_score_and_draw_rate

pytestmark = pytest.mark.slow

WORTHS = np.array([1, 3, 5])


def test_the_draw_rate_has_the_beta_posterior():
    score, draw_rate = estimate_score_and_draw_rate(ResultTally(30, 50, 17))
    assert (score.mean, draw_rate.mean) == pytest.approx((0.565, 0.51))
    assert draw_rate.interval == pytest.approx(stats.beta(51, 49).interval(0.95), abs=0.002)


def test_95_percent_of_intervals_hold_the_truth(monkeypatch):
    monkeypatch.setattr(outcomes, "POSTERIOR_SAMPLES", 4000)
    found = [
        estimate_score_and_draw_rate(ResultTally(*games))
        for games in np.random.default_rng(1).multinomial(200, [0.3, 0.5, 0.2], 600)
    ]
    for which, truth in enumerate((0.55, 0.5)):
        low, high = np.transpose([pair[which].interval for pair in found])
        assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.95, abs=0.025)


def test_a_comparison_matches_integration_and_the_normal_limit():
    decisive, better = compare_tallies(ResultTally(330, 450, 220), ResultTally(300, 480, 220))
    ours = stats.beta(451, 552)
    theirs = stats.beta(481, 522)
    assert decisive == pytest.approx(
        integrate.quad(lambda x: ours.pdf(x) * theirs.sf(x), 0.3, 0.6)[0], abs=0.006
    )
    variance = (0.33 + 0.45 / 4 - 0.555**2 + 0.3 + 0.48 / 4 - 0.54**2) / 1000
    assert better == pytest.approx(stats.norm.cdf(0.015 / variance**0.5), abs=0.01)


def test_equal_games_raise_a_false_alarm_one_time_in_twenty(monkeypatch):
    monkeypatch.setattr(outcomes, "POSTERIOR_SAMPLES", 2000)
    pairs = np.random.default_rng(2).multinomial(300, [0.3, 0.5, 0.2], (600, 2))
    odds = np.array([compare_tallies(ResultTally(*ours), ResultTally(*theirs)) for ours, theirs in pairs])
    assert (np.abs(odds - 0.5) > 0.475).mean(axis=0) == pytest.approx([0.05, 0.05], abs=0.025)


def simulate(games, seed, plies=1):
    """Games whose expected result is tanh(0.1 + 0.15 × the material lead). A game's lead is constant."""
    random = np.random.default_rng(seed)
    material = random.integers([-3, -1, -1], [4, 2, 2], (games, 3))
    results = np.where(random.uniform(-1, 1, games) < np.tanh(0.1 + 0.15 * material @ WORTHS), 1, -1)
    return [np.tile(row, (plies, 1)) for row in material], results


def test_piece_values_come_back_from_simulated_games():
    found = fit_piece_values(*simulate(8000, seed=1), pawn_column=0)
    assert [piece.value for piece in found] == pytest.approx(WORTHS, rel=0.1)


def test_the_intervals_of_piece_values_hold_the_truth():
    found = [fit_piece_values(*simulate(600, seed), pawn_column=0)[2] for seed in range(30)]
    low, high = np.transpose([piece.interval for piece in found])
    assert np.sum((low < 5) & (high > 5)) >= 25
    # They are as wide as the estimates scatter, and no wider.
    assert np.median(high - low) == pytest.approx(3.92 * np.std([piece.value for piece in found]), rel=0.3)


def test_more_positions_from_the_same_games_do_not_narrow_an_interval():
    short, long = (fit_piece_values(*simulate(600, 1, plies), pawn_column=0)[2].interval for plies in (1, 50))
    assert long == pytest.approx(short, rel=0.01)


def test_no_value_is_given_where_the_games_hold_none():
    games, results = simulate(600, seed=1)
    assert fit_piece_values([game * [1, 0, 1] for game in games], results, pawn_column=0)[1] is None
    assert fit_piece_values(games, np.random.default_rng(1).permutation(results), pawn_column=0) is None
    assert fit_piece_values(games, 0 * results, pawn_column=0) is None
    assert fit_piece_values([], [], pawn_column=0) is None


def test_the_middle_of_an_exchange_is_left_out():
    assert drop_mid_exchange(np.array([[0, 0, 0, 0, 3, 0, 1, 1, 1, 1, 1]]).T).ravel().tolist() == [0, 1, 1]
    assert all(drop_mid_exchange(np.zeros((plies, 2))).shape == (0, 2) for plies in range(4))
