"""What a network's forward pass takes, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from daydream.model.tokenizers import Tokenizer


class EncodedPosition(NamedTuple):
    """A set-up position in a memory's terms. A game can begin there in place of the rule set's start."""

    slots: Tensor  # [recurrences, channels, squares]
    white_to_move: bool
    last_target: int  # the square on which the last move is taken to have ended
    # The game's first so many moves are not the user's. A FEN's en passant square implies one: a double step.
    implied_plies: int = 0

    @property
    def ply(self) -> int:
        """A ply at which the right side is to move. It is never 0, which stands for the rule set's start."""
        return 2 if self.white_to_move else 1


@dataclass(frozen=True, eq=False)
class EncodedGames:
    """The input of `Network.forward`: some games as tokens, one game after another with no padding."""

    tokenizer: Tokenizer
    moves: list[list[str]]  # each game in UCI
    tokens: Tensor  # [rows, …]: a row for each game's start, and then its moves' rows
    token_counts: list[int]  # the rows of `tokens` that each game has
    starts: Sequence[EncodedPosition | None] = ()  # empty if every game has the rule set's own start

    @property
    def lengths(self) -> list[int]:
        """The rows that each game has in the network's output."""
        starts = self.starts or [None] * len(self.moves)
        implied = [start.implied_plies if start else 0 for start in starts]
        return np.subtract(self.token_counts, implied).tolist()


class NetworkOutput(NamedTuple):
    """The result of `Network.forward`. Its games lie one after another, as those of the input do."""

    # [rows, vocabulary]: what comes after each row, as `Network.vocabulary` names it
    log_probs: Tensor
    # [moves]: each move of the games as a whole, with its promotion, given the moves before it
    move_log_probs: Tensor
    # [rows, squares, occupants]: what stands on each square. It means something only in a board model that
    # was taught boards, and it is None in a GPT.
    board_logits: Tensor | None = None
