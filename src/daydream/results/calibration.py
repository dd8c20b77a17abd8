"""A rating calibration's calibration.json and validation.json. docs/rating.md defines their terms."""

from pydantic import Field

from daydream.results.base import Interval, Result, ResultFile


class CalibrationPool(Result):
    """The games that a calibration was fitted on."""

    name: str
    """What their ratings are, such as `Lichess ratings`."""
    games: int
    """The number of games."""
    moves: int
    """The number of eligible moves in them."""
    sources: dict[str, int]
    """The number of games from each file."""
    moves_by_speed: dict[str, int]
    """The number of moves at each time control."""


class StoredScale(Result):
    """A scale of an [earlier release](rating.md#earlier-calibrations), from moves to a rating."""

    baseline_weights: dict[str, float] = Field(validation_alias="habits", serialization_alias="habits")
    """What each feature adds to the log-odds that the pool's players choose a move."""
    weights: dict[str, float]
    """What each feature adds to a turn's score, for each unit more of it than the usual choice has."""
    ratings: list[float]
    """Some ratings, in rising order."""
    scores: list[float]
    """The mean score at each of them, at the anchor speed."""
    shifts: dict[str, float]
    """What each time control adds to the mean score."""


class StoredErrorCurve(Result):
    """How the average error falls as the level rises, and how samples of moves scatter around that."""

    levels: list[float]
    """Some levels, in rising order."""
    log_errors: list[float]
    """The logarithm of the average error at each of them."""
    move_deviations: list[float]
    """At each level, the standard deviation of that logarithm for one move. For a sample of n moves, divide
    it by √n."""
    curve_deviation: float
    """The standard deviation that remains, however many moves a sample has."""


class CalibrationFile(ResultFile):
    """The link between ratings and the parameters of Regan's model.

    A *level* is a quality of play, named by the rating of those who show it at the anchor speed.
    """

    FILE_NAME = "calibration.json"

    engine: str
    """The engine that analysed the games. Analysis by another is refused."""
    depth: int
    """The depth to which it searched every legal move."""
    nodes: int | None = None
    """The nodes of its search for the best move. An earlier release made no such search."""
    pool: CalibrationPool
    """The games that the calibration was fitted on."""
    loss: dict[str, float]
    """The `calibration.loss` settings."""
    rated: tuple[int, int]
    """The lowest and the highest rating that it covers."""
    anchor: str
    """The time control at which a level equals a rating."""
    speeds: dict[str, int | float]
    """For each time control, the level less the rating, for a player rated 1600."""
    speed_slopes: dict[str, int | float] | None = None
    """For each time control, how much the level rises with each point of rating. It is 1 if it is missing."""
    curves: dict[str, StoredErrorCurve] | None = None
    """The curve that gives the IPR, under `all`, and that of each phase of the game."""
    line: tuple[float, float] | None = None
    """In place of `curves`, an earlier release stored a line: level = first + second · ln(average error)."""
    multipliers: dict[str, dict[str, float]]
    """What each test's standard deviation is multiplied by, for each kind of weights."""
    corrections: dict[str, dict[str, float]]
    """What each test's projection is multiplied by, likewise."""
    mappings: dict[str, list[float]]
    """Under `level`, some levels. Under every other name, a parameter's value at each of them."""
    scales: dict[str, StoredScale] | None = None
    """Only a file of format 2 has these: the scales `values` and `kinds`, from which it takes its IPR."""
    reference: list[str]
    """The reference positions. Each lists the centipawns of its moves, by move and then by depth."""


class PerformanceTest(Result):
    """One figure of the moves that were played, beside its projection."""

    actual: float
    """The figure for the moves that were played."""
    projected: float
    """The figure that the model projects."""
    z: float
    """The difference in standard deviations. It is positive for better play than was projected."""


