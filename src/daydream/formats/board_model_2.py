"""The network of a board model that was stored in format 2. It can play, but is never trained.

Its memory is today's, without shared gates. Its head has separate weights for each of the eight directions,
and scores an origin and a target with a small MLP. The names of the submodules are those of the stored
weights.

In the shapes, P is positions, S squares, D the features of a square, and k the origins that are asked about
in a position.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.game.notation import Grid
from daydream.model.board import geometry, rays
from daydream.model.board.head import HeadInput, MoveLogits, OccupantHead
from daydream.model.board.memory import BoardMemory
from daydream.model.board.squares import SquareLinear, features_at, linear, slot_inputs
from daydream.model.interventions import NO_INTERCEPTOR, Interceptor
from daydream.model.layers.basic import Embedding, Linear
from daydream.model.tokenizers import PlyTokenizer
from daydream.settings import ModelSettings

RAY_CHANNELS = 12  # what each square gathers along each of its eight lines
LEAP_CHANNELS = 8  # what each square gathers through learned patterns of steps
POOLED_CHANNELS = 8  # what each square is told of the whole board, as a maximum over the squares
MOVE_SHAPES = 24  # learned patterns of steps, which an origin mixes to say where its piece can go

# Fixed factors on some terms. Stored weights were trained with them, so they are part of the architecture.
RAY_SCALE = 0.3
MAX_POOL_SCALE = 0.3
HIDDEN_STATE_SCALE = 0.2
LEGALITY_SCALE = 2
OPENNESS_BIAS = 1

PAIRS_PER_CHUNK = 4096  # The MLP scores about this many pairs at once, which keeps its memory small.


class Format2Features(NamedTuple):
    """Positions after the sight blocks. Squares are numbered as the mover sees them."""

    features: Tensor  # [D, S, P]
    summary: Tensor  # [P, D]: each feature's maximum over the board
    openness_logits: Tensor  # [P, S]
    frame: Tensor  # [P, S]: indices that convert the mover's square numbers to White's, and back
    hidden: Tensor  # [P, width]: the trunk's hidden state


class Format2Block(nn.Module):
    """A residual block in which every square gathers features from other squares, and passes them to an MLP.

    A square gathers along its eight lines, through learned patterns of steps, and from the whole board. One
    block is enough to find attacks and pins.
    """

    def __init__(self, grid: Grid, width: int) -> None:
        super().__init__()
        self.split_sizes = [RAY_CHANNELS, RAY_CHANNELS, LEAP_CHANNELS, POOLED_CHANNELS]
        gathered = len(geometry.DIRECTIONS) * RAY_CHANNELS + LEAP_CHANNELS + POOLED_CHANNELS
        self.emit = SquareLinear(width, sum(self.split_sizes))  # what a square shows to the others
        self.leaps = nn.Parameter(torch.empty(LEAP_CHANNELS, geometry.step_count(grid)))
        self.fc = SquareLinear(width + gathered, 2 * width)
        self.proj = SquareLinear(2 * width, width)

    def forward(
        self, x: Tensor, openness_logits: Tensor, next_squares: Tensor, step_indices: Tensor
    ) -> Tensor:
        """Update the features `x` [D, S, P], given the openness [S, P] and two tables from `geometry.py`."""
        emitted = self.emit(x)
        ray_value, transparency, leap_value, pool_value = emitted.split(self.split_sizes)  # [channels, S, P]

        # Each channel may learn to see through some pieces, as an attack passes through the king it checks.
        openness = torch.sigmoid(openness_logits + transparency)
        along_lines = rays.scan_rays(RAY_SCALE * ray_value, openness, next_squares).flatten(0, 1)

        # This is a convolution as wide as the board, so that no piece can leap out of its reach.
        leap_weights = self.leaps.index_select(1, step_indices.flatten()).unflatten(1, step_indices.shape)
        across_leaps = leap_weights @ leap_value  # [channels, S, S] @ [channels, S, P]

        whole_board = (MAX_POOL_SCALE * pool_value.amax(1, keepdim=True)).expand_as(pool_value)

        gathered = torch.cat([x, along_lines, across_leaps, whole_board])  # [channels, S, P]
        return x + self.proj(self.fc(gathered).relu())


class Format2Head(nn.Module):
    """The `MoveHead` of format 2.

    Its public methods number squares as White does, in their arguments and in their logits. Only
    `Format2Features` and the private methods use the mover's numbers.
    """

    frames: Tensor
    step_indices: Tensor
    next_squares: Tensor
    squares_between: Tensor

    def __init__(self, grid: Grid, promotions: int, settings: ModelSettings) -> None:
        super().__init__()
        self.register_buffer("frames", geometry.squares_by_side(grid), persistent=False)
        self.register_buffer("step_indices", geometry.step_indices(grid), persistent=False)
        self.register_buffer("next_squares", geometry.next_squares(grid), persistent=False)
        self.register_buffer("squares_between", geometry.squares_between(grid), persistent=False)
        width = settings.sight_width
        step_count = geometry.step_count(grid)

        # From slots to features. A square's input is its slot, whether the last move left it, whether the
        # last move reached it, and a constant. `by_side` has a matrix for each side to move.
        square_inputs = settings.memory + 3
        self.by_side = nn.Parameter(torch.empty(width, 2 * square_inputs))
        self.embed = SquareLinear(width, width)
        self.openness = nn.Parameter(torch.empty(1, width))
        self.by_square = nn.Parameter(torch.empty(width, grid.squares, 1))  # a position embedding
        # This adds the trunk's hidden state to every square.
        self.context = SquareLinear(settings.width, width, HIDDEN_STATE_SCALE)
        self.blocks = nn.ModuleList(Format2Block(grid, width) for _ in range(settings.sight_blocks))

        # Only training read these two, but the weights file holds them, so the model's hash needs them.
        self.danger = nn.Parameter(torch.empty(1, width))
        self.check = nn.Parameter(torch.empty(width, 1))

        # The origin: a policy term straight from the hidden state, and an MLP on the square and the summary.
        self.origin = Linear(settings.width, grid.squares)
        self.origin_fc = SquareLinear(width, width)
        self.origin_summary = SquareLinear(width, width)
        self.origin_out = nn.Parameter(torch.empty(2, width))  # gives the policy and the legality

        # The target: a policy term straight from the hidden state, and the MLP of `_score_pairs`.
        self.target = Linear(settings.width, grid.squares)
        self.target_fc = Linear(width, width)
        self.from_origin = Linear(2 * width, width + MOVE_SHAPES)  # its MLP term, and its mix of `shapes`
        self.by_step = nn.Parameter(torch.empty(step_count, width))
        self.by_clearness = nn.Parameter(torch.empty(1, width))
        self.target_out = nn.Parameter(torch.empty(2, width))  # gives the policy and the legality
        self.shapes = nn.Parameter(torch.empty(MOVE_SHAPES, step_count))

        # The promotion: an MLP on the origin, the target and the mean square.
        self.promotion_fc = Linear(3 * width, width)
        self.promotion_square = Embedding(grid.squares, width)  # says where the target lies
        self.promotion_out = nn.Parameter(torch.empty(width, promotions + 1))

    def forward(self, head_input: HeadInput, intercept: Interceptor = NO_INTERCEPTOR) -> Format2Features:
        """Compute each square's features, which all the scoring methods start from."""
        frame = self.frames[head_input.side]  # [P, S]
        occupants = F.relu(linear(self.by_side, slot_inputs(head_input, frame)))  # [D, S, P]
        openness_logits = linear(self.openness, occupants)[0].float() + OPENNESS_BIAS  # [S, P]

        context = self.context(head_input.hidden.T)  # [D, P]
        x = self.embed(occupants) + self.by_square + context[:, None]
        for block in self.blocks:
            x = block(x, openness_logits, self.next_squares, self.step_indices)
        summary = MAX_POOL_SCALE * x.amax(1).T
        return Format2Features(x, summary, openness_logits.T, frame, head_input.hidden)

    def origins(self, encoded: Format2Features) -> Tensor:
        """Score every square as the origin: [P, S]. This is costly, because it scores every target too."""
        return self._origin_logits(encoded, self._score_all_pairs(encoded))

    def targets(self, encoded: Format2Features, origins: Tensor) -> Tensor:
        """Score every square as the target of the `origins` [P, k]: [P, k, S]."""
        pairs = self._score_pairs(encoded, encoded.frame.gather(1, origins))
        return self._target_logits(encoded, pairs)

    def score_all_moves(self, encoded: Format2Features) -> tuple[Tensor, Tensor]:
        """Score the origins [P, S], and the targets of every origin [P, S, S]."""
        pairs = self._score_all_pairs(encoded)
        return self._origin_logits(encoded, pairs), self._target_logits(encoded, pairs)

    def _score_origins_alone(self, encoded: Format2Features) -> MoveLogits:
        """Score every square as the origin, without looking at its targets: [P, S]."""
        from_square = self.origin_fc(encoded.features)  # [D, S, P]
        from_summary = self.origin_summary(encoded.summary.T)  # [D, P]
        inner = (from_square + from_summary[:, None]).relu_()
        policy, legality = linear(self.origin_out, inner).float().mT  # each [P, S]
        return MoveLogits(
            policy.gather(1, encoded.frame) + self.origin(encoded.hidden),
            LEGALITY_SCALE * legality.gather(1, encoded.frame),
        )

    def promotions(self, encoded: Format2Features, origins: Tensor, targets: Tensor) -> Tensor:
        """Return logits [P, k, promotions + 1] for the moves from `origins` to `targets`, both [P, k]."""
        origins = encoded.frame.gather(1, origins)
        targets = encoded.frame.gather(1, targets)
        # The mean can count pieces, for rule sets that limit what a pawn may become.
        mean_features = _repeat_for_each(encoded.features.mean(1).T, origins)
        origin_features = features_at(encoded.features, origins)
        target_features = features_at(encoded.features, targets)
        inner = self.promotion_fc(torch.cat([origin_features, target_features, mean_features], 2))
        inner = inner + self.promotion_square(targets.reshape(-1, 1)).view_as(inner)  # [P, k, D]
        return (F.relu(inner) @ self.promotion_out).float()

    def _score_all_pairs(self, encoded: Format2Features) -> MoveLogits:
        """Return logits [P, S, S], with the origins in White's order and the targets in the mover's."""
        return self._score_pairs(encoded, origins=encoded.frame)

    def _score_pairs(self, encoded: Format2Features, origins: Tensor) -> MoveLogits:
        """Score every target of the `origins` [P, k]: [P, k, S]. Both are in the mover's numbers."""
        features = encoded.features
        origin_inputs = torch.cat(
            [features_at(features, origins), _repeat_for_each(encoded.summary, origins)], 2
        )  # [P, k, 2 · D]
        by_origin, shape_weights = self.from_origin(origin_inputs).split([len(features), MOVE_SHAPES], 2)
        by_target = self.target_fc(features.permute(2, 1, 0))  # [P, S, D]
        log_openness = F.logsigmoid(encoded.openness_logits)
        chunk = max(1, PAIRS_PER_CHUNK // (origins.shape[1] * features.shape[1]))
        chunks = [tensor.split(chunk) for tensor in (origins, by_origin, by_target, log_openness)]
        policy, legality = torch.cat([self._pair_mlp(*parts) for parts in zip(*chunks, strict=True)]).unbind(
            3
        )
        legality = LEGALITY_SCALE * legality
        legality_by_step = shape_weights @ self.shapes  # [P, k, steps]
        return MoveLogits(policy, legality + legality_by_step.gather(2, self.step_indices[origins]))

    def _pair_mlp(
        self, origins: Tensor, by_origin: Tensor, by_target: Tensor, log_openness: Tensor
    ) -> Tensor:
        """Return the policy and the legality of each origin's targets, as [P, k, S, 2]."""
        between = self.squares_between[origins]  # [P, k, S, longest line]
        padded_openness = F.pad(log_openness, (0, 1))  # The table's padding points to a wholly open square.
        along_line = padded_openness.gather(1, between.flatten(1)).view_as(between)
        clearness = along_line.sum(3, keepdim=True).exp()  # [P, k, S, 1]
        inner = F.embedding(self.step_indices[origins], self.by_step)  # [P, k, S, D]
        inner.addcmul_(clearness, self.by_clearness).add_(by_origin[:, :, None]).add_(by_target[:, None])
        return inner.relu_() @ self.target_out.T

    def _origin_logits(self, encoded: Format2Features, all_pairs: MoveLogits) -> Tensor:
        """Score the origins, and mark each down by how much the network doubts its most legal target.

        That spares the origin's own features from working out whether some move answers a check.
        """
        origin_logits = self._score_origins_alone(encoded)
        best_target = all_pairs.legality_logits.amax(2)  # [P, S]
        policy = origin_logits.policy_logits + F.logsigmoid(best_target)
        return MoveLogits(policy, origin_logits.legality_logits).logits

    def _target_logits(self, encoded: Format2Features, pairs: MoveLogits) -> Tensor:
        """Put the targets of scored pairs in White's order, and add the hidden state's policy term."""
        frame = encoded.frame[:, None].expand_as(pairs.policy_logits)
        policy = pairs.policy_logits.gather(2, frame)
        legality = pairs.legality_logits.gather(2, frame)
        return MoveLogits(policy + self.target(encoded.hidden)[:, None], legality).logits


def _repeat_for_each(per_position: Tensor, origins: Tensor) -> Tensor:
    """Repeat a tensor [P, D] for each of the origins [P, k], which gives [P, k, D]."""
    return per_position[:, None].expand(-1, origins.shape[1], -1)


class Format2Network(BoardMemory):
    """The board model of format 2."""

    version = 2
    probed_in_memory = True

    def __init__(self, settings: ModelSettings, tokenizer: PlyTokenizer, piece_types: int) -> None:
        super().__init__(settings.model_copy(update={"shared_gates": False}), tokenizer, piece_types)

    def add_heads(self, piece_types: int) -> None:
        self.head = Format2Head(self.tokenizer.grid, len(self.tokenizer.promotions), self.settings)
        self.board_head = OccupantHead(piece_types, self.settings)

    def init_std(self, name: str, parameter: Tensor) -> float:
        """A probe's control is an untrained network of the same shape, so this format still makes one."""
        if name.endswith(("leaps", "by_square")):
            return 0.05
        if name.endswith(("_out", "shapes", "by_step", "check", "danger")):
            return 0.1
        return super().init_std(name, parameter)
