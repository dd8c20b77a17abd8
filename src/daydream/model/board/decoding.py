"""Sampling from a board model, in many games at once.

An attempt is drawn in three stages, so its probability is a product:

    P(move) = P(origin) · P(target | origin) · P(promotion | origin, target)

The temperature and the soft cap apply to each stage by itself.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from daydream.model.board.head import HeadInput
from daydream.model.board.memory import BoardMemory
from daydream.model.encoding import EncodedPosition
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.trunk import TrunkOutput, select_sequences
from daydream.model.protocol import Candidates
from daydream.model.sampling import PLAIN, Sample, Sampling, sample_indices, top_k, unique_per_row


class BoardDecodeState:
    """A board model's `DecodeState`.

    It keeps each layer's state for each game, so a ply costs one position however long the game is. Under
    an intervention it serves one game, and must not be advanced.
    """

    @torch.no_grad()
    def __init__(
        self, network: BoardMemory, moves: Sequence[str], games: int, start: EncodedPosition | None = None
    ) -> None:
        """Begin `games` games with the same moves, from `start` or else from the rule set's own start."""
        self._network = network
        self._first_ply = start.ply if start else 0
        output = network.read_from(start, moves) if start else network.read(moves)
        self._begin(output, games)

    def _begin(self, output: TrunkOutput, games: int) -> None:
        """Give every game the state at the end of `output`, which is a pass over their common moves."""
        network = self._network
        self._positions_read = len(output.hidden)
        last_position = network.tensor(np.full(games, self._positions_read - 1))
        self._head_input = network.head_input(output, last_position)
        self._layer_states = select_sequences(output.state, [0] * games)
        self._earlier_head_input = None
        if network.interventions:
            self._earlier_head_input = network.head_input(
                output, torch.arange(self._positions_read - 1, device=network.device)
            )
        self._cached_encoding: tuple[list[int], Any] | None = None

    @torch.no_grad()
    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        network = self._network
        ply = self._first_ply + self._positions_read
        batch = PackedBatch(np.ones(len(rows), np.int64), network.device, start=ply)
        tokens = network.tensor(network.tokenizer.encode(moves))
        output = network.run_layers(tokens, batch, select_sequences(self._layer_states, list(rows)))
        self._head_input = network.head_input(output, batch.sequence_index)  # Each game has one position.
        self._layer_states = output.state
        self._cached_encoding = None
        self._positions_read += 1

    @torch.no_grad()
    def sample(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Sample]]:
        encoded = self._encode(rows)
        row_index = np.arange(len(rows))[:, None]

        origin_probs = self._origin_probs(encoded, sampling)
        origins = sample_indices(origin_probs, uniforms[..., 0])  # [rows, attempts]
        target_probs, origin_index = self._target_probs(encoded, origins, sampling)
        targets = sample_indices(target_probs[row_index, origin_index], uniforms[..., 1:2])[..., 0]
        promotion_probs = self._promotion_probs(encoded, origins, targets, sampling)
        promotions = sample_indices(promotion_probs, uniforms[..., 2:3])[..., 0]

        probabilities = (
            origin_probs[row_index, origins]
            * target_probs[row_index, origin_index, targets]
            * np.take_along_axis(promotion_probs, promotions[..., None], 2)[..., 0]
        )
        return self._as_samples(origins, targets, promotions, probabilities)

    @torch.no_grad()
    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        encoded = self._encode(rows)
        row_index = np.arange(len(rows))[:, None]
        tokens, is_move = self._network.tokenizer.encode_candidates(candidates)
        origins, targets, promotions = tokens.transpose(2, 0, 1).copy()  # each [rows, candidates]

        origin_probs = self._origin_probs(encoded, sampling)
        target_probs, origin_index = self._target_probs(encoded, origins, sampling)
        promotion_probs = self._promotion_probs(encoded, origins, targets, sampling)
        probabilities = (
            origin_probs[row_index, origins]
            * target_probs[row_index, origin_index, targets]
            * np.take_along_axis(promotion_probs, promotions[..., None], 2)[..., 0]
            * is_move
        )
        return [padded[: len(moves)] for padded, moves in zip(probabilities, candidates, strict=True)]

    @torch.no_grad()
    def likeliest(self, rows: Sequence[int], count: int) -> list[list[Sample]]:
        encoded = self._encode(rows)
        row_index = np.arange(len(rows))[:, None]

        # First find the likeliest pairs of an origin and a target.
        origin_probs = self._origin_probs(encoded, PLAIN)  # [rows, squares]
        pair_probs, origins, targets = self._likeliest_pairs(encoded, origin_probs, count, searched=count)
        # A pair is no likelier than its origin, so only these origins can have a pair that beats those found.
        contenders = int((origin_probs >= pair_probs[:, -1:]).sum(1).max())
        if contenders > count:
            pair_probs, origins, targets = self._likeliest_pairs(encoded, origin_probs, count, contenders)

        # Then split each pair by its promotions, and rank again.
        promotion_probs = self._promotion_probs(encoded, origins, targets, PLAIN)
        probabilities, best = top_k(pair_probs[..., None] * promotion_probs, count)
        pair_index, promotions = np.divmod(best, promotion_probs.shape[2])
        origins = origins[row_index, pair_index]
        targets = targets[row_index, pair_index]
        return self._as_samples(origins, targets, promotions, probabilities)

    def _likeliest_pairs(
        self, encoded: Any, origin_probs: np.ndarray, count: int, searched: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Find each game's `count` likeliest pairs among those of its `searched` likeliest origins.

        The results are the pairs' probabilities, their origins and their targets, each [rows, count].
        """
        searched_probs, origins = top_k(origin_probs, searched)  # each [rows, searched]
        target_logits = self._network.head.targets(encoded, self._network.tensor(origins))
        pair_probs, pairs = top_k(searched_probs[..., None] * PLAIN.probabilities(target_logits), count)
        origin_index, targets = np.divmod(pairs, self._network.squares)
        return pair_probs, np.take_along_axis(origins, origin_index, 1), targets

    def _encode(self, rows: Sequence[int]) -> Any:
        """Return the head's encoding of these games.

        The last result is cached, because it is most of a turn's cost, and a turn is often asked about under
        several samplings.
        """
        if self._cached_encoding is not None:
            cached_rows, encoded = self._cached_encoding
            if cached_rows == list(rows):
                return encoded
        head_input = self._head_input.select(self._network.tensor(np.array(rows)))
        if any(name.startswith("head.") for name in self._network.interventions):
            encoded = self._encode_with_whole_game(head_input)
        else:
            encoded = self._network.head(head_input)
        self._cached_encoding = (list(rows), encoded)
        return encoded

    def _encode_with_whole_game(self, head_input: HeadInput) -> Any:
        """Encode one game's position after its earlier ones, because an intervention is given them all."""
        assert self._earlier_head_input and len(head_input.side) == 1
        whole_game = HeadInput(*map(torch.cat, zip(self._earlier_head_input, head_input, strict=True)))
        intercept = self._network.interceptor([len(whole_game.side)])
        return self._network.head(whole_game, intercept).last_position()

    def _origin_probs(self, encoded: Any, sampling: Sampling) -> np.ndarray:
        """Return the probability of each origin, as [rows, squares]."""
        return sampling.probabilities(self._network.head.origins(encoded))

    def _target_probs(
        self, encoded: Any, origins: np.ndarray, sampling: Sampling
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the probability of each target, for each distinct one of the `origins` [rows, n].

        That is [rows, distinct origins, squares]. The second result [rows, n] gives each origin's index in
        it.
        """
        unique_origins, origin_index = unique_per_row(origins, self._network.squares)
        target_logits = self._network.head.targets(encoded, self._network.tensor(unique_origins))
        return sampling.probabilities(target_logits), origin_index

    def _promotion_probs(
        self, encoded: Any, origins: np.ndarray, targets: np.ndarray, sampling: Sampling
    ) -> np.ndarray:
        """Return the probability of each promotion of n moves a game, as [rows, n, promotions + 1]."""
        network = self._network
        logits = network.head.promotions(encoded, network.tensor(origins), network.tensor(targets))
        return sampling.probabilities(logits)

    def _as_samples(
        self, origins: np.ndarray, targets: np.ndarray, promotions: np.ndarray, probabilities: np.ndarray
    ) -> list[list[Sample]]:
        """Turn four arrays [rows, attempts] into a list of attempts for each game."""
        tokens = np.stack([origins, targets, promotions], 2)
        samples = []
        for game_tokens, game_probabilities in zip(tokens.tolist(), probabilities.tolist(), strict=True):
            moves = self._network.tokenizer.decode(game_tokens)
            samples.append(list(map(Sample, moves, game_probabilities)))
        return samples
