"""Measures what a memory's gates do at the two squares that a move names.

A layer that carries a piece reads the origin's slot, erases it, and writes to the target's slot.
"""

import numpy as np

from daydream.model.board.memory import BoardMemory
from daydream.model.dreamer import Dreamer
from daydream.model.network import layer_name
from daydream.results.probes import GateMeans, GatesAtSquare


def measure_gates(dreamer: Dreamer, games: list[list[str]]) -> dict[str, GateMeans]:
    """Return the mean gates over these games' moves, by each recurrence's name. A GPT has none."""
    network = dreamer.network
    if not isinstance(network, BoardMemory):
        return {}
    activations = dreamer.activations(games)
    moves = network.tokenizer.encode([move for game in games for move in game])  # [plies, 3]
    plies = np.arange(len(moves))

    def mean_gates(layer: str, squares: np.ndarray) -> GatesAtSquare:
        means = {}
        for gate in ("query", "erase", "write"):
            # A game's first position has read no move.
            values = np.concatenate([of_game[1:] for of_game in activations[f"{layer}.{gate}"]])
            means[gate] = float(values[plies, squares].mean())
        return GatesAtSquare(**means)

    layers = [layer_name(index + 1) for index in network.recurrence_indices]
    return {
        layer: GateMeans(origin=mean_gates(layer, moves[:, 0]), target=mean_gates(layer, moves[:, 1]))
        for layer in layers
    }
