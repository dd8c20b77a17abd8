"""Judges the attempts in a DataFrame, as `daydream explain` judges those in a file."""

from typing import Any

import chess
import chess.pgn
import pandas as pd

from daydream.game.given_games import words_and_fen
from daydream.game.rules import Rules
from daydream.near_misses.recorded.judging import VERDICT_COLUMNS, judge_attempts, name_beside_verdicts
from daydream.near_misses.recorded.reading import KNOWN_COLUMNS, AttemptRow, normalise_name, require_columns
from daydream.util.errors import DaydreamError, suggest

_NOTATIONS = ("auto", "uci", "san")
_ADVICE = 'Give a DataFrame with the column "attempt", and "moves" or "fen".'


def explain_rows(rows: Any, rules: Rules, notation: str) -> pd.DataFrame:
    """Return a copy of the rows, with the verdicts as further columns."""
    if notation not in _NOTATIONS:
        raise DaydreamError(f'There is no notation "{notation}". {suggest(str(notation), _NOTATIONS)}')
    try:
        table = pd.DataFrame(rows)
    except (TypeError, ValueError):
        raise DaydreamError(f"The rows are {rows!r:.60}. {_ADVICE}") from None
    names = [normalise_name(str(name)) for name in table.columns]
    require_columns("The table", names, _ADVICE)
    if repeated := [name for name in KNOWN_COLUMNS if names.count(name) > 1]:
        raise DaydreamError(f'The table has more than one column "{repeated[0]}". Keep one.')

    cells = {name: table.iloc[:, names.index(name)].tolist() for name in KNOWN_COLUMNS if name in names}
    attempts = [
        AttemptRow(f"row {label}", {name: _plain(name, column[index]) for name, column in cells.items()})
        for index, label in enumerate(table.index)
    ]
    verdicts = judge_attempts(attempts, rules, notation)
    if verdicts and all(verdict.legal is None for verdict in verdicts):
        raise DaydreamError(f"No row can be judged; {verdicts[0].sentence}. Check the table and its rules.")

    explained = table.rename(columns=lambda name: name_beside_verdicts(name, table.columns))
    for name in VERDICT_COLUMNS:
        values = [getattr(verdict, name) for verdict in verdicts]
        explained[name] = pd.array(values, "boolean" if name == "legal" else "string")
    return explained


def _plain(column: str, cell: Any) -> Any:
    """Return a cell as a file would hold it: as text, a list of text or None."""
    if isinstance(cell, chess.Move):
        return cell.uci()
    if isinstance(cell, chess.Board) and column == "fen":
        return cell.fen()
    if isinstance(cell, chess.Board | chess.pgn.GameNode):
        words, fen = words_and_fen(cell)
        return " ".join(words if fen == chess.STARTING_FEN else [f'[FEN "{fen}"]', *words])
    if pd.api.types.is_list_like(cell) and not isinstance(cell, dict):
        return [_plain(column, move) for move in cell]
    return None if pd.isna(cell) else cell
