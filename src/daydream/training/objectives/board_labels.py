"""The labels of a board model's batch: the legal moves, the boards, and the attacks on the king.

They are targets of the loss, and never inputs of the network. The move generator computes them for a
`GameDataset`. An `EngineDataset` has them stored, so they are only looked up.
"""

from typing import NamedTuple

import numpy as np

from daydream.game.movegen.generator import attacked, generate, in_check, play
from daydream.game.movegen.jit import bare_kernel, kernel, wide
from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.situations import count_checkers, tag_bits, tag_moves
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record
from daydream.training.data.dataset import GameBatch, GameDataset
from daydream.training.data.engine_dataset import EngineDataset
from daydream.training.data.synthetic_games import find_move

# No piece has moved before a game's first ply. This is the label that torch's cross-entropy ignores.
NO_PIECE = -100


class ReplayedBatch(NamedTuple):
    """The position before each move of a batch, and the labels that are cheap enough to have for them all."""

    positions: np.ndarray  # [plies]: the move generator's POSITION records
    checks: np.ndarray  # [plies]: whether the side to move is in check
    # [plies]: the piece that the previous move left on its target, numbered as in `BoardLabels.boards`
    moved_pieces: np.ndarray


class BoardLabels(NamedTuple):
    """All the labels of some positions."""

    # [positions, most legal moves, 3]: the origin, target and promotion token of each legal move. A position
    # that has fewer moves is padded with zeros.
    legal_moves: np.ndarray
    move_counts: np.ndarray  # [positions]: the number of legal moves
    # [positions, squares]: 0 for an empty square, and then White's and Black's piece of each kind in turn
    boards: np.ndarray
    # [positions, squares]: whether the mover's king would be attacked there. The engine does not supply it.
    attacks: np.ndarray | None
    checks: np.ndarray  # [positions]: whether the side to move is in check
    double_checks: np.ndarray | None  # [positions]: whether two pieces give check. The engine does not say.

    @property
    def is_move(self) -> np.ndarray:
        """Whether each entry of `legal_moves` is a move and not padding, as [positions, most legal moves]."""
        return np.arange(self.legal_moves.shape[1]) < self.move_counts[:, None]


def replay_batch(games: GameBatch, dataset: GameDataset) -> ReplayedBatch:
    """Play through a batch with the move generator. An illegal move raises DaydreamError."""
    plies = len(games.packed)
    positions = np.empty(plies, POSITION)
    checks = np.zeros(plies, np.bool_)
    moved_pieces = np.zeros(plies, np.int64)
    is_legal = _replay(
        dataset.tables, dataset.start, games.lengths, games.packed, positions, checks, moved_pieces
    )
    if not is_legal:
        raise dataset.illegal_game_error()
    return ReplayedBatch(positions, checks, moved_pieces)


def situation_tags(replayed: ReplayedBatch, dataset: GameDataset) -> np.ndarray:
    """Return, for each position, a bit set of the tags of `game.movegen.situations` that its moves have."""
    return _situation_tags(dataset.tables, dataset.start, replayed.positions)


def compute_labels(replayed: ReplayedBatch, rows: np.ndarray, dataset: GameDataset) -> BoardLabels:
    """Return the move generator's labels for these rows of a batch."""
    squares = int(dataset.tables["squares"])
    packed = np.zeros((len(rows), MAX_MOVES), np.int32)
    move_counts = np.zeros(len(rows), np.int64)
    boards = np.zeros((len(rows), squares), np.int64)
    attacks = np.zeros((len(rows), squares), np.bool_)
    double_checks = np.zeros(len(rows), np.bool_)
    positions = replayed.positions[rows]  # This is a copy, which `_fill_labels` may change.
    _fill_labels(dataset.tables, positions, packed, move_counts, boards, attacks, double_checks)
    packed = packed[:, : move_counts.max()]
    promotions = dataset.promotion_token_by_kind[promotion_of(packed)]
    legal_moves = np.stack([origin_of(packed), target_of(packed), promotions], 2)
    return BoardLabels(legal_moves, move_counts, boards, attacks, replayed.checks[rows], double_checks)


