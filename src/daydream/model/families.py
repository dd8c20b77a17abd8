"""The families of model. Each has a network, and a `DecodeState` that samples from that network.

A tier's tokenizer picks its family. A next-move model has the tokenizer and the network of a board model.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from daydream.formats.board_model_1 import Format1Network
from daydream.formats.board_model_2 import Format2Network
from daydream.model.board.decoding import BoardDecodeState
from daydream.model.board.network import BoardNetwork
from daydream.model.gpt.character import CharacterDecodeState, CharacterNetwork
from daydream.model.gpt.decoding import GPTDecodeState
from daydream.model.gpt.network import GPT
from daydream.model.network import Network
from daydream.model.protocol import DecodeState


class ModelFamily(NamedTuple):
    """The two classes that make up a family."""

    network: type[Network]
    # It is called with the network, the moves that every game begins with, and the number of games.
    decode_state: Callable[[Any, list[str], int], DecodeState]


# The key is the tokenizer's kind, because that is what a model's folder records.
FAMILIES = {
    "ply": ModelFamily(BoardNetwork, BoardDecodeState),
    "square": ModelFamily(GPT, GPTDecodeState),
    "character": ModelFamily(CharacterNetwork, CharacterDecodeState),
}

# The stored models whose weights do not fit today's network, by the tokenizer's kind and the folder's format.
_EARLIER_NETWORKS: dict[tuple[str, int], type[Network]] = {
    ("ply", 1): Format1Network,
    ("ply", 2): Format2Network,
}


def stored_network_class(tokenizer_kind: str, format_version: int) -> type[Network]:
    """Return the class of the network whose weights lie in a model folder of this format."""
    return _EARLIER_NETWORKS.get((tokenizer_kind, format_version), FAMILIES[tokenizer_kind].network)
