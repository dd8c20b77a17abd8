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
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from daydream.model.board.geometry import step_count, step_indices
from daydream.model.board.head import HeadInput, MoveHead, OccupantHead
from daydream.model.encoding import EncodedGames, EncodedPosition, NetworkOutput
from daydream.model.layers.basic import Linear
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.trunk import RecurrenceShape, RecurrenceTrace, Trunk, TrunkOutput
from daydream.model.network import layer_name
from daydream.model.tokenizers import PlyTokenizer
from daydream.settings import ModelSettings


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
        if "memory" in self.interventions:  # An intervention is given whole games.
            slots = self.all_slots(output).index_select(0, positions)
        else:
            slots = self._slots(
                hidden, [memory.slots.index_select(0, positions) for memory in output.memories]
            )
        tokens = output.embedding_rows[positions] - self.first_rows  # [positions, 5]
        last_move = tokens[:, :2] % self.squares  # At position 0 this gives square 0 twice.
        side = tokens[:, 4]
        return HeadInput(hidden, slots, last_move, side)

    def all_slots(self, output: TrunkOutput) -> Tensor:
        """Return the slots that the head reads at every position, as [positions, channels, squares]."""
        slots = self._slots(output.hidden, [memory.slots for memory in output.memories])
        return self.interceptor(output.lengths)("memory", slots, feature_axis=1)

    def _slots(self, hidden: Tensor, memories: list[Tensor]) -> Tensor:
        if not memories:
            return self.cells(hidden).unflatten(1, (-1, self.squares))
        return sum(memories[1:], memories[0])

    @property
    def vocabulary(self) -> list[str]:
        """Every pair of an origin and a target. A promotion is chosen after the pair."""
        names = self.tokenizer.square_names
        return [origin + target for origin in names for target in names]

    def game_tokens(self, moves: Sequence[str]) -> np.ndarray:
        return np.insert(self.tokenizer.encode(moves), 0, 0, axis=0)  # The placeholder is for position 0.

    def forward(self, games: EncodedGames) -> NetworkOutput:
        self.check_input(games)
        output = self._read_encoded(games)
        head_input = self.head_input(output, torch.arange(len(output.hidden), device=self.device))
        encoded = self.head(head_input, self.interceptor(output.lengths))
        origin_logits, target_logits = self.head.score_all_moves(encoded)
        log_probs = (origin_logits.log_softmax(1)[..., None] + target_logits.log_softmax(2)).flatten(1)

        # A game's last row is paired with the next game's placeholder, and belongs to no move.
        origin, target, promotion = games.tokens.to(self.device).roll(-1, 0).split(1, 1)  # each [rows, 1]
        promotion_log_probs = self.head.promotions(encoded, origin, target)[:, 0].log_softmax(1)
        of_next_move = log_probs.gather(1, origin * self.squares + target) + promotion_log_probs.gather(
            1, promotion
        )
        move_log_probs = torch.cat([rows[:-1, 0] for rows in _split_games(games, of_next_move)])
        board_logits = self.board_head(head_input.slots).mT
        return NetworkOutput(
            _drop_implied_rows(games, log_probs), move_log_probs, _drop_implied_rows(games, board_logits)
        )

    def read(self, *games: Sequence[str]) -> TrunkOutput:
        """Run the trunk over whole games. Each has a position before each ply, and one after the last."""
        return self._read_encoded(self.encode(games))

    def _read_encoded(self, games: EncodedGames) -> TrunkOutput:
        if not games.starts:
            return self.run_layers(
                games.tokens.to(self.device), PackedBatch(np.array(games.token_counts), self.device)
            )
        outputs = []
        for start, moves in zip(games.starts, games.moves, strict=True):
            outputs.append(self.read_from(start, moves) if start else self.read(moves))
        return _concatenate(outputs)

    def read_from(self, start: EncodedPosition, moves: Sequence[str]) -> TrunkOutput:
        """Run the trunk over a game that begins at a set-up position.

        The output has a position for the start, and one after each move.
        """
        first = self._read_set_up(start)
        if not moves:
            return first
        batch = PackedBatch(np.array([len(moves)]), self.device, start.ply + 1)
        rest = self.run_layers(self.tensor(self.tokenizer.encode(moves)), batch, first.state)
        return _concatenate([first, rest])._replace(state=rest.state, lengths=[1 + len(moves)])

    def _read_set_up(self, start: EncodedPosition) -> TrunkOutput:
        """Return an output of one position, whose memories hold the set-up position."""
        given_slots = start.slots[:, None]  # [recurrences, 1, channels, squares]
        slots_by_layer = dict(zip(self.recurrence_indices, given_slots, strict=True))
        state: list[Any] = [slots_by_layer.get(layer) for layer in range(len(self.blocks))]

        # The trunk gives a hidden state only by reading a move, so it reads one that goes nowhere.
        null_move = self.tensor(np.array([[start.last_target, start.last_target, 0]]))
        batch = PackedBatch(np.ones(1, np.int64), self.device, start.ply, is_continued=True)
        output = self.run_layers(null_move, batch, state)

        # What that move wrote to the memories is discarded.
        intercept = self.interceptor([1])
        memories = []
        for memory, (layer, slots) in zip(output.memories, slots_by_layer.items(), strict=True):
            slots = intercept(f"{layer_name(layer + 1)}.memory", slots, feature_axis=1)
            memories.append(memory._replace(slots=slots))
        state = [slots_by_layer.get(layer, cache) for layer, cache in enumerate(output.state)]
        return output._replace(memories=memories, state=state)

    def activations(self, games: EncodedGames) -> dict[str, Tensor]:
        output = self._read_encoded(games)
        activations = self.named_activations(output) | {"memory": self.all_slots(output).mT}
        return {name: _drop_implied_rows(games, x) for name, x in activations.items()}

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


def _split_games(games: EncodedGames, x: Tensor) -> list[Tensor]:
    """Split [rows, …] by game, and leave out the rows before any move that a FEN only implies."""
    by_game = x.split(games.token_counts)
    return [rows[-length:] for rows, length in zip(by_game, games.lengths, strict=True)]


def _drop_implied_rows(games: EncodedGames, x: Tensor) -> Tensor:
    return torch.cat(_split_games(games, x)) if games.starts else x


def _concatenate(outputs: Sequence[TrunkOutput]) -> TrunkOutput:
    """Lay several outputs end to end. The result has no state to go on from."""

    def join(tensors_by_output: Sequence[Sequence[Tensor]]) -> list[Tensor]:
        return [torch.cat(parts) for parts in zip(*tensors_by_output, strict=True)]

    traces_by_layer = zip(*(output.memories for output in outputs), strict=True)
    return TrunkOutput(
        embedding_rows=torch.cat([output.embedding_rows for output in outputs]),
        layers=join([output.layers for output in outputs]),
        hidden=torch.cat([output.hidden for output in outputs]),
        memories=[RecurrenceTrace(*join(traces)) for traces in traces_by_layer],
        state=[],
        lengths=[length for output in outputs for length in output.lengths],
    )
