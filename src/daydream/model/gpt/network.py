"""A plain GPT: RMSNorm, RoPE, SwiGLU and a sliding window, with no biases.

That is Hugging Face's `MistralForCausalLM`, weight for weight.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.model.layers.basic import (
    NO_DROPOUT,
    Dropout,
    Embedding,
    Linear,
    RMSNorm,
    Rotary,
    causal_attention,
)
from daydream.model.layers.packing import PackedBatch
from daydream.model.network import Network, layer_name
from daydream.model.tokenizers import SquareTokenizer
from daydream.settings import ModelSettings


class GPTBlock(nn.Module):
    """A transformer block, split into what comes before attention and what comes after.

    The caller does the attention, so that `GPTDecodeState` can attend over its own cache.
    """

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        width = settings.width
        self.heads = settings.heads
        self.attention_norm = RMSNorm(width)
        self.query_key = Linear(width, 2 * width)
        self.value = Linear(width, width)
        self.attention_out = Linear(width, width)
        self.mlp_norm = RMSNorm(width)
        self.gate = Linear(width, settings.mlp_ratio * width)
        self.up = Linear(width, settings.mlp_ratio * width)
        self.mlp_out = Linear(settings.mlp_ratio * width, width)

    def before_attention(self, x: Tensor, rotate: Rotary) -> tuple[Tensor, Tensor, Tensor]:
        """Map the block's input […, width] to a query, a key and a value, each […, heads, head size]."""
        x = self.attention_norm(x)
        query_key = self.query_key(x).unflatten(-1, (2 * self.heads, -1))
        query, key = rotate(query_key).chunk(2, -2)
        value = self.value(x).unflatten(-1, (self.heads, -1))
        return query, key, value

    def after_attention(self, x: Tensor, attended: Tensor, dropout: Dropout = NO_DROPOUT) -> Tensor:
        """Return the block's output, from its input `x` and attention's result […, heads, head size]."""
        x = x + dropout(self.attention_out(attended.flatten(-2)))
        normed = self.mlp_norm(x)
        return x + dropout(self.mlp_out(F.silu(self.gate(normed)) * self.up(normed)))


class GPT(Network):
    """A decoder-only transformer over the tokens of a `SquareTokenizer`."""

    tokens_per_ply = 2
    tokenizer: SquareTokenizer

    def __init__(self, settings: ModelSettings, tokenizer: SquareTokenizer, piece_types: int) -> None:
        super().__init__(settings, tokenizer, piece_types)
        self.head_size = settings.width // settings.heads
        self.embedding = Embedding(len(tokenizer.vocabulary), settings.width)
        self.blocks = cast(Sequence[GPTBlock], nn.ModuleList(GPTBlock(settings) for _ in settings.layers))
        self.norm = RMSNorm(settings.width)
        self.unembedding = nn.Parameter(torch.empty(len(tokenizer.vocabulary), settings.width))

    def forward(self, tokens: Tensor, batch: PackedBatch, dropout: Dropout = NO_DROPOUT) -> list[Tensor]:
        """Map tokens [positions] to the embedding and each layer's output, each [positions, width]."""
        rotate = Rotary(batch.index_in_sequence[:, None], self.head_size)
        x = dropout(self.embedding(tokens[:, None]))
        layers = [x]
        for layer, block in enumerate(self.blocks, 1):
            qkv = block.before_attention(x, rotate)
            # Each is [sequences, heads, longest, head size].
            query, key, value = (batch.pad(tensor).transpose(1, 2) for tensor in qkv)
            attended = causal_attention(query, key, value, self.settings.context, dropout)
            x = block.after_attention(x, batch.unpad(attended.transpose(1, 2)), dropout)
            x = self.apply_steering(layer, x)
            layers.append(x)
        return layers

    def logits(self, x: Tensor) -> Tensor:
        """Map the last layer's output […, width] to logits of the next token […, vocabulary]."""
        return F.linear(self.norm(x), self.unembedding).float()

    def read(self, *games: Sequence[str]) -> list[Tensor]:
        """Run `forward` over whole games. Each is the start token, followed by two tokens a move."""
        start = [self.tokenizer.START]
        sequences = [np.concatenate([start, self.tokenizer.encode(moves)]) for moves in games]
        lengths = np.array([len(sequence) for sequence in sequences])
        return self(self.tensor(np.concatenate(sequences)), PackedBatch(lengths, self.device))

    def activations(self, games: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        """Return each layer's output wherever an origin comes next: at the start, and at each move's end."""
        token_indices = np.concatenate([np.arange(2 * len(moves) + 1) for moves in games])
        precedes_origin = self.tensor(token_indices % 2 == 0)
        return {layer_name(layer): x[precedes_origin] for layer, x in enumerate(self.read(*games))}

    def init_std(self, name: str, parameter: Tensor) -> float:
        """Scale each linear layer by its fan-in. Those that add to the residual stream start smaller."""
        if name == "embedding.rows":
            return 1.0
        if name == "unembedding":
            return 0.02
        fan_in = parameter.shape[1]
        if name.endswith("_out.weight"):
            return 0.2 * fan_in**-0.5
        return fan_in**-0.5
