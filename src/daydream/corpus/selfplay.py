"""Plays a corpus's games by self-play, in *shards*, each of which is a range of games that one job plays.

Each game starts from a different random opening. It depends only on the seed and on that opening's number, so
the corpus is the same however it is cut into shards.
"""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from daydream.corpus.schema import SCHEMA
from daydream.game.games import Game, GameOutcome, new_game
from daydream.game.opponents import open_opponent
from daydream.game.players import Player, play_out, random_move
from daydream.game.rules import Backend, Rules
from daydream.settings import EngineSettings, SelfPlaySettings
from daydream.util.parquet import write_rows
from daydream.util.progress import Progress
from daydream.util.seeds import stream

# After this many tries in a row without a new opening, the rule set is taken to have no more.
_MAX_FAILED_TRIES = 1000


def write_selfplay(
    rules: Rules, out: Path, games: range, settings: SelfPlaySettings, seed: int, engine: EngineSettings
) -> None:
    """Play the shard `games`, and write it to `out`.

    The engine plays both sides. Under a rule set that it cannot play, the alpha-beta player does.
    """
    with open_opponent(rules, engine, settings.depth) as player:
        player_name = player.name if rules.backend is Backend.GENERATOR_ONLY else None
        play_shard(rules, player, out, games, settings, seed, player_name)


def play_shard(
    rules: Rules,
    player: Player,
    out: Path,
    games: range,
    settings: SelfPlaySettings,
    seed: int,
    player_name: str | None = None,
) -> None:
    """Have one player finish a range of the distinct openings against itself, and write the games to `out`.

    `player_name` is stored as the name of both sides. The engine's games are stored without one.
    """
    shard_openings = islice(distinct_openings(rules, settings.opening_plies, seed), games.start, games.stop)
    rows = []
    with Progress(f"Self-play {games.start}–{games.stop - 1}", len(games), "games") as progress:
        for number, game in shard_openings:
            outcome = play_out(game, player, player, stream(seed, "selfplay", number), settings.max_plies)
            rows.append(game_row(game, outcome, f"{seed}-{number}", settings.opening_plies, player_name))
            progress.update()
    write_rows(out, rows, SCHEMA)


def distinct_openings(rules: Rules, plies: int, seed: int) -> Iterator[tuple[int, Game]]:
    """Yield games that have each had a different `plies` random moves, until no new opening turns up.

    Each game comes with the number of the try that found it. The numbers have gaps, because a try may repeat
    an earlier opening, or end the game too soon.
    """
    seen: set[tuple[str, ...]] = set()
    last_success = 0
    for number in count():
        if number - last_success > _MAX_FAILED_TRIES:
            return
        game = new_game(rules)
        random = stream(seed, "opening", number)
        while len(game.moves) < plies and not game.outcome():
            game.push(random_move(game, random))
        opening = tuple(game.moves)
        if len(opening) == plies and opening not in seen:
            seen.add(opening)
            last_success = number
            yield number, game


def game_row(
    game: Game, outcome: GameOutcome, game_id: str, random_plies: int, player_name: str | None
) -> dict[str, object]:
    """Return a finished game of self-play as a row of the corpus's schema."""
    return {
        "moves": game.moves,
        "result": outcome.result,
        "origin": "selfplay",
        "id": game_id,
        "white": player_name,
        "black": player_name,
        "termination": outcome.ending,
        "random_plies": random_plies,
    }
