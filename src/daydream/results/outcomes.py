"""What counts of wins, draws and losses say: estimates, comparisons, and a verdict on who has the edge.

A side's *score* is its share of the points, with a draw counted as half. All estimates are Bayesian. Under a
flat prior, the probabilities of a win, a draw and a loss have the posterior Dirichlet(W+1, D+1, L+1).
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from daydream.results.base import Interval, Result
from daydream.util.seeds import stream

POSTERIOR_SAMPLES = 50_000
# Once this share of the games is stopped at the ply cap, the finished games no longer stand for them all.
MAX_CAPPED_SHARE = 0.1
# A game is called even if the interval of White's score lies this close to 50%. Chess's own edge is only a
# few points, so a looser bound would call chess even.
_EVEN_MARGIN = 0.01
# How sure we must be to say that stronger play changes the score. The question is asked of every rule set, so
# false alarms must be rare.
_TREND_CONFIDENCE = 0.995

FavouredSide = Literal["white", "black", "neither", "cannot_tell"]


class ResultTally(NamedTuple):
    """The results of some games for one side, which in self-play is White."""

    wins: int
    draws: int
    losses: int

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses


class PosteriorEstimate(Result):
    """An estimate of a score or a draw rate, from the posterior Dirichlet(W+1, D+1, L+1)."""

    mean: float
    """The posterior mean, from 0 to 1."""
    interval: Interval
    """The central 95% credible interval."""


class GameResults(Result):
    """How some self-play games ended. A game that was played twice is no new evidence, so it counts once."""

    games: int
    """All the games that were played, repeats included."""
    distinct_games: int
    """The games that differ in their moves. The other counts are of these."""
    white_wins: int
    """The games that White won."""
    draws: int
    """The games that were drawn."""
    black_wins: int
    """The games that Black won."""
    capped: int
    """The games that were stopped at `balance.max_plies`. The score and the draw rate leave them out."""
    white_score: PosteriorEstimate
    """White's share of the points, with a draw counted as half."""
    draw_rate: PosteriorEstimate
    """The share of the finished games that were drawn."""

    @property
    def tally(self) -> ResultTally:
        return ResultTally(self.white_wins, self.draws, self.black_wins)

    @property
    def capped_share(self) -> float:
        return self.capped / self.distinct_games


class _RungBudget(Result):
    """The keys that come first in a rung."""

    nodes: int
    """The search budget for a move. For AlphaZero, a node is a simulation."""
    median_depth: float | None
    """The median depth that the search reached. It is null for AlphaZero."""


class LadderRung(GameResults, _RungBudget):
    """How the games at one search budget ended. A *ladder* is the list of the budgets that were played."""


class BalanceVerdict(Result):
    """Which side a rule set favours."""

    edge: FavouredSide
    """The side that has the edge, by the rules of [the verdict](balance.md#the-verdict)."""
    headline: str
    """The verdict in a few words."""
    text: str
    """The figures behind the verdict, and what to change for a surer one."""


class TallyComparison(NamedTuple):
    """The probabilities that a rule set differs from its baseline in each of two ways."""

    fewer_draws: float
    higher_score: float


class ForcedWin(NamedTuple):
    """A win that a search has proved from the start position."""

    winner: str  # "White" or "Black"
    sentence: str  # such as "White can force mate in 1 move: d1h5."


# Estimates and comparisons


def estimate_score_and_draw_rate(tally: ResultTally) -> tuple[PosteriorEstimate, PosteriorEstimate]:
    posterior_counts = np.add(tally, 1)
    win_rate, draw_rate, _ = posterior_counts / posterior_counts.sum()
    score_samples, draw_rate_samples = _sample_posterior(tally, "outcomes")
    return (
        PosteriorEstimate(mean=win_rate + draw_rate / 2, interval=central_interval(score_samples)),
        PosteriorEstimate(mean=draw_rate, interval=central_interval(draw_rate_samples)),
    )


def estimate_results(tally: ResultTally, capped: int, games: int) -> GameResults:
    """Add the estimates to some counts. `games` includes repeated games, which the other counts leave out."""
    white_score, draw_rate = estimate_score_and_draw_rate(tally)
    return GameResults(
        games=games,
        distinct_games=tally.games + capped,
        white_wins=tally.wins,
        draws=tally.draws,
        black_wins=tally.losses,
        capped=capped,
        white_score=white_score,
        draw_rate=draw_rate,
    )


