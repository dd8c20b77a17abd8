"""A set-up position, written into a board model's memory. From there on it reads moves, as always."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from daydream.game.games import new_game
from daydream.game.notation import read_placement
from daydream.game.players import random_move
from daydream.game.rules import Rules
from daydream.model.board.memory import BoardMemory, Start
from daydream.util.errors import DaydreamError
from daydream.util.seeds import stream

GAMES = 24
PLIES = 160


class _Slots(NamedTuple):
    """Mean slots over random games, each [recurrences, channels]."""

    unmoved: list[Tensor]  # by square: while it holds what it began with
    moved: dict[str, Tensor]  # by content: on a square that has changed


class SetUps:
    """A slot says whether its piece has moved, which is how the model knows who may castle."""

    def __init__(self, network: BoardMemory, rules: Rules) -> None:
        self._network = network
        self._rules = rules
        self._home = read_placement(rules.start_fen)[1]
        self._slots = _typical(network, rules)

    def start(self, fen: str) -> Start:
        """An en passant square is not taken in: give the position before the double step, and that move."""
        _, side, rights, *_ = fen.split()
        board = read_placement(fen)[1]
        white = side == "w"
        stirred = self._without_rights(rights)
        slots = [
            self._slots.unmoved[square]
            if symbol == self._home[square] and square not in stirred
            else self._moved(symbol)
            for square, symbol in enumerate(board)
        ]
        waiting = [
            square for square, symbol in enumerate(board) if symbol.isalpha() and symbol.isupper() != white
        ]
        return Start(torch.stack(slots, 2), white, max(waiting, default=0))

    def _moved(self, symbol: str) -> Tensor:
        if symbol not in self._slots.moved:
            raise DaydreamError(f'This model has no memory of a "{symbol}" that has moved.')
        return self._slots.moved[symbol]

    def _without_rights(self, rights: str) -> set[int]:
        """The home squares of the kings and rooks that must have moved, to have lost these rights."""
        rules = self._rules
        lost = set(rules.start_fen.split()[2]) - set(rights)
        squares = set()
        for case in (str.upper, str.lower):
            king = self._home.find(case(rules.letter("king")))
            rooks = [
                square for square, symbol in enumerate(self._home) if symbol == case(rules.letter("rook"))
            ]
            squares |= {rook for rook in rooks if case("k" if rook > king else "q") in lost}
            if set(case("kq")) <= lost:
                squares.add(king)
        return squares


@torch.no_grad()
def _typical(network: BoardMemory, rules: Rules) -> _Slots:
    random = stream(0, "set-up slots")
    slots = []
    boards = []
    unmoved = []
    for _ in range(GAMES):
        game = new_game(rules)
        history = [list(game.board)]
        while game.legal and len(game.moves) < min(network.settings.context, PLIES):
            game.push(random_move(game, random))
            history.append(list(game.board))
        slots.append(torch.stack([memory.slots for memory in network.read(game.moves).memories], 1))
        boards.append(np.array(history))
        unmoved.append(np.logical_and.accumulate(boards[-1] == history[0]))
    every = torch.cat(slots).movedim(3, 1)  # [positions, squares, recurrences, channels]
    held = np.concatenate(boards)  # [positions, squares]
    still = np.concatenate(unmoved)
    return _Slots(
        [every[network.tensor(mask), square].mean(0) for square, mask in enumerate(still.T.copy())],
        {
            str(symbol): every[network.tensor((held == symbol) & ~still)].mean(0)
            for symbol in np.unique(held[~still])
        },
    )
