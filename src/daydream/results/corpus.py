"""corpus.json, which describes the corpus.parquet beside it."""

from typing import Any

from daydream.results.base import ResultFile


class CorpusDescription(ResultFile):
    """How a tier's `corpus.parquet` was made, and from what."""

    FILE_NAME = "corpus.json"

    settings: dict[str, Any]
    """The `corpus` settings that apply to its source. A shared corpus has those of the tier that owns it."""
    games: int
    """The number of games, for training and validation together."""
    sha256: str
    """The hash of `corpus.parquet`."""
    raw_inputs: dict[str, str]
    """The SHA-256 of each local file or [Lichess dump](importing.md#lichess) that was read, by name.
    It is empty for self-play."""
