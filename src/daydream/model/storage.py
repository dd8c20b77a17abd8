"""Writes a network's weights as a file, and reads them back."""

import re
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from daydream.model.network import USER_LAYER_MARK, Network
from daydream.util.errors import DaydreamError
from daydream.util.files import sha256


def serialise_weights(network: Network) -> bytes:
    """Return the content of the weights file."""
    # Each is copied, because a user's layer may tie weights together, and the format refuses shared memory.
    weights = network.state_dict().items()
    return save({_name_in_file(name): tensor.cpu().contiguous().clone() for name, tensor in weights})


def load_weights(network: Network, path: Path, expected_sha256: str) -> None:
    mismatch = DaydreamError(f"{path} is damaged, or is another model's. Copy or train the model again.")
    if sha256(path) != expected_sha256:
        raise mismatch
    if user_layers := network.settings.user_layers:
        mismatch = DaydreamError(
            f"{path} does not fit {', '.join(user_layers)} as that code is now. "
            "Bring back the code that it was trained with, or train the model again."
        )
    try:
        stored = load_file(path)
        name_by_stored_name = {_name_in_file(name): name for name in network.state_dict()}
        network.load_state_dict({name_by_stored_name[name]: tensor for name, tensor in stored.items()})
    except (SafetensorError, RuntimeError, KeyError):
        raise mismatch from None


def _name_in_file(name: str) -> str:
    """Return a parameter's name in the weights file, where `qkv` and `fc` are "read", and `proj` "write"."""
    if USER_LAYER_MARK in name:
        return name
    return re.sub(r"\.(qkv|fc)\.", ".read.", name).replace(".proj.", ".write.")
