"""Sampling from a GPT, in many games at once.

An attempt is a first token and, if that is an origin, a second token. Nothing is masked, so any token may
follow any other, and an attempt may be no move at all.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from daydream.model.gpt.network import GPT
from daydream.model.layers.basic import Rotary
from daydream.model.layers.packing import PackedBatch
from daydream.model.protocol import Candidates
from daydream.model.sampling import PLAIN, Sample, Sampling, sample_indices, top_k, unique_per_row

BEAM_WIDTH = 24  # how many first tokens `likeliest` follows up


class GPTDecodeState:
    """A GPT's `DecodeState`. It keeps a cache of each game's keys and values, which a turn's attempts share.

    The cache is a ring buffer that holds what the next token may attend to. The game's token i lies at index
    i modulo the capacity. RoPE has put each token's position into its key, so the order does not matter.

    Under an intervention it serves one game, and must not be advanced.
    """

    @torch.no_grad()
    def __init__(self, network: GPT, moves: Sequence[str], games: int) -> None:
        """Begin `games` games with the same moves."""
        self._network = network
        self._first_tokens = network.game_tokens(moves)
        output = network.read(moves)
        last_output = output.layers[-1]
        self._tokens_read = len(last_output)
        self._last_hidden = last_output[-1].expand(games, -1)  # [games, width]

        settings = network.settings
        self._capacity = settings.context - 1  # The next token completes the window.
        positions = torch.arange(self._tokens_read, device=network.device)[-self._capacity :]
        self._shares_caches = False
        self._caches = []  # for each layer: [keys and values, games, heads, capacity, head size]
        for key, value in output.keys_and_values:
            recent = torch.stack([key[positions], value[positions]])  # [2, positions, heads, head size]
            cache = key.new_empty(2, games, settings.heads, self._capacity, network.head_size)
            cache[:, :, :, positions % self._capacity] = recent.transpose(1, 2)[:, None]
            self._caches.append(cache)

    def __copy__(self) -> "GPTDecodeState":
        """Return a state that shares this one's caches. Each of the two copies them before it next writes."""
        self._shares_caches = True
        twin = object.__new__(GPTDecodeState)
        vars(twin).update(vars(self))
        return twin

    @torch.no_grad()
    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        tokens = self._network.tensor(self._network.tokenizer.encode(moves)).view(-1, 2)  # [rows, 2]
        self._caches = self._select_caches(rows, must_copy=self._shares_caches)
        self._shares_caches = False
        for column in tokens.T:
            self._last_hidden = self._step(column[:, None], self._caches, write_to_cache=True)[:, 0]
            self._tokens_read += 1

    @torch.no_grad()
    def sample(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Sample]]:
        row_index = np.arange(len(rows))[:, None]
        first_probs = self._first_token_probs(rows, sampling)
        firsts = sample_indices(first_probs, uniforms[..., 0])  # [rows, attempts]
        second_probs, first_index = self._second_token_probs(rows, firsts, sampling)
        seconds = sample_indices(second_probs[row_index, first_index], uniforms[..., 1:2])[..., 0]

        has_second = self._network.tokenizer.takes_second_token(firsts)
        second_factor = np.where(has_second, second_probs[row_index, first_index, seconds], 1)
        return self._as_samples(firsts, seconds, first_probs[row_index, firsts] * second_factor)

    @torch.no_grad()
    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        tokenizer = self._network.tokenizer
        row_index = np.arange(len(rows))[:, None]
        tokens, is_possible = tokenizer.encode_candidates(candidates)
        firsts, seconds = tokens.transpose(2, 0, 1)  # each [rows, candidates]
        first_probs = self._first_token_probs(rows, sampling)
        second_probs, first_index = self._second_token_probs(rows, firsts, sampling)

        has_second = tokenizer.takes_second_token(firsts)
        second_factor = np.where(has_second, second_probs[row_index, first_index, seconds], 1)
        probabilities = first_probs[row_index, firsts] * second_factor * is_possible
        return [padded[: len(moves)] for padded, moves in zip(probabilities, candidates, strict=True)]

    @torch.no_grad()
    def likeliest(self, rows: Sequence[int], count: int) -> list[list[Sample]]:
        row_index = np.arange(len(rows))[:, None]
        first_probs, firsts = top_k(self._first_token_probs(rows, PLAIN), BEAM_WIDTH)  # each [rows, beam]
        second_probs, first_index = self._second_token_probs(rows, firsts, PLAIN)
        second_probs = second_probs[row_index, first_index]  # [rows, beam, vocabulary]
        vocabulary_size = second_probs.shape[2]

        # An attempt that ends after one token must be listed only once, so token 0 is its certain second.
        has_second = self._network.tokenizer.takes_second_token(firsts)
        second_probs[~has_second] = np.arange(vocabulary_size) == 0

        probabilities, best = top_k(first_probs[..., None] * second_probs, count)
        beam_index, seconds = np.divmod(best, vocabulary_size)
        return self._as_samples(firsts[row_index, beam_index], seconds, probabilities)

    def _first_token_probs(self, rows: Sequence[int], sampling: Sampling) -> np.ndarray:
        """Return the probability of each first token, as [rows, vocabulary]."""
        return sampling.probabilities(self._network.logits(self._last_hidden[list(rows)]))

    def _second_token_probs(
        self, rows: Sequence[int], firsts: np.ndarray, sampling: Sampling
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the probability of each second token, after each distinct one of the `firsts` [rows, n].

        That is [rows, distinct firsts, vocabulary]. The second result [rows, n] gives each first's index in
        it.
        """
        network = self._network
        unique_firsts, first_index = unique_per_row(firsts, len(network.tokenizer.vocabulary))
        if network.interventions:
            x = self._read_again_with(unique_firsts[0])[None]
        else:
            x = self._step(network.tensor(unique_firsts), self._select_caches(rows), write_to_cache=False)
        return sampling.probabilities(network.logits(x)), first_index

    def _read_again_with(self, firsts: np.ndarray) -> Tensor:
        """Return the last layer's output [k, width] after each of k tokens that may come next in the game.

        An intervention is given whole games, so the cache is of no use.
        """
        network = self._network
        outputs = []
        for first in firsts:
            tokens = np.append(self._first_tokens, first)
            batch = PackedBatch(np.array([len(tokens)]), network.device)
            outputs.append(network.run_layers(network.tensor(tokens), batch).layers[-1][-1])
        return torch.stack(outputs)

    def _as_samples(
        self, firsts: np.ndarray, seconds: np.ndarray, probabilities: np.ndarray
    ) -> list[list[Sample]]:
        """Turn three arrays [rows, attempts] into a list of attempts for each game."""
        samples = []
        for row in range(len(firsts)):
            moves = map(self._network.tokenizer.decode_attempt, firsts[row].tolist(), seconds[row].tolist())
            samples.append(list(map(Sample, moves, probabilities[row].tolist())))
        return samples

    def _select_caches(self, rows: Sequence[int], must_copy: bool = False) -> list[Tensor]:
        """Return each layer's cache for these games. If they are all the games, no copy is needed."""
        game_count = self._caches[0].shape[1]
        if not must_copy and list(rows) == list(range(game_count)):
            return self._caches
        filled = min(self._tokens_read, self._capacity)
        copies = []
        for cache in self._caches:
            selected = cache.new_empty(2, len(rows), *cache.shape[2:])
            selected[:, :, :, :filled] = cache[:, list(rows), :, :filled]
            copies.append(selected)
        return copies

    def _step(self, tokens: Tensor, caches: list[Tensor], write_to_cache: bool) -> Tensor:
        """Run the network on k alternatives for each game's next token: [rows, k] → [rows, k, width].

        Each alternative attends to the cache and to itself, and not to the others. To write, k must be 1.
        """
        network = self._network
        rotate = Rotary(tokens.new_tensor([self._tokens_read]), network.head_size)
        x = network.embedding(tokens.reshape(-1, 1)).unflatten(0, tokens.shape)
        for block, cache in zip(network.blocks, caches, strict=True):
            x = block(x, rotate, partial(self._attend, cache, write_to_cache))
        return x

    def _attend(
        self, cache: Tensor, write_to_cache: bool, query: Tensor, key: Tensor, value: Tensor
    ) -> Tensor:
        """Attend over one layer's cache. The last three arguments are [rows, k, heads, head size]."""
        query, key, value = (tensor.transpose(1, 2) for tensor in (query, key, value))
        past_keys, past_values = cache[:, :, :, : self._tokens_read]  # each [rows, heads, past, head size]

        query = query * self._network.head_size**-0.5
        past_scores = query @ past_keys.mT  # [rows, heads, k, past]
        own_score = (query * key).sum(3, keepdim=True)  # [rows, heads, k, 1]
        weights = torch.cat([past_scores, own_score], 3).softmax(3)
        attended = torch.addcmul(weights[..., :-1] @ past_values, weights[..., -1:], value)

        if write_to_cache:
            cache[:, :, :, self._tokens_read % self._capacity] = torch.stack([key, value])[:, :, :, 0]
        return attended.transpose(1, 2)
