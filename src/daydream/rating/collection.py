"""Joins the games of several files into one collection, in which each game stands once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from daydream.game.rules import Rules
from daydream.rating.analysis.aif_conversion import GameAndAnalysis, holds_aif, read_aif
from daydream.rating.analysis.schema import AnalysisMethod, AnalysisRow, as_table
from daydream.rating.input_games import (
    COLOURS,
    UNKNOWN_SPEED,
    GamesByNumber,
    InputGame,
    name_key,
    read_games,
    require_file,
)


class Collection(NamedTuple):
    """The distinct games of some files."""

    games: GamesByNumber  # A game's number is its place among all the usable games of the files.
    analysed: dict[int, list[AnalysisRow]]  # The turns of the games that came with their analysis, as AIF.
    duplicates: int

    def with_analysed(self, others: pa.Table) -> pa.Table:
        """Join the analysis of the other games to the analysis that came with the files, in order of game."""
        given = as_table([row for rows in self.analysed.values() for row in rows])
        return pa.concat_tables([others, given]).sort_by("game")

    def notes(self) -> list[str]:
        if not self.duplicates:
            return []
        copies = "1 copy" if self.duplicates == 1 else f"{self.duplicates:,} copies"
        return [f"Left out {copies}: a game with the same moves and players as another counts once."]


def collect(paths: Sequence[Path], rules: Rules, method: AnalysisMethod, encoding: str | None) -> Collection:
    """Read the files.

    A game with the moves and the players of an earlier one is a copy, whatever its tags.
    """
    for path in paths:
        require_file(path)
    games: GamesByNumber = {}
    analysed: dict[int, list[AnalysisRow]] = {}
    games_by_moves: dict[tuple[str, ...], list[InputGame]] = defaultdict(list)
    duplicates = 0
    all_games = (entry for path in paths for entry in _read(path, rules, method, encoding))
    for number, (game, rows) in enumerate(all_games):
        # AIF may leave out a game's moves. Its analysed turns then tell it from another game.
        moves = game["moves"] or [f"{row['fen']} {row['played']}" for row in rows or []]
        with_same_moves = games_by_moves[tuple(moves)]
        if original := next((other for other in with_same_moves if _same_players(game, other)), None):
            _fill_gaps(original, game)
            duplicates += 1
            continue
        with_same_moves.append(game)
        games[number] = game
        if rows is not None:
            analysed[number] = [row | {"game": number} for row in rows]
    return Collection(games, analysed, duplicates)


def _read(
    path: Path, rules: Rules, method: AnalysisMethod, encoding: str | None
) -> Iterator[GameAndAnalysis]:
    """Yield each game of a file, with its analysis if the file has one."""
    if holds_aif(path):
        return read_aif(path, method, encoding)
    return ((game, None) for game in read_games(path, rules, encoding))


def _same_players(game: InputGame, other: InputGame) -> bool:
    """Tell whether two games may have the same players. A player who is not named may be anyone."""
    names = ((name_key(game[colour]), name_key(other[colour])) for colour in COLOURS)
    return all(one == another or not one or not another for one, another in names)


def _fill_gaps(game: InputGame, copy: InputGame) -> None:
    """Give a game the tags that only its copy has, so that the order of the files makes no difference."""
    blanks = {"speed": UNKNOWN_SPEED, "result": "*"}
    for column, value in copy.items():
        if value is not None and game.get(column) == blanks.get(column):
            game[column] = value
