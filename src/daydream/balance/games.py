"""The lab's games, as the alpha-beta player or the engine plays them.

Random opening moves would decide many games by a blunder, and reward whoever moves first after them. So the
games differ by a random choice among the moves that the player itself finds nearly best.
"""

import math
import statistics
from contextlib import ExitStack
from pathlib import Path

from numpy.random import Generator

from daydream._errors import DaydreamError
from daydream._progress import progress
from daydream._tables import write_rows
from daydream.balance.shards import OPENING_PLIES, SCHEMA, game_row, game_stream
from daydream.game.alphabeta import AlphaBetaPlayer
from daydream.game.engine import Engine, from_centipawns
from daydream.game.games import Game, Outcome, new_game
from daydream.game.players import stopped
from daydream.game.rules import Rules
from daydream.game.tables import MAX_MOVES
from daydream.settings import BalanceSettings, EngineSettings

ENGINE_LINES = 4  # each takes a share of the engine's nodes
Searcher = AlphaBetaPlayer | Engine


def play_shard(
    rules: Rules, out: Path, games: range, settings: BalanceSettings, engine: EngineSettings | None = None
) -> None:
    kind, rows = _kind(rules, settings.player), []
    with ExitStack() as stack:
        searcher: Searcher
        if kind == "engine":
            searcher = arbiter = stack.enter_context(Engine(rules.definition, engine))
            name = searcher.version
        else:
            searcher, arbiter = AlphaBetaPlayer(rules, settings.nodes), None
            name = searcher.name
        about = {"kind": kind, "player": name, "nodes": settings.nodes}
        bar = stack.enter_context(progress(f"{rules.name} at {settings.nodes} nodes", len(games), "games"))
        for number in games:
            game, random = new_game(rules, arbiter), game_stream(rules, settings.nodes, settings.seed, number)
            outcome, entropy, depth = _play(game, searcher, random, settings)
            rows.append(game_row(number, game, outcome, opening_entropy=entropy, depth=depth, **about))
            bar.update()
    write_rows(out, rows, SCHEMA)


def _kind(rules: Rules, wanted: str) -> str:
    able = ["alphabeta"] * (rules.served_by == "generator") + ["engine"] * rules.engine_knows
    if wanted != "auto" and wanted not in able:
        raise DaydreamError(
            f'balance.player is "{wanted}", which cannot play rule set "{rules.name}". Set it to auto.'
        )
    return able[0] if wanted == "auto" else wanted


def _play(
    game: Game, searcher: Searcher, random: Generator, settings: BalanceSettings
) -> tuple[Outcome, float, float | None]:
    """The outcome, the entropy of the opening's choices, and the median depth."""
    searcher.forget()
    entropy, depths = 0.0, []
    while not (outcome := stopped(game, settings.max_plies)):
        moves, depth = _shortlist(game, searcher, random, settings)
        game.push(moves[random.integers(len(moves))] if moves[1:] else moves[0])
        entropy += math.log(len(moves))
        depths.append(depth)
    return outcome, entropy, statistics.median(depths) if depths else None


def _shortlist(
    game: Game, searcher: Searcher, random: Generator, settings: BalanceSettings
) -> tuple[list[str], int]:
    """The moves to choose among, and the depth of the search."""
    opening = len(game.moves) < OPENING_PLIES
    if isinstance(searcher, AlphaBetaPlayer):
        found = searcher.analyse(game, random, MAX_MOVES if opening else 1, settings.opening_margin)
        return found.moves, found.depth
    lines, depth = searcher.search_nodes(*game.recent(), settings.nodes, ENGINE_LINES if opening else 1)
    floor = lines[0].score - from_centipawns(settings.opening_margin)
    return list(dict.fromkeys(line.move for line in lines if line.score >= floor)), depth