def look_up_labels(shard_rows: np.ndarray, dataset: EngineDataset) -> BoardLabels:
    """Return the engine's labels for these rows of its shards."""
    position_of_move, moves = dataset.legal_moves(shard_rows)  # [legal moves] each
    move_counts = np.bincount(position_of_move, minlength=len(shard_rows))
    packed = np.zeros((len(shard_rows), move_counts.max()), np.int64)
    packed[np.arange(move_counts.max()) < move_counts[:, None]] = moves
    legal_moves = np.stack([origin_of(packed), target_of(packed), promotion_of(packed)], 2)
    boards = dataset.boards[shard_rows].astype(np.int64)
    checks = dataset.checks[shard_rows]
    return BoardLabels(legal_moves, move_counts, boards, attacks=None, checks=checks, double_checks=None)


def look_up_moved_pieces(shard_rows: np.ndarray, lengths: np.ndarray, dataset: EngineDataset) -> np.ndarray:
    """Return, for each ply of a batch, the piece that the previous move left on its target.

    `lengths` gives the plies of each of the batch's games. A game's first ply gets NO_PIECE.
    """
    previous_moves = np.roll(dataset.packed[shard_rows], 1)
    moved_pieces = dataset.boards[shard_rows, target_of(previous_moves)].astype(np.int64)
    first_plies = lengths.cumsum() - lengths
    moved_pieces[first_plies] = NO_PIECE
    return moved_pieces


@bare_kernel
def _occupant_label(code: int) -> int:
    """Turn the generator's code for what stands on a square into its label. The codes skip the number 1."""
    return max(code - 1, 0)


@kernel
def _replay(
    tables: Record,
    start: Record,
    lengths: np.ndarray,
    played: np.ndarray,
    positions: np.ndarray,
    checks: np.ndarray,
    moved_pieces: np.ndarray,
) -> bool:
    """Fill `positions`, `checks` and `moved_pieces`, and return whether every move was legal."""
    move_buffer = np.empty(MAX_MOVES, np.int32)
    position_buffer = np.empty(1, POSITION)
    position = position_buffer[0]
    row = 0
    for length in lengths:
        position_buffer[0] = start
        for ply in range(length):
            positions[row] = position
            checks[row] = in_check(tables, position)
            if ply == 0:
                moved_pieces[row] = NO_PIECE
            else:
                moved_pieces[row] = _occupant_label(wide(position.board[target_of(played[row - 1])]))
            legal_moves = move_buffer[: generate(tables, position, move_buffer)]
            index = find_move(legal_moves, played[row])
            if index < 0:
                return False
            play(tables, position, wide(legal_moves[index]))
            row += 1
    return True


@kernel
def _situation_tags(tables: Record, start: Record, positions: np.ndarray) -> np.ndarray:
    """Return, for each position, a bit set of the rules that allow or forbid some move there."""
    position_tags = np.empty(len(positions), np.int64)
    legal_moves = np.empty(MAX_MOVES, np.int32)
    move_buffer = np.empty(MAX_MOVES, np.int32)
    marked_moves = np.empty(MAX_MOVES, np.int32)
    for row in range(len(positions)):
        position = positions[row]
        legal_count = generate(tables, position, legal_moves)
        marked_count = tag_moves(tables, start, position, legal_moves, legal_count, move_buffer, marked_moves)
        position_tags[row] = tag_bits(marked_moves, marked_count)
    return position_tags


@kernel
def _fill_labels(
    tables: Record,
    positions: np.ndarray,
    legal_moves: np.ndarray,
    move_counts: np.ndarray,
    boards: np.ndarray,
    attacks: np.ndarray,
    double_checks: np.ndarray,
) -> None:
    """Fill the last five arrays. This takes the mover's king off each position."""
    move_buffer = np.empty(MAX_MOVES, np.int32)
    for row in range(len(positions)):
        position = positions[row]
        move_counts[row] = generate(tables, position, move_buffer)
        for index in range(move_counts[row]):
            legal_moves[row, index] = move_buffer[index]
        for square in range(tables.squares):
            boards[row, square] = _occupant_label(wide(position.board[square]))
        double_checks[row] = count_checkers(tables, position) > 1
        # The king must not shield the squares behind it, since it would no longer stand here if it went
        # there.
        king = position.kings[position.side]
        if king >= 0:
            position.board[king] = 0
        for square in range(tables.squares):
            attacks[row, square] = attacked(tables, position, square, 1 - position.side)
