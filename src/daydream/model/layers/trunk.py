"""The trunk of board models and character models: an embedding and a stack of blocks, in nanoGPT's style.

A block is a *mixer*, which brings in information from earlier positions, followed by an MLP. The mixer is
attention, a gated recurrence or a layer of the user's own, as the setting `model.layers` says.
"""

from typing import NamedTuple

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
from daydream.model.layers.packing import PackedBatch, PassInputs
from daydream.model.layers.recurrence import scan
from daydream.model.layers.user_layer import UserMixer
from daydream.model.network import Network, layer_name
from daydream.settings import ModelSettings

# What each layer needs to go on reading: attention's cached keys and values, a recurrence's memory, or all
# the inputs so far of a user's layer. The first axis of each tensor is the sequence.
LayerStates = list[Tensor]

# This is subtracted from a gate's logit, so that gates start nearly shut and the memory lasts.
GATE_OFFSET = 6
# The weight of the hidden state in a recurrence's logits. It is small, so that the token's own row leads.
HIDDEN_STATE_WEIGHT = 0.25
# The shared gates are multiplied by this, so that they can outgrow GATE_OFFSET within a few hundred steps.
SHARED_GATE_SCALE = 4
# A recurrence starts out leaning, by this logit, towards writing at one named slot and not at the other. The
# layers take turns, so that both ways are tried. Left to chance, both layers often settle on writing a mark
# at the origin, and then never learn to carry a piece.
WRITE_LEAN = 4


class RecurrenceTrace(NamedTuple):
    """What one recurrence computed at each position."""

    slots: Tensor  # [positions, channels, slots]: the memory after the position
    written: Tensor  # [positions, channels]: the vector that went through the write gates
    query: Tensor  # [positions, slots]: how much of each slot was read
    erase: Tensor  # [positions, slots]: the gates that clear a slot
    write: Tensor  # [positions, slots]: the gates that replace a slot with `written`


class TrunkOutput(NamedTuple):
    """Everything that one forward pass of a trunk computes."""

    embedding_rows: Tensor  # [positions, tokens]: the rows of the embedding table that each position sums
    layers: list[Tensor]  # each [positions, width]: the embedding, and then each block's output
    hidden: Tensor  # [positions, width]: the last block's output, normalised
    memories: list[RecurrenceTrace]  # one for each recurrence
    state: LayerStates  # the state after the last position, or an empty list if the batch keeps none
    lengths: list[int]  # the positions of each sequence


