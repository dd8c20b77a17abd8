"""A plain GPT: RMSNorm, RoPE, SwiGLU and a sliding window, with no biases.

That is Hugging Face's `MistralForCausalLM`, weight for weight.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.model.encoding import EncodedGames, NetworkOutput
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
from daydream.model.network import Network, layer_name, move_log_probs
from daydream.model.tokenizers import SquareTokenizer
from daydream.settings import ModelSettings

# It maps queries, keys and values to attention's result. All four are […, heads, head size].
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


class GPTOutput(NamedTuple):
    """What a GPT's layers compute for a flat batch of tokens."""

    layers: list[Tensor]  # each [positions, width]: the embedding, and then each block's output
    keys_and_values: list[tuple[Tensor, Tensor]]  # for each block, two of [positions, heads, head size]


class GPTBlock(nn.Module):
    """A transformer block. Its caller supplies the attention, so that sampling can attend over a cache."""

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

    def forward(self, x: Tensor, rotate: Rotary, attend: Attend, dropout: Dropout = NO_DROPOUT) -> Tensor:
        """Map the block's input […, width] to its output."""
        normed = self.attention_norm(x)
        query_key = self.query_key(normed).unflatten(-1, (2 * self.heads, -1))
        query, key = rotate(query_key).chunk(2, -2)
        value = self.value(normed).unflatten(-1, (self.heads, -1))
        x = x + dropout(self.attention_out(attend(query, key, value).flatten(-2)))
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

    @property
    def vocabulary(self) -> list[str]:
        return list(self.tokenizer.vocabulary)

    def game_tokens(self, moves: Sequence[str]) -> np.ndarray:
        """Return the start token, followed by two tokens for each move."""
        return np.concatenate([[self.tokenizer.START], self.tokenizer.encode(moves)])

    def forward(self, games: EncodedGames) -> NetworkOutput:
        self.check_input(games)
        log_probs = self.logits(self._read_encoded(games).layers[-1]).log_softmax(1)
        return NetworkOutput(log_probs, move_log_probs(self, games, log_probs))

    def run_layers(self, tokens: Tensor, batch: PackedBatch, dropout: Dropout = NO_DROPOUT) -> GPTOutput:
        """Read a flat batch of tokens [positions]."""
        rotate = Rotary(batch.index_in_sequence[:, None], self.head_size)
        intercept = self.interceptor(batch.lengths)
        output = GPTOutput([intercept(layer_name(0), dropout(self.embedding(tokens[:, None])))], [])

        def attend(layer: str, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            output.keys_and_values.append((key, value))
            # Each becomes [sequences, heads, longest, head size].
            query, key, value = (batch.pad(tensor).transpose(1, 2) for tensor in (query, key, value))
            replace_weights = intercept.within(layer).for_attention(key.shape[2])
            attended = causal_attention(query, key, value, self.settings.context, dropout, replace_weights)
            return batch.unpad(attended.transpose(1, 2))

        for layer, block in enumerate(self.blocks, 1):
            name = layer_name(layer)
            x = block(output.layers[-1], rotate, partial(attend, name), dropout)
            output.layers.append(intercept(name, x))
        return output

    def logits(self, x: Tensor) -> Tensor:
        """Map the last layer's output […, width] to logits of the next token […, vocabulary]."""
        return F.linear(self.norm(x), self.unembedding).float()

    def read(self, *games: Sequence[str]) -> GPTOutput:
        """Run the layers over whole games."""
        return self._read_encoded(self.encode(games))

    def _read_encoded(self, games: EncodedGames) -> GPTOutput:
        return self.run_layers(
            games.tokens.to(self.device), PackedBatch(np.array(games.lengths), self.device)
        )

    def activations(self, games: EncodedGames) -> dict[str, Tensor]:
        """Return each layer's output wherever an origin comes next: at the start, and at each move's end."""
        token_indices = np.concatenate([np.arange(length) for length in games.lengths])
        precedes_origin = self.tensor(token_indices % 2 == 0)
        layers = self._read_encoded(games).layers
        return {layer_name(layer): x[precedes_origin] for layer, x in enumerate(layers)}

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
