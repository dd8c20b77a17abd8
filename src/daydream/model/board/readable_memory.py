"""The memory of a board model that was taught boards, in a user's terms: pieces, squares and amounts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from daydream.game.rules import Rules
from daydream.model.board.beliefs import BeliefDecoder
from daydream.model.board.calibration import calibrate_forgetting, contents, typical_slots
from daydream.model.board.memory import BoardMemory
from daydream.model.sampling import Edit
from daydream.util.errors import DaydreamError

Edits = Mapping[str, str | None]


@dataclass(frozen=True)
class ReadableMemory:
    network: BoardMemory
    rules: Rules
    notes: dict[str, Any]

    def calibrations(self) -> dict[str, Any]:
        """For the model's notes. Where those lack one, it is measured on first use, which takes seconds."""
        return {"forgetting": self._scale, "slots": self._slots}

    def mind(self, moves: Sequence[str], games: int) -> BeliefDecoder:
        return BeliefDecoder(self.network, moves, games, contents(self.rules))

    @torch.no_grad()
    def logits(self, memory: np.ndarray) -> np.ndarray:
        """[positions, squares, channels] → [positions, contents, squares]"""
        return self.network.board_head.occupants(self.network.tensor(memory).mT).cpu().numpy()

    def stale_shares(self, forgetting: float) -> tuple[tuple[int, float], ...]:
        """By ply, the share of squares that turns this share of the legal attempts into illegal ones."""
        scale = self._scale
        found = []
        for ply, rates in zip(scale["plies"], scale["illegal"], strict=True):
            # A slight slope keeps the curve strictly rising where two shares measured the same.
            lost = np.subtract(rates, rates[0]) + 1e-9 * np.arange(len(rates))
            found.append((ply, float(np.interp(forgetting * (1 - rates[0]), lost, scale["shares"]))))
        return tuple(found)

    def edits(self, edits: Edits) -> tuple[Edit, ...]:
        if not isinstance(edits, Mapping):
            raise DaydreamError(
                f'The edits are {edits!r}. Give squares and pieces: {{"a2": None, "a3": "P"}}.'
            )
        return tuple(self._edit(name, piece) for name, piece in edits.items())

    def _edit(self, name: str, piece: str | None) -> Edit:
        grid = self.rules.grid
        if (square := grid.named(name)) is None:
            raise DaydreamError(
                f'"{name}" is not a square of {self.rules.name}. '
                f"Edit one from a1 to {grid.name(grid.squares - 1)}."
            )
        pieces = [symbol for symbol in contents(self.rules)[1:] if symbol in self._slots]
        if piece is not None and piece not in pieces:
            raise DaydreamError(
                f'"{piece}", for {name}, is not a piece that this model knows. '
                f"Give one of {' '.join(pieces)} (upper case for White), or None for an empty square."
            )
        return Edit(square, piece or ".", self._slots[piece or "."])

    @cached_property
    def _scale(self) -> dict[str, Any]:
        return self.notes.get("forgetting") or calibrate_forgetting(self.network, self.rules)

    @cached_property
    def _slots(self) -> dict[str, list[float]]:
        return self.notes.get("slots") or typical_slots(self.network, self.rules)
