"""The games of several files as one collection, in which each game stands once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from daydream.game.rules import Rules
from daydream.rating.analysis.aif_conversion import Games, holds_aif, read_aif
from daydream.rating.analysis.schema import Method, Row, as_table
from daydream.rating.games import COLOURS, UNKNOWN, name_key, read_games, require_file


class Collection(NamedTuple):
    games: Games  # by their place among the files' usable games
    analysed: dict[int, list[Row]]  # the turns of the games that came as AIF
    duplicates: int

    def with_analysed(self, others: pa.Table) -> pa.Table:
        """The analysis of the other games joined to that which came with the files, by game."""
        given = as_table([row for rows in self.analysed.values() for row in rows])
        return pa.concat_tables([others, given]).sort_by("game")

    def notes(self) -> list[str]:
        if not self.duplicates:
            return []
        copies = "1 copy" if self.duplicates == 1 else f"{self.duplicates:,} copies"
        return [f"Left out {copies}: a game with the same moves and players as another counts once."]


def collect(paths: Sequence[Path], rules: Rules, method: Method, encoding: str | None) -> Collection:
    """A game with the moves and the players of an earlier one is that game again, whatever its other tags."""
    for path in paths:
        require_file(path)
    games: Games = {}
    analysed: dict[int, list[Row]] = {}
    by_moves: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    duplicates = 0
    found = (one for path in paths for one in _read(path, rules, method, encoding))
    for number, (game, rows) in enumerate(found):
        # AIF may leave out a game's moves, and then its turns tell it from another.
        moves = game["moves"] or [f"{row['fen']} {row['played']}" for row in rows or []]
        alike = by_moves[tuple(moves)]
        if first := next((other for other in alike if _same_players(game, other)), None):
            _fill_gaps(first, game)
            duplicates += 1
            continue
        alike.append(game)
        games[number] = game
        if rows is not None:
            analysed[number] = [row | {"game": number} for row in rows]
    return Collection(games, analysed, duplicates)


def _read(
    path: Path, rules: Rules, method: Method, encoding: str | None
) -> Iterator[tuple[dict[str, Any], list[Row] | None]]:
    if not holds_aif(path):
        yield from ((game, None) for game in read_games(path, rules, encoding))
        return
    games, analysis = read_aif(path, method, encoding)
    rows = defaultdict(list)
    for row in analysis.to_pylist():
        rows[row["game"]].append(row)
    yield from ((game, rows[number]) for number, game in games.items())


def _same_players(game: dict[str, Any], other: dict[str, Any]) -> bool:
    """A player who is not named may be anyone."""
    names = ((name_key(game[colour]), name_key(other[colour])) for colour in COLOURS)
    return all(one == another or not one or not another for one, another in names)


def _fill_gaps(game: dict[str, Any], copy: dict[str, Any]) -> None:
    """So that the order of the files does not decide whether a game has its names, ratings and clock."""
    blanks = {"speed": UNKNOWN, "result": "*"}
    for column, value in copy.items():
        if value is not None and game.get(column) == blanks.get(column):
            game[column] = value
