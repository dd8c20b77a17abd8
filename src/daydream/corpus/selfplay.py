"""Self-play in shards. A game depends on the seed and its own number, and never on its shard."""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

from daydream.corpus.schema import SCHEMA
from daydream.game.games import Game, Outcome, new_game
from daydream.game.opponents import open_opponent
from daydream.game.players import Player, play_out, random_move
from daydream.game.rules import Backend, Rules
from daydream.settings import EngineSettings, SelfPlaySettings
from daydream.util.parquet import write_rows
from daydream.util.progress import Progress
from daydream.util.seeds import stream

PATIENCE = 1000  # repeats in a row after which the rule set is taken to have no more openings


def openings(rules: Rules, plies: int, seed: int) -> Iterator[tuple[int, Game]]:
    """Numbered games, each after a different random opening. Different openings make different games."""
    seen: set[tuple[str, ...]] = set()
    last_new = 0
    for number in count():
        if number - last_new > PATIENCE:
            return
        game, random = new_game(rules), stream(seed, "opening", number)
        while len(game.moves) < plies and not game.outcome():
            game.push(random_move(game, random))
        if len(game.moves) == plies and tuple(game.moves) not in seen:
            seen.add(tuple(game.moves))
            last_new = number
            yield number, game


def game_row(game: Game, outcome: Outcome, id: str, random_plies: int, player: str | None) -> dict[str, Any]:
    return {
        "moves": game.moves,
        "result": outcome.result,
        "origin": "selfplay",
        "id": id,
        "white": player,
        "black": player,
        "termination": outcome.ending,
        "random_plies": random_plies,
    }


def write_selfplay(
    rules: Rules, out: Path, games: range, settings: SelfPlaySettings, seed: int, engine: EngineSettings
) -> None:
    with open_opponent(rules, engine, settings.depth) as player:
        play_shard(
            rules,
            player,
            out,
            games,
            settings,
            seed,
            None if rules.backend is not Backend.GENERATOR_ONLY else player.name,
        )


def play_shard(
    rules: Rules, player: Player, out: Path, games: range, settings: SelfPlaySettings, seed: int,
    name: str | None = None,
) -> None:  # fmt: skip
    """Play a stretch of the distinct openings to their ends. `name` is for any player but the engine."""
    rows = []
    with Progress(f"Self-play {games.start}–{games.stop - 1}", len(games), "games") as bar:
        for number, game in islice(openings(rules, settings.opening_plies, seed), games.start, games.stop):
            outcome = play_out(game, player, player, stream(seed, "selfplay", number), settings.max_plies)
            rows.append(game_row(game, outcome, f"{seed}-{number}", settings.opening_plies, name))
            bar.update()
    write_rows(out, rows, SCHEMA)
