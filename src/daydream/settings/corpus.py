"""Where a tier's games come from."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from daydream.settings.base import Seed, Settings
from daydream.util.encodings import checked_encoding
from daydream.util.limits import MAX_GAME_PLIES

Speed = Literal["ultrabullet", "bullet", "blitz", "rapid", "classical", "correspondence"]


class SelfPlaySettings(Settings):
    depth: int = Field(default=4, ge=1)
    """The engine's search depth. For rules that it lacks, the alpha-beta player gets 64 × 2^depth nodes."""
    opening_plies: int = Field(default=6, ge=0, le=MAX_GAME_PLIES)
    """Random plies that open each game."""
    max_plies: int = Field(default=300, ge=1, le=MAX_GAME_PLIES)
    """A game that reaches this length is stopped, with the result `*`."""
    shard_games: int = Field(default=350, ge=1)
    """Games in one job. The corpus does not depend on it."""


class LichessSettings(Settings):
    months: list[Annotated[str, Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")]] = Field(
        default=["2018-01"], min_length=1
    )
    """Monthly dumps, as YYYY-MM. Each is a job, and supplies an equal share of the games."""
    url: str = Field(default="https://database.lichess.org/standard", pattern=r"^https?://")
    """The folder that holds the dumps and `sha256sums.txt`."""


class FilterSettings(Settings):
    min_elo: int | None = None
    """Both players are rated at least this. A game without ratings then fails."""
    max_elo: int | None = None
    """Both players are rated at most this."""
    min_plies: int = Field(default=1, ge=1)
    """The shortest game kept."""
    abandoned: bool = True
    """Keep abandoned games."""
    bots: bool = True
    """Keep games with a BOT player."""
    speeds: list[Speed] | None = Field(default=None, min_length=1)
    """Time controls to keep, by Lichess's names. Null keeps all."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_elo is not None and self.max_elo is not None and self.min_elo > self.max_elo:
            raise ValueError("min_elo is above max_elo. Swap them")
        return self


class SharedCorpus(Settings):
    tier: str


class CorpusSettings(Settings):
    source: (
        Literal["selfplay", "lichess", "alphazero"] | Annotated[list[str], Field(min_length=1)] | SharedCorpus
    ) = "selfplay"
    """`selfplay`, `lichess`, `alphazero`, a file, a list of files, or `{tier: NAME}` to share a corpus."""
    encoding: str | None = None
    """The files' encoding, such as `cp1251`. Null reads Unicode, and anything else as Windows-1252."""
    games: int | None = Field(default=2000, ge=2)
    """The quota of distinct games. Null takes every game of the files or months."""
    sample: bool = False
    """Read files or months to their end and keep a seeded sample, instead of the first games."""
    validation: float = Field(default=0.1, gt=0, lt=1)
    """The share of games held out of training."""
    seed: Seed = 1
    """Seeds self-play, the sample and the split."""
    selfplay: SelfPlaySettings = SelfPlaySettings()
    lichess: LichessSettings = LichessSettings()
    filter: FilterSettings = FilterSettings()

    @field_validator("source", mode="before")
    @classmethod
    def _one_file(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) and ("." in value or "/" in value) else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        return name if name is None else checked_encoding(name)

    @model_validator(mode="after")
    def _finite(self) -> Self:
        if self.games is None and (self.source in ("selfplay", "alphazero") or self.sample):
            raise ValueError("self-play and sampling need a number of games. Set games")
        return self
