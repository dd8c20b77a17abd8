"""The one interval of every proportion."""

import numpy as np
import pytest
from scipy.stats import binomtest

from daydream.results.statistics import (
    mean_difference,
    paired_difference,
    rate_with_interval,
    share_right,
    shares,
)


@pytest.mark.parametrize(
    ("legal", "moves"), [([20, 17], [20, 17]), ([0, 0], [20, 17]), ([30], [37]), ([10, 10], [20, 20])]
)
def test_games_that_agree_get_the_exact_interval_everywhere(legal, moves):
    exact = pytest.approx(list(binomtest(sum(legal), sum(moves)).proportion_ci()))
    outcomes = [(game, ply < legal[game]) for game, count in enumerate(moves) for ply in range(count)]
    games, rights = np.array(outcomes).T
    assert rate_with_interval(legal, moves).interval == exact
    assert share_right(outcomes).interval == exact
    assert shares(games, {"legal": (rights, np.ones(len(games)))})["legal"].interval == exact


def test_games_that_differ_widen_it():
    low, high = rate_with_interval([30] * 10 + [0] * 10, [30] * 20).interval
    assert (low, high) == pytest.approx((0.3, 0.7), abs=0.051)


def test_it_holds_a_rate_near_one_in_short_runs():
    random = np.random.default_rng(0)
    runs = [rate_with_interval(random.binomial(18, 0.98, 2).tolist(), [18, 18]) for _ in range(40)]
    assert sum(run.interval[0] <= 0.98 <= run.interval[1] for run in runs) >= 38


@pytest.mark.parametrize(
    ("games", "differences"),
    [([0, 1, 2, 3], [-1, -1, 0, -1]), ([0, 0, 0], [-0.2, -0.4, 0.1]), ([0, 1, 2, 3], [0, 0, 0, 0])],
    ids=["whole numbers", "one game", "all games agree"],
)
def test_a_mean_difference_lies_inside_its_interval_even_if_it_is_negative(games, differences):
    gain = mean_difference(np.array(games), np.array(differences, dtype=float))
    low, high = gain.interval
    assert gain.rate == pytest.approx(np.mean(differences))
    assert -1 <= low < gain.rate < high <= 1


def test_a_mean_difference_has_the_width_that_its_standard_error_gives():
    differences = np.random.default_rng(0).normal(-0.1, 0.2, 400)
    margin = 1.96 * differences.std() / 20
    expected = (differences.mean() - margin, differences.mean() + margin)
    assert mean_difference(np.arange(400), differences).interval == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(("gained", "lost", "count"), [(0.05, 0.05, 17), (0.1, 0.02, 40), (0.4, 0.3, 100)])
def test_a_paired_differences_interval_holds_the_truth(gained, lost, count):
    trials = np.random.default_rng(0).choice([1, -1, 0], (400, count), p=[gained, lost, 1 - gained - lost])
    found = [paired_difference(list(changes < 0), list(changes > 0)).interval for changes in trials]
    assert np.mean([low <= gained - lost <= high for low, high in found]) >= 0.94
    assert np.median([high - low for low, high in found]) < 3 / count**0.5 + 0.1
