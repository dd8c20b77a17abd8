"""What the move generator or the engine says of a batch's positions. These are targets, and never inputs."""

from typing import NamedTuple

import numpy as np

from daydream.game.movegen.generator import attacked, generate, in_check, play
from daydream.game.movegen.jit import kernel, wide
from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.situations import mark, tags
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record
from daydream.training.data.dataset import GameDataset, Games
from daydream.training.data.engine_dataset import LabelledDataset
from daydream.training.data.synthetic_games import find_move


class Replay(NamedTuple):
    """The position before each move of a batch."""

    positions: np.ndarray
    checks: np.ndarray
    moved: np.ndarray  # the piece that the move before left on its target, as in `Labels.boards`


class Labels(NamedTuple):
    legal: np.ndarray  # [positions, origins, targets]
    promotions: np.ndarray  # [positions, promotions + 1]: what the move played might have ended with
    boards: np.ndarray  # [positions, squares]: 0 for an empty square
    # [positions, squares]: whether the mover's king would be attacked there. The engine does not say.
    attacks: np.ndarray | None
    checks: np.ndarray  # [positions]


NO_PIECE = -100  # has moved before a game's first ply; it is torch's "no label"


def replay(games: Games, dataset: GameDataset) -> Replay:
    plies = len(games.packed)
    found = Replay(np.empty(plies, POSITION), np.zeros(plies, np.bool_), np.zeros(plies, np.int64))
    if not _replay(dataset.tables, dataset.start, games.lengths, games.packed, *found):
        raise dataset.not_legal()
    return found


def situations(replayed: Replay, dataset: GameDataset) -> np.ndarray:
    """For each position, the tags of `situations`."""
    return _tags(dataset.tables, dataset.start, replayed.positions)


def label(games: Games, replayed: Replay, rows: np.ndarray, dataset: GameDataset) -> Labels:
    squares = int(dataset.tables["squares"])
    legal = np.zeros((len(rows), squares, squares), np.bool_)
    promotions = np.zeros((len(rows), dataset.promotion_tokens.max() + 1), np.bool_)
    boards = np.zeros((len(rows), squares), np.int64)
    attacks = np.zeros((len(rows), squares), np.bool_)
    given = replayed.positions[rows], games.packed[rows], dataset.promotion_tokens
    _label(dataset.tables, *given, legal, promotions, boards, attacks)
    return Labels(legal, promotions, boards, attacks, replayed.checks[rows])


def look_up(rows: np.ndarray, dataset: LabelledDataset) -> Labels:
    """The engine's labels of these rows of its shards."""
    squares = dataset.rules.grid.squares
    legal = np.zeros((len(rows), squares, squares), np.bool_)
    promotions = np.zeros((len(rows), len(dataset.rules.promotions) + 1), np.bool_)
    places, moves = dataset.legal(rows)
    legal[places, origin_of(moves), target_of(moves)] = True
    played = moves & 0xFFFF == dataset.packed[rows][places] & 0xFFFF
    promotions[places[played], promotion_of(moves[played])] = True
    return Labels(legal, promotions, dataset.boards[rows].astype(np.int64), None, dataset.checks[rows])


def look_up_moved(rows: np.ndarray, lengths: np.ndarray, dataset: LabelledDataset) -> np.ndarray:
    """As `Replay.moved`."""
    moved = dataset.boards[rows, target_of(np.roll(dataset.packed[rows], 1))].astype(np.int64)
    moved[lengths.cumsum() - lengths] = NO_PIECE
    return moved


@kernel
def _replay(
    t: Record,
    start: Record,
    lengths: np.ndarray,
    played: np.ndarray,
    positions: np.ndarray,
    checks: np.ndarray,
    moved: np.ndarray,
) -> bool:
    """Fill the last three. Returns whether every move was legal."""
    current = np.empty(1, POSITION)
    p = current[0]
    buffer = np.empty(MAX_MOVES, np.int32)
    row = 0
    for length in lengths:
        current[0] = start
        for ply in range(length):
            positions[row] = p
            checks[row] = in_check(t, p)
            moved[row] = max(wide(p.board[target_of(played[row - 1])]) - 1, 0) if ply else NO_PIECE
            moves = buffer[: generate(t, p, buffer)]
            index = find_move(moves, played[row])
            if index < 0:
                return False
            play(t, p, wide(moves[index]))
            row += 1
    return True


@kernel
def _tags(t: Record, start: Record, positions: np.ndarray) -> np.ndarray:
    found = np.empty(len(positions), np.int64)
    legal = np.empty(MAX_MOVES, np.int32)
    spare = np.empty(MAX_MOVES, np.int32)
    marks = np.empty(MAX_MOVES, np.int32)
    for row in range(len(positions)):
        p = positions[row]
        found[row] = tags(marks, mark(t, start, p, legal, generate(t, p, legal), spare, marks))
    return found


@kernel
def _label(
    t: Record,
    positions: np.ndarray,
    played: np.ndarray,
    promotion_tokens: np.ndarray,
    legal: np.ndarray,
    promotions: np.ndarray,
    boards: np.ndarray,
    attacks: np.ndarray,
) -> None:
    """Fill the last four. It takes the mover's king off each of `positions`."""
    buffer = np.empty(MAX_MOVES, np.int32)
    for row in range(len(positions)):
        p = positions[row]
        for move in buffer[: generate(t, p, buffer)]:
            legal[row, origin_of(move), target_of(move)] = True
            if move & 0xFFFF == played[row] & 0xFFFF:
                promotions[row, promotion_tokens[promotion_of(move)]] = True
        for square in range(t.squares):
            boards[row, square] = max(wide(p.board[square]) - 1, 0)
        if p.kings[p.side] >= 0:
            p.board[p.kings[p.side]] = 0
        for square in range(t.squares):
            attacks[row, square] = attacked(t, p, square, 1 - p.side)