def compare_tallies(tally: ResultTally, baseline: ResultTally) -> TallyComparison:
    """Compare two sets of games, which must be independent of each other."""
    scores, draw_rates = _sample_posterior(tally, "outcomes")
    baseline_scores, baseline_draw_rates = _sample_posterior(baseline, "baseline")
    return TallyComparison(
        fewer_draws=float(np.mean(draw_rates < baseline_draw_rates)),
        higher_score=float(np.mean(scores > baseline_scores)),
    )


def central_interval(samples: np.ndarray) -> Interval:
    """Return the interval that holds the middle 95% of the samples."""
    low, high = np.quantile(samples, [0.025, 0.975]).tolist()
    return low, high


def _sample_posterior(tally: ResultTally, purpose: str) -> tuple[np.ndarray, np.ndarray]:
    """Return samples of the score and of the draw rate. `purpose` names the random stream."""
    samples = stream(0, purpose).dirichlet(np.add(tally, 1), POSTERIOR_SAMPLES)  # [samples, 3]
    win_rates, draw_rates, _ = samples.T
    return win_rates + draw_rates / 2, draw_rates


# The verdict


def judge_balance(
    overall: GameResults,
    ladder: Sequence[LadderRung],
    precision: float | None = None,
    forced_win: ForcedWin | None = None,
) -> BalanceVerdict:
    """Say which side has the edge.

    `overall` counts the games of all the rungs of `ladder`. `precision` is the half-width that the interval
    of White's score was meant to reach. A `forced_win` overrules the games.
    """
    edge: FavouredSide
    if forced_win:
        edge = "white" if forced_win.winner == "White" else "black"
        headline = f"{forced_win.winner} wins by force"
        remarks = [forced_win.sentence]
    else:
        edge, headline, remarks = _judge_by_games(overall, precision)
    sentences = [_describe_score(overall), *remarks]
    if trend := _describe_trend(weakest=ladder[0], strongest=ladder[-1]):
        sentences.append(trend)
    return BalanceVerdict(edge=edge, headline=headline, text=" ".join(sentences))


def _judge_by_games(overall: GameResults, precision: float | None) -> tuple[FavouredSide, str, list[str]]:
    """Return the edge, its headline, and sentences that say what limits the verdict."""
    if overall.capped_share >= MAX_CAPPED_SHARE:
        remark = f"{overall.capped_share:.0%} of the games were stopped unfinished. Raise balance.max_plies."
        return "cannot_tell", "Cannot tell", [remark]

    low, high = overall.white_score.interval
    reached_precision = precision is not None and high - low <= 2 * precision
    remarks = []
    if precision is not None and not reached_precision:
        remarks.append(f"The cap on games came before the ±{100 * precision:g} points asked for.")

    if low > 0.5:
        return "white", "White has the edge", remarks
    if high < 0.5:
        return "black", "Black has the edge", remarks
    if low >= 0.5 - _EVEN_MARGIN and high <= 0.5 + _EVEN_MARGIN:
        return "neither", f"Even, to within {100 * _EVEN_MARGIN:g} point", remarks

    if overall.distinct_games < overall.games / 2:
        remarks.append("Most games were repeats: raise balance.opening_margin.")
    elif reached_precision:
        remarks.append("For a narrower interval, lower balance.precision.")
    else:
        remarks.append("For a narrower interval, raise balance.games.")
    return "cannot_tell", "Cannot tell", remarks


def _describe_score(results: GameResults) -> str:
    finished = results.tally.games
    if not finished:
        return "No game ended by the rules."
    low, high = results.white_score.interval
    noun = "game" if finished == 1 else "games"
    return (
        f"White scores {results.white_score.mean:.1%} (95% interval {100 * low:.1f}–{high:.1%}) "
        f"in {finished:,} distinct {noun}, with {results.draws:,} drawn."
    )


def _describe_trend(weakest: LadderRung, strongest: LadderRung) -> str | None:
    """Return a sentence if White's score clearly differs between the lowest budget and the highest."""
    if not weakest.tally.games or not strongest.tally.games:
        return None
    probability_of_rise = compare_tallies(strongest.tally, weakest.tally).higher_score
    if 1 - _TREND_CONFIDENCE < probability_of_rise < _TREND_CONFIDENCE:
        return None
    side = "White" if probability_of_rise > 0.5 else "Black"
    return (
        f"Stronger play favours {side}: White's score goes from "
        f"{weakest.white_score.mean:.0%} at {weakest.nodes:,} nodes "
        f"to {strongest.white_score.mean:.0%} at {strongest.nodes:,}."
    )
