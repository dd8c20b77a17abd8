"""Judges each recorded attempt, and writes the verdicts beside the file's own columns."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daydream.game import san
from daydream.game.games import Game
from daydream.game.movetext import MOVE_NUMBER
from daydream.game.rules import Rules
from daydream.near_misses.answers import WrittenAnswer, read_legal_move, shorten_answer
from daydream.near_misses.recorded.games import Transcript, replay_transcripts
from daydream.near_misses.recorded.reading import AttemptRow, AttemptTable, RowValues
from daydream.near_misses.written_reasons import find_written_fault
from daydream.util.files import atomic
from daydream.util.parquet import versioned
from daydream.util.progress import Progress
from daydream.util.text import writable

BAD_ROW = "bad_row"  # The reason of a row that cannot be judged.
_UCI_SHARE_THRESHOLD = 0.9
VERDICT_COLUMNS = {"legal": pa.bool_(), "reason": pa.string(), "sentence": pa.string(), "uci": pa.string()}

# A move number at the start of an attempt: "12. " in "12. e2e4".
_LEADING_MOVE_NUMBER = re.compile(f"^{MOVE_NUMBER}")
# A UCI move, or a part of one: "e2e4", "e7e8q", "g6". "Nf6" and "exd5" do not match.
_UCI_CHARACTERS = re.compile(r"[a-l\d]+[a-z]?")


class Verdict(NamedTuple):
    """The judgement of one recorded attempt."""

    legal: bool | None  # None if the row cannot be judged.
    reason: str | None = None  # None for a legal attempt, as the sentence is.
    sentence: str | None = None
    uci: str | None = None  # The move that was meant, or None if its origin cannot be told.
    written: WrittenAnswer | None = None  # An illegal attempt's text, shortened for the page that draws it.


def judge_attempts(rows: Sequence[AttemptRow], rules: Rules, notation: str) -> list[Verdict]:
    """Return a verdict for each row. Each game is replayed once, however many attempts were made in it.

    `notation` is "san", "uci" or "auto". It matters because "g6" is a pawn's move in SAN, but only half of a
    move in UCI. Under "auto" it is read as UCI if nearly all attempts are UCI, as are its game's moves.
    """
    verdicts: dict[int, Verdict] = {}
    indices_by_game: dict[Transcript, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        if problem := row.problem or _find_cell_problem(row.values):
            verdicts[index] = _bad_row_verdict(row, problem)
        else:
            indices_by_game[Transcript.of(row.values)].append(index)
    is_uci_file = notation == "auto" and _are_mostly_uci(rows, rules)

    with Progress("Judging", len(rows), "rows") as progress:
        replays = replay_transcripts(list(indices_by_game), rules)
        for (transcript, indices), replay in zip(indices_by_game.items(), replays, strict=True):
            expects_uci = is_uci_file and _could_be_uci(transcript, rules)
            for index in indices:
                row = rows[index]
                if isinstance(replay, str):
                    verdicts[index] = _bad_row_verdict(row, replay)
                    continue
                attempt = writable(row.values["attempt"])
                is_uci = notation == "uci" or (expects_uci and _UCI_CHARACTERS.fullmatch(attempt.strip()))
                verdicts[index] = _judge_attempt(replay.game, WrittenAnswer(attempt, not is_uci))
            progress.update(len(indices))
    return [verdicts[index] for index in range(len(rows))]


def write_verdicts(attempts: AttemptTable, verdicts: Sequence[Verdict], out: Path) -> None:
    """Write the file's own columns and the verdicts as Parquet."""
    columns = {}
    for name, column in attempts.columns.items():
        columns[writable(name_beside_verdicts(name, attempts.columns))] = column
    for name, arrow_type in VERDICT_COLUMNS.items():
        columns[name] = pa.array([getattr(verdict, name) for verdict in verdicts], arrow_type)
    with atomic(out) as scratch:
        table = pa.table(columns).replace_schema_metadata(versioned([]).metadata)
        pq.write_table(table, scratch, compression="zstd")


def name_beside_verdicts(name: str, own_names: Container[str]) -> str:
    """Return a column's name in the output. One that a verdict's column has becomes recorded_NAME."""
    if name in VERDICT_COLUMNS:
        while name in VERDICT_COLUMNS or name in own_names:
            name = f"recorded_{name}"
    return name


def _find_cell_problem(cells: RowValues) -> str | None:
    """Say which of a row's cells is missing or has the wrong type. Return None if the row can be used."""
    if "attempt" not in cells:
        return 'it has no "attempt"'
    if "moves" not in cells and not cells.get("fen"):
        return 'it has no "moves" and no "fen"'
    if not isinstance(cells.get("fen"), str | None):
        return 'its "fen" is not text'
    if not isinstance(cells["attempt"], str):
        return 'its "attempt" is not text'
    moves = cells.get("moves")
    is_list_of_text = isinstance(moves, list) and all(isinstance(move, str) for move in moves)
    if not is_list_of_text and not isinstance(moves, str | None):
        return 'its "moves" are neither text nor a list of it'
    return None


def _are_mostly_uci(rows: Sequence[AttemptRow], rules: Rules) -> bool:
    """Return whether UCI is the notation of nearly all the attempts that are moves in any notation."""
    cells = (row.values.get("attempt") for row in rows)
    attempts = [_LEADING_MOVE_NUMBER.sub("", cell.strip()) for cell in cells if isinstance(cell, str)]
    distinct_moves = {attempt for attempt in set(attempts) if san.parse(rules, attempt)}
    moves = [attempt for attempt in attempts if attempt in distinct_moves]
    uci_moves = [move for move in moves if rules.grid.parse(move)]
    return len(uci_moves) > _UCI_SHARE_THRESHOLD * len(moves)


def _could_be_uci(transcript: Transcript, rules: Rules) -> bool:
    """Return whether a game's first move is written in UCI, or the game has no moves."""
    first_move = transcript.moves.partition(" ")[0]
    return not first_move or rules.grid.parse(first_move) is not None


def _bad_row_verdict(row: AttemptRow, problem: str) -> Verdict:
    return Verdict(legal=None, reason=BAD_ROW, sentence=f"{row.where}: {problem}")


def _judge_attempt(game: Game, written: WrittenAnswer) -> Verdict:
    if move := read_legal_move(game, written):
        return Verdict(legal=True, uci=move)
    fault, meant_move = find_written_fault(game, written)
    # An ambiguous attempt has several legal meanings, and none of them is the move that was made.
    uci = None if meant_move in game.legal else meant_move
    return Verdict(False, fault.reason, fault.sentence, uci, shorten_answer(game, written))
