"""heldout.json, which measures a dreamer along corpus games that it never trained on."""

from daydream.results.base import PlyBand, Result, ResultFile


class HeldOutLegalRates(Result):
    """The share of the dreamer's attempts that were legal, for two ways of choosing a move."""

    sampled: float | None
    """The legal rate of moves sampled at the file's `temperature`, four in each position."""
    argmax: float | None
    """The legal rate of the greedy move, which takes the likeliest choice at each step."""


class HeldOutBand(PlyBand):
    """The legal rates in one band of 20 plies."""

    positions: int
    """The number of positions in which the dreamer was asked for a move."""
    sampled: float | None
    """The legal rate of sampled moves."""
    argmax: float | None
    """The legal rate of the greedy move."""


class ModelAndUniform(Result):
    """A figure for the dreamer, beside the same figure for a baseline. Both are null if no move counted."""

    model: float | None
    """The dreamer's figure."""
    uniform: float | None
    """The figure of a player that picks uniformly among the legal moves."""


class HeldOutScores(ResultFile):
    """How a dreamer does along its corpus's validation games, up to ply 200.

    `loss` and `move_match` leave out the random plies that open a self-play game, since nothing could predict
    those.
    """

    FILE_NAME = "heldout.json"

    games: int
    """The number of games, which is at most 400."""
    positions: int
    """The number of positions in which the dreamer was asked. A character model is asked in every tenth."""
    temperature: float
    """The temperature of the sampled moves."""
    legal_rate: HeldOutLegalRates
    """The legal rates over all positions."""
    by_ply: list[HeldOutBand]
    """The legal rates by stage of the game."""
    loss: ModelAndUniform
    """The mean negative log-probability of the move that was played, in nats, at temperature 1."""
    move_match: ModelAndUniform
    """The share of positions in which the likeliest legal move is the one that was played."""
    model_sha256: str
    """The hash of the model's weights."""