class RatedGroup(Result):
    """The held-out moves of some group of players, rated as one."""

    moves: int
    """The number of eligible moves."""
    elo: float
    """The mean of the movers' real ratings."""
    ipr: float
    """The intrinsic performance rating of the moves."""
    interval: Interval | None = None
    """Its 95% interval. The first release recorded only `margin`."""
    margin: float
    """Half the width of that interval."""
    level: float
    """The rating that the moves get if their time control is ignored."""
    move_match: PerformanceTest
    """How often the engine's first move was played, beside the projection for the real rating."""
    equal_value: PerformanceTest
    """How often a move as good as that was played."""
    scaled_difference: PerformanceTest
    """The mean error of a move."""


class RatedBand(RatedGroup):
    """The held-out moves of players in one band of 200 rating points."""

    lowest_rating: int = Field(validation_alias="from", serialization_alias="from")
    """The band's lowest rating."""
    highest_rating: int = Field(validation_alias="to", serialization_alias="to")
    """Its highest rating."""


class ProjectedError(Result):
    """The mean error in some turns, in pawns."""

    projected: float
    """The error that the model projects."""
    actual: float
    """The error that was made."""


class IntervalCoverage(Result):
    """How often the 95% interval holds the real rating, in samples of 30 games."""

    samples: int
    """The number of samples."""
    moves: float
    """The mean number of moves in a sample."""
    margin: float
    """The median half-width of the intervals."""
    coverage: float
    """The share of samples whose interval held the real rating."""


class RatingErrors(Result):
    """How far intrinsic ratings are from the real ones, over some samples."""

    mean_error: float
    """The mean distance between the two."""
    margin: float
    """The median half-width of the 95% intervals."""
    coverage: float
    """The share of samples whose interval held the real rating."""
    lean: float
    """The mean of the rating less the real one."""
    top_lean: float | None
    """The same in the samples whose real rating is 2300 or more. It is null if there are under two."""
    top_lean_margin: float | None
    """Half the width of the 95% interval of `top_lean`."""


class Accuracy(Result):
    """The errors of the ratings of samples of one kind. The games of a sample have like ratings."""

    games: int
    """The number of games in a sample."""
    sides: int
    """Whether 1 or 2 sides of each game are rated."""
    mixed_speeds: bool
    """Whether a sample has games of several time controls."""
    phase: str
    """The phase of the game that is rated, or `all`."""
    samples: int
    """The number of samples. They share no move."""
    moves: float
    """The mean number of moves in a sample."""
    errors: RatingErrors
    """How far the samples' intrinsic ratings are from their real ones."""


class SampleSizes(Result):
    """The samples that the performance tests were tried on."""

    count: int
    """The number of samples."""
    games: int
    """The number of games in each."""
    moves: float
    """The mean number of moves in each."""


class ZScores(Result):
    """The z-scores of one test over all the samples."""

    mean: float
    """Their mean."""
    deviation: float
    """Their standard deviation."""
    alarms: float
    """The share of them that are above 2."""
    scores: list[float]
    """All of them, in rising order."""


class CalibrationValidation(ResultFile):
    """How a calibration does on the games that were held out of its fit."""

    FILE_NAME = "validation.json"

    games: int
    """The number of held-out games."""
    moves: int
    """The number of eligible moves in them."""
    rank_correlation: float
    """Spearman's correlation between the bands' real ratings and their intrinsic ones."""
    mean_error: float
    """The mean distance between the two, in rating points."""
    mean_error_ignoring_speed: float
    """The same if the time control is ignored."""
    move_match_error: float
    """The mean distance between a band's projected and actual move match."""
    bands: list[RatedBand]
    """The rating of each band."""
    speeds: dict[str, RatedGroup]
    """The rating of each time control, as a mean over its bands."""
    difficulty: list[ProjectedError]
    """The error in each fifth of the turns, from the easiest to the hardest."""
    intervals: IntervalCoverage | None
    """How often the interval holds the real rating."""
    accuracy: list[Accuracy] | None = None
    """The errors of the ratings, for samples of several sizes and for each phase."""
    samples: SampleSizes
    """The samples behind `honest` and `assisted`."""
    honest: dict[str, dict[str, ZScores]]
    """The z-scores of the samples as they were played, by kind of weights and then by test."""
    assisted: dict[str, dict[str, ZScores]]
    """The same, after one move in three was replaced by the engine's."""
