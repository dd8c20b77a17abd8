"""Writes a set-up position into a board model's memory. From there on the model reads moves, as always.

Each square gets the mean slot that its occupant has in random games. A slot also records whether its piece
has moved, which is how the model knows who may castle. So there are two sets of means: one for squares that
are still as the game began, and one for squares that have changed.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from daydream.game.notation import read_placement
from daydream.game.rules import Rules
from daydream.model.board.calibration import play_random_games
from daydream.model.board.memory import BoardMemory
from daydream.model.encoding import EncodedPosition
from daydream.util.errors import DaydreamError
from daydream.util.seeds import stream


class _MeanSlots(NamedTuple):
    """Mean slots over random games. Each is [recurrences, channels]."""

    unmoved: list[Tensor]  # by square, while the square has never changed
    moved: dict[str, Tensor]  # by board character, on any square that has changed


class SetUpEncoder:
    """Turns a FEN into slots for one network. Making one takes a moment, because it plays random games."""

    def __init__(self, network: BoardMemory, rules: Rules) -> None:
        self._rules = rules
        _, self._start_board = read_placement(rules.start_fen)
        self._mean_slots = _measure_mean_slots(network.plain_copy(), rules)

    def encode(self, fen: str) -> EncodedPosition:
        """Encode the pieces, the side to move and the castling rights.

        The en passant square is ignored. To keep it, encode the position before the double step, and let the
        model read that move.
        """
        _, side, castling_rights, *_ = fen.split()
        _, board = read_placement(fen)
        white_to_move = side == "w"

        must_have_moved = self._squares_that_lost_castling(castling_rights)
        slots = []
        for square, symbol in enumerate(board):
            if symbol == self._start_board[square] and square not in must_have_moved:
                slots.append(self._mean_slots.unmoved[square])
            else:
                slots.append(self._moved_slot(symbol))

        # A FEN does not give the last move, so it is taken to have ended on one of the opponent's pieces.
        is_opponents = str.islower if white_to_move else str.isupper
        opponent_squares = [square for square, symbol in enumerate(board) if is_opponents(symbol)]
        return EncodedPosition(torch.stack(slots, 2), white_to_move, max(opponent_squares, default=0))

    def _moved_slot(self, symbol: str) -> Tensor:
        if symbol not in self._mean_slots.moved:
            raise DaydreamError(f'This model has no memory of a "{symbol}" that has moved.')
        return self._mean_slots.moved[symbol]

    def _squares_that_lost_castling(self, castling_rights: str) -> set[int]:
        """Return the home squares of the pieces to mark as moved, so that only these rights remain.

        A lost right marks its rook. A side that has lost both of its rights has its king marked too.
        """
        rules = self._rules
        rights_at_start = rules.start_fen.split()[2]
        lost_rights = set(rights_at_start) - set(castling_rights)
        squares = set()
        for for_side in (str.upper, str.lower):  # White's letters, and then Black's
            king_square = self._start_board.find(for_side(rules.letter("king")))
            rook_symbol = for_side(rules.letter("rook"))
            for square, symbol in enumerate(self._start_board):
                right = for_side("k" if square > king_square else "q")
                if symbol == rook_symbol and right in lost_rights:
                    squares.add(square)
            if set(for_side("kq")) <= lost_rights:
                squares.add(king_square)
        return squares


@torch.no_grad()
def _measure_mean_slots(network: BoardMemory, rules: Rules) -> _MeanSlots:
    slots_by_game = []
    boards_by_game = []
    unmoved_by_game = []
    for game in play_random_games(network, rules, stream(0, "set-up slots")):
        memories = network.read(game.moves).memories
        slots_by_game.append(torch.stack([memory.slots for memory in memories], 1))
        game_boards = np.array([list(board) for board in game.boards])
        boards_by_game.append(game_boards)
        unmoved_by_game.append(np.logical_and.accumulate(game_boards == game_boards[0]))
    slots = torch.cat(slots_by_game).movedim(3, 1)  # [positions, squares, recurrences, channels]
    boards = np.concatenate(boards_by_game)  # [positions, squares]
    is_unmoved = np.concatenate(unmoved_by_game)  # [positions, squares]

    unmoved = []
    for square, positions in enumerate(is_unmoved.T.copy()):
        unmoved.append(slots[network.tensor(positions), square].mean(0))
    moved = {}
    for symbol in np.unique(boards[~is_unmoved]):
        has_arrived = (boards == symbol) & ~is_unmoved
        moved[str(symbol)] = slots[network.tensor(has_arrived)].mean(0)
    return _MeanSlots(unmoved, moved)
