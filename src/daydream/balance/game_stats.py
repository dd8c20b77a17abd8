"""Replaying finished games, to count what happened in them."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from daydream.game.games import GeneratorGame, new_game
from daydream.game.movegen.generator import generate, play
from daydream.game.movegen.jit import kernel, wide
from daydream.game.movegen.moves import CASTLES
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record, pack
from daydream.game.notation import read_placement
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError


class Census(NamedTuple):
    choices: int  # legal moves, summed over the plies
    special: int  # moves played that the baseline's rules forbid in the same position
    differences: np.ndarray  # by ply and by letter of the army: White's pieces less Black's


def comparable(rules: Rules, baseline: Rules) -> bool:
    """Whether every position of `rules` is also one of `baseline`."""
    return rules.grid == baseline.grid and _army(rules) == _army(baseline) and not rules.walls


def _army(rules: Rules) -> tuple[dict[str, str], list[str]]:
    """The pieces' names, and the kings that start."""
    king = rules.letter("king")
    kings = sorted(symbol for symbol in read_placement(rules.start_fen)[1] if symbol.lower() == king)
    return {letter: piece.name for letter, piece in rules.pieces.items()}, kings


def take_census(rules: Rules, baseline: Rules, games: Sequence[Sequence[str]]) -> Iterator[Census]:
    """`baseline` must be comparable, and may be `rules` itself."""
    if not (rules.backend.is_compiled and baseline.backend.is_compiled):
        yield from (replay(rules, baseline, moves) for moves in games)
        return
    start, other = GeneratorGame(rules), GeneratorGame(baseline).tables
    shared_rights = sum(1 << i for i in range(4) if (start.tables["castles"][i] == other["castles"][i]).all())

    @cache
    def code(text: str) -> int:
        return pack(rules, move) if (move := rules.grid.parse(text)) else -1

    for moves in games:
        codes = np.array([code(move) for move in moves], np.int32)
        differences = np.zeros((len(moves), len(rules.pieces)), np.int8)
        choices, special = _replay(start.tables, other, shared_rights, start.position, codes, differences)
        if choices < 0:
            raise DaydreamError(
                f"A stored game is not legal {rules.name}. Delete the tier's balance/ folder."
            )
        yield Census(choices, special, differences)


def replay(rules: Rules, baseline: Rules, moves: Sequence[str]) -> Census:
    """The slow way, for any rule set."""
    game, choices, special = new_game(rules), 0, 0
    differences = np.zeros((len(moves), len(rules.pieces)), np.int8)
    for ply, move in enumerate(moves):
        choices += len(game.legal)
        differences[ply] = [game.board.count(own.upper()) - game.board.count(own) for own in rules.pieces]
        if baseline is not rules:
            fen = " ".join([rules.grid.placement(game.board), *game.fen.split()[1:4], "0", str(ply // 2 + 1)])
            special += move not in new_game(baseline, fen=fen).legal
        game.push(move)
    return Census(choices, special, differences)


@kernel
def _find(legal: np.ndarray, count: int, move: int) -> int:
    for index in range(count):
        if legal[index] & ~CASTLES == move:
            return legal[index]
    return -1


@kernel
def _replay(
    t: Record, baseline: Record, shared_rights: int, start: Record, moves: np.ndarray, differences: np.ndarray
) -> tuple[int, int]:
    positions, legal = np.empty(2, POSITION), np.empty(MAX_MOVES, np.int32)
    positions[0] = start
    p, as_baseline = positions[0], positions[1]
    choices = special = 0
    for ply in range(len(moves)):
        for square in range(t.squares):
            code = wide(p.board[square])
            if code:
                differences[ply, (code >> 1) - 1] += 1 - 2 * (code & 1)
        positions[1] = p
        as_baseline.rights &= shared_rights
        special += _find(legal, generate(baseline, as_baseline, legal), wide(moves[ply])) < 0
        count = generate(t, p, legal)
        move = _find(legal, count, wide(moves[ply]))
        if move < 0:
            return -1, 0
        choices += count
        play(t, p, move)
    return choices, special
