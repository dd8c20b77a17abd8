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
    """The [scale](rating.md#the-scale) that turns the features of played moves into a rating."""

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


class CalibrationFile(ResultFile):
    """The link between ratings and the parameters of Regan's model.

    A *level* is a quality of play, named by the rating of those who show it at the anchor speed.
    """

    FILE_NAME = "calibration.json"

    engine: str
    """The engine that analysed the games. Analysis by another is refused."""
    depth: int
    """The depth of its search."""
    pool: CalibrationPool
    """The games that the calibration was fitted on."""
    loss: dict[str, float]
    """The `calibration.loss` settings."""
    rated: tuple[int, int]
    """The lowest and the highest rating that it covers."""
    anchor: str
    """The time control at which a level equals a rating."""
    speeds: dict[str, int | float]
    """For each time control, a player's level less their rating."""
    line: tuple[float, float]
    """The two terms of Regan's line: level = first + second · ln(average error)."""
    multipliers: dict[str, dict[str, float]]
    """What each test's standard deviation is multiplied by, for each kind of weights."""
    corrections: dict[str, dict[str, float]]
    """What each test's projection is multiplied by, likewise."""
    mappings: dict[str, list[float]]
    """Under `level`, some levels. Under every other name, a parameter's value at each of them."""
    scales: dict[str, StoredScale] | None = None
    """The scales `values` and `kinds`. A file without them rates by `line`."""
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
    samples: SampleSizes
    """The samples behind `honest` and `assisted`."""
    honest: dict[str, dict[str, ZScores]]
    """The z-scores of the samples as they were played, by kind of weights and then by test."""
    assisted: dict[str, dict[str, ZScores]]
    """The same, after one move in three was replaced by the engine's."""
