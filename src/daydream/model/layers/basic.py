"""The standard layers that every family of model uses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F


@dataclass(frozen=True)
class Dropout:
    """Dropout that draws from a given random stream.

    Micro-batches run on several threads, which would race for torch's global stream.
    """

    rate: float = 0.0
    random: np.random.Generator | None = None

    def __call__(self, x: Tensor) -> Tensor:
        if not self.rate or self.random is None:
            return x
        # Each element gets 16 random bits, so one 64-bit word serves four elements.
        words = self.random.bit_generator.random_raw(x.numel() // 4 + 1)
        noise = words.view(np.uint16)[: x.numel()]
        is_kept = noise >= round(self.rate * 2**16)
        mask = torch.from_numpy(is_kept.view(np.uint8)).to(x.device)
        return x * mask.view(x.shape).to(x.dtype).div_(1 - self.rate)


NO_DROPOUT = Dropout()


class Linear(nn.Linear):
    """A linear layer without a bias."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)


def count_macs(module: nn.Module) -> int:
    """Count the multiply-adds that one vector takes through each of the module's `Linear` layers."""
    return sum(layer.weight.numel() for layer in module.modules() if isinstance(layer, Linear))


class Embedding(nn.Module):
    """An embedding table for positions that have several tokens each. It sums the rows of those tokens."""

    def __init__(self, row_count: int, width: int) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.empty(row_count, width))

    def forward(self, tokens: Tensor) -> Tensor:
        """Map tokens [positions, tokens per position] to vectors [positions, width]."""
        return _EmbeddingBag.apply(self.rows, tokens)


class _EmbeddingBag(torch.autograd.Function):
    """`F.embedding_bag` with our own backward pass. Torch's sorts the tokens, and is far slower on a CPU."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, tokens: Tensor) -> Tensor:
        ctx.tokens = tokens
        ctx.shape = rows.shape
        return F.embedding_bag(tokens, rows.detach(), mode="sum")

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        grad_output = grads[0].contiguous()
        grad_rows = grad_output.new_zeros(ctx.shape)
        for column in ctx.tokens.T:
            grad_rows.index_add_(0, column.contiguous(), grad_output)
        return grad_rows, None


class RMSNorm(nn.Module):
    """Scales the last axis to a root mean square of 1, and multiplies it by a learned gain."""

    EPSILON = 1e-6

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.gain.shape, self.gain, self.EPSILON)


class Rotary:
    """Rotary position embedding (RoPE) at given positions. Call it on queries or keys […, head size]."""

    BASE = 10_000

    def __init__(self, positions: Tensor, head_size: int) -> None:
        half = head_size // 2
        frequencies = self.BASE ** -(torch.arange(half, device=positions.device) / half)
        angles = positions[..., None] * frequencies  # […, half]
        self._cos = torch.cat([angles.cos(), angles.cos()], -1)
        self._sin = torch.cat([-angles.sin(), angles.sin()], -1)

    def __call__(self, x: Tensor) -> Tensor:
        # Feature i of the first half is rotated together with feature i of the second half.
        return torch.addcmul(x * self._cos, x.roll(x.shape[-1] // 2, -1), self._sin).to(x.dtype)


def causal_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    window: int,
    dropout: Dropout,
    replace_weights: Callable[[Tensor], Tensor] | None = None,
) -> Tensor:
    """Let each position attend to the last `window` positions, including itself.

    Every tensor is [sequences, heads, length, head size]. The keys and values may begin with cached
    positions, and the queries then belong to the last positions. `replace_weights` is applied to the weights
    [sequences, heads, queries, keys].
    """
    # Torch's fused attention hides its weights, and would draw its dropout from the global random stream.
    can_fuse = not dropout.rate and not replace_weights
    query_count = query.shape[2]
    key_count = key.shape[2]
    if query_count == key_count <= window and can_fuse:
        return F.scaled_dot_product_attention(query, key, value, is_causal=True)
    positions = torch.arange(key_count, device=query.device)
    distance = positions[key_count - query_count :, None] - positions  # [queries, keys]
    is_hidden = (distance < 0) | (distance >= window)
    mask = query.new_zeros(query_count, key_count).masked_fill(is_hidden, -torch.inf)
    if can_fuse:
        return F.scaled_dot_product_attention(query, key, value, attn_mask=mask)
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    weights = scores.add_(mask).softmax(-1)
    return dropout(replace_weights(weights) if replace_weights else weights) @ value
