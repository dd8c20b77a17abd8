"""Runs a model that has no plain key-value cache, such as Mamba, by reading the whole text at every step.

The two classes have the same interfaces as those in `kv_cache.py`.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from daydream.model.outside.huggingface.tokenizing import Tokens

_MAX_BATCH_TOKENS = 2048  # The model may hold the logits of every token of a batch in memory.


class UncachedBatch:
    """A batch of texts that grow on the right."""

    def __init__(self, model: Any, texts: Sequence[Tokens]) -> None:
        self._model = model
        self._texts = list(texts)
        self.logits = self._compute_logits()  # [rows, vocabulary] for the next token

    def feed(self, tokens: Tensor) -> None:
        """Append `tokens`, which is [rows, new], and update `logits`."""
        self._texts = [(*text, *new) for text, new in zip(self._texts, tokens.tolist(), strict=True)]
        self.logits = self._compute_logits()

    def select_rows(self, rows: Sequence[int]) -> None:
        """Keep only these rows, in this order, for the next `feed`. A row may be repeated."""
        self._texts = [self._texts[row] for row in rows]

    def _compute_logits(self) -> Tensor:
        # Only texts of the same length run together, since a recurrent model may read padding as text.
        rows_by_length = defaultdict(list)
        for row, text in enumerate(self._texts):
            rows_by_length[len(text)].append(row)
        logits_by_row: dict[int, Tensor] = {}
        for rows in rows_by_length.values():
            texts = [self._texts[row] for row in rows]
            tokens = torch.tensor(texts, device=self._model.device)  # [rows, length]
            output = self._model(input_ids=tokens, use_cache=False)
            logits = output.logits[:, -1].float().cpu()  # [rows, vocabulary]
            logits_by_row.update(zip(rows, logits, strict=True))
        return torch.stack([logits_by_row[row] for row in range(len(self._texts))])


class UncachedRunner:
    """Starts batches for a model, and keeps nothing from one batch to the next."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def max_rows(self, length: int) -> int:
        """Return how many texts of `length` tokens fit in one batch."""
        return max(1, _MAX_BATCH_TOKENS // length)

    def start_batch(self, texts: Sequence[Tokens]) -> UncachedBatch:
        """Read some texts, and return a batch that has the logits for the next token of each."""
        return UncachedBatch(self._model, texts)
