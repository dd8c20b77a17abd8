"""A plain GPT: RMSNorm, RoPE, SwiGLU and a sliding window, with no biases.

That is Hugging Face's `MistralForCausalLM`, weight for weight.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.model.layers.basic import NO_DROPOUT, Dropout, Embedding, Linear, Norm, Rotary, causal_attention
from daydream.model.layers.packing import PackedBatch
from daydream.model.network import Network, layer_name
from daydream.model.tokenizers import SquareTokenizer
from daydream.settings import ModelSettings


class Block(nn.Module):
    """In two halves, with attention between them, so that the cursor can attend over its own cache."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        width = settings.width
        self.heads = settings.heads
        self.attention_norm = Norm(width)
        self.query_key = Linear(width, 2 * width)
        self.value = Linear(width, width)
        self.attention_out = Linear(width, width)
        self.mlp_norm = Norm(width)
        self.gate = Linear(width, settings.mlp_ratio * width)
        self.up = Linear(width, settings.mlp_ratio * width)
        self.mlp_out = Linear(settings.mlp_ratio * width, width)

    def before(self, x: Tensor, rotate: Rotary) -> tuple[Tensor, Tensor, Tensor]:
        """[…, width] → a query, a key and a value, each […, heads, size]"""
        x = self.attention_norm(x)
        query, key = rotate(self.query_key(x).unflatten(-1, (2 * self.heads, -1))).chunk(2, -2)
        return query, key, self.value(x).unflatten(-1, (self.heads, -1))

    def after(self, x: Tensor, attended: Tensor, dropout: Dropout = NO_DROPOUT) -> Tensor:
        x = x + dropout(self.attention_out(attended.flatten(-2)))
        normed = self.mlp_norm(x)
        return x + dropout(self.mlp_out(F.silu(self.gate(normed)) * self.up(normed)))


class GPT(Network):
    tokens_per_ply = 2
    tokenizer: SquareTokenizer

    def __init__(self, settings: ModelSettings, tokenizer: SquareTokenizer, kinds: int) -> None:
        super().__init__(settings, tokenizer, kinds)
        self.head_size = settings.width // settings.heads
        self.embedding = Embedding(len(tokenizer.vocabulary), settings.width)
        self.blocks = cast(Sequence[Block], nn.ModuleList(Block(settings) for _ in settings.layers))
        self.norm = Norm(settings.width)
        self.unembedding = nn.Parameter(torch.empty(len(tokenizer.vocabulary), settings.width))

    def forward(self, tokens: Tensor, layout: PackedBatch, dropout: Dropout = NO_DROPOUT) -> list[Tensor]:
        """[positions] → the embedding and each layer's output, [positions, width]"""
        rotate = Rotary(layout.places[:, None], self.head_size)
        layers = [dropout(self.embedding(tokens[:, None]))]
        for block in self.blocks:
            # [sequences, heads, longest, size]
            query, key, value = (
                layout.pad(part).transpose(1, 2) for part in block.before(layers[-1], rotate)
            )
            attended = causal_attention(query, key, value, self.settings.context, dropout)
            x = block.after(layers[-1], layout.unpad(attended.transpose(1, 2)), dropout)
            layers.append(self.steered(len(layers), x))
        return layers

    def logits(self, x: Tensor) -> Tensor:
        """[…, width] → […, vocabulary]"""
        return F.linear(self.norm(x), self.unembedding).float()

    def read(self, *games: Sequence[str]) -> list[Tensor]:
        lines = [np.concatenate([[self.tokenizer.START], self.tokenizer.encode(moves)]) for moves in games]
        return self(
            self.tensor(np.concatenate(lines)), PackedBatch(np.array([*map(len, lines)]), self.device)
        )

    def activations(self, games: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        """At the token that ends each move, from which the next origin is drawn."""
        ends = self.tensor(np.concatenate([np.arange(2 * len(moves) + 1) % 2 == 0 for moves in games]))
        return {layer_name(layer): x[ends] for layer, x in enumerate(self.read(*games))}

    def init_std(self, name: str, parameter: Tensor) -> float:
        if name.endswith("_out.weight"):
            return 0.2 * parameter.shape[1] ** -0.5
        return {"embedding.rows": 1.0, "unembedding": 0.02}.get(name, parameter.shape[1] ** -0.5)
