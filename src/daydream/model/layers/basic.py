"""Layers that every family uses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F


@dataclass(frozen=True)
class Dropout:
    """Draws from its own stream: torch's is global, so threads would race for it."""

    rate: float = 0.0
    random: np.random.Generator | None = None

    def __call__(self, x: Tensor) -> Tensor:
        if not self.rate or self.random is None:
            return x
        noise = self.random.bit_generator.random_raw(x.numel() // 4 + 1).view(np.uint16)[: x.numel()]
        kept = torch.from_numpy((noise >= round(self.rate * 65536)).view(np.uint8)).to(x.device)
        return x * kept.view(x.shape).to(x.dtype).div_(1 - self.rate)


NO_DROPOUT = Dropout()


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)


def multiplies(module: nn.Module) -> int:
    """Multiply-adds for one row through each weight matrix. Embeddings are only looked up."""
    return sum(layer.weight.numel() for layer in module.modules() if isinstance(layer, Linear))


class Embedding(nn.Module):
    """Sums one row for each token of a position."""

    def __init__(self, rows: int, size: int) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.empty(rows, size))

    def forward(self, tokens: Tensor) -> Tensor:
        """[positions, tokens] → [positions, size]"""
        return _SumRows.apply(self.rows, tokens)


class _SumRows(torch.autograd.Function):
    """`embedding_bag`, whose own backward pass sorts the tokens and is several times slower on a CPU."""

    @staticmethod
    def forward(context: Any, rows: Tensor, tokens: Tensor) -> Tensor:
        context.tokens = tokens
        context.shape = rows.shape
        return F.embedding_bag(tokens, rows.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, None]:
        grad = grads[0].contiguous()
        grad_rows = grad.new_zeros(context.shape)
        for column in context.tokens.T:
            grad_rows.index_add_(0, column.contiguous(), grad)
        return grad_rows, None


class Norm(nn.Module):
    """RMSNorm."""

    EPSILON = 1e-6

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.gain.shape, self.gain, self.EPSILON)


class Rotary:
    """RoPE at the given positions, for heads of one size."""

    BASE = 10_000

    def __init__(self, positions: Tensor, size: int) -> None:
        half = size // 2
        angle = positions[..., None] * self.BASE ** -(torch.arange(half, device=positions.device) / half)
        self._cos = torch.cat([angle.cos(), angle.cos()], -1)
        self._sin = torch.cat([-angle.sin(), angle.sin()], -1)

    def __call__(self, x: Tensor) -> Tensor:
        return torch.addcmul(x * self._cos, x.roll(x.shape[-1] // 2, -1), self._sin).to(x.dtype)


def causal_attention(query: Tensor, key: Tensor, value: Tensor, window: int, dropout: Dropout) -> Tensor:
    """On [sequences, heads, positions, size]. The queries belong to the last of the keys' positions."""
    new = query.shape[2]
    total = key.shape[2]
    if new == total <= window and not dropout.rate:
        return F.scaled_dot_product_attention(query, key, value, is_causal=True)
    places = torch.arange(total, device=query.device)
    age = places[total - new :, None] - places
    mask = query.new_zeros(new, total).masked_fill((age < 0) | (age >= window), -torch.inf)
    if not dropout.rate:
        return F.scaled_dot_product_attention(query, key, value, attn_mask=mask)
    # Written out, so that the weights can be dropped from our own stream.
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    return dropout(scores.add_(mask).softmax(-1)) @ value
