"""The IPR and its interval, on simulated players whose level is known."""

from dataclasses import replace

import numpy as np
import pytest

from daydream.rating.calibration.levels import SpeedLines
from daydream.rating.estimate import estimate
from daydream.rating.ipr import MIN_MOVES
from daydream.rating.model import Choices
from daydream.rating.phases import phase_masks


def play(turns, shipped, level, seed):
    return turns.with_sampled_moves(
        Choices(turns, shipped.player(level)).chances(), np.random.default_rng(seed)
    )


@pytest.mark.slow
@pytest.mark.parametrize("level", [1000, 1700, 2500])
def test_the_typical_player_of_a_level_is_rated_at_that_level(shipped, positions, level):
    assert estimate(play(positions(8000), shipped, level, 1), shipped).level == pytest.approx(level, abs=150)


def test_the_more_moves_are_random_the_lower_the_rating(shipped, positions):
    turns = positions(500)
    random = np.random.default_rng(1)
    anything = random.integers(turns.counts)
    luck = random.random(len(turns))
    ratings = [
        estimate(turns.with_played(np.where(luck < share, anything, 0)), shipped).ipr.value
        for share in (0, 0.2, 0.5, 1)
    ]
    assert (np.diff(ratings) < 0).all()
    assert ratings[0] > shipped.rating_range[1] > shipped.rating_range[0] > ratings[-1]


def test_the_checked_losses_count_towards_the_rating(shipped, positions):
    turns = play(positions(500), shipped, 1600, 1)
    sound, unsound = (replace(turns, checked_loss=loss * (turns.played > 0)) for loss in (0.3, 1.5))
    assert estimate(sound, shipped).ipr.value > estimate(unsound, shipped).ipr.value + 500


def test_a_short_sample_gets_a_wide_interval_even_if_it_is_flawless(shipped, positions):
    def width(turns):
        rating = estimate(turns, shipped).ipr
        assert rating.interval[0] < rating.value < rating.interval[1]
        return rating.interval[1] - rating.interval[0]

    assert width(play(positions(20), shipped, 1600, 1)) > 3 * width(play(positions(500), shipped, 1600, 1))
    assert estimate(positions(MIN_MOVES), shipped).ipr.interval[0] < 2000


def test_a_rating_and_its_level_convert_both_ways_over_mixed_time_controls():
    lines = SpeedLines("blitz", {"bullet": -200, "blitz": 0}, {"bullet": 0.5})
    assert lines.levels(np.array([2600, 2600]), np.array(["bullet", "blitz"])).tolist() == [1900, 2600]
    moves = {"ultrabullet": 1, "unknown": 3}
    assert lines.level(2600, moves) == (1900 + 3 * 2600) / 4
    assert lines.rating(lines.level(2600, moves), moves) == pytest.approx(2600)


def test_each_turn_is_in_one_phase(positions):
    turns = replace(positions(5), ply=np.array([29, 30, 29, 90, 90]), pieces=np.array([14, 14, 6, 7, 6]))
    phases = {name: np.flatnonzero(mask).tolist() for name, mask in phase_masks(turns).items()}
    assert phases == {"opening": [0], "middlegame": [1, 3], "endgame": [2, 4]}
