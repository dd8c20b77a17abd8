"""A verdict for each recorded attempt. The games are replayed by compiled code, once each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from daydream._files import atomic
from daydream._progress import progress
from daydream._tables import versioned
from daydream.corpus.replay import replay
from daydream.corpus.resolve import AMBIGUOUS, ILLEGAL, MOVE
from daydream.dream.recorded.reading import NEEDED, Recorded, Row, writable
from daydream.dream.written import find_written_fault
from daydream.game import san
from daydream.game.answers import MOVE_NUMBER, Written, legal_move
from daydream.game.games import Game, GeneratorGame, new_game
from daydream.game.rules import Rules

BAD_ROW = "bad_row"
GAMES_AT_ONCE = 5000
MOSTLY = 0.9
COLUMNS = {"legal": pa.bool_(), "reason": pa.string(), "sentence": pa.string(), "uci": pa.string()}

# Tags, comments, move numbers, glyphs, a result, and the punctuation of a list that was saved as text.
_NO_MOVE = re.compile(
    rf"""\[\w+ "[^"]*"]|\{{[^}}]*}}|(?<![\w=/-]){MOVE_NUMBER}|\$\d+|(?:1-0|0-1|1/2-1/2|\*)\s*$|[;,\[\]'"]"""
)


class Verdict(NamedTuple):
    legal: bool | None  # None for a bad row
    reason: str | None = None
    sentence: str | None = None
    uci: str | None = None
    written: Written | None = None


def words_of(moves: Any) -> list[str]:
    return _NO_MOVE.sub(" ", writable(moves if isinstance(moves, str) else " ".join(moves or []))).split()


def mostly_uci(rows: Sequence[Row], rules: Rules) -> bool:
    """Of the attempts that are moves in either notation."""
    attempts = [
        Written(text, True).word for row in rows if isinstance(text := row.values.get("attempt"), str)
    ]
    readable = {word: bool(san.parse(rules, word)) for word in set(attempts)}
    in_uci = [bool(rules.grid.parse(word)) for word in attempts if readable[word]]
    return sum(in_uci) > MOSTLY * len(in_uci)


def judge(rows: Sequence[Row], rules: Rules, notation: str) -> list[Verdict]:
    """Under the `notation` auto, "g6" among UCI attempts and after UCI moves is half a move."""
    verdicts: dict[int, Verdict] = {}
    by_game: dict[str, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        if problem := row.problem or _problem(row.values):
            verdicts[index] = Verdict(None, BAD_ROW, f"{row.where}: {problem}")
        else:
            by_game[" ".join(words_of(row.values["moves"]))].append(index)
    wary = notation == "auto" and mostly_uci(rows, rules)

    with progress("Judging", len(rows), "rows") as bar:
        for text, game in zip(by_game, replayed(list(by_game), rules), strict=True):
            in_uci = wary and all(map(rules.grid.parse, text.split(maxsplit=1)[:1]))
            for index in by_game[text]:
                attempt = writable(rows[index].values["attempt"])
                if isinstance(game, str):
                    verdicts[index] = Verdict(None, BAD_ROW, f"{rows[index].where}: {game}")
                else:
                    half = in_uci and re.fullmatch(r"[a-l\d]+[a-z]?", attempt.strip())
                    verdicts[index] = _verdict(game, Written(attempt, notation != "uci" and not half))
            bar.update(len(by_game[text]))
    return [verdicts[index] for index in range(len(rows))]


def _problem(values: dict[str, Any]) -> str | None:
    if missing := [name for name in NEEDED if name not in values]:
        return f'it has no "{missing[0]}"'
    moves, attempt = values["moves"], values["attempt"]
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
    return Verdict(False, reason, sentence, None if meant in game.legal else meant, written)


def replayed(games: Sequence[str], rules: Rules, whole: bool = False) -> Iterator[Game | str]:
    """Each game after its moves, or else what is wrong with it. Unless `whole`, it may lack its history."""
    for first in range(0, len(games), GAMES_AT_ONCE):
        listed = [text.encode().split() for text in games[first : first + GAMES_AT_ONCE]]
        words = [word for own in listed for word in own]
        ends = np.cumsum([len(own) for own in listed])
        played = replay(rules, pa.array(words, pa.binary()).dictionary_encode(), ends)
        for row, fault in enumerate(played.faults.tolist()):
            if fault != MOVE:
                what = {ILLEGAL: "is illegal", AMBIGUOUS: "is ambiguous"}.get(fault, "is no move")
                word = words[played.culprits[row]].decode()[:20]
                yield f'"{word}" {what} at ply {len(played.moves[row]) + 1} of its moves, in {rules.name}'
            elif rules.served_by == "generator" and not whole:
                yield GeneratorGame(rules, position=played.reached[row : row + 1])
            else:
                yield new_game(rules).extend(played.moves[row].as_py())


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
