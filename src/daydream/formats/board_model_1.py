"""The network of a board model that was stored in format 1. It can play, but is never trained.

Its memory is nearly today's. Its head cannot look along a line: it sees the hidden state, the slots around
the origin, and the last move. The names of the submodules are those of the stored weights.

In the shapes, P is positions, S squares, C the channels of a slot, and k the origins that are asked about in
a position. An axis of size 2 holds the policy and the legality.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.game.notation import Grid
from daydream.model.board.geometry import step_count, step_indices
from daydream.model.board.head import HeadInput, MoveLogits, OccupantHead
from daydream.model.board.memory import BoardMemory
from daydream.model.interventions import NO_INTERCEPTOR, Interceptor
from daydream.model.layers.basic import Embedding, Linear
from daydream.model.tokenizers import PlyTokenizer
from daydream.settings import ModelSettings

STEP_PATTERNS = 24  # learned patterns over the steps from one square to another
PATCH_RADIUS = 2  # how many files and ranks around an origin the head sees


def _patches(grid: Grid) -> tuple[Tensor, Tensor]:
    """Return two tables [S, patch size]: the squares around each square, and 1 where those are on the board.

    The first table has square 0 where the second has 0.
    """
    span = torch.arange(-PATCH_RADIUS, PATCH_RADIUS + 1)
    centre = torch.arange(grid.squares)[:, None, None]
    rank = centre // grid.files + span[:, None]
    file = centre % grid.files + span
    on_board = (rank >= 0) & (rank < grid.ranks) & (file >= 0) & (file < grid.files)
    squares = torch.where(on_board, rank * grid.files + file, 0)
    return squares.flatten(1), on_board.flatten(1).float()


class Format1Head(nn.Module):
    """The `MoveHead` of format 1."""

    step_indices: Tensor
    patch_squares: Tensor
    patch_on_board: Tensor

    def __init__(self, grid: Grid, promotions: int, settings: ModelSettings) -> None:
        super().__init__()
        width = settings.width
        steps = step_count(grid)
        self.channels = settings.memory
        self.squares = grid.squares
        patch_squares, patch_on_board = _patches(grid)
        self.register_buffer("step_indices", step_indices(grid), persistent=False)
        self.register_buffer("patch_squares", patch_squares, persistent=False)
        self.register_buffer("patch_on_board", patch_on_board, persistent=False)

        # These score the origins.
        self.origin = Linear(width, 2 * grid.squares)
        self.origin_query = Linear(width, 2 * self.channels + 2)  # queries of the slots, and `reply`'s weight
        self.reply = nn.Parameter(torch.empty(2, self.channels, steps))  # by side, channel and step

        # These give each origin a hidden state of its own.
        self.fc = Linear(width, width)
        self.around = Linear(self.channels * patch_squares.shape[1], width)
        self.by_origin = Embedding(grid.squares + steps, width)  # by square, and by step from the last target
        self.mix = Linear(width, width)

        # These score the targets and promotions from that state. `details` gives the weights of `shapes` and
        # of `lines`, queries of the slots, a bonus for recapturing, and logits of the promotions.
        self.target = Linear(width, grid.squares)
        self.detail_sizes = [STEP_PATTERNS, STEP_PATTERNS, 2 * self.channels, 2, promotions + 1]
        self.details = Linear(width, sum(self.detail_sizes))
        self.shapes = nn.Parameter(torch.empty(STEP_PATTERNS, steps))  # over the step from the origin
        self.lines = nn.Parameter(torch.empty(STEP_PATTERNS, steps))  # over the step from the last target
        self.by_target = Embedding(grid.squares, promotions + 1)

    def forward(self, head_input: HeadInput, intercept: Interceptor = NO_INTERCEPTOR) -> HeadInput:
        """Return the input as it is, because this head's three stages share no work."""
        return head_input

    def origins(self, encoded: HeadInput) -> Tensor:
        """Score each square by where it is, by its slot, and by how its slot bears on the last target."""
        query, reply_weight = self.origin_query(encoded.hidden).split([2 * self.channels, 2], 1)
        last_target = encoded.last_move[:, 1]
        reply_table = self.reply[:, :, self.step_indices].transpose(1, 2).flatten(0, 1)  # [sides · S, C, S]
        reply_query = reply_table.index_select(0, encoded.side * self.squares + last_target)  # [P, C, S]
        by_reply = (reply_query * encoded.slots).sum(1)  # [P, S]

        by_square = self.origin(encoded.hidden).unflatten(1, (2, -1))  # [P, 2, S]
        by_slot = query.unflatten(1, (2, -1)) @ encoded.slots  # [P, 2, S]
        logits = by_square + by_slot + reply_weight[:, :, None] * by_reply[:, None]
        return MoveLogits(*logits.float().unbind(1)).logits

    def targets(self, encoded: HeadInput, origins: Tensor) -> Tensor:
        """Score each square by its slot, and by its steps from the origin and from the last target."""
        k = origins.shape[1]
        last_target = encoded.last_move[:, 1]
        states = self._origin_states(encoded, origins)  # [P, k, width]
        shape_weights, line_weights, query, recapture, _ = self.details(states).split(self.detail_sizes, -1)

        by_slot = query.reshape(-1, 2 * k, self.channels) @ encoded.slots
        by_slot = by_slot.unflatten(1, (k, 2))  # [P, k, 2, S]
        is_last_target = F.one_hot(last_target, self.squares)[:, None, None].float()
        policy, legality = (by_slot + recapture[..., None] * is_last_target).unbind(2)

        steps_from_origin = F.embedding(origins, self.step_indices)  # [P, k, S]
        steps_from_last_target = self.step_indices[last_target][:, None].expand(-1, k, -1)
        legality = legality + (shape_weights @ self.shapes).gather(2, steps_from_origin)
        legality = legality + (line_weights @ self.lines).gather(2, steps_from_last_target)
        return MoveLogits((policy + self.target(states)).float(), legality.float()).logits

    def score_all_moves(self, encoded: HeadInput) -> tuple[Tensor, Tensor]:
        every_square = torch.arange(self.squares, device=encoded.side.device).expand(len(encoded.side), -1)
        return self.origins(encoded), self.targets(encoded, every_square)

    def promotions(self, encoded: HeadInput, origins: Tensor, targets: Tensor) -> Tensor:
        *_, from_origin = self.details(self._origin_states(encoded, origins)).split(self.detail_sizes, -1)
        from_target = self.by_target(targets.reshape(-1, 1)).view(from_origin.shape)
        return (from_origin + from_target).float()

    def _origin_states(self, encoded: HeadInput, origins: Tensor) -> Tensor:
        """Return a hidden state [P, k, width] for each origin, from the trunk's and the slots around it."""
        k = origins.shape[1]
        squares = F.embedding(origins, self.patch_squares).flatten(1)  # [P, k · patch size]
        patch = encoded.slots.gather(2, squares[:, None].expand(-1, self.channels, -1))
        patch = patch.unflatten(2, (k, -1)).transpose(1, 2)  # [P, k, C, patch size]
        patch = (patch * F.embedding(origins, self.patch_on_board)[:, :, None]).flatten(2)

        steps_from_last_target = self.step_indices[encoded.last_move[:, 1]].gather(1, origins)  # [P, k]
        embedding_rows = torch.stack([origins, self.squares + steps_from_last_target], 2).flatten(0, 1)

        x = self.fc(encoded.hidden)[:, None] + self.around(patch)
        x = F.gelu(x + self.by_origin(embedding_rows).unflatten(0, origins.shape))
        return x + F.gelu(self.mix(x))


class Format1Network(BoardMemory):
    """The board model of format 1."""

    version = 1
    # A promotion has one row for both sides, and only the origin and the target have gates of their own.
    rows_per_promotion = 1
    gated_tokens = 2

    def __init__(self, settings: ModelSettings, tokenizer: PlyTokenizer, piece_types: int) -> None:
        super().__init__(settings.model_copy(update={"shared_gates": False}), tokenizer, piece_types)

    def promotion_row(self, promotion: Tensor, side: Tensor) -> Tensor:
        return promotion

    def add_heads(self, piece_types: int) -> None:
        self.head = Format1Head(self.tokenizer.grid, len(self.tokenizer.promotions), self.settings)
        self.board_head = OccupantHead(piece_types, self.settings)
        # Only training read this layer, but the weights file holds it, so the model's hash needs it. It is a
        # buffer, so that nobody takes it for a layer that can be hooked.
        self.board_head.check = nn.Module()
        self.board_head.check.register_buffer("weight", torch.zeros(1, self.settings.width))
