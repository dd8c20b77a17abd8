"""A model's *belief*: the board that it holds inside it, which may differ from the true one.

A board model or a next-move model comes with a way to read its own memory. Any other model needs the probe
that the probe stage fits.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from daydream.model.board.calibration import occupant_symbols
from daydream.model.dreamer import Dreamer
from daydream.model.network import layer_name
from daydream.model.protocol import AnyDreamer
from daydream.probes.subjects import ProbedDreamer
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, check_format

FORMAT = 1  # of probe.safetensors


class Belief(NamedTuple):
    """The board that a model believes in, at one position."""

    board: str  # the likeliest content of each square, as in `Game.board`
    certainty: np.ndarray  # [squares]: the probability of that content


@dataclass(frozen=True)
class Probe:
    """A linear map from one of a network's activations to the logits of what stands on each square.

    It has separate weights for each side to move, since a network may well hold the pieces as "mine" and
    "theirs". On a memory, which has a slot for each square, the same weights serve every slot. `width` below
    is then the number of a slot's channels, and `squares` is 1.
    """

    layer: int  # the layer that it reads, or 0 on a memory
    symbols: str  # everything that a square can hold, as written in `Game.board`
    weight: np.ndarray  # [sides, width, symbols, squares]
    bias: np.ndarray  # [sides, symbols, squares]

    def logits(self, activations: np.ndarray, plies: np.ndarray) -> np.ndarray:
        """Return logits [positions, symbols, squares].

        `activations` is [positions, width] for a layer, or [positions, squares, channels] for a memory.
        `plies` is [positions], and tells the side to move.
        """
        if activations.ndim == 3:
            positions, squares, channels = activations.shape
            slot_logits = self.logits(activations.reshape(-1, channels), plies.repeat(squares))
            return slot_logits.reshape(positions, squares, -1).transpose(0, 2, 1)
        sides = plies % 2
        logits = self.bias[sides]
        for side in (0, 1):
            rows = sides == side
            logits[rows] += np.tensordot(activations[rows], self.weight[side], 1)
        return logits

    def beliefs(self, activations: np.ndarray) -> list[Belief]:
        """Return the belief at each position of one game, from its activations at every ply."""
        plies = np.arange(len(activations))
        return _beliefs_from_logits(self.logits(activations, plies), self.symbols)

    def direction(self, ply: int, symbol: str, square: int) -> np.ndarray:
        """Return the unit vector, [width], along which the probe grows surer that `square` holds `symbol`."""
        weights = self.weight[ply % 2, :, :, square]  # [width, symbols]
        # What the symbols' weights have in common makes no difference to a softmax, so it is taken out.
        direction = weights[:, self.symbols.index(symbol)] - weights.mean(1)
        return direction / max(np.linalg.norm(direction), np.float32(1e-12))

    def write(self, path: Path, model_hash: str) -> None:
        """Save the probe, with the hash of the model that it was fitted on."""
        header = {"format": FORMAT, "layer": self.layer, "symbols": self.symbols, "model": model_hash}
        # The header goes under one key, because safetensors writes several keys in no fixed order.
        metadata = {"daydream": json.dumps(header)}
        with atomic(path) as scratch:
            scratch.write_bytes(save({"weight": self.weight, "bias": self.bias}, metadata))

    @classmethod
    def read(cls, path: Path, model_hash: str) -> "Probe":
        """Read a probe. It raises DaydreamError if the file is damaged or was fitted on another model."""
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["daydream"])
                check_format(path, header["format"], FORMAT)
                weight = file.get_tensor("weight")
                bias = file.get_tensor("bias")
                probe = cls(header["layer"], header["symbols"], weight, bias)
        except (SafetensorError, KeyError, TypeError):
            raise DaydreamError(
                f"{path} is damaged or is not a probe. Delete it and build it again."
            ) from None
        if header["model"] != model_hash:
            raise DaydreamError(f"{path} was fitted on another model. Delete it and build it again.")
        return probe


def probed_activation(dreamer: ProbedDreamer, layer: int) -> str:
    """Return the name of the activation that a probe reads: the memory, or else this layer."""
    return "memory" if dreamer.probed_in_memory else layer_name(layer)


def beliefs_in_memory(dreamer: Dreamer, moves: Sequence[str]) -> list[Belief]:
    """Return the belief that is read from a model's own memory, before each move and after the last."""
    [memory] = dreamer.activations([list(moves)])["memory"]  # [plies + 1, squares, channels]
    return _beliefs_from_logits(dreamer.memory().logits(memory), occupant_symbols(dreamer.rules))


def read_beliefs(dreamer: AnyDreamer, probe: Probe | None, moves: Sequence[str]) -> list[Belief]:
    """Return any dreamer's belief before each move and after the last.

    It is read from the dreamer's own memory if that is possible, and otherwise through the probe. The list is
    empty if there is neither.
    """
    if isinstance(dreamer, Dreamer) and dreamer.has_beliefs:
        return beliefs_in_memory(dreamer, moves)
    if probe is None or not isinstance(dreamer, ProbedDreamer):
        return []
    [activations] = dreamer.activations([list(moves)])[probed_activation(dreamer, probe.layer)]
    return probe.beliefs(activations)


def _beliefs_from_logits(logits: np.ndarray, symbols: str) -> list[Belief]:
    """Turn logits [positions, symbols, squares] into a belief for each position."""
    # This is the largest value of each square's softmax.
    certainties = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)  # [positions, squares]
    boards = np.frombuffer(symbols.encode(), np.uint8)[logits.argmax(1)]  # [positions, squares], in ASCII
    return [
        Belief(board.tobytes().decode(), certainty)
        for board, certainty in zip(boards, certainties, strict=True)
    ]
