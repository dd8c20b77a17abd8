import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

from daydream.rating.analysis.exclusions import is_eligible
from daydream.rating.calibration.validation import assisted
from daydream.rating.estimate import estimate
from daydream.rating.fit import fit
from daydream.rating.ipr import average_error
from daydream.rating.model import (
    Choices,
    Parameters,
    expectation,
    expectation_loss,
    log_errors,
    probabilities,
    projected_error,
)
from daydream.rating.performance import TESTS, z_scores
from daydream.rating.turns import Turns
from daydream.settings import LossSettings


def turns_of(*positions):
    """Each position is its moves' values, or their lists of values by depth."""
    values = np.concatenate([np.array(moves, float).reshape(len(moves), -1) for moves in positions])
    zeros = np.zeros(len(positions), int)
    return Turns(values, np.array(list(map(len, positions))), zeros, zeros, zeros)


@pytest.mark.parametrize(
    ("s", "c", "expected", "error"),
    [
        (0.080, 0.513, [0.6408, 0.2982, 0.0608, 0.0002, 0.0000], 0.0399),
        (0.143, 0.464, [0.5691, 0.2981, 0.1199, 0.0128, 0.0001], 0.0640),
        (0.168, 0.436, [0.5500, 0.2914, 0.1334, 0.0245, 0.0007], 0.0757),
    ],
)
def test_the_test_vectors(s, c, expected, error):
    turns = turns_of([0.30, 0.20, 0, -0.5, -2.0])
    chances = probabilities(turns, log_errors(turns, Parameters()), s, c)
    assert chances == pytest.approx(expected, abs=5e-5)
    assert chances @ log_errors(turns, Parameters()) == pytest.approx(error, abs=5e-5)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.integers(-999, 999), min_size=1, max_size=40), min_size=1, max_size=4),
    st.floats(0.005, 5),
    st.floats(0.1, 2),
)
def test_many_positions_at_once_agree_with_a_root_finder(positions, s, c):
    turns = turns_of(*[np.sort(values)[::-1] / 100 for values in positions])
    errors = log_errors(turns, Parameters())
    expected = []
    for own in np.split(errors, turns.starts[1:]):
        powers = np.exp(np.minimum((own / s) ** c, 200))
        t = (
            brentq(lambda y, powers=powers: np.exp(-np.exp(y) * powers).sum() - 1 - 1e-13, -250, 3)
            if own[1:].size
            else -99
        )
        expected += list(np.exp(-np.exp(t) * powers))
    assert probabilities(turns, errors, s, c) == pytest.approx(expected, abs=1e-7)


def test_flattening_is_the_formula_of_the_side_that_is_behind_or_ahead():
    player = Parameters(am=0.2, bm=0.1, ap=0.3, bp=0.05)
    errors = Choices(turns_of([-2, -3], [0, -1], [2, 1]), player).errors[1::2]
    assert errors == pytest.approx([0.2 / (0.2 + 0.1 * 2), 1, 0.3 / (0.3 + 0.05 * 2)])


def test_equal_best_moves_share_their_chance_in_the_listed_order():
    turns = turns_of([0.1, 0.1, -0.3], [0.1, 0, -0.3])
    even, tilted = (Choices(turns, Parameters(tie=tie)).chances() for tie in (0.5, 0.58))
    assert tilted[0] / tilted[:2].sum() == pytest.approx(0.58)
    assert tilted[2:] == pytest.approx(even[2:])


def test_an_eager_player_falls_for_a_trap_and_misses_a_deep_move():
    steady = [-1, -1, -1]
    trap = [1, 1, -1]
    deep = [-3, -3, -1]
    turns = turns_of([[0, 0, 0], steady, trap, deep])

    def chances(**changes):
        return Choices(turns, Parameters(s=0.5, **changes)).chances()

    assert chances()[1] == pytest.approx(chances()[2])
    assert chances(ev=0.5)[2] > chances(ev=0.5)[1] > chances(ev=0.5)[3]
    assert chances(ev=0.5, v=0.2)[2] < chances(ev=0.5)[2]  # more weight on the last depth


def test_focus_makes_a_move_that_stands_out_likelier_and_leaves_a_close_choice_alone():
    turns = turns_of([0, -3, -3, -3], [0, -0.001, -1, -1])
    plain, focused = (Choices(turns, Parameters(s=1, focus=focus)).chances() for focus in (0, 1))
    assert focused[:4] == pytest.approx(Choices(turns_of([0, -3, -3, -3]), Parameters(s=1 / 4)).chances())
    assert focused[4:] == pytest.approx(plain[4:], abs=1e-3)


def test_a_played_move_counts_by_its_check_or_else_by_what_checks_find_on_average():
    turns = turns_of(*[[0, -1]] * 3).with_played(np.array([1, 1, 1]))
    turns = replace(turns, checked_loss=np.array([0.1, np.nan, 99]))
    player = Parameters(hidden=0.2, trust=0.5)
    assert Choices(turns, player).played_losses == pytest.approx([0.1, 0.7, 5])
    planted = turns.with_first_move_in(np.array([False, False, True]))
    assert Choices(planted, player).played_losses == pytest.approx([0.1, 0.7, 0])


