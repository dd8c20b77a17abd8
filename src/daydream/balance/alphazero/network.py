"""The residual network, with its policy and value heads, and its file."""

import json
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from daydream.balance.alphazero.encoding import ON, build_encoding
from daydream.game.rules import Rules
from daydream.model.devices import CPU, convolution_format, power_of_two
from daydream.settings import AlphaZeroSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, check_format
from daydream.util.seeds import stream

FORMAT = 1
_VALUE_PLANES = 8
_BATCH_STEP = 8  # torch prepares its convolutions anew for each size of batch


def _convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(channels, channels, 3), _convolution(channels, channels, 3)

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu_()) + x).relu_()


class Network(nn.Module):
    def __init__(self, rules: Rules, blocks: int, channels: int) -> None:
        super().__init__()
        self.grid, encoding = rules.grid, build_encoding(rules)
        self.body = nn.Sequential(
            _convolution(encoding.inputs, channels, 3),
            nn.ReLU(True),
            *(Block(channels) for _ in range(blocks)),
        )
        self.policy = nn.Conv2d(channels, encoding.outputs, 1)
        self.value = nn.Sequential(
            _convolution(channels, _VALUE_PLANES, 1), nn.ReLU(True), nn.Flatten(),
            nn.Linear(_VALUE_PLANES * self.grid.squares, 2 * channels), nn.ReLU(True),
            nn.Linear(2 * channels, 1), nn.Tanh(),
        )  # fmt: skip

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """From bytes by position, square and plane, to policy logits and the mover's expected result."""
        boards = planes.to(self.policy.weight.device).unflatten(1, (self.grid.ranks, self.grid.files))
        x = self.body(
            (boards / ON).permute(0, 3, 1, 2).contiguous(memory_format=convolution_format(boards.device))
        )
        return self.policy(x).permute(0, 2, 3, 1).flatten(1), self.value(x)[:, 0]

    @torch.inference_mode()
    def judge(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`forward` for the search. The network must be in eval mode."""
        size = -(-len(planes) // _BATCH_STEP) * _BATCH_STEP
        if self.policy.weight.is_mps:
            size = power_of_two(size)
        padded = np.zeros((size, *planes.shape[1:]), np.uint8)
        padded[: len(planes)] = planes
        logits, values = self(torch.from_numpy(padded))
        return logits[: len(planes)].contiguous().cpu().numpy(), values[: len(planes)].cpu().numpy()


def build_network(rules: Rules, settings: AlphaZeroSettings, device: torch.device = CPU) -> Network:
    """The untrained network that these settings start from, in eval mode."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(stream(settings.seed, "alphazero weights").integers(2**62)))
        network = Network(rules, settings.blocks, settings.channels)
    return network.to(device, memory_format=convolution_format(device)).eval()  # type: ignore[call-overload]


def write_network(path: Path, network: Network, rules: Rules, settings: AlphaZeroSettings) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    # One entry, since safetensors writes several in an order that varies.
    about = json.dumps({"format": FORMAT, "rules": rules.key, "settings": settings.model_dump()})
    with atomic(path) as scratch:
        scratch.write_bytes(save(tensors, {"daydream": about}))


def read_network(path: Path, rules: Rules) -> tuple[Network, AlphaZeroSettings]:
    """The network, and the settings that trained it."""
    try:
        with safe_open(path, "pt") as file:
            about, names = json.loads(file.metadata()["daydream"]), file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise DaydreamError(
            f"{path} is damaged or is not Daydream's. Delete it and build it again."
        ) from None
    check_format(path, about["format"], FORMAT)
    if about["rules"] != rules.key:
        raise DaydreamError(
            f'{path} was not trained on rule set "{rules.name}". Delete it and build it again.'
        )
    settings = AlphaZeroSettings(**about["settings"])
    network = build_network(rules, settings)
    network.load_state_dict(tensors)
    return network, settings
