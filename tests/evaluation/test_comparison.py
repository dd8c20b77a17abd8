"""Whether two models differ: the measure, the statistics and the answer in words."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import daydream
from daydream.cli import daydream as command
from daydream.evaluation.comparison import SideResult, compare_results
from daydream.reports.plots.grid import mean_with_interval

GAMES = ["b3 axb3 axb3", "a3 bxa3", "d3 cxd3 cxd3 exd3"]


def simulated(random, seeds, effect=0.0):
    """Compare two recipes whose models vary with the seed, in games that vary in how hard they are."""
    positions = random.integers(10, 60, 100)
    hardness = positions * random.gamma(1, 0.01, 100)
    sides = []
    for count, shift in zip(seeds, (effect, 0), strict=True):
        quality = np.exp(random.normal(shift, 0.1, (count, 1)))
        sides.append(quality * hardness * random.gamma(4, 1 / 4, (count, 100)))
    a, b = (SideResult("", "GPT", tuple(sums.sum(1) / positions.sum())) for sums in sides)
    return compare_results(a, b, sides[0].mean(0) - sides[1].mean(0), positions)


@pytest.mark.parametrize("seeds", [(1, 1), (1, 3), (2, 2), (3, 3)])
def test_seeds_of_one_recipe_seldom_raise_an_alarm_and_a_real_difference_does(seeds):
    random = np.random.default_rng(0)
    assert np.mean([simulated(random, seeds).differs for _ in range(500)]) < 0.07
    assert np.mean([simulated(random, seeds, effect=1).differs for _ in range(100)]) > 0.8


def test_with_one_position_a_game_the_interval_is_that_of_a_paired_t_test():
    a, b = np.random.default_rng(0).random((2, 30))
    result = compare_results(
        SideResult("", "", (a.mean(),)), SideResult("", "", (b.mean(),)), a - b, np.ones(30, int)
    )
    assert result.interval == pytest.approx(tuple(stats.ttest_rel(a, b).confidence_interval()))


def test_the_difference_is_that_of_the_scores_in_the_same_positions(built):
    weak = daydream.load(built("micro"))
    result = daydream.compare(weak, "micro", games=GAMES)
    means = [dreamer.score(GAMES)["illegal_mass"].mean() for dreamer in (weak, daydream.load("micro"))]
    assert result.difference == pytest.approx(means[0] - means[1])
    assert result.interval[0] < result.difference < result.interval[1]
    same = daydream.compare("micro", "micro", games=GAMES)
    assert (same.difference, same.interval, same.differs) == (0, (0, 0), False)


def test_the_command_pools_a_grids_seeds_and_answers_in_words(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gpt = daydream.load(built("micro-gpt"))
    for seed in (1, 2):
        gpt.untrained(seed).write(tmp_path / f"results/grid-seed{seed}-narrow/model")
    gpt.write(tmp_path / "results/grid-seed1-wide/model")
    gpt.write(tmp_path / "results/micro/model")
    output = CliRunner().invoke(command, ["compare", "grid-narrow", "micro", "--games", "6"]).output
    assert "They differ: micro (the shipped model, not results/micro) attempts fewer illegal moves" in output
    assert "grid-narrow, a GPT" in output and "the mean of 2 seeds" in output and "95% interval" in output


@pytest.mark.parametrize(
    ("a", "options", "message"),
    [
        ("regular", {}, "share no positions"),
        ("nothing", {}, "nothing is not a model"),
        ([], {}, "empty list"),
        (["micro", "micro"], {}, "same weights twice"),
        (["micro", "micro-nextmove"], {}, "not seeds of one recipe"),
        ("micro", {"games": 1}, "Ask for 2 to"),
        ("micro", {"games": GAMES[:1]}, "at least 2 games"),
    ],
)
def test_what_cannot_be_compared_is_refused(a, options, message):
    with pytest.raises(daydream.DaydreamError, match=message):
        daydream.compare(a, "micro", **options)


def test_a_grids_interval_is_students_unless_the_seeds_agree_by_luck():
    def runs(rates, margin):
        rates = np.array(rates)
        columns = {"": rates, "_low": rates - margin, "_high": rates + margin}
        return pd.DataFrame({f"legal_move_rate{end}": values for end, values in columns.items()})

    rates = [0.6, 0.64, 0.7]
    expected = stats.ttest_1samp(rates, 0).confidence_interval()
    assert mean_with_interval(runs(rates, 0.01))[1:] == pytest.approx(tuple(expected))
    _, low, high = mean_with_interval(runs([0.6] * 4, 0.02))
    assert (low, high) == pytest.approx((0.59, 0.61), abs=1e-3)
