"""What `daydream rate` found, as text and as a page."""

from pathlib import Path
from typing import Any, NamedTuple

from daydream._files import write_text
from daydream.rating.exclusions import FIRST_MOVE
from daydream.rating.performance import TESTS
from daydream.views.templates import render

GROSS_ERROR = 1.0  # flattened pawns


class Point(NamedTuple):
    move: int
    difficulty: float
    error: float


def as_text(title: str, result: dict[str, Any]) -> str:
    name = "".join(character if character.isprintable() else "?" for character in title)
    lines = [f"{name}: no rating, from {_basis(result)}."]
    if result["ipr"] is not None:
        low, high = result["interval"]
        others = ", ".join(f"{speed} {rating}" for speed, rating in result["ipr_by_speed"].items())
        lines = [
            f"{name}: IPR {result['ipr']} (95% interval {low} to {high}), from {_basis(result)}.",
            f"The same play at each time control: {others}.",
            f"Sensitivity s {result['s']:.3g}, consistency c {result['c']:.3g}.",
        ]
    if difficulty := _difficulty(result):
        lines.append(difficulty)
    if result["tests"]:
        heading = f"At a rating of {result['tests']['rating']}"
        rows = [(heading, "actual", "projected", "z"), *_tests(result)]
        lines += ["", *("{:<22}{:>8}{:>11}{:>7}".format(*row) for row in rows)]
    return "\n".join([*lines, "", *result["notes"], _method(result)])


def write_page(title: str, result: dict[str, Any], out: Path) -> None:
    curves = result["curves"]
    top = max([0.01, *(value for curve in curves for value in curve["difficulty"])])
    last = max((ply // 2 + 1 for curve in curves for ply in curve["plies"]), default=0)
    page = render(
        "rate.html",
        title=title, result=result, basis=_basis(result), method=_method(result), tests=_tests(result),
        difficulty=_difficulty(result), games=[curve | {"runs": _runs(curve)} for curve in curves],
        first=FIRST_MOVE, last=max(last, 30), top=top, gross=GROSS_ERROR,
    )  # fmt: skip
    write_text(out, page)


def _runs(curve: dict[str, Any]) -> dict[str, list[list[Point]]]:
    """Each side's stretches of consecutive eligible moves."""
    sides: dict[str, list[list[Point]]] = {"White": [], "Black": []}
    for ply, difficulty, error in zip(curve["plies"], curve["difficulty"], curve["error"], strict=True):
        runs, point = sides["Black" if ply % 2 else "White"], Point(ply // 2 + 1, difficulty, error)
        if not runs or runs[-1][-1].move + 1 < point.move:
            runs.append([])
        runs[-1].append(point)
    return sides


def _basis(result: dict[str, Any]) -> str:
    moves, games = (
        f"{result[f'{noun}s']:,} {noun}{'s' * (result[f'{noun}s'] != 1)}" for noun in ("move", "game")
    )
    speeds = ", ".join(speed.replace("unknown", "unknown speed") for speed in result["speeds"])
    return f"{moves} in {games}" + (f" ({speeds})" if speeds else "")


def _difficulty(result: dict[str, Any]) -> str:
    found = result["difficulty"]
    if not found or found["faced"] is None:
        return ""
    unit = "times the average" if found["weights"] == "expectation" else "pawns a move"
    if result["player"] is None or found["challenge_created"] is None:
        return f"Difficulty {found['faced']:.2f} {unit}."
    return (
        f"Difficulty faced {found['faced']:.2f}, challenge created {found['challenge_created']:.2f} {unit}."
    )


def _tests(result: dict[str, Any]) -> list[tuple[str, str, str, str]]:
    rows = []
    for test in TESTS if result["tests"] else ():
        found, form = result["tests"][test], ".3f" if test == "scaled_difference" else ".1%"
        label = test.replace("_", " ").capitalize()
        rows.append(
            (label, format(found["actual"], form), format(found["projected"], form), f"{found['z']:+.2f}")
        )
    return rows


def _method(result: dict[str, Any]) -> str:
    about = result["calibration"]
    low, high = about["range"]
    return (
        f"Calibrated from {low} to {high} on {about['pool']['name']}, "
        f"with {about['engine']} at depth {about['depth']}."
    )
