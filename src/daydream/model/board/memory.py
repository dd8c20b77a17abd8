"""The first stage of a board model: from a game's moves to a memory with a slot for each square.

Each move is one position of the sequence. It enters as the sum of five embeddings: its origin, its target,
its promotion, its step (the offset from origin to target), and the side that is to move after it.

The moves then pass through the trunk of `layers/trunk.py`. Each recurrence there has as many slots as the
board has squares, and for every move it chooses which slots to read, to erase and to overwrite. That is
enough to move a piece: read the origin's slot, write what it held to the target's slot, and erase the origin.
The model must learn that. With shared gates it is told which two slots a move names, and each layer starts
out leaning towards writing at one of them. Its memory before the first move is learned.

The head takes slot s as its picture of square s. If there are several recurrences it gets the sum of their
memories, and if there are none it gets a linear map of the hidden state.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from daydream.model.board.geometry import step_count, step_indices
from daydream.model.board.head import HeadInput, MoveHead, OccupantHead
from daydream.model.layers.basic import Linear
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.trunk import RecurrenceShape, RecurrenceTrace, Trunk, TrunkOutput
from daydream.model.tokenizers import PlyTokenizer
from daydream.settings import ModelSettings


class EncodedPosition(NamedTuple):
    """A set-up position in the memory's terms. A game can begin there in place of the rule set's start."""

    slots: Tensor  # [recurrences, channels, squares]
    white_to_move: bool
    last_target: int  # the square on which the last move is taken to have ended

    @property
    def ply(self) -> int:
        """A ply at which the right side is to move. It is never 0, which stands for the rule set's start."""
        return 2 if self.white_to_move else 1


