"""From moves to a memory with a slot for each square. What a slot holds, and what changes it, is learned."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.model.board.geometry import displacements, step_count
from daydream.model.layers.basic import Linear
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.trunk import Memory, Output, Slots, Trunk
from daydream.model.tokenizers import PlyTokenizer
from daydream.settings import ModelSettings


class HeadInput(NamedTuple):
    """What a head reads at each position."""

    hidden: Tensor  # [positions, width]
    cells: Tensor  # [positions, channels, squares]
    last: Tensor  # [positions, 2]: the origin and the target of the move just read
    side: Tensor  # [positions]: the parity of the ply

    def take(self, rows: Tensor) -> "HeadInput":
        return HeadInput(*(part.index_select(0, rows) for part in self))


class Start(NamedTuple):
    """A position to read on from, in place of the rule set's own."""

    slots: Tensor  # [recurrences, channels, squares]
    white: bool  # to move
    mark: int  # the square on which the last move is taken to have ended

    @property
    def ply(self) -> int:
        """One of the right parity. Ply 0 would stand for the rule set's own start."""
        return 2 if self.white else 1


class MoveLogits(NamedTuple):
    """Two learned terms for each square: how much the network likes it, and whether it thinks it legal."""

    policy_logits: Tensor
    legality_logits: Tensor

    @property
    def logits(self) -> Tensor:
        return self.policy_logits + F.logsigmoid(self.legality_logits)


class Head(Protocol):
    """An origin, then a target given it, then a promotion given both. All have a logit, possible or not."""

    def look(self, view: HeadInput) -> Any:
        """The work that the three choices share."""

    def origins(self, scene: Any) -> MoveLogits:
        """[positions, squares]"""

    def targets(self, scene: Any, origins: Tensor) -> MoveLogits:
        """[positions, k] → [positions, k, squares]"""

    def every_move(self, scene: Any) -> tuple[MoveLogits, MoveLogits]:
        """The origins, and the targets of every one of them."""

    def promotions(self, scene: Any, origins: Tensor, targets: Tensor) -> Tensor:
        """Two [positions, k] → [positions, k, promotions + 1]"""


class BoardHead(nn.Module):
    """Reads a slot as what stands on its square. Board targets teach it. No move is chosen through it."""

    head_start: Tensor

    def __init__(self, kinds: int, settings: ModelSettings) -> None:
        super().__init__()
        self.occupant = nn.Parameter(torch.empty(settings.memory, 2 * kinds + 1))
        # A cell of zeros reads as an empty square. Left free, it comes to mean "a piece that has moved".
        self.register_buffer("head_start", 7.0 * (torch.arange(2 * kinds + 1) == 0), persistent=False)

    def occupants(self, cells: Tensor) -> Tensor:
        """[positions, channels, squares] → logits [positions, the empty square and each piece, squares]"""
        return (self.occupant.T.expand(len(cells), -1, -1) @ cells).float() + self.head_start[:, None]


