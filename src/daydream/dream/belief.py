"""The board that a model believes in: a linear map from its state to what stands on each square."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from daydream._errors import DaydreamError
from daydream._files import atomic, check_format
from daydream.game.games import Game, GeneratorGame

FORMAT = 1


class Belief(NamedTuple):
    board: str  # as in `Game.board`
    certainty: np.ndarray  # the probe's probability for its choice, by square


@dataclass(frozen=True)
class Probe:
    """One map for each side to move, since a network may well think in "mine" and "theirs".

    On a memory with a slot for each square, one map serves every slot, and `squares` below is 1.
    """

    layer: int
    symbols: str  # what a square can hold
    weight: np.ndarray  # [side, width, symbols, squares]
    bias: np.ndarray  # [side, symbols, squares]

    def logits(self, states: np.ndarray, plies: np.ndarray) -> np.ndarray:
        """[layers, positions, (squares,) width], at these plies → [positions, symbols, squares]"""
        if states.ndim == 4:
            slots = self.logits(
                states.reshape(len(states), -1, states.shape[3]), plies.repeat(states.shape[2])
            )
            return slots.reshape(*states.shape[1:3], -1).transpose(0, 2, 1)
        logits = self.bias[plies % 2]
        for side in (0, 1):
            rows = plies % 2 == side
            logits[rows] += np.tensordot(states[self.layer, rows], self.weight[side], 1)
        return logits

    def beliefs(self, states: np.ndarray) -> list[Belief]:
        """A belief for each position of one game's `Dreamer.probed`."""
        logits = self.logits(states, np.arange(states.shape[1]))
        certainty = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)
        boards = np.frombuffer(self.symbols.encode(), np.uint8)[logits.argmax(1)]
        return [Belief(board.tobytes().decode(), sure) for board, sure in zip(boards, certainty, strict=True)]

    def write(self, path: Path, model_hash: str) -> None:
        # Under one key, because safetensors writes several in no fixed order.
        about = {"format": FORMAT, "layer": self.layer, "symbols": self.symbols, "model": model_hash}
        with atomic(path) as scratch:
            scratch.write_bytes(
                save({"weight": self.weight, "bias": self.bias}, {"daydream": json.dumps(about)})
            )

    @classmethod
    def read(cls, path: Path, model_hash: str) -> "Probe":
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads(file.metadata()["daydream"])
                check_format(path, about["format"], FORMAT)
                probe = cls(
                    about["layer"], about["symbols"], file.get_tensor("weight"), file.get_tensor("bias")
                )
        except (SafetensorError, KeyError, TypeError):
            raise DaydreamError(
                f"{path} is damaged or is not a probe. Delete it and build it again."
            ) from None
        if about["model"] != model_hash:
            raise DaydreamError(f"{path} was fitted on another model. Delete it and build it again.")
        return probe


def legal_as_believed(game: Game, board: str) -> list[str] | None:
    """The legal moves on `board`, with the game's own side to move, castling rights and en passant square.

    None where the engine serves the rule set: a believed board may lack a king, which the engine cannot take.
    """
    if game.rules.served_by != "generator":
        return None
    if board == game.board:
        return game.legal
    return GeneratorGame(
        game.rules, f"{game.rules.grid.placement(board)} {game.fen.split(maxsplit=1)[1]}"
    ).legal
