"""The second stage of a board model: the sight head, which turns the memory's slots into logits for a move.

Whether a move is legal depends mostly on what lies along lines, so the head is built to look along them:

1. The ranks are mirrored if Black is to move, so that the mover always plays up the board.
2. Each square's slot becomes a vector of features, and an *openness* from 0 to 1. That says how freely a line
   passes through the square, and the `boards` loss teaches it to mean "empty".
3. In each `SightBlock`, every square gathers features from the squares that it can see. That is how it can
   learn that it is attacked, or that its piece is pinned.
4. A small MLP scores each pair of an origin and a target, from their features, the step between them, and the
   openness of the line between them.

Most weights are shared between the squares. The head is told which squares lie in line and how far apart, and
nothing about pieces or rules.

In the shapes, P is positions, S squares, D the features of a square, and k the origins that are asked about
in a position. Features come first and positions last, as in [D, S, P]. Concatenating features then copies
whole blocks of memory, and one walk along a line serves all the positions at once.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.game.notation import Grid
from daydream.model.board import geometry, rays
from daydream.model.board.head import HeadInput, MoveLogits
from daydream.model.board.pairs import PairInputs, score_pairs
from daydream.model.layers.basic import Embedding, Linear, count_macs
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


class SquareFeatures(NamedTuple):
    """Positions after the sight blocks. Squares are numbered as the mover sees them."""

    features: Tensor  # [D, S, P]
    summary: Tensor  # [P, D]: each feature's maximum over the board
    openness_logits: Tensor  # [P, S]
    frame: Tensor  # [P, S]: indices that convert the mover's square numbers to White's, and back
    hidden: Tensor  # [P, width]: the trunk's hidden state


class SightBlock(nn.Module):
    """A residual block in which every square gathers features from other squares, and passes them to an MLP.

    A square gathers along its eight lines, through learned patterns of steps, and from the whole board. One
    block is enough to find attacks and pins.
    """

    def __init__(self, grid: Grid, width: int) -> None:
        super().__init__()
        self.split_sizes = [RAY_CHANNELS, RAY_CHANNELS, LEAP_CHANNELS, POOLED_CHANNELS]
        gathered = len(geometry.DIRECTIONS) * RAY_CHANNELS + LEAP_CHANNELS + POOLED_CHANNELS
        self.emit = Linear(width, sum(self.split_sizes))  # what a square shows to the others
        self.leaps = nn.Parameter(torch.empty(LEAP_CHANNELS, geometry.step_count(grid)))
        self.fc = Linear(width + gathered, 2 * width)
        self.proj = Linear(2 * width, width)

    def forward(
        self, x: Tensor, openness_logits: Tensor, next_squares: Tensor, step_indices: Tensor
    ) -> Tensor:
        """Update the features `x` [D, S, P], given the openness [S, P] and two tables from `geometry.py`."""
        emitted = _linear(self.emit.weight, x)
        ray_value, transparency, leap_value, pool_value = emitted.split(self.split_sizes)  # [channels, S, P]

        # Each channel may learn to see through some pieces, as an attack passes through the king it checks.
        openness = torch.sigmoid(openness_logits + transparency)
        along_lines = rays.scan_rays(RAY_SCALE * ray_value, openness, next_squares).flatten(0, 1)

        # This is a convolution as wide as the board, so that no piece can leap out of its reach.
        leap_weights = self.leaps.index_select(1, step_indices.flatten()).unflatten(1, step_indices.shape)
        across_leaps = leap_weights @ leap_value  # [channels, S, S] @ [channels, S, P]

        whole_board = (MAX_POOL_SCALE * pool_value.amax(1, keepdim=True)).expand_as(pool_value)

        gathered = torch.cat([x, along_lines, across_leaps, whole_board]).flatten(1)  # [channels, S · P]
        inner = (self.fc.weight @ gathered).relu_()
        return torch.addmm(x.flatten(1), self.proj.weight, inner).view_as(x)


class SightHead(nn.Module):
    """The board model's `MoveHead`.

    Its public methods number squares as White does, in their arguments and in their logits. Only
    `SquareFeatures` and the private methods use the mover's numbers.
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
        self.embed = Linear(width, width)
        self.openness = nn.Parameter(torch.empty(1, width))
        self.by_square = nn.Parameter(torch.empty(width, grid.squares, 1))  # a position embedding
        self.context = Linear(settings.width, width)  # adds the trunk's hidden state to every square
        self.blocks = nn.ModuleList(SightBlock(grid, width) for _ in range(settings.sight_blocks))

        # Only training reads these two, through `score_threats`.
        self.danger = nn.Parameter(torch.empty(1, width))
        self.check = nn.Parameter(torch.empty(width, 1))

        # The origin: a policy term straight from the hidden state, and an MLP on the square and the summary.
        self.origin = Linear(settings.width, grid.squares)
        self.origin_fc = Linear(width, width)
        self.origin_summary = Linear(width, width)
        self.origin_out = nn.Parameter(torch.empty(2, width))  # gives the policy and the legality

        # The target: a policy term straight from the hidden state, and the MLP of `pairs.py`.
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

    @property
    def macs_per_position(self) -> int:
        """The multiply-adds of the linear layers for one position. Some layers run once for every square."""
        squares = len(self.step_indices)
        per_square = count_macs(nn.ModuleList([self.embed, self.blocks, self.origin_fc, self.target_fc]))
        per_position = count_macs(self) - per_square
        return per_position + squares * per_square

    def encode_squares(self, head_input: HeadInput) -> SquareFeatures:
        """Compute each square's features, which all the scoring methods start from."""
        frame = self.frames[head_input.side]  # [P, S]
        occupants = self._embed_slots(head_input, frame)  # [D, S, P]
        openness_logits = _linear(self.openness, occupants)[0].float() + OPENNESS_BIAS  # [S, P]

        context = HIDDEN_STATE_SCALE * self.context.weight @ head_input.hidden.T  # [D, P]
        x = _linear(self.embed.weight, occupants) + self.by_square + context[:, None]
        for block in self.blocks:
            x = block(x, openness_logits, self.next_squares, self.step_indices)
        summary = MAX_POOL_SCALE * x.amax(1).T
        return SquareFeatures(x, summary, openness_logits.T, frame, head_input.hidden)

    def origins(self, encoded: SquareFeatures) -> MoveLogits:
        """Score every square as the origin: [P, S]. This is costly, because it scores every target too."""
        return self._origin_logits(encoded, self._score_all_pairs(encoded))

    def targets(self, encoded: SquareFeatures, origins: Tensor) -> MoveLogits:
        """Score every square as the target of the `origins` [P, k]: [P, k, S]."""
        pairs = self._score_pairs(encoded, encoded.frame.gather(1, origins))
        return self._target_logits(encoded, pairs)

    def score_all_moves(self, encoded: SquareFeatures) -> tuple[MoveLogits, MoveLogits]:
        """Score the origins [P, S], and the targets of every origin [P, S, S]."""
        pairs = self._score_all_pairs(encoded)
        return self._origin_logits(encoded, pairs), self._target_logits(encoded, pairs)

    def origin_logits(self, encoded: SquareFeatures) -> MoveLogits:
        """Score every square as the origin, without looking at its targets: [P, S].

        Training uses this cheap form when the legal sets teach it which origins can move.
        """
        from_square = _linear(self.origin_fc.weight, encoded.features)  # [D, S, P]
        from_summary = self.origin_summary.weight @ encoded.summary.T  # [D, P]
        inner = (from_square + from_summary[:, None]).relu_()
        policy, legality = _linear(self.origin_out, inner).float().mT  # each [P, S]
        return MoveLogits(
            policy.gather(1, encoded.frame) + self.origin(encoded.hidden),
            LEGALITY_SCALE * legality.gather(1, encoded.frame),
        )

    def promotions(self, encoded: SquareFeatures, origins: Tensor, targets: Tensor) -> Tensor:
        """Return logits [P, k, promotions + 1] for the moves from `origins` to `targets`, both [P, k]."""
        origins = encoded.frame.gather(1, origins)
        targets = encoded.frame.gather(1, targets)
        # The mean can count pieces, for rule sets that limit what a pawn may become.
        mean_features = _repeat_for_each(encoded.features.mean(1).T, origins)
        origin_features = _features_at(encoded.features, origins)
        target_features = _features_at(encoded.features, targets)
        inner = self.promotion_fc(torch.cat([origin_features, target_features, mean_features], 2))
        inner = inner + self.promotion_square(targets.reshape(-1, 1)).view_as(inner)  # [P, k, D]
        return (F.relu(inner) @ self.promotion_out).float()

    def score_threats(self, encoded: SquareFeatures) -> tuple[Tensor, Tensor]:
        """Return logits of where the mover's king would be attacked [P, S], and of its being in check [P].

        They are targets for training, and sampling never reads them.
        """
        danger = _linear(self.danger, encoded.features)[0].T.gather(1, encoded.frame).float()
        check = (encoded.summary @ self.check)[:, 0].float()
        return danger, check

    def init_std(self, name: str) -> float | None:
        """Return the initial standard deviation of a parameter that starts small, or None for any other."""
        if name.endswith(("leaps", "by_square")):
            return 0.05
        if name.endswith(("_out", "shapes", "by_step", "check", "danger")):
            return 0.1
        return None

    def _embed_slots(self, head_input: HeadInput, frame: Tensor) -> Tensor:
        """Return features [D, S, P] of each square by itself, as the mover sees it."""
        slots = head_input.slots.gather(2, frame[:, None].expand_as(head_input.slots))  # [P, channels, S]
        in_last_move = frame[:, None] == head_input.last_move[:, :, None]  # [P, 2, S]
        constant = torch.ones_like(slots[:, :1])
        inputs = torch.cat([slots, in_last_move, constant], 1).permute(1, 2, 0).contiguous()  # [inputs, S, P]
        # The inputs are given twice, and zeroed in the copy of the side that is not to move. So one product
        # applies White's matrix to some positions and Black's to the others.
        is_to_move = torch.stack([1 - head_input.side, head_input.side]).to(inputs.dtype)  # [2, P]
        inputs_by_side = (is_to_move[:, None, None] * inputs).flatten(0, 1)  # [2 · inputs, S, P]
        return F.relu(_linear(self.by_side, inputs_by_side))

    def _score_all_pairs(self, encoded: SquareFeatures) -> MoveLogits:
        """Return logits [P, S, S], with the origins in White's order and the targets in the mover's."""
        return self._score_pairs(encoded, origins=encoded.frame)

    def _score_pairs(self, encoded: SquareFeatures, origins: Tensor) -> MoveLogits:
        """Score every target of the `origins` [P, k]: [P, k, S]. Both are in the mover's numbers."""
        features = encoded.features
        origin_inputs = torch.cat(
            [_features_at(features, origins), _repeat_for_each(encoded.summary, origins)], 2
        )  # [P, k, 2 · D]
        by_origin, shape_weights = self.from_origin(origin_inputs).split([len(features), MOVE_SHAPES], 2)
        inputs = PairInputs(
            origins=origins,
            step_indices=self.step_indices,
            squares_between=self.squares_between,
            log_openness=F.logsigmoid(encoded.openness_logits),
            by_origin=by_origin,
            by_target=self.target_fc(features.flatten(1).T).unflatten(0, features.shape[1:]),
            by_step=self.by_step,
            by_clearness=self.by_clearness[0],
            output_weights=self.target_out,
        )
        policy, legality = score_pairs(inputs)  # each [P, k, S]
        legality = LEGALITY_SCALE * legality
        legality_by_step = shape_weights @ self.shapes  # [P, k, steps]
        return MoveLogits(policy, legality + legality_by_step.gather(2, self.step_indices[origins]))

    def _origin_logits(self, encoded: SquareFeatures, all_pairs: MoveLogits) -> MoveLogits:
        """Score the origins, and mark each down by how much the network doubts its most legal target.

        That spares the origin's own features from working out whether some move answers a check.
        """
        origin_logits = self.origin_logits(encoded)
        best_target = all_pairs.legality_logits.amax(2)  # [P, S]
        policy = origin_logits.policy_logits + F.logsigmoid(best_target)
        return MoveLogits(policy, origin_logits.legality_logits)

    def _target_logits(self, encoded: SquareFeatures, pairs: MoveLogits) -> MoveLogits:
        """Put the targets of scored pairs in White's order, and add the hidden state's policy term."""
        frame = encoded.frame[:, None].expand_as(pairs.policy_logits)
        policy = pairs.policy_logits.gather(2, frame)
        legality = pairs.legality_logits.gather(2, frame)
        return MoveLogits(policy + self.target(encoded.hidden)[:, None], legality)


def _linear(weight: Tensor, features: Tensor) -> Tensor:
    """Apply a matrix [outputs, inputs] to every square of [inputs, S, P], which gives [outputs, S, P]."""
    return (weight @ features.flatten(1)).unflatten(1, features.shape[1:])


def _features_at(features: Tensor, squares: Tensor) -> Tensor:
    """Select from features [D, S, P] those of some squares [P, k], which gives [P, k, D]."""
    return features.gather(1, squares.T.expand(len(features), -1, -1)).permute(2, 1, 0)


def _repeat_for_each(per_position: Tensor, origins: Tensor) -> Tensor:
    """Repeat a tensor [P, D] for each of the origins [P, k], which gives [P, k, D]."""
    return per_position[:, None].expand(-1, origins.shape[1], -1)
