"""Converts between AIF and Daydream's own games and analysis."""

import io
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chess
import chess.pgn
import pyarrow as pa

from daydream.game.pgn import write_game
from daydream.game.rules import Rules
from daydream.rating.analysis import aif
from daydream.rating.analysis.schema import AnalysisMethod, AnalysisRow, turn_row
from daydream.rating.input_games import UNKNOWN_SPEED, GamesByNumber, InputGame, speed_of
from daydream.util.errors import DaydreamError
from daydream.util.files import read_text, write_text
from daydream.util.text import printable

log = logging.getLogger(__name__)

_COLUMN_BY_TAG = {
    "White": "white",
    "Black": "black",
    "Date": "date",
    "WhiteElo": "white_elo",
    "BlackElo": "black_elo",
    "TimeControl": "time_control",
}
_TAGS_IN_GAME_ID = ("Event", "Site", "Date", "Round", "White", "Black")
_BYTES_TO_RECOGNISE = 2**20
# These two tags are Daydream's own. With them, a table's last column holds the moves' final values.
_NODES_TAG = "NodeBudget"
_LOSS_TAG = "CheckedLoss"

GameAndAnalysis = tuple[InputGame, list[AnalysisRow] | None]


def holds_aif(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_BYTES_TO_RECOGNISE)
    return path.suffix.lower() == ".aif" or aif.is_aif(head.decode(errors="replace"))


def write_aif(
    out: Path, games: GamesByNumber, analysis: pa.Table, rules: Rules, method: AnalysisMethod
) -> None:
    """Write the games, with a block for each turn that was searched in full."""
    rows_by_game = defaultdict(list)
    for row in analysis.to_pylist():
        if row["options"]:
            rows_by_game[row["game"]].append(row)
    aif_games = []
    for number, game in games.items():
        tags = {tag: printable(str(game[column])) for tag, column in _COLUMN_BY_TAG.items() if game[column]}
        tags["Event"] = "?" if game["speed"] == UNKNOWN_SPEED else f"{game['speed'].capitalize()} game"
        game_id = ";".join([*(tags.get(tag, "?") for tag in _TAGS_IN_GAME_ID), game["result"]])
        turns = [_to_aif_turn(row, game_id, method) for row in rows_by_game[number]]
        aif_games.append(aif.AifGame(write_game(rules, game["moves"], game["result"], tags), turns))
    write_text(out, aif.to_text(aif_games))


def read_aif(path: Path, method: AnalysisMethod, encoding: str | None = None) -> Iterator[GameAndAnalysis]:
    """Yield each game of a file, with its analysis. Analysis by another engine is refused.

    A game that the same engine analysed by another method comes with None, and is to be analysed again.
    """
    aif_games = aif.parse(read_text(path, encoding), str(path))
    if not any(aif_game.turns for aif_game in aif_games):
        raise DaydreamError(f"{path} holds no analysed turn. Give AIF, or name the games' file .pgn.")
    other_methods = []
    for number, aif_game in enumerate(aif_games):
        game = _to_game(aif_game)
        rows = []
        for turn in aif_game.turns:
            where = f"{path}, line {turn.line:,}"
            used = _method_of(turn, where)
            if used != method and used.engine == method.engine and game["moves"]:
                other_methods.append(used)
                break
            method.require(used, where, "Give the games as PGN, to have them analysed again.")
            with _explaining_faults(where):
                rows.append(_to_row(number, turn))
        is_complete = len(rows) == len(aif_game.turns)
        yield game, rows if is_complete else None
    if other_methods:
        log.warning(
            "%s was made by %s, not by the calibration's method. Its games are analysed again.",
            path,
            other_methods[-1],
        )


@contextmanager
def _explaining_faults(where: str) -> Iterator[None]:
    """Turn a missing tag or a bad value in a turn into a message that says where the turn is."""
    try:
        yield
    except (KeyError, ValueError) as error:
        cause = f"it has no {error} tag" if isinstance(error, KeyError) else error
        raise DaydreamError(f"{where}: cannot use this turn: {cause}. Correct the file.") from None


