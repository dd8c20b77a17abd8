"""The second stage of a board model: the sight head, which turns the memory's slots into logits for a move.

Whether a move is legal depends mostly on what lies along lines, so the head is built to look along them:

1. The ranks are mirrored if Black is to move, so that the mover always plays up the board.
2. Each square's slot becomes a vector of features, and an *openness* from 0 to 1. That says how freely a line
   passes through the square, so it can learn to mean "empty".
3. In each `SightBlock`, every square gathers features from the squares that it can see. That is how it can
   learn that it is attacked, or that its piece is pinned.
4. Each pair of an origin and a target is scored from their features, the step between them, and the openness
   of the line between them. One softmax runs over all the pairs.

Most weights are shared between the squares. The head is told which squares lie in line, how far apart they
are, and which steps are mirror images of each other. It is told nothing about pieces or rules.

In the shapes, P is positions, S squares, D the features of a square, and k the moves that are asked about in
a position.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.game.notation import Grid
from daydream.model.board import geometry, rays
from daydream.model.board.blocking import Blocking
from daydream.model.board.head import HeadInput, MoveLogits
from daydream.model.board.pairs import score_pairs
from daydream.model.board.squares import SquareLinear, StepTable, features_at, linear, slot_inputs
from daydream.model.interventions import NO_INTERCEPTOR, Interceptor
from daydream.model.layers.basic import Embedding, Linear, count_macs
from daydream.settings import ModelSettings

RAY_CHANNELS = 6  # what a square gathers along straight lines, and as many again along diagonals
LEAP_CHANNELS = 8  # what a square gathers through learned patterns of steps
POOLED_CHANNELS = 8  # what a square is told of the whole board
LEGALITY_UNITS = 28  # the terms of a pair's legality, in the sum of `pairs.py`
POLICY_UNITS = 4  # the terms of a pair's policy

# Fixed factors on some terms. Stored weights were trained with them, so they are part of the architecture.
RAY_SCALE = 0.5
SUM_POOL_SCALE = 0.1
MAX_POOL_SCALE = 0.3
COUNT_SCALE = 5
HIDDEN_STATE_SCALE = 0.2
LEGALITY_SCALE = 2
OPENNESS_BIAS = 1
PASSABLE_BIAS = 2
SENSITIVITY_BIAS = 0.5
COUNT_BIAS = -4
SUMMARY_LEAK = 0.3  # With a plain ReLU, most of the summary's features die.
LEGALITY_LEAK = 0.2  # the share of a pair's legality that is added to its policy

# The names of the head's two activations.
SQUARES = "head.squares"
SUMMARY = "head.summary"


@dataclass(frozen=True)
class SquareFeatures:
    """Positions after the sight blocks, and the scores of their moves. Squares are in the mover's order."""

    features: Tensor  # [D, S, P]
    summary: Tensor  # [D, 1, P]: features of the whole board
    counted_logits: Tensor  # [piece types, S, P]: whether each square adds to each count
    openness_logits: Tensor  # [P, S]
    pairs: MoveLogits  # each [P, origins, targets]
    frame: Tensor  # [P, S]: indices that convert the mover's square numbers to White's, and back

    @cached_property
    def pair_logits(self) -> Tensor:
        """The logits of the pairs, [P, origins, targets]. Every stage of a move reads them."""
        return self.pairs.logits

    @cached_property
    def origin_logits(self) -> Tensor:
        """The logits of the origins, [P, S]. An origin counts as much as its targets together."""
        return self.pair_logits.logsumexp(2)

    def last_position(self) -> "SquareFeatures":
        return SquareFeatures(
            self.features[..., -1:],
            self.summary[..., -1:],
            self.counted_logits[..., -1:],
            self.openness_logits[-1:],
            MoveLogits(*(logits[-1:] for logits in self.pairs)),
            self.frame[-1:],
        )