class BoardMemory(Trunk):
    """Position p holds the move of ply p − 1. Position 0 stands for the start, whatever its tokens."""

    tokens_per_ply = 1
    # Whether a promotion has a row for each side, with gates and a value of its own. Without them the
    # memory is slow to learn that the pawn has become another piece.
    gated_promotions: ClassVar[bool] = True
    tokenizer: PlyTokenizer
    head: Head
    board_head: BoardHead
    firsts: Tensor
    steps: Tensor

    def __init__(self, settings: ModelSettings, tokenizer: PlyTokenizer, kinds: int) -> None:
        super().__init__(settings, tokenizer, kinds)
        grid = tokenizer.grid
        self.squares = grid.squares
        promotions = (len(tokenizer.promotions) + 1) * (1 + self.gated_promotions)
        # Origin, target, promotion, step, parity. The last origin and target rows are the start's.
        sizes = [grid.squares + 1, grid.squares + 1, promotions, step_count(grid), 2]
        gated = 2 + self.gated_promotions
        self.stack(sum(sizes), Slots(grid.squares, gated, sum(sizes[:gated])))
        self.register_buffer("firsts", torch.tensor([0, *sizes[:-1]]).cumsum(0), persistent=False)
        self.register_buffer("steps", displacements(grid), persistent=False)
        self.add_heads(kinds)
        if "recurrence" not in settings.layers:
            self.cells = Linear(settings.width, settings.memory * grid.squares)

    def add_heads(self, kinds: int) -> None:
        raise NotImplementedError

    def rows(self, tokens: Tensor, layout: PackedBatch) -> Tensor:
        ply = layout.start + layout.places
        side = ply % 2
        origin, target, promotion = (tokens * (ply > 0)[:, None]).unbind(1)
        if self.gated_promotions:
            promotion = 2 * promotion + side
        start = (ply == 0) * self.squares
        step = self.steps[origin, target]
        return torch.stack([origin + start, target + start, promotion, step, side], 1) + self.firsts

    def view(self, output: Output, rows: Tensor) -> HeadInput:
        """At some of the output's positions."""
        hidden = output.hidden.index_select(0, rows)
        if output.memories:
            first, *others = (memory.slots.index_select(0, rows) for memory in output.memories)
            cells = sum(others, first)
        else:
            cells = self.cells(hidden).unflatten(1, (-1, self.squares))
        tokens = output.rows[rows] - self.firsts
        return HeadInput(hidden, cells, tokens[:, :2] % self.squares, tokens[:, 4])

    def read(self, *games: Sequence[str]) -> Output:
        """Each game has a position before each ply and one after the last."""
        lengths = np.array([len(moves) for moves in games])
        moved = self.tokenizer.encode([move for moves in games for move in moves])
        tokens = np.insert(moved, lengths.cumsum() - lengths, 0, axis=0)
        return self(self.tensor(tokens), PackedBatch(lengths + 1, self.device))

    def read_from(self, start: Start, moves: Sequence[str]) -> Output:
        """A position for the start, and one after each move. Not for training."""
        recurrences = [layer for layer, kind in enumerate(self.settings.layers) if kind == "recurrence"]
        held = dict(zip(recurrences, start.slots[:, None], strict=True))  # each [1, channels, squares]
        state: list[Any] = [held.get(layer) for layer in range(len(self.blocks))]

        # A hidden state needs a move to read. This one goes nowhere, and what it writes is dropped.
        nowhere = self.tensor(np.array([[start.mark, start.mark, 0]]))
        first = self(nowhere, PackedBatch(np.ones(1, np.int64), self.device, start.ply), state)
        first = first._replace(
            memories=[
                memory._replace(slots=slots)
                for memory, slots in zip(first.memories, held.values(), strict=True)
            ],
            state=[held.get(layer, cache) for layer, cache in enumerate(first.state)],
        )
        if not moves:
            return first
        layout = PackedBatch(np.array([len(moves)]), self.device, start.ply + 1)
        return _joined(first, self(self.tensor(self.tokenizer.encode(moves)), layout, first.state))

    def activations(self, games: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        output = self.read(*games)
        cells = self.view(output, torch.arange(len(output.hidden), device=self.device)).cells
        return self.named(output) | {"memory": cells.mT}

    def init_std(self, name: str, parameter: Tensor) -> float:
        if name.endswith(("proj.weight", "origin.weight", "target.weight")):
            return 0.2 * parameter.shape[1] ** -0.5
        return parameter.shape[1] ** -0.5 if name.endswith("weight") else 0.3


def _joined(first: Output, rest: Output) -> Output:
    """Two stretches of one game."""

    def join(early: Sequence[Tensor], late: Sequence[Tensor]) -> list[Tensor]:
        return [torch.cat(pair) for pair in zip(early, late, strict=True)]

    return Output(
        rows=torch.cat([first.rows, rest.rows]),
        layers=join(first.layers, rest.layers),
        hidden=torch.cat([first.hidden, rest.hidden]),
        memories=[Memory(*join(*pair)) for pair in zip(first.memories, rest.memories, strict=True)],
        state=rest.state,
    )
