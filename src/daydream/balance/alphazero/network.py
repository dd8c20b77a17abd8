"""AlphaZero's residual network, with its policy and value heads, and the file that stores it."""

import json
import math
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from daydream.balance.alphazero.encoding import PLANE_ON, build_encoding
from daydream.game.rules import Rules
from daydream.model.devices import CPU, convolution_format, power_of_two
from daydream.settings import AlphaZeroSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, check_format, damaged
from daydream.util.seeds import stream

_FILE_FORMAT = 1
_VALUE_HEAD_CHANNELS = 8
# PyTorch prepares its convolutions anew for each batch size, so the search's batches are padded to a multiple
# of this.
_BATCH_MULTIPLE = 8


def _normalised_convolution(in_channels: int, out_channels: int, kernel_size: int) -> nn.Sequential:
    """Return a convolution that keeps the board's size, followed by batch normalisation."""
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size, padding=kernel_size // 2, bias=False),
        nn.BatchNorm2d(out_channels),
    )


class AlphaZeroBlock(nn.Module):
    """A residual block of two 3×3 convolutions."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = _normalised_convolution(channels, channels, 3)
        self.second = _normalised_convolution(channels, channels, 3)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.first(x).relu_()
        return (self.second(hidden) + x).relu_()


class AlphaZeroNetwork(nn.Module):
    """A tower of residual blocks with two heads: a policy over the moves, and the value of the position."""

    def __init__(self, rules: Rules, blocks: int, channels: int) -> None:
        super().__init__()
        self.grid = rules.grid
        encoding = build_encoding(rules)
        self.body = nn.Sequential(
            _normalised_convolution(encoding.input_plane_count, channels, 3),
            nn.ReLU(inplace=True),
            *(AlphaZeroBlock(channels) for _ in range(blocks)),
        )
        self.policy = nn.Conv2d(channels, encoding.policy_plane_count, 1)
        self.value = nn.Sequential(
            _normalised_convolution(channels, _VALUE_HEAD_CHANNELS, 1),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(_VALUE_HEAD_CHANNELS * self.grid.squares, 2 * channels),
            nn.ReLU(inplace=True),
            nn.Linear(2 * channels, 1),
            nn.Tanh(),
        )

    @property
    def device(self) -> torch.device:
        return self.policy.weight.device

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the policy logits, and the result that the side to move can expect, from −1 to 1.

        `planes` holds bytes, as [batch, squares, input planes].
        """
        x = planes.to(self.device).unflatten(1, (self.grid.ranks, self.grid.files))
        x = (x / PLANE_ON).permute(0, 3, 1, 2)  # [batch, input planes, ranks, files]
        x = x.contiguous(memory_format=convolution_format(x.device))
        x = self.body(x)  # [batch, channels, ranks, files]
        logits = self.policy(x).permute(0, 2, 3, 1).flatten(1)  # [batch, squares × policy planes]
        values = self.value(x)[:, 0]  # [batch]
        return logits, values

    @torch.inference_mode()
    def evaluate(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Run `forward` on NumPy arrays, for the search. The network must be in eval mode."""
        batch_size = len(planes)
        padded_size = math.ceil(batch_size / _BATCH_MULTIPLE) * _BATCH_MULTIPLE
        if self.device.type == "mps":
            padded_size = power_of_two(padded_size)
        padded = np.zeros((padded_size, *planes.shape[1:]), np.uint8)
        padded[:batch_size] = planes
        logits, values = self(torch.from_numpy(padded))
        return logits[:batch_size].contiguous().cpu().numpy(), values[:batch_size].cpu().numpy()


def build_network(rules: Rules, settings: AlphaZeroSettings, device: torch.device = CPU) -> AlphaZeroNetwork:
    """Return the untrained network that these settings start from, in eval mode."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(stream(settings.seed, "alphazero weights").integers(2**62)))
        network = AlphaZeroNetwork(rules, settings.blocks, settings.channels)
    return network.to(device, memory_format=convolution_format(device)).eval()  # type: ignore[call-overload]


def write_network(path: Path, network: AlphaZeroNetwork, rules: Rules, settings: AlphaZeroSettings) -> None:
    """Save the weights, together with the settings that trained them and the rule set's hash."""
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    metadata = {"format": _FILE_FORMAT, "rules": rules.key, "settings": settings.model_dump()}
    with atomic(path) as scratch:
        # The metadata is a single entry, because safetensors writes several in an order that varies.
        scratch.write_bytes(save(tensors, {"daydream": json.dumps(metadata)}))


def read_network(path: Path, rules: Rules) -> tuple[AlphaZeroNetwork, AlphaZeroSettings]:
    """Return the network and the settings that trained it. A network of another rule set is refused."""
    try:
        with safe_open(path, "pt") as file:
            metadata = json.loads(file.metadata()["daydream"])
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise damaged(path) from None
    check_format(path, metadata["format"], _FILE_FORMAT)
    if metadata["rules"] != rules.key:
        raise DaydreamError(
            f'{path} was not trained on rule set "{rules.name}". Delete it and build it again.'
        )
    settings = AlphaZeroSettings(**metadata["settings"])
    network = build_network(rules, settings)
    network.load_state_dict(tensors)
    return network, settings
