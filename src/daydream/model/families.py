"""The families of model. A tier's tokenizer picks one, and nothing else asks which it has."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from daydream.game.rules import Rules
from daydream.model.board.cursor import BoardCursor
from daydream.model.board.format1 import Format1Network
from daydream.model.board.network import BoardNetwork
from daydream.model.board.objective import BoardObjective
from daydream.model.gpt.character import CharacterCursor, CharacterNetwork
from daydream.model.gpt.cursor import GPTCursor
from daydream.model.gpt.network import GPT
from daydream.model.gpt.objective import GPTObjective
from daydream.model.gpt.windows import WindowObjective
from daydream.model.network import Network, Objective
from daydream.model.protocol import Cursor
from daydream.settings import TrainingSettings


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
