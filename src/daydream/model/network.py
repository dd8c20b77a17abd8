"""A nanoGPT-style network: RoPE, RMSNorm, no biases, and a list of attention and recurrence layers."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from daydream._seeds import stream
from daydream.model.heads import MoveHead, View, displacements
from daydream.model.layers import NO_DROPOUT, Attention, Block, Dropout, Norm, Recurrence, Table
from daydream.model.layout import Layout
from daydream.model.tokenizers import PlyTokenizer, Tokenizer
from daydream.settings import ModelSettings

State = list[Tensor | None]  # what each layer remembers, with a row for each sequence


class Pass(NamedTuple):
    hidden: Tensor  # what the head reads
    layers: list[Tensor]  # the embedding, then each layer's output
    state: State
    slots: Tensor | None  # the recurrences' memories at each position, summed
    rows: Tensor


class Network(nn.Module):
    """The trunk. To advance from a saved state, pass it back in with the new tokens alone."""

    def __init__(self, settings: ModelSettings, rows: int, recurrence_rows: int, slots: int) -> None:
        super().__init__()
        self.settings = settings
        self.embedding = Table(rows, settings.width)
        self.blocks = nn.ModuleList(
            Block(
                Attention(settings) if kind == "attention" else Recurrence(settings, recurrence_rows, slots),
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

    def rows(self, tokens: Tensor, layout: Layout) -> Tensor:
        """The embedding rows of each position."""
        raise NotImplementedError

    def forward(
        self, tokens: Tensor, layout: Layout, state: State | None = None, dropout: Dropout = NO_DROPOUT
    ) -> Pass:
        rows = self.rows(tokens, layout)
        layers, remembered, slots = [dropout(self.embedding(rows))], [], None
        for block, past in zip(self.blocks, state or [None] * len(self.blocks), strict=True):
            x, memory = block(layers[-1], rows, layout, past, dropout)
            layers.append(x)
            if isinstance(block.mixer, Recurrence):
                slots = memory if slots is None else slots + memory
                memory = None if torch.is_grad_enabled() else layout.last(memory)
            remembered.append(memory)
        return Pass(self.norm(layers[-1]), layers, remembered, slots, rows)


class CharacterNetwork(Network):
    def __init__(self, settings: ModelSettings, vocabulary: int) -> None:
        super().__init__(settings, vocabulary, vocabulary, settings.width)

    def rows(self, tokens: Tensor, layout: Layout) -> Tensor:
        return tokens[:, None]

    def logits(self, hidden: Tensor) -> Tensor:
        return (hidden @ self.embedding.rows.T).float()

    def spread(self, name: str, parameter: Tensor) -> float:
        """GPT-2's initialisation."""
        return 0.02 * (2 * len(self.blocks)) ** -0.5 if name.endswith("write.weight") else 0.02


class PlyNetwork(Network):
    """Position p holds the move of ply p − 1. The tokens at position 0 are ignored: it stands for the start."""

    steps: Tensor
    firsts: Tensor

    def __init__(self, settings: ModelSettings, tokenizer: PlyTokenizer, pieces: int) -> None:
        squares, steps = tokenizer.grid.squares, displacements(tokenizer.grid)
        # Origin, target, promotion, step, side to move. The last origin and target rows are the start's.
        sizes = torch.tensor(
            [0, squares + 1, squares + 1, len(tokenizer.promotions) + 1, int(steps.max()) + 1, 2]
        )
        super().__init__(settings, int(sizes.sum()), 2 * (squares + 1), squares)
        self.head = MoveHead(tokenizer.grid, len(tokenizer.promotions), pieces, settings)
        self.register_buffer("firsts", sizes.cumsum(0)[:-1], persistent=False)

    def rows(self, tokens: Tensor, layout: Layout) -> Tensor:
        ply = layout.start + layout.places
        origin, target, promotion = (tokens * (ply > 0)[:, None]).unbind(1)
        start = (ply == 0) * self.head.squares
        step = self.head.steps[origin, target]
        return torch.stack([origin + start, target + start, promotion, step, ply % 2], 1) + self.firsts

    def view(self, whole: Pass) -> View:
        cells = self.head.survey(whole.hidden) if whole.slots is None else whole.slots
        last = (whole.rows[:, 1] - self.firsts[1]) % self.head.squares
        return View(whole.hidden, cells, last, whole.rows[:, 4] - self.firsts[4])

    def spread(self, name: str, parameter: Tensor) -> float:
        if name.endswith(("write.weight", "origin.weight", "target.weight")):
            return 0.2 * parameter.shape[1] ** -0.5
        return parameter.shape[1] ** -0.5 if name.endswith("weight") else 0.3


def build_network(
    settings: ModelSettings, tokenizer: Tokenizer, kinds: int, seed: int = 0
) -> CharacterNetwork | PlyNetwork:
    """A freshly initialised network for an army of `kinds` kinds of piece."""
    with torch.random.fork_rng(devices=[]):
        if isinstance(tokenizer, PlyTokenizer):
            network: CharacterNetwork | PlyNetwork = PlyNetwork(settings, tokenizer, 2 * kinds + 1)
        else:
            network = CharacterNetwork(settings, len(tokenizer.vocabulary))
    random = torch.Generator().manual_seed(int(stream(seed, "weights").integers(2**63)))
    for name, parameter in network.named_parameters():
        if parameter.dim() > 1:
            nn.init.normal_(parameter, std=network.spread(name, parameter), generator=random)
    return network