class Attention(nn.Module):
    """Causal attention with RoPE, over the last `context` positions."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.heads = settings.heads
        self.context = settings.context
        self.qkv = Linear(settings.width, 3 * settings.width)
        self.proj = Linear(settings.width, settings.width)

    def forward(self, x: Tensor, past: Tensor | None, inputs: PassInputs) -> tuple[Tensor, Tensor | None]:
        """Return the output [positions, width], and the cache of keys and values if the batch keeps state.

        `past` is such a cache from an earlier call: [sequences, keys and values, heads, length, head size].
        """
        batch = inputs.batch
        qkv = self.qkv(x).unflatten(1, (3, self.heads, -1))
        query, key, value = qkv.unbind(1)  # each [positions, heads, head size]
        rotate = Rotary((batch.start + batch.index_in_sequence)[:, None], query.shape[-1])
        query = batch.pad(rotate(query)).transpose(1, 2)  # [sequences, heads, longest, head size]
        key = batch.pad(rotate(key)).transpose(1, 2)
        value = batch.pad(value).transpose(1, 2)
        if past is not None:
            key = torch.cat([past[:, 0], key], 2)
            value = torch.cat([past[:, 1], value], 2)
        replace_weights = inputs.intercept.for_attention(key.shape[2])
        attended = causal_attention(query, key, value, self.context, inputs.dropout, replace_weights)

        cache = None
        if batch.keeps_state:
            recent = slice(1 - self.context, None)  # The next position completes the window.
            cache = torch.stack([key[:, :, recent], value[:, :, recent]], 1)
        return self.proj(batch.unpad(attended.transpose(1, 2)).flatten(1)), cache


class RecurrenceShape(NamedTuple):
    """The size of a recurrence's memory, and which of a position's tokens have gate logits of their own."""

    slots: int
    gated_tokens: int  # The first so many tokens of each position do.
    gated_rows: int  # the number of embedding rows that those tokens range over
    # For shared gates, [2, slots]: the embedding row by which each of the first two tokens names each slot.
    naming_rows: Tensor | None = None


class Recurrence(nn.Module):
    """A mixer that keeps a memory of slots, and updates it by the rule in `recurrence.py`.

    A gate can learn "the last move that touched this square wins", which attention finds slowly. It learns
    that far sooner if each token has a learned row of logits, beside those from the narrow hidden state.

    A token may *name* a slot, as a move's origin and target do. The *shared gates* say what that adds to the
    slot's query, erase and write, with the same numbers for every slot. They start at zero, but for
    WRITE_LEAN, and all the other weights start out random.
    """

    naming_rows: Tensor | None
    lean: Tensor

    def __init__(self, settings: ModelSettings, shape: RecurrenceShape, leans_to_first: bool) -> None:
        """`leans_to_first` says at which of the two named slots the layer starts out readier to write."""
        super().__init__()
        self.gated_tokens = shape.gated_tokens
        self.split_sizes = [shape.slots, 2 * shape.slots, settings.memory]  # the query, two gates, the value
        self.qkv = Linear(settings.width, sum(self.split_sizes))  # those four, from the hidden state
        self.table = Embedding(shape.gated_rows, sum(self.split_sizes))  # and from the tokens
        self.initial = nn.Parameter(torch.empty(settings.memory, shape.slots))  # the memory before a game
        self.proj = Linear(settings.memory * shape.slots, settings.width)  # the output, from the whole memory
        self.recall = nn.Parameter(torch.empty(settings.memory, settings.width))  # and from what was written
        self.register_buffer("naming_rows", shape.naming_rows, persistent=False)
        if shape.naming_rows is not None:
            self.shared_gates = nn.Parameter(torch.empty(3, 2))
            lean = torch.zeros(3, 2)
            lean[2] = WRITE_LEAN * torch.tensor([1, -1] if leans_to_first else [-1, 1])
            self.register_buffer("lean", lean, persistent=False)

    @property
    def shared_gate_logits(self) -> Tensor:
        """What being named adds to a slot's logits: [query, erase and write; first and second token]."""
        return SHARED_GATE_SCALE * self.shared_gates + self.lean

    def forward(self, x: Tensor, past: Tensor | None, inputs: PassInputs) -> tuple[Tensor, RecurrenceTrace]:
        """Return the output [positions, width], and the memory and gates at each position.

        `past` is the memory to go on from: [sequences, channels, slots].
        """
        embedding_rows, batch, _, intercept = inputs
        from_tokens = self.table(embedding_rows[:, : self.gated_tokens])
        logits = from_tokens.add(self.qkv(x), alpha=HIDDEN_STATE_WEIGHT)
        query, gates, value = logits.split(self.split_sizes, 1)
        if self.naming_rows is not None:
            naming_tokens = embedding_rows[:, :2, None]
            is_named = (naming_tokens == self.naming_rows).to(logits.dtype)  # [positions, tokens, slots]
            shared = self.shared_gate_logits @ is_named  # [positions, 3, slots]
            query = query + shared[:, 0]
            gates = gates + shared[:, 1:].flatten(1)
        erase, write = torch.sigmoid(gates - GATE_OFFSET).chunk(2, 1)  # each [positions, slots]
        initial = self.initial.expand(batch.padded_shape[0], -1, -1) if past is None else past
        query = intercept("query", query.softmax(1))
        erase = intercept("erase", erase)
        write = intercept("write", write)
        keep = (1 - erase) * (1 - write)
        memory, recalled = scan(query, keep, write, value, initial, batch)
        memory = intercept("memory", memory, feature_axis=1)
        written = recalled + value  # [positions, channels]
        output = self.proj(memory.flatten(1)) + written @ self.recall
        return output, RecurrenceTrace(memory, written, query, erase, write)


