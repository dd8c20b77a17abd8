"""What the types of all result files share.

A field's docstring is its entry in docs/result-keys.md, which `reference.py` generates.
"""

from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

from daydream.util.files import read_json, reading, write_json

Interval = tuple[float, float]


class Result(BaseModel):
    """A part of a result file. A field that has a default and is never given is left out of the file."""

    model_config = ConfigDict(
        frozen=True,
        use_attribute_docstrings=True,
        populate_by_name=True,
        protected_namespaces=(),
        ser_json_inf_nan="constants",
        defer_build=True,  # A command that reads no results should not pay for their validators.
    )

    def to_dict(self) -> dict[str, Any]:
        """Return the content as it is stored."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


class ResultFile(Result):
    """A whole JSON file."""

    FILE_NAME: ClassVar[str]
    FORMAT: ClassVar[int] = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the file, which an earlier release may have written. A damaged one raises DaydreamError."""
        content = read_json(path, cls.FORMAT)
        with reading(path):
            return cls.model_validate(cls.upgrade(content))

    @classmethod
    def read_if_there(cls, path: Path) -> Self | None:
        """Read the file, or return None if it has not been built yet or is being built again."""
        try:
            return cls.read(path)
        except FileNotFoundError:
            return None

    @classmethod
    def upgrade(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Bring stored content to today's shape. A file whose shape has changed calls `daydream.formats`."""
        return content

    def write(self, path: Path) -> None:
        write_json(path, self.to_dict(), self.FORMAT)


class Proportion(Result):
    """A share of some items, such as the moves that were legal."""

    right: int | None = None
    """The items that count towards the share. It is left out where the share is a mean of probabilities."""
    count: int
    """All the items."""
    rate: float
    """The share, from 0 to 1. A gain, which is a difference of two shares, may be negative."""
    interval: Interval
    """Its [95% interval](files.md#intervals)."""


class LegalRate(Proportion):
    """The proportion of first attempts that were legal."""

    right: int = Field(validation_alias="legal", serialization_alias="legal")
    """The turns whose first attempt was legal."""
    count: int = Field(validation_alias="moves", serialization_alias="moves")
    """All the dreamer's turns."""


class PlyBand(Result):
    """A stretch of the game."""

    first_ply: int = Field(validation_alias="from", serialization_alias="from")
    """Its first ply, counted from 0."""
    last_ply: int = Field(validation_alias="to", serialization_alias="to")
    """Its last ply."""


class DreamerDescription(Result):
    """What kind of model a result is about."""

    kind: str
    """Such as `board model`, `next-move model`, `GPT` or `outside model`."""
    given: str
    """What the model is given when it plays."""
    taught: str
    """What it was trained to predict."""
    read: str
    """Which games it read in training."""
