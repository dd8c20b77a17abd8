"""What `daydream rate` found, as a page: the figures, the turns worth a look, and each game's curve."""

from pathlib import Path
from typing import NamedTuple

from daydream.game.notation import read_placement
from daydream.game.rules import Rules
from daydream.rating.analysis.analyst import MATE
from daydream.rating.analysis.error_check import CONFIRMING_DEPTH, CONFIRMING_LOSS
from daydream.rating.analysis.exclusions import FIRST_MOVE
from daydream.reports.serializer import PageData
from daydream.reports.templates import render_board_page
from daydream.reports.terminal.rating import (
    PHASE_HEADINGS,
    difficulty_sentence,
    method_sentence,
    rows_of_phases,
    rows_of_tests,
    sample_in_words,
)
from daydream.reports.terminal.rating_table import player_table
from daydream.results.rating import (
    DifficultyCurve,
    Highlight,
    PlayerRating,
    RatedPlay,
    RateOutput,
    ValuedMove,
)
from daydream.util.files import write_text

_LONGEST_MATE = 100  # in moves
_MIN_MOVES_ON_AXIS = 30


class CurvePoint(NamedTuple):
    """One turn on a game's difficulty curve."""

    move: int
    difficulty: float
    loss: str  # It says what the move lost, if a deeper search confirmed an error. Otherwise it is empty.


def write_page(title: str, result: RateOutput, rules: Rules, out: Path) -> None:
    players = result.players or []
    headings, *cells = player_table(players) if players else [[]]
    bars = [_interval_bar(player, result.calibration.range) for player in players]
    move_numbers = [ply // 2 + 1 for curve in result.curves for ply in curve.plies]
    difficulties = [difficulty for curve in result.curves for difficulty in curve.difficulty]
    setup = {
        "everyone": _highlights(result, rules),
        "players": [
            {"name": player.player, "games": player.game_numbers, **_highlights(player, rules)}
            for player in players
        ],
    }
    page = render_board_page(
        "rating/rate.html",
        title,
        rules,
        method_sentence(result),
        setup,
        title=title,
        result=result,
        basis=sample_in_words(result),
        tests=rows_of_tests(result.tests) if result.tests and not players else [],
        difficulty=difficulty_sentence(result),
        phase_headings=PHASE_HEADINGS,
        phases=rows_of_phases(result),
        headings=headings,
        rows=list(zip(cells, bars, strict=True)),
        games=[curve.to_dict() | {"stretches": _stretches(curve)} for curve in result.curves],
        first=FIRST_MOVE,
        last=max([_MIN_MOVES_ON_AXIS, *move_numbers]),
        top=max([0.01, *difficulties]),
        checked_depth=CONFIRMING_DEPTH,
        least_loss=CONFIRMING_LOSS / 100,
    )
    write_text(out, page)


def _interval_bar(player: PlayerRating, calibrated_range: tuple[int, int]) -> dict[str, float]:
    """Return where a player's figures lie along the calibrated range, in percent from 0 to 100."""
    if player.interval is None:
        return {}
    lowest, highest = calibrated_range
    figures = {"low": player.interval[0], "high": player.interval[1], "ipr": player.ipr, "elo": player.elo}
    shares = {
        name: (value - lowest) / (highest - lowest) for name, value in figures.items() if value is not None
    }
    return {name: round(100 * min(max(share, 0), 1), 1) for name, share in shares.items()}


def _highlights(play: RatedPlay, rules: Rules) -> dict[str, list[PageData]]:
    return {
        "hardest_turns": [_diagram(highlight, rules) for highlight in play.hardest_turns],
        "worst_errors": [_diagram(highlight, rules) for highlight in play.worst_errors],
    }


def _diagram(highlight: Highlight, rules: Rules) -> PageData:
    white_to_move = highlight.ply % 2 == 0
    white = highlight.white or "White"
    black = highlight.black or "Black"
    move_number = f"{highlight.ply // 2 + 1}{'.' if white_to_move else '…'}"

    def arrow(move: ValuedMove) -> PageData:
        squares = rules.grid.parse(move.uci)
        assert squares
        return {
            "move": move.uci,
            "origin": squares.origin,
            "target": squares.target,
            "text": move_number + move.san,
            "value": _value_in_words(move.value),
        }

    return {
        "board": read_placement(highlight.fen)[1],
        "white": white_to_move,
        "mover": white if white_to_move else black,
        "opponent": black if white_to_move else white,
        "played": arrow(highlight.played),
        "better": arrow(highlight.better) if highlight.better else None,
        "game": highlight.game,
        "difficulty": highlight.difficulty,
        "points_lost": highlight.points_lost,
    }


def _value_in_words(centipawns: int) -> str:
    moves_to_mate = MATE - abs(centipawns)
    if moves_to_mate < _LONGEST_MATE:
        return f"{'mates' if centipawns > 0 else 'mated'} in {moves_to_mate}"
    return f"{centipawns / 100:+.1f}".replace("-", "−")


def _loss_in_words(centipawns: int) -> str:
    return "missed or allowed a mate" if centipawns > MATE // 2 else f"lost {centipawns / 100:.1f} pawns"


def _stretches(curve: DifficultyCurve) -> dict[str, list[list[CurvePoint]]]:
    """Split each side's eligible turns into stretches of consecutive moves, which are drawn as lines."""
    by_side: dict[str, list[list[CurvePoint]]] = {"White": [], "Black": []}
    losses = {error.ply: _loss_in_words(error.loss) for error in curve.confirmed_errors}
    for ply, difficulty in zip(curve.plies, curve.difficulty, strict=True):
        stretches = by_side["Black" if ply % 2 else "White"]
        point = CurvePoint(ply // 2 + 1, difficulty, losses.get(ply, ""))
        if not stretches or stretches[-1][-1].move + 1 < point.move:
            stretches.append([])
        stretches[-1].append(point)
    return by_side