def test_the_expectation_curve():
    player = Parameters(la=0.1, lb=0.7, lk=0.95, lq=1.2)
    expected = [0.1, 0.1 + 0.85 / 2.2, 0.1 + 0.85 / (1 + 1.2 * math.exp(-0.7)), 0.95]
    assert expectation(np.array([-99.99, 0, 1, 99.99]), player) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        ({}, True),
        ({"ply": 15}, False),
        ({"ply": 119}, True),
        ({"ply": 120}, False),
        ({"value": -300}, True),
        ({"value": -301}, False),
        ({"value": 301}, False),
        ({"repeats": 1}, False),
        ({"options": 1}, False),
    ],
)
def test_the_exclusions(change, counts):
    assert is_eligible({"ply": 16, "repeats": 0, "value": 0, "options": 2} | change) == counts


def test_difficulty_is_the_projected_loss_in_pawns_or_in_points():
    choices = Choices(turns_of([0, 0, 0], [0, -1]), Parameters(s=1, c=1))
    slip = 1 - brentq(lambda p: p + p**math.e - 1, 0, 1)
    assert projected_error(choices) == pytest.approx([0, slip])
    assert expectation_loss(choices) == pytest.approx([0, slip * (1 / 2 - 1 / (1 + math.e))])


def test_the_average_position_has_an_expectation_weight_of_about_one_at_every_rating(shipped):
    for level in (1000, 1600, 2400):
        loss = expectation_loss(Choices(shipped.reference, shipped.player(level))).mean()
        assert loss / shipped.mapped("mean_loss", level) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("s", "c", "weights"),
    [
        (0.08, 0.513, {}),
        (0.168, 0.436, {"likelihood": 1, "move_match": 0, "equal_value": 0, "scaled_difference": 0}),
        (0.3, 0.6, {"likelihood": 0, "move_match": 1, "equal_value": 1, "scaled_difference": 1}),
    ],
)
@pytest.mark.slow
def test_simulated_moves_give_their_s_and_c_back(shipped, positions, s, c, weights):
    central = shipped.player(1600)
    turns = positions(24_000)
    turns = turns.with_sampled_moves(
        Choices(turns, central._replace(s=s, c=c)).chances(), np.random.default_rng(1)
    )
    found = fit(Choices(turns, central), LossSettings(**weights))
    assert (found.s, found.c) == (pytest.approx(s, rel=0.12), pytest.approx(c, rel=0.06))


def test_the_loss_weights_decide_what_the_fit_matches(shipped, positions):
    central = shipped.player(1600)
    turns = positions(1500)
    random = np.random.default_rng(1)
    turns = assisted(
        turns.with_sampled_moves(np.ones(len(turns.values)), random), random
    )  # no s and c play like this

    def worst(**weights):
        player = fit(Choices(turns, central), LossSettings(equal_value=0, **weights))
        tests = z_scores(Choices(turns, player), np.ones(len(turns)), {}, {})
        return max(abs(tests[test].z) for test in ("move_match", "scaled_difference"))

    exact = worst(likelihood=0, move_match=1, scaled_difference=1)
    assert exact + 1 < worst(likelihood=1, move_match=0, scaled_difference=0)


@pytest.mark.slow
def test_the_interval_by_a_stored_line_is_as_wide_as_simulated_ratings_scatter(stored):
    calibration = stored("calibration.json")
    turns = calibration.reference.take(np.arange(240) % len(calibration.reference))
    turns.game[:] = np.arange(240) // 20
    random = np.random.default_rng(1)
    chances = Choices(turns, calibration.player(1900)).chances()
    found = [estimate(turns.with_sampled_moves(chances, random), calibration) for _ in range(60)]
    levels, margins = np.array([(one.ipr.value, one.ipr.interval[1] - one.ipr.value) for one in found]).T
    intercept, slope = calibration.line
    truth = intercept + slope * math.log(average_error(calibration.reference, calibration.player(1900)))
    assert abs(levels.mean() - truth) < 3 * levels.std() / math.sqrt(len(found))
    assert 0.7 < margins.mean() / (2 * levels.std()) < 1.4


@pytest.mark.parametrize("by_difficulty", [False, True])
def test_z_scores_of_simulated_play_are_standard_and_assistance_stands_out(shipped, positions, by_difficulty):
    turns = positions(250)
    random = np.random.default_rng(1)
    player = shipped.player(1600)
    chances = Choices(turns, player).chances()
    weights = expectation_loss(Choices(turns, player)) if by_difficulty else np.ones(len(turns))

    def scores(played, multiplier=1):
        tests = z_scores(Choices(played, player), weights, dict.fromkeys(TESTS, multiplier), {})
        return np.array([tests[test].z for test in TESTS])

    samples = [turns.with_sampled_moves(chances, random) for _ in range(150)]
    honest = np.array(list(map(scores, samples)))
    assert honest.mean(0) == pytest.approx([0] * 3, abs=0.25)
    assert honest.std(0) == pytest.approx([1] * 3, abs=0.2)
    assert (np.mean([scores(assisted(sample, random)) for sample in samples[:20]], axis=0) > 1.5).all()
    assert scores(samples[0], 2) == pytest.approx(honest[0] / 2)
