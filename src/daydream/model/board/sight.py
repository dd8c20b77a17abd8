"""The sight head: each square looks along the board's lines, then origins and targets are scored.

Its weights are shared between squares, and it sees the board from the side of the mover. It is told which
squares lie in line and how far apart, and nothing of pieces or rules.

Shapes: P positions, S squares, D features of a square, k origins of a position. Features come first and
positions last, so that joining features copies whole blocks, and one look serves many positions at once.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.game.notation import Grid
from daydream.model.board import geometry, rays
from daydream.model.board.memory import HeadInput, MoveLogits
from daydream.model.board.pairs import Pairs, score_pairs
from daydream.model.layers.basic import Embedding, Linear, multiplies
from daydream.settings import ModelSettings

RAYS = 12  # channels that each square gathers along each line
LEAPS = 8  # channels that each square gathers through a learned pattern of steps
POOLED = 8  # channels whose maximum over the board every square is told
SHAPES = 24  # learned patterns of steps, of which an origin mixes its targets' legality


class SquareFeatures(NamedTuple):
    """A position after the sight blocks. Squares are numbered as the mover sees them."""

    features: Tensor  # [D, S, P]
    summary: Tensor  # [P, D]: the whole board
    openness_logits: Tensor  # [P, S]
    frame: Tensor  # [P, S]: from the mover's numbers to White's, and back
    hidden: Tensor  # [P, width]


class SightBlock(nn.Module):
    """One round of looking. It is enough to find attacks and pins."""

    def __init__(self, grid: Grid, width: int) -> None:
        super().__init__()
        self.sizes = [RAYS, RAYS, LEAPS, POOLED]
        self.emit = Linear(width, sum(self.sizes))
        self.leaps = nn.Parameter(torch.empty(LEAPS, geometry.step_count(grid)))
        self.fc = Linear(width + len(geometry.DIRECTIONS) * RAYS + LEAPS + POOLED, 2 * width)
        self.proj = Linear(2 * width, width)

    def forward(self, x: Tensor, openness_logits: Tensor, following: Tensor, steps: Tensor) -> Tensor:
        value, glass, leaper, pooled = _mix(self.emit.weight, x).split(self.sizes)  # [channels, S, P]
        # Each channel may learn to see through some pieces, as an attack passes through the king it checks.
        openness = torch.sigmoid(openness_logits + glass)
        along_lines = rays.look(0.3 * value, openness, following).flatten(0, 1)

        # A convolution as wide as the board, so that no piece leaps out of its reach.
        patterns = self.leaps.index_select(1, steps.flatten()).unflatten(1, steps.shape)  # [LEAPS, S, S]
        across_steps = patterns @ leaper

        anywhere = (0.3 * pooled.amax(1, keepdim=True)).expand_as(pooled)
        seen = torch.cat([x, along_lines, across_steps, anywhere]).flatten(1)
        inner = (self.fc.weight @ seen).relu_()
        return torch.addmm(x.flatten(1), self.proj.weight, inner).view_as(x)


class SightHead(nn.Module):
    frames: Tensor
    steps: Tensor
    following: Tensor
    between: Tensor

    def __init__(self, grid: Grid, promotions: int, settings: ModelSettings) -> None:
        super().__init__()
        self.register_buffer("frames", geometry.frames(grid), persistent=False)
        self.register_buffer("steps", geometry.displacements(grid), persistent=False)
        self.register_buffer("following", geometry.next_squares(grid), persistent=False)
        self.register_buffer("between", geometry.squares_between(grid), persistent=False)
        width = settings.sight_width
        steps = geometry.step_count(grid)

        # A cell's channels, whether the last move left or reached it, and a constant: once for each side.
        self.by_side = nn.Parameter(torch.empty(width, 2 * (settings.memory + 3)))
        self.embed = Linear(width, width)
        self.openness = nn.Parameter(torch.empty(1, width))
        self.by_square = nn.Parameter(torch.empty(width, grid.squares, 1))
        self.context = Linear(settings.width, width)
        self.blocks = nn.ModuleList(SightBlock(grid, width) for _ in range(settings.sight_blocks))
        # These two serve training's board targets. Sampling never reads them.
        self.danger = nn.Parameter(torch.empty(1, width))
        self.check = nn.Parameter(torch.empty(width, 1))

        self.origin = Linear(settings.width, grid.squares)
        self.origin_fc = Linear(width, width)
        self.origin_summary = Linear(width, width)
        self.origin_out = nn.Parameter(torch.empty(2, width))

        self.target = Linear(settings.width, grid.squares)
        self.target_fc = Linear(width, width)
        self.from_origin = Linear(2 * width, width + SHAPES)
        self.by_step = nn.Parameter(torch.empty(steps, width))
        self.by_clearness = nn.Parameter(torch.empty(1, width))
        self.target_out = nn.Parameter(torch.empty(2, width))
        self.shapes = nn.Parameter(torch.empty(SHAPES, steps))

        self.promotion_fc = Linear(3 * width, width)
        self.promotion_square = Embedding(grid.squares, width)
        self.promotion_out = nn.Parameter(torch.empty(width, promotions + 1))

    @property
    def multiplies(self) -> int:
        """For one position. Some matrices serve every square."""
        by_square = multiplies(nn.ModuleList([self.embed, self.blocks, self.origin_fc, self.target_fc]))
        return multiplies(self) + (len(self.steps) - 1) * by_square

    def look(self, view: HeadInput) -> SquareFeatures:
        frame = self.frames[view.side]  # [P, S]
        cells = view.cells.gather(2, frame[:, None].expand_as(view.cells))  # [P, channels, S]
        marks = frame[:, None] == view.last[:, :, None]  # [P, 2, S]
        inputs = torch.cat([cells, marks, torch.ones_like(cells[:, :1])], 1).permute(1, 2, 0).contiguous()
        sides = torch.stack([1 - view.side, view.side]).to(inputs.dtype)[:, None, None]
        pieces = F.relu(_mix(self.by_side, (sides * inputs).flatten(0, 1)))  # [D, S, P]
        openness_logits = _mix(self.openness, pieces)[0].float() + 1  # [S, P]

        context = 0.2 * self.context.weight @ view.hidden.T  # [D, P]
        x = _mix(self.embed.weight, pieces) + self.by_square + context[:, None]
        for block in self.blocks:
            x = block(x, openness_logits, self.following, self.steps)
        return SquareFeatures(x, 0.3 * x.amax(1).T, openness_logits.T, frame, view.hidden)

    def origins(self, scene: SquareFeatures) -> MoveLogits:
        return self._origins(scene, self._pairs(scene, scene.frame))

    def every_move(self, scene: SquareFeatures) -> tuple[MoveLogits, MoveLogits]:
        pairs = self._pairs(scene, scene.frame)
        return self._origins(scene, pairs), self._targets(scene, pairs)

    def glance(self, scene: SquareFeatures) -> MoveLogits:
        """Origins, from each square's own features."""
        inner = (
            _mix(self.origin_fc.weight, scene.features)
            + (self.origin_summary.weight @ scene.summary.T)[:, None]
        )
        policy, legality = _mix(self.origin_out, inner.relu_()).float().mT  # [P, S]
        return MoveLogits(
            policy.gather(1, scene.frame) + self.origin(scene.hidden),
            2 * legality.gather(1, scene.frame),
        )

    def targets(self, scene: SquareFeatures, origins: Tensor) -> MoveLogits:
        return self._targets(scene, self._pairs(scene, scene.frame.gather(1, origins)))

    def _origins(self, scene: SquareFeatures, pairs: MoveLogits) -> MoveLogits:
        """A square counts only as far as the network believes in its best target."""
        glance = self.glance(scene)
        best = pairs.legality_logits.amax(2)  # [P, S]
        return MoveLogits(glance.policy_logits + F.logsigmoid(best), glance.legality_logits)

    def _targets(self, scene: SquareFeatures, pairs: MoveLogits) -> MoveLogits:
        frame = scene.frame[:, None].expand_as(pairs.policy_logits)
        policy, legality = (logits.gather(2, frame) for logits in pairs)
        return MoveLogits(policy + self.target(scene.hidden)[:, None], legality)

    def _pairs(self, scene: SquareFeatures, origins: Tensor) -> MoveLogits:
        """A target is scored by the two squares, the step between them, and how clear the line between is.

        [P, k] → [P, k, S], both in the mover's numbers.
        """
        mover = torch.cat([_at(scene.features, origins), _beside(scene.summary, origins)], 2)
        from_origin, shape = self.from_origin(mover).split([len(scene.features), SHAPES], 2)
        policy, legality = score_pairs(
            Pairs(
                origins=origins,
                steps=self.steps,
                between=self.between,
                log_openness=F.logsigmoid(scene.openness_logits),
                by_origin=from_origin,
                by_target=self.target_fc(scene.features.flatten(1).T).unflatten(0, scene.features.shape[1:]),
                by_step=self.by_step,
                by_clearness=self.by_clearness[0],
                out=self.target_out,
            )
        )  # [P, k, S]
        return MoveLogits(policy, 2 * legality + (shape @ self.shapes).gather(2, self.steps[origins]))

    def promotions(self, scene: SquareFeatures, origins: Tensor, targets: Tensor) -> Tensor:
        origins = scene.frame.gather(1, origins)
        targets = scene.frame.gather(1, targets)
        # The mean counts pieces, for rules that limit what a pawn may become.
        census = _beside(scene.features.mean(1).T, origins)
        inner = self.promotion_fc(
            torch.cat([_at(scene.features, origins), _at(scene.features, targets), census], 2)
        )
        inner = inner + self.promotion_square(targets.reshape(-1, 1)).view_as(inner)
        return (F.relu(inner) @ self.promotion_out).float()

    def threats(self, scene: SquareFeatures) -> tuple[Tensor, Tensor]:
        """For training: logits of where the king would be attacked, [P, S], and of check, [P]."""
        danger = _mix(self.danger, scene.features)[0].T.gather(1, scene.frame)
        return danger.float(), (scene.summary @ self.check)[:, 0].float()

    def init_std(self, name: str, parameter: Tensor) -> float | None:
        """For the parameters that start smaller than the network's other tables."""
        if name.endswith(("leaps", "by_square")):
            return 0.05
        return 0.1 if name.endswith(("_out", "shapes", "by_step", "check", "danger")) else None


def _mix(weight: Tensor, features: Tensor) -> Tensor:
    """[outputs, inputs] on [inputs, S, P] → [outputs, S, P]"""
    return (weight @ features.flatten(1)).unflatten(1, features.shape[1:])


def _at(features: Tensor, squares: Tensor) -> Tensor:
    """[D, S, P] at [P, k] → [P, k, D]"""
    return features.gather(1, squares.T.expand(len(features), -1, -1)).permute(2, 1, 0)


def _beside(each_position: Tensor, origins: Tensor) -> Tensor:
    """[P, n] → [P, k, n]"""
    return each_position[:, None].expand(-1, origins.shape[1], -1)
