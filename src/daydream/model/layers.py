"""The layers. Each takes a flat batch and what it remembers of earlier positions, and returns both anew."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.model.layout import Layout
from daydream.model.scan import scan
from daydream.settings import ModelSettings

SHUT = 6  # gates start nearly shut, so that memory lasts
CONTEXT_SHARE = 0.25  # of a gate's logit; the token's own row leads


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


def linear(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=False)


class Table(nn.Module):
    """An embedding that sums one row for each token of a position."""

    def __init__(self, rows: int, size: int) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.empty(rows, size))

    def forward(self, tokens: Tensor) -> Tensor:
        return _SumRows.apply(self.rows, tokens)


class _SumRows(torch.autograd.Function):
    """`embedding_bag`, whose own backward pass sorts the tokens and is several times slower on a CPU."""

    @staticmethod
    def forward(context: Any, rows: Tensor, tokens: Tensor) -> Tensor:
        context.tokens, context.shape = tokens, rows.shape
        return F.embedding_bag(tokens, rows.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, None]:
        total, grad = grads[0].new_zeros(context.shape), grads[0].contiguous()
        for column in context.tokens.T:
            total.index_add_(0, column, grad)
        return total, None


class Attention(nn.Module):
    """Causal attention with RoPE over the last `context` positions. It remembers their keys and values."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.heads, self.context = settings.heads, settings.context
        self.read, self.write = (
            linear(settings.width, 3 * settings.width),
            linear(settings.width, settings.width),
        )

    def forward(
        self, x: Tensor, tokens: Tensor, layout: Layout, past: Tensor | None, dropout: Dropout
    ) -> tuple[Tensor, Tensor | None]:
        query, key, value = self.read(x).unflatten(1, (3, self.heads, -1)).unbind(1)
        half = query.shape[-1] // 2
        angle = (layout.start + layout.places)[:, None, None] * 10_000 ** -(
            torch.arange(half, device=x.device) / half
        )
        cos, sin = angle.cos().repeat(1, 1, 2), torch.cat([-angle.sin(), angle.sin()], -1)
        query, key = ((part * cos + part.roll(half, -1) * sin).to(value.dtype) for part in (query, key))
        query, key, value = (layout.pad(part).transpose(1, 2) for part in (query, key, value))
        if past is not None:
            key, value = torch.cat([past[:, 0], key], 2), torch.cat([past[:, 1], value], 2)
        mixed = self._attend(query, key, value, dropout)
        recent = slice(1 - self.context, None)
        memory = None if torch.is_grad_enabled() else torch.stack([key[:, :, recent], value[:, :, recent]], 1)
        return self.write(layout.unpad(mixed.transpose(1, 2)).flatten(1)), memory

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, dropout: Dropout) -> Tensor:
        new, total = query.shape[2], key.shape[2]
        if new == total <= self.context and not dropout.rate:
            return F.scaled_dot_product_attention(query, key, value, is_causal=True)
        places = torch.arange(total, device=query.device)
        age = places[total - new :, None] - places
        mask = query.new_zeros(new, total).masked_fill((age < 0) | (age >= self.context), -torch.inf)
        if not dropout.rate:
            return F.scaled_dot_product_attention(query, key, value, attn_mask=mask)
        scores = (query * query.shape[-1] ** -0.5) @ key.mT
        return dropout(scores.add_(mask).softmax(-1)) @ value


class Memory(NamedTuple):
    """A recurrence at each position."""

    slots: Tensor  # [positions, channels, slots]
    written: Tensor  # [positions, channels]


class Recurrence(nn.Module):
    """A gated recurrence over a memory of slots; `scan.py` has the rule. All of it starts out random.

    A gate can learn "the last move that touched this square wins", which attention finds slowly. It learns
    that far sooner with a learned row of its own for each token, beside the narrow hidden state.
    """

    def __init__(self, settings: ModelSettings, rows: int, slots: int) -> None:
        super().__init__()
        self.sizes = [slots, 2 * slots, settings.memory]
        self.read, self.table = linear(settings.width, sum(self.sizes)), Table(rows, sum(self.sizes))
        self.initial = nn.Parameter(torch.empty(settings.memory, slots))
        self.write = linear(settings.memory * slots, settings.width)
        self.recall = nn.Parameter(torch.empty(settings.memory, settings.width))

    def forward(
        self, x: Tensor, tokens: Tensor, layout: Layout, past: Tensor | None, dropout: Dropout
    ) -> tuple[Tensor, Memory]:
        query, gates, value = (
            self.table(tokens[:, :2]).add(self.read(x), alpha=CONTEXT_SHARE).split(self.sizes, 1)
        )
        initial = self.initial.expand(len(layout.lengths), -1, -1) if past is None else past
        erase, write = torch.sigmoid(gates - SHUT).chunk(2, 1)
        memory, recalled = scan(query.softmax(1), (1 - erase) * (1 - write), write, value, initial, layout)
        written = recalled + value
        return self.write(memory.flatten(1)) + written @ self.recall, Memory(memory, written)


class Norm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.gain.shape, self.gain, 1e-6)


class Block(nn.Module):
    def __init__(self, mixer: nn.Module, settings: ModelSettings) -> None:
        super().__init__()
        width, inner = settings.width, settings.mlp_ratio * settings.width
        self.mixer_norm, self.mixer = Norm(width), mixer
        self.mlp_norm, self.read, self.write = Norm(width), linear(width, inner), linear(inner, width)

    def forward(
        self, x: Tensor, tokens: Tensor, layout: Layout, past: Tensor | None, dropout: Dropout
    ) -> tuple[Tensor, Memory | Tensor | None]:
        mixed, memory = self.mixer(self.mixer_norm(x), tokens, layout, past, dropout)
        x = x + dropout(mixed)
        return x + dropout(self.write(F.gelu(self.read(self.mlp_norm(x))))), memory
