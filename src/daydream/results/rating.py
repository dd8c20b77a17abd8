"""A dreamer's rating.json, and the JSON that `daydream rate` prints. docs/rating.md defines their terms."""

from daydream.results.base import Interval, PlyBand, Result, ResultFile
from daydream.results.calibration import CalibrationPool, PerformanceTest


class PerformanceTests(Result):
    """The moves that were played, against those that a player of some rating is projected to make."""

    rating: int
    """The rating that the projections are for."""
    weights: str
    """`unit` if every turn counts the same, or `expectation` if each counts by its difficulty."""
    move_match: PerformanceTest
    """How often the engine's first move was played."""
    equal_value: PerformanceTest
    """How often a move as good as the engine's first was played."""
    scaled_difference: PerformanceTest
    """The mean error of a move, in pawns, with errors in unequal positions scaled down."""


class MeanDifficulty(Result):
    """How hard the positions were, on average."""

    weights: str
    """With `unit`, difficulty is in pawns. With `expectation`, the average position has a difficulty of 1."""
    faced: float | None
    """The mean difficulty of the player's own turns."""
    challenge_created: float | None
    """The mean difficulty of the opponents' turns."""


class ValuedMove(Result):
    """A move, and what the engine thinks of it."""

    uci: str
    """The move in UCI."""
    san: str
    """The move in SAN."""
    value: int
    """The value of the position after it, in centipawns for the mover."""


class Highlight(Result):
    """A turn that is worth a look on a board."""

    game: int
    """The game's number among the usable games of the files, from 1."""
    ply: int
    """The number of plies before the turn."""
    white: str | None
    """White's name."""
    black: str | None
    """Black's name."""
    fen: str
    """The position."""
    played: ValuedMove
    """The move that was played."""
    better: ValuedMove | None
    """The best move, if [a deeper search](rating.md#errors-that-are-shown) confirmed an error."""
    difficulty: float
    """How hard the turn was."""
    points_lost: float
    """The expected points that the move gave up. It is 0 unless an error was confirmed."""


class ConfirmedError(Result):
    """A move that a deeper search found to be an error."""

    ply: int
    """The number of plies before the move."""
    loss: int
    """What it lost, in centipawns."""


class ChallengeCreated(Result):
    """The mean difficulty that each side of a game set the other."""

    white: float | None
    """The mean difficulty of Black's turns."""
    black: float | None
    """The mean difficulty of White's turns."""


class DifficultyCurve(Result):
    """How hard each eligible turn of one game was."""

    game: int
    """The game's number among the usable games of the files, from 1."""
    white: str | None
    """White's name."""
    black: str | None
    """Black's name."""
    result: str
    """The game's result, such as `1-0`."""
    date: str | None
    """The game's date."""
    challenge_created: ChallengeCreated
    """The mean difficulty that each side set the other."""
    plies: list[int]
    """The plies of the eligible turns."""
    difficulty: list[float]
    """The difficulty at each of those plies."""
    error: list[float]
    """The played move's loss at each, in pawns, scaled down in unequal positions."""
    confirmed_errors: list[ConfirmedError]
    """The errors that a deeper search confirmed."""


class CalibrationSummary(Result):
    """What the calibration behind a rating holds for."""

    engine: str
    """The engine that analysed the games."""
    depth: int
    """The depth to which it searched every legal move."""
    nodes: int | None = None
    """The nodes of its search for the best move. A calibration of an earlier release has none."""
    range: tuple[int, int]
    """The lowest and the highest rating that the calibration covers."""
    pool: CalibrationPool
    """The games that it was fitted on."""


class PhaseRating(Result):
    """The rating of the moves of one phase of the game."""

    moves: int
    """The number of eligible moves in that phase."""
    ipr: int | None
    """Their intrinsic performance rating. It is null under 5 moves."""
    interval: tuple[int, int] | None
    """Its 95% interval."""


class RatedPlay(Result):
    """What is said of any set of moves: those of one player, or those of everyone."""

    ipr: int | None
    """The intrinsic performance rating, by Regan's method. It is null under 5 eligible moves, as are the next
    five keys."""
    interval: tuple[int, int] | None
    """Its 95% interval."""
    s: float | None
    """The sensitivity of the fitted player. The smaller, the finer the differences that they see."""
    c: float | None
    """The consistency of the fitted player. The larger, the rarer a gross error."""
    average_error: float | None
    """The error that the fitted player is projected to make in the calibration's reference positions."""
    ipr_by_speed: dict[str, int] | None
    """What the same play would be rated at each time control. A rating outside `calibration.range` is an
    extrapolation."""
    phases: dict[str, PhaseRating] | None = None
    """With `--by-phase`, the rating of the `opening`, the `middlegame` and the `endgame`."""
    moves: int
    """The number of eligible moves."""
    games: int
    """The number of games."""
    speeds: dict[str, int]
    """The number of eligible moves at each time control."""
    tests: PerformanceTests | None
    """The performance tests. They need 50 moves, and `--rating` or Elo tags on most of the games."""
    difficulty: MeanDifficulty | None
    """How hard the positions were."""
    hardest_turns: list[Highlight]
    """Up to six turns with the highest difficulty, more than two moves apart."""
    worst_errors: list[Highlight]
    """Up to six turns with the most points lost, more than two moves apart."""
    notes: list[str]
    """Cautions in whole sentences, such as that there were too few moves."""


