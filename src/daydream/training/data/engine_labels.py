"""Labels and fresh games from the engine, for a rule set that the move generator cannot serve.

The engine is too slow to make them batch by batch, so they are made beforehand, in shards. Game n of a shard
depends on the seed and on the corpus, and never on the shard.
"""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.random import Generator

from daydream.corpus.schema import read_games
from daydream.game.engine.uci import Engine
from daydream.game.games import EngineGame, IllegalMove
from daydream.game.movegen.tables import pack
from daydream.game.players import random_move
from daydream.game.rules import Backend, Rules
from daydream.settings import EngineSettings, LabelsSettings
from daydream.util.errors import DaydreamError
from daydream.util.parquet import versioned, write_rows
from daydream.util.progress import Progress
from daydream.util.seeds import stream

OPENING_PLIES = 16  # at most this much of a training game starts a rollout or a sparring game
ROLLOUT_EVERY = 4  # of the fresh games; the others are sparring

# A row for each game. Its lists have an item for each ply, and tell of the position before the move.
SCHEMA = versioned(
    [
        pa.field("style", pa.string()),  # corpus, rollout or sparring
        pa.field("moves", pa.list_(pa.int32())),  # as `tables.pack` has them
        pa.field("legal", pa.list_(pa.list_(pa.int32()))),
        pa.field("checks", pa.list_(pa.bool_())),
        pa.field("boards", pa.string()),  # end to end, each as in `Game.board`
    ]
)


def write_shard(
    rules: Rules, corpus: Path, out: Path, games: range, settings: LabelsSettings, engine: EngineSettings
) -> None:
    """Label these of the corpus's training games, and play as many fresh ones."""
    if rules.backend is not Backend.ENGINE:  # a plan cannot always tell, since it starts no engine
        write_rows(out, [], SCHEMA)
        return
    known = [moves[: settings.max_plies] for moves, _ in read_games(corpus, "train", games.stop)]
    if not known:
        raise DaydreamError(f"{corpus} has no training games. Build it with the workflow, which splits it.")
    rows = []
    packed = cache(partial(_pack, rules))
    with (
        Engine(rules.definition, engine) as running,
        Progress(f"Labelling {games.start}–{games.stop - 1}", len(games), "games") as bar,
    ):
        for number in games:
            random = stream(settings.seed, "labelled game", number)
            opening = known[random.integers(min(number + 1, len(known)))][
                : random.integers(OPENING_PLIES + 1)
            ]
            wanted = [("sparring" if number % ROLLOUT_EVERY else "rollout", opening, settings.max_plies)]
            wanted += [("corpus", moves, len(moves)) for moves in known[number : number + 1]]
            for style, given, plies in wanted:
                try:
                    row = _play(EngineGame(rules, running), style, given, plies, random)
                except IllegalMove:
                    raise DaydreamError(
                        f"{corpus} holds a game that is not legal {rules.name}. Check the tier's rules."
                    ) from None
                row["moves"] = list(map(packed, row["moves"]))
                row["legal"] = [list(map(packed, legal)) for legal in row["legal"]]
                rows.append(row)
            bar.update()
    write_rows(out, rows, SCHEMA)


def _play(
    game: EngineGame, style: str, given: Sequence[str], plies: int, random: Generator
) -> dict[str, Any]:
    """In sparring the engine chases a careless player, as it will chase the dreamer in the harness."""
    hunter = int(random.integers(2)) if style == "sparring" else None
    if hunter is not None:
        game.engine.new_game()
    legal, checks, boards = [], [], []
    while game.legal and (ply := len(game.moves)) < plies:
        legal.append(game.legal)
        checks.append(game.in_check)
        boards.append(game.board)
        if ply < len(given):
            game.push(given[ply])
        elif ply % 2 == hunter:
            game.push(game.engine.search(*game.recent(), depth=1)[0].move)
        else:
            game.push(random_move(game, random))
    return {"style": style, "moves": game.moves, "legal": legal, "checks": checks, "boards": "".join(boards)}


def _pack(rules: Rules, text: str) -> int:
    move = rules.grid.parse(text)
    if move is None or move.promotion not in rules.promotions:
        raise DaydreamError(
            f'Rule set "{rules.name}" has the move "{text}", which a dreamer cannot spell. Choose another.'
        )
    return pack(rules, move)