def _method_of(turn: aif.AifTurn, where: str) -> AnalysisMethod:
    if not turn.moves:
        raise DaydreamError(f"{where}: this turn has no table of values. Is the file cut short?")
    engine = turn.tags.get("EID", "an unnamed engine").strip()
    if _NODES_TAG not in turn.tags:
        return AnalysisMethod(engine, turn.depths[-1])
    with _explaining_faults(where):
        return AnalysisMethod(engine, turn.depths[-1] - 1, int(turn.tags[_NODES_TAG]))


def _sign(ply: int) -> int:
    """Return the factor between a value for the mover, as ours are, and a value for White, as AIF's are."""
    return -1 if ply % 2 else 1


def _to_aif_turn(row: AnalysisRow, game_id: str, method: AnalysisMethod) -> aif.AifTurn:
    board = chess.Board(row["fen"])
    sign = _sign(row["ply"])
    sans = [board.san(board.parse_uci(move)) for move in row["moves"]]
    tags = {
        "GID": game_id,
        "EID": method.engine,
        "Turn": f"{row['ply'] // 2 + 1}-{'wb'[row['ply'] % 2]}",
        "MovePlayed": sans[row["rank"]],
        "EngineMove": sans[0],
        "Eval": aif.format_cell(sign * row["value"]),
        "Depth": str(method.values_per_move),
        "FEN": row["fen"],
        "RepCount": str(row["repeats"]),
        "NumLegalMoves": str(row["options"]),
    }
    if method.nodes is not None:
        tags |= {_NODES_TAG: str(method.nodes), _LOSS_TAG: str(row["checked_loss"])}
    cells = {san: [sign * value for value in values] for san, values in zip(sans, row["values"], strict=True)}
    return aif.AifTurn(tags, list(range(1, method.values_per_move + 1)), cells)


def _to_game(aif_game: aif.AifGame) -> InputGame:
    parsed = chess.pgn.read_game(io.StringIO(aif_game.pgn)) or chess.pgn.Game()
    tags = {name: value for name, value in parsed.headers.items() if value.strip("?.")}
    game: InputGame = {column: tags.get(tag) for tag, column in _COLUMN_BY_TAG.items()}
    for column in ("white_elo", "black_elo"):
        game[column] = int(game[column]) if (game[column] or "").isdecimal() else None
    return game | {
        "moves": [move.uci() for move in parsed.mainline_moves()],
        "result": tags.get("Result", "*"),
        "speed": speed_of(game["time_control"], tags.get("Event")),
    }


def _to_row(game_number: int, turn: aif.AifTurn) -> AnalysisRow:
    board = chess.Board(turn.tags["FEN"])
    sign = _sign(board.ply())
    # A depth that the table skips takes the values of the next one that it lists.
    columns = [
        next(column for column, listed in enumerate(turn.depths) if listed >= depth)
        for depth in range(1, turn.depths[-1] + 1)
    ]
    known: dict[str, list[int | None]] = {}
    for san, cells in turn.moves.items():
        at_each_depth = [cells[column] for column in columns]
        known[san] = [sign * cell if isinstance(cell, int) else None for cell in at_each_depth]

    # A move with no value at the last depth was cut off as worse than the rest.
    # A value that is missing at another depth is taken to be the last one.
    worst = min((by_depth[-1] for by_depth in known.values() if by_depth[-1] is not None), default=0)
    values = {}
    for san, by_depth in known.items():
        last = worst if by_depth[-1] is None else by_depth[-1]
        values[board.parse_san(san).uci()] = [last if value is None else value for value in by_depth]

    played = board.parse_san(turn.tags["MovePlayed"]).uci()
    if values.keys() != {move.uci() for move in board.legal_moves} or played not in values:
        raise ValueError("it does not list every legal move")
    about_turn = {
        "game": game_number,
        "ply": board.ply(),
        "fen": turn.tags["FEN"],
        "played": played,
        "repeats": int(turn.tags.get("RepCount", 0)),
        "checked_loss": int(turn.tags[_LOSS_TAG]) if _NODES_TAG in turn.tags else None,
    }
    best_first = dict(sorted(values.items(), key=lambda item: -item[1][-1]))
    return turn_row(about_turn, best_first)
