"""balance.json, which says whether a rule set is fair, and book.json, the engine's opening book for it."""

from typing import Any, Literal

from daydream.formats.balance import StoredObject, upgrade_balance
from daydream.results.base import Interval, Result, ResultFile
from daydream.results.outcomes import (
    BalanceVerdict,
    GameResults,
    LadderRung,
    ResultTally,
    estimate_results,
    judge_balance,
)

PlayerKind = Literal["engine", "alphabeta", "alphazero"]


class OpeningBook(ResultFile):
    """The moves that the engine chooses among in the openings of the balance games."""

    FILE_NAME = "book.json"

    shortlists: dict[str, list[str]]
    """The moves that may be played in each position, best first. A position's key is the UCI moves that lead
    to it, joined by spaces."""


class BalancePlayer(Result):
    """The player that played both sides of some games."""

    kind: PlayerKind
    """Fairy-Stockfish, Daydream's alpha-beta player, or a trained AlphaZero network."""
    name: str
    """Its name. For the engine this holds the version, and for AlphaZero the size and the training."""
    nodes: int
    """Its search budget for a move. For AlphaZero, a node is a simulation."""
    median_depth: float | None
    """The median depth that its search reached. It is null for AlphaZero."""

    @property
    def budget_unit(self) -> str:
        """The word for what `nodes` counts."""
        return "simulations" if self.kind == "alphazero" else "nodes"


class GameLengths(Result):
    """The lengths of some games, in plies."""

    mean: float
    """The mean length."""
    median: float
    """The median length."""
    most: int
    """The length of the longest game."""


class SpecialMoveUse(Result):
    """How often *special moves* were played: moves that the baseline's rules forbid in the same position."""

    share_of_games: float
    """The share of the games that had at least one special move."""
    share_of_moves: float
    """The share of all moves that were special."""


class OpeningDiversity(Result):
    """How varied the openings were."""

    measure: Literal["prior_entropy", "shortlist_entropy"]
    """For AlphaZero it is the entropy of the network's prior. For the other players it is the entropy of
    their random picks from shortlists of good moves. The two cannot be compared."""
    plies: int
    """The number of plies that count as the opening."""
    nats: float
    """The entropy, summed over those plies and averaged over the games."""


class PieceValue(Result):
    """What a piece is worth, as fitted to the results of the games."""

    value: float
    """The worth in pawns."""
    interval: Interval
    """Its 95% interval, from resampling whole games."""


class _WhoPlayed(Result):
    """The key that comes first in `BudgetFigures`."""

    player: BalancePlayer
    """The player and its budget."""


class BudgetFigures(GameResults, _WhoPlayed):
    """What one player's games at one search budget were like."""

    plies: GameLengths
    """How long the games were."""
    branching_factor: float
    """The mean number of legal moves in a position."""
    endings: dict[str, int]
    """How many games ended in each way."""
    special_move: SpecialMoveUse | None
    """How often the players used moves that the baseline forbids. It is null unless there is a baseline with
    the same board and army."""
    opening_diversity: OpeningDiversity
    """How varied the openings were."""
    piece_values: dict[str, PieceValue | None] | None
    """The worth of each piece but the pawn and the king, by name. A piece has null if the two sides' counts
    of it differed in fewer than 10 games. The whole is null if a pawn's worth cannot be told from zero."""


class _WholeLadder(Result):
    """The keys that come first in `PlayerFigures`. They describe the games at all the budgets."""

    verdict: BalanceVerdict
    """Which side has the edge."""
    overall: GameResults
    """The results of the games at all the budgets together."""
    ladder: list[LadderRung]
    """The results at each budget, lowest first."""


class PlayerFigures(BudgetFigures, _WholeLadder):
    """All that one player's games say. The keys from `player` to `piece_values` are of the lowest budget."""

    higher_budget: BudgetFigures | None
    """The keys from `player` to `piece_values` for the highest budget, or null if only one was played."""


class BalanceProtocol(Result):
    """The `balance` settings that the games were played with. The first release had no precision or book."""

    precision: float | None = None
    """Play stopped once White's score was known to ± this. If it is null, all the games were played."""
    opening_margin: int
    """An opening move was picked among those within this many centipawns of the best."""
    book_positions: int | None = None
    """The greatest number of positions in the engine's opening book."""
    book_nodes: int | None = None
    """The engine's budget for each position of the book."""
    max_plies: int
    """The length at which a game was stopped."""
    seed: int
    """The seed of the games."""


class BalanceSampleGame(Result):
    """A game that the balance page shows."""

    game: int
    """Its number among the games at its budget, counted from 0."""
    nodes: int
    """The search budget for a move."""
    result: str
    """`1-0`, `0-1`, `1/2-1/2`, or `*` for a game that was stopped."""
    ending: str
    """How it ended, such as `checkmate`."""
    moves: str
    """Its UCI moves, joined by spaces."""


class BalanceSamples(Result):
    """A few games, chosen to show each result."""

    rules: dict[str, Any]
    """The rule set, with the keys of `rules.json`, so that the games can be replayed from this file alone."""
    games: list[BalanceSampleGame]
    """Up to six games."""


class _BalanceSubject(ResultFile):
    """The keys that come first in balance.json."""

    tier: str
    """The tier's name."""
    rules: str
    """The name of the rule set."""
    baseline: str | None
    """The tier that this one is compared with."""
    arbiter: str
    """The program that lists the legal moves: `generator` or `engine`."""
    asymmetries: list[str]
    """A sentence for each way in which the two sides' rules differ."""
    warnings: list[str]
    """A sentence for each flaw of the start position, as `daydream rules` prints them."""
    protocol: BalanceProtocol
    """The settings of the games."""


class Balance(PlayerFigures, _BalanceSubject):
    """Whether a rule set is fair to both sides, and how often it is drawn.

    The keys from `verdict` to `higher_budget` describe the games of the main player, `balance.player`.
    Among them, those from `player` to `piece_values` are of its lowest budget.
    """

    FILE_NAME = "balance.json"

    engine: PlayerFigures | None
    """The figures of the engine's games, or null if it played none."""
    alphabeta: PlayerFigures | None
    """The figures of the alpha-beta player's games, or null if it played none."""
    samples: BalanceSamples | None = None
    """A few of the main player's games. The first release kept none."""

    @classmethod
    def upgrade(cls, content: StoredObject) -> StoredObject:
        return upgrade_balance(content, _judge_stored_ladder)


def _judge_stored_ladder(stored_ladder: list[StoredObject]) -> StoredObject:
    """Work out the keys `verdict`, `overall` and `ladder` from the stored results at each budget."""
    ladder = [LadderRung.model_validate(rung) for rung in stored_ladder]
    tally = ResultTally(
        wins=sum(rung.white_wins for rung in ladder),
        draws=sum(rung.draws for rung in ladder),
        losses=sum(rung.black_wins for rung in ladder),
    )
    capped = sum(rung.capped for rung in ladder)
    games = sum(rung.games for rung in ladder)
    overall = estimate_results(tally, capped, games)
    return _WholeLadder(verdict=judge_balance(overall, ladder), overall=overall, ladder=ladder).to_dict()
