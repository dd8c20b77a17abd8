"""The board that a model believes in: from its own memory, or else through a linear probe."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from daydream.model.board.calibration import contents
from daydream.model.dreamer import Dreamer
from daydream.model.network import layer_name
from daydream.model.protocol import AnyDreamer
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, check_format

FORMAT = 1


class Belief(NamedTuple):
    board: str  # as in `Game.board`
    certainty: np.ndarray  # the probability of each square's content


@dataclass(frozen=True)
class Probe:
    """One map for each side to move, since a network may well think in "mine" and "theirs".

    On a memory with a slot for each square, one map serves every slot, and `squares` below is 1.
    """

    layer: int  # 0 on a memory
    symbols: str  # what a square can hold
    weight: np.ndarray  # [side, width, symbols, squares]
    bias: np.ndarray  # [side, symbols, squares]

    def logits(self, states: np.ndarray, plies: np.ndarray) -> np.ndarray:
        """[positions, (squares,) width], at these plies → [positions, symbols, squares]"""
        if states.ndim == 3:
            slots = self.logits(states.reshape(-1, states.shape[2]), plies.repeat(states.shape[1]))
            return slots.reshape(*states.shape[:2], -1).transpose(0, 2, 1)
        logits = self.bias[plies % 2]
        for side in (0, 1):
            rows = plies % 2 == side
            logits[rows] += np.tensordot(states[rows], self.weight[side], 1)
        return logits

    def beliefs(self, states: np.ndarray) -> list[Belief]:
        """A belief for each position of one game."""
        return _beliefs(self.logits(states, np.arange(len(states))), self.symbols)

    def direction(self, ply: int, symbol: str, square: int) -> np.ndarray:
        """The unit vector along which that square reads as holding that piece."""
        weights = self.weight[ply % 2, :, :, square]  # [width, symbols]
        # A softmax is blind to what its weights share.
        direction = weights[:, self.symbols.index(symbol)] - weights.mean(1)
        return direction / max(np.linalg.norm(direction), np.float32(1e-12))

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


def probed_name(dreamer: Dreamer, layer: int) -> str:
    """The activation that a dreamer's probe reads."""
    return "memory" if dreamer.network.probed_in_memory else layer_name(layer)


def remembered(dreamer: Dreamer, moves: Sequence[str]) -> list[Belief]:
    """A board model's own belief, before each ply and after the last."""
    [memory] = dreamer.activations([list(moves)])["memory"]
    return _beliefs(dreamer.memory().logits(memory), contents(dreamer.rules))


def believed(dreamer: AnyDreamer, probe: Probe | None, moves: Sequence[str]) -> list[Belief]:
    """The same for any dreamer. Empty for one with neither a memory to read nor a probe."""
    if not isinstance(dreamer, Dreamer):
        return []
    if dreamer.has_beliefs:
        return remembered(dreamer, moves)
    if probe is None:
        return []
    return probe.beliefs(dreamer.activations([list(moves)])[probed_name(dreamer, probe.layer)][0])


def _beliefs(logits: np.ndarray, symbols: str) -> list[Belief]:
    certainty = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)
    boards = np.frombuffer(symbols.encode(), np.uint8)[logits.argmax(1)]
    return [Belief(board.tobytes().decode(), sure) for board, sure in zip(boards, certainty, strict=True)]
