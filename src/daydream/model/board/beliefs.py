"""A board model's memory, read and changed: the board that it believes in, forgetting, and edits.

All of it works on the slots. Nothing here knows a rule, a legal move or the true board.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from daydream.model.board.decoding import BoardDecodeState
from daydream.model.board.memory import BoardMemory, Start
from daydream.model.layers.trunk import Output
from daydream.model.protocol import DecodeState
from daydream.model.sampling import Sampling


class Believed(NamedTuple):
    """Positions as a dreamer believes them to be."""

    cursor: DecodeState  # to draw and score with, not to advance
    rows: Sequence[int]
    boards: Sequence[str | None]  # as in `Game.board`; None where the memory was left alone


class BeliefDecoder(BoardDecodeState):
    """A cursor that also keeps what each slot held at every earlier ply."""

    def __init__(
        self, network: BoardMemory, moves: Sequence[str], games: int, symbols: str, start: Start | None = None
    ) -> None:
        self._symbols = np.array(list(symbols))
        super().__init__(network, moves, games, start)

    def _begin(self, output: Output, games: int) -> None:
        super()._begin(output, games)
        network = self._network
        self._games = np.arange(games)  # each row's place in `_past`
        cells = network.view(output, torch.arange(self._positions, device=network.device)).cells
        self._past = cells[:, None].repeat(1, games, 1, 1)  # [plies, games, channels, squares]

        contents = self._read(cells)  # [plies, squares]
        changes = (contents[1:] != contents[:-1]) * np.arange(1, len(contents))[:, None]
        self._contents = np.tile(contents[-1], (games, 1))  # [rows, squares]
        self._changed = np.tile(changes.max(0, initial=0), (games, 1))  # the ply since which each has held

    @torch.no_grad()
    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        super().advance(rows, moves)
        rows = list(rows)
        if self._ply == len(self._past):
            self._past = torch.cat([self._past, torch.empty_like(self._past)])
        self._games = self._games[rows]
        self._past[self._ply, self._games] = self._view.cells
        contents = self._read(self._view.cells)
        self._changed = np.where(contents == self._contents[rows], self._changed[rows], self._ply)
        self._contents = contents

    @torch.no_grad()
    def believe(self, rows: Sequence[int], sampling: Sampling, randoms: Sequence[Generator]) -> Believed:
        """A square that forgets takes its slot from a random ply before its content last changed."""
        network = self._network
        rows = list(rows)
        whether, when = np.stack([random.random((2, network.squares)) for random in randoms], 1)
        changed = self._changed[rows]  # [rows, squares]
        forgets = (whether < sampling.stale_share(self._ply)) & (changed > 0)
        plies = network.tensor(np.where(forgets, (when * changed).astype(np.int64), self._ply))
        games = network.tensor(self._games[rows])[:, None]
        cells = self._past[plies, games, :, torch.arange(network.squares, device=network.device)].mT
        for edit in sampling.edits:
            cells[:, :, edit.square] = cells.new_tensor(edit.slot)

        cursor = copy.copy(self)
        cursor._view = self._view.take(network.tensor(np.array(rows)))._replace(cells=cells.contiguous())
        cursor._looked = None
        boards = ["".join(board) for board in self._symbols[self._read(cells)]]
        return Believed(cursor, range(len(rows)), boards)

    @property
    def _ply(self) -> int:
        return self._positions - 1

    def _read(self, cells: Tensor) -> np.ndarray:
        return self._network.board_head.occupants(cells).argmax(1).cpu().numpy()


def as_believed(
    cursor: DecodeState, rows: Sequence[int], sampling: Sampling, randoms: Sequence[Generator]
) -> Believed:
    """Draw a belief for each row, if `Dreamer.cursor` made this cursor for forgetting or edits."""
    if isinstance(cursor, BeliefDecoder):
        return cursor.believe(rows, sampling, randoms)
    return Believed(cursor, rows, [None] * len(rows))