class BoardMemory(Trunk):
    """The trunk of a board model. A subclass adds the heads.

    Position p of a game stands for the board after p plies, so its input is the move of ply p − 1. Position 0
    has no move to read. It has embeddings of its own, and its tokens are ignored.
    """

    tokens_per_ply = 1
    # A promotion has a row for each side, and has gates and a value of its own as the origin and target do.
    # Without them, the memory is slow to learn that a pawn has become another piece.
    rows_per_promotion: ClassVar[int] = 2
    gated_tokens: ClassVar[int] = 3

    tokenizer: PlyTokenizer
    head: MoveHead
    board_head: OccupantHead  # Stored weights have this name for the occupant head.
    first_rows: Tensor  # [5]: where the rows of each of a move's five tokens begin in the embedding table
    step_indices: Tensor

    def __init__(self, settings: ModelSettings, tokenizer: PlyTokenizer, piece_types: int) -> None:
        super().__init__(settings, tokenizer, piece_types)
        grid = tokenizer.grid
        self.squares = grid.squares
        row_counts = [
            grid.squares + 1,  # the origin, with a last row for position 0
            grid.squares + 1,  # the target, likewise
            (len(tokenizer.promotions) + 1) * self.rows_per_promotion,
            step_count(grid),
            2,  # the side to move
        ]
        gated_rows = sum(row_counts[: self.gated_tokens])
        first_rows = torch.tensor([0, *row_counts[:-1]]).cumsum(0)
        # The origin and the target each name the slot of their square.
        naming_rows = first_rows[:2, None] + torch.arange(grid.squares) if settings.shared_gates else None
        recurrence = RecurrenceShape(grid.squares, self.gated_tokens, gated_rows, naming_rows)
        self.build_layers(sum(row_counts), recurrence)
        self.register_buffer("first_rows", first_rows, persistent=False)
        self.register_buffer("step_indices", step_indices(grid), persistent=False)
        self.add_heads(piece_types)
        if "recurrence" not in settings.layers:
            # Attention keeps no slots, so this layer makes them. Stored weights know it as "cells".
            self.cells = Linear(settings.width, settings.memory * grid.squares)

    def add_heads(self, piece_types: int) -> None:
        """Create `head` and `board_head`."""
        raise NotImplementedError

    def embedding_rows(self, tokens: Tensor, batch: PackedBatch) -> Tensor:
        """Map moves [positions, 3] to the rows [positions, 5] of origin, target, promotion, step and side."""
        ply = batch.start + batch.index_in_sequence
        side = ply % 2
        is_start = ply == 0
        origin, target, promotion = tokens.masked_fill(is_start[:, None], 0).unbind(1)
        step = self.step_indices[origin, target]
        origin = origin.masked_fill(is_start, self.squares)
        target = target.masked_fill(is_start, self.squares)
        promotion = self.promotion_row(promotion, side)
        return torch.stack([origin, target, promotion, step, side], 1) + self.first_rows

    def promotion_row(self, promotion: Tensor, side: Tensor) -> Tensor:
        """Return which of the promotions' embedding rows each position uses."""
        return self.rows_per_promotion * promotion + side

    def head_input(self, output: TrunkOutput, positions: Tensor) -> HeadInput:
        """Gather what the head needs from a forward pass, at the positions with these indices."""
        hidden = output.hidden.index_select(0, positions)
        if output.memories:
            first, *others = (memory.slots.index_select(0, positions) for memory in output.memories)
            slots = sum(others, first)
        else:
            slots = self.cells(hidden).unflatten(1, (-1, self.squares))
        tokens = output.embedding_rows[positions] - self.first_rows  # [positions, 5]
        last_move = tokens[:, :2] % self.squares  # At position 0 this gives square 0 twice.
        side = tokens[:, 4]
        return HeadInput(hidden, slots, last_move, side)

    def all_slots(self, output: TrunkOutput) -> Tensor:
        """Return the slots that the head reads at every position, as [positions, channels, squares]."""
        return self.head_input(output, torch.arange(len(output.hidden), device=self.device)).slots

    def read(self, *games: Sequence[str]) -> TrunkOutput:
        """Run the trunk over whole games. Each has a position before each ply, and one after the last."""
        lengths = np.array([len(moves) for moves in games])
        move_tokens = self.tokenizer.encode([move for moves in games for move in moves])
        first_moves = lengths.cumsum() - lengths
        tokens = np.insert(move_tokens, first_moves, 0, axis=0)  # a placeholder for each game's position 0
        return self(self.tensor(tokens), PackedBatch(lengths + 1, self.device))

    def read_from(self, start: EncodedPosition, moves: Sequence[str]) -> TrunkOutput:
        """Run the trunk over a game that begins at a set-up position. Gradients must be disabled.

        The output has a position for the start, and one after each move.
        """
        first = self._read_set_up(start)
        if not moves:
            return first
        batch = PackedBatch(np.array([len(moves)]), self.device, start.ply + 1)
        rest = self(self.tensor(self.tokenizer.encode(moves)), batch, first.state)
        return _concatenate(first, rest)

    def _read_set_up(self, start: EncodedPosition) -> TrunkOutput:
        """Return an output of one position, whose memories hold the set-up position."""
        given_slots = start.slots[:, None]  # [recurrences, 1, channels, squares]
        slots_by_layer = dict(zip(self.recurrence_indices, given_slots, strict=True))
        state: list[Any] = [slots_by_layer.get(layer) for layer in range(len(self.blocks))]

        # The trunk gives a hidden state only by reading a move, so it reads one that goes nowhere.
        null_move = self.tensor(np.array([[start.last_target, start.last_target, 0]]))
        output = self(null_move, PackedBatch(np.ones(1, np.int64), self.device, start.ply), state)

        # What that move wrote to the memories is discarded.
        memories = [
            memory._replace(slots=slots) for memory, slots in zip(output.memories, given_slots, strict=True)
        ]
        state = [slots_by_layer.get(layer, cache) for layer, cache in enumerate(output.state)]
        return output._replace(memories=memories, state=state)

    def activations(self, games: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        output = self.read(*games)
        return self.named_activations(output) | {"memory": self.all_slots(output).mT}

    def init_std(self, name: str, parameter: Tensor) -> float:
        """Scale each linear layer by its fan-in. Those that add to a residual or a logit start smaller."""
        if name.endswith("shared_gates"):
            return 0
        is_linear_layer = name.endswith("weight")
        if not is_linear_layer:
            return 0.3
        fan_in = parameter.shape[1]
        if name.endswith(("proj.weight", "origin.weight", "target.weight")):
            return 0.2 * fan_in**-0.5
        return fan_in**-0.5


def _concatenate(first: TrunkOutput, rest: TrunkOutput) -> TrunkOutput:
    """Join the outputs for two consecutive stretches of one game."""

    def join(early: Sequence[Tensor], late: Sequence[Tensor]) -> list[Tensor]:
        return [torch.cat(pair) for pair in zip(early, late, strict=True)]

    memory_pairs = zip(first.memories, rest.memories, strict=True)
    return TrunkOutput(
        embedding_rows=torch.cat([first.embedding_rows, rest.embedding_rows]),
        layers=join(first.layers, rest.layers),
        hidden=torch.cat([first.hidden, rest.hidden]),
        memories=[RecurrenceTrace(*join(early, late)) for early, late in memory_pairs],
        state=rest.state,
    )
