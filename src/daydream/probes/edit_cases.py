"""Positions to edit, the edits to try on them, and how a dreamer's moves are judged afterwards."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.corpus.schema import Split, read_games
from daydream.game.games import Game, GeneratorGame, new_game
from daydream.model.dreamer import Dreamer
from daydream.model.protocol import DecodeState
from daydream.model.sampling import UNIFORMS, Sampling
from daydream.near_misses.false_memories import imagined
from daydream.results.statistics import shares
from daydream.util.seeds import stream

# Karvonen's protocol.
SAMPLES = 5
SAMPLING = Sampling(temperature=1)

Change = dict[int, str]  # by square, as in `Game.board`


class Trial(NamedTuple):
    game: int
    moves: list[str]
    board: str
    change: Change
    unrelated: Change  # takes away another of the mover's pieces
    legal: list[str]  # on the changed board
    opened: np.ndarray  # whether each of those is legal there alone
    uniforms: np.ndarray  # the same for every condition


class Outcome(NamedTuple):
    """On the changed board."""

    legal: float  # the share of the samples
    probability: float  # of a legal move
    # Of that probability, the share on moves that only the change allows. Merely shunning the square makes
    # every other move likelier, these too, but leaves this share as it was.
    opened: float


def choose_trials(
    dreamer: Dreamer, corpus: Path, split: Split, wanted: int, seed: int
) -> dict[str, list[Trial]]:
    """By kind of edit. Each is about the piece that the likeliest move would move, unless that is a king."""
    random = stream(seed, f"edits {split}")
    games = [moves[: dreamer.context_plies] for moves, _ in read_games(corpus, split, wanted)]
    places = [(number, ply) for number, moves in enumerate(games) for ply in range(len(moves))]
    trials: dict[str, list[Trial]] = {kind: [] for kind in ("remove", "move", "recolour", "add")}
    for number, ply in random.permutation(places)[: 5 * wanted].tolist():
        game = new_game(dreamer.rules).extend(games[number][:ply])
        for kind, trial in _trials(dreamer, number, game, random):
            trials[kind].append(trial)
        if len(trials["remove"]) == wanted:
            break
    return trials


def _trials(dreamer: Dreamer, number: int, game: Game, random: Generator) -> Iterator[tuple[str, Trial]]:
    grid = game.rules.grid
    king = game.rules.letter("king")
    own = [
        square
        for square, symbol in enumerate(game.board)
        if symbol.isalpha() and symbol.isupper() == game.white_to_move and symbol.lower() != king
    ]
    # A pawn could not stand on the first or the last rank.
    free = [square for square in range(grid.files, grid.squares - grid.files) if game.board[square] == "."]
    move = grid.parse(dreamer.sample(game.moves, temperature=0)[0])
    if move is None or move.origin not in own or len(own) < 2:
        return
    piece = game.board[move.origin]
    unrelated = {int(random.choice([square for square in own if square != move.origin])): "."}
    changes = {"remove": {move.origin: "."}, "recolour": {move.origin: piece.swapcase()}}
    if free:
        added = {int(random.choice(free)): piece}
        changes |= {"move": changes["remove"] | added, "add": added}
    for kind, change in changes.items():
        after = imagined(
            game, "".join(change.get(square, symbol) for square, symbol in enumerate(game.board))
        )
        if after.legal and not _can_take_the_king(after):
            opened = ~np.isin(after.legal, game.legal)
            uniforms = random.random((1, SAMPLES, UNIFORMS))
            yield (
                kind,
                Trial(number, game.moves, game.board, change, unrelated, after.legal, opened, uniforms),
            )


def _can_take_the_king(game: Game) -> bool:
    """No game reaches such a board, so nothing says what is legal on it."""
    return GeneratorGame(game.rules, f"{game.fen.split()[0]} {'b' if game.white_to_move else 'w'}").in_check


def judge(cursor: DecodeState, trial: Trial) -> Outcome:
    [draws] = cursor.sample([0], trial.uniforms, SAMPLING)
    [probabilities] = cursor.score([0], [trial.legal], SAMPLING)
    legal = sum(draw.move in trial.legal for draw in draws) / SAMPLES
    total = probabilities.sum()
    return Outcome(legal, total, probabilities[trial.opened].sum() / total if total else 0)


def compare(
    trials: Sequence[Trial], edited: list[Outcome], unedited: list[Outcome], unrelated: list[Outcome]
) -> dict[str, Any]:
    """Each condition's means, and the edit's gain over each control, position by position."""
    conditions = {
        "edited": np.array(edited),
        "unedited": np.array(unedited),
        "unrelated": np.array(unrelated),
    }
    conditions |= {
        f"gain_over_{name}": conditions["edited"] - conditions[name] for name in ("unedited", "unrelated")
    }
    games = np.array([trial.game for trial in trials])
    ones = np.ones(len(trials))
    return {
        name: shares(
            games, {measure: (column, ones) for measure, column in zip(Outcome._fields, table.T, strict=True)}
        )
        for name, table in conditions.items()
    }
