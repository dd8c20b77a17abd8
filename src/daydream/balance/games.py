"""The lab's games, as the alpha-beta player or the engine plays them.

Random opening moves would decide many games by a blunder, and reward whoever moves first after them. So the
games differ by a random choice from a shortlist: the moves that the player itself finds nearly best.
"""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream._errors import DaydreamError
from daydream._progress import progress
from daydream._tables import write_rows
from daydream.balance.duel import ENDINGS, duel
from daydream.balance.shards import OPENING_PLIES, SCHEMA, game_row, game_stream
from daydream.game.alphabeta import AlphaBetaPlayer
from daydream.game.engine import Engine, from_centipawns
from daydream.game.games import DRAW, PLY_CAP, GeneratorGame, Outcome, new_game
from daydream.game.jit import boxed
from daydream.game.players import stopped
from daydream.game.rules import Rules
from daydream.settings import BalanceSettings, EngineSettings

ENGINE_LINES = 4  # each takes a share of the engine's nodes


class Played(NamedTuple):
    outcome: Outcome
    moves: list[str]
    shortlists: list[int]  # their sizes
    depths: list[int]


def play_shard(
    rules: Rules, out: Path, games: range, settings: BalanceSettings, engine: EngineSettings | None = None
) -> None:
    kind, rows = _kind(rules, settings.player), []
    with ExitStack() as stack:
        if kind == "engine":
            started = stack.enter_context(Engine(rules.definition, engine))
            name, play = started.version, partial(_engine_game, rules, started)
        else:
            player = AlphaBetaPlayer(rules, settings.nodes)
            name, play = player.name, partial(_alphabeta_game, GeneratorGame(rules), player)
        bar = stack.enter_context(progress(f"{rules.name} at {settings.nodes} nodes", len(games), "games"))
        for number in games:
            game = play(game_stream(rules, settings.nodes, settings.seed, number), settings)
            about = {
                "kind": kind,
                "player": name,
                "nodes": settings.nodes,
                "depth": float(np.median(game.depths)) if game.moves else None,
                "opening_entropy": float(np.log(game.shortlists).sum()),
            }
            rows.append(game_row(number, game.moves, game.outcome, **about))
            bar.update()
    write_rows(out, rows, SCHEMA)


def _kind(rules: Rules, wanted: str) -> str:
    able = ["alphabeta"] * (rules.served_by == "generator") + ["engine"] * rules.engine_knows
    if wanted != "auto" and wanted not in able:
        raise DaydreamError(
            f'balance.player is "{wanted}", which cannot play rule set "{rules.name}". Set it to auto.'
        )
    return able[0] if wanted == "auto" else wanted


def _alphabeta_game(
    start: GeneratorGame, player: AlphaBetaPlayer, random: Generator, settings: BalanceSettings
) -> Played:
    player.forget()
    record = np.empty((settings.max_plies, 3), np.int64)
    plies, ending, for_mover = duel(
        *player.arrays, boxed(start.position), settings.nodes, OPENING_PLIES, settings.opening_margin, random,
        record,
    )  # fmt: skip
    result = {1: "1-0", 0: DRAW, -1: "0-1"}[for_mover * (-1) ** plies]
    codes, shortlists, depths = record[:plies].T.tolist()
    outcome = Outcome(ENDINGS[ending], result) if ending else PLY_CAP
    return Played(outcome, [start.names[code] for code in codes], shortlists, depths)


def _engine_game(rules: Rules, engine: Engine, random: Generator, settings: BalanceSettings) -> Played:
    engine.forget()
    game, shortlists, depths = new_game(rules, engine), [], []
    while not (outcome := stopped(game, settings.max_plies)):
        wanted = ENGINE_LINES if len(game.moves) < OPENING_PLIES else 1
        lines, depth = engine.search_nodes(*game.recent(), settings.nodes, wanted)
        floor = lines[0].score - from_centipawns(settings.opening_margin)
        moves = list(dict.fromkeys(line.move for line in lines if line.score >= floor))
        game.push(moves[random.integers(len(moves))])
        shortlists.append(len(moves))
        depths.append(depth)
    return Played(outcome, game.moves, shortlists, depths)
