"""rules.json, which holds a rule set that has been checked against the engine."""

from typing import Literal

from pydantic import Field

from daydream.results.base import Result, ResultFile


class StoredDefinition(Result):
    """A rule set, flattened to one built-in variant and the options that change that variant."""

    name: str
    """The name of the rule set."""
    base: str
    """The engine's built-in variant that the rule set builds on. It is empty if there is no parent."""
    options: dict[str, str]
    """The options that the rule set changes, as `variants.ini` writes them."""


class StoredRules(ResultFile):
    """A rule set, and what Daydream found when it checked the rule set against the engine."""

    FILE_NAME = "rules.json"

    definition: StoredDefinition
    """The rule set as it was written."""
    start_fen: str
    """The start position."""
    served_by: Literal["generator", "engine"]
    """The program that lists the legal moves: Daydream's move generator, or the engine."""
    own_endings: bool = False
    """True if games end by rules that the move generator lacks, so that the engine decides the endings."""
    betza_by_piece: dict[str, str] = Field(default={}, validation_alias="army", serialization_alias="army")
    """How each piece moves, in Betza's notation, by the piece's letter.

    It is given only where the engine lists the moves. The first release did not record it.
    """
    walls: bool = False
    """True if a square can hold a wall, at the start or later in a game."""
