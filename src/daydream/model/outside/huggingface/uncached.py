"""Running a causal model that has no plain key-value cache, such as Mamba. Each step reads the whole text."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from daydream.model.outside.huggingface.kv_cache import Tokens

_TOKENS_AT_ONCE = 2048  # The logits of all of them may be held in memory.


class UncachedBatch:
    """It has the interface of a `Batch`."""

    def __init__(self, model: Any, texts: Sequence[Tokens]) -> None:
        self._model = model
        self._texts = list(texts)
        self.logits = self._next_logits()  # [rows, vocabulary]

    def feed(self, tokens: Tensor) -> None:
        """`tokens` is [rows, new]."""
        self._texts = [(*text, *new) for text, new in zip(self._texts, tokens.tolist(), strict=True)]
        self.logits = self._next_logits()

    def select(self, rows: Sequence[int]) -> None:
        self._texts = [self._texts[row] for row in rows]

    def _next_logits(self) -> Tensor:
        """Only texts of one length run together, since a recurrent model may read padding as text."""
        rows_by_length = defaultdict(list)
        for row, text in enumerate(self._texts):
            rows_by_length[len(text)].append(row)
        logits: dict[int, Tensor] = {}
        for rows in rows_by_length.values():
            tokens = torch.tensor([self._texts[row] for row in rows], device=self._model.device)
            found = self._model(input_ids=tokens, use_cache=False).logits[:, -1].float().cpu()
            logits |= zip(rows, found, strict=True)
        return torch.stack([logits[row] for row in range(len(self._texts))])


class Uncached:
    """It has the interface of `Prefixes`, and keeps nothing."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def rows_at_once(self, tokens: int) -> int:
        return max(1, _TOKENS_AT_ONCE // tokens)

    def read(self, texts: Sequence[Tokens]) -> UncachedBatch:
        return UncachedBatch(self._model, texts)
