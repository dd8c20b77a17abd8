"""The settings of a tier's corpus, which is the set of games that its model trains on."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from daydream.settings.base import Seed, Settings
from daydream.util.encodings import checked_encoding
from daydream.util.limits import MAX_GAME_PLIES

# These are Lichess's names for the kinds of time control.
Speed = Literal["ultrabullet", "bullet", "blitz", "rapid", "classical", "correspondence"]
_Month = Annotated[str, Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")]
_FileNames = Annotated[list[str], Field(min_length=1)]


class SelfPlaySettings(Settings):
    """How the games of a self-play corpus are played."""

    depth: int = Field(default=4, ge=1)
    """The engine's search depth in self-play. If the engine does not know the rules, Daydream's alpha-beta
    player plays instead, and searches 64 × 2^depth nodes for each move."""
    opening_plies: int = Field(default=6, ge=0, le=MAX_GAME_PLIES)
    """The number of random plies that open each self-play game, so that the games differ."""
    max_plies: int = Field(default=300, ge=1, le=MAX_GAME_PLIES)
    """A self-play game that reaches this many plies is stopped, and gets the result `*`."""
    shard_games: int = Field(default=350, ge=1)
    """The number of self-play games in one job. Smaller jobs spread better over many CPUs. The corpus is the
    same for any value."""


class LichessSettings(Settings):
    """Which of Lichess's monthly database dumps to download."""

    months: list[_Month] = Field(default=["2018-01"], min_length=1)
    """The months whose Lichess database dumps to read, as `YYYY-MM`. Each month is one job, and supplies an
    equal share of the games."""
    url: str = Field(default="https://database.lichess.org/standard", pattern=r"^https?://")
    """The URL of the folder that holds the Lichess dumps and their `sha256sums.txt`. Change it to use a
    mirror."""


class FilterSettings(Settings):
    """Which games to keep, of those that are read from files or from Lichess."""

    min_elo: int | None = None
    """Keep only games in which both players are rated at least this. If it is set, games without ratings are
    dropped."""
    max_elo: int | None = None
    """Keep only games in which both players are rated at most this. If it is set, games without ratings are
    dropped."""
    min_plies: int = Field(default=1, ge=1)
    """Keep only games of at least this many plies."""
    abandoned: bool = True
    """Whether to keep games whose `Termination` tag says that they were abandoned."""
    bots: bool = True
    """Whether to keep games in which a player has the title `BOT`."""
    speeds: list[Speed] | None = Field(default=None, min_length=1)
    """A list of the time controls to keep, out of `ultrabullet`, `bullet`, `blitz`, `rapid`, `classical` and
    `correspondence`. With null, all are kept."""

    @model_validator(mode="after")
    def _check_rating_range(self) -> Self:
        if self.min_elo is not None and self.max_elo is not None and self.min_elo > self.max_elo:
            raise ValueError("min_elo is above max_elo. Swap them")
        return self


class SharedCorpus(Settings):
    """The source `{tier: NAME}`, with which a tier trains on another tier's corpus."""

    tier: str


class CorpusSettings(Settings):
    """Where a tier's games come from, how many there are, and how they are split."""

    source: Literal["selfplay", "lichess", "alphazero"] | _FileNames | SharedCorpus = "selfplay"
    """Where the games come from: the engine playing itself (`selfplay`), the Lichess database (`lichess`),
    the tier's AlphaZero network (`alphazero`), [a file or a list of files](../docs/importing.md), or another
    tier's corpus (`{tier: NAME}`)."""
    encoding: str | None = None
    """The text encoding of the source files, such as `cp1251`. With null, Unicode is detected, and anything
    else is read as Windows-1252."""
    games: int | None = Field(default=2000, ge=2)
    """The number of distinct games to collect, including those held out for validation. With null, every game
    of the source files or Lichess months is taken."""
    sample: bool = False
    """Whether to read the source files or Lichess months to their end, and keep a random sample of their
    games. If it is false, the first games are kept and reading stops there."""
    validation: float = Field(default=0.1, gt=0, lt=1)
    """The share of the games that is held out of training, for validation."""
    seed: Seed = 1
    """The seed of self-play, of the random sample, and of the split into training and validation games."""
    selfplay: SelfPlaySettings = SelfPlaySettings()
    lichess: LichessSettings = LichessSettings()
    filter: FilterSettings = FilterSettings()

    @field_validator("source", mode="before")
    @classmethod
    def _list_single_file(cls, source: Any) -> Any:
        """Accept one file name in place of a list. A dot or a slash tells it from a mistyped keyword."""
        is_file_name = isinstance(source, str) and ("." in source or "/" in source)
        return [source] if is_file_name else source

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        return None if name is None else checked_encoding(name)

    @model_validator(mode="after")
    def _check_games_is_set(self) -> Self:
        if self.games is None and (self.source in ("selfplay", "alphazero") or self.sample):
            raise ValueError("self-play and sampling need a number of games. Set games")
        return self
