"""What `daydream rate` found, in words and figures for a terminal. The page uses the same ones."""

from typing import Any

from daydream.rating.performance import TESTS
from daydream.reports.rating_table import HEADINGS, cells
from daydream.util.tables import aligned_lines
from daydream.util.text import printable


def as_text(title: str, result: dict[str, Any]) -> str:
    name = printable(title)
    lines = [f"{name}: no rating, from {basis(result)}."]
    if result["ipr"] is not None:
        low, high = result["interval"]
        others = ", ".join(f"{speed} {rating}" for speed, rating in result["ipr_by_speed"].items())
        lines = [
            f"{name}: IPR {result['ipr']} (95% interval {low} to {high}), from {basis(result)}.",
            f"The same play at each time control: {others}.",
            f"Sensitivity s {result['s']:.3g}, consistency c {result['c']:.3g}.",
        ]
    if "players" in result:
        lines = [lines[0], "", *_table(result["players"])]
        return "\n".join([*lines, "", *result["notes"], method_line(result)])
    if difficulty := difficulty_line(result):
        lines.append(difficulty)
    if result["tests"]:
        heading = f"At a rating of {result['tests']['rating']}"
        rows = [(heading, "actual", "projected", "z"), *score_rows(result)]
        lines += ["", *aligned_lines(rows, "<>>>")]
    return "\n".join([*lines, "", *result["notes"], method_line(result)])


def _table(players: list[dict[str, Any]]) -> list[str]:
    rows = [HEADINGS, *map(cells, players)]
    return aligned_lines(rows, "<".ljust(len(HEADINGS), ">"))


def basis(result: dict[str, Any]) -> str:
    moves, games = (
        f"{result[f'{noun}s']:,} {noun}{'s' * (result[f'{noun}s'] != 1)}" for noun in ("move", "game")
    )
    speeds = ", ".join(speed.replace("unknown", "unknown speed") for speed in result["speeds"])
    return f"{moves} in {games}" + (f" ({speeds})" if speeds else "")


def difficulty_line(result: dict[str, Any]) -> str:
    found = result["difficulty"]
    if not found or found["faced"] is None:
        return ""
    unit = "times the average" if found["weights"] == "expectation" else "pawns a move"
    if result["player"] is None or found["challenge_created"] is None:
        return f"Difficulty {found['faced']:.2f} {unit}."
    return (
        f"Difficulty faced {found['faced']:.2f}, challenge created {found['challenge_created']:.2f} {unit}."
    )


def score_rows(result: dict[str, Any]) -> list[tuple[str, str, str, str]]:
    rows = []
    for test in TESTS if result["tests"] else ():
        found, form = result["tests"][test], ".3f" if test == "scaled_difference" else ".1%"
        label = test.replace("_", " ").capitalize()
        rows.append(
            (label, format(found["actual"], form), format(found["projected"], form), f"{found['z']:+.2f}")
        )
    return rows


def method_line(result: dict[str, Any]) -> str:
    about = result["calibration"]
    low, high = about["range"]
    return printable(
        f"Calibrated from {low} to {high} on {about['pool']['name']}, "
        f"with {about['engine']} at depth {about['depth']}."
    )
