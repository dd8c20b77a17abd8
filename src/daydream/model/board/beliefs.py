"""Reads a model's memory as a board, and changes the memory before the model chooses a move.

A model's *belief* is the board that is read from its slots. A board model's occupant head reads it, and a
probe reads a next-move model's. There are two ways to change it:

- *Forgetting* gives some squares the slot that they had earlier in the game. A square that a knight has left
  may then hold the knight again, and the model will try to move it.
- An *edit* overwrites one square's slot with the typical slot of some piece, or of an empty square.

Either change lasts only for the position that is asked about. All of this works on the slots alone: nothing
here knows a rule, a legal move or the true board.
"""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from daydream.model.board.decoding import BoardDecodeState
from daydream.model.board.memory import BoardMemory
from daydream.model.encoding import EncodedPosition
from daydream.model.layers.trunk import TrunkOutput
from daydream.model.protocol import DecodeState
from daydream.model.sampling import Sampling


class SlotReader(NamedTuple):
    """A way to read what stands on each square from its slot."""

    symbols: str  # the board character of each occupant
    # It maps slots [positions, channels, squares] to logits [positions, occupants, squares].
    logits: Callable[[Tensor], Tensor]


class BelievedPositions(NamedTuple):
    """The current positions of some games, as a dreamer believes them to be."""

    decode_state: DecodeState  # Use it to sample and to score, but do not advance it.
    rows: Sequence[int]  # the games' rows in that state
    # Each believed board, with a character for each square as in `Game.board`. It is None if the dreamer
    # neither forgets nor was edited.
    boards: Sequence[str | None]


class BeliefDecoder(BoardDecodeState):
    """A `BoardDecodeState` that also keeps every slot of every earlier ply, so that squares can forget."""

    def __init__(
        self,
        network: BoardMemory,
        moves: Sequence[str],
        games: int,
        reader: SlotReader,
        start: EncodedPosition | None = None,
    ) -> None:
        """Begin as `BoardDecodeState` does."""
        self._reader = reader
        self._symbols = np.array(list(reader.symbols))
        super().__init__(network, moves, games, start)

    def _begin(self, output: TrunkOutput, games: int) -> None:
        super()._begin(output, games)
        slots = self._network.all_slots(output)  # [plies, channels, squares]
        self._history = slots[:, None].repeat(1, games, 1, 1)  # [plies, games, channels, squares]
        self._history_index = np.arange(games)  # Rows are renumbered as games end, but the history is not.

        occupants = self._read_occupants(slots)  # [plies, squares]
        has_changed = occupants[1:] != occupants[:-1]
        plies = np.arange(1, len(occupants))[:, None]
        last_change = np.where(has_changed, plies, 0).max(0, initial=0)  # [squares]
        # For each row and square: what is believed to stand there, and since which ply.
        self._occupants = np.tile(occupants[-1], (games, 1))
        self._last_change = np.tile(last_change, (games, 1))

    @torch.no_grad()
    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        super().advance(rows, moves)
        rows = list(rows)
        slots = self._head_input.slots
        if self._ply == len(self._history):  # It is full, and doubles in length.
            self._history = torch.cat([self._history, torch.empty_like(self._history)])
        self._history_index = self._history_index[rows]
        self._history[self._ply, self._history_index] = slots

        occupants = self._read_occupants(slots)
        is_unchanged = occupants == self._occupants[rows]
        self._last_change = np.where(is_unchanged, self._last_change[rows], self._ply)
        self._occupants = occupants

    @torch.no_grad()
    def believe(
        self, rows: Sequence[int], sampling: Sampling, randoms: Sequence[Generator]
    ) -> BelievedPositions:
        """Apply the sampling's forgetting, and then its edits, to a copy of these games' slots.

        `randoms` has a random stream for each game. This state itself does not change.
        """
        rows = list(rows)
        slots = self._recall_slots(rows, sampling.forget_rate(self._ply), randoms)
        for edit in sampling.edits:
            slots[:, :, edit.square] = slots.new_tensor(edit.slot)

        head_input = self._head_input.select(self._network.tensor(np.array(rows)))
        believed = copy.copy(self)
        believed._head_input = head_input._replace(slots=slots.contiguous())
        believed._cached_encoding = None
        boards = ["".join(board) for board in self._symbols[self._read_occupants(slots)]]
        return BelievedPositions(believed, range(len(rows)), boards)

    def _recall_slots(self, rows: list[int], forget_rate: float, randoms: Sequence[Generator]) -> Tensor:
        """Return these games' slots [rows, channels, squares], of which each may have been forgotten.

        A square that forgets takes its slot from a random ply before its occupant last changed.
        """
        network = self._network
        uniforms = np.stack([random.random((2, network.squares)) for random in randoms], 1)
        whether_uniforms, when_uniforms = uniforms  # each [rows, squares]
        last_change = self._last_change[rows]
        forgets = (whether_uniforms < forget_rate) & (last_change > 0)
        earlier_ply = (when_uniforms * last_change).astype(np.int64)

        plies = network.tensor(np.where(forgets, earlier_ply, self._ply))  # [rows, squares]
        games = network.tensor(self._history_index[rows])[:, None]
        squares = torch.arange(network.squares, device=network.device)
        return self._history[plies, games, :, squares].mT

    @property
    def _ply(self) -> int:
        """The number of moves read so far, which is the current position's index in the history."""
        return self._positions_read - 1

    def _read_occupants(self, slots: Tensor) -> np.ndarray:
        """Map slots [n, channels, squares] to the index in `symbols` of each likeliest occupant."""
        return self._reader.logits(slots).argmax(1).cpu().numpy()


def as_believed(
    decode_state: DecodeState, rows: Sequence[int], sampling: Sampling, randoms: Sequence[Generator]
) -> BelievedPositions:
    """Draw a belief for each of these games, if the state is a `BeliefDecoder`.

    Any other state is passed through unchanged, so a caller can treat every dreamer alike.
    """
    if isinstance(decode_state, BeliefDecoder):
        return decode_state.believe(rows, sampling, randoms)
    return BelievedPositions(decode_state, rows, [None] * len(rows))
