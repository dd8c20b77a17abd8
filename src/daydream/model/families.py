"""The families of model. A tier's tokenizer picks one, and nothing else asks which it has."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from daydream.formats.board_model import Format1Network
from daydream.game.rules import Rules
from daydream.model.board.decoding import BoardCursor
from daydream.model.board.network import BoardNetwork
from daydream.model.gpt.character import CharacterCursor, CharacterNetwork
from daydream.model.gpt.decoding import GPTCursor
from daydream.model.gpt.network import GPT
from daydream.model.network import Network, Objective
from daydream.model.protocol import Cursor
from daydream.settings import TrainingSettings
from daydream.training.objectives.board import BoardObjective
from daydream.training.objectives.character import WindowObjective
from daydream.training.objectives.gpt import GPTObjective


class Family(NamedTuple):
    network: type[Network]
    cursor: Callable[[Any, list[str], int], Cursor]  # for so many games that have all begun with these moves
    # Its paths are the corpus, a scratch folder and the engine's shards.
    objective: Callable[[Any, Path, Rules, TrainingSettings, Path, Sequence[Path]], Objective]


FAMILIES = {
    "ply": Family(BoardNetwork, BoardCursor, BoardObjective),
    "square": Family(GPT, GPTCursor, GPTObjective),
    "character": Family(CharacterNetwork, CharacterCursor, WindowObjective),
}


def stored_network(tokenizer: str, version: int) -> type[Network]:
    """The network that a model folder of this format holds."""
    return Format1Network if (tokenizer, version) == ("ply", 1) else FAMILIES[tokenizer].network