class SightBlock(nn.Module):
    """A residual block in which every square gathers features from other squares, and passes them to an MLP.

    A square gathers along its lines, through learned patterns of steps, and from the whole board. One block
    is enough to find attacks and pins.
    """

    next_squares: Tensor

    def __init__(self, grid: Grid, width: int) -> None:
        super().__init__()
        directions = torch.tensor([geometry.STRAIGHT, geometry.DIAGONAL])
        self.register_buffer("next_squares", geometry.next_squares(grid)[directions], persistent=False)
        self.split_sizes = [2 * RAY_CHANNELS, RAY_CHANNELS, LEAP_CHANNELS, POOLED_CHANNELS]
        gathered = 4 * RAY_CHANNELS + LEAP_CHANNELS + POOLED_CHANNELS
        self.emit = SquareLinear(width, sum(self.split_sizes))  # what a square shows to the others
        self.leaps = StepTable(LEAP_CHANNELS, grid)
        self.fc = SquareLinear(width + gathered, 2 * width)
        self.proj = SquareLinear(2 * width, width)

    def forward(self, x: Tensor, openness_logits: Tensor) -> Tensor:
        """Update the features `x` [D, S, P], given the logits of the openness [S, P]."""
        emitted = self.emit(x)
        ray_values, transparency, leap_value, pool_value = emitted.split(self.split_sizes)  # [channels, S, P]

        # Each channel may learn to see through some pieces, as an attack passes through the king it checks.
        openness = torch.sigmoid(openness_logits + transparency)
        gathered = [x]
        for value, next_squares in zip((RAY_SCALE * ray_values).chunk(2), self.next_squares, strict=True):
            seen = rays.scan_rays(value, openness, next_squares)  # [channels, 4 directions, S, P]
            # The sum lets what is learned in one direction serve all four.
            gathered += [seen.sum(1), products_across(seen)]

        # This is a convolution as wide as the board, so that no piece can leap out of its reach.
        gathered.append(self.leaps() @ leap_value)  # [channels, S, S] @ [channels, S, P]
        gathered.append(_sum_over_board(pool_value).expand_as(pool_value))

        return x + self.proj(self.fc(torch.cat(gathered)).relu())


class PairScorer(nn.Module):
    """Scores every pair of an origin and a target, for its legality and for the policy."""

    def __init__(self, grid: Grid, settings: ModelSettings) -> None:
        super().__init__()
        width = settings.sight_width
        units = LEGALITY_UNITS + POLICY_UNITS
        # After the units' factors, both lists have one number for how much the policy likes the square.
        # An origin then has two sensitivities: to squares on its line that are not open, and to those that
        # are not passable. The target's last number is the logit that the square is passable.
        self.origin_sizes = [LEGALITY_UNITS, POLICY_UNITS, 1, 2]
        self.target_sizes = [LEGALITY_UNITS, POLICY_UNITS, 1, 1]
        self.as_origin = SquareLinear(width, sum(self.origin_sizes))
        self.as_target = SquareLinear(width, sum(self.target_sizes))
        self.summary_to_origin = SquareLinear(width, sum(self.origin_sizes))
        self.summary_to_target = SquareLinear(width, sum(self.target_sizes))
        self.steps = StepTable(units, grid)
        self.blocking = Blocking(grid)
        # The trunk's hidden state also adds to the policy directly, which suits the moves of an opening.
        self.origin = Linear(settings.width, grid.squares)
        self.target = Linear(settings.width, grid.squares)

    def forward(
        self, x: Tensor, summary: Tensor, openness_logits: Tensor, hidden: Tensor, frame: Tensor
    ) -> MoveLogits:
        """Return logits [P, S, S]. `hidden` is the trunk's, and the rest is as in `SquareFeatures`."""
        origin_offset = self.summary_to_origin(summary)
        # A target's factors start near 1, so that a unit can first learn from the origin and the step alone.
        target_offset = self.summary_to_target(summary) + 1
        by_origin = self.as_origin(x, origin_offset).permute(2, 0, 1)  # [P, units, S]
        by_target = self.as_target(x, target_offset).permute(2, 0, 1)
        origin_legality, origin_policy, origin_liking, sensitivity = by_origin.split(self.origin_sizes, 1)
        target_legality, target_policy, target_liking, passable = by_target.split(self.target_sizes, 1)
        step_legality, step_policy = self.steps().transpose(0, 1).split([LEGALITY_UNITS, POLICY_UNITS], 1)

        legality = score_pairs(origin_legality, target_legality, LEGALITY_SCALE * step_legality)
        sensitivity = LEGALITY_SCALE * F.softplus(sensitivity.float() + SENSITIVITY_BIAS)  # [P, 2, S]
        legality = self.blocking(legality, F.logsigmoid(openness_logits), sensitivity[:, 0])
        # The openness knows only a square's own slot. Being passable also depends on what the square has
        # seen, so it can learn that a castling king may not cross an attacked square.
        log_passable = F.logsigmoid(passable[:, 0].float() + PASSABLE_BIAS)
        legality = self.blocking(legality, log_passable, sensitivity[:, 1])

        policy = score_pairs(origin_policy, target_policy, step_policy)
        policy += (origin_liking[:, 0] + self.origin(hidden).gather(1, frame))[:, :, None]
        policy += (target_liking[:, 0] + self.target(hidden).gather(1, frame))[:, None, :]
        # The log-sigmoid of a large legality is flat. Without this leak, a next-move model that is sure of a
        # move gets no gradient with which to learn that a check forbids it, and errs three times as often.
        policy.add_(legality, alpha=LEGALITY_LEAK)
        return MoveLogits(policy, legality)


