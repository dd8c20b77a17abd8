"""Who has the edge, in words."""

from typing import Any

from daydream.balance.outcomes import Tally, compare
from daydream.balance.start_checks import Win

EVEN = 0.01  # chess's own edge is only a few points, so a looser bound would call it even
MOST_CAPPED = 0.1
_SURE = 0.995  # that strength changes the score. It is asked of every rule set, so false alarms must be rare
Figures = dict[str, Any]


def tally_in(figures: Figures) -> Tally:
    return Tally(figures["white_wins"], figures["draws"], figures["black_wins"])


def verdict(
    overall: Figures, ladder: list[Figures], precision: float | None = None, forced: Win | None = None
) -> dict[str, str]:
    """The `edge` is "white", "black", "neither" or "cannot_tell". A `headline` and a `text` say it."""
    edge, headline, advice = _judge(overall, precision)
    if forced:
        edge = forced.winner.lower()
        headline = f"{forced.winner} wins by force"
        advice = forced.forced_in_words
    sentences = [_score(overall), advice, _trend(ladder)]
    return {"edge": edge, "headline": headline, "text": " ".join(filter(None, sentences))}


def _judge(overall: Figures, precision: float | None) -> tuple[str, str, str]:
    low, high = overall["white_score"]["interval"]
    if (capped := overall["capped"] / overall["distinct_games"]) >= MOST_CAPPED:
        advice = f"{capped:.0%} of the games were stopped unfinished. Raise balance.max_plies."
        return "cannot_tell", "Cannot tell", advice
    missed = precision is not None and high - low > 2 * precision
    shortfall = f"The cap on games came before the ±{100 * (precision or 0):g} points asked for." * missed
    if low > 0.5:
        return "white", "White has the edge", shortfall
    if high < 0.5:
        return "black", "Black has the edge", shortfall
    if low >= 0.5 - EVEN and high <= 0.5 + EVEN:
        return "neither", f"Even, to within {100 * EVEN:g} point", shortfall
    if overall["distinct_games"] < overall["games"] / 2:
        remedy = "Most games were repeats: raise balance.opening_margin."
    elif precision is None or missed:
        remedy = "For a narrower interval, raise balance.games."
    else:
        remedy = "For a narrower interval, lower balance.precision."
    return "cannot_tell", "Cannot tell", f"{shortfall} {remedy}".strip()


def _score(overall: Figures) -> str:
    if not (games := sum(tally_in(overall))):
        return "No game ended by the rules."
    score = overall["white_score"]
    low, high = score["interval"]
    return (
        f"White scores {score['mean']:.1%} (95% interval {100 * low:.1f}–{high:.1%}) "
        f"in {games:,} distinct game{'s' * (games > 1)}, with {overall['draws']:,} drawn."
    )


def _trend(ladder: list[Figures]) -> str:
    weakest = ladder[0]
    strongest = ladder[-1]
    if not sum(tally_in(weakest)) or not sum(tally_in(strongest)):
        return ""
    _, rises = compare(tally_in(strongest), tally_in(weakest))
    if 1 - _SURE < rises < _SURE:
        return ""
    return (
        f"Stronger play favours {'White' if rises > 0.5 else 'Black'}: White's score goes from "
        f"{weakest['white_score']['mean']:.0%} at {weakest['nodes']:,} nodes "
        f"to {strongest['white_score']['mean']:.0%} at {strongest['nodes']:,}."
    )
