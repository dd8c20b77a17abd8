"""The labels stage, for a rule set that only the engine can play.

A position's *labels* are what training needs to know of it: its legal moves, its board, and whether the side
to move is in check. The engine is too slow to supply labels and synthetic games batch by batch, so both are
made before training, in Parquet files called *shards*. A game depends only on its number, the seed and the
corpus, and never on how the games are divided among shards.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from numpy.random import Generator

from daydream.corpus.schema import read_games
from daydream.game.engine.uci import Engine
from daydream.game.games import EngineGame, IllegalMove
from daydream.game.movegen.tables import pack
from daydream.game.players import random_move
from daydream.game.rules import Backend, Rules
from daydream.settings import EngineSettings, LabelsSettings
from daydream.training.data.synthetic_games import MAX_OPENING_PLIES
from daydream.util.errors import DaydreamError
from daydream.util.parquet import versioned, write_rows
from daydream.util.progress import Progress
from daydream.util.seeds import stream

ROLLOUT_EVERY = 4  # One synthetic game in this many is a rollout, and the others are sparring games.


class LabelledGame(NamedTuple):
    """A row of a shard. Each list has an item for each ply, about the position before that ply's move."""

    # "corpus" for a corpus game, "rollout" for random moves, or "sparring" for the engine against random
    # moves
    style: str
    moves: list[int]  # the move that was played, packed as the move generator packs moves
    legal: list[list[int]]  # the legal moves, packed likewise
    checks: list[bool]  # whether the side to move is in check
    boards: str  # all the boards end to end, each as in `Game.board`


SCHEMA = versioned(
    [
        pa.field("style", pa.string()),
        pa.field("moves", pa.list_(pa.int32())),
        pa.field("legal", pa.list_(pa.list_(pa.int32()))),
        pa.field("checks", pa.list_(pa.bool_())),
        pa.field("boards", pa.string()),
    ]
)


def write_label_shard(
    rules: Rules, corpus: Path, out: Path, games: range, settings: LabelsSettings, engine: EngineSettings
) -> None:
    """Write a shard of labelled games to `out`.

    For each number in `games` it holds a synthetic game, and the corpus's training game of that number if
    there is one. The shard is empty if the move generator can play the rule set.
    """
    # Planning starts no engine, so it cannot always tell that a rule set needs no shards.
    if rules.backend is not Backend.ENGINE:
        write_rows(out, [], SCHEMA)
        return
    corpus_games = [moves[: settings.max_plies] for moves, _ in read_games(corpus, "train", games.stop)]
    if not corpus_games:
        raise DaydreamError(f"{corpus} has no training games. Build it with the workflow, which splits it.")

    pack_move = cache(partial(_pack_move, rules))
    labelled: list[LabelledGame] = []
    with (
        Engine(rules.definition, engine) as running_engine,
        Progress(f"Labelling {games.start}–{games.stop - 1}", len(games), "games") as bar,
    ):
        for number in games:
            random = stream(settings.seed, "labelled game", number)
            for plan in _plan_games(number, corpus_games, settings.max_plies, random):
                try:
                    labelled.append(_play(EngineGame(rules, running_engine), plan, pack_move, random))
                except IllegalMove:
                    raise DaydreamError(
                        f"{corpus} holds a game that is not legal {rules.name}. Check the tier's rules."
                    ) from None
            bar.update()
    write_rows(out, [game._asdict() for game in labelled], SCHEMA)


class _GamePlan(NamedTuple):
    """A game that is to be played and labelled."""

    style: str  # as in `LabelledGame`
    opening: Sequence[str]  # the moves that are given, which in a corpus game are all of them
    max_plies: int


def _plan_games(
    number: int, corpus_games: list[list[str]], max_plies: int, random: Generator
) -> list[_GamePlan]:
    """Return the synthetic game of this number, and then the corpus game of this number if there is one."""
    # The opening comes from no later game than this number, since the shard may have read no further.
    opening_game = corpus_games[random.integers(min(number + 1, len(corpus_games)))]
    opening = opening_game[: random.integers(MAX_OPENING_PLIES + 1)]
    style = "rollout" if number % ROLLOUT_EVERY == 0 else "sparring"
    plans = [_GamePlan(style, opening, max_plies)]
    if number < len(corpus_games):
        moves = corpus_games[number]
        plans.append(_GamePlan("corpus", moves, len(moves)))
    return plans


def _play(
    game: EngineGame, plan: _GamePlan, pack_move: Callable[[str], int], random: Generator
) -> LabelledGame:
    """Play a planned game from the start, and label each of its positions.

    In a sparring game the engine chases a random mover, as it will chase the dreamer in the harness.
    """
    engine_side = None
    if plan.style == "sparring":
        engine_side = int(random.integers(2))
        game.engine.new_game()
    legal_moves = []
    checks = []
    boards = []
    while game.legal and len(game.moves) < plan.max_plies:
        ply = len(game.moves)
        legal_moves.append([pack_move(move) for move in game.legal])
        checks.append(game.in_check)
        boards.append(game.board)
        if ply < len(plan.opening):
            game.push(plan.opening[ply])
        elif ply % 2 == engine_side:
            game.push(game.engine.search(*game.recent(), depth=1)[0].move)
        else:
            game.push(random_move(game, random))
    played_moves = [pack_move(move) for move in game.moves]
    return LabelledGame(plan.style, played_moves, legal_moves, checks, "".join(boards))


def _pack_move(rules: Rules, uci: str) -> int:
    move = rules.grid.parse(uci)
    if move is None or move.promotion not in rules.promotions:
        raise DaydreamError(
            f'Rule set "{rules.name}" has the move "{uci}", which a dreamer cannot spell. Choose another.'
        )
    return pack(rules, move)