class SightHead(nn.Module):
    """The `MoveHead` of board models and next-move models.

    Its methods number squares as White does, in their arguments and in their results. Only `SquareFeatures`
    uses the mover's numbers.
    """

    frames: Tensor

    def __init__(self, grid: Grid, promotions: int, piece_types: int, settings: ModelSettings) -> None:
        super().__init__()
        self.register_buffer("frames", geometry.squares_by_side(grid), persistent=False)
        width = settings.sight_width

        # From slots to features.
        self.by_side = nn.Parameter(torch.empty(width, 2 * (settings.memory + 3)))  # It reads `slot_inputs`.
        self.embed = SquareLinear(width, width)
        self.openness = nn.Parameter(torch.empty(1, width))
        self.by_square = nn.Parameter(torch.empty(width, grid.squares, 1))  # a position embedding
        # This adds the trunk's hidden state to every square.
        self.context = SquareLinear(settings.width, width, HIDDEN_STATE_SCALE)
        self.blocks = nn.ModuleList(SightBlock(grid, width) for _ in range(settings.sight_blocks))
        self.pairs = PairScorer(grid, settings)
        self.summary_fc = SquareLinear(2 * width, width)

        # The promotion: an MLP on the origin, the target, and counts of several learned kinds of square.
        # Some rule sets limit what a pawn may become by the pieces that are on the board.
        self.counted = nn.Parameter(torch.empty(piece_types, width))
        self.promotion_fc = Linear(2 * width + piece_types, width)
        self.promotion_square = Embedding(grid.squares, width)  # says where the target lies
        self.promotion_out = nn.Parameter(torch.empty(width, 2 * (promotions + 1)))  # policy and legality

        # Only a board model's training reads these two, through `score_threats`.
        self.danger = nn.Parameter(torch.empty(1, width))
        self.check = nn.Parameter(torch.empty(2, width))  # for any check, and for a double one

    @property
    def macs_per_position(self) -> int:
        """The multiply-adds for one position, in the linear layers, the leaps and the sums over pairs."""
        squares = self.frames.shape[1]
        on_each_square = nn.ModuleList([self.embed, self.blocks, self.pairs.as_origin, self.pairs.as_target])
        per_position = count_macs(self) - count_macs(on_each_square)
        per_square = count_macs(on_each_square) + self.by_side.numel() + self.counted.numel()
        per_pair = LEGALITY_UNITS + POLICY_UNITS + len(self.blocks) * LEAP_CHANNELS
        return per_position + squares * per_square + squares**2 * per_pair

    def forward(self, head_input: HeadInput, intercept: Interceptor = NO_INTERCEPTOR) -> SquareFeatures:
        """Compute each square's features, and score every pair of squares."""
        frame = self.frames[head_input.side]  # [P, S]
        occupants = linear(self.by_side, slot_inputs(head_input, frame)).relu_()  # [D, S, P]
        openness_logits = linear(self.openness, occupants)[0].float() + OPENNESS_BIAS  # [S, P]
        counted_logits = linear(self.counted, occupants).float() + COUNT_BIAS

        context = self.context(head_input.hidden.T)  # [D, P]
        x = self.embed(occupants, self.by_square) + context[:, None]
        for block in self.blocks:
            x = block(x, openness_logits)
        if intercept.wants(SQUARES):
            x = _in_other_frame(
                intercept(SQUARES, _in_other_frame(x, frame), row_axis=2, feature_axis=0), frame
            )
        # A maximum can tell that something is on the board, such as a check, and a sum can count it.
        pooled = torch.cat([_sum_over_board(x), MAX_POOL_SCALE * x.amax(1, keepdim=True)])
        summary = F.leaky_relu(self.summary_fc(pooled), SUMMARY_LEAK)
        if intercept.wants(SUMMARY):
            summary = intercept(SUMMARY, summary[:, 0], row_axis=1, feature_axis=0)[:, None]
        pairs = self.pairs(x, summary, openness_logits.T, head_input.hidden, frame)
        return SquareFeatures(x, summary, counted_logits, openness_logits.T, pairs, frame)

    def origins(self, encoded: SquareFeatures) -> Tensor:
        """Score every square as the origin: [P, S]."""
        return encoded.origin_logits.gather(1, encoded.frame)

    def targets(self, encoded: SquareFeatures, origins: Tensor) -> Tensor:
        """Score every square as the target of the `origins` [P, k]: [P, k, S]."""
        frame = encoded.frame
        rows = frame.gather(1, origins)[:, :, None].expand(-1, -1, frame.shape[1])
        logits = encoded.pair_logits.gather(1, rows)
        return logits.gather(2, frame[:, None].expand_as(logits))

    def score_all_moves(self, encoded: SquareFeatures) -> tuple[Tensor, Tensor]:
        """Score the origins [P, S], and the targets of every origin [P, S, S]."""
        every_square = self.frames[0].expand_as(encoded.frame)
        return self.origins(encoded), self.targets(encoded, every_square)

    def promotions(self, encoded: SquareFeatures, origins: Tensor, targets: Tensor) -> Tensor:
        """Return logits [P, k, promotions + 1] for the moves from `origins` to `targets`, both [P, k]."""
        return self.score_promotions(encoded, origins, targets).logits

    def score_promotions(self, encoded: SquareFeatures, origins: Tensor, targets: Tensor) -> MoveLogits:
        """Return the two parts of the logits of `promotions`."""
        origins = encoded.frame.gather(1, origins)
        targets = encoded.frame.gather(1, targets)
        counts = encoded.counted_logits.sigmoid().sum(1, keepdim=True)  # [piece types, 1, P]
        # The logarithm keeps a count of twelve pawns from drowning out a count of one queen.
        counts = COUNT_SCALE * (counts.log1p() - 1).permute(2, 1, 0).expand(-1, origins.shape[1], -1)
        inputs = [features_at(encoded.features, origins), features_at(encoded.features, targets), counts]
        inner = self.promotion_fc(torch.cat(inputs, 2))  # [P, k, D]
        inner = inner + self.promotion_square(targets.reshape(-1, 1)).view_as(inner)
        policy, legality = (F.relu(inner) @ self.promotion_out).float().chunk(2, 2)
        return MoveLogits(policy, LEGALITY_SCALE * legality)

    def score_threats(self, encoded: SquareFeatures) -> tuple[Tensor, Tensor]:
        """Return logits of where the mover's king would be attacked, and of its being in check.

        The first is [P, S]. The second is [P, 2], for at least one checking piece and for at least two. They
        are targets for training, and sampling never reads them.
        """
        danger = linear(self.danger, encoded.features)[0].T.gather(1, encoded.frame)
        check = linear(self.check, encoded.summary)[:, 0].T
        return danger.float(), check.float()

    def init_std(self, name: str, parameter: Tensor) -> float | None:
        """Return the initial standard deviation of a parameter that starts small, or None for any other."""
        if name.endswith(("leaps.by_group", "by_square")):
            return 0.05
        if name.endswith(("steps.by_group", "promotion_out", "check", "danger")):
            return 0.1
        if name.endswith(("_origin.weight", "_target.weight")):
            return 0.5 * parameter.shape[1] ** -0.5
        return None


def products_across(seen: Tensor) -> Tensor:
    """Multiply what each square sees one way along a line by what it sees the other way.

    That lets a square tell that it lies between two things, such as a king and a rook. `seen` is
    [channels, 4 directions, S, P]. The first half of the channels is paired with the second, on each of the
    two lines, so the result is [channels, S, P].
    """
    first, second = seen.chunk(2)
    one_way, other_way = (first * second.flip(1)).chunk(2, 1)  # each [channels / 2, 2 lines, S, P]
    return (one_way + other_way.flip(1)).flatten(0, 1)


def _in_other_frame(features: Tensor, frame: Tensor) -> Tensor:
    """Renumber the squares of features [D, S, P], from the mover's numbers to White's, or back."""
    return features.gather(1, frame.T.expand_as(features))


def _sum_over_board(features: Tensor) -> Tensor:
    """Sum the positive part of each feature over the board, from [channels, S, P] to [channels, 1, P]."""
    return SUM_POOL_SCALE * features.relu().sum(1, keepdim=True)
