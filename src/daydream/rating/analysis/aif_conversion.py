"""Between AIF and our own games and analysis."""

import io
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import chess
import chess.pgn
import pyarrow as pa

from daydream.game.pgn import write_game
from daydream.game.rules import Rules
from daydream.rating.analysis import aif
from daydream.rating.analysis.schema import Method, Row, as_table, turn_row
from daydream.rating.games import speed_of
from daydream.util.errors import DaydreamError
from daydream.util.files import read_text, write_text
from daydream.util.text import printable

Games = dict[int, dict[str, Any]]  # by their number in the analysis
_TAGS = {
    "White": "white", "Black": "black", "Date": "date", "WhiteElo": "white_elo", "BlackElo": "black_elo",
    "TimeControl": "time_control",
}  # fmt: skip


def holds_aif(path: Path) -> bool:
    with path.open("rb") as handle:
        head = handle.read(1 << 20)
    return path.suffix.lower() == ".aif" or aif.is_aif(head.decode(errors="replace"))


def write_aif(out: Path, games: Games, analysis: pa.Table, rules: Rules, method: Method) -> None:
    """A block for each turn that was searched in full."""
    rows, records = defaultdict[int, list[Row]](list), []
    for row in analysis.to_pylist():
        rows[row["game"]] += [row] if row["options"] else []
    for number, game in games.items():
        tags = {tag: printable(str(game[column])) for tag, column in _TAGS.items() if game[column]}
        tags["Event"] = f"{game['speed'].capitalize()} game" if game["speed"] != "unknown" else "?"
        roster = [tags.get(tag, "?") for tag in ("Event", "Site", "Date", "Round", "White", "Black")]
        blocks = [_block(row, ";".join([*roster, game["result"]]), method) for row in rows[number]]
        records.append(aif.Record(write_game(rules, game["moves"], game["result"], tags), blocks))
    write_text(out, aif.to_text(records))


def _block(row: Row, game: str, method: Method) -> aif.Block:
    board, sign = chess.Board(row["fen"]), -1 if row["ply"] % 2 else 1
    names = [board.san(board.parse_uci(move)) for move in row["moves"]]
    tags = {
        "GID": game,
        "EID": method.engine,
        "Turn": f"{row['ply'] // 2 + 1}-{'wb'[row['ply'] % 2]}",
        "MovePlayed": names[row["rank"]],
        "EngineMove": names[0],
        "Eval": aif.spell(sign * row["value"]),
        "Depth": method.depth,
        "FEN": row["fen"],
        "RepCount": row["repeats"],
        "NumLegalMoves": row["options"],
    }
    values = {name: [sign * cell for cell in cells] for name, cells in zip(names, row["values"], strict=True)}
    return aif.Block(
        {name: str(value) for name, value in tags.items()}, [*range(1, method.depth + 1)], values
    )


def read_aif(path: Path, method: Method, encoding: str | None = None) -> tuple[Games, pa.Table]:
    """Analysis by another engine, or to another depth, is refused."""
    records, rows = aif.parse(read_text(path, encoding), str(path)), []
    for number, record in enumerate(records):
        for block in record.blocks:
            place = f"{path}, line {block.line:,}"
            if not block.moves:
                raise DaydreamError(f"{place}: this turn has no table of values. Is the file cut short?")
            found = Method(block.tags.get("EID", "an unnamed engine").strip(), block.depths[-1])
            method.require(found, place, "Give the games as PGN, to have them analysed again.")
            try:
                rows.append(_row(number, block))
            except (KeyError, ValueError) as error:
                cause = f"it has no {error} tag" if isinstance(error, KeyError) else error
                raise DaydreamError(f"{place}: cannot use this turn: {cause}. Correct the file.") from None
    if not rows:
        raise DaydreamError(f"{path} holds no analysed turn. Give AIF, or name the games' file .pgn.")
    return {number: _game(record) for number, record in enumerate(records)}, as_table(rows)


def _game(record: aif.Record) -> dict[str, Any]:
    game = chess.pgn.read_game(io.StringIO(record.pgn)) or chess.pgn.Game()
    tags: Mapping[str, str] = {name: value for name, value in game.headers.items() if value.strip("?.")}
    known: dict[str, Any] = {column: tags.get(tag) for tag, column in _TAGS.items()}
    for column in ("white_elo", "black_elo"):
        known[column] = int(known[column]) if (known[column] or "").isdecimal() else None
    return known | {
        "moves": [move.uci() for move in game.mainline_moves()],
        "result": tags.get("Result", "*"),
        "speed": speed_of(known["time_control"], tags.get("Event")),
    }


def _row(game: int, block: aif.Block) -> Row:
    board = chess.Board(block.tags["FEN"])
    sign, columns = -1 if board.ply() % 2 else 1, []
    for depth in range(1, block.depths[-1] + 1):
        at = next(place for place, listed in enumerate(block.depths) if listed >= depth)
        columns.append(
            [sign * n if isinstance(n := cells[at], int) else None for cells in block.moves.values()]
        )
    # A move with no value at the last depth was cut off as worse than the rest; at another, it has no swing.
    worst = min((value for value in columns[-1] if value is not None), default=0)
    values = {}
    for name, cells in zip(block.moves, zip(*columns, strict=True), strict=True):
        last = worst if cells[-1] is None else cells[-1]
        values[board.parse_san(name).uci()] = [last if cell is None else cell for cell in cells]
    played = board.parse_san(block.tags["MovePlayed"]).uci()
    if values.keys() != {move.uci() for move in board.legal_moves} or played not in values:
        raise ValueError("it does not list every legal move")
    place = {"game": game, "ply": board.ply(), "fen": block.tags["FEN"], "played": played}
    best_first = dict(sorted(values.items(), key=lambda item: -item[1][-1]))
    return turn_row(place | {"repeats": int(block.tags.get("RepCount", 0))}, best_first)
