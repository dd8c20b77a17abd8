"""What the two heads of a board model are given, and what they return.

A move is sampled from the *move head* in three stages: an origin square, then a target given the origin, and
then a promotion given both. Nothing is masked, so every combination has some probability. `sight.py`
implements it.

The *occupant head* reads each slot of the memory as a piece or an empty square. No move is chosen through it.
A next-move model has one too, but nothing trains it or reads it.
"""

from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.model.interventions import Interceptor
from daydream.settings import ModelSettings

# This is added to the logit of "empty", so that a slot of zeros reads as an empty square. Without it, a slot
# of zeros comes to mean "a piece that has moved".
EMPTY_SQUARE_BIAS = 7.0


class HeadInput(NamedTuple):
    """What the memory hands to the move head at each position."""

    hidden: Tensor  # [positions, width]: the trunk's last hidden state
    slots: Tensor  # [positions, channels, squares]
    last_move: Tensor  # [positions, 2]: the origin and the target of the move that was just read
    side: Tensor  # [positions]: the parity of the ply, which is 0 when White is to move

    def select(self, positions: Tensor) -> "HeadInput":
        """Return the input at the positions with these indices."""
        return HeadInput(*(tensor.index_select(0, positions) for tensor in self))


class MoveLogits(NamedTuple):
    """Two learned scores for each option of a choice, such as each pair of an origin and a target.

    They are kept apart so that training can teach the rules and the choice among legal moves separately.
    """

    policy_logits: Tensor  # how much the network likes the option
    legality_logits: Tensor  # how sure the network is that the option is legal

    @property
    def logits(self) -> Tensor:
        """The logits that are sampled: the policy, plus the log-probability of being legal."""
        return self.policy_logits + F.logsigmoid(self.legality_logits)


class MoveHead(Protocol):
    """The interface of a move head. In the shapes, k is the number of origins asked about in a position."""

    def __call__(self, head_input: HeadInput, intercept: Interceptor = ...) -> Any:
        """Do the work that the three stages share. The other methods take the result as `encoded`."""

    def origins(self, encoded: Any) -> Tensor:
        """Score every square as the origin: [positions, squares]."""

    def targets(self, encoded: Any, origins: Tensor) -> Tensor:
        """Score every square as the target of the `origins` [positions, k]: [positions, k, squares]."""

    def score_all_moves(self, encoded: Any) -> tuple[Tensor, Tensor]:
        """Score the origins [positions, squares], and the targets of each [positions, squares, squares]."""

    def promotions(self, encoded: Any, origins: Tensor, targets: Tensor) -> Tensor:
        """Return logits [positions, k, promotions + 1] for k moves in each position. Index 0 is none."""


class OccupantHead(nn.Module):
    """A linear map from a slot to what stands on its square. The `boards` loss trains it."""

    empty_square_bias: Tensor

    def __init__(self, piece_types: int, settings: ModelSettings) -> None:
        super().__init__()
        occupants = 1 + 2 * piece_types  # an empty square, and then each type of piece in both colours
        self.occupant = nn.Parameter(torch.empty(settings.memory, occupants))
        bias = torch.zeros(occupants)
        bias[0] = EMPTY_SQUARE_BIAS
        self.register_buffer("empty_square_bias", bias, persistent=False)

    def forward(self, slots: Tensor) -> Tensor:
        """Map slots [positions, channels, squares] to logits [positions, occupants, squares]."""
        logits = self.occupant.T.expand(len(slots), -1, -1) @ slots
        return logits.float() + self.empty_square_bias[:, None]
