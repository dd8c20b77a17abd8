"""A nanoGPT-style network: RoPE, RMSNorm, no biases, and a list of attention and recurrence layers."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from daydream._seeds import stream
from daydream.model.heads import BoardHead, MoveHead, View, displacements
from daydream.model.layers import (
    NO_DROPOUT,
    Attention,
    Block,
    Dropout,
    Memory,
    Norm,
    Recurrence,
    Table,
    linear,
)
from daydream.model.layout import Layout
from daydream.model.tokenizers import PlyTokenizer, Tokenizer
from daydream.settings import ModelSettings

State = list[Tensor]  # what each layer remembers, with a row for each sequence


class Pass(NamedTuple):
    rows: Tensor  # each position's embedding rows
    layers: list[Tensor]  # the embedding, then each layer's output
    hidden: Tensor  # the last of those, normalised
    memories: list[Memory]  # one for each recurrence
    state: State  # empty during training


class Network(nn.Module):
    """The trunk. To advance from a saved state, pass it back in with the new tokens alone."""

    def __init__(self, settings: ModelSettings, rows: int, gate_rows: int, slots: int) -> None:
        super().__init__()
        self.settings = settings
        self.embedding = Table(rows, settings.width)
        self.blocks = nn.ModuleList(
            Block(
                Attention(settings) if kind == "attention" else Recurrence(settings, gate_rows, slots),
                settings,
            )
            for kind in settings.layers
        )
        self.norm = Norm(settings.width)

    @property
    def device(self) -> torch.device:
        return self.embedding.rows.device

    @property
    def size(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    @property
    def multiplies(self) -> int:
        """Multiply-adds that one position costs in the weight matrices. Tables are only looked up."""
        return sum(module.weight.numel() for module in self.modules() if isinstance(module, nn.Linear))

    def rows(self, tokens: Tensor, layout: Layout) -> Tensor:
        raise NotImplementedError

    def forward(
        self, tokens: Tensor, layout: Layout, state: State | None = None, dropout: Dropout = NO_DROPOUT
    ) -> Pass:
        rows = self.rows(tokens, layout)
        layers, memories, new_state = [dropout(self.embedding(rows))], [], []
        for index, block in enumerate(self.blocks):
            x, memory = block(layers[-1], rows, layout, state[index] if state else None, dropout)
            layers.append(x)
            if isinstance(memory, Memory):
                memories.append(memory)
            if not torch.is_grad_enabled():
                new_state.append(layout.last(memory.slots) if isinstance(memory, Memory) else memory)
        return Pass(rows, layers, self.norm(layers[-1]), memories, new_state)


class CharacterNetwork(Network):
    """Its output layer is its embedding."""

    def __init__(self, settings: ModelSettings, vocabulary: int) -> None:
        super().__init__(settings, vocabulary, vocabulary, slots=settings.width)

    def rows(self, tokens: Tensor, layout: Layout) -> Tensor:
        return tokens[:, None]

    def logits(self, hidden: Tensor) -> Tensor:
        return (hidden @ self.embedding.rows.T).float()

    def spread(self, name: str, parameter: Tensor) -> float:
        """GPT-2's initialisation."""
        return 0.02 * (2 * len(self.blocks)) ** -0.5 if name.endswith("write.weight") else 0.02


class PlyNetwork(Network):
    """Position p holds the move of ply p − 1. The tokens at position 0 are ignored: it stands for the start.

    A recurrence has a slot for each square of the board, and the head reads slot s when it scores square s.
    What a slot holds, and which move changes it, is learned from a random start.
    """

    firsts: Tensor

    def __init__(self, settings: ModelSettings, tokenizer: PlyTokenizer, kinds: int) -> None:
        grid, promotions = tokenizer.grid, len(tokenizer.promotions)
        # Origin, target, promotion, step, parity. The last origin and target rows are the start's.
        sizes = [grid.squares + 1, grid.squares + 1, promotions + 1, int(displacements(grid).max()) + 1, 2]
        super().__init__(settings, sum(sizes), sum(sizes[:2]), slots=grid.squares)
        self.register_buffer("firsts", torch.tensor([0, *sizes[:-1]]).cumsum(0), persistent=False)
        self.head, self.board_head = MoveHead(grid, promotions, settings), BoardHead(kinds, settings)
        if "recurrence" not in settings.layers:
            self.cells = linear(settings.width, settings.memory * grid.squares)

    def rows(self, tokens: Tensor, layout: Layout) -> Tensor:
        ply = layout.start + layout.places
        origin, target, promotion = (tokens * (ply > 0)[:, None]).unbind(1)
        start, step = (ply == 0) * self.head.squares, self.head.steps[origin, target]
        return torch.stack([origin + start, target + start, promotion, step, ply % 2], 1) + self.firsts

    def view(self, whole: Pass) -> View:
        if whole.memories:
            cells = sum((memory.slots for memory in whole.memories[1:]), whole.memories[0].slots)
        else:
            cells = self.cells(whole.hidden).unflatten(1, (-1, self.head.squares))
        _, target, _, _, side = (whole.rows - self.firsts).unbind(1)
        return View(whole.hidden, cells, target % self.head.squares, side)

    def spread(self, name: str, parameter: Tensor) -> float:
        if name.endswith(("write.weight", "origin.weight", "target.weight")):
            return 0.2 * parameter.shape[1] ** -0.5
        return parameter.shape[1] ** -0.5 if name.endswith("weight") else 0.3


def build_network(
    settings: ModelSettings, tokenizer: Tokenizer, kinds: int, seed: int = 0
) -> CharacterNetwork | PlyNetwork:
    """A freshly initialised network for an army of `kinds` kinds of piece."""
    with torch.random.fork_rng(devices=[]):  # nn.Linear draws from the caller's global stream
        if isinstance(tokenizer, PlyTokenizer):
            network: CharacterNetwork | PlyNetwork = PlyNetwork(settings, tokenizer, kinds)
        else:
            network = CharacterNetwork(settings, len(tokenizer.vocabulary))
    random = torch.Generator().manual_seed(int(stream(seed, "weights").integers(2**63)))
    for name, parameter in network.named_parameters():
        if parameter.dim() > 1:
            nn.init.normal_(parameter, std=network.spread(name, parameter), generator=random)
    return network
