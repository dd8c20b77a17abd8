"""What `daydream rate` found, in words and figures for a terminal. The page uses the same sentences."""

from daydream.rating.analysis.schema import AnalysisMethod
from daydream.rating.performance import TESTS
from daydream.reports.terminal.rating_table import interval_in_words, player_table, rating_in_words
from daydream.results.rating import PerformanceTests, RateOutput
from daydream.util.tables import aligned_lines
from daydream.util.text import counted, printable

PHASE_HEADINGS = ("Phase", "Moves", "IPR", "95% interval")


def as_text(title: str, result: RateOutput) -> str:
    lines = [_headline(printable(title), result)]
    if result.players is not None:
        rows = player_table(result.players)
        lines += ["", *aligned_lines(rows, "<".ljust(len(rows[0]), ">"))]
    else:
        lines += _details(result)
    return "\n".join([*lines, "", *result.notes, method_sentence(result)])


def _headline(name: str, result: RateOutput) -> str:
    if result.interval is None:
        return f"{name}: no rating, from {sample_in_words(result)}."
    low, high = result.interval
    return f"{name}: IPR {result.ipr} (95% interval {low} to {high}), from {sample_in_words(result)}."


def _details(result: RateOutput) -> list[str]:
    lines = []
    if result.ipr_by_speed:
        ratings = ", ".join(
            f"{speed} {_rating_or_bound(rating, result.calibration.range)}"
            for speed, rating in result.ipr_by_speed.items()
        )
        lines.append(f"The same play at each time control: {ratings}.")
        lines.append(f"Sensitivity s {result.s:.3g}, consistency c {result.c:.3g}.")
    if difficulty := difficulty_sentence(result):
        lines.append(difficulty)
    if result.phases:
        lines += ["", *aligned_lines([PHASE_HEADINGS, *rows_of_phases(result)], "<>>>")]
    if result.tests:
        heading = (f"At a rating of {result.tests.rating}", "actual", "projected", "z")
        lines += ["", *aligned_lines([heading, *rows_of_tests(result.tests)], "<>>>")]
    return lines


def _rating_or_bound(rating: int, calibrated_range: tuple[int, int]) -> str:
    """Return a rating as text, or a bound such as "over 2700" if it is outside the calibrated range.

    Good classical play would otherwise be extrapolated to a bullet rating of over 4000.
    """
    low, high = calibrated_range
    if rating > high:
        return f"over {high}"
    if rating < low:
        return f"under {low}"
    return str(rating)


def sample_in_words(result: RateOutput) -> str:
    """Say what was rated, as in "2,882 moves in 120 games (rapid, blitz)"."""
    sample = f"{counted(result.moves, 'move')} in {counted(result.games, 'game')}"
    speeds = ", ".join(speed.replace("unknown", "unknown speed") for speed in result.speeds)
    return f"{sample} ({speeds})" if speeds else sample


def rows_of_phases(result: RateOutput) -> list[tuple[str, str, str, str]]:
    """Return each phase's text for each of `PHASE_HEADINGS`."""
    return [
        (name.capitalize(), f"{phase.moves:,}", rating_in_words(phase.ipr), interval_in_words(phase.interval))
        for name, phase in (result.phases or {}).items()
    ]


def difficulty_sentence(result: RateOutput) -> str:
    difficulty = result.difficulty
    if not difficulty or difficulty.faced is None:
        return ""
    unit = "times the average" if difficulty.weights == "expectation" else "pawns a move"
    if result.player is None or difficulty.challenge_created is None:
        return f"Difficulty {difficulty.faced:.2f} {unit}."
    created = difficulty.challenge_created
    return f"Difficulty faced {difficulty.faced:.2f}, challenge created {created:.2f} {unit}."


def rows_of_tests(tests: PerformanceTests) -> list[tuple[str, str, str, str]]:
    """Return the name, the actual figure, the projected figure and the z-score of each test."""
    rows = []
    for name in TESTS:
        test = getattr(tests, name)
        style = ".3f" if name == "scaled_difference" else ".1%"
        label = name.replace("_", " ").capitalize()
        rows.append((label, format(test.actual, style), format(test.projected, style), f"{test.z:+.2f}"))
    return rows


def method_sentence(result: RateOutput) -> str:
    calibration = result.calibration
    low, high = calibration.range
    method = AnalysisMethod(calibration.engine, calibration.depth, calibration.nodes)
    return printable(f"Calibrated from {low} to {high} on {calibration.pool.name}, by {method}.")
