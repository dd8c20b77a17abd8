"""Translates between a user's terms and a model's slots.

A user asks for `forgetting=0.5`, or for `edits={"d6": "q"}`. With the measurements of `calibration.py`, this
module turns those into what `beliefs.py` applies: a share of the squares, and a vector to write to a slot.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from daydream.game.rules import Rules
from daydream.model.board.beliefs import BeliefDecoder, SlotReader
from daydream.model.board.calibration import (
    calibrate_forgetting,
    calibrate_slot_probe,
    occupant_symbols,
    typical_slots,
)
from daydream.model.board.memory import BoardMemory
from daydream.model.encoding import EncodedPosition
from daydream.model.sampling import SlotEdit
from daydream.results.model import ForgettingTable, SlotProbeWeights
from daydream.util.errors import DaydreamError

Edits = Mapping[str, str | None]  # from a square's name to a piece's letter, or to None for an empty square


@dataclass(frozen=True)
class ReadableMemory:
    """A memory whose slots can be read as pieces.

    If the model was taught boards, its occupant head reads them. Otherwise a probe does.
    """

    network: BoardMemory
    rules: Rules
    # The dreamer's metadata. A calibration that it lacks is measured on first use, which takes seconds.
    metadata: Mapping[str, Any]

    def calibrations(self) -> dict[str, Any]:
        """Return all the calibrations, as entries to add to the dreamer's metadata."""
        entries = {"forgetting": self._forgetting_table.to_dict(), "slots": self._typical_slots}
        if self.is_read_by_probe:
            entries["slot_probe"] = self._slot_probe.to_dict()
        return entries

    @property
    def is_read_by_probe(self) -> bool:
        return not self.metadata.get("trained_on_boards")

    def belief_decoder(
        self, moves: Sequence[str], games: int, start: EncodedPosition | None = None
    ) -> BeliefDecoder:
        """Return the state of `games` games that have all begun with `moves`, from `start` if it is given."""
        return BeliefDecoder(self.network, moves, games, self._reader, start)

    @torch.no_grad()
    def logits(self, memory: np.ndarray) -> np.ndarray:
        """Read the activation "memory" [positions, squares, channels] as logits.

        The result is [positions, occupants, squares], with the occupants in the order of `occupant_symbols`.
        """
        slots = self.network.tensor(memory).mT
        return self._reader.logits(slots).cpu().numpy()

    @torch.no_grad()
    def boards(self, moves: Sequence[str], start: EncodedPosition | None = None) -> list[str]:
        """Return the belief before each move of a game and after the last, each as in `Game.board`."""
        memory = self.network.activations(self.network.encode([moves], [start]))["memory"]
        occupants = self._reader.logits(memory.mT).argmax(1).tolist()
        return ["".join(self._reader.symbols[occupant] for occupant in board) for board in occupants]

    def forget_rate_by_ply(self, forgetting: float) -> tuple[tuple[int, float], ...]:
        """Return pairs of a ply and the share of squares that must forget at that ply.

        `forgetting` is the share of the model's legal attempts that should become illegal.
        """
        table = self._forgetting_table
        rates = []
        for ply, illegal in zip(table.plies, table.illegal, strict=True):
            baseline = illegal[0]  # when no square forgets
            wanted_increase = forgetting * (1 - baseline)
            # A slight slope keeps the curve strictly rising where two shares measured the same.
            increases = np.subtract(illegal, baseline) + 1e-9 * np.arange(len(illegal))
            rates.append((ply, float(np.interp(wanted_increase, increases, table.shares))))
        return tuple(rates)

    def edits(self, edits: Edits) -> tuple[SlotEdit, ...]:
        """Check a user's edits, and return the slot to write for each."""
        if not isinstance(edits, Mapping):
            raise DaydreamError(
                f'The edits are {edits!r}. Give squares and pieces: {{"a2": None, "a3": "P"}}.'
            )
        return tuple(self._slot_edit(square_name, piece) for square_name, piece in edits.items())

    def _slot_edit(self, square_name: str, piece: str | None) -> SlotEdit:
        grid = self.rules.grid
        square = grid.named(square_name)
        if square is None:
            raise DaydreamError(
                f'"{square_name}" is not a square of {self.rules.name}. '
                f"Edit one from a1 to {grid.name(grid.squares - 1)}."
            )
        pieces = occupant_symbols(self.rules)[1:]  # The first symbol is the empty square.
        known_pieces = [symbol for symbol in pieces if symbol in self._typical_slots]
        if piece is not None and piece not in known_pieces:
            raise DaydreamError(
                f'"{piece}", for {square_name}, is not a piece that this model knows. '
                f"Give one of {' '.join(known_pieces)} (upper case for White), or None for an empty square."
            )
        symbol = piece or "."
        return SlotEdit(square, symbol, self._typical_slots[symbol])

    @cached_property
    def _reader(self) -> SlotReader:
        symbols = occupant_symbols(self.rules)
        if not self.is_read_by_probe:
            return SlotReader(symbols, self.network.board_head)
        device = self.network.device
        weight = torch.tensor(self._slot_probe.weight, device=device)  # [channels, occupants]
        bias = torch.tensor(self._slot_probe.bias, device=device)
        return SlotReader(symbols, lambda slots: weight.T @ slots + bias[:, None])

    @cached_property
    def _slot_probe(self) -> SlotProbeWeights:
        if stored := self.metadata.get("slot_probe"):
            return SlotProbeWeights.model_validate(stored)
        return calibrate_slot_probe(self.network.plain_copy(), self.rules)

    @cached_property
    def _forgetting_table(self) -> ForgettingTable:
        if stored := self.metadata.get("forgetting"):
            return ForgettingTable.model_validate(stored)
        network = self.network.plain_copy()
        reader = self._reader if self.is_read_by_probe else self._reader._replace(logits=network.board_head)
        return calibrate_forgetting(network, self.rules, reader)

    @cached_property
    def _typical_slots(self) -> dict[str, list[float]]:
        return self.metadata.get("slots") or typical_slots(self.network.plain_copy(), self.rules)
