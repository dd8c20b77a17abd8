"""Sampling from a GPT, in many games at once. Every token may follow every other: nothing is masked."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from daydream.model.gpt.network import GPT
from daydream.model.layers.basic import Rotary
from daydream.model.protocol import Candidates
from daydream.model.sampling import PLAIN, Sample, Sampling, distinct, largest, pick

FIRSTS = 24  # first tokens that a search for the likeliest attempts follows up


class GPTDecodeState:
    """Keeps each game's keys and values in a ring as long as the window. A turn's attempts all share them."""

    @torch.no_grad()
    def __init__(self, network: GPT, moves: Sequence[str], games: int) -> None:
        self._network = network
        layers = network.read(moves)
        self._read = len(layers[0])
        self._last = layers[-1][-1].expand(games, -1)  # [games, width]

        settings = network.settings
        self._ring = settings.context - 1
        places = torch.arange(self._read, device=network.device)[-self._ring :]
        rotate = Rotary(places[:, None], network.head_size)
        self._shares_cache = False
        self._cache = []  # for each layer: [keys and values, games, heads, ring, size]
        for block, x in zip(network.blocks, layers[:-1], strict=True):
            _, key, value = block.before(x[places], rotate)
            cache = x.new_empty(2, games, settings.heads, self._ring, network.head_size)
            cache[:, :, :, places % self._ring] = torch.stack([key, value]).transpose(1, 2)[:, None]
            self._cache.append(cache)

    def __copy__(self) -> "GPTDecodeState":
        twin = object.__new__(GPTDecodeState)
        vars(twin).update(vars(self), _shares_cache=True)
        self._shares_cache = True
        return twin

    @torch.no_grad()
    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        tokens = self._network.tensor(self._network.tokenizer.encode(moves)).view(-1, 2)
        self._cache = self._cache_of(rows, fresh=self._shares_cache)
        self._shares_cache = False
        for column in tokens.T:
            self._last = self._step(column[:, None], self._cache, keep=True)[:, 0]
            self._read += 1

    @torch.no_grad()
    def sample(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Sample]]:
        tokenizer = self._network.tokenizer
        row = np.arange(len(rows))[:, None]
        of_firsts = self._firsts(rows, sampling)
        firsts = pick(of_firsts, uniforms[..., 0])  # [rows, attempts]
        of_seconds, which = self._seconds(rows, firsts, sampling)
        seconds = pick(of_seconds[row, which], uniforms[..., 1:2])[..., 0]
        later = np.where(tokenizer.goes_on(firsts), of_seconds[row, which, seconds], 1)
        return [
            list(map(Sample, map(tokenizer.attempt, *tokens), own))
            for *tokens, own in zip(
                firsts.tolist(), seconds.tolist(), (of_firsts[row, firsts] * later).tolist(), strict=True
            )
        ]

    @torch.no_grad()
    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        tokenizer = self._network.tokenizer
        row = np.arange(len(rows))[:, None]
        tokens, spelt = tokenizer.table(candidates)
        firsts, seconds = tokens.transpose(2, 0, 1)  # [rows, candidates]
        of_seconds, which = self._seconds(rows, firsts, sampling)
        later = np.where(tokenizer.goes_on(firsts), of_seconds[row, which, seconds], 1)
        probabilities = self._firsts(rows, sampling)[row, firsts] * later * spelt
        return [own[: len(moves)] for own, moves in zip(probabilities, candidates, strict=True)]

    @torch.no_grad()
    def likeliest(self, rows: Sequence[int], count: int) -> list[list[Sample]]:
        tokenizer = self._network.tokenizer
        row = np.arange(len(rows))[:, None]
        of_firsts, firsts = largest(self._firsts(rows, PLAIN), FIRSTS)
        of_seconds, which = self._seconds(rows, firsts, PLAIN)
        later = of_seconds[row, which]  # [rows, FIRSTS, vocabulary]
        later[~tokenizer.goes_on(firsts)] = np.arange(later.shape[2]) == 0
        probabilities, best = largest(of_firsts[..., None] * later, count)
        places, seconds = np.divmod(best, later.shape[2])
        return [
            list(map(Sample, map(tokenizer.attempt, *tokens), own))
            for *tokens, own in zip(
                firsts[row, places].tolist(), seconds.tolist(), probabilities.tolist(), strict=True
            )
        ]

    def _firsts(self, rows: Sequence[int], sampling: Sampling) -> np.ndarray:
        return sampling.probabilities(self._network.logits(self._last[list(rows)]))

    def _seconds(
        self, rows: Sequence[int], firsts: np.ndarray, sampling: Sampling
    ) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities [rows, distinct first tokens, vocabulary], and which of those each first token is."""
        network = self._network
        asked, which = distinct(firsts, len(network.tokenizer.vocabulary))
        x = self._step(network.tensor(asked), self._cache_of(rows), keep=False)
        return sampling.probabilities(network.logits(x)), which

    def _cache_of(self, rows: Sequence[int], fresh: bool = False) -> list[Tensor]:
        if not fresh and list(rows) == list(range(self._cache[0].shape[1])):
            return self._cache
        filled = min(self._read, self._ring)
        chosen = [cache.new_empty(2, len(rows), *cache.shape[2:]) for cache in self._cache]
        for new, cache in zip(chosen, self._cache, strict=True):
            new[:, :, :, :filled] = cache[:, list(rows), :, :filled]
        return chosen

    def _step(self, tokens: Tensor, caches: list[Tensor], keep: bool) -> Tensor:
        """[rows, k] → [rows, k, width]. The k are rivals for the next place: none sees another."""
        network = self._network
        rotate = Rotary(tokens.new_tensor([self._read]), network.head_size)
        x = network.embedding.rows[tokens]
        for layer, (block, cache) in enumerate(zip(network.blocks, caches, strict=True), 1):
            query, key, value = (
                part.transpose(1, 2) for part in block.before(x, rotate)
            )  # [rows, heads, k, size]
            keys, values = cache[:, :, :, : self._read]
            query = query * network.head_size**-0.5
            weights = torch.cat([query @ keys.mT, (query * key).sum(3, keepdim=True)], 3).softmax(3)
            attended = torch.addcmul(weights[..., :-1] @ values, weights[..., -1:], value)
            if keep:
                cache[:, :, :, self._read % self._ring] = torch.stack([key, value])[:, :, :, 0]
            x = network.steered(layer, block.after(x, attended.transpose(1, 2)))
        return x
