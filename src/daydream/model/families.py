"""The families of model. A tier's tokenizer picks one, and nothing else asks which it has."""

from collections.abc import Callable
from typing import Any, NamedTuple

from daydream.formats.board_model import Format1Network
from daydream.model.board.decoding import BoardDecodeState
from daydream.model.board.network import BoardNetwork
from daydream.model.gpt.character import CharacterDecodeState, CharacterNetwork
from daydream.model.gpt.decoding import GPTDecodeState
from daydream.model.gpt.network import GPT
from daydream.model.network import Network
from daydream.model.protocol import DecodeState


class Family(NamedTuple):
    network: type[Network]
    cursor: Callable[
        [Any, list[str], int], DecodeState
    ]  # for so many games that have all begun with these moves


# A model's folder names its tokenizer, so that is the key.
FAMILIES = {
    "ply": Family(BoardNetwork, BoardDecodeState),
    "square": Family(GPT, GPTDecodeState),
    "character": Family(CharacterNetwork, CharacterDecodeState),
}


def stored_network(tokenizer: str, version: int) -> type[Network]:
    """The network that a model folder of this format holds."""
    return Format1Network if (tokenizer, version) == ("ply", 1) else FAMILIES[tokenizer].network
