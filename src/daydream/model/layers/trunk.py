"""A stack of attention and recurrence layers in nanoGPT's style, under board models and character models."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.model.layers.basic import NO_DROPOUT, Dropout, Embedding, Linear, Norm, Rotary, causal_attention
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.recurrence import scan
from daydream.model.network import Network, layer_name
from daydream.settings import ModelSettings

State = list[Tensor]  # what each layer remembers, with a row for each sequence

SHUT = 6  # gates start nearly shut, so that memory lasts
CONTEXT_SHARE = 0.25  # of a gate's logit; the token's own row leads


class Memory(NamedTuple):
    """A recurrence at each position."""

    slots: Tensor  # [positions, channels, slots]
    written: Tensor  # [positions, channels]
    query: Tensor  # [positions, slots], as are the two gates
    erase: Tensor
    write: Tensor


class Output(NamedTuple):
    rows: Tensor  # [positions, tokens]: each position's rows of the embedding
    layers: list[Tensor]  # [positions, width]: the embedding, then each layer's output
    hidden: Tensor  # the last of those, normalised
    memories: list[Memory]  # one for each recurrence
    state: State  # empty during training


class Attention(nn.Module):
    """Causal attention with RoPE over the last `context` positions. It remembers their keys and values."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.heads = settings.heads
        self.context = settings.context
        self.qkv = Linear(settings.width, 3 * settings.width)
        self.proj = Linear(settings.width, settings.width)

    def forward(
        self, x: Tensor, rows: Tensor, layout: PackedBatch, past: Tensor | None, dropout: Dropout
    ) -> tuple[Tensor, Tensor | None]:
        query, key, value = (
            self.qkv(x).unflatten(1, (3, self.heads, -1)).unbind(1)
        )  # [positions, heads, size]
        rotate = Rotary((layout.start + layout.places)[:, None], query.shape[-1])
        query = layout.pad(rotate(query)).transpose(1, 2)  # [sequences, heads, longest, size]
        key = layout.pad(rotate(key)).transpose(1, 2)
        value = layout.pad(value).transpose(1, 2)
        if past is not None:
            key = torch.cat([past[:, 0], key], 2)
            value = torch.cat([past[:, 1], value], 2)
        mixed = causal_attention(query, key, value, self.context, dropout)
        recent = slice(1 - self.context, None)
        cache = None if torch.is_grad_enabled() else torch.stack([key[:, :, recent], value[:, :, recent]], 1)
        return self.proj(layout.unpad(mixed.transpose(1, 2)).flatten(1)), cache


class Slots(NamedTuple):
    """The size of a recurrence's memory, and which of a position's tokens have gates of their own."""

    number: int
    tokens: int  # the first so many
    rows: int  # the embedding rows that those tokens range over


class Recurrence(nn.Module):
    """A gated recurrence over a memory of slots; `scan.py` has the rule. All of it starts out random.

    A gate can learn "the last move that touched this square wins", which attention finds slowly. It learns
    that far sooner with a learned row of its own for each token, beside the narrow hidden state.
    """

    def __init__(self, settings: ModelSettings, slots: Slots) -> None:
        super().__init__()
        self.tokens = slots.tokens
        self.sizes = [slots.number, 2 * slots.number, settings.memory]
        self.qkv = Linear(settings.width, sum(self.sizes))
        self.table = Embedding(slots.rows, sum(self.sizes))
        self.initial = nn.Parameter(torch.empty(settings.memory, slots.number))
        self.proj = Linear(settings.memory * slots.number, settings.width)
        self.recall = nn.Parameter(torch.empty(settings.memory, settings.width))

    def forward(
        self, x: Tensor, rows: Tensor, layout: PackedBatch, past: Tensor | None, dropout: Dropout
    ) -> tuple[Tensor, Memory]:
        logits = self.table(rows[:, : self.tokens]).add(self.qkv(x), alpha=CONTEXT_SHARE)
        query, gates, value = logits.split(self.sizes, 1)
        erase, write = torch.sigmoid(gates - SHUT).chunk(2, 1)  # [positions, slots]
        initial = self.initial.expand(layout.rectangle[0], -1, -1) if past is None else past
        query = query.softmax(1)
        memory, recalled = scan(query, (1 - erase) * (1 - write), write, value, initial, layout)
        written = recalled + value  # [positions, channels]
        return self.proj(memory.flatten(1)) + written @ self.recall, Memory(
            memory, written, query, erase, write
        )


class Block(nn.Module):
    def __init__(self, mixer: nn.Module, settings: ModelSettings) -> None:
        super().__init__()
        self.mixer_norm = Norm(settings.width)
        self.mixer = mixer
        self.mlp_norm = Norm(settings.width)
        self.fc = Linear(settings.width, settings.mlp_ratio * settings.width)
        self.proj = Linear(settings.mlp_ratio * settings.width, settings.width)

    def forward(
        self, x: Tensor, rows: Tensor, layout: PackedBatch, past: Tensor | None, dropout: Dropout
    ) -> tuple[Tensor, Memory | Tensor | None]:
        mixed, memory = self.mixer(self.mixer_norm(x), rows, layout, past, dropout)
        x = x + dropout(mixed)
        return x + dropout(self.proj(F.gelu(self.fc(self.mlp_norm(x))))), memory


class Trunk(Network):
    """To advance from a saved state, pass it back in with the new tokens alone."""

    def stack(self, rows: int, slots: Slots) -> None:
        """Make the layers, over an embedding of so many rows."""
        settings = self.settings
        self.embedding = Embedding(rows, settings.width)
        self.blocks = nn.ModuleList(
            Block(Attention(settings) if kind == "attention" else Recurrence(settings, slots), settings)
            for kind in settings.layers
        )
        self.norm = Norm(settings.width)

    def rows(self, tokens: Tensor, layout: PackedBatch) -> Tensor:
        """[positions, tokens]: the embedding rows of each position."""
        raise NotImplementedError

    def forward(
        self, tokens: Tensor, layout: PackedBatch, state: State | None = None, dropout: Dropout = NO_DROPOUT
    ) -> Output:
        rows = self.rows(tokens, layout)
        layers = [dropout(self.embedding(rows))]
        memories = []
        new_state = []
        for index, block in enumerate(self.blocks):
            x, memory = block(layers[-1], rows, layout, state[index] if state else None, dropout)
            layers.append(self.steered(index + 1, x))
            if isinstance(memory, Memory):
                memories.append(memory)
            if not torch.is_grad_enabled():
                new_state.append(layout.last(memory.slots) if isinstance(memory, Memory) else memory)
        return Output(rows, layers, self.norm(layers[-1]), memories, new_state)

    def named(self, output: Output) -> dict[str, Tensor]:
        found = {layer_name(layer): x for layer, x in enumerate(output.layers)}
        recurrences = [layer for layer, kind in enumerate(self.settings.layers, 1) if kind == "recurrence"]
        for layer, memory in zip(recurrences, output.memories, strict=True):
            parts = {
                "memory": memory.slots.mT,
                "query": memory.query,
                "erase": memory.erase,
                "write": memory.write,
            }
            found |= {f"{layer_name(layer)}.{part}": tensor for part, tensor in parts.items()}
        return found


def select(state: State, rows: list[int]) -> State:
    return [memory[rows] for memory in state]
