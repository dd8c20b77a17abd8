"""What `daydream rate` found, as a page: the figures, the turns worth a look, and each game's curve."""

from pathlib import Path
from typing import Any, NamedTuple

from daydream.game.notation import read_placement
from daydream.game.rules import Rules
from daydream.rating.analysis.engine import MATE
from daydream.rating.analysis.error_check import DEPTH, ERROR
from daydream.rating.analysis.exclusions import FIRST_MOVE
from daydream.reports.rating_table import HEADINGS, cells
from daydream.reports.templates import render_stage
from daydream.reports.terminal.rating import basis, difficulty_line, method_line, score_rows
from daydream.util.files import write_text

_LONGEST_MATE = 100  # moves


class Point(NamedTuple):
    move: int
    difficulty: float
    loss: str  # In words, where a deeper search has confirmed an error. Otherwise it is empty.


def write_page(title: str, result: dict[str, Any], rules: Rules, out: Path) -> None:
    curves = result["curves"]
    players = result.get("players", [])
    last = max((ply // 2 + 1 for curve in curves for ply in curve["plies"]), default=0)
    setup = {
        "everyone": _gallery(result, rules),
        "players": [
            {"name": player["player"], "games": player["game_numbers"], **_gallery(player, rules)}
            for player in players
        ],
    }
    page = render_stage(
        "rating/rate.html",
        title,
        rules,
        method_line(result),
        setup,
        title=title,
        result=result,
        basis=basis(result),
        tests=[] if players else score_rows(result),
        difficulty=difficulty_line(result),
        headings=HEADINGS,
        rows=[(cells(player), _span(player, result["calibration"]["range"])) for player in players],
        games=[curve | {"runs": _runs(curve)} for curve in curves],
        first=FIRST_MOVE,
        last=max(last, 30),
        top=max([0.01, *(value for curve in curves for value in curve["difficulty"])]),
        checked_depth=DEPTH,
        least_loss=ERROR / 100,
    )
    write_text(out, page)


def _span(player: dict[str, Any], calibrated: list[int]) -> dict[str, float]:
    """Where a player's figures lie in the calibrated range, in percent. The ends hold all beyond them."""
    if player["ipr"] is None:
        return {}
    low, high = calibrated
    figures = dict(zip(("low", "high"), player["interval"], strict=True))
    figures |= {name: player[name] for name in ("ipr", "elo") if player[name] is not None}
    return {name: round(100 * min(max((at - low) / (high - low), 0), 1), 1) for name, at in figures.items()}


def _gallery(result: dict[str, Any], rules: Rules) -> dict[str, list[dict[str, Any]]]:
    return {
        kind: [_scene(moment, rules) for moment in result[kind]] for kind in ("hardest_turns", "worst_errors")
    }


def _scene(moment: dict[str, Any], rules: Rules) -> dict[str, Any]:
    white = moment["ply"] % 2 == 0
    names = [moment["white"] or "White", moment["black"] or "Black"]
    number = f"{moment['ply'] // 2 + 1}{'.' if white else '…'}"

    def arrow(move: dict[str, Any]) -> dict[str, Any]:
        squares = rules.grid.parse(move["uci"])
        assert squares
        return {
            "move": move["uci"],
            "origin": squares.origin,
            "target": squares.target,
            "text": number + move["san"],
            "value": _value(move["value"]),
        }

    return {
        "board": read_placement(moment["fen"])[1],
        "white": white,
        "mover": names[not white],
        "opponent": names[white],
        "played": arrow(moment["played"]),
        "better": moment["better"] and arrow(moment["better"]),
        **{key: moment[key] for key in ("game", "difficulty", "points_lost")},
    }


def _value(centipawns: int) -> str:
    moves = MATE - abs(centipawns)
    if moves < _LONGEST_MATE:
        return f"{'mates' if centipawns > 0 else 'mated'} in {moves}"
    return f"{centipawns / 100:+.1f}".replace("-", "−")


def _loss(centipawns: int) -> str:
    return "missed or allowed a mate" if centipawns > MATE // 2 else f"lost {centipawns / 100:.1f} pawns"


def _runs(curve: dict[str, Any]) -> dict[str, list[list[Point]]]:
    """Each side's stretches of consecutive eligible moves."""
    sides: dict[str, list[list[Point]]] = {"White": [], "Black": []}
    losses = {error["ply"]: _loss(error["loss"]) for error in curve["confirmed_errors"]}
    for ply, difficulty in zip(curve["plies"], curve["difficulty"], strict=True):
        runs = sides["Black" if ply % 2 else "White"]
        point = Point(ply // 2 + 1, difficulty, losses.get(ply, ""))
        if not runs or runs[-1][-1].move + 1 < point.move:
            runs.append([])
        runs[-1].append(point)
    return sides