class TrunkBlock(nn.Module):
    """A pre-norm residual block: a mixer, and then an MLP."""

    def __init__(self, mixer: nn.Module, settings: ModelSettings) -> None:
        super().__init__()
        self.mixer_norm = RMSNorm(settings.width)
        self.mixer = mixer
        self.mlp_norm = RMSNorm(settings.width)
        self.fc = Linear(settings.width, settings.mlp_ratio * settings.width)
        self.proj = Linear(settings.mlp_ratio * settings.width, settings.width)

    def forward(
        self, x: Tensor, past: Tensor | None, inputs: PassInputs
    ) -> tuple[Tensor, RecurrenceTrace | Tensor | None]:
        """Return the output [positions, width], and the recurrence's trace or another mixer's state."""
        dropout = inputs.dropout
        mixed, memory = self.mixer(self.mixer_norm(x), past, inputs)
        x = x + dropout(mixed)
        x = x + dropout(self.proj(F.gelu(self.fc(self.mlp_norm(x)))))
        return x, memory


class Trunk(Network):
    """The base class of the networks that are a stack of `TrunkBlock`s.

    A subclass calls `build_layers` in its constructor, and defines `embedding_rows`.
    """

    def build_layers(self, embedding_row_count: int, recurrence: RecurrenceShape) -> None:
        """Create the embedding, the blocks and the final norm."""
        settings = self.settings
        self.embedding = Embedding(embedding_row_count, settings.width)
        self.blocks = nn.ModuleList()
        for index, kind in enumerate(settings.layers):
            mixer: nn.Module
            if kind == "attention":
                mixer = Attention(settings)
            elif kind == "recurrence":
                leans_to_first = settings.layers[:index].count("recurrence") % 2 == 1
                mixer = Recurrence(settings, recurrence, leans_to_first)
            else:
                mixer = UserMixer(kind, settings.width)
            self.blocks.append(TrunkBlock(mixer, settings))
        self.norm = RMSNorm(settings.width)

    @property
    def recurrence_indices(self) -> list[int]:
        """The indices in `blocks` of the layers that are recurrences."""
        return [index for index, kind in enumerate(self.settings.layers) if kind == "recurrence"]

    def embedding_rows(self, tokens: Tensor, batch: PackedBatch) -> Tensor:
        """Return the rows of the embedding table that each position sums, as [positions, tokens]."""
        raise NotImplementedError

    def run_layers(
        self,
        tokens: Tensor,
        batch: PackedBatch,
        state: LayerStates | None = None,
        dropout: Dropout = NO_DROPOUT,
    ) -> TrunkOutput:
        """Read a flat batch of tokens. To go on from an earlier call, pass its `state` and the new tokens."""
        embedding_rows = self.embedding_rows(tokens, batch)
        intercept = self.interceptor(batch.lengths)
        layers = [intercept(layer_name(0), dropout(self.embedding(embedding_rows)))]
        memories = []
        new_state = []
        for index, block in enumerate(self.blocks):
            past = state[index] if state else None
            name = layer_name(index + 1)
            x, memory = block(
                layers[-1], past, PassInputs(embedding_rows, batch, dropout, intercept.within(name))
            )
            layers.append(intercept(name, x))
            is_recurrence = isinstance(memory, RecurrenceTrace)
            if is_recurrence:
                memories.append(memory)
            if batch.keeps_state:
                new_state.append(batch.last_positions(memory.slots) if is_recurrence else memory)
        hidden = self.norm(layers[-1])
        return TrunkOutput(embedding_rows, layers, hidden, memories, new_state, batch.lengths.tolist())

    def named_activations(self, output: TrunkOutput) -> dict[str, Tensor]:
        """Return the tensors of a forward pass under the names that `Dreamer.activations` documents."""
        activations = {layer_name(layer): x for layer, x in enumerate(output.layers)}
        for index, memory in zip(self.recurrence_indices, output.memories, strict=True):
            layer = layer_name(index + 1)
            activations[f"{layer}.memory"] = memory.slots.mT
            activations[f"{layer}.query"] = memory.query
            activations[f"{layer}.erase"] = memory.erase
            activations[f"{layer}.write"] = memory.write
        return activations


def select_sequences(state: LayerStates, sequences: list[int]) -> LayerStates:
    """Return the state of these sequences, in this order. A sequence may be repeated."""
    return [layer_state[sequences] for layer_state in state]
