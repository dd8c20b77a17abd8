"""Runs a transformer on batches of texts, and reuses the keys and values of the texts that it has read.

Each prompt of a game repeats the one before it and adds a move or two. With the earlier keys and values at
hand, a ply costs only its new tokens.
"""

from bisect import bisect_left, insort
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from daydream.model.outside.huggingface.tokenizing import Tokens
from daydream.util.errors import import_optional

MAX_STORED_BYTES = 2 * 1024**3  # The keys and values that are kept between batches.
_MAX_BATCH_BYTES = 256 * 1024**2  # The keys and values of one batch.
_MAX_BATCH_ROWS = 128


def common_prefix_length(first: Tokens, second: Tokens) -> int:
    shorter = min(len(first), len(second))
    return next((i for i in range(shorter) if first[i] != second[i]), shorter)


class _PrefixMatch(NamedTuple):
    """The stored text that shares the longest prefix with a new text."""

    stored_text: Tokens
    length: int  # The number of tokens in the shared prefix.


class KVCacheBatch:
    """A batch of texts that are padded on the left, and grow on the right."""

    def __init__(self, model: Any, cache: Any, mask: Tensor) -> None:
        """`cache` is a `DynamicCache` with the keys and values of the positions that `mask` covers."""
        self._model = model
        self._cache = cache
        self._mask = mask  # [rows, positions], with 0 at padding
        self.logits = torch.empty(0)  # [rows, vocabulary] for the next token, once `feed` has been called

    def feed(self, tokens: Tensor, mask: Tensor | None = None) -> None:
        """Append tokens to every row, and update `logits`. Both arguments are [rows, new]."""
        tokens = tokens.to(self._model.device)
        if mask is None:
            mask = torch.ones_like(tokens)
        self._mask = torch.cat([self._mask, mask], 1)  # [rows, positions]
        # Each row counts its positions from its first token that is not padding.
        positions = (self._mask.cumsum(1) - 1).clamp(min=0)  # [rows, positions]
        output = self._model(
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=positions[:, -tokens.shape[1] :],  # [rows, new]
            use_cache=True,
            logits_to_keep=1,
            cache=self._cache,
        )
        self.logits = output.logits[:, -1].float().cpu()

    def select_rows(self, rows: Sequence[int]) -> None:
        """Keep only these rows, in this order, for the next `feed`. A row may be repeated."""
        if list(rows) != list(range(len(self._mask))):
            index = torch.tensor(rows, device=self._model.device)
            self._cache.batch_select_indices(index)
            self._mask = self._mask[index]


class KVCacheRunner:
    """Starts batches for a model, and stores the keys and values of the texts that it has read last.

    A text's *state* is a list of tensors [heads, positions, head_size]: the first layer's keys, that layer's
    values, the second layer's keys, and so on.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self._states: dict[Tokens, list[Tensor]] = {}  # The oldest comes first.
        self._sorted_texts: list[Tokens] = []
        self._stored_bytes = 0
        self._bytes_per_token = 0
        self.start_batch([(0,)])  # Reading one token measures `_bytes_per_token`.

    def max_rows(self, length: int) -> int:
        """Return how many texts of `length` tokens fit in one batch."""
        rows = _MAX_BATCH_BYTES // (self._bytes_per_token * length)
        return max(1, min(_MAX_BATCH_ROWS, rows))

    def start_batch(self, texts: Sequence[Tokens]) -> KVCacheBatch:
        """Read some texts, and return a batch that has the logits for the next token of each."""
        matches = [self._find_longest_prefix(text) for text in texts]
        width = max(len(text) for text in texts)
        # Every row is fed as many tokens as the row that needs most, so that no row has a gap in it. At least
        # one token is fed, because logits are not stored.
        unseen_counts = [len(text) - match.length for text, match in zip(texts, matches, strict=True)]
        fed_width = max(1, *unseen_counts)
        cached_width = width - fed_width

        token_rows = []
        mask_rows = []
        for text in texts:
            padding = [0] * (width - len(text))
            token_rows.append(padding + list(text))
            mask_rows.append(padding + [1] * len(text))
        tokens = torch.tensor(token_rows)  # [rows, width]
        mask = torch.tensor(mask_rows, device=self._model.device)  # [rows, width]

        cache = import_optional("transformers", "hf").DynamicCache()
        if cached_width:
            reused_counts = [len(text) - fed_width for text in texts]
            self._fill_cache(cache, cached_width, matches, reused_counts)
        batch = KVCacheBatch(self._model, cache, mask[:, :cached_width])
        batch.feed(tokens[:, cached_width:], mask[:, cached_width:])

        for match in matches:
            # A stored text that is wholly a prefix of a new one is a game that has gone on.
            if match.length == len(match.stored_text):
                self._evict(match.stored_text)
        batch_state = [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]
        for row, text in enumerate(texts):
            self._store(text, [tensor[row, :, -len(text) :].clone() for tensor in batch_state])
        return batch

    def _find_longest_prefix(self, text: Tokens) -> _PrefixMatch:
        # In sorted order, the text that shares the longest prefix is one of the two neighbours.
        index = bisect_left(self._sorted_texts, text)
        neighbours = self._sorted_texts[max(0, index - 1) : index + 1]
        matches = [_PrefixMatch(stored, common_prefix_length(stored, text)) for stored in neighbours]
        return max(matches, key=lambda match: match.length, default=_PrefixMatch((), 0))

    def _fill_cache(
        self, cache: Any, width: int, matches: Sequence[_PrefixMatch], reused_counts: Sequence[int]
    ) -> None:
        """Fill an empty cache with `width` positions: in each row, padding and then a stored text's start."""
        any_state = next(iter(self._states.values()))
        batch_state = []
        for tensor in any_state:
            heads, _, head_size = tensor.shape
            batch_state.append(tensor.new_zeros(len(matches), heads, width, head_size))
        for row, (match, count) in enumerate(zip(matches, reused_counts, strict=True)):
            if count > 0:
                for batched, stored in zip(batch_state, self._states[match.stored_text], strict=True):
                    batched[row, :, -count:] = stored[:, :count]  # [heads, count, head_size]
        for layer, (keys, values) in enumerate(zip(batch_state[::2], batch_state[1::2], strict=True)):
            cache.update(keys, values, layer)

    def _store(self, text: Tokens, state: list[Tensor]) -> None:
        """Store a text's state, and evict the oldest ones to make room for it."""
        self._evict(text)
        size = sum(tensor.nbytes for tensor in state)
        while self._states and self._stored_bytes + size > MAX_STORED_BYTES:
            oldest = next(iter(self._states))
            self._evict(oldest)
        insort(self._sorted_texts, text)
        self._states[text] = state
        self._stored_bytes += size
        self._bytes_per_token = size // len(text)

    def _evict(self, text: Tokens) -> None:
        if text in self._states:
            state = self._states.pop(text)
            self._stored_bytes -= sum(tensor.nbytes for tensor in state)
            del self._sorted_texts[bisect_left(self._sorted_texts, text)]
