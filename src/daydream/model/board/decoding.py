"""Sampling from a board model, in many games at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from daydream.model.board.memory import BoardMemory, Start
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.trunk import Output, select
from daydream.model.protocol import Candidates
from daydream.model.sampling import PLAIN, Sample, Sampling, distinct, largest, pick


class BoardDecodeState:
    """Keeps each game's state, so that a ply costs one position however long the game is."""

    @torch.no_grad()
    def __init__(
        self, network: BoardMemory, moves: Sequence[str], games: int, start: Start | None = None
    ) -> None:
        self._network = network
        self._first_ply = start.ply if start else 0
        self._begin(network.read_from(start, moves) if start else network.read(moves), games)

    def _begin(self, output: Output, games: int) -> None:
        network = self._network
        self._positions = len(output.hidden)
        self._view = network.view(output, network.tensor(np.full(games, self._positions - 1)))
        self._state = select(output.state, [0] * games)
        self._looked: tuple[list[int], Any] | None = None

    @torch.no_grad()
    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        network = self._network
        layout = PackedBatch(np.ones(len(rows), np.int64), network.device, self._first_ply + self._positions)
        tokens = network.tensor(network.tokenizer.encode(moves))
        output = network(tokens, layout, select(self._state, list(rows)))
        self._view = network.view(output, layout.sequences)
        self._state = output.state
        self._looked = None
        self._positions += 1

    @torch.no_grad()
    def sample(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Sample]]:
        scene = self._look(rows)
        row = np.arange(len(rows))[:, None]
        of_origins = self._origins(scene, sampling)
        origins = pick(of_origins, uniforms[..., 0])  # [rows, attempts]
        of_targets, which = self._targets(scene, origins, sampling)
        targets = pick(of_targets[row, which], uniforms[..., 1:2])[..., 0]
        of_promotions = self._promotions(scene, origins, targets, sampling)
        promotions = pick(of_promotions, uniforms[..., 2:3])
        probabilities = (
            of_origins[row, origins]
            * of_targets[row, which, targets]
            * np.take_along_axis(of_promotions, promotions, 2)[..., 0]
        )
        tokens = np.stack([origins, targets, promotions[..., 0]], 2).tolist()
        return [
            list(map(Sample, self._network.tokenizer.decode(moves), own))
            for moves, own in zip(tokens, probabilities.tolist(), strict=True)
        ]

    @torch.no_grad()
    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        scene = self._look(rows)
        row = np.arange(len(rows))[:, None]
        tokens, spelt = self._network.tokenizer.table(candidates)
        origins, targets, promotions = tokens.transpose(2, 0, 1).copy()  # [rows, candidates]
        of_targets, which = self._targets(scene, origins, sampling)
        of_promotions = self._promotions(scene, origins, targets, sampling)
        probabilities = (
            self._origins(scene, sampling)[row, origins]
            * of_targets[row, which, targets]
            * np.take_along_axis(of_promotions, promotions[..., None], 2)[..., 0]
            * spelt
        )
        return [own[: len(moves)] for own, moves in zip(probabilities, candidates, strict=True)]

    @torch.no_grad()
    def likeliest(self, rows: Sequence[int], count: int) -> list[list[Sample]]:
        scene = self._look(rows)
        squares = self._network.squares
        row = np.arange(len(rows))[:, None]
        origins, targets = (PLAIN.probabilities(each.logits) for each in self._network.head.every_move(scene))
        of_pairs, pairs = largest(origins[..., None] * targets, count)
        of_promotions = self._promotions(
            scene, *np.divmod(pairs, squares), PLAIN
        )  # [rows, count, promotions]
        probabilities, best = largest(of_pairs[..., None] * of_promotions, count)
        which, promotions = np.divmod(best, of_promotions.shape[2])
        tokens = np.stack([*np.divmod(pairs[row, which], squares), promotions], 2).tolist()
        return [
            list(map(Sample, self._network.tokenizer.decode(moves), own))
            for moves, own in zip(tokens, probabilities.tolist(), strict=True)
        ]

    def _look(self, rows: Sequence[int]) -> Any:
        """Looking is most of a turn's cost, and a turn is often asked about under several samplings."""
        if self._looked is None or self._looked[0] != list(rows):
            view = self._view.take(self._network.tensor(np.array(rows)))
            self._looked = list(rows), self._network.head.look(view)
        return self._looked[1]

    def _origins(self, scene: Any, sampling: Sampling) -> np.ndarray:
        return sampling.probabilities(self._network.head.origins(scene).logits)

    def _targets(self, scene: Any, origins: np.ndarray, sampling: Sampling) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities [rows, distinct origins, squares], and which of those each origin is."""
        asked, which = distinct(origins, self._network.squares)
        choice = self._network.head.targets(scene, self._network.tensor(asked))
        return sampling.probabilities(choice.logits), which

    def _promotions(
        self, scene: Any, origins: np.ndarray, targets: np.ndarray, sampling: Sampling
    ) -> np.ndarray:
        tensor = self._network.tensor
        return sampling.probabilities(self._network.head.promotions(scene, tensor(origins), tensor(targets)))
