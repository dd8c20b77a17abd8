"""A verdict for each recorded attempt. Each game is replayed once, however many attempts were made in it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daydream.game import san
from daydream.game.games import Game
from daydream.game.rules import Rules
from daydream.near_misses.answers import MOVE_NUMBER, Written, legal_move, shortened
from daydream.near_misses.recorded.games import Transcript, replayed
from daydream.near_misses.recorded.reading import Recorded, Row
from daydream.near_misses.written_reasons import find_written_fault
from daydream.util.files import atomic
from daydream.util.parquet import versioned
from daydream.util.progress import Progress
from daydream.util.text import writable

BAD_ROW = "bad_row"
MOSTLY = 0.9
COLUMNS = {"legal": pa.bool_(), "reason": pa.string(), "sentence": pa.string(), "uci": pa.string()}


class Verdict(NamedTuple):
    legal: bool | None  # None for a bad row
    reason: str | None = None
    sentence: str | None = None
    uci: str | None = None
    written: Written | None = None


def mostly_uci(rows: Sequence[Row], rules: Rules) -> bool:
    """Of the attempts that are moves in either notation."""
    texts = (row.values.get("attempt") for row in rows)
    attempts = [re.sub(f"^{MOVE_NUMBER}", "", text.strip()) for text in texts if isinstance(text, str)]
    readable = {word: bool(san.parse(rules, word)) for word in set(attempts)}
    in_uci = [bool(rules.grid.parse(word)) for word in attempts if readable[word]]
    return sum(in_uci) > MOSTLY * len(in_uci)


def judge(rows: Sequence[Row], rules: Rules, notation: str) -> list[Verdict]:
    """Under the `notation` auto, "g6" among UCI attempts and after UCI moves is half a move."""
    verdicts: dict[int, Verdict] = {}
    by_game: dict[Transcript, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        if problem := row.problem or _problem(row.values):
            verdicts[index] = Verdict(None, BAD_ROW, f"{row.where}: {problem}")
        else:
            by_game[Transcript.of(row.values)].append(index)
    wary = notation == "auto" and mostly_uci(rows, rules)

    with Progress("Judging", len(rows), "rows") as bar:
        for transcript, played in zip(by_game, replayed(list(by_game), rules), strict=True):
            in_uci = wary and all(map(rules.grid.parse, transcript.words.split(maxsplit=1)[:1]))
            for index in by_game[transcript]:
                attempt = writable(rows[index].values["attempt"])
                if isinstance(played, str):
                    verdicts[index] = Verdict(None, BAD_ROW, f"{rows[index].where}: {played}")
                else:
                    half = in_uci and re.fullmatch(r"[a-l\d]+[a-z]?", attempt.strip())
                    verdicts[index] = _verdict(played.game, Written(attempt, notation != "uci" and not half))
            bar.update(len(by_game[transcript]))
    return [verdicts[index] for index in range(len(rows))]


def _problem(values: dict[str, Any]) -> str | None:
    if "attempt" not in values:
        return 'it has no "attempt"'
    if "moves" not in values and not values.get("fen"):
        return 'it has no "moves" and no "fen"'
    if not isinstance(values.get("fen"), str | None):
        return 'its "fen" is not text'
    moves = values.get("moves")
    attempt = values["attempt"]
    if not isinstance(attempt, str):
        return 'its "attempt" is not text'
    listed = isinstance(moves, list) and all(isinstance(move, str) for move in moves)
    return (
        None if listed or isinstance(moves, str | None) else 'its "moves" are neither text nor a list of it'
    )


def _verdict(game: Game, written: Written) -> Verdict:
    if move := legal_move(game, written):
        return Verdict(True, uci=move)
    (reason, sentence), meant = find_written_fault(game, written)
    return Verdict(False, reason, sentence, None if meant in game.legal else meant, shortened(game, written))


def write_verdicts(recorded: Recorded, verdicts: Sequence[Verdict], out: Path) -> None:
    """A column of the file's own that has one of our names is kept as recorded_NAME."""
    columns = {}
    for name, column in recorded.columns.items():
        while name in COLUMNS or name in columns:
            name = f"recorded_{name}"
        columns[writable(name)] = column
    for name, kind in COLUMNS.items():
        columns[name] = pa.array([getattr(verdict, name) for verdict in verdicts], kind)
    with atomic(out) as scratch:
        table = pa.table(columns).replace_schema_metadata(versioned([]).metadata)
        pq.write_table(table, scratch, compression="zstd")