class PlayerRating(RatedPlay):
    """One player's row under `--by-player`."""

    player: str
    """The commonest spelling of the player's name."""
    points: float | None
    """The points from the player's finished games."""
    elo: int | None
    """The mean of the player's Elo tags."""
    game_numbers: list[int]
    """The numbers of the player's games."""


class RateOutput(RatedPlay, ResultFile):
    """The rating of the moves in some files of games. The command prints it, and writes no such file."""

    FILE_NAME = "daydream rate --json"

    player: str | None
    """The name that `--player` gave."""
    duplicates: int
    """The number of games that were left out as copies of others."""
    calibration: CalibrationSummary
    """What the calibration holds for."""
    curves: list[DifficultyCurve]
    """The difficulty along each game."""
    players: list[PlayerRating] | None = None
    """With `--by-player`, a row for each player. The highest rating comes first, and the unrated last."""


class MoverFigures(Result):
    """How well some mover chose among the legal moves. Every key is null under 50 positions."""

    ipr: int | None
    """The intrinsic performance rating, on the blitz scale. It is null for any game but standard chess."""
    interval: tuple[int, int] | None
    """Its 95% interval."""
    s: float | None
    """The sensitivity of the fitted player."""
    c: float | None
    """The consistency of the fitted player."""
    average_error: float | None
    """The error that the fitted player is projected to make in the calibration's reference positions."""
    move_match: float | None
    """The share of moves that were the engine's first."""
    equal_value: float | None
    """The share of moves that were as good as the engine's first."""
    scaled_difference: float | None
    """The mean error of a move, in pawns."""


class FixedDifficulty(Result):
    """How hard the positions are for a player of a fixed rating."""

    rating: int
    """That rating."""
    mean: float
    """The mean difficulty, on a scale where the average position of the calibration has 1."""


class NearMissesInThird(Result):
    """The near-miss rate in one third of a band's positions."""

    positions: int
    """The number of positions."""
    difficulty: float
    """Their mean difficulty."""
    rate: float
    """The mean probability that an attempt there is illegal."""


class NearMissesInBand(PlyBand):
    """One band of 20 plies, cut into thirds by difficulty."""

    easy: NearMissesInThird
    """The easiest third."""
    medium: NearMissesInThird
    """The middle third."""
    hard: NearMissesInThird
    """The hardest third."""


class RateDifference(Result):
    """The difference between two rates."""

    difference: float
    """The first rate less the second."""
    interval: Interval
    """Its 95% interval, from resampling whole games."""


class NearMissesByDifficulty(Result):
    """Whether a dreamer tries more illegal moves where chess is hard."""

    rate: float
    """The mean probability that an attempt is illegal."""
    hard_minus_easy: RateDifference
    """That rate in the hardest third of each band, less the rate in the easiest."""
    by_ply: list[NearMissesInBand]
    """The rates in each band."""


class DreamerRating(MoverFigures, ResultFile):
    """How well a dreamer's legal moves are chosen, in positions of games that it never saw."""

    FILE_NAME = "rating.json"

    rules: str
    """The name of the rule set."""
    moves: int
    """The number of positions in which the dreamer was asked."""
    games: int
    """The number of games that they come from."""
    notes: list[str]
    """Cautions in whole sentences."""
    random_mover: MoverFigures | None
    """The same figures for a mover that picks uniformly among the legal moves."""
    difficulty: FixedDifficulty | None
    """How hard the positions are."""
    near_misses: NearMissesByDifficulty | None
    """The dreamer's near-miss rate by difficulty."""
    engine: str
    """The engine that analysed the positions."""
    depth: int
    """The depth to which it searched every legal move."""
    nodes: int | None = None
    """The nodes of its search for the best move. A calibration of an earlier release has none."""
    speed: str
    """The time control whose scale the rating is on."""
    temperature: float
    """The temperature that the dreamer sampled at."""
    soft_cap: float | None
    """Its soft cap."""
    dreaminess: float | None
    """Its dreaminess, which replaces the temperature and the soft cap if it is set."""
    model_sha256: str
    """The hash of the model's weights."""
