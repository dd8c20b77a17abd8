"""Running a causal model on a batch of texts, each of which mostly repeats one that it has read before."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from daydream.model.outside.backend import optional

Tokens = tuple[int, ...]
KEPT_BYTES = 2 << 30  # of keys and values, over all the texts that are remembered
BATCH_BYTES = 1 << 28  # the same, of one batch
MOST_ROWS = 128


def shared_length(one: Tokens, other: Tokens) -> int:
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)


class Batch:
    """Rows that are padded on the left, and grow by a token at a time."""

    def __init__(self, model: Any, cache: Any, mask: Tensor) -> None:
        self._model = model
        self.cache = cache
        self._mask = mask  # [rows, positions]
        self.logits = torch.empty(0)  # [rows, vocabulary], of the next token

    def feed(self, tokens: Tensor, real: Tensor | None = None) -> None:
        """[rows, new]. `real` is 0 at padding."""
        tokens = tokens.to(self._model.device)
        self._mask = torch.cat([self._mask, torch.ones_like(tokens) if real is None else real], 1)
        places = (self._mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        output = self._model(
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=places,
            use_cache=True,
            logits_to_keep=1,
            cache=self.cache,
        )
        self.logits = output.logits[:, -1].float().cpu()

    def select(self, rows: Sequence[int]) -> None:
        if list(rows) != list(range(len(self._mask))):
            index = torch.tensor(rows, device=self._model.device)
            self.cache.batch_select_indices(index)
            self._mask = self._mask[index]


class KVCache:
    """Keeps the keys and values of the texts that it read last, so that a ply costs only its new tokens."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._sorted: list[Tokens] = []  # a text's longest shared prefix is with a neighbour
        # By age. For each layer keys, then values: [heads, positions, size].
        self._states: dict[Tokens, list[Tensor]] = {}
        self._bytes = 0
        self._bytes_a_token = 0
        self.read([(0,)])

    def rows_at_once(self, tokens: int) -> int:
        return max(1, min(MOST_ROWS, BATCH_BYTES // (self._bytes_a_token * tokens)))

    def read(self, texts: Sequence[Tokens]) -> Batch:
        """Every row is fed as many tokens as the one that needs most, so that none has a gap in it."""
        device = self._model.device
        nearest = [self._nearest(text) for text in texts]
        longest = max(map(len, texts))
        new = max(1, *(len(text) - shared for text, (_, shared) in zip(texts, nearest, strict=True)))
        mask = torch.tensor([[0] * (longest - len(text)) + [1] * len(text) for text in texts], device=device)
        tokens = torch.tensor([(0,) * (longest - len(text)) + text for text in texts])

        cache = optional("transformers", "hf").DynamicCache()
        if old := longest - new:
            example = next(iter(self._states.values()))
            parts = [part.new_zeros(len(texts), len(part), old, part.shape[2]) for part in example]
            for row, (text, (source, _)) in enumerate(zip(texts, nearest, strict=True)):
                if (reused := len(text) - new) > 0:
                    for part, state in zip(parts, self._states[source], strict=True):
                        part[row, :, -reused:] = state[:, :reused]
            for layer, (keys, values) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
                cache.update(keys, values, layer)
        batch = Batch(self._model, cache, mask[:, :old])
        batch.feed(tokens[:, old:], mask[:, old:])

        for source, shared in nearest:
            if shared == len(source):  # the game has gone on
                self._drop(source)
        parts = [part for layer in cache.layers for part in (layer.keys, layer.values)]
        for row, text in enumerate(texts):
            self._keep(text, [part[row, :, -len(text) :].clone() for part in parts])
        return batch

    def _nearest(self, text: Tokens) -> tuple[Tokens, int]:
        at = bisect_left(self._sorted, text)
        neighbours = self._sorted[max(0, at - 1) : at + 1]
        found = ((other, shared_length(other, text)) for other in neighbours)
        return max(found, key=lambda pair: pair[1], default=((), 0))

    def _keep(self, text: Tokens, state: list[Tensor]) -> None:
        self._drop(text)
        size = sum(part.nbytes for part in state)
        while self._states and self._bytes + size > KEPT_BYTES:
            self._drop(next(iter(self._states)))
        insort(self._sorted, text)
        self._states[text] = state
        self._bytes += size
        self._bytes_a_token = size // len(text)

    def _drop(self, text: Tokens) -> None:
        if text in self._states:
            self._bytes -= sum(part.nbytes for part in self._states.pop(text))
            del self._sorted[bisect_left(self._sorted, text)]
